"""Snowflake's components, which read and write otherwise than the other vendors'."""

from dataclasses import replace

from tjc.importer import java
from tjc.importer.converters.db_address import setting
from tjc.importer.converters.db_connections import Connection, connection_for
from tjc.importer.converters.db_outputs import write_table
from tjc.importer.converters.db_sql import query_of
from tjc.importer.converters.db_statements import add_input, run_statement
from tjc.importer.converters.db_tables import stored_name
from tjc.importer.draft import Draft
from tjc.importer.model import Columns
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree


def _columns(draft: Draft) -> Columns:
    if not draft.flag("convertColumnsAndTableToUppercase", True):
        return draft.schema()
    return tuple(
        replace(it, stored_as=stored_name(it).upper()) for it in draft.schema()
    )


def _whole_table(draft: Draft, connection: Connection) -> tree.Node:
    """The query that Talend makes of the schema, the table and the condition."""
    if not (table := setting(draft, "TABLE")):
        raise Untranslatable("a database component that names no table")
    if any(it.type == "Dynamic" for it in draft.schema()):
        listed = "*"
        if draft.schema()[1:]:
            raise Untranslatable("a Snowflake table with dynamic and declared columns")
    else:
        listed = ", ".join(f'"{stored_name(it)}"' for it in _columns(draft))
    is_upper = draft.flag("convertColumnsAndTableToUppercase", True)
    name: object = str(table.constant).upper() if is_upper else table.constant
    if table.constant is None:
        text = java.as_text(table)
        name = nodes.placeholder(
            nodes.method(text, "upper") if is_upper else text, "sql"
        )
    parts = [f'select {listed} from "', name, '"']
    if draft.text("condition") not in ("", '""'):
        code = f'"select 1 where " + {draft.text("condition")}'
        found = query_of(draft, connection.vendor, code)
        first, *rest = (
            found.parts
            if isinstance(found, tree.FormatString)
            else [vars(found)["value"]]
        )
        parts += [
            first.removeprefix("select 1") if isinstance(first, str) else first,
            *rest,
        ]
    return nodes.formatted(parts)


@converts("tSnowflakeInput", "tDBInput", ignores=["convertColumnsAndTableToUppercase"])
def _input(draft: Draft) -> None:
    connection = connection_for(draft)
    if draft.flag("manualQuery"):
        add_input(draft, connection, query_of(draft, connection.vendor))
    else:
        add_input(draft, connection, _whole_table(draft, connection))


@converts("tSnowflakeRow", "tDBRow", "tDBInput")
def _row(draft: Draft) -> None:
    """If rows leave it, they are the statement's result."""
    connection = connection_for(draft, writes=True)
    if not draft.is_linked():
        run_statement(draft, connection)
        return
    if draft.inputs or draft.is_linked("REJECT"):
        raise Untranslatable(
            "a tSnowflakeRow that gives rows, and gets or rejects some"
        )
    if not draft.flag("DIE_ON_ERROR"):
        draft.differs(
            "A tSnowflakeRow that gives rows fails the job if its query fails."
        )
    add_input(draft, connection, query_of(draft, connection.vendor))


@converts(
    "tSnowflakeOutput|tSnowflakeOutputBulkExec",
    "tDBOutput",
    ignores=["useSchemaKeysForUpsert", "useSchemaDatePattern"],
)
def _output(draft: Draft) -> None:
    connection = connection_for(draft, writes=True)
    action, columns = draft.text("DATA_ACTION", "INSERT").lower(), _columns(draft)
    if draft.is_linked("REJECT"):
        raise Untranslatable("the rejects of tSnowflakeOutput")
    if action == "upsert" and not draft.flag("useSchemaKeysForUpsert"):
        key = draft.text("upsertKeyColumn").strip('"')
        columns = tuple(replace(it, key=it.name == key) for it in columns)
    if draft.flag("useSchemaDatePattern") and any(it.type == "Date" for it in columns):
        draft.differs("Snowflake gets dates whole, and not as text in their patterns.")
    draft.adapt(to=columns)
    texts = [it.name for it in columns if it.type == "String"]
    if draft.flag("convertEmptyStringsToNull") and texts:
        blanked = (
            nodes.entry(it, nodes.call("null_if", nodes.member("row", it), ""))
            for it in texts
        )
        given = tuple(
            replace(it, optional=it.optional or it.name in texts)
            for it in draft.incoming
        )
        draft.add_columns(nodes.record([nodes.star(), *blanked]), given)
    table = setting(draft, "TABLE")
    if (
        table
        and isinstance(table.constant, str)
        and draft.flag("convertColumnsAndTableToUppercase")
    ):
        table = replace(table, node=nodes.node(table.constant.upper()))
    write_table(draft, connection, table, columns, action)
