"""A lookup whose rows are read a piece at a time, in several processes."""

from __future__ import annotations

import marshal
from typing import Any

from .cores import MOST_BYTES_OF_A_PIECE, MergedParts
from .holding import deep_size


class MergedLookup(MergedParts):
    """`match` says which row of a key counts: the "unique", the "first" or the "last"."""

    fork_size = 24

    def __init__(self, lookup: Any, match: str) -> None:
        self.lookup, self.match = lookup, match

    def has_room(self) -> bool:
        row_size = sum(map(deep_size, self.lookup.sampled(1)))
        return len(self.lookup) * row_size <= 4 * MOST_BYTES_OF_A_PIECE

    def take_part(self) -> bytes:
        part = marshal.dumps((list(self.lookup), list(self.lookup.values())))
        self.lookup.clear()
        return part

    def begin_in_fork(self) -> None:
        self.lookup.clear()

    def opened(self, part: Any) -> Any:
        keys, rows = marshal.loads(part)
        # The loop itself is left to tell of a repeated key, at its row.
        if self.match == "unique" and any(map(self.lookup.__contains__, keys)):
            return None
        return keys, rows

    def merge_part(self, part: Any) -> None:
        if self.match == "first":
            for key, row in zip(*part):
                self.lookup.setdefault(key, row)
        else:
            self.lookup.update(zip(*part))
