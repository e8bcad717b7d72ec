"""tCreateTable, and what the components that write tables have in common."""

from dataclasses import replace

from tjc.importer import java
from tjc.importer.columns import schema_of
from tjc.importer.converters.db_address import or_blank, setting
from tjc.importer.converters.db_connections import (
    IDLE_OPTIONS,
    Connection,
    connection_for,
)
from tjc.importer.converters.db_definitions import definition_of
from tjc.importer.draft import Draft
from tjc.importer.model import Column, Columns
from tjc.importer.registry import converts
from tjc.importer.surroundings import Place
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

_TABLE_ACTIONS = {
    "NONE": "none",
    **dict.fromkeys(("CREATE", "CREATE_ONLY"), "create"),
    **dict.fromkeys(
        ("CREATE_IF_NOT_EXISTS", "CREATE_IF_NOT_EXIST"), "create_if_missing"
    ),
    **dict.fromkeys(
        ("DROP_CREATE", "DROP_IF_EXISTS_AND_CREATE", "DROP_IF_EXIST_CREATE"), "recreate"
    ),
    **dict.fromkeys(("TRUNCATE", "TRUNCATE_REUSE_STORAGE"), "truncate"),
    "CLEAR": "clear",
}
_CREATE_TABLE_VENDORS = {
    "MYSQL": "mysql",
    **dict.fromkeys(("POSTGRE", "POSTGREPLUS"), "postgresql"),
    "MSSQL": "mssql",
    "DBORACLE": "oracle",
    "SQLITE": "sqlite",
}
_ERROR_COLUMNS = (
    Column("errorCode", "String", False),
    Column("errorMessage", "String", False),
)


def in_schema(draft: Draft, connection: Connection, name: Value | None) -> tree.Node:
    """Talend sets no search path: it puts the schema before a table's name."""
    if not name:
        raise Untranslatable("a database component that names no table")
    if isinstance(name.constant, str):
        name = Value(nodes.node(name.constant.strip(' "[]`')), "String")
    code = connection.schema_setting.strip()
    if draft.flag("USE_ALTERNATE_SCHEMA") and not connection.is_own:
        code = draft.text("ALTERNATE_SCHEMA")
    schema = code and draft.java(code, None, Place(draft.job, draft, sees_row=False))
    if not schema or schema.type == "null" or schema.constant == "":
        return java.as_text(name).node
    return nodes.formatted([or_blank(schema), ".", java.as_text(name)])


def table_action(draft: Draft, name: str = "TABLE_ACTION") -> str:
    given = draft.text(name) or ("CLEAR" if draft.flag("CLEAR_TABLE") else "NONE")
    draft.read.add("CLEAR_TABLE")
    if given not in _TABLE_ACTIONS:
        raise Untranslatable(f"the table action {given}")
    return _TABLE_ACTIONS[given]


def stored_name(column: Column) -> str:
    return column.stored_as or column.name


def definitions(columns: Columns, vendor: str) -> dict[str, str]:
    return {
        stored_name(it): definition_of(it, vendor)
        for it in columns
        if it.type != "Dynamic"
    }


def row_columns(names: list[str]) -> list[tree.Node] | None:
    return [nodes.member("row", it) for it in names] or None


def skips_refused_rows(draft: Draft, goes_on: bool = False) -> bool:
    """`goes_on` is for a statement that does so whatever the component says."""
    if (draft.flag("DIE_ON_ERROR") and not goes_on) or draft.is_linked("REJECT"):
        return False
    if any(it.name in ("errorCode", "errorMessage") for it in draft.incoming):
        draft.differs(
            "A reject row that the database refuses fails the job; Talend went on."
        )
        return False
    return True


def give_rejects(draft: Draft) -> None:
    draft.gives((*draft.incoming, *_ERROR_COLUMNS), "REJECT", "reject")


def adapt_to_table(draft: Draft, columns: Columns, creates: bool) -> None:
    """Only a new table needs the letter case of its columns' names."""
    earlier = {it.name: it.stored_as for it in draft.incoming}

    def as_stored(column: Column) -> Column:
        name, usual = stored_name(column), column.name
        is_usual = name == usual or (
            not creates and name.casefold() == usual.casefold()
        )
        is_said = (
            not is_usual or (earlier.get(usual) or name).casefold() != name.casefold()
        )
        pattern = "Float" if column.pattern == "Float" else None
        return replace(column, stored_as=name if is_said else None, pattern=pattern)

    # An earlier schema's name for a column may or may not have been written.
    draft.incoming = tuple(replace(it, stored_as=None) for it in draft.incoming)
    draft.adapt("column", "format", to=tuple(map(as_stored, columns)))


def note_commits(draft: Draft, connection: Connection, columns: Columns) -> None:
    if connection.is_own:
        draft.differs(
            "A flow that writes a table commits once, when it succeeds; "
            "Talend committed every so many rows, and kept those after a failure."
        )
    if connection.vendor == "sqlite" and any(it.type == "Date" for it in columns):
        draft.differs(
            "SQLite gets dates as ISO text; Talend's driver wrote milliseconds."
        )


@converts(
    "tCreateTable",
    ignores=(*IDLE_OPTIONS, "VERTICA_USE_CASCADE", "VERTICA_CREATE_PROJECTION"),
)
def _create_table(draft: Draft) -> None:
    kind, columns = draft.text("DBTYPE"), draft.schema()
    if kind not in _CREATE_TABLE_VENDORS:
        raise Untranslatable(f"tCreateTable for {kind}")
    vendor = _CREATE_TABLE_VENDORS[kind]
    connection = connection_for(draft, vendor, f"CONNECTION_{kind.removeprefix('DB')}")
    draft.add(
        "tCreateTable",
        connection=connection.name,
        table=in_schema(draft, connection, setting(draft, "TABLE")),
        table_action=table_action(draft, "TABLEACTION"),
        schema=schema_of(columns, ("key", "column")),
        definitions=definitions(columns, vendor),
    )
