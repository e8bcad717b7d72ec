"""Functions that cut, join and encode text."""

from __future__ import annotations

import base64
import unicodedata
from urllib.parse import quote, unquote_to_bytes

from .failure import BadValue
from .values import bytes_text

# The accents of European scripts, without the stroke that turns = into ≠.
ACCENT_MARKS = dict.fromkeys({*range(0x300, 0x370)} - {0x338})
# Letters that Unicode does not take apart.
PLAIN_LETTERS: dict[int, str] = {
    **dict(zip(map(ord, "ØøĐđÐðŁłĦħı"), "OoDdDdLlHhi")),
    **dict(zip(map(ord, "ÆæŒœ"), ("AE", "ae", "OE", "oe"))),
    **dict(zip(map(ord, "ẞßÞþ"), ("SS", "ss", "Th", "th"))),
}


def character_count(number: int) -> int:
    if number < 0:
        raise BadValue(f"a text cannot have {number} characters")
    return number


def last_characters(text: str, number: int) -> str:
    return text[-number:] if character_count(number) else ""


def remove_accents(text: str) -> str:
    if text.isascii():
        return text
    bare = unicodedata.normalize("NFD", text).translate(ACCENT_MARKS)
    return unicodedata.normalize("NFC", bare.translate(PLAIN_LETTERS))


def join_present(separator: str, *texts: str | None) -> str:
    return separator.join(filter(None, texts))


def base64_encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def base64_decode(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise BadValue(f"{text!r} is not Base64") from None


def url_encode(text: str) -> str:
    return quote(text, safe="")


def url_decode(text: str) -> str:
    return bytes_text(unquote_to_bytes(text.replace("+", " ")))
