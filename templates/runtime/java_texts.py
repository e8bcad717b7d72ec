"""Text as Java cuts, compares and formats it."""

from __future__ import annotations

import re
from collections.abc import KeysView, ValuesView
from datetime import datetime
from decimal import Decimal
from typing import Any

from .date_patterns import format_date, parse_datetime
from .decimals import format_decimal
from .failure import BadValue
from .functions import parsed_or_none
from .java_floats import double_text

UP_TO_SPACE = "".join(map(chr, range(33)))
BREAKING_SPACES = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006"
    "\u2008\u2009\u200a\u2028\u2029\u205f\u3000"
)
PRINTF_FIELD = r"%(?:(\d+)\$)?([-+ 0,]*)(\d{0,4})(\.\d{1,3})?([sSdfxXocbn%]?)"


def checked_substring(text: str, start: int, end: int | None = None) -> str:
    if 0 <= start <= (len(text) if end is None else end) <= len(text):
        return text[start:end]
    raise BadValue(
        f"{text!r} has no part from {start} to {'its end' if end is None else end}"
    )


def text_difference(first: str, second: str) -> int:
    for one, other in zip(first, second):
        if one != other:
            return ord(one) - ord(other)
    return len(first) - len(second)


def character_code(text: str) -> int:
    if len(text) != 1:
        raise BadValue(f"{text!r} is not one character")
    return ord(text)


def coded_character(code: int) -> str:
    if not (0 <= code < 0xD800 or 0xE000 <= code < 0x110000):
        raise BadValue(f"no character has the code {code}")
    return chr(code)


def is_formatted_date(text: str, pattern: str) -> bool:
    moment = parsed_or_none(parse_datetime, text, pattern)
    return bool(moment) and format_date(moment, pattern).lower() == text.lower()


def format_object(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return double_text(value)
    if isinstance(value, Decimal):
        return str(value or value.copy_abs())
    if isinstance(value, datetime):
        return f"{value.astimezone():%a %b %d %H:%M:%S %Z %Y}"
    if isinstance(value, (list, set, tuple, KeysView, ValuesView)):
        return f"[{', '.join(map(format_object, value))}]"
    if isinstance(value, dict):
        pairs = ("=".join(map(format_object, it)) for it in value.items())
        return f"{{{', '.join(pairs)}}}"
    return str(value)


def printf_field(value: Any, flags: str, width: str, places: str, kind: str) -> str:
    if kind == "b":
        value = value is not None and value is not False
    if kind in "sSb" or value is None:
        text = format(format_object(value), places)
    elif kind == "c":
        text = value if isinstance(value, str) else coded_character(value)
    elif type(value) not in ((float, Decimal) if kind == "f" else (int,)):
        raise BadValue(f"%{kind} cannot format {value!r}")
    elif kind in "xXo" and value < 0:
        raise BadValue(f"%{kind} cannot format the negative {value}")
    else:
        number, spec = Decimal(str(value)), "," * ("," in flags)
        sign = "-" if number.is_signed() and (value or type(value) is float) else ""
        sign = sign or flags.strip("-0,")[:1]
        if kind == "f":
            text = format_decimal(number.copy_abs(), f"{spec}{places or '.6'}f")
        else:
            text = format(abs(value), spec + kind)
        text = sign + text.zfill((int(width or 0) - len(sign)) * ("0" in flags))
    text = text.upper() if kind.isupper() else text
    return format(text, f"{'<' if '-' in flags else '>'}{width}")


def printf(layout: str, *values: object) -> str:
    positions = iter(range(len(layout)))

    def field(found: re.Match[str]) -> str:
        number, flags, width, places, kind = found.groups("")
        if kind in ("n", "%"):
            return kind.replace("n", "\n")
        at = int(number) - 1 if number else next(positions)
        if not kind or not 0 <= at < len(values):
            raise BadValue(f"{layout!r} has a field that is unknown, or has no value")
        return printf_field(values[at], flags, width, places, kind)

    return re.sub(PRINTF_FIELD, field, layout)
