"""Expressions as PySpark columns."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from tjc.emit.column_expressions import ColumnExpressions, fold
from tjc.emit.python.expressions import PythonExpressions
from tjc.emit.quoting import quote
from tjc.emit.spellings import PARAMETERS, atom, fill, method
from tjc.ir import expressions as ir
from tjc.ir.expressions import Expr
from tjc.ir.types import Kind, Type
from tjc.planning.spark import is_constant, is_native

# The frame's column for each field.
Columns = Mapping[tuple[str, str], str]

_DTYPES = {
    Kind.STR: "string",
    Kind.FLOAT: "double",
    Kind.BOOL: "boolean",
    Kind.BYTES: "binary",
    Kind.DATE: "date",
    Kind.DATETIME: "timestamp_ntz",
}
_BOUND = "bound"  # The scope of the fields that stand for the driver's values.


def dtype(kind: Type) -> str:
    if kind.item:
        return f"array<{dtype(kind.item)}>"
    if kind.kind is Kind.INT:
        return "long" if kind.bits <= 64 else "decimal(38,0)"
    return _DTYPES.get(kind.kind) or f"decimal({kind.precision},{kind.scale})"


def column_name(name: str) -> str:
    return quote(f"`{name.replace('`', '``')}`" if re.search("[.`]", name) else name)


def column(name: str) -> str:
    return f"F.col({column_name(name)})"


def aliased(code: str, name: str) -> str:
    """An argument of `select` that gives a column this name."""
    return (
        column_name(name)
        if code == column(name)
        else method(code, f"alias({quote(name)})")
    )


def all_of(*tests: str) -> str:
    return ast.unparse(
        fold(ast.BitAnd(), [_parsed(it) for it in tests if it] or [atom("")])
    )


def negation(test: str) -> str:
    return ast.unparse(fill("~a", [_parsed(test)]))


@dataclass(frozen=True)
class SparkExpressions(ColumnExpressions):
    """`checks` gives the local that gathers the component's row errors."""

    checks: Callable[[], str]
    columns: Columns

    def text(self, value: Expr, label: str = "", when: str = "") -> str:
        scope = replace(self, label=label, when=(_parsed(when),) if when else ())
        if is_native(value):
            return ast.unparse(scope.tree(value))
        return scope.by_python(value, dtype(value.type))

    def listed(self, value: Expr, label: str, when: str, result: str) -> str:
        """A list of rows, which only Python can make."""
        scope = replace(self, label=label, when=(_parsed(when),) if when else ())
        return scope.by_python(value, result, "python_rows")

    def tree(self, value: Expr) -> ast.expr:
        if isinstance(value, ir.Field):
            return atom(column(self.columns[value.key]))
        if is_constant(value):
            return atom(self.constant(value))
        match value:
            case ir.Call():
                return self.call(value)
            case ir.If():
                return fill("F.when(a, b).otherwise(c)", self.branches(value))
            case ir.Logic():
                return self.logic(value)
            case ir.Coalesce():
                return ast.Call(
                    atom("F.coalesce"), self.in_turn(value, "a.isNull()"), []
                )
        parts = [self.tree(part) for part in value.operands]
        return ast.Call(atom("F.concat_ws"), [atom("''"), *parts], [])

    def constant(self, value: Expr) -> str:
        code, kind = self.python.text(value), quote(dtype(value.type))
        if value.fails:
            return f"{self.checked()}.constant(lambda: {code}, {kind})"
        if (
            value.type.kind in (Kind.STR, Kind.FLOAT, Kind.BOOL)
            and not value.type.optional
        ):
            return f"F.lit({code})"
        return f"spark_literal({code}, {kind})"

    def call(self, value: ir.Call) -> ast.expr:
        spelling, arguments = value.spelling.spark or "", []
        for name, part in zip(PARAMETERS, value.parts):
            if isinstance(part, ir.Items) or _can_be_bare(part, name, spelling):
                arguments.append(_parsed(self.python.text(part)))
            else:
                arguments.append(self.tree(part))
        more = {"dtype": atom(quote(dtype(value.type)))}
        if "checks." in spelling:
            more["checks"] = atom(self.checked())
        return fill(spelling, arguments, more)

    def checked(self) -> str:
        return f"{self.checks()}({', '.join([quote(self.label), *self.guard()])})"

    def by_python(self, value: Expr, result: str, how: str = "python") -> str:
        """The driver's values are bound to the function, so the job need not be sent."""
        code = self.python.code
        bound: dict[str, tuple[str, str]] = {}  # The field for each one's code.

        def with_bound(part: Expr) -> Expr:
            is_ours = isinstance(
                part, ir.State | ir.JobValue | ir.Once | ir.RuntimeType
            )
            is_ours |= (
                isinstance(part, ir.Call) and is_constant(part) and not part.fails
            )
            if is_ours:
                name = getattr(
                    part,
                    "name",
                    "kind" if isinstance(part, ir.RuntimeType) else "constant",
                )
                key = bound.setdefault(
                    self.python.text(part), (_BOUND, f"{name} {len(bound)}")
                )
                return ir.Field(part.type, *key)
            if isinstance(part, ir.Compound):
                return replace(part, parts=tuple(map(with_bound, part.parts)))
            return part

        taken, body = set(code.names.taken), with_bound(value)
        names = {it.key: code.names.fresh(it.name) for it in value.fields}
        defaults = {
            key: code.names.fresh(key[1].rpartition(" ")[0]) for key in bound.values()
        }
        used = {
            it.key: (
                f"as_int({names[it.key]})"
                if it.type.kind is Kind.INT and it.type.bits > 64
                else names[it.key]
            )
            for it in value.fields
        }
        parameters = [
            *names.values(),
            *(f"{defaults[key]}={it}" for it, key in bound.items()),
        ]
        on_executor = PythonExpressions(code, self.python.module, "EXECUTOR.")
        function = (
            f"lambda {', '.join(parameters)}: {on_executor.text(body, used | defaults)}"
        )
        code.names.taken = taken
        given = [
            function,
            quote(result),
            *(ast.unparse(self.tree(it)) for it in value.fields),
        ]
        return f"{self.checked()}.{how}({', '.join(given)})"


def _can_be_bare(part: Expr, name: str, spelling: str) -> bool:
    """A literal needs no `F.lit` beside an operator. A function takes text as a name."""
    if not isinstance(part, ir.Literal) or part.value is None or name == "a":
        return False
    if re.search(rf"\b{name}\.", spelling):
        return False
    if part.type.kind is Kind.STR:
        return f", {name}" not in spelling
    return part.type.kind is Kind.FLOAT or (
        part.type.kind is Kind.INT and -(2**31) < int(str(part.value)) < 2**31
    )


def _parsed(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body
