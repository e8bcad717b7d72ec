"""`=`, `+=` and `++`."""

from dataclasses import dataclass, replace

from tree_sitter import Node

from tjc.importer.code.syntax import descendants, is_plain_assignment, target_of
from tjc.importer.java import operators
from tjc.importer.java.conversions import cast, literal
from tjc.importer.java.parsing import child, source, unbracketed
from tjc.importer.java.spelling import is_plain, python_text, spelt
from tjc.importer.java.texts import text_of
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.code.expressions import Expressions


@dataclass(frozen=True, eq=False)
class Field(tree.Attribute):
    """Of an object of a class of routines."""


def _place(t: Expressions, node: Node) -> tuple[Value, tree.Node]:
    """What an assignment changes: as it is read, and as it is written."""
    target = target_of(node)
    assert target
    if not is_plain_assignment(node) and any(map(target_of, descendants(target))):
        raise Untranslatable("an assignment within what `+=` or `++` changes")
    old = t.value(target)
    match target.type, old.node:
        case "array_access", _:
            array, index = (t.value(child(target, it)) for it in ("array", "index"))
            return old, nodes.index(array.node, index)
        case (_, Field()) | ("field_access", tree.Index()):  # As in row["from"].
            return old, old.node
        case "identifier", _ if source(target) in t.variables:
            return old, stored(old.node)
        case "identifier", tree.Call() | tree.Index():  # Another component's variable.
            return old, stored(old.node)
        case "field_access", tree.Name() | tree.Attribute(
            owner=tree.Name(text="row" | "out" | "context")
        ):
            return old, old.node
    raise Untranslatable("an assignment to what another component or class holds")


def stored(read: tree.Node) -> tree.Node:
    match read:
        case tree.Call(callee=tree.Attribute(owner=owner), arguments=[key]):
            return nodes.index(owner, key.value)  # It is globalMap.get(key).
    return read


def _new_value(t: Expressions, node: Node, old: Value) -> Value:
    if is_plain_assignment(node):
        return t.initial(child(node, "right"), old.type)
    if node.type == "update_expression":
        sign, right = "+" if _rises(node) else "-", literal(1, "int")
    else:
        sign, right = source(child(node, "operator"))[:-1], t.value(
            child(node, "right")
        )
    if old.type == "String":
        pair = text_of(old, True), text_of(right, True)
        return Value(nodes.binary(pair[0], "+", pair[1]), "String")
    return cast(t, operators.operate(t, sign, old, right), old.type)


def _rises(update: Node) -> bool:
    return any(it.type == "++" for it in update.children)


def note(t: Expressions, variable: Value, value: Value) -> None:
    """Keep track of what can be null."""
    name = python_text(variable.node)
    t.written.add(name)
    t.not_null = {
        it for it in t.not_null if it != name and (it.isidentifier() or name not in it)
    }
    if not value.optional and not isinstance(variable.node, tree.Index | Field):
        t.not_null.add(name)


def as_lines(t: Expressions, node: Node) -> list[str]:
    old, place = _place(t, node)
    right = node.child_by_field_name("right")
    if right and is_plain_assignment(node) and is_plain_assignment(unbracketed(right)):
        before = as_lines(t, unbracketed(right))
        new = t.initial(child(unbracketed(right), "left"), old.type)
    else:
        before, new = [], _new_value(t, node, old)
    note(t, old, new)
    value, name = new.node, python_text(place)
    if isinstance(place, tree.Index) and "java.signed(" in python_text(old.node)[:12]:
        known = new.constant
        value = (
            nodes.node(known & 255) if isinstance(known, int) else spelt("a & 255", new)
        )
    elif new.type == "byte[]" and name.startswith("out"):
        value = spelt("java.frozen(a)", new)
    if isinstance(value, tree.Binary) and python_text(value.left) == name:
        return [*before, f"{name} {value.operator}= {python_text(value.right)}"]
    return [*before, store(place, value)]


def store(place: tree.Node, value: tree.Node) -> str:
    """Python computes the value before the key, and Java after it."""
    text = f"{python_text(place)} = {python_text(value)}"
    may_matter = ":=" in text or not (is_plain(place) or is_plain(value))
    if may_matter and isinstance(place, tree.Index):
        return python_text(spelt("java.put(a, b, c)", place.owner, place.index, value))
    return text


def as_value(t: Expressions, node: Node) -> Value:
    old, place = _place(t, node)
    new = _new_value(t, node, old)
    if isinstance(place, tree.Name):
        # The name goes in as a value, so that it cannot be taken for a template's own.
        made = spelt("(a := b)", place, new)
    elif isinstance(place, tree.Attribute):
        made = spelt("java.set_field(a, b, c)", place.owner, place.name.text, new)
    else:
        raise Untranslatable("an assignment to an item within an expression")
    note(t, old, replace(new, optional=True))  # It may not be reached.
    if node.type == "update_expression" and node.children[0].is_named:
        sign = "-" if _rises(node) else "+"
        before = operators.operate(t, sign, Value(made, old.type), literal(1, "int"))
        return cast(t, before, old.type)
    return replace(new, node=made)
