"""Expressions that hand things to support code."""

from collections.abc import Iterable, Mapping

from tjc.components.declaration import Option
from tjc.functions.conversions import literal
from tjc.ir import expressions as ir
from tjc.ir.actions import Invoke
from tjc.ir.types import BOOL, OBJECT, STR, list_of
lazy from tjc.analysis.site import Site

OPAQUE = OBJECT.never_none()


def made(function: str, *values: ir.Expr, **named: ir.Expr) -> ir.Expr:
    return ir.Made(OPAQUE, (*values, *named.values()), function, tuple(named))


def named_code(code: str) -> ir.Expr:
    """A name that generated code has, such as `flow` or a support class."""
    return ir.SupportName(OPAQUE, code)


def listed(values: Iterable[object]) -> ir.Expr:
    return ir.Items(list_of(STR), tuple(map(literal, values)))


def mapped(values: Mapping[str, object]) -> ir.Expr:
    parts = (it if isinstance(it, ir.Expr) else literal(it) for it in values.values())
    return ir.Mapping(OPAQUE, tuple(parts), tuple(values))


GOES_ON = Option(
    "die_on_error",
    BOOL,
    True,
    "If not, a failure only warns, and sets `ERROR_MESSAGE`.",
    fixed=True,
)


def attempted(site: Site, call: Invoke) -> Invoke:
    """The call, for a component that has the option GOES_ON."""
    arguments = tuple(it for it in call.arguments if it[0] != GOES_ON.name)
    if site.constant(GOES_ON.name) is not False:
        return Invoke(call.function, arguments)
    return Invoke("despite_errors", (("action", named_code(call.function)), *arguments))
