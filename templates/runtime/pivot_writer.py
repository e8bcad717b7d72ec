"""Writing groups as a table with a column for each value of their last key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .delimited_dialects import DialectWriter
from .failure import JobFailure
from .flow import FlowScope
from .values import ValueType

MOST_PIVOT_COLUMNS = 16_384


class PivotWriter:
    """A row holds `keys` keys, the pivot, and then the figures."""

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        keys: int,
        **options: Any,
    ) -> None:
        self.flow, self.component, self.name = flow, component, file
        self.columns, self.keys, self.options = list(columns.items()), keys, options
        self.groups: dict[Any, dict[Any, Sequence[Any]]] = {}
        self.pivots: dict[Any, None] = {}
        flow.finishers.append(self.finish)

    def add(self, row: Sequence[Any]) -> None:
        keys, pivot = self.keys, row[self.keys]
        self.groups.setdefault(tuple(row[:keys]), {})[pivot] = row[keys + 1 :]
        self.pivots[pivot] = None

    def headed_columns(self) -> dict[str, ValueType]:
        (pivot, kind), *figures = self.columns[self.keys :]
        if len(self.pivots) * len(figures) > MOST_PIVOT_COLUMNS:
            message = f"{pivot} gives over {MOST_PIVOT_COLUMNS:,} columns"
            raise JobFailure(message, self.component)
        columns = dict(self.columns[: self.keys])
        for label in kind.texts(list(self.pivots)):
            for figure, figure_kind in figures:
                name = (label or f"no {pivot}") + (f"_{figure}" if figures[1:] else "")
                if name in columns:
                    message = (
                        f"the values of {pivot} would give the column {name} twice"
                    )
                    raise JobFailure(message, self.component)
                figure_kind.optional = True
                columns[name] = figure_kind
        return columns

    def finish(self) -> None:
        flow, name, columns = self.flow, self.component, self.headed_columns()
        if not columns:
            raise JobFailure("there are no rows, so no column is known", name)
        writer = DialectWriter(flow, name, self.name, columns, **self.options)
        del flow.counters[name]  # NB_LINE counts the rows that came in.
        absent = [None] * (len(self.columns) - self.keys - 1)
        for key, cells in self.groups.items():
            writer.add(key)
            for pivot in self.pivots:
                writer.add(cells.get(pivot, absent))
            if len(writer.cells) > 20_000:
                flow.flush()
        writer.flush()
        flow.run.globalMap[f"{name}_NB_LINE_OUT"] = len(self.groups)
