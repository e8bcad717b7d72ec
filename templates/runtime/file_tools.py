"""tFileTouch, tFileProperties and tCreateTemporaryFile."""

from __future__ import annotations

import hashlib
import os
import tempfile
from contextlib import suppress
from datetime import datetime
from typing import Any

from .actions import set_variables
from .failure import JobFailure
from .file_copies import regular_file_status
from .file_placing import check_path_given, file_chunks
from .run import JobRun


def touch_file(run: JobRun, file: str) -> None:
    check_path_given(file=file)
    os.makedirs(os.path.dirname(file) or ".", exist_ok=True)
    if not os.path.exists(file):
        open(file, "ab").close()
    os.utime(file)


def time_columns(millis: int) -> tuple[int, str]:
    modified = datetime.fromtimestamp(millis / 1000).astimezone()
    return millis, f"{modified:%a %b %d %H:%M:%S %Z %Y}"


def file_properties(run: JobRun, file: str) -> list[tuple[Any, ...]]:
    check_path_given(file=file)
    status, path = os.stat(file), os.path.abspath(file)
    rights = "r" * os.access(file, os.R_OK) + "w" * os.access(file, os.W_OK)
    names = path, os.path.dirname(path), os.path.basename(path)
    return [
        (*names, rights, status.st_size, *time_columns(status.st_mtime_ns // 1_000_000))
    ]


def file_properties_with_md5(run: JobRun, file: str) -> list[tuple[Any, ...]]:
    (properties,) = file_properties(run, file)
    regular_file_status(file)
    digest = hashlib.md5(usedforsecurity=False)
    with open(file, "rb") as stream:
        for chunk in file_chunks(run, stream):
            digest.update(chunk)
    return [(*properties, digest.hexdigest())]


def create_temporary_file(
    run: JobRun,
    directory: str | None = None,
    prefix: str = "tjc_",
    suffix: str = ".tmp",
    keep: bool = False,
) -> None:
    def remove() -> None:
        with suppress(FileNotFoundError):  # The job may have moved it.
            os.remove(path)

    if run.journal or run.root.journal:  # Resuming would pass over what filled it.
        raise JobFailure("a temporary file cannot be used with --checkpoint")
    if os.sep in prefix + suffix:
        raise JobFailure(f"`prefix` and `suffix` cannot hold a {os.sep}")
    if directory:
        os.makedirs(directory, exist_ok=True)
    descriptor, path = tempfile.mkstemp(suffix, prefix, directory or None)
    os.close(descriptor)
    if not keep:
        run.cleanup.callback(remove)
    set_variables(run, run.component, FILEPATH=path)
