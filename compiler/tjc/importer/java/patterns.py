"""Java's date patterns as ours."""

from collections.abc import Callable

from tjc.importer.java import notes
from tjc.importer.values import Untranslatable
from tjc.runtime import date_patterns, failure

# Talend's readers take these by position, and ignore what follows.
_BY_POSITION = ("yyyy-MM-dd", "yyyy-MM-dd HH:mm:ss")


def date_pattern(
    java: str,
    differs: Callable[[str], None],
    reading: bool = False,
    ignore_rest: bool = False,
) -> str:
    """For `@format` and the date functions. One for reading also writes as Java does.

    `ignore_rest` lets any text follow the date, as `DateFormat.parse` does.
    """
    pattern = "java:" + (f"{java[:-1]}'.'" if java.endswith("...") else java)
    try:
        date_patterns.check_pattern(pattern)
        fields = [it for it, _ in date_patterns.pattern_parts(java) if it]
    except failure.BadValue:
        raise Untranslatable("a date pattern that Java refuses") from None
    letters = {it[0] for it in fields}
    if letters & set("YwW"):
        if reading:
            raise Untranslatable("a date that is read by its week (Y, w or W)")
        differs(notes.WEEKS)
    if "E" in letters or any(it.startswith("MMM") for it in fields):
        differs(notes.LOCALE)
    if reading:
        differs(notes.LENIENT)
        if any(it.startswith("SSSS") for it in fields):
            differs(notes.FRACTION)
        return pattern + "..." * (ignore_rest or java in _BY_POSITION)
    return java if is_plain(java) and "SSSSSS" not in fields else pattern


def is_plain(pattern: str) -> bool:
    """Whether it is one of ours without `java:`."""
    try:
        date_patterns.check_pattern(pattern)
    except failure.BadValue:
        return False
    return "%" not in pattern
