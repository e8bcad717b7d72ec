"""Lookups that a loop's passes share, for as long as their files hold the same bytes."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

from .flow import FlowScope
from .limits import memory_budget
from .run import JobRun


@contextmanager
def keeping_lookups(run: JobRun) -> Iterator[None]:
    """Until the outermost such block ends."""
    outer = run.kept_lookups
    run.kept_lookups = {} if outer is None else outer
    try:
        yield
    finally:
        run.kept_lookups = outer


def content_digest(name: str) -> bytes:
    """Sizes and times prove nothing: a file may be rewritten within one tick."""
    digest = hashlib.sha256()
    with open(name, "rb", buffering=0) as file:
        while data := file.read(1 << 16):
            digest.update(data)
    return digest.digest()


class KeptLookup:
    """Made before its reader opens. `given` is the file, then all else that matters."""

    def __init__(
        self, flow: FlowScope, name: str, given: Callable[[], list[Any]]
    ) -> None:
        self.flow, self.name, self.given = flow, name, given
        self.store = flow.run.kept_lookups
        self.values = self.present_values()
        self.digest = self.present_digest()
        self.origin = self.values, self.digest
        self.earlier = self.store.get(name) if self.digest else None
        if self.earlier and self.earlier.origin != self.origin:
            self.earlier = None
            self.store.pop(name, None)

    def present_values(self) -> str:
        """As text, in which 1.0 is not 1.00."""
        with suppress(Exception):  # The flow reports it, if it needs that value.
            return repr(self.given())
        return ""

    def present_digest(self) -> bytes:
        with suppress(OSError, ValueError):
            is_wanted = self.store is not None and self.values
            if is_wanted and os.path.isfile(name := self.given()[0]):
                return content_digest(name)
        return b""

    def is_current(self) -> bool:
        return bool(self.earlier) and self.present_values() == self.values

    def reuse(self, reader: Any, *unused: Any) -> Any:
        """The indexes of an earlier pass. The counters become what they were then."""
        earlier: Any = self.earlier
        reader.row_count = earlier.row_count
        for key, number in earlier.counts.items():
            self.flow.run.globalMap[key] = number
        for holder, weight in zip(unused, earlier.weights):
            if weight:  # It still takes its share of the budget.
                holder.weight, holder.can_spill = weight, False
        return earlier.indexes

    def keep(
        self,
        reader: Any,
        *indexes: Any,
        counters: Sequence[str] = (),
        writers: Sequence[Any] = (),  # Rows that reach one must do so on each pass.
    ) -> None:
        self.flow.flush()
        if not self.digest or any(it.row_count for it in writers):
            return
        if (self.present_values(), self.present_digest()) == self.origin:
            counts = {key: self.flow.run.globalMap[key] for key in counters}
            # Later, as the flow may yet need to move them to disk.
            self.flow.finishers.append(partial(self.put, reader, counts, indexes))

    def put(self, reader: Any, counts: dict[str, int], indexes: Sequence[Any]) -> None:
        weights = [getattr(it, "weight", 0) for it in indexes]
        held = sum(weights) + sum(sum(it.weights) for it in list(self.store.values()))
        is_on_disk = any(getattr(it, "disk", None) for it in indexes)
        if not is_on_disk and held <= memory_budget(self.flow.run, held) // 2:
            self.store[self.name] = SimpleNamespace(
                origin=self.origin,
                row_count=reader.row_count,
                counts=counts,
                weights=weights,
                indexes=[it.copy() for it in indexes],  # The flow empties its own.
            )
