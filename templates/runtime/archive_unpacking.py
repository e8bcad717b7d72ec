"""tFileUnarchive. No file appears until the whole archive has been read and checked."""

from __future__ import annotations

import gzip
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from .actions import despite_errors, set_variables
from .archive_entries import ArchiveEntry, gzip_entry, tar_entries, zip_entries
from .archive_packing import archive_format
from .failure import JobFailure
from .file_placing import StagedFolder, check_path_given, file_chunks
from .loops import each_file
from .run import JobRun

ARCHIVE_FAULTS = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error),
    *(EOFError, ValueError, OverflowError, RuntimeError),
)


class Unpacking:
    def __init__(
        self,
        run: JobRun,
        archive: str,
        format: str | None = None,
        flatten: bool = False,
        skip_links: bool = False,
        password: str | None = None,
        encoding: str = "utf-8",
        max_bytes: int = 20_000_000_000,
        max_entries: int = 100_000,
    ) -> None:
        self.run, self.archive = run, archive
        self.kind = format or archive_format(archive)
        self.flatten, self.skip_links = flatten, skip_links
        self.password, self.encoding = password, encoding
        self.max_bytes, self.max_entries = max_bytes, max_entries
        self.bytes_written = 0

    def opened_entries(self, stack: ExitStack) -> Iterable[ArchiveEntry]:
        if self.kind == "gzip":
            return [gzip_entry(self.archive)]
        if self.kind == "zip":
            packed = stack.enter_context(zipfile.ZipFile(self.archive))
            entries = list(zip_entries(packed, self.password, self.encoding))
            self.check_limits(len(entries), sum(entry.size for entry in entries))
            return entries
        opener: Any = open if self.kind == "tar" else gzip.open
        return tar_entries(stack.enter_context(opener(self.archive, "rb")))

    def check_limits(self, entries: int, size: int) -> None:
        if entries > self.max_entries:
            raise ValueError(
                f"it has over {self.max_entries} entries; see `max_entries`"
            )
        if size > self.max_bytes:
            raise ValueError(f"it holds over {self.max_bytes} bytes; see `max_bytes`")

    def stage_all(self, staged: StagedFolder) -> None:
        itself, outer_folders = os.path.realpath(self.archive), len(staged.folders)
        with ExitStack() as stack:
            for number, entry in enumerate(self.opened_entries(stack), 1):
                self.run.check_stop()
                name = name_inside(entry.name)
                if stat.S_ISDIR(entry.mode):
                    if not self.flatten:
                        staged.plan_folder(staged.resolved(name), entry.mode)
                elif stat.S_ISREG(entry.mode):
                    path = staged.final_path(
                        os.path.basename(name) if self.flatten else name
                    )
                    if path == itself:
                        raise ValueError(f"{entry.name!r} would replace the archive")
                    if staged.admit(path):
                        chunks = self.counted_chunks(entry)
                        staged.fill(path, chunks, entry.mode | 0o600, entry.modified_ns)
                elif not self.skip_links:
                    raise ValueError(
                        f"{entry.name!r} is a link or a device; see `skip_links`"
                    )
                # A name alone can call for folders that have no entry.
                self.check_limits(max(number, len(staged.folders) - outer_folders), 0)

    def counted_chunks(self, entry: ArchiveEntry) -> Iterator[bytes]:
        self.check_limits(0, self.bytes_written + entry.size)
        with entry.opener() as stream:
            for chunk in file_chunks(self.run, stream):
                self.bytes_written += len(chunk)
                self.check_limits(0, self.bytes_written)
                yield chunk


def name_inside(name: str) -> str:
    parts = name.split("/")
    if name.startswith("/") or ".." in parts:
        raise ValueError(f"{name!r} would lie outside the folder")
    sizes = [len(os.fsencode(part)) for part in parts]
    if max(sizes) > 255 or sum(sizes) > 2000 or len(parts) > 100:
        raise ValueError(f"the name {name[:100]!r}... is too long or too deep")
    return os.path.normpath(name)


def unpack_archive(
    run: JobRun,
    archive: str,
    directory: str,
    if_exists: str = "replace",
    **options: Any,
) -> list[str]:
    check_path_given(archive=archive, directory=directory)
    unpacking = Unpacking(run, archive, **options)
    with StagedFolder(directory, if_exists) as staged:
        try:
            unpacking.stage_all(staged)
        except (JobFailure, *ARCHIVE_FAULTS) as error:
            reason = str(error) or "it is cut short"
            raise JobFailure(f"cannot unpack {archive}: {reason}") from error
    set_variables(run, run.component, NB_FILE=len(staged.files))
    return sorted(staged.files)


def each_unpacked_file(
    run: JobRun, directory: str, die_on_error: bool = True, **options: Any
) -> Iterator[None]:
    """A generator, so that a resumed run which has the list unpacks nothing."""
    if die_on_error:
        paths = unpack_archive(run, directory=directory, **options)
    else:
        paths = despite_errors(run, unpack_archive, directory=directory, **options)
    if paths:
        yield from each_file(run, directory, lambda _: paths)
