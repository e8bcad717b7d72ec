"""tRunJob: running another job in this process."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .actions import set_variables
from .context import UnsetVariable, did_you_mean
from .failure import ROW_ERRORS, JobFailure, explain
from .run import JobRun


def call_job(
    run: JobRun,
    job_class: Any,
    context: str | None = None,
    transmit_context: bool = False,
    params: Mapping[str, Any] | None = None,
    die_on_error: bool = True,
    print_params: bool = False,
) -> list[tuple[Any, ...]]:
    """Run a child job, and give the rows that it buffered."""
    run.check_stop()
    environment = context or run.contextStr
    child = job_class(environment)
    name, known = child.run.jobName, job_class.ENVIRONMENTS
    if len(known) > 1 and environment not in known:
        message = f"{name} has no environment {environment}, only {', '.join(known)}"
        raise JobFailure(message)
    child.run.fatherPid, child.run.rootPid = run.pid, run.rootPid
    child.run.log_level, child.run.secrets = run.log_level, run.secrets
    child.run.sequences, child.run.stop = run.sequences, run.stop
    values = whole_context(run, child.context) if transmit_context else {}
    values.update(params or {})
    if values:
        give_values(child.run, values)
    if print_params:
        run.show(f"{run.jobName} calls {name} in the environment {environment}")
        for key in values:
            kind, value = child.context._types()[key], vars(child.context).get(key)
            text = "" if value is None else "****" if kind.secret else kind.text(value)
            run.show(f"  {key}={text}")
    code = child.runJob()
    if child.run.interrupt:
        raise child.run.interrupt
    trace = child.run.last_error if code else None
    set_variables(
        run, run.component, CHILD_RETURN_CODE=code, CHILD_EXCEPTION_STACKTRACE=trace
    )
    if code and die_on_error:
        message = f"the child job {name} exited with {code}: {trace}"
        raise JobFailure(message, code=child.run.explicit_code)
    return [] if code else list(child.run.buffer)


def whole_context(run: JobRun, child_context: Any) -> dict[str, Any]:
    values = {}
    for name in child_context._types():
        try:
            values[name] = getattr(run.context, name)
        except (AttributeError, UnsetVariable):
            continue
    return values


def give_values(child: JobRun, values: Mapping[str, Any]) -> None:
    types, held = child.context._types(), vars(child.context)
    for name, value in values.items():
        if value is None and not types[name].optional:
            # The variable then has no value, which is an error if it is needed.
            held.pop(name, None)
            held.get("_deferred", {}).pop(name, None)
            continue
        try:
            held[name] = types[name].accept(value)
        except ROW_ERRORS as error:
            message = f"context.{name} of {child.jobName}: {explain(error)}"
            raise JobFailure(message, code=2) from None


def chosen_job(name: str, among: Mapping[str, Any]) -> Any:
    if name not in among:
        known = ", ".join(among) + did_you_mean(name, among)
        raise JobFailure(f"the job {name!r} is not among {known}")
    return among[name]
