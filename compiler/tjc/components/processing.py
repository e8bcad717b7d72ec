"""Components that make, filter, order and hold rows."""

from dataclasses import replace

from tjc.analysis.declarations import UNKNOWN_SCHEMA, difference, entries_of, is_unknown
from tjc.analysis.expressions import check, check_condition, reported
from tjc.components.columns import computed, key_value, passed_on
from tjc.components.declaration import (
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    InTests,
    Option,
    counter,
)
from tjc.components.reshape_steps import ROWS_GIVEN, flag
from tjc.functions.conversions import column_type, common_type, literal, retyped, stored
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Invoke
from tjc.ir.expressions import POISON, Expr, If, Logic
from tjc.ir.operators import (
    DUPLICATES,
    ERROR_COLUMNS,
    MAIN,
    REJECT,
    Buffer,
    Distinct,
    Output,
    Port,
    Produce,
    Select,
    Sort,
    Values,
)
from tjc.ir.types import STR, UNKNOWN, Column, Schema
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

Cells = dict[str, tuple[tree.Entry, Expr]]


def _fixed_rows(site: Site) -> None:
    schema, rows = written_rows(site)
    site.add(Values(site.name, site.name, schema, rows), schema)


def written_rows(site: Site) -> tuple[Schema, tuple[tuple[Expr, ...], ...]]:
    """The options `rows` and `schema`."""
    rows: dict[tree.Node, Cells] = {}
    for node in site.items("rows"):
        if isinstance(node, tree.Record):
            entries = entries_of(node, "column", site.report)
            rows[node] = {
                entry.name.text: (entry, _cell(entry, site)) for entry in entries
            }
        else:
            site.report.error(node.span, "expected a row", "write `{id = 1}`")
    schema = (
        site.schema()
        if "schema" in site.nodes
        else _inferred(site, list(rows.values()))
    )
    values = tuple(_row(site, node, cells, schema) for node, cells in rows.items())
    return schema, values


def _cell(entry: tree.Entry, site: Site) -> Expr:
    if entry.type or entry.annotations or not entry.value:
        column, value = computed(entry, site.scope)
        return retyped(value, column.type)
    return check(entry.value, site.scope)


def _inferred(site: Site, rows: list[Cells]) -> Schema:
    columns = []
    for name in dict.fromkeys(name for cells in rows for name in cells):
        entry = next(cells[name][0] for cells in rows if name in cells)
        values = [cells[name][1] if name in cells else literal(None) for cells in rows]
        try:
            if (kind := common_type(values)) is None:
                raise Misuse(
                    f"the values of `{name}` differ in type", "give them one type"
                )
            kind = column_type(replace(POISON, type=kind))
        except Misuse as misuse:
            site.report.error(entry.name.span, str(misuse), misuse.hint)
            kind = UNKNOWN
        columns.append(Column(name, kind, entry.name.span))
    if not columns and isinstance(site.nodes.get("rows"), tree.Items):
        site.report.error(
            site.span, "these rows have no column", "give a row, or `schema`"
        )
    return tuple(columns) or UNKNOWN_SCHEMA


def _row(site: Site, node: tree.Node, cells: Cells, schema: Schema) -> tuple[Expr, ...]:
    def value_of(column: Column) -> Expr:
        if column.name in cells:
            entry, value = cells[column.name]
            return reported(
                entry.value or entry, site.scope, lambda: stored(value, column.type)
            )
        if not column.type.optional and not column.type.unknown and not strangers:
            hint = f"give it a value, or declare it as `{column.type}?`"
            site.report.error(node.span, f"this row lacks `{column.name}`", hint)
        return retyped(literal(None), column.type)

    names = dict.fromkeys(column.name for column in schema)
    strangers = (
        [] if is_unknown(schema) else [name for name in cells if name not in names]
    )
    for name in strangers:
        site.report.unknown(cells[name][0].name.span, "column", name, names)
    return tuple(map(value_of, schema))


def _filter(site: Site) -> None:
    where, schema = site.nodes.get("where"), site.source.schema
    condition = check_condition(where, site.scope) if where else POISON
    rejected, values = schema, passed_on(schema)
    if where and site.constant("explain"):
        message = ERROR_COLUMNS[1]
        kept = tuple(column for column in schema if column.name != message.name)
        rejected, values = (*kept, message), (
            *passed_on(kept),
            _unmet(where, condition),
        )
    outputs = (
        Output(site.port(schema), passed_on(schema), "where", condition),
        Output(site.port(rejected, REJECT), values, "otherwise"),
    )
    site.operators.append(Select(site.name, site.name, site.source, (), outputs))


def _unmet(where: tree.Node, condition: Expr) -> Expr:
    """The source of the first part of an `and` that is false, or else of the whole."""
    parts = [(where, condition)]
    is_and = isinstance(condition, Logic) and condition.operator == "and"
    if isinstance(where, tree.Logic) and is_and and not condition.impure:
        parts = list(zip(where.operands, condition.operands))
    texts = [literal(f"{' '.join(node.span.text.split())} failed") for node, _ in parts]
    found: Expr = texts.pop()
    for (_, test), text in reversed(list(zip(parts, texts))):
        found = If(STR, (test, found, text))
    return found


def _key_nodes(site: Site) -> list[tree.Node]:
    node = site.nodes.get("by")
    if isinstance(node, tree.Items) and not node.items:
        site.report.error(node.span, "`by` needs a key", "write `by=[row.id]`")
    return list(site.items("by"))


def _sort(site: Site) -> None:
    keys, descending = [], []
    for node in _key_nodes(site):
        match node:
            case tree.Call(
                callee=tree.Name(text="asc" | "desc" as way), arguments=(inner,)
            ):
                node = inner.value
            case _:
                way = "asc"
        keys.append(key_value(node, site.scope))
        descending.append(way == "desc")
    site.add(Sort(site.name, site.name, site.source, tuple(keys), tuple(descending)))


def _distinct(site: Site) -> None:
    keys = tuple(key_value(node, site.scope) for node in _key_nodes(site))
    site.add(Distinct(site.name, site.name, site.source, keys))
    later = site.port(site.source.schema, DUPLICATES)
    if site.constant("only_once"):
        second = Distinct(f"{site.name} once", site.name, later, keys)
        site.operators.append(second)
        site.ports[DUPLICATES] = Port(second.id, MAIN, later.schema)


def _buffer_output(site: Site) -> None:
    site.job.buffer = site.job.buffer or (site.source.schema, site.span)
    _require_buffer_schema(site, site.source.schema)
    site.add(Buffer(site.name, site.name, site.source))


def _require_buffer_schema(site: Site, schema: Schema) -> None:
    if site.job.buffer and (problem := difference(site.job.buffer[0], schema)):
        site.report.error(
            site.span,
            f"the schema of `{site.name}` differs from the buffer's: it has {problem}",
            "a job has one buffer; give both the same columns",
            (site.job.buffer[1], "the buffer's columns come from here"),
        )


def _buffer_input(site: Site) -> None:
    schema = site.job.buffer_schema()
    if schema is None:
        hint = "send rows to tBufferOutput() first; a child's rows come out of tRunJob"
        site.report.error(site.span, "nothing fills this job's buffer", hint)
    if "schema" in site.nodes:
        _require_buffer_schema(site, site.schema())
    schema = schema or UNKNOWN_SCHEMA
    site.add(Produce(site.name, site.name, schema, Invoke("buffered_rows")), schema)


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFixedFlowInput",
        "Gives the rows written in it.",
        _fixed_rows,
        options=(
            Option("rows", "list of rows", REQUIRED, "As in `[{id = 1}, {id = 2}]`."),
            replace(
                SCHEMA, default=None, doc="If not given, it is inferred from the rows."
            ),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
    Declaration(
        "tFilterRow",
        "Passes the rows that meet a condition; the others go to `.reject`, unchanged.",
        _filter,
        Input.REQUIRED,
        options=(
            Option("where", "condition", REQUIRED, "As in `row.qty > 0`."),
            flag(
                "explain", "Add `errorMessage` to rejects: the condition that failed."
            ),
        ),
        ports=(MAIN, REJECT),
        variables=(
            counter("NB_LINE", "input", "Rows tested."),
            counter("NB_LINE_OK", MAIN, "Rows that passed."),
            counter("NB_LINE_REJECT", REJECT, "Rows that did not."),
        ),
    ),
    Declaration(
        "tSortRow",
        "Sorts stably. None is smallest, and text is ordered by code point.",
        _sort,
        Input.REQUIRED,
        options=(
            Option("by", "list of keys", REQUIRED, "As in `[row.a, desc(row.b)]`."),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
    Declaration(
        "tUniqRow",
        "Passes the first row of each exact key; the later ones go to `.duplicates`.",
        _distinct,
        Input.REQUIRED,
        options=(
            Option("by", "list of keys", REQUIRED, "As in `[row.email.lower()]`."),
            flag("only_once", "Send only a key's second row to `.duplicates`."),
        ),
        ports=(MAIN, DUPLICATES),
        variables=(
            counter("NB_UNIQUES", MAIN, "First rows."),
            counter("NB_DUPLICATES", DUPLICATES, "Rows for `.duplicates`."),
        ),
    ),
    Declaration(
        "tBufferOutput",
        "Adds rows to the job's buffer, for tBufferInput or the parent's tRunJob.",
        _buffer_output,
        Input.REQUIRED,
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
    Declaration(
        "tBufferInput",
        "Gives the rows that are in the job's buffer, and leaves them there.",
        _buffer_input,
        options=(
            replace(SCHEMA, default=None, doc="If given, it must be the buffer's."),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
        in_tests=InTests.RUNS,
    ),
)
