"""Functions that make or change numbers."""

from dataclasses import replace

from tjc.functions.conversions import (
    FLOAT_TO_DECIMAL,
    RESCALE,
    literal,
    stored,
    widened,
)
from tjc.functions.declaration import Function, Misuse, failing, whole_number
from tjc.functions.operators import COMPUTED_FLOAT, sign_change
from tjc.ir import types
from tjc.ir.expressions import Expr, Spelling, call
from tjc.ir.types import (
    BOOL,
    DECIMAL,
    FLOAT,
    INT,
    MOST_DIGITS,
    OBJECT,
    STR,
    WIDE_INT,
    Kind,
    Type,
)

ROUND_FLOAT = Spelling("round_float", fails=True)


def _same(value: Expr) -> Expr:
    return value


def _absolute(value: Expr) -> Expr:
    return sign_change(Spelling("abs(a)", "a.abs()", spark="F.abs(a)"), value)


def whole_part(value: Expr) -> Expr:
    bits = value.type.whole_digits * 10 // 3 + 2
    polars = "a.cast(dtype)" if value.type.scale == 0 else "a.truncate(0).cast(dtype)"
    # Spark cuts the fraction off for a long, but rounds it for a wider type.
    spark = "a.cast(dtype)" if bits <= 64 or value.type.scale == 0 else None
    return call(Spelling("int(a)", polars, spark=spark), replace(INT, bits=bits), value)


def _round(value: Expr, digits: Expr | None = None) -> Expr:
    kind = value.type
    if digits is None:
        if kind.kind is Kind.FLOAT:
            python = "int(round_half_up(float_to_decimal(a), 0))"
            return call(Spelling(python, fails=True), WIDE_INT, value)
        return value if kind.kind is Kind.INT else whole_part(_round(value, literal(0)))
    places = whole_number(digits, "the number of digits", -18, 30)
    if kind.kind is Kind.FLOAT:
        return call(ROUND_FLOAT, COMPUTED_FLOAT, value, digits)
    if kind.kind is Kind.INT:
        wider = replace(INT, bits=kind.bits + 1)
        spelling = Spelling("int(round_half_up(a, b))")
        return value if places >= 0 else call(spelling, wider, value, digits)
    result = types.decimal(kind.whole_digits + 1, max(places, 0))
    if places < 0:
        return call(Spelling("round_half_up"), result, value, digits)
    if kind.whole_digits + 1 + places > MOST_DIGITS:
        return stored(value, result.or_none(kind.optional))
    return call(RESCALE, result, value, digits)


def _int_to_decimal(value: Expr) -> Expr:
    return widened(value, types.decimal(value.type.whole_digits, 0))


def sized_decimal_type(precision: Expr, scale: Expr) -> Type:
    digits = whole_number(precision, "the precision", 1, MOST_DIGITS)
    places = whole_number(scale, "the scale", 0, digits)
    return types.decimal(digits - places, places)


def _sized_decimal(value: Expr, precision: Expr, scale: Expr) -> Expr:
    target = sized_decimal_type(precision, scale)
    if value.type.kind is Kind.STR:
        python = "decimal_parser(b, c)(a)"
        return call(Spelling(python, fails=True), target, value, precision, scale)
    if not value.type.numeric and value.type.kind is not Kind.OBJECT:
        raise Misuse(f"{value.type} cannot become a decimal")
    return stored(value, target.or_none(value.type.optional))


FUNCTIONS = (
    Function(
        "int",
        {"x": STR},
        INT,
        Spelling("parse_int", "exact.parse_int(a)", fails=True),
        "Reads text as a file's field is read, or drops a number's fraction.",
    ),
    Function("int", {"x": INT}, INT, _same),
    Function("int", {"x": DECIMAL}, INT, whole_part),
    Function("int", {"x": FLOAT}, WIDE_INT, failing("int(fit_float(a))")),
    Function(
        "int",
        {"x": BOOL},
        INT,
        Spelling("int(a)", "a.cast(dtype)", spark="a.cast(dtype)"),
    ),
    Function("int", {"x": OBJECT}, INT, failing("parse_int(object_text(a))")),
    Function(
        "float", {"x": STR}, FLOAT, failing("parse_float"), "Converts to a float."
    ),
    Function("float", {"x": FLOAT}, FLOAT, _same),
    Function("float", {"x": OBJECT}, FLOAT, failing("parse_float(object_text(a))")),
    Function(
        "decimal",
        {"x": STR},
        DECIMAL,
        failing("parse_decimal"),
        "Converts to a decimal. Given a size, it rounds a number half up, and "
        "refuses text that has more places.",
    ),
    Function("decimal", {"x": INT}, DECIMAL, _int_to_decimal),
    Function("decimal", {"x": DECIMAL}, DECIMAL, _same),
    Function("decimal", {"x": FLOAT}, DECIMAL, FLOAT_TO_DECIMAL),
    Function(
        "decimal", {"x": OBJECT}, DECIMAL, failing("parse_decimal(object_text(a))")
    ),
    Function(
        "decimal",
        {"x": OBJECT, "precision": INT, "scale": INT},
        DECIMAL,
        _sized_decimal,
    ),
    Function(
        "bool",
        {"x": STR},
        BOOL,
        failing("parse_bool"),
        "Reads true/false, yes/no or 1/0, in any case.",
    ),
    Function("bool", {"x": BOOL}, BOOL, _same),
    Function("bool", {"x": OBJECT}, BOOL, failing("parse_bool(object_text(a))")),
    Function("abs", {"x": INT}, INT, _absolute, "The number without its sign."),
    Function("abs", {"x": DECIMAL}, DECIMAL, _absolute),
    Function("abs", {"x": FLOAT}, FLOAT, _absolute),
    Function("round", {"x": INT}, INT, _round, "Rounds half up, away from zero."),
    Function("round", {"x": DECIMAL}, INT, _round),
    Function("round", {"x": FLOAT}, INT, _round),
    Function("round", {"x": INT, "digits": INT}, INT, _round),
    Function("round", {"x": DECIMAL, "digits": INT}, DECIMAL, _round),
    Function("round", {"x": FLOAT, "digits": INT}, FLOAT, _round),
)
