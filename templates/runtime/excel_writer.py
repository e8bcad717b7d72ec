"""Writing sheets. The writers of one flow that name the same file share a workbook."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from .excel_layout import (
    SHEET_COLUMNS,
    SHEET_ROWS,
    cell_position,
    check_sheet_name,
    column_letters,
)
from .excel_values import CellMaker
from .failure import BadValue, JobFailure
from .flow import FlowScope
from .output_file import OutputFile
from .table_writer import TableWriter
from .values import ValueType

WIDEST_SHEET_COLUMN = 60
EXCEL_CHAINED_ESCAPE = r"_x[0-9A-Fa-f]{4}(_x[0-9A-Fa-f]{4}_|[\x00-\x08\x0b-\x1f])"


class WorkbookFile(OutputFile):
    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        super().__init__(flow, component, name)
        self.writers: list[Any] = []
        self.start(b"", b"")
        # Last of all, as a writer of dynamic columns may join in its own finisher.
        flow.finishers.append(lambda: flow.finishers.append(self.end))

    def end(self) -> None:
        self.finish()
        if self.writers and all(
            it.if_empty and not it.row_count for it in self.writers
        ):
            self.writers[0].if_empty(self)

    def finish(self) -> None:
        raise NotImplementedError


class SheetWriter(TableWriter):
    book_type: type[WorkbookFile]
    most_rows = SHEET_ROWS
    most_columns = SHEET_COLUMNS

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        sheet: str = "Sheet1",
        header: bool = True,
        first_cell: str = "A1",
        check_name: bool = True,
        if_empty: Any = None,
    ) -> None:
        if check_name and re.search(r"(?i)\.(xls[mb]?|csv|ods)$", file):
            message = f"{file} would be an xlsx workbook; end its name with .xlsx"
            raise JobFailure(message, component)
        super().__init__(flow, component, columns)
        self.sheet, self.header, self.if_empty = sheet, header, if_empty
        check_sheet_name(sheet)
        self.top, self.left = cell_position(first_cell)
        self.makers = [CellMaker(kind) for kind in columns.values()]
        self.widths = [len(name) * header for name in columns]
        self.book: Any = self.shared_book(file)
        if self.left + len(columns) > self.most_columns:
            raise self.failure(f"a sheet holds {self.most_columns:,} columns")
        for other in self.book.writers:
            if other.sheet.casefold() == sheet.casefold():
                raise self.failure(f"it is also written by {other.component}")
        self.book.writers.append(self)

    def shared_book(self, name: str) -> WorkbookFile:
        for file in self.flow.files:
            if file.path == os.path.realpath(name) and isinstance(file, self.book_type):
                return file
        return self.book_type(self.flow, self.component, name)

    def failure(self, message: str, place: str = "") -> JobFailure:
        place = f"{self.book.name}, sheet {self.sheet!r}{place}"
        return JobFailure(f"{place}: {message}", self.component)

    def put_rows(
        self, columns: Sequence[Sequence[Any]], top: int, positions: Sequence[int]
    ) -> None:
        if top + len(columns[0]) > self.most_rows:
            raise self.failure(f"a sheet holds {self.most_rows:,} rows")
        put = self.put
        for row, values in enumerate(zip(*columns), top):
            for column, make, value in zip(positions, self.makers, values):
                if value is not None and value != "":
                    try:
                        put(row, column, *make(value))
                    except BadValue as error:
                        name = list(self.columns)[positions.index(column)]
                        place = f", cell {column_letters(column)}{row + 1}"
                        raise self.failure(f"column {name}: {error}", place) from None

    def put(self, row: int, column: int, value: Any, code: str) -> None:
        raise NotImplementedError

    def widen(self, columns: list[list[Any]]) -> None:
        for at, texts in enumerate(self.written(columns)):
            self.widths[at] = max(self.widths[at], *map(len, texts))

    def column_widths(self) -> list[tuple[int, int]]:
        widths = (min(max(it, 8) + 2, WIDEST_SHEET_COLUMN) for it in self.widths)
        return list(enumerate(widths, self.left))


class NewWorkbookFile(WorkbookFile):
    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        super().__init__(flow, component, name)
        folder = flow.cleanup.enter_context(tempfile.TemporaryDirectory())
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        self.workbook = xlsxwriter.Workbook(self.stream, options)
        # With a fixed date, the same rows give the same bytes.
        self.workbook.set_properties({"created": datetime(2000, 1, 1)})
        self.styles: dict[str, Any] = {"": None}

    def style(self, code: str) -> Any:
        if code not in self.styles:
            self.styles[code] = self.workbook.add_format({"num_format": code})
        return self.styles[code]

    def finish(self) -> None:
        for writer in self.writers:
            for column, width in writer.column_widths():
                writer.worksheet.set_column(column, column, width)
        with self.blamed():
            try:
                self.workbook.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None


class AllDigits(float):
    """XlsxWriter asks for 16 digits, and some floats need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


class ExcelWriter(SheetWriter):
    book_type = NewWorkbookFile

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.worksheet = self.book.workbook.add_worksheet(self.sheet)
        self.positions = range(self.left, self.left + len(self.columns))
        if self.header:
            bold = self.book.workbook.add_format({"bold": True})
            for column, name in zip(self.positions, self.columns):
                self.worksheet.write_string(self.top, column, name, bold)
            self.top += 1

    def write_columns(self, columns: list[list[Any]]) -> None:
        with self.book.blamed():
            self.put_rows(columns, self.top + self.row_count, self.positions)
        self.widen(columns)

    def put(self, row: int, column: int, value: Any, code: str) -> None:
        sheet, kind = self.worksheet, type(value)
        if isinstance(value, str):
            # XlsxWriter misses an escape whose last `_` begins the next one.
            if "_x" in value and re.search(EXCEL_CHAINED_ESCAPE, value):
                raise BadValue(f"Excel would read {value[:50]!r} as other characters")
            sheet.write_string(row, column, value)
        elif kind is bool:
            sheet.write_boolean(row, column, value)
        elif isinstance(value, datetime):
            sheet.write_datetime(row, column, value, self.book.style(code))
        else:
            number = (value or 0) if code else AllDigits(value)  # No decimal is -0.
            sheet.write_number(row, column, number, self.book.style(code))
