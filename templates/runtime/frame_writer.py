"""Writing a data frame, with the bytes that the Python engine would write."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from .delimited_dialects import DialectWriter
from .delimited_writer import DelimitedWriter
from .frame_dates import moment_texts, strftime_of
from .frame_values import by_distinct, float_texts, spread
from .values import ValueType


class FrameWriter(DelimitedWriter):
    def add_frame(self, frame: pl.DataFrame) -> None:
        for part in written_parts(frame, self.columns):
            self.write_fields(part)
            self.row_count += part.height

    def write_fields(self, fields: pl.DataFrame) -> None:
        if self.separator not in ",;|\t":  # Polars never quotes a number.
            rows = fields.cast(pl.String).fill_null("").iter_rows()
            text = self.quoted_lines(list(chain.from_iterable(rows)))
            self.file.write(self.encode(text))
            return
        if fields.width == 1:  # Polars quotes "", and writes nothing for None.
            fields = fields.cast(pl.String).fill_null("")
        data = io.BytesIO()
        fields.write_csv(
            data,
            include_header=False,
            separator=self.separator,
            quote_style="necessary" if self.quotes else "never",
        )
        if self.encoding.lower() in ("utf-8", "utf8"):
            self.file.write(data.getvalue())
        else:
            self.file.write(self.encode(data.getvalue().decode()))


class FrameDialectWriter(DialectWriter):
    def add_frame(self, frame: pl.DataFrame) -> None:
        for part in written_parts(frame, self.columns):
            texts: list[Any] = part.cast(pl.String).fill_null("").get_columns()
            self.write_columns(texts)
            self.row_count += part.height

    def lines_of(self, columns: list[Any]) -> list[str]:
        if isinstance(columns[0], list):  # Rows that were added one by one.
            return super().lines_of(columns)
        fields = pl.DataFrame(list(map(self.field_texts, columns)))
        lines = fields.select(pl.concat_str(pl.all(), separator=self.separator))[:, 0]
        if fields.width == 1 and self.quoting == "needed":  # An empty line is no row.
            lines = lines.replace("", 2 * self.quote)
        return lines.to_list()

    def field_texts(self, texts: pl.Series) -> pl.Series:
        """Only a text that holds a mark is left to Python."""
        name = texts.name
        if self.respell and self.columns[name].numeric:
            marked = self.respell.marked(texts.str.join("\n").item())
            texts = pl.Series([marked]).str.split("\n")[0].alias(name)
        if self.is_raw:
            return texts
        always = self.quoting == "all" or self.spares_header
        plain = self.quote + texts + self.quote if always else texts
        is_odd = texts.str.contains_any(list(self.marks))
        if is_odd.any():
            odd = self.protected(name, texts.filter(is_odd).to_list(), always)
            plain = plain.zip_with(~is_odd, spread(pl.Series(odd), is_odd))
        return plain.alias(name)


def written_parts(
    frame: pl.DataFrame, columns: dict[str, ValueType]
) -> Iterator[pl.DataFrame]:
    for part in frame[list(columns)].iter_slices(100_000):
        forms = map(written_form, part, columns.values())
        yield part.with_columns(it for it in forms if it is not None)


def written_form(column: pl.Series, kind: ValueType) -> pl.Expr | None:
    """None if Polars writes the column rightly as it is."""
    values = pl.col(column.name)
    if column.dtype == pl.String:
        return pl.when(values != "").then(values) if (column == "").any() else None
    if column.dtype == pl.Float64:
        return float_texts(values, kind)
    if not column.dtype.is_temporal():
        return None
    if not (pattern := getattr(kind, "pattern", None)):
        if kind.name == "date":
            return moment_texts(values, "%Y-%m-%d")
        return values.dt.strftime("%Y-%m-%dT%H:%M:%S%.6f").str.strip_suffix(".000000")
    if spelling := strftime_of(pattern):
        return moment_texts(values, spelling)
    texts, _ = by_distinct(
        column.to_frame(), lambda it: it and kind.text(it), pl.String
    )
    return pl.lit(texts).alias(column.name)
