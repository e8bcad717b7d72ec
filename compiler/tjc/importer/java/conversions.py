"""Casts, and the conversions that Java makes unasked."""

from dataclasses import replace
from decimal import Decimal

from tjc.importer.java import java_types, notes
from tjc.importer.java.java_types import BITS, FLOATING, WHOLE, is_number, unboxed
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import java_floats
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator

_FROM_OBJECT = {
    **dict.fromkeys(("String", "char"), "str(a)"),
    **dict.fromkeys(WHOLE, "int(a)"),
    **dict.fromkeys(FLOATING, "float(a)"),
    "boolean": "bool(a)",
    "BigDecimal": "decimal(a)",
    **dict.fromkeys(("Date", "Timestamp"), "as_datetime(a)"),
}


def literal(value: object, kind: str) -> Value:
    return Value(nodes.node(value), kind, optional=value is None)


def revealed(value: Value) -> Value:
    if not value.secret:
        return value
    return replace(value, node=spelt("reveal(a)", value), secret=False)


def typed(value: Value) -> Value:
    """With the type for our checker that it has for Java, if we have one like it."""
    template = _FROM_OBJECT.get(unboxed(value.type))
    if not value.is_object or not template:
        return value
    return replace(value, node=spelt(template, value), is_object=False)


def single(t: Translator, number: float) -> Value:
    """A `float` literal, in as few digits as Java needs."""
    exact = java_floats.float32(number)
    short = float(java_floats.single_text(exact))
    node = nodes.node(short) if short == exact else t.spell("float32(a)", short)
    return Value(node, "float")


def assigned(t: Translator, value: Value, wanted: str) -> Value:
    """As in `wanted x = value`. Talend's options often hold what Java then casts."""
    source, target = unboxed(value.type), unboxed(wanted)
    if wanted == "Object":
        return value
    if source == target or source in ("null", "Object"):
        return cast(t, value, wanted)
    if is_number(source) and is_number(target):
        is_narrowed = source in (*WHOLE, "char") and value.constant is not None
        if is_narrowed or java_types.widening(source, target) is not None:
            return cast(t, value, wanted)
    elif t.table.distance(value.type, wanted) is not None:
        return value if wanted in _GENERAL else replace(value, type=wanted)
    raise Untranslatable(f"a Java {value.type} where a {wanted} is needed")


_GENERAL = ("Object", "Number", "CharSequence", "Comparable")


def cast(t: Translator, value: Value, wanted: str) -> Value:
    source, target = unboxed(value.type), unboxed(wanted)
    if wanted in _GENERAL and source != "Object":
        return value  # How it prints still depends on what it is.
    if source != target and is_number(source) and is_number(target):
        value = _converted(t, t.operand(value), source, target)
    elif {source, target} <= _FROM_OBJECT.keys() and not t.table.related(
        source, target
    ):
        raise Untranslatable(f"a cast from {value.type} to {wanted}")
    value = replace(value, type=wanted)
    return value if t.python else typed(value)


def _converted(t: Translator, value: Value, source: str, target: str) -> Value:
    def by(template: str, *more: object) -> Value:
        return replace(value, node=t.spell(template, value, *more))

    known = value.constant
    if source == "char":
        code = literal(ord(known), "int") if isinstance(known, str) else by("ord(a)")
        return _converted(t, code, "int", target)
    if isinstance(known, int | float | Decimal):
        if target in FLOATING:
            number = float(known)
            return single(t, number) if target == "float" else literal(number, target)
        if target == "char" and isinstance(known, int) and 0 <= known < 0xD800:
            return literal(chr(known), target)
        if target in WHOLE and abs(known) < 2 ** (BITS[target] - 1):
            return literal(int(known), target)
    if target == "float":
        return by("float32(a)")
    if target == "double":
        return value if source == "float" else by("float(a)")
    if source in FLOATING:
        t.differs(notes.OVERFLOW)
        match value.node:
            case tree.Call(
                callee=tree.Name(text="float"), arguments=[whole]
            ) if python_text(whole.value).startswith(("floor(", "ceil(")):
                return replace(value, node=whole.value)
        return _converted(
            t, by("int(a)"), "long" if target == "long" else "int", target
        )
    if target == "char":
        return by("chr(a)")
    return value if BITS[source] <= BITS[target] else by("wrap_int(a, b)", BITS[target])
