"""SimpleDateFormat, Calendar and java.time."""

import re

from tjc.importer.code.table_rows import python_only
from tjc.importer.java import notes
from tjc.importer.java.conversions import literal
from tjc.importer.java.patterns import date_pattern
from tjc.importer.java.spelling import spelt
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator

SUPERTYPES = {
    "SimpleDateFormat": ("DateFormat",),
    "GregorianCalendar": ("Calendar",),
    **dict.fromkeys(("LocalDate", "LocalDateTime"), ("Temporal",)),
}
_FIELDS = (
    "YEAR MONTH WEEK_OF_YEAR WEEK_OF_MONTH DATE DAY_OF_MONTH DAY_OF_YEAR DAY_OF_WEEK "
    "DAY_OF_WEEK_IN_MONTH AM_PM HOUR HOUR_OF_DAY MINUTE SECOND MILLISECOND"
)
_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_DAYS = "SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY"
_CONSTANTS = {
    **{it: f"java.Calendar.{it}" for it in _FIELDS.split()},
    **{it: str(at) for at, it in enumerate(_MONTHS.split())},
    **{it: str(at) for at, it in enumerate(_DAYS.split(), 1)},
    "AM": "0",
    "PM": "1",
}
_MOVES = {
    "Years": "add_months(a, {}12 * b)",
    "Months": "add_months(a, {}b)",
    **{
        it: f"a + timedelta({it.lower()}={{}}b)"
        for it in ("Weeks", "Days", "Hours", "Minutes", "Seconds")
    },
}


def _format(t: Translator, pattern: Value, *_locale: Value) -> tree.Node:
    if isinstance(pattern.constant, str):
        date_pattern(pattern.constant, t.differs)
    return spelt("java.SimpleDateFormat(a)", pattern)


def _formatter(t: Translator, pattern: Value, *_locale: Value) -> tree.Node:
    """It is held as the SimpleDateFormat that does the same."""
    if not isinstance(written := pattern.constant, str):
        raise Untranslatable("a DateTimeFormatter's pattern that is computed")
    pieces = written.split("'")
    pieces[::2] = (it.replace("u", "y") for it in pieces[::2])
    if re.search(
        r"[^\WyMdHhmsaE_\d]|[\[\]]|[ME]{5}",
        re.sub("(?<!S)SSS(?!S)", "", "'".join(pieces[::2])),
    ):
        raise Untranslatable("a DateTimeFormatter's field that SimpleDateFormat lacks")
    return _format(t, literal("'".join(pieces), "String"))


def _zone(t: Translator, name: Value) -> tree.Node:
    if not re.fullmatch(r"UTC|GMT|CET|\w+/[\w/+-]+", str(name.constant or "a/b")):
        raise Untranslatable("a time zone that is not named for a place")
    return nodes.node(name)


METHODS = [
    *python_only(
        "LocalTime",
        {
            "static .now() -> LocalTime": "datetime.now()",
            ".format(DateTimeFormatter) -> String": "b.format(a)",
            "LocalDateTime.toLocalTime() -> LocalTime": "a",
        },
    ),
    *python_only("SimpleDateFormat", {"new(String); new(String, Locale)": _format}),
    *python_only(
        "DateFormat",
        {
            ".format(Date) -> String": "a.format(b)",
            ".format(long) -> String": "a.format(from_epoch_millis(b))",
            ".setLenient(boolean)": "None",
            ".setTimeZone(TimeZone)": "java.set_field(a, 'zone', b)",
            ".applyPattern(String)": "java.set_field(a, 'pattern', b)",
            ".toPattern() -> String": "a.pattern",
            "static TimeZone.getTimeZone(String) -> TimeZone": _zone,
        },
    ),
    *python_only("DateFormat", {".parse(String) -> Date": "a.parse(b)"}, notes.LENIENT),
    *python_only(
        "Calendar",
        {
            f"static .{name} -> int": it
            for name, it in _CONSTANTS.items()
            if "WEEK_OF" not in name
        },
    ),
    *python_only(
        "Calendar",
        {
            f"static .{name} -> int": it
            for name, it in _CONSTANTS.items()
            if "WEEK_OF" in name
        },
        notes.WEEKS,
    ),
    *python_only(
        "Calendar",
        {
            "static .getInstance() -> Calendar; new GregorianCalendar()": "java.Calendar()",
            "new GregorianCalendar(int, int, int)": "java.Calendar(a, b, c)",
            "new GregorianCalendar(int, int, int, int, int, int)": "java.Calendar(a, b, c, d, e, f)",
            ".getTime() -> Date": "a.time()",
            ".getTimeInMillis() -> long": "epoch_millis(a.time())",
            ".setTime(Date)": "a.set_time(b)",
            ".setTimeInMillis(long)": "a.set_time(from_epoch_millis(b))",
            ".clear()": "a.set_time(datetime(1970, 1, 1))",
            ".clone() -> Calendar": "java.Calendar().set_time(a.time())",
            ".get(int) -> int": "a.get(b)",
            ".set(int, int)": "a.set(b, c)",
            ".set(int, int, int)": "a.set_all(b, c, d)",
            ".set(int, int, int, int, int)": "a.set_all(b, c, d, e, f)",
            ".set(int, int, int, int, int, int)": "a.set_all(b, c, d, e, f, g)",
            ".add(int, int)": "a.add(b, c)",
            ".getActualMaximum(int) -> int": "a.most(b)",
            ".before(Calendar) -> boolean": "a.time() < b.time()",
            ".after(Calendar) -> boolean": "a.time() > b.time()",
            ".equals(Calendar) -> boolean": "a.time() == b.time()",
        },
    ),
    *(
        method
        for kind in ("LocalDate", "LocalDateTime")
        for method in python_only(
            kind,
            {
                **{
                    f".plus{unit}(long) -> {kind}": it.format("")
                    for unit, it in _MOVES.items()
                },
                **{
                    f".minus{unit}(long) -> {kind}": it.format("-")
                    for unit, it in _MOVES.items()
                },
                f".withDayOfMonth(int) -> {kind}": "a.replace(day=b)",
            },
        )
    ),
    *python_only(
        "Temporal",
        {
            ".getYear() -> int": "a.year",
            ".getMonthValue() -> int": "a.month",
            ".getDayOfMonth() -> int": "a.day",
            ".getDayOfYear() -> int": "a.timetuple().tm_yday",
            ".getHour() -> int": "a.hour",
            ".getMinute() -> int": "a.minute",
            ".getSecond() -> int": "a.second",
            ".lengthOfMonth() -> int": "java.month_length(a)",
            ".isBefore(Temporal) -> boolean": "a < b",
            ".isAfter(Temporal) -> boolean": "a > b",
            ".isEqual(Temporal) -> boolean": "a == b",
            "LocalDateTime.format(DateTimeFormatter) -> String": "b.format(a)",
            "LocalDate.format(DateTimeFormatter) -> String": "b.format(datetime(a.year, a.month, a.day))",
            "DateTimeFormatter.format(Temporal) -> String": lambda t, it, moment: t.invoke(
                moment, "format", [it]
            ),
            "static DateTimeFormatter.ofPattern(String) -> DateTimeFormatter; static DateTimeFormatter.ofPattern(String, Locale) -> DateTimeFormatter": _formatter,
            "static DateTimeFormatter.ISO_LOCAL_DATE|ISO_DATE -> DateTimeFormatter": "java.SimpleDateFormat('yyyy-MM-dd')",
            "static DateTimeFormatter.BASIC_ISO_DATE -> DateTimeFormatter": "java.SimpleDateFormat('yyyyMMdd')",
            "static ChronoUnit.DAYS -> Days": "None",
            "Days.between(LocalDate, LocalDate) -> long": "(c - b).days",
            "static ZoneId.systemDefault() -> LocalZone": "None",
            "Date.toInstant() -> Instant; static Date.from(Instant) -> Date": "a",
            "Instant|LocalDateTime.atZone(LocalZone) -> Zoned; Zoned.toInstant() -> Instant; Zoned.toLocalDateTime() -> LocalDateTime": "a",
            "LocalDateTime|Zoned.toLocalDate() -> LocalDate": "a.date()",
            "LocalDate.atStartOfDay() -> LocalDateTime; LocalDate.atStartOfDay(LocalZone) -> Zoned": "datetime(a.year, a.month, a.day)",
        },
    ),
    *python_only(
        "LocalDate",
        {
            "static .now() -> LocalDate": "datetime.now().date()",
            "static .of(int, int, int) -> LocalDate": "datetime(a, b, c).date()",
            "static .parse(String) -> LocalDate": "datetime.strptime(a, '%Y-%m-%d').date()",
            "static .parse(String, DateTimeFormatter) -> LocalDate": "b.parse(a).date()",
        },
    ),
    *python_only(
        "LocalDateTime",
        {
            "static .now() -> LocalDateTime": "datetime.now()",
            "static .of(int, int, int, int, int) -> LocalDateTime": "datetime(a, b, c, d, e)",
            "static .of(int, int, int, int, int, int) -> LocalDateTime": "datetime(a, b, c, d, e, f)",
            "static .parse(String) -> LocalDateTime": "datetime.fromisoformat(a)",
            "static .parse(String, DateTimeFormatter) -> LocalDateTime": "b.parse(a)",
        },
    ),
]
