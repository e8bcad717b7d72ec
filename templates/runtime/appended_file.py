"""Appending in place, so that a partial append can always be cut off."""

from __future__ import annotations

import fcntl
import os
import sys
import zlib
from functools import partial
from typing import IO

from .failure import JobFailure
from .output_file import OutputFile, create_like, sync_file, sync_folder


class AppendedFile(OutputFile):
    """Rows wait in a work file, and are appended under a lock at the end.

    A journal first notes the old length and the new bytes. With both, a later run
    can tell a partial append from what another writer has added since. A new file
    needs neither: the work file becomes it.
    """

    appends = True
    becomes_target = False

    def open_work_file(self, preamble: bytes, line_end: bytes) -> None:
        self.preamble, self.line_end = preamble, line_end
        tag = zlib.crc32(os.fsencode(os.path.basename(self.path)))
        self.journal = self.beside(f"append-{tag:08x}")
        self.create_work_file()
        self.stream.write(preamble)
        self.held_preamble = preamble
        self.is_new = not os.path.exists(self.path)
        if not self.is_new:  # Only copies of it need a name, or must reach the disk.
            self.discard()
            self.write_back_at = sys.maxsize

    def prepare(self) -> None:
        # Of several appends to one file in a flow, the first writes for all.
        group = [file for file in self.flow.files if file.path == self.path]
        self.leads = group[0] is self
        if not self.leads:
            return
        self.lock()
        self.cut_partial_append()
        self.flow.cleanup.callback(self.undo)
        self.old_length = length = self.target.seek(0, os.SEEK_END)
        self.note = b""
        is_whole = (
            self.created and not group[1:] and self.preamble == self.held_preamble
        )
        if is_whole and self.is_new and self.stream.tell():
            sync_file(self.stream)
            # Its lock holds off other appends until it is final.
            os.replace(self.work_path, self.journal)
            self.becomes_target = True
            return
        self.note = b"%d %d\n" % (length, os.stat(self.path).st_ino)
        self.target.seek(max(0, length - len(self.line_end)))
        with create_like(self.journal, self.path) as journal:
            journal.write(self.note)
            if not length:
                journal.write(self.preamble)
            elif self.target.read() != self.line_end:
                journal.write(self.line_end)
            for file in group:
                file.stream.seek(len(file.held_preamble))
                copy_rest(file.stream, journal)
            sync_file(journal)
        sync_folder(self.path)

    def lock(self) -> None:
        while True:
            existed = os.path.exists(self.path)
            self.target: IO[bytes] = open(self.path, "a+b", buffering=0)  # noqa: SIM115
            self.flow.cleanup.callback(self.target.close)
            fcntl.flock(self.target, fcntl.LOCK_EX)
            status = os.fstat(self.target.fileno())
            self.created = not existed and not status.st_size
            if status.st_nlink:  # Otherwise the last holder removed or replaced it.
                return

    def commit(self) -> None:
        if self.becomes_target:
            os.replace(self.journal, self.path)
        elif self.leads:
            with open(self.journal, "rb") as journal, open(self.path, "ab") as target:
                journal.readline()
                copy_rest(journal, target)
                sync_file(target)

    def release(self) -> None:
        if self.leads:
            if not self.becomes_target:
                os.remove(self.journal)
            self.becomes_target = False
            sync_folder(self.path)

    def undo(self) -> None:
        with self.blamed():
            if os.path.exists(self.journal):
                self.cut_partial_append(also_whole=True)
                if self.created and not os.path.getsize(self.path):
                    os.remove(self.path)
            elif self.becomes_target:
                os.remove(self.path)

    def cut_partial_append(self, also_whole: bool = False) -> None:
        if not os.path.exists(self.journal):
            return
        with open(self.journal, "rb") as journal, open(self.path, "rb") as target:
            note = journal.readline()
            size = os.path.getsize(self.path)
            # A note about a file that has since been replaced says nothing of this one.
            applies = note.endswith(b" %d\n" % os.stat(self.path).st_ino)
            length = min(size, int(note.split()[0])) if applies else size
            target.seek(length)
            ours = shared_length(journal, target)
            whole = ours == os.path.getsize(self.journal) - len(note)
        if length + ours == size and (also_whole or not whole):
            self.target.truncate(length)
        elif ours and not whole:
            raise JobFailure(
                f"an append to {self.name} was cut short at byte {length}, and more "
                f"was written after it; check the file, then delete {self.journal}",
                self.component,
            )
        os.remove(self.journal)


def copy_rest(source: IO[bytes], target: IO[bytes]) -> None:
    # Importing `shutil` for this would take a tenth of a small job's time.
    target.writelines(iter(partial(source.read, 1 << 20), b""))


def shared_length(first: IO[bytes], second: IO[bytes]) -> int:
    """For how many bytes from their positions two files agree."""
    total = 0
    while (left := first.read(65536)) == (right := second.read(65536)) and left:
        total += len(left)
    pairs = enumerate(zip(left, right))
    return total + next(
        (at for at, (a, b) in pairs if a != b), min(len(left), len(right))
    )
