"""Adding to a workbook that may exist. It is loaded, changed and replaced, under a lock."""

from __future__ import annotations

import fcntl
import os
import re
import warnings
import zlib
from typing import Any
from zipfile import ZipFile

import openpyxl

from .cells import raw_text
from .excel_archive import BROKEN_WORKBOOK, check_unpacked_size
from .excel_layout import column_letters, find_sheet_header
from .excel_values import checked_cell_text
from .excel_writer import SheetWriter, WorkbookFile
from .failure import BadValue, JobFailure
from .headers import HEADER_LINES

# The parts that openpyxl keeps, and those that are only caches or printer settings.
EDITABLE_WORKBOOK_PARTS = (
    r".*/|.*\.rels|\[Content_Types\]\.xml|docProps/.*"
    r"|xl/(workbook|styles|sharedStrings|calcChain)\.xml"
    r"|xl/(worksheets|theme|tables|persons|printerSettings)/[^/]*"
)
EXCEL_ESCAPED = r"_(?=x[0-9A-Fa-f]{4})|[\x00-\x08\x0b-\x1f\ufffe\uffff]"


class EditedWorkbookFile(WorkbookFile):
    is_locked = False

    def lock(self) -> None:
        """Until the flow ends, so that no other run adds to the file being replaced."""
        path = self.beside(f"lock-{zlib.crc32(os.fsencode(self.path)):08x}")
        while not self.is_locked:
            stream = self.flow.cleanup.enter_context(open(path, "ab"))  # noqa: SIM115
            fcntl.flock(stream, fcntl.LOCK_EX)
            if os.fstat(stream.fileno()).st_nlink:  # Else its last holder removed it.
                self.is_locked = True
                self.flow.cleanup.callback(os.remove, path)

    def finish(self) -> None:
        # In one order for all flows, so that none waits for another in a circle.
        for file in sorted(self.flow.files, key=lambda it: it.path):
            if isinstance(file, EditedWorkbookFile):
                file.attempt(file.lock)
        with self.blamed():
            workbook = self.load()
            for writer in self.writers:
                writer.edit(workbook)
            workbook.calculation.fullCalcOnLoad = True
            workbook.save(self.stream)

    def load(self) -> Any:
        if self.direct or not os.path.exists(self.path):
            workbook = openpyxl.Workbook()
            workbook.remove(workbook.active)
            return workbook
        try:
            with open(self.path, "rb") as stream:
                check_editable(ZipFile(stream))
                return load_whole_workbook(stream)
        except BROKEN_WORKBOOK as error:
            problem = f"it is not a sound xlsx workbook ({error})"
        except BadValue as error:
            problem = f"{error}; write to another file"
        raise JobFailure(f"cannot add to {self.name}: {problem}", self.component)


def check_editable(archive: ZipFile) -> None:
    check_unpacked_size(archive)
    names = archive.namelist()
    if lost := [it for it in names if not re.fullmatch(EDITABLE_WORKBOOK_PARTS, it)]:
        kinds = "charts, images, comments, macros, pivot tables or the like"
        raise BadValue(f"its {kinds} would be lost ({', '.join(lost[:3])})")
    texts = "xl/sharedStrings.xml"
    if texts in names and b"x005F_" in archive.read(texts):
        raise BadValue("a text in it that is spelt like _x000D_ would change")


def load_whole_workbook(stream: Any) -> Any:
    """Of what it drops from a sheet, such as sparklines, openpyxl only warns."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        workbook = openpyxl.load_workbook(stream, rich_text=True)
    for warning in caught:
        if warning.category is UserWarning and "default" not in str(warning.message):
            raise BadValue(f"part of it would be lost ({warning.message})")
    for sheet in workbook:
        for cell in filled_cells(sheet):
            if type(cell.value) in (int, float):
                set_number(cell, cell.value)
    return workbook


def filled_cells(sheet: Any) -> list[Any]:
    # Its public iterators would create every cell up to the furthest formatted one.
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def set_number(cell: Any, number: float) -> None:
    """Given a number, openpyxl writes 16 digits, and some need 17."""
    cell.value = repr(number)
    cell.data_type = "n"


class ExcelEditor(SheetWriter):
    book_type = EditedWorkbookFile

    def __init__(self, *arguments: Any, mode: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.mode = mode
        self.held: list[list[Any]] = [[] for _ in self.columns]

    def write_columns(self, columns: list[list[Any]]) -> None:
        self.widen(columns)
        for held, values in zip(self.held, columns):
            held += values

    def edit(self, workbook: Any) -> None:
        self.worksheet = self.chosen_sheet(workbook)
        positions = list(range(self.left, self.left + len(self.columns)))
        cells = filled_cells(self.worksheet)
        if cells and self.mode == "write_cells":
            bottom = self.top + self.header + self.row_count
            for cell in cells:
                if self.top < cell.row <= bottom and cell.column - 1 in positions:
                    cell.value = None
            self.put_header(positions)
        elif cells:
            bottom = max(cell.row for cell in cells)
            self.top = max(self.top, bottom)
            positions = self.header_positions(cells) if self.header else positions
            self.extend_tables(bottom, positions[0])
        else:
            self.start_sheet(positions)
        self.put_rows(self.held, self.top, positions)

    def chosen_sheet(self, workbook: Any) -> Any:
        for at, name in enumerate(workbook.sheetnames):
            if name.casefold() == self.sheet.casefold():
                if self.mode in ("add_rows", "write_cells"):
                    return workbook[name]
                if self.mode == "add_sheet":
                    remedy = 'say mode="replace_sheet" or "add_rows"'
                    raise self.failure(f"the sheet exists already; {remedy}")
                del workbook[name]
                return workbook.create_sheet(name, at)
        return workbook.create_sheet(self.sheet)

    def start_sheet(self, positions: list[int]) -> None:
        for column, width in self.column_widths():
            self.worksheet.column_dimensions[column_letters(column)].width = width
        self.put_header(positions)

    def put_header(self, positions: list[int]) -> None:
        if self.header:
            for column, name in zip(positions, self.columns):
                self.put(self.top, column, name, "")
                cell = self.worksheet.cell(self.top + 1, column + 1)
                cell.font = openpyxl.styles.Font(name="Calibri", size=11, bold=True)
            self.top += 1

    def header_positions(self, cells: list[Any]) -> list[int]:
        numbers = sorted({cell.row for cell in cells})[:HEADER_LINES]
        rows = (
            (number, [raw_text(cell.value) for cell in self.worksheet[number]])
            for number in numbers
        )
        try:
            return find_sheet_header(rows, list(self.columns))[1]
        except BadValue as error:
            raise self.failure(
                f"{error}; to add by position say header=False"
            ) from None

    def extend_tables(self, bottom: int, column: int) -> None:
        """A table takes in the rows directly under it, as when they are typed."""
        for table in self.worksheet.tables.values():
            area = openpyxl.worksheet.cell_range.CellRange(table.ref)
            is_above = (
                area.max_row == bottom and area.min_col <= column + 1 <= area.max_col
            )
            if is_above and not table.totalsRowCount:
                area.expand(down=self.row_count)
                table.ref = area.coord
                if table.autoFilter:
                    table.autoFilter.ref = area.coord

    def put(self, row: int, column: int, value: Any, code: str) -> None:
        cell = self.worksheet.cell(row + 1, column + 1)
        if isinstance(cell, openpyxl.cell.MergedCell):
            raise BadValue("the cell is merged with another")
        if code and cell.number_format == "General":
            cell.number_format = code
        if isinstance(value, str):
            escaped = re.sub(EXCEL_ESCAPED, lambda it: f"_x{ord(it[0]):04X}_", value)
            cell.value = checked_cell_text(escaped)
            cell.data_type = "s"  # Not a formula or an error, whatever it looks like.
        elif isinstance(value, float):
            set_number(cell, value)
        else:
            cell.value = value
