"""Questions about Java's syntax trees."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from tjc.importer.java.parsing import child, parts, source, type_name, unbracketed


def descendants(*roots: Node) -> Iterator[Node]:
    pending = list(reversed(roots))
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def compact(node: Node) -> str:
    return "".join(source(node).split())


def statements_of(node: Node | None) -> list[Node]:
    """Those in a block, or the one that stands in its place."""
    if node is None or node.type == ";":
        return []
    return parts(node) if node.type in ("block", "program") else [node]


def target_of(node: Node) -> Node | None:
    """What an assignment, `++` or `--` changes."""
    if node.type == "assignment_expression":
        return unbracketed(child(node, "left"))
    return unbracketed(parts(node)[0]) if node.type == "update_expression" else None


def is_plain_assignment(node: Node) -> bool:
    return (
        node.type == "assignment_expression" and source(child(node, "operator")) == "="
    )


def assigned_in(*roots: Node) -> set[str]:
    return {compact(it) for it in map(target_of, descendants(*roots)) if it}


def declared_type(declaration: Node, declarator: Node) -> str:
    """With the brackets of `int days[]`."""
    brackets = declarator.child_by_field_name("dimensions")
    return type_name(child(declaration, "type")) + (
        compact(brackets) if brackets else ""
    )


def declarators(declaration: Node) -> list[tuple[str, str, Node | None]]:
    """Each variable's name, type and first value."""
    return [
        (
            source(child(it, "name")),
            declared_type(declaration, it),
            it.child_by_field_name("value"),
        )
        for it in declaration.children_by_field_name("declarator")
    ]


def called(node: Node) -> str:
    """`System.out.println`, for a call of it."""
    if node.type != "method_invocation":
        return ""
    holder = node.child_by_field_name("object")
    return (f"{compact(holder)}." if holder else "") + source(child(node, "name"))


def arguments_of(call: Node) -> list[Node]:
    return parts(child(call, "arguments"))


def never_ends(node: Node) -> bool:
    """Whether the statement after it is surely not the next to run."""
    if node.type == "block":
        return any(map(never_ends, parts(node)[-1:]))
    if node.type == "if_statement":
        other = node.child_by_field_name("alternative")
        return bool(
            other and never_ends(other) and never_ends(child(node, "consequence"))
        )
    return node.type.removesuffix("_statement") in (
        "return",
        "throw",
        "break",
        "continue",
    )


def overflows(root: Node) -> bool:
    """Whether it computes as hashes do, which rely on numbers wrapping around."""
    for node in descendants(root):
        sign = node.child_by_field_name("operator")
        if sign and source(sign).removesuffix("=") in (">>>", "^"):
            return True
        if node.type == "assignment_expression":
            name = re.escape(compact(child(node, "left")))
            if re.search(rf"^{name}\*=|[*(=]{name}(\*|<<)|\*{name}\b", compact(node)):
                return True
    return False
