"""Finds a column's type from its texts, by the readers' own parsers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any

from tjc.ir import types
from tjc.ir.types import MOST_DIGITS, Kind, Type
from tjc.runtime import (
    column_parser,
    date_patterns,
    dates,
    decimals,
    failure,
    numbers,
    values,
)

Marks = tuple[str, str]  # The decimal mark, and the one between thousands.
PLAIN: Marks = (".", "")
MARKS = (PLAIN, (",", ""), *product(".,", " '"), (".", ","), (",", "."))
_MOST_MISFITS = 3  # With more kinds of other text, a column is simply text.
_SPARE_DIGITS = 2
_NINES = str.maketrans("012345678", "9" * 9)
_TIMES = ("", " HH:mm", " HH:mm:ss", " H:mm", " H:mm:ss", " h:mm a", " h:mm:ss a")
# By the order of their parts; the first of a kind that fits is taken.
_DAYS = {
    "day first": "dd/MM/y d/M/y dd.MM.y d.M.y dd-MM-y d-M-y dd-MMM-y d-MMM-y",
    "month first": "MM/dd/y M/d/y MM-dd-y M-d-y",
}


def value_type(kind: Type) -> Any:
    """The support object that reads it."""
    if kind.pattern:
        dated = getattr(date_patterns, f"Patterned{kind.kind.title()}Type")
        return dated(kind.pattern, kind.optional)
    if kind.scale is not None:
        return decimals.ScaledDecimalType(kind.precision, kind.scale, kind.optional)
    home = dates if kind.temporal else numbers if kind.numeric else values
    return getattr(home, f"{kind.kind.title()}Type")(kind.optional)


@cache
def _candidates() -> list[tuple[Type, str]]:
    """Types other than numbers, best first, each with its order of day and month."""
    found = [(types.BOOL, ""), (types.DATE, ""), (types.DATETIME, "")]
    days = [
        (day.replace("y", year), order)
        for order, patterns in _DAYS.items()
        for day in patterns.split()
        for year in ("yyyy", "yy")
    ]
    days += [(f"yy{mark}MM{mark}dd", "year first") for mark in "/-"]
    for (day, order), time in product(days, _TIMES):
        kind = types.DATETIME if time else types.DATE
        found.append((replace(kind, pattern=day + time), order))
    return found


@dataclass
class _Reading:
    """How well the column's texts fit one way of reading them."""

    misfits: set[str] = field(default_factory=set)
    fits: int = 0
    whole_digits: int = 0
    scale: int = 0
    has_exponent: bool = False

    @property
    def is_hopeless(self) -> bool:
        return len(self.misfits) > _MOST_MISFITS

    def add_numbers(self, shapes: dict[str, str], marks: Marks) -> None:
        respell = numbers.NumberMarks(*marks)
        for shape, text in shapes.items():
            plain = ""
            with suppress(failure.BadValue):
                plain = respell(shape)
            # `12E4` is more often a code than a number, and `+4930` a telephone's.
            found = re.fullmatch(r"-?(9*)(?:\.(9+)([eE]9+)?)?([eE][+-]9+)?", plain)
            if not found or not (found[1] or found[2]):
                self.misfits.add(text)
                if self.is_hopeless:
                    return
                continue
            self.fits += 1
            self.whole_digits = max(self.whole_digits, len(found[1]))
            self.scale = max(self.scale, len(found[2] or ""))
            self.has_exponent |= bool(found[3] or found[4])

    def add_values(self, texts: list[str], kind: Type) -> None:
        parser = column_parser.ColumnParser(value_type(kind), False, None, 0)
        for part in (texts[:8], texts[8:]):  # Most kinds fail at once.
            if part and not self.is_hopeless:
                faults = parser.parse_column(part)[1]
                self.misfits.update(part[at] for at in faults)
                self.fits += len(part) - len(faults)


class ColumnSurvey:
    def __init__(self, is_sheet: bool) -> None:
        self.is_sheet = is_sheet
        self.has_gaps = self.is_filled = self.has_leading_zero = False
        self.numbers = {it: _Reading() for it in MARKS}
        self.others = {it: _Reading() for it in _candidates()}

    def add(self, texts: Sequence[str], are_numbers: bool = False) -> None:
        """The numbers in a sheet's cells have no marks but a point."""
        distinct = dict.fromkeys(map(str.strip, texts))
        self.has_gaps |= distinct.pop("", False) is None
        if not (filled := list(distinct)):
            return
        self.is_filled = True
        if live := [it for it in self.numbers.items() if not it[1].is_hopeless]:
            # Numbers of one shape are read alike, and there are few shapes.
            shapes = {it.translate(_NINES): it for it in filled}
            zero = re.search(r"(?m)^-?0[0-9]", "\n".join(filled))
            self.has_leading_zero |= bool(zero)
            for marks, reading in live:
                reading.add_numbers(shapes, PLAIN if are_numbers else marks)
        for (kind, _), reading in self.others.items():
            reading.add_values(filled, kind)
        self.others = {k: it for k, it in self.others.items() if not it.is_hopeless}

    def is_number(self, marks: Marks) -> bool:
        return self.is_filled and not self.numbers[marks].misfits

    def is_read_alike(self, first: Marks, second: Marks) -> bool:
        return self.numbers[first] == self.numbers[second]

    def proposed(self, marks: Marks, rival: Marks | None) -> tuple[Type, str]:
        """The type and a remark. `rival` marks would fit the file as well."""
        if not self.is_filled:
            return types.STR.or_none(), "always empty"
        kind, remark = (
            self._number(marks, rival) if self.is_number(marks) else self._other()
        )
        return kind.or_none(self.has_gaps), remark

    def _fitting(self) -> Iterator[tuple[Type, str]]:
        return (it for it, reading in self.others.items() if not reading.misfits)

    def _number(self, marks: Marks, rival: Marks | None) -> tuple[Type, str]:
        found, remark = self.numbers[marks], ""
        digits = found.whole_digits + found.scale
        if self.has_leading_zero:
            return types.STR, "text, to keep its leading zeros"
        if rival and not self.is_read_alike(marks, rival):
            mark = marks[0] if found.scale else marks[1]
            return types.STR, (
                f'a number, but "{mark}" may mark decimals or thousands: '
                "give it a type, and the reader `decimal_mark` or `thousands`"
            )
        if found.has_exponent or (self.is_sheet and (digits > 15 or found.scale > 6)):
            return types.FLOAT, ""
        if digits > (MOST_DIGITS if found.scale else 18):
            return types.STR, "too long for a number"
        if found.scale:
            whole = max(found.whole_digits + _SPARE_DIGITS, 10 - found.scale)
            return types.decimal(whole, found.scale), ""
        if digits == 8 and (types.DATE, "") in self._fitting():
            remark = 'or date @format("yyyyMMdd")'
        return types.INT, remark

    def _other(self) -> tuple[Type, str]:
        by_order: dict[str, Type] = {}
        for kind, order in self._fitting():
            by_order.setdefault(order, kind)
        if plain := by_order.get(""):
            return plain, ""
        choices = [f'{it} @format("{it.pattern}")' for it in by_order.values()]
        if choices[1:]:
            return types.STR, f"ambiguous: {' or '.join(choices)}"
        for kind in by_order.values():
            is_short = "yyyy" not in (kind.pattern or "")
            return kind, "check the century of its two-digit years" * is_short
        return types.STR, self._near_miss()

    def _near_miss(self) -> str:
        readings = [("a number", it) for it in self.numbers.values()]
        readings += [
            ("a date", it)
            for (k, _), it in self.others.items()
            if k.kind is not Kind.BOOL
        ]
        what, best = min(readings, key=lambda it: (len(it[1].misfits), -it[1].fits))
        if not best.misfits:
            return "a number, but with other marks than the file's other numbers"
        if best.is_hopeless or best.fits < len(best.misfits):
            return ""
        return (
            f"{what}, but for {', '.join(repr(it[:30]) for it in sorted(best.misfits))}"
        )
