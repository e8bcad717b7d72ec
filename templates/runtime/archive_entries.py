"""The entries of each kind of archive, in one form. None of this writes a file."""

from __future__ import annotations

import gzip
import os
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from time import mktime
from typing import Any

from .file_placing import COPY_CHUNK

UTF8_NAME_FLAG = 0x800
ENCRYPTED_FLAG = 0x1


class ArchiveEntry:
    """`mode` has the file's type too. `size` is 0 where the archive doesn't say."""

    def __init__(
        self,
        name: str,
        mode: int,
        size: int,
        modified: float | None,
        opener: Callable[[], Any],
    ) -> None:
        self.name, self.mode, self.size = name, mode, size
        self.modified_ns = None if modified is None else int(modified * 1e6) * 1000
        self.opener = opener


def zip_entries(
    packed: zipfile.ZipFile, password: str | None, encoding: str
) -> Iterator[ArchiveEntry]:
    for member in packed.infolist():
        name = member.orig_filename
        if not member.flag_bits & UTF8_NAME_FLAG:
            try:
                name = name.encode("cp437").decode(encoding)
            except UnicodeError:
                remedy = 'for an archive from Windows, try encoding="cp850"'
                raise ValueError(
                    f"the name {name!r} is not {encoding}; {remedy}"
                ) from None
        name = name.replace("\\", "/")  # As some Windows programs write it.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(
                f"{name!r} has AES encryption, or is packed by other means than deflate"
            )
        if member.flag_bits & ENCRYPTED_FLAG and not password:
            raise ValueError(f"{name!r} needs a `password`")
        mode = member.external_attr >> 16
        kind = stat.S_IFLNK if stat.S_ISLNK(mode) else stat.S_IFREG
        kind = stat.S_IFDIR if name.endswith("/") else kind
        yield ArchiveEntry(
            name,
            kind | (mode & 0o777 or (0o777 if kind == stat.S_IFDIR else 0o666)),
            member.file_size,
            mktime((*member.date_time, 0, 0, -1)),
            partial(packed.open, member, pwd=(password or "").encode()),
        )


class WatchedTarStream:
    """`tarfile` reads a header of any size whole, and takes a damaged one for the end."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.last_read: bytes = b""
        self.header_bytes: int | None = 0  # None while an entry's content is read.
        vars(self).update(read=self.read_part, seek=stream.seek, tell=stream.tell)

    def read_part(self, size: int) -> Any:
        if self.header_bytes is not None:
            self.header_bytes += size
        if size < 0 or (self.header_bytes or size) > COPY_CHUNK:
            raise ValueError("an entry's header is larger than 1 MiB")
        self.last_read = self.stream.read(size)
        return self.last_read

    def check_end(self) -> None:
        """Reading to the very end also has gzip compare its checksum."""
        padding = self.stream.read(16 * COPY_CHUNK)
        is_clean = not padding.strip(b"\0") and not self.stream.read(1)
        if self.last_read != bytes(tarfile.BLOCKSIZE) or not is_clean:
            raise ValueError("it is cut short or damaged")


def tar_entries(stream: Any) -> Iterator[ArchiveEntry]:
    watched: Any = WatchedTarStream(stream)
    with tarfile.open(fileobj=watched, mode="r:") as packed:
        for member in packed:
            kind = stat.S_IFREG if member.isreg() else stat.S_IFLNK
            watched.header_bytes = None
            yield ArchiveEntry(
                member.name,
                (stat.S_IFDIR if member.isdir() else kind) | member.mode & 0o777,
                member.size,
                member.mtime,
                partial(packed.extractfile, member),
            )
            watched.header_bytes = 0
    watched.check_end()


def gzip_entry(archive: str) -> ArchiveEntry:
    """It is named after the archive, as by gunzip."""
    status, name = os.stat(archive), os.path.splitext(os.path.basename(archive))[0]
    if not status.st_size:
        raise ValueError("it is empty")
    mode = stat.S_IFREG | status.st_mode & 0o777
    return ArchiveEntry(name, mode, 0, status.st_mtime, partial(gzip.open, archive))
