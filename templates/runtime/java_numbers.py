"""Numbers as Java computes and writes them."""

from __future__ import annotations

import math
import struct
from typing import Any

from .failure import BadValue

SINGLE_PRECISION = struct.Struct("f")


def float32(value: float) -> float:
    rounded: float = SINGLE_PRECISION.unpack(SINGLE_PRECISION.pack(value))[0]
    if math.isinf(rounded):
        raise BadValue(f"{value} is too large for a float of single precision")
    return rounded


def shortest_single(value: float) -> float:
    """1.1 for 1.100000023: the shortest number that has this single-precision value."""
    exact = float32(value)
    for spec in (".6g", ".7g", ".8g"):
        short = float(format(exact, spec))
        if SINGLE_PRECISION.unpack(SINGLE_PRECISION.pack(short))[0] == exact:
            return short
    return float(format(exact, ".9g"))


def double_text(value: float) -> str:
    if 1e-3 <= abs(value) < 1e7 or not value:
        return repr(value)
    if not math.isfinite(value):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    digits = repr(abs(value)).partition("e")[0].replace(".", "").strip("0")
    exponent = int(format(value, f".{len(digits) - 1}e").partition("e")[2])
    return f"{'-' * (value < 0)}{digits[0]}.{digits[1:] or 0}E{exponent}"


def single_text(value: float) -> str:
    return double_text(shortest_single(value))


def format_float(value: float, style: str) -> str:
    if style not in ("Double", "Float"):
        raise BadValue(f"a float's format is 'Double' or 'Float', not {style!r}")
    return single_text(value) if style == "Float" else double_text(value)


def truncated_quotient(dividend: int, by: int) -> int:
    return dividend // by if (dividend < 0) == (by < 0) else -(-dividend // by)


def truncated_remainder(dividend: Any, by: Any) -> Any:
    """It has the dividend's sign."""
    rest = abs(dividend) % abs(by)
    return -rest if dividend < 0 else rest


def wrap_int(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
