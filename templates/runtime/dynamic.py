"""Columns that are unknown at compile time. A row holds them as one dictionary."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

from .failure import BadValue, JobFailure
from .flow import FlowScope
from .values import ObjectType, ValueType, bytes_text, object_text


class DynamicType(ValueType):
    name = "dynamic"
    python_type = dict

    def admits(self, value: Any) -> bool:
        return isinstance(value, dict) and all(isinstance(it, str) for it in value)


class UndeclaredType(ObjectType):
    """Code may have put anything there, but `as_read` is the type that its reader found."""

    def __init__(self, as_read: ValueType | None) -> None:
        super().__init__(optional=True)
        self.as_read = as_read

    def text(self, value: object) -> str:
        return bytes_text(value) if isinstance(value, bytes) else object_text(value)


def dynamic_column(
    names: Sequence[str], columns: Sequence[Sequence[Any]], height: int
) -> list[dict[str, Any]]:
    """One dictionary for each row, from the undeclared columns of a block."""
    rows = zip(*columns) if columns else repeat((), height)
    return list(map(dict, map(zip, repeat(names), rows)))


def dynamic_value(columns: dict[str, Any], name: str) -> Any:
    if name not in columns:
        raise BadValue(f"there is no column {name!r} among {', '.join(columns)}")
    return columns[name]


class DynamicWriter:
    """Opens a writer when the first row shows the columns, and spreads each row out."""

    def __init__(
        self,
        opener: Callable[..., Any],
        flow: FlowScope,
        *arguments: Any,
        **options: Any,
    ) -> None:
        *leading, self.declared = arguments
        self.flow, self.component = flow, arguments[0]
        self.open = partial(opener, flow, *leading, **options)
        self.names: dict[int, dict[str, None]] = {}  # By a dynamic column's position.
        self.writer: Any = None
        flow.finishers.append(self.finish)

    def add(self, row: Sequence[Any]) -> None:
        spread = self.spread(row)
        self.writer.add(spread)

    def finish(self) -> None:
        """With no rows, the columns are those that the flow's readers found."""
        if not self.writer:
            declared = self.declared
            found = {it: None for it in self.flow.dynamic_types if it not in declared}
            is_first = iter([found])
            self.start(
                [
                    next(is_first, {}) if is_dynamic(it) else None
                    for it in declared.values()
                ]
            )

    def start(self, row: Sequence[Any]) -> None:
        columns: dict[str, ValueType] = {}
        known = self.flow.dynamic_types
        for at, (declared, kind) in enumerate(self.declared.items()):
            found = {declared: kind}
            if is_dynamic(kind):
                self.names[at] = dict.fromkeys(row[at] or ())
                found = {it: UndeclaredType(known.get(it)) for it in self.names[at]}
            if twice := [name for name in found if name in columns]:
                message = f"with its dynamic columns, the row has {twice[0]} twice"
                raise JobFailure(message, self.component)
            columns.update(found)
        if not columns:
            raise JobFailure("there are no rows, so no column is known", self.component)
        self.writer = self.open(columns)

    def spread(self, row: Sequence[Any]) -> list[Any]:
        if not self.writer:
            self.start(row)
        cells = list(row)
        for at, names in reversed(self.names.items()):
            values = row[at] or {}
            if not values.keys() <= names.keys():
                late = next(name for name in values if name not in names)
                message = f"this row has the column {late}, which the first row lacks"
                raise BadValue(f"{message}; declare it in the schema")
            cells[at : at + 1] = map(values.get, names)
        return cells


def is_dynamic(kind: ValueType) -> bool:
    return kind.name == "dynamic"
