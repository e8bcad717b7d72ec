"""SQLite, which keeps dates as ISO text and decimals as floats."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Sequence
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from .cells import SURE_DIGITS, raw_text
from .dialect import (
    STANDARD_SQL_TYPES,
    Dialect,
    connection_options,
    plain_parameter,
    refuse_options,
)
from .failure import BadValue, JobFailure
from .values import ValueType

SQLITE_PRAGMAS = (
    "busy_timeout",
    "cache_size",
    "foreign_keys",
    "journal_mode",
    "synchronous",
)
SQLITE_WAIT_SECONDS = 30
SQLITE_ONE_WRITER = (
    "SQLite has one writer at a time: commit first, or use one connection "
    "that a trigger starts for both"
)
# By open connection: its file, and the thread that last began to write through it.
SQLITE_CONNECTIONS: dict[Any, tuple[object, object]] = {}


class SQLite(Dialect):
    package = "sqlite3"
    sql_types = STANDARD_SQL_TYPES | {"int": "INTEGER", "decimal": "DECIMAL"}
    mark = "?"
    empty_table = "DELETE FROM {}"
    release_savepoint = "RELEASE SAVEPOINT {}"

    def connect(self, database: Any) -> Any:
        path, options = database.database, connection_options(database.options)
        refuse_options(options.keys() - SQLITE_PRAGMAS, SQLITE_PRAGMAS)
        if not path:
            raise BadValue("`database` must name a file")
        if path != ":memory:":
            path = os.path.abspath(path)
            os.makedirs(os.path.dirname(path), exist_ok=True)
        connection = self.driver.connect(
            path,
            timeout=SQLITE_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        for name, value in options.items():
            connection.execute(f"PRAGMA {name} = {self.quoted(value)}")
        SQLITE_CONNECTIONS[connection] = self.located(database), None
        return connection

    def located(self, database: Any) -> object:
        path = database.database or ""
        return database if path == ":memory:" else os.path.realpath(path)

    def disconnect(self, connection: Any) -> None:
        # Closing alone keeps the lock for as long as a traceback holds a cursor.
        del SQLITE_CONNECTIONS[connection]
        with closing(connection):
            connection.rollback()

    def begin(self, connection: Any) -> None:
        if connection.in_transaction:
            return
        mine = SQLITE_CONNECTIONS[connection][0], threading.current_thread()
        for other, use in list(SQLITE_CONNECTIONS.items()):
            if use == mine and other.in_transaction:  # Waiting would not help.
                problem = "the job has uncommitted writes on another connection"
                raise BadValue(f"{problem}; {SQLITE_ONE_WRITER}")
        SQLITE_CONNECTIONS[connection] = mine
        # Taking the lock later would fail at once, where this waits its turn.
        connection.execute("BEGIN IMMEDIATE")

    def set_autocommit(self, connection: Any, is_on: bool) -> None:
        """It is on whenever no transaction has begun."""

    def sql_type(self, kind: ValueType, length: int | None, is_key: bool) -> str | None:
        if is_key and kind.name == "int" and kind.optional:
            return "BIGINT"  # An INTEGER key would turn None into the next free number.
        return super().sql_type(kind, length, is_key)

    def parameter(self, value: Any) -> Any:
        if isinstance(value, Decimal):  # As text, it would be larger than any number.
            if value == int(value) and -(2**63) <= value < 2**63:
                return int(value)
            return float(value) if fits_a_float(value) else format(value, "f")
        if isinstance(value, datetime):
            return value.isoformat(" ")
        return value.isoformat() if isinstance(value, date) else plain_parameter(value)

    def run_script(self, connection: Any, text: str, values: Sequence[Any]) -> int:
        """The driver takes one statement at a time, and its own scripts commit."""
        changed, start, cursor = 0, 0, connection.cursor()
        pending = iter(values)
        for end in [*(it.end() for it in re.finditer(";", text)), len(text)]:
            part = text[start:end]
            if part.strip() and (
                end == len(text) or self.driver.complete_statement(part)
            ):
                bare = re.sub(r"""(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", "", part)
                own = [
                    next(pending, None) for _ in range(bare.count("?") if values else 0)
                ]
                before, start = connection.total_changes, end
                cursor.execute(part, own).fetchall()
                if connection.total_changes != before:  # Which counts triggers' too.
                    changed += cursor.execute("SELECT changes()").fetchall()[0][0]
        return changed

    def inspect(self, table: Any) -> None:
        table.textual = {
            column
            for _, column, kind, *_ in self.pragma_rows(table, "table_info")
            if re.search("CHAR|CLOB|TEXT", kind.upper())
        }

    def parents(self, table: Any) -> list[str]:
        return [row[2] for row in self.pragma_rows(table, "foreign_key_list")]

    def pragma_rows(self, table: Any, pragma: str) -> Any:
        *schema, name = map(self.quoted, table.parts)
        asked = ".".join([*schema, f"{pragma}({name})"])
        return table.session.execute(f"PRAGMA {asked}").fetchall()

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        kind, is_text = table.columns[name], name in table.as_text
        is_decimal = kind.name.startswith("decimal")
        # Turned into text by SQLite, either would keep only 15 digits.
        if (is_decimal or kind.name == "float") and table.names[name] in table.textual:
            return [it or None for it in (values if is_text else kind.texts(values))]
        if kind.name == "object":
            is_textual = table.names[name] in table.textual
            return [self.untyped(name, it, is_textual) for it in values]
        if is_text and kind.name == "date":
            return [it or None for it in values] if kind.optional else values
        is_short = is_decimal and getattr(kind, "precision", 38) <= SURE_DIGITS
        if is_short or kind.name in ("int", "float"):
            convert = int if kind.name == "int" else float
            if kind.optional:
                return [None if it in ("", None) else convert(it) for it in values]
            return list(map(convert, values))
        if kind.name in ("str", "bool", "bytes"):
            return values
        return [self.exact(name, it) for it in super().stored(table, name, values)]

    def untyped(self, name: str, value: Any, is_textual: bool) -> Any:
        if is_textual and type(value) in (int, float, Decimal):
            return raw_text(value)
        is_long = isinstance(value, int) and abs(value) >= 2**63
        return self.exact(name, Decimal(value) if is_long else value)

    def exact(self, name: str, value: Any) -> Any:
        stored = self.parameter(value)
        if isinstance(value, Decimal) and isinstance(stored, str):
            limit = f"SQLite keeps {SURE_DIGITS} digits of a number"
            raise BadValue(
                f"{name}: {limit}, and {stored} has more; make its column TEXT"
            )
        return stored

    def call_procedure(self, *_: Any, **__: Any) -> Sequence[Any]:
        raise JobFailure("this database has no stored procedures")

    def error_code(self, error: Exception) -> str:
        return "23000" if isinstance(error, self.driver.IntegrityError) else "22000"

    def error_text(self, error: Exception) -> str:
        if str(error) != "database is locked":
            return str(error)
        longer = 'to wait longer, say options="busy_timeout=600000"'
        return f"{error}; {SQLITE_ONE_WRITER}; {longer}"

    def is_missing_table(self, error: Exception) -> bool:
        return str(error).startswith("no such table")


def fits_a_float(value: Decimal) -> bool:
    return len(format(value, "f").replace(".", "").strip("-0")) <= SURE_DIGITS
