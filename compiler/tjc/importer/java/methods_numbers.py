"""Methods of Math and of the boxes of numbers."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tjc.importer.java import notes
from tjc.importer.java.conversions import cast
from tjc.importer.java.java_types import BITS, BOXES, FLOATING, NUMERIC, WHOLE, unboxed
from tjc.importer.java.methods_text import to_string
from tjc.importer.java.table import Method
from tjc.importer.values import Value
lazy from tjc.importer.java.translator import Translator

TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")


def _as(kind: str, t: Translator, value: Value) -> Value:
    """`intValue()` and the like."""
    if unboxed(value.type) not in NUMERIC:  # A BigDecimal, or a Number of any class.
        is_whole = kind in WHOLE
        template = "int(a)" if is_whole else "float(a)"
        if value.is_object and is_whole:
            template = "int(decimal(a))"
        if kind == "int":
            t.differs(notes.OVERFLOW)
        wide = "double" if not is_whole else "long" if kind == "long" else "int"
        value = Value(t.spell(template, value), wide, value.optional)
    return replace(cast(t, value, kind), optional=value.optional and not t.python)


def _box_methods(kind: str) -> Iterator[Method]:
    box, parse = BOXES[kind], f"parse{kind.title()}"
    text = f"static {box}.{parse}(String) -> {kind}; static {box}.valueOf(String) -> {box}; new {box}(String)"
    if kind in WHOLE:
        yield Method(text, "int(a)", f"java.parse_whole(a, {BITS[kind]})")
        yield Method(
            f"static {box}.{parse}|valueOf(String, int) -> {kind}", "int_in_base(a, b)"
        )
        yield Method(
            f"static {box}.MAX_VALUE -> {kind}", str(2 ** (BITS[kind] - 1) - 1)
        )
        yield Method(f"static {box}.MIN_VALUE -> {kind}", str(-(2 ** (BITS[kind] - 1))))
    else:
        rounded = "float32({})" if kind == "float" else "{}"
        yield Method(
            text, rounded.format("float(a)"), rounded.format("java.parse_double(a)")
        )
        yield Method(
            f"static {box}.isNaN({kind}) -> boolean; {box}.isNaN() -> boolean",
            "a != a",
            "math.isnan(a)",
        )
    yield Method(f"static {box}.valueOf({kind}) -> {box}; new {box}({kind})", "a")
    yield Method(f"static {box}.toString({kind}) -> String", to_string)
    yield Method(f"Number.{kind}Value() -> {kind}", partial(_as, kind))
    if kind in NUMERIC[2:]:
        yield Method(
            f"static {box}.compare({kind}, {kind}) -> int; {box}.compareTo({kind}) -> int",
            "compare(a, b)",
            orders=True,
        )
        yield Method(f"static Math.abs({kind}) -> {kind}", "abs(a)")
        for name in ("min", "max"):
            yield Method(
                f"static Math|{box}.{name}({kind}, {kind}) -> {kind}", f"{name}(a, b)"
            )
    else:
        yield Method(f"{box}.compareTo({kind}) -> int", "a - b")


METHODS = [
    *(it for kind in (*WHOLE, *FLOATING) for it in _box_methods(kind)),
    Method(
        "static Integer.decode(String) -> Integer; static Long.decode(String) -> Long",
        "decode_int(a)",
    ),
    Method("new Float(double)", "float32(a)"),
    Method("static Double.MAX_VALUE -> double", repr(sys.float_info.max)),
    Method("static Integer.toHexString(int) -> String", "printf('%x', a % 2**32)"),
    Method("static Long.toHexString(long) -> String", "printf('%x', a % 2**64)"),
    Method(
        "static Integer.signum(int) -> int; static Long.signum(long) -> int", "sign(a)"
    ),
    Method("static Math.PI -> double", repr(math.pi)),
    Method("static Math.E -> double", repr(math.e)),
    Method(
        "static Math.round(double) -> long; static Math.round(float) -> int",
        "nearest_int(a)",
    ),
    Method(
        "static Math.floor(double) -> double", "float(floor(a))", "float(math.floor(a))"
    ),
    Method(
        "static Math.ceil(double) -> double", "float(ceil(a))", "float(math.ceil(a))"
    ),
    Method(
        "static Math.rint(double) -> double", "round(a, 0, 'half_even')", "round(a, 0)"
    ),
    Method("static Math.signum(double) -> double", "float(sign(a))"),
    Method("static Math.pow(double, double) -> double", "a**b", "math.pow(a, b)"),
    Method(
        "static Math.floorDiv(int, int) -> int; static Math.floorDiv(long, long) -> long",
        "a // b",
    ),
    Method(
        "static Math.floorMod(int, int) -> int; static Math.floorMod(long, long) -> long",
        "a % b",
    ),
    Method("static Math.toIntExact(long) -> int", "a", differs=notes.OVERFLOW),
    Method("static Math.toRadians(double) -> double", f"a * {math.pi / 180!r}"),
    Method("static Math.toDegrees(double) -> double", f"a * {180 / math.pi!r}"),
    Method("static Math.random() -> double", "random()", "random.random()"),
    *(
        Method(
            f"static Math.{name}(double) -> double",
            f"{name}(a)",
            f"math.{name}(a)",
            notes.INFINITY * (name in ("sqrt", "log", "log10", "asin", "acos")),
        )
        for name in ("sqrt", "log", "log10", "exp", *TRIGONOMETRY)
    ),
    Method("new Random()", "None", None),
    Method("Random.nextInt(int) -> int", "random_int(0, b - 1)", None),
    Method("Random.nextDouble() -> double", "random()", None),
    Method("Random.nextBoolean() -> boolean", "random() < 0.5", None),
]
