"""A private temporary file, which has no name on disk."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial

from .flow import FlowScope


class ScratchFile:
    """It only grows, so a fork may go on reading what it had."""

    def __init__(self, flow: FlowScope) -> None:
        from tempfile import TemporaryFile

        self.file, self.size = TemporaryFile(), 0  # noqa: SIM115
        flow.cleanup.callback(self.close)
        # A fork shares the file's position, which pread does not use.
        has_pread = hasattr(os, "pread")
        self.read_at = (
            partial(os.pread, self.file.fileno()) if has_pread else self.sought
        )

    def sought(self, size: int, start: int) -> bytes:
        self.file.seek(start)
        return self.file.read(size)

    def append(self, data: bytes) -> int:
        start = self.file.seek(self.size)
        self.size += self.file.write(data)
        self.file.flush()
        return start

    def close(self) -> None:
        with suppress(OSError):  # Closing tries a failed write again.
            self.file.close()
