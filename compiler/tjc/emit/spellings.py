"""Fills in a function's spelling, as a Python syntax tree, so that brackets come right."""

import ast
from collections.abc import Mapping, Sequence

PARAMETERS = "abcdef"


def atom(code: str) -> ast.expr:
    """Code that needs no brackets around it."""
    return ast.Name(code)


def fill(
    spelling: str,
    arguments: Sequence[ast.expr],
    more: Mapping[str, ast.expr] | None = None,
) -> ast.expr:
    if spelling.isidentifier() and spelling != "a":
        return ast.Call(atom(spelling), list(arguments), [])
    values = {**dict(zip(PARAMETERS, arguments)), **(more or {})}

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return values.get(node.id, node)

    filled: ast.expr = Filler().visit(ast.parse(spelling, mode="eval").body)
    return filled


def negated(test: ast.expr) -> ast.expr:
    opposites: dict[type, type] = {
        ast.Eq: ast.NotEq,
        ast.Is: ast.IsNot,
        ast.In: ast.NotIn,
    }
    flips: dict[type, type] = {**opposites, **{b: a for a, b in opposites.items()}}
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand
        case ast.Compare(left=left, ops=[operator], comparators=rest) if (
            type(operator) in flips
        ):
            return ast.Compare(left, [flips[type(operator)]()], rest)
    return ast.UnaryOp(ast.Not(), test)


def joined(operator: ast.boolop, tests: Sequence[ast.expr]) -> ast.expr:
    flat = [
        part
        for test in tests
        for part in (
            test.values
            if isinstance(test, ast.BoolOp) and type(test.op) is type(operator)
            else [test]
        )
    ]
    return ast.BoolOp(operator, flat) if flat[1:] else flat[0]


def method(owner: str, call: str) -> str:
    """Code that calls a method on other code, bracketed only if it must be."""
    return ast.unparse(ast.parse(f"({owner}).{call}"))
