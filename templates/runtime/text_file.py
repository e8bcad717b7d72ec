"""Reading a text file by lines, or by blocks of lines."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from .delimited_writer import check_encoding
from .failure import JobFailure
from .flow import FlowScope

LONGEST_LINE = 16_000_000


class TextFile:
    component: str
    name: str
    encoding: str

    def open_text(self, flow: FlowScope, skip: int, opener: Any) -> None:
        check_encoding(self.component, self.encoding)
        self.stream = opener(self.name, encoding=self.encoding, newline="")
        flow.cleanup.callback(self.stream.close)  # `enter_context` imports `inspect`.
        self.ahead = io.StringIO(self.stream.readline(LONGEST_LINE), newline="")
        if self.ahead.read(1) != "\ufeff":
            self.ahead.seek(0)
        self.lines_read = sum(1 for _ in islice(self.lines(), max(skip, 0)))

    def failure(self, message: str, line: int = 0) -> JobFailure:
        place = f"{self.name}, line {line}" if line else self.name
        return JobFailure(f"{place}: {message}", self.component)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.failure(f"cannot read it: {error.strerror}") from error
        except UnicodeError as error:
            remedy = 'name the one it was saved in, such as encoding="cp1252"'
            message = f"its text is not in the encoding {self.encoding}; {remedy}"
            raise self.failure(message) from error

    def lines(self) -> Iterator[str]:
        while line := self.ahead.readline() or self.stream.readline(LONGEST_LINE):
            if len(line) >= LONGEST_LINE - 1:
                raise self.failure(f"a line reaches {LONGEST_LINE:,} characters")
            yield line

    def next_block(self, size: int) -> str:
        """About `size` characters, up to a line end; none at the end of the file."""
        with self.blamed():
            text: str = self.ahead.read() + self.stream.read(size)
            return text + next(self.lines(), "")
