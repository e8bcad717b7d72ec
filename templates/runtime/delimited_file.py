"""Cutting a delimited file into fields, before any has a type."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice, repeat
from operator import attrgetter
from typing import Any

from .flow import FlowScope
from .headers import HEADER_LINES, header_key
from .table_reader import BadRow, Block
from .text_file import LONGEST_LINE, TextFile


def with_line_feeds(text: str) -> str:
    """One at the end of each line, in place of any other line end."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


class DelimitedFile(TextFile):
    """An open file, read past its header."""

    had_odd_lines = False  # In the last block; then the next is likely to have some.
    had_bad_rows = False

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        names: Sequence[str],
        header: bool = True,
        skip: int = 0,
        separator: str | None = None,
        encoding: str = "utf-8",
        trim: bool | None = None,
        ragged: bool = False,
        drop_empty: str = "rows",
        opener: Any = open,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        self.component, self.name, self.encoding = component, file, encoding
        self.trim, self.ragged, self.drop_empty = trim, ragged, drop_empty
        self.padded = bool(trim)  # Whether spaces after a separator belong to it.
        self.separator = separator or ","
        self.width, self.positions = len(names), list(range(len(names)))
        with self.blamed():
            self.open_text(flow, skip, opener)
            if header:
                self.find_header(names, separator or ",;\t|")

    def records(self, lines: Iterator[str], padded: bool = False) -> Any:
        skips = (padded or self.padded) and self.separator != " "
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=skips, strict=True
        )

    def find_header(self, names: Sequence[str], separators: str) -> None:
        keys = [header_key(name) for name in names]
        lines = list(islice(self.lines(), 2 * HEADER_LINES))  # A name may span lines.
        closest: tuple[int, list[str], list[str]] = (0, list(names), [])
        for start in range(min(len(lines), HEADER_LINES)):
            for self.separator in separators:
                records = self.records(iter(lines[start:]), padded=True)
                try:
                    fields = next(records)
                except csv.Error:
                    continue
                found = [header_key(field) for field in fields]
                missing = [name for name, key in zip(names, keys) if key not in found]
                line = self.lines_read + start + 1
                if not missing:
                    for name, key in zip(names, keys):
                        if found.count(key) > 1:
                            raise self.failure(f"the header has {name} twice", line)
                    self.header, self.width = fields, len(fields)
                    self.positions = list(map(found.index, keys))
                    if self.trim is None:  # As in `id, name`, typed by hand.
                        gaps = lines[start].count(f"{self.separator} ")
                        self.padded = gaps == len(found) - 1 > 0
                    self.lines_read += start + records.line_num
                    rest = "".join(lines[start + records.line_num :])
                    self.ahead = io.StringIO(rest + self.ahead.read(), newline="")
                    return
                if len(missing) < len(closest[1]):
                    closest = (line, missing, fields)
        line, missing, fields = closest
        if line:
            message = f"the header lacks {', '.join(missing)}; it has {fields}"
            raise self.failure(message, line)
        raise self.failure(
            f"no header in the first {HEADER_LINES} lines names {', '.join(names)}; "
            "see the options header, skip, separator and encoding"
            if lines
            else "the file is empty, and has no header"
        )

    def split(self, text: str) -> Block:
        first = self.lines_read + 1
        if self.ragged:
            self.fit_width(text)
        is_plain = '"' not in text and (self.trim or not self.padded)
        if not self.had_odd_lines:
            columns = self.split_plain(text) if is_plain else self.split_quoted(text)
            if columns and not self.has_empty_row(columns):
                self.lines_read += len(columns[0])
                return self.wanted(columns), range(first, self.lines_read + 1), []
        with self.blamed():
            if is_plain:
                found = None if self.ragged else self.sift(text)
            else:
                found = None if self.had_bad_rows else self.split_multiline(text)
            block = found or self.split_exactly(text)
        line_count = self.lines_read + 1 - first
        self.had_odd_lines = len(block[1]) < line_count
        self.had_bad_rows = bool(block[2])
        return block

    def fit_width(self, text: str) -> None:
        """Rows that are all too long by the same amount are still split at once."""
        found = text.count(self.separator, 0, text.find("\n") + 1) + 1
        self.width = max(found, max(self.positions) + 1)

    def sift(self, text: str) -> Block | None:
        """Of unquoted lines, take the slow way only for those of another length."""
        lines = with_line_feeds(text)[:-1].split("\n")
        counts = map(str.count, lines, repeat(self.separator))
        sound = list(map((self.width - 1).__eq__, counts))
        sound_text = "\n".join(compress(lines, sound)) + "\n"
        columns = any(sound) and self.split_plain(sound_text)
        if not columns or self.has_empty_row(columns):
            return None
        first, bad_rows, at = self.lines_read + 1, [], -1
        for _ in range(len(lines) - len(columns[0])):
            at = sound.index(False, at + 1)
            fields = lines[at].split(self.separator) if lines[at] else []
            if not self.is_empty(fields):
                bad_rows.append(self.miscounted(first + at, fields))
        self.lines_read += len(lines)
        numbers = list(compress(range(first, first + len(lines)), sound))
        return self.wanted(columns), numbers, bad_rows

    def wanted(self, columns: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        found = [columns[position] if columns else () for position in self.positions]
        return [list(map(str.strip, it)) for it in found] if self.trim else found

    def split_plain(self, text: str) -> list[Sequence[str]] | None:
        """Split once; line ends become fields too, which shows each row's length."""
        text, mark = with_line_feeds(text), self.separator
        spread = text.replace("\n", f"{mark}\n{mark}")
        return self.by_column(spread.split(mark), (len(spread) - len(text)) // 2)

    def split_all_quoted(self, text: str) -> list[Sequence[str]] | None:
        """Likewise, if the only quotes are a pair around every field."""
        text, mark = with_line_feeds(text), f'"{self.separator}"'
        rows = text.count("\n")
        if text[0] != '"' or text.count('"') != 2 * self.width * rows:
            return None
        spread = f'{text[1:]}"'.replace('"\n"', f"{mark}\n{mark}")
        return self.by_column(spread.split(mark), rows)

    def by_column(self, fields: list[str], rows: int) -> list[Sequence[str]] | None:
        stride = self.width + 1
        fields.pop()  # What follows the last line end.
        ends = fields[self.width :: stride]
        if len(fields) != rows * stride or ends != ["\n"] * rows:
            return None
        return [fields[index::stride] for index in range(self.width)]

    def split_quoted(self, text: str) -> list[Sequence[str]] | None:
        records = self.records(io.StringIO(text, newline=""))
        is_usual = records.dialect.quotechar == '"' and not records.dialect.escapechar
        if is_usual and (columns := self.split_all_quoted(text)):
            return columns
        try:
            rows = list(records)
        except csv.Error:
            return None
        if len(rows) != records.line_num or set(map(len, rows)) != {self.width}:
            return None
        return list(zip(*rows))

    def split_multiline(self, text: str) -> Block | None:
        """Sound rows, of which some have a line end inside quotes."""
        records = self.records(io.StringIO(text, newline=""))
        last_lines = map(attrgetter("line_num"), repeat(records))
        try:
            rows, ends = zip(*zip(records, last_lines))
        except csv.Error:
            return None
        columns: list[Sequence[str]] = list(zip(*rows))
        if set(map(len, rows)) != {self.width} or self.has_empty_row(columns):
            return None
        first = self.lines_read + 1
        self.lines_read += ends[-1]
        return self.wanted(columns), [first + it for it in (0, *ends[:-1])], []

    def has_empty_row(self, columns: list[Sequence[str]]) -> bool:
        if self.drop_empty != "rows":
            return self.drop_empty == "lines" and self.width == 1 and "" in columns[0]
        if all(map(str.strip, columns[0]) if self.trim else columns[0]):
            return False
        return any(map(self.is_empty, zip(*columns)))

    def is_empty(self, fields: Sequence[str]) -> bool:
        if self.drop_empty != "rows":
            return self.drop_empty == "lines" and not fields
        spaces_count = not self.trim and (len(fields) > 1 or self.width == 1)
        return not any(fields if spaces_count else map(str.strip, fields))

    def split_exactly(self, text: str) -> Block:
        if self.ragged:  # A row's fate must not depend on its block's first line.
            self.width = max(self.positions) + 1
        lines = list(io.StringIO(text, newline=""))
        # A quoted field may run on past the block.
        records = self.records(chain(lines, self.lines()))
        rows, numbers, bad_rows = [], [], []
        while (done := records.line_num) < len(lines):
            line = self.lines_read + done + 1
            try:
                fields = next(records)
            except csv.Error as error:
                if records.line_num > done + 1 or "expected after" not in str(error):
                    unclosed = "a quote opens a field here and never closes it"
                    problem = "it has a NUL" if "NUL" in str(error) else unclosed
                    raise self.failure(problem, line) from None
                fields = lines[done].rstrip("\r\n").split(self.separator)
                message = "text follows the quote that closes a field"
                bad_rows.append(self.misshapen(line, fields, "QUOTE", message))
                continue
            if self.is_empty(fields):
                continue
            if (len(fields) or 1) == self.width or self.ragged:
                rows.append(fields + [""] * (self.width - len(fields)))
                numbers.append(line)
            else:
                bad_rows.append(self.miscounted(line, fields))
        self.lines_read += records.line_num
        return self.wanted(list(zip(*rows))), numbers, bad_rows

    def miscounted(self, line: int, fields: list[str]) -> BadRow:
        message = f"expected {self.width} fields, found {len(fields)}"
        return self.misshapen(line, fields, "FIELD_COUNT", message)

    def misshapen(
        self, line: int, fields: list[str], code: str, message: str
    ) -> BadRow:
        fields = [field.strip() for field in fields] if self.trim else fields
        wanted = [fields[at] if at < len(fields) else "" for at in self.positions]
        bad = BadRow(line, wanted, code, message)
        if extra := fields[self.width :]:
            bad.surplus = f"; left over: {self.separator.join(extra)!r}"
        return bad
