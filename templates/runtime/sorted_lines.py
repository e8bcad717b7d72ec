"""A sort whose rows go straight to a delimited file, and wait as finished lines."""

from __future__ import annotations

import marshal
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

from .cores import MergedParts
from .finished_lines import finished_lines, write_finished
from .flow import FlowScope
from .limits import MODEST_MEMORY
from .line_keys import single_keys
from .sorted_runs import RunHolder

LINE_OVERHEAD = 130  # Bytes, for a line and its key while they are objects.
RUN_BYTES = 32 << 20  # A larger run is slower to sort, as it outgrows the CPU's cache.
BATCH_LINES = 256
BATCH_BYTES = 48 << 10  # At most, but for a single long line.
MERGED_LINE_RUNS = 250


def key_order(keys: list[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def line_batches(keys: list[Any], lines: list[bytes], step: int) -> Iterator[bytes]:
    for at in range(0, len(keys), step):
        batch = keys[at : at + step], lines[at : at + step]
        data = marshal.dumps(batch, 2)  # Later versions look for repeated objects.
        if step > 1 and len(data) > BATCH_BYTES:
            yield from line_batches(*batch, step // 4)
        else:
            yield data


class SortedLines(RunHolder):
    """Takes rows: the writer's columns, then any computed keys. Ties keep their order."""

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        writer: Any,
        *keys: Any,
        computed: int = 0,
    ) -> None:
        super().__init__(flow, component)
        self.writer, self.sort_keys = writer, keys
        self.width = len(writer.columns) + computed
        self.cells: list[Any] = []
        self.add = self.cells.extend
        self.keys: list[Any] = []  # With `lines`, of the rows that are in no run yet.
        self.lines: list[bytes] = []
        self.loose_bytes = self.run_bytes = 0

    def make_lines(self) -> None:
        if not (cells := self.cells):
            return
        self.keys += single_keys(self.sort_keys, cells, self.width)
        for stride in range(self.width, len(self.writer.columns), -1):
            del cells[stride - 1 :: stride]
        self.lines += (lines := finished_lines(self.writer, cells))
        overhead = LINE_OVERHEAD + self.keys[-1].__sizeof__()
        self.loose_bytes += len(b"".join(lines)) + overhead * len(lines)
        cells.clear()
        if self.loose_bytes > RUN_BYTES:
            self.end_run()

    def weigh(self) -> None:
        self.make_lines()
        self.weight = self.loose_bytes + self.run_bytes
        if not self.weight:
            return
        self.keep_to_budget()
        # Disk costs this sort so little that it takes more only when told to.
        if self.can_spill and self.weight > (self.flow.run.memory or MODEST_MEMORY):
            self.move_to_disk()

    def end_run(self) -> None:
        if self.keys:
            self.add_runs([self.packed((self.keys, self.lines))])
            self.keys, self.lines, self.loose_bytes = [], [], 0

    def add_runs(self, runs: list[list[bytes]]) -> None:
        self.sorted_runs += runs
        self.run_bytes += sum(len(batch) for run in runs for batch in run)

    def packed(self, rows: Any) -> list[bytes]:
        order = key_order(rows[0])
        keys, lines = ([column[at] for at in order] for column in rows)
        return list(line_batches(keys, lines, BATCH_LINES))

    def spill(self) -> None:
        self.end_run()
        for run in reversed(self.sorted_runs):
            if not isinstance(run[0], bytes):
                break
            run[:] = map(self.stored, run)

    def release(self) -> None:
        self.keys, self.lines = [], []
        self.weight = self.loose_bytes = self.run_bytes = 0

    def merged(self, runs: list[list[Any]]) -> Iterator[Any]:
        """Each round has the loaded rows that no later row can precede, run by run."""
        heads: list[Any] = [[[], [], run[::-1], 1] for run in runs]
        while heads := [it for it in heads if it[0] or it[2]]:
            for head in heads:
                keys, lines, batches, last_loaded = head
                if batches and len(keys) < last_loaded:
                    more_keys, more_lines = marshal.loads(self.loaded(batches.pop()))
                    keys += more_keys
                    lines += more_lines
                    head[3] = len(more_keys)
            last, limiting = min((it[0][-1], at) for at, it in enumerate(heads))
            ready_keys, ready_lines = [], []
            for at, (keys, lines, _, _) in enumerate(heads):
                end = (bisect_left if at > limiting else bisect_right)(keys, last)
                ready_keys += keys[:end]
                ready_lines += lines[:end]
                del keys[:end], lines[:end]
            yield ready_keys, ready_lines

    def write_in_order(self) -> None:
        self.flow.flush()
        self.can_spill = False
        rounds: Any = [(self.keys, self.lines)]
        if self.sorted_runs:
            self.end_run()
            fitting = self.budget // (8 * BATCH_BYTES)
            rounds = self.all_merged(min(max(fitting, 8), MERGED_LINE_RUNS))
        for keys, lines in rounds:
            self.flow.run.check_stop()
            write_finished(self.writer, [lines[at] for at in key_order(keys)])
        self.release()


class MergedRuns(MergedParts):
    """A fork sorts its piece, and the job's process keeps the runs that come of it."""

    piece_size, fork_size = 4, 40

    def __init__(self, sort: SortedLines) -> None:
        self.sort = sort

    def begin_in_fork(self) -> None:
        self.sort.sorted_runs = []
        self.sort.release()

    def has_room(self) -> bool:
        self.sort.make_lines()
        return self.sort.run_bytes < RUN_BYTES

    def take_part(self) -> Any:
        self.sort.end_run()
        runs = self.sort.sorted_runs
        self.begin_in_fork()
        return runs

    def merge_part(self, runs: Any) -> None:
        self.sort.end_run()
        self.sort.add_runs(runs)
