"""Makes syntax trees that were never text, for the printer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from tjc.source import SourceFile, Span
from tjc.syntax import tree

NOWHERE = Span(SourceFile(Path(), "", Path()), 0, 0)


@dataclass(frozen=True, eq=False)
class Code(tree.String):
    """Python, which is printed verbatim at the depth of what holds it."""


def name(text: str) -> tree.Name:
    return tree.Name(NOWHERE, text)


def code(python: str) -> Code:
    return Code(NOWHERE, python, python)


def node(value: object) -> tree.Node:
    """A node as it is; a list or dict of them; or a Python value as its literal."""
    match value:
        case tree.Node():
            return value
        case str():
            return tree.String(NOWHERE, value)
        case bool() | None:
            return tree.Constant(NOWHERE, value)
        case int() | Decimal() | float():
            if str(value).startswith("-"):
                return tree.Unary(NOWHERE, "-", node(abs(value)))
            return tree.Constant(NOWHERE, value)
        case Mapping():
            return record(entry(key, node(it)) for key, it in value.items())
        case list() | tuple():
            return tree.Items(NOWHERE, tuple(map(node, value)))
    return node(value.node)  # type: ignore[attr-defined]


def member(owner: tree.Node | str, part: str) -> tree.Attribute:
    return tree.Attribute(
        NOWHERE, name(owner) if isinstance(owner, str) else owner, name(part)
    )


def arguments(*values: object, **named: object) -> tuple[tree.Argument, ...]:
    pairs = [*((None, it) for it in values), *((name(k), v) for k, v in named.items())]
    return tuple(tree.Argument(NOWHERE, key, node(value)) for key, value in pairs)


def call(callee: tree.Node | str, /, *values: object, **named: object) -> tree.Call:
    function = name(callee) if isinstance(callee, str) else callee
    return tree.Call(NOWHERE, function, arguments(*values, **named))


def method(owner: object, called: str, /, *values: object) -> tree.Call:
    return call(member(node(owner), called), *values)


def index(owner: tree.Node, position: object) -> tree.Index:
    return tree.Index(NOWHERE, owner, node(position))


def binary(left: object, operator: str, right: object) -> tree.Binary:
    return tree.Binary(NOWHERE, operator, node(left), node(right))


def compare(left: object, operator: str, right: object) -> tree.Compare:
    return tree.Compare(NOWHERE, (operator,), (node(left), node(right)))


def logic(operator: str, operands: Iterable[object]) -> tree.Node:
    flat: list[tree.Node] = []
    for it in map(node, operands):
        flat += (
            it.operands
            if isinstance(it, tree.Logic) and it.operator == operator
            else [it]
        )
    return tree.Logic(NOWHERE, operator, tuple(flat)) if flat[1:] else flat[0]


def negation(operand: object) -> tree.Node:
    return tree.Unary(NOWHERE, "not", node(operand))


def choice(condition: object, then: object, otherwise: object) -> tree.Conditional:
    return tree.Conditional(NOWHERE, node(then), node(condition), node(otherwise))


def placeholder(value: object, spec: str = "") -> tree.Placeholder:
    return tree.Placeholder(NOWHERE, node(value), spec)


def formatted(parts: Iterable[object]) -> tree.Node:
    """An f-string, or a plain string if all its parts are text."""
    flat: list[str | tree.Placeholder] = []
    for part in map(node, parts):
        inner: Iterable[str | tree.Placeholder]
        match part:
            case tree.String():
                inner = [part.value]
            case tree.FormatString():
                inner = part.parts
            case _:
                inner = [
                    part if isinstance(part, tree.Placeholder) else placeholder(part)
                ]
        for piece in inner:
            if isinstance(piece, str) and flat and isinstance(flat[-1], str):
                flat[-1] += piece
            elif piece:
                flat.append(piece)
    if all(isinstance(it, str) for it in flat):
        return node("".join(map(str, flat)))
    return tree.FormatString(NOWHERE, tuple(flat))


def type_name(kind: str, *sizes: int, optional: bool = False) -> tree.TypeName:
    return tree.TypeName(NOWHERE, name(kind), arguments(*sizes), optional)


def annotation(kind: str, /, *values: object, **named: object) -> tree.Annotation:
    return tree.Annotation(NOWHERE, name(kind), arguments(*values, **named))


def entry(
    key: str,
    value: tree.Node | None = None,
    kind: tree.TypeName | None = None,
    annotations: Iterable[tree.Annotation] = (),
) -> tree.Entry:
    return tree.Entry(NOWHERE, name(key), kind, value, tuple(annotations))


def record(entries: Iterable[tree.Entry | tree.Star]) -> tree.Record:
    return tree.Record(NOWHERE, tuple(entries))


def star(owner: str = "row") -> tree.Star:
    return tree.Star(NOWHERE, name(owner))
