"""Snowflake, through its own connector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from .dialect import (
    STANDARD_SQL_TYPES,
    Dialect,
    connection_options,
    plain_parameter,
    refuse_options,
    upper_first,
)

SNOWFLAKE_OPTIONS = (
    *("warehouse", "role", "schema", "loginTimeout"),
    *("authenticator", "token", "private_key_file", "private_key_file_pwd"),
)
SNOWFLAKE_TYPES = {
    **dict.fromkeys((4, 6, 7, 8), "datetime"),
    **dict.fromkeys((2, 5, 9, 10), "str"),
    0: "decimal",
    1: "float",
    3: "date",
    11: "bytes",
    13: "bool",
}
SNOWFLAKE_MERGED_ROWS = 1000


class Snowflake(Dialect):
    """It has no savepoints, but a statement that fails undoes itself alone."""

    package = "snowflake.connector"
    requirement = "snowflake-connector-python>=5.4"
    sql_types = STANDARD_SQL_TYPES | {"datetime": "TIMESTAMP_NTZ", "bytes": "BINARY"}
    read_types = SNOWFLAKE_TYPES
    mark = "?"
    ddl_commits = True
    merges = True
    empty_table = "DELETE FROM {}"
    savepoint = ""
    missing_table = "42S02"

    def connect(self, database: Any) -> Any:
        options = connection_options(database.options)
        refuse_options(options.keys() - SNOWFLAKE_OPTIONS, SNOWFLAKE_OPTIONS)
        timeout = int(options.pop("loginTimeout", 30))
        options |= {"schema": database.schema} if database.schema else {}
        return self.driver.connect(
            account=(database.host or "").removesuffix(".snowflakecomputing.com"),
            user=database.user,
            password=database.password,
            database=database.database,
            login_timeout=timeout,
            autocommit=False,
            paramstyle="qmark",
            **{name: it for name, it in options.items() if it},
        )

    def set_autocommit(self, connection: Any, is_on: bool) -> None:
        connection.autocommit(is_on)

    def spellings(self, name: str) -> Iterable[str]:
        return upper_first(name)

    def run_script(self, connection: Any, text: str, values: Sequence[Any]) -> int:
        cursor, changed = connection.cursor(), 0
        several = {"num_statements": 0} if ";" in text.rstrip("; \t\n") else {}
        cursor.execute(text, values or None, **several)
        while True:
            changed += sum(snowflake_counts(cursor).values())
            if not (several and cursor.nextset()):
                return changed

    def fetched(self, cursor: Any, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        """A moment with a zone is read as the clock of that zone shows it."""
        for at, cells in enumerate(columns):
            first = next(filter(None, cells), None)
            if isinstance(first, datetime) and first.tzinfo:
                columns[at] = [it and it.replace(tzinfo=None) for it in cells]
        return columns

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        if table.columns[name].name == "object":
            return list(map(plain_parameter, values))
        return super().stored(table, name, values)

    def merge(
        self, table: Any, action: str, changed: Sequence[str], columns: Any
    ) -> dict[str, int]:
        """Many rows in one statement, as each takes a good part of a second."""
        counts: Counter[str] = Counter()
        places = [list(table.columns).index(it) for it in table.key]
        for rows in distinct_runs(table.parameters(table.columns, columns), places):
            text = self.merge_sql(table, action, changed, len(rows))
            values = [it for row in rows for it in row]
            counts.update(
                snowflake_counts(self.run_sql(table.session.connection, text, values))
            )
        return counts

    def merge_sql(
        self, table: Any, action: str, changed: Sequence[str], height: int
    ) -> str:
        def value(name: str) -> str:
            sql: str = table.expressions.get(name, "?")
            return sql.replace("?", f"s.{table.listed([name])}")

        rows = ", ".join([f"({self.marks(len(table.columns))})"] * height)
        tests = (f"t.{table.listed([it])} = {value(it)}" for it in table.key)
        text = (
            f"MERGE INTO {table.sql} AS t USING (SELECT * FROM (VALUES {rows}) "
            f"AS v({table.listed(table.columns)})) AS s ON {' AND '.join(tests)}"
        )
        updated = [*changed, *table.computed] or table.key
        if action == "delete":
            text += " WHEN MATCHED THEN DELETE"
        elif action != "insert_missing":
            changes = (f"{table.listed([it])} = {value(it)}" for it in updated)
            text += f" WHEN MATCHED THEN UPDATE SET {', '.join(changes)}"
        if action in ("upsert", "insert_missing"):
            text += f" WHEN NOT MATCHED THEN INSERT ({table.listed(table.names)})"
            text += f" VALUES ({', '.join(map(value, table.names))})"
        return text

    def set_aside(self, table: Any, parts: Sequence[str]) -> str:
        return f"ALTER TABLE {table.sql} RENAME TO {'.'.join(map(self.quoted, parts))}"

    def is_row_error(self, error: Exception) -> bool:
        return self.error_code(error).startswith(("22", "23"))


def snowflake_counts(cursor: Any) -> dict[str, int]:
    """A statement that changes rows gives one, with "number of rows inserted" and the like."""
    names = [it[0] for it in cursor.description or ()]
    if not names or not names[0].startswith("number of rows "):
        return {}
    return {
        name.split()[-1].upper(): int(number)
        for name, number in zip(names, cursor.fetchone())
        if name.startswith("number of rows ")
    }


def distinct_runs(rows: Sequence[Any], key: Sequence[int]) -> Iterator[list[Any]]:
    """One MERGE cannot take a key twice, so a key's next row waits for a later one."""
    turns: list[list[Any]] = []
    seen: Counter[object] = Counter()
    for row in rows:
        parts = tuple(row[at] for at in key)
        if seen[parts] == len(turns):
            turns.append([])
        turns[seen[parts]].append(row)
        seen[parts] += 1
    for turn in turns:
        for start in range(0, len(turn), SNOWFLAKE_MERGED_ROWS):
            yield turn[start : start + SNOWFLAKE_MERGED_ROWS]
