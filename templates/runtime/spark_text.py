"""Delimited and JSON Lines files on Spark, which only cuts them into lines.

Each piece is parsed as if a row began there. The notes of the piece before show whether
one did, and if not, as when a quoted field spans the cut, the flow starts again.
"""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from itertools import chain, groupby
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyspark.sql.functions as F
from pyspark.sql import DataFrame

from .delimited_reader import DelimitedReader
from .delimited_writer import check_encoding
from .failure import JobFailure
from .file_pieces import has_plain_lines
from .headers import HEADER_LINES
from .json_reader import JsonReader
from .json_stream import is_json_lines
from .spark_parsing import ParsedRows, PieceOutput, parsed_by_python, parsed_text
from .spark_scope import ReadAgain
from .spark_shipping import executor_scope
from .spark_sources import FILE_ORDER, PieceNotes, SparkFiles, by_piece, literal_glob
from .text_file import LONGEST_LINE
from .text_slices import ChunkStream

# Spark unpacks a file with one of these endings, whatever the job says.
PACKED_ENDINGS = re.compile(r"\.(gz|gzip|bz2|deflate|lz4|snappy|zst|zstd)$")


def decoded_lines(batches: Iterator[Any], encoding: str) -> Iterator[str]:
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    for batch in batches:
        lines = pa.ListArray.from_arrays([0, len(batch)], batch.column(2))
        yield (pc.binary_join(lines, pa.scalar(b"\n"))[0].as_py() + b"\n").decode(name)


class TextParser:
    """What the executors are sent. `heads` has the lines before each file's first row."""

    def __init__(
        self, source: SparkText, heads: dict[str, str], output: PieceOutput
    ) -> None:
        self.kind, self.component = source.kind, source.component
        self.columns, self.options = source.columns, source.options
        self.encoding, self.blocks = source.encoding(), source.parsed_blocks
        self.heads, self.output = heads, output
        names = source.file_names().items()
        self.files = {uri: (at, name) for at, (uri, name) in enumerate(names)}

    def __call__(self, batches: Iterator[Any]) -> Iterator[Any]:
        for (uri, start), parts in groupby(by_piece(batches), lambda it: it[0]):
            number = self.files[uri][0]
            notes = {
                "file": number,
                "start": start,
                "rows": 0,
                "piece": f"{number} {start}",
            }
            try:
                chunks = decoded_lines((it for _, it in parts), self.encoding)
                yield from self.piece(uri, start, chunks, notes)
            except JobFailure as failure:
                notes["fault"] = str(failure)
                notes["is_certain"] = isinstance(failure.__cause__, UnicodeError)
            yield self.output.ending(notes)

    def piece(
        self, uri: str, start: int, chunks: Iterator[str], notes: PieceNotes
    ) -> Iterator[Any]:
        number, name = self.files[uri]
        if start:  # The mark keeps one that starts this piece from being dropped.
            if uri not in self.heads:
                raise JobFailure("Spark has cut a small file")
            chunks = chain([self.heads[uri] or "\ufeff"], chunks)
        reader, blocks = self.blocks(
            partial(self.opened, name), chunks, self.output.names, notes
        )
        yield from self.output.batches(
            reader, blocks, notes, number * FILE_ORDER + 2 * start
        )

    def opened(self, name: str, stream: ChunkStream) -> Any:
        options = {**self.options, "opener": lambda *_, **__: stream}
        return self.kind(
            executor_scope(), self.component, name, self.columns, **options
        )


class SparkText(SparkFiles):
    is_whole = False  # Whether each file is parsed by one task.
    parsed_blocks: Any

    def encoding(self) -> str:
        return str(self.options.get("encoding", "utf-8"))

    def obstacle(self, name: str) -> str:
        check_encoding(self.component, self.encoding())
        if not has_plain_lines(self.encoding()):
            return f"Spark cannot find the line ends of {self.encoding()}"
        opener = self.options.get("opener")
        stated = getattr(opener, "keywords", {}).get("compression")
        ending = os.path.splitext(name)[1]
        if opener and not stated:
            stated = {".gz": "gzip", ".zip": "zip"}.get(ending.lower())
        if stated and (stated, ending) != ("gzip", ".gz"):
            return f"Spark cannot unpack this {stated} file"
        return ""

    def obstacle_here(self) -> str:
        if PACKED_ENDINGS.search(self.path) and "opener" not in self.options:
            return "Spark would unpack it"
        return super().obstacle_here() or self.obstacle(self.path)

    def lines_of(self, location: str) -> DataFrame:
        frame: DataFrame = self.spark_reader().option("lineSep", "\n").text(location)
        return frame

    def pieces(self, output: PieceOutput) -> tuple[DataFrame, Callable[..., Any]]:
        names = self.file_names()
        for name in names.values():
            if reason := self.obstacle(name):
                raise JobFailure(f"{name}: {reason}", self.component)
        start = F.col("_metadata.file_block_start")
        frame = self.lines_of(self.location()).select(
            self.file_column().alias("file"),
            start.alias("start"),
            F.col("value").cast("binary"),
        )
        # The pieces of such a file have more lines than their place in the order allows.
        if self.is_whole or any(it.endswith(".bz2") for it in names.values()):
            frame = frame.withColumn("line", F.monotonically_increasing_id())
            frame = frame.repartition("file").sortWithinPartitions(
                "file", "start", "line"
            )
            frame = frame.select("file", F.lit(0), "value")
            return frame, TextParser(self, {}, output)
        return frame, TextParser(self, self.heads(), output)

    def heads(self) -> dict[str, str]:
        return dict.fromkeys(self.files, "")

    def check_cut(self, piece: PieceNotes, pieces: list[PieceNotes]) -> None:
        is_odd = "fault" in piece and not piece["is_certain"]
        if not (
            is_odd
            or piece.get("is_doubtful")
            or piece["start"]
            or self.options.get("skip")
        ):
            return
        starts = [it for it in pieces if it["file"] == piece["file"]]
        first = starts[0]
        is_odd |= "lines" in first and first["lines"] <= self.options.get("skip", 0)
        is_odd |= any(
            a["rows"] > 2 * (b["start"] - a["start"])
            for a, b in zip(starts, starts[1:])
        )
        if is_odd and starts[1:]:
            message = f"{self.name} cannot be cut at every line, so one task will parse each file"
            self.flow.run.log("warn", message, self.component)
            self.is_whole = True
            raise ReadAgain


def delimited_blocks(
    opened: Callable[..., Any],
    chunks: Iterator[str],
    names: Sequence[str],
    notes: PieceNotes,
) -> tuple[Any, Iterator[ParsedRows]]:
    def blocks() -> Iterator[ParsedRows]:
        parsers = reader.parsers(list(reader.columns))
        while text := next_text():
            yield parsed_text(file, text, parsers)
        notes["lines"] = file.lines_read

    def next_text() -> str:
        if file.stream is not stream:  # It rewrites the text.
            return str(file.next_block(1 << 20))
        with file.blamed():
            return str(
                file.ahead.read() + stream.chunk.read() or next(stream.chunks, "")
            )

    reader = opened(stream := ChunkStream(chunks))
    file = reader.file
    if notes["start"]:
        file.lines_read = 0
    return reader, blocks()


class SparkDelimitedReader(SparkText):
    kind = DelimitedReader
    parsed_blocks = staticmethod(delimited_blocks)

    def heads(self) -> dict[str, str]:
        """Of the files that Spark may cut. Without one, a piece asks for a new start."""
        names = self.file_names()
        wanted = [
            uri
            for uri, size in self.files.items()
            if (size > 1 << 20 or len(names) < 10)
            and not PACKED_ENDINGS.search(names[uri])
        ]
        with ThreadPoolExecutor(8) as threads:
            return dict(
                zip(wanted, threads.map(self.head_of, wanted, map(names.get, wanted)))
            )

    def head_of(self, uri: str, name: Any) -> str:
        first_lines = cache(lambda: [self.first_lines(uri)])

        def opened(*_: Any, **options: Any) -> Any:
            if self.path and os.path.isfile(name):
                return open(name, **options)
            return ChunkStream(iter(first_lines()))

        options = {**self.options, "opener": opened}
        scope = executor_scope()
        with scope.cleanup:
            reader = DelimitedReader(
                scope, self.component, name, self.columns, **options
            )
        with closing(opened(encoding=self.encoding(), newline="")) as stream:
            return "".join(
                stream.readline(LONGEST_LINE) for _ in range(reader.file.lines_read)
            )

    def first_lines(self, uri: str) -> str:
        most = self.options.get("skip", 0) + 2 * HEADER_LINES
        lines = self.lines_of(literal_glob(unquote(uri))).select(
            F.col("value").cast("binary")
        )
        data = b"".join(bytes(row[0]) + b"\n" for row in lines.head(most))
        return data.decode(self.encoding(), "replace")  # The piece will report a fault.


def json_blocks(
    opened: Callable[..., Any],
    chunks: Iterator[str],
    names: Sequence[str],
    notes: PieceNotes,
) -> tuple[Any, Iterator[ParsedRows]]:
    def blocks() -> Iterator[ParsedRows]:
        parsers = reader.parsers(names)
        for block in reader.blocks():
            yield parsed_by_python(reader, parsers, block, names)
        notes["lines"] = reader.source.line - 1

    reader = opened(ChunkStream(re.sub("\r\n?", "\n", it) for it in chunks))
    return reader, blocks()


class SparkJsonReader(SparkText):
    kind = JsonReader
    parsed_blocks = staticmethod(json_blocks)

    def obstacle(self, name: str) -> str:
        if not is_json_lines(name, self.options.get("lines")):
            return (
                "Spark reads JSON Lines; if it has a row on each line, say lines=True"
            )
        return super().obstacle(name)
