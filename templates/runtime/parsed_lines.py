"""Lines whose values are known, though they were not cut into fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .table_reader import Block


class ParsedLines:
    """Stands for a block's fields, which it cuts only if a row has to be shown."""

    def __init__(self, parsed: dict[str, Any], cut: Callable[[], Block]) -> None:
        self.parsed, self.cut = parsed, cut

    def __iter__(self) -> Iterator[Sequence[Any]]:
        return iter(self.cut()[0])


def parsed_block(
    file: Any, split: Callable[[str], Block], text: str, rows: int, values: Any
) -> Block:
    """Each line of the text is one of the rows."""
    first = file.lines_read + 1
    file.lines_read += rows
    fields: Any = ParsedLines(values, lambda: split(text))
    return fields, range(first, first + rows), []
