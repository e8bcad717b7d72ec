"""Values as Java prints them, and `+` on strings."""

from collections.abc import Sequence
from dataclasses import replace

from tjc.importer.java.conversions import literal, typed
from tjc.importer.java.java_types import WHOLE, erased, unboxed
from tjc.importer.java.spelling import spelt, walk
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import java_floats
from tjc.syntax import nodes, tree

_TEXTS = ("String", "char", "CharSequence")
# As an expression of ours, and as Python.
_PRINTED = {
    **dict.fromkeys(WHOLE, ("str(a)", "str(a)")),
    "boolean": ("str(a)", "java.text(a)"),
    "double": ("format_float(a, 'Double')", "java.text(a)"),
    "float": ("format_float(a, 'Float')", "java.single_text(a)"),
    "BigDecimal": ("format_object(a)", "java.text(a)"),
    "Date": ("format_object(a)", "java.text(a)"),
    "BigInteger": ("str(a)", "str(a)"),
    "LocalDate": ("str(a)", "str(a)"),
    "LocalDateTime": ("str(a)", "java.local_text(a)"),
    "LocalTime": ("str(a)", "java.local_text(a)[11:]"),
    "UUID": ("a", "a"),
    "File": ("a", "java.text(a)"),
}


def _constant_text(value: Value) -> str | None:
    known = value.constant
    if value.type == "null":
        return "null"
    if isinstance(known, float):
        is_single = unboxed(value.type) == "float"
        return java_floats.format_float(known, "Float" if is_single else "Double")
    if isinstance(known, int) or (known is not None and unboxed(value.type) in _TEXTS):
        return str(known).lower() if isinstance(known, bool) else str(known)
    return None


def printed(value: Value, python: bool = False) -> Value:
    """As `value.toString()`. In an expression of ours, None stays None."""
    if (known := _constant_text(value)) is not None:
        return literal(known, "String")
    kind = unboxed(value.type)
    value = value if python else typed(value)
    if kind in _TEXTS:
        return replace(value, type="String")
    if erased(kind) == "Entry":
        template = "'='.join(map(java.text, a))"
    elif kind in _PRINTED:
        template = _PRINTED[kind][python]
    elif python and erased(kind) != "Array":
        template = "java.text(a)"
    elif kind in ("Object", "Number"):
        template = "format_object(a)"
    else:
        raise Untranslatable(f"a Java {erased(kind)} as text")
    return Value(spelt(template, value), "String", value.optional)


def text_of(value: Value, python: bool = False) -> Value:
    """As `"" + value`."""
    text = printed(value, python)
    if not text.optional:
        return text
    if not python:
        return replace(text, node=spelt("coalesce(a, 'null')", text), optional=False)
    is_single = unboxed(value.type) == "float"
    template = "java.text(a, single=True)" if is_single else "java.text(a)"
    if erased(value.type) in ("Entry", "LocalTime", "LocalDateTime"):
        return Value(spelt("'null' if a is None else b", value, text), "String")
    return Value(spelt(template, value), "String")


def merged(values: Sequence[Value]) -> list[str | Value]:
    """With each run of literal texts as one."""
    found: list[str | Value] = []
    for value in values:
        known = value.constant
        if not isinstance(known, str) or unboxed(value.type) not in _TEXTS:
            found.append(value)
        elif found and isinstance(found[-1], str):
            found[-1] += known
        else:
            found.append(known)
    return found


def joined(values: Sequence[Value], python: bool = False) -> Value:
    texts = [text_of(it, python) for it in values]
    secret = any(it.secret for it in texts)
    pieces = [it.node for it in texts if it.constant != ""]
    if len(pieces) == 1:
        return Value(pieces[0], "String", secret=secret)
    return Value(f_string(pieces), "String", secret=secret)


def f_string(pieces: Sequence[tree.Node]) -> tree.Node:
    """Texts that are never None, joined; by `+` where an f-string would be hard to read."""
    runs: list[list[tree.Node]] = [[]]
    for piece in pieces:
        if isinstance(piece, tree.String | tree.FormatString) or _is_light(piece):
            runs[-1].append(_unwrapped(piece))
        elif isinstance(piece, tree.Placeholder):
            runs += [[nodes.formatted([piece])], []]
        else:
            runs += [[piece], []]
    texts = [_run(it) for it in runs if it] or [nodes.node("")]
    for text in texts[1:]:
        texts[0] = nodes.binary(texts[0], "+", text)
    return texts[0]


def _run(pieces: list[tree.Node]) -> tree.Node:
    match pieces:
        case [only] if not isinstance(only, tree.Placeholder):
            return only
    return nodes.formatted(pieces)


def _is_light(node: tree.Node) -> bool:
    for it in walk(node):
        if isinstance(it, tree.FormatString | tree.Conditional):
            return False
        if isinstance(it, tree.String) and (
            set(it.value) & set("\\'\"{}#") or not it.value.isprintable()
        ):
            return False
    return True


def _unwrapped(node: tree.Node) -> tree.Node:
    """An f-string calls `str` itself."""
    match node:
        case tree.Call(callee=tree.Name(text="str"), arguments=[only]):
            return nodes.placeholder(only.value)
    return node
