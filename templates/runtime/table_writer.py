"""What writers share: gathering rows, and writing them a batch at a time."""

from __future__ import annotations

from typing import Any

from .failure import BadValue, JobFailure
from .flow import FlowScope
from .values import ValueType


class TableWriter:
    def __init__(
        self, flow: FlowScope, component: str, columns: dict[str, ValueType]
    ) -> None:
        self.flow, self.component, self.columns = flow, component, columns
        self.cells: list[Any] = []
        self.add = self.cells.extend
        self.row_count = 0
        flow.flushers.append(self.flush)
        flow.counters[component] = lambda: self.row_count

    def flush(self) -> None:
        if self.cells:
            width = len(self.columns)
            columns = [self.cells[at::width] for at in range(width)]
            self.cells.clear()
            self.write_columns(columns)
            self.row_count += len(columns[0])

    def write_columns(self, columns: list[list[Any]]) -> None:
        raise NotImplementedError

    def written(self, columns: list[list[Any]]) -> list[list[str]]:
        """Each value as a text file holds it."""
        found = []
        for (name, kind), values in zip(self.columns.items(), columns):
            try:
                found.append(kind.texts(values))
            except BadValue as error:
                raise JobFailure(f"{name}: {error}", self.component) from None
        return found
