"""Reading a delimited file as data frames."""

from __future__ import annotations

import contextvars
import os
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import polars as pl

from .delimited_reader import DelimitedReader
from .frame_fields import FieldCutter, next_lines
from .frame_parser import FrameParser, typed_frame
from .frame_source import FrameSource, numbered_origin
from .frame_values import LINE
from .table_reader import BadRow

FRAME_BLOCK_CHARACTERS = 4_000_000
SMALL_FILE_BYTES = 65_536


class FrameReader(DelimitedReader, FrameSource):
    def stored_size(self) -> int | None:
        return os.path.getsize(self.origin) if os.path.isfile(self.origin) else None

    def is_small(self) -> bool:
        """Whether its rows take less time than the calls of Polars would."""
        size = self.stored_size()
        return size is not None and size < SMALL_FILE_BYTES

    def frame_blocks(
        self, names: Sequence[str], rejects: bool
    ) -> Iterator[tuple[pl.DataFrame, list[Any]]]:
        # Polars writes numbers as fast as text, so only dates are worth keeping so.
        self.as_text = [n for n in self.as_text if "date" in self.columns[n].name]
        origin = numbered_origin(self)
        for frame, bad_rows in self.read_ahead(self.parsed_blocks()):
            self.row_count += frame.height + len(bad_rows)
            if bad_rows and not rejects:
                raise self.failure(bad_rows[0])
            refused = list(map(self.reject, bad_rows))
            yield frame[[*names, LINE]].with_columns(origin), refused
            self.flow.flush()

    def parsed_blocks(self) -> Iterator[tuple[pl.DataFrame, list[BadRow]]]:
        file, names = self.file, list(self.columns)
        cutter = FieldCutter(file, names)
        parsers = [
            FrameParser(name, parser)
            for name, parser in self.parsers(names).items()
            if parser.kind.name != "str" or parser.kind.optional
        ]
        # Each column has a cost in each block, and each join hashes its lookup anew.
        size = FRAME_BLOCK_CHARACTERS * min(1 + len(names) // 100, 4)
        size = max(size, 50 * self.flow.longest_lookup)
        text = next_lines(file, size)
        bad_rows: list[BadRow] = []
        while True:
            frame = None if bad_rows else self.clean_frame(cutter, text, parsers)
            if frame is None:
                texts, misshapen = cutter.cut(text)
                frame, bad_values = typed_frame(texts, parsers)
                bad_rows = sorted(misshapen + bad_values, key=attrgetter("line"))
            yield frame, bad_rows
            if not (text := next_lines(file, size)):
                return

    def clean_frame(
        self, cutter: FieldCutter, text: str, parsers: list[FrameParser]
    ) -> pl.DataFrame | None:
        """Polars reads ints as it cuts, but a bad row would need their texts."""
        ints = {name: kind for name, kind in self.columns.items() if kind.name == "int"}
        fields = cutter.cut_with_ints(text, ints) if ints and not self.numbers else None
        if fields is None or any(
            fields[name].has_nulls() for name in ints if not ints[name].optional
        ):
            return None
        others = [it for it in parsers if it.name not in ints]
        frame, bad_rows = typed_frame(fields, others)
        if bad_rows:
            return None
        self.file.lines_read += frame.height
        return frame

    def read_ahead(self, blocks: Iterator[Any]) -> Iterator[Any]:
        """Parse the next block of a large file while the flow works on this one."""
        # A pipe could hold the thread for good, and a limit counts the rows taken.
        is_large = (self.stored_size() or 0) > FRAME_BLOCK_CHARACTERS
        if not is_large or getattr(self.file, "room", None):
            yield from blocks
            return
        from concurrent.futures import ThreadPoolExecutor

        thread = self.flow.cleanup.enter_context(ThreadPoolExecutor(1))
        settings = contextvars.copy_context()  # Those of decimals.

        def following() -> Any:
            return settings.run(lambda: next(blocks, None))

        coming = thread.submit(following)
        while block := coming.result():
            coming = thread.submit(following)
            yield block
