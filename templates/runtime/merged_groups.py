"""An aggregate whose groups are gathered a piece at a time, in several processes."""

from __future__ import annotations

from collections.abc import Callable
from operator import add
from typing import Any

from .cores import MergedParts
from .parsing_loop import ParsingLoop

FEW_GROUPS = 10_000
ROWS_WORTH_A_GROUP = 4  # Sending a group and merging it costs about so many rows.
MOST_GROUPS_OF_A_PIECE = 100_000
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

    piece_size = 16  # Each piece sends all its groups, so fewer pieces are better.

    def __init__(self, groups: Any, *functions: str) -> None:
        blank = [0 if it == "count" else None for it in functions]
        self.blank = blank if isinstance(groups, list) else None
        self.groups = groups if self.blank is None else {(): groups}
        self.merges = [FIGURE_MERGES[name] for name in functions]
        self.fork_size = 32 if self.blank is None else 0

    def has_room(self) -> bool:
        return len(self.groups) <= MOST_GROUPS_OF_A_PIECE

    def better_way(self, rows: int) -> type[ParsingLoop] | None:
        most_groups = max(FEW_GROUPS, rows // ROWS_WORTH_A_GROUP)
        has_many = getattr(self.groups, "disk", None) or len(self.groups) > most_groups
        return ParsingLoop if has_many or rows > MOST_MERGED_ROWS else None

    def take_part(self) -> Any:
        """The keys in first-seen order, and a column for each figure."""
        part = list(self.groups), list(zip(*self.groups.values()))
        if self.blank is None:
            self.groups.clear()
        else:
            self.groups[()][:] = self.blank
        return part

    def merge_part(self, part: Any) -> None:
        keys, columns = part
        groups = [self.groups[key] for key in keys]
        for at, (merge, column) in enumerate(zip(self.merges, columns)):
            for figures, later in zip(groups, column):
                if later is not None:
                    earlier = figures[at]
                    figures[at] = later if earlier is None else merge(earlier, later)
