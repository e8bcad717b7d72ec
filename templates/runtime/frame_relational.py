"""The relational operators on data frames, with the Python engine's order of rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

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
    frame, names = keyed(frame, [pl.col(column) for column in keys.values()])
    # A key is its first row's, so that 0.0 and -0.0 keep their sign.
    shown = {name: pl.col(column).first() for name, column in keys.items()} | figures
    groups = frame.group_by(names, maintain_order=True)
    return with_no_lines(groups.agg(it.alias(k) for k, it in shown.items()).drop(names))


def join_lookup(
    component: str,
    alias: str,
    rows: pl.DataFrame,
    lookup: pl.DataFrame,
    keys: Sequence[tuple[pl.Expr, pl.Expr]],
    match: str = "unique",
) -> pl.DataFrame:
    """A left join in the rows' order. The column MATCHED says which rows found one."""
    rows, names = keyed(rows.drop(MATCHED, strict=False), [key for key, _ in keys])
    lookup = keyed(lookup, [key for _, key in keys])[0].drop_nulls(names)
    lookup = lookup.with_columns(pl.lit(True).alias(MATCHED))
    if match != "all":
        lookup = lookup.reverse() if match == "last" else lookup
        kept = first_of_each(lookup, [pl.col(name) for name in names])
        if match == "unique" and not kept.all():
            twice = lookup.filter(~kept).select(names).row(0)
            raise duplicate_key(component, alias, twice)
        lookup = lookup.filter(kept)
    order = "left_right" if match == "all" else "left"
    joined = rows.join(lookup, on=names, how="left", maintain_order=order)  # type: ignore[arg-type]
    return joined.drop(names).with_columns(pl.col(MATCHED).is_not_null())


def require_summable(values: pl.Series) -> None:
    """Polars lets a sum of decimals wrap around."""
    if values.to_physical().cast(pl.Float64).abs().sum() >= 9e37:
        raise OverflowError


def first_extreme(values: pl.Expr, extreme: pl.Expr) -> pl.Expr:
    """Of 0.0 and -0.0, Python's `min` and `max` keep the first."""
    return values.filter(values == extreme).first()
