"""Writing a Parquet file, a row group at a time."""

from __future__ import annotations

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .cells import CellParser
from .dates import DatetimeType, DateType
from .decimals import ScaledDecimalType, places
from .failure import BadValue, JobFailure
from .flow import FlowScope
from .numbers import FloatType, IntType
from .output_file import OutputFile
from .parquet_types import type_to_arrow
from .table_writer import TableWriter
from .values import BoolType, BytesType, StrType, ValueType

ROW_GROUP_VALUES = 600_000


def settled_type(kind: Any, values: list[Any]) -> ValueType:
    """A column with no type takes its reader's, or the one that holds its first values."""
    known: ValueType = getattr(kind, "as_read", None) or kind
    if known.name not in ("object", "decimal") or hasattr(known, "arrow_type"):
        return known
    filled = [it for it in values if it is not None]
    found = set(map(type, filled))
    if Decimal in found and found <= {Decimal, int}:
        return ScaledDecimalType(38, max(map(places, filled)), optional=True)
    for held, fitting in (
        ({str}, StrType),
        ({int}, IntType),
        ({int, float}, FloatType),
        ({bool}, BoolType),
        ({bytes}, BytesType),
        ({date}, DateType),
        ({date, datetime}, DatetimeType),
    ):
        if found <= held and not any(getattr(it, "tzinfo", None) for it in filled):
            return fitting(optional=True)
    return StrType(optional=True)


def conformed_values(kind: ValueType, values: list[Any]) -> Any:
    """Arrow would cut a fraction or a time of day off a value of another type."""
    if kind.name == "float" and set(map(type, values)) <= {float, type(None)}:
        return values  # Another Parquet file's NaN stays NaN.
    found, faults = CellParser(kind, False, None, 0).parse_column(values)
    for fault in faults.values():
        raise BadValue(f"{fault}; declare the column with a type for all its values")
    return found


class ParquetWriter(TableWriter):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        compression: str = "snappy",
        opener: Any = OutputFile,
    ) -> None:
        super().__init__(flow, component, columns)
        self.compression = compression
        self.file = opener(flow, component, file)
        self.file.start(b"", b"")
        self.held: dict[str, Any] = {name: [] for name in columns}
        self.held_rows = 0
        self.writer: Any = None
        flow.finishers.append(self.finish)

    def write_columns(self, columns: list[list[Any]]) -> None:
        for held, values in zip(self.held.values(), columns):
            held += values
        self.hold_rows(len(columns[0]))

    def hold_rows(self, count: int) -> None:
        """Row groups have one size, so that the bytes don't depend on the batches."""
        self.held_rows += count
        size = max(ROW_GROUP_VALUES // len(self.columns), 1)
        while self.held_rows >= size:
            self.file.attempt(partial(self.write_group, size))

    def open_writer(self) -> None:
        self.kinds = {
            name: settled_type(kind, self.held[name])
            for name, kind in self.columns.items()
        }
        self.schema = pa.schema(
            pa.field(name, type_to_arrow(kind), self.columns[name].optional)
            for name, kind in self.kinds.items()
        )
        self.writer = pq.ParquetWriter(
            self.file.stream, self.schema, compression=self.compression
        )
        self.flow.cleanup.callback(self.abandon)

    def abandon(self) -> None:
        """Left open, it would write its end to a closed file when it is collected."""
        with suppress(OSError):
            self.writer.close()

    def write_group(self, size: int) -> None:
        if not self.writer:
            self.open_writer()
        arrays = [self.taken(field.name, field.type, size) for field in self.schema]
        if size:
            self.writer.write_table(pa.Table.from_arrays(arrays, schema=self.schema))
        self.held_rows -= size

    def as_array(self, name: str, values: Any, arrow_type: Any) -> Any:
        if self.kinds[name] is not self.columns[name]:
            values = conformed_values(self.kinds[name], values)
        return pa.array(values, arrow_type, from_pandas=False)

    def taken(self, name: str, arrow_type: Any, size: int) -> Any:
        values, self.held[name] = self.held[name][:size], self.held[name][size:]
        try:
            return self.as_array(name, values, arrow_type)
        except (ValueError, TypeError, OverflowError) as error:
            message = f"{self.file.name}: column {name}: {error}"
            raise JobFailure(message, self.component) from None

    def finish(self) -> None:
        with self.file.blamed():
            self.write_group(self.held_rows)
            self.writer.close()
