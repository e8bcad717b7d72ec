"""Calendar arithmetic, and moments as milliseconds since 1970."""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from .dates import add_months
from .failure import BadValue

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def months_between(start: date, end: date, size: int = 1) -> int:
    """Complete periods of `size` months, as `add_months` counts them."""
    if end < start:
        return -months_between(end, start, size)
    months = (end.year - start.year) * 12 + end.month - start.month
    return (months - (add_months(start, months) > end)) // size


def periods_between(start: datetime, end: datetime, seconds: int) -> int:
    whole = abs(end - start) // timedelta(seconds=seconds)
    return -whole if end < start else whole


def first_day_of_month(moment: date) -> date:
    return date(moment.year, moment.month, 1)


def last_day_of_month(moment: date) -> date:
    return add_months(date(moment.year, 1, 31), moment.month - 1)


def on_day(moment: date, day: int) -> date:
    if day < 1:
        raise BadValue(f"no month has the day {day}")
    return moment.replace(day=min(day, last_day_of_month(moment).day))


def add_unit(moment: datetime, count: int, unit: str) -> date:
    if unit == "MM" or unit.lower() == "yyyy":
        return add_months(moment, count if unit == "MM" else 12 * count)
    millis = {"dd": 86_400_000, "HH": 3_600_000, "mm": 60_000, "ss": 1000, "sss": 1}
    if not (size := millis.get(unit) or millis.get(unit.lower())):
        raise BadValue(f"the unit {unit!r} is not yyyy, MM, dd, HH, mm, ss or SSS")
    return moment + timedelta(milliseconds=count * size)


def named_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadValue(f"{name!r} is not a time zone that this machine knows") from None


def epoch_millis(moment: datetime, zone: ZoneInfo | None = None) -> int:
    try:
        instant = moment.replace(tzinfo=zone).astimezone(timezone.utc)
        shown = instant.astimezone(zone)
    except ValueError:
        raise OverflowError from None
    if shown.replace(tzinfo=None) != moment:
        raise BadValue(f"the clocks skip {moment} in {zone or 'the local time zone'}")
    return (instant - UNIX_EPOCH) // timedelta(milliseconds=1)


def from_epoch_millis(millis: int, zone: ZoneInfo | None = None) -> datetime:
    instant = UNIX_EPOCH + timedelta(milliseconds=millis)
    try:
        return instant.astimezone(zone).replace(tzinfo=None, fold=0)
    except ValueError:
        raise OverflowError from None
