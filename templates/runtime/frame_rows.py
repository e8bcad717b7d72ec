"""Taking a frame's rows one by one, and making frames of what comes of them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from .flow import FlowScope
from .frame_values import LINE, column_of, frame_row_text


def rows_in_turn(flow: FlowScope, frame: pl.DataFrame, *names: str) -> Iterator[Any]:
    """Each row's position, then these columns."""

    def batches() -> Iterator[Any]:
        # How far the iterator has come tells the failing row, at no cost per row.
        cursor: Any = iter(range(frame.height))
        flow.describe_row = lambda: frame_row_text(
            flow, frame, ~cursor.__length_hint__()
        )
        for part in frame.iter_slices(10_000):
            yield zip(
                islice(cursor, part.height), *(part[it].to_list() for it in names)
            )
            flow.flush()
        flow.describe_row = str

    return chain.from_iterable(batches())


def frame_from(
    frame: pl.DataFrame,
    rows: list[Any],
    copied: dict[str, str],
    made: dict[str, Any],
) -> pl.DataFrame:
    """Each row has the position in `frame` that it copies from, then the `made` values."""
    columns = ([row[at] for row in rows] for at in range(1 + len(made)))
    places = pl.Series(next(columns), dtype=pl.UInt32)
    return pl.DataFrame(
        [frame[old].gather(places).alias(new) for new, old in copied.items()]
        + [column_of(next(columns), dtype).alias(name) for name, dtype in made.items()]
        + [frame[LINE].gather(places)]
    )
