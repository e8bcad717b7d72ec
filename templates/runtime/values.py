"""Types as a running job sees them: how each reads, checks and writes its values."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from .failure import BadValue


class ValueType:
    name = "object"
    secret = False
    numeric = False
    python_type: type = object

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def read(self, text: str) -> Any:
        """The value of a field or flag, in which no text means None."""
        if text.strip():
            return self.parse(text)
        if self.optional:
            return None
        raise BadValue(f"{text!r} is empty, and the type {self.name} has no '?'")

    def parse(self, text: str) -> Any:
        return text

    def parse_plain(self, texts: Sequence[str]) -> Sequence[Any] | None:
        """Parse many texts at once, or give None if one needs a closer look."""

    def are_written(self, texts: Sequence[str]) -> bool:
        """Whether all are valid, and spelt just as `text` would spell them."""
        return False

    def text(self, value: Any) -> str:
        return str(value)

    def shown(self, value: Any) -> str:
        """As tLogRow prints it."""
        return self.text(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        text = self.text
        return ["" if value is None else text(value) for value in values]

    def accept(self, value: Any) -> Any:
        """Check a value that comes from Python code."""
        if value is None and self.optional:
            return None
        if value is None or not self.admits(value):
            raise BadValue(f"{value!r} is not of type {self.name}")
        return self.fit(value)

    def admits(self, value: Any) -> bool:
        return isinstance(value, self.python_type)

    def fit(self, value: Any) -> Any:
        return value


class ObjectType(ValueType):
    def text(self, value: object) -> str:
        return object_text(value)


class StrType(ValueType):
    name = "str"
    python_type = str

    def read(self, text: str) -> str | None:
        return text or (None if self.optional else "")

    def texts(self, values: Sequence[Any]) -> list[str]:
        return [value or "" for value in values]


class WrittenType(StrType):
    """A column that was checked when it was read, and has stayed text since."""


class SecretType(StrType):
    name = "secret"
    secret = True

    def accept(self, value: Any) -> Any:
        if isinstance(value, str) or (value is None and self.optional):
            return value
        raise BadValue(f"a secret is text, not {type(value).__name__}")


class BytesType(ValueType):
    name = "bytes"
    python_type = bytes

    def parse(self, text: str) -> bytes:
        return text.encode()

    def text(self, value: bytes) -> str:
        return bytes_text(value)


class BoolType(ValueType):
    name = "bool"
    python_type = bool

    def parse(self, text: str) -> bool:
        return parse_bool(text)

    def text(self, value: bool) -> str:
        return "true" if value else "false"


def parse_bool(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise BadValue(f"{text!r} is not a bool (true/false, yes/no or 1/0)")
    return word in ("true", "yes", "1")


def bytes_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeError:
        raise BadValue("the bytes are not UTF-8 text") from None


def looked_up(table: dict[Any, Any], keys: Sequence[Any]) -> Any:
    return itemgetter(*keys)(table) if len(keys) > 1 else [table[key] for key in keys]


def required(value: Any) -> Any:
    if value is None:
        raise BadValue("the value is None, and its type has no '?'")
    return value


def object_text(value: object) -> str:
    """An `object` as text, written as a typed value of its kind would be."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if hasattr(value, "quantize"):
        return format(value, "f")
    return str(value)


def coalesce(*values: Any) -> Any:
    for value in values:
        if value is not None:
            return value
    return None


def or_empty(value: object) -> object:
    return "" if value is None else value
