"""Many of a MySQL table's rows in one statement."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

MYSQL_SCRIPT_CHARACTERS = 250_000  # So that a packet of 1 MB holds them.
CASE_ROWS = 64  # The server tries each WHEN in turn, for each row and column.
# By the ending of a column's type: where CASE compares or stores as a lone value would.
CASE_KEY_TYPES = {"int": ("int", "char"), "str": ("char", "text"), "date": ("date",)}
CASE_VALUE_TYPES = {
    "float": ("double", "float"),
    "bytes": ("blob", "binary"),
    "decimal": (),
    "object": (),
}


def mysql_literals(table: Any, name: str, values: Sequence[Any]) -> Sequence[str]:
    """One column as SQL. The driver quotes only what is not plainly safe, as it is slow."""
    if (
        name in table.as_text
        and table.columns[name].name == "int"
        and name not in table.key
    ):
        return [it or "NULL" for it in values]  # The reader has checked its digits.
    values = table.sent(name, values)
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int}:
        return ["NULL" if it is None else str(it) for it in values]
    if kinds == {str} and not re.search(
        r"""['"\\\0\n\r\x1a]""", "".join(filter(None, values))
    ):
        return ["NULL" if it is None else f"'{it}'" for it in values]
    if kinds == {date}:
        return ["NULL" if it is None else f"'{it.isoformat()}'" for it in values]
    if kinds == {Decimal} and table.columns[name].numeric:
        return [it or "NULL" for it in table.columns[name].texts(values)]
    return list(map(table.session.connection.escape, values))


def mysql_packets(texts: Iterable[str]) -> Iterator[list[str]]:
    packet: list[str] = []
    size = 0
    for text in texts:
        size += len(text) + 1
        if packet and size > MYSQL_SCRIPT_CHARACTERS:
            yield packet
            packet, size = [], len(text)
        packet.append(text)
    if packet:
        yield packet


class MySQLBatches:
    """The server compares the keys, and updates the rows in the order given."""

    def __init__(self, table: Any) -> None:
        def asked(columns: str, view: str, test: str) -> Any:
            query = (
                f"SELECT {columns} FROM information_schema.{view} WHERE {test} "
                "AND table_schema = COALESCE(%s, DATABASE()) AND table_name = %s"
            )
            place = [None, *table.parts][-2:]
            return table.dialect.run_sql(self.connection, query, place).fetchall()

        self.table, self.connection = table, table.session.connection
        self.is_table = bool(asked("1", "tables", "table_type = 'BASE TABLE'"))
        keys: dict[str, list[str]] = {}
        for index, name in asked(
            "index_name, column_name", "statistics", "non_unique = 0"
        ):
            keys.setdefault(index, []).append(name)
        self.unique_keys = list(keys.values())

    def can_count(self, changed: Sequence[str], key: Sequence[str]) -> bool:
        def suits(name: str, types: Mapping[str, tuple[str, ...]], *rest: str) -> bool:
            held: str = self.table.stored_types.get(self.table.names[name], "")
            return held.endswith(types.get(self.table.columns[name].name, rest))

        return (
            self.is_table
            and all(suits(it, CASE_KEY_TYPES) for it in key)
            and all(suits(it, CASE_VALUE_TYPES, "") for it in changed)
        )

    def count(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int]:
        table = self.table
        counts: list[int] = []
        for start in range(0, len(next(iter(key.values()))), CASE_ROWS):
            changes, keys = (
                {name: column[start : start + CASE_ROWS] for name, column in it.items()}
                for it in (values, key)
            )
            counts += self.count_by_case(changes, keys) or table.count_singly(
                "UPDATE" if values else "SELECT 1 FROM", changes, keys
            )
        return counts

    def count_by_case(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int] | None:
        """None, with nothing changed, if a key comes twice or the rows are too long."""
        table, names = self.table, [self.table.listed([it]) for it in key]
        parts = [mysql_literals(table, *it) for it in key.items()]
        subject, tests = names[0], parts[0]
        if names[1:]:
            pairs = (map(" = ".join, zip(names, it)) for it in zip(*parts))
            subject, tests = "", [" AND ".join(it) for it in pairs]

        def case(places: Iterable[int], results: Sequence[object]) -> str:
            whens = [f"WHEN {tests[at]} THEN {results[at]}" for at in places]
            return f"CASE {subject} {' '.join(whens)} END"

        def among(places: Iterable[int]) -> str:
            chosen = [tests[at] for at in places]
            return (
                f"{subject} IN ({','.join(chosen)})" if subject else " OR ".join(chosen)
            )

        every, counts = range(len(tests)), [0] * len(tests)
        # A collation may make texts equal; then the first and last to match differ.
        is_text = any(table.columns[it].name == "str" for it in key)
        asked = ", ".join(case(it, every) for it in [every, every[::-1]][: 1 + is_text])
        query = f"SELECT {asked} FROM {table.sql} WHERE {among(every)}"
        if len(set(tests)) < len(tests) or len(query) > MYSQL_SCRIPT_CHARACTERS:
            return None
        cursor = table.session.execute(query + " FOR UPDATE" * bool(values))
        for matches in cursor.fetchall():
            if matches[0] != matches[-1] or matches[0] is None:
                return None
            counts[matches[0]] += 1
        if values and (found := [at for at in every if counts[at]]):
            changes = ", ".join(
                f"{table.listed([name])} = {case(found, mysql_literals(table, name, it))}"
                for name, it in values.items()
            )
            if len(changes) > MYSQL_SCRIPT_CHARACTERS:
                return None
            order = f"ORDER BY {case(found, every)}"
            cursor.execute(
                f"UPDATE {table.sql} SET {changes} WHERE {among(found)} {order}"
            )
        return counts
