"""Columns that Java expressions fill, as the entries of a record of ours."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tjc.importer.columns import (
    by_name,
    has_our_type,
    our_type,
    type_of,
    unset_value,
    value_of,
)
from tjc.importer.java.conversions import literal, revealed
from tjc.importer.java.java_types import BOXES, FLOATING
from tjc.importer.model import Column, Columns
from tjc.importer.values import Value
from tjc.syntax import nodes, tree

# Talend lets rows have no columns. Ours then have this one, which prints as nothing.
PLACEHOLDER = Column("nothing", "String")

Filled = tuple[Column, Value]
Rows = Mapping[str, Columns]  # By the names that expressions use: `row`, and aliases.


def unset(column: Column) -> Value:
    """What a field of a new Java object holds."""
    zero = unset_value(replace(column, optional=column.type not in BOXES))
    return literal(0.0 if column.type in FLOATING else zero, column.type)


def field(column: Column, owner: str = "row") -> Value:
    return value_of(column, nodes.member(owner, column.name))


def source_of(node: tree.Node | None, rows: Rows) -> tuple[str, Column] | None:
    """The row and the column that an expression merely names."""
    match node:
        case tree.Attribute(owner=tree.Name(text=owner), name=name) if owner in rows:
            found = (it for it in rows[owner] if it.name == name.text)
            return next(((owner, it) for it in found), None)
    return None


def projected(filled: Iterable[Filled], rows: Rows) -> tuple[tree.Record, Columns]:
    """With no annotations: what needs one, such as a writer, adds it."""
    pairs = list(filled) or [(PLACEHOLDER, unset(PLACEHOLDER))]
    entries = [entry_of(column, value) for column, value in pairs]
    columns = tuple(_given(column, value, rows) for column, value in pairs)
    return nodes.record(_starred(entries, rows)), columns


def entry_of(column: Column, value: Value) -> tree.Entry:
    """It has a type only where its value would not give it that one."""
    is_none = isinstance(value.node, tree.Constant) and value.node.value is None
    is_typed = (
        (is_none and column.type != "String")
        or (value.optional and not column.optional)
        or (column.type in ("Object", "List") and not value.is_object)
        or (has_our_type(column.type) and value.is_object)
    )
    return nodes.entry(
        column.name, revealed(value).node, type_of(column) if is_typed else None
    )


def _given(column: Column, value: Value, rows: Rows) -> Column:
    """As our tMap gives it."""
    optional = column.optional and value.optional
    bare = replace(column, key=False, pattern=None, length=None, stored_as=None)
    owner, old = source_of(value.node, rows) or ("", bare)
    if (owner, old.name) == ("row", column.name):
        bare = replace(bare, key=old.key, length=old.length, stored_as=old.stored_as)
    is_object = column.type == "Object"
    pattern, scale = (
        (None, None) if is_object or not owner else (old.pattern, old.scale)
    )
    return replace(bare, optional=optional, pattern=pattern, scale=scale)


def _starred(entries: list[tree.Entry], rows: Rows) -> list[tree.Entry | tree.Star]:
    """`row.*` stands for the incoming columns if they are all there, in their order."""
    names, own = [it.name.text for it in entries], [
        it.name for it in rows.get("row", ())
    ]
    at = names.index(own[0]) if own[1:] and own[0] in names else 0
    if not own[1:] or names[at : at + len(own)] != own:
        return list(entries)
    within = entries[at : at + len(own)]
    changed = [it for it in within if not is_passed_on(it)]
    if len(changed) * 2 > len(own):
        return list(entries)
    return [*entries[:at], nodes.star(), *changed, *entries[at + len(own) :]]


def is_passed_on(entry: tree.Entry | tree.Star) -> bool:
    match entry:
        case tree.Entry(
            value=tree.Attribute(owner=tree.Name(text="row"), name=name),
            type=None,
            annotations=(),
        ):
            return name.text == entry.name.text
    return isinstance(entry, tree.Star)


def copied(incoming: Columns, declared: Columns) -> list[Filled]:
    """Each declared column with the incoming one of its name, as Talend copies them."""
    known = by_name(incoming)
    return [taken(it, known.get(it.name)) for it in declared]


def taken(column: Column, old: Column | None) -> Filled:
    """Java assigns only alike types, so if they differ, ours has become another."""
    if not old:
        return column, unset(column)
    if our_kind(old) == "int" and our_kind(column) == "float":
        return column, Value(nodes.call("float", field(old)), column.type, old.optional)
    is_alike = our_kind(old) == our_kind(column)
    return replace(column, type=column.type if is_alike else old.type), field(old)


def our_kind(column: Column) -> str:
    return our_type(column.type) if has_our_type(column.type) else column.type


def as_declared(columns: Columns) -> Columns:
    """As a schema of ours gives them, when it has only their types and formats."""
    bare = (replace(it, key=False, length=None, stored_as=None) for it in columns)
    return tuple(bare) or (PLACEHOLDER,)


def united(inputs: list[Columns]) -> Columns:
    """As our tUnite gives them, where the inputs have their columns in one order."""
    return tuple(
        replace(
            alike[0],
            optional=any(it.optional for it in alike),
            scale=alike[0].scale if len({it.scale for it in alike}) == 1 else None,
        )
        for alike in zip(*inputs)
    )
