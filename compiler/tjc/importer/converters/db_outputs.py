"""Components that write rows to a table."""

from dataclasses import replace

from tjc.importer.converters.db_address import setting
from tjc.importer.converters.db_connections import (
    IDLE_OPTIONS,
    Connection,
    connection_for,
)
from tjc.importer.converters.db_layout import Layout
from tjc.importer.converters.db_tables import (
    adapt_to_table,
    give_rejects,
    in_schema,
    note_commits,
    row_columns,
    skips_refused_rows,
    stored_name,
    table_action,
)
from tjc.importer.converters.db_vendors import for_each_vendor
from tjc.importer.draft import Draft
from tjc.importer.model import Columns
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes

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
# These choose how rows are sent, or ask for what is always so here.
_IDLE_IN_WRITERS = (
    *IDLE_OPTIONS, "USE_BATCH_SIZE", "USE_BATCH", "USE_BATCH_AND_USE_CONN", "EXTENDINSERT",
    "ENABLE_DEBUG_MODE", "USE_HINT_OPTIONS", "SAVE_POINT", "PARALLELIZE", "TRIM_CHAR",
    "USE_TIMESTAMP_FOR_DATE_TYPE", "CONTAIN_BLOB_FROM_OTHER_DB", "USE_TRANSACTION",
    "CONVERT_COLUMN_TABLE_TO_UPPERCASE",
)  # fmt: skip
_OF_A_BULK_FILE = (
    "CREATE", "RECORDS_CONTAIN_NULL_VALUE", "FLUSHONROW", "STANDARD_CONFORMING_STRING",
    "TRAILING_NULLCOLS", "SET_NLS_TERRITORY", "USE_FIELDS_ENCLOSURE", "USE_DATE_PATTERN",
    "PRESERVE_BLANKS", "LOCAL_FILE", "INCLUDEHEADER", "HEADER",
)  # fmt: skip


def _data_action(draft: Draft) -> str:
    given = draft.text("DATA_ACTION", "INSERT")
    has_own_updates = given.endswith("DUPLICATE_KEY_UPDATE") and draft.table(
        "DUPLICATED_KEYS"
    )
    if given not in _DATA_ACTIONS or has_own_updates:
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
    table: Value | None,
    columns: Columns,
    action: str,
    goes_on: bool = False,
) -> None:
    if not draft.inputs:
        raise Untranslatable("a database output that gets no rows")
    columns, preparation = columns or draft.incoming, table_action(draft)
    creates, layout = "create" in preparation, Layout(draft, columns, action)
    made = layout.new_table(connection.vendor) if creates else None
    if len(layout.sent) < len(columns) and any(it.carries_rows for it in draft.outputs):
        raise Untranslatable(
            "rows that go on from a table which takes only some of their columns"
        )
    adapt_to_table(
        draft, tuple(it for it in columns if it.name in layout.sent), creates
    )
    if skips := skips_refused_rows(draft, goes_on):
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
        key=row_columns(layout.key),
        insert_only=row_columns(layout.insert_only),
        expressions=layout.expressions or None,
        definitions=made or None,
        identity_insert=draft.flag("IDENTITY_INSERT"),
        skip_bad_rows=skips or None,
    )
    give_rejects(draft)


@converts(for_each_vendor("Output"), "tDBOutput", ignores=_IDLE_IN_WRITERS)
def _output(draft: Draft) -> None:
    connection = connection_for(draft, writes=True)
    table, columns = setting(draft, "TABLE"), draft.schema()
    if draft.flag("CONVERT_COLUMN_TABLE_TO_LOWERCASE") and table:
        columns = tuple(
            replace(it, stored_as=stored_name(it).lower()) for it in columns
        )
        lower = nodes.node(str(table.constant).lower()) if table.constant else None
        table = replace(table, node=lower or nodes.method(table, "lower"))
    goes_on = draft.text("DATA_ACTION") == "INSERT_IGNORE"
    write_table(draft, connection, table, columns, _data_action(draft), goes_on)


@converts(
    for_each_vendor("OutputBulkExec"),
    "tDBOutput",
    ignores=(*_IDLE_IN_WRITERS, *_OF_A_BULK_FILE),
)
def _bulk_output(draft: Draft) -> None:
    connection = connection_for(draft, writes=True)
    given = draft.text("DATA_ACTION", "INSERT")
    # SQL*Loader empties the table first.
    empties = connection.vendor == "oracle" and given in ("REPLACE", "TRUNCATE")
    if empties and table_action(draft) in ("none", "create_if_missing"):
        if table_action(draft) != "none":
            raise Untranslatable("a bulk load that may make its table, and empties it")
        values = draft.settings.values | {"TABLE_ACTION": "CLEAR"}
        draft.settings = replace(draft.settings, values=values)
    action = (
        "insert" if empties or given in ("APPEND", "IGNORE") else _data_action(draft)
    )
    draft.differs(
        "A bulk load sends its rows straight to the table, and leaves no file."
    )
    table, skips = setting(draft, "TABLE"), connection.vendor in ("mysql", "oracle")
    if not skips:  # Only LOAD DATA LOCAL and SQL*Loader go on after a refused row.
        values = draft.settings.values | {"DIE_ON_ERROR": "true"}
        draft.settings = replace(draft.settings, values=values)
    write_table(draft, connection, table, draft.schema(), action, skips)
