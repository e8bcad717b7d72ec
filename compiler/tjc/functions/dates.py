"""Functions on dates and times."""

import re
from dataclasses import replace

from tjc.functions.declaration import PATTERN, Function
from tjc.ir.expressions import Expr, Literal, Spelling, call
from tjc.ir.types import DATE, DATETIME, INT, STR

SMALL_INT = replace(INT, bits=32)
_DAY = {"year": INT, "month": INT, "day": INT}
_TIME = {"hour": INT, "minute": INT, "second": INT}


def _failing(python: str) -> Spelling:
    return Spelling(python, fails=True)


def _part(name: str) -> Spelling:
    return Spelling(f"a.{name}", f"a.dt.{name}().cast(dtype)")


# What `x.year` and the like mean, by the type of x.
PARTS = {
    owner.kind: {name: _part(name) for name in names}
    for owner, names in ((DATE, [*_DAY]), (DATETIME, [*_DAY, *_TIME, "microsecond"]))
}

DAYS_SINCE = Spelling("(a - b).days", "(a - b).dt.total_days()")


def _parse_by_pattern(text: Expr, pattern: Expr) -> Expr:
    written = str(pattern.value) if isinstance(pattern, Literal) else ""
    if re.search("[Hh]", re.sub("'[^']*'", "", written)):
        return call(_failing("parse_datetime"), DATETIME, text, pattern)
    return call(_failing("parse_date"), DATE, text, pattern)


FUNCTIONS = (
    Function("today", {}, DATE, Spelling("today"), "The local date."),
    Function("now", {}, DATETIME, Spelling("now", impure=True), "The local time."),
    Function(
        "date", _DAY, DATE, _failing("make_datetime(a, b, c).date()"), "That day."
    ),
    Function("datetime", _DAY, DATETIME, _failing("make_datetime"), "That moment."),
    Function("datetime", _DAY | _TIME, DATETIME, _failing("make_datetime")),
    Function(
        "parse_date",
        {"text": STR, "pattern": PATTERN},
        DATE,
        _parse_by_pattern,
        "Reads a date by a Java pattern or, with none, in any unambiguous spelling. "
        "A pattern with an hour gives a datetime.",
    ),
    Function("parse_date", {"text": STR}, DATE, _failing("parse_any_date")),
    Function(
        "parse_datetime",
        {"text": STR, "pattern": PATTERN},
        DATETIME,
        _failing("parse_datetime"),
        "As `parse_date`, with a time of day.",
    ),
    Function("parse_datetime", {"text": STR}, DATETIME, _failing("parse_any_datetime")),
    Function(
        "format_date",
        {"x": DATE, "pattern": PATTERN},
        STR,
        _failing("format_date"),
        "Writes a date or datetime by a Java pattern.",
    ),
    Function(
        "format_date", {"x": DATETIME, "pattern": PATTERN}, STR, _failing("format_date")
    ),
    *(
        Function(
            f"add_{unit}", {"x": kind, unit: INT}, kind, _failing(f"add_{unit}"), doc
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
        Spelling("-(a - b).days", "-(a - b).dt.total_days()"),
        "The days from `start` to `end`.",
    ),
    Function(
        ".date", {"x": DATETIME}, DATE, Spelling("a.date()", "a.dt.date()"), "Its day."
    ),
    *(
        Function(
            ".weekday",
            {"x": kind},
            SMALL_INT,
            Spelling("a.weekday()", "a.dt.weekday().cast(dtype) - 1"),
            "The day of the week, from 0 for Monday.",
        )
        for kind in (DATE, DATETIME)
    ),
)
