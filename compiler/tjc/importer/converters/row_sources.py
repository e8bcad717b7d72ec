"""Components whose rows are written in their settings."""

import re
from collections.abc import Iterable
from dataclasses import replace

from tjc.importer.columns import annotations_of, schema_of, type_of
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import literal, revealed
from tjc.importer.java.parsing import child, parse_expression, parts, source
from tjc.importer.model import Column, Columns
from tjc.importer.parts import Edge
from tjc.importer.projections import as_declared, entry_of, unset
from tjc.importer.registry import converts
from tjc.importer.type_conversions import parsed
from tjc.importer.values import Value
from tjc.syntax import nodes, tree

Row = list[Value]


def _cell(draft: Draft, column: Column, java: str) -> Value:
    if java := java.strip() or column.default.strip():
        return revealed(draft.java(java, column.type))
    return literal(" ", "char") if column.type == "char" else unset(column)


def _written(draft: Draft, columns: Columns, table: list[dict[str, str]]) -> list[Row]:
    return [[_cell(draft, it, row.get(it.name, "")) for it in columns] for row in table]


def _by_column(draft: Draft, cell: str) -> dict[str, str]:
    return {
        it.get("SCHEMA_COLUMN", ""): it.get(cell, "") for it in draft.table("VALUES")
    }


@converts("tFixedFlowInput", "tFixedFlowInput", "tRowGenerator", "tMap")
def _fixed_flow(draft: Draft) -> None:
    columns = as_declared(draft.schema())
    is_table, is_inline = draft.flag("USE_INTABLE"), draft.flag("USE_INLINECONTENT")
    is_single = draft.flag("USE_SINGLEMODE", not is_table and not is_inline)
    table = [_by_column(draft, "VALUE")] if is_single else draft.table("INTABLE")
    times = draft.value("NB_ROWS", "int") or literal(1, "int")
    if is_inline and not is_single and not is_table:
        rows = _inline(draft, columns)
    else:
        rows = _written(draft, columns, table or [{}])
        times = times if any(table) else literal(1, "int")  # Talend makes no loop.
    if times.constant == 1:
        _add_rows(draft, "tFixedFlowInput", columns, rows)
    elif is_single:
        _add_generator(draft, times, columns, rows[0])
    else:
        _add_repeats(draft, times, columns, rows)


def _add_repeats(draft: Draft, times: Value, columns: Columns, rows: list[Row]) -> None:
    """The table is made once, and joined to each number."""
    _add_rows(draft, "tFixedFlowInput", columns, rows)
    table, given = draft.parts.pop(), draft.outlets.pop("FLOW").columns
    table.name = draft.job.fresh(f"{draft.name}_table")
    draft.spare.append(table)
    draft.add(
        "tRowGenerator", rows=times, values={"number": nodes.member("row", "number")}
    )
    stop = tree.Stop(nodes.NOWHERE, nodes.name(table.name), None, None)
    join = tree.Join(
        nodes.NOWHERE, True, stop, nodes.name("each"), None, (nodes.annotation("all"),)
    )
    output = tree.Output(
        nodes.NOWHERE, None, "", None, nodes.record([nodes.star("each")])
    )
    draft.parts[0].name = draft.job.fresh(f"{draft.name}_repeats")
    draft.main = draft.add_map([join, output])
    draft.edges.append(Edge(table, None, draft.main, "lookup"))
    draft.gives(given)


def _inline(draft: Draft, columns: Columns) -> list[Row]:
    end, mark = draft.constant("ROWSEPARATOR", "\n"), draft.constant(
        "FIELDSEPARATOR", ";"
    )
    text = draft.settings.values.get("INLINECONTENT", "")
    lines = re.split(r"\r\n?|\n", text) if end == "\n" else text.split(end or None)
    rows = [line.split(mark) if mark else [line] for line in lines if line]
    return [
        [
            _field(draft, it, text)
            for it, text in zip(columns, row + [""] * len(columns))
        ]
        for row in rows
    ]


def _field(draft: Draft, column: Column, text: str) -> Value:
    is_given = text if column.type in ("String", "Object") else text.strip()
    return parsed(draft, column, text) if is_given else _cell(draft, column, "")


def _add_rows(draft: Draft, kind: str, columns: Columns, rows: list[Row]) -> None:
    columns = _narrowed(columns, rows)
    records = [dict(zip((it.name for it in columns), row)) for row in rows]
    draft.add(kind, schema=schema_of(columns), rows=records)
    draft.gives(columns)


def _narrowed(columns: Columns, rows: list[Row]) -> Columns:
    return tuple(
        replace(it, optional=it.optional and any(row[at].optional for row in rows))
        for at, it in enumerate(columns)
    )


def _add_generator(
    draft: Draft, count: Value | None, columns: Columns, row: Row
) -> None:
    columns = _narrowed(columns, [row])
    draft.add(
        "tRowGenerator", rows=count, values=nodes.record(_entries(zip(columns, row)))
    )
    draft.gives(columns)


def _entries(filled: Iterable[tuple[Column, Value]]) -> Iterable[tree.Entry]:
    for column, value in filled:
        entry = entry_of(column, value)
        if formats := tuple(annotations_of(column)):
            entry = replace(entry, type=type_of(column), annotations=formats)
        yield entry


@converts("tRowGenerator")
def _row_generator(draft: Draft) -> None:
    columns = as_declared(draft.schema())
    written = [it.get("ARRAY", "").strip() for it in draft.table("VALUES")]
    row = [_generated(draft, *it) for it in zip(columns, written + [""] * len(columns))]
    _add_generator(draft, draft.value("NB_ROWS", "int"), columns, row)


def _generated(draft: Draft, column: Column, java: str) -> Value:
    """A list with no brackets in it is a random choice."""
    if java.find("(") > 0 or "," not in java:
        return _cell(draft, column, java)
    listed = child(parse_expression(f"oneOf({java.rstrip(',')})"), "arguments")
    choices = [_cell(draft, column, source(it)) for it in parts(listed)]
    node = nodes.call("random_choice", *choices) if choices[1:] else choices[0].node
    return Value(node, column.type, any(it.optional for it in choices))


@converts("tSplitRow")
def _split_row(draft: Draft) -> None:
    columns = as_declared(draft.schema())
    _add_rows(
        draft,
        "tSplitRow",
        columns,
        _written(draft, columns, draft.table("COL_MAPPING")),
    )
