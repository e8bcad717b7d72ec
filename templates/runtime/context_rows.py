"""tContextLoad, tContextDump and the implicit context load."""

from __future__ import annotations

from .actions import set_variables
from .command_line import context_file
from .context import UnsetVariable, assign_text, did_you_mean
from .failure import BadValue, JobFailure, explain
from .run import JobRun
from .values import ValueType


def load_context(run: JobRun, key: str | None, value: str | None, echo: bool) -> None:
    name = (key or "").strip()
    if not name or name[0] in "#!":
        return
    types = run.context._types()
    if name not in types:
        hint = did_you_mean(name, types)
        run.log("warn", f"no context variable is called {name!r}{hint}", run.component)
        return
    try:
        assign_text(run, name, types[name], value or "")
    except BadValue as error:
        raise JobFailure(str(error), code=2) from None
    if echo:
        run.show(f"{name}={variable_text(run, name, types[name]) or ''}")


def load_and_note(run: JobRun, key: str | None, value: str | None, echo: bool) -> None:
    name = (key or "").strip()
    run.globalMap.setdefault(f"{run.component}_KEYS", {})[name] = None
    if name in run.context._types():
        load_context(run, key, value, echo)


def report_keys(
    run: JobRun, component: str, unknown: str = "warn", unloaded: str = "ignore"
) -> None:
    run.at, types = component, run.context._types()
    keys = run.globalMap.pop(f"{component}_KEYS", {})
    strange = ", ".join(it for it in keys if it not in types and it[:1] not in "#!")
    left = ", ".join(it for it in types if it not in keys and not types[it].secret)
    set_variables(run, component, KEY_NOT_INCONTEXT=strange, KEY_NOT_LOADED=left)
    for answer, names, fault in (
        (unknown, strange, "no context variable is called"),
        (unloaded, left, "no row gave a value to"),
    ):
        if names and answer == "fail":
            raise JobFailure(f"{fault} {names}")
        if names and answer == "warn":
            run.log("warn", f"{fault} {names}", component)


def load_context_file(run: JobRun, file: str) -> None:
    """What flags or a parent gave stays as it is."""
    try:
        entries = list(context_file(file))
    except (BadValue, OSError) as error:
        raise JobFailure(f"cannot load the context: {explain(error)}", code=2) from None
    for origin, entry in entries:
        name, equals, text = entry.partition("=")
        if not equals:
            raise JobFailure(f"{origin}: expected NAME=VALUE", code=2)
        try:
            if name.strip() not in run.overridden:
                load_context(run, name, text, echo=False)
        except JobFailure as error:
            raise JobFailure(f"{origin}: {error}", code=2) from None


def dump_context(run: JobRun, echo: bool) -> list[tuple[str, str | None]]:
    types = run.context._types()
    rows = [(name, variable_text(run, name, kind)) for name, kind in types.items()]
    for name, text in rows if echo else ():
        run.show(f"{name}={text or ''}")
    return rows


def variable_text(run: JobRun, name: str, kind: ValueType) -> str | None:
    try:
        value = getattr(run.context, name)
    except UnsetVariable:
        return None
    if value is None:
        return None
    return "****" if kind.secret else run.masked(kind.text(value))
