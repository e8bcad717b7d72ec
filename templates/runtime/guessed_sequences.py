"""Sequences in a loop that several processes share."""

from __future__ import annotations

import re
from itertools import count

from .parsing_loop import ParsingLoop
from .run import JobRun

MOST_UNEVEN_PIECES = 4  # In a row.
Positions = dict[str, tuple[int, int]]  # Each one's next number and its step.


def sequence_position(shown: str) -> tuple[int, int]:
    """From the `repr` of a `count`."""
    number, step = [*map(int, re.findall(r"-?\d+", shown)), 1][:2]
    return number, step


class GuessedSequences:
    """A fork guesses where they stand from the lines that it passes over.

    Its piece is taken only if the guess turns out to be right.
    """

    def __init__(self, run: JobRun, *names: str) -> None:
        self.run, self.names = run, names
        self.noted: tuple[int, Positions] = 0, {}
        self.per_line: dict[str, int] = {}
        self.uneven_pieces = 0

    def better_way(self, rows: int) -> type[ParsingLoop] | None:
        return ParsingLoop if self.uneven_pieces > MOST_UNEVEN_PIECES else None

    def standing(self) -> Positions:
        known = self.run.sequences
        return {
            it: sequence_position(repr(known[it])) for it in self.names if it in known
        }

    def stand_at(self, positions: Positions) -> None:
        self.run.sequences.update({k: count(*it) for k, it in positions.items()})

    def keep_pace(self, line: int) -> bool:
        """Whether each has moved by a whole amount for each line since the last call."""
        (earlier_line, earlier), now = self.noted, self.standing()
        self.noted, lines = (line, now), line - earlier_line
        self.uneven_pieces += 1
        if not lines or not now or now.keys() != earlier.keys():
            return False
        moves = {name: now[name][0] - earlier[name][0] for name in now}
        self.per_line = {name: move // lines for name, move in moves.items()}
        if not any(move % lines for move in moves.values()):
            self.uneven_pieces = 0
        return not self.uneven_pieces

    def pass_over(self, lines: int) -> None:
        self.stand_at(
            {
                name: (number + lines * self.per_line.get(name, 0), step)
                for name, (number, step) in self.standing().items()
            }
        )
