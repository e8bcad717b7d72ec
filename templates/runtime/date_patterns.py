"""Java's date patterns, applied strictly. The checker reads them with this code too."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from .dates import (
    MONTHS,
    Memo,
    MomentType,
    from_iso,
    have_layout,
    hour_of_day,
    midnight,
    month_number,
)
from .failure import BadValue
from .functions import parsed_or_none
from .java_date_fields import in_local_time, java_field_text, java_number_shape

WEEKDAYS = (
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
)
TWO_DIGITS = [f"{it:02}" for it in range(100)]
# Each field of a pattern: the text it matches, and how it is written.
PATTERN_FIELDS: dict[str, tuple[str, Callable[[datetime], str]]] = {
    "yyyy": (r"\d{4}", lambda at: str(at.year).zfill(4)),
    "yy": (r"\d\d", lambda at: TWO_DIGITS[at.year % 100]),
    "MMMM": ("|".join(MONTHS), lambda at: MONTHS[at.month - 1]),
    "MMM": ("[a-z]{3}", lambda at: MONTHS[at.month - 1][:3]),
    "MM": (r"\d\d", lambda at: TWO_DIGITS[at.month]),
    "M": (r"\d\d?", lambda at: f"{at.month}"),
    "dd": (r"\d\d", lambda at: TWO_DIGITS[at.day]),
    "d": (r"\d\d?", lambda at: f"{at.day}"),
    "EEEE": ("|".join(WEEKDAYS), lambda at: WEEKDAYS[at.weekday()]),
    "EEE": ("[a-z]{3}", lambda at: WEEKDAYS[at.weekday()][:3]),
    "HH": (r"\d\d", lambda at: TWO_DIGITS[at.hour]),
    "H": (r"\d\d?", lambda at: f"{at.hour}"),
    "hh": (r"\d\d", lambda at: TWO_DIGITS[at.hour % 12 or 12]),
    "h": (r"\d\d?", lambda at: f"{at.hour % 12 or 12}"),
    "a": ("[ap]m", lambda at: "AM" if at.hour < 12 else "PM"),
    "mm": (r"\d\d", lambda at: TWO_DIGITS[at.minute]),
    "m": (r"\d\d?", lambda at: f"{at.minute}"),
    "ss": (r"\d\d", lambda at: TWO_DIGITS[at.second]),
    "s": (r"\d\d?", lambda at: f"{at.second}"),
    "SSS": (r"\d{3}", lambda at: f"{at.microsecond // 1000:03}"),
    "SSSSSS": (r"\d{6}", lambda at: f"{at.microsecond:06}"),
}
ISO_TIMESPECS = {
    "yyyy-MM-dd HH:mm": "minutes",
    "yyyy-MM-dd HH:mm:ss": "seconds",
    "yyyy-MM-dd HH:mm:ss.SSS": "milliseconds",
}


@lru_cache(maxsize=100)  # A loop makes its types anew on each pass.
def pattern_parts(pattern: str) -> list[tuple[str, str]]:
    """Each part as (field, "") or ("", literal text)."""
    parts = []
    for found in re.finditer(r"(?s)(([A-Za-z])\2*)|'((?:[^']|'')*)'|.", pattern):
        if found[0] == "'":
            raise BadValue(f"a quote in the pattern {pattern!r} is never closed")
        literal = found[0] if found[3] is None else found[3].replace("''", "'") or "'"
        parts.append((found[1], "") if found[1] else ("", literal))
    return parts


def check_pattern(pattern: str) -> None:
    """Refuse the fields that are unknown, or near-certain slips for others."""
    fields = [field for field, _ in pattern_parts(pattern) if field]
    if pattern.startswith("java:"):
        for field in fields[4:]:
            if not re.fullmatch("X{1,3}|z{1,3}|[GyYMLwWDdFEuaHkKhmsSZ]+", field):
                raise BadValue(f"the pattern {pattern!r} has an unknown field {field}")
        return
    letters = "".join(field[0] for field in fields)
    for fault, problem in (
        ("Y", "YYYY is the week-based year; the year is yyyy"),
        ("D", "DD is the day of the year; the day of the month is dd"),
        ("^[^Hhs]*m[^Hhs]*$|^[^M]*(ymd|dmy|mdy)", "mm is the minute; the month is MM"),
        ("^[^m]*[Hh]M[^m]*$", "MM is the month; the minute is mm"),
        ("^[^a]*h[^a]*$", "hh without a is a 12-hour clock; the 24-hour clock is HH"),
        ("^[^s]*mS", "SS is a fraction of a second; the second is ss"),
    ):
        if re.search(fault, letters):
            raise BadValue(f"suspect date pattern {pattern!r}: {problem}")
    for field in fields:
        if field not in PATTERN_FIELDS:
            raise BadValue(f"the date pattern {pattern!r} has an unknown field {field}")
    if not fields:
        raise BadValue(f"the date pattern {pattern!r} has no field")


class DatePattern:
    known_fields = PATTERN_FIELDS

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.parts = pattern_parts(pattern)
        self.letters = [field[0] for field, _ in self.parts if field]
        # A field of varying width takes all it can, or 1112024 would read two ways.
        shape = "".join(
            f"({self.known_fields[field][0]})" if field else re.escape(literal)
            for field, literal in self.parts
        ).replace(r"(\d\d?)(\d", r"(\d\d)(\d")
        self.shape = re.compile(shape, re.ASCII | re.IGNORECASE)

    def parse(self, text: str) -> datetime:
        found = self.shape.fullmatch(text.strip()) or self.shape.fullmatch(text)
        if not found:
            raise BadValue(f"{text!r} does not match the date pattern {self.pattern}")
        try:
            return self.moment(dict(zip(self.letters, found.groups())))
        except ValueError:
            raise BadValue(f"{text!r} is not a real date as {self.pattern}") from None

    def parse_all(self, texts: Sequence[str], kind: Any) -> list[Any] | None:
        """At once, if the fields are the numbers that `kind` takes, and all are sound."""
        wanted = "yMdHms"[: max(len(self.letters), 3) if kind is datetime else 3]
        if sorted(self.letters) != sorted(wanted) or ("yy", "") in self.parts:
            return None
        try:
            found: Any = map(self.shape.fullmatch, texts)
            columns = dict(zip(self.letters, zip(*map(re.Match.groups, found))))
            return list(map(kind, *(map(int, columns[it]) for it in wanted)))
        except (KeyError, TypeError, ValueError):
            return None

    def moment(self, fields: dict[str, str]) -> datetime:
        get = fields.get
        year, month, hour = int(get("y", 1970)), get("M", "1"), int(get("H", 0))
        if len(get("y", "")) == 2:  # As in Java: from 80 years ago to 20 ahead.
            earliest = date.today().year - 80
            year = earliest + (year - earliest) % 100
        if "h" in fields:
            hour = hour_of_day(int(fields["h"]), fields["a"])
        moment = datetime(
            year,
            int(month) if month.isdigit() else month_number(month),
            int(get("d", 1)),
            hour,
            int(get("m", 0)),
            int(get("s", 0)),
            int(get("S", "").ljust(6, "0")),
        )
        if not WEEKDAYS[moment.weekday()].startswith(get("E", "").title()):
            raise ValueError(fields["E"])
        return moment

    def format(self, value: date) -> str:
        moment = value if isinstance(value, datetime) else midnight(value)
        known = self.known_fields
        texts = [known[f][1](moment) if f else text for f, text in self.parts]
        return "".join(texts)


class JavaDatePattern(DatePattern):
    """`java:` and a pattern of SimpleDateFormat. After a last `...` any text may follow."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern.removeprefix("java:").removesuffix("...")
        self.parts = pattern_parts(self.pattern)
        self.letters = [field[0].replace("L", "M") for field, _ in self.parts if field]
        self.known_fields = {it: self.field(it) for it, _ in self.parts if it}
        shape = ""
        for (field, literal), (after, _) in zip(
            self.parts, [*self.parts[1:], ("", "")]
        ):
            if not field:
                shape += re.escape(literal)
            elif self.known_fields[field][0]:
                shape += f"({self.known_fields[field][0]})"
            else:
                is_abutting = bool(after) and not self.known_fields[after][0]
                shape += f"({java_number_shape(field, is_abutting)})"
        rest = "(?s:.*)" * pattern.endswith("...")
        self.shape = re.compile(shape + rest, re.ASCII | re.IGNORECASE)

    def parse_all(self, texts: Sequence[str], kind: Any) -> None:
        """Its numbers have no fixed width, and a short year has a meaning of its own."""

    def field(self, field: str) -> tuple[str, Callable[[datetime], str]]:
        """A number has no shape of its own."""
        letter = field[0].replace("L", "M")
        if letter == "a":
            return PATTERN_FIELDS["a"]
        if letter == "E" or (letter == "M" and len(field) > 2):
            return "[a-z]{3,9}", PATTERN_FIELDS[letter * (3 + (len(field) > 3))][1]
        zone = r"[a-z]{1,5}|(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?"
        shape = "AD" if letter == "G" else zone * (letter in "zZX")
        usual = PATTERN_FIELDS.get(field if field != "SSSSSS" else "")
        return shape, usual[1] if usual else partial(java_field_text, field)

    def moment(self, fields: dict[str, str]) -> datetime:
        fields = {letter: text.strip() for letter, text in fields.items()}
        if fields.keys() & set("YwW"):
            raise ValueError("a week")
        if "k" in fields:
            fields["H"] = str(int(fields["k"]) % 24)
        if hour := fields.pop("h", "") or fields.get("K"):
            number = 0 if hour == "12" and "K" not in fields else int(hour)
            fields.setdefault(
                "H", str(number + 12 * (fields.get("a", "").lower() == "pm"))
            )
        fields["S"] = fields.get("S", "").zfill(3)[:6]
        moment = super().moment(fields)
        if "D" in fields and "d" not in fields:
            moment = moment.replace(month=1) + timedelta(int(fields["D"]) - 1)
        zone = fields.get("z") or fields.get("Z") or fields.get("X")
        return in_local_time(moment, zone) if zone else moment


def rearranged(texts: Sequence[str], layout: str, wanted: str) -> list[str]:
    """Texts of one fixed layout in another, moved a digit of all of them at a time."""
    if layout == wanted:
        return list(texts)
    source = ("\n".join(texts) + "\n").encode()
    target = bytearray(f"{wanted}\n".encode()) * len(texts)
    for at, letter in enumerate(wanted):
        if letter in "yMdHmsS":
            start = layout.index(letter) + at - wanted.index(letter)
            target[at :: len(wanted) + 1] = source[start :: len(layout) + 1]
    return target.decode().splitlines()


class PatternedDatetimeType(MomentType):
    name = "datetime"
    python_type: type = datetime

    def __init__(self, pattern: str | DatePattern, optional: bool = False) -> None:
        super().__init__(optional)
        self.pattern = DatePattern(pattern) if isinstance(pattern, str) else pattern
        # A pattern that only reorders the digits of ISO is read and written in bulk.
        parts = self.pattern.parts
        fields = sorted(field for field, _ in parts if field)
        forms = list(ISO_TIMESPECS) if self.name == "datetime" else ["yyyy-MM-dd"]
        alike = (it for it in forms if sorted(re.findall(r"\w+", it)) == fields)
        is_plain = all(set(text) <= set("-/.:, TZ") for _, text in parts)
        self.iso = next(alike, "") if is_plain else ""
        self.layout = "".join(map("".join, parts))

    def parse(self, text: str) -> date:
        return self.pattern.parse(text)

    def parse_plain(self, texts: Sequence[str]) -> list[date] | None:
        return self.in_layout(texts) or self.pattern.parse_all(texts, self.python_type)

    def in_layout(self, texts: Sequence[str]) -> list[date] | None:
        if not self.iso or not have_layout(texts, self.layout):
            return None
        return from_iso(self.python_type, rearranged(texts, self.layout, self.iso))

    def are_written(self, texts: Sequence[str]) -> bool:
        return self.in_layout(texts) is not None

    def text(self, value: date) -> str:
        return self.pattern.format(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.iso not in ISO_TIMESPECS or not all(values):
            return super().texts(values)
        timespec = ISO_TIMESPECS[self.iso]
        iso = [value.isoformat(" ", timespec) for value in values]
        return rearranged(iso, self.iso, self.layout)

    def admits(self, value: Any) -> bool:
        return isinstance(value, datetime) and value.tzinfo is None


class PatternedDateType(PatternedDatetimeType):
    name = "date"
    python_type = date

    def parse(self, text: str) -> date:
        return whole_day(self.pattern.parse(text))

    def admits(self, value: Any) -> bool:
        return isinstance(value, date) and not isinstance(value, datetime)


def whole_day(moment: datetime) -> date:
    if moment != midnight(moment):
        raise BadValue(f"{moment} has a time of day, which a date cannot hold")
    return moment.date()


@lru_cache(maxsize=100)
def date_pattern(pattern: str) -> DatePattern:
    check_pattern(pattern)
    return (JavaDatePattern if pattern.startswith("java:") else DatePattern)(pattern)


@lru_cache(maxsize=20)
def datetime_parser(pattern: str) -> Callable[[str], datetime]:
    return Memo(lambda text: date_pattern(pattern).parse(text)).__getitem__


@lru_cache(maxsize=20)
def date_parser(pattern: str) -> Callable[[str], date]:
    return Memo(lambda text: whole_day(date_pattern(pattern).parse(text))).__getitem__


def parse_datetime(text: str, pattern: str) -> datetime:
    return datetime_parser(pattern)(text)


def parse_date(text: str, pattern: str) -> date:
    return date_parser(pattern)(text)


def date_or_none(parse: Callable[[str, str], date], text: str, pattern: str) -> Any:
    date_pattern(pattern)  # A fault in the pattern is still an error.
    return parsed_or_none(parse, text, pattern)


@lru_cache(maxsize=20)
def date_formatter(pattern: str) -> Callable[[date], str]:
    return Memo(lambda value: date_pattern(pattern).format(value)).__getitem__


def day_formatter(pattern: str) -> Callable[[datetime], str]:
    """For a pattern that shows no time. Datetimes seldom repeat, but their days do."""
    written = date_formatter(pattern)
    return lambda moment: written(moment.date())


def format_date(value: date, pattern: str) -> str:
    return date_formatter(pattern)(value)
