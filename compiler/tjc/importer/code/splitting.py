"""A file of routines as its classes, each of which becomes a file of Python."""

from contextlib import suppress

from tree_sitter import Node

from tjc.importer.code.syntax import descendants
from tjc.importer.java.parsing import child, parse, parts, source
from tjc.importer.values import Untranslatable

_CLASSES = ("class_declaration", "enum_declaration", "interface_declaration")
_ENUM = """class {name} {{
{constants}
private String enumName;
private int enumOrdinal;
static {name} constant({name} made, String name, int ordinal) {{
    made.enumName = name; made.enumOrdinal = ordinal; return made;
}}
static {name}[] values() {{ return new {name}[] {{{names}}}; }}
static {name} valueOf(String name) {{
    for ({name} it : values()) if (it.enumName.equals(name)) return it;
    throw new IllegalArgumentException("No enum constant " + name);
}}
String name() {{ return enumName; }}
int ordinal() {{ return enumOrdinal; }}
{rest}
}}"""


def classes_in(name: str, java: str) -> dict[str, str]:
    """Java for each, by its name: an inner class by itself, and an enum as a class."""
    found = {name: java}
    with suppress(Untranslatable):
        root = parse(java)
        imports = "".join(
            f"{source(it)}\n" for it in parts(root) if it.type == "import_declaration"
        )
        for node in (
            descendants(root) if java.count("class ") > 1 or "enum " in java else ()
        ):
            if node.type == "enum_declaration":
                found[source(child(node, "name"))] = imports + _as_class(node)
            elif node.type in _CLASSES:
                found.setdefault(source(child(node, "name")), imports + source(node))
    return found


def _as_class(enum: Node) -> str:
    name, members = source(child(enum, "name")), parts(child(enum, "body"))
    constants = [it for it in members if it.type == "enum_constant"]
    if any(it.child_by_field_name("body") for it in constants):
        return source(enum)
    names, lines = [source(child(it, "name")) for it in constants], []
    for at, constant in enumerate(constants):
        given = constant.child_by_field_name("arguments")
        made = f"new {name}{source(given) if given else '()'}"
        lines.append(
            f'static final {name} {names[at]} = constant({made}, "{names[at]}", {at});'
        )
    rest = "".join(source(it)[1:] for it in members if it not in constants)
    if "String toString(" not in rest:
        rest += "\npublic String toString() { return enumName; }"
    return _ENUM.format(
        name=name, constants="\n".join(lines), names=", ".join(names), rest=rest
    )
