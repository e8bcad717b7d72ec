"""Dynamic columns in databases: a query's last columns, and a table's undeclared ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .db_reader import DatabaseReader
from .decimals import ScaledDecimalType
from .dynamic import DynamicWriter, dynamic_column, is_dynamic
from .failure import JobFailure
from .table_reader import Block
from .value_types import type_named, type_of_values
from .values import ValueType


class DynamicDatabaseReader(DatabaseReader):
    def check_columns(self, names: list[str]) -> None:
        self.declared = len(self.columns) - 1
        self.guessed: dict[str, ValueType] = {}  # From their first values.
        self.extra = names[self.declared :]
        if len(names) < max(self.declared, 1):
            self.refuse_columns(names)
        if twice := [name for name in self.extra if self.extra.count(name) > 1]:
            message = f"the query gives {twice[0]} twice; name one with AS"
            raise JobFailure(message, self.component)
        types = self.session.dialect.read_types
        for name, code, _, _, precision, scale, *_ in map(
            tuple, self.cursor.description[self.declared :]
        ):
            kind = type_named(types.get(code, ""))
            if types.get(code) == "decimal" and precision and 0 <= scale <= 38:
                kind = ScaledDecimalType(
                    min(max(precision, scale), 38), scale, optional=True
                )
            self.flow.dynamic_types[name] = kind

    def as_block(self, columns: list[Sequence[Any]]) -> Block:
        fields, lines, _ = super().as_block(columns)
        known, extra = self.flow.dynamic_types, fields[self.declared :]
        for name, values in zip(self.extra, extra):
            if not known[name] and (found := type_of_values(values)):
                known[name] = self.guessed[name] = found
            if (
                name in self.guessed
                and self.guessed[name].numeric
                and str in map(type, values)
            ):
                problem = f"the column {name} holds numbers, and later text"
                raise JobFailure(f"{problem}; cast it in the query", self.component)
        rest = dynamic_column(self.extra, extra, len(lines))
        return [*fields[: self.declared], rest], lines, []


class DynamicLoader(DynamicWriter):
    """Also gathers the columns again, of the rows that its table accepts or refuses."""

    def start(self, row: Sequence[Any]) -> None:
        """Rows from a child job or from code show their types only by their values."""
        known = self.flow.dynamic_types
        for kind, values in zip(self.declared.values(), row):
            for name, value in values.items() if is_dynamic(kind) and values else ():
                known[name] = known.get(name) or type_of_values([value])
        super().start(row)

    def refusal(self) -> Any:
        return self.writer.refusal()

    def accepted_rows(self) -> Iterator[list[Any]]:
        return map(self.gathered, self.writer.accepted_rows() if self.writer else ())

    def refused_rows(self) -> Iterator[list[Any]]:
        return map(self.gathered, self.writer.refused_rows() if self.writer else ())

    def gathered(self, row: Sequence[Any]) -> list[Any]:
        cells = list(row)
        for at, names in self.names.items():
            cells[at : at + len(names)] = [dict(zip(names, cells[at:]))]
        return cells
