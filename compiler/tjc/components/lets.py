"""A tMap's `let`s, which with `@initially` keep their values from row to row."""

from collections.abc import Sequence
from dataclasses import replace

from tjc.analysis.expressions import check
from tjc.analysis.scope import Scope
from tjc.components.columns import computed
from tjc.ir.expressions import Call, Expr, Once, Spelling
from tjc.ir.operators import Let
from tjc.ir.types import OBJECT, Type
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_CELL = Spelling("[a]", takes_none=(0,))
_RECALL = Spelling("a[0]", impure=True)
_REMEMBER = Spelling("remembered", impure=True, takes_none=(1,))


class Lets:
    def __init__(self, site: Site, block: Sequence[tree.Node]) -> None:
        self.site, self.block = site, block
        self.cells: dict[tree.Node, tuple[str, Type, Expr]] = {}
        for node in block:
            if isinstance(node, tree.Let) and node.entry.annotations:
                self._add_cell(node)

    def _add_cell(self, node: tree.Let) -> None:
        entry, site = node.entry, self.site
        match entry.annotations:
            case [
                tree.Annotation(name=tree.Name(text="initially"), arguments=[given])
            ] if entry.type:
                start = replace(entry, value=given.value, annotations=())
                column, first = computed(start, site.plain_scope)
                name, made = entry.name.text, Call(OBJECT, (first,), _CELL)
                cell = Once(OBJECT, (made,), f"{site.name}_{name}")
                self.cells[node] = name, column.type, cell
            case _:
                message = "a `let` takes only `@initially`, and then needs a type"
                hint = "write `let total: int = total + 1 @initially(0)`"
                site.report.error(entry.annotations[0].span, message, hint)

    def lowered(self, node: tree.Let, scope: Scope) -> tuple[list[Let], Scope]:
        lets = self._recalled(node)
        scope = replace(
            scope, lets={**scope.lets, **{it.name: it.value.type for it in lets}}
        )
        entry = replace(node.entry, annotations=())
        assert entry.value
        if entry.type:
            column, value = computed(entry, scope)
            kind = column.type
        else:
            value = check(entry.value, scope)
            kind = value.type
        if node in self.cells:
            value = Call(kind, (self.cells[node][2], value), _REMEMBER)
        name = entry.name.text
        return [*lets, Let(name, value, node.span)], replace(
            scope, lets={**scope.lets, name: kind}
        )

    def _recalled(self, node: tree.Let) -> list[Let]:
        """The previous values are read anew after each join, which may repeat the row."""
        at = self.block.index(node)
        if at and isinstance(self.block[at - 1], tree.Let):
            return []
        later = (self.cells[it] for it in self.block[at:] if it in self.cells)
        return [Let(name, Call(kind, (cell,), _RECALL)) for name, kind, cell in later]
