"""What sorts share: runs in a temporary file, and merging them in passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from .flow import FlowScope
from .holding import RowHolder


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
        if not self.file:
            from tempfile import TemporaryFile

            self.file = TemporaryFile()  # noqa: SIM115
            self.flow.cleanup.callback(self.drop_runs)
        return self.file.seek(0, 2), self.file.write(batch)

    def loaded(self, batch: Any) -> Any:
        if isinstance(batch, bytes):
            return batch
        self.file.seek(batch[0])
        return self.file.read(batch[1])

    def drop_runs(self) -> None:
        self.sorted_runs.clear()
        if self.file:
            with suppress(OSError):  # Closing tries a failed write again.
                self.file.close()

    def all_merged(self, at_once: int) -> Iterator[Any]:
        runs = self.sorted_runs
        try:
            while len(runs) > at_once:
                starts = range(0, len(runs), at_once)
                runs = [self.one_run(runs[at : at + at_once]) for at in starts]
            yield from self.merged(runs)
        except OSError as error:
            raise self.disk_failure(error) from error
        self.drop_runs()

    def one_run(self, runs: list[list[Any]]) -> list[Any]:
        run: list[Any] = []
        for rows in self.merged(runs):
            self.flow.run.check_stop()
            run += map(self.stored, self.packed(rows))
        return run
