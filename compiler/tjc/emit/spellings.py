"""Fills in a function's spelling, as a Python syntax tree, so that brackets come right."""

import ast
from collections.abc import Mapping, Sequence
from functools import reduce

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
    if isinstance(operator, ast.And):
        flat = reduce(_chained, flat[1:], flat[:1])
    return ast.BoolOp(operator, flat) if flat[1:] else flat[0]


def _chained(tests: list[ast.expr], later: ast.expr) -> list[ast.expr]:
    """`a < b and b < c` reads better as `a < b < c`."""
    earlier = tests[-1]
    if isinstance(earlier, ast.Compare) and isinstance(later, ast.Compare):
        signs = {type(sign) for sign in earlier.ops + later.ops}
        middle = {getattr(it, "id", it) for it in (earlier.comparators[-1], later.left)}
        if len(middle) == 1 and (
            signs <= {ast.Lt, ast.LtE} or signs <= {ast.Gt, ast.GtE}
        ):
            values = earlier.comparators + later.comparators
            return [
                *tests[:-1],
                ast.Compare(earlier.left, earlier.ops + later.ops, values),
            ]
    return [*tests, later]


def method(owner: str, call: str) -> str:
    """Code that calls a method on other code, bracketed only if it must be."""
    return ast.unparse(ast.parse(f"({owner}).{call}"))
