"""Walks a Java expression, giving each part its type and its spelling."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from tree_sitter import Node

from tjc.importer.java import calls, java_types, notes, operators, spelling, texts
from tjc.importer.java.conversions import assigned, cast, literal, single, typed
from tjc.importer.java.methods import TABLE
from tjc.importer.java.parsing import (
    child,
    parts,
    source,
    type_name,
    unbracketed,
    unescaped,
)
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.java.support import qualified
from tjc.importer.values import Surroundings, Untranslatable, Value
from tjc.syntax import nodes, tree

_DEEPEST = 80
_CLASS = re.compile(r"(?:[a-z_]\w*\.)*([A-Z][\w$]*)")


class Translator:
    table = TABLE
    wraps = False  # Whether whole numbers wrap around, as code for checksums needs.
    is_in_job = False  # Python there has the job's sequences, and a routine has not.

    def __init__(self, around: Surroundings, python: bool = False) -> None:
        self.around, self.python = around, python
        self.not_null: set[str] = set()  # As Python's text.
        self.orderings: dict[tree.Node, list[Value]] = {}  # What a compareTo compares.
        self._depth = self._temporaries = 0

    def value(self, node: Node) -> Value:
        kind = "integer" if node.type.endswith("integer_literal") else node.type
        handler: Callable[[Node], Value] | None = getattr(self, f"on_{kind}", None)
        if not handler:
            raise Untranslatable(f"a Java {node.type.replace('_', ' ')}")
        if self._depth > _DEEPEST:
            raise Untranslatable("an expression that is nested too deeply")
        self._depth += 1
        try:
            value = handler(node)
        finally:
            self._depth -= 1
        if self.python and (value.secret or value.is_object):
            value = replace(value, secret=False, is_object=False)
        if (
            value.optional
            and self.not_null
            and python_text(value.node) in self.not_null
        ):
            return replace(value, optional=False)
        return value

    def variable(self, name: str) -> Value | None:
        return self.around.name(name)

    def differs(self, note: str) -> None:
        self.around.differs(note)

    def spell(self, template: str, *values: object) -> tree.Node:
        """Fill a template. In Python, our functions are those of the support file."""
        if self.python:
            template = qualified(template)
        given = list(map(nodes.node, values))
        for at in spelling.repeated_places(template):
            if at >= len(given) or spelling.is_plain(given[at]):
                continue
            if self.python:
                places = ", ".join(spelling.PLACES[: len(given)])
                return nodes.call(spelt(f"lambda {places}: {template}"), *given)
            if not spelling.is_repeatable(given[at]):
                raise Untranslatable(
                    "a call with an effect, whose value is needed twice"
                )
        return spelt(template, *given)

    def held(self, node: tree.Node) -> tuple[tree.Node, tree.Node]:
        """For Python: what computes a value, and what names it from then on."""
        if spelling.is_plain(node):
            return node, node
        self._temporaries += 1
        name = f"_value{self._temporaries}"
        return spelt(f"({name} := a)", node), nodes.name(name)

    def operand(self, value: Value) -> Value:
        """A value on which Java throws if it is null."""
        if self.python:
            return value
        if value.optional:
            self.differs(notes.NULL)
        return typed(value)

    @contextmanager
    def assuming(self, test: Value, holds: bool = True) -> Iterator[None]:
        proven = set(_proven(test.node, holds)) - self.not_null
        self.not_null |= proven
        try:
            yield
        finally:
            self.not_null -= proven

    def condition(self, node: Node) -> Value:
        return operators.condition(self, self.value(node))

    # Literals

    def on_integer(self, node: Node) -> Value:
        text = source(node).replace("_", "").lower()
        kind = "long" if text.endswith("l") else "int"
        number = int(re.sub(r"^0(?=\d)", "0o", text.removesuffix("l")), 0)
        is_negative = text[0] == "0" and number >> java_types.BITS[kind] - 1
        return literal(number - bool(is_negative) * 2 ** java_types.BITS[kind], kind)

    def on_decimal_floating_point_literal(self, node: Node) -> Value:
        text = source(node).replace("_", "").lower()
        number = float(text.rstrip("fd"))
        return single(self, number) if text[-1] == "f" else literal(number, "double")

    def on_string_literal(self, node: Node) -> Value:
        return literal(unescaped(source(node)), "String")

    def on_character_literal(self, node: Node) -> Value:
        return literal(unescaped(source(node)), "char")

    def on_true(self, node: Node) -> Value:
        return literal(node.type == "true", "boolean")

    on_false = on_true

    def on_null_literal(self, node: Node) -> Value:
        return literal(None, "null")

    # Operators

    def on_parenthesized_expression(self, node: Node) -> Value:
        return self.value(unbracketed(node))

    def on_unary_expression(self, node: Node) -> Value:
        operand = self.value(child(node, "operand"))
        return operators.unary(self, _sign(node), operand)

    def on_binary_expression(self, node: Node) -> Value:
        sign = _sign(node)
        if sign == "+":
            terms = self.terms(node)
            return texts.joined(terms, self.python) if terms[1:] else terms[0]
        if sign in ("&&", "||"):
            return self._logic(_chain(node), "and" if sign == "&&" else "or")
        left, right = self.value(child(node, "left")), self.value(child(node, "right"))
        return operators.operate(self, sign, left, right)

    def terms(self, node: Node) -> list[Value]:
        """What a `+` of strings joins; for anything else, its one value."""
        node = unbracketed(node)
        if node.type != "binary_expression" or _sign(node) != "+":
            return [self.value(node)]
        found: list[Value] = []
        for terms in map(self.terms, _chain(node)):
            if len(found) == len(terms) == 1 and "String" not in (
                found[0].type,
                terms[0].type,
            ):
                found = [operators.operate(self, "+", found[0], terms[0])]
            else:
                found += terms
        return found

    def _logic(self, operands: list[Node], word: str) -> Value:
        tests = []
        with ExitStack() as assumptions:
            for operand in operands:
                tests.append(self.condition(operand))
                assumptions.enter_context(self.assuming(tests[-1], word == "and"))
        return Value(nodes.logic(word, tests), "boolean")

    def on_ternary_expression(self, node: Node) -> Value:
        test = self.condition(child(node, "condition"))
        with self.assuming(test):
            then = self.value(child(node, "consequence"))
        with self.assuming(test, False):
            otherwise = self.value(child(node, "alternative"))
        return operators.choice(self, test, then, otherwise)

    def on_cast_expression(self, node: Node) -> Value:
        kind, inner = type_name(child(node, "type")), unbracketed(child(node, "value"))
        return cast(self, self._global(inner, kind) or self.value(inner), kind)

    def on_array_access(self, node: Node) -> Value:
        array, index = self.value(child(node, "array")), self.value(
            child(node, "index")
        )
        return self.invoke(array, "get", [index])

    # Names and calls

    def on_identifier(self, node: Node) -> Value:
        if found := self.variable(source(node)):
            return found
        raise Untranslatable("a Java variable that is declared elsewhere")

    def owner(self, node: Node, member: str) -> Value | str:
        """What stands before a dot: a value, or the name of a class."""
        text = "".join(source(node).split())
        first, *rest = text.split(".")
        named = text.removeprefix("routines.")
        if not self.variable(first) and self.around.routines(named, member):
            return named  # It need not start with a capital.
        found = _CLASS.fullmatch(text)
        if not found or self.variable(first):
            return self.value(node)
        is_package = first in ("java", "javax", "org", "routines")
        if rest and not is_package and self.around.member(first, rest[0]):
            return self.value(node)
        return "SqlDate" if text == "java.sql.Date" else found[1]

    def on_field_access(self, node: Node) -> Value:
        holder, name = child(node, "object"), source(child(node, "field"))
        is_job = holder.type == "this" and not self.variable("this")
        if is_job and (found := self.around.name(name)):
            return found
        if holder.type == "this" and not self.variable("this"):  # The job itself.
            return self.on_identifier(child(node, "field"))
        is_free = holder.type == "identifier" and not self.variable(source(holder))
        if is_free and (found := self.around.member(source(holder), name)):
            return found
        return self.invoke(self.owner(holder, name), name, None)

    def arguments(self, node: Node) -> list[Value]:
        return list(map(self.value, parts(child(node, "arguments"))))

    def on_method_invocation(self, node: Node) -> Value:
        if found := self._global(node, None) or self._getter(node):
            return found
        holder, name = node.child_by_field_name("object"), source(child(node, "name"))
        owner = self.owner(holder, name) if holder else ""
        return self.invoke(owner, name, self.arguments(node))

    def on_object_creation_expression(self, node: Node) -> Value:
        if parts(node)[-1].type == "class_body":
            raise Untranslatable("an anonymous Java class")
        return self.invoke(type_name(child(node, "type")), "new", self.arguments(node))

    def invoke(
        self, owner: Value | str, name: str, given: Sequence[Value] | None
    ) -> Value:
        """A method, constructor ("new") or, with no arguments at all, field.

        The owner is a value, a class's name, or "" if none is written.
        """
        kind = owner if isinstance(owner, str) else owner.type
        if isinstance(owner, str) and (routines := self.around.routines(kind, name)):
            return calls.routine_call(self, routines, given or ())
        if overload := self.table.find(kind, name, given, self.python):
            return calls.applied(self, overload, owner, given or ())
        what = "field" if given is None else "method"
        kind = java_types.erased(java_types.boxed(kind))
        raise Untranslatable(
            f"the constructor of {kind}"
            if name == "new"
            else f"the {what} {kind}.{name}"
        )

    def _global(self, node: Node, kind: str | None) -> Value | None:
        """`globalMap.get(key)`, if that is what this is."""
        if _receiver(node) != "globalMap" or source(child(node, "name")) != "get":
            return None
        key = assigned(self, self.arguments(node)[0], "String")
        if isinstance(key.constant, str):
            return self.around.global_value(key.constant, kind)
        read = spelt("globalMap.get(a)", key)
        return Value(read, "Object", optional=True, is_object=not self.python)

    def _getter(self, node: Node) -> Value | None:
        """`context.getProperty("x")`, and the `getX()` of a context or a row."""
        holder, name = _receiver(node), source(child(node, "name"))
        if not holder or not name.startswith("get") or self.variable(holder):
            return None
        match (
            [it.constant for it in self.arguments(node)] if holder == "context" else ()
        ):
            case [str(key)] if name == "getProperty":
                found = self.around.member(holder, key)
                return found and texts.printed(found, self.python)
        if parts(child(node, "arguments")) or not name[3:]:
            return None
        try:
            return self.around.member(holder, name[3].lower() + name[4:])
        except Untranslatable:
            return self.around.member(holder, name[3:])


def _sign(node: Node) -> str:
    return source(child(node, "operator"))


def _receiver(node: Node) -> str:
    """The plain name that a method is called on, if any."""
    holder = node.child_by_field_name("object")
    is_call = node.type == "method_invocation"
    return source(holder) if is_call and holder and holder.type == "identifier" else ""


def _chain(node: Node) -> list[Node]:
    """The operands of `a + b + c`, found without recursion: queries join hundreds."""
    sign, operands = _sign(node), []
    while node.type == "binary_expression" and _sign(node) == sign:
        operands.append(child(node, "right"))
        node = child(node, "left")
    return [node, *reversed(operands)]


def _proven(test: tree.Node, holds: bool) -> Iterator[str]:
    """What cannot be null when the test comes out so."""
    match test:
        case tree.Logic(operator=word) if (word == "and") == holds:
            for operand in test.operands:
                yield from _proven(operand, holds)
        case tree.Unary(operator="not"):
            yield from _proven(test.operand, not holds)
        case tree.Compare(operators=[sign], operands=[left, tree.Constant(value=None)]):
            if (sign == "is not") == holds:
                yield python_text(left)
