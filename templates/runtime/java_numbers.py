"""Numbers as Java computes them."""

from __future__ import annotations

import math
import re
from decimal import Context, Decimal, Inexact
from typing import Any

from .decimals import HALF_UP, divisor
from .failure import BadValue
from .number_functions import REROUNDABLE
from .numbers import fit_float, fit_int

NEVER_ROUNDING = Context(400, traps=[Inexact])


def truncated_quotient(dividend: int, by: int) -> int:
    return dividend // by if (dividend < 0) == (by < 0) else -(-dividend // by)


def truncated_remainder(dividend: Any, by: Any) -> Any:
    """It has the dividend's sign."""
    if isinstance(dividend, float) or isinstance(by, float):
        return math.fmod(fit_float(dividend), by) if by else dividend % by
    return dividend - truncated_quotient(dividend, by) * by


def wrap_int(value: int, bits: int) -> int:
    if not 1 <= bits <= 64:
        raise BadValue(f"an int cannot have {bits} bits")
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def nearest_int(value: float) -> int:
    whole = math.floor(fit_float(value))
    return fit_int(whole + (value - whole >= 0.5))


def int_in_base(text: str, base: int) -> int:
    try:
        if re.fullmatch(r"[+-]?[^\W_]{1,100}", text) and not re.match(r".?0[xX]", text):
            return fit_int(int(text, base))
    except ValueError:
        pass
    raise BadValue(f"{text!r} is not a whole number in base {base}")


def decode_int(text: str) -> int:
    sign, mark, digits = re.findall(r"(?s)([+-]?)(0[xX]|#|0(?=.)|)(.*)", text)[0]
    return int_in_base(sign + digits, 10 if not mark else 8 if mark == "0" else 16)


def decimal_scale(value: Decimal) -> int:
    return -int(value.as_tuple().exponent)


def exact_quotient(dividend: Decimal, by: Decimal) -> Decimal:
    try:
        return NEVER_ROUNDING.divide(dividend, divisor(by))
    except Inexact:
        raise BadValue(f"{dividend} / {by} has no end; give it a scale") from None


def rounding_named(mode: str) -> str:
    if not re.fullmatch("up|down|ceiling|floor|half_(up|down|even)", mode):
        raise BadValue(f"{mode!r} is not a mode of rounding")
    return f"ROUND_{mode.upper()}"


def rounded_quotient(dividend: Decimal, by: Decimal, scale: int, mode: str) -> Decimal:
    quotient = REROUNDABLE.divide(dividend, divisor(by))
    rounding = rounding_named("down" if mode == "exact" else mode)
    rounded = quotient.quantize(Decimal(f"1e{-scale}"), rounding, HALF_UP)
    if mode == "exact" and rounded != quotient:
        raise BadValue(f"{quotient} has more than {scale} places")
    return rounded


def significant_quotient(
    dividend: Decimal, by: Decimal, digits: int, mode: str
) -> Decimal:
    if not 1 <= digits <= 400:
        raise BadValue(f"a decimal cannot be rounded to {digits} digits")
    return Context(digits, rounding_named(mode)).divide(dividend, divisor(by))


def strip_zeros(value: Decimal) -> Decimal:
    return value.normalize(HALF_UP)
