"""Java's operators, on values."""

import re
from dataclasses import replace

from tjc.importer.java import java_types, notes, texts
from tjc.importer.java.conversions import cast, literal, revealed, typed
from tjc.importer.java.java_types import BITS, FLOATING, WHOLE, is_number, unboxed
from tjc.importer.java.spelling import is_repeatable, negated, python_text, spelt
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
from tjc.syntax.nodes import NOWHERE
from tjc.syntax.printer import format_expression
lazy from tjc.importer.java.translator import Translator

_COMPARING = ("==", "!=", "<", "<=", ">", ">=")
_BITWISE = {"&": "bit_and(a, b)", "|": "bit_or(a, b)", "^": "bit_xor(a, b)"}
_BY_VALUE = ("String", "Date", "BigDecimal", "Object", *java_types.BOXES.values())


def operate(t: Translator, sign: str, left: Value, right: Value) -> Value:
    """Any binary operator but `&&` and `||`."""
    kinds = unboxed(left.type), unboxed(right.type)
    if sign in _COMPARING and right.constant == 0 and left.node in t.orderings:
        first, second = t.orderings[left.node]
        return Value(nodes.compare(first, sign, second), "boolean")
    if sign == "+" and "String" in kinds:
        return texts.joined([left, right], t.python)
    if sign in ("==", "!="):
        same = _equality(t, left, right)
        return Value(same if sign == "==" else negated(same), "boolean")
    left, right = t.operand(left), t.operand(right)
    if kinds == ("boolean", "boolean") and sign in _BITWISE:
        return Value(_eager_logic(t, sign, left, right), "boolean")
    if not all(map(is_number, kinds)):
        raise Untranslatable(f"`{sign}` on {left.type} and {right.type}")
    if sign in _COMPARING:
        left, right = _comparable(t, left, right)
        return Value(nodes.compare(left, sign, right), "boolean")
    is_shift = sign in ("<<", ">>", ">>>")
    kind = java_types.promoted(*kinds[: 1 if is_shift else 2])
    if kind in FLOATING:
        node = _float_arithmetic(t, sign, left, right, kind)
    else:
        pair = cast(t, left, kind), cast(t, right, "long")
        node = (_shift if is_shift else _whole_arithmetic)(t, sign, *pair)
    return Value(node, kind, not t.python and (left.optional or right.optional))


def _eager_logic(t: Translator, sign: str, left: Value, right: Value) -> tree.Node:
    if sign == "^":
        return nodes.compare(left, "!=", right)
    if t.python:
        return nodes.binary(left, sign, right)
    if not is_repeatable(right.node):
        raise Untranslatable(f"`{sign}` before a call that may have an effect")
    return nodes.logic("and" if sign == "&" else "or", [left, right])


def _comparable(t: Translator, left: Value, right: Value) -> tuple[Value, Value]:
    if unboxed(left.type) == unboxed(right.type):
        return left, right
    kind = java_types.promoted(left.type, right.type)
    return _promoted(t, left, kind), _promoted(t, right, kind)


def _promoted(t: Translator, value: Value, kind: str) -> Value:
    """Beside a float, an int is converted anyway."""
    if kind == "double" and unboxed(value.type) in WHOLE:
        return value
    is_small = isinstance(value.constant, int) and abs(value.constant) < 2**24
    return value if is_small else cast(t, value, kind)


def _equality(t: Translator, left: Value, right: Value) -> tree.Node:
    if left.type == "null":
        left, right = right, left
    if right.type == "null":
        if left.constant is not None or left.type == "null":
            return nodes.node(left.type == "null")
        return nodes.compare(left, "is", None)
    if not {left.type, right.type} & java_types.BOXES.keys():
        if t.python and left.type not in _BY_VALUE:
            return nodes.compare(left, "is", right)
        if "Boolean" not in (left.type, right.type):
            t.differs(notes.IDENTITY)
    if is_number(left.type) and is_number(right.type):
        left, right = _comparable(t, left, right)
    elif not t.table.related(left.type, right.type):
        raise Untranslatable(f"`==` on {left.type} and {right.type}")
    if (
        right.constant == ""
        and left.optional
        and left.type == "String"
        and not t.python
    ):
        return spelt(
            "len(a) == 0", revealed(typed(left))
        )  # The checker warns of `== ""`.
    if isinstance(right.constant, bool) and not left.optional and not left.is_object:
        return left.node if right.constant else negated(left.node)
    return nodes.compare(left, "==", right)


def _float_arithmetic(
    t: Translator, sign: str, left: Value, right: Value, kind: str
) -> tree.Node:
    if sign not in "+-*/%":
        raise Untranslatable(f"`{sign}` on a {kind}")
    if sign in "/%" and not right.constant:
        t.differs(notes.INFINITY)
    pair = _promoted(t, left, kind), _promoted(t, right, kind)
    if sign == "%":
        return t.spell("remainder(a, b)", *pair)
    node = nodes.binary(pair[0], sign, pair[1])
    return t.spell("float32(a)", node) if kind == "float" else node


def _whole_arithmetic(t: Translator, sign: str, left: Value, right: Value) -> tree.Node:
    if sign in _BITWISE:
        return spelt(f"a {sign} b" if t.python else _BITWISE[sign], left, right)
    is_step = sign != "*" and right.constant in range(256)
    if sign in ("+", "-", "*") and t.wraps and not is_step:
        return t.spell(
            "wrap_int(a, b)", nodes.binary(left, sign, right), BITS[left.type]
        )
    if sign in ("+", "-", "*"):
        unknown = [left.constant, right.constant].count(None)
        if unknown == 2 or (sign == "*" and unknown and left.type == "int"):
            t.differs(notes.OVERFLOW)
        return nodes.binary(left, sign, right)
    if _is_natural(left.node) and _is_natural(right.node):
        return nodes.binary(left, "//" if sign == "/" else "%", right)
    return t.spell("quotient(a, b)" if sign == "/" else "remainder(a, b)", left, right)


def _is_natural(node: tree.Node) -> bool:
    """Whether it is never negative, so that Python divides it as Java does."""
    match node:
        case tree.Constant() | tree.Call(callee=tree.Name(text="len" | "abs" | "ord")):
            return True
        case tree.Binary(operator="+" | "*" | "//" | "%"):
            return _is_natural(node.left) and _is_natural(node.right)
    return False


def _shift(t: Translator, sign: str, left: Value, right: Value) -> tree.Node:
    bits = BITS[left.type]
    if isinstance(right.constant, int):
        factor = nodes.node(2 ** (right.constant % bits))
    elif t.python:
        factor = spelt("2 ** (a % b)", right, bits)
    else:
        raise Untranslatable("a shift by a computed distance")
    if sign == ">>":
        return spelt("a // b", left, factor)
    template = "wrap_int(a * b, c)" if sign == "<<" else "wrap_int(a % 2**c // b, c)"
    return t.spell(template, left, factor, bits)


def unary(t: Translator, sign: str, value: Value) -> Value:
    value = t.operand(value)
    if sign == "!":
        return Value(negated(condition(t, value).node), "boolean")
    if not is_number(value.type):
        raise Untranslatable(f"`{sign}` on a {value.type}")
    value = cast(t, value, java_types.promoted(value.type))
    if sign == "~":
        return replace(value, node=spelt("~a" if t.python else "-a - 1", value))
    if sign == "+":
        return value
    if isinstance(value.constant, int):
        return literal(-value.constant, value.type)
    return replace(value, node=tree.Unary(NOWHERE, "-", value.node))


def condition(t: Translator, value: Value) -> Value:
    if unboxed(value.type) not in ("boolean", "Object"):
        raise Untranslatable(f"a Java {value.type} as a condition")
    return t.operand(cast(t, value, "boolean"))


def choice(t: Translator, test: Value, then: Value, otherwise: Value) -> Value:
    kind = _common_type(t, then, otherwise)
    if kind != "Object":
        then, otherwise = cast(t, then, kind), cast(t, otherwise, kind)
    elif not t.python and not (then.is_object or otherwise.is_object):
        then = replace(then, node=spelt("object(a)", then), is_object=True)
    if not t.python and kind != "Object":
        then, otherwise = typed(then), typed(otherwise)
    if kind == "BigDecimal" and not t.python:
        then, otherwise = _with_own_scale(then), _with_own_scale(otherwise)
    node = _defaulted(t, test.node, then.node, otherwise.node)
    return Value(
        node or nodes.choice(test, then, otherwise),
        kind,
        then.optional or otherwise.optional,
        then.secret or otherwise.secret,
        then.is_object or otherwise.is_object,
    )


def _defaulted(
    t: Translator, test: tree.Node, then: tree.Node, otherwise: tree.Node
) -> tree.Node | None:
    """`x == null ? y : x` is `coalesce(x, y)`."""
    match test:
        case tree.Compare(operators=["is" | "is not" as sign], operands=[tested, _]):
            kept, default = (otherwise, then) if sign == "is" else (then, otherwise)
            is_same = python_text(kept) == python_text(tested) and is_repeatable(kept)
            if is_same and not t.python and not isinstance(default, tree.Conditional):
                return spelt("coalesce(a, b)", kept, default)
    return None


def _with_own_scale(value: Value) -> Value:
    """A choice would give a literal's scale and the other value's to both."""
    written = re.fullmatch(
        r"decimal\((-?\d+)\)|(-?\d+\.\d+)", format_expression(value.node)
    )
    return (
        replace(value, node=spelt("decimal(a)", written[1] or written[2]))
        if written
        else value
    )


def _common_type(t: Translator, first: Value, second: Value) -> str:
    kinds = unboxed(first.type), unboxed(second.type)
    if first.type == second.type:
        return first.type
    if "null" in kinds:
        return java_types.boxed(second.type if kinds[0] == "null" else first.type)
    if kinds[0] == kinds[1]:
        return kinds[0]
    if all(map(is_number, kinds)):
        for narrow, other in ((kinds[0], second), (kinds[1], first)):
            fits = other.type == "int" and other.constant in range(128)
            if fits and narrow in ("char", "byte", "short"):
                return narrow
        return java_types.promoted(*kinds)
    for wide, other_kind in ((first.type, second.type), (second.type, first.type)):
        if t.table.distance(other_kind, wide) is not None:
            return wide
    return "Object"
