"""A tMap that gives rows the columns which a component's own schema has in Talend."""

from collections.abc import Collection
from dataclasses import replace

from tjc.importer.columns import annotations_of, by_name, our_type, type_of, unset_value
from tjc.importer.model import Column, Columns
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

_ATTRIBUTES = {
    "format": "pattern",
    "key": "key",
    "column": "stored_as",
    "length": "length",
    "scale": "scale",
}


def adapted(
    given: Columns, declared: Columns, wanted: Collection[str]
) -> tuple[tree.Record | None, Columns]:
    """The tMap's output, if any is needed, and its columns. Talend copies by name.

    `wanted` names what must be as declared: format, key, column, length, scale.
    """
    if not declared:  # Our rows always have a column.
        return None, given
    known, columns, entries = by_name(given), [], []
    for column in declared:
        if "scale" in wanted and column.type == "BigDecimal":
            column = replace(column, scale=column.precision)
        old = known.get(column.name)
        new = _kept(old, column, wanted) if old else column
        columns.append(new)
        changed = [
            it
            for it in wanted
            if not old or getattr(old, _ATTRIBUTES[it]) != getattr(new, _ATTRIBUTES[it])
        ]
        value = (
            nodes.member("row", column.name) if old else nodes.node(unset_value(column))
        )
        is_retyped = (
            not old or "scale" in changed or our_type(old.type) != our_type(new.type)
        )
        entries.append(
            nodes.entry(
                column.name,
                value,
                type_of(new) if is_retyped else None,
                annotations_of(new, changed),
            )
        )
    changes: list[tree.Entry | tree.Star] = [
        it for it in entries if it.type or it.annotations
    ]
    if [it.name for it in given] != [it.name for it in declared]:
        return nodes.record(entries), tuple(columns)
    return nodes.record([nodes.star(), *changes]) if changes else None, tuple(columns)


def _kept(old: Column, declared: Column, wanted: Collection[str]) -> Column:
    kinds = our_type(old.type), our_type(declared.type)
    if kinds[0] != kinds[1] and kinds != ("int", "float") and kinds[1] != "object":
        raise Untranslatable("a column whose type differs from the incoming one's")
    taken = {_ATTRIBUTES[it]: getattr(declared, _ATTRIBUTES[it]) for it in wanted}
    return replace(
        old, type=declared.type, **{k: v for k, v in taken.items() if v is not None}
    )
