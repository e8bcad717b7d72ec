"""Appending rows only to a file that has the same header."""

from __future__ import annotations

import codecs
import re
import zlib
from contextlib import suppress

from .appended_file import AppendedFile
from .failure import JobFailure
from .headers import HEADER_LINES
from .packed_files import PackedFile


def comparable_lines(data: bytes) -> bytes:
    """Without what may differ between two spellings of one header."""
    for mark in (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        data = data.removeprefix(mark)
    return re.sub(rb"[\r\n]+", b"\n", data.lower().translate(None, b'"_ \0'))


class AppendedTable(AppendedFile):
    def open_work_file(self, preamble: bytes, line_end: bytes) -> None:
        super().open_work_file(preamble, line_end)
        self.heading = preamble
        if line_end == b"\r\n":  # A last line that ends otherwise is still finished.
            self.line_end = b"\n"
        for other in self.flow.files:
            if other.path == self.path and comparable_lines(other.preamble):
                self.check_heading(other.preamble)
        # Early too, before a database commits. An append may be under way just now.
        with suppress(FileNotFoundError):
            start = self.existing_start()
            if not preamble.startswith(start):
                self.check_heading(start)

    def lock(self) -> None:
        super().lock()
        self.cut_partial_append()
        if start := self.existing_start():
            self.check_heading(start)

    def existing_start(self) -> bytes:
        with open(self.path, "rb") as file:
            return file.read(len(self.heading) + 65536)

    def check_heading(self, start: bytes) -> None:
        if start.startswith(self.heading):  # As in a loop, on every pass but the first.
            return
        lines = comparable_lines(start).split(b"\n")
        ours = comparable_lines(self.heading)
        tops = (b"\n".join([*lines[at:], b""]) for at in range(HEADER_LINES))
        if not any(top.startswith(ours) for top in tops):
            raise JobFailure(
                f"cannot append to {self.name}: it lacks these rows' header, "
                f"{self.heading.decode(errors='replace').strip()!r}; write the "
                "file's columns in its order, or say header=False",
                self.component,
            )


class AppendedPackedTable(PackedFile, AppendedTable):
    """Each append is a gzip member; readers take them all as one text."""

    def open_work_file(self, preamble: bytes, line_end: bytes) -> None:
        if self.compression == "zip":
            message = f"cannot append to {self.name}: a zip cannot grow; use gzip"
            raise JobFailure(message, self.component)
        super().open_work_file(preamble, line_end)

    def lock(self) -> None:
        super().lock()
        if self.compression:
            import gzip

            end = b""
            with gzip.open(self.path) as file:
                try:  # Only unpacking it all shows whether its last line is finished.
                    while data := file.read(1 << 20):
                        end = end[-len(self.line_end) :] + data
                except (OSError, EOFError, zlib.error) as error:
                    raise OSError(0, f"it cannot be unpacked: {error}") from error
            lacking = self.line_end * (not end.endswith(self.line_end))
            lacking = lacking if end else self.preamble
            self.preamble = gzip.compress(self.preamble, mtime=0)
            self.line_end = lacking and gzip.compress(lacking, mtime=0)

    def existing_start(self) -> bytes:
        if not self.compression:
            return super().existing_start()
        import gzip

        try:
            with gzip.open(self.path) as file:
                return file.read(len(self.heading) + 65536)
        except (OSError, EOFError, zlib.error):
            return b""  # Under the lock, a damaged file is refused.


class AppendedRows(AppendedTable):
    def check_heading(self, start: bytes) -> None:
        pass


class AppendedPackedRows(AppendedPackedTable, AppendedRows):
    pass
