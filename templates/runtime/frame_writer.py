"""Writing a data frame, with the bytes that the Python engine would write."""

from __future__ import annotations

import io
from itertools import chain

import polars as pl

from .delimited_writer import DelimitedWriter
from .frame_values import by_distinct, float_texts, strftime_of
from .values import ValueType


class FrameWriter(DelimitedWriter):
    def add_frame(self, frame: pl.DataFrame) -> None:
        for part in frame.iter_slices(250_000):
            self.write_fields(
                part.select(
                    written_form(part[name], kind).alias(name)
                    for name, kind in self.columns.items()
                )
            )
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


def written_form(column: pl.Series, kind: ValueType) -> pl.Expr:
    values = pl.col(column.name)
    if column.dtype == pl.String:
        return pl.when(values != "").then(values)
    if column.dtype == pl.Float64:
        return float_texts(values, kind)
    if not column.dtype.is_temporal() or (
        kind.name == "date" and not hasattr(kind, "pattern")
    ):
        return values
    if pattern := strftime_of(kind):
        return values.dt.strftime(pattern)
    if not hasattr(kind, "pattern"):
        return values.dt.strftime("%Y-%m-%dT%H:%M:%S%.6f").str.strip_suffix(".000000")
    return pl.lit(
        by_distinct(column.to_frame(), lambda it: it and kind.text(it), pl.String)[0]
    )
