"""Reading and writing dates in Polars, by the patterns that hold only plain numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from .date_patterns import date_pattern
from .frame_values import dtype_of
from .values import ValueType

# Each field as Polars spells it, and its digits. Polars alone would take a 60th second.
NATIVE_DATE_FIELDS = {
    "yyyy": ("%Y", "[0-9]{4}"),
    "MM": ("%m", "[0-9]{2}"),
    "dd": ("%d", "[0-9]{2}"),
    "HH": ("%H", "[0-9]{2}"),
    "mm": ("%M", "[0-9]{2}"),
    "ss": ("%S", "[0-5][0-9]"),
    "SSS": ("%3f", "[0-9]{3}"),
}


def strftime_of(pattern: Any) -> str | None:
    """A `DatePattern` as Polars spells it."""
    if any(field and field not in NATIVE_DATE_FIELDS for field, _ in pattern.parts):
        return None
    return "".join(
        NATIVE_DATE_FIELDS[field][0] if field else text.replace("%", "%%")
        for field, text in pattern.parts
    )


def native_moments(texts: pl.Expr, kind: ValueType, as_text: bool) -> pl.Expr:
    """The dates or datetimes that Polars is sure of, and None for the rest."""
    dtype = dtype_of(kind)
    if pattern := getattr(kind, "pattern", None):
        return patterned_moments(texts, pattern, dtype, as_text)
    spelling, shape = "%Y-%m-%d", "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    if dtype != pl.Date:
        texts = texts.str.replace(" ", "T", literal=True)
        spelling += "T%H:%M:%S%.f"
        shape += "T[0-9]{2}:[0-9]{2}:[0-5][0-9]" + r"(?:\.[0-9]{1,6})?" * (not as_text)
    return shaped_moments(texts, spelling, shape, dtype, as_text)


def patterned_moments(
    texts: pl.Expr, pattern: Any, dtype: Any, as_text: bool = False
) -> pl.Expr:
    parts: Sequence[tuple[str, str]] = pattern.parts
    used = sorted(field for field, _ in parts if field)
    lengths = (3,) if dtype == pl.Date else (3, 5, 6, 7)
    is_whole = used in [sorted([*NATIVE_DATE_FIELDS][:it]) for it in lengths]
    if not is_whole or any(text.isdigit() for _, text in parts):
        return pl.lit(None, pl.String if as_text else dtype)
    shape = "".join(
        NATIVE_DATE_FIELDS[field][1] if field else pl.escape_regex(text)
        for field, text in parts
    )
    return shaped_moments(texts, strftime_of(pattern), shape, dtype, as_text)


def shaped_moments(
    texts: pl.Expr, spelling: str | None, shape: str, dtype: Any, as_text: bool
) -> pl.Expr:
    def checked(values: pl.Series) -> pl.Series:  # Python has no year 0.
        return values.set(values < pl.select(pl.date(1, 1, 1).cast(dtype)).item(), None)

    shaped = pl.when(texts.str.contains(f"^{shape}$")).then(texts)
    values = shaped.str.strptime(dtype, spelling, strict=False, cache=False)
    values = values.map_batches(checked, dtype, is_elementwise=True)
    return pl.when(values.is_not_null()).then(texts) if as_text else values


def moment_texts(moments: pl.Expr, spelling: str) -> pl.Expr:
    def texts(column: pl.Series) -> pl.Series:
        days: Any = column.to_physical()
        if column.dtype != pl.Date or not column.count():
            return formatted(column)
        first, last = days.min(), days.max()
        if last - first > len(days) // 2:
            return formatted(column)
        calendar = pl.int_range(first, last + 1, eager=True).cast(pl.Date)
        return formatted(calendar).gather(days - first)

    def formatted(column: pl.Series) -> pl.Series:
        return column.cast(pl.Datetime("us")).dt.strftime(spelling)

    return moments.map_batches(texts, pl.String)


def natively_formatted(pattern: Any) -> Callable[..., pl.Expr]:
    """For `Exact.settle`. A pattern that is text is a literal, and has been checked."""
    spelling = isinstance(pattern, str) and strftime_of(date_pattern(pattern))
    if not spelling:
        return lambda *_: pl.lit(None, pl.String)
    return lambda moments, _: moment_texts(moments, spelling)


def natively_parsed(pattern: Any, dtype: Any) -> Callable[..., pl.Expr]:
    if not isinstance(pattern, str):
        return lambda *_: pl.lit(None, dtype)
    return lambda texts, _: patterned_moments(texts, date_pattern(pattern), dtype)
