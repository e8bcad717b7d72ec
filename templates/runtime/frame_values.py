"""Polars columns that hold just what the Python engine's values do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import polars as pl

from .failure import ROW_ERRORS, explain
from .flow import FlowScope, row_text
from .values import ValueType

# Where a row comes from: its file's number in the flow times the stride, plus its line.
LINE = "#line"
FILE_STRIDE = 2**40
# What Python's `strip` removes; Polars' own idea of a space is narrower.
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))


def dtype_of(kind: ValueType) -> Any:
    if hasattr(kind, "scale"):
        return pl.Decimal(38, kind.scale)
    return {
        "int": pl.Int64,
        "float": pl.Float64,
        "bool": pl.Boolean,
        "date": pl.Date,
        "datetime": pl.Datetime("us"),
    }.get(kind.name, pl.String)


def column_of(values: Sequence[Any], dtype: Any) -> pl.Series:
    """As `pl.Series`, which takes four times as long over decimals and dates."""
    if dtype == pl.Decimal:
        return pl.Series([it if it is None else str(it) for it in values]).cast(dtype)
    if dtype == pl.Date and all(values):
        days = pl.Series(list(map(date.toordinal, values)), dtype=pl.Int32)
        return (days - date(1970, 1, 1).toordinal()).cast(dtype)
    return pl.Series(values, dtype=dtype)


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True).alias(LINE)


def frame_row_text(flow: FlowScope, frame: pl.DataFrame, at: int) -> str:
    """For a message: a row's values, and where it was read."""
    row = frame.row(at, named=True)
    text = row_text(value for name, value in row.items() if name[0] != "#")
    if not row.get(LINE):
        return text
    file, line = divmod(row[LINE], FILE_STRIDE)
    return f"{text} ({flow.origins[file](line)})"


def by_row(
    arguments: pl.DataFrame,
    function: Callable[..., Any],
    dtype: Any,
    stops: bool = False,
) -> tuple[pl.Series, pl.Series]:
    """A function's value, or its error, for each row in turn, or up to the first error."""
    values: list[Any] = []
    errors = {}
    calls = map(function, *(column.to_list() for column in arguments))
    while len(values) < arguments.height:
        try:
            for value in calls:
                values.append(value)  # noqa: PERF402
        except ROW_ERRORS as failure:
            errors[len(values)] = explain(failure)
            values += [None] * (arguments.height - len(values) if stops else 1)
    messages = map(errors.get, range(len(values))) if errors else ()
    return column_of(values, dtype), pl.Series(list(messages), dtype=pl.String)


def by_distinct(
    arguments: pl.DataFrame, function: Callable[..., Any], dtype: Any
) -> tuple[pl.Series, pl.Series]:
    """A function's value, or its error, for each row; equal rows share one call."""
    # As text, so that 0.0 and -0.0 stay apart.
    keys = arguments.cast({pl.Float64: pl.String})
    distinct = keys.with_row_index("#number").unique(keys.columns)
    values, errors = by_row(arguments[distinct["#number"]], function, dtype)
    answers = distinct.drop("#number").with_columns(values.alias("#value"))
    if errors.count():
        answers = answers.with_columns(errors.alias("#error"))
    found = keys.join(
        answers, keys.columns, "left", nulls_equal=True, maintain_order="left"
    )
    return found["#value"], found.get_column(
        "#error", default=pl.Series(dtype=pl.String)
    )


def spread(values: pl.Series, chosen: pl.Series) -> pl.Series:
    """The values at the chosen rows of a longer column, and None elsewhere."""
    if values.len() == chosen.len():
        return values
    at = pl.select(pl.when(chosen).then(chosen.cum_sum().cast(pl.Int64) - 1))
    return values.gather(at.to_series())


def float_texts(values: pl.Expr, kind: ValueType | None = None) -> pl.Expr:
    """As Python or Java writes them, which take an exponent sooner than Polars does."""
    dtype = pl.Float32 if hasattr(kind, "single") else pl.Float64
    write = kind.text if kind else repr
    low, high = (1e-3, 9999999) if hasattr(kind, "style") else (1e-4, 1e15)

    def texts(column: pl.Series) -> pl.Series:
        size = column.abs()
        odd = ((size != 0) & ~size.is_between(low, high)).fill_null(False)
        plain = column.cast(dtype).cast(pl.String)
        if not odd.any():
            return plain
        spelt = pl.Series(list(map(write, column.filter(odd))), dtype=pl.String)
        return plain.zip_with(~odd, spread(spelt, odd))

    return values.map_batches(texts, return_dtype=pl.String)


def rescaled(values: pl.Expr, dtype: pl.Decimal) -> pl.Expr:
    return values.round(dtype.scale, "half_away_from_zero").cast(dtype)


def as_decimal(values: Any) -> pl.Expr:
    """Polars' integers wrap in silence, while its decimals fail."""
    whole = values if isinstance(values, pl.Expr) else pl.lit(values, pl.Int128)
    return whole.cast(pl.Decimal(38, 0))


def checked_int(values: pl.Expr) -> pl.Expr:
    return values.cast(pl.Int128)


def text_slice(texts: pl.Expr, start: int | None, stop: int | None) -> pl.Expr:
    if (start or 0) >= 0 and (stop or 0) >= 0 and max(start or 0, stop or 0) < 2**31:
        length = None if stop is None else max(0, stop - (start or 0))
        return texts.str.slice(start or 0, length)
    size = texts.str.len_chars().cast(pl.Int64)
    first, end = (
        (size + at).clip(0) if at < 0 else size.clip(upper_bound=at)
        for at in (start or 0, 2**40 if stop is None else stop)
    )
    return texts.str.slice(first, (end - first).clip(0))


def is_part_of(parts: pl.Expr, texts: pl.Expr | str) -> pl.Expr:
    whole = pl.lit(texts) if isinstance(texts, str) else texts
    return whole.str.contains(parts, literal=True)
