"""Several files' lines as one text, and the rows of that text by file again."""

from __future__ import annotations

import io
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from .table_reader import Block

HELD_CHARACTERS = 1 << 15


class JoinedFiles:
    """A stream of a heading, then each file's lines. It reads them as it needs them."""

    def __init__(self, texts: Iterator[str]) -> None:
        self.texts = texts
        self.last_lines: list[int] = []  # Of the heading, and of each file so far.
        self.sound_count = 0  # The files that the flow has certainly finished.
        self.take_more()

    def file_count(self) -> int:
        return max(len(self.last_lines) - 1, 0)

    def take_more(self) -> bool:
        self.count_before_held = self.file_count()
        parts, size = [], 0
        line = self.last_lines[-1] if self.last_lines else 0
        for text in self.texts:
            parts.append(text)
            size += len(text)
            line += text.count("\n")
            if "\r" in text:
                line += text.count("\r") - text.count("\r\n")
            self.last_lines.append(line)
            if size > HELD_CHARACTERS and len(self.last_lines) > 2:
                break
        self.held = io.StringIO("".join(parts), newline="")
        return size > 0

    def read(self, size: int) -> str:
        self.sound_count = self.count_before_held
        parts = [self.held.read(size)]
        while (size := size - len(parts[-1])) and self.take_more():
            parts.append(self.held.read(size))
        return "".join(parts)

    def readline(self, size: int) -> str:
        line = self.held.readline(size)
        return self.held.readline(size) if not line and self.take_more() else line

    def close(self) -> None:
        self.held.close()


class RowsByFile:
    """Has a reader of joined files call `enter_file` before each one's first row."""

    def __init__(
        self,
        reader: Any,
        last_lines: Sequence[int],
        top_lines: int,  # Those that each file has before its rows.
        enter_file: Callable[[int], None],
    ) -> None:
        self.last_lines, self.top_lines = last_lines, top_lines
        self.enter_file = enter_file
        self.whole_blocks, reader.blocks = reader.blocks, self.blocks
        self.whole_runs, reader.runs = reader.runs, self.runs
        reader.flow.cleanup.callback(vars(self).clear)  # It refers back to the reader.

    def blocks(self) -> Iterator[Block]:
        for block in self.whole_blocks():
            self.lines = block[1]
            yield block

    def runs(self, names: Sequence[str], rejects: bool) -> Iterator[tuple[Any, Any]]:
        last_lines, number, done = self.last_lines, 0, 0
        for rows, refused in self.whole_runs(names, rejects):
            lines = self.lines
            end = refused[0][-1] if refused else lines[-1] if lines else done
            first = bisect(lines, done)
            while last_lines[number] < end:
                last = bisect(lines, last_lines[number], first)
                yield islice(rows, last - first), ()
                first, number = last, number + 1
                self.enter_file(number)
            shift, done = last_lines[number - 1] - self.top_lines, end
            yield rows, [(*fields, line - shift) for *fields, line in refused]
