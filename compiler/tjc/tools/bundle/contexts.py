"""A bundle's context files, which change nothing until they are edited."""

from urllib.parse import quote

from tjc.emit.quoting import printable
from tjc.ir.expressions import Expr, Literal
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Job, Variable
from tjc.ir.types import Kind, Type
from tjc.runtime import values


def context_paths(job: Job) -> dict[str, str]:
    """By environment. No two differ only in letter case."""
    paths: dict[str, str] = {}
    for environment in job.context.environments if job.context.variables else ():
        stem = quote(environment, safe=" ")[:100]
        while f"contexts/{stem}.properties".lower() in map(str.lower, paths.values()):
            stem += "_"
        paths[environment] = f"contexts/{stem}.properties"
    return paths


def context_file(job: Job, environment: str) -> str:
    loads_own = "context_file" in job.settings
    lines = [
        f"# The context of {job.called} in the environment {printable(environment)}.",
        "# Flags win over these values. To use a line that starts with #, remove the #.",
    ]
    if loads_own:
        lines.append(
            "# A value that is set here hides the one in the job's context_file."
        )
    for name, variable in job.context.variables.items():
        value = variable.values.get(environment) or variable.values.get(
            DEFAULT_ENVIRONMENT
        )
        text = _text(variable.type, value)
        is_plain = name == printable(name).strip() and name[0] not in "#!"
        remark = _remark(variable, value) if text is None else ""
        mark = "#" * (text is None or loads_own or not is_plain)
        lines += ["", printable(f"# {variable.type}{remark}")]
        lines.append(f"{mark}{printable(name)}={text or ''}")
    return "\n".join(lines) + "\n"


def _text(kind: Type, value: Expr | None) -> str | None:
    """What is read back as exactly this value, if a line can hold that."""
    if kind.secret or kind.pattern or not isinstance(value, Literal):
        return None
    if kind.kind in (Kind.OBJECT, Kind.BYTES):
        return None
    if value.value is None:
        return "" if kind.optional else None
    text = values.object_text(value.value)
    return text if text.isprintable() and (text or not kind.optional) else None


def _remark(variable: Variable, value: Expr | None) -> str:
    if variable.type.secret:
        return "; a secret's value is never put in a bundle"
    if value is None:
        return "; it has no default"
    if isinstance(value, Literal):
        return "; its default is in the module"
    return "; its default is computed when the job starts"
