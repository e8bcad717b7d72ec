"""Floats with `@format("Double")` and `@format("Float")`, which are written as in Java."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from .failure import BadValue
from .numbers import FloatType, parse_float

SINGLE_PRECISION = struct.Struct("<f")  # The native format's overflow varies by Python.


def float32(value: float) -> float:
    try:
        rounded: float = SINGLE_PRECISION.unpack(SINGLE_PRECISION.pack(value))[0]
    except OverflowError:
        problem = f"{value} is too large for a float of single precision"
        raise BadValue(problem) from None
    return rounded


def shortest_single(value: float) -> float:
    """1.1 for 1.100000023: the shortest number that has this single-precision value."""
    exact = float32(value)
    for spec in (".6g", ".7g", ".8g"):
        short = float(format(exact, spec))
        if SINGLE_PRECISION.unpack(SINGLE_PRECISION.pack(short))[0] == exact:
            return short
    return float(format(exact, ".9g"))


def double_text(value: float, bits: int = 53) -> str:
    size = abs(value)
    if 1e-3 <= size < 1e7 or not value:
        return repr(value)
    if not math.isfinite(value):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    number = Decimal(repr(size))
    if 2**bits <= size < 2**63:  # Up to version 18, Java keeps more of these digits.
        unit = 10 ** (len(str(1 << max(int(size).bit_length() - bits - 2, 0))) - 1)
        number = Decimal((int(size) + unit // 2) // unit * unit)
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return f"{'-' * (value < 0)}{digits[0]}.{digits[1:] or 0}E{number.adjusted()}"


def single_text(value: float) -> str:
    is_whole = 2**24 <= abs(value) < 2**63
    return double_text(float32(value) if is_whole else shortest_single(value), 24)


def format_float(value: float, style: str) -> str:
    if style not in ("Double", "Float"):
        raise BadValue(f"a float's format is 'Double' or 'Float', not {style!r}")
    return single_text(value) if style == "Float" else double_text(value)


class JavaDoubleType(FloatType):
    style = "Double"

    def text(self, value: float) -> str:
        return double_text(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        return [
            "" if it is None else repr(it) if 1e-3 <= abs(it) < 1e7 else double_text(it)
            for it in values
        ]

    def are_written(self, texts: Sequence[str]) -> bool:
        return False  # Java's exponents begin sooner than Python's.

    def shown(self, value: float) -> str:
        text = self.text(value)
        return format(Decimal(text), "f") if "E" in text else text


class JavaFloatType(JavaDoubleType):
    style = "Float"
    single = True

    def parse(self, text: str) -> float:
        return float32(parse_float(text))

    def parse_plain(self, texts: Sequence[str]) -> list[float] | None:
        values = super().parse_plain(texts)
        if not values or max(map(abs, values)) > 3e38:
            return None
        layout = f"{len(values)}f"
        return list(struct.unpack(layout, struct.pack(layout, *values)))

    def fit(self, value: float) -> float:
        return float32(super().fit(value))

    def text(self, value: float) -> str:
        return single_text(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        return ["" if it is None else single_text(it) for it in values]
