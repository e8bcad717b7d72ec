"""Exact decimals. A `decimal(p, s)` value always has exactly `s` places."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from decimal import (
    ROUND_DOWN,
    ROUND_HALF_UP,
    Context,
    Decimal,
    DivisionByZero,
    InvalidOperation,
    Rounded,
    localcontext,
)
from functools import cache
from itertools import repeat
from typing import Any

from .failure import BadValue
from .numbers import (
    NUMBER,
    digit_shape,
    fit_float,
    has_odd_start,
    is_simple_number,
    lined,
    not_a_number,
)
from .values import ValueType

EXACT = Context(38, ROUND_HALF_UP, traps=[Rounded, InvalidOperation, DivisionByZero])
HALF_UP = Context(400, ROUND_HALF_UP, traps=[InvalidOperation])
TRUNCATING = Context(100, ROUND_DOWN, traps=[InvalidOperation])
LAST_PLACE = {scale: Decimal(f"1e{-scale}") for scale in range(-38, 39)}


def exact_decimals() -> AbstractContextManager[Context]:
    """In this block, arithmetic that needs over 38 digits fails and never rounds."""
    return localcontext(EXACT)


def fit_decimal(value: Decimal | int, precision: int, scale: int) -> Decimal:
    rounded = HALF_UP.quantize(value, LAST_PLACE[scale])
    if rounded and rounded.adjusted() >= precision - scale:
        name = f"decimal({precision}, {scale})"
        raise BadValue(f"{decimal_text(rounded)} is too large for {name}")
    return rounded


def unsigned_zero(value: Decimal | None) -> Decimal | None:
    """For users' code, which could tell -0.00 from the 0.00 of another engine."""
    return value if value or value is None else value.copy_abs()


def fit_any_scale(value: Decimal) -> Decimal:
    if not value.is_finite() or places(value) > 38:
        raise BadValue(f"{value} is not a decimal of up to 38 digits")
    return fit_decimal(value, 38, places(value))


def places(value: Decimal | int) -> int:
    return max(0, -int(Decimal(value).as_tuple().exponent))


def float_to_decimal(value: float) -> Decimal:
    """The number as it is written, without binary noise."""
    return Decimal(repr(fit_float(value)))


def from_units(units: Decimal | int | None, scale: int) -> Decimal | None:
    return None if units is None else EXACT.scaleb(units, -scale)


def round_half_up(value: Decimal | int, digits: int) -> Decimal:
    rounded = HALF_UP.quantize(value, LAST_PLACE[digits])
    return rounded if digits >= 0 else HALF_UP.quantize(rounded, 1)


def round_float(value: float, digits: int) -> float:
    """Half up, as the number is written."""
    if 0 <= digits < 10 and 1 <= abs(scaled := value * 10**digits) < 1e9:
        nearest = round(scaled)
        if abs(scaled - nearest) < 0.4999:  # Too far from a half for noise to matter.
            return float(nearest / 10**digits)
    return float(round_half_up(float_to_decimal(value), digits))


def divisor(value: Decimal | int) -> Decimal | int:
    if not value:
        raise ZeroDivisionError
    return value


def divide_decimal(dividend: Decimal | int, by: Decimal | int, scale: int) -> Decimal:
    if scale > 38:
        raise BadValue("the quotient would have more than 38 places")
    # Truncating first keeps the one rounding that follows exact.
    return fit_decimal(TRUNCATING.divide(dividend, divisor(by)), 38, scale)


def decimal_quotient(dividend: Decimal, by: Decimal | int, more_places: int) -> Decimal:
    return divide_decimal(dividend, by, places(dividend) + more_places)


def decimal_power(base: Decimal, times: int) -> Decimal:
    # `**` drops a zero's scale.
    return math.prod(repeat(base, times), start=Decimal(1))


def parse_decimal(text: str) -> Decimal:
    return fit_any_scale(decimal_as_written(text))


def decimal_as_written(text: str) -> Decimal:
    if is_simple_number(text):
        return Decimal(text)
    number = text.strip()
    if len(number) > 200 or not re.fullmatch(NUMBER, number):
        raise not_a_number(text, "a decimal")
    value = Decimal(number)
    if value and value.adjusted() >= 38:
        raise BadValue(f"{text!r} is too large for a decimal")
    return value


def decimal_text(value: Decimal) -> str:
    return format(value if value else value.copy_abs(), "f")


class DecimalType(ValueType):
    """`decimal`, which keeps each value's scale as written."""

    name = "decimal"
    numeric = True

    def parse(self, text: str) -> Decimal:
        return parse_decimal(text)

    def parse_plain(self, texts: Sequence[str]) -> list[Decimal] | None:
        return (
            list(map(HALF_UP.create_decimal, texts))
            if self.shapes_parse(texts)
            else None
        )

    def shapes_parse(self, texts: Sequence[str]) -> bool:
        """If a shape is valid with all nines, it is valid with any digits."""
        shape = digit_shape(lined(texts))
        if shape.translate(None, b"9.") != b"\n" * (len(texts) + 1):
            return False
        try:
            return all(map(self.parse, set(shape[1:-1].decode().split("\n"))))
        except BadValue:
            return False

    def text(self, value: Decimal) -> str:
        return decimal_text(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        write = str if self.optional else HALF_UP.to_sci_string
        texts = list(map(write, values))
        joined = "\n".join(texts)
        if "E" in joined or ("-" in joined and re.search(r"(?m)-[0.]+$", joined)):
            return super().texts(values)
        return joined.replace("None", "").split("\n") if "N" in joined else texts

    def admits(self, value: Any) -> bool:
        return isinstance(value, (Decimal, int, float)) and not isinstance(value, bool)

    def fit(self, value: Any) -> Decimal:
        return fit_any_scale(Decimal(str(value)))


class ScaledDecimalType(DecimalType):
    def __init__(self, precision: int, scale: int, optional: bool = False) -> None:
        super().__init__(optional)
        self.precision, self.scale = precision, scale
        self.name = f"decimal({precision}, {scale})"

    def parse(self, text: str) -> Decimal:
        value = decimal_as_written(text)
        scaled = HALF_UP.quantize(value, LAST_PLACE[self.scale])
        if scaled != value:
            raise BadValue(f"{text!r} has more places than {self.name} holds")
        fits = scaled.adjusted() < self.precision - self.scale
        return scaled if fits else fit_decimal(value, self.precision, self.scale)

    def parse_plain(self, texts: Sequence[str]) -> list[Decimal] | None:
        if self.have_full_scale(lined(texts), len(texts)):
            return list(map(HALF_UP.create_decimal, texts))
        if not self.shapes_parse(texts):
            return None
        last_place = repeat(LAST_PLACE[self.scale])
        return list(
            map(HALF_UP.quantize, map(HALF_UP.create_decimal, texts), last_place)
        )

    def are_written(self, texts: Sequence[str]) -> bool:
        lines = lined(texts)
        return self.have_full_scale(lines, len(texts)) and not has_odd_start(lines)

    def have_full_scale(self, lines: str, count: int) -> bool:
        shape = digit_shape(lines)
        return (
            self.scale > 0
            and shape.translate(None, b"9") == b"\n" + b".\n" * count
            and shape.count(b"9." + b"9" * self.scale + b"\n") == count
            and b"9" * (self.precision - self.scale + 1) + b"." not in shape
        )

    def fit(self, value: Any) -> Decimal:
        number = Decimal(str(value))
        if not number.is_finite():
            raise BadValue(f"{value} is not of type {self.name}")
        return fit_decimal(number, self.precision, self.scale)


@cache
def decimal_parser(precision: int, scale: int) -> Callable[[str], Decimal]:
    return ScaledDecimalType(precision, scale).parse


class DecimalUnitsType(ScaledDecimalType):
    """Read as a whole number of its last place: 12.34 is 1234."""

    python_type = int

    def parse(self, text: str) -> Any:
        return int(EXACT.scaleb(super().parse(text), self.scale))

    def parse_plain(self, texts: Sequence[str]) -> list[Any] | None:
        if self.have_full_scale(lines := lined(texts), len(texts)):
            return list(map(int, lines.encode().translate(None, b".").split()))
        values = super().parse_plain(texts)
        return values and list(map(int, map(EXACT.scaleb, values, repeat(self.scale))))


def format_decimal(value: Decimal | int, spec: str) -> str:
    with localcontext(HALF_UP):
        return format(Decimal(value) + 0, spec)  # Adding 0 drops the sign of -0.
