"""The steps of an expression in which Polars alone might differ from Python.

Each gives Polars' value where that is sure. For other rows it calls the function that
the Python engine uses, so the values and the errors are that engine's.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from .decimals import divide_decimal, fit_decimal
from .failure import JobFailure
from .flow import FlowScope
from .frame_values import by_distinct, by_row, frame_row_text, rescaled, spread
from .numbers import fit_float, fit_int, parse_int
from .values import required

ROW_NUMBER = "#row"


def with_row_numbers(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop(ROW_NUMBER, strict=False).with_row_index(ROW_NUMBER)


class RowErrors:
    """One component's row errors. The first fails the job, unless they are `kept`."""

    def __init__(self, flow: FlowScope, component: str, kept: bool = False) -> None:
        self.flow, self.component, self.kept = flow, component, kept
        self.found = pl.DataFrame(
            schema={ROW_NUMBER: pl.UInt32, "errorMessage": pl.String}
        )

    def __call__(
        self, rows: pl.DataFrame, label: str, when: pl.Expr | None = None
    ) -> Exact:
        return Exact(self, rows, label, pl.lit(True) if when is None else when)

    def add(self, rows: pl.DataFrame, messages: pl.Series) -> None:
        if self.kept:
            self.found = pl.concat(
                [self.found, rows.select(ROW_NUMBER, errorMessage=messages)]
            )
            return
        message = messages[0] + frame_row_text(self.flow, rows, 0)
        raise JobFailure(message, self.component)

    def is_sound(self) -> pl.Expr:
        if self.found.is_empty():
            return pl.lit(True)
        return ~pl.col(ROW_NUMBER).is_in(self.found[ROW_NUMBER].implode())

    def rejects(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.drop("errorCode", "errorMessage", strict=False)
        rows = rows.join(self.found, on=ROW_NUMBER, maintain_order="left")
        return rows.with_columns(errorCode=pl.lit("BAD_VALUE"))


class Exact:
    """Works on the rows for which `when` holds; on others its values mean nothing."""

    def __init__(
        self, errors: RowErrors, rows: pl.DataFrame, label: str, when: pl.Expr
    ) -> None:
        self.errors, self.rows, self.label, self.when = errors, rows, label, when

    def settle(
        self,
        function: Callable[..., Any],
        native: Callable[..., pl.Expr],
        *arguments: Any,
        takes_none: bool = False,
        call: Any = by_distinct,
    ) -> pl.Expr:
        """`native` gives None where it is unsure."""
        names = [f"#{at}" for at in range(len(arguments))]
        given = (it if isinstance(it, pl.Expr) else pl.lit(it) for it in arguments)
        frame = self.rows.with_columns(**dict(zip(names, given)))
        frame = frame.with_columns(native(*map(pl.col, names)).alias("#"))
        values = frame["#"]
        if not values.has_nulls():
            return pl.lit(values)
        wanted = pl.col("#").is_null() & self.when & self.errors.is_sound()
        for name in () if takes_none else names:
            wanted &= pl.col(name).is_not_null()
        unsure = frame.with_columns(wanted.fill_null(False).alias("#"))["#"]
        if not unsure.any():
            return pl.lit(values)
        doubts = frame.filter(unsure)
        if names:
            found, errors = call(doubts.select(names), function, values.dtype)
        else:
            found, errors = call(doubts.select("#"), lambda _: function(), values.dtype)
        if errors.count():
            prefix = f"{self.label}: " if self.label else ""
            self.errors.add(
                doubts.filter(errors.is_not_null()), prefix + errors.drop_nulls()
            )
        return pl.lit(values.fill_null(spread(found, unsure)))

    def python(
        self, function: Callable[..., Any], dtype: Any, *columns: pl.Expr
    ) -> pl.Expr:
        return self.settle(
            function, lambda *_: pl.lit(None, dtype), *columns, takes_none=True
        )

    def each_row(
        self, function: Callable[..., Any], dtype: Any, *columns: pl.Expr
    ) -> pl.Expr:
        """As `python`, for a function that must be called for each row, in order."""
        return self.settle(
            function,
            lambda *_: pl.lit(None, dtype),
            *columns,
            takes_none=True,
            call=partial(by_row, stops=not self.errors.kept),
        )

    def dtype(self, values: Any) -> Any:
        return self.rows.lazy().select(values).collect_schema().dtypes()[0]

    def required(self, values: pl.Expr) -> pl.Expr:
        return self.settle(required, lambda it: it, values, takes_none=True)

    def fit_int(self, values: pl.Expr) -> pl.Expr:
        return self.settle(fit_int, lambda it: it.cast(pl.Int64, strict=False), values)

    def parse_int(self, texts: pl.Expr) -> pl.Expr:
        return self.settle(parse_int, lambda it: it.cast(pl.Int64, strict=False), texts)

    def fit_float(self, values: pl.Expr) -> pl.Expr:
        return self.settle(
            fit_float, lambda it: pl.when(it.is_finite()).then(it), values
        )

    def fit_decimal(self, values: pl.Expr, precision: int, scale: int) -> pl.Expr:
        def native(it: pl.Expr) -> pl.Expr:
            # Far enough inside the limit for a float's error and a carry not to matter.
            small = (
                it.cast(pl.Float64).abs()
                < 0.94 * 10.0 ** (precision - scale) - (not scale) / 2
            )
            return rescaled(pl.when(small).then(it), pl.Decimal(38, scale))

        function = partial(fit_decimal, precision=precision, scale=scale)
        return self.settle(function, native, values)

    def to_float(self, values: pl.Expr) -> pl.Expr:
        def native(it: pl.Expr) -> pl.Expr:  # By text, it is rounded only once.
            exact = it if self.dtype(values) == pl.Int64 else it.cast(pl.String)
            return exact.cast(pl.Float64)

        return self.settle(float, native, values)

    def divide(self, left: Any, right: Any) -> pl.Expr:
        def native(a: pl.Expr, b: pl.Expr) -> pl.Expr:
            a, b = a.cast(pl.Float64), b.cast(pl.Float64)
            # By one number, Polars would multiply with its inverse.
            by = b + pl.int_range(pl.len()).cast(pl.Float64) * 0.0
            sure = (b != 0) & (a.abs() < 2.0**53) & (b.abs() < 2.0**53)
            return pl.when(sure).then(a / by)

        return self.settle(operator.truediv, native, left, right)

    def floor_divide(self, left: Any, right: Any, dtype: Any) -> pl.Expr:
        return self.settle(
            operator.floordiv,
            lambda a, b: (a.cast(pl.Int128) // b).cast(dtype),
            left,
            right,
        )

    def remainder(self, left: Any, right: Any, dtype: Any) -> pl.Expr:
        return self.settle(
            operator.mod, lambda a, b: (a.cast(pl.Int128) % b).cast(dtype), left, right
        )

    def divide_decimal(self, left: pl.Expr, right: Any, scale: int) -> pl.Expr:
        def native(a: pl.Expr, b: pl.Expr) -> pl.Expr:
            """In whole numbers, where they are small enough: (2a + b) // 2b."""
            shifts = [getattr(self.dtype(it), "scale", 0) for it in (left, right)]
            shift = min(scale - shifts[0] + shifts[1], 37)
            top, bottom = (it.to_physical().cast(pl.Int128) for it in (a, b))
            sure = (bottom != 0) & (bottom.cast(pl.Float64).abs() < 1e36)
            sure &= top.cast(pl.Float64).abs() < 10.0 ** (36 - shift) - 1
            top = pl.when(sure).then(top) * pl.lit(10**shift, pl.Int128)
            size = (top.abs() * 2 + bottom.abs()) // (bottom.abs() * 2)
            whole = (size * top.sign() * bottom.sign()).cast(pl.Decimal(38, 0))
            return (whole.cast(pl.String) + f"e-{scale}").cast(pl.Decimal(38, scale))

        return self.settle(partial(divide_decimal, scale=scale), native, left, right)

    def upper(self, texts: pl.Expr) -> pl.Expr:
        return self.settle(
            str.upper, lambda it: only_ascii(it).str.to_uppercase(), texts
        )

    def lower(self, texts: pl.Expr) -> pl.Expr:
        return self.settle(
            str.lower, lambda it: only_ascii(it).str.to_lowercase(), texts
        )

    def replace(self, texts: pl.Expr, old: Any, new: Any) -> pl.Expr:
        def native(it: pl.Expr, *_: pl.Expr) -> pl.Expr:
            if isinstance(old, str) and isinstance(new, str) and old:
                return it.str.replace_all(old, new, literal=True)
            return pl.lit(None, pl.String)

        return self.settle(str.replace, native, texts, old, new)


def only_ascii(texts: pl.Expr) -> pl.Expr:
    return pl.when(texts.str.len_bytes() == texts.str.len_chars()).then(texts)


def not_nan(values: Any) -> Any:
    """Polars puts NaN in order with the numbers, which Python doesn't."""

    def checked(column: pl.Series) -> pl.Series:
        if column.is_nan().any():
            raise OverflowError
        return column

    if not isinstance(values, pl.Expr):
        return values
    return values.map_batches(checked, return_dtype=pl.Float64)
