"""Source files, and places in them."""

from bisect import bisect
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path


@dataclass(frozen=True, eq=False)
class SourceFile:
    path: Path  # Resolved, so that no module depends on how a path was spelt.
    text: str
    shown_path: Path
    used_at: Span | None = None  # In a joblet's copy: the use that it is made for.

    def for_use(self, use: Span) -> SourceFile:
        copy = replace(self, used_at=use)
        vars(copy).update(lines=self.lines, line_starts=self.line_starts)
        return copy

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def span_at(self, line: int, column: int = 0, length: int = 1) -> Span:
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

    @property
    def uses(self) -> list[Span]:
        """The uses of joblets that put this text in a job, from the innermost."""
        use = self.file.used_at
        return [use, *use.uses] if use else []

    @property
    def order(self) -> tuple[int, ...]:
        """Sorts a job's places as written, with a joblet's before its caller's."""
        uses = self.uses
        return (-len(uses), *(use.start for use in reversed(uses)), self.start)

    def part(self, offset: int, length: int) -> Span:
        return Span(self.file, self.start + offset, self.start + offset + length)

    def contains(self, other: Span) -> bool:
        return self.file is other.file and self.start <= other.start < self.end

    def __str__(self) -> str:
        return f"{self.file.shown_path}:{self.line}:{self.column}"
