"""tLogRow's three layouts."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from .flow import FlowScope
from .values import ValueType


class RowPrinter:
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        separator: str = "|",
        title: str | None = None,
    ) -> None:
        self.run, self.separator = flow.run, separator
        self.title = component if title is None else title
        self.names, self.types = list(columns), list(columns.values())
        self.row_count = 0
        flow.flushers.append(sys.stdout.flush)
        flow.counters[component] = lambda: self.row_count

    def add(self, row: Sequence[Any]) -> None:
        self.row_count += 1
        self.take([None if v is None else t.shown(v) for t, v in zip(self.types, row)])

    def take(self, cells: list[str | None]) -> None:
        self.run.show(self.separator.join([cell or "" for cell in cells]))


class LabelledPrinter(RowPrinter):
    """The basic layout, with a header, labels or fixed widths."""

    def __init__(
        self,
        *arguments: Any,
        header: bool = False,
        prefix: str = "",
        names: bool = False,
        widths: Sequence[int] = (),
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.prefix, self.widths = prefix, [*widths, *[0] * len(self.names)]
        self.labels = [f"{it}: " * names for it in self.names]
        if header:
            self.run.show(self.separator.join(self.names))

    def take(self, cells: list[str | None]) -> None:
        fields = [
            label + ("" if cell is None else "%*s" % (width, cell))  # noqa: UP031
            for label, width, cell in zip(self.labels, self.widths, cells)
        ]
        self.run.show(self.prefix + self.separator.join(fields))


class TablePrinter(RowPrinter):
    """Prints when the flow ends, even in failure, as the widths need every row."""

    def __init__(self, flow: FlowScope, *arguments: Any, **options: Any) -> None:
        super().__init__(flow, *arguments, **options)
        self.rows: list[list[str | None]] = []
        # Clean-ups run last first, so each prints the earliest table still waiting.
        waiting = vars(flow).setdefault("waiting_tables", [])
        waiting.append(self)
        flow.cleanup.callback(lambda: waiting.pop(0).print_table())

    def take(self, cells: list[str | None]) -> None:
        self.rows.append(cells)

    def print_table(self) -> None:
        masked = [[cell and self.run.masked(cell) for cell in row] for row in self.rows]
        columns = zip(self.names, *masked)
        widths = [max(len(cell or "") for cell in column) for column in columns]
        rule = "+".join("-" * width for width in widths)
        table: list[Sequence[str | None]] = [self.names, *masked]
        header, *rows = [f"|{'|'.join(map(boxed, row, widths))}|" for row in table]
        bar = f"|={rule[1:-1]}=|"
        top = [f".{rule}.", f"|{self.title:^{len(rule)}}|", bar, header, bar]
        self.run.show("\n".join([*top, *rows, f"'{rule}'", ""]))
        sys.stdout.flush()


class VerticalPrinter(RowPrinter):
    def take(self, cells: list[str | None]) -> None:
        cells = [cell and self.run.masked(cell) for cell in cells]
        left = max(3, *map(len, self.names))
        right = max(5, *(len(cell or "") for cell in cells))
        rule = f"+{'-' * (left + 2)}+{'-' * (right + 2)}+"
        header, *rows = [
            f"| {name:{left}} | {boxed(cell, right)} |"
            for name, cell in [("key", "value"), *zip(self.names, cells)]
        ]
        title, inner = f"#{self.row_count}. {self.title}", len(rule) - 2
        top = [f".{'-' * inner}.", f"|{title:^{inner}}|", rule, header, rule]
        self.run.show("\n".join([*top, *rows, rule, ""]))


def boxed(cell: str | None, width: int) -> str:
    return ("null" if cell is None else cell).ljust(width)
