"""Delimited and JSON Lines files on Spark, cut into pieces at line ends.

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


def joined_lines(batches: Iterator[Any]) -> Iterator[bytes]:
    for batch in batches:
        lines = pa.ListArray.from_arrays([0, len(batch)], batch.column(2))
        yield pc.binary_join(lines, pa.scalar(b"\n"))[0].as_py() + b"\n"


def lines_between(path: str, start: int, end: int) -> Iterator[bytes]:
    """Those that begin after `start`, or at 0, and not after `end`."""
    with open(path, "rb") as file:
        if file.seek(start):
            file.readline()
        while (left := end - file.tell()) >= 0 and (
            data := file.read(min(left, 1 << 20)) + file.readline()
        ):
            yield data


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

    def from_lines(self, batches: Iterator[Any]) -> Iterator[Any]:
        for (uri, start), parts in groupby(by_piece(batches), lambda it: it[0]):
            yield from self.noted(uri, start, joined_lines(it for _, it in parts))

    def from_ranges(
        self, ranges: Sequence[tuple[str, str, int, int]], batches: Iterator[Any]
    ) -> Iterator[Any]:
        for number in (it for batch in batches for it in batch[0].to_pylist()):
            uri, path, start, end = ranges[number]
            yield from self.noted(uri, start, lines_between(path, start, end))

    def noted(self, uri: str, start: int, data: Iterator[bytes]) -> Iterator[Any]:
        number = self.files[uri][0]
        notes = {
            "file": number,
            "start": start,
            "rows": 0,
            "piece": f"{number} {start}",
        }
        encoding = codecs.lookup(self.encoding).name.removesuffix("-sig")
        try:
            yield from self.piece(
                uri, start, (it.decode(encoding) for it in data), notes
            )
        except JobFailure as failure:
            notes["fault"] = str(failure)
            notes["is_certain"] = isinstance(failure.__cause__, (UnicodeError, OSError))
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
        self.is_ordered = bool(self.path) and not any(
            map(PACKED_ENDINGS.search, names.values())
        )
        return self.by_ranges(output) if self.is_ordered else self.by_lines(output)

    def by_ranges(self, output: PieceOutput) -> tuple[DataFrame, Callable[..., Any]]:
        """Executors open a plain path themselves, which spares each line a trip through Java."""
        spark = self.flow.spark
        step = max(int(spark.conf.get("spark.tjc.file.pieceBytes", "") or 32 << 20), 1)
        ranges: list[Any] = []
        for uri, name in self.file_names().items():
            starts = range(0, 1 if self.is_whole else self.files[uri], step)
            ends, path = [*starts[1:], FILE_ORDER], os.path.realpath(name)
            ranges += [(uri, path, *it) for it in zip(starts, ends)]
        tasks = min(len(ranges), sum(self.files.values()) // step + 1)
        heads = self.heads([uri for uri, _, start, _ in ranges if start == step])
        parse = partial(TextParser(self, heads, output).from_ranges, ranges)
        return spark.range(0, len(ranges), 1, tasks), parse

    def by_lines(self, output: PieceOutput) -> tuple[DataFrame, Callable[..., Any]]:
        names, start = self.file_names(), F.col("_metadata.file_block_start")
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
            return frame, TextParser(self, {}, output).from_lines
        # If Spark cuts any other file, that piece asks for a new start.
        may_be_cut = [
            uri
            for uri, size in self.files.items()
            if (size > 1 << 20 or len(names) < 10)
            and not PACKED_ENDINGS.search(names[uri])
        ]
        return frame, TextParser(self, self.heads(may_be_cut), output).from_lines

    def heads(self, uris: list[str]) -> dict[str, str]:
        return dict.fromkeys(uris, "")

    def check_cut(self, piece: PieceNotes, following: PieceNotes | None) -> None:
        is_odd = "fault" in piece and not piece["is_certain"]
        if (
            following
        ):  # The lines to skip, or the rows' places in the order, may run on.
            is_odd |= not piece["start"] and piece.get(
                "lines", FILE_ORDER
            ) <= self.options.get("skip", 0)
            is_odd |= piece["rows"] > 2 * (following["start"] - piece["start"])
        if is_odd and (following or piece["start"]):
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

    def heads(self, uris: list[str]) -> dict[str, str]:
        names = map(self.file_names().get, uris)
        with ThreadPoolExecutor(8) as threads:
            return dict(zip(uris, threads.map(self.head_of, uris, names)))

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
