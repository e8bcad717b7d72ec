"""The options of iterate and trigger links."""

from tjc.analysis.expressions import check_condition
from tjc.analysis.graph import ERROR_PORTS, Edge
from tjc.analysis.scope import Scope
from tjc.analysis.site import named_options, option_value
from tjc.components.declaration import Option
from tjc.ir.expressions import Literal
from tjc.ir.jobs import Trigger
from tjc.ir.types import BOOL

RECOVER = Option("recover", BOOL, False, "Whether the job goes on.", fixed=True)


def check_trigger(edge: Edge, target: str, scope: Scope) -> Trigger:
    port = edge.stop.port
    assert port
    condition, recover = None, False
    if edge.port != "run_if":
        options = [RECOVER] if edge.port in ERROR_PORTS else []
        for node in named_options(
            port.arguments, options, port.name, scope.report
        ).values():
            value = option_value(RECOVER, node, scope)
            recover = isinstance(value, Literal) and value.value is True
    elif len(port.arguments) == 1 and not port.arguments[0].name:
        condition = check_condition(port.arguments[0].value, scope)
    else:
        hint = "write `.run_if(context.x > 0)`; compare with `==`"
        scope.report.error(port.span, "`run_if` takes one condition", hint)
    return Trigger(edge.source.name, edge.port, target, edge.span, condition, recover)
