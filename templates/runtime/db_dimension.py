"""tDBSCD: a slowly changing dimension."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from .dates import DatetimeType
from .db_reader import StoredValueParser
from .db_table import Table
from .db_writer import DatabaseWriter, key_columns
from .failure import BadValue
from .flow import BATCH_ROWS
from .numbers import IntType
from .values import BoolType


class DimensionWriter(DatabaseWriter):
    """Compares each row with its key's current version, all of which it holds in memory.

    A version is current while its `end` is None.
    """

    only_inserts = False
    is_open = ""  # The SQL condition for a current version.

    def __init__(
        self,
        *arguments: Any,
        type1: Sequence[str] = (),
        type2: Sequence[str] = (),
        type3: Mapping[str, str] | None = None,
        surrogate: str | None = None,
        start: str = "scd_start",
        end: str = "scd_end",
        version: str | None = None,
        active: str | None = None,
        effective: datetime | None = None,
        **options: Any,
    ) -> None:
        self.type1, self.type2, self.type3 = type1, type2, type3 or {}
        self.surrogate, self.start, self.end = surrogate, start, end
        self.version, self.active = version, active
        self.effective = effective or datetime.now().replace(microsecond=0)
        super().__init__(*arguments, **options)
        self.current: dict[tuple[Any, ...], dict[str, Any]] = {}
        self.seen: set[tuple[Any, ...]] = set()
        self.last_surrogate = 0
        if not self.is_repeat:
            with self.session.blamed(self.doing, self.component):
                self.load_current()

    def described(self, table: str, layout: dict[str, Any]) -> Table:
        columns: dict[Any, Any] = {self.surrogate: IntType()}
        columns |= self.columns
        for name, previous in self.type3.items():
            columns[previous] = copy.copy(columns[name])
            columns[previous].optional = True
        if self.type2:
            columns |= {
                self.start: DatetimeType(),
                self.end: DatetimeType(optional=True),
            }
            columns |= {self.version: IntType(), self.active: BoolType()}
        found = Table(
            self.session, table, {k: v for k, v in columns.items() if k}, **layout
        )
        if self.surrogate:
            found.primary_key = [self.surrogate]
            found.indexed = [*found.key, self.surrogate]
        elif self.type2:
            found.primary_key = [*found.key, self.version or self.start]
        return found

    def load_current(self) -> None:
        table, session = self.table, self.session
        if self.surrogate:
            query = f"SELECT MAX({table.listed([self.surrogate])}) FROM {table.sql}"
            self.last_surrogate = int(session.execute(query).fetchall()[0][0] or 0)
        query = f"SELECT {table.listed(table.columns)} FROM {table.sql}"
        if self.type2:
            self.is_open = f"{table.listed([self.end])} IS NULL"
            query += f" WHERE {self.is_open}"
        cursor = session.dialect.stream(session.connection, query, (), True)
        parsers = {}
        for name, kind in table.columns.items():
            parsers[name] = StoredValueParser(copy.copy(kind), False, None, 1000)
            parsers[name].kind.optional = True
        while rows := cursor.fetchmany(BATCH_ROWS):
            columns = session.dialect.fetched(cursor, list(zip(*rows)))
            for at, (name, parser) in enumerate(parsers.items()):
                columns[at], faults = parser.parse_column(columns[at])
                for fault in faults.values():
                    raise BadValue(f"its column {name}: {fault}")
            for values in zip(*columns):
                row = dict(zip(parsers, values))
                if self.current.setdefault(self.key_of(row), row) is not row:
                    raise BadValue(
                        f"the key {self.shown(row)} has two current versions"
                    )
        cursor.close()
        if self.type2 and not self.current:
            self.check_open_ends()

    def check_open_ends(self) -> None:
        """A table that marks its current rows by a far date would get them all again."""
        table = self.table
        query = f"SELECT MAX({table.listed([self.end])}) FROM {table.sql}"
        if str(self.session.execute(query).fetchall()[0][0]).startswith(
            ("9999", "2999")
        ):
            raise BadValue(f"its current versions must have NULL in {self.end}")

    def key_of(self, row: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(row[name] for name in self.table.key)

    def shown(self, row: Mapping[str, Any]) -> str:
        return ", ".join(map(str, self.key_of(row)))

    def apply(self, columns: list[list[Any]]) -> dict[str, int]:
        key_columns(self.table, dict(zip(self.columns, columns)))
        self.staged: dict[tuple[Any, ...], dict[str, Any]] = {}
        added: list[dict[str, Any]] = []
        rewritten, shifted, closed = [], [], []
        for values in zip(*columns):
            row = dict(zip(self.columns, values))
            key = self.key_of(row)
            old = self.staged.get(key) or self.current.get(key)
            changed = {name for name in row if old and row[name] != old[name]}
            changed &= {*self.type1, *self.type2, *self.type3}
            if changed and (key in self.seen or key in self.staged):
                raise BadValue(
                    f"the key {self.shown(row)} came before, with other values"
                )
            new = self.staged[key] = self.updated(old, row, changed) if old else row
            if not changed.isdisjoint(self.type1):
                rewritten.append(new)
            if old and not changed.isdisjoint(self.type2):
                if old[self.start] and old[self.start] > self.effective:
                    raise BadValue(
                        f"the version of {self.shown(row)} starts after {self.effective}"
                    )
                closed.append(
                    {**old, self.end: self.effective, self.active or "": False}
                )
            elif not changed.isdisjoint(self.type3):
                shifted.append(new)
            if not old or not changed.isdisjoint(self.type2):
                added.append(self.begun(new, self.last_surrogate + len(added) + 1))
        self.update(rewritten, self.type1, "")
        self.update(shifted, [*self.type3, *self.type3.values()], self.is_open)
        self.update(closed, list(filter(None, [self.end, self.active])), self.is_open)
        if added:
            inserted = [[row.get(name) for row in added] for name in self.table.columns]
            self.session.dialect.insert(self.table, inserted)
        touched = {self.key_of(row) for row in (*rewritten, *shifted, *closed)}
        return {"INSERTED": len(added), "UPDATED": len(touched)}

    def updated(
        self, old: dict[str, Any], row: dict[str, Any], changed: set[str]
    ) -> dict[str, Any]:
        previous = {it: old[name] for name, it in self.type3.items() if name in changed}
        return {**old, **{name: row[name] for name in changed}, **previous}

    def begun(self, row: dict[Any, Any], surrogate: int) -> dict[str, Any]:
        number = (row.get(self.version) or 0) + 1
        row.update({self.surrogate: surrogate, self.start: self.effective})
        row.update({self.version: number, self.active: True})
        return row

    def update(
        self, rows: list[dict[Any, Any]], names: Sequence[str], condition: str
    ) -> None:
        values, key = (
            {it: [row[it] for row in rows] for it in part}
            for part in (names, self.table.key)
        )
        found = self.table.count_each("UPDATE", values, key, condition) if rows else []
        if (condition or not self.type2) and any(count != 1 for count in found):
            raise BadValue(
                "the table does not hold just one current version of this key"
            )

    def accept(self, columns: list[list[Any]], counts: dict[str, int]) -> None:
        super().accept(columns, counts)
        if not self.is_repeat:
            self.current.update(self.staged)
            self.seen.update(self.staged)
            self.last_surrogate += counts["INSERTED"]
