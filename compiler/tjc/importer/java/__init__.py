"""Java, as expressions of ours and as Python."""

import json
import re

from tjc.importer.values import Surroundings, Untranslatable, Value
from tjc.syntax import nodes


def translate(java: str, around: Surroundings, wanted: str | None = None) -> Value:
    """An expression, converted as Java would on assigning it to the `wanted` type."""
    java = java.strip()
    if re.fullmatch(r'"(?:\\["\\nrt]|[^"\\])*"', java):
        return Value(nodes.node(json.loads(java, strict=False)), "String")
    if re.fullmatch(r"-?[1-9]\d*|0", java):
        return Value(nodes.node(int(java)), "int")
    if re.fullmatch(r"\w+\.\w+", java) and (found := around.member(*java.split("."))):
        return found
    raise Untranslatable("Java")


def concatenated(java: str, around: Surroundings) -> list[str | Value]:
    """The literal texts and the values that a `+` of strings joins, before any is text."""
    value = translate(java, around)
    return [value.constant if isinstance(value.constant, str) else value]


def as_text(value: Value) -> Value:
    """As Java's `"" + value`."""
    return value
