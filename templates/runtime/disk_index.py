"""Keys and their values in a temporary file, found through sorted lists of places."""

from __future__ import annotations

import marshal
from bisect import bisect, bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice, repeat
from typing import Any

from .flow import BATCH_ROWS, FlowScope
from .holding import RowHolder
from .scratch_file import ScratchFile

# A place is 30 bits from the key's hash, then 34 for the entry's start, in 16 bytes.
HASH_BUCKETS = 1_073_741_789  # A prime.
STARTS = 1 << 34
PLACES_OF_A_PAGE = 64
MARK_BYTES = 1 << 24
MARKS = [1 << (at & 7) | 1 << (at >> 3) for at in range(64)]
FIRST_READ_BYTES = 256  # Of an entry whose size is not yet known.


def framed(entries: Iterable[bytes]) -> list[bytes]:
    """Each after four bytes that give its size in units of 16, and padded to that."""
    return [
        (units := (4 + len(it) + 15) // 16).to_bytes(4, "big")
        + it.ljust(16 * units - 4)
        for it in entries
    ]


class SortedPlaces:
    """In a file. Only the first place of each page is in memory."""

    def __init__(self, flow: FlowScope, batches: Iterable[list[int]]) -> None:
        from array import array

        self.file, self.firsts, self.count = ScratchFile(flow), array("Q"), 0
        for places in batches:
            self.firsts.extend(
                places[-self.count % PLACES_OF_A_PAGE :: PLACES_OF_A_PAGE]
            )
            self.file.append(array("Q", places).tobytes())
            self.count += len(places)

    def between(self, low: int, high: int) -> Any:
        firsts, size = self.firsts, 8 * PLACES_OF_A_PAGE
        page = (bisect(firsts, low) or 1) - 1
        end = page + 1
        if end < len(firsts) and firsts[end] < high:
            end = bisect_left(firsts, high, end)
        pages = self.file.read_at((end - page) * size, page * size)
        places = memoryview(pages).cast("Q")
        start = bisect_left(places, low)
        return places[start : bisect_left(places, high, start)]


class DiskIndex:
    """Finds by Python's own hash and ==, so keys meet just as they do in a dict."""

    def __init__(self, holder: RowHolder) -> None:
        import pickle
        from array import array

        self.holder, self.flow, self.pickle = holder, holder.flow, pickle
        self.entries = ScratchFile(self.flow)
        self.batch_ends = array("Q")  # As objects, they would pin freed memory.
        # Newest first; each is larger than the last.
        self.runs: list[SortedPlaces] = []
        self.searches_to_merge = 0
        # Each stored key sets two bits, so that most new keys need no search.
        self.marks = bytearray(MARK_BYTES)
        self.flow.cleanup.callback(self.marks.clear)

    def store_entries(self, entries: Iterator[tuple[Any, Any]]) -> None:
        places, marks = [], self.marks
        while batch := list(islice(entries, BATCH_ROWS)):
            try:  # It is faster than pickle, but takes no dates or decimals.
                packed = framed(map(marshal.dumps, batch, repeat(2)))
            except ValueError:
                packed = framed(map(self.pickle.dumps, batch))
            first = self.entries.append(b"".join(packed))
            self.batch_ends.append(self.entries.size)
            if self.entries.size > 16 * STARTS:
                raise ValueError("they take more than 256 GB")
            for (key, _), start in zip(
                batch, accumulate(map(len, packed), initial=first)
            ):
                bucket = hash(key) % HASH_BUCKETS
                marks[bucket % MARK_BYTES] |= MARKS[bucket >> 24]
                places.append(bucket << 34 | start >> 4)
        if places:
            places.sort()
            self.runs.insert(0, SortedPlaces(self.flow, [places]))
            # Runs of about one size are merged, so they stay few and each is seldom copied.
            sizes = [it.count for it in self.runs]
            near = [
                at for at, size in enumerate(sizes) if size <= 1.5 * sum(sizes[:at])
            ]
            self.merge_newest(1 + max(near, default=0))
            self.searches_to_merge += len(places) // 8

    def merge_newest(self, count: int) -> None:
        if len(runs := self.runs[:count]) < 2:
            return
        lows = sorted(chain.from_iterable(it.firsts[::256] for it in runs))
        batches = (
            sorted(chain.from_iterable(it.between(low, high) for it in runs))
            for low, high in zip(lows, [*lows[1:], 1 << 64])
        )
        self.runs[:count] = [SortedPlaces(self.flow, batches)]
        for run in runs:
            run.file.close()
            del run.firsts[:]

    def ready_for_forks(self) -> list[int]:
        """After this, reading changes no file. It gives the files' descriptors."""
        if self.holder.weight:
            self.holder.move_to_disk()
        try:
            self.merge_newest(len(self.runs))
        except OSError as error:
            raise self.holder.disk_failure(error) from error
        files = [self.entries, *(it.file for it in self.runs)]
        return [it.file.fileno() for it in files]

    def entry_at(self, start: int) -> Any:
        data = self.entries.read_at(FIRST_READ_BYTES, start)
        if (size := 16 * int.from_bytes(data[:4], "big")) > FIRST_READ_BYTES:
            data = self.entries.read_at(size, start)
        return (self.pickle.loads if data[4] == 128 else marshal.loads)(data[4:])

    def entries_of(self, key: Any, wants_all: bool = False) -> list[Any]:
        """The newest key and value that are stored for it, or all from the newest."""
        bucket = hash(key) % HASH_BUCKETS
        mark = MARKS[bucket >> 24]
        if self.marks[bucket % MARK_BYTES] & mark != mark:
            return []
        low, found = bucket << 34, []
        try:
            self.searches_to_merge -= 1
            if self.searches_to_merge < 0:  # By now it would have paid for itself.
                self.merge_newest(len(self.runs))
                self.searches_to_merge = sum(it.count for it in self.runs) // 8
            for run in self.runs:
                for place in run.between(low, low + STARTS)[::-1]:
                    entry = self.entry_at(place - low << 4)
                    if entry[0] == key:
                        found.append(entry)
                        if not wants_all:
                            return found
        except OSError as error:
            raise self.holder.disk_failure(error) from error
        return found

    def all_entries(self) -> Iterator[Any]:
        for start, end in zip([0, *self.batch_ends], self.batch_ends):
            try:
                data, at = self.entries.read_at(end - start, start), 0
            except OSError as error:
                raise self.holder.disk_failure(error) from error
            loads = self.pickle.loads if data[4] == 128 else marshal.loads
            while at < len(data):
                size = 16 * int.from_bytes(data[at : at + 4], "big")
                yield loads(data[at + 4 : at + size])
                at += size
