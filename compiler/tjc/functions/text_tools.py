"""Functions on text that Python's `str` has no method for."""

from typing import TypeGuard

from tjc.functions.conversions import as_text
from tjc.functions.declaration import Function, failing, proven
from tjc.functions.general import MORE
from tjc.ir.expressions import Expr, Literal, Spelling, call
from tjc.ir.types import BYTES, INT, OBJECT, STR
from tjc.runtime import text_functions

_TEXT = {"text": STR}


def _is_count(count: Expr) -> bool:
    hint = "to leave characters out, write a slice, as in x[:-1]"
    return proven(text_functions.character_count, count, hint=hint)


def _is_small(count: Expr) -> TypeGuard[Literal]:
    return isinstance(count, Literal) and count.type.bits <= 32


def _left(text: Expr, count: Expr) -> Expr:
    if _is_count(count) and _is_small(count):
        return call(Spelling("a[:b]", "a.str.head(b)"), STR, text, count)
    return call(failing("a[: character_count(b)]"), STR, text, count)


def _right(text: Expr, count: Expr) -> Expr:
    if _is_count(count) and _is_small(count) and count.value:
        return call(Spelling("a[-b:]", "a.str.tail(b)"), STR, text, count)
    return call(failing("last_characters"), STR, text, count)


def _join_present(separator: Expr, *values: Expr) -> Expr:
    spelling = Spelling("join_present", takes_none=tuple(range(1, len(values) + 1)))
    return call(spelling, STR, separator, *map(as_text, values))


def _of_bytes(name: str, python: str, doc: str) -> tuple[Function, Function]:
    """`python` has `{}` for the bytes. Text is taken as UTF-8."""
    return (
        Function(name, _TEXT, STR, Spelling(python.format("a.encode()")), doc),
        Function(name, {"data": BYTES}, STR, Spelling(python.format("a"))),
    )


FUNCTIONS = (
    Function(
        "left",
        {**_TEXT, "count": INT},
        STR,
        _left,
        "The first characters, or all if it has fewer.",
    ),
    Function("right", {**_TEXT, "count": INT}, STR, _right, "The last characters."),
    Function(
        "remove_accents",
        _TEXT,
        STR,
        Spelling("remove_accents"),
        "`é` becomes `e`, `Ø` becomes `O`, and `ß` becomes `ss`.",
    ),
    Function(
        "join_present",
        {"separator": STR, "a": OBJECT, MORE: OBJECT},
        STR,
        _join_present,
        "Joins the values as text, leaving out those that are None or empty.",
    ),
    *_of_bytes(
        "md5",
        "hashlib.md5({}, usedforsecurity=False).hexdigest()",
        "The digest in hexadecimal. Text is taken as UTF-8.",
    ),
    *_of_bytes("sha1", "hashlib.sha1({}).hexdigest()", "As `md5`."),
    *_of_bytes("sha256", "hashlib.sha256({}).hexdigest()", "As `md5`."),
    *_of_bytes("base64_encode", "base64_encode({})", "In Base64, on one line."),
    Function(
        "base64_decode",
        _TEXT,
        BYTES,
        failing("base64_decode"),
        "The bytes that it spells; `.decode()` makes them text.",
    ),
    Function(
        "url_encode",
        _TEXT,
        STR,
        Spelling("url_encode"),
        "Percent-encoded, for any part of a URL. A space becomes `%20`.",
    ),
    Function(
        "url_decode",
        _TEXT,
        STR,
        failing("url_decode"),
        "The reverse. It also reads `+` as a space.",
    ),
)
