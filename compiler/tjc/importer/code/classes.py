"""A class of routines, as a file of Python."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from tree_sitter import Node

from tjc.importer.code.expressions import Expressions, python_name
from tjc.importer.code.layout import (
    Lines,
    comment_text,
    formatted,
    indented,
    todo,
    trimmed,
)
from tjc.importer.code.library_collections import default_of
from tjc.importer.code.signatures import annotation, docstring, parameters_of
from tjc.importer.code.statements import Statements
from tjc.importer.code.syntax import assigned_in, declarators
from tjc.importer.java.parsing import child, parse, parts, source, type_name
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.java.support import python_imports, uses_support
from tjc.importer.passwords import without_passwords
from tjc.importer.values import Routine, Untranslatable, Value
from tjc.syntax import nodes

if TYPE_CHECKING:
    from tjc.importer.routines import Routines


@dataclass
class Facts:
    """What a job that reaches some lines must be told."""

    notes: dict[str, None] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)


class RoutineClass:
    """It is also the surroundings of its own code."""

    def __init__(self, routines: "Routines", name: str, java: str) -> None:
        self.all, self.java_name, self.module = routines, name, routines.modules[name]
        self.secrets: list[str] = []
        self.java = without_passwords(java.replace("\r\n", "\n"), self._secret)
        self.facts: dict[str, Facts] = {}  # By the name that the lines define.
        self._current = Facts()
        self._texts: dict[int, str] = {}
        self.read_outside: dict[str, str] = {}  # Fields, by their getters.

    def _secret(self, name: str) -> str:
        self.secrets.append(f"{self.module}_{name}".lower())
        return f'System.getenv("{self.secrets[-1].upper()}")'

    @cached_property
    def declaration(self) -> Node:
        classes = [
            it for it in parts(parse(self.java)) if it.type.endswith("_declaration")
        ]
        for found in classes:
            name = found.child_by_field_name("name")
            if (
                name
                and source(name) == self.java_name
                and found.type in ("class_declaration", "interface_declaration")
            ):
                return found
        raise Untranslatable("a routine that is not a class of static methods")

    @cached_property
    def members(self) -> list[Node]:
        return parts(child(self.declaration, "body"))

    @cached_property
    def fields(self) -> dict[str, Value]:
        listed = (
            it
            for member in self.members
            if _is_static(member)
            for it in declarators(member)
        )
        return {
            name: Value(nodes.name(python_name(name, self.all.modules.values())), kind)
            for name, kind, _ in listed
        }

    @cached_property
    def methods(self) -> dict[Node, Routine]:
        """Overloads after the first are named for their parameters' types."""
        found: dict[Node, Routine] = {}
        taken = {
            *self.all.modules.values(),
            *(python_text(it.node) for it in self.fields.values()),
        }
        for member in self.members:
            if member.type == "method_declaration" and _is_static(member):
                kinds, name = tuple(parameters_of(member).values()), source(
                    child(member, "name")
                )
                if any(source(child(it, "name")) == name for it in found):
                    name = "_".join(
                        [
                            name,
                            *(
                                re.sub(r"\W", "", it.replace("[]", "s"))
                                for it in kinds or ["plain"]
                            ),
                        ]
                    )
                taken.add(name := python_name(name, taken))
                found[member] = Routine(
                    self.module, name, kinds, type_name(child(member, "type"))
                )
        return found

    def _named(self, name: str) -> list[Routine]:
        return [
            it
            for node, it in self.methods.items()
            if source(child(node, "name")) == name
        ]

    def overloads(self, name: str) -> list[Routine]:
        found = self._named(name)
        if not found and name in self.fields:
            getter = python_name(
                f"get_{name}", [it.function for it in self.methods.values()]
            )
            self.read_outside[getter] = name
            return [Routine(self.module, getter, (), self.fields[name].type)]
        return found

    # As surroundings

    def name(self, name: str) -> Value | None:
        return None

    def member(self, owner: str, name: str) -> Value | None:
        found = self.fields.get(name) if owner == self.java_name else None
        return found and replace(found, optional=True)

    def global_value(self, key: str, cast: str | None) -> Value:
        return Value(spelt("globalMap.get(a)", key), "Object", True)

    def routines(self, owner: str, name: str) -> list[Routine]:
        if owner in ("", self.java_name):
            return [replace(it, module="") for it in self._named(name)]
        return self.all.overloads(owner, name)

    def uses(self, routine: Routine) -> None:
        self._current.modules.add(routine.module)

    def differs(self, note: str) -> None:
        self._current.notes[note] = None

    # As Python

    def translate(self) -> list[str]:
        return self._definitions

    @cached_property
    def _definitions(self) -> list[str]:
        try:
            members = self.members
        except Untranslatable as error:
            return ["\n".join(todo(error.cause, self.java))]
        taken = {
            *self.all.modules.values(),
            *(it.function for it in self.methods.values()),
        }
        s = Statements(Expressions(self, taken, self.java), self.declaration)
        for name, value in self.fields.items():
            s.t.declare(name, value.type, value.node)
        # Python runs a file from the top, and a field's value may call any method.
        found = [
            (it.type == "method_declaration", self._member(s, it)) for it in members
        ]
        starting = [line for is_method, it in found if not is_method for line in it]
        functions = ["\n".join(trimmed(it)) for is_method, it in found if is_method]
        is_early = not any(
            re.search(rf"\b{it.function}\(", "\n".join(starting))
            for it in self.methods.values()
        )
        functions.insert(
            0 if is_early else len(functions), "\n".join(trimmed(starting))
        )
        return list(filter(None, functions))

    def _member(self, s: Statements, member: Node) -> Lines:
        s.t.not_null, s.t.written, s.result = set(), set(), None
        said = s.comments.taken(member.start_byte)
        doc = (
            docstring(said.pop())
            if said and source(said[-1]).startswith("/**") and member in self.methods
            else []
        )
        lines = [f"# {line}" for it in said for line in comment_text(it)]
        self._current = Facts()
        if member in self.methods:
            self.facts[self.methods[member].function] = self._current
            return lines + self._function(s, member, doc)
        if member.type == "static_initializer":
            self._current = self.facts.setdefault("", self._current)
            return lines + s.on_block(parts(member)[0])
        if _is_static(member) and declarators(member):
            return lines + list(self._fields(s, member))
        s.comments.taken(member.end_byte)
        name = member.child_by_field_name("name")
        first, *rest = todo("a member of a class's objects", source(member))
        wish = f"{source(name) if name else 'fields'}_java"
        return [*lines, f"{s.t.fresh(wish, member)} = {first}", *rest]

    def _fields(self, s: Statements, member: Node) -> Iterator[str]:
        for name, kind, first in declarators(member):
            variable = s.t.variables[name]
            self.facts[python_text(variable.node)] = self._current
            try:
                value = (
                    s.t.initial(first, kind)
                    if first
                    else Value(nodes.node(default_of(kind)), kind, True)
                )
            except Untranslatable as error:
                opening, *rest = todo(error.cause, source(member))
                yield from (f"{python_text(variable.node)} = {opening}", *rest)
                continue
            yield s.assign(variable, value)
            if (
                not value.optional
                and not {name, f"{self.java_name}.{name}"} & self._assigned
            ):
                s.t.variables[name] = replace(variable, optional=False)

    @cached_property
    def _assigned(self) -> set[str]:
        return assigned_in(self.declaration)

    def _function(self, s: Statements, method: Node, doc: Lines) -> Lines:
        s.result, t = self.methods[method].result, s.t
        with t.scope():
            listed = [
                f"{python_text(t.declare(name, kind).node)}: {annotation(kind)}"
                for name, kind in parameters_of(method).items()
            ]
            body = s.on_block(method.child_by_field_name("body"))
        shared = sorted(
            t.written & {python_text(it.node) for it in self.fields.values()}
        )
        head = f"def {self.methods[method].function}({', '.join(listed)}) -> {annotation(s.result)}:"
        return [
            head,
            *indented(
                [*doc, *[f"global {', '.join(shared)}"] * bool(shared), *trimmed(body)]
            ),
        ]

    def secrets_in(self, statement: ast.stmt) -> list[str]:
        return [it for it in self.secrets if repr(it.upper()) in ast.unparse(statement)]

    @property
    def python(self) -> str:
        """It gains a function for each field that is read from outside."""
        if len(self.read_outside) not in self._texts:
            self._texts[len(self.read_outside)] = self._written()
        return self._texts[len(self.read_outside)]

    def _written(self) -> str:
        definitions = list(self.translate())
        for getter, name in self.read_outside.items():
            value = self.fields[name]
            definitions.append(
                f"def {getter}() -> {annotation(value.type)}:\n    return {python_text(value.node)}"
            )
        modules = {it for facts in self.facts.values() for it in facts.modules}
        return python_file(
            f"The routines of the class {self.java_name}.", definitions, modules - {""}
        )


def python_file(title: str, definitions: list[str], modules: set[str]) -> str:
    body = "\n\n\n".join(map(formatted, definitions))
    others = sorted(modules | ({"java"} if uses_support(body) else set()))
    groups = [
        ["from __future__ import annotations"],
        python_imports(body),
        [f"import {it}" for it in others],
    ]
    head = "\n\n".join([f'"""{title}"""', *("\n".join(it) for it in groups if it)])
    return f"{head}\n\n\n{body}".rstrip() + "\n"


def _is_static(member: Node) -> bool:
    modifiers = (it for it in parts(member) if it.type == "modifiers")
    return member.type == "constant_declaration" or any(
        "static" in source(it).split() for it in modifiers
    )
