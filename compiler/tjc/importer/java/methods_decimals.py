"""Methods of BigDecimal."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial

from tjc.importer.java import notes
from tjc.importer.java.conversions import literal
from tjc.importer.java.spelling import spelt
from tjc.importer.java.table import Method
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import java_floats
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator

# In the order of BigDecimal's ROUND_ constants.
_MODES = (
    "up",
    "down",
    "ceiling",
    "floor",
    "half_up",
    "half_down",
    "half_even",
    "exact",
)
_NAMES = [it.upper().replace("EXACT", "UNNECESSARY") for it in _MODES]
_BIG = "BigDecimal"


def _made(
    tdsl: str, python: str, text: Callable[[object], str]
) -> Callable[..., tree.Node]:
    """A constructor. `text` spells a literal argument as a decimal."""

    def rule(t: Translator, value: Value) -> tree.Node:
        known = "" if value.constant is None else text(value.constant)
        if not re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d{1,18})?", known):
            return t.spell(python if t.python else tdsl, value)
        if t.python:
            return spelt("Decimal(a)", known if "." in known else int(known))
        return (
            nodes.node(Decimal(known))
            if "." in known
            else spelt("decimal(a)", int(known))
        )

    return rule


def _short(t: Translator, value: Value) -> Value:
    """Our arithmetic has 38 digits, too few for a double's exact value."""
    match value.node:
        case tree.Call(callee=tree.Name(text="exact_decimal"), arguments=[number]):
            t.differs(notes.BINARY)
            return replace(value, node=spelt("decimal(a)", number.value))
    return value


def _arithmetic(sign: str, t: Translator, left: Value, right: Value) -> tree.Node:
    return nodes.binary(_short(t, left), sign, _short(t, right))


def _mode(mode: Value) -> Value:
    if mode.type == "RoundingMode":
        return mode
    if not isinstance(mode.constant, int) or mode.constant not in range(len(_MODES)):
        raise Untranslatable("a rounding mode that is a computed number")
    return literal(_MODES[mode.constant], "RoundingMode")


def _is_fixed(t: Translator, scale: Value, mode: Value) -> bool:
    return not t.python and scale.constant in range(31) and mode.constant in _MODES[:-1]


def _divide(
    t: Translator, value: Value, by: Value, scale: Value, mode: Value
) -> tree.Node:
    mode, template = _mode(mode), "rounded_quotient(a, b, c, d)"
    if _is_fixed(t, scale, mode):
        is_usual = mode.constant == "half_up"
        template = "divide(a, b, c)" if is_usual else "divide(a, b, c, d)"
    return t.spell(template, value, by, scale, mode)


def _set_scale(
    t: Translator, value: Value, scale: Value, mode: Value | None = None
) -> tree.Node:
    mode = _mode(mode or literal("exact", "RoundingMode"))
    template = "java.set_scale(a, b, c)" if t.python else "rounded_quotient(a, 1, b, c)"
    if _is_fixed(t, scale, mode):
        template = "round(a, b)" if mode.constant == "half_up" else "round(a, b, c)"
    return t.spell(template, value, scale, mode)


def _in_context(template: str, t: Translator, *values: Value) -> tree.Node:
    """A MathContext is a pair of digits and a mode, which come last in the template."""
    if not isinstance(context := values[-1].node, tree.Items):
        raise Untranslatable("a MathContext that is kept in a variable")
    return t.spell(template, *values[:-1], *context.items)


def _rounded(
    name: str, t: Translator, value: Value, other: Value, context: Value
) -> Value:
    return t.invoke(t.invoke(value, name, [other]), "round", [context])


def _move_point(direction: int, t: Translator, value: Value, by: Value) -> tree.Node:
    if not isinstance(by.constant, int) or abs(by.constant) > 18:
        raise Untranslatable("a decimal mark that is moved by a computed number")
    places = by.constant * direction
    factor = nodes.node(Decimal(10) ** places if places < 0 else 10**places)
    product = "java.multiply(a, b)" if t.python else "a * b"
    if places <= 0:
        return t.spell(product, value, factor)
    template = f"rounded_quotient({product}, 1, max(scale(a) - c, 0), 'exact')"
    return t.spell(template, value, factor, places)


METHODS = [
    Method(
        f"new {_BIG}(String)", _made("decimal(a)", "java.parse_big_decimal(a)", str)
    ),
    Method(
        f"new {_BIG}(long); static {_BIG}.valueOf(long) -> {_BIG}",
        _made("decimal(a)", "Decimal(a)", str),
    ),
    Method(
        f"new {_BIG}(double)",
        _made(
            "exact_decimal(a)", "Decimal(a)", lambda it: str(Decimal(float(str(it))))
        ),
    ),
    Method(
        f"static {_BIG}.valueOf(double) -> {_BIG}",
        _made(
            "decimal(format_float(a, 'Double'))",
            "Decimal(java.text(a))",
            lambda it: java_floats.double_text(float(str(it))),
        ),
    ),
    *(
        Method(
            f"static {_BIG}.{name} -> {_BIG}",
            f"decimal({number})",
            f"Decimal({number})",
        )
        for name, number in (("ZERO", 0), ("ONE", 1), ("TEN", 10))
    ),
    *(
        Method(f"static {_BIG}.ROUND_{it} -> int", str(at))
        for at, it in enumerate(_NAMES)
    ),
    *(
        Method(f"static RoundingMode.{name} -> RoundingMode", repr(mode))
        for name, mode in zip(_NAMES, _MODES)
    ),
    Method("new MathContext(int)", "[a, 'half_up']"),
    Method("new MathContext(int, RoundingMode)", "[a, b]"),
    *(
        Method(
            f"static MathContext.DECIMAL{bits} -> MathContext",
            f"[{digits}, 'half_even']",
        )
        for bits, digits in ((32, 7), (64, 16), (128, 34))
    ),
    *(
        Method(
            f"{_BIG}.{name}({_BIG}) -> {_BIG}",
            partial(_arithmetic, sign),
            f"java.{name}(a, b)",
        )
        for name, sign in (("add", "+"), ("subtract", "-"), ("multiply", "*"))
    ),
    Method(
        f"{_BIG}.divide({_BIG}) -> {_BIG}",
        lambda t, *pair: t.spell(
            "exact_quotient(a, b)", *(_short(t, it) for it in pair)
        ),
    ),
    Method(
        f"{_BIG}.divide({_BIG}, int, int) -> {_BIG};"
        f"{_BIG}.divide({_BIG}, int, RoundingMode) -> {_BIG}",
        _divide,
    ),
    Method(
        f"{_BIG}.divide({_BIG}, int) -> {_BIG}; {_BIG}.divide({_BIG}, RoundingMode) -> {_BIG}",
        lambda t, value, by, mode: t.spell(
            "rounded_quotient(a, b, scale(a), c)", value, by, _mode(mode)
        ),
    ),
    Method(
        f"{_BIG}.divide({_BIG}, MathContext) -> {_BIG}",
        partial(_in_context, "significant_quotient(a, b, c, d)"),
    ),
    Method(
        "; ".join(
            f"new {_BIG}({it}, MathContext)" for it in ("String", "long", "double")
        ),
        lambda t, value, context: t.invoke(
            t.invoke(_BIG, "new", [value]), "round", [context]
        ),
    ),
    *(
        Method(f"{_BIG}.{name}({_BIG}, MathContext) -> {_BIG}", partial(_rounded, name))
        for name in ("add", "subtract", "multiply")
    ),
    Method(
        f"{_BIG}.round(MathContext) -> {_BIG}",
        partial(_in_context, "significant_quotient(a, 1, b, c)"),
    ),
    Method(
        f"{_BIG}.setScale(int) -> {_BIG}; {_BIG}.setScale(int, int) -> {_BIG};"
        f"{_BIG}.setScale(int, RoundingMode) -> {_BIG}",
        _set_scale,
    ),
    Method(f"{_BIG}.movePointLeft(int) -> {_BIG}", partial(_move_point, -1)),
    Method(f"{_BIG}.movePointRight(int) -> {_BIG}", partial(_move_point, 1)),
    Method(f"{_BIG}.remainder({_BIG}) -> {_BIG}", "remainder(a, b)", "a % b"),
    Method(f"{_BIG}.negate() -> {_BIG}", "-a", "a.copy_negate()"),
    Method(f"{_BIG}.abs() -> {_BIG}", "abs(a)", "a.copy_abs()"),
    Method(f"{_BIG}.min({_BIG}) -> {_BIG}", "min(a, b)"),
    Method(f"{_BIG}.max({_BIG}) -> {_BIG}", "max(a, b)"),
    Method(f"{_BIG}.signum() -> int", "sign(a)"),
    Method(f"{_BIG}.scale() -> int", "scale(a)"),
    Method(f"{_BIG}.compareTo({_BIG}) -> int", "compare(a, b)", orders=True),
    Method(f"{_BIG}.stripTrailingZeros() -> {_BIG}", "strip_zeros(a)"),
    Method(f"{_BIG}.toPlainString() -> String", "str(a)", "java.decimal_text(a)"),
    Method(f"{_BIG}.toBigInteger() -> BigInteger", "int(a)"),
]
