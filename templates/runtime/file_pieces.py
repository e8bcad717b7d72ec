"""A large text file as pieces that end at line ends, and can be read in any order."""

from __future__ import annotations

import codecs
import io
import os
import re
from typing import Any

from .delimited_reader import block_size

PIECE_BYTES = 1 << 20
FEWEST_PIECES = 4


class FileRange(io.RawIOBase):
    """It keeps its own position, as a fork shares the descriptor's."""

    def __init__(self, descriptor: int, start: int, end: int) -> None:
        self.descriptor, self.position, self.end = descriptor, start, end
        vars(self)["readable"] = lambda: True  # No linked code names such a method.

    def read(self, size: int = -1) -> bytes:
        left = self.end - self.position
        size = left if size < 0 else min(size, left)
        data = os.pread(self.descriptor, size, self.position)
        self.position += len(data)
        return data


class FilePieces:
    """The cuts depend on the file alone, so blocks are the same in any process."""

    def __init__(self, descriptor: int, cuts: list[int], encoding: str) -> None:
        self.descriptor, self.cuts, self.encoding = descriptor, cuts, encoding
        self.count = len(cuts) - 1
        self.index = -1  # The last piece that was begun.
        self.text: Any = io.StringIO()

    def forget_claims(self) -> None:
        os.lseek(self.descriptor, self.index + 1, os.SEEK_SET)

    def claim(self) -> int:
        """The first piece that no process has claimed; it may be past the last.

        Forks share the descriptor's position, which nothing else uses, so it counts.
        """
        return os.lseek(self.descriptor, 1, os.SEEK_CUR) - 1

    def piece(self, index: int) -> Any:
        return FileRange(self.descriptor, *self.cuts[index : index + 2])

    def begin_piece(self, index: int) -> None:
        self.index = index
        self.text = io.TextIOWrapper(self.piece(index), self.encoding, newline="")

    def block_of_piece(self, width: int) -> str:
        return str(self.text.read(block_size(width)) + self.text.readline())

    def readline(self, _: int) -> str:
        """For a quoted field, which may run on into the next piece."""
        if not (line := self.text.readline()) and self.index + 1 < self.count:
            self.begin_piece(self.index + 1)
            line = self.text.readline()
        return str(line)

    def lines_in(self, index: int) -> int:
        data: bytes = self.piece(index).read()
        lone_returns = b"\r" in data and data.count(b"\r") - data.count(b"\r\n")
        return data.count(b"\n") + lone_returns


def cut_into_pieces(file: Any, widest: int) -> FilePieces | None:
    """What a `DelimitedFile` has left to read, if that is large and can be cut.

    A piece is up to `widest` times the usual size. The last are small, so that all
    processes finish together.
    """
    if type(file.stream) is not io.TextIOWrapper or getattr(file, "room", None):
        return None
    descriptor = file.stream.fileno()
    size = os.fstat(descriptor).st_size
    if size < FEWEST_PIECES * PIECE_BYTES or not has_plain_lines(file.encoding):
        return None
    cuts = [file.stream.tell()]
    if cuts[0] > size:  # It is no offset while the decoder holds a character back.
        return None
    while (left := size - cuts[-1]) > PIECE_BYTES * 3 // 2:
        start = cuts[-1] + max(min(left // 8, widest * PIECE_BYTES), PIECE_BYTES)
        end = os.pread(descriptor, 4096, start).find(b"\n")
        if end < 0:
            end = os.pread(descriptor, PIECE_BYTES // 4, start).find(b"\n")
        if end < 0:
            return None
        cuts.append(start + end + 1)
    encoding = codecs.lookup(file.encoding).name.removesuffix("-sig")
    return FilePieces(descriptor, [*cuts, size], encoding)


def has_plain_lines(encoding: str) -> bool:
    """Whether byte 10 always ends a line, and no state outlasts it."""
    names = r"utf-8(-sig)?|ascii|iso8859-\d+|cp125\d"
    return bool(re.fullmatch(names, codecs.lookup(encoding).name))
