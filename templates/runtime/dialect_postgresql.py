"""PostgreSQL, through psycopg 3."""

from __future__ import annotations

import re
import select
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from decimal import Decimal
from itertools import count
from typing import Any

from .cells import raw_text
from .db_postgresql_batches import PostgreSQLBatches
from .dialect import STANDARD_SQL_TYPES, Dialect, connection_options
from .values import ValueType

# JDBC's names for what libpq has. Other options go to libpq as they are.
POSTGRESQL_OPTIONS = {
    "ApplicationName": "application_name",
    "connectTimeout": "connect_timeout",
    "loginTimeout": "connect_timeout",
}
# These tune Java's driver, and mean nothing here.
POSTGRESQL_IGNORED = (
    "defaultRowFetchSize",
    "reWriteBatchedInserts",
    "stringtype",
    "tcpKeepAlive",
    *("prepareThreshold", "preparedStatementCacheQueries", "binaryTransfer"),
    *("assumeMinServerVersion", "charSet", "loggerLevel", "logUnclosedConnections"),
)
POSTGRESQL_TYPES = {
    **dict.fromkeys((20, 21, 23), "int"),
    **dict.fromkeys((700, 701), "float"),
    **dict.fromkeys((1114, 1184), "datetime"),
    **dict.fromkeys((25, 114, 1042, 1043, 3802), "str"),
    16: "bool",
    17: "bytes",
    1082: "date",
    1700: "decimal",
}
TEXT_TYPE = 25
TIMESTAMP_WITH_ZONE = 1184
COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
CURSOR_NUMBERS = count(1)


class PostgreSQL(Dialect):
    package = "psycopg"
    requirement = "psycopg[binary]>=3.3"
    sql_types = STANDARD_SQL_TYPES | {"decimal": "NUMERIC", "bytes": "BYTEA"}
    read_types = POSTGRESQL_TYPES
    batches = PostgreSQLBatches
    release_savepoint = "RELEASE SAVEPOINT {}"
    missing_table = "42P01"
    no_permission = ("42501",)

    def connect(self, database: Any) -> Any:
        options = {
            POSTGRESQL_OPTIONS.get(name, name): value
            for name, value in connection_options(database.options).items()
            if name not in POSTGRESQL_IGNORED
        }
        checks = not options.pop("sslfactory", "").endswith(".NonValidatingFactory")
        if options.pop("ssl", "").lower() == "true":
            options.setdefault("sslmode", "verify-full" if checks else "require")
        schema = options.pop("currentSchema", None)
        connection = self.driver.connect(
            host=database.host,
            port=database.port,
            dbname=database.database,
            user=database.user,
            password=database.password,
            **{"connect_timeout": "30", "client_encoding": "utf8", **options},
        )
        # As text, so that no number in a document passes through a float.
        text_loader = connection.adapters.get_loader(TEXT_TYPE, 0)
        for kind in ("json", "jsonb", "interval"):
            connection.adapters.register_loader(kind, text_loader)
        if schema := database.schema or schema:
            connection.execute("SELECT set_config('search_path', %s, false)", [schema])
            connection.commit()
        return connection

    def has_written(self, connection: Any) -> bool:
        if connection.info.transaction_status.name != "INTRANS":
            return False
        found = connection.execute("SELECT txid_current_if_assigned()").fetchone()
        return found[0] is not None

    def spellings(self, name: str) -> Iterable[str]:
        return dict.fromkeys([name, name.lower()])

    def stream(
        self, connection: Any, text: str, values: Sequence[Any], is_query: bool
    ) -> Any:
        name = f"tjc_rows_{next(CURSOR_NUMBERS)}" if is_query else ""
        cursor = connection.cursor(name)
        cursor.execute(text, values or None)
        return cursor

    def fetched(self, cursor: Any, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        for at, column in enumerate(cursor.description):
            if column.type_code == TIMESTAMP_WITH_ZONE:
                columns[at] = self.clock_times(cursor.connection, columns[at])
        return columns

    def clock_times(self, connection: Any, moments: Sequence[Any]) -> Sequence[Any]:
        """A moment with a zone is read as the session's clock shows it, as it is written."""
        info = connection.info
        if not moments or str(info.timezone) == info.parameter_status("TimeZone"):
            return [it and it.replace(tzinfo=None) for it in moments]
        # psycopg gives UTC for a zone that Python lacks, such as `UTC-5`.
        query = "SELECT %s::timestamptz[]::timestamp[]"
        return list(connection.execute(query, [list(moments)]).fetchone()[0])

    def inspect(self, table: Any) -> None:
        """COPY would pass over rules, views and row security."""
        (table.copies,) = table.session.connection.execute(
            "SELECT relkind IN ('r', 'p') AND NOT relrowsecurity AND NOT relhasrules "
            "FROM pg_class WHERE oid = %s::regclass",
            [table.sql],
        ).fetchone()
        table.streams = table.copies = table.copies and not table.expressions
        whole = table.session.connection.execute(
            "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass "
            "AND atttypid IN (20, 21, 23)",
            [table.sql],
        )
        table.whole = {name for (name,) in whole}

    def parents(self, table: Any) -> list[str]:
        found = table.session.connection.execute(
            "SELECT relname FROM pg_constraint JOIN pg_class c ON c.oid = confrelid "
            "WHERE conrelid = %s::regclass",
            [table.sql],
        )
        return [name for (name,) in found]

    def insert(self, table: Any, columns: Sequence[Sequence[Any]]) -> None:
        if table.copies:
            with ExitStack() as stack:
                lines = self.copy_lines(table, columns)
                self.send(table, self.open_stream(table, stack), lines)
        else:
            super().insert(table, columns)

    def open_stream(self, table: Any, stack: ExitStack) -> Any:
        statement = f"COPY {table.sql} ({table.listed(table.columns)}) FROM STDIN"
        return stack.enter_context(table.session.connection.cursor().copy(statement))

    def copy_lines(self, table: Any, columns: Sequence[Sequence[Any]]) -> bytes:
        fields = [
            copy_fields(kind, values, name in table.as_text)
            for (name, kind), values in zip(table.columns.items(), columns)
        ]
        for at, (name, kind) in enumerate(table.columns.items()):
            if kind.name != "int" and kind.numeric and table.names[name] in table.whole:
                fields[at] = list(map(without_zero_fraction, fields[at]))
        return ("\n".join(map("\t".join, zip(*fields))) + "\n").encode()

    def send(self, table: Any, stream: Any, lines: bytes) -> None:
        stream.write(lines)
        # Or libpq would gather in memory all that a slow server has not yet taken.
        link = table.session.connection.pgconn
        while link.flush():
            if select.select([link.socket], [link.socket], [])[0]:
                link.consume_input()

    def count_each(self, connection: Any, text: str, rows: Sequence[Any]) -> list[int]:
        cursor = connection.cursor()
        cursor.executemany(text, rows, returning=True)  # Pipelined.
        counts = [cursor.rowcount]
        while cursor.nextset():
            counts.append(cursor.rowcount)
        return counts

    def call_procedure(
        self,
        connection: Any,
        name: str,
        values: Sequence[Any],
        outputs: Mapping[int, ValueType],
    ) -> Sequence[Any]:
        cursor = self.untyped_call(connection, f"CALL {name}", values)
        return cursor.fetchone() if outputs else ()

    def call_function(self, connection: Any, name: str, values: Sequence[Any]) -> Any:
        return self.untyped_call(connection, f"SELECT * FROM {name}", values).fetchall()

    def untyped_call(self, connection: Any, start: str, values: Sequence[Any]) -> Any:
        """As text, each value takes its parameter's type; a bigint would fit no int."""
        untyped = [
            it if it is None or isinstance(it, bytes) else raw_text(it) for it in values
        ]
        return self.run_sql(connection, f"{start}({self.marks(len(values))})", untyped)

    def refused_number(self, error: Any) -> int:
        found = re.search(r"(?m)^COPY .*?, \w+ (\d+)", error.diag.context or "")
        return int(found[1]) if found else 0

    def is_row_error(self, error: Exception) -> bool:
        """Also what a trigger raises, and a value too large for an index."""
        return super().is_row_error(error) or self.error_code(error) in (
            "P0001",
            "54000",
            "44000",
        )

    def error_text(self, error: Exception) -> str:
        return " ".join(
            it for it in map(str.strip, str(error).splitlines()) if it != "^"
        )


def copy_fields(kind: ValueType, values: Sequence[Any], is_text: bool) -> Sequence[str]:
    if kind.name == "str":
        joined = "".join(filter(None, values))
        if any(special in joined for special in "\\\t\n\r"):
            values = [it and it.translate(COPY_ESCAPES) for it in values]
        return (
            [r"\N" if it is None else it for it in values] if kind.optional else values
        )
    if is_text or kind.numeric:
        texts = values if is_text else kind.texts(values)
        return [it or r"\N" for it in texts] if kind.optional else texts
    if kind.name in ("date", "datetime", "bool"):
        return [r"\N" if it is None else str(it).lower() for it in values]
    return list(map(copy_field, values))


def without_zero_fraction(field: str) -> str:
    """COPY takes no 5.00 for an integer."""
    is_whole = field != r"\N" and (number := Decimal(field)) == int(number)
    return str(int(number)) if is_whole else field


def copy_field(value: Any) -> str:
    if isinstance(value, bytes):
        return rf"\\x{value.hex()}"
    return r"\N" if value is None else raw_text(value).translate(COPY_ESCAPES)
