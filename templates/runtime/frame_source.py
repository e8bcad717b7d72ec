"""Readers as sources of data frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from .column_parser import ColumnParser
from .frame_relational import frame_of
from .frame_values import FILE_STRIDE, LINE, column_of, dtype_of
from .table_reader import BadRow, Block, TableReader
from .values import ValueType

FRAME_ROWS = 100_000
# The good ones of some rows, and the bad.
FramePart = tuple[pl.DataFrame, list[BadRow]]


class FrameSource:
    columns: dict[str, ValueType]

    def frames(self, *names: str) -> Iterator[pl.DataFrame]:
        """The named columns and LINE, a block at a time. A bad row fails the job."""
        return (frame for frame, _ in self.frame_blocks(names, False))

    def frames_and_rejects(
        self, *names: str
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        raw = dict.fromkeys([*self.columns, "errorCode", "errorMessage"], pl.String)
        for frame, rejects in self.frame_blocks(names, True):
            yield frame, frame_of(rejects, {**raw, "errorLine": pl.Int64})

    def frame_blocks(
        self, names: Sequence[str], rejects: bool
    ) -> Iterator[tuple[pl.DataFrame, list[Any]]]:
        """At least one, so that an empty input still gives a frame with its columns."""
        raise NotImplementedError


def numbered_origin(reader: TableReader) -> pl.Expr:
    origins = reader.flow.origins
    origins.append(reader.place)
    return pl.col(LINE) + (len(origins) - 1) * FILE_STRIDE


def parsed_frame(
    reader: TableReader,
    parsers: dict[str, ColumnParser],
    block: Block,
    names: Sequence[str],
) -> FramePart:
    """The named columns and LINE, as the Python engine reads them, and the bad rows."""
    fields, lines, bad_rows = block
    values, bad = reader.parse_block(parsers, fields, lines)
    columns = [*(values[name] for name in names), lines]
    if bad:
        kept = [at for at in range(len(lines)) if at not in bad]
        columns = [[column[at] for at in kept] for column in columns]
    schema = {
        name: pl.String if parsers[name].as_text else dtype_of(parsers[name].kind)
        for name in names
    } | {LINE: pl.Int64}
    frame = pl.DataFrame(dict(zip(schema, map(column_of, columns, schema.values()))))
    return frame, sorted([*bad_rows, *bad.values()])


class AsFrames(FrameSource):
    """Gathers the rows of a reader that knows nothing of frames."""

    def __init__(self, reader: TableReader) -> None:
        self.reader, self.columns = reader, reader.columns

    def frame_blocks(
        self, names: Sequence[str], rejects: bool
    ) -> Iterator[tuple[pl.DataFrame, list[Any]]]:
        reader, parsers = self.reader, self.reader.parsers(names)
        parts = (parsed_frame(reader, parsers, it, names) for it in reader.blocks())
        return large_frames(reader, parts, names, rejects)


def large_frames(
    reader: TableReader, parts: Iterable[FramePart], names: Sequence[str], rejects: bool
) -> Iterator[tuple[pl.DataFrame, list[Any]]]:
    """Small parts are put together, as each frame has a cost of its own."""
    origin = numbered_origin(reader)
    nothing: Block = ([()] * len(reader.columns), (), [])
    last = parsed_frame(reader, reader.parsers(names), nothing, names)
    refused: list[Any] = []
    frames, height = [], 0
    for part in chain(parts, [last]):
        frame, bad_rows = part
        reader.row_count += frame.height + len(bad_rows)
        if bad_rows and not rejects:
            raise reader.failure(bad_rows[0])
        frames.append(frame)
        refused += map(reader.reject, bad_rows)
        height += frame.height + len(bad_rows)
        if part is last or height >= max(FRAME_ROWS, reader.flow.longest_lookup):
            yield pl.concat(frames, rechunk=True).select(*names, origin), refused
            frames, refused, height = [], [], 0
            reader.flow.flush()
