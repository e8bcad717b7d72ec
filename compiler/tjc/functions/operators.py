"""The types and spellings of arithmetic and comparisons."""

import re
from dataclasses import replace
from decimal import Decimal

from tjc.functions.conversions import (
    common_type,
    literal,
    may_be_infinite,
    widened,
)
from tjc.functions.declaration import Misuse, whole_number
from tjc.ir import types
from tjc.ir.expressions import POISON, Expr, Items, Literal, OnNone, Spelling, call
from tjc.ir.types import BOOL, MOST_DIGITS, Kind, Type

NOT = Spelling("not a", "~a", on_none=OnNone.CALLED, spark="~a")
IS_TRUE = Spelling("a", "a.fill_null(False)", on_none=OnNone.FALSE, spark="surely")
IS_NONE = Spelling(
    "a is None", "a.is_null()", on_none=OnNone.CALLED, spark="a.isNull()"
)
IS_NOT_NONE = Spelling(
    "a is not None", "a.is_not_null()", on_none=OnNone.CALLED, spark="a.isNotNull()"
)
EQUALS = Spelling(
    "a == b", "a.eq_missing(b)", on_none=OnNone.CALLED, spark="a.eqNullSafe(b)"
)
DIFFERS = Spelling(
    "a != b", "a.ne_missing(b)", on_none=OnNone.CALLED, spark="~a.eqNullSafe(b)"
)
CONCATENATE = Spelling("a + b", "a + b", spark="F.concat(a, b)")
CONTAINS = Spelling("a in b", "is_part_of(a, b)", spark="b.contains(a)")
AMONG = Spelling("a in b", "a.is_in(b, nulls_equal=True)", on_none=OnNone.CALLED)
COMPUTED_FLOAT = replace(types.FLOAT, bits=65)
QUOTIENT_PLACES = 10
WIDEST_NATIVE_INT = 127
SPARK_SIGN_DIGITS = 34  # Scala rounds a longer decimal when it changes its sign.
_SPARK_TRIES = {"+": "try_add", "-": "try_subtract", "*": "try_multiply"}


def arithmetic(operator: str, left: Expr, right: Expr) -> Expr:
    kinds = left.type.kind, right.type.kind
    if Kind.UNKNOWN in kinds:
        return POISON
    if operator == "+" and kinds == (Kind.STR, Kind.STR):
        secret = left.type.secret or right.type.secret
        return call(CONCATENATE, replace(types.STR, secret=secret), left, right)
    if operator == "*" and kinds == (Kind.STR, Kind.INT) and not left.type.secret:
        return call(Spelling("a * text_width(b)", fails=True), types.STR, left, right)
    if not (left.type.numeric and right.type.numeric):
        raise Misuse(
            f"`{operator}` cannot take {left.type} and {right.type}", _advice(*kinds)
        )
    if operator == "**":
        return _power(left, right)
    if Kind.FLOAT in kinds or (operator == "/" and kinds == (Kind.INT, Kind.INT)):
        return _float_arithmetic(operator, left, right)
    if Kind.DECIMAL in kinds:
        return _decimal_arithmetic(operator, left, right)
    return _int_arithmetic(operator, left, right)


def _advice(*kinds: Kind) -> str:
    if Kind.OBJECT in kinds:
        return "give the key a type in `globals { ... }`, or convert it, as in int(...)"
    if Kind.DATE in kinds or Kind.DATETIME in kinds:
        return "see add_days, add_months, days_between and parse_date"
    return "convert one side, or build text with an f-string"


def _may_be_zero(value: Expr) -> bool:
    return not (isinstance(value, Literal) and value.value)


def _int_arithmetic(operator: str, left: Expr, right: Expr) -> Expr:
    first, second = left.type.bits, right.type.bits
    if operator in ("//", "%"):
        positive = isinstance(right, Literal) and not str(right.value).startswith("-")
        bits = second if operator == "%" else first + (not positive)
        method = "floor_divide" if operator == "//" else "remainder"
        polars = f"exact.{method}(a, b, dtype)"
        spelling = Spelling(f"a {operator} b", polars, fails=_may_be_zero(right))
        if operator == "%" and positive and not spelling.fails and first <= 64:
            spelling = replace(spelling, spark="F.pmod(a, b)" if second <= 63 else None)
    else:
        bits = min(first + second if operator == "*" else max(first, second) + 1, 1000)
        polars = f"a.cast(dtype) {operator} b"
        if bits > WIDEST_NATIVE_INT:
            polars = f"checked_int(as_decimal(a) {operator} as_decimal(b))"
        spark = f"a{'.cast(dtype)' * (bits > 64)} {operator} b"
        spelling = Spelling(f"a {operator} b", polars, spark=spark)
    return call(spelling, replace(types.INT, bits=bits), left, right)


def _float_arithmetic(operator: str, left: Expr, right: Expr) -> Expr:
    if (
        operator != "/"
        or left.type.kind is not Kind.INT
        or right.type.kind is not Kind.INT
    ):
        left, right = widened(left, types.FLOAT), widened(right, types.FLOAT)
    python = f"a {operator} b"
    if operator in "+-*":
        return call(Spelling(python, python, spark=python), COMPUTED_FLOAT, left, right)
    polars = "exact.divide(a, b)" if operator == "/" else None
    fails = _may_be_zero(right) or left.type.bits >= 1000
    # Python divides two ints exactly, where Spark would round each to a float first.
    is_exact = all(
        it.type.kind is Kind.FLOAT or it.type.bits <= 54 for it in (left, right)
    )
    spark = "checks.divide(a, b)" if fails else python
    spelling = Spelling(
        python, polars, fails, spark=spark if polars and is_exact else None
    )
    return call(spelling, COMPUTED_FLOAT, left, right)


def _scale(kind: Type) -> int | None:
    return 0 if kind.kind is Kind.INT else kind.scale


def _decimal_arithmetic(operator: str, left: Expr, right: Expr) -> Expr:
    first, second = _scale(left.type), _scale(right.type)
    wholes = left.type.whole_digits, right.type.whole_digits
    if operator == "/":
        return _decimal_quotient(left, right, first)
    if first is None or second is None:
        scale, whole = None, MOST_DIGITS + 1
    elif operator == "*":
        scale, whole = first + second, sum(wholes)
    elif operator == "//":
        scale, whole = 0, wholes[0] + second
    else:
        scale, whole = max(first, second), max(wholes) + 1
    result = _decimal(whole, scale)
    fails = whole + (scale or 0) > MOST_DIGITS
    if operator in ("//", "%"):
        return call(
            Spelling(f"a {operator} divisor(b)", fails=True), result, left, right
        )
    # Polars rounds a product to the scale of its widest factor.
    polars = "a.cast(dtype) * b" if operator == "*" else f"a {operator} b"
    spark = f"(a {operator} b).cast(dtype)"
    if fails:
        spark = f"checks.within_digits(F.{_SPARK_TRIES[operator]}, a, b).cast(dtype)"
    spelling = Spelling(f"a {operator} b", polars, fails, spark=spark)
    return call(spelling, result, left, right)


def _decimal_quotient(left: Expr, right: Expr, scale: int | None) -> Expr:
    if scale is None:
        spelling = Spelling(f"decimal_quotient(a, b, {QUOTIENT_PLACES})", fails=True)
        return call(spelling, types.DECIMAL, left, right)
    whole = left.type.whole_digits + (_scale(right.type) or 0) + 1
    any_scale = _scale(right.type) is None
    result = _decimal(MOST_DIGITS if any_scale else whole, scale + QUOTIENT_PLACES)
    spelling = Spelling("divide_decimal", "exact.divide_decimal(a, b, c)", fails=True)
    return call(spelling, result, left, right, literal(result.scale))


def _decimal(whole: int, scale: int | None) -> Type:
    if scale is not None and scale > MOST_DIGITS:
        message = f"the result would have {scale} places, and {MOST_DIGITS} is the most"
        raise Misuse(message, "round(...) a part of it first")
    return types.decimal(whole, scale)


def _power(base: Expr, exponent: Expr) -> Expr:
    number = exponent.value if isinstance(exponent, Literal) else None
    if base.type.kind is Kind.FLOAT or not isinstance(number, int) or number < 0:
        floats = widened(base, types.FLOAT), widened(exponent, types.FLOAT)
        return call(Spelling("float_power", fails=True), COMPUTED_FLOAT, *floats)
    times = whole_number(exponent, "an exact power", 0, 64)
    if base.type.kind is Kind.INT:
        result = replace(types.INT, bits=min(max(base.type.bits * times, 2), 1000))
        return call(Spelling("a ** b"), result, base, exponent)
    scale = None if base.type.scale is None else base.type.scale * times
    result = _decimal(max(base.type.whole_digits * times, 1), scale)
    return call(Spelling("decimal_power", fails=True), result, base, exponent)


def negation(value: Expr) -> Expr:
    if not value.type.numeric and not value.type.unknown:
        raise Misuse(f"`-` cannot take {value.type}", _advice(value.type.kind))
    if isinstance(value, Literal) and isinstance(value.value, Decimal):
        return literal(value.value.copy_negate())
    if isinstance(value, Literal) and isinstance(value.value, int | float):
        return literal(-value.value)
    polars = "a * -1" if value.type.kind is Kind.INT else "-a"
    return sign_change(Spelling("-a", polars, spark="-a"), value)


def sign_change(spelling: Spelling, value: Expr) -> Expr:
    result = value.type.never_none()
    if result.kind is Kind.INT:  # The lowest int has no positive twin in 64 bits.
        wide = (spelling.polars or "").replace("a", "a.cast(dtype)", 1)
        spark = spelling.spark and re.sub(r"\ba\b", "a.cast(dtype)", spelling.spark)
        spelling = replace(spelling, polars=wide, spark=spark)
        result = replace(result, bits=result.bits + 1)
    if (
        result.kind is not Kind.FLOAT
        and result.whole_digits + (result.scale or 0) > SPARK_SIGN_DIGITS
    ):
        spelling = replace(spelling, spark=None)
    return call(spelling, result, value)


def comparable(operator: str, *values: Expr) -> list[Expr]:
    """The values in forms that compare rightly on every engine."""
    common = common_type(values)
    if common is None or common.kind is Kind.LIST:
        listed = " with ".join(dict.fromkeys(str(value.type) for value in values))
        hint = "convert one side, with int(...), str(...) or parse_date(...)"
        raise Misuse(f"`{operator}` cannot compare {listed}", hint)
    if common.kind is Kind.DECIMAL:  # Ints and all scales compare exactly as they are.
        return [widened(v, common) if v.type.kind is Kind.NONE else v for v in values]
    return [widened(value, common) for value in values]


def comparison(operator: str, left: Expr, right: Expr) -> Expr:
    if operator in ("==", "!=", "is", "is not") and left.type.kind is Kind.NONE:
        left, right = right, left
    if operator in ("==", "!=", "is", "is not") and right.type.kind is Kind.NONE:
        return _none_test(left, operator in ("==", "is"))
    if operator in ("is", "is not"):
        if right.type.kind is not Kind.BOOL and not right.type.unknown:
            raise Misuse("`is` only compares with None, True or False", "write `==`")
        operator = "==" if operator == "is" else "!="
    if operator == "not in":
        return call(NOT, BOOL, condition(_membership(left, right)))
    if operator == "in":
        return _membership(left, right)
    left, right = comparable(operator, left, right)
    if operator in ("==", "!="):
        spelling = EQUALS if operator == "==" else DIFFERS
        if not (left.type.optional or right.type.optional):
            spelling = replace(spelling, spark=spelling.python)
    elif Kind.OBJECT in (left.type.kind, right.type.kind):
        raise Misuse(f"`{operator}` cannot order an object", _advice(Kind.OBJECT))
    else:
        python = f"a {operator} b"
        optional = left.type.optional or right.type.optional
        polars = f"({python}).fill_null(False)" if optional else python
        spark = f"surely({python})" if optional else python
        spelling = Spelling(python, polars, on_none=OnNone.FALSE, spark=spark)
    # Polars and Spark order NaN; Python not.
    if may_be_infinite(left) or may_be_infinite(right):
        guarded = (spelling.polars or "").replace("(b)", "(not_nan(b))")
        guarded = guarded.replace(" b", " not_nan(b)").replace("a", "not_nan(a)", 1)
        spelling = replace(spelling, polars=guarded, spark=None)
    return call(spelling, BOOL, left, right)


def _none_test(value: Expr, wants_none: bool) -> Expr:
    leaves = (part for part in value.walk() if not part.operands)
    is_constant = not value.must_run and all(isinstance(it, Literal) for it in leaves)
    if is_constant and not value.type.optional and not value.type.unknown:
        return literal(not wants_none)  # Python warns of `1 is None`.
    return call(IS_NONE if wants_none else IS_NOT_NONE, BOOL, value)


def _membership(value: Expr, holder: Expr) -> Expr:
    if isinstance(holder, Items):
        value, *items = comparable("in", value, *holder.parts)
        native = value.type.kind in (Kind.STR, Kind.DATE) or (
            all(
                it.type.kind is Kind.INT and it.type.bits <= 64
                for it in (value, *items)
            )
        )
        constant = items and not any(item.fields or item.fails for item in items)
        spelling = AMONG if native and constant else replace(AMONG, polars=None)
        if spelling is AMONG and value.type.kind is not Kind.DATE:
            spelling = replace(spelling, spark="is_among")
        return call(spelling, BOOL, value, Items(holder.type, tuple(items)))
    if holder.type.kind is Kind.LIST and value.type.kind is Kind.STR:
        return call(Spelling("a in b"), BOOL, value, holder)
    if {value.type.kind, holder.type.kind} <= {Kind.STR, Kind.UNKNOWN}:
        return call(CONTAINS, BOOL, value, holder)
    if value.type.unknown or holder.type.unknown:
        return POISON
    hint = "it takes a list, as in `x in [1, 2]`, or two texts"
    raise Misuse(f"`in` cannot look for {value.type} in {holder.type}", hint)


def condition(value: Expr) -> Expr:
    """`value` as a bool that is never None."""
    kind = value.type
    if kind.kind is Kind.OBJECT:
        return call(Spelling("bool(a)", on_none=OnNone.CALLED), BOOL, value)
    if kind.kind is Kind.NONE:
        return literal(False)
    if kind.kind is not Kind.BOOL and not kind.unknown:
        hint = "compare it with something, as in `x > 0` or `x is not None`"
        raise Misuse(f"expected a condition (bool), found {kind}", hint)
    return call(IS_TRUE, BOOL, value) if kind.optional else value


def truth(value: Expr) -> Expr:
    """As Python tests it: None, empty text and zero are false."""
    if value.type.temporal:
        return _none_test(value, wants_none=False)
    if not value.type.numeric and value.type.kind is not Kind.STR:
        return condition(value)
    polars = f"(a != {0 if value.type.numeric else repr('')}).fill_null(False)"
    spark = f"surely(a != {0 if value.type.numeric else repr('')})"
    spelling = Spelling("bool(a)", polars, on_none=OnNone.CALLED, spark=spark)
    return call(spelling, BOOL, value)


def unless_empty(value: Expr) -> Expr:
    """None in place of what Python's `or` would pass over."""
    empty = {Kind.STR: "''"}.get(value.type.kind, "0" if value.type.numeric else "")
    if not empty and value.type.kind is not Kind.OBJECT:
        return value
    spelling = Spelling(
        "a or None",
        f"pl.when(a != {empty}).then(a)" if empty else None,
        on_none=OnNone.CALLED,
        spark=f"F.when(a != {empty}, a)" if empty else None,
    )
    return call(spelling, value.type.or_none(), value)
