"""Parquet files on Spark."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from datetime import date, datetime
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyspark.sql.functions as F
from pyspark.sql import DataFrame

from .cells import CellReader
from .failure import BadValue, JobFailure
from .parquet_reader import ParquetReader, stored_column
from .parquet_types import type_to_arrow
from .parquet_writer import ParquetWriter
from .spark_parsing import ParsedRows, PieceOutput, parsed_by_python
from .spark_shipping import executor_scope
from .spark_sinks import SparkWriter, arrow_tables
from .spark_sources import FILE_ORDER, SparkFiles, by_piece
from .spark_values import arrow_type_of, columns_named, spark_type
from .values import ValueType


def needs_no_check(array: Any, kind: ValueType) -> bool:
    if array.type != arrow_type_of(spark_type(kind)) or hasattr(kind, "single"):
        return False
    if array.null_count and not kind.optional:
        return False
    if kind.name == "float":
        return pc.all(pc.is_finite(array)).as_py() is not False
    if kind.name in ("date", "datetime"):
        limits = date if kind.name == "date" else datetime
        outside = pc.or_(pc.less(array, limits.min), pc.greater(array, limits.max))
        return not pc.any(outside).as_py()
    return True


class ParquetCells(ParquetReader):
    """Checks the batches that Spark has read: a file, a start, a row number, the cells."""

    def __init__(self, source: SparkParquetReader, output: PieceOutput) -> None:
        CellReader.__init__(self, executor_scope(), source.component, source.columns)
        zone = source.options.get("time_zone")
        self.zone, self.output = ZoneInfo(zone) if zone else None, output
        self.numbers_of = {uri: at for at, uri in enumerate(source.files)}

    def __call__(self, batches: Iterator[Any]) -> Iterator[Any]:
        parsers = self.parsers(self.output.names)
        for (uri, start), parts in groupby(by_piece(batches), lambda it: it[0]):
            number = self.numbers_of[uri]
            notes = {"file": number, "start": start, "rows": 0, "piece": str(number)}
            for _, batch in parts:
                first = batch.column(2)[0].as_py()
                blocks = [self.checked(batch.columns[3:], first + 1, parsers)]
                place = number * FILE_ORDER + first - notes["rows"]
                yield from self.output.batches(self, blocks, notes, place)
                if "bad" in notes:
                    break
            yield self.output.ending(notes)

    def checked(self, arrays: list[Any], first: int, parsers: Any) -> ParsedRows:
        height = len(arrays[0])
        if all(map(needs_no_check, arrays, self.columns.values())):
            return dict(zip(self.columns, arrays)), height, []
        block: Any = list(map(self.cells_of, arrays)), range(first, first + height), []
        return parsed_by_python(self, parsers, block, self.output.names)


class SparkParquetReader(SparkFiles):
    kind = ParquetReader
    unit = "row"

    def stored_columns(self, path: str) -> list[Any]:
        """Of a local file. Opening it shows the faults that the Python engine finds."""
        scope = executor_scope()
        with scope.cleanup:
            reader = ParquetReader(
                scope, self.component, path, self.columns, **self.options
            )
            return [reader.file.schema_arrow.field(it) for it in reader.names]

    def obstacle_here(self) -> str:
        if reason := super().obstacle_here():
            return reason
        names = [it.name for it in self.stored_columns(self.path)]
        stored = pq.read_schema(self.path)
        for found in (stored.field(it).type for it in names):
            if pa.types.is_nested(found) or str(found).startswith(
                ("time32", "time64", "duration", "null", "halffloat")
            ):
                return f"Spark would read a column of type {found} in another way"
        old = self.old_timestamps(self.path)
        if any("[ns" in str(stored.field(it).type) and it not in old for it in names):
            return "Spark cannot read nanoseconds"
        return ""

    def old_timestamps(self, path: str) -> set[str]:
        """Those in the INT96 form, which has no zone, though Spark gives it one."""
        return {
            it.path
            for it in pq.read_metadata(path).schema
            if it.physical_type == "INT96"
        }

    def pieces(self, output: PieceOutput) -> tuple[DataFrame, Callable[..., Any]]:
        here = [
            it for it in self.file_names().values() if self.path and os.path.isfile(it)
        ]
        layouts = {
            tuple((it.name, it.type) for it in self.stored_columns(path)): path
            for path in here
        }
        if len(layouts) > 1:
            first, second = list(layouts.values())[:2]
            raise JobFailure(
                f"{first} and {second} differ in their columns", self.component
            )
        frame = self.spark_reader().parquet(self.location())
        try:
            names = [stored_column(it, frame.columns) for it in self.columns]
        except BadValue as error:
            raise JobFailure(f"{self.name}: {error}", self.component) from None
        old = self.old_timestamps(here[0]) if here else set()
        cells = (
            it.cast("timestamp_ntz") if name in old else it
            for name, it in zip(names, columns_named(names))
        )
        place = (F.col(f"_metadata.{it}") for it in ("file_block_start", "row_index"))
        return frame.select(self.file_column(), *place, *cells), ParquetCells(
            self, output
        )


class SparkParquetWriter(SparkWriter):
    kind = ParquetWriter

    def to_file(self, frame: DataFrame) -> None:
        def deliver() -> None:
            with writer.file.blamed():
                writer.open_writer()
                for table in tables:
                    writer.writer.write_table(
                        table.rename_columns(list(self.columns)).cast(writer.schema)
                    )
                    writer.row_count += len(table)

        writer, tables = self.writer, arrow_tables(self.flow, frame, list(self.columns))
        self.flow.deliveries.append(deliver)

    def to_parts(self, frame: DataFrame, location: str) -> None:
        typed = (
            column.cast(
                "float" if type_to_arrow(kind) == pa.float32() else spark_type(kind)
            ).alias(name)
            for column, (name, kind) in zip(
                columns_named(self.columns), self.columns.items()
            )
        )
        self.row_count = (frame := self.flow.shared(frame)).count()
        compression = self.options.get("compression", "snappy")
        frame.select(*typed).write.parquet(
            location, "overwrite", compression=compression
        )
