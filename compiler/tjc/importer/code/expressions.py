"""Expressions within statements: they have variables, assign, and make arrays."""

import keyword
import re
from collections import ChainMap
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tree_sitter import Node

from tjc.importer.code import assignments, streams
from tjc.importer.code.library import TABLE
from tjc.importer.code.library_collections import default_of
from tjc.importer.code.syntax import (
    arguments_of,
    called,
    compact,
    descendants,
    target_of,
)
from tjc.importer.java import calls, java_types
from tjc.importer.java.conversions import assigned, literal
from tjc.importer.java.parsing import child, parts, source, type_name
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.java.support import RESERVED_NAMES
from tjc.importer.java.translator import Translator
from tjc.importer.values import Surroundings, Untranslatable, Value
from tjc.syntax import nodes, tree

_NEVER_NULL = ("string_literal", "binary_expression", "object_creation_expression")
_JOINING = ("binary_expression", "parenthesized_expression", "cast_expression")
# Before a name, it asks the surroundings for an object's methods, which take the object
# first, and for its field, which takes nothing.
OF_OBJECT = "."
# Other libraries have classes of these names too.
_AMBIGUOUS = {"Pattern", "Matcher", "Base64", "Date", "Path", "Files", "List"}
_AMBIGUOUS |= {"LocalDate", "LocalDateTime", "DateTimeFormatter", "Duration"}


def python_name(name: str, taken: Collection[str] = ()) -> str:
    name = name.replace("$", "_")
    while (
        keyword.iskeyword(name)
        or name in RESERVED_NAMES
        or name in taken
        or name == "todo"
    ):
        name += "_"
    return name


def _is_printed(node: Node) -> bool:
    while node.parent and node.parent.type in _JOINING:
        node = node.parent
        if node.type == "binary_expression" and source(child(node, "operator")) != "+":
            return False
    call = node.parent and node.parent.type == "argument_list" and node.parent.parent
    return bool(
        call and called(call).startswith(("System.out.", "System.err.", "log."))
    )


class Expressions(Translator):
    table = TABLE

    def __init__(
        self, around: Surroundings, taken: Collection[str] = (), imports: str = ""
    ) -> None:
        """No variable gets a name in `taken`. `imports` is Java that has the imports."""
        super().__init__(around, python=True)
        self.taken = set(taken)
        self.variables: ChainMap[str, Value] = ChainMap()
        self.written: set[str] = set()  # The names that are assigned, as Python's.
        found = re.findall(r"\bimport\s+(?!java\.(?!sql))[\w.]+\.(\w+)\s*;", imports)
        self.foreign = _AMBIGUOUS.intersection(found)

    # Variables

    def variable(self, name: str) -> Value | None:
        return self.variables.get(name) or super().variable(name)

    def declare(self, name: str, kind: str, node: tree.Node | None = None) -> Value:
        held = {python_text(it.node) for it in self.variables.values()}
        node = node or nodes.name(python_name(name, self.taken | held))
        self.not_null.discard(python_text(node))
        self.variables[name] = Value(node, kind, kind not in java_types.BOXES)
        return self.variables[name]

    def fresh(self, wish: str, near: Node) -> str:
        """A name for a variable of our own, which no Java around it has."""
        while near.parent and near.type != "method_declaration":
            near = near.parent
        name = python_name(wish, {*self.taken, *re.findall(r"\w+", source(near))})
        self.taken.add(name)
        return name

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.variables = self.variables.new_child()
        try:
            yield
        finally:
            self.variables = self.variables.parents

    def forget_what_changes_in(self, *roots: Node) -> None:
        """For code that repeats or may be cut short, where a null test may be outdated."""
        for node in descendants(*roots):
            value = node.child_by_field_name("right")
            if (target := target_of(node)) and value and value.type not in _NEVER_NULL:
                is_plain = source(child(node, "operator")) == "="
                if is_plain and (known := self.variable(compact(target))):
                    self.not_null.discard(python_text(known.node))
        self.not_null = set(filter(str.isidentifier, self.not_null))

    def initial(self, node: Node, kind: str) -> Value:
        """The value for a variable of this type."""
        if node.type == "array_initializer":
            return self._array(kind, node)
        return assigned(self, self.value(node), kind)

    def on_assignment_expression(self, node: Node) -> Value:
        return assignments.as_value(self, node)

    on_update_expression = on_assignment_expression

    # Arrays

    def _array(self, kind: str, listed: Node) -> Value:
        items = nodes.node([self.initial(it, kind[:-2]) for it in parts(listed)])
        return Value(
            spelt("java.byte_array(a)", items) if kind == "byte[]" else items, kind
        )

    def on_array_creation_expression(self, node: Node) -> Value:
        dimensions = node.children_by_field_name("dimensions")
        sizes = [self.value(parts(it)[0]) for it in dimensions if parts(it)]
        unsized = "".join(compact(it) for it in dimensions if not parts(it))
        kind = type_name(child(node, "type")) + unsized
        if not sizes:
            return self._array(kind, child(node, "value"))
        made, template = nodes.node(default_of(kind)), "[a] * b"
        for size in reversed(sizes):
            made = spelt("bytearray(b)" if kind == "byte" else template, made, size)
            kind, template = f"{kind}[]", "[a for _ in range(b)]"
        return Value(made, kind)

    # Calls

    def on_instanceof_expression(self, node: Node) -> Value:
        value, kind = self.value(child(node, "left")), type_name(child(node, "right"))
        test = self.invoke("InstanceOf", java_types.erased(kind), [value])
        if node.child_by_field_name("name"):
            raise Untranslatable("an instanceof with a pattern")
        return test

    def on_field_access(self, node: Node) -> Value:
        value = super().on_field_access(node)
        if value.secret and _is_printed(node):
            self.differs("A password that Java printed shows as ****.")
            return literal("****", "String")
        return value

    def on_class_literal(self, node: Node) -> Value:
        return literal(compact(node).removesuffix(".class"), "Class")

    def on_method_invocation(self, node: Node) -> Value:
        if compact(node) == "context.synchronizeContext()":
            return literal(None, "void")
        if any(it.type in streams.FUNCTIONS for it in arguments_of(node)):
            return streams.with_function(self, node)
        return super().on_method_invocation(node)

    def invoke(
        self, owner: Value | str, name: str, given: Sequence[Value] | None
    ) -> Value:
        kind = owner if isinstance(owner, str) else owner.type
        if java_types.erased(kind) in self.foreign:
            raise Untranslatable(f"another library's class {kind}")
        if (
            isinstance(owner, str)
            and given is None
            and (own := self.around.member(owner, name))
        ):
            return own
        if found := self._of_object(owner, name, given):
            return found
        if isinstance(owner, str):
            routines = self.around.routines(kind, name)
            fits = (self.table.cost(it.parameters, given or ()) for it in routines)
            if len(routines) == 1 and None in fits and routines[0].parameters:
                packed = self._packed(routines[0].parameters, given or ())
                return calls.routine_call(self, routines, packed)
        elif kind == "byte[]" and name == "get" and given:
            return Value(spelt("java.signed(a[b])", owner, given[0]), "byte")
        found = super().invoke(owner, name, given)
        if isinstance(owner, Value) and kind.endswith("[]") and name == "get":
            item = kind[:-2]
            return replace(found, type=item, optional=item not in java_types.BOXES)
        return found

    def on_this(self, node: Node) -> Value:
        return self.on_identifier(node)

    def _of_object(
        self, owner: Value | str, name: str, given: Sequence[Value] | None
    ) -> Value | None:
        """A member of an object of a class of routines."""
        held = self.variables.get("this") if owner == "" else owner
        if not isinstance(held, Value):
            return None
        members = self.around.routines(held.type, OF_OBJECT + name)
        if given is None:
            for field in (it for it in members if not it.parameters):
                node = assignments.Field(
                    nodes.NOWHERE, held.node, nodes.name(field.function)
                )
                return Value(node, field.result, field.result not in java_types.BOXES)
            return None
        statics = self.around.routines(held.type, name)
        options = [(members, [held, *given]), (statics, list(given))]
        costs = [
            (cost, at)
            for at, (routines, values) in enumerate(options)
            for it in routines
            if (cost := self.table.cost(it.parameters, values)) is not None
        ]
        return calls.routine_call(self, *options[min(costs)[1]]) if costs else None

    def _packed(self, parameters: Sequence[str], given: Sequence[Value]) -> list[Value]:
        """With the variable arguments as one array."""
        fixed, last = len(parameters) - 1, parameters[-1]
        if not last.endswith("[]"):
            return list(given)
        rest = [assigned(self, it, last[:-2]) for it in given[fixed:]]
        return [*given[:fixed], Value(nodes.node(rest), last)]
