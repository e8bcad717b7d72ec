"""Sharing the loop over a large file among copies of the process."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import starmap
from operator import add
from typing import Any

from .file_pieces import PIECE_BYTES, FilePieces, cut_into_pieces, has_plain_lines
from .forked_loop import ForkedLoop
from .forks import Outbox
from .table_reader import Block

MOST_BYTES_OF_A_PIECE = 8 * PIECE_BYTES  # Of output, which waits in memory.


def split_across_cores(reader: Any, *writers: Any, **options: Any) -> None:
    """Let other processes run the loop that follows, over parts of a large file."""
    sizes = [it.piece_size for it in options.get("merged", ())]
    size = 1 if writers else min(sizes, default=1)  # What a piece writes must fit.
    if pieces := cut_into_pieces(reader.file, size):
        reader.blocks = SplitLoop(pieces, reader, writers, **options).blocks


class MergedParts:
    """What a loop holds, when forks make it in parts: one for each of their pieces."""

    piece_size = 1  # The most, in units of PIECE_BYTES.
    fork_size = 0  # The memory that a fork needs for it, in the same units.

    def begin_in_fork(self) -> None:
        self.take_part()

    def has_room(self) -> bool:
        """In a fork, after each block. If not, the job's process does the piece."""
        raise NotImplementedError

    def better_way(self, rows: int) -> type[ForkedLoop] | None:
        """Asked before each piece, when the flow has moved so many rows."""

    def take_part(self) -> Any:
        raise NotImplementedError

    def opened(self, part: Any) -> Any:
        """The part, ready to merge; or None, if the job's process must do the piece."""
        return part

    def merge_part(self, part: Any) -> None:
        raise NotImplementedError


class SplitLoop(ForkedLoop):
    """Forks run the whole loop, and send back what each piece writes and counts."""

    claims_ahead = 2  # So that the forks are done with the pieces before them.

    def __init__(
        self,
        pieces: FilePieces,
        reader: Any,
        writers: Sequence[Any],
        skipped: Sequence[Any] = (),  # Each is a SkippedRows.
        merged: Sequence[MergedParts] = (),
        sequences: Sequence[Any] = (),  # A GuessedSequences, if any are used.
        counters: Sequence[str] = (),  # Keys of globalMap.
        numbered: bool = False,  # Whether rows' lines show in an output.
    ) -> None:
        super().__init__(pieces, reader)
        self.writers, self.fork_size = writers, sum(it.fork_size for it in merged)
        self.skipped, self.merged, self.sequences = skipped, merged, sequences
        self.numbered = numbered or bool(sequences)
        self.tallies = [(it, "row_count") for it in (reader, *writers, *skipped)]
        self.tallies.append((self.file, "lines_read"))
        self.counters = counters
        self.earlier_rows = sum(it() for it in self.flow.counters.values())

    def process_count(self) -> int:
        if self.skipped and self.flow.run.catchers:  # One may change the context.
            return 1
        are_plain = all(has_plain_lines(it.encoding) for it in self.writers)
        return super().process_count() if are_plain else 1

    def forks_wanted(self) -> int:
        can_guess = all(it.keep_pace(self.file.lines_read) for it in self.sequences)
        return super().forks_wanted() if can_guess else 0

    def shared_descriptors(self) -> list[int]:
        indexes = filter(None, (getattr(it, "disk", None) for it in self.flow.holders))
        return [number for it in indexes for number in it.ready_for_forks()]

    def successor(self) -> ForkedLoop | None:
        rows = self.earlier_rows + self.reader.row_count
        for part in (*self.merged, *self.sequences):
            if kind := part.better_way(rows):
                return kind(self.pieces, self.reader)
        return None

    def begin_in_fork(self, outbox: Outbox) -> None:
        give_up = outbox.end_when_sent

        def keep(at: int, data: bytes) -> None:
            self.written.append((self.counts(), at, data))
            self.room -= len(data)
            if self.room < 0:
                give_up()

        def keep_parts() -> None:
            if not all(it.has_room() for it in self.merged):
                give_up()

        self.flow.flushers = [*(it.flush for it in self.writers), keep_parts]
        for at, writer in enumerate(self.writers):
            writer.open_next = give_up
            if writer.file:
                writer.file.write = partial(keep, at)
        for skipped in self.skipped:
            skipped.warn = give_up
        for merged in self.merged:
            merged.begin_in_fork()

    def piece_in_fork(self, index: int) -> Iterator[Block]:
        passed = range(self.pieces.index + 1, index) if self.numbered else ()
        lines = sum(map(self.pieces.lines_in, passed))
        self.file.lines_read += lines
        for sequences in self.sequences:
            sequences.pass_over(lines)
        before, guess = self.counts(), self.numbers()
        self.written: list[tuple[list[int], int, bytes]] = []
        self.room = MOST_BYTES_OF_A_PIECE
        yield from map(self.file.split, self.texts_of_piece(index))
        found = [it.take_part() for it in self.merged]
        self.outcome = before, guess, self.written, self.counts(), self.numbers(), found

    def blocks_of_piece(self, index: int) -> Iterator[Block]:
        if self.take_piece(index):
            self.pieces.index = index
            self.flow.flush()
        else:
            yield from map(self.file.split, self.texts_of_piece(index))

    def take_outcome(self, outcome: Any) -> bool:
        """Write and count a piece as a fork made it, if it made it right."""
        before, guess, written, after, numbers, found = outcome
        found = [it.opened(part) for it, part in zip(self.merged, found)]
        if guess != self.numbers() or None in found:
            return False
        offsets = [ours - theirs for ours, theirs in zip(self.counts(), before)]
        for counts, at, data in written:
            self.set_counts(counts, offsets)  # They show if the write fails.
            self.writers[at].file.write(data)
        self.set_counts(after, offsets)
        for sequences, positions in zip(self.sequences, numbers):
            sequences.stand_at(positions)
        for merged, part in zip(self.merged, found):
            merged.merge_part(part)
        return True

    def numbers(self) -> list[Any]:
        return [it.standing() for it in self.sequences]

    def counts(self) -> list[int]:
        in_global_map = [self.flow.run.globalMap[key] for key in self.counters]
        return [*starmap(getattr, self.tallies), *in_global_map]

    def set_counts(self, counts: list[int], offsets: list[int]) -> None:
        numbers = map(add, counts, offsets)
        # Not through `vars`, after which Python is slower to find a writer's `add`.
        for (owner, name), number in zip(self.tallies, numbers):
            setattr(owner, name, number)
        self.flow.run.globalMap.update(zip(self.counters, numbers))
