"""Rounding in other modes than half up, exact division, and functions of floats."""

from dataclasses import replace
from functools import partial

from tjc.diagnostics import suggestion
from tjc.functions.conversions import FLOAT_TO_DECIMAL, as_text, literal
from tjc.functions.declaration import Function, Misuse, failing, proven, whole_number
from tjc.functions.numbers import whole_part
from tjc.functions.operators import COMPUTED_FLOAT
from tjc.ir import types
from tjc.ir.expressions import Expr, Literal, Spelling, call
from tjc.ir.types import DECIMAL, FLOAT, INT, MOST_DIGITS, STR, WIDE_INT, Kind, Type
from tjc.runtime import number_functions

MODES = ("half_up", "half_even", "half_down", "up", "down", "ceiling", "floor")
_NUMBERS = (INT, DECIMAL, FLOAT)


def _decimal_mode(mode: Expr) -> Expr:
    """The `decimal` module's name for it."""
    if not isinstance(mode, Literal):
        raise Misuse("the mode is fixed when compiling", 'write it, as in "half_even"')
    if mode.value not in MODES:
        hint = suggestion(str(mode.value), MODES)
        raise Misuse(f"{mode.value!r} is not a mode of rounding", hint)
    return literal(f"ROUND_{mode.value}".upper())


def _with_scale(scale: Expr) -> Type:
    return types.decimal(MOST_DIGITS, whole_number(scale, "the scale", 0, MOST_DIGITS))


def _round(value: Expr, digits: Expr, mode: Expr) -> Expr:
    kind, places = value.type, whole_number(digits, "the number of digits", -18, 30)
    arguments = value, digits, _decimal_mode(mode)
    if kind.kind is Kind.FLOAT:
        python = "float(round_in_mode(float_to_decimal(a), b, c))"
        return call(failing(python), COMPUTED_FLOAT, *arguments)
    if kind.kind is Kind.INT:
        wider = replace(INT, bits=max(kind.bits + 1, 64))
        spelling = Spelling("int(round_in_mode(a, b, c))")
        return value if places >= 0 else call(spelling, wider, *arguments)
    whole, scale = max(kind.whole_digits, -places) + 1, max(places, 0)
    spelling = Spelling("round_in_mode")
    if whole + scale > MOST_DIGITS:
        spelling = failing(f"fit_decimal(round_in_mode(a, b, c), 38, {scale})")
    return call(spelling, types.decimal(whole, scale), *arguments)


def _to_whole(function: str, mode: str, value: Expr) -> Expr:
    if value.type.kind is Kind.FLOAT:
        return call(failing(f"math.{function}(fit_float(a))"), WIDE_INT, value)
    if value.type.kind is Kind.INT:
        return value
    return whole_part(_round(value, literal(0), literal(mode)))


def _divide(dividend: Expr, by: Expr, scale: Expr, mode: Expr) -> Expr:
    arguments = dividend, by, scale, _decimal_mode(mode)
    return call(failing("divide_in_mode"), _with_scale(scale), *arguments)


def _implied_decimal(digits: Expr, scale: Expr) -> Expr:
    return call(failing("implied_decimal"), _with_scale(scale), as_text(digits), scale)


def _format_number(value: Expr, *layout: Expr) -> Expr:
    hint = 'write it as in format_number(x, 2, decimal_mark=",", thousands=".")'
    is_sound = proven(number_functions.format_number, literal(0), *layout, hint=hint)
    if value.type.kind is Kind.FLOAT:
        value = call(FLOAT_TO_DECIMAL, DECIMAL, value)
    return call(Spelling("format_number", fails=not is_sound), STR, value, *layout)


FUNCTIONS = (
    *(
        Function(
            "round",
            {"x": kind, "digits": INT, "mode": STR},
            kind,
            _round,
            f"A `mode` is one of {', '.join(MODES)}; up is away from zero.",
        )
        for kind in _NUMBERS
    ),
    *(
        Function(name, {"x": kind}, INT, partial(_to_whole, name, mode), doc)
        for name, mode, doc in (
            ("floor", "floor", "The nearest whole number that is not larger."),
            ("ceil", "ceiling", "The nearest whole number that is not smaller."),
        )
        for kind in _NUMBERS
    ),
    *(
        Function(
            "truncate",
            {"x": kind, "digits": INT},
            kind,
            lambda value, digits: _round(value, digits, literal("down")),
            "Drops the places after so many.",
            {"digits": 0},
        )
        for kind in _NUMBERS
    ),
    Function(
        "divide",
        {"x": DECIMAL, "by": DECIMAL, "scale": INT, "mode": STR},
        DECIMAL,
        _divide,
        "The exact quotient, rounded once to so many places, in a mode of `round`.",
        {"mode": "half_up"},
    ),
    *(
        Function("sign", {"x": kind}, INT, spelling, "-1, 0 or 1.")
        for kind, spelling in (
            (INT, Spelling("number_sign")),
            (DECIMAL, Spelling("number_sign")),
            (FLOAT, failing("number_sign(fit_float(a))")),
        )
    ),
    *(
        Function(
            name, {"x": FLOAT}, FLOAT, failing(f"real_result(math.{name}, a)"), doc
        )
        for name, doc in (
            ("sqrt", "The square root; a row error below 0."),
            ("log", "The natural logarithm; a row error unless `x` is above 0."),
            ("log10", "The logarithm to base 10."),
            ("exp", "e to this power."),
        )
    ),
    *(
        Function(
            "implied_decimal",
            {"digits": kind, "scale": INT},
            DECIMAL,
            _implied_decimal,
            'Puts in the decimal mark: `implied_decimal("01250", 2)` is 12.50.',
        )
        for kind in (STR, INT)
    ),
    *(
        Function(
            "format_number",
            {"x": kind, "digits": INT, "decimal_mark": STR, "thousands": STR},
            STR,
            _format_number,
            "As text with so many places, rounded half up.",
            {"decimal_mark": ".", "thousands": ""},
        )
        for kind in (DECIMAL, FLOAT)
    ),
)
