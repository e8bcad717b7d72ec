"""Rows that wait on disk, so that memory stays flat."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from .flow import FlowScope


class Spool:
    """Batches go in, and come out once, in order. The first stays in memory."""

    def __init__(self, flow: FlowScope) -> None:
        self.flow = flow
        self.first: list[Any] = []
        self.file: IO[bytes] | None = None

    def put(self, batch: list[Any]) -> None:
        if not self.first:
            self.first = batch
            return
        if not self.file:
            file = tempfile.TemporaryFile()  # noqa: SIM115
            self.file = self.flow.cleanup.enter_context(file)
        pickle.dump(batch, self.file, pickle.HIGHEST_PROTOCOL)

    def taken(self) -> Iterator[list[Any]]:
        first, self.first = self.first, []
        if first:
            yield first
        if file := self.file:
            end, self.file = file.tell(), None
            file.seek(0)
            while file.tell() < end:
                yield pickle.load(file)
