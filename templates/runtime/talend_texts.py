"""Text functions with the rules of Talend's routines. Some take empty text as None."""

from __future__ import annotations

from .failure import BadValue
from .functions import text_width

LATIN1_AS_ASCII = dict(
    enumerate(
        [*"AAAAAA", "AE", *"CEEEEIIIIDNOOOOO*0UUUUY_B"]
        + [*"aaaaaa", "ae", *"ceeeeiiiidnooooo/0uuuuy_y"],
        0xC0,
    )
)


def plain_latin1(text: str) -> str:
    return text.translate(LATIN1_AS_ASCII)


def count_overlapping(text: str, part: str) -> int:
    return sum(text.startswith(part, at) for at in range(len(text)))


def is_sorted(text: str) -> bool:
    return list(text) == sorted(text)


def sql_substr(text: str | None, start: int, length: int | None) -> str | None:
    if not text:
        return None
    rest = text[start - (start > 0) :]
    return rest if length is None else rest[: max(length, 0)]


def sql_lpad(text: str | None, width: int, filler: str | None) -> str | None:
    return sql_padding(text, width, filler) + text if text and width > 0 else None


def sql_rpad(text: str | None, width: int, filler: str | None) -> str | None:
    return text + sql_padding(text, width, filler) if text and width > 0 else None


def sql_padding(text: str, width: int, filler: str | None) -> str:
    lacking, filler = text_width(max(width - len(text), 0)), filler or " "
    return (filler * (lacking // len(filler) + 1))[:lacking]


def sql_instr(
    text: str | None, part: str | None, start: int | None, occurrence: int | None
) -> int | None:
    if not text or not part or len(text) == 1:
        return None
    start, occurrence = start or 1, 1 if occurrence is None else occurrence
    if occurrence < 1 or abs(start) > len(text) + 1:
        raise BadValue(f"{text!r} has no occurrence {occurrence} from {start}")
    at = len(text) + start + 1 if start < 0 else start - 2
    for _ in range(occurrence):
        at = text.rfind(part, 0, at) if start < 0 else text.find(part, at + 1)
        if at < 0:
            return 0
    return at + 1 if start < 0 else at - start + 2
