"""Rows that wait on disk, so that memory stays flat."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from .flow import FlowScope

SPOOLED_IN_MEMORY = 1_000_000  # Bytes, before a file is made.


class RowSpool:
    """The first `size` bytes of a file. It never changes, so an older one undoes a write."""

    def __init__(self, file: IO[bytes], size: int = 0) -> None:
        self.file, self.size = file, size

    def extended(self, rows: Any) -> RowSpool:
        self.file.seek(self.size)
        pickle.dump(rows, self.file)
        return RowSpool(self.file, self.file.tell())

    def stored_batches(self) -> Iterator[Any]:
        self.file.seek(0)
        while self.file.tell() < self.size:
            yield pickle.load(self.file)


def spool_file(cleanup: ExitStack) -> IO[bytes]:
    file = SpooledTemporaryFile(SPOOLED_IN_MEMORY)  # noqa: SIM115
    cleanup.callback(file.close)  # `enter_context` imports `inspect`.
    return file


def new_spool(cleanup: ExitStack) -> RowSpool:
    return RowSpool(spool_file(cleanup))


class Spool:
    """Batches go in, and come out once, in order. The first stays as it is."""

    def __init__(self, flow: FlowScope) -> None:
        self.flow = flow
        self.first: list[Any] = []
        self.rest: RowSpool | None = None

    def put(self, batch: list[Any]) -> None:
        if self.first:
            self.rest = (self.rest or new_spool(self.flow.cleanup)).extended(batch)
        else:
            self.first = batch

    def taken(self) -> Iterator[list[Any]]:
        first, self.first = self.first, []
        if first:
            yield first
        if rest := self.rest:
            self.rest = None
            with rest.file:
                yield from rest.stored_batches()
