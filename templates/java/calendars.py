"""Java's SimpleDateFormat and Calendar, and what java.time has that Python's dates lack."""

from __future__ import annotations

from datetime import date, datetime, timedelta

from ..runtime.date_functions import epoch_millis, from_epoch_millis, named_zone
from ..runtime.date_patterns import date_pattern
from ..runtime.dates import add_months
from ..runtime.java_date_fields import java_field_number


class SimpleDateFormat:
    def __init__(self, pattern: str) -> None:
        self.pattern, self.zone = pattern, ""

    def format(self, moment: datetime) -> str:
        if self.zone:
            moment = moment.astimezone(named_zone(self.zone))
        return date_pattern(f"java:{self.pattern}").format(moment)

    def parse(self, written: str) -> datetime:
        moment = date_pattern(f"java:{self.pattern}...").parse(written)
        letters = "".join(self.pattern.split("'")[::2])
        if not self.zone or set(letters) & set("zZX"):
            return moment
        return from_epoch_millis(epoch_millis(moment, named_zone(self.zone)))


class Calendar:
    """A field may be set out of its range: it rolls over when the date is next read."""

    YEAR, MONTH, WEEK_OF_YEAR, WEEK_OF_MONTH, DATE, DAY_OF_MONTH = 1, 2, 3, 4, 5, 5
    DAY_OF_YEAR, DAY_OF_WEEK, DAY_OF_WEEK_IN_MONTH, AM_PM, HOUR = 6, 7, 8, 9, 10
    HOUR_OF_DAY, MINUTE, SECOND, MILLISECOND = 11, 12, 13, 14

    def __init__(self, *fields: int) -> None:
        self.set_time(datetime(1970, 1, 1) if fields else datetime.now())
        self.set_all(*fields)

    def set_time(self, at: datetime) -> Calendar:
        held = (at.year, at.month - 1, at.day, at.hour, at.minute, at.second)
        self.fields = dict(
            zip((1, 2, 5, 11, 12, 13, 14), (*held, at.microsecond // 1000))
        )
        return self

    def set_all(self, *values: int) -> None:
        self.fields.update(zip(self.fields, values))

    def time(self) -> datetime:
        year, month, day, hour, minute, second, milli = self.fields.values()
        rest = timedelta(day - 1, second, 0, milli, minute, hour)
        self.set_time(at := datetime(year + month // 12, month % 12 + 1, 1) + rest)
        return at

    def get(self, field: int) -> int:
        at = self.time()
        letter = {3: "w", 4: "W", 6: "D", 8: "F", 10: "K"}.get(field)
        if letter:
            return java_field_number(letter, at)
        return {**self.fields, 7: at.isoweekday() % 7 + 1, 9: at.hour // 12}[field]

    def set(self, field: int, value: int) -> None:
        if field in self.fields:
            self.fields[field] = value
        else:
            self.add(field, value - self.get(field))

    def add(self, field: int, count: int) -> None:
        at = self.time()
        if field <= self.MONTH:
            moved = add_months(at, count * (12 if field == self.YEAR else 1))
            self.set_time(datetime.combine(moved, at.time()))
        elif field <= self.AM_PM:
            self.set_time(
                at + timedelta(count * {3: 7, 4: 7, 8: 7, 9: 0.5}.get(field, 1))
            )
        else:  # Hours pass whatever the clock says.
            millis = {12: 60_000, 13: 1000, 14: 1}.get(field, 3_600_000)
            self.set_time(from_epoch_millis(epoch_millis(at) + count * millis))

    def most(self, field: int) -> int:
        at = self.time()
        if field == self.DAY_OF_YEAR:
            return date(at.year, 12, 31).timetuple().tm_yday
        return {2: 11, 5: month_length(at), 7: 7, 11: 23, 12: 59, 13: 59, 14: 999}[
            field
        ]


def month_length(day: date) -> int:
    return (add_months(day.replace(day=1), 1) - timedelta(1)).day


def local_text(moment: datetime | None) -> str:
    """As LocalDateTime prints: with no zero seconds."""
    if moment is None:
        return "null"
    if moment.microsecond:
        return moment.isoformat().removesuffix("000")
    return moment.isoformat(timespec="seconds" if moment.second else "minutes")
