"""Reading a file as whole lines, or as one value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from .actions import set_variables
from .delimited_reader import BLOCK_CHARACTERS
from .delimited_writer import check_encoding
from .flow import FlowScope
from .run import JobRun
from .table_reader import Block, TableReader
from .text_file import LONGEST_LINE, TextFile
from .text_slices import SlicedText
from .values import ValueType

LARGEST_RAW_FILE = 256_000_000


class LineFile(SlicedText):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        skip: int = 0,
        footer: int = 0,
        limit: int | None = None,
        keep_empty: bool = False,
        keep_spaces: bool = False,
        row_separator: str = "\n",
        encoding: str = "utf-8",
        opener: Any = open,
    ) -> None:
        super().__init__(row_separator)
        self.component, self.name, self.encoding = component, file, encoding
        self.keep_empty, self.keep_spaces = keep_empty, keep_spaces
        with self.blamed():
            self.open_text(flow, skip, opener)
        blank = "\r\n" if keep_spaces else " \t\r\n"
        self.narrow(flow, footer, limit, "" if keep_empty else blank)

    def numbered_lines(self) -> Iterator[tuple[list[str], Sequence[int]]]:
        """Some lines at a time, without their ends."""
        while text := self.next_block(BLOCK_CHARACTERS):
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            lines = self.restored(text.removesuffix("\n").split("\n"))
            numbers = range(self.lines_read + 1, self.lines_read + len(lines) + 1)
            self.lines_read += len(lines)
            is_kept = self.keep_empty or self.keep_spaces
            filled = lines if is_kept else list(map(str.strip, lines))
            if self.keep_empty or all(filled):
                yield lines, numbers
            else:
                yield list(compress(lines, filled)), list(compress(numbers, filled))


class LineReader(TableReader):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        as_text: Sequence[str] = (),
        numbers: Any = None,
        **options: Any,
    ) -> None:
        self.origin, self.file = file, LineFile(flow, component, file, **options)
        super().__init__(flow, component, columns, as_text, numbers)

    def blocks(self) -> Iterator[Block]:
        for lines, numbers in self.file.numbered_lines():
            yield [lines], numbers, []


def count_rows(run: JobRun, file: str, keep_empty: bool = True, **options: Any) -> None:
    flow, total = FlowScope(run), 0
    with flow.cleanup:
        text = LineFile(flow, run.component, file, keep_empty=keep_empty, **options)
        for lines, _ in text.numbered_lines():
            total += len(lines)
            run.check_stop()
    set_variables(run, run.component, COUNT=total)


def read_whole_file(
    run: JobRun,
    file: str,
    as_bytes: bool = False,
    encoding: str = "utf-8",
    max_bytes: int = LARGEST_RAW_FILE,
) -> list[tuple[Any]]:
    check_encoding(run.component, encoding)
    whole = TextFile()
    whole.component, whole.name, whole.encoding = run.component, file, encoding
    with whole.blamed(), open(file, "rb") as stream:
        parts, room = [], max_bytes
        while room >= 0 and (part := stream.read(min(room + 1, LONGEST_LINE))):
            parts.append(part)
            room -= len(part)
        if room < 0:
            raise whole.failure(f"it has over {max_bytes:,} bytes; see max_bytes")
        data = b"".join(parts)
        content = data if as_bytes else data.decode(encoding).removeprefix("\ufeff")
    set_variables(run, run.component, FILENAME_PATH=file)
    return [(content,)]
