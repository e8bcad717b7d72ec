"""Reading a delimited file as typed rows."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, compress, islice, repeat
from typing import Any

from .delimited_file import BadRow, DelimitedFile
from .failure import BadValue
from .flow import FlowScope, row_text
from .numbers import NINES
from .progress import show_progress
from .values import ValueType, looked_up

BLOCK_CHARACTERS = 32_768
REMEMBERED_TEXTS = 60_000  # In all of a reader's columns together.


class ColumnParser:
    """Turns one column's texts into values, or just into their written form."""

    def __init__(
        self,
        kind: ValueType,
        as_text: bool,
        respell: Any,  # NumberMarks, if the file has any.
        capacity: int,
    ) -> None:
        self.kind, self.as_text, self.capacity = kind, as_text, capacity
        self.respell = respell if kind.numeric else None
        self.known: dict[str, Any] = {}
        self.faults: dict[str, str] = {}

    def parse_all(self, texts: Sequence[str]) -> Sequence[Any]:
        """The values; a text that has none is left in `faults` with the reason."""
        self.faults = {}
        if self.kind.name == "str":
            has_none = self.kind.optional and not self.as_text and not all(texts)
            return [text or None for text in texts] if has_none else texts
        try:
            known: Sequence[Any] = looked_up(self.known, texts)
            return known
        except KeyError:
            values = self.parse_at_once(texts)
        if values is None:
            return self.parse_new(texts)
        if len(self.known) < self.capacity:
            self.known.update(zip(texts, values))
        return values

    def parse_at_once(self, texts: Sequence[str]) -> Sequence[Any] | None:
        gaps = self.kind.optional and not all(texts)
        filled = list(filter(None, texts)) if gaps else texts
        if self.respell:
            plain = self.respell.all_plain(filled)
            values = self.kind.parse_plain(plain) if plain else None
        elif self.as_text and self.kind.are_written(filled):
            return texts
        else:
            values = self.kind.parse_plain(filled)
        if values is not None and gaps:
            pending = iter(values)
            values = [next(pending) if text else None for text in texts]
        return self.kind.texts(values) if values and self.as_text else values

    def parse_new(self, texts: Sequence[str]) -> list[Any]:
        if len(self.known) > self.capacity:
            self.known.clear()
        # Texts of one shape are mostly all plain, or all odd.
        by_shape = defaultdict(list)
        for text in set(texts).difference(self.known):
            by_shape[text.encode().translate(NINES)].append(text)
        for alike in by_shape.values():
            if (values := self.parse_at_once(alike)) is None:
                self.parse_each(alike)
            else:
                self.known.update(zip(alike, values))
        return list(map(self.known.get, texts))

    def parse_each(self, texts: list[str]) -> None:
        for text in texts:
            try:
                value = self.kind.read(self.respell(text) if self.respell else text)
            except BadValue as error:
                self.faults[text] = str(error)
            else:
                self.known[text] = (
                    self.kind.texts([value])[0] if self.as_text else value
                )


class DelimitedReader:
    """Checks every declared column. Those in `as_text` stay text, ready to write."""

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        as_text: Collection[str] = (),
        numbers: Any = None,
        **dialect: Any,
    ) -> None:
        self.flow, self.columns = flow, columns
        self.as_text, self.numbers = as_text, numbers
        self.row_count = 0
        self.file = DelimitedFile(flow, component, file, list(columns), **dialect)
        flow.counters[component] = lambda: self.row_count
        if len(flow.counters) == 1:
            show_progress(flow)

    def rows(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """The named columns of each row. A bad row fails the job."""
        return chain.from_iterable(rows for rows, _ in self.runs(names, False))

    def rows_and_rejects(self, *names: str) -> Iterator[tuple[Any, Any]]:
        """In the file's order: some good rows, then the bad row that follows them."""
        return self.runs(names, True)

    def runs(self, names: Sequence[str], rejects: bool) -> Iterator[tuple[Any, Any]]:
        parsers = self.parsers(names)
        while text := self.file.next_block(BLOCK_CHARACTERS):
            fields, lines, bad_rows = self.file.split(text)
            self.row_count += len(lines) + len(bad_rows)
            values, bad_values = self.parse_block(parsers, fields, lines)
            cursor = self.watched(fields, lines)
            columns = [values[name] for name in names]
            rows = compress(zip(*columns) if columns else repeat(()), cursor)
            position = 0
            for bad in sorted(bad_rows + bad_values):
                end = bisect(lines, bad.line - 1)
                good = islice(rows, end - position)
                if not rejects:
                    yield good, ()
                    raise self.failure(bad)
                yield good, (self.reject(bad),)
                position = bisect(lines, bad.line)
                if position > end:
                    next(rows)
            yield rows, ()
            self.flow.flush()
        self.flow.describe_row = str

    def parsers(self, names: Sequence[str]) -> dict[str, ColumnParser]:
        capacity = REMEMBERED_TEXTS // len(self.columns)
        return {
            name: ColumnParser(
                kind, name in self.as_text or name not in names, self.numbers, capacity
            )
            for name, kind in self.columns.items()
        }

    def parse_block(
        self,
        parsers: dict[str, ColumnParser],
        fields: list[Sequence[str]],
        lines: Sequence[int],
    ) -> tuple[dict[str, Sequence[Any]], list[BadRow]]:
        values = {}
        bad: dict[int, BadRow] = {}
        for (name, parser), texts in zip(parsers.items(), fields):
            values[name] = parser.parse_all(texts)
            faulty = map(parser.faults.__contains__, texts) if parser.faults else ()
            for at in compress(range(len(texts)), faulty):
                message = f"{name}: {parser.faults[texts[at]]}"
                row = [column[at] for column in fields]
                bad.setdefault(at, BadRow(lines[at], row, "BAD_VALUE", message))
        return values, list(bad.values())

    def watched(self, fields: list[Sequence[str]], lines: Sequence[int]) -> Any:
        """An iterator whose progress tells the failing row, at little cost per row."""
        cursor: Any = repeat(True, len(lines))

        def describe_row() -> str:
            at = ~cursor.__length_hint__()
            if -at > len(lines):
                return ""
            row = row_text(column[at] for column in fields)
            return f"{row} ({self.file.name}, line {lines[at]})"

        self.flow.describe_row = describe_row
        return cursor

    def failure(self, bad: BadRow) -> Exception:
        prefix = "column " if bad.code == "BAD_VALUE" else ""
        return self.file.failure(prefix + bad.message, bad.line)

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        return (*bad.fields, bad.code, bad.message + bad.surplus, bad.line)
