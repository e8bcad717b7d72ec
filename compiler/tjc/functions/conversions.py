"""Literals, and the conversions that happen without being asked for."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

from tjc.functions.declaration import Misuse
from tjc.ir import types
from tjc.ir.expressions import (
    POISON,
    Call,
    Expr,
    Field,
    Items,
    Literal,
    OnNone,
    RuntimeType,
    Spelling,
    call,
)
from tjc.ir.types import MOST_DIGITS, Kind, Type
from tjc.runtime import date_patterns, dates, decimals, failure

WIDENINGS = {
    (Kind.INT, Kind.FLOAT),
    (Kind.INT, Kind.DECIMAL),
    (Kind.DECIMAL, Kind.FLOAT),
}

SAME = Spelling("a", "a", on_none=OnNone.CALLED, spark="a")  # A new type only.
TO_FLOAT = Spelling("float(a)", "exact.to_float(a)", spark="a.cast(dtype)")
DECIMAL_TO_FLOAT = replace(TO_FLOAT, python="float(a or 0)")  # -0.00 is just 0.
WIDE_TO_FLOAT = replace(TO_FLOAT, fails=True)
INT_TO_DECIMAL = Spelling("Decimal(a)", "a.cast(dtype)")
FLOAT_TO_DECIMAL = Spelling("fit_any_scale(float_to_decimal(a))", fails=True)
FLOAT_TO_SCALE = Spelling("fit_decimal(float_to_decimal(a), b, c)", fails=True)
RESCALE = Spelling("round_half_up(a, b)", "rescaled(a, dtype)", spark="a.cast(dtype)")
FIT_DECIMAL = Spelling(
    "fit_decimal",
    "exact.fit_decimal(a, b, c)",
    fails=True,
    spark="checks.fit_decimal(a, b, c)",
)
FIT_INT = Spelling("fit_int", "exact.fit_int(a)", fails=True, spark="checks.fit_int(a)")
FIT_FLOAT = Spelling(
    "fit_float", "exact.fit_float(a)", fails=True, spark="checks.fit_float(a)"
)
FLOAT32 = Spelling(
    "float32", "exact.fit_float(a.cast(pl.Float32).cast(dtype))", fails=True
)
MIDNIGHT = Spelling("midnight", "a.cast(dtype)", spark="a.cast(dtype)")
REQUIRED = Spelling(
    "required",
    "exact.required(a)",
    fails=True,
    on_none=OnNone.CALLED,
    spark="checks.required(a)",
)
ACCEPT = Spelling("a.accept(b)", fails=True, on_none=OnNone.CALLED)
AS_TEXT = {
    Kind.INT: Spelling("str(a)", "a.cast(pl.String)", spark="a.cast(dtype)"),
    Kind.FLOAT: Spelling("str(a)", "float_texts(a)"),
    Kind.BOOL: Spelling(
        "'true' if a else 'false'", "a.cast(pl.String)", spark="a.cast(dtype)"
    ),
    Kind.DECIMAL: Spelling("decimal_text", "a.cast(pl.String)", spark="a.cast(dtype)"),
    Kind.DATE: Spelling("a.isoformat()", spark="a.cast(dtype)"),
    Kind.DATETIME: Spelling("a.isoformat()"),
    Kind.BYTES: Spelling("bytes_text", fails=True),
    Kind.OBJECT: Spelling("object_text"),
}
FLOAT_TEXTS = {
    "Double": Spelling("double_text", "float_texts(a, JavaDoubleType())"),
    "Float": Spelling("single_text", "float_texts(a, JavaFloatType())"),
}
_ADVICE = {
    (Kind.STR, Kind.INT): "convert it with int(...)",
    (Kind.STR, Kind.FLOAT): "convert it with float(...)",
    (Kind.STR, Kind.DECIMAL): "convert it with decimal(...)",
    (Kind.STR, Kind.DATE): "convert it with parse_date(...)",
    (Kind.STR, Kind.DATETIME): "convert it with parse_datetime(...)",
    (
        Kind.DECIMAL,
        Kind.INT,
    ): "say what becomes of the fraction: round(...) or int(...)",
    (Kind.FLOAT, Kind.INT): "say what becomes of the fraction: round(...) or int(...)",
    (Kind.DATETIME, Kind.DATE): "drop the time of day with .date()",
}


def literal(value: object) -> Literal:
    match value:
        case None:
            kind = types.NONE
        case bool():
            kind = types.BOOL
        case int():
            kind = replace(
                types.INT, bits=(~value if value < 0 else value).bit_length() + 1
            )
        case Decimal():
            scale = decimals.places(value)
            whole = max(value.adjusted() + 1, 0)
            if whole + scale > MOST_DIGITS:
                raise Misuse(f"a decimal has at most {MOST_DIGITS} digits")
            kind = types.decimal(whole, scale)
        case float():
            if abs(value) == float("inf"):
                raise Misuse("this number is too large for a float")
            kind = types.FLOAT
        case datetime():
            kind = types.DATETIME
        case date():
            kind = types.DATE
        case _:
            kind = types.STR
    return Literal(kind, value)


def retyped(value: Expr, kind: Type) -> Expr:
    """The same value under a type that is known to hold it."""
    if value.type == kind:
        return value
    if isinstance(value, Literal | Field):
        return replace(value, type=kind)
    return Call(kind, (value,), SAME)


def as_text(value: Expr) -> Expr:
    if value.type.kind in (Kind.STR, Kind.UNKNOWN):
        return value
    if value.type.kind is Kind.NONE:
        return widened(value, types.STR)
    if value.type.kind is Kind.FLOAT and value.type.pattern:
        return call(FLOAT_TEXTS[value.type.pattern], types.STR, value)
    if value.type.kind not in AS_TEXT:
        raise Misuse(f"a {value.type} has no written form", 'use ", ".join(...)')
    return call(AS_TEXT[value.type.kind], types.STR, value)


def common_type(values: Sequence[Expr]) -> Type | None:
    """The type that holds all of these without loss, if there is one."""
    every = [value.type for value in values]
    if any(kind.unknown for kind in every):
        return types.UNKNOWN
    optional = any(kind.optional for kind in every)
    if any(kind.temporal for kind in every):  # Text beside a date spells a date.
        every = [v.type for v in values if not _is_text_literal(v)]
    known = [kind for kind in every if kind.kind is not Kind.NONE]
    kinds = {kind.kind for kind in known}
    if not known:
        return types.NONE
    if Kind.OBJECT in kinds:
        found = types.OBJECT
    elif kinds == {Kind.INT}:
        found = replace(types.INT, bits=max(kind.bits for kind in known))
    elif kinds <= {Kind.INT, Kind.DECIMAL}:
        scales = [kind.scale for kind in known if kind.kind is Kind.DECIMAL]
        scale = None if None in scales else max(scale or 0 for scale in scales)
        found = types.decimal(max(kind.whole_digits for kind in known), scale)
    elif all(kind.numeric for kind in known):
        styles = {kind.pattern for kind in known}
        found = replace(types.FLOAT, pattern=None if len(styles) > 1 else styles.pop())
    elif kinds == {Kind.DATE, Kind.DATETIME}:
        found = types.DATETIME
    elif len(kinds) == 1 and len({k.item and k.item.kind for k in known}) == 1:
        patterns = {kind.pattern for kind in known} - {None}
        found = replace(
            known[0], pattern=patterns.pop() if len(patterns) == 1 else None
        )
    else:
        return None
    secret = any(kind.secret for kind in known)
    return replace(found, optional=optional or found.kind is Kind.OBJECT, secret=secret)


def _is_text_literal(value: Expr) -> bool:
    return isinstance(value, Literal) and value.type.kind is Kind.STR


def can_widen(value: Expr, target: Type) -> bool:
    pair = value.type.kind, target.kind
    if pair == (Kind.LIST, Kind.LIST) and target.item and isinstance(value, Items):
        return all(can_widen(item, target.item) for item in value.parts)
    return (
        (pair[0] is pair[1] and (not target.item or value.type.item == target.item))
        or pair[0] in (Kind.NONE, Kind.UNKNOWN)
        or pair[1] in (Kind.OBJECT, Kind.UNKNOWN)
        or (value.type.numeric and pair[1] is Kind.FLOAT)
        or pair in ((Kind.INT, Kind.DECIMAL), (Kind.DATE, Kind.DATETIME))
        or (target.temporal and _is_text_literal(value))
    )


def widened(value: Expr, target: Type) -> Expr:
    """`value` as the target's kind, and at its scale; None is left as it is."""
    source = value.type
    result = replace(target, optional=False, secret=source.secret)
    if source.unknown or target.unknown:
        return POISON
    if source.kind is Kind.NONE:
        return retyped(value, result.or_none())
    if isinstance(value, Literal) and value.value is not None:
        return _converted_literal(value, result)
    if (source.kind, target.kind) == (Kind.DECIMAL, Kind.FLOAT):
        return call(DECIMAL_TO_FLOAT, result, value)
    if target.kind is Kind.FLOAT and source.kind is not Kind.FLOAT:
        return call(WIDE_TO_FLOAT if source.bits >= 1000 else TO_FLOAT, result, value)
    if (source.kind, target.kind) == (Kind.DATE, Kind.DATETIME):
        return call(MIDNIGHT, result, value)
    if target.kind is Kind.DECIMAL and target.scale is None and source.kind is Kind.INT:
        return call(INT_TO_DECIMAL, result, value)
    if target.kind is Kind.DECIMAL and target.scale not in (None, source.scale):
        return _at_scale(value, result)
    return value


def _at_scale(value: Expr, target: Type) -> Expr:
    source, scale = value.type, target.scale or 0
    sizes = literal(target.precision), literal(scale)
    if source.kind is Kind.FLOAT:
        return call(FLOAT_TO_SCALE, target, value, *sizes)
    may_carry = source.kind is Kind.DECIMAL and (source.scale or 0) > scale
    any_scale = source.kind is Kind.DECIMAL and source.scale is None
    if any_scale or source.whole_digits + may_carry > target.whole_digits:
        return call(FIT_DECIMAL, target, value, *sizes)
    if source.scale == scale:
        return value
    return call(RESCALE, target, value, sizes[1])


def _converted_literal(value: Literal, target: Type) -> Expr:
    given = value.value
    try:
        if isinstance(given, str) and target.temporal:
            return Literal(target, _moment(given, target))
        if isinstance(given, int | Decimal | float) and not isinstance(given, bool):
            if target.kind is Kind.FLOAT:
                return literal(float(given))
            if target.kind is Kind.DECIMAL and target.scale is None:
                return Literal(target, decimals.fit_any_scale(Decimal(str(given))))
            if target.kind is Kind.DECIMAL and target.scale is not None:
                sizes = target.precision, target.scale
                return literal(decimals.fit_decimal(Decimal(str(given)), *sizes))
    except (failure.BadValue, ArithmeticError) as error:
        message = (
            str(error) if isinstance(error, failure.BadValue) else "this is too large"
        )
        raise Misuse(
            message.partition("; ")[0], _LITERAL_HINTS[target.temporal]
        ) from None
    if target.kind is Kind.DATETIME and type(given) is date:
        return literal(dates.midnight(given))
    return value


_LITERAL_HINTS = {True: 'write the year first: "2024-01-31"', False: "widen the type"}


def _moment(text: str, target: Type) -> date:
    parse = (
        dates.parse_any_date if target.kind is Kind.DATE else dates.parse_any_datetime
    )
    if target.pattern:
        pattern = date_patterns.date_pattern(target.pattern)
        if pattern.shape.fullmatch(text):
            return parse(pattern.parse(text).isoformat())
    return parse(text)


def stored(value: Expr, target: Type) -> Expr:
    """`value` made fit for a column, variable or option of the target type."""
    source = value.type
    if source.unknown or target.unknown:
        return POISON
    if source.secret and not target.secret:
        raise Misuse(
            "a secret cannot be used here", "if it is meant, write reveal(...)"
        )
    if source.kind is Kind.NONE and not target.optional:
        raise Misuse(f"None is not of type {target}", f"declare it as `{target}?`")
    if source.kind is Kind.OBJECT and target.kind is not Kind.OBJECT:
        return Call(target, (RuntimeType(types.OBJECT, target), value), ACCEPT)
    inexact = (source.kind, target.kind) == (Kind.FLOAT, Kind.DECIMAL)
    if not inexact and not can_widen(value, target):
        advice = "convert it with str(...)" if target.kind is Kind.STR else ""
        advice = _ADVICE.get((source.kind, target.kind), advice)
        raise Misuse(
            f"expected {replace(target, secret=False)}, found {source}",
            advice or f"give a value of type {target.never_none()}",
        )
    value = _within_bounds(value, target.never_none())
    if value.type.optional and not target.optional:
        value = Call(value.type.never_none(), (value,), REQUIRED)
    return value


def _within_bounds(value: Expr, target: Type) -> Expr:
    source = value.type
    if target.pattern == "Float":
        if isinstance(value, Field) and source.pattern == "Float":
            return value
        return call(FLOAT32, target, _within_bounds(value, types.FLOAT))
    if isinstance(value, Literal):
        if target.kind is Kind.INT and source.bits > 64:
            raise Misuse("this number is too large for an int", "use a decimal")
        return widened(value, target)
    if target.kind is Kind.INT and source.bits > 64:
        return call(FIT_INT, target, value)
    if target.kind is Kind.DECIMAL and target.scale is not None and source.numeric:
        return _at_scale(value, target)
    if (source.kind, target.kind) == (Kind.FLOAT, Kind.DECIMAL):
        return call(FLOAT_TO_DECIMAL, target, value)
    if source.kind is target.kind is Kind.FLOAT and may_be_infinite(value):
        return call(FIT_FLOAT, target, value)
    return widened(value, target)


def may_be_infinite(value: Expr) -> bool:
    """Float arithmetic widens `bits`, as int arithmetic does."""
    return value.type.kind is Kind.FLOAT and any(
        part.type.kind is Kind.FLOAT and part.type.bits > 64 for part in value.walk()
    )


def column_type(value: Expr) -> Type:
    """The type of a column that is declared with no type of its own."""
    if value.type.kind is Kind.NONE:
        return types.STR.or_none()
    if value.type.kind is Kind.LIST:
        raise Misuse(
            "a column cannot hold a list", 'take an item, or use ",".join(...)'
        )
    return replace(value.type, bits=64, secret=False)
