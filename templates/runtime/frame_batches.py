"""Any number of rows as data frames of a bounded size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any

import polars as pl

from .flow import FlowScope
from .frame_relational import frame_of, with_no_lines
from .frame_source import FRAME_ROWS
from .spooled_rows import gathered_batches


def frames_of(
    flow: FlowScope, rows: Iterable[Any], schema: dict[str, Any]
) -> Iterator[pl.DataFrame]:
    """At least one, so that no rows still give a frame with the columns."""
    pending, size = iter(rows), max(FRAME_ROWS, flow.longest_lookup)
    height = size
    while height == size:
        frame = frame_of(list(islice(pending, size)), schema)
        height = frame.height
        yield frame
        flow.flush()


def gathered_frames(
    flow: FlowScope, key: str, schema: dict[str, Any]
) -> Iterator[pl.DataFrame]:
    """Small passes are put together, as each frame has a cost of its own."""
    pending: list[Any] = []
    height = 0
    for batch in gathered_batches(flow, key):
        pending.append(batch)
        height += len(batch)
        if height >= max(FRAME_ROWS, flow.longest_lookup):
            yield as_one_frame(pending, schema)
            flow.flush()
            pending, height = [], 0
    yield as_one_frame(pending, schema)


def as_one_frame(batches: list[Any], schema: dict[str, Any]) -> pl.DataFrame:
    """Each batch is a frame or a list of rows."""
    frames = [frame_of([], schema)]
    for kind, alike in groupby(batches, type):
        if kind is list:
            frames.append(frame_of(list(chain.from_iterable(alike)), schema))
        else:
            frames += map(with_no_lines, alike)
    return pl.concat(frames)
