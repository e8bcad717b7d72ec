"""What all readers share: checking each column, and giving rows and rejects in order."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat, starmap
from operator import itemgetter
from typing import Any

from .column_parser import ColumnParser
from .failure import JobFailure
from .flow import FlowScope, row_text
from .progress import show_progress
from .values import ValueType

REMEMBERED_TEXTS = 40_000  # In all of a reader's columns together.
REMEMBERED_DAYS = 40_000  # Besides; they are slow to parse, and a century has no more.


class BadRow:
    def __init__(
        self,
        line: int,
        fields: Sequence[Any],
        code: str,
        message: str,
        column: str = "",
    ) -> None:
        self.line, self.fields, self.code, self.message = line, fields, code, message
        self.column = column  # The one whose value is bad, if that is the fault.
        self.surplus = ""  # About any fields beyond the last column.

    def __lt__(self, other: BadRow) -> bool:
        return self.line < other.line


# Some rows' fields by column, each row's line (these never fall), and the misshapen rows.
Block = tuple[list[Sequence["Any"]], Sequence[int], list[BadRow]]


class TableReader:
    """Checks every declared column. Those in `as_text` stay text, ready to write."""

    parser = ColumnParser
    origin: str  # What is read, for messages.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        as_text: Collection[str] = (),
        numbers: Any = None,
    ) -> None:
        self.flow, self.component, self.columns = flow, component, columns
        self.as_text, self.numbers = as_text, numbers
        self.row_count = 0
        flow.counters[component] = lambda: self.row_count
        if len(flow.counters) == 1:
            show_progress(flow)

    def blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def place(self, line: int, column: str = "") -> str:
        return f"{self.origin}, line {line}"

    def rows(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """The named columns of each row. A bad row fails the job."""
        return chain.from_iterable(map(itemgetter(0), self.runs(names, False)))

    def rows_and_rejects(self, *names: str) -> Iterator[tuple[Any, Any]]:
        """In the input's order: some good rows, then the bad row that follows them."""
        return self.runs(names, True)

    def runs(self, names: Sequence[str], rejects: bool) -> Iterator[tuple[Any, Any]]:
        self.given, self.column_parsers = names, self.parsers(names)
        for name in self.columns.keys() - {*names, *self.as_text}:
            self.column_parsers[name].is_dropped = True
        # No name holds a block that is done, so the next reuses memory that is cached.
        runs_of = partial(self.runs_of_block, rejects)
        return chain.from_iterable(starmap(runs_of, self.blocks()))

    def runs_of_block(
        self,
        rejects: bool,
        fields: list[Sequence[Any]],
        lines: Sequence[int],
        bad_rows: list[BadRow],
    ) -> Iterator[tuple[Any, Any]]:
        self.row_count += len(lines) + len(bad_rows)
        values, bad_values = self.values_of(fields, lines)
        columns = [iter(values[name]) for name in self.given]
        rows: Any = zip(*columns) if columns else repeat((), len(lines))
        self.watch(columns[0] if columns else rows, fields, lines)
        # Each with the rows before it, and whether it is one of the block's own.
        faults = [(bisect(lines, it.line - 1), False, it) for it in bad_rows]
        faults += [(at, True, it) for at, it in bad_values.items()]
        position = 0
        for end, is_among_rows, bad in sorted(faults):
            good = islice(rows, end - position)
            if not rejects:
                yield good, ()
                raise self.failure(bad)
            yield good, (self.reject(bad),)
            position = end + is_among_rows
            if is_among_rows:
                next(rows)
        yield rows, ()
        self.flow.flush()
        self.flow.describe_row = str

    def values_of(self, fields: Any, lines: Sequence[int]) -> tuple[Any, Any]:
        if hasattr(fields, "parsed"):  # It is a ParsedLines.
            return fields.parsed, {}
        return self.parse_block(self.column_parsers, fields, lines)

    def parsers(self, names: Sequence[str]) -> dict[str, ColumnParser]:
        capacity = REMEMBERED_TEXTS // len(self.columns)
        dates = [it for it in self.columns.values() if it.name == "date"]
        return {
            name: self.parser(
                kind,
                name in self.as_text or name not in names,
                self.numbers,
                capacity + (REMEMBERED_DAYS // len(dates) if kind in dates else 0),
            )
            for name, kind in self.columns.items()
        }

    def parse_block(
        self,
        parsers: dict[str, ColumnParser],
        fields: list[Sequence[Any]],
        lines: Sequence[int],
    ) -> tuple[dict[str, Sequence[Any]], dict[int, BadRow]]:
        """Each column's values, and the bad rows by their position."""
        values = {}
        bad: dict[int, BadRow] = {}
        for (name, parser), texts in zip(parsers.items(), fields):
            values[name], faults = parser.parse_column(texts)
            for at, fault in faults.items():
                if at not in bad:
                    row = self.row_at(fields, at)
                    bad[at] = BadRow(
                        lines[at], row, "BAD_VALUE", f"{name}: {fault}", name
                    )
        return values, bad

    def row_at(self, fields: list[Sequence[Any]], at: int) -> list[Any]:
        return [column[at] for column in fields]

    def watch(
        self, cursor: Any, fields: list[Sequence[Any]], lines: Sequence[int]
    ) -> None:
        """How far the iterator has come tells the failing row, at no cost per row."""

        def describe_row() -> str:
            at = ~cursor.__length_hint__()
            if -at > len(lines):
                return ""
            return f"{row_text(self.row_at(fields, at))} ({self.place(lines[at])})"

        self.flow.describe_row = describe_row

    def failure(self, bad: BadRow) -> Exception:
        prefix = "column " if bad.code == "BAD_VALUE" else ""
        place = self.place(bad.line, bad.column)
        return JobFailure(f"{place}: {prefix}{bad.message}", self.component)

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        return (*bad.fields, bad.code, bad.message + bad.surplus, bad.line)
