"""Writing delimited files."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Sequence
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


class DelimitedWriter:
    """Gathers rows by `add`, and formats them a batch at a time, column by column."""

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
        # Without these bytes, a text that needs no quotes has one left for each cell.
        self.ordinary = bytes(set(range(256)) - {10, separator.encode()[0]})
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
        width = len(self.columns)
        for index, (name, kind) in enumerate(self.columns.items()):
            if kind.optional or kind.name != "str":
                try:
                    cells[index::width] = kind.texts(cells[index::width])
                except BadValue as error:
                    raise JobFailure(f"{name}: {error}", self.component) from None
        text = self.lines(cells)
        if self.quotes and (
            '"' in text
            or "\r" in text
            or len(text.encode(errors="replace").translate(None, self.ordinary))
            != len(cells)
            or (width == 1 and not all(cells))
        ):
            text = self.quoted_lines(cells)
        return self.encode(text)

    def lines(self, cells: list[str]) -> str:
        parts, stride = [self.separator] * (2 * len(cells)), 2 * len(self.columns)
        parts[::2] = cells
        parts[stride - 1 :: stride] = ["\n"] * (len(parts) // stride)
        return "".join(parts)

    def quoted_lines(self, cells: list[str]) -> str:
        width = len(self.columns) if self.quotes else 0
        for index in range(width):
            cells[index::width] = self.quoted(cells[index::width])
        if width == 1:  # A bare empty line would not count as a row.
            cells = [cell or '""' for cell in cells]
        return self.lines(cells)

    def quoted(self, texts: Sequence[str]) -> Sequence[str]:
        mark, joined = self.separator, "".join(texts)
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

    def encode(self, text: str) -> bytes:
        try:
            return self.encoder.encode(text)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            message = f"{character!r} cannot be written in the encoding {self.encoding}"
            raise JobFailure(f"{self.file.name}: {message}", self.component) from None
