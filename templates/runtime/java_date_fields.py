"""The fields of a `java:` date pattern, as SimpleDateFormat has them in the US."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from time import tzname

from .failure import BadValue

# Letters of numbers, and the most digits that each is read with.
JAVA_NUMBER_FIELDS = dict(zip("yYMLdDFwWuHkKhmsS", (4, 4, 2, 2, 2, 3, *[2] * 10, 3)))


def week_holding(day: int, moment: datetime) -> int:
    """Of a month's or year's day. Weeks start on Sunday, and day 1 is in week 1."""
    return (day + 12 - moment.isoweekday() % 7) // 7


def java_field_number(letter: str, at: datetime) -> int:
    if letter in "DYw":
        saturday = at + timedelta(6 - at.isoweekday() % 7)
        week = (saturday.timetuple().tm_yday + 6) // 7
        return {"D": at.timetuple().tm_yday, "Y": saturday.year, "w": week}[letter]
    if letter in "FWu":
        week = week_holding(at.day, at)
        return {"F": (at.day + 6) // 7, "W": week, "u": at.isoweekday()}[letter]
    if letter in "kKh":
        return {"k": at.hour or 24, "K": at.hour % 12, "h": at.hour % 12 or 12}[letter]
    if letter == "S":
        return at.microsecond // 1000
    return at.timetuple()["yMdHms".index(letter.replace("L", "M"))]


def java_field_text(field: str, at: datetime) -> str:
    if field[0] in JAVA_NUMBER_FIELDS:
        number = java_field_number(field[0], at)
        return f"{number % 100 if field in ('yy', 'YY') else number:0{len(field)}}"
    zoned = at if at.tzinfo else at.astimezone()
    offset = f"{zoned:%z}"[:5]
    if field[0] != "X":
        return {"G": "AD", "Z": offset, "z": f"{zoned:%Z}"}[field[0]]
    forms = offset[:3], offset, f"{offset[:3]}:{offset[3:]}"
    return forms[len(field) - 1] if zoned.utcoffset() else "Z"


def java_number_shape(field: str, is_abutting: bool) -> str:
    """Before another number it has the pattern's width, and otherwise any."""
    if field[0] == "y" and len(field) > 2:
        return r"\d{4}"  # Java would take 24 for the year 24.
    if is_abutting:
        return rf"\d{{{len(field)}}}"
    if field[0] == "y":
        return r" *(?:\d{4}|\d\d)(?!\d)"
    most = max(JAVA_NUMBER_FIELDS[field[0]], len(field))
    return rf" *\d{{1,{9 if field[0] == 'S' else most}}}(?!\d)"


def in_local_time(moment: datetime, zone: str) -> datetime:
    found = re.fullmatch(r"(?:Z|GMT|UTC)?(?:([+-]\d\d?):?(\d\d)?)?", zone.upper())
    if not found:
        if zone.upper() in tzname:
            return moment
        raise BadValue(f"the time zone {zone} is not UTC, an offset or the local one")
    hours, minutes = found[1] or "+0", found[2] or "0"
    offset = timedelta(hours=int(hours), minutes=int(hours[0] + minutes))
    return moment.replace(tzinfo=timezone(offset)).astimezone().replace(tzinfo=None)
