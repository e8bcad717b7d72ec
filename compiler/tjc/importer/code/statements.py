"""Java's statements, as lines of Python."""

import re
from collections.abc import Callable, Mapping, Sequence

from tree_sitter import Node

from tjc.importer.code import assignments, jumps, loops, switches
from tjc.importer.code.exceptions import python_exceptions
from tjc.importer.code.expressions import Expressions
from tjc.importer.code.layout import Comments, Lines, has_code, indented, todo
from tjc.importer.code.syntax import (
    declarators,
    declared_type,
    never_ends,
    overflows,
    statements_of,
    target_of,
)
from tjc.importer.java.parsing import child, parts, source, type_name
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

_DEEPEST = 18  # Python allows 20 nested blocks.
_ELSEWHERE: Mapping[str, Callable[[Statements, Node], Lines]] = {
    "for_statement": loops.counted,
    "enhanced_for_statement": loops.for_each,
    "while_statement": loops.while_loop,
    "do_statement": loops.do_loop,
    "switch_expression": switches.switch,
    "labeled_statement": jumps.labelled,
    "break_statement": jumps.jump,
    "continue_statement": jumps.jump,
}


class Statements:
    """A statement that cannot be translated becomes a to-do, and the rest go on."""

    def __init__(self, t: Expressions, root: Node) -> None:
        self.t, self.comments = t, Comments(root)
        t.wraps = overflows(root)
        self.causes: list[str] = []
        self.frames: list[jumps.Frame] = []
        self.result: str | None = None  # The method's type, if this is one.
        self.bare_return = "return"
        self.homes: Mapping[str, tree.Node] = {}  # For variables that are not local.
        self.marks: dict[str, Callable[[], Lines]] = {}  # Statements of our own.
        self.depth = 0

    def text(self, node: Node) -> str:
        return python_text(self.t.value(node).node)

    def run(self, statements: Sequence[Node], end: int = 0) -> Lines:
        """With the comments before each, and those up to the byte `end`."""
        lines: Lines = []
        for statement in statements:
            before = statement.prev_sibling
            if before and statement.start_point[0] - before.end_point[0] > 1:
                lines.append("")
            lines += self.comments.before(statement.start_byte)
            lines += self.statement(statement)
        return lines + self.comments.before(end)

    def on_block(self, node: Node | None) -> Lines:
        with self.t.scope():
            return self.run(statements_of(node), node.end_byte if node else 0)

    def statement(self, node: Node) -> Lines:
        if mark := self.marks.get(source(node)):
            return mark()
        self.depth += 1
        try:
            lines = self._translated(node)
        except Untranslatable as error:
            self.causes.append(error.cause)
            self.comments.taken(node.end_byte)
            self.t.forget_what_changes_in(node)
            return todo(error.cause, source(node))
        finally:
            self.depth -= 1
        comments = self.comments.beside(node)
        if len(lines) == len(comments) == 1 and len(lines[0] + comments[0]) < 80:
            return [f"{lines[0]}  {comments[0]}"]
        return lines + comments if lines[1:] else comments + lines

    def _translated(self, node: Node) -> Lines:
        if self.depth > 2 * _DEEPEST or len(self.frames) > _DEEPEST:
            raise Untranslatable("statements that are nested too deeply")
        if node.type in _ELSEWHERE:
            return _ELSEWHERE[node.type](self, node)
        handler: Callable[[Node], Lines] | None = getattr(self, f"on_{node.type}", None)
        if not handler:
            raise Untranslatable(f"a Java {node.type.replace('_', ' ')}")
        return handler(node)

    def on_local_variable_declaration(self, node: Node) -> Lines:
        lines, listed = [], declarators(node)
        for name, kind, _ in listed:  # Even if a value is then untranslatable.
            self.t.variables.maps[0].pop(name, None)
            self.t.declare(name, kind, self.homes.get(name))
        for name, kind, first in listed:
            if first:
                value = (
                    self.t.value(first)
                    if kind == "var"
                    else self.t.initial(first, kind)
                )
                if kind == "var":
                    self.t.declare(name, value.type, self.t.variables[name].node)
                lines.append(self.assign(self.t.variables[name], value))
        return lines

    def assign(self, variable: Value, value: Value) -> str:
        assignments.note(self.t, variable, value)
        place = assignments.stored(variable.node)
        return f"{python_text(place)} = {python_text(value.node)}"

    def on_expression_statement(self, node: Node) -> Lines:
        return self.effect(parts(node)[0])

    def effect(self, node: Node) -> Lines:
        if target_of(node):
            return assignments.as_lines(self.t, node)
        if node.type == "switch_expression":
            return switches.switch(self, node)
        value = self.t.value(node)
        match value.node:
            case tree.Constant():
                return []
            case tree.Call(
                callee=tree.Attribute(owner=tree.Name(text="java"), name=name),
                arguments=[held, key, item],
            ) if (
                name.text == "put"
            ):
                place = nodes.index(held.value, key.value)
                self.t.not_null = set(filter(str.isidentifier, self.t.not_null))
                return [assignments.store(place, item.value)]
        return [python_text(value.node)]

    def on_if_statement(self, node: Node) -> Lines:
        t = self.t
        lines: Lines = []
        outcomes: list[set[str]] = []  # What is not null after each branch that ends.
        rest: Node | None = node
        while rest and rest.type == "if_statement":
            test, body = t.condition(child(rest, "condition")), child(
                rest, "consequence"
            )
            before = set(t.not_null)
            t.not_null = self.proven(test, True)
            lines += [f"{'elif' if lines else 'if'} {python_text(test.node)}:"]
            lines += indented(self.on_block(body))
            outcomes += [t.not_null] * (not never_ends(body))
            t.not_null = before
            t.not_null = self.proven(test, False)
            rest = rest.child_by_field_name("alternative")
        otherwise = self.on_block(rest)
        outcomes += [t.not_null] * (not rest or not never_ends(rest))
        t.not_null = set.intersection(*outcomes or [set()])
        return lines + (
            ["else:", *indented(otherwise)] if has_code(otherwise) else otherwise
        )

    def proven(self, test: Value, holds: bool) -> set[str]:
        with self.t.assuming(test, holds):
            return set(self.t.not_null)

    def on_return_statement(self, node: Node) -> Lines:
        if self.result is None:
            raise Untranslatable("a `return` from a subjob")
        if not parts(node):
            return [self.bare_return]
        value = self.t.initial(parts(node)[0], self.result)
        made = spelt("java.frozen(a)", value) if self.result == "byte[]" else value.node
        return [f"return {python_text(made)}"]

    def on_explicit_constructor_invocation(self, node: Node) -> Lines:
        given = self.t.arguments(node)
        if child(node, "constructor").type == "super":
            return []  # A class that extends another is a to-do already.
        return [f"self = {python_text(self.t.invoke('', 'new', given).node)}"]

    def on_throw_statement(self, node: Node) -> Lines:
        return [f"raise {self.text(parts(node)[0])}"]

    def on_synchronized_statement(self, node: Node) -> Lines:
        self.t.differs("`synchronized` code takes no lock.")
        return self.on_block(child(node, "body"))

    def on_assert_statement(self, node: Node) -> Lines:
        return []  # Talend runs Java with its assertions off.

    def on_try_statement(self, node: Node) -> Lines:
        t = self.t
        t.forget_what_changes_in(node)
        before = set(t.not_null)
        listed = node.child_by_field_name("resources")
        with t.scope():
            body = self._closing(parts(listed) if listed else [], child(node, "body"))
        handlers: Lines = []
        for clause in parts(node):
            t.not_null = set(before)
            if clause.type == "catch_clause":
                handlers += self._handler(clause)
            elif clause.type == "finally_clause":
                handlers += ["finally:", *indented(self.on_block(parts(clause)[0]))]
        t.not_null = before
        return ["try:", *indented(body), *handlers] if handlers else body

    on_try_with_resources_statement = on_try_statement

    def _closing(self, resources: list[Node], body: Node) -> Lines:
        if not resources:
            return self.on_block(body)
        kind = declared_type(resources[0], resources[0])
        value = self.t.initial(child(resources[0], "value"), kind)
        variable = self.t.declare(source(child(resources[0], "name")), kind)
        opening, closing = self.assign(variable, value), self.t.invoke(
            variable, "close", []
        )
        inner = indented(self._closing(resources[1:], body))
        return [opening, "try:", *inner, "finally:", f"    {python_text(closing.node)}"]

    def _handler(self, clause: Node) -> Lines:
        parameter, body = parts(clause)[0], child(clause, "body")
        listed = next(it for it in parts(parameter) if it.type == "catch_type")
        kinds = python_exceptions(self.t, map(type_name, parts(listed)))
        with self.t.scope():
            name = python_text(
                self.t.declare(source(child(parameter, "name")), "Exception").node
            )
            self.t.not_null.add(name)
            lines = self.on_block(body)
        is_used = any(re.search(rf"\b{name}\b", it) for it in lines)
        return [f"except {kinds}{f' as {name}' * is_used}:", *indented(lines)]
