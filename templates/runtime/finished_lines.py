"""Rows as the lines that a `DelimitedWriter` makes of them."""

from __future__ import annotations

import re


def cut_lines(data: bytes, rows: int, quotes: bool) -> list[bytes] | None:
    """Each row's line. None if a field holds a line end with no quotes around it."""
    lines = data.splitlines(True)
    if len(lines) == rows:
        return lines
    return re.findall(rb'[^"\n]*(?:"[^"]*"[^"\n]*)*\n', data) if quotes else None
