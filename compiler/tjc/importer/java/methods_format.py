"""String.format and DecimalFormat."""

import re

from tjc.importer.java import notes, texts
from tjc.importer.java.java_types import BITS, unboxed
from tjc.importer.java.spelling import spelt
from tjc.importer.java.table import Method
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import java_decimal_format, java_texts
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator


def _format(t: Translator, layout: Value, *given: Value) -> tree.Node:
    values = list(given)
    if any(it.type.endswith("[]") for it in values):
        raise Untranslatable("String.format with an array")
    if not isinstance(layout.constant, str):
        t.differs(notes.LOCALE)
        return _printf(t, layout, values)
    pieces: list[tree.Node] | None = []
    end, positions = 0, iter(range(len(layout.constant)))
    for found in re.finditer(java_texts.PRINTF_FIELD, layout.constant):
        number, flags, width, places, kind = found.groups("")
        at = 0 if kind in ("n", "%") else int(number) - 1 if number else next(positions)
        if kind and kind not in "n%" and at >= len(values):
            return _printf(t, layout, values)  # It fails if it is reached, as in Java.
        if not kind:
            raise Untranslatable("a field of String.format, such as %t or %e")
        if kind == "f" or "," in flags:
            t.differs(notes.LOCALE)
        if kind in ("n", "%"):
            piece: tree.Node | None = nodes.node(kind.replace("n", "\n"))
        else:
            values[at] = _printable(t, given[at], kind)
            piece = (
                None if places or number else _field(t, given[at], flags, width, kind)
            )
        before, end = nodes.node(layout.constant[end : found.start()]), found.end()
        pieces = None if pieces is None or piece is None else [*pieces, before, piece]
    if pieces is None:
        return _printf(t, layout, values)
    return texts.f_string([*pieces, nodes.node(layout.constant[end:])])


def _printf(t: Translator, layout: Value, values: list[Value]) -> tree.Node:
    return nodes.call(spelt("java.printf" if t.python else "printf"), layout, *values)


def _printable(t: Translator, value: Value, kind: str) -> Value:
    """`printf` cannot tell a Float from a Double, or a byte from a long."""
    if kind in "sS" and unboxed(value.type) == "float":
        return texts.text_of(value, t.python)
    if kind in "xXo" and (bits := BITS.get(unboxed(value.type))):
        return Value(spelt("a % 2**b", value, bits), value.type, value.optional)
    return value


def _field(
    t: Translator, value: Value, flags: str, width: str, kind: str
) -> tree.Node | None:
    """A part of an f-string, where that means the same."""
    is_whole = kind == "d" and unboxed(value.type) in BITS
    if (kind == "s" or is_whole) and flags in ("", "-"):
        text = texts.text_of(value, t.python).node
        return (
            nodes.placeholder(text, ("<" if flags else ">") + width) if width else text
        )
    if is_whole and flags == "0" and not value.optional:
        return nodes.placeholder(value, f"0{width}")
    return None


def _in_locale(t: Translator, _: Value, layout: Value, *values: Value) -> tree.Node:
    return _format(t, layout, *values)


def number_pattern(t: Translator, pattern: Value) -> tree.Node:
    if pattern.constant is None and not t.python:
        raise Untranslatable("a DecimalFormat that is computed")
    try:
        java_decimal_format.DecimalFormat(str(pattern.constant or "0"))
    except ValueError:
        raise Untranslatable(
            "a DecimalFormat with an exponent, quotes or two parts"
        ) from None
    t.differs(notes.LOCALE)
    return pattern.node


METHODS = [
    # In an expression of ours a format is its pattern.
    Method("new DecimalFormat(String)", number_pattern, None),
    Method(
        "DecimalFormat.format(long) -> String; DecimalFormat.format(double) -> String;"
        "DecimalFormat.format(BigDecimal) -> String",
        "format_by_pattern(b, a)",
        None,
    ),
    Method("static String.format(String, Object?...) -> String", _format),
    Method("static String.format(Locale, String, Object?...) -> String", _in_locale),
]
