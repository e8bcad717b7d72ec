"""The reshaping components' steps on a data frame.

Those that `Exact.settle` takes give None where only the Python function can tell.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import polars as pl

from .column_parser import ColumnParser
from .deviation import RunningDeviation
from .frame_parser import native_values
from .values import ValueType


def natively_read(kind: ValueType) -> Callable[..., pl.Expr]:
    parser = ColumnParser(kind, False, None, 0)
    return lambda texts, *_: native_values(texts.meta.output_name(), parser)


def natively_split(separator: str, wanted: int) -> Callable[..., pl.Expr]:
    def native(texts: pl.Expr, _: pl.Expr) -> pl.Expr:
        pieces = texts.str.split(separator)
        return pl.when(pieces.list.len() == wanted).then(pieces)

    return native


def left_to_python(dtype: Any) -> Callable[..., pl.Expr]:
    return lambda *_: pl.lit(None, dtype)


def group_deviation(numbers: pl.Expr) -> pl.Expr:
    def of_group(group: pl.Series) -> pl.Series:
        return pl.Series([RunningDeviation(group).std_dev()], dtype=pl.Float64)

    return numbers.map_batches(of_group, return_dtype=pl.Float64).first()


def natively_short(values: pl.Expr, most: pl.Expr) -> pl.Expr:
    return pl.when(values.cast(pl.String).str.len_chars() <= most).then(values)


def natively_laid_out(shortest: int, longest: int | None) -> Callable[..., pl.Expr]:
    def native(texts: pl.Expr) -> pl.Expr:
        fits = texts.str.len_chars().is_between(shortest, longest or 2**31)
        return pl.when(fits).then(texts)

    return native
