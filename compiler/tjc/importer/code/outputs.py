"""Which output columns keep a value from one row to the next, as Java's one object does."""

from collections.abc import Collection, Iterable

from tree_sitter import Node

from tjc.importer.code.syntax import (
    descendants,
    is_plain_assignment,
    never_ends,
    statements_of,
    target_of,
)
from tjc.importer.java.parsing import child, parts, source


class OutputUse:
    def __init__(self, rows: Collection[str]) -> None:
        self.rows = rows
        self.read_early: set[str] = set()

    def column(self, node: Node | None) -> str:
        """The output column that this names, if any."""
        if (
            node
            and node.type == "field_access"
            and source(child(node, "object")) in self.rows
        ):
            return source(child(node, "field"))
        return ""

    def written(self, *roots: Node) -> set[str]:
        return {self.column(target_of(it)) for it in descendants(*roots)} - {""}

    def mentioned(self, root: Node) -> set[str]:
        return set(map(self.column, descendants(root))) - {""}

    def carried(self, main: Iterable[Node], copied: set[str]) -> set[str]:
        """Those that a row may read, or pass on, before it has set them."""
        statements = list(main)
        sure = self._after_all(statements, copied)
        written = self.written(*statements)
        return written - sure | written & self.read_early

    def _after_all(self, statements: Iterable[Node], sure: set[str]) -> set[str]:
        for statement in statements:
            sure = self._after(statement, sure)
        return sure

    def _after(self, node: Node, sure: set[str]) -> set[str]:
        """Those that are surely set once it has run."""
        branches: list[Node | None] = []
        if node.type == "block":
            return self._after_all(parts(node), sure)
        if node.type == "expression_statement" and is_plain_assignment(parts(node)[0]):
            if name := self.column(target_of(parts(node)[0])):
                return self._after(child(parts(node)[0], "right"), sure) | {name}
        elif node.type == "if_statement":
            self._after(child(node, "condition"), sure)
            branches = [
                node.child_by_field_name(it) for it in ("consequence", "alternative")
            ]
        elif node.type == "try_statement" and parts(node)[-1].type == "catch_clause":
            branches = [child(it, "body") for it in (node, *parts(node)[1:])]
        if not branches:
            self.read_early |= self.mentioned(node) - sure
            return sure
        after = [self._after_all(statements_of(it), sure) for it in branches]
        ending = [
            each for it, each in zip(branches, after) if not it or not never_ends(it)
        ]
        return set.intersection(*ending or after)
