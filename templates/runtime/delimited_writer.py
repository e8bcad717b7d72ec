"""Writing delimited files."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Collection, Sequence
from typing import Any

from .failure import BadValue, JobFailure
from .flow import FlowScope
from .output_file import OutputFile
from .values import ValueType


def check_dialect(component: str, separator: str | None, encoding: str) -> None:
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        message = f"the separator {separator!r} must be one character"
        raise JobFailure(f"{message}, and not a quote or a line end", component)
    check_encoding(component, encoding)


def check_encoding(component: str, encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise JobFailure(f"unknown encoding {encoding!r}", component) from None


def quoted_fields(texts: Sequence[str], mark: str) -> Sequence[str]:
    joined = "".join(texts)
    if not any(special in joined for special in (mark, '"', "\n", "\r")):
        return texts
    return [
        (
            '"' + text.replace('"', '""') + '"'
            if mark in text or '"' in text or "\n" in text or "\r" in text
            else text
        )
        for text in texts
    ]


class DelimitedWriter:
    """Gathers rows by `add`, and formats them a batch at a time, column by column."""

    ready: Collection[str] = ()  # The columns that come with their quotes.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        header: bool = True,
        separator: str = ",",
        encoding: str = "utf-8",
        quoting: str = "needed",
        opener: Callable[..., OutputFile] = OutputFile,
    ) -> None:
        check_encoding(component, encoding)
        self.component, self.columns, self.separator = component, columns, separator
        self.encoding, self.encoder = encoding, codecs.getincrementalencoder(encoding)()
        self.field_count = len(columns)
        self.spelt = {k: it for k, it in columns.items() if it.name != "str"}
        self.quotes = quoting != "raw"
        self.cells: list[Any] = []
        self.add, self.row_count = self.cells.extend, 0
        flow.run.globalMap[f"{component}_FILE_NAME"] = file
        self.file = opener(flow, component, file)
        preamble = self.encode(self.quoted_lines(list(columns)) if header else "")
        self.file.start(preamble, self.encode("\n"))
        flow.flushers.append(self.flush)
        flow.counters[component] = lambda: self.row_count

    def flush(self) -> None:
        if cells := self.cells:
            rows = len(cells) // len(self.columns)
            self.file.write(self.encoded_rows(cells))
            self.row_count += rows
            cells.clear()

    def encoded_rows(self, cells: list[Any]) -> bytes:
        """Their lines, as the file holds them. It may change the cells."""
        self.spell(cells, self.spelt)
        try:
            text = self.lines(cells)
        except TypeError:  # A text is None. From now on, look for them beforehand.
            rest = {k: it for k, it in self.columns.items() if k not in self.spelt}
            self.spell(cells, rest)
            self.spelt |= {k: it for k, it in self.columns.items() if it.optional}
            text = self.lines(cells)
        rows = len(cells) // len(self.columns)
        if self.quotes and (
            '"' in text
            or "\r" in text
            or text.count(self.separator) + text.count("\n") != rows * self.field_count
            or (self.field_count == 1 and not all(cells))
        ):
            text = self.quoted_lines(cells)
        return self.encode(text)

    def spell(self, cells: list[Any], columns: dict[str, ValueType]) -> None:
        width = len(self.columns)
        for index, name in enumerate(self.columns):
            if name in columns:
                try:
                    cells[index::width] = columns[name].texts(cells[index::width])
                except BadValue as error:
                    raise JobFailure(f"{name}: {error}", self.component) from None

    def lines(self, cells: list[str]) -> str:
        parts, stride = [self.separator] * (2 * len(cells)), 2 * len(self.columns)
        parts[::2] = cells
        parts[stride - 1 :: stride] = ["\n"] * (len(parts) // stride)
        return "".join(parts)

    def quoted_lines(self, cells: list[str]) -> str:
        width = len(self.columns)
        for index, name in enumerate(self.columns):
            if self.quotes and name not in self.ready:
                cells[index::width] = quoted_fields(cells[index::width], self.separator)
        if self.quotes and self.field_count == 1:  # An empty line would be no row.
            cells = [cell or '""' for cell in cells]
        return self.lines(cells)

    def encode(self, text: str) -> bytes:
        try:
            return self.encoder.encode(text)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            message = f"{character!r} cannot be written in the encoding {self.encoding}"
            raise JobFailure(f"{self.file.name}: {message}", self.component) from None
