"""Talend's TypeConvert, which tConvertType and a tMap's automatic conversion call."""

import re
from dataclasses import replace
from decimal import Decimal

from tjc.importer.columns import DEFAULT_DATE_PATTERN, format_of
from tjc.importer.draft import Draft
from tjc.importer.java import texts
from tjc.importer.java.conversions import cast, literal
from tjc.importer.java.java_types import WHOLE, is_number, unboxed
from tjc.importer.java.spelling import spelt
from tjc.importer.java.translator import Translator
from tjc.importer.model import Column
from tjc.importer.values import Surroundings, Untranslatable, Value

_FROM_TEXT_OR_NUMBER = {
    **dict.fromkeys(WHOLE, "int(a)"),
    "double": "float(a)",
    "float": "float32(float(a))",
    "BigDecimal": "decimal(a)",
}
_PAIRS = {
    ("String", "boolean"): "bool(a)",
    ("String", "Date"): "parse_datetime(a, b)",
    ("String", "char"): "a[0]",
    ("String", "byte[]"): "a.encode()",
    ("byte[]", "String"): "a.decode()",
    ("Date", "String"): "format_date(a, b)",
    ("Date", "long"): "epoch_millis(a)",
    ("long", "Date"): "from_epoch_millis(a)",
    **{("boolean", it): "int(a)" for it in WHOLE},
}


def converted(
    value: Value, wanted: str, pattern: str | None, around: Surroundings
) -> Value:
    """None stays None. `pattern` is that of whichever side is a date."""
    source, target = unboxed(value.type), unboxed(wanted)
    if source == target or target == "Object":
        return value
    template = _PAIRS.get((source, target))
    if not template and target == "String":
        return texts.printed(value)
    if source == "Object" or (is_number(source) and is_number(target)):
        return cast(Translator(around), value, wanted)
    if source in ("String", *_FROM_TEXT_OR_NUMBER):
        template = template or _FROM_TEXT_OR_NUMBER.get(target)
    if not template:
        raise Untranslatable(f"a conversion from {value.type} to {wanted}")
    if source in ("double", "float") and target == "BigDecimal":
        around.differs(
            "A double becomes a decimal by its shortest digits; Talend kept the binary noise."
        )
    if {source, target} == {"String", "Date"}:
        dated = Column("", "Date", pattern=pattern or DEFAULT_DATE_PATTERN)
        pattern = format_of(dated, around.differs, reading=target == "Date")
    node = spelt(template, value, pattern)
    return replace(value, node=node, type=wanted, is_object=False)


def parsed(draft: Draft, column: Column, text: str) -> Value:
    """Text in a job's settings, as Talend's ParserUtils reads it; a literal if it can be."""
    kind, number = unboxed(column.type), text.strip()
    if kind in ("String", "Object", "char"):
        return literal(text[:1] if kind == "char" else text, "String")
    if kind == "boolean":
        return literal(text.lower() in ("true", "1"), kind)
    if kind not in _FROM_TEXT_OR_NUMBER:
        return converted(
            literal(text, "String"), column.type, column.pattern, draft.around
        )
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", number):
        raise Untranslatable("a number that Talend cannot read")
    exact = Decimal(number)
    if kind == "BigDecimal":
        return (
            literal(exact, kind)
            if "." in str(exact) and "E" not in str(exact)
            else Value(spelt("decimal(a)", number), kind)
        )
    if kind in WHOLE and exact != int(exact):
        raise Untranslatable("a number that Talend cannot read")
    return cast(
        Translator(draft.around),
        (
            literal(int(exact), "long")
            if kind in WHOLE
            else literal(float(exact), "double")
        ),
        kind,
    )
