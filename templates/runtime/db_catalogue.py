"""What a database says of a table's columns, for `tjc schema`."""

from __future__ import annotations

import os
from contextlib import closing

from .db_session import Database, Session
from .failure import JobFailure
from .run import JobRun

# Each gives a column's name, its type, and whether it takes NULL and is in the key.
# Its parameters are the table's schema, which may be NULL, and its name.
CATALOGUE_QUERIES = {
    "SQLite": """
        SELECT name, type, NOT "notnull" AND NOT pk, pk > 0
        FROM pragma_table_info(?2, ?1) ORDER BY cid""",
    "PostgreSQL": """
        SELECT attname, format_type(atttypid, atttypmod), NOT attnotnull, EXISTS (
            SELECT 1 FROM pg_index
            WHERE indrelid = attrelid AND indisprimary AND attnum = ANY(indkey))
        FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attrelid =
            to_regclass(concat_ws('.', quote_ident(%s::text), quote_ident(%s::text)))
        ORDER BY attnum""",
    "MySQL": """
        SELECT column_name, column_type, is_nullable = 'YES', column_key = 'PRI'
        FROM information_schema.columns
        WHERE table_schema = COALESCE(%s, DATABASE()) AND table_name = %s
        ORDER BY ordinal_position""",
    "SQLServer": """
        SELECT c.name, CONCAT(TYPE_NAME(c.system_type_id), CASE
            WHEN TYPE_NAME(c.system_type_id) IN ('decimal', 'numeric')
                THEN CONCAT('(', c.precision, ',', c.scale, ')')
            WHEN RIGHT(TYPE_NAME(c.system_type_id), 4) = 'char'
                THEN CONCAT('(', COLUMNPROPERTY(c.object_id, c.name, 'Precision'), ')')
            END), c.is_nullable, (
            SELECT COUNT(*) FROM sys.indexes i JOIN sys.index_columns k
                ON k.object_id = i.object_id AND k.index_id = i.index_id
            WHERE i.object_id = c.object_id AND i.is_primary_key = 1
                AND k.column_id = c.column_id)
        FROM sys.columns c
        WHERE c.object_id = OBJECT_ID(CONCAT(QUOTENAME(%s) + '.', QUOTENAME(%s)))
        ORDER BY c.column_id""",
    "Oracle": """
        SELECT c.column_name, CASE
            WHEN c.data_type = 'DATE' THEN 'DATETIME'
            WHEN c.data_type = 'NUMBER' AND c.data_precision IS NOT NULL
                THEN 'NUMBER(' || c.data_precision || ',' || c.data_scale || ')'
            WHEN c.char_length > 0 THEN c.data_type || '(' || c.char_length || ')'
            ELSE c.data_type END, DECODE(c.nullable, 'Y', 1, 0), (
            SELECT COUNT(*) FROM all_constraints p JOIN all_cons_columns k
                ON k.owner = p.owner AND k.constraint_name = p.constraint_name
            WHERE p.constraint_type = 'P' AND p.owner = c.owner
                AND p.table_name = c.table_name AND k.column_name = c.column_name)
        FROM all_tab_columns c
        WHERE c.owner = NVL(:1, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'))
            AND c.table_name = :2
        ORDER BY c.column_id""",
}


def print_catalogue(run: JobRun, database: Database, table: str) -> None:
    import json

    session = Session(database)
    kind = type(session.dialect).__name__
    if kind not in CATALOGUE_QUERIES:
        raise JobFailure(f"tjc schema cannot read the catalogue of {kind}")
    if kind == "SQLite" and not os.path.isfile(database.database or ""):
        raise JobFailure(f"there is no database file {database.database}")
    with closing(session), session.blamed(f"cannot describe {table}"):
        for spelling in dict.fromkeys([table, table.lower(), table.upper()]):
            owner, _, name = spelling.rpartition(".")
            query, values = CATALOGUE_QUERIES[kind], [owner or None, name]
            cursor = session.dialect.run_sql(session.connect(), query, values)
            if columns := cursor.fetchall():
                print(json.dumps([list(it) for it in columns]))
                return
    raise JobFailure(f"{database} has no table {table}")
