"""tWriteJSONField: a template becomes fixed text with the row's values in between."""

from dataclasses import replace
from typing import Any

from tjc.analysis.declarations import annotated
from tjc.analysis.expressions import check, reported
from tjc.components.columns import computed, key_value, passed_on
from tjc.components.formats import refuse_incoming_names, reject_schema
from tjc.components.support import listed
from tjc.functions.conversions import literal, retyped
from tjc.functions.declaration import Misuse
from tjc.functions.json_values import parsed_path, to_json
from tjc.ir.expressions import (
    POISON,
    ROW,
    Expr,
    Field,
    Format,
    Literal,
    Spelling,
    call,
)
from tjc.ir.operators import MAIN, REJECT, Aggregate, Let, Measure, Output, Port, Select
from tjc.ir.types import STR, Column, Kind, Schema
from tjc.runtime import failure, json_writer
from tjc.source import Span
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

# An object's values as JSON text, or its inner objects, by key.
Members = dict[str, Any]


def written_keys(column: Column) -> list[str]:
    """A path that is not just keys, such as `../id`, only says where it was read."""
    try:
        path = parsed_path(column.path or ".")
    except Misuse:  # It may be an XML reader's.
        return [column.name]
    return path.keys if path.is_plain and path.keys else [column.name]


def add_member(site: Site, members: Members, column: Column, text: Expr) -> None:
    try:
        json_writer.nest_json(members, written_keys(column), text)
    except failure.BadValue as error:
        if column.name:
            hint = "give one of them another name or @path"
            site.report.error(column.span or site.span, str(error), hint)


def _joined(*pieces: str | Expr) -> Expr:
    flat: list[Expr] = []
    for piece in pieces:
        value = literal(piece) if isinstance(piece, str) else piece
        flat += value.parts if isinstance(value, Format) else [value]
    if any(it.type.unknown for it in flat):
        return POISON
    parts: list[Expr] = []
    for part in flat:
        if parts and isinstance(part, Literal) and isinstance(parts[-1], Literal):
            parts[-1] = literal(f"{parts[-1].value}{part.value}")
        else:
            parts.append(part)
    return Format(STR, tuple(parts))


class _Template:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.is_grouped = "by" in site.nodes
        self.keys = tuple(filter(None, map(self.key, site.items("by"))))
        self.items: dict[str, Expr] = {}  # Each row's part of an array, by a name.
        self.in_item = False

    def key(self, node: tree.Node) -> Column | None:
        value = key_value(node, self.site.scope)
        for column in self.site.source.schema:
            if isinstance(value, Field) and value.name == column.name:
                return column
        if not value.type.unknown:
            hint = "name one, as in `row.id`; compute others in a tMap first"
            self.site.report.error(node.span, "a key here is a column", hint)
        return None

    def whole(self) -> Expr:
        node = self.site.nodes.get("value")
        repeats = self.is_grouped and not (node and _has_loop(node))
        self.in_item = repeats
        text = self.text(node) if node else self.object_of(self.row_members({}))
        return self.array_of(text) if repeats else text

    def text(self, node: tree.Node) -> Expr:
        if isinstance(node, tree.Record):
            return self.record(node)
        if not isinstance(node, tree.Items):
            return self.scalar(node, check(node, self.site.scope))
        if self.is_grouped and not self.in_item and _is_loop(node):
            self.in_item = True
            return self.array_of(self.text(node.items[0]))
        pieces = [it for item in node.items for it in (",", self.text(item))]
        return _joined("[", *pieces[1:], "]")

    def scalar(self, node: tree.Node, value: Expr) -> Expr:
        self.require_keys(node.span, value)
        return reported(node, self.site.scope, lambda: to_json(value))

    def require_keys(self, span: Span, *values: Expr) -> None:
        names = {it.name for value in values for it in value.fields}
        others = sorted(names - {key.name for key in self.keys})
        if others and self.is_grouped and not self.in_item:
            hint = "add it to `by`, or move it into the `[...]`"
            self.site.report.error(
                span, f"a group has many values of `{others[0]}`", hint
            )

    def record(self, node: tree.Record) -> Expr:
        site, members, has_rest = self.site, Members(), False
        named = {it.name.text for it in node.entries if isinstance(it, tree.Entry)}
        for entry in node.entries:
            if isinstance(entry, tree.Entry):
                add_member(site, members, *self.member(entry))
            elif entry.owner.text != ROW:
                site.report.unknown(entry.owner.span, "row", entry.owner.text, [ROW])
            else:
                kept = tuple(it for it in site.source.schema if it.name not in named)
                self.require_keys(entry.span, *passed_on(kept))
                self.row_members(members, kept)
                has_rest = True
        return self.object_of(members, has_rest)

    def member(self, entry: tree.Entry) -> tuple[Column, Expr]:
        site = self.site
        formats = any(it.name.text == "format" for it in entry.annotations)
        if entry.value and not entry.type and not formats:
            return annotated(entry, STR, site.report), self.text(entry.value)
        column, value = computed(entry, site.scope)
        return column, self.scalar(entry, retyped(value, column.type))

    def row_members(self, members: Members, schema: Schema | None = None) -> Members:
        schema = self.site.source.schema if schema is None else schema
        for column, value in zip(schema, passed_on(schema)):
            if column.type.kind is not Kind.DYNAMIC:
                add_member(self.site, members, column, to_json(value))
        return members

    def object_of(self, members: Members, has_rest: bool = True) -> Expr:
        *pieces, end = json_writer.json_pieces(members)
        dynamic = [
            it
            for it in passed_on(self.site.source.schema)
            if it.type.kind is Kind.DYNAMIC
        ]
        if has_rest and dynamic:
            declared = listed(members)
            pieces.append(
                call(Spelling("json_members", fails=True), STR, declared, *dynamic)
            )
        return _joined(*pieces, end)

    def array_of(self, item: Expr) -> Expr:
        name = "items"
        while name in self.items or any(it.name == name for it in self.keys):
            name = f"more_{name}"
        self.items[name], self.in_item = item, False
        return _joined("[", Field(STR.or_none(not self.keys), ROW, name), "]")


def _is_loop(node: tree.Items) -> bool:
    """A list of one item, unless that is a constant."""
    return len(node.items) == 1 and not isinstance(
        node.items[0], tree.String | tree.Constant
    )


def _has_loop(node: tree.Node) -> bool:
    if isinstance(node, tree.Items):
        return _is_loop(node) or any(map(_has_loop, node.items))
    entries = node.entries if isinstance(node, tree.Record) else ()
    return any(
        isinstance(it, tree.Entry) and it.value and _has_loop(it.value)
        for it in entries
    )


def write_field(site: Site) -> None:
    template, name, source = _Template(site), site.name, site.source
    text, node = template.whole(), site.nodes.get("column")
    column = Column(
        str(site.constant("column") or "json"), STR, node.span if node else None
    )
    kept = tuple(dict.fromkeys(template.keys)) if template.is_grouped else source.schema
    refuse_incoming_names(site, kept, (column,))
    output = Output(site.port((*kept, column)), (*passed_on(kept), text))
    reject = site.port(reject_schema(site), REJECT) if site.is_linked(REJECT) else None
    if not template.is_grouped:
        site.operators.append(Select(name, name, source, (), (output,), reject))
        return
    items = tuple(Column(it, STR) for it in template.items)
    rows = Port(name, "items", kept + items)
    joined = STR.or_none(not kept)
    groups = Port(
        f"{name} groups", MAIN, kept + tuple(replace(it, type=joined) for it in items)
    )
    result = Port(f"{name} texts", MAIN, output.port.schema)
    site.ports[MAIN] = result
    keys = tuple(Let(it.name, value) for it, value in zip(kept, passed_on(kept)))
    measures = tuple(
        Measure(it.name, "join", Field(STR, ROW, it.name), joined, ",") for it in items
    )
    each = Output(rows, (*passed_on(kept), *template.items.values()))
    site.operators += [
        Select(name, name, source, (), (each,), reject),
        Aggregate(groups.operator, name, rows, keys, measures),
        Select(
            result.operator,
            name,
            groups,
            (),
            (replace(output, port=result),),
            is_continuation=True,
        ),
    ]
