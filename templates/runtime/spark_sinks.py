"""Taking a frame's rows out of Spark.

The executors pack them into chunks. The driver takes those one by one, in order, so its
memory does not grow with the rows.
"""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from .failure import JobFailure
from .spark_scope import SparkScope
from .spark_session import is_on_this_machine
from .spark_shipping import mapped_batches
from .spark_sources import local_path
from .spark_stores import PartsFolder, StoredFile
from .spark_values import ORDER, columns_named, is_shuffled
from .values import ValueType

# Given a batch without its order, it gives that as bytes.
ChunkPacker = Callable[["Any"], bytes]


def flat_order(order: Any) -> list[int]:
    """A row that found no match has None for its match's place."""
    if isinstance(order, dict):
        return [number for it in order.values() for number in flat_order(it)]
    return [] if order is None else [order]


def laid_in_order(
    flow: SparkScope, frame: DataFrame, names: Sequence[str]
) -> DataFrame:
    frame = frame.select(ORDER, *columns_named(names))
    return flow.shared(frame).orderBy(ORDER) if is_shuffled(frame) else frame


def staged_chunks(
    flow: SparkScope,
    frame: DataFrame,
    names: Sequence[str],
    packer: Callable[[], ChunkPacker],
) -> Iterator[tuple[int, bytes]]:
    """Pack the rows now. Later, the result gives each chunk's rows and bytes."""
    folder, component = "", flow.run.component
    if is_on_this_machine(flow.spark):  # A file is the shortest way to the driver.
        folder = flow.attempt.enter_context(tempfile.TemporaryDirectory(prefix="tjc-"))

    def chunks(batches: Iterator[Any]) -> Iterator[Any]:
        pack = packer()
        for batch in filter(len, batches):
            try:
                data, rows = pack(batch.select(range(1, batch.num_columns))), len(batch)
            except JobFailure as failure:
                data, rows = str(failure).encode(), 0
            if folder and rows:
                with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                    file.write(data)
                data = os.fsencode(file.name)
            first, last = (flat_order(batch.column(0)[at].as_py()) for at in (0, -1))
            yield pa.RecordBatch.from_pylist(
                [{"first": first, "last": last, "rows": rows, "data": data}]
            )

    def taken(found: Callable[[], Any]) -> Iterator[tuple[int, bytes]]:
        previous: list[int] = []
        for first, last, rows, data in found():
            if not rows:
                raise JobFailure(data.decode(), component)
            if not previous < first <= last:
                raise JobFailure("Spark gave the rows out of order", component)
            if folder:
                with open(path := bytes(data), "rb") as file:
                    data = file.read()
                os.remove(path)
            previous = last
            yield rows, data
            flow.flush()

    schema = "first array<long>, last array<long>, rows long, data binary"
    packed = mapped_batches(laid_in_order(flow, frame, names), chunks, schema)
    if folder:
        return taken(packed.collect().copy)
    flow.kept(packed).count()
    return taken(packed.toLocalIterator)


def arrow_bytes(batch: Any) -> bytes:
    data = io.BytesIO()
    with pa.ipc.new_stream(data, batch.schema) as stream:
        stream.write_batch(batch)
    return data.getvalue()


def arrow_tables(
    flow: SparkScope, frame: DataFrame, names: Sequence[str]
) -> Iterator[Any]:
    chunks = staged_chunks(flow, frame, names, lambda: arrow_bytes)
    return (pa.ipc.open_stream(data).read_all() for _, data in chunks)


def arrow_rows(table: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(it.to_pylist() for it in table.columns))


def send_rows(
    flow: SparkScope, frame: DataFrame, take: Callable[[Any], object], *names: str
) -> None:
    """Have the driver give each row to a writer of the Python engine's."""

    def deliver() -> None:
        flow.run.at = component
        for row in flow.paced(row for table in tables for row in arrow_rows(table)):
            take(row)

    component, tables = flow.run.component, arrow_tables(flow, frame, names)
    flow.deliveries.append(deliver)


class SparkWriter:
    """One file, or a folder with a part from each task if the name ends with `/`."""

    kind: Callable[..., Any]  # The Python engine's writer.

    def __init__(
        self,
        flow: SparkScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        **options: Any,
    ) -> None:
        self.flow, self.component, self.name = flow, component, file
        self.columns, self.options, self.row_count = columns, options, 0
        self.folder: PartsFolder | None = None
        if local_path(file) and not file.endswith("/") or not file:
            self.writer = self.kind(
                flow, component, local_path(file), columns, **options
            )
            return
        opener = options.get("opener")
        is_packed = hasattr(opener, "keywords") or file.lower().endswith(
            (".gz", ".zip")
        )
        is_special = (
            options.get("skip_empty")
            or "parts" in options
            or options.get("overwrite") is False
        )
        if (
            is_packed
            or is_special
            or getattr(opener, "appends", False)
            or flow.run.journal
        ):
            problem = "append, compression, split_every, skip_empty, overwrite and --checkpoint"
            raise JobFailure(f"{file}: {problem} need one local file", component)
        if file.endswith("/"):
            self.folder = PartsFolder(flow, component, file)
            flow.run.globalMap[f"{component}_FILE_NAME"] = file
            flow.counters[component] = lambda: self.row_count
        else:
            self.writer = self.kind(
                flow, component, file, columns, **options | {"opener": StoredFile}
            )

    def write_frame(self, frame: DataFrame) -> None:
        self.flow.run.at = self.component
        if self.folder:
            self.to_parts(frame, self.folder.location())
        else:
            self.to_file(frame)

    def to_file(self, frame: DataFrame) -> None:
        raise NotImplementedError

    def to_parts(self, frame: DataFrame, location: str) -> None:
        raise NotImplementedError
