"""Reading part of a text file, and rows that end with something other than a line end."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from .flow import FlowScope
from .text_file import LONGEST_LINE, TextFile

CHUNK_CHARACTERS = 32_768
# Decoded text holds no surrogates, so one can stand in for what must not be cut at.
FIRST_STAND_IN = 0xD800


class ChunkStream:
    """Reads, as from a file, texts that each end with a whole line."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self.chunks, self.chunk = filter(None, chunks), io.StringIO()

    def close(self) -> None:
        self.chunk.close()

    def read(self, size: int) -> str:
        parts = [self.chunk.read(size)]
        while (size := size - len(parts[-1])) > 0 and self.advance():
            parts.append(self.chunk.read(size))
        return "".join(parts)

    def readline(self, size: int) -> str:
        line = self.chunk.readline(size)
        return self.chunk.readline(size) if not line and self.advance() else line

    def advance(self) -> str:
        text = next(self.chunks, "")
        self.chunk = io.StringIO(text, newline="")
        return text


class SlicedText(TextFile):
    """Its lines are the file's rows, up to a limit and without a footer."""

    def __init__(self, row_separator: str) -> None:
        self.row_separator = row_separator
        self.stand_ins: dict[str, str] = {}
        self.room: Callable[[], int] | None = None

    def stand_in(self, text: str) -> str:
        return self.stand_ins.setdefault(
            text, chr(FIRST_STAND_IN + len(self.stand_ins))
        )

    def restored(self, texts: Any) -> Any:
        joined = "".join(texts) if self.is_rewritten() else ""
        if "\n" in joined:  # A row separator, inside quotes.
            texts = [it.replace("\n", self.row_separator) for it in texts]
        for text, stand_in in self.stand_ins.items():
            if stand_in in joined:
                texts = [it.replace(stand_in, text) for it in texts]
        return texts

    def open_text(self, flow: FlowScope, skip: int, opener: Any) -> None:
        def open_rows(name: str, **options: Any) -> ChunkStream:
            stream = opener(name, **options)
            flow.cleanup.callback(stream.close)
            return ChunkStream(self.rewritten(stream))

        if not self.row_separator:
            raise self.failure("the row separator cannot be empty")
        super().open_text(flow, skip, open_rows if self.is_rewritten() else opener)

    def is_rewritten(self) -> bool:
        return self.row_separator != "\n"

    def next_chunk(self, stream: Any, size: int) -> str:
        return str(stream.read(size))

    def rewritten(self, stream: Any) -> Iterator[str]:
        mark, rest, has_rows = self.row_separator, "", False
        while text := self.next_chunk(stream, max(CHUNK_CHARACTERS, len(rest))):
            text = rest + text
            if mark == "\n":
                end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
                text, rest = text[:end], text[end:]
            else:
                *rows, rest = text.split(mark)
                text, has_rows = self.as_lines(rows), has_rows or bool(rows)
            if len(rest) >= LONGEST_LINE:
                raise self.failure(f"a row reaches {LONGEST_LINE:,} characters")
            yield text
        if mark != "\n":
            rest = rest.rstrip("\r\n")  # An editor ends any file so.
            if "\n" in rest and not has_rows:
                raise self.failure(f"it has lines, but not the row separator {mark!r}")
            rest = rest and self.as_lines([rest])
        yield rest

    def as_lines(self, rows: list[str]) -> str:
        joined = "".join(rows)
        for end in "\r\n":
            if end in joined:
                stand_in = self.stand_in(end)
                rows = [row.replace(end, stand_in) for row in rows]
        return "\n".join([*rows, ""])

    def narrow(
        self, flow: FlowScope, footer: int, limit: int | None, blank: str
    ) -> None:
        """Lines of only the characters in `blank` don't count towards the footer."""
        if footer < 0 or (limit or 0) < 0:
            raise self.failure("footer and limit cannot be negative")
        if limit is not None:
            self.room = lambda: limit - flow.counters[self.component]()
        if footer:
            whole = TextFile()
            vars(whole).update(vars(self))
            blocks = iter(partial(whole.next_block, CHUNK_CHARACTERS), "")
            self.stream = ChunkStream(without_footer(blocks, footer, blank))
            self.ahead = io.StringIO()

    def next_block(self, size: int) -> str:
        if not self.room:
            return super().next_block(size)
        # A line starts at most one row, so nothing past the limit is looked at.
        with self.blamed():
            return "".join(self.some_lines(size, self.room()))

    def some_lines(self, size: int, most: int) -> Iterator[str]:
        for line in islice(self.lines(), most):
            yield line
            if (size := size - len(line)) <= 0:
                return


def without_footer(blocks: Iterable[str], footer: int, blank: str) -> Iterator[str]:
    held: list[str] = []
    filled = 0
    for text in blocks:
        lines = list(io.StringIO(text, newline=""))
        held += lines
        filled += sum(1 for line in lines if line.strip(blank))
        if filled > 2 * footer:  # So that a long footer is not counted again and again.
            yield cut_before_footer(held, footer, blank)
            filled = footer
    if filled >= footer:
        yield cut_before_footer(held, footer, blank)


def cut_before_footer(lines: list[str], footer: int, blank: str) -> str:
    end = len(lines)
    while footer:
        end -= 1
        footer -= bool(lines[end].strip(blank))
    text = "".join(lines[:end])
    del lines[:end]
    return text
