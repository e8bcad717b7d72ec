"""What a cell holds for each value. One that Excel would change is written as text."""

from __future__ import annotations

import math
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from .cells import raw_text
from .dates import midnight
from .excel_layout import EXCEL_TOO_LONG
from .failure import BadValue
from .values import ValueType

CELL_CHARACTERS = 32_767
# Before this day, spreadsheet programs disagree about a date's number or have none.
EXCEL_FIRST_MOMENT = datetime(1900, 3, 1)
EXCEL_DATE_FIELDS = {"EEEE": "dddd", "EEE": "ddd", "a": "AM/PM", "SSS": "000"}


def excel_date_format(parts: list[tuple[str, str]]) -> str:
    codes = []
    for field, literal in parts:
        if field and field[0] not in "yMdHhmsSEa":
            return ""  # Excel has no code for it, and shows the date as ISO.
        code = EXCEL_DATE_FIELDS.get(field[:3] if "S" in field else field)
        codes.append(code or field.lower() or re.sub(r"(?s)(.)", r"\\\1", literal))
    # Excel knows a fraction only as `.000`, directly after the seconds.
    return re.sub(r"s(?:\\.)?000", "s.000", "".join(codes))


def checked_cell_text(text: str) -> str:
    try:
        length = len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
    except UnicodeError:
        raise BadValue(f"{text[:50]!r} is not valid Unicode") from None
    if length > CELL_CHARACTERS:
        limit = f"a cell holds {CELL_CHARACTERS:,}"
        raise BadValue(f"{text[:50]!r}... has {length:,} characters, and {limit}")
    return text


class CellMaker:
    """Gives a column's value as a text, a bool, a number or a moment, with its format."""

    def __init__(self, kind: ValueType) -> None:
        self.kind = getattr(kind, "as_read", None) or kind
        self.pattern = getattr(self.kind, "pattern", None)
        self.date_format = self.pattern and excel_date_format(self.pattern.parts)
        self.text = kind.text

    def __call__(self, value: Any) -> tuple[Any, str]:
        if isinstance(value, str):
            return checked_cell_text(value), ""
        if isinstance(value, bool):
            return value, ""
        if isinstance(value, float) and math.isfinite(value):
            is_single = hasattr(self.kind, "single")
            return float(self.text(value)) if is_single else value, ""
        if isinstance(value, int) and abs(value) < EXCEL_TOO_LONG:
            return value, "0"  # Otherwise 12 digits show as 1.23457E+11.
        if isinstance(value, Decimal) and abs(value) < EXCEL_TOO_LONG:
            places = -int(value.as_tuple().exponent)
            if Decimal(f"{float(value):.15g}") == value and places <= 30:
                return float(value), f"0.{'0' * places}".rstrip(".")
        if isinstance(value, date) and (cell := self.date_cell(value)):
            return cell
        text = raw_text(value) if isinstance(value, (list, dict)) else self.text(value)
        return checked_cell_text(text), ""

    def date_cell(self, value: date) -> tuple[datetime, str] | None:
        if not isinstance(value, datetime):
            moment, code = midnight(value), "yyyy-mm-dd"
        elif value.tzinfo:
            return None
        else:
            moment, code = value, "yyyy-mm-dd hh:mm:ss"
            if finer := value.microsecond % 1000:
                if not self.pattern or "SSSSSS" in self.pattern.pattern:
                    return None
                moment -= timedelta(microseconds=finer)  # The pattern leaves them out.
        if moment < EXCEL_FIRST_MOMENT:
            return None
        return moment, self.date_format or code
