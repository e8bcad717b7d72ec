"""Turning a frame's texts into values.

Polars takes those that it is sure to read as the Python engine does. The others go to
that engine's own code, once for each distinct text.
"""

from __future__ import annotations

import polars as pl

from .column_parser import ColumnParser
from .frame_dates import native_moments
from .frame_values import LINE, column_of, dtype_of, spread
from .table_reader import BadRow

MOST_LISTED_TEXTS = 20_000


class FrameParser:
    """For one column. Dates and booleans are few, and quicker to look up than to read."""

    def __init__(self, name: str, parser: ColumnParser) -> None:
        self.name, self.parser = name, parser
        self.native = native_values(name, parser).alias(name)
        self.lists_texts = parser.kind.name in ("date", "bool")
        self.texts = pl.Series(name, [], pl.String)
        self.values = self.texts.to_frame().with_columns(self.native).to_series()
        self.attempt = self.native
        if self.lists_texts:
            self.attempt = pl.lit(None, self.values.dtype).alias(name)

    def settled(self, texts: pl.Series) -> pl.Series:
        """The values of texts for which `attempt` gave None."""
        distinct = texts.unique()
        self.lists_texts &= len(self.texts) + len(distinct) <= MOST_LISTED_TEXTS
        values = distinct.to_frame().with_columns(self.native).to_series()
        unsure = values.is_null()
        parsed = self.parser.parse_all(distinct.filter(unsure).to_list())
        values = values.fill_null(spread(column_of(parsed, values.dtype), unsure))
        if not self.lists_texts:
            self.attempt = self.native
        elif values.count():
            self.add_known(distinct.filter(values.is_not_null()), values.drop_nulls())
        return values.gather(texts.cast(pl.Enum(distinct)).to_physical())

    def add_known(self, texts: pl.Series, values: pl.Series) -> None:
        self.texts = pl.concat([self.texts, texts], rechunk=True)
        self.values = pl.concat([self.values, values], rechunk=True)
        places = pl.col(self.name).cast(pl.Enum(self.texts), strict=False)
        self.attempt = pl.lit(self.values).gather(places.to_physical())


def typed_frame(
    texts: pl.DataFrame, parsers: list[FrameParser]
) -> tuple[pl.DataFrame, list[BadRow]]:
    """The good rows, with these columns as values, and the bad rows."""
    frame = texts.with_columns(it.attempt for it in parsers)
    bad: dict[int, BadRow] = {}
    settled = []
    for it in parsers:
        column, values = texts[it.name], frame[it.name]
        if it.parser.kind.name == "str" or not values.has_nulls():
            continue
        unsure = values.is_null()
        if it.parser.kind.optional and not (unsure := unsure & (column != "")).any():
            continue
        settled.append(
            values.fill_null(spread(it.settled(column.filter(unsure)), unsure))
        )
        if faults := it.parser.faults:
            faulty = texts.filter(unsure).filter(pl.col(it.name).is_in(list(faults)))
            for row, text in zip(faulty.iter_rows(), faulty[it.name]):
                message = f"{it.name}: {faults[text]}"
                bad.setdefault(row[-1], BadRow(row[-1], row[:-1], "BAD_VALUE", message))
    frame = frame.with_columns(settled)
    if bad:
        frame = frame.filter(~pl.col(LINE).is_in(list(bad)))
    return frame, list(bad.values())


def native_values(name: str, parser: ColumnParser) -> pl.Expr:
    """The values that Polars is sure of, and None for the rest."""
    kind, texts = parser.kind, pl.col(name)
    dtype = pl.String if parser.as_text else dtype_of(kind)
    if kind.name == "str":
        return pl.when(texts != "").then(texts) if kind.optional else texts
    if kind.name in ("date", "datetime"):
        return native_moments(texts, kind, parser.as_text)
    if not kind.numeric:
        return pl.lit(None, dtype)
    if marks := parser.respell:
        texts = native_respelling(texts, marks.decimal_mark, marks.groups)
    values = texts.cast(dtype, strict=False)
    if kind.name == "int":
        return values
    scale = getattr(kind, "scale", 100)
    digits = getattr(kind, "precision", 200) - scale
    if hasattr(kind, "single"):
        values, digits = values.cast(pl.Float32).cast(dtype), 38
    whole = f"[0-9]{{1,{digits}}}" if digits else "0"
    fraction = rf"(?:\.[0-9]{{1,{scale}}})?" if scale else ""
    return pl.when(texts.str.contains(f"^-?{whole}{fraction}$")).then(values)


def native_respelling(texts: pl.Expr, decimal_mark: str, groups: str) -> pl.Expr:
    mark, group = pl.escape_regex(decimal_mark), pl.escape_regex(groups[:1])
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|" if groups else ""
    sound = texts.str.contains(f"^-?(?:{grouped}[0-9]+)(?:{mark}[0-9]+)?$")
    plain = texts.str.replace_all(groups[0], "", literal=True) if groups else texts
    return pl.when(sound).then(plain.str.replace(decimal_mark, ".", literal=True))
