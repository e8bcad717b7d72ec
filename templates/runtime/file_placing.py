"""How the components that manage files put one file, or a folder's worth, in place."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from .failure import JobFailure
from .flow import FlowScope
from .output_file import (
    WORK_SUFFIX,
    OutputFile,
    create_like,
    publish_files,
    sync_file,
    sync_folder,
)
from .run import JobRun

COPY_CHUNK = 1 << 20


def check_path_given(**paths: str) -> None:
    for option, path in paths.items():
        if not path.strip():
            raise JobFailure(f"`{option}` is empty")


def lies_within(path: str, folder: str) -> bool:
    """For paths whose links are resolved. A folder lies within itself."""
    return os.path.commonpath([path, folder]) == folder


def may_write_to(path: str, if_exists: str) -> bool:
    if if_exists == "replace" or not os.path.lexists(path):
        return True
    if if_exists == "fail":
        raise JobFailure(f'{path} already exists; see if_exists="replace" and "skip"')
    return False


def file_chunks(run: JobRun, stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(COPY_CHUNK):
        run.check_stop()
        yield chunk


@contextmanager
def lone_output(run: JobRun, path: str) -> Iterator[OutputFile]:
    """A file that appears when the block ends, whatever flow may be around it."""
    flow = FlowScope(run)
    with flow.cleanup:
        output = OutputFile(flow, run.component, path)
        output.start(b"", b"")
        yield output
        publish_files(flow.files)  # Not by the journal, which would end that flow.


class StagedFolder:
    """Gathers files aside, and moves them into a folder if its block succeeds."""

    def __init__(self, directory: str, if_exists: str, mode: int = 0o777) -> None:
        self.root, self.if_exists = os.path.realpath(directory), if_exists
        self.files: dict[str, str] = {}  # Where each waits, by its final path.
        self.folders: dict[str, int] = {}  # The modes of those to make, outer first.
        self.plan_folder(self.root, mode)

    def __enter__(self) -> StagedFolder:  # noqa: PYI034
        near = os.path.dirname(next(iter(self.folders))) if self.folders else self.root
        self.work = tempfile.mkdtemp(WORK_SUFFIX, ".", near)
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        try:
            if error is None:
                self.move_into_place()
        finally:
            shutil.rmtree(self.work)

    def move_into_place(self) -> None:
        for folder, mode in self.folders.items():
            os.makedirs(folder, mode, exist_ok=True)
        for path, waiting in self.files.items():
            os.replace(waiting, path)
        for path in {os.path.dirname(it): it for it in self.files}.values():
            sync_folder(path)

    def resolved(self, folder: str) -> str:
        path = os.path.realpath(os.path.join(self.root, folder))
        if not lies_within(path, self.root):
            raise JobFailure(f"{folder!r} leads out of {self.root}, to {path}")
        return path

    def final_path(self, name: str) -> str:
        """A link in the file's own place is replaced, and never written through."""
        folder, last = os.path.split(name)
        return os.path.join(self.resolved(folder), last)

    def plan_folder(self, path: str, mode: int = 0o777) -> None:
        missing = []
        while path not in self.folders and not os.path.isdir(path):
            if path in self.files or os.path.lexists(path):
                raise JobFailure(f"{path} is a file, where a folder is needed")
            missing.append(path)
            path = os.path.dirname(path)
        for folder in reversed(missing):
            self.folders[folder] = (
                mode & 0o777 | 0o700 if folder == missing[0] else 0o777
            )

    def admit(self, path: str) -> bool:
        """Give a file a place to wait, unless it is to be skipped."""
        if path in self.files:
            raise JobFailure(f"two files would both become {path}")
        if path in self.folders or (os.path.isdir(path) and not os.path.islink(path)):
            raise JobFailure(f"{path} is a folder, where a file is needed")
        if not may_write_to(path, self.if_exists):
            return False
        self.plan_folder(os.path.dirname(path))
        self.files[path] = os.path.join(self.work, f"{len(self.files)}{WORK_SUFFIX}")
        return True

    def fill(
        self, path: str, chunks: Iterator[bytes], mode: int, modified_ns: int | None
    ) -> None:
        waiting = self.files[path]
        replaces = os.path.isfile(path) and not os.path.islink(path)
        with (
            create_like(waiting, path) if replaces else create_with(waiting, mode)
        ) as file:
            file.writelines(chunks)
            sync_file(file)
        if modified_ns is not None:
            os.utime(waiting, ns=(modified_ns, modified_ns))


def create_with(path: str, mode: int) -> IO[bytes]:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    return open(os.open(path, flags, mode & 0o777), "wb")
