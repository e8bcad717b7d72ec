"""Components that make and write tables."""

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
from tjc.importer.converters.db_vendors import for_each_vendor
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
_BY_ANY_UNIQUE_INDEX = ("REPLACE", "INSERT_ON_DUPLICATE_KEY_UPDATE")
_DATA_ACTIONS = {
    **dict.fromkeys(("INSERT", "SINGLE_INSERT", "INSERT_IGNORE"), "insert"),
    **dict.fromkeys(
        ("INSERT_OR_UPDATE", "UPDATE_OR_INSERT", "UPSERT", *_BY_ANY_UNIQUE_INDEX),
        "upsert",
    ),
    "INSERT_IF_NOT_EXIST": "insert_missing",
    "UPDATE": "update",
    "DELETE": "delete",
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
# These choose how rows are sent, or ask for what is always so here.
_IDLE_IN_WRITERS = (
    *IDLE_OPTIONS,
    *("USE_BATCH_SIZE", "USE_BATCH", "USE_BATCH_AND_USE_CONN", "EXTENDINSERT"),
    *(
        "ENABLE_DEBUG_MODE",
        "USE_HINT_OPTIONS",
        "SAVE_POINT",
        "PARALLELIZE",
        "TRIM_CHAR",
    ),
    *("USE_TIMESTAMP_FOR_DATE_TYPE", "CONTAIN_BLOB_FROM_OTHER_DB", "USE_TRANSACTION"),
    "CONVERT_COLUMN_TABLE_TO_UPPERCASE",
)
_OF_A_BULK_FILE = (
    *(
        "CREATE",
        "RECORDS_CONTAIN_NULL_VALUE",
        "FLUSHONROW",
        "STANDARD_CONFORMING_STRING",
    ),
    *(
        "TRAILING_NULLCOLS",
        "SET_NLS_TERRITORY",
        "USE_FIELDS_ENCLOSURE",
        "USE_DATE_PATTERN",
    ),
    *("PRESERVE_BLANKS", "LOCAL_FILE", "INCLUDEHEADER", "HEADER"),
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


def skips_refused_rows(draft: Draft) -> bool:
    if draft.flag("DIE_ON_ERROR") or draft.is_linked("REJECT"):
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
    columns = tuple(
        replace(it, pattern="Float" if it.pattern == "Float" else None)
        for it in columns
    )
    named = tuple(
        (
            replace(it, stored_as=None)
            if not creates and stored_name(it).casefold() == it.name.casefold()
            else it
        )
        for it in columns
    )
    # What a reader's schema said of its own table was not written, so it is not in force.
    draft.incoming = tuple(replace(it, stored_as=None) for it in draft.incoming)
    draft.adapt("column", "format", to=named)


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


def _ticked(draft: Draft, option: str, usual: list[str]) -> list[str]:
    if not draft.flag("USE_FIELD_OPTIONS"):
        return usual
    rows = draft.table("FIELD_OPTIONS")
    names = {it.get("SCHEMA_COLUMN") for it in rows if it.get(option) == "true"}
    return [it.name for it in draft.schema() if it.name in names]


def _roles(
    draft: Draft, columns: Columns, action: str, identity: str
) -> tuple[list[str], list[str], list[str]]:
    """The columns that find a row, all that are sent, and those that only an insert sets."""
    names = [
        it.name
        for it in columns
        if it.name != identity or it.key and action != "insert"
    ]
    keys = [it.name for it in columns if it.key]
    key = _ticked(draft, "DELETE_KEY" if action == "delete" else "UPDATE_KEY", keys)
    inserted = _ticked(draft, "INSERTABLE", names)
    updated = _ticked(draft, "UPDATABLE", names)
    if action == "insert":
        return [], [it for it in inserted if it in names], []
    if not key:
        raise Untranslatable("an update or delete with no key column")
    if action in ("update", "delete"):
        return (
            key,
            [it for it in names if it in key or it in updated or action == "delete"],
            [],
        )
    if not {*key, *updated} <= {*inserted} or identity in names:
        raise Untranslatable(
            "an upsert that finds or updates a column which it does not insert"
        )
    is_upsert = action == "upsert"
    return (
        key,
        inserted,
        [it for it in inserted if is_upsert and it not in (*updated, *key)],
    )


def _additional_columns(
    draft: Draft, sent: list[str], made: dict[str, str]
) -> dict[str, str]:
    """Their SQL. They take their places in `made`, and in `sent` those that they replace."""
    found, stored = {}, {it.name: stored_name(it) for it in draft.schema()}
    for row in draft.table("ADD_COLS"):
        name, sql = (draft.java(row.get(it, "")).constant for it in ("NAME", "SQL"))
        if not isinstance(name, str) or not isinstance(sql, str):
            raise Untranslatable("an additional column that Java computes")
        beside, position = row.get("REFCOL", ""), row.get("POS", "")
        takes_value = (
            position == "REPLACE"
            and stored.get(beside, "").casefold() == name.casefold()
        )
        if sql.count("?") > takes_value:
            raise Untranslatable(
                "an additional column that takes another column's value"
            )
        found[beside if "?" in sql else name] = sql
        if position == "REPLACE" and "?" not in sql and beside in sent:
            sent.remove(beside)
        if made:
            entries, names = list(made.items()), list(made)
            at = (
                names.index(stored[beside])
                if stored.get(beside) in made
                else len(names)
            )
            start, end = at + (position == "AFTER"), at + (position != "BEFORE")
            entries[start:end] = [(name, row.get("DATATYPE", "").strip('"'))]
            made.clear()
            made.update(entries)
    return found


def _data_action(draft: Draft) -> str:
    given = draft.text("DATA_ACTION", "INSERT")
    if (
        given not in _DATA_ACTIONS
        or draft.table("DUPLICATED_KEYS")
        and given == _BY_ANY_UNIQUE_INDEX[1]
    ):
        raise Untranslatable(f"the data action {given}")
    if given in _BY_ANY_UNIQUE_INDEX:
        draft.differs(
            "MySQL's REPLACE and ON DUPLICATE KEY UPDATE are an upsert by the schema's key, "
            "and not by every unique index."
        )
    if draft.flag("SUPPORT_NULL_WHERE") and _DATA_ACTIONS[given] != "insert":
        draft.differs(
            "A row whose key is None is refused; Talend matched it with NULL."
        )
    return _DATA_ACTIONS[given]


def write_table(
    draft: Draft,
    connection: Connection,
    action: str,
    skips: bool | None = None,
    columns: Columns = (),
    table: Value | None = None,
) -> None:
    if not draft.inputs:
        raise Untranslatable("a database output that gets no rows")
    columns, table = columns or draft.schema() or draft.incoming, table or setting(
        draft, "TABLE"
    )
    preparation = table_action(draft)
    creates = "create" in preparation
    if draft.flag("CONVERT_COLUMN_TABLE_TO_LOWERCASE") and table:
        columns = tuple(
            replace(it, stored_as=stored_name(it).lower()) for it in columns
        )
        lower = nodes.node(str(table.constant).lower()) if table.constant else None
        table = replace(table, node=lower or nodes.method(table, "lower"))
    identity = draft.text("IDENTITY_FIELD") * draft.flag("SPECIFY_IDENTITY_FIELD")
    key, sent, insert_only = _roles(draft, columns, action, identity)
    made = definitions(columns, connection.vendor) if creates else {}
    for column in columns if creates else ():
        if column.name == identity:
            plain = definition_of(
                replace(column, default="", not_null=False), connection.vendor
            )
            steps = f"{draft.constant('START_VALUE', 1)}, {draft.constant('STEP', 1)}"
            made[stored_name(column)] = f"{plain} IDENTITY({steps}) NOT NULL"
    expressions = _additional_columns(draft, sent, made)
    primary = [it.name for it in columns if it.key]
    if (
        creates
        and (key or primary) != primary
        or not {*(key or primary * creates)} <= {*sent}
    ):
        if (
            len(primary) != 1
            or not creates
            or not {*key} <= {*sent}
            or key
            and key != primary
        ):
            raise Untranslatable(
                "a key that is not among a table's written columns, or not its primary key"
            )
        made[next(stored_name(it) for it in columns if it.key)] += " PRIMARY KEY"
        primary = []
    if len(sent) < len(columns) and any(it.carries_rows for it in draft.outputs):
        raise Untranslatable(
            "rows that go on from a table which takes only some of their columns"
        )
    adapt_to_table(draft, tuple(it for it in columns if it.name in sent), creates)
    skips = skips_refused_rows(draft) if skips is None else skips
    if skips:
        draft.differs(
            "A row that the database refuses is skipped alone, where Talend could lose its batch; "
            "a missing table or column fails the job."
        )
    note_commits(draft, connection, columns)
    draft.add(
        "tDBOutput",
        connection=connection.name,
        table=in_schema(draft, connection, table),
        table_action=preparation,
        action=action,
        key=row_columns(key or primary * creates),
        insert_only=row_columns(insert_only),
        expressions=expressions or None,
        definitions=made or None,
        identity_insert=draft.flag("IDENTITY_INSERT") and not identity,
        skip_bad_rows=skips or None,
    )
    give_rejects(draft)


@converts(for_each_vendor("Output"), "tDBOutput", ignores=_IDLE_IN_WRITERS)
def _output(draft: Draft) -> None:
    connection = connection_for(draft, writes=True)
    ignores = draft.text("DATA_ACTION") == "INSERT_IGNORE" and not draft.is_linked(
        "REJECT"
    )
    draft.read.add("DIE_ON_ERROR")
    write_table(draft, connection, _data_action(draft), ignores or None)


@converts(
    for_each_vendor("OutputBulkExec"),
    "tDBOutput",
    ignores=(*_IDLE_IN_WRITERS, *_OF_A_BULK_FILE),
)
def _bulk_output(draft: Draft) -> None:
    connection = connection_for(draft, writes=True)
    given = draft.text("DATA_ACTION", "INSERT")
    if connection.vendor == "oracle" and given in ("REPLACE", "TRUNCATE"):
        if table_action(draft) == "none":  # SQL*Loader empties the table first.
            values = draft.settings.values | {"TABLE_ACTION": "CLEAR"}
            draft.settings = replace(draft.settings, values=values)
        action = "insert"
    else:
        action = "insert" if given in ("APPEND", "IGNORE") else _data_action(draft)
    draft.differs(
        "A bulk load sends its rows straight to the table, and leaves no file."
    )
    # LOAD DATA LOCAL and SQL*Loader go on after a refused row.
    write_table(draft, connection, action, connection.vendor in ("mysql", "oracle"))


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
