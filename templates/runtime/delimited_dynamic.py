"""Reading a delimited file whose schema ends with a dynamic column."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from .delimited_dialects import DialectFile
from .delimited_reader import block_size
from .dynamic import dynamic_column
from .flow import FlowScope
from .headers import HEADER_LINES, distinct_names
from .table_reader import Block, TableReader
from .values import StrType, ValueType


class DynamicFile(DialectFile):
    """Takes every field: first those that are named, then the others."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # With `skip` written, the user has said where the header is.
        self.is_placed = "skip" in options
        super().__init__(*arguments, **options)
        if options.get("header", True):
            self.header = [it.strip() for it in self.restored(self.header)]
        else:
            with self.blamed():
                first = self.sample(self.peek(self.separator))[:1]
            self.width = max(self.width, len(first[0]) if first else 0)
            self.header = [""] * self.width
        self.others = sorted(set(range(self.width)).difference(self.positions))
        self.positions += self.others

    def peek(self, separators: str) -> list[str]:
        """Some lines, from the first that is not empty. They stay to be read."""
        blank = f" \r\n{separators}{self.quote}"
        for line in self.lines():
            if line.strip(blank):
                lines = [line, *islice(self.lines(), 2 * HEADER_LINES)]
                self.ahead = io.StringIO("".join(lines) + self.ahead.read(), newline="")
                return lines
            self.lines_read += 1
        return []

    def sample(self, lines: list[str]) -> list[list[str]]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(filter(any, self.records(iter(lines), padded=True)))
        return rows

    def find_header(self, names: Sequence[str], separators: str) -> None:
        if not names and (lines := self.peek(separators)):
            separators = self.fitting_separator(lines, separators)
        super().find_header(names, separators)

    def fitting_separator(self, lines: list[str], separators: str) -> str:
        """With no name to look for, the header is the first line, and rows must fit it."""
        samples = {}
        for self.separator in separators:
            samples[self.separator] = self.sample(lines) or [[]]
        found = [it for it, rows in samples.items() if len(rows[0]) > 1]
        if len(found) > 1:
            widths = {it: list(map(len, samples[it])) for it in found}
            even = [it for it, n in widths.items() if n.count(n[0]) > 0.8 * len(n)]
            found = even or found
        line = self.lines_read + 1
        if len(found) > 1:
            shown = " or ".join(map(repr, found))
            raise self.failure(f"the separator may be {shown}; give `separator`", line)
        head, *rows = samples[found[0] if found else separators[0]]
        if not head:
            raise self.failure("the header's quotes are misplaced; see `quote`", line)
        if found:
            is_alone = (
                sum(map(bool, head)) == 1
                and bool(head[0])
                and any(any(row[1:]) for row in rows)
            )
            is_odd = bool(rows) and len(head) not in map(len, rows) and not self.ragged
            is_title = is_alone or is_odd
        else:
            is_title = any(len(row) > 1 for row in chain(*samples.values()))
        if is_title and not self.is_placed:
            raise self.failure(
                f"{lines[0].strip()[:200]!r} does not fit the lines below it; give "
                "`skip`, the number of lines above the header, or declare a column",
                line,
            )
        return found[0] if found else separators[0]


class DynamicReader(TableReader):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        as_text: Sequence[str] = (),
        numbers: Any = None,
        **dialect: Any,
    ) -> None:
        self.origin, declared = file, list(columns)[:-1]
        self.file = DynamicFile(flow, component, file, declared, **dialect)
        found = [(at + 1, self.file.header[at]) for at in self.file.others]
        self.dynamic_names = distinct_names(found, declared)
        for (number, old), new in zip(found, self.dynamic_names):
            if old != new and dialect.get("header", True):
                fault = f"{old} twice" if old else "a column with no name"
                message = f"{file} has {fault}; column {number} is read as {new}"
                flow.run.log("warn", message, component)
            flow.dynamic_types[new] = StrType(optional=True)
        super().__init__(flow, component, columns, as_text, numbers)

    def blocks(self) -> Iterator[Block]:
        names, known = self.dynamic_names, len(self.columns) - 1
        while text := self.file.next_block(block_size(known + len(names))):
            fields, lines, bad_rows = self.file.split(text)
            others = [
                texts if all(texts) else [it or None for it in texts]
                for texts in fields[known:]
            ]
            for bad in bad_rows:
                rest = {it: raw or None for it, raw in zip(names, bad.fields[known:])}
                bad.fields = [*bad.fields[:known], rest]
            rests = dynamic_column(names, others, len(lines))
            yield [*fields[:known], rests], lines, bad_rows
