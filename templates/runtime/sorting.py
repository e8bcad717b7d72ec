"""Sorting, for the Python engine: in memory, or as runs on disk that are merged."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

from .flow import BATCH_ROWS, FlowScope
from .holding import RowHolder

MERGED_RUNS = 50  # At once. More take another pass.


class SortKey:
    """One position in a row. None is the smallest value, and `by` keeps the order."""

    def __init__(
        self,
        position: int,
        descending: bool = False,
        optional: bool = False,
        by: Callable[[Any], Any] | None = None,
    ) -> None:
        self.position, self.descending = position, descending
        self.optional, self.by = optional, by

    def sort(self, rows: list[Any]) -> None:
        position, by = self.position, self.by
        empty = [row for row in rows if row[position] is None] if self.optional else []
        if empty:
            rows[:] = [row for row in rows if row[position] is not None]
        if by:
            rows.sort(key=lambda row: by(row[position]), reverse=self.descending)
        else:
            rows.sort(key=itemgetter(position), reverse=self.descending)
        at = len(rows) if self.descending else 0
        rows[at:at] = empty


class SortBound:
    """Is less than the rows that sort after its own, and than ties if `leads`."""

    def __init__(self, keys: Iterable[SortKey], row: Any, leads: bool) -> None:
        self.keys, self.row, self.leads = keys, row, leads

    def __lt__(self, row: Any) -> bool:
        for key in self.keys:
            own, other = self.row[key.position], row[key.position]
            if own != other:
                is_less = own is None or (other is not None and own < other)
                return is_less != key.descending
        return self.leads


class SortedRows(RowHolder):
    """Takes rows, then gives them once. Those with equal keys keep their order."""

    spills_cheaply = True

    def __init__(
        self, flow: FlowScope, component: str, *keys: SortKey, spills: bool = True
    ) -> None:
        super().__init__(flow, component)
        self.keys, self.can_spill = keys, spills
        self.rows: list[Any] = []
        self.append, self.clear = self.rows.append, self.rows.clear
        self.sorted_runs: list[list[int]] = []  # Where each one's batches start.
        self.file: Any = None
        self.batch_rows = BATCH_ROWS

    def __len__(self) -> int:
        return len(self.rows)

    def sampled(self, size: int) -> Iterable[Any]:
        return self.rows[-size:]

    def in_order(self, rows: list[Any]) -> list[Any]:
        for key in reversed(self.keys):
            key.sort(rows)
        return rows

    def spill(self) -> None:
        from tempfile import TemporaryFile

        if not self.file:
            self.file = TemporaryFile()  # noqa: SIM115
            self.flow.cleanup.callback(self.drop_runs)
        if self.weight:
            # A merge holds up to two batches of each run: a quarter of the budget.
            fitting = self.budget // (8 * MERGED_RUNS) * self.weighed // self.weight
            self.batch_rows = min(fitting + 1, self.batch_rows)
        self.sorted_runs.append(self.written_run([self.in_order(self.rows)]))

    def drop_runs(self) -> None:
        with suppress(OSError):  # Closing tries a failed write again.
            self.file.close()

    def written_run(self, pieces: Iterable[list[Any]]) -> list[int]:
        import pickle

        starts = []
        for rows in pieces:
            self.flow.run.check_stop()
            for at in range(0, len(rows), self.batch_rows):
                starts.append(self.file.seek(0, 2))
                batch = rows[at : at + self.batch_rows]
                # Columns pickle faster than rows.
                pickle.dump((len(batch), list(zip(*batch))), self.file)
        self.file.flush()
        return starts

    def merged(self, runs: list[list[int]]) -> Iterator[list[Any]]:
        """Each round sorts the loaded rows that no row still on disk can precede."""
        import pickle

        heads: list[tuple[list[Any], list[int]]] = [([], it[::-1]) for it in runs]
        while heads := [it for it in heads if any(it)]:
            last, limiting = None, 0
            for at, (rows, starts) in enumerate(heads):
                if starts and len(rows) < self.batch_rows:
                    self.file.seek(starts.pop())
                    height, columns = pickle.load(self.file)
                    rows.extend(zip(*columns) if columns else [()] * height)
                if last is None or SortBound(self.keys, rows[-1], False) < last:
                    last, limiting = rows[-1], at
            ready = []
            for at, (rows, _) in enumerate(heads):
                bound: Any = SortBound(self.keys, last, at > limiting)
                end = len(rows) if at == limiting else bisect(rows, bound)
                ready += rows[:end]
                del rows[:end]
            yield self.in_order(ready)

    def pieces(self) -> Iterator[list[Any]]:
        self.can_spill = False
        if not (runs := self.sorted_runs):
            yield self.in_order(self.rows)
            self.release()
            return
        self.move_to_disk()
        try:
            while len(runs) > MERGED_RUNS:
                runs = [
                    self.written_run(self.merged(runs[at : at + MERGED_RUNS]))
                    for at in range(0, len(runs), MERGED_RUNS)
                ]
            yield from self.merged(runs)
        except OSError as error:
            raise self.disk_failure(error) from error
        self.drop_runs()

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.pieces())
