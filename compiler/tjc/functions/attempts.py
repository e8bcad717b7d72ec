"""Tests of what a text holds, and conversions that give None in place of an error."""

from dataclasses import replace

from tjc.functions.dates import has_hour
from tjc.functions.declaration import PATTERN, Function, failing
from tjc.functions.numbers import sized_decimal_type
from tjc.ir.expressions import Expr, OnNone, Spelling, call
from tjc.ir.types import BOOL, DATE, DATETIME, DECIMAL, FLOAT, INT, STR

_TEXT = {"text": STR}
_BY_PATTERN = {"text": STR, "pattern": PATTERN}
_TRY_DATETIME = failing("date_or_none(parse_datetime, a, b)")


def _attempt(parse: str) -> Spelling:
    return Spelling(f"parsed_or_none({parse}, a)")


def _succeeds(attempt: Spelling) -> Spelling:
    python = f"{attempt.python} is not None"
    return replace(attempt, python=python, on_none=OnNone.FALSE)


def _try_date(text: Expr, pattern: Expr) -> Expr:
    if has_hour(pattern):
        return call(_TRY_DATETIME, DATETIME.or_none(), text, pattern)
    spelling = failing("date_or_none(parse_date, a, b)")
    return call(spelling, DATE.or_none(), text, pattern)


def _try_sized_decimal(text: Expr, precision: Expr, scale: Expr) -> Expr:
    result = sized_decimal_type(precision, scale).or_none()
    return call(_attempt("decimal_parser(b, c)"), result, text, precision, scale)


FUNCTIONS = (
    Function(
        "is_int",
        _TEXT,
        BOOL,
        _succeeds(_attempt("parse_int")),
        "Whether `int` can read it. False for None.",
    ),
    Function(
        "is_number",
        _TEXT,
        BOOL,
        _succeeds(_attempt("parse_float")),
        "Whether `float` can read it. False for None.",
    ),
    Function(
        "is_date",
        _TEXT,
        BOOL,
        _succeeds(_attempt("parse_any_datetime")),
        "Whether `parse_datetime` can read it. False for None.",
    ),
    Function("is_date", _BY_PATTERN, BOOL, _succeeds(_TRY_DATETIME)),
    *(
        Function(
            f"try_{name}",
            _TEXT,
            kind.or_none(),
            _attempt(parse),
            f"As `{name}`, but None for text that it cannot read.",
        )
        for name, kind, parse in (
            ("int", INT, "parse_int"),
            ("float", FLOAT, "parse_float"),
            ("decimal", DECIMAL, "parse_decimal"),
            ("bool", BOOL, "parse_bool"),
            ("parse_date", DATE, "parse_any_date"),
            ("parse_datetime", DATETIME, "parse_any_datetime"),
        )
    ),
    Function(
        "try_decimal",
        {**_TEXT, "precision": INT, "scale": INT},
        DECIMAL.or_none(),
        _try_sized_decimal,
    ),
    Function("try_parse_date", _BY_PATTERN, DATE.or_none(), _try_date),
    Function("try_parse_datetime", _BY_PATTERN, DATETIME.or_none(), _TRY_DATETIME),
)
