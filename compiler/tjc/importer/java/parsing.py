"""Java's syntax, read with tree-sitter."""

import re
from functools import cache

import tree_sitter_java
from tree_sitter import Language, Node, Parser

from tjc.importer.values import Untranslatable

_ESCAPES = dict(zip("btnfrs", "\b\t\n\f\r "))


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_java.language()))


def parse(java: str) -> Node:
    """A file, or a run of statements."""
    root = _parser().parse(java.encode()).root_node
    if root.has_error:
        raise Untranslatable("Java that does not parse")
    return root


def parse_expression(java: str) -> Node:
    # The line ends close a trailing comment. Talend adds a `;`, and Java allows two.
    match parts(parse(f"_it = \n{java}\n;")):
        case [statement] if parts(statement)[0].type == "assignment_expression":
            return child(parts(statement)[0], "right")
    raise Untranslatable("Java statements in place of an expression")


def source(node: Node) -> str:
    return (node.text or b"").decode()


def parts(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [it for it in node.named_children if not it.is_extra]


def child(node: Node, field: str) -> Node:
    found = node.child_by_field_name(field)
    if found is None:
        raise Untranslatable(f"a Java {node.type.replace('_', ' ')} with no {field}")
    return found


def unbracketed(node: Node) -> Node:
    while node.type == "parenthesized_expression":
        node = parts(node)[0]
    return node


def type_name(node: Node) -> str:
    """As `Value.type` spells it: `Map<String,int[]>`, with no package or space."""
    text = re.sub(r"\?\s*(?:extends|super)\b|\s", "", source(node))
    text = re.sub(r"\bjava\.sql\.Date\b", "SqlDate", text).replace("?", "Object")
    return re.sub(r"\w+\.", "", text).replace("<>", "")


def unescaped(literal: str) -> str:
    """The value of a string or character literal, given with its quotes."""
    if literal.startswith('"""'):
        raise Untranslatable("a Java text block")

    def meant(found: re.Match[str]) -> str:
        if found[1] or found[2]:
            return chr(int(found[1], 16) if found[1] else int(found[2], 8))
        return _ESCAPES.get(found[3], found[3])

    text = re.sub(r"\\(?:u+(\w{4})|([0-3]?[0-7]{1,2})|(.))", meant, literal[1:-1])
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise Untranslatable("half of a surrogate pair") from None
