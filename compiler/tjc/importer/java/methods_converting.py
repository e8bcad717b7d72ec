"""Talend's TypeConvert and ParserUtils, which call the JDK on all but null."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tjc.importer.java import operators, texts
from tjc.importer.java.conversions import literal
from tjc.importer.java.java_types import BOXES, NUMERIC, boxed, unboxed
from tjc.importer.java.methods_dates import pattern_of
from tjc.importer.java.table import Method
from tjc.importer.values import Value
from tjc.syntax import tree
lazy from tjc.importer.java.translator import Translator

_NUMBERS = (*NUMERIC, *(BOXES[it] for it in NUMERIC), "BigDecimal")


def _convert(target: str, t: Translator, value: Value) -> tree.Node:
    value = replace(value, optional=False)
    if target == "String":
        return texts.printed(value, t.python).node
    if boxed(value.type) == boxed(target):
        return value.node
    if target == "BigDecimal":
        return t.invoke(target, "new", [value]).node
    if value.type == "String":
        return t.invoke(boxed(target), "valueOf", [value]).node
    return t.invoke(value, f"{unboxed(target)}Value", []).node


def _convert_or_zero(target: str, t: Translator, value: Value) -> Value:
    converted = Value(_convert(target, t, value), target)
    if not value.optional:
        return converted
    is_null = operators.operate(t, "==", value, literal(None, "null"))
    return operators.choice(t, is_null, literal(0, "int"), converted)


def _conversions() -> Iterator[Method]:
    for source in ("String", *_NUMBERS):
        for target in ("String", *_NUMBERS):
            name = f"static TypeConvert.{source}2{target}"
            is_primitive = target in BOXES
            yield Method(
                f"{name}({source}{'?' if is_primitive else '~'}) -> {target}",
                partial(_convert_or_zero if is_primitive else _convert, target),
            )
    for target in _NUMBERS:
        if boxed(target) != "Byte":  # It reads 010 as octal.
            given = "String" if target in BOXES else "String~"
            signature = f"static ParserUtils.parseTo_{target}({given}) -> {target}"
            yield Method(signature, partial(_convert, target))


def _to_date(t: Translator, text: Value, pattern: Value) -> tree.Node:
    template = "parse_datetime(a, b) if trim(a or '') else None"
    return t.spell(template, text, pattern_of(t, pattern, reading=True))


METHODS = [
    *_conversions(),
    Method(
        "static TypeConvert.Object2String(Object~) -> String",
        partial(_convert, "String"),
    ),
    Method("static TypeConvert.String2Date(String?, String) -> Date?", _to_date),
    Method(
        "static TypeConvert.Date2String(Date~, String) -> String",
        lambda t, moment, pattern: t.spell(
            "format_date(a, b)", moment, pattern_of(t, pattern)
        ),
    ),
]
