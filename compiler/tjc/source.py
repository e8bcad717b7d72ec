"""Source files, and places in them."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path


@dataclass(frozen=True, eq=False)
class SourceFile:
    path: Path  # Resolved, so that no module depends on how a path was spelt.
    text: str
    shown_path: Path

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def span_at(self, line: int, column: int = 0, length: int = 1) -> "Span":
        """`line` counts from 1 and `column` from 0, as in Python's syntax trees."""
        index = max(0, min(line, len(self.lines)) - 1)
        start = self.line_starts[index] + max(0, min(column, len(self.lines[index])))
        return Span(self, start, start + length)


@dataclass(frozen=True)
class Span:
    file: SourceFile
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def line(self) -> int:
        return bisect(self.file.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.file.line_starts[self.line - 1] + 1

    def part(self, offset: int, length: int) -> "Span":
        return Span(self.file, self.start + offset, self.start + offset + length)

    def contains(self, other: "Span") -> bool:
        return self.file is other.file and self.start <= other.start < self.end

    def __str__(self) -> str:
        return f"{self.file.shown_path}:{self.line}:{self.column}"
