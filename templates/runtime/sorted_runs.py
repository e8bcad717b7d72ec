"""What sorts share: runs in a temporary file, and merging them in passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .flow import FlowScope
from .holding import RowHolder
from .scratch_file import ScratchFile


class RunHolder(RowHolder):
    """A run is a list of batches in order: each as bytes, or as its place on disk."""

    spills_cheaply = True

    def __init__(self, flow: FlowScope, component: str) -> None:
        super().__init__(flow, component)
        self.sorted_runs: list[list[Any]] = []
        self.file: Any = None

    def packed(self, rows: Any) -> Iterable[bytes]:
        raise NotImplementedError

    def merged(self, runs: list[list[Any]]) -> Iterator[Any]:
        raise NotImplementedError

    def stored(self, batch: bytes) -> tuple[int, int]:
        self.file = self.file or ScratchFile(self.flow)
        return len(batch), self.file.append(batch)

    def loaded(self, batch: Any) -> Any:
        return batch if isinstance(batch, bytes) else self.file.read_at(*batch)

    def all_merged(self, at_once: int) -> Iterator[Any]:
        runs = self.sorted_runs
        try:
            while len(runs) > at_once:
                starts = range(0, len(runs), at_once)
                runs = [self.one_run(runs[at : at + at_once]) for at in starts]
            yield from self.merged(runs)
        except OSError as error:
            raise self.disk_failure(error) from error
        self.sorted_runs.clear()
        if self.file:
            self.file.close()

    def one_run(self, runs: list[list[Any]]) -> list[Any]:
        run: list[Any] = []
        for rows in self.merged(runs):
            self.flow.run.check_stop()
            run += map(self.stored, self.packed(rows))
        return run
