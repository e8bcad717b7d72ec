"""Sorting, for the Python engine: in memory, or as runs on disk that are merged."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import Any

from .flow import BATCH_ROWS, FlowScope
from .sorted_runs import RunHolder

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


class SortedRows(RunHolder):
    """Takes rows, then gives them once. Those with equal keys keep their order."""

    def __init__(
        self, flow: FlowScope, component: str, *keys: SortKey, spills: bool = True
    ) -> None:
        super().__init__(flow, component)
        self.keys, self.can_spill = keys, spills
        self.rows: list[Any] = []
        self.add, self.clear = self.rows.append, self.rows.clear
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
        if self.weight:
            # A merge holds up to two batches of each run: a quarter of the budget.
            fitting = self.budget // (8 * MERGED_RUNS) * self.weighed // self.weight
            self.batch_rows = min(fitting + 1, self.batch_rows)
        if run := list(map(self.stored, self.packed(self.in_order(self.rows)))):
            self.sorted_runs.append(run)

    def packed(self, rows: Any) -> Iterator[bytes]:
        import pickle

        for at in range(0, len(rows), self.batch_rows):
            batch = rows[at : at + self.batch_rows]
            # Columns pickle faster than rows.
            yield pickle.dumps((len(batch), list(zip(*batch))))

    def merged(self, runs: list[list[Any]]) -> Iterator[list[Any]]:
        """Each round sorts the loaded rows that no row still on disk can precede."""
        import pickle

        heads: list[tuple[list[Any], list[Any]]] = [([], it[::-1]) for it in runs]
        while heads := [it for it in heads if any(it)]:
            last, limiting = None, 0
            for at, (rows, batches) in enumerate(heads):
                if batches and len(rows) < self.batch_rows:
                    height, columns = pickle.loads(self.loaded(batches.pop()))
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
        if self.sorted_runs:
            self.move_to_disk()
            yield from self.all_merged(MERGED_RUNS)
        else:
            yield self.in_order(self.rows)
            self.release()

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.pieces())
