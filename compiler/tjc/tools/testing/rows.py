"""Rows as a test writes them: `[{id = 1}, {id = 2}]`."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from tjc.analysis.declarations import entries_of
from tjc.analysis.expressions import check, reported
from tjc.analysis.scope import Scope
from tjc.diagnostics import Report
from tjc.functions.conversions import literal, retyped, stored
from tjc.ir import expressions as ir
from tjc.ir.expressions import POISON, Expr
from tjc.ir.types import DYNAMIC, Column, Kind, Schema, Type, has_dynamic
from tjc.syntax import tree
from tjc.tools.testing.cases import Row

Cells = dict[str, tree.Entry]


def cells_of(record: tree.Record, what: str, report: Report) -> Cells:
    cells = {}
    for entry in entries_of(record, what, report):
        if entry.type or entry.annotations or not entry.value:
            message = f"expected `{entry.name.text} = value`"
            report.error(entry.span, message, "the job gives it its type")
        else:
            cells[entry.name.text] = entry
    return cells


def typed(node: tree.Node | None, kind: Type, scope: Scope) -> Expr:
    assert node
    value = check(node, scope)
    fitted = reported(node, scope, lambda: stored(value, kind))
    if isinstance(value, ir.Literal) and isinstance(value.value, Decimal):
        scale = None if fitted is POISON else kind.scale
        if scale is not None and 10**scale % value.value.as_integer_ratio()[1]:
            message = f"{value.value} has more places than {kind}"
            scope.report.error(node.span, message, "round it as the job would")
    return fitted


class WrittenRows:
    def __init__(self, node: tree.Node, schema: Schema, scope: Scope) -> None:
        self.schema, self.scope, report = schema, scope, scope.report
        self.names = [it.name for it in schema if it.type.kind is not Kind.DYNAMIC]
        self.records: dict[tree.Node, Cells] = {}
        self.has_strangers = False
        if not isinstance(node, tree.Items):
            report.error(node.span, "expected rows", "write `[{id = 1}, {id = 2}]`")
        for item in node.items if isinstance(node, tree.Items) else ():
            if isinstance(item, tree.Record):
                self.records[item] = cells_of(item, "column", report)
            else:
                report.error(item.span, "expected a row", "write `{id = 1}`")
        for cells in () if has_dynamic(schema) else self.records.values():
            for entry in self._undeclared(cells):
                self.has_strangers = True
                report.unknown(entry.name.span, "column", entry.name.text, self.names)

    def _undeclared(self, cells: Cells) -> list[tree.Entry]:
        return [entry for name, entry in cells.items() if name not in self.names]

    def named_columns(self) -> Schema:
        """Those that any row has a value for."""
        named = {name for cells in self.records.values() for name in cells}
        return tuple(
            it
            for it in self.schema
            if it.name in named
            or (it.type.kind is Kind.DYNAMIC and named.difference(self.names))
        )

    def values(self, columns: Schema, defaults: Mapping[str, Expr]) -> list[Row]:
        return [
            tuple(self._value(node, it, defaults) for it in columns)
            for node in self.records
        ]

    def _value(
        self, node: tree.Node, column: Column, defaults: Mapping[str, Expr]
    ) -> Expr:
        cells, kind = self.records[node], replace(column.type, secret=False)
        if kind.kind is Kind.DYNAMIC:
            rest = {
                it.name.text: it.value for it in self._undeclared(cells) if it.value
            }
            if rest or column.name not in defaults:
                parts = tuple(check(it, self.scope) for it in rest.values())
                return ir.Mapping(DYNAMIC, parts, tuple(rest))
        elif column.name in cells:
            return typed(cells[column.name].value, kind, self.scope)
        if column.name in defaults:
            return defaults[column.name]
        if kind.optional:
            return retyped(literal(None), kind)
        if not self.has_strangers:
            hint = f"give it a value of type {kind}"
            self.scope.report.error(node.span, f"this row lacks `{column.name}`", hint)
        return POISON
