"""Giving context variables their values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .failure import ROW_ERRORS, BadValue, JobFailure, explain
from .run import JobRun, conceal
from .values import ValueType


class UnsetVariable(JobFailure):
    pass


def defer(context: object, name: str, compute: Callable[[Any], object]) -> None:
    """Compute a default only once the values that override others are in."""
    vars(context).pop(name, None)
    vars(context).setdefault("_deferred", {})[name] = compute


def first_value(context: Any, name: str) -> Any:
    """A variable that holds nothing yet takes its deferred default, or fails."""
    if name.startswith("__") or name not in context._types():
        raise AttributeError(f"no context variable is called {name!r}")
    compute = vars(context).get("_deferred", {}).get(name)
    try:
        value = compute(context) if compute else None
    except ROW_ERRORS as error:
        raise JobFailure(f"context.{name}: {explain(error)}", code=2) from error
    if value is None and not context._types()[name].optional:
        remedy = f"give it one with --context_param {name}=VALUE"
        raise UnsetVariable(f"context.{name} has no value; {remedy}", code=2)
    vars(context)[name] = value
    return value


def settle_context(run: JobRun) -> None:
    """Compute the deferred defaults, and learn which texts to keep out of logs."""
    for name, kind in sorted(run.context._types().items(), key=lambda v: -v[1].secret):
        try:
            value = getattr(run.context, name)
        except UnsetVariable:
            continue
        if kind.secret:
            conceal(run, value)


def assign_text(run: JobRun, name: str, kind: ValueType, text: str) -> None:
    if kind.secret:
        conceal(run, text)
    try:
        setattr(run.context, name, kind.read(text))
    except BadValue as error:
        raise BadValue(f"context.{name}: {error}") from None


def give_values(run: JobRun, values: Mapping[str, Any]) -> None:
    types, held = run.context._types() if values else {}, vars(run.context)
    run.overridden.update(values)
    for name, value in values.items():
        if name not in types:
            message = f"no context variable is called {name!r}"
            raise JobFailure(message + did_you_mean(name, types), code=2)
        if value is None and not types[name].optional:
            # The variable then has no value, which is an error if it is needed.
            held.pop(name, None)
            held.get("_deferred", {}).pop(name, None)
            continue
        try:
            held[name] = types[name].accept(value)
        except ROW_ERRORS as error:
            message = f"context.{name} of {run.jobName}: {explain(error)}"
            raise JobFailure(message, code=2) from None


def check_environment(job: Any, name: str) -> None:
    if name not in job.ENVIRONMENTS:
        known = ", ".join(job.ENVIRONMENTS)
        raise JobFailure(f"{job.run.jobName} has no environment {name}, only {known}")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else ""
