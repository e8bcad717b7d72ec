"""Output files that are wholly old or wholly new."""

from __future__ import annotations

import fcntl
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any

from .failure import JobFailure
from .flow import FlowScope

WORK_SUFFIX = ".tjc-tmp"
WRITE_BACK_BYTES = 8 << 20


class OutputFile:
    """Written beside its target, and renamed over it when the flow succeeds."""

    appends = False
    stream: IO[bytes]
    bytes_written, write_back_at = 0, WRITE_BACK_BYTES

    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        self.flow, self.component, self.name = flow, component, name
        self.path = os.path.realpath(name)
        self.direct = is_stream(name)

    def start(self, preamble: bytes, line_end: bytes) -> None:
        """Open the file. `preamble` is what a new one begins with."""
        with self.blamed():
            if self.direct:
                self.stream = open_stream(self.name)
                self.flow.cleanup.callback(self.close)
                self.write(preamble)
            else:
                self.check_target()
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
                self.open_work_file(preamble, line_end)
                self.flow.files.append(self)
                self.flow.publish = partial(publish_flow, self.flow)

    def check_target(self) -> None:
        problem = ""
        if not self.name:
            problem = "is no file name"
        elif self.name.endswith(os.sep) or os.path.isdir(self.path):
            problem = "is a folder, not a file"
        elif os.path.exists(self.path) and not os.access(self.path, os.W_OK):
            problem = "is read-only"
        for other in self.flow.files:
            if other.path == self.path and not (other.appends and self.appends):
                problem = f"is also written by {other.component}, in the same flow"
        if problem:
            raise JobFailure(f"{self.name!r} {problem}", self.component)

    def open_work_file(self, preamble: bytes, line_end: bytes) -> None:
        self.create_work_file()
        self.write(preamble)

    def create_work_file(self) -> None:
        """It is locked while in use, so one that a killed run left can be replaced."""
        slot = 0
        while True:
            self.work_path = self.beside(str(slot))
            try:
                self.stream = create_like(self.work_path, self.path)
            except FileExistsError:
                slot += not remove_if_abandoned(self.work_path)
                continue
            self.flow.cleanup.callback(self.close)
            fcntl.flock(self.stream, fcntl.LOCK_EX)
            self.work_status = os.fstat(self.stream.fileno())
            if self.work_status.st_nlink:
                break
        self.flow.cleanup.callback(self.discard)

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            if os.path.samestat(self.work_status, os.stat(self.work_path)):
                os.remove(self.work_path)

    def beside(self, tag: str) -> str:
        folder, name = os.path.split(self.path)
        return os.path.join(folder, f".{name[:50]}.{tag}{WORK_SUFFIX}")

    def write(self, data: bytes) -> None:
        with self.blamed():
            if self.direct:
                sys.stdout.flush()  # It may be the same stream.
            self.stream.write(data)
            if self.direct:
                self.stream.flush()
        self.bytes_written += len(data)
        if self.bytes_written > self.write_back_at:
            self.start_write_back()

    def start_write_back(self) -> None:
        """This advice has Linux start on the latest part, so the last sync is short."""
        start = self.write_back_at - WRITE_BACK_BYTES
        self.write_back_at = self.bytes_written + WRITE_BACK_BYTES
        with suppress(OSError, AttributeError):
            os.posix_fadvise(self.stream.fileno(), start, 0, os.POSIX_FADV_DONTNEED)

    def attempt(self, step: Callable[[], None]) -> None:
        with self.blamed():
            step()

    def prepare(self) -> None:
        sync_file(self.stream)

    def commit(self) -> None:
        os.replace(self.work_path, self.path)

    def release(self) -> None:
        sync_folder(self.path)

    def close(self) -> None:
        with suppress(OSError):  # Only unflushed after a failure, already reported.
            self.stream.close()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot write {self.name}: {error.strerror}"
            raise JobFailure(message, self.component) from error


def publish_flow(flow: FlowScope) -> None:
    # Appends go first, as they can be undone. One order of locking for all flows
    # means that none waits for another in a circle.
    files = sorted(flow.files, key=lambda file: (not file.appends, file.path))
    (flow.run.journal.publish if flow.run.journal else publish_files)(
        files, flow.commits
    )


def publish_files(files: list[Any], commits: Iterable[Callable[[], None]] = ()) -> None:
    for file in files:
        file.attempt(file.prepare)
    for commit in commits:
        commit()
    for file in files:
        file.attempt(file.commit)
    for file in files:
        file.attempt(file.release)


def standard_descriptor(name: str) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.stat(name), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(name: str) -> bool:
    special = os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name))
    return special or standard_descriptor(name) is not None


def open_stream(name: str) -> IO[bytes]:
    descriptor = standard_descriptor(name)
    return open(name if descriptor is None else os.dup(descriptor), "wb")


def create_like(path: str, model: str) -> IO[bytes]:
    """A new file with the permissions and owner of `model`, if that exists."""
    if not os.path.exists(model):
        return open(path, "x+b")
    old = os.stat(model)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    for owner in (-1, old.st_uid):  # Only root may give a file away.
        with suppress(OSError):
            os.fchown(descriptor, owner, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    return open(descriptor, "r+b")


def remove_if_abandoned(path: str) -> bool:
    with suppress(OSError), open(path, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
            os.remove(path)
            return True
    return False


def sync_file(stream: IO[bytes]) -> None:
    stream.flush()
    os.fsync(stream.fileno())


def sync_folder(path: str) -> None:
    with suppress(OSError):  # Not every file system can sync a folder.
        descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
