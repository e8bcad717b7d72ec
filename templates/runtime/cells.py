"""Reading values that already have a type: a database's, a spreadsheet's, JSON's."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any

from .column_parser import ColumnParser
from .dates import midnight, parse_any_date, parse_any_datetime
from .failure import BadValue
from .table_reader import BadRow, TableReader
from .values import ValueType, object_text

CELL_TYPES = {
    "str": str,
    "int": int,
    "float": float,
    "bool": bool,
    "bytes": bytes,
    "date": date,
    "datetime": datetime,
}
# So many digits of a float are sure; those after them may be binary noise.
SURE_DIGITS = 15


def read_cell(kind: ValueType, cell: Any, respell: Any = None) -> Any:
    """The cell's value in this type. Nothing is rounded or dropped to make it fit."""
    if kind.name in ("object", "dynamic"):
        return cell
    if cell is None:
        if kind.optional:
            return None
        raise BadValue(f"there is no value, and the type {kind.name} has no '?'")
    if isinstance(cell, str):
        if kind.name == "str":
            return cell
        return kind.read(respell(cell) if respell else cell)
    if isinstance(cell, date) and kind.name in ("date", "datetime"):
        if type(cell) is date:
            return cell if kind.name == "date" else midnight(cell)
        parse = parse_any_date if kind.name == "date" else parse_any_datetime
        return parse(cell.isoformat())
    if isinstance(cell, (bytes, bytearray, memoryview)):
        return bytes(cell) if kind.name == "bytes" else read_cell(kind, utf8_text(cell))
    if isinstance(cell, (list, dict)) and kind.name != "str":
        raise BadValue(f"{raw_text(cell)[:200]} is not of type {kind.name}")
    if kind.name in ("date", "datetime") and not hasattr(kind, "pattern"):
        is_day = isinstance(cell, (int, float)) and 10_000_101 <= cell <= 99_991_231
        if not is_day:
            raise BadValue(f"{raw_text(cell)} is not of type {kind.name}")
    return kind.read(cell_text(kind, cell))


def utf8_text(cell: Any) -> str:
    try:
        return str(cell, "utf-8")
    except UnicodeError:
        raise BadValue("the bytes are not UTF-8 text") from None


def cell_text(kind: ValueType, cell: Any) -> str:
    """A number or the like, spelt as a field of this type would be."""
    is_fraction = isinstance(cell, (float, Decimal)) and math.isfinite(cell)
    if is_fraction and kind.name in ("int", "bool", "date", "datetime"):
        return str(int(cell)) if cell == int(cell) else str(cell)
    scale = getattr(kind, "scale", None)
    if isinstance(cell, float) and scale is not None:
        is_sure = abs(cell) < 10 ** (SURE_DIGITS - scale)
        return f"{cell:.{SURE_DIGITS}g}" if is_sure else repr(cell)
    return raw_text(cell)


def raw_text(cell: Any) -> str:
    if isinstance(cell, (list, dict)):
        import json

        return json.dumps(cell, ensure_ascii=False, default=object_text)
    if isinstance(cell, (bytes, bytearray, memoryview)):
        return str(cell, "utf-8", "backslashreplace")
    return "" if cell is None else object_text(cell)


class CellParser(ColumnParser):
    """Takes a whole column at once where its cells are all of one kind."""

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        kind, self.as_text = self.kind, False
        if kind.name in ("object", "dynamic"):
            return cells, {}
        found = set(map(type, cells))
        has_none = type(None) in found
        found.discard(type(None))
        if found == {int, float} and kind.name.startswith("decimal"):
            found = {float}  # SQLite keeps 2.00 as an int, beside the float 2.5.
        if len(found) <= 1 and (kind.optional or not has_none):
            filled = [it for it in cells if it is not None] if has_none else cells
            if not found or (
                found == {CELL_TYPES.get(kind.name)} and self.fits(filled)
            ):
                return cells, {}
            if texts := self.all_texts(found.pop(), cells):
                values, faults = super().parse_column(texts)
                if not faults:
                    return values, faults
                return self.parse_at(faults, cells, list(values))
        return self.parse_cells(cells)

    def fits(self, cells: Sequence[Any]) -> bool:
        if self.kind.name == "int":
            return bool(-(2**63) <= min(cells) and max(cells) < 2**63)
        if self.kind.name == "datetime":
            return not any(map(attrgetter("tzinfo"), cells))
        if hasattr(self.kind, "single"):  # Each must be rounded.
            return False
        return self.kind.name != "float" or math.isfinite(sum(cells))

    def all_texts(self, found: type, cells: Sequence[Any]) -> Sequence[str] | None:
        if found is str:
            return [it or "" for it in cells] if self.kind.optional else cells
        if found in (int, float, Decimal) and self.kind.numeric and not self.respell:
            if self.kind.optional:
                return ["" if it is None else str(it) for it in cells]
            return list(map(str, cells))
        return None

    def parse_cells(self, cells: Sequence[Any]) -> tuple[Sequence[Any], dict[int, str]]:
        return self.parse_at(range(len(cells)), cells, [None] * len(cells))

    def parse_at(
        self, places: Iterable[int], cells: Sequence[Any], values: list[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        """Fill in the values at these places, one by one."""
        faults = {}
        for at in places:
            try:
                values[at] = self.read_one(cells[at])
            except BadValue as error:
                faults[at] = str(error)
        return values, faults

    def read_one(self, cell: Any) -> Any:
        return read_cell(self.kind, cell, self.respell)


class CellReader(TableReader):
    """Its blocks hold typed cells, in which None and the empty text differ."""

    parser: type[ColumnParser] = CellParser

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        pairs = zip(self.columns.values(), bad.fields)
        bad.fields = [it if k.name == "dynamic" else raw_text(it) for k, it in pairs]
        return super().reject(bad)
