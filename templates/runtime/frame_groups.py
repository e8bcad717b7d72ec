"""Aggregates of data frames, with groups in first-seen order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from .frame_relational import with_no_lines


def grouped(
    frame: pl.DataFrame,
    keys: dict[str, str],
    figures: dict[str, pl.Expr],
    wide: Sequence[str] = (),
) -> pl.DataFrame:
    """`keys` gives the frame's column for each key's name. `wide` ones may overflow."""
    for name in wide:
        require_summable(frame[name])
    if not keys:
        return with_no_lines(frame.select(it.alias(k) for k, it in figures.items()))
    by = [pl.col(column).alias(f"#key {at}") for at, column in enumerate(keys.values())]
    # A float key is its first row's, so that 0.0 and -0.0 keep their sign.
    floats = {
        k: pl.col(it).first() for k, it in keys.items() if frame[it].dtype.is_float()
    }
    groups = frame.group_by(by, maintain_order=True)
    found = groups.agg(it.alias(name) for name, it in (floats | figures).items())
    names = {f"#key {at}": name for at, name in enumerate(keys) if name not in floats}
    return with_no_lines(found.rename(names).select(*keys, *figures))


class GroupedInParts:
    """Groups each frame as it comes, and `merges` the figures of those groups."""

    def __init__(
        self,
        keys: dict[str, str],
        figures: dict[str, pl.Expr],
        merges: dict[str, pl.Expr],
        wide: Sequence[str] = (),
    ) -> None:
        self.keys, self.figures, self.merges, self.wide = keys, figures, merges, wide
        self.parts: list[pl.DataFrame] = []
        self.holds_rows = False  # If the first frame's groups are nearly as many.

    def add(self, rows: pl.DataFrame) -> None:
        if not self.holds_rows:
            groups = grouped(rows, self.keys, self.figures, self.wide)
            self.holds_rows = not self.parts and groups.height > rows.height / 2
        self.parts.append(rows if self.holds_rows else groups)

    def merged(self) -> pl.DataFrame:
        whole = pl.concat(self.parts)
        if self.holds_rows:
            return grouped(whole, self.keys, self.figures, self.wide)
        wide = [it for it in self.merges if self.wide and whole[it].dtype.is_decimal()]
        return grouped(whole, {name: name for name in self.keys}, self.merges, wide)


def require_summable(values: pl.Series) -> None:
    """Polars lets a sum of decimals wrap around."""
    units: Any = values.to_physical()
    if max(units.max() or 0, -(units.min() or 0)) * len(units) < 9e37:
        return
    if units.cast(pl.Float64).abs().sum() >= 9e37:
        raise OverflowError


def first_extreme(values: pl.Expr, extreme: pl.Expr) -> pl.Expr:
    """Of 0.0 and -0.0, Python's `min` and `max` keep the first."""
    return values.filter(values == extreme).first()
