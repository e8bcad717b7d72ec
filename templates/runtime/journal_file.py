"""A checkpoint's file: lines of JSON that are only ever added to."""

from __future__ import annotations

import fcntl
import json
import os
import zlib
from collections import Counter
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from time import sleep
from typing import Any

from .failure import JobFailure
from .output_file import sync_folder
from .shared_state import DISPUTED, REMOVED

CHECKPOINT_FORMAT = 1
# The types that JSON lacks: how each is written under its name, and read.
TAGGED_TYPES: dict[Any, tuple[Any, Any]] = {
    Decimal: (str, Decimal),
    date: (date.isoformat, date.fromisoformat),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    bytes: (bytes.hex, bytes.fromhex),
    float: (repr, float),
    type(DISPUTED): (str, lambda _: DISPUTED),
    type(REMOVED): (str, lambda _: REMOVED),
}
TAGGED_CONTAINERS: tuple[Any, ...] = (tuple, set, frozenset, dict, Counter)


def as_json(value: Any) -> Any:
    """Raises TypeError for a value that would not come back the same."""
    kind = type(value)
    if value is None or kind in (str, int, bool):
        return value
    if kind is list:
        return list(map(as_json, value))
    if kind in TAGGED_TYPES:
        return {kind.__name__: TAGGED_TYPES[kind][0](value)}
    if kind in TAGGED_CONTAINERS:
        items = map(list, value.items()) if isinstance(value, dict) else value
        return {kind.__name__: list(map(as_json, items))}
    raise TypeError(kind)


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(from_json, value))
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    kind = next(it for it in (*TAGGED_TYPES, *TAGGED_CONTAINERS) if it.__name__ == tag)
    if kind in TAGGED_TYPES:
        return TAGGED_TYPES[kind][1](content)
    return kind(
        dict(from_json(content)) if issubclass(kind, dict) else from_json(content)
    )


class JournalFile:
    """Workers write to it too, through the same descriptor, which also holds the lock."""

    def __init__(self, descriptor: int, is_resumed: bool, hides_rows: bool) -> None:
        self.descriptor, self.is_resumed, self.hides_rows = (
            descriptor,
            is_resumed,
            hides_rows,
        )
        self.records: dict[str, dict[str, Any]] = {}  # Of earlier runs, by key.
        if is_resumed:
            self.read()

    def read(self) -> None:
        self.is_resumed, size = True, os.fstat(self.descriptor).st_size
        for line in os.pread(self.descriptor, size, 0).split(b"\n"):
            with suppress(ValueError):  # A kill or a full disk cut this line short.
                self.remember(json.loads(line))

    def remember(self, record: dict[str, Any]) -> None:
        """A later record of a key adds to the earlier ones, and takes their place."""
        self.records[record["key"]] = self.records.pop(record["key"], {}) | record

    def add(self, key: str, **fields: Any) -> None:
        data = b"\n" + json.dumps({"key": key, **fields}).encode()
        try:
            if os.write(self.descriptor, data) < len(data):
                raise OSError(28, os.strerror(28))
            os.fsync(self.descriptor)
        except OSError as error:
            raise JobFailure(
                f"cannot write the checkpoint: {error.strerror}"
            ) from error

    def settle_commits(self) -> None:
        """Find out what became of the files that a run was publishing when it ended."""
        taken: set[tuple[str, int]] = set()
        for key, record in reversed(list(self.records.items())):
            appends = record.get("appends", [])
            if record.get("publishing"):
                # Bytes that a later append put at the same place are not this one's.
                whole = [
                    it["path"]
                    for it in appends
                    if (it["path"], it["at"]) not in taken and is_appended(it)
                ]
                kept = [*record.get("kept", []), *whole]
                is_done = len(whole) == len(appends)
                for replacement in record["replacements"] if is_done else ():
                    kept += [replacement["path"]] * finish_replacing(replacement)
                    is_done &= replacement["path"] in kept
                outcome = {"publishing": False, "done": is_done, "kept": kept}
                self.add(key, **outcome)
                record.update(outcome)
            taken.update((it["path"], it["at"]) for it in appends)


def locked_journal(folder: str) -> int:
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, "journal.jsonl")
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
    sync_folder(path)
    for _ in range(50):  # The workers of a killed run take a moment to end.
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        sleep(0.1)
    os.close(descriptor)
    raise JobFailure(f"another run is using the checkpoint {folder}", code=2)


def checksum(file: Any, size: int) -> int:
    total = 0
    while data := file.read(min(size, 1 << 20)):
        total, size = zlib.crc32(data, total), size - len(data)
    return -1 if size else total


def described_append(file: Any) -> dict[str, Any]:
    with open(file.journal, "rb") as journal:
        size = os.path.getsize(file.journal) - journal.seek(len(file.note))
        crc = checksum(journal, size)
    return {
        "path": file.path,
        "at": file.old_length,
        "size": size,
        "crc": crc,
        "note": file.journal,
    }


def is_appended(append: dict[str, Any]) -> bool:
    with suppress(FileNotFoundError), open(append["path"], "rb") as target:
        fcntl.flock(target, fcntl.LOCK_EX)
        target.seek(append["at"])
        if checksum(target, append["size"]) != append["crc"]:
            return False
        with suppress(FileNotFoundError), open(append["note"], "rb") as note:
            if note.readline().startswith(b"%d " % append["at"]):
                os.remove(append["note"])
        return True
    return False


def described_replacement(file: Any) -> dict[str, Any]:
    return {
        "path": file.path,
        "work": file.work_path,
        "identity": identity_of(file.work_path),
    }


def identity_of(path: str) -> list[int] | None:
    with suppress(FileNotFoundError):
        status = os.stat(path)
        return [status.st_ino, status.st_size, status.st_mtime_ns]
    return None


def finish_replacing(replacement: dict[str, Any]) -> bool:
    if identity_of(replacement["work"]) == replacement["identity"]:
        os.replace(replacement["work"], replacement["path"])
        sync_folder(replacement["path"])
    return bool(identity_of(replacement["path"]) == replacement["identity"])
