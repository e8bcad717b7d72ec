"""Rows as the lines that a writer of delimited files makes of them."""

from __future__ import annotations

import re
from typing import Any


def finished_lines(writer: Any, cells: list[Any]) -> list[bytes]:
    """One for each row, of which there must be some."""
    width = len(writer.columns)
    if hasattr(writer, "row_separator"):  # A DialectWriter.
        texts = writer.lines_of([cells[at::width] for at in range(width)])
        lines = writer.encode(texts).splitlines(True)
        is_cut = writer.row_separator in ("\n", "\r\n") and len(lines) == len(texts)
        return lines if is_cut else [writer.encode([it]) for it in texts]
    data = writer.encoded_rows(cells[:])
    if len(lines := data.splitlines(True)) * width == len(cells):
        return lines  # type: ignore[no-any-return]
    if writer.quotes:
        return re.findall(rb'[^"\n]*(?:"[^"]*"[^"\n]*)*\n', data)
    starts = range(0, len(cells), width)
    return [writer.encoded_rows(cells[at : at + width]) for at in starts]


def write_finished(writer: Any, lines: list[bytes]) -> None:
    if lines:
        writer.file.write(b"".join(lines))
        writer.row_count += len(lines)
