"""The members of a class, as definitions in Python."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from tjc.importer.code.assignments import Field
from tjc.importer.code.expressions import OF_OBJECT, Expressions
from tjc.importer.code.layout import Lines, comment_text, indented, todo, trimmed
from tjc.importer.code.library_collections import default_of
from tjc.importer.code.members import BLANK, INSTANCE, Members, is_static
from tjc.importer.code.signatures import annotation, docstring, parameters_of
from tjc.importer.code.statements import Statements
from tjc.importer.code.syntax import assigned_in, declarators
from tjc.importer.java.parsing import parts, source
from tjc.importer.java.spelling import python_text
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes


class ClassCode:
    def __init__(self, members: Members, t: Expressions) -> None:
        self.members, self.t = members, t
        self.s = Statements(t, members.declaration)
        self.changed = {
            it.rpartition(".")[2] for it in assigned_in(members.declaration)
        }
        self.defining = ""  # The name, if the lines at hand define one.
        self.lines: dict[str, Lines] = defaultdict(list)  # Of all but the functions.
        for name, field in members.fields.items():
            t.declare(name, field.result, nodes.name(field.function))

    def definitions(self) -> list[str]:
        functions = [
            it for member in self.members.listed if (it := self._member(member))
        ]
        if self.members.has_objects:
            functions[:0] = self._object_definitions()
        # Python runs a file from the top, and a field's value may call any function.
        start = "\n".join(self.lines["static"])
        names = [BLANK, *(it.function for it in self.members.methods.values())]
        calls = any(re.search(rf"\b{it}\(", start) for it in names)
        functions.insert(len(functions) * calls, self.lines["static"])
        return ["\n".join(trimmed(it)) for it in functions if it]

    def _member(self, member: Node) -> Lines:
        s, method = self.s, self.members.methods.get(member)
        self.t.not_null, self.t.written, s.result = set(), set(), None
        said = s.comments.taken(member.start_byte)
        has_doc = method and said and source(said[-1]).startswith("/**")
        doc = docstring(said.pop()) if has_doc else []
        lines = [f"# {line}" for it in said for line in comment_text(it)]
        is_shared = is_static(member) or member.type == "static_initializer"
        self.defining = method.function if method else BLANK * (not is_shared)
        with self.t.scope():
            if not is_shared:
                self._declare_this()
            if method:
                return lines + self._function(member, doc)
            if member.type.endswith("_declaration") and not declarators(member):
                s.comments.taken(member.end_byte)
                return []  # A class within it has a file of its own.
            if declarators(member):
                lines += self._fields(member)
            else:
                lines += s.on_block(parts(member)[0] if is_shared else member)
        self.lines["static" if is_shared else BLANK] += lines
        return []

    def _declare_this(self) -> None:
        this = nodes.name("self")
        self.t.variables["this"] = Value(this, self.members.name)
        for key, each in self.members.named.items():
            for field in (
                it for it in each if key.startswith(OF_OBJECT) and not it.parameters
            ):
                node = Field(nodes.NOWHERE, this, nodes.name(field.function))
                self.t.declare(key.removeprefix(OF_OBJECT), field.result, node)

    def _fields(self, member: Node) -> Iterator[str]:
        for name, kind, first in declarators(member):
            variable = self.t.variables[name]
            self.defining = python_text(variable.node) if is_static(member) else BLANK
            value = Value(nodes.node(default_of(kind)), kind, optional=True)
            try:
                value = self.t.initial(first, kind) if first else value
            except Untranslatable as error:
                yield from _unknown(python_text(variable.node), error.cause, member)
                continue
            yield self.s.assign(variable, value)
            if is_static(member) and not value.optional and name not in self.changed:
                self.t.variables.maps[-1][name] = replace(variable, optional=False)

    def _function(self, method: Node, doc: Lines) -> Lines:
        s, t, routine = self.s, self.t, self.members.methods[method]
        is_constructor = method.type == "constructor_declaration"
        s.result = routine.result
        s.bare_return = "return self" if is_constructor else "return"
        listed = ["self: object"] * (not is_constructor and not is_static(method))
        with t.scope():
            for name, kind in parameters_of(method).items():
                listed.append(
                    f"{python_text(t.declare(name, kind).node)}: {annotation(kind)}"
                )
            if written := method.child_by_field_name("body"):
                body = trimmed(s.run(parts(written), written.end_byte))
            else:
                body = todo("a method with no body", source(method))
        if is_constructor:
            delegates = any(it.startswith("self = ") for it in body)
            body = [*[f"self = {BLANK}()"] * (not delegates), *body, "return self"]
        shared = sorted(
            t.written & {it.function for it in self.members.fields.values()}
        )
        head = f"def {routine.function}({', '.join(listed)}) -> {annotation(routine.result)}:"
        return [
            head,
            *indented([*doc, *[f"global {', '.join(shared)}"] * bool(shared), *body]),
        ]

    def _object_definitions(self) -> list[Lines]:
        members, body = self.members, [
            f'"""An object of the class {self.members.name}."""'
        ]
        for it in members.named.get(f"{OF_OBJECT}toString", ()):
            if len(it.parameters) == 1:
                body += [
                    "",
                    "def __str__(self) -> str:",
                    f"    return {it.function}(self)",
                ]
        start = [f"self = {INSTANCE}()", *self.lines[BLANK], "return self"]
        if not members.is_plain:
            cause = "a class that extends another, or compares its objects"
            start[:0] = todo(cause, source(members.declaration).partition("{")[0])
        return [
            [f"class {INSTANCE}:", *indented(body)],
            [f"def {BLANK}() -> object:", *indented(start)],
        ]


def _unknown(name: str, cause: str, member: Node) -> Lines:
    first, *rest = todo(cause, source(member))
    return [f"{name} = {first}", *rest]
