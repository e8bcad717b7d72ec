"""Columns that are given by expressions, as in a tMap's output."""

from dataclasses import replace

from tjc.analysis.declarations import annotated, type_of
from tjc.analysis.expressions import check, reported
from tjc.analysis.scope import Scope
from tjc.functions.conversions import column_type, stored
from tjc.functions.declaration import Misuse
from tjc.ir.expressions import POISON, ROW, Expr, Field
from tjc.ir.types import UNKNOWN, Column, Kind, Schema
from tjc.source import Span
from tjc.syntax import tree

Computed = tuple[Column, Expr]


def passed_on(schema: Schema, scope: str = ROW) -> tuple[Expr, ...]:
    return tuple(Field(column.type, scope, column.name) for column in schema)


def computed(entry: tree.Entry, scope: Scope) -> Computed:
    """`name = value` or `name: type = value`."""
    report = scope.report
    if entry.value is None:
        report.error(
            entry.span, "this has no value", f"write `{entry.span.text} = ...`"
        )
        return Column(entry.name.text, UNKNOWN, entry.name.span), POISON
    value, kind = check(entry.value, scope), UNKNOWN
    try:
        kind = type_of(entry.type, report) if entry.type else column_type(value)
    except Misuse as misuse:
        report.error(entry.value.span, str(misuse), misuse.hint)
    if kind.kind is value.type.kind:
        kind = replace(kind, pattern=value.type.pattern)
    column = annotated(entry, kind, report)
    if isinstance(value, Field) and value.key == (ROW, column.name):
        column = _with_annotations_of(column, scope.rows.get(ROW, ()))
    return column, reported(entry.value, scope, lambda: stored(value, column.type))


def _with_annotations_of(column: Column, source: Schema) -> Column:
    """A column that is passed on under its own name keeps what was said of it."""
    old = next((it for it in source if it.name == column.name), column)
    return replace(
        column,
        key=column.key or old.key,
        stored_as=column.stored_as or old.stored_as,
        length=column.length or old.length,
        path=column.path or old.path,
    )


def computed_columns(record: tree.Record, scope: Scope) -> list[Computed]:
    """A named column takes the place of one that `row.*` gives."""
    found: dict[str, Computed] = {}
    spans: dict[str, Span] = {}
    starred: set[str] = set()
    for entry in record.entries:
        if isinstance(entry, tree.Entry):
            made, is_star = [computed(entry, scope)], False
        elif (owner := entry.owner.text) in scope.rows:
            # A lookup's key is no key of the joined rows.
            schema = tuple(
                replace(it, key=it.key and owner == ROW) for it in scope.rows[owner]
            )
            made, is_star = list(zip(schema, passed_on(schema, owner))), True
        else:
            scope.report.unknown(entry.owner.span, "row", owner, scope.rows)
            made, is_star = [(Column("", UNKNOWN), POISON)], True
        for column, value in made:
            name = column.name
            if name and name in found and is_star == (name in starred):
                scope.report.twice(entry.span, "column", name, spans[name])
            elif name not in found or not is_star:
                found[name], spans[name] = (column, value), entry.span
                starred.discard(name)
                starred.update([name] if is_star else [])
    if not found:
        scope.report.error(
            record.span, "this needs a column", "write `{ row.* }` for all"
        )
    entries = (it for it in record.entries if isinstance(it, tree.Entry))
    keys = {e.name.text for e in entries for a in e.annotations if a.name.text == "key"}
    # Keys that are written here take the place of those that were passed on.
    return [
        (replace(column, key=name in keys) if keys else column, value)
        for name, (column, value) in found.items()
    ]


def key_value(node: tree.Node, scope: Scope) -> Expr:
    """An expression that rows are grouped or ordered by."""

    def usable() -> Expr:
        if isinstance(node, tree.String | tree.Constant):
            raise Misuse(
                "this is the same for every row", "name a column, as in `row.id`"
            )
        if value.type.kind is Kind.OBJECT:
            raise Misuse("an object cannot be a key", "convert it, as with str(...)")
        if value.type.kind is Kind.DYNAMIC:
            hint = 'name one of its columns, as in str(row.rest["city"])'
            raise Misuse("a dynamic column cannot be a key", hint)
        return stored(value, column_type(value))

    value = check(node, scope)
    return reported(node, scope, usable)
