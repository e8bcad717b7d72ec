"""Expressions that hand things to support code."""

from collections.abc import Iterable, Mapping

from tjc.functions.conversions import literal
from tjc.ir import expressions as ir
from tjc.ir.types import OBJECT, STR, list_of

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
