"""Sharing the loop over a large file among copies of the process."""

from __future__ import annotations

import fcntl
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import starmap
from operator import add
from typing import Any

from .file_pieces import PIECE_BYTES, FilePieces, cut_into_pieces, has_plain_lines
from .forks import Outbox, detach_fork, end_fork, signals_blocked
from .limits import memory_budget, worker_count
from .table_reader import Block

MOST_BYTES_OF_A_PIECE = 8 * PIECE_BYTES  # Of output, which waits in memory.
PIECES_CLAIMED_AHEAD = 2  # So that the forks are done with those before them.
ALL_PIPES_BYTES = 8 << 20
SET_PIPE_SIZE = 1031  # Linux's number, which Python 3.9 has no name for.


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

    def is_worth_sharing(self, rows: int) -> bool:
        """In the job's process, before each piece; it has so many rows by then."""
        return True

    def take_part(self) -> Any:
        raise NotImplementedError

    def opened(self, part: Any) -> Any:
        """The part, ready to merge; or None, if the job's process must do the piece."""
        return part

    def merge_part(self, part: Any) -> None:
        raise NotImplementedError


class SplitLoop:
    """The job's process and its forks claim pieces as they become free.

    A fork only sends back what a piece writes and counts. At anything else, such as
    an error or a cut inside quotes, it ends, and the job's process does that piece.
    """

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
        self.pieces, self.reader, self.writers = pieces, reader, writers
        self.flow, self.file = reader.flow, reader.file
        self.skipped, self.merged, self.sequences = skipped, merged, sequences
        self.numbered = numbered or bool(sequences)
        self.tallies = [(it, "row_count") for it in (reader, *writers, *skipped)]
        self.tallies.append((self.file, "lines_read"))
        self.counters = counters
        self.claimed: list[int] = []  # By the job's process.
        self.forks: dict[int, tuple[int, Any]] = {}  # By the piece each sends next.

    def blocks(self) -> Iterator[Block]:
        pieces = self.file.stream = self.pieces
        self.flow.cleanup.callback(self.end_forks, pieces.count)
        if text := self.file.ahead.read():
            yield self.file.split(text)
        yield from self.rest_of_piece()
        self.share_indexes()
        self.processes = self.process_count()
        spare_forks = self.processes + pieces.count // 3
        while (index := pieces.index + 1) < pieces.count:
            if not self.is_shareable():
                spare_forks = 0
                self.end_forks(pieces.count)
            self.end_forks(index)
            self.claim_from(index, 1)
            for _ in range(min(self.forks_wanted(), spare_forks)):
                # The process may have grown too large to copy.
                if (
                    self.process_count() > 1
                    and (later := pieces.claim()) < pieces.count
                ):
                    spare_forks -= 1
                    if (link := self.fork_for(later)) is not None:
                        yield from self.serve_pieces(later, link)
            self.claim_from(index, PIECES_CLAIMED_AHEAD)
            if not self.take_piece(index):
                with self.file.blamed():
                    pieces.begin_piece(index)
                yield from self.rest_of_piece()
        self.end_forks(pieces.count)

    def claim_from(self, index: int, number: int) -> None:
        self.claimed = [it for it in self.claimed if it >= index]
        while len(self.claimed) < number:
            if (claimed := self.pieces.claim()) >= index:
                self.claimed.append(claimed)

    def forks_wanted(self) -> int:
        can_guess = all(it.keep_pace(self.file.lines_read) for it in self.sequences)
        return self.processes - 1 - len(self.forks) if can_guess else 0

    def rest_of_piece(self) -> Iterator[Block]:
        while True:
            with self.file.blamed():
                text = self.pieces.block_of_piece(len(self.reader.columns))
            if not text:
                return
            yield self.file.split(text)

    def process_count(self) -> int:
        """One, unless a fork is safe and copies of the process fit the budget."""
        run, status = self.flow.run, ""
        with suppress(OSError), open("/proc/self/status", encoding="latin-1") as file:
            status = file.read()
        alone = re.search(r"(?s)\nRssAnon:\s+(\d+).*\nThreads:\s+1\n", status)
        if (
            not alone
            or __name__ != "__main__"
            or (self.skipped and run.catchers)  # A catcher may change the context.
            or not all(has_plain_lines(it.encoding) for it in self.writers)
        ):
            return 1
        own, holders = 1024 * int(alone[1]), self.flow.holders
        # Python keeps much of the memory that it frees, but no fork will copy that.
        freed = max((it.most_moved - it.weight for it in holders), default=0)
        own -= min(max(freed, 0), own * 3 // 4)
        more = sum(it.fork_size for it in self.merged)
        copies = memory_budget(run, own) // (own + PIECE_BYTES * (1 + more))
        busy = min(self.pieces.count, self.pieces.cuts[-1] // (2 * PIECE_BYTES))
        count = min(worker_count(run), busy, 1 + copies)
        return max(count, 1)

    def share_indexes(self) -> list[int]:
        """Those of lookups that are on disk. A fork keeps their descriptors."""
        indexes = filter(None, (getattr(it, "disk", None) for it in self.flow.holders))
        return [number for it in indexes for number in it.ready_for_forks()]

    def is_shareable(self) -> bool:
        rows = self.reader.row_count
        return all(it.is_worth_sharing(rows) for it in self.merged)

    def fork_for(self, index: int) -> int | None:
        """In the fork, its link to the job's process. There, None."""
        parent, sources = os.getpid(), [self.pieces.descriptor, *self.share_indexes()]
        with signals_blocked(), suppress(OSError):
            taking, giving = os.pipe()
            pipe_size = ALL_PIPES_BYTES // max(self.processes, 8)
            with suppress(OSError):  # So that a piece passes without taking turns.
                fcntl.fcntl(giving, SET_PIPE_SIZE, pipe_size)
            try:
                pid = os.fork()
            except OSError:
                os.close(taking)
                os.close(giving)
                return None
            if pid:
                os.close(giving)
                self.forks[index] = pid, open(taking, "rb")  # noqa: SIM115
                return None
            self.flow.cleanup.callback(end_fork)  # Before any file is discarded.
            try:
                detach_fork(parent, giving, *sources)
            except BaseException:  # noqa: BLE001
                end_fork()
            return giving
        return None

    def serve_pieces(self, index: int, link: int) -> Iterator[Block]:
        pieces, outbox = self.pieces, Outbox(link)
        self.keep_outputs(outbox.end_when_sent)
        while index < pieces.count:
            passed = range(pieces.index + 1, index) if self.numbered else ()
            lines = sum(map(pieces.lines_in, passed))
            self.file.lines_read += lines
            for sequences in self.sequences:
                sequences.pass_over(lines)
            before, guess = self.counts(), self.numbers()
            self.written: list[tuple[list[int], int, bytes]] = []
            self.room = MOST_BYTES_OF_A_PIECE
            pieces.begin_piece(index)
            yield from self.rest_of_piece()
            if pieces.index != index:
                break
            found = [it.take_part() for it in self.merged]
            outcome = before, guess, self.written, self.counts(), self.numbers(), found
            outbox.wait_for_room()
            index = pieces.claim()
            outbox.send((outcome, index))
        outbox.end_when_sent()

    def keep_outputs(self, give_up: Callable[..., None]) -> None:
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

    def take_piece(self, index: int) -> bool:
        """Write and count a piece as a fork made it, if one did."""
        if index not in self.forks:
            return False
        import pickle

        try:
            outcome, following = pickle.load(self.forks[index][1])
        except (EOFError, pickle.UnpicklingError):
            return False
        before, guess, written, after, numbers, found = outcome
        found = [it.opened(part) for it, part in zip(self.merged, found)]
        if guess != self.numbers() or None in found:
            return False
        with signals_blocked():
            self.forks[following] = self.forks.pop(index)
        offsets = [ours - theirs for ours, theirs in zip(self.counts(), before)]
        for counts, at, data in written:
            self.set_counts(counts, offsets)  # They show if the write fails.
            self.writers[at].file.write(data)
        self.set_counts(after, offsets)
        for sequences, positions in zip(self.sequences, numbers):
            sequences.stand_at(positions)
        for merged, part in zip(self.merged, found):
            merged.merge_part(part)
        self.pieces.index = index
        self.flow.flush()
        return True

    def numbers(self) -> list[Any]:
        return [it.standing() for it in self.sequences]

    def counts(self) -> list[int]:
        in_global_map = [self.flow.run.globalMap[key] for key in self.counters]
        return [*starmap(getattr, self.tallies), *in_global_map]

    def set_counts(self, counts: list[int], offsets: list[int]) -> None:
        numbers = map(add, counts, offsets)
        for (owner, name), number in zip(self.tallies, numbers):
            setattr(
                owner, name, number
            )  # After `vars`, Python is slower to find `add`.
        self.flow.run.globalMap.update(zip(self.counters, numbers))

    def end_forks(self, before: int) -> None:
        """Those that wait to send an earlier piece; all, when the file is done."""
        for index in list(self.forks):
            if index < before or before == self.pieces.count:
                with signals_blocked(), suppress(OSError):
                    pid, link = self.forks.pop(index)
                    with link:
                        if not os.waitpid(pid, os.WNOHANG)[0]:
                            os.kill(pid, signal.SIGKILL)
                            os.waitpid(pid, 0)
