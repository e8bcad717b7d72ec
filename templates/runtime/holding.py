"""The rows that a flow holds share its memory budget, and go to disk past it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from .failure import JobFailure, explain
from .flow import FlowScope
from .limits import memory_budget

ENTRY_OVERHEAD = 110  # Bytes, for a place in a hash table and a key while sorting.
REVIEW_BYTES = 32 << 20


def deep_size(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value
    is_nested = isinstance(value, (tuple, list, dict))
    return sys.getsizeof(value) + (sum(map(deep_size, parts)) if is_nested else 0)


class RowHolder:
    """Weighs a few of its new entries after each batch, so that a row costs no more."""

    spills_cheaply = False

    def __init__(self, flow: FlowScope, component: str) -> None:
        self.flow, self.component = flow, component
        self.weight = self.weighed = self.budget = self.next_review = 0
        self.most_moved = 0  # To disk, at one time.
        self.can_spill = True
        flow.holders.append(self)
        flow.flushers.append(self.weigh)
        flow.cleanup.callback(self.release)

    def sampled(self, size: int) -> Iterable[Any]:
        raise NotImplementedError

    def spill(self) -> None:
        raise NotImplementedError

    def entry_count(self: Any) -> int:
        return len(self)

    def release(self: Any) -> None:
        self.clear()
        self.weight = self.weighed = 0

    def weigh(self) -> None:
        if not (fresh := self.entry_count() - self.weighed):
            return
        sizes = list(map(deep_size, self.sampled(1 + fresh // 300)))
        self.weight += fresh * (sum(sizes) // len(sizes) + ENTRY_OVERHEAD)
        self.weighed += fresh
        self.keep_to_budget()

    def keep_to_budget(self) -> None:
        holders = self.flow.holders
        held = sum(it.weight for it in holders)
        if held >= self.next_review:  # Other flows and programs take memory too.
            self.budget = memory_budget(self.flow.run, held)
            self.next_review = held + REVIEW_BYTES
        if held > self.budget:
            # What cannot move may fill the budget; the rest still need some room.
            least = self.budget // (4 * len(holders))
            if able := [it for it in holders if it.can_spill and it.weight > least]:
                max(able, key=lambda it: (it.spills_cheaply, it.weight)).move_to_disk()

    def move_to_disk(self) -> None:
        self.flow.run.log("debug", "moving rows to a temporary file", self.component)
        try:
            self.spill()
        except Exception as error:
            raise self.disk_failure(error) from error
        self.most_moved = max(self.most_moved, self.weight)
        self.release()
        self.next_review = 0

    def disk_failure(self, error: Exception) -> JobFailure:
        return JobFailure(
            f"cannot keep rows in a temporary file ({explain(error)}); free some disk "
            "space, set TMPDIR to another folder, or raise --memory",
            self.component,
        )
