"""Writing text files from Spark. The executors make the Python engine's bytes."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyspark.sql.functions as F
from pyspark import TaskContext
from pyspark.sql import DataFrame

from .delimited_dialects import DialectWriter
from .delimited_writer import DelimitedWriter
from .failure import BadValue, JobFailure
from .file_pieces import has_plain_lines
from .json_writer import JsonWriter
from .spark_scope import Watch
from .spark_shipping import executor_scope, mapped_batches
from .spark_sinks import SparkWriter, arrow_rows, send_rows, staged_chunks
from .spark_values import columns_named
from .values import ValueType


class HeldFile:
    """Stands in for a writer's file on an executor."""

    appends = False

    def __init__(self, flow: Any, component: str, name: str) -> None:
        self.name, self.preamble = name, b""
        self.held: list[bytes] = []

    def start(self, preamble: bytes, line_end: bytes) -> None:
        self.preamble = preamble

    def write(self, data: bytes) -> None:
        self.held.append(data)


def written_by_python(writer: Any, batch: Any) -> bytes:
    for row in arrow_rows(batch):
        writer.add(row)
    writer.flush()
    data, writer.file.held = b"".join(writer.file.held), []
    return data


def written_by_arrow(writer: DelimitedWriter, batch: Any) -> bytes:
    mark = writer.separator
    if not writer.quotes or mark not in ",;|\t":  # These are in no number.
        return written_by_python(writer, batch)
    fields = []
    for (name, kind), values in zip(writer.columns.items(), batch.columns):
        try:
            fields.append(field_texts(values, kind, mark).fill_null(""))
        except BadValue as error:
            raise JobFailure(f"{name}: {error}") from None
    if len(fields) == 1:  # An empty line would be no row.
        fields = [pc.if_else(pc.equal(fields[0], ""), '""', fields[0])]
    lines = pa.ListArray.from_arrays(
        [0, len(batch)], pc.binary_join_element_wise(*fields, mark)
    )
    return writer.encode(pc.binary_join(lines, "\n")[0].as_py() + "\n")


def field_texts(values: Any, kind: ValueType, separator: str) -> Any:
    # Arrow gives an exponent to a decimal with more places.
    if kind.name in ("int", "bool") or getattr(kind, "scale", 7) <= 6:
        return values.cast(pa.string())
    if kind.name == "str":
        return quoted_array(values, separator)
    if kind.name == "float":  # A dictionary would take -0.0 for 0.0.
        return pa.array(kind.texts(values.to_pylist()), pa.string())
    coded = values.dictionary_encode()
    texts = kind.texts(coded.dictionary.to_pylist()) if len(coded.dictionary) else []
    return quoted_array(pa.array(texts, pa.string()), separator).take(coded.indices)


def quoted_array(texts: Any, separator: str) -> Any:
    marks, data = f'{separator}"\r\n', bytes(texts.buffers()[2] or b"")
    if not any(it in data for it in marks.encode()):
        return texts
    quoted = pc.binary_join_element_wise(
        '"', pc.replace_substring(texts, '"', '""'), '"', ""
    )
    return pc.if_else(pc.match_substring_regex(texts, f"[{marks}]"), quoted, texts)


class SparkTextWriter(SparkWriter):
    pack: Any = staticmethod(written_by_python)

    def twin(self, **changes: Any) -> Callable[[], Any]:
        """What makes a writer like this one on an executor."""
        kind, arguments = self.kind, (self.component, self.name, self.columns)
        options = {**self.options, **changes, "opener": HeldFile}
        return lambda: kind(executor_scope(), *arguments, **options)

    def to_file(self, frame: DataFrame) -> None:
        def deliver() -> None:
            for rows, data in chunks:
                self.add_chunk(data)
                self.writer.row_count += rows

        pack, twin = self.pack, self.chunk_twin()
        chunks = staged_chunks(
            self.flow, frame, list(self.columns), lambda: partial(pack, twin())
        )
        self.flow.deliveries.append(deliver)

    def chunk_twin(self) -> Callable[[], Any]:
        return self.twin(encoding="utf-8")

    def add_chunk(self, data: bytes) -> None:
        is_ready = codecs.lookup(self.writer.encoding).name == "utf-8"
        self.writer.file.write(data if is_ready else self.writer.encode(data.decode()))

    def part_twin(self) -> Callable[[], Any]:
        encoding = self.options.get("encoding", "utf-8")
        if (
            not has_plain_lines(encoding)
            or self.options.get("row_separator", "\n")[-1] != "\n"
        ):
            message = f"{self.name}: the lines of a part must end with the byte 10"
            raise JobFailure(message, self.component)
        return self.twin()

    def to_parts(self, frame: DataFrame, location: str) -> None:
        def part(batches: Iterator[Any]) -> Iterator[Any]:
            writer, task = twin(), TaskContext.get()
            notes: Any = {"task": task and task.partitionId(), "rows": 0}
            for batch in filter(len, batches):
                try:
                    data = writer.file.preamble * (not notes["rows"]) + pack(
                        writer, batch
                    )
                except JobFailure as failure:
                    notes["fault"] = str(failure)
                    break
                notes["rows"] += len(batch)
                yield chunk(data[:-1], None)  # Spark ends it with a line end.
            if not notes["rows"] and not notes["task"] and writer.file.preamble:
                yield chunk(writer.file.preamble[:-1], None)
            yield chunk(None, json.dumps(notes))

        def chunk(data: bytes | None, notes: str | None) -> Any:
            arrays = [pa.array([data], pa.binary()), pa.array([notes], pa.string())]
            return pa.record_batch(arrays, ["data", "notes"])

        def judge() -> None:
            tasks = list(map(json.loads, watch.seen()))
            self.row_count = sum(it["rows"] for it in tasks)
            for fault in filter(None, (it.get("fault") for it in tasks)):
                raise JobFailure(fault, self.component)

        pack, twin = self.pack, self.part_twin()
        chunks = mapped_batches(
            frame.select(*columns_named(self.columns)),
            part,
            "data binary, notes string",
        )
        watch = Watch(chunks, F.collect_set("notes"))
        texts = watch.frame.filter("notes is null").select(F.col("data").cast("string"))
        texts.write.mode("overwrite").text(location, lineSep="\n")
        self.flow.verdicts.append(judge)


class SparkDelimitedWriter(SparkTextWriter):
    kind = DelimitedWriter
    pack = staticmethod(written_by_arrow)


class SparkDialectWriter(SparkTextWriter):
    kind = DialectWriter

    def to_file(self, frame: DataFrame) -> None:
        if self.writer.parts:  # Only the driver can count the rows of each file.
            send_rows(self.flow, frame, self.writer.add, *self.columns)
        else:
            super().to_file(frame)

    def chunk_twin(self) -> Callable[[], Any]:
        return self.twin(encoding="utf-8", skip_empty=False, overwrite=True)

    def add_chunk(self, data: bytes) -> None:
        writer = self.writer
        if not writer.file:
            writer.open_next()
        writer.file.write(
            writer.encode([data.decode().removesuffix(writer.row_separator)])
        )


class SparkJsonWriter(SparkTextWriter):
    kind = JsonWriter

    def chunk_twin(self) -> Callable[[], Any]:
        def later_writer() -> Any:
            writer = twin()
            writer.row_count = 1  # So that a comma comes before each row of an array.
            return writer

        twin = self.twin()
        return later_writer

    def add_chunk(self, data: bytes) -> None:
        self.writer.file.write(
            data if self.writer.row_count else data.removeprefix(b",")
        )

    def part_twin(self) -> Callable[[], Any]:
        if self.options.get("lines") is False or "block" in self.options:
            raise JobFailure(f"{self.name}: parts are JSON Lines", self.component)
        return self.twin(lines=True)
