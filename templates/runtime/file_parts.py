"""An output split into numbered files, which appear together."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import count, takewhile
from typing import Any

from .output_file import WORK_SUFFIX, OutputFile, create_like, sync_file
from .text_writer import TextWriter, is_replaced

MOST_PARTS = 20_000


class FileParts:
    """Only one part is open. One locked work file reserves the names of all theirs."""

    def __init__(self, every: int) -> None:
        self.every = every
        self.started: list[Any] = []

    def begin(self, writer: TextWriter) -> None:
        self.writer = writer
        self.guard = guard = OutputFile(writer.flow, writer.component, writer.name)
        if self.every < 1:
            raise writer.failure(f"split_every must be 1 or more, not {self.every}")
        if guard.direct or os.path.isdir(guard.path) or not writer.name:
            raise writer.failure("only a file can be split")
        with guard.blamed():
            os.makedirs(os.path.dirname(guard.path), exist_ok=True)
            guard.open_work_file(b"", b"")
            self.sweep()  # What a killed run left.
        writer.flow.cleanup.callback(self.sweep)

    def name_of(self, number: int) -> str:
        stem, ending = os.path.splitext(self.writer.name)
        if ending.lower() in (".gz", ".zip"):
            stem, inner = os.path.splitext(stem)
            ending = inner + ending
        return f"{stem}{number}{ending}"

    def work_path_of(self, number: int) -> str:
        return f"{self.guard.work_path.removesuffix(WORK_SUFFIX)}-{number}{WORK_SUFFIX}"

    def sweep(self) -> None:
        later = map(self.work_path_of, count(len(self.started)))
        left = [it.work_path for it in self.started]
        for path in reversed([*left, *takewhile(os.path.exists, later)]):
            with suppress(FileNotFoundError):
                os.remove(path)

    def start_part(self, part: Any, preamble: bytes, line_end: bytes) -> None:
        if len(self.started) == MOST_PARTS:
            raise self.writer.failure(f"over {MOST_PARTS:,} parts; raise split_every")
        if self.started:
            self.seal(self.started[-1])
        part.check_target()
        part.work_path = self.work_path_of(len(self.started))
        with part.blamed(), suppress(FileNotFoundError):
            os.remove(part.work_path)
        with part.blamed():
            part.stream = create_like(part.work_path, part.path)
        self.writer.flow.cleanup.callback(part.close)
        self.started.append(part)
        part.write(preamble)

    def seal(self, part: Any) -> None:
        getattr(part, "end_packing", str)()
        with part.blamed():
            sync_file(part.stream)
        part.close()
        part.prepare = str  # It is on the disk already.

    def sealed_parts(self) -> list[Any]:
        for part in self.started:
            part.check_target()  # Against the flow's other files, now all known.
        if self.started:
            self.seal(self.started[-1])
        return self.started

    def stale_names(self) -> list[str]:
        """The parts that only an earlier run wrote."""
        return list(takewhile(is_replaced, map(self.name_of, count(len(self.started)))))
