"""The options of iterate and trigger links."""

from tjc.analysis.expressions import check_condition
from tjc.analysis.graph import ERROR_PORTS, ITERATE, Edge
from tjc.analysis.scope import Scope
from tjc.analysis.site import named_options, option_value
from tjc.components.declaration import Option
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.ir.jobs import Trigger
from tjc.ir.types import BOOL, INT

MOST_AT_ONCE = 256
RECOVER = Option("recover", BOOL, False, "Whether the job goes on.", fixed=True)


def _check_width(width: int) -> None:
    if not 1 <= width <= MOST_AT_ONCE:
        raise Misuse(
            f"cannot run {width} iterations at once", f"give 1 to {MOST_AT_ONCE}"
        )


PARALLEL = Option(
    "parallel", INT, 1, "How many iterations at once.", check=_check_width
)


def link_options(port: str) -> list[Option]:
    return [RECOVER] * (port in ERROR_PORTS) + [PARALLEL] * (port == ITERATE)


def check_trigger(edge: Edge, target: str, scope: Scope) -> Trigger:
    port = edge.stop.port
    assert port
    condition, given = None, {}
    if edge.port != "run_if":
        options = link_options(edge.port)
        nodes = named_options(port.arguments, options, port.name, scope.report)
        given = {
            it.name: option_value(it, nodes[it.name], scope)
            for it in options
            if it.name in nodes
        }
    elif len(port.arguments) == 1 and not port.arguments[0].name:
        condition = check_condition(port.arguments[0].value, scope)
    else:
        hint = "write `.run_if(context.x > 0)`; compare with `==`"
        scope.report.error(port.span, "`run_if` takes one condition", hint)
    recover = given.get("recover") == literal(True)
    return Trigger(
        edge.source.name,
        edge.port,
        target,
        edge.span,
        condition,
        recover,
        given.get("parallel"),
    )
