"""Parquet files as data frames, by way of Arrow and not of Python's values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from .frame_source import FRAME_ROWS, AsFrames, FrameSource, numbered_origin
from .frame_values import LINE, column_of, dtype_of, line_numbers
from .parquet_reader import ARROW_ERRORS, ParquetReader
from .parquet_types import type_to_arrow
from .parquet_writer import ParquetWriter
from .table_reader import BadRow
from .values import ValueType

# The first and last day of Python's calendar, from 1970.
PYTHON_DAYS = (-719_162, 2_932_896)
DAY_MICROSECONDS = 86_400_000_000


def is_stored_alike(stored: Any, kind: ValueType) -> bool:
    """Whether Arrow's safe cast to the column's type gives what `read_cell` does."""
    types = pa.types
    if types.is_dictionary(stored):
        return is_stored_alike(stored.value_type, kind)
    if hasattr(kind, "scale"):
        return bool(types.is_decimal(stored) or types.is_integer(stored))
    return bool(
        {
            "str": types.is_string(stored) or types.is_large_string(stored),
            "int": types.is_integer(stored),
            "float": stored == pa.float64() and not hasattr(kind, "single"),
            "bool": types.is_boolean(stored),
            "date": stored == pa.date32(),
            "datetime": types.is_timestamp(stored) and not stored.tz,
        }.get(kind.name)
    )


def sound_values(array: Any, kind: ValueType) -> pl.Series | None:
    """The array as a column, if none of its values needs a closer look."""
    if not is_stored_alike(array.type, kind) or (
        array.null_count and not kind.optional
    ):
        return None
    try:
        if hasattr(kind, "scale") and pa.types.is_integer(array.type):
            array = array.cast(pa.decimal128(20, 0))
        array = array.cast(type_to_arrow(kind))
        array.validate(full=True)  # Its texts are UTF-8, and its decimals fit.
    except ARROW_ERRORS:
        return None
    values = pl.Series(array).cast(dtype_of(kind))
    if kind.name == "float":
        return values if values.is_finite().all() else None
    if values.dtype.is_temporal():
        days = values.to_physical() // (1 if kind.name == "date" else DAY_MICROSECONDS)
        return values if days.is_between(*PYTHON_DAYS).all() else None
    return values


class FrameParquetReader(ParquetReader, FrameSource):
    def frame_blocks(
        self, names: Sequence[str], rejects: bool
    ) -> Iterator[tuple[pl.DataFrame, list[Any]]]:
        is_old = any(it.physical_type == "INT96" for it in self.file.schema)
        if is_old or not self.file.metadata.num_rows:
            yield from AsFrames(self).frame_blocks(names, rejects)
            return
        origin, parsers = numbered_origin(self), self.parsers(list(self.columns))
        for batch in self.large_batches():
            frame, bad_rows = self.checked_frame(batch, parsers)
            self.row_count += batch.num_rows
            if bad_rows and not rejects:
                raise self.failure(bad_rows[0])
            yield frame.select(*names, origin), list(map(self.reject, bad_rows))
            self.flow.flush()

    def large_batches(self) -> Iterator[Any]:
        size = max(FRAME_ROWS // (1 + len(self.names) // 20), self.flow.longest_lookup)
        with self.blamed():
            yield from self.file.iter_batches(size, columns=self.names)

    def checked_frame(
        self, batch: Any, parsers: dict[str, Any]
    ) -> tuple[pl.DataFrame, list[BadRow]]:
        first, arrays = self.row_count + 1, [batch[name] for name in self.names]
        columns = [line_numbers(first, batch.num_rows)]
        faults: dict[int, tuple[str, str]] = {}  # The first bad column, and why.
        for (name, kind), array in zip(self.columns.items(), arrays):
            if (values := sound_values(array, kind)) is None:
                cells, found = parsers[name].parse_column(self.cells_of(array))
                values = column_of(cells, dtype_of(kind))
                faults = {at: (name, why) for at, why in found.items()} | faults
            columns.append(values.alias(name))
        frame, places = pl.DataFrame(columns), sorted(faults)
        if not places:
            return frame, []
        bad_rows = []
        for at, *row in zip(places, *(self.cells_of(it.take(places)) for it in arrays)):
            name, why = faults[at]
            bad_rows.append(
                BadRow(first + at, row, "BAD_VALUE", f"{name}: {why}", name)
            )
        return frame.filter(~(pl.col(LINE) - first).is_in(places)), bad_rows


class FrameParquetWriter(ParquetWriter):
    """It holds Polars' columns where its base class holds lists."""

    def add_frame(self, frame: pl.DataFrame) -> None:
        for name, held in self.held.items():
            column: Any = frame[name]
            self.held[name] = pl.concat([held, column]) if len(held) else column
        self.row_count += frame.height
        self.hold_rows(frame.height)

    def as_array(self, name: str, values: Any, arrow_type: Any) -> Any:
        if isinstance(values, list):
            return super().as_array(name, values, arrow_type)
        if values.dtype == pl.Int128:
            return super().as_array(name, values.to_list(), arrow_type)
        return values.rechunk().to_arrow().cast(arrow_type)
