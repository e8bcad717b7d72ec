"""Methods of Date, and Talend's routine TalendDate."""

import re
from dataclasses import replace
from functools import partial

from tjc.importer.java import notes, texts
from tjc.importer.java.conversions import literal
from tjc.importer.java.patterns import date_pattern, is_plain
from tjc.importer.java.spelling import spelt
from tjc.importer.java.table import Method
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import date_languages
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator

_UNITS = {
    **dict.fromkeys(("yyyy", "YYYY"), "years"),
    **dict.fromkeys(("dd", "DD"), "days"),
    **dict.fromkeys(("ss", "SS"), "seconds"),
    **dict.fromkeys(("SSS", "sss"), "millis"),
    "MM": "months",
    "HH": "hours",
    "mm": "minutes",
}
_PARTS = {
    "YEAR": "a.year",
    "MONTH": "a.month - 1",
    "HOUR": "a.hour % 12",
    "MINUTE": "a.minute",
    "SECOND": "a.second",
    "DAY_OF_WEEK": "(a.weekday() + 1) % 7 + 1",
    "DAY_OF_MONTH": "a.day",
    "DAY_OF_YEAR": "int(format_date(a, 'java:D'))",
    "WEEK_OF_MONTH": "int(format_date(a, 'java:W'))",
    "DAY_OF_WEEK_IN_MONTH": "(a.day + 6) // 7",
    "WEEK_OF_YEAR": "int(format_date(a, 'java:w'))",
}
_GET_DATE = (("CC", "yy"), ("YY", "yy"), ("DD", "dd"), ("hh", "HH"))
# In this order, as TO_CHAR and TO_DATE respell a database's pattern.
_DATABASE_FIELDS = (
    *(("Y", "y"), ("RR", "yy"), ("MONTH", "MMMM"), ("MON", "MMM"), ("WW", "w")),
    *(("W", "F"), ("[AP]M|[AP].M.", "a"), ("DDD", "D"), ("DD", "d")),
    *(("HH(?!24)", "hh"), ("HH24", "HH"), ("MS", "sss"), ("MI", "mm"), ("SS", "ss")),
)


def pattern_of(t: Translator, pattern: Value, reading: bool = False) -> tree.Node:
    """For `format_date`, or for `parse_datetime` as DateFormat.parse reads."""
    if isinstance(pattern.constant, str):
        return nodes.node(date_pattern(pattern.constant, t.differs, reading, reading))
    if reading:
        t.differs(notes.LENIENT)
    ends = nodes.node("java:"), nodes.node("..." * reading)
    return texts.f_string([ends[0], pattern.node, ends[1]])


def _format(t: Translator, pattern: Value, moment: Value | tree.Node) -> tree.Node:
    return t.spell("format_date(a, b)", moment, pattern_of(t, pattern))


def _parse(t: Translator, pattern: Value, text: Value, *_lenient: Value) -> tree.Node:
    return t.spell("parse_datetime(a, b)", text, pattern_of(t, pattern, reading=True))


def _in_language(
    reading: bool, t: Translator, pattern: Value, value: Value, locale: Value
) -> tree.Node:
    language = re.split("[-_]", _known(locale, "language"))[0].lower()
    java = _known(pattern, "pattern in another language")
    if language in ("en", "us", "gb") or not re.search("MMM|E|a", java):
        return (_parse if reading else _format)(t, pattern, value)
    if language not in date_languages.CALENDAR_NAMES or not is_plain(java):
        raise Untranslatable("a date pattern in another language")
    name = "parse_datetime" if reading else "format_date"
    if t.python:
        name = "java.parse_translated" if reading else "java.format_translated"
    ours = re.sub(r"\bdd\b", "d", java) if reading else java
    return t.spell(f"{name}(a, b, c)", value, ours, language)


def _known(value: Value, what: str) -> str:
    if not isinstance(value.constant, str):
        raise Untranslatable(f"a date's {what} that is computed")
    return value.constant


def _zone(t: Translator, name: str = "'UTC'") -> str:
    return f"java.named_zone({name})" if t.python else name


def _has_zone(pattern: Value) -> bool:
    letters = re.sub("'[^']*'", "", _known(pattern, "pattern in another zone"))
    return bool(re.search("[zZX]", letters))


def _in_zone(
    t: Translator, pattern: Value, moment: Value, zone: Value | str = "UTC"
) -> tree.Node:
    if _has_zone(pattern):
        raise Untranslatable("a date that is written with another time zone's name")
    return _format(
        t,
        pattern,
        t.spell(f"from_epoch_millis(epoch_millis(a), {_zone(t, 'b')})", moment, zone),
    )


def _parse_in_utc(
    t: Translator, pattern: Value, text: Value, *_lenient: Value
) -> tree.Node:
    if _has_zone(pattern):
        return _parse(t, pattern, text)
    return t.spell(
        f"from_epoch_millis(epoch_millis(a, {_zone(t)}))", _parse(t, pattern, text)
    )


def _get_date(t: Translator, pattern: Value) -> tree.Node:
    for old, new in _GET_DATE:
        if isinstance(pattern.constant, str):
            pattern = literal(pattern.constant.replace(old, new), "String")
        else:
            pattern = replace(pattern, node=nodes.method(pattern, "replace", old, new))
    return _format(t, pattern, t.spell("now()"))


def _is_date(t: Translator, text: Value, pattern: Value) -> tree.Node:
    template = "is_formatted_date(a, b)"
    guard = "a is not None and " * (t.python and text.optional)
    return t.spell(guard + template, text, pattern_of(t, pattern))


def _unit(unit: Value) -> str:
    if (name := _UNITS.get(_known(unit, "unit"))) is None:
        raise Untranslatable("a unit of time that Talend refuses")
    return name


def _add(
    t: Translator, moment: Value | tree.Node, count: Value, unit: Value
) -> tree.Node:
    if unit.constant is None:
        t.differs(notes.SUMMER)
        return t.spell("add_unit(a, b, c)", moment, count, unit)
    name = _unit(unit)
    if name not in ("years", "months", "days"):
        t.differs(notes.SUMMER)
    template = "add_seconds(a, b / 1000)" if name == "millis" else f"add_{name}(a, b)"
    return t.spell(template, moment, count)


def _add_to_text(
    t: Translator, text: Value, pattern: Value, count: Value, unit: Value
) -> tree.Node:
    return _format(t, pattern, _add(t, _parse(t, pattern, text), count, unit))


def _or_1970(t: Translator, moment: Value) -> tree.Node:
    return t.spell(
        "coalesce(a, from_epoch_millis(0))" if moment.optional else "a", moment
    )


def _difference(
    elapsed: bool, t: Translator, end: Value, start: Value, unit: Value | None = None
) -> tree.Node:
    name = (
        _unit(unit) if unit and unit.constant != "hh" else "hours" if unit else "days"
    )
    template = {
        "years": "a.year - b.year",
        "months": "months_between(first_day_of_month(b), first_day_of_month(a))",
        "millis": "epoch_millis(a) - epoch_millis(b)",
    }.get(name, f"{name}_between(b, a)")
    if elapsed and name not in ("years", "months", "millis"):
        t.differs(notes.SUMMER)
    if name == "millis" and not elapsed:
        template = f"epoch_millis(a, {_zone(t)}) - epoch_millis(b, {_zone(t)})"
    return t.spell(template, _or_1970(t, end), _or_1970(t, start))


def _complete(t: Translator, end: Value, start: Value, unit: Value) -> tree.Node:
    if (name := _unit(unit)) not in ("years", "months"):
        raise Untranslatable("a unit of time that Talend refuses")
    return t.spell(f"{name}_between(b, a)", _or_1970(t, end), _or_1970(t, start))


def _compare_written(
    t: Translator, first: Value, second: Value, pattern: Value
) -> tree.Node:
    def written(moment: Value) -> tree.Node:
        guard = "a and " * (t.python and moment.optional)
        return t.spell(f"{guard}format_date(a, b)", moment, pattern_of(t, pattern))

    return t.spell("compare(a, b)", written(first), written(second))


def _part(t: Translator, name: Value, moment: Value) -> tree.Node:
    part = _known(name, "part")
    if part == "TIMEZONE":
        raise Untranslatable("the part TIMEZONE of a date")
    if part.startswith("WEEK"):
        t.differs(notes.WEEKS)
    template = _PARTS.get(part, "0")
    if moment.optional:
        template = (
            f"0 if a is None else {template}"
            if t.python
            else f"coalesce({template}, 0)"
        )
    return t.spell(template, moment)


def _set(t: Translator, moment: Value, number: Value, unit: Value) -> tree.Node:
    """Java rolls a day that the month lacks over into the next."""
    name = "hours" if unit.constant == "hh" else _unit(unit)
    first = "on_day(a, 1)"
    template = {
        "years": f"add_days(add_years({first}, b - a.year), a.day - 1)",
        "months": f"add_days(add_months({first}, b - a.month), a.day - 1)",
        "days": "add_days(a, b - a.day)",
        "hours": "add_hours(a, b - a.hour)",
        "minutes": "add_minutes(a, b - a.minute)",
    }.get(name)
    if not template:
        raise Untranslatable("a unit of time that Talend refuses")
    return t.spell(template, moment, number)


def _database_pattern(pattern: Value) -> Value:
    text = _known(pattern, "pattern for TO_CHAR or TO_DATE")
    for old, new in _DATABASE_FIELDS:
        text = re.sub(old, new, text)
    return literal(text, "String")


def _to_date(t: Translator, text: Value, pattern: Value) -> Value:
    ours = pattern_of(t, _database_pattern(pattern), reading=True)
    template = "parse_datetime(null_if(a, ''), b)"
    if t.python:
        template = "parse_datetime(a, b) if a else None"
    return Value(t.spell(template, text, ours), "Date", optional=True)


_DATE = "static TalendDate"
METHODS = [
    Method(f"new Date(); {_DATE}.getCurrentDate() -> Date", "now()"),
    Method("new Date(long); new Timestamp(long)", "from_epoch_millis(a)"),
    Method("static System.currentTimeMillis() -> long", "epoch_millis(now())"),
    Method("Date.getTime() -> long", "epoch_millis(a)"),
    Method("Date.before(Date) -> boolean", "a < b"),
    Method("Date.after(Date) -> boolean", "a > b"),
    Method(
        f"Date.compareTo(Date) -> int; {_DATE}.compareDate(Date?, Date?) -> int",
        "compare(a, b)",
        orders=True,
    ),
    Method("Date.getYear() -> int", "a.year - 1900"),
    Method("Date.getMonth() -> int", "a.month - 1"),
    Method("Date.getDate() -> int", "a.day"),
    Method("Date.getDay() -> int", "(a.weekday() + 1) % 7"),
    Method("Date.getHours() -> int", "a.hour"),
    Method("Date.getMinutes() -> int", "a.minute"),
    Method("Date.getSeconds() -> int", "a.second"),
    # In an expression of ours a format is its pattern.
    Method(
        "new SimpleDateFormat(String); new SimpleDateFormat(String, Locale)", "a", None
    ),
    Method("SimpleDateFormat.format(Date) -> String", _format, None),
    Method("SimpleDateFormat.parse(String) -> Date", _parse, None),
    Method("static Calendar.getInstance() -> Calendar", "now()", None),
    Method("Calendar.getTime() -> Date", "a", None),
    Method("Calendar.getTimeInMillis() -> long", "epoch_millis(a)", None),
    Method(f"{_DATE}.formatDate(String, Date) -> String", _format),
    Method(
        f"{_DATE}.parseDate(String, String) -> Date;"
        f"{_DATE}.parseDate(String, String, boolean) -> Date",
        _parse,
    ),
    Method(
        f"{_DATE}.formatDateLocale(String, Date, String) -> String",
        partial(_in_language, False),
    ),
    Method(
        f"{_DATE}.parseDateLocale(String, String, String) -> Date",
        partial(_in_language, True),
    ),
    Method(
        f"{_DATE}.formatDateInUTC(String, Date) -> String;"
        f"{_DATE}.formatDateInTimeZone(String, Date, String) -> String",
        _in_zone,
    ),
    Method(
        f"{_DATE}.parseDateInUTC(String, String) -> Date;"
        f"{_DATE}.parseDateInUTC(String, String, boolean) -> Date",
        _parse_in_utc,
    ),
    Method(f"{_DATE}.getDate(String) -> String", _get_date),
    Method(f"{_DATE}.isDate|isDateStrict(String?, String) -> boolean", _is_date),
    Method(f"{_DATE}.addDate(Date~, int, String) -> Date", _add),
    Method(f"{_DATE}.addDate(String~, String, int, String) -> String", _add_to_text),
    Method(
        f"{_DATE}.diffDate(Date?, Date?) -> long; {_DATE}.diffDate(Date?, Date?, String) -> long",
        partial(_difference, True),
    ),
    Method(
        f"{_DATE}.diffDate(Date?, Date?, String, boolean) -> long",
        lambda t, *given: _difference(given[3].constant is not True, t, *given[:3]),
    ),
    Method(
        f"{_DATE}.diffDateIgnoreDST(Date?, Date?) -> long;"
        f"{_DATE}.diffDateIgnoreDST(Date?, Date?, String) -> long",
        partial(_difference, False),
    ),
    Method(f"{_DATE}.diffDateFloor(Date?, Date?, String) -> int", _complete),
    Method(f"{_DATE}.compareDate(Date?, Date?, String) -> int", _compare_written),
    Method(f"{_DATE}.getPartOfDate(String, Date?) -> int", _part),
    Method(f"{_DATE}.setDate(Date~, int, String) -> Date", _set),
    Method(f"{_DATE}.getFirstDayOfMonth(Date~) -> Date", "on_day(a, 1)"),
    Method(f"{_DATE}.getLastDayOfMonth(Date~) -> Date", "on_day(a, 31)"),
    Method(
        f"{_DATE}.getRandomDate(String, String) -> Date",
        lambda t, *ends: t.spell(
            "add_seconds(a, c * seconds_between(a, b))",
            *(t.spell("parse_datetime(a, 'yyyy-MM-dd')", it) for it in ends),
            spelt("random.random()" if t.python else "random()"),
        ),
    ),
    Method(
        f"{_DATE}.TO_CHAR(Date~, String) -> String",
        lambda t, moment, pattern: _format(t, _database_pattern(pattern), moment),
    ),
    Method(f"{_DATE}.TO_DATE(String?, String) -> Date", _to_date),
]
