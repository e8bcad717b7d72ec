"""Dealing out the pieces of a large file among copies of the process."""

from __future__ import annotations

import fcntl
import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .file_pieces import PIECE_BYTES, FilePieces
from .forks import Outbox, detach_fork, end_fork, signals_blocked
from .limits import memory_budget, worker_count
from .table_reader import Block

ALL_PIPES_BYTES = 8 << 20
SET_PIPE_SIZE = 1031  # Linux's number, which Python 3.9 has no name for.


class ForkedLoop:
    """The job's process and its forks claim pieces as they become free.

    A fork only sends back what it makes of a piece. At anything else, such as an
    error or a cut inside quotes, it ends, and the job's process does that piece.
    """

    claims_ahead = 1  # The pieces that the job's process keeps for itself.
    fork_size = 0  # The memory that a fork adds, in units of PIECE_BYTES.

    def __init__(self, pieces: FilePieces, reader: Any) -> None:
        self.pieces, self.reader = pieces, reader
        self.flow, self.file = reader.flow, reader.file
        self.claimed: list[int] = []
        self.forks: dict[int, tuple[int, Any]] = {}  # By the piece each sends next.

    def begin_in_fork(self, outbox: Outbox) -> None:
        raise NotImplementedError

    def piece_in_fork(self, index: int) -> Iterator[Block]:
        """It leaves its result in `outcome`."""
        raise NotImplementedError

    def blocks_of_piece(self, index: int) -> Iterator[Block]:
        """In the job's process, which first calls `take_piece`."""
        raise NotImplementedError

    def take_outcome(self, outcome: Any) -> bool:
        """Whether it is of use. If not, the fork is ended."""
        raise NotImplementedError

    def successor(self) -> ForkedLoop | None:
        """Another way to share the rest, once this one no longer pays."""

    def forks_wanted(self) -> int:
        return self.processes - 1 - len(self.forks)

    def shared_descriptors(self) -> list[int]:
        """Of other files that forks read."""
        return []

    def blocks(self) -> Iterator[Block]:
        self.file.stream = self.pieces
        if text := self.file.ahead.read():
            yield self.file.split(text)
        yield from self.later_blocks()

    def later_blocks(self) -> Iterator[Block]:
        pieces = self.pieces
        self.flow.cleanup.callback(self.end_forks, pieces.count)
        yield from map(self.file.split, self.texts_of_piece())
        self.flow.flush()  # Or a fork would repeat rows of a union's earlier input.
        pieces.forget_claims()
        self.shared_descriptors()  # That may free memory.
        self.processes = self.process_count()
        spare_forks = self.processes + pieces.count // 3
        while (index := pieces.index + 1) < pieces.count:
            if successor := self.successor():
                self.end_forks(pieces.count)
                yield from successor.later_blocks()
                return
            self.end_forks(index)
            self.claim_from(index, 1)
            for _ in range(min(self.forks_wanted(), spare_forks)):
                can_fork = self.process_count() > 1  # The process may have grown.
                if can_fork and (later := pieces.claim()) < pieces.count:
                    spare_forks -= 1
                    if (link := self.fork_for(later)) is not None:
                        yield from self.serve_pieces(later, Outbox(link))
            self.claim_from(index, self.claims_ahead)
            yield from self.blocks_of_piece(index)
        self.end_forks(pieces.count)

    def claim_from(self, index: int, number: int) -> None:
        self.claimed = [it for it in self.claimed if it >= index]
        while len(self.claimed) < number:
            if (claimed := self.pieces.claim()) >= index:
                self.claimed.append(claimed)

    def texts_of_piece(self, index: int | None = None) -> Iterator[str]:
        """With no index, of what is left of the current one."""
        if index is not None:
            self.pieces.begin_piece(index)
        while True:
            with self.file.blamed():
                text = self.pieces.block_of_piece(len(self.reader.columns))
            if not text:
                return
            yield text

    def process_count(self) -> int:
        """One, unless a fork is safe and copies of the process fit the budget."""
        run, status = self.flow.run, ""
        with suppress(OSError), open("/proc/self/status", encoding="latin-1") as file:
            status = file.read()
        alone = re.search(r"(?s)\nRssAnon:\s+(\d+).*\nThreads:\s+1\n", status)
        if not alone or __name__ != "__main__":
            return 1
        own, holders = 1024 * int(alone[1]), self.flow.holders
        # Python keeps much of the memory that it frees, but no fork will copy that.
        freed = max((it.most_moved - it.weight for it in holders), default=0)
        own -= min(max(freed, 0), own * 3 // 4)
        copies = memory_budget(run, own) // (own + PIECE_BYTES * (1 + self.fork_size))
        busy = min(self.pieces.count, self.pieces.cuts[-1] // (2 * PIECE_BYTES))
        count = min(worker_count(run), busy, 1 + copies)
        return max(count, 1)

    def fork_for(self, index: int) -> int | None:
        """In the fork, its link to the job's process. There, None."""
        parent = os.getpid()
        sources = [self.pieces.descriptor, *self.shared_descriptors()]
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

    def serve_pieces(self, index: int, outbox: Outbox) -> Iterator[Block]:
        self.outcome: Any = None
        self.begin_in_fork(outbox)
        while index < self.pieces.count:
            yield from self.piece_in_fork(index)
            if self.pieces.index != index:
                break
            outbox.wait_for_room()
            index = self.pieces.claim()
            outbox.send((self.outcome, index))
        outbox.end_when_sent()

    def take_piece(self, index: int) -> bool:
        if index not in self.forks:
            return False
        import pickle

        try:
            outcome, following = pickle.load(self.forks[index][1])
        except (EOFError, pickle.UnpicklingError):
            return False
        if not self.take_outcome(outcome):
            return False
        with signals_blocked():
            self.forks[following] = self.forks.pop(index)
        return True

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
