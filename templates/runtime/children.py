"""tRunJob: running another job in this process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .actions import set_variables
from .context import UnsetVariable, did_you_mean, give_values
from .failure import JobFailure
from .run import JobRun

SHARED_WITH_CHILDREN = (
    *("root", "log_level", "log_format", "workers", "memory", "secrets"),
    *("sequences", "routines", "report", "stop", "locks", "kept_lookups"),
)


def call_job(
    run: JobRun,
    job_class: Any,
    context: str | None = None,
    transmit_context: bool = False,
    params: Mapping[str, Any] | None = None,
    die_on_error: bool = True,
    print_params: bool = False,
    runner: Callable[[Any], object] | None = None,
) -> list[tuple[Any, ...]]:
    """Run a child job, and give the rows that it buffered."""
    run.check_stop()
    environment = context or run.contextStr
    child = job_class(environment)
    name = child.run.jobName
    child.run.fatherPid, child.run.rootPid = run.pid, run.rootPid
    for shared in SHARED_WITH_CHILDREN:
        setattr(child.run, shared, getattr(run, shared))
    values = whole_context(run, child.context) if transmit_context else {}
    values.update(params or {})
    give_values(child.run, values)
    if print_params:
        run.show(f"{run.jobName} calls {name} in the environment {environment}")
        for key in values:
            kind, value = child.context._types()[key], vars(child.context).get(key)
            text = "" if value is None else "****" if kind.secret else kind.text(value)
            run.show(f"  {key}={text}")
    start = runner or job_class.runJob
    if run.journal:
        run.journal.call(child, values, start)
    else:
        start(child)
    if child.run.interrupt:
        raise child.run.interrupt
    code = child.run.exit_code
    trace = child.run.last_trace if code else None
    set_variables(
        run, run.component, CHILD_RETURN_CODE=code, CHILD_EXCEPTION_STACKTRACE=trace
    )
    if code and die_on_error:
        message = f"the child job {name} exited with {code}: {child.run.last_error}"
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


def chosen_job(name: str, among: Mapping[str, Any]) -> Any:
    if name not in among:
        known = ", ".join(among) + did_you_mean(name, among)
        raise JobFailure(f"the job {name!r} is not among {known}")
    return among[name]
