"""The parts of a job's context class."""

from dataclasses import dataclass

from tjc.emit.names import is_plain
from tjc.emit.python.expressions import assignment
from tjc.emit.quoting import docstring_line, quote
from tjc.emit.runtime_types import annotation, runtime_schema
from tjc.emit.scope import Body, JobScope
from tjc.ir.expressions import ContextVariable, Expr, Literal
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Context, Variable
from tjc.ir.types import Column


@dataclass(frozen=True)
class ContextClass:
    name: str
    fields: list[str]
    defaults: str
    types: str
    summary: list[str]
    needs_settling: bool


def context_class(scope: JobScope, name: str) -> ContextClass:
    context = scope.job.context
    variables = list(context.variables.values())
    values = [value for variable in variables for value in variable.values.values()]
    return ContextClass(
        name,
        [f"{it.name}: {annotation(it.type)}" for it in variables if is_plain(it.name)],
        _defaults(scope, context),
        runtime_schema(Column(it.name, it.type) for it in variables),
        [docstring_line(_summary(variable)) for variable in variables],
        any(it.type.secret for it in variables)
        or not all(isinstance(it, Literal) for it in values),
    )


def _defaults(scope: JobScope, context: Context) -> str:
    def give(variable: Variable, value: Expr) -> None:
        text = body.python.text(value)
        if isinstance(value, Literal):
            body.code.line(
                assignment(
                    ContextVariable(variable.type, variable.name, False), text, "self"
                )
            )
        else:
            body.code.line(
                f"defer(self, {quote(variable.name)}, lambda context: {text})"
            )

    body = Body(scope, depth=2)
    body.python.job_values = ""
    for variable in context.variables.values():
        if value := variable.values.get(DEFAULT_ENVIRONMENT):
            give(variable, value)
        elif variable.type.optional:
            give(variable, Literal(variable.type, None))
    for environment in context.environments[1:]:
        if changed := [
            it for it in context.variables.values() if environment in it.values
        ]:
            with body.code.block(f"if contextStr == {quote(environment)}"):
                for variable in changed:
                    give(variable, variable.values[environment])
    return "\n".join(body.code.lines)


def _summary(variable: Variable) -> str:
    def shown(value: Expr) -> str:
        if not isinstance(value, Literal):
            return "(computed)"
        return repr(value.value) if isinstance(value.value, str) else str(value.value)

    values = dict(variable.values)
    default = values.pop(DEFAULT_ENVIRONMENT, None)
    text = f"{variable.name}: {variable.type}" + (
        f" = {shown(default)}" if default else ""
    )
    text += "".join(f"; in {name}: {shown(value)}" for name, value in values.items())
    return text if len(text) <= 80 else f"{text[:76]} ..."
