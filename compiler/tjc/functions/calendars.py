"""Functions that move, measure and place dates in the calendar."""

from tjc.functions.dates import SMALL_INT
from tjc.functions.declaration import Function, failing, proven
from tjc.ir.expressions import Expr, Spelling, call
from tjc.ir.types import DATE, DATETIME, FLOAT, INT, STR, Type
from tjc.runtime import date_functions

_MOMENTS = (DATE, DATETIME)
# The name, the result, the Python spelling, Polars' method on a date, and the meaning.
_PLACES = (
    (
        "first_day_of_month",
        DATE,
        "first_day_of_month",
        "month_start",
        "The first day of its month.",
    ),
    (
        "last_day_of_month",
        DATE,
        "last_day_of_month",
        "month_end",
        "The last day of its month.",
    ),
    ("quarter", SMALL_INT, "(a.month + 2) // 3", "quarter", "From 1 to 4."),
    ("day_of_year", SMALL_INT, "a.timetuple().tm_yday", "ordinal_day", "From 1."),
    ("iso_week", SMALL_INT, "a.isocalendar().week", "week", "Its ISO week, from 1."),
    (
        "iso_year",
        SMALL_INT,
        "a.isocalendar().year",
        "iso_year",
        "The year that its ISO week belongs to.",
    ),
)


def _by_zone(
    name: str, parameter: dict[str, Type], result: Type, doc: str
) -> tuple[Function, Function]:
    def rule(value: Expr, zone: Expr) -> Expr:
        hint = 'name one as in "UTC" or "Europe/Paris"'
        proven(date_functions.named_zone, zone, hint=hint)
        return call(failing(f"{name}(a, named_zone(b))"), result, value, zone)

    return (
        Function(name, parameter, result, failing(name), doc),
        Function(name, {**parameter, "zone": STR}, result, rule),
    )


FUNCTIONS = (
    Function(
        "add_unit",
        {"x": DATETIME, "count": INT, "unit": STR},
        DATETIME,
        failing("add_unit"),
        "Adds so many of a pattern's field: yyyy, MM, dd, HH, mm, ss or SSS.",
    ),
    *(
        Function(
            "on_day",
            {"x": kind, "day": INT},
            kind,
            failing("on_day"),
            "That day of its month, or the last one, at the same time of day.",
        )
        for kind in (DATE, DATETIME)
    ),
    *(
        Function(
            "add_years",
            {"x": kind, "years": INT},
            kind,
            failing("add_months(a, 12 * b)"),
            "As `add_months`, so 29 February may become the 28th.",
        )
        for kind in _MOMENTS
    ),
    *(
        Function(
            f"add_{unit}",
            {"x": DATETIME, unit: kind},
            DATETIME,
            failing(f"a + timedelta({unit}={amount})"),
            f"So many {unit} later, on a clock that has no summer time.",
        )
        for unit, kind, amount in (
            ("hours", INT, "b"),
            ("minutes", INT, "b"),
            ("seconds", INT, "b"),
            ("seconds", FLOAT, "fit_float(b)"),
        )
    ),
    *(
        Function(
            f"{unit}_between",
            {"start": kind, "end": kind},
            SMALL_INT,
            Spelling(python),
            f"The complete {unit}, as `add_{unit}` counts them; negative if `end` is "
            "earlier.",
        )
        for unit, python in (
            ("years", "months_between(a, b, 12)"),
            ("months", "months_between"),
        )
        for kind in _MOMENTS
    ),
    *(
        Function(
            f"{unit}_between",
            {"start": DATETIME, "end": DATETIME},
            INT,
            Spelling(f"periods_between(a, b, {seconds})"),
            doc,
        )
        for unit, seconds, doc in (
            ("days", 86400, "Between datetimes, only complete ones count."),
            ("hours", 3600, "The complete hours from `start` to `end`."),
            ("minutes", 60, "The complete minutes."),
            ("seconds", 1, "The complete seconds."),
        )
    ),
    *(
        Function(
            name,
            {"x": kind},
            result,
            Spelling(python, f"a.cast(pl.Date).dt.{polars}().cast(dtype)"),
            doc,
        )
        for name, result, python, polars, doc in _PLACES
        for kind in _MOMENTS
    ),
    *_by_zone(
        "epoch_millis",
        {"x": DATETIME},
        INT,
        "Milliseconds since 1970 UTC. `x` is in the local time zone, as `now()` is, or "
        'in one such as "UTC" or "Europe/Paris". A time that its clocks skip is a row '
        "error; of one that they repeat, the first is meant.",
    ),
    *_by_zone("from_epoch_millis", {"millis": INT}, DATETIME, "The reverse."),
)
