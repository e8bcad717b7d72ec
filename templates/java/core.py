"""Java's operators, texts, numbers and dates, under the names of our own functions."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from decimal import Decimal

from ..runtime.date_functions import (
    add_unit,
    epoch_millis,
    first_day_of_month,
    from_epoch_millis,
    months_between,
    named_zone,
    on_day,
    periods_between,
)
from ..runtime.date_languages import format_translated, parse_translated
from ..runtime.date_patterns import format_date, parse_datetime
from ..runtime.dates import add_days, add_months, now
from ..runtime.decimals import decimal_text
from ..runtime.functions import compare_values
from ..runtime.java_floats import float32, format_float, single_text
from ..runtime.java_numbers import (
    NEVER_ROUNDING,
    decimal_scale,
    decode_int,
    exact_quotient,
    int_in_base,
    nearest_int,
    rounded_quotient,
    significant_quotient,
    strip_zeros,
    truncated_quotient,
    truncated_remainder,
    wrap_int,
)
from ..runtime.java_regexes import java_regex, java_replacement, split_pieces
from ..runtime.java_texts import (
    BREAKING_SPACES,
    UP_TO_SPACE,
    format_object,
    is_formatted_date,
    printf,
    text_difference,
)
from ..runtime.machine_facts import login_name, temp_folder
from ..runtime.number_functions import number_sign
from ..runtime.random_values import (
    SAMPLE_CITIES,
    SAMPLE_FIRST_NAMES,
    SAMPLE_LAST_NAMES,
    SAMPLE_STATE_CODES,
    SAMPLE_STATES,
    SAMPLE_STREETS,
    random_sample_name,
    random_string,
    random_uuid,
)
from ..runtime.regex_functions import regex_fullmatch, regex_replace
from ..runtime.talend_texts import (
    count_overlapping,
    is_sorted,
    plain_latin1,
    sql_instr,
    sql_lpad,
    sql_rpad,
    sql_substr,
)
from ..runtime.text_functions import character_count, last_characters
from ..runtime.values import coalesce

__all__ = [
    "SAMPLE_CITIES",
    "SAMPLE_FIRST_NAMES",
    "SAMPLE_LAST_NAMES",
    "SAMPLE_STATES",
    "SAMPLE_STATE_CODES",
    "SAMPLE_STREETS",
    "add_days",
    "add_unit",
    "coalesce",
    "count_overlapping",
    "decimal_text",
    "decode_int",
    "epoch_millis",
    "exact_quotient",
    "first_day_of_month",
    "float32",
    "format_date",
    "format_float",
    "format_translated",
    "from_epoch_millis",
    "int_in_base",
    "is_formatted_date",
    "is_sorted",
    "java_regex",
    "java_replacement",
    "login_name",
    "named_zone",
    "nearest_int",
    "now",
    "on_day",
    "parse_datetime",
    "parse_translated",
    "plain_latin1",
    "printf",
    "random_sample_name",
    "random_string",
    "random_uuid",
    "regex_fullmatch",
    "significant_quotient",
    "split_pieces",
    "sql_instr",
    "sql_lpad",
    "sql_rpad",
    "sql_substr",
    "strip_zeros",
    "temp_folder",
    "text_difference",
]

quotient = truncated_quotient
remainder = truncated_remainder
compare = compare_values
sign = number_sign
scale = decimal_scale
right = last_characters


def text(value: object, single: bool = False) -> str:
    """As `"" + value`."""
    if single and isinstance(value, float):
        return single_text(value)
    return format_object(value)


def substring(whole: str, start: int, end: int | None = None) -> str:
    if 0 <= start <= (len(whole) if end is None else end) <= len(whole):
        return whole[start:end]
    raise IndexError(f"begin {start}, end {end}, length {len(whole)}")


def left(whole: str, count: int) -> str:
    return whole[: character_count(count)]


def trim(whole: str) -> str:
    return whole.strip(UP_TO_SPACE)


def trim_start(whole: str) -> str:
    return whole.lstrip(UP_TO_SPACE)


def trim_end(whole: str) -> str:
    return whole.rstrip(UP_TO_SPACE)


def strip_blanks(whole: str) -> str:
    return whole.strip(BREAKING_SPACES)


def regex_replace_first(whole: str, pattern: str, new: str) -> str:
    return regex_replace(whole, pattern, new, 1)


def parse_whole(digits: str | None, bits: int) -> int:
    is_number = digits and re.fullmatch(r"[+-]?\d+", digits)
    if digits and is_number and wrap_int(int(digits), bits) == int(digits):
        return int(digits)
    raise ValueError(f'For input string: "{digits}"')


def parse_double(digits: str) -> float:
    shape = r"([+-]?(?:NaN|Infinity|[0-9.]+(?:[eE][+-]?[0-9]+)?))[dDfF]?"
    if found := re.fullmatch(shape, trim(digits)):
        return float(found[1])
    raise ValueError(f'For input string: "{digits}"')


def parse_big_decimal(digits: str) -> Decimal:
    if re.fullmatch(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", digits):
        return Decimal(digits)
    raise ValueError(f"{digits!r} is not a decimal")


def add(first: Decimal, second: Decimal) -> Decimal:
    """Python's `+` would round to 28 digits."""
    return NEVER_ROUNDING.add(first, second)


def subtract(first: Decimal, second: Decimal) -> Decimal:
    return NEVER_ROUNDING.subtract(first, second)


def multiply(first: Decimal, second: Decimal) -> Decimal:
    return NEVER_ROUNDING.multiply(first, second)


def set_scale(value: Decimal, digits: int, mode: str) -> Decimal:
    return rounded_quotient(value, Decimal(1), digits, mode)


def add_years(moment: datetime, years: int) -> object:
    return add_months(moment, 12 * years)


def add_hours(moment: datetime, hours: int) -> datetime:
    return moment + timedelta(hours=hours)


def add_minutes(moment: datetime, minutes: int) -> datetime:
    return moment + timedelta(minutes=minutes)


def add_seconds(moment: datetime, seconds: float) -> datetime:
    return moment + timedelta(seconds=seconds)


def years_between(start: datetime, end: datetime) -> int:
    return months_between(start, end, 12)


def days_between(start: datetime, end: datetime) -> int:
    return periods_between(start, end, 86_400)


def hours_between(start: datetime, end: datetime) -> int:
    return periods_between(start, end, 3600)


def minutes_between(start: datetime, end: datetime) -> int:
    return periods_between(start, end, 60)


def seconds_between(start: datetime, end: datetime) -> int:
    return periods_between(start, end, 1)
