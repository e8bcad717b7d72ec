"""An aggregate whose groups are gathered a piece at a time, in several processes."""

from __future__ import annotations

from collections.abc import Callable
from operator import add
from typing import Any

from .cores import MergedParts

FEW_GROUPS = 10_000
# No sum of so many decimals of 29 digits overflows, in whatever order.
MOST_MERGED_ROWS = 900_000_000
FIGURE_MERGES: dict[str, Callable[[Any, Any], Any]] = {
    "count": add,
    "sum": add,
    "min": min,
    "max": max,
    "first": lambda earlier, later: earlier,
    "last": lambda earlier, later: later,
}


class MergedGroups(MergedParts):
    """`groups` has each key's figures; with no keys, it is the one list of figures."""

    piece_size = 4

    def __init__(self, groups: Any, *functions: str) -> None:
        self.blank = list(groups) if isinstance(groups, list) else None
        self.groups = groups if self.blank is None else {(): groups}
        self.merges = [FIGURE_MERGES[name] for name in functions]

    def has_room(self) -> bool:
        return len(self.groups) <= FEW_GROUPS

    def is_worth_sharing(self, rows: int) -> bool:
        return len(self.groups) <= FEW_GROUPS and rows <= MOST_MERGED_ROWS

    def take_part(self) -> list[Any]:
        """In first-seen order. They then start anew."""
        if self.blank is None:
            taken = list(self.groups.items())
            self.groups.clear()
        else:
            taken = [((), list(self.groups[()]))]
            self.groups[()][:] = self.blank
        return taken

    def merge_part(self, taken: list[Any]) -> None:
        for key, later in taken:
            figures = self.groups[key]
            figures[:] = [
                new if old is None else old if new is None else merge(old, new)
                for merge, old, new in zip(self.merges, figures, later)
            ]
