"""tDBInput."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from .cells import CellParser, CellReader
from .column_parser import ColumnParser
from .dates import DatetimeType, DateType, parse_any_date, parse_any_datetime
from .db_connections import flow_session, lasting_session
from .db_session import Database
from .failure import JobFailure
from .flow import BATCH_ROWS, FlowScope
from .spool import Spool
from .sql_text import Sql, may_change, only_reads, secrets_withheld
from .table_reader import Block
from .values import ValueType


class StoredValueParser(CellParser):
    """A date held as ISO text is that date, whatever pattern its column is written in."""

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        kind = self.kind
        admitted = {str, type(None)} if kind.optional else {str}
        if hasattr(kind, "pattern") and admitted.issuperset(map(type, cells)):
            iso = (DateType if kind.name == "date" else DatetimeType)(kind.optional)
            texts = [it or "" for it in cells]
            if values := ColumnParser(iso, False, None, 0).parse_at_once(texts):
                return values, {}
        return super().parse_column(cells)

    def all_texts(self, found: type, cells: Sequence[Any]) -> Sequence[str] | None:
        return (
            None if hasattr(self.kind, "pattern") else super().all_texts(found, cells)
        )

    def read_one(self, cell: Any) -> Any:
        if hasattr(self.kind, "pattern") and isinstance(cell, str):
            if cell not in self.known and len(self.known) < self.capacity:
                self.known[cell] = self.read_moment(cell)
            return self.known.get(cell) or self.read_moment(cell)
        scale = getattr(self.kind, "scale", None)
        if scale is not None and isinstance(cell, float):
            # SQLite adds decimals as floats: 0.1 a thousand times is 99.9999999999986.
            noise = min(max(abs(cell), 1) * 1e-10, 10.0 ** -(scale + 3))
            if abs(cell - round(cell, scale)) <= noise:
                cell = round(cell, scale) + 0.0
        return super().read_one(cell)

    def read_moment(self, text: str) -> Any:
        if not re.match(r"\d{4}-\d\d-\d\d", text):
            return self.kind.read(text)
        parse = parse_any_date if self.kind.name == "date" else parse_any_datetime
        return parse(text)


class DatabaseReader(CellReader):
    """Streams a query's rows. With `at_once` they wait on disk, and free the connection."""

    parser = StoredValueParser
    origin = "the query's result"

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        connection: Database | str,
        query: Sql,
        at_once: bool = False,
        trim: bool = False,
        coerce: Any = None,
    ) -> None:
        super().__init__(flow, component, columns)
        self.query, self.trim, self.spool = query, trim, Spool(flow)
        self.coerce = coerce
        self.cursor: Any = None
        self.fetched_rows, self.is_fetched = 0, False
        if at_once and lasting_session(flow.run, connection):
            with FlowScope(flow.run) as briefly:
                self.join(briefly, connection)
                self.fetch_ahead()
        else:
            self.join(flow, connection)
            if at_once:
                self.fetch_ahead()
                if not self.session.has_changes():  # Let go of the tables it read.
                    self.session.commit()

    def join(self, flow: FlowScope, connection: Database | str) -> None:
        self.session = flow_session(flow, connection)
        self.session.readers.append(self)
        flow.cleanup.callback(self.abandon)

    def place(self, line: int, column: str = "") -> str:
        return f"{self.origin}, row {line}"

    def blocks(self) -> Iterator[Block]:
        return map(self.as_block, self.fetched_batches())

    def fetched_batches(self) -> Iterator[list[Sequence[Any]]]:
        while not self.is_fetched:
            if batch := self.fetch():
                yield batch
        yield from self.spool.taken()

    def fetch_ahead(self) -> None:
        while not self.is_fetched:
            if batch := self.fetch():
                self.spool.put(batch)
            self.flow.run.check_stop()

    def fetch(self) -> list[Sequence[Any]]:
        """The next rows, by column; none at the end."""
        session = self.session
        with session.blamed(f"the query on {session.database} failed", self.component):
            if self.cursor is None:
                self.start()
            batch, is_last = self.next_batch()
            if is_last:
                self.cursor.close()
                self.is_fetched = True
                session.readers.remove(self)
        return batch

    def next_batch(self) -> tuple[list[Sequence[Any]], bool]:
        rows, dialect = self.cursor.fetchmany(BATCH_ROWS), self.session.dialect
        columns = dialect.fetched(self.cursor, list(zip(*rows))) if rows else []
        return columns, len(rows) < BATCH_ROWS

    def start(self) -> None:
        session = self.session
        text, values = self.query.spelt(session.dialect)
        self.flow.run.globalMap[f"{self.component}_QUERY"] = self.flow.run.masked(text)
        session.connect()
        session.readers.remove(self)
        try:
            session.make_way(for_reading=True)
            if may_change(text):
                session.start_writing()
            elif session.is_dirty:
                session.set_savepoints()
        finally:
            session.readers.append(self)
        with secrets_withheld(self.flow.run, text, values):
            self.cursor = session.dialect.stream(
                session.connection, text, values, only_reads(text)
            )
        self.check_columns([it[0] for it in self.cursor.description or ()])

    def check_columns(self, names: list[str]) -> None:
        if len(names) != len(self.columns) and not (names and self.coerce):
            self.refuse_columns(names)

    def refuse_columns(self, names: list[str]) -> None:
        found = f"{len(names)} columns ({', '.join(names)})" if names else "no rows"
        message = f"the query gives {found}, and the schema has {len(self.columns)}"
        raise JobFailure(message, self.component)

    def as_block(self, columns: list[Sequence[Any]]) -> Block:
        first = self.fetched_rows + 1
        self.fetched_rows += len(columns[0])
        return self.fitted(columns), range(first, self.fetched_rows + 1), []

    def fitted(self, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        if self.coerce:
            kinds = list(self.columns.values())
            columns = self.coerce(self.session.dialect, kinds, columns)
        if self.trim:
            columns = [
                [it.strip() if isinstance(it, str) else it for it in cells]
                for cells in columns
            ]
        return columns

    def abandon(self) -> None:
        session = self.session
        if self in session.readers:
            session.readers.remove(self)
            if self.cursor is not None:
                with suppress(session.dialect.driver.Error):
                    session.dialect.abandon(self.cursor, not session.loans)
