"""Reading and checking `int` and `float` values."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

from .failure import BadValue
from .values import ValueType

NINES = bytes.maketrans(b"012345678", b"999999999")
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"


def lined(texts: Sequence[str]) -> str:
    """All the texts between line ends, to be checked at once."""
    return "\n" + "\n".join(texts) + "\n"


def digit_shape(lines: str) -> bytes:
    """With every digit a 9, and no signs."""
    shape = lines.encode().translate(NINES)
    for sign in b"-", b"+":
        shape = shape.replace(b"\n%b9" % sign, b"\n9") if sign in shape else shape
    return shape


def has_odd_start(lines: str) -> bool:
    """A plus sign, a leading zero or a negative zero."""
    is_signed = "+" in lines or ("-" in lines and re.search(r"-0(?!\.0*[1-9])", lines))
    return bool(is_signed or re.search(r"\n0[0-9]", lines))


def is_simple_number(text: str) -> bool:
    """Up to 18 digits and a point: most numbers, which then need no pattern."""
    return len(text) < 19 and text.replace(".", "", 1).isdigit() and text.isascii()


def not_a_number(text: str, name: str) -> BadValue:
    marked = re.fullmatch(r"[+-]?[0-9.]+[,' \xa0\u202f][0-9.,' ]+", text.strip())
    hint = "; see the options decimal_mark and thousands" if marked else ""
    return BadValue(f"{text!r} is not {name}{hint}")


class NumberType(ValueType):
    numeric = True

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.optional:
            return ["" if value is None else repr(value) for value in values]
        return list(map(repr, values))


class IntType(NumberType):
    name = "int"

    def parse(self, text: str) -> int:
        return parse_int(text)

    def parse_plain(self, texts: Sequence[str]) -> list[int] | None:
        are_plain = self.are_plain(lined(texts), len(texts))
        return list(map(int, texts)) if are_plain else None

    def are_written(self, texts: Sequence[str]) -> bool:
        lines = lined(texts)
        return self.are_plain(lines, len(texts)) and not has_odd_start(lines)

    def are_plain(self, lines: str, count: int) -> bool:
        shape = digit_shape(lines)
        only_digits = shape.translate(None, b"9") == b"\n" * (count + 1)
        return only_digits and b"\n\n" not in shape and b"9" * 19 not in shape

    def admits(self, value: Any) -> bool:
        return isinstance(value, int) and not isinstance(value, bool)

    def fit(self, value: int) -> int:
        return fit_int(int(value))


def parse_int(text: str) -> int:
    if len(text) < 19 and text.isdigit() and text.isascii():
        return int(text)
    digits = text.strip()
    if not re.fullmatch(r"[+-]?[0-9]{1,100}", digits):
        raise not_a_number(text, "an int")
    return fit_int(int(digits))


def fit_int(value: int) -> int:
    if value.bit_length() < 64 or value == -(1 << 63):
        return value
    raise BadValue(f"{value} is too large for an int, which has 64 bits")


class FloatType(NumberType):
    name = "float"

    def parse(self, text: str) -> float:
        return parse_float(text)

    def parse_plain(self, texts: Sequence[str]) -> list[float] | None:
        shape = digit_shape(lined(texts))
        if (marks := shape.translate(None, b"9.\n")) and (
            marks.strip(b"eE+-") or re.search(b"e[+-]?9999", shape.lower())
        ):
            return None
        try:
            values = list(map(float, texts))
        except ValueError:
            return None
        return values if math.isfinite(sum(values)) else None

    def are_written(self, texts: Sequence[str]) -> bool:
        """A float keeps any 15 digits, and has no exponent from 0.0001 up."""
        shape = digit_shape(lines := lined(texts))
        return (
            shape.translate(None, b"9") == b"\n" + b".\n" * len(texts)
            and shape.count(b"9.9") == len(texts)
            and b"9" * 17 not in shape.replace(b".", b"9")
            and not re.search(r"0\n(?<!\.0\n)", lines)
            and "0.0000" not in lines
            and not has_odd_start(lines)
        )

    def admits(self, value: Any) -> bool:
        return hasattr(value, "as_integer_ratio") and not isinstance(value, bool)

    def fit(self, value: float) -> float:
        return fit_float(float(value))


def parse_float(text: str) -> float:
    if is_simple_number(text):
        return float(text)
    if not re.fullmatch(NUMBER, text.strip()):
        raise not_a_number(text, "a float")
    return fit_float(float(text.strip()))


def fit_float(value: float) -> float:
    if math.isfinite(value):
        return value
    raise BadValue("the value is not a finite float")


def float_power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except ValueError:
        raise BadValue(f"{base} ** {exponent} has no real value") from None


class NumberMarks:
    """Respells numbers that have another decimal mark, or thousands marks."""

    def __init__(self, decimal_mark: str = ".", thousands: str = "") -> None:
        if decimal_mark == thousands:
            raise BadValue("decimal_mark and thousands must differ")
        spaces = " \xa0\u202f"  # Spreadsheets group with any of these.
        groups = spaces if thousands and thousands in spaces else thousands
        grouped = f"[1-9][0-9]{{0,2}}(?:[{re.escape(groups)}][0-9]{{3}})+|"
        whole = f"(?:{grouped if groups else ''}[0-9]*)"
        fraction = f"(?:{re.escape(decimal_mark)}[0-9]*)?"
        self.shape = re.compile(f"[+-]?{whole}{fraction}(?:[eE][+-]?[0-9]+)?")
        self.decimal_mark, self.groups = decimal_mark, groups
        self.table = str.maketrans(decimal_mark, ".", groups)
        self.example = f"1{thousands}234{decimal_mark}5"

    def __call__(self, text: str) -> str:
        if not self.shape.fullmatch(text.strip()):
            raise BadValue(f"{text!r} is not a number spelt like {self.example}")
        return text.strip().translate(self.table)

    def all_plain(self, texts: Sequence[str]) -> Sequence[str] | None:
        """Respell many at once, or give None if one needs a closer look."""
        lines = lined(texts)
        if not any(mark in lines for mark in f".{self.decimal_mark}{self.groups}"):
            return texts
        shapes = lines.encode().translate(NINES).decode().split("\n")
        has_line_ends = len(shapes) != len(texts) + 2
        if has_line_ends or not all(map(self.shape.fullmatch, set(shapes))):
            return None
        for mark in self.groups:
            if mark in lines and re.search(rf"\n[+-]?0\d*{re.escape(mark)}", lines):
                return None  # A shape does not show a leading zero.
            lines = lines.replace(mark, "")
        return lines[1:-1].replace(self.decimal_mark, ".").split("\n")
