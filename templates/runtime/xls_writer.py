"""Writing workbooks in the format of Excel 97 to 2003."""

from __future__ import annotations

from typing import Any

import xlwt

from .excel_writer import SheetWriter, WorkbookFile
from .flow import FlowScope


class XlsFile(WorkbookFile):
    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        super().__init__(flow, component, name)
        self.workbook = xlwt.Workbook(encoding="utf-8")
        self.styles: dict[str, Any] = {}

    def style(self, code: str) -> Any:
        if code not in self.styles:
            self.styles[code] = xlwt.easyxf(num_format_str=code or "General")
        return self.styles[code]

    def finish(self) -> None:
        for writer in self.writers:
            for column, width in writer.column_widths():
                writer.worksheet.col(column).width = 256 * width
        with self.blamed():
            self.workbook.save(self.stream)


class XlsWriter(SheetWriter):
    book_type = XlsFile
    most_rows = 65_536
    most_columns = 256

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **{**options, "check_name": False})
        self.worksheet = self.book.workbook.add_sheet(self.sheet)
        self.positions = range(self.left, self.left + len(self.columns))
        if self.header:
            for column, name in zip(self.positions, self.columns):
                self.put(self.top, column, name, "")
            self.top += 1

    def write_columns(self, columns: list[list[Any]]) -> None:
        self.put_rows(columns, self.top + self.row_count, self.positions)
        self.widen(columns)

    def put(self, row: int, column: int, value: Any, code: str) -> None:
        self.worksheet.write(row, column, value, self.book.style(code))
