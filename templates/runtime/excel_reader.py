"""Reading the sheets of a workbook as typed rows."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from .column_parser import ColumnParser
from .dynamic import dynamic_column, is_dynamic
from .excel_cells import ExcelParser, shown_cell, untyped_cell
from .excel_file import ExcelFile, stripped_cells
from .excel_layout import SHEET_ROWS, column_index, column_letters, find_sheet_header
from .failure import BadValue
from .flow import BATCH_ROWS, FlowScope
from .headers import HEADER_LINES
from .table_reader import BadRow, Block, TableReader
from .values import ObjectType, ValueType

# A row's line is its number, plus this for each sheet before its own.
SHEET_STRIDE = 2 * SHEET_ROWS
NumberedRows = Iterator[tuple[int, list["Any"]]]


class ExcelReader(TableReader):
    parser = ExcelParser

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        numbers: Any = None,
        sheet: object = None,
        sheet_pattern: str | None = None,
        all_sheets: bool = False,
        sheet_column: str | None = None,
        header: bool = True,
        skip: int = 0,
        footer: int = 0,
        limit: int | None = None,
        first_column: object = None,
        last_column: object = None,
        stop_at_empty_row: bool = False,
        keep_empty: bool = False,
        join_sheets: bool = False,
        trim: bool = False,
        serial_dates: str | None = None,
        round_numbers: bool = False,
        blank_errors: bool = False,
        date_text: Any = None,
    ) -> None:
        super().__init__(flow, component, columns, numbers=numbers)
        self.file = ExcelFile(flow, component, file)
        self.is_search = all_sheets or sheet_pattern is not None
        with self.file.blamed():
            self.sheets = self.file.choose(sheet, ".*" if all_sheets else sheet_pattern)
            self.left = 0 if first_column is None else column_index(first_column)
            self.right = None if last_column is None else column_index(last_column) + 1
            if self.right is not None and self.right <= self.left:
                raise BadValue("last_column is before first_column")
        self.has_first_column = first_column is not None
        self.sheet_column, self.header, self.trim = sheet_column, header, trim
        self.skip, self.footer = max(skip, 0), footer
        self.remaining = limit if limit is None else max(limit, 0)
        self.stop_at_empty_row, self.join_sheets = stop_at_empty_row, join_sheets
        self.keep_empty = keep_empty and not stop_at_empty_row
        self.serial_dates, self.round_numbers = serial_dates, round_numbers
        self.blank_errors, self.date_text = blank_errors, date_text
        self.rest = next((it for it in columns if is_dynamic(columns[it])), None)
        self.names = [it for it in columns if it not in (sheet_column, self.rest)]
        # For each sheet so far, where its named columns are, counted from `left`.
        self.layouts: list[dict[str, int]] = []

    def parsers(self, names: Sequence[str]) -> dict[str, ColumnParser]:
        parsers: dict[str, Any] = super().parsers(names)
        for parser in parsers.values():
            parser.serial_dates, parser.rounds = self.serial_dates, self.round_numbers
            parser.blank_errors, parser.date_text = self.blank_errors, self.date_text
        return parsers

    def place(self, line: int, column: str = "") -> str:
        return f"{self.file.name}, {self.place_in_book(line, column)}"

    def place_in_book(self, line: int, column: str) -> str:
        at, row = divmod(line, SHEET_STRIDE)
        position = self.layouts[at].get(column)
        if position is None:
            return f"sheet {self.sheets[at]!r}, row {row}"
        return f"sheet {self.sheets[at]!r}, cell {self.letters(position)}{row}"

    def letters(self, position: int) -> str:
        return column_letters(self.left + position)

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        texts = [it if isinstance(it, dict) else shown_cell(it) for it in bad.fields]
        message = f"{bad.message} ({self.place_in_book(bad.line, bad.column)})"
        return (*texts, bad.code, message, bad.line % SHEET_STRIDE)

    def blocks(self) -> Iterator[Block]:
        for at, sheet in enumerate(self.sheets):
            if self.remaining == 0:
                return
            self.layouts.append({})
            with self.file.blamed(sheet):
                rows = islice(self.table_rows(sheet), self.remaining)
            while batch := list(islice(rows, BATCH_ROWS)):
                if self.remaining:
                    self.remaining -= len(batch)
                yield self.block(batch, at)

    def table_rows(self, sheet: str) -> NumberedRows:
        """Find the sheet's columns, and give the filled rows under them."""
        cells, first_used, width = self.file.sheet_rows(sheet)
        if not width and (self.is_search or not self.header):
            return iter(())
        width = max(0, min(width, self.right or width) - self.left)
        if self.left or self.right:
            cells = (row[self.left : self.right] for row in cells)
        empty = [""] * width
        numbered = enumerate(map(stripped_cells, cells) if self.trim else cells, 1)
        rows: NumberedRows = islice(numbered, self.skip, None)
        if not self.keep_empty:
            rows = (it for it in rows if it[1] != empty)
        if self.join_sheets:
            self.skip = 0
        if self.header:
            self.lay_out(*self.header_of(rows))
        elif first_used and not self.has_first_column:
            remedy = f'say first_column="{column_letters(first_used)}", or "A"'
            raise BadValue(f"column A is empty, so positions are in doubt; {remedy}")
        else:
            titles = list(map(self.letters, range(width)))
            self.lay_out(titles, range(len(self.names)))
        if self.stop_at_empty_row:
            rows = until_empty_row(rows)
        has_footer = self.footer > 0 and (
            sheet == self.sheets[-1] or not self.join_sheets
        )
        return without_footer_rows(rows, self.footer) if has_footer else rows

    def header_of(self, rows: NumberedRows) -> tuple[list[str], list[int]]:
        top = (
            (number, [shown_cell(it).strip() for it in row])
            for number, row in islice(rows, HEADER_LINES)
        )
        try:
            return find_sheet_header(top, self.names)
        except BadValue as error:
            hint = f"see the options header, skip and sheet ({self.file.worksheets()})"
            raise BadValue(f"{error}; {hint}") from None

    def lay_out(self, titles: list[str], positions: Sequence[int]) -> None:
        layout = self.layouts[-1] = dict(zip(self.names, positions))
        others = [at for at in range(len(titles)) if at not in positions]
        self.undeclared: list[str] = []
        # Columns that must be empty, as their values would be lost or misplaced.
        self.unwanted = [] if self.header or self.right else others
        if self.rest:
            self.unwanted = [at for at in others if not titles[at]]
            for at in filter(titles.__getitem__, others):
                if layout.setdefault(titles[at], at) != at:
                    raise BadValue(f"the header has {titles[at]} twice")
                self.undeclared.append(titles[at])
                self.flow.dynamic_types[titles[at]] = ObjectType(optional=True)

    def block(self, batch: list[tuple[int, list[Any]]], sheet: int) -> Block:
        numbers, rows = zip(*batch)
        lines = [sheet * SHEET_STRIDE + it for it in numbers] if sheet else numbers
        cells, blank = list(zip(*rows)), ("",) * len(rows)
        named: dict[Any, Sequence[Any]] = {
            name: cells[at] if at < len(cells) else blank
            for name, at in self.layouts[sheet].items()
        }
        faults: dict[int, tuple[str, str, str]] = {}
        for position in self.unwanted:
            if cells[position] != blank:
                faults.update(self.stray_cells(cells[position], position))
        if self.rest:
            values = [untyped_cells(named[it], it, faults) for it in self.undeclared]
            named[self.rest] = dynamic_column(self.undeclared, values, len(rows))
        named[self.sheet_column] = [self.sheets[sheet]] * len(rows)
        fields = [named[name] for name in self.columns]
        if not faults:
            return fields, lines, []
        bad = [
            BadRow(lines[at], [it[at] for it in fields], *faults[at]) for at in faults
        ]
        kept = [at for at in range(len(rows)) if at not in faults]
        fields = [[column[at] for at in kept] for column in fields]
        return fields, [lines[at] for at in kept], bad

    def stray_cells(
        self, cells: Sequence[Any], position: int
    ) -> Iterator[tuple[int, tuple[str, str, str]]]:
        why = "has no name in the header" if self.header else "is beyond the schema"
        for at, cell in enumerate(cells):
            if cell != "":
                message = f"{shown_cell(cell)!r} is in column {self.letters(position)}"
                message += f", which {why}; see the options skip and last_column"
                yield at, ("FIELD_COUNT", message, "")


def untyped_cells(
    cells: Sequence[Any], name: str, faults: dict[int, tuple[str, str, str]]
) -> list[Any]:
    values = []
    for at, cell in enumerate(cells):
        try:
            values.append(untyped_cell(cell))
        except BadValue as error:
            values.append(shown_cell(cell))
            faults.setdefault(at, ("BAD_VALUE", f"{name}: {error}", name))
    return values


def until_empty_row(rows: NumberedRows) -> NumberedRows:
    previous = 0
    for number, row in rows:
        if previous and number > previous + 1:
            return
        previous = number
        yield number, row


def without_footer_rows(rows: NumberedRows, height: int) -> NumberedRows:
    """The footer ends at the last filled row, and counts the empty rows in it."""
    held: deque[tuple[int, list[Any]]] = deque()
    for row in rows:
        held.append(row)
        while held[0][0] + height <= row[0]:
            yield held.popleft()
