"""The relational operators on data frames, with the Python engine's order of rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from .flow import FlowScope
from .frame_values import LINE
from .relational import duplicate_key

MATCHED = "#matched"


def frame_of(rows: Sequence[Any], schema: dict[str, Any]) -> pl.DataFrame:
    return with_no_lines(pl.DataFrame(rows, schema, orient="row"))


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
    frame, names = keyed(frame, keys)
    return frame.sort(
        names, descending=descending, nulls_last=descending, maintain_order=True
    ).drop(names)


def first_of_each(frame: pl.DataFrame, keys: Sequence[pl.Expr]) -> pl.Series:
    frame, names = keyed(frame, keys)
    key = pl.struct(names) if names[1:] else pl.col(names[0])
    return frame.select(key.is_first_distinct()).to_series()


def grouped(
    frame: pl.DataFrame, keys: dict[str, str], figures: dict[str, pl.Expr]
) -> pl.DataFrame:
    """`keys` gives the frame's column for each key's name."""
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
        flow.longest_lookup = max(flow.longest_lookup, rows.height)

    def join(self, rows: pl.DataFrame, keys: Sequence[pl.Expr]) -> pl.DataFrame:
        """A left join in the rows' order. MATCHED says which rows found one."""
        rows, names = keyed(rows.drop(MATCHED, strict=False), keys)
        joined = rows.join(
            self.rows,
            on=names,
            how="left",
            maintain_order=self.order,
            nulls_equal=self.matches_none,
        )
        return joined.drop(names).with_columns(pl.col(MATCHED).is_not_null())


def require_summable(values: pl.Series) -> None:
    """Polars lets a sum of decimals wrap around."""
    if values.to_physical().cast(pl.Float64).abs().sum() >= 9e37:
        raise OverflowError


def first_extreme(values: pl.Expr, extreme: pl.Expr) -> pl.Expr:
    """Of 0.0 and -0.0, Python's `min` and `max` keep the first."""
    return values.filter(values == extreme).first()
