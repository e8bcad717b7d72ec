"""Functions on dates and times."""

import re
from dataclasses import replace
from functools import partial

from tjc.functions.conversions import literal
from tjc.functions.declaration import PATTERN, Function, failing, proven
from tjc.ir.expressions import Expr, Literal, Spelling, call
from tjc.ir.types import DATE, DATETIME, INT, STR, Kind, Type
from tjc.runtime import date_languages

SMALL_INT = replace(INT, bits=32)
_DAY = {"year": INT, "month": INT, "day": INT}
_IN_LANGUAGE = {"pattern": PATTERN, "language": STR}
_TIME = {"hour": INT, "minute": INT, "second": INT}


def pattern_parser(python: str) -> Spelling:
    polars = f"exact.settle({python}, natively_parsed(b, dtype), a, b)"
    parser = f"{python.removeprefix('parse_')}_parser"
    return Spelling(python, polars, fails=True, prepared_by=parser)


def _part(name: str) -> Spelling:
    spark = None if name == "microsecond" else f"F.{name}(a).cast(dtype)"
    return Spelling(f"a.{name}", f"a.dt.{name}().cast(dtype)", spark=spark)


# What `x.year` and the like mean, by the type of x.
PARTS = {
    owner.kind: {name: _part(name) for name in names}
    for owner, names in ((DATE, [*_DAY]), (DATETIME, [*_DAY, *_TIME, "microsecond"]))
}

DAYS_SINCE = Spelling(
    "(a - b).days", "(a - b).dt.total_days()", spark="F.datediff(a, b).cast(dtype)"
)


def has_hour(pattern: Expr) -> bool:
    written = str(pattern.value) if isinstance(pattern, Literal) else ""
    return bool(re.search("[Hh]", re.sub("'[^']*'", "", written)))


def _parse_by_pattern(text: Expr, pattern: Expr) -> Expr:
    if has_hour(pattern):
        return call(pattern_parser("parse_datetime"), DATETIME, text, pattern)
    return call(pattern_parser("parse_date"), DATE, text, pattern)


def _formatted(moment: Expr, pattern: Expr) -> Expr:
    """Spark writes plain numbers as we do. Names and quotes are left to Python."""
    written = str(pattern.value) if isinstance(pattern, Literal) else ""
    is_plain = re.fullmatch(r"(?:(yyyy|MM|dd|HH|mm|ss)(?!\1)|[-/.: ])+", written)
    spark = f"F.date_format(a, {written!r})" if is_plain else None
    polars = "exact.settle(format_date, natively_formatted(b), a, b)"
    drops_time = moment.type.kind is Kind.DATETIME and re.fullmatch(
        r"[yMdE\W\d_]+", written
    )
    formatter = "day_formatter" if drops_time else "date_formatter"
    spelling = Spelling(
        "format_date", polars, fails=True, spark=spark, prepared_by=formatter
    )
    return call(spelling, STR, moment, pattern)


def _translated(python: str, result: Type, *arguments: Expr) -> Expr:
    """The last argument is the language."""
    check, hint = date_languages.translated_pattern, 'give its code, as in "fr"'
    proven(check, literal("MMMM"), arguments[-1], hint=hint)
    return call(failing(python), result, *arguments)


_parse_translated_datetime = partial(_translated, "parse_translated", DATETIME)


def _parse_translated(text: Expr, pattern: Expr, language: Expr) -> Expr:
    if has_hour(pattern):
        return _parse_translated_datetime(text, pattern, language)
    python = "whole_day(parse_translated(a, b, c))"
    return _translated(python, DATE, text, pattern, language)


FUNCTIONS = (
    Function("today", {}, DATE, Spelling("today"), "The local date."),
    Function("now", {}, DATETIME, Spelling("now", impure=True), "The local time."),
    Function("date", _DAY, DATE, failing("make_datetime(a, b, c).date()"), "That day."),
    Function("datetime", _DAY, DATETIME, failing("make_datetime"), "That moment."),
    Function("datetime", _DAY | _TIME, DATETIME, failing("make_datetime")),
    Function(
        "parse_date",
        {"text": STR, "pattern": PATTERN},
        DATE,
        _parse_by_pattern,
        "Reads a date by a Java pattern or, with none, in any unambiguous spelling. "
        "A pattern with an hour gives a datetime.",
    ),
    Function("parse_date", {"text": STR}, DATE, failing("parse_any_date")),
    Function(
        "parse_datetime",
        {"text": STR, "pattern": PATTERN},
        DATETIME,
        pattern_parser("parse_datetime"),
        "As `parse_date`, with a time of day.",
    ),
    Function("parse_datetime", {"text": STR}, DATETIME, failing("parse_any_datetime")),
    Function(
        "format_date",
        {"x": DATE, "pattern": PATTERN},
        STR,
        _formatted,
        "Writes a date or datetime by a Java pattern.",
    ),
    Function("format_date", {"x": DATETIME, "pattern": PATTERN}, STR, _formatted),
    Function(
        "parse_date",
        {"text": STR, **_IN_LANGUAGE},
        DATE,
        _parse_translated,
        "The `language` of the names of months and days is one of those under "
        "[date patterns](#date-patterns).",
    ),
    Function(
        "parse_datetime",
        {"text": STR, **_IN_LANGUAGE},
        DATETIME,
        _parse_translated_datetime,
    ),
    *(
        Function(
            "format_date",
            {"x": kind, **_IN_LANGUAGE},
            STR,
            partial(_translated, "format_translated", STR),
        )
        for kind in (DATE, DATETIME)
    ),
    *(
        Function(
            f"add_{unit}", {"x": kind, unit: INT}, kind, failing(f"add_{unit}"), doc
        )
        for unit, doc in (
            ("days", "So many days later, or earlier if negative."),
            ("months", "The same day so many months later, or that month's last day."),
        )
        for kind in (DATE, DATETIME)
    ),
    Function(
        "days_between",
        {"start": DATE, "end": DATE},
        SMALL_INT,
        Spelling(
            "-(a - b).days",
            "-(a - b).dt.total_days()",
            spark="F.datediff(b, a).cast(dtype)",
        ),
        "The days from `start` to `end`.",
    ),
    Function(
        ".date",
        {"x": DATETIME},
        DATE,
        Spelling("a.date()", "a.dt.date()", spark="a.cast(dtype)"),
        "Its day.",
    ),
    *(
        Function(
            ".weekday",
            {"x": kind},
            SMALL_INT,
            Spelling(
                "a.weekday()",
                "a.dt.weekday().cast(dtype) - 1",
                spark="F.weekday(a).cast(dtype)",
            ),
            "The day of the week, from 0 for Monday.",
        )
        for kind in (DATE, DATETIME)
    ),
)
