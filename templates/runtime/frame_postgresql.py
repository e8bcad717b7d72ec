"""A PostgreSQL query's rows as data frames.

They come by the cursor that the Python engine uses, so the plan, the transaction and the
session are the same. Polars reads the server's text of decimals and dates. A row that it
is not sure of is read again by the Python engine's code.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from .column_parser import ColumnParser
from .dates import DatetimeType, DateType
from .db_reader import DatabaseReader
from .dialect_postgresql import POSTGRESQL_TYPES, TEXT_TYPE, TIMESTAMP_WITH_ZONE
from .flow import BATCH_ROWS
from .frame_dates import native_moments
from .frame_parser import native_values
from .frame_source import FramePart, FrameSource, large_frames, parsed_frame
from .frame_values import LINE, WHITESPACE, column_of, dtype_of, line_numbers
from .table_reader import Block

PAGE_CELLS = 60_000


class FramePostgreSQLReader(DatabaseReader, FrameSource):
    converter: PageConverter | None = None
    page: Any = None  # The result that is next in turn.

    def can_page(self) -> bool:
        cursor, session = self.cursor, self.session
        return (
            session.dialect.package == "psycopg"
            and isinstance(cursor, session.dialect.driver.ServerCursor)
            and len(cursor.description) == len(self.columns)
            and session.connection.info.encoding == "utf-8"
        )

    def next_batch(self) -> tuple[list[Any], bool]:
        """The first goes by Python, which is the quicker for a short result."""
        if not self.converter:
            batch, is_last = super().next_batch()
            if not is_last and self.can_page():
                self.converter = PageConverter(self, BATCH_ROWS + 1)
            return batch, is_last
        connection = self.session.connection
        size = max(PAGE_CELLS // len(self.columns), BATCH_ROWS)
        fetch = f"FETCH {size} FROM {self.cursor.name}"
        page = self.page or connection.execute(fetch, prepare=False).pgresult
        if page.ntuples < size:
            self.page = None
            return self.converter.converted(page), True
        with connection.pipeline():  # The server makes the next page meanwhile.
            following = connection.execute(fetch, prepare=False)
            batch = self.converter.converted(page)
        self.page = following.pgresult
        return batch, False

    def frame_blocks(
        self, names: Sequence[str], rejects: bool
    ) -> Iterator[tuple[pl.DataFrame, list[Any]]]:
        return large_frames(self, self.frame_parts(names), names, rejects)

    def frame_parts(self, names: Sequence[str]) -> Iterator[FramePart]:
        parsers = self.parsers(names)
        batch: Any
        for batch in self.fetched_batches():
            if not isinstance(batch[0], pl.DataFrame):
                yield parsed_frame(self, parsers, self.as_block(batch), names)
                continue
            sure, doubtful, lines = batch
            if lines:
                block: Block = self.fitted(doubtful), lines, []
                rest, bad_rows = parsed_frame(self, parsers, block, names)
                yield sure[rest.columns].merge_sorted(rest, LINE), bad_rows
            else:
                yield sure[[*names, LINE]], []


class PageConverter:
    def __init__(self, reader: DatabaseReader, line: int) -> None:
        self.line = line  # Of the next row.
        connection = reader.session.connection
        self.reader, self.parsers = reader, reader.parsers(list(reader.columns))
        self.loader = reader.session.dialect.driver.adapt.Transformer(connection)
        stored = (it.type_code for it in reader.cursor.description)
        self.stored = dict(zip(reader.columns, stored))
        is_utc = str(connection.info.timezone) in ("UTC", "Etc/UTC")
        self.as_loaded: dict[str, pl.Expr] = {}
        self.from_text: dict[str, pl.Expr] = {}
        for name, parser in self.parsers.items():
            code = self.stored[name]
            if (values := loaded_values(name, code, parser, reader.trim)) is not None:
                self.as_loaded[name] = values
            elif (values := text_values(name, code, parser, is_utc)) is not None:
                self.from_text[name] = values

    def converted(self, page: Any) -> list[Any]:
        """A frame of the sure rows, then the others' cells by column, and their lines."""
        reader, loader = self.reader, self.loader
        first, self.line = self.line, self.line + page.ntuples
        given, doubts = self.given_frame(page)
        native = self.as_loaded | self.from_text
        frame = given.with_columns(line_numbers(first, page.ntuples), **native)
        for name, parser in self.parsers.items():
            if (values := frame[name]).has_nulls():
                unsure = values.is_null()
                if parser.kind.optional:
                    unsure &= given[name].is_not_null()
                doubts.update(places := unsure.arg_true())
                if len(places) > page.ntuples // 2:  # It is no use to try again.
                    self.from_text.pop(name, None)
        if not doubts:
            return [frame, [], []]
        loader.set_pgresult(page)
        rows = (loader.load_row(at, tuple) for at in sorted(doubts))
        doubtful = reader.session.dialect.fetched(reader.cursor, list(zip(*rows)))
        lines = [first + at for at in sorted(doubts)]
        return [frame.filter(~pl.col(LINE).is_in(lines)), doubtful, lines]

    def given_frame(self, page: Any) -> tuple[pl.DataFrame, set[int]]:
        """Python parses the columns that Polars cannot, and may find faults in some rows."""
        reader, loader = self.reader, self.loader
        cells: list[Any] = []
        types = dict.fromkeys(self.from_text, TEXT_TYPE)
        loader.set_pgresult(page, set_loaders=False)
        loader.set_loader_types(list((self.stored | types).values()), page.fformat(0))
        loader.load_rows(0, page.ntuples, cells.extend)  # No row's tuple is kept.
        width, native = len(self.stored), self.as_loaded | self.from_text
        columns: dict[str, Sequence[Any]] = {
            name: cells[at::width] for at, name in enumerate(self.stored)
        }
        others = [() if name in native else it for name, it in columns.items()]
        others = reader.fitted(reader.session.dialect.fetched(reader.cursor, others))
        given, faulty = {}, set[int]()
        for (name, parser), values in zip(self.parsers.items(), others):
            dtype = pl.String if name in self.from_text else dtype_of(parser.kind)
            if name in native:
                values = columns[name]
            else:
                values, faults = parser.parse_column(values)
                faulty.update(faults)
            given[name] = column_of(values, dtype)
        return pl.DataFrame(given), faulty


def loaded_values(
    name: str, code: int, parser: ColumnParser, trims: bool
) -> pl.Expr | None:
    """For a column whose cells, as the driver loads them, are of the declared type."""
    kind, values = parser.kind, pl.col(name)
    if POSTGRESQL_TYPES.get(code) != kind.name or hasattr(kind, "single"):
        return None
    return {
        "int": values,
        "bool": values,
        "float": pl.when(values.is_finite()).then(values),
        "str": values.str.strip_chars(WHITESPACE) if trims else values,
    }.get(kind.name)


def text_values(
    name: str, code: int, parser: ColumnParser, is_utc: bool
) -> pl.Expr | None:
    """For a column that Polars can read from the server's text; None where it is unsure."""
    kind, texts, stored = parser.kind, pl.col(name), POSTGRESQL_TYPES.get(code)
    if stored in ("int", "decimal") and kind.numeric:
        return native_values(name, parser)
    if stored == "date" and kind.name in ("date", "datetime"):
        return native_moments(texts, DateType(), False).cast(dtype_of(kind))
    if stored == kind.name == "datetime" and (is_utc or code != TIMESTAMP_WITH_ZONE):
        return native_moments(texts.str.strip_suffix("+00"), DatetimeType(), False)
    return None
