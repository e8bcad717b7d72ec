"""Rows that wait in a temporary file, so that memory stays flat."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

from .flow import FlowScope
from .kept_state import change_on_success
from .run import JobRun
from .spool import RowSpool, new_spool


class SpooledRows:
    def __init__(self, flow: FlowScope, spool: RowSpool | None = None) -> None:
        self.spool = spool or new_spool(flow.cleanup)
        self.rows: list[Any] = []
        self.append = self.rows.append
        flow.flushers.append(self.flush)

    def flush(self) -> None:
        if self.rows:
            self.add_batch(self.rows)
            self.rows.clear()

    def add_batch(self, rows: Any) -> None:
        """A list of rows, or a data frame."""
        self.spool = self.spool.extended(rows)

    def __iter__(self) -> Iterator[Any]:
        self.flush()
        return chain.from_iterable(self.spool.stored_batches())


@contextmanager
def gathering(run: JobRun, *keys: str) -> Iterator[None]:
    """No checkpoint can hold a spool, so a resumed job fills it again."""
    with ExitStack() as cleanup:
        for key in keys:
            run.globalMap[key] = new_spool(cleanup), {}
            cleanup.callback(run.globalMap.pop, key)
        yield


class PassRows(SpooledRows):
    """One pass's rows, which count as gathered if its flow succeeds."""

    def __init__(self, flow: FlowScope, key: str) -> None:
        spool, dynamic_types = flow.run.globalMap[key]
        super().__init__(flow, spool.extended([]))
        change_on_success(
            flow, lambda: {key: (self.spool, dynamic_types | flow.dynamic_types)}
        )


def gathered_batches(flow: FlowScope, key: str) -> Iterator[Any]:
    spool, dynamic_types = flow.run.globalMap[key]
    flow.dynamic_types.update(dynamic_types)
    return filter(len, spool.stored_batches())


def gathered_rows(flow: FlowScope, key: str) -> Iterator[Any]:
    return chain.from_iterable(
        it if isinstance(it, list) else it.iter_rows()
        for it in gathered_batches(flow, key)
    )
