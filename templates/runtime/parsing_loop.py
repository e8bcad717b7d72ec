"""A loop that must run in one process, while forks cut and check its file."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from .column_parser import ColumnParser
from .file_pieces import FilePieces, cut_into_pieces
from .forked_loop import ForkedLoop
from .forks import Outbox
from .parsed_lines import parsed_block
from .table_reader import Block
from .values import StrType, ValueType


def parse_on_other_cores(reader: Any) -> None:
    """Let other processes prepare the rows of a large file for the loop that follows."""
    if pieces := cut_into_pieces(reader.file, 1):
        reader.blocks = lambda: ParsingLoop(pieces, reader).blocks()


def is_sent_quickly(kind: ValueType) -> bool:
    return kind.name in ("str", "int", "float", "bool") or kind.python_type is int


class ParsingLoop(ForkedLoop):
    """For each block in which every line is a good row, a fork sends the needed columns."""

    fork_size = 8

    def __init__(self, pieces: FilePieces, reader: Any) -> None:
        super().__init__(pieces, reader)
        parsers = reader.column_parsers
        # Dates and decimals go as text, for they parse faster than they unpickle.
        self.parsed_late = {
            name: parser
            for name, parser in parsers.items()
            if name in reader.given
            and not (parser.as_text or is_sent_quickly(parser.kind))
        }

    def begin_in_fork(self, outbox: Outbox) -> None:
        for name in self.parsed_late:
            self.reader.column_parsers[name] = ColumnParser(StrType(), True, None, 0)

    def piece_in_fork(self, index: int) -> Iterator[Block]:
        self.outcome = list(map(self.packed, self.texts_of_piece(index)))
        return iter(())

    def packed(self, text: str) -> bytes | None:
        reader, earlier_lines = self.reader, self.file.lines_read
        fields, lines, misshapen = self.file.split(text)
        if misshapen or len(lines) != self.file.lines_read - earlier_lines:
            return None
        values, bad = reader.values_of(fields, lines)
        needed = {name: values[name] for name in reader.given}
        return None if bad else marshal.dumps((len(lines), needed), 2)

    def blocks_of_piece(self, index: int) -> Iterator[Block]:
        sent = self.outcome if self.take_piece(index) else ()
        return map(self.unpacked, self.texts_of_piece(index), chain(sent, repeat(None)))

    def take_outcome(self, outcome: Any) -> bool:
        self.outcome = outcome
        return True

    def unpacked(self, text: str, packed: bytes | None) -> Block:
        if packed:
            rows, values = marshal.loads(packed)
            for name, parser in self.parsed_late.items():
                values[name], faults = parser.parse_column(values[name])
                if faults:
                    break
            else:
                return parsed_block(self.file, self.file.split, text, rows, values)
        block: Block = self.file.split(text)
        return block
