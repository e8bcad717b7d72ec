"""Streams and their lambdas, as comprehensions. A stream is a list."""

import re

from tree_sitter import Node

from tjc.importer.code.library_collections import as_list, items_of
from tjc.importer.code.syntax import arguments_of, compact
from tjc.importer.code.table_rows import python_only
from tjc.importer.java.java_types import boxed, erased
from tjc.importer.java.parsing import child, parse_expression, parts, source
from tjc.importer.java.spelling import spelt
from tjc.importer.values import Untranslatable, Value
lazy from tjc.importer.code.expressions import Expressions

FUNCTIONS = ("lambda_expression", "method_reference")
SUPERTYPES = {"Stream": ("Iterable",)}
# The items are `a`, the function's parameter is `b`, and its result is `c`.
_WITH_A_FUNCTION = {
    "filter": ("[b for b in a if c]", "Stream<{item}>"),
    "map": ("[c for b in a]", "Stream<{result}>"),
    "anyMatch": ("any(c for b in a)", "boolean"),
    "allMatch": ("all(c for b in a)", "boolean"),
    "noneMatch": ("not any(c for b in a)", "boolean"),
    "removeIf": ("java.keep(a, [b for b in a if c], False)", "void"),
}


def _stream(t: Expressions, *given: Value) -> Value:
    items = items_of(t, as_list(t, *given))
    return Value(items.node, f"Stream<{boxed(items.type)}>")


def _of_collection(t: Expressions, held: Value) -> Value:
    items = items_of(t, held)
    return Value(items.node, f"Stream<{items.type}>")


METHODS = python_only(
    "Stream<E>",
    {
        "static Stream.of(Object?...); static Arrays.stream(Array<E>)": _stream,
        "Collection<E>.stream()": _of_collection,
        "static Collectors.toList() -> ToList; static Collectors.toSet() -> ToSet": "None",
        "static Collectors.joining() -> Joining": "''",
        "static Collectors.joining(String) -> Joining": "a",
        ".collect(ToList) -> List<E>; .toList() -> List<E>": "list(a)",
        ".collect(ToSet) -> Set<E>": "java.HashSet(a)",
        ".collect(Joining) -> String": "b.join(map(java.text, a))",
        ".count() -> long": "len(a)",
        ".distinct() -> Stream<E>": "list(dict.fromkeys(a))",
        ".sorted() -> Stream<E>": "sorted(a)",
        ".limit(long) -> Stream<E>": "list(a)[:b]",
        ".skip(long) -> Stream<E>": "list(a)[b:]",
    },
)


def _function(node: Node, item: str) -> tuple[str, Node]:
    """Its parameter and its result."""
    if node.type == "method_reference":
        owner, name = compact(node).split("::")
        is_own = owner in (erased(item), "Object") and name != "valueOf"
        return "it", parse_expression(
            f"it.{name}()" if is_own else f"{owner}.{name}(it)"
        )
    body = child(node, "body")
    if body.type == "block":
        if [it.type for it in parts(body)] != ["return_statement"]:
            raise Untranslatable("a Java lambda with statements")
        body = parts(parts(body)[0])[0]
    return re.findall(r"[\w$]+|$", source(child(node, "parameters")))[-2:][0], body


def with_function(t: Expressions, call: Node) -> Value:
    name, given = source(child(call, "name")), arguments_of(call)
    if name not in _WITH_A_FUNCTION or given[1:]:
        raise Untranslatable(f"a Java lambda for {name}")
    items = items_of(t, t.value(child(call, "object")))
    parameter, body = _function(given[0], items.type)
    with t.scope():
        item = t.declare(parameter, items.type)
        result = t.value(body)
    template, kind = _WITH_A_FUNCTION[name]
    kind = kind.format(item=items.type, result=boxed(result.type))
    return Value(spelt(template, items, item, result), kind)
