"""Taking columns out of the JSON that a row holds."""

from __future__ import annotations

from functools import partial
from typing import Any

from .dynamic import is_dynamic
from .failure import BadValue
from .flow import FlowScope
from .json_columns import JsonColumns, json_rows, read_json_cell
from .json_text import decode_json, json_as_text
from .values import ValueType


class JsonExtractor:
    def __init__(
        self,
        component: str,
        columns: dict[str, ValueType],
        paths: dict[str, str] | None = None,
        loop: str = "$",
        unmatched: str = "keep",
        sparse: bool = False,
        numbers: Any = None,
    ) -> None:
        self.columns, self.unmatched, self.numbers = columns, unmatched, numbers
        self.finder = JsonColumns(component, columns, paths, loop)
        self.loop, self.sparse, self.has_joined = self.finder.loop, sparse, False

    def join_flow(self, flow: FlowScope) -> None:
        """It is made before its flow is, so they meet at the first row."""
        self.has_joined, self.finder.dynamic_types = True, flow.dynamic_types
        if not self.sparse:
            flow.finishers.insert(0, partial(self.finder.check_found, "in all rows"))

    def __call__(self, flow: FlowScope, field: Any) -> list[tuple[Any, ...]]:
        if not self.has_joined:
            self.join_flow(flow)
        text = "" if field is None else json_as_text(field)
        root = decode_json(text) if text.strip() else None
        if nodes := json_rows(self.loop, 0, [(root, None)]):
            return list(map(self.typed, zip(*self.finder.cells(nodes))))
        if self.unmatched == "drop":
            return []
        problem = (
            "there is no JSON" if root is None else f"{self.loop.text} gives no row"
        )
        if self.unmatched == "reject":
            raise BadValue(problem)
        try:
            return [
                self.typed(
                    [{} if is_dynamic(it) else None for it in self.columns.values()]
                )
            ]
        except BadValue as error:
            raise BadValue(
                f"{problem}, so for {error}; see the option unmatched"
            ) from None

    def typed(self, cells: Any) -> tuple[Any, ...]:
        values = []
        for (name, kind), cell in zip(self.columns.items(), cells):
            try:
                values.append(
                    read_json_cell(kind, cell, self.numbers if kind.numeric else None)
                )
            except BadValue as error:
                raise BadValue(f"column {name}: {error}") from None
        return tuple(values)
