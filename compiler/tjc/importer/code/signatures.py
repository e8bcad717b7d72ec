"""The heads of Java's methods: their parameters, types and Javadoc."""

import re

from tree_sitter import Node

from tjc.importer.code.layout import Lines, comment_text
from tjc.importer.code.syntax import declared_type
from tjc.importer.columns import has_our_type, our_type
from tjc.importer.java.java_types import BOXES, erased, type_arguments
from tjc.importer.java.parsing import child, parts, source, type_name

# The tags by which Studio's expression builder lists a routine, and its sample's text.
_STUDIO = re.compile(
    r"(?i)\{(talendTypes|category|param|example)\}|helloExample: not return value"
)
_CONTAINERS = {
    "Array": "list",
    "List": "list",
    "ArrayList": "list",
    "Map": "dict",
    "HashMap": "dict",
}


def parameters_of(method: Node) -> dict[str, str]:
    """Their types, by their names. Variable arguments are an array."""
    found = {}
    for it in parts(child(method, "parameters")):
        if it.type == "spread_parameter":
            found[source(parts(it)[-1])] = f"{type_name(parts(it)[-2])}[]"
        else:
            found[source(child(it, "name"))] = declared_type(it, it)
    return found


def _bare(kind: str) -> str:
    if has_our_type(kind):
        return our_type(kind).replace("decimal", "Decimal")
    if (container := _CONTAINERS.get(erased(kind))) and type_arguments(kind):
        return f"{container}[{', '.join(map(_bare, type_arguments(kind)))}]"
    return "object"


def annotation(kind: str) -> str:
    if kind == "void":
        return "None"
    return _bare(kind) + " | None" * (kind not in BOXES and _bare(kind) != "object")


def docstring(javadoc: Node) -> Lines:
    lines = [
        it.replace("\\", "\\\\")
        for it in comment_text(javadoc)
        if not _STUDIO.search(it)
    ]
    if not lines:
        return []
    if lines[1:] or lines[0].endswith('"') or lines[0].startswith('"'):
        return ['"""', *lines, '"""']
    return [f'"""{lines[0].strip()}"""']
