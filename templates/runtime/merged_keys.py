"""A tUniqRow whose rows go to delimited files, in a loop that several processes share."""

from __future__ import annotations

import marshal
from collections.abc import Sequence
from itertools import compress
from operator import not_
from typing import Any

from .cores import MOST_BYTES_OF_A_PIECE, MergedParts
from .finished_lines import finished_lines, write_finished
from .keyed_rows import SeenKeys

MOST_KEYS_OF_A_FORK = 100_000


class MergedKeys(MergedParts):
    """A fork writes each row that may be the first of its key, and sends the key too.

    The job's process knows all the keys, and drops the lines that prove to be repeats,
    or gives them to `repeats`: a writer that spells rows just as `writer` does.
    """

    fork_size = 24

    def __init__(
        self,
        seen: Any,
        writer: Any,
        repeats: Any = None,
        counting_firsts: Sequence[str] = (),  # Both have keys of globalMap.
        counting_repeats: Sequence[str] = (),
    ) -> None:
        self.seen, self.writer, self.repeats = seen, writer, repeats
        self.signs = dict.fromkeys(counting_firsts, -1) | dict.fromkeys(
            counting_repeats, 1
        )
        self.keys: list[Any] = []
        self.lines: list[bytes] = []
        self.size = 0

    def begin_in_fork(self) -> None:
        self.seen.__class__ = SeenKeys  # Only the job's process looks on disk.
        add, note = self.seen.add, self.keys.append
        self.seen.clear()
        # To keep the repeats in order, none is picked out here.
        self.seen.add = note if self.repeats else lambda key: add(key) or note(key)

    def has_room(self) -> bool:
        if cells := self.writer.cells:
            self.lines += (lines := finished_lines(self.writer, cells))
            self.size += len(b"".join(lines))
            cells.clear()
        return self.size <= MOST_BYTES_OF_A_PIECE

    def take_part(self) -> Any:
        try:  # It is faster than pickle, but takes no dates or decimals.
            keys: Any = marshal.dumps(self.keys, 2)
        except ValueError:
            keys = self.keys[:]
        part = keys, marshal.dumps(self.lines, 2)
        self.keys.clear()
        self.lines, self.size = [], 0
        if len(self.seen) > MOST_KEYS_OF_A_FORK:
            self.seen.clear()
        return part

    def merge_part(self, part: Any) -> None:
        keys, lines = (marshal.loads(it) if type(it) is bytes else it for it in part)
        has, add = self.seen.__contains__, self.seen.add
        is_repeat = [has(key) or add(key) for key in keys]
        repeats = list(compress(lines, is_repeat))
        firsts = list(compress(lines, map(not_, is_repeat))) if repeats else lines
        write_finished(self.writer, firsts)
        if self.repeats:
            write_finished(self.repeats, repeats)
        for name, sign in self.signs.items():
            self.seen.flow.run.globalMap[name] += sign * len(repeats)
