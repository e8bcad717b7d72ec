"""Unique keys, groups and lookups, which move to a DiskIndex past the budget.

Each is a built-in set or dict until then. It becomes its subclass when it first spills,
so that a flow within the budget runs none of this code for a row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, repeat
from typing import Any

from .disk_index import DiskIndex
from .flow import FlowScope
from .holding import RowHolder

UPDATE_BITS = 67_108_859  # A prime.


class KeyedHolder(RowHolder):
    disk: Any = None  # A DiskIndex, once it has spilled.

    def spilled_class(self) -> Any:
        return type(self)

    def spill(self) -> None:
        if not self.disk:
            self.disk, self.__class__ = DiskIndex(self), self.spilled_class()
        self.disk.store_entries(iter(self.held_entries()))

    def held_entries(self: Any) -> Any:
        return self.items()


class SeenKeys(KeyedHolder, set):  # type: ignore[type-arg]
    def sampled(self, size: int) -> Iterable[Any]:
        # Unlike iter, pop goes on from where it was, past a table's empty stretches.
        keys = [self.pop() for _ in range(size)]
        self.update(keys)
        return keys

    def spilled_class(self) -> Any:
        return SpilledKeys

    def held_entries(self) -> Any:
        return zip(self, repeat(None))


class SpilledKeys(SeenKeys):
    def __contains__(self, key: object) -> bool:
        return set.__contains__(self, key) or bool(self.disk.entries_of(key))


class HeldByKey(KeyedHolder, dict):  # type: ignore[type-arg]
    def sampled(self, size: int) -> Iterable[Any]:
        return islice(reversed(dict.items(self)), size)


class LookupRows(HeldByKey):
    """One row for each key."""

    def spilled_class(self) -> Any:
        return SpilledLookup


class SpilledLookup(LookupRows):
    def __contains__(self, key: object) -> bool:
        return dict.__contains__(self, key) or bool(self.disk.entries_of(key))

    def setdefault(self, key: Any, value: Any = None) -> None:
        if key not in self:
            self[key] = value

    def get(self, key: Any, default: Any = None) -> Any:
        if dict.__contains__(self, key):
            return self[key]
        found = self.disk.entries_of(key)
        return found[0][1] if found else default


class LookupLists(HeldByKey):
    """All the rows of each key, in order."""

    match_count = 0

    def add_match(self, key: Any, row: Any) -> None:
        self.setdefault(key, []).append(row)
        self.match_count += 1
        self.latest_match = row

    def entry_count(self) -> int:
        return self.match_count

    def sampled(self, size: int) -> Iterable[Any]:
        return [(next(reversed(self)), [self.latest_match])]

    def release(self) -> None:
        super().release()
        self.match_count = 0

    def spilled_class(self) -> Any:
        return SpilledLists


class SpilledLists(LookupLists):
    def get(self, key: Any, default: Any = None) -> Any:
        found = reversed(self.disk.entries_of(key, wants_all=True))
        rows = [row for _, stored in found for row in stored]
        return rows + dict.get(self, key, []) or default


class GroupFigures(HeldByKey):
    """A group comes back from disk for its next row, so its sums keep their order."""

    def __init__(
        self, flow: FlowScope, component: str, blank: Callable[[], list[Any]]
    ) -> None:
        super().__init__(flow, component)
        self.blank = blank
        self.recalled: set[Any] = set()
        self.updated = bytearray()  # A bit for the hash of each group that came back.

    def __missing__(self, key: Any) -> Any:
        if self.disk and (found := self.disk.entries_of(key)):
            figures = found[0][1][1]
            self.recalled.add(key)
        else:
            figures = self.blank()
        self[key] = figures
        return figures

    def held_entries(self) -> Any:
        """Each with whether it brings an earlier entry up to date."""
        recalled, self.recalled = self.recalled, set()
        if recalled and not self.updated:
            self.updated = bytearray(UPDATE_BITS // 8 + 1)
        for key in recalled:
            byte, bit = divmod(hash(key) % UPDATE_BITS, 8)
            self.updated[byte] |= 1 << bit
        return zip(self, zip(map(recalled.__contains__, self), self.values()))

    def first_seen(self) -> Iterator[Any]:
        """Each key and its figures, once."""
        self.can_spill = False
        if self.disk:
            self.move_to_disk()
        yield from self.groups_on_disk() if self.disk else self.items()
        self.release()

    def groups_on_disk(self) -> Iterator[Any]:
        for key, (is_update, figures) in self.disk.all_entries():
            if is_update:
                continue
            byte, bit = divmod(hash(key) % UPDATE_BITS, 8)
            is_stale = self.updated and self.updated[byte] >> bit & 1
            yield key, self.disk.entries_of(key)[0][1][1] if is_stale else figures
