"""Taking a column's text apart, and replacing parts of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from .failure import BadValue, JobFailure
from .regex_functions import compiled_regex, regex_split


def option_regex(pattern: str) -> re.Pattern[str]:
    """A wrong pattern is no fault of a row, so it is never a reject."""
    try:
        return compiled_regex(pattern)
    except BadValue as error:
        raise JobFailure(str(error)) from None


def literal_pieces(text: str, separator: str) -> list[str]:
    if not separator:
        raise JobFailure("the separator is empty")
    return text.split(separator)


def regex_pieces(text: str, separator: str) -> list[str]:
    if option_regex(separator).fullmatch(""):
        raise JobFailure(f"the separator {separator!r} matches empty text")
    return regex_split(text, separator)


@lru_cache(maxsize=200)
def quoted_piece_regex(separator: str, quote: str) -> re.Pattern[str]:
    """A quoted piece or a bare one, and what ends it. `csv` would stop at a line end."""
    if not separator or len(quote) != 1 or quote in separator + " ":
        raise JobFailure("this needs a separator, and another character as the quote")
    mark, spaces = re.escape(quote), "" if separator[0] == " " else " *"
    quoted = f"{mark}([^{mark}]*(?:{mark * 2}[^{mark}]*)*){mark}"
    piece = f"{spaces}{quoted}{spaces}|(?!{spaces}{mark})(.*?)"
    return re.compile(rf"(?s)(?:{piece})({re.escape(separator)}|\Z)")


def quoted_pieces(text: str, separator: str, quote: str) -> list[str]:
    pattern = quoted_piece_regex(separator, quote)
    if quote not in text:
        return text.split(separator)
    pieces, at = [], 0
    while found := pattern.match(text, at):
        inside, bare, end = found.groups()
        pieces.append(bare if inside is None else inside.replace(quote * 2, quote))
        if not end:
            return pieces
        at = found.end()
    raise BadValue(f"{text!r} is wrongly quoted at character {at + 1}")


def piece_rows(
    pieces: Sequence[str] | None,
    trim: bool = False,
    drop_empty: bool = False,
    drop_trailing: bool = False,
) -> list[tuple[str | None]]:
    if pieces is None:
        return [(None,)]
    kept = list(map(str.strip, pieces) if trim else pieces)
    while drop_trailing and kept and not kept[-1]:
        kept.pop()
    return list(zip(filter(None, kept) if drop_empty else kept))


def counted_pieces(pieces: list[str], wanted: int, ragged: bool = False) -> list[str]:
    """No text at all stands for empty fields."""
    if len(pieces) == wanted:
        return pieces
    if not ragged and pieces != [""]:
        raise BadValue(f"expected {wanted} fields, found {len(pieces)}: {pieces}")
    return (pieces + [""] * wanted)[:wanted]


def within_layout(text: str, shortest: int, longest: int | None) -> str:
    """Text for positional fields, or none. Spaces may follow the last one."""
    if 0 < len(text) < shortest:
        raise BadValue(f"{text!r} has {len(text)} characters, and needs {shortest}")
    if longest is not None and text[longest:].strip():
        raise BadValue(f"{text!r} goes on after the {longest} characters of its fields")
    return text


def without_padding(field: str, filler: str, side: str) -> str:
    """A field of nothing but a digit that pads is that digit."""
    kept = field if side == "right" else field.lstrip(filler)
    kept = kept if side == "left" else kept.rstrip(filler)
    return field[:1] if not kept and filler.isdigit() else kept


@lru_cache(maxsize=200)
def fields_regex(pattern: str, groups: int) -> re.Pattern[str]:
    compiled = option_regex(pattern)
    if compiled.groups != groups:
        message = f"has {compiled.groups} groups, and the schema has {groups} columns"
        raise JobFailure(f"{pattern!r} {message}")
    return compiled


def first_match_groups(text: str | None, pattern: str, groups: int) -> list[str]:
    if text is None:
        return [""] * groups
    if found := fields_regex(pattern, groups).search(text):
        return list(found.groups(""))
    raise BadValue(f"{text!r} does not match {pattern}")


def every_match_groups(
    text: str | None, pattern: str, groups: int
) -> list[Sequence[str]]:
    matches = () if text is None else fields_regex(pattern, groups).finditer(text)
    return [it.groups("") for it in matches] or [
        first_match_groups(text, pattern, groups)
    ]


@lru_cache(maxsize=200)
def rule_regex(
    find: str, match: str, ignore_case: bool, regex: bool
) -> re.Pattern[str]:
    if not find and match != "field":
        raise JobFailure("the text to find is empty")
    pattern = find if regex else re.escape(find)
    if match == "word":  # Any flags stay in front.
        edged = r"\1(?<!\\w)(?:\2)(?!\\w)"
        pattern = re.sub(r"(?s)^((?:\(\?[a-z]+\))*)(.*)", edged, pattern)
    return option_regex("(?i)" * ignore_case + pattern)


def replace_by_rule(
    text: str,
    find: str | None,
    new: str | None,
    match: str = "part",
    ignore_case: bool = False,
    regex: bool = False,
) -> str | None:
    if find is None:
        return text
    pattern = rule_regex(find, match, ignore_case, regex)
    try:
        if match != "field":
            template = new or ""
            return pattern.sub(
                template if regex else template.replace("\\", r"\\"), text
            )
        if found := pattern.fullmatch(text):
            return found.expand(new) if regex and new else new
    except (re.error, IndexError) as error:
        raise JobFailure(f"{new!r} cannot replace {find!r}: {error}") from None
    return text
