"""Writing a data frame to a database's table."""

from __future__ import annotations

import io
from typing import Any

import polars as pl

from .frame_values import float_texts
from .values import ValueType

FRAME_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}


def load_frame(writer: Any, frame: pl.DataFrame) -> None:
    """As PostgreSQL's COPY takes it, if the writer streams; otherwise row by row."""
    frame, table = frame[list(writer.columns)], writer.table
    if not writer.is_streaming() or any(
        kind.numeric and kind.name != "int" and table.names[name] in table.whole
        for name, kind in writer.columns.items()
    ):
        for row in writer.flow.paced(frame.iter_rows()):
            writer.add(row)
        return
    for part in frame.iter_slices(50_000):
        lines = io.BytesIO()
        part.select(map(copy_form, part, writer.columns.values())).write_csv(
            lines,
            include_header=False,
            separator="\t",
            quote_style="never",
            null_value=r"\N",
        )
        with writer.session.blamed(writer.doing, writer.component):
            writer.session.start_writing(writer)
            writer.stream_lines(lines.getvalue(), part.height)
        writer.row_count += part.height
        writer.flow.flush()


def copy_form(column: pl.Series, kind: ValueType) -> pl.Expr:
    values = pl.col(column.name)
    if column.dtype == pl.String:
        return values.str.replace_many(FRAME_ESCAPES)
    if column.dtype == pl.Float64:
        return float_texts(values, kind)
    if kind.name == "datetime":
        return values.dt.strftime("%Y-%m-%d %H:%M:%S%.6f").str.strip_suffix(".000000")
    return values
