"""Java's loops."""

from collections.abc import Callable

from tree_sitter import Node

from tjc.importer.code.jumps import Frame, framed, label_of
from tjc.importer.code.layout import Lines, indented
from tjc.importer.code.library_collections import items_of
from tjc.importer.code.syntax import (
    assigned_in,
    compact,
    declarators,
    declared_type,
    descendants,
    never_ends,
)
from tjc.importer.java import operators
from tjc.importer.java.conversions import assigned, literal
from tjc.importer.java.java_types import WHOLE, unboxed
from tjc.importer.java.parsing import child, parts, source
from tjc.importer.java.spelling import negated, python_text
from tjc.importer.values import Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.code.statements import Statements

_READING = ("get", "size", "length", "charAt", "contains", "indexOf", "isEmpty")


def _loop(
    s: Statements,
    node: Node,
    head: str,
    step: Callable[[], Lines] = list,
    test: Value | None = None,
    first: Lines | None = None,
) -> Lines:
    t, body = s.t, child(node, "body")
    before = set(t.not_null)

    def stepped() -> Lines:
        known, t.not_null = t.not_null, set(before)
        try:
            return step()
        finally:
            t.not_null = known

    def lines() -> Lines:
        t.not_null = s.proven(test, True) if test else set(before)
        inner = s.on_block(body)
        last = [] if never_ends(body) else stepped()
        return [head, *indented([*(first or ()), *inner, *last])]

    try:
        return framed(s, Frame(label_of(node), step=stepped), lines)
    finally:
        t.not_null = before


def while_loop(s: Statements, node: Node, step: Callable[[], Lines] = list) -> Lines:
    s.t.forget_what_changes_in(node)
    written = node.child_by_field_name("condition")
    test = s.t.condition(written) if written else literal(True, "boolean")
    return _loop(s, node, f"while {python_text(test.node)}:", step, test)


def do_loop(s: Statements, node: Node) -> Lines:
    s.t.forget_what_changes_in(node)
    ends = python_text(negated(s.t.condition(child(node, "condition")).node))
    return _loop(s, node, "while True:", lambda: [f"if {ends}:", "    break"])


def for_each(s: Statements, node: Node) -> Lines:
    t = s.t
    items = items_of(t, t.value(child(node, "value")))
    t.forget_what_changes_in(node)
    kind, name = declared_type(node, node), source(child(node, "name"))
    with t.scope():
        variable = t.declare(
            name, items.type if kind == "var" else kind, s.homes.get(name)
        )
        is_local = isinstance(variable.node, tree.Name)
        each = variable.node if is_local else nodes.name(t.fresh("item", node))
        item = assigned(t, Value(each, items.type, True), variable.type)
        first = [s.assign(variable, item)] if item.node is not variable.node else []
        head = f"for {python_text(each)} in {python_text(items.node)}:"
        return _loop(s, node, head, first=first)


def counted(s: Statements, node: Node) -> Lines:
    def effects(field: str) -> Lines:
        lines = []
        for it in node.children_by_field_name(field):
            is_declaration = it.type == "local_variable_declaration"
            lines += (
                s.on_local_variable_declaration(it) if is_declaration else s.effect(it)
            )
        return lines

    with s.t.scope():
        if head := _range(s, node):
            s.t.forget_what_changes_in(node)
            return _loop(s, node, head)
        return effects("init") + while_loop(s, node, lambda: effects("update"))


def _range(s: Statements, node: Node) -> str | None:
    """The head of a loop over a range, if nothing changes its counter or its limit."""
    t, body = s.t, child(node, "body")
    start, test, update = (
        node.children_by_field_name(it) for it in ("init", "condition", "update")
    )
    if not len(start) == len(test) == len(update) == 1:
        return None
    if len(listed := declarators(start[0])) != 1 or test[0].type != "binary_expression":
        return None
    name, kind, first = listed[0]
    steps = {f"{name}{it * 2}": it for it in "+-"} | {
        f"{it * 2}{name}": it for it in "+-"
    }
    sign, limit = source(child(test[0], "operator")), child(test[0], "right")
    way = steps.get(compact(update[0]), "")
    if (
        not first
        or kind not in ("int", "long")
        or way + sign not in ("+<", "+<=", "->", "->=")
        or compact(child(test[0], "left")) != name
        or name in assigned_in(body) | s.homes.keys()
        or not _is_steady(s, limit, body)
    ):
        return None
    low, high = t.initial(first, kind), t.value(limit)
    if unboxed(high.type) not in WHOLE:
        return None
    if isinstance(high.constant, int) and "=" in sign:
        high = literal(high.constant + int(f"{way}1"), kind)
    elif "=" in sign:
        high = operators.operate(t, way, high, literal(1, "int"))
    bounds = [low, high, -1] if way == "-" else [low, high][low.constant == 0 :]
    counter = python_text(t.declare(name, kind).node)
    return f"for {counter} in {python_text(nodes.call('range', *bounds))}:"


def _is_steady(s: Statements, limit: Node, body: Node) -> bool:
    changed = assigned_in(body, limit)
    if any(mark in source(body) for mark in s.marks) and "context" in source(limit):
        return False  # Other components run within the loop.
    for node in descendants(limit):
        if compact(node) in changed or node.type == "array_access":
            return False
        if node.type == "method_invocation":
            holder = node.child_by_field_name("object")
            if not holder or source(child(node, "name")) not in ("size", "length"):
                return False
            variable = s.t.variables.get(source(holder))
            if not variable or not (
                variable.type == "String" or _only_read(holder, body)
            ):
                return False
        elif (
            s.result
            and source(node) in s.t.variables.maps[-1]
            and not source(node).isupper()
        ):
            return False  # A field, which any call may change.
    return True


def _only_read(variable: Node, body: Node) -> bool:
    uses = (it for it in descendants(body) if it.text == variable.text)
    return all(
        it.parent
        and it.parent.type == "method_invocation"
        and source(parts(it.parent)[1]) in _READING
        for it in uses
    )
