"""Converting and checking one value of a row, with nothing rounded or cut to fit."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from .dates import parse_any_date
from .decimals import decimal_as_written, fit_decimal
from .failure import ROW_ERRORS, BadValue, explain
from .numbers import NumberMarks


class MissingValue(BadValue):
    compliance_code = 4


class OversizedValue(BadValue):
    compliance_code = 8


def blank_as_none(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value


def must_be_given(value: Any) -> Any:
    if value is None:
        raise MissingValue("there is no value, and the type has no '?'")
    return value


@lru_cache(maxsize=20_000)
def parse_unpatterned_date(text: str) -> date:
    return parse_any_date(text)


def parse_scaled_decimal(text: str, precision: int, scale: int) -> Decimal:
    return within_precision(decimal_as_written(text), precision, scale)


def within_precision(value: Decimal | int, precision: int, scale: int) -> Decimal:
    try:
        fitted = fit_decimal(value, precision, scale)
    except ROW_ERRORS:
        fitted = None
    if fitted is None or fitted != value:
        raise OversizedValue(f"{value} does not fit decimal({precision}, {scale})")
    return fitted or fitted.copy_abs()  # Polars has no negative zero.


def within_length(value: Any, most: int) -> Any:
    if (length := len(str(value))) > most:
        raise OversizedValue(
            f"{value!r} has {length} characters, and {most} is the most"
        )
    return value


@cache
def number_marks_of(decimal_mark: str, thousands: str) -> NumberMarks:
    return NumberMarks(decimal_mark, thousands)


def compliance_faults(checks: dict[str, Callable[[], object]]) -> str:
    """Talend's error code, a space, and what is wrong with each column."""
    codes, messages = [], []
    for name, check in checks.items():
        try:
            check()
        except ROW_ERRORS as error:
            codes.append(getattr(error, "compliance_code", 2))
            messages.append(f"{name}: {explain(error)}")
    return f"{16 if codes[1:] else codes[0]} {'; '.join(messages)}"
