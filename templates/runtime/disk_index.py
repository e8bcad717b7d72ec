"""Keys and their values in a private SQLite database, which has no name on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .holding import RowHolder

DISK_INDEX_SETUP = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -16000;
    CREATE TABLE held (hash, number, entry, PRIMARY KEY (hash, number)) WITHOUT ROWID;
    BEGIN;
"""


class DiskIndex:
    """Finds by Python's own hash and ==, so keys meet just as they do in a dict."""

    def __init__(self, holder: RowHolder) -> None:
        import pickle
        import sqlite3

        self.dumps, self.loads, self.fault = pickle.dumps, pickle.loads, sqlite3.Error
        self.holder, self.size = holder, 0
        database = sqlite3.connect("", isolation_level=None)
        holder.flow.cleanup.callback(database.close)
        self.cursor = database.executescript(DISK_INDEX_SETUP)

    def store_entries(self, keys: Iterable[Any], value: Any, known: Any = ()) -> None:
        """Number the keys in order. One in `known` takes the place of that number."""
        keys = list(keys)
        hashes = list(map(hash, keys))

        def entries() -> Iterator[tuple[int, int, bytes]]:
            # In the table's own order, no page is written twice.
            for at in sorted(range(len(keys)), key=hashes.__getitem__):
                key = keys[at]
                number = known[key] if key in known else self.size + at
                yield hashes[at], number, self.dumps((key, value(key)))

        self.cursor.executemany("REPLACE INTO held VALUES (?, ?, ?)", entries())
        self.size += len(keys)

    def entries_of(self, key: Any) -> list[tuple[int, Any, Any]]:
        """The number, key and value of each, oldest first."""
        query = "SELECT number, entry FROM held WHERE hash = ? ORDER BY number"
        found = []
        try:
            for number, entry in self.cursor.execute(query, (hash(key),)):
                stored, value = self.loads(entry)
                if stored == key:
                    found.append((number, stored, value))
        except self.fault as error:
            raise self.holder.disk_failure(error) from error
        return found

    def all_entries(self) -> Iterator[Any]:
        query = "SELECT entry FROM held ORDER BY number"
        try:
            for (entry,) in self.cursor.execute(query):
                yield self.loads(entry)
        except self.fault as error:
            raise self.holder.disk_failure(error) from error
