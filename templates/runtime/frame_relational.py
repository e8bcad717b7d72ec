"""The relational operators on data frames, with the Python engine's order of rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from .flow import FlowScope
from .frame_values import LINE, column_of
from .relational import duplicate_key

MATCHED = "#matched"


def frame_of(rows: Iterable[Any], schema: dict[str, Any]) -> pl.DataFrame:
    rows = list(rows)
    columns = {
        name: column_of([row[at] for row in rows], dtype)
        for at, (name, dtype) in enumerate(schema.items())
    }
    return pl.DataFrame(columns | {LINE: column_of([None] * len(rows), pl.Int64)})


def with_no_lines(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.lit(None, pl.Int64).alias(LINE))


def keyed(
    frame: pl.DataFrame, keys: Sequence[pl.Expr]
) -> tuple[pl.DataFrame, list[str]]:
    names = [f"#key {at}" for at in range(len(keys))]
    return frame.with_columns(**dict(zip(names, keys))), names


def sorted_frame(
    frame: pl.DataFrame, keys: Sequence[pl.Expr], descending: list[bool]
) -> pl.DataFrame:
    frame, names = keyed(frame.rechunk(), keys)
    ranks = packed_ranks(frame[names], descending)
    if ranks is not None:
        return frame.drop(names)[ranks.sort() % frame.height]
    return frame.sort(
        names, descending=descending, nulls_last=descending, maintain_order=True
    ).drop(names)


def packed_ranks(keys: pl.DataFrame, descending: list[bool]) -> pl.Series | None:
    """Each row's keys and position as the digits of one int, if they fit in it."""
    packed, size = pl.int_range(keys.height), keys.height
    for key, is_descending in reversed(list(zip(keys, descending))):
        units: Any = key.to_physical()
        if not units.dtype.is_integer() or not units.count():
            return None
        least, span = units.min(), units.max() - units.min() + 1
        if size * (span + 1) >= 2**63:
            return None
        offset = pl.col(key.name).to_physical() - pl.lit(least, units.dtype)
        rank = (offset.cast(pl.Int64) + 1).fill_null(0)
        packed += (span - rank if is_descending else rank) * pl.lit(size, pl.Int64)
        size *= span + 1
    return keys.select(packed).to_series()


def first_of_each(frame: pl.DataFrame, keys: Sequence[pl.Expr]) -> pl.Series:
    frame, names = keyed(frame, keys)
    key = pl.struct(names) if names[1:] else pl.col(names[0])
    return frame.select(key.is_first_distinct()).to_series()


class FrameLookup:
    def __init__(
        self,
        flow: FlowScope,
        alias: str,
        rows: pl.DataFrame,
        keys: Sequence[pl.Expr],
        match: str = "unique",
        matches_none: bool = False,
    ) -> None:
        rows, names = keyed(rows, keys)
        rows = rows if matches_none else rows.drop_nulls(names)
        rows = rows.with_columns(pl.lit(True).alias(MATCHED))
        if match != "all":
            rows = rows.reverse() if match == "last" else rows
            kept = first_of_each(rows, [pl.col(name) for name in names])
            if match == "unique" and not kept.all():
                twice = rows.filter(~kept).select(names).row(0)
                raise duplicate_key(flow.run.component, alias, twice)
            rows = rows.filter(kept)
        self.rows, self.matches_none = rows.rechunk(), matches_none
        self.order: Any = "left_right" if match == "all" else "left"
        self.places: pl.Series | None = None
        if match != "all" and not names[1:]:
            self.list_places(self.rows[names[0]])
        if self.places is None:
            flow.longest_lookup = max(flow.longest_lookup, rows.height)

    def list_places(self, keys: Any) -> None:
        """Whole numbers that lie close together need no hashing."""
        if keys.dtype == pl.Int64 and len(keys) == keys.count() > 0:
            self.span = keys.min(), keys.max()
            size = self.span[1] - self.span[0] + 1
            if size <= 4 * len(keys) + 1000:
                places = pl.repeat(None, int(size), dtype=pl.UInt32, eager=True)
                numbers = pl.int_range(len(keys), dtype=pl.UInt32, eager=True)
                self.places = places.scatter(keys - self.span[0], numbers)

    def join(self, rows: pl.DataFrame, keys: Sequence[pl.Expr]) -> pl.DataFrame:
        """A left join in the rows' order. MATCHED says which rows found one."""
        rows, names = keyed(rows.drop(MATCHED, strict=False), keys)
        if self.places is None:
            joined = rows.join(
                self.rows,
                on=names,
                how="left",
                maintain_order=self.order,
                nulls_equal=self.matches_none,
            )
        else:
            key = pl.col(names[0])
            offsets = pl.when(key.is_between(*self.span)).then(key - self.span[0])
            places = self.places.gather(rows.select(offsets).to_series())
            joined = rows.hstack([it.gather(places) for it in self.rows.drop(names)])
        return joined.drop(names).with_columns(pl.col(MATCHED).is_not_null())
