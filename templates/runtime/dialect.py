"""Standard SQL through a DB-API driver. Each database lists only how it differs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from importlib import import_module
from typing import Any
from urllib.parse import unquote

from .cells import raw_text
from .failure import JobFailure
from .values import ValueType

PLAIN_PARAMETERS = (str, int, float, bytes, Decimal, date)
STANDARD_SQL_TYPES = {
    "str": "TEXT",
    "sized str": "VARCHAR({})",
    "int": "BIGINT",
    "float": "DOUBLE PRECISION",
    "bool": "BOOLEAN",
    "sized decimal": "DECIMAL({}, {})",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "bytes": "BLOB",
}


class Dialect:
    package = ""  # What is imported.
    requirement = ""  # What is installed.
    sql_types: Mapping[str, str] = STANDARD_SQL_TYPES
    read_types: Mapping[Any, str] = {}  # Our types, by the driver's codes.
    mark = "%s"
    quotes = '""'
    table_options = ""
    ddl_commits = False  # Making or dropping a table ends the transaction.
    batches: Any = None  # A class that finds or updates many rows in one statement.
    undoes_statements = False  # One that fails is undone, and the transaction goes on.
    merges = False  # It has `merge`, which writes by key.
    empty_table = "TRUNCATE TABLE {}"
    savepoint = "SAVEPOINT {}"
    undo_savepoint = "ROLLBACK TO SAVEPOINT {}"
    release_savepoint = ""
    identity_switch = ""  # Lets a table's identity column be written, or not.
    missing_table = ""  # The error's code.
    no_permission: Sequence[str] = ()  # Likewise.

    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def connect(self, database: Any) -> Any:
        raise NotImplementedError

    def located(self, database: Any) -> object:
        return database.database

    def disconnect(self, connection: Any) -> None:
        connection.close()

    def begin(self, connection: Any) -> None:
        """Start a transaction, if none is open and the driver would not."""

    def set_autocommit(self, connection: Any, is_on: bool) -> None:
        connection.autocommit = is_on

    def has_written(self, connection: Any) -> bool:
        """Whether the server knows of uncommitted changes."""
        return False

    def quoted(self, name: str) -> str:
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + name.replace(closing, closing * 2) + closing

    def spellings(self, name: str) -> Iterable[str]:
        """What a table may be called, the name for a new one first."""
        return [name]

    def escaped(self, text: str) -> str:
        """Text for a statement that has parameters."""
        return text.replace("%", "%%") if self.mark == "%s" else text

    def marks(self, count: int, before: int = 0) -> str:
        return ", ".join(self.mark.format(before + at + 1) for at in range(count))

    def parameter(self, value: Any) -> Any:
        return value

    def sql_type(self, kind: ValueType, length: int | None, is_key: bool) -> str | None:
        if hasattr(kind, "scale"):
            return self.sql_types["sized decimal"].format(*decimal_size(kind))
        if kind.name in ("str", "object"):
            if length:
                return self.sql_types["sized str"].format(length)
            return self.sql_types.get("key str" if is_key else "str", "TEXT")
        return self.sql_types.get(kind.name)

    def run_sql(self, connection: Any, text: str, values: Sequence[Any] = ()) -> Any:
        """The cursor of a statement that has run."""
        cursor = connection.cursor()
        cursor.execute(text, *([tuple(values)] if values else []))
        return cursor

    def run_script(self, connection: Any, text: str, values: Sequence[Any]) -> int:
        """Run one or more statements, and count the rows that they changed."""
        cursor = self.run_sql(connection, text, values)
        changed = 0
        while True:
            changed += 0 if cursor.description else max(cursor.rowcount, 0)
            if not (hasattr(cursor, "nextset") and cursor.nextset()):
                return changed

    def stream(
        self, connection: Any, text: str, values: Sequence[Any], is_query: bool
    ) -> Any:
        """A cursor that fetches its rows as they are asked for."""
        return self.run_sql(connection, text, values)

    def abandon(self, cursor: Any, disconnects: bool) -> None:
        cursor.close()

    def fetched(self, cursor: Any, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        return columns

    def inspect(self, table: Any) -> None:
        """Note on the table what decides how it is written."""

    def parents(self, table: Any) -> list[str]:
        """The tables that its foreign keys refer to."""
        return []

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        """One column's values as parameters."""
        if name not in table.as_text:
            return values
        kind = table.columns[name]
        return kind.parse_plain(values) or list(map(kind.read, values))

    def insert(self, table: Any, columns: Sequence[Sequence[Any]]) -> None:
        cursor = table.session.connection.cursor()
        cursor.executemany(table.insert_sql(), table.parameters(table.columns, columns))

    def count_each(self, connection: Any, text: str, rows: Sequence[Any]) -> list[int]:
        """Run a statement for each row, and count the rows that each found."""
        counts = []
        for row in rows:
            cursor = self.run_sql(connection, text, row)
            counts.append(
                len(cursor.fetchall()) if cursor.description else cursor.rowcount
            )
        return counts

    def set_aside(self, table: Any, parts: Sequence[str]) -> str:
        """The statement that gives a table another name in its schema."""
        return f"ALTER TABLE {table.sql} RENAME TO {self.quoted(parts[-1])}"

    def call_procedure(
        self,
        connection: Any,
        name: str,
        values: Sequence[Any],
        outputs: Mapping[int, ValueType],
    ) -> Sequence[Any]:
        """The values of the parameters at the positions in `outputs`."""
        if outputs:
            raise JobFailure("OUT parameters cannot be read from this database")
        self.run_sql(connection, f"CALL {name}({self.marks(len(values))})", values)
        return ()

    def call_function(self, connection: Any, name: str, values: Sequence[Any]) -> Any:
        text = f"SELECT {name}({self.marks(len(values))})"
        return self.run_sql(connection, text, values).fetchall()

    def error_code(self, error: Exception) -> str:
        return str(getattr(error, "sqlstate", None) or "")

    def error_text(self, error: Exception) -> str:
        return str(error).strip()

    def refused_number(self, error: Exception) -> int:
        """Which of a statement's rows the error seems to name, from 1; or 0."""
        return 0

    def is_missing_table(self, error: Exception) -> bool:
        return self.error_code(error) == self.missing_table

    def is_row_error(self, error: Exception) -> bool:
        """Whether another row might pass."""
        return isinstance(error, (self.driver.IntegrityError, self.driver.DataError))


def upper_first(name: str) -> Iterable[str]:
    """A table's spellings where a name without quotes stands for its upper case."""
    return dict.fromkeys(
        [name.upper() if re.fullmatch(r"[\w$.]+", name) else name, name]
    )


def plain_parameter(value: Any) -> Any:
    """What has no type of ours, such as a UUID or a JSON array, goes as its text."""
    is_plain = value is None or isinstance(value, PLAIN_PARAMETERS)
    return value if is_plain else raw_text(value)


def decimal_size(decimal: Any) -> tuple[int, int]:
    return decimal.precision, decimal.scale


def chosen_dialect(name: str, among: Mapping[str, type[Dialect]]) -> Dialect:
    """The dialect of a database whose type is known only now."""
    if (kind := among.get(name.lower())) is None:
        raise JobFailure(f"the database type {name!r} is not among {', '.join(among)}")
    try:
        return kind(import_module(kind.package))
    except ImportError:
        remedy = f"pip install '{kind.requirement}'"
        raise JobFailure(f"This job needs {kind.package}: {remedy}") from None


def connection_options(text: str | None) -> dict[str, str]:
    """Options as a JDBC address has them: `a=1&b=2`."""
    options = {}
    for entry in (text or "").lstrip("?").replace(";", "&").split("&"):
        name, equals, value = entry.partition("=")
        # Studio stores "null" in a context variable that has no parameters.
        if entry.strip() not in ("", "null") and not equals:
            raise JobFailure("the connection's options must be like a=1&b=2")
        if equals:
            options[name.strip()] = unquote(value.strip())
    return options


def refuse_options(options: Iterable[str], known: Iterable[str]) -> None:
    """An option that is passed over might be one that protects the connection."""
    for name in options:
        listed = ", ".join(known)
        raise JobFailure(f"unknown connection option {name}; there are {listed}")
