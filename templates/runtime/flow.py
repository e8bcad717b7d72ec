"""What surrounds a flow's loop: batching, counters, and files that appear together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

from .failure import JobFailure, explain
from .run import JobRun

BATCH_ROWS = 2000


class FlowScope:
    """Publishes the flow's files if its block succeeds, and drops them if not."""

    def __init__(self, run: JobRun, outer: FlowScope | None = None) -> None:
        self.run, self.outer = run, outer  # A reloaded lookup is inside another flow.
        self.cleanup = ExitStack()
        self.flushers: list[Callable[[], None]] = []
        self.finishers: list[Callable[[], None]] = []  # After the last flush.
        self.holders: list[Any] = []  # Of rows; they share the memory budget.
        self.files: list[Any] = []
        self.publish: Callable[[], object] = str
        self.counters: dict[str, Callable[[], int]] = {}  # Rows so far, by component.
        self.describe_row: Callable[[], str] = str
        self.sessions: dict[str, Any] = {}  # Its databases, by connection.
        self.commits: list[Callable[[], None]] = []
        self.dynamic_types: dict[str, Any] = {}  # Of undeclared columns, by name.
        self.origins: list[Callable[[int], str]] = []  # The files read into frames.
        self.longest_lookup = 0  # In rows, among those that are frames.
        # These refer back to the flow, and each pass of a loop would stay in memory.
        for held in self.flushers, self.finishers, self.counters, self.holders:
            self.cleanup.callback(held.clear)

    def __enter__(self) -> FlowScope:  # noqa: PYI034
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        with self.cleanup:
            try:
                if error is None:
                    self.flush()
                    for finish in self.finishers:
                        finish()
            finally:
                for name, number in self.counters.items():
                    self.run.globalMap[f"{name}_NB_LINE"] = number()
                    self.run.rows[name] = self.run.rows.get(name, 0) + number()
            if error is None:
                self.publish()
            elif isinstance(error, Exception) and not isinstance(error, JobFailure):
                message = explain(error, self.run.at) + self.describe_row()
                raise JobFailure(message, self.run.component) from error

    def flush(self) -> None:
        """Write the rows gathered so far."""
        self.run.check_stop()
        for flush in self.flushers:
            flush()

    def keep_up(self, matches: Sized) -> None:
        """One row with many matches makes as much output as a whole batch."""
        if len(matches) > 20:
            self.flush()

    def paced(self, rows: Iterable[Any]) -> Iterator[Any]:
        """The same rows, with what they produce written in batches."""
        return chain.from_iterable(self.batches(iter(rows)))

    def batches(self, rows: Iterator[Any]) -> Iterator[Iterator[Any]]:
        while batch := list(islice(rows, BATCH_ROWS)):
            yield self.watched(batch)
            self.flush()
        self.describe_row = str

    def watched(self, batch: list[Any]) -> Iterator[Any]:
        # How far the iterator has come tells the failing row, at no cost per row.
        cursor: Any = iter(batch)
        self.describe_row = lambda: row_text(batch[~cursor.__length_hint__()])
        return cursor  # type: ignore[no-any-return]


def row_text(row: Iterable[object]) -> str:
    values = "|".join("" if value is None else str(value) for value in row)
    return f"\nin the row {values}"
