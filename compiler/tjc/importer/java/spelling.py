"""Syntax trees from templates, and as Python's text."""

import ast
import copy
import json
import keyword
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from tjc.functions import FUNCTIONS
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree
from tjc.syntax.nodes import NOWHERE

PLACES = "abcdefgh"  # A template's names for its values, in order.
_UNARY = {"-": ast.USub, "+": ast.UAdd, "~": ast.Invert, "not": ast.Not}
_BINARY = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "//": ast.FloorDiv,
    "%": ast.Mod,
    "**": ast.Pow,
    "<<": ast.LShift,
    ">>": ast.RShift,
    "&": ast.BitAnd,
    "|": ast.BitOr,
    "^": ast.BitXor,
}
_COMPARING = {
    "==": ast.Eq,
    "!=": ast.NotEq,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "is": ast.Is,
    "is not": ast.IsNot,
    "in": ast.In,
    "not in": ast.NotIn,
}
_LOGIC = {"and": ast.And, "or": ast.Or}
_SIGNS: dict[object, str] = {
    kind: sign
    for signs in (_UNARY, _BINARY, _COMPARING, _LOGIC)
    for sign, kind in signs.items()
}
_IMPURE = ("sequence", "reset_sequence", "random", "uuid")


@dataclass(frozen=True, eq=False)
class Python(tree.Node):
    """What only Python can say, such as a lambda or a comprehension."""

    expression: ast.expr


@cache
def _parsed(template: str) -> ast.expr:
    return ast.parse(template, mode="eval").body


def spelt(template: str, *values: object) -> tree.Node:
    """A Python expression, with `a`, `b`, ... standing for nodes, values or literals."""
    return _node(_parsed(template), dict(zip(PLACES, map(nodes.node, values))))


def repeated_places(template: str) -> list[int]:
    names = [it.id for it in ast.walk(_parsed(template)) if isinstance(it, ast.Name)]
    return [at for at, place in enumerate(PLACES) if names.count(place) > 1]


def _node(written: ast.expr, given: Mapping[str, tree.Node]) -> tree.Node:
    def of(part: ast.expr) -> tree.Node:
        return _node(part, given)

    match written:
        case ast.Name(id=name):
            return given.get(name) or nodes.name(name)
        case ast.Constant(value=str() | int() | float() | None as value):
            return nodes.node(value)
        case ast.Attribute():
            return nodes.member(of(written.value), written.attr)
        case ast.Call() if all(it.arg for it in written.keywords):
            named = {it.arg or "": of(it.value) for it in written.keywords}
            return nodes.call(of(written.func), *map(of, written.args), **named)
        case ast.Subscript(slice=ast.Slice() as cut):
            bounds = (of(it) if it else None for it in (cut.lower, cut.upper, cut.step))
            return tree.Slice(NOWHERE, of(written.value), tuple(bounds))
        case ast.Subscript():
            return nodes.index(of(written.value), of(written.slice))
        case ast.List():
            return nodes.node(list(map(of, written.elts)))
        case ast.UnaryOp(op=ast.Not()):
            return negated(of(written.operand))
        case ast.UnaryOp():
            return tree.Unary(NOWHERE, _SIGNS[type(written.op)], of(written.operand))
        case ast.BinOp():
            sign = _SIGNS[type(written.op)]
            return nodes.binary(of(written.left), sign, of(written.right))
        case ast.Compare(ops=[operator], comparators=[right]):
            return nodes.compare(of(written.left), _SIGNS[type(operator)], of(right))
        case ast.BoolOp():
            return nodes.logic(_SIGNS[type(written.op)], map(of, written.values))
        case ast.IfExp():
            return nodes.choice(of(written.test), of(written.body), of(written.orelse))
    return Python(NOWHERE, _Filled(given).visit(copy.deepcopy(written)))


class _Filled(ast.NodeTransformer):
    def __init__(self, given: Mapping[str, tree.Node]) -> None:
        self.given = given

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _python(self.given[node.id], '"') if node.id in self.given else node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        is_text = isinstance(node.value, str)
        return _python(nodes.node(node.value), '"') if is_text else node


_OPPOSITES = {"==": "!=", "is": "is not", "in": "not in"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}


def negated(node: tree.Node) -> tree.Node:
    match node:
        case tree.Compare(operators=[sign]) if sign in _OPPOSITES:
            return tree.Compare(NOWHERE, (_OPPOSITES[sign],), node.operands)
        case tree.Constant(value=bool(value)):
            return nodes.node(not value)
    return nodes.negation(node)


def walk(part: object) -> Iterator[tree.Node]:
    pending = [part]
    while pending:
        if isinstance(it := pending.pop(), tuple):
            pending += it
        elif isinstance(it, tree.Node):
            yield it
            pending += vars(it).values()


def is_plain(node: tree.Node) -> bool:
    """Whether it only names a value."""
    return not any(isinstance(it, tree.Call | Python) for it in walk(node))


def is_repeatable(node: tree.Node) -> bool:
    """Whether an expression of ours may be written twice. A routine may have effects."""
    every = list(walk(node))
    callees = [it.callee for it in every if isinstance(it, tree.Call)]
    for callee in callees:
        match callee:
            case tree.Name(text=text) if text.startswith(_IMPURE):
                return False
            case tree.Attribute(name=name) if f".{name.text}" not in FUNCTIONS:
                return False
    return len(every) < 400


def python_text(node: tree.Node) -> str:
    """On one line, for Python 3.9."""
    return ast.unparse(_python(node, '"'))


def _verbatim(text: str) -> ast.expr:
    return ast.Name(text)


def _quoted(text: str, quote: str) -> str:
    if quote == "'" or ('"' in text and "'" not in text) or not text.isprintable():
        spelling = repr(text)
        is_free = quote == '"' and '"' not in text and spelling[0] == "'"
        return f'"{spelling[1:-1]}"' if is_free else spelling
    if "\\" in text and '"' not in text and text[-1] != "\\":
        return f'r"{text}"'
    return json.dumps(text, ensure_ascii=False)


def _python(node: tree.Node, quote: str) -> ast.expr:
    def of(part: tree.Node) -> ast.expr:
        return _python(part, quote)

    match node:
        case Python():
            return node.expression
        case tree.Name():
            return ast.Name(node.text)
        case tree.String():
            return _verbatim(_quoted(node.value, quote))
        case tree.Constant(value=value):
            if isinstance(value, Decimal):
                return of(nodes.call("Decimal", str(value)))
            return ast.Constant(value)
        case tree.FormatString():
            return _f_string(node)
        case tree.Items():
            return ast.List(list(map(of, node.items)))
        case tree.Attribute(name=tree.Name(text=name)):
            return _attribute(of(node.owner), name, quote)
        case tree.Call():
            given = [of(it.value) for it in node.arguments if not it.name]
            named = [
                ast.keyword(it.name.text, of(it.value))
                for it in node.arguments
                if it.name
            ]
            return ast.Call(of(node.callee), given, named)
        case tree.Index():
            return ast.Subscript(of(node.owner), of(node.index))
        case tree.Slice():
            bounds = [of(it) if it else None for it in node.bounds]
            return ast.Subscript(of(node.owner), ast.Slice(*bounds))
        case tree.Unary():
            return ast.UnaryOp(_UNARY[node.operator](), of(node.operand))
        case tree.Binary():
            return ast.BinOp(of(node.left), _BINARY[node.operator](), of(node.right))
        case tree.Compare():
            first, *rest = map(of, node.operands)
            return ast.Compare(first, [_COMPARING[it]() for it in node.operators], rest)
        case tree.Logic():
            return ast.BoolOp(_LOGIC[node.operator](), list(map(of, node.operands)))
        case tree.Conditional():
            return ast.IfExp(of(node.condition), of(node.then), of(node.otherwise))
    raise Untranslatable("a value that Python code cannot name")


def _attribute(owner: ast.expr, name: str, quote: str) -> ast.expr:
    if name.isidentifier() and not keyword.iskeyword(name):
        return ast.Attribute(owner, name)
    return ast.Subscript(owner, _verbatim(_quoted(name, quote)))


def _f_string(node: tree.FormatString) -> ast.expr:
    """A placeholder cannot hold a backslash or the quote; `str.format` then serves."""
    pieces, values = [], []
    for part in node.parts:
        if isinstance(part, str):
            pieces.append(part.replace("{", "{{").replace("}", "}}"))
        else:
            pieces.append("{" + f":{part.spec}" * bool(part.spec) + "}")
            values.append(part.value)
    texts = [ast.unparse(_python(it, "'")) for it in values]
    if any(set(it) & set('\\"#{}') or "lambda" in it for it in texts):
        return _python(nodes.method("".join(pieces), "format", *values), '"')
    for at, part in enumerate(node.parts):
        if isinstance(part, str):
            pieces[at] = "".join(
                '\\"' if it == '"' else repr(it)[1:-1] for it in pieces[at]
            )
        else:
            pieces[at] = "{" + texts.pop(0) + pieces[at][1:]
    return _verbatim(f'f"{"".join(pieces)}"')
