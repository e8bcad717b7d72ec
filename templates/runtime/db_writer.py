"""tDBOutput."""

from __future__ import annotations

import sys
import unicodedata
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from itertools import chain, compress, filterfalse
from typing import Any

from .actions import set_variables
from .db_connections import flow_session, is_written_already
from .db_session import Database
from .db_table import Table
from .failure import BadValue, JobFailure
from .flow import FlowScope, row_text
from .spool import Spool
from .table_writer import TableWriter
from .values import ValueType

WRITE_OUTCOMES = ("INSERTED", "UPDATED", "DELETED", "REJECTED")


class DatabaseWriter(TableWriter):
    """Inserts rows in bulk. A batch that is refused is cut up until the culprits show."""

    only_inserts = True  # Then no batch needs the answer to the one before.
    stride = sys.maxsize  # Rows to send at once; it falls where many are refused.
    action = "insert"
    seeks_duplicates = False  # It pays only while rows are being refused.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        connection: Database | str,
        table: str,
        table_action: str = "none",
        rejects: bool = False,
        holds_accepted: bool = False,
        ordered_by: Callable[[Any], None] | None = None,
        identity_insert: bool = False,
        **layout: Any,
    ) -> None:
        super().__init__(flow, component, columns)
        self.session = session = flow_session(flow, connection)
        self.doing, self.rejects = f"cannot write the table {table}", rejects
        self.identity_insert = identity_insert
        self.refused = Spool(flow)
        self.accepted = Spool(flow) if holds_accepted else None
        self.counts: Counter[str] = Counter()
        self.stream: Any = None
        self.stream_end = ExitStack()
        self.table = self.described(table, layout)
        self.report()
        self.is_repeat = is_written_already(flow, session)
        flow.finishers.append(self.finish)
        flow.cleanup.callback(self.leave)
        if not self.is_repeat:
            with session.blamed(self.doing, component):
                self.table.prepare(table_action, self)
                session.writers.append(self)
                self.allow_identity("ON")
                if ordered_by:
                    ordered_by(self)
            if not self.table.can_undo:
                message = f"{table} has no transactions, so a failure cannot be undone"
                flow.run.log("warn", message, component)

    def allow_identity(self, state: str) -> None:
        statement = self.session.dialect.identity_switch
        if self.identity_insert and statement:
            self.session.execute(statement.format(self.table.sql, state))

    def described(self, table: str, layout: dict[str, Any]) -> Table:
        return Table(self.session, table, self.columns, **layout)

    def write_columns(self, columns: list[list[Any]]) -> None:
        session, table = self.session, self.table
        if self.is_repeat:
            self.accept(columns, {"INSERTED": len(columns[0])})
            return
        with session.blamed(self.doing, self.component):
            session.start_writing(self)
            if self.is_streaming():
                dialect: Any = session.dialect
                self.stream_lines(dialect.copy_lines(table, columns), len(columns[0]))
            elif table.can_undo or not self.rejects:
                self.settle(columns)
            else:
                for row in zip(*columns):
                    self.settle([[value] for value in row])

    def is_streaming(self) -> bool:
        is_plain = self.only_inserts and not (self.rejects or self.is_repeat)
        return is_plain and self.table.streams

    def stream_lines(self, lines: bytes, count: int) -> None:
        dialect: Any = self.session.dialect
        self.stream = self.stream or dialect.open_stream(self.table, self.stream_end)
        dialect.send(self.table, self.stream, lines)
        self.counts["INSERTED"] += count

    def settle(self, columns: list[list[Any]]) -> None:
        """Rows go in order, and only the database refuses one, whatever we expected."""
        start, height, before = 0, len(columns[0]), self.counts["REJECTED"]
        if height > 1 and (self.seeks_duplicates or not self.only_inserts):
            self.table.find_batches()
        doubtful = [*self.likely_duplicates(columns), height]  # Each is sent alone.
        suspects = 0  # So many rows from `start` on hold one that was refused.
        while start < height:
            clear = doubtful[bisect_left(doubtful, start)] - start
            size = min((suspects + 1) // 2 or self.stride, clear or 1)
            error = self.offer([it[start : start + size] for it in columns])
            if clear and not suspects and error:
                self.stride = max(size // 2, 1)
            elif clear and not suspects and size == self.stride:
                self.stride *= 2
            if not error or size == 1:
                start += size
                suspects = 0 if error else max(suspects - size, 0)
            elif 0 < (number := self.refused_number(error)) <= size:
                insort(doubtful, start + number - 1)
                suspects = 0
            else:
                suspects = size
        self.seeks_duplicates = self.only_inserts and self.counts["REJECTED"] > before

    def refused_number(self, error: Exception) -> int:
        is_inserting = self.only_inserts and not isinstance(error, ValueError)
        return self.session.dialect.refused_number(error) if is_inserting else 0

    def likely_duplicates(self, columns: list[list[Any]]) -> list[int]:
        """The places of rows whose unique key is in the table, or in an earlier row."""
        table, dialect = self.table, self.session.dialect
        if not (self.seeks_duplicates and len(columns[0]) > 1 and table.batches):
            return []
        named, found = dict(zip(self.columns, columns)), set()
        for stored in table.batches.unique_keys:
            key = [it for it in named if table.names[it] in stored]
            if len(key) < len(stored) or not table.batches.can_count((), key):
                continue
            first: dict[tuple[Any, ...], int] = {}
            for at, parts in enumerate(zip(*(named[it] for it in key))):
                if None not in parts and first.setdefault(parts, at) != at:
                    found.add(at)
            # A value may be unfit, or the table unreadable; then we do without.
            with suppress(dialect.driver.Error, ValueError), self.session.attempt():
                sought = dict(zip(key, zip(*first)))
                counts = table.batches.count({}, sought) if first else ()
                found.update(compress(first.values(), counts))
        return sorted(found)

    def offer(self, columns: list[list[Any]]) -> Exception | None:
        """Why the database did not take these rows, if so. A lone one is then refused."""
        dialect = self.session.dialect
        is_one_statement = self.only_inserts and len(columns[0]) == 1
        is_safe = is_one_statement and dialect.undoes_statements
        try:
            with nullcontext() if is_safe else self.session.attempt():
                counts = self.apply(columns)
        except (dialect.driver.Error, BadValue, UnicodeError) as error:
            is_ours = isinstance(error, ValueError)
            if not (is_ours or dialect.is_row_error(error)):
                raise
            if len(columns[0]) == 1:
                code = "BAD_VALUE" if is_ours else dialect.error_code(error)
                self.refuse([it[0] for it in columns], code, self.session.reason(error))
            elif not self.table.can_undo:
                raise
            return error.with_traceback(None)
        self.accept(columns, counts)
        return None

    def apply(self, columns: list[list[Any]]) -> dict[str, int]:
        self.session.dialect.insert(self.table, columns)
        return {"INSERTED": len(columns[0])}

    def accept(self, columns: list[list[Any]], counts: dict[str, int]) -> None:
        self.counts.update(counts)
        if self.accepted:
            self.accepted.put(list(zip(*columns)))

    def refuse(self, row: list[Any], code: str, reason: str) -> None:
        if not self.rejects:
            raise JobFailure(f"{self.doing}: {reason}{row_text(row)}", self.component)
        self.counts["REJECTED"] += 1
        self.refused.put([(*row, code, self.flow.run.masked(reason))])

    def refusal(self) -> tuple[str, str] | None:
        """The code and the reason, if the database refuses the row just added."""
        self.flush()
        return next((row[-2:] for row in self.refused_rows()), None)

    def accepted_rows(self) -> Iterator[tuple[Any, ...]]:
        self.flush()
        return chain.from_iterable(self.accepted.taken() if self.accepted else ())

    def refused_rows(self) -> Iterator[tuple[Any, ...]]:
        self.flush()
        return chain.from_iterable(self.refused.taken())

    def end_stream(self) -> None:
        if self.stream:
            self.stream = None
            with self.session.blamed(self.doing, self.component):
                self.stream_end.close()

    def finish(self) -> None:
        self.end_stream()
        self.report()

    def report(self) -> None:
        counts = {f"NB_LINE_{it}": self.counts[it] for it in WRITE_OUTCOMES}
        set_variables(self.flow.run, self.component, **counts)

    def leave(self) -> None:
        if self in self.session.writers:
            self.session.writers.remove(self)
            with suppress(self.session.dialect.driver.Error):
                self.allow_identity("OFF")
        if self.stream:  # An error that passes through it makes the driver cancel it.
            with (
                suppress(JobFailure, self.session.dialect.driver.Error),
                self.stream_end,
            ):
                raise JobFailure("the flow failed")


class KeyedWriter(DatabaseWriter):
    """Finds each row by its key. The database compares keys, so no index is assumed."""

    only_inserts = False

    def __init__(
        self,
        *arguments: Any,
        action: str,
        insert_only: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.action = action
        super().__init__(*arguments, **options)
        kept = (*self.table.key, *insert_only)
        self.changed = [name for name in self.columns if name not in kept]

    def apply(self, columns: list[list[Any]]) -> dict[str, int]:
        table, named = self.table, dict(zip(self.columns, columns))
        key = key_columns(table, named)
        if table.dialect.merges:
            dialect: Any = table.dialect
            return dict(dialect.merge(table, self.action, self.changed, columns))
        if self.action == "delete":
            return {"DELETED": sum(table.count_each("DELETE FROM", {}, key))}
        updates = self.action != "insert_missing" and self.changed
        values = {name: named[name] for name in self.changed} if updates else {}
        found = table.count_each("UPDATE" if updates else "SELECT 1 FROM", values, key)
        counts = Counter(UPDATED=sum(found) if updates else 0)
        if self.action != "update" and not all(found):
            first: dict[object, int] = {}
            later = []
            keys = zip(*(loose_values(it) for it in key.values()))
            for at, parts in enumerate(keys):
                if not found[at] and first.setdefault(parts, at) != at:
                    later.append(at)
            counts.update(
                super().apply([[it[at] for at in first.values()] for it in columns])
            )
            self.check_stored_keys(key, first.values())
            if later:
                counts.update(self.apply([[it[at] for at in later] for it in columns]))
        return counts

    def check_stored_keys(
        self, key: dict[str, list[Any]], inserted: Collection[int]
    ) -> None:
        """A key that its column rounds would be inserted again on every run."""
        exact = ("int", "str", "bool", "bytes", "date")
        if any(self.columns[name].name not in exact for name in key):
            new = {
                name: [values[at] for at in inserted] for name, values in key.items()
            }
            if not all(self.table.count_each("SELECT 1 FROM", {}, new)):
                raise BadValue("the table's column cannot hold this key exactly")


def key_columns(table: Table, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    for name in table.key:
        if None in columns[name]:
            raise BadValue(f"the key {name} is None, which matches no row")
    return {name: columns[name] for name in table.key}


def loose_values(values: Sequence[Any]) -> list[Any]:
    """Equal for values that a collation might not tell apart."""
    return [loose_text(it) if isinstance(it, str) else it for it in values]


def loose_text(text: str) -> str:
    if text.isascii():
        return text.lower().rstrip()
    letters = unicodedata.normalize("NFKD", text.casefold().rstrip())
    return "".join(filterfalse(unicodedata.combining, letters))
