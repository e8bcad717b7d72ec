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
        read_by: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        *leading, self.declared = arguments
        self.flow, self.component = flow, arguments[0]
        self.open = partial(opener, flow, *leading, **options)
        self.names: dict[int, dict[str, None]] = {}  # By a dynamic column's position.
        self.writer: Any = None
        self.read_by = (
            read_by or {}
        )  # Each dynamic column's reader, if there are several.
        flow.finishers.append(self.finish)

    def add(self, row: Sequence[Any]) -> None:
        spread = self.spread(row)
        self.writer.add(spread)

    def finish(self) -> None:
        if not self.writer:
            self.start([None] * len(self.declared))

    def found_names(self, row: Sequence[Any]) -> dict[int, dict[str, None]]:
        """With no row, or a lookup that missed, they are those that a reader found."""
        found = {}
        for at, (name, kind) in enumerate(self.declared.items()):
            if is_dynamic(kind):
                as_read = getattr(self.read_by.get(name), "dynamic_names", None)
                found[at] = as_read if row[at] is None else row[at]
        taken = set(self.declared).union(*filter(None, found.values()))
        unclaimed = iter([[it for it in self.flow.dynamic_types if it not in taken]])
        return {
            at: dict.fromkeys(next(unclaimed, ()) if names is None else names)
            for at, names in found.items()
        }

    def start(self, row: Sequence[Any]) -> None:
        columns: dict[str, ValueType] = {}
        known, self.names = self.flow.dynamic_types, self.found_names(row)
        for at, (declared, kind) in enumerate(self.declared.items()):
            found = {declared: kind}
            if is_dynamic(kind):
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
                raise JobFailure(f"{message}; declare it in the schema", self.component)
            cells[at : at + 1] = map(values.get, names)
        return cells


def is_dynamic(kind: ValueType) -> bool:
    return kind.name == "dynamic"
