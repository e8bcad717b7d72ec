"""What a class of routines declares, and the name of each in Python.

An object holds only its fields. Its methods are functions that take it first, so that a
job gets, and is held up by, only those that it calls.
"""

import re
from collections.abc import Collection

from tree_sitter import Node

from tjc.importer.code.expressions import OF_OBJECT, python_name
from tjc.importer.code.signatures import parameters_of
from tjc.importer.code.syntax import declarators
from tjc.importer.java.parsing import child, parse, parts, source, type_name
from tjc.importer.values import Routine, Untranslatable

BLANK, INSTANCE = "_blank", "Instance"
_OF_NO_OBJECT = ("static_initializer", "class_declaration", "enum_declaration")
# With one of these, Java's library would call the object's own methods.
_PROTOCOLS = ("equals", "hashCode", "compareTo")


def is_static(member: Node) -> bool:
    modifiers = (source(it).split() for it in parts(member) if it.type == "modifiers")
    return member.type == "constant_declaration" or any(
        "static" in it for it in modifiers
    )


def _declaration(name: str, java: str) -> Node:
    for found in parts(parse(java)):
        is_class = found.type in ("class_declaration", "interface_declaration")
        if is_class and source(child(found, "name")) == name:
            return found
    raise Untranslatable("a routine that is not a class")


class Members:
    def __init__(
        self, name: str, module: str, java: str, taken: Collection[str]
    ) -> None:
        self.name, self.module = name, module
        self.declaration = _declaration(name, java)
        self.listed = parts(child(self.declaration, "body"))
        self.taken = {*taken, BLANK, INSTANCE, "self"}
        self.named: dict[str, list[Routine]] = (
            {}
        )  # By Java's names, as `OF_OBJECT` says.
        self.fields: dict[str, Routine] = {}  # The static ones.
        self.methods: dict[Node, Routine] = {}
        for member in self.listed:
            self._add_fields(member)
        for member in self.listed:
            if member.type in ("method_declaration", "constructor_declaration"):
                self.methods[member] = self._add_method(member)
        self.has_objects = not all(
            is_static(it) or it.type in _OF_NO_OBJECT for it in self.listed
        )
        if self.has_objects:
            self.named.setdefault("new", [Routine(module, BLANK, (), name)])

    @property
    def is_plain(self) -> bool:
        """Whether its objects do only what its own methods say."""
        extends = self.declaration.child_by_field_name("superclass")
        return not extends and not any(
            OF_OBJECT + it in self.named for it in _PROTOCOLS
        )

    def fresh(self, wish: str) -> str:
        self.taken.add(name := python_name(wish, self.taken))
        return name

    def _add_fields(self, member: Node) -> None:
        for name, kind, _ in declarators(member):
            if is_static(member):
                self.fields[name] = Routine(self.module, self.fresh(name), (), kind)
            else:
                field = Routine(self.module, python_name(name), (), kind)
                self.named.setdefault(OF_OBJECT + name, []).append(field)

    def _add_method(self, member: Node) -> Routine:
        """Overloads after the first are named for their parameters' types."""
        kinds = tuple(parameters_of(member).values())
        if member.type == "constructor_declaration":
            name, result, own = "new", self.name, False
        else:
            name, result = source(child(member, "name")), type_name(
                child(member, "type")
            )
            own = not is_static(member)
        wish = name
        if any(it.function == name for it in self.methods.values()):
            words = (
                re.sub(r"\W", "", it.replace("[]", "s")) for it in kinds or ["plain"]
            )
            wish = "_".join([name, *words])
        found = Routine(
            self.module, self.fresh(wish), (self.name,) * own + kinds, result
        )
        self.named.setdefault(OF_OBJECT * own + name, []).append(found)
        return found
