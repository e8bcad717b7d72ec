"""Rounding in a given mode, number layouts, and functions of floats."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import ROUND_05UP, Context, Decimal, InvalidOperation

from .decimals import HALF_UP, LAST_PLACE, divisor, fit_decimal, format_decimal
from .failure import BadValue
from .numbers import fit_float

# An inexact result never ends in 0 or 5, so a second rounding is right in every mode.
REROUNDABLE = Context(100, ROUND_05UP, traps=[InvalidOperation])


def round_in_mode(value: Decimal | int, digits: int, mode: str) -> Decimal:
    rounded = Decimal(value).quantize(LAST_PLACE[digits], mode, HALF_UP)
    return rounded if digits >= 0 else HALF_UP.quantize(rounded, 1)


def divide_in_mode(
    dividend: Decimal | int, by: Decimal | int, scale: int, mode: str
) -> Decimal:
    quotient = REROUNDABLE.divide(dividend, divisor(by))
    return fit_decimal(round_in_mode(quotient, scale, mode), 38, scale)


def implied_decimal(text: str, scale: int) -> Decimal:
    digits = text.strip()
    if not re.fullmatch("[+-]?[0-9]{1,100}", digits):
        raise BadValue(f"{text!r} is not digits with an implied decimal mark")
    return fit_decimal(Decimal(f"{digits}e-{scale}"), 38, scale)


def format_number(
    value: Decimal | int, digits: int, decimal_mark: str, thousands: str
) -> str:
    if not 0 <= digits <= 38:
        raise BadValue(f"a number cannot be written with {digits} places")
    if decimal_mark in ("", thousands):
        raise BadValue("decimal_mark must not be empty, or the same as thousands")
    text = format_decimal(HALF_UP.quantize(value, LAST_PLACE[digits]), ",f")
    return text.translate({ord("."): decimal_mark, ord(","): thousands})


def number_sign(value: Decimal | float) -> int:
    return (value > 0) - (value < 0)


def real_result(function: Callable[[float], float], value: float) -> float:
    finite = fit_float(value)
    try:
        return function(finite)
    except ValueError:
        raise BadValue(f"{function.__name__}({value}) has no real value") from None
