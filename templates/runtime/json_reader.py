"""Reading a JSON document, or JSON Lines, as typed rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

from .cells import CellReader
from .column_parser import ColumnParser
from .delimited_writer import check_encoding
from .dynamic import is_dynamic
from .failure import BadValue, JobFailure
from .flow import BATCH_ROWS, FlowScope
from .json_columns import JsonCellParser, JsonColumns
from .json_document import JsonDocument, JsonRecords
from .json_path import UnreadableJson
from .json_stream import JsonStream, is_json_lines
from .json_text import json_as_text
from .table_reader import BadRow, Block
from .text_file import TextFile
from .values import ValueType

ONE_DOCUMENT_HINT = "if the file is one document, say lines=False"


class JsonReader(CellReader):
    parser = JsonCellParser

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        numbers: Any = None,
        paths: dict[str, str] | None = None,
        loop: str | None = None,
        lines: bool | None = None,
        sparse: bool = False,
        encoding: str = "utf-8",
        opener: Any = open,
    ) -> None:
        check_encoding(component, encoding)
        super().__init__(flow, component, columns, numbers=numbers)
        self.origin, self.sparse, self.file = file, sparse, TextFile()
        self.file.component, self.file.name, self.file.encoding = (
            component,
            file,
            encoding,
        )
        self.is_lines, self.has_loop = is_json_lines(file, lines), loop is not None
        self.finder = JsonColumns(
            component, columns, paths, "$" if loop is None else loop
        )
        self.finder.dynamic_types = flow.dynamic_types
        with self.file.blamed():
            stream = opener(file, encoding=encoding)
            flow.cleanup.callback(stream.close)
            self.source = JsonStream(stream)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            with self.file.blamed():
                yield
        except BadValue as error:
            raise self.file.failure(str(error), self.source.line) from None

    def blocks(self) -> Iterator[Block]:
        """One block is held back, so a small file's faults show before its rows."""
        held: list[Block] = []
        for block in self.all_blocks():
            yield from held
            held = [block]
        if not self.sparse:
            self.finder.check_found(self.origin)
        yield from held

    def all_blocks(self) -> Iterator[Block]:
        with self.blamed():
            document = JsonDocument(self.source, self.finder)
            batches = (
                self.line_records()
                if self.is_lines
                else document.records(self.has_loop)
            )
            for records in batches:
                bad_rows = self.take_unreadable(records)
                nodes, lines = records.rows()
                if len(nodes) <= 4 * BATCH_ROWS:
                    yield self.finder.cells(nodes), lines, bad_rows
                    continue
                yield self.finder.cells([]), (), bad_rows
                for at in range(0, len(nodes), BATCH_ROWS):
                    part = slice(at, at + BATCH_ROWS)
                    yield self.finder.cells(nodes[part]), lines[part], []

    def line_records(self) -> Iterator[JsonRecords]:
        is_first, loop = True, self.finder.loop if self.has_loop else None
        for values, lines in self.source.line_batches():
            if is_first and values:
                is_first = False
                if self.opens_document(values[0]):
                    message = f"this line is no row; {ONE_DOCUMENT_HINT}"
                    raise JobFailure(
                        f"{self.place(lines[0])}: {message}", self.component
                    )
            yield JsonRecords(values, lines, None, loop)

    def opens_document(self, first: Any) -> bool:
        if isinstance(first, UnreadableJson):
            text = first.text.strip()
            return text.endswith(("[", "{")) or bool(re.match(r"\[\s*[\[{]", text))
        return type(first) is list and bool(self.finder.named) and not self.has_loop

    def take_unreadable(self, records: JsonRecords) -> list[BadRow]:
        if UnreadableJson not in map(type, records.values):
            return []
        bad_rows = []
        empty: list[Any] = [
            {} if is_dynamic(it) else None for it in self.columns.values()
        ]
        for value, line in zip(records.values, records.lines):
            if type(value) is UnreadableJson:
                bad_rows.append(BadRow(line, empty, "BAD_JSON", value.reason))
                bad_rows[-1].surplus = f"; the text: {value.text}"
        sound = [type(it) is not UnreadableJson for it in records.values]
        records.values = list(compress(records.values, sound))
        records.lines = list(compress(records.lines, sound))
        return bad_rows

    def parse_block(
        self,
        parsers: dict[str, ColumnParser],
        fields: list[Sequence[Any]],
        lines: Sequence[int],
    ) -> tuple[dict[str, Sequence[Any]], dict[int, BadRow]]:
        values, bad_rows = super().parse_block(parsers, fields, lines)
        for at, bad in bad_rows.items():
            if instead := self.finder.mistake(bad.column):
                bad.message += f"; there is {instead}"
            if not self.is_lines:  # One line may hold the whole document.
                bad.message += f" (row {self.row_count - len(lines) + at + 1})"
        return values, bad_rows

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        bad.fields = list(map(raw_json_cell, self.columns.values(), bad.fields))
        return super().reject(bad)


def raw_json_cell(kind: ValueType, cell: Any) -> Any:
    if is_dynamic(kind):
        members = cell if type(cell) is dict else {}
        return {
            key: it if it is None else json_as_text(it) for key, it in members.items()
        }
    if cell is None or type(cell) is UnreadableJson:
        return cell and cell.text
    return json_as_text(cell)
