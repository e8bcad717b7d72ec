"""Any number of rows as data frames of a bounded size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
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
    frames, height = [frame_of([], schema)], 0
    for batch in gathered_batches(flow, key):
        is_listed = isinstance(batch, list)
        frames.append(frame_of(batch, schema) if is_listed else with_no_lines(batch))
        height += len(batch)
        if height >= max(FRAME_ROWS, flow.longest_lookup):
            yield pl.concat(frames)
            flow.flush()
            del frames[1:]
            height = 0
    yield pl.concat(frames)
