"""Expressions as Polars expressions."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from tjc.emit.column_expressions import ColumnExpressions
from tjc.emit.names import is_plain
from tjc.emit.quoting import quote
from tjc.emit.spellings import PARAMETERS, atom, fill, method
from tjc.ir import expressions as ir
from tjc.ir.expressions import Expr
from tjc.ir.types import Kind, Type
from tjc.planning.stretches import polars_holds

# The frame's column for each field.
Columns = Mapping[tuple[str, str], str]

_DTYPES = {
    Kind.STR: "pl.String",
    Kind.FLOAT: "pl.Float64",
    Kind.BOOL: "pl.Boolean",
    Kind.DATE: "pl.Date",
    Kind.DATETIME: "pl.Datetime('us')",
}


def dtype(kind: Type) -> str:
    if kind.kind is Kind.INT:
        return "pl.Int64" if kind.bits <= 64 else "pl.Int128"
    return _DTYPES.get(kind.kind) or f"pl.Decimal(38, {kind.scale})"


def column(name: str) -> str:
    return f"pl.col({quote(name)})"


def named(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """The arguments of a `select` that makes these columns, in this order."""
    arguments: list[str] = []
    by_keyword = True  # Keywords read best, but can only come last.
    for name, code in reversed(list(pairs)):
        by_keyword = by_keyword and is_plain(name) and name != "self"
        if code == column(name):
            by_keyword = False
            arguments.append(quote(name))
        else:
            aliased = method(code, f"alias({quote(name)})")
            arguments.append(f"{name}={code}" if by_keyword else aliased)
    return arguments[::-1]


@dataclass(frozen=True)
class PolarsExpressions(ColumnExpressions):
    """For one frame. `errors` gives the local that gathers the component's row errors."""

    errors: Callable[[], str]
    frame: str
    columns: Columns

    def text(self, value: Expr, label: str = "") -> str:
        return ast.unparse(replace(self, label=label).tree(value))

    def tree(self, value: Expr) -> ast.expr:
        if isinstance(value, ir.Field):
            return atom(column(self.columns[value.key]))
        if value.impure:  # As a whole, so that only the rows that reach a call make it.
            return self.by_python(value, "each_row")
        if not value.fields and not value.fails:
            return atom(f"pl.lit({self.python.text(value)}, {dtype(value.type)})")
        if not value.fields or not all(map(_is_native, value.operands)):
            return self.by_python(value)
        match value:
            case ir.Call() if value.spelling.polars:
                return self.call(value, value.spelling.polars)
            case ir.If():
                return fill("pl.when(a).then(b).otherwise(c)", self.branches(value))
            case ir.Logic():
                return self.logic(value)
            case ir.Coalesce():
                return ast.Call(
                    atom("pl.coalesce"), self.in_turn(value, "a.is_null()"), []
                )
            case ir.Format():
                parts = [self.tree(part) for part in value.parts]
                return fill("pl.concat_str(a, ignore_nulls=True)", [ast.List(parts)])
        return self.by_python(value)

    def needs_guard(self, value: Expr) -> bool:
        return _may_call_python(value)

    def call(self, value: ir.Call, spelling: str) -> ast.expr:
        arguments = []
        for name, part in zip(PARAMETERS, value.parts):
            plain = (
                isinstance(part, ir.Literal)
                and part.value is not None
                and _is_simple(part.type)
            )
            needs_column = name == "a" or re.search(rf"\b{name}\.", spelling)
            if isinstance(part, ir.Items) or (plain and not needs_column):
                arguments.append(ast.parse(self.python.text(part), mode="eval").body)
            else:
                arguments.append(self.tree(part))
        more = {"dtype": atom(dtype(value.type))}
        return fill(
            spelling,
            arguments,
            more | ({"exact": self.exact()} if "exact." in spelling else {}),
        )

    def exact(self) -> ast.expr:
        return atom(
            f"{self.errors()}({', '.join([self.frame, quote(self.label), *self.guard()])})"
        )

    def by_python(self, value: Expr, method: str = "python") -> ast.expr:
        names = self.python.code.names
        locals_ = {field.key: names.fresh(field.name) for field in value.fields}
        self.python.in_loop = True  # So that constants are not made for each row.
        function = (
            f"lambda {', '.join(locals_.values())}: {self.python.text(value, locals_)}"
        )
        self.python.in_loop = False
        names.taken -= set(locals_.values())
        given = [atom(function), atom(dtype(value.type)), *map(self.tree, value.fields)]
        return ast.Call(ast.Attribute(self.exact(), method), given, [])


def _may_call_python(value: Expr) -> bool:
    return any(
        not polars_holds(part.type)
        or (
            isinstance(part, ir.Call) and "exact." in (part.spelling.polars or "exact.")
        )
        or (part.fails and not part.fields)
        for part in value.walk()
    )


def _is_native(value: Expr) -> bool:
    return polars_holds(value.type) or (
        isinstance(value, ir.Items) and not value.fields and not value.fails
    )


def _is_simple(kind: Type) -> bool:
    return kind.kind in (Kind.STR, Kind.FLOAT) or (
        kind.kind is Kind.INT and kind.bits <= 32
    )
