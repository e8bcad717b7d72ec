"""Any number of rows as data frames of a bounded size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import polars as pl

from .flow import FlowScope
from .frame_relational import frame_of
from .frame_source import FRAME_ROWS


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
