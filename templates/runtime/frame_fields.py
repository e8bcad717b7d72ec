"""Cutting blocks of a delimited file into frames of fields.

Polars takes the lines that it is sure to cut as the Python engine does. The others go
to that engine's own code.
"""

from __future__ import annotations

import codecs
import csv
import io
from collections.abc import Collection
from typing import Any

import polars as pl

from .delimited_file import DelimitedFile
from .frame_values import LINE, WHITESPACE, line_numbers
from .table_reader import BadRow, Block

# In these, the byte 10 is a line end wherever it stands.
BYTEWISE_ENCODINGS = ("utf-8", "ascii", "iso8859", "cp125", "cp437", "cp850", "mac-")


def next_lines(file: DelimitedFile, size: int) -> str:
    """As `next_block`, but past the text stream, which takes ten times as long."""
    stream, encoding = file.stream, codecs.lookup(file.encoding).name
    is_bytewise = encoding.startswith(BYTEWISE_ENCODINGS) and encoding != "utf-8-sig"
    is_whole = isinstance(stream, io.TextIOWrapper) and not getattr(file, "room", None)
    with file.blamed():
        # A place that also holds a decoder's state has more than 64 bits.
        if is_bytewise and is_whole and stream.seekable() and stream.tell() < 2**64:
            start = stream.seek(stream.tell())
            data = stream.buffer.read(size)
            end = data.rfind(b"\n") + 1
            stream.seek(start + end)
            if end:
                return file.ahead.read() + str(memoryview(data)[:end], encoding)
    return file.next_block(size)


class FieldCutter:
    """Its frames have a column of texts for each name, and LINE."""

    def __init__(self, file: DelimitedFile, names: list[str]) -> None:
        self.file, self.names = file, names
        self.quote = getattr(file, "quote", '"')
        self.is_usual = (
            getattr(file, "is_csv", True)
            and file.separator.isascii()
            and (file.trim or not file.padded)
            and (file.drop_empty == "rows" or max(file.positions) > 0)
        )
        self.mark = f"\\x{ord(file.separator):02x}"
        self.field = rf'(?:"(?:[^"\n]|"")*"|[^"\r\n{self.mark}]*)'

    def cut(self, text: str) -> tuple[pl.DataFrame, list[BadRow]]:
        """A block's rows, and the misshapen ones."""
        if not self.suits_polars(text):
            return self.cut_by_python(text)
        if (fields := self.full_rows(text)) is None:
            return self.cut_by_lines(text)
        self.file.lines_read += fields.height
        return self.wanted(fields), []

    def cut_with_ints(self, text: str, ints: Collection[str]) -> pl.DataFrame | None:
        """Every line as a row, or None. The caller counts the lines, if it takes them."""
        pairs = zip(self.names, self.file.positions)
        places = {at for name, at in pairs if name in ints}
        fields = self.full_rows(text, places) if self.suits_polars(text) else None
        if fields is None:
            return None
        rows = self.wanted(fields)
        return rows if rows.height == fields.height else None

    def suits_polars(self, text: str) -> bool:
        if not text or not self.is_usual or "\0" in text:
            return False
        if self.file.ragged:
            self.file.fit_width(text)
        return "\r" not in text or not pl.Series([text]).str.contains("\r([^\n]|$)")[0]

    def is_quoted(self, text: str) -> bool:
        return bool(self.quote) and '"' in text

    def full_rows(self, text: str, ints: Collection[int] = ()) -> pl.DataFrame | None:
        """If each line is one row, with the right number of fields."""
        mark, first = self.file.separator, self.file.lines_read + 1
        text = text if text.endswith("\n") else f"{text}\n"
        is_quoted = self.is_quoted(text)
        shape = rf"^(?:{self.field}(?:{self.mark}|\r?\n))*$"
        if is_quoted and not pl.Series([text]).str.contains(shape)[0]:
            return None
        try:
            fields = self.read(text, ints)
        except pl.exceptions.PolarsError:  # A row is too long, or an int is none.
            return None
        if is_blank(fields[:, -1]).any():  # Polars pads a row that is too short.
            marks = fields.height * (fields.width - 1)
            for column in fields.select(pl.col(pl.String)) if is_quoted else ():
                marks += int(column.str.count_matches(mark, literal=True).sum())
            if marks != text.count(mark):
                return None
        return fields.with_columns(line_numbers(first, fields.height))

    def read(self, text: str, ints: Collection[int] = ()) -> pl.DataFrame:
        mark, places = self.file.separator, range(self.file.width)
        # No separator can be among these names, as it is ASCII.
        schema = {chr(256 + at): pl.Int64 if at in ints else pl.String for at in places}
        # Our own first line keeps Polars from seeing a byte-order mark or an archive.
        return pl.read_csv(
            f"{mark.join(schema)}\n".encode() + text.encode(),
            separator=mark,
            quote_char='"' if self.is_quoted(text) else None,
            schema=schema,
            empty_string_is_null=False,
            truncate_ragged_lines=False,
        )

    def wanted(self, fields: pl.DataFrame) -> pl.DataFrame:
        if self.file.trim:
            fields = fields.with_columns(pl.col(pl.String).str.strip_chars(WHITESPACE))
        *columns, lines = fields
        pairs = zip(self.names, self.file.positions)
        rows = pl.DataFrame([*(columns[at].alias(name) for name, at in pairs), lines])
        if self.file.drop_empty != "rows":
            return rows
        is_empty = is_blank(columns[0])
        for column in columns[1:]:
            if not (is_empty := is_empty & is_blank(column)).any():
                return rows
        return rows.filter(~is_empty)

    def cut_by_lines(self, text: str) -> tuple[pl.DataFrame, list[BadRow]]:
        """Only the odd lines take the slow way."""
        file, first = self.file, self.file.lines_read + 1
        lines = pl.Series([text.removesuffix("\n")]).str.split("\n")[0]
        if self.is_quoted(text):
            shape = rf"^{self.field}(?:{self.mark}{self.field}){{{file.width - 1}}}\r?$"
            is_odd = ~lines.str.contains(shape)
        else:
            marks = lines.str.count_matches(file.separator, literal=True)
            is_odd = marks != file.width - 1
        if is_odd.mean() > 0.5:
            return self.cut_by_python(text)
        places, end = self.odd_records(lines, is_odd.arg_true().to_list(), text)
        is_sound = (~is_odd).scatter(places, False).head(end)
        sound = "".join((lines.head(end).filter(is_sound) + "\n").str.join(""))
        numbers = line_numbers(first, end).filter(is_sound)
        frames = [self.wanted(self.read(sound).with_columns(numbers))]

        file.lines_read = 0  # So that a row's line is its place among the odd ones.
        odd_text = "".join(f"{line}\n" for line in lines.gather(places))
        columns, odd_lines, bad_rows = file.split_exactly(odd_text)
        for bad in bad_rows:
            bad.line = first + places[bad.line - 1]
        if odd_lines:
            found = [first + places[line - 1] for line in odd_lines]
            frames.append(self.frame(columns, found))

        file.lines_read = first + end - 1
        if end < len(lines):
            rest = "\n".join(lines[end:]) + "\n" * text.endswith("\n")
            last_rows, last_bad_rows = self.cut_by_python(rest)
            frames.append(last_rows)
            bad_rows += last_bad_rows
        return (pl.concat(frames).sort(LINE) if frames[1:] else frames[0]), bad_rows

    def odd_records(
        self, lines: pl.Series, odd: list[int], text: str
    ) -> tuple[list[int], int]:
        """All the lines of the records that start at odd ones, up to one with no end."""
        if not self.is_quoted(text):
            return odd, len(lines)
        places: list[int] = []
        listed = lines.to_list()
        for start in odd:
            if places and start <= places[-1]:
                continue
            rest = (f"{listed[at]}\n" for at in range(start, len(listed)))
            records = self.file.records(rest)
            try:
                next(records)
            except csv.Error as error:
                if records.line_num > 1 or "expected after" not in str(error):
                    return places, start
            places += range(start, start + records.line_num)
        return places, len(lines)

    def cut_by_python(self, text: str) -> tuple[pl.DataFrame, list[BadRow]]:
        nothing: Block = ([()] * len(self.names), (), [])
        columns, lines, bad_rows = self.file.split(text) if text else nothing
        return self.frame(columns, lines), bad_rows

    def frame(self, columns: Any, lines: Any) -> pl.DataFrame:
        texts = [pl.Series(*pair, dtype=pl.String) for pair in zip(self.names, columns)]
        return pl.DataFrame([*texts, pl.Series(LINE, lines, pl.Int64)])


def is_blank(column: pl.Series) -> pl.Series:
    return column == "" if column.dtype == pl.String else column.is_null()
