"""JSON text to values and back, with every number exact."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain, repeat
from json import JSONDecodeError, JSONDecoder
from json.encoder import encode_basestring
from typing import Any

from .decimals import decimal_text
from .failure import BadValue
from .numbers import NUMBER, fit_float
from .values import bytes_text, object_text

DEEPEST_JSON = 200
JSON_TOO_DEEP = f"the JSON is nested more than {DEEPEST_JSON} deep"


class JsonNumber(str):
    """A number with a fraction or an exponent, as it was spelt."""

    __slots__ = ()


class JsonObject(dict):  # type: ignore[type-arg]
    """As rows hold it. A text file or a log gets its JSON."""

    def __str__(self) -> str:
        return to_json(self)


class JsonArray(list):  # type: ignore[type-arg]
    def __str__(self) -> str:
        return to_json(self)


def without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        twice = next(key for key, _ in pairs if members.pop(key, pairs) is pairs)
        raise BadValue(f"an object has the key {twice!r} twice")
    return members


def refuse_json_constant(word: str) -> None:
    raise BadValue(f"{word} is not a JSON value")


STRICT_JSON = JSONDecoder(
    parse_float=JsonNumber,
    parse_constant=refuse_json_constant,
    object_pairs_hook=without_repeated_keys,
)


def check_decoded(values: list[Any], text: str) -> None:
    """Refuse what the decoder lets pass. The text rules out most of it quickly."""
    inner = text.count("{") + text.count("[") - list(map(type, values)).count(dict)
    if inner >= DEEPEST_JSON:
        level: list[Any] = [values]
        for _ in range(DEEPEST_JSON + 1):
            members = (it.values() if type(it) is dict else it for it in level)
            level = [it for it in chain(*members) if type(it) in (dict, list)]
        if level:
            raise BadValue(JSON_TOO_DEEP)
    has_halves = "\\ud" in text or "\\uD" in text
    if has_halves and (half := re.search("[\ud800-\udfff]", to_json(values))):
        raise BadValue(f"\\u{ord(half[0]):x} is only half of a character")


def decode_json(text: str) -> Any:
    try:
        value = STRICT_JSON.decode(text.removeprefix("\ufeff"))
    except JSONDecodeError as error:
        raise BadValue(json_fault(error, error.pos + 1)) from None
    except RecursionError:
        raise BadValue(JSON_TOO_DEEP) from None
    except ValueError as error:  # Ours, or Python's for an int of thousands of digits.
        raise BadValue(str(error).partition("; use sys.")[0]) from None
    check_decoded([value], text)
    return value


def json_fault(error: JSONDecodeError, character: int = 0) -> str:
    what = error.msg[0].lower() + re.sub("( starting)? at$", "", error.msg[1:])
    near = error.doc[error.pos : error.pos + 30].partition("\n")[0]
    where = f"character {character}, " if character else ""
    return f"not JSON: {what} at {where}{repr(near) if near else 'the end'}"


def held_json(value: Any) -> Any:
    """A decoded value as an `object` column holds it."""
    if type(value) is JsonNumber:
        if not re.fullmatch(NUMBER, value):
            raise BadValue(f"the exponent of {value} is too large")
        return Decimal(value)
    if type(value) is dict:
        return JsonObject(zip(value, map(held_json, value.values())))
    return JsonArray(map(held_json, value)) if type(value) is list else value


def parse_json(text: str) -> Any:
    return held_json(decode_json(text))


def to_json(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        return str(value) if type(value) is JsonNumber else encode_basestring(value)
    if value is None:
        return "null"
    if isinstance(value, (int, float)):
        return object_text(fit_float(value) if isinstance(value, float) else value)
    if isinstance(value, Decimal):
        if not value.is_finite():
            refuse_json_constant(str(value))
        return decimal_text(value)
    if isinstance(value, (dict, list, tuple)) and depth > DEEPEST_JSON:
        raise BadValue(JSON_TOO_DEEP)
    if isinstance(value, dict):
        keys = [encode_basestring(object_text(key)) for key in value]
        items = map(to_json, value.values(), repeat(depth + 1))
        return "{" + ",".join(map("{}:{}".format, keys, items)) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(to_json, value, repeat(depth + 1))) + "]"
    return encode_basestring(
        bytes_text(value) if isinstance(value, bytes) else object_text(value)
    )


def json_members(declared: Sequence[str], *dynamic: dict[str, Any]) -> str:
    """Dynamic columns, to follow the declared members of an object."""
    pairs = [pair for columns in dynamic for pair in columns.items()]
    without_repeated_keys([*zip(declared, declared), *pairs])
    return ("," if declared and pairs else "") + to_json(dict(pairs))[1:-1]


def json_as_text(value: Any) -> str:
    """A string without its quotes; anything else as JSON."""
    return str(value) if isinstance(value, str) else to_json(value)


def json_excerpt(value: Any) -> str:
    text = to_json(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
