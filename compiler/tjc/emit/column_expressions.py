"""What the engines that compute whole columns share.

They compute every branch for every row, so a part that can fail is told which rows
Python would have brought to it.
"""

import ast
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import reduce
from typing import Self

from tjc.emit.python.expressions import PythonExpressions
from tjc.emit.spellings import atom, fill
from tjc.ir import expressions as ir
from tjc.ir.expressions import Expr


def fold(operator: ast.operator, trees: Iterable[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, operator, right), trees)


@dataclass(frozen=True)
class ColumnExpressions:
    python: PythonExpressions
    _: KW_ONLY
    label: str = ""
    when: tuple[ast.expr, ...] = ()  # The conditions under which Python would get here.

    def tree(self, value: Expr) -> ast.expr:
        raise NotImplementedError

    def needs_guard(self, value: Expr) -> bool:
        return value.fails

    def guard(self) -> list[str]:
        """The argument that passes those conditions on, if there are any."""
        return (
            [f"when={ast.unparse(fold(ast.BitAnd(), self.when))}"] if self.when else []
        )

    def given(self, condition: ast.expr) -> Self:
        return replace(self, when=(*self.when, condition))

    def shared(self, value: Expr, *later: Expr) -> tuple[ast.expr, ast.expr]:
        """A part for its own place, and for telling later ones which rows reach them."""
        tree = self.tree(value)
        if isinstance(value, ir.Field) or not any(map(self.needs_guard, later)):
            return tree, tree
        name = self.python.code.names.fresh("part")
        return ast.NamedExpr(ast.Name(name), tree), atom(name)

    def in_turn(self, value: Expr, goes_on: str) -> list[ast.expr]:
        trees, scope = [], self
        for at, part in enumerate(value.operands):
            tree, again = scope.shared(part, *value.operands[at + 1 :])
            trees.append(tree)
            scope = scope.given(fill(goes_on, [again]))
        return trees

    def logic(self, value: ir.Logic) -> ast.expr:
        if value.operator == "and":
            return fold(ast.BitAnd(), self.in_turn(value, "a"))
        return fold(ast.BitOr(), self.in_turn(value, "~a"))

    def branches(self, value: ir.If) -> list[ast.expr]:
        """The test, and the values for true and for false."""
        condition, then, otherwise = value.parts
        test, again = self.shared(condition, then, otherwise)
        first = self.given(again).tree(then)
        second = self.given(fill("~a", [again])).tree(otherwise)
        if isinstance(test, ast.NamedExpr):  # As an argument, it needs no brackets.
            test = atom(ast.unparse(test)[1:-1])
        return [test, first, second]
