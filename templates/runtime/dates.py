"""Dates without a pattern: written as ISO, read in any spelling that is unambiguous."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from .failure import BadValue
from .numbers import NINES
from .values import ValueType, looked_up

MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
DAY_SPELLINGS = (
    r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    r"(?P<y>\d{4})[-/ ](?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)",
    r"(?P<d>\d\d?)(?:st|nd|rd|th)?\.?[-/ ]?(?P<m>[a-z]+)\.?,?[-/ ]?(?P<y>\d{4})",
    r"(?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[-/ ](?P<y>\d{4})",
)
WEEKDAY_SPELLING = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
TIME_SPELLING = (
    r"(?:(?:T|,? +)(?P<H>\d\d?):(?P<M>\d\d)"
    r"(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,6})0*)?)?(?: ?(?P<half>[ap])m)?)?"
)


def parse_any_datetime(text: str) -> datetime:
    for day in DAY_SPELLINGS:
        spelling = WEEKDAY_SPELLING + day + TIME_SPELLING
        if found := re.fullmatch(spelling, text.strip(), re.ASCII | re.IGNORECASE):
            break
    else:
        if re.search(r":\d\d[.\d]* ?(Z|UTC|[+-]\d\d:?\d*)\s*$", text):
            raise BadValue(f"{text!r} has a time zone, which a datetime cannot hold")
        remedy = 'give the column its pattern, as in @format("dd/MM/yyyy")'
        raise BadValue(f"{text!r} is not a date that reads only one way; {remedy}")
    hour, minute, second = (int(found[part] or 0) for part in "HMS")
    microsecond = int((found["f"] or "").ljust(6, "0"))
    try:
        if found["half"]:
            hour = hour_of_day(hour, found["half"])
        year, month, day_number = int(found["y"]), month_number(found["m"]), found["d"]
        return datetime(year, month, int(day_number), hour, minute, second, microsecond)
    except ValueError:
        raise BadValue(f"{text!r} is not a real date") from None


def parse_any_date(text: str) -> date:
    moment = parse_any_datetime(text)
    if moment != midnight(moment):
        raise BadValue(f"{text!r} has a time of day, which a date cannot hold")
    return moment.date()


def month_number(text: str) -> int:
    for number, name in enumerate(MONTHS, 1):
        if len(text) >= 3 and name.lower().startswith(text.lower()):
            return number
    return int(text)


def hour_of_day(hour: int, half: str) -> int:
    if not 1 <= hour <= 12:
        raise ValueError(hour)
    return hour % 12 + (12 if half[0] in "pP" else 0)


class Memo(dict):  # type: ignore[type-arg]
    """A function's results by argument, forgotten when they grow many."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> Any:
        if len(self) > 20_000:
            self.clear()
        value = self[key] = self.function(key)
        return value


class MomentType(ValueType):
    """What the date types share: few distinct values, so writing is remembered."""

    written: Memo | None = None

    def text(self, value: date) -> str:
        return value.isoformat()

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.written is None:
            self.written = Memo(lambda value: "" if value is None else self.text(value))
        return list(looked_up(self.written, values))


class DateType(MomentType):
    name = "date"

    def parse(self, text: str) -> date:
        return parse_any_date(text)

    def parse_plain(self, texts: Sequence[str]) -> list[date] | None:
        return from_iso(date, texts) if have_layout(texts, "yyyy-MM-dd") else None

    def are_written(self, texts: Sequence[str]) -> bool:
        return self.parse_plain(texts) is not None

    def admits(self, value: Any) -> bool:
        return isinstance(value, date) and not isinstance(value, datetime)


class DatetimeType(MomentType):
    name = "datetime"

    def parse(self, text: str) -> datetime:
        return parse_any_datetime(text)

    def parse_plain(self, texts: Sequence[str]) -> list[datetime] | None:
        layout = (
            f"yyyy-MM-dd{'T' if 'T' in texts[0] else ' '}HH:mm:ss.SSSSSS"
            if texts
            else ""
        )
        size = len(texts[0]) if texts else 0
        is_iso = size in (19, 23, 26) and have_layout(texts, layout[:size])
        return from_iso(datetime, texts) if is_iso else None

    def are_written(self, texts: Sequence[str]) -> bool:
        is_iso = have_layout(texts, "yyyy-MM-ddTHH:mm:ss")
        return is_iso and from_iso(datetime, texts) is not None

    def texts(self, values: Sequence[Any]) -> list[str]:
        return ["" if value is None else value.isoformat() for value in values]

    def admits(self, value: Any) -> bool:
        return isinstance(value, datetime) and value.tzinfo is None


def have_layout(texts: Sequence[str], layout: str) -> bool:
    """Whether all have a digit for each letter of a pattern, and its other signs."""
    shape = re.sub("[yMdHmsS]", "9", f"{layout}\n").encode()
    return ("\n".join(texts) + "\n").encode().translate(NINES) == shape * len(texts)


def from_iso(kind: Any, texts: Sequence[str]) -> list[Any] | None:
    # The hour 24. A pattern that starts with a literal is searched for much faster.
    if kind is datetime and re.search("24:00(?<=[ T].....)", "\n".join(texts)):
        return None  # Python 3.14 reads that as the next midnight.
    try:
        return list(map(kind.fromisoformat, texts))
    except ValueError:
        return None


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day)


def make_datetime(*parts: int) -> datetime:
    try:
        return datetime(*parts)  # type: ignore[arg-type]
    except ValueError:
        raise BadValue(f"{parts} is not a real date") from None


def add_days(moment: date, days: int) -> date:
    return moment + timedelta(days)


def add_months(moment: date, months: int) -> date:
    """The same day of a later month, or that month's last day."""
    import calendar

    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    if not 1 <= year <= 9999:
        raise OverflowError
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year, month + 1, day)


def today() -> date:
    return date.today()


def now() -> datetime:
    return datetime.now()
