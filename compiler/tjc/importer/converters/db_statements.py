"""Queries, statements and stored procedures."""

from dataclasses import replace

from tjc.importer.columns import by_name, schema_of, type_of, unset_value
from tjc.importer.converters.db_address import setting
from tjc.importer.converters.db_connections import (
    IDLE_OPTIONS,
    Connection,
    connection_for,
)
from tjc.importer.converters.db_sql import query_of
from tjc.importer.converters.db_tables import (
    give_rejects,
    in_schema,
    note_commits,
    skips_refused_rows,
)
from tjc.importer.converters.db_vendors import for_each_vendor
from tjc.importer.draft import Draft
from tjc.importer.model import Column
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

_COUNTS = ("NB_LINE_INSERTED", "NB_LINE_UPDATED", "NB_LINE_DELETED")


def _is_read(draft: Draft, variable: str) -> bool:
    return f'{draft.component.name}_{variable}"' in draft.job.process.java


def _noted(draft: Draft, query: tree.Node) -> tree.Node:
    if _is_read(draft, "QUERY") and isinstance(query, tree.FormatString):
        draft.differs("QUERY shows a statement's bound values only as marks.")
    return query


@converts(
    for_each_vendor("Input"),
    "tDBInput",
    ignores=(
        *IDLE_OPTIONS,
        "USE_CURSOR",
        "ENABLE_STREAM",
        "ENABLE_MAPPING",
        "enableDBMapping",
    ),
)
def _input(draft: Draft) -> None:
    connection = connection_for(draft)
    add_input(draft, connection, query_of(draft, connection.vendor))


def add_input(draft: Draft, connection: Connection, query: tree.Node) -> None:
    if not (columns := draft.schema()):
        if draft.is_linked():
            raise Untranslatable("a schema with no columns")
        columns = (Column("first", "Object"),)  # Its rows are only counted.
    texts = [it.name for it in columns if it.type in ("String", "Character", "char")]
    ticked = {
        it.get("SCHEMA_COLUMN")
        for it in draft.table("TRIM_COLUMN")
        if it.get("TRIM") == "true"
    }
    trims_all = draft.flag("TRIM_ALL_COLUMN")
    trimmed = [it for it in texts if it in ticked]
    draft.add(
        "tDBInput",
        connection=connection.name,
        query=_noted(draft, query),
        schema=schema_of(columns),
        trim=(trims_all := trims_all or bool(texts) and trimmed == texts),
        coerce=True,
    )
    if trimmed and not trims_all:
        entries = (
            nodes.entry(it, nodes.method(nodes.member("row", it), "strip"))
            for it in trimmed
        )
        draft.add_columns(nodes.record([nodes.star(), *entries]), columns)
    draft.gives(columns)


@converts(
    for_each_vendor("Row"),
    "tDBRow",
    ignores=IDLE_OPTIONS,
    variables=dict.fromkeys(_COUNTS, "NB_LINE_AFFECTED"),
)
def _row(draft: Draft) -> None:
    run_statement(draft, connection_for(draft, writes=True))


def run_statement(draft: Draft, connection: Connection) -> None:
    query = _noted(draft, query_of(draft, connection.vendor))
    if draft.inputs and any(_is_read(draft, it) for it in _COUNTS):
        raise Untranslatable("the sum of the rows that a tDBRow changed")
    if draft.flag("PROPAGATE_RECORD_SET") and draft.is_linked():
        raise Untranslatable("a record set")
    if not draft.inputs and not draft.is_linked() and not draft.is_linked("REJECT"):
        stops = draft.flag("DIE_ON_ERROR")
        if not stops and connection.vendor == "postgresql" and not connection.is_own:
            draft.differs(
                "On PostgreSQL, a failed statement that the job passes over is undone alone; "
                "in Talend it spoilt the whole transaction."
            )
        draft.add("tDBRow", connection=connection.name, query=query, die_on_error=stops)
        return
    if not draft.inputs:
        _one_empty_row(draft)
    skips = skips_refused_rows(draft)
    if draft.inputs:
        note_commits(draft, connection, ())
    if not draft.flag("DIE_ON_ERROR"):
        draft.differs(
            "A statement for each row that no row could pass, such as one with a syntax error, "
            "fails the job; Talend went on."
        )
    draft.add(
        "tDBRow", connection=connection.name, query=query, skip_bad_rows=skips or None
    )
    give_rejects(draft)
    if draft.is_linked() and draft.schema():
        draft.adapt()


def _one_empty_row(draft: Draft) -> None:
    """What Talend gives on after a statement that got no rows."""
    columns = draft.schema() or (Column("done", "String"),)
    draft.incoming = tuple(replace(it, default="") for it in columns)
    values = {it.name: unset_value(it) for it in columns}
    draft.add("tFixedFlowInput", schema=schema_of(columns), rows=[values])


@converts(for_each_vendor("SP"), "tDBSP", ignores=IDLE_OPTIONS)
def _procedure(draft: Draft) -> None:
    connection = connection_for(draft, writes=True)
    declared, known = by_name(draft.schema()), by_name(draft.incoming)
    parameters, results = [], []
    for row in draft.table("SP_ARGS"):
        name = row.get("COLUMN") or row.get("SCHEMA_COLUMN", "")
        way = row.get("TYPE", "IN").replace(" ", "").replace("_", "")
        if way not in ("IN", "OUT", "INOUT") or row.get("ISCUSTOME") == "true":
            raise Untranslatable("a procedure's record set or custom type")
        if name not in declared or (way != "OUT" and name not in known):
            raise Untranslatable("a procedure's parameter that no column has")
        value = None if way == "OUT" else nodes.member("row", name)
        parameters.append(
            nodes.entry(name, value, None if way == "IN" else type_of(declared[name]))
        )
        results += [declared[name]] * (way != "IN")
    returns = None
    if draft.flag("IS_FUNCTION"):
        if results or draft.text("RETURN") not in declared:
            raise Untranslatable(
                "a function with OUT parameters, or no column for its result"
            )
        results = [declared[draft.text("RETURN")]]
        returns = schema_of(results)
    else:
        results = [replace(it, pattern=None) for it in results]
    draft.add(
        "tDBSP",
        connection=connection.name,
        name=in_schema(draft, connection, setting(draft, "SP_NAME")),
        parameters=nodes.record(parameters) if parameters else None,
        returns=returns,
    )
    draft.incoming = (
        *(it for it in draft.incoming if it.name not in by_name(tuple(results))),
        *results,
    )
    if draft.incoming and draft.is_linked():
        draft.adapt()
        draft.gives(draft.incoming)
