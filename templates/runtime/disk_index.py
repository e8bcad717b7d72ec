"""Keys and their values in a private SQLite database, which has no name on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .holding import RowHolder

DISK_INDEX_SETUP = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -16000;
    CREATE TABLE held (place INTEGER PRIMARY KEY, entry);
    BEGIN;
"""
# A place is 31 bits from the key's hash, then 32 for the entry's number.
HASH_BUCKETS = 2_147_483_629  # A prime.
LAST_ENTRY = 0xFFFFFFFF
MARK_BYTES = 8 << 20


class DiskIndex:
    """Finds by Python's own hash and ==, so keys meet just as they do in a dict."""

    def __init__(self, holder: RowHolder) -> None:
        import pickle
        import sqlite3

        self.dumps, self.loads, self.fault = pickle.dumps, pickle.loads, sqlite3.Error
        self.holder, self.size = holder, 0
        # Each stored key sets a bit, so that most new keys need no query.
        self.marks = bytearray(MARK_BYTES)
        database = sqlite3.connect("", isolation_level=None)
        holder.flow.cleanup.callback(database.close)
        holder.flow.cleanup.callback(self.marks.clear)
        self.cursor = database.executescript(DISK_INDEX_SETUP)

    def store_entries(self, keys: Iterable[Any], value: Any, known: Any = ()) -> None:
        """Number the keys in order. One in `known` takes the place of that number."""
        keys = list(keys)
        if self.size + len(keys) > LAST_ENTRY:
            raise ValueError(f"more than {LAST_ENTRY:,} entries")
        # In the table's own order, no page is written twice.
        order = sorted(hash(it) % HASH_BUCKETS << 32 | at for at, it in enumerate(keys))

        def entries() -> Iterator[tuple[int, bytes]]:
            for place in order:
                bucket, at = place >> 32, place & LAST_ENTRY
                key = keys[at]
                self.marks[(bucket >> 3) % MARK_BYTES] |= 1 << (bucket & 7)
                number = known[key] if key in known else self.size + at
                yield bucket << 32 | number, self.dumps((key, value(key)))

        self.cursor.executemany("REPLACE INTO held VALUES (?, ?)", entries())
        self.size += len(keys)

    def entries_of(self, key: Any) -> list[tuple[int, Any, Any]]:
        """The number, key and value of each, oldest first."""
        bucket = hash(key) % HASH_BUCKETS
        if not self.marks[(bucket >> 3) % MARK_BYTES] >> (bucket & 7) & 1:
            return []
        query = "SELECT * FROM held WHERE place BETWEEN ? AND ? ORDER BY place"
        first, found = bucket << 32, []
        try:
            for place, entry in self.cursor.execute(query, (first, first + LAST_ENTRY)):
                stored, value = self.loads(entry)
                if stored == key:
                    found.append((place - first, stored, value))
        except self.fault as error:
            raise self.holder.disk_failure(error) from error
        return found

    def all_entries(self) -> Iterator[Any]:
        query = f"SELECT entry FROM held ORDER BY place & {LAST_ENTRY}"
        try:
            for (entry,) in self.cursor.execute(query):
                yield self.loads(entry)
        except self.fault as error:
            raise self.holder.disk_failure(error) from error
