"""Expressions as Polars expressions."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

from tjc.emit.python.expressions import PythonExpressions
from tjc.emit.quoting import quote
from tjc.emit.spellings import PARAMETERS, atom, fill
from tjc.ir import expressions as ir
from tjc.ir.expressions import Expr
from tjc.ir.types import Kind, Type
from tjc.planning.engines import polars_holds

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


@dataclass(frozen=True)
class PolarsExpressions:
    """For one frame. `errors` gives the local that gathers the component's row errors."""

    python: PythonExpressions
    errors: Callable[[], str]
    frame: str
    columns: Columns
    label: str = ""
    when: tuple[ast.expr, ...] = ()  # The conditions under which Python would get here.

    def text(self, value: Expr, label: str = "") -> str:
        return ast.unparse(replace(self, label=label).tree(value))

    def tree(self, value: Expr) -> ast.expr:
        if isinstance(value, ir.Field):
            return atom(column(self.columns[value.key]))
        if not value.fields and not value.fails:
            return atom(f"pl.lit({self.python.text(value)}, {dtype(value.type)})")
        if not value.fields or not all(map(_is_native, value.operands)):
            return self.by_python(value)
        match value:
            case ir.Call() if value.spelling.polars:
                return self.call(value, value.spelling.polars)
            case ir.If(parts=(condition, then, otherwise)):
                test = self.shared(condition, then, otherwise)
                branches = self.given(test).tree(then), self.given(
                    fill("~a", [test])
                ).tree(otherwise)
                return fill("pl.when(a).then(b).otherwise(c)", [test, *branches])
            case ir.Logic(operator="and"):
                return _fold(ast.BitAnd(), self.in_turn(value, "a"))
            case ir.Logic():
                return _fold(ast.BitOr(), self.in_turn(value, "~a"))
            case ir.Coalesce():
                return ast.Call(
                    atom("pl.coalesce"), self.in_turn(value, "a.is_null()"), []
                )
            case ir.Format():
                parts = [self.tree(part) for part in value.parts]
                return fill("pl.concat_str(a, ignore_nulls=True)", [ast.List(parts)])
        return self.by_python(value)

    def given(self, condition: ast.expr) -> "PolarsExpressions":
        return replace(self, when=(*self.when, condition))

    def shared(self, value: Expr, *later: Expr) -> ast.expr:
        """A part that the later ones may need again, to know which rows reach them."""
        tree, code = self.tree(value), self.python.code
        if isinstance(value, ir.Field) or not any(
            map(_may_call_python, (value, *later))
        ):
            return tree
        name = code.names.fresh("part")
        code.line(f"{name} = {ast.unparse(tree)}")
        return atom(name)

    def in_turn(self, value: Expr, goes_on: str) -> list[ast.expr]:
        trees, scope = [], self
        for at, part in enumerate(value.operands):
            trees.append(scope.shared(part, *value.operands[at + 1 :]))
            scope = scope.given(fill(goes_on, trees[-1:]))
        return trees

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
        guard = (
            [f"when={ast.unparse(_fold(ast.BitAnd(), list(self.when)))}"]
            if self.when
            else []
        )
        return atom(
            f"{self.errors()}({', '.join([self.frame, quote(self.label), *guard])})"
        )

    def by_python(self, value: Expr) -> ast.expr:
        names = self.python.code.names
        locals_ = {field.key: names.fresh(field.name) for field in value.fields}
        function = (
            f"lambda {', '.join(locals_.values())}: {self.python.text(value, locals_)}"
        )
        names.taken -= set(locals_.values())
        given = [atom(function), atom(dtype(value.type)), *map(self.tree, value.fields)]
        return ast.Call(ast.Attribute(self.exact(), "python"), given, [])


def _may_call_python(value: Expr) -> bool:
    calls = (part for part in value.walk() if isinstance(part, ir.Call))
    return any("exact." in (call.spelling.polars or "exact.") for call in calls)


def _is_native(value: Expr) -> bool:
    return polars_holds(value.type) or (
        isinstance(value, ir.Items) and not value.fields and not value.fails
    )


def _is_simple(kind: Type) -> bool:
    return kind.kind in (Kind.STR, Kind.FLOAT) or (
        kind.kind is Kind.INT and kind.bits <= 32
    )


def _fold(operator: ast.operator, trees: list[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, operator, right), trees)
