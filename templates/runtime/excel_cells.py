"""Giving a sheet's cells their types. An empty cell is the empty text."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import python_calamine

from .cells import CellParser, raw_text, read_cell
from .column_parser import ColumnParser
from .decimals import round_half_up
from .excel_layout import EXCEL_TOO_LONG
from .failure import BadValue
from .unreadable import UnreadableCell

# Below this, digits after the 15th are far enough behind the mark to be noise.
EXCEL_NOISE_LIMIT = 1e12
# Calamine gives this day for Excel's 29 February 1900 too.
EXCEL_DOUBTFUL_DAY = date(1900, 2, 28)


def shown_cell(cell: Any) -> str:
    """As Excel shows it with no format, or in ISO's way."""
    if type(cell) is float:
        text = f"{cell + 0:.15g}"
        is_long = abs(cell) >= EXCEL_NOISE_LIMIT and float(text) != cell
        return format(Decimal(repr(cell) if is_long else text).normalize(), "f")
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours:02}{str(rest)[1:]}"
    return cell.value if isinstance(cell, python_calamine.CellError) else raw_text(cell)


def sure_number(cell: float) -> str:
    text = shown_cell(cell)
    if abs(cell) >= EXCEL_TOO_LONG or float(text) != float(f"{cell:.15g}"):
        raise BadValue(
            f"the number {text} has more than the 15 digits that Excel keeps; "
            "store it as text, or read it as a float"
        )
    return text


def untyped_cell(cell: Any) -> Any:
    if isinstance(cell, python_calamine.CellError):
        raise BadValue(f"the cell holds the error {cell.value}")
    if isinstance(cell, UnreadableCell):
        raise BadValue(cell.reason)
    if cell == EXCEL_DOUBTFUL_DAY:
        raise BadValue(f"{cell} may be Excel's 29 February 1900, which never was")
    if type(cell) is float and cell.is_integer() and abs(cell) < EXCEL_TOO_LONG:
        return int(cell)
    if isinstance(cell, date) or type(cell) in (int, float, bool):
        return cell
    return shown_cell(cell) or None


def serial_moment(serial: float, system: str | None) -> datetime:
    if not system:
        remedy = 'format the cell as one, or say serial_dates="1900"'
        raise BadValue(f"{shown_cell(serial)} is a number, not a date; {remedy}")
    start, first = (
        (datetime(1904, 1, 1), 0) if system == "1904" else (datetime(1899, 12, 30), 61)
    )
    if not first <= serial < (datetime.max - start).days + 1:
        raise BadValue(f"{shown_cell(serial)} is not the number of a date")
    return start + timedelta(milliseconds=round(serial * 86_400_000))


class ExcelParser(CellParser):
    serial_dates: str | None = None
    rounds = False
    blank_errors = False
    date_text: Any = None  # What writes a date for a `str` column.

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        self.as_text = False
        if self.kind.name == "dynamic":
            return cells, {}
        found = set(map(type, cells))
        if found == {str} and self.kind.name != "object":
            return ColumnParser.parse_column(self, cells)
        has_gaps = str in found and self.kind.optional and len(found) == 2
        filled = [it for it in cells if it != ""] if has_gaps else cells
        values = self.all_alike(filled, set(map(type, filled)) if has_gaps else found)
        if values is None:
            return self.parse_cells(cells)
        if has_gaps:
            pending = iter(values)
            values = [None if it == "" else next(pending) for it in cells]
        return values, {}

    def all_alike(self, cells: Sequence[Any], found: set[type]) -> Sequence[Any] | None:
        """The values, or None if a cell needs a closer look."""
        name = self.kind.name
        if (name, found) in (("bool", {bool}), ("datetime", {datetime})):
            return cells
        if name == "date" and found == {date} and min(cells) > EXCEL_DOUBTFUL_DAY:
            return cells
        if not found <= {float, int} or not cells:
            return None
        if name == "float":
            return list(map(float, cells)) if self.fits(cells) else None
        if not sum(map(abs, cells)) < EXCEL_NOISE_LIMIT * len(cells):
            return None
        largest = max(map(abs, cells))
        if name in ("int", "str") and largest < EXCEL_TOO_LONG:
            whole = list(map(int, cells))
            if whole == list(cells):
                return whole if name == "int" else list(map(str, whole))
        elif name.startswith("decimal") and largest < EXCEL_NOISE_LIMIT:
            return self.kind.parse_plain(list(map("%.15g".__mod__, cells)))
        return None

    def read_one(self, cell: Any) -> Any:
        if self.blank_errors and isinstance(cell, python_calamine.CellError):
            cell = ""
        kind, value = self.kind, untyped_cell(cell)
        if self.date_text and kind.name == "str" and isinstance(value, date):
            return self.date_text(value)
        if kind.name == "object":
            return value
        if type(value) not in (int, float):
            if value is None:
                return kind.read("")
            return read_cell(kind, value, self.respell)
        if kind.name in ("date", "datetime"):
            return self.number_as_date(value)
        if kind.name == "float":
            return kind.fit(value)
        text = sure_number(float(value))
        scale = 0 if kind.name == "int" else getattr(kind, "scale", None)
        if self.rounds and scale is not None:
            text = f"{round_half_up(Decimal(text), scale):f}"
        return kind.read(text)

    def number_as_date(self, number: float) -> Any:
        """Its digits may spell a date, as 20240131 does."""
        if not self.serial_dates:
            with suppress(BadValue):
                return self.kind.read(shown_cell(number))
        return read_cell(self.kind, serial_moment(number, self.serial_dates))
