"""Writing a data frame, with the bytes that the Python engine would write."""

from __future__ import annotations

import io
from itertools import chain

import polars as pl

from .delimited_writer import DelimitedWriter
from .frame_dates import moment_texts, strftime_of
from .frame_values import by_distinct, float_texts
from .values import ValueType


class FrameWriter(DelimitedWriter):
    def add_frame(self, frame: pl.DataFrame) -> None:
        for part in frame[list(self.columns)].iter_slices(250_000):
            forms = map(written_form, part, self.columns.values())
            self.write_fields(part.with_columns(it for it in forms if it is not None))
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
