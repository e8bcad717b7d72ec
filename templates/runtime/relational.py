"""Lookups and sorting, for the Python engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from .failure import JobFailure

WHICH_MATCH = "choose by `match=`, or in a tMap by @first, @last or @all"


def duplicate_key(component: str, alias: str, key: object) -> JobFailure:
    parts = key if isinstance(key, tuple) else (key,)
    shown = ", ".join(repr(p) if isinstance(p, str) else str(p) for p in parts)
    return JobFailure(
        f"the lookup {alias} has the key {shown} more than once; {WHICH_MATCH}",
        component,
    )


def only_match(component: str, alias: str, matches: Sequence[Any]) -> Any:
    if len(matches) > 1:
        raise JobFailure(
            f"{len(matches)} rows of the lookup {alias} match one row; {WHICH_MATCH}",
            component,
        )
    return matches[0] if matches else None


def remembered(cell: list[Any], value: Any) -> Any:
    """The value, which the cell keeps for the next row."""
    cell[0] = value
    return value


def sort_rows(
    rows: list[Any],
    position: int,
    descending: bool = False,
    optional: bool = False,
    by: Callable[[Any], Any] | None = None,
) -> None:
    """Sort by one position, stably, with None as the smallest value."""
    empty = [row for row in rows if row[position] is None] if optional else []
    if empty:
        rows[:] = [row for row in rows if row[position] is not None]
    if by:
        rows.sort(key=lambda row: by(row[position]), reverse=descending)
    else:
        rows.sort(key=itemgetter(position), reverse=descending)
    at = len(rows) if descending else 0
    rows[at:at] = empty
