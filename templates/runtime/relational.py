"""Lookups, for the Python engine."""

from __future__ import annotations

from collections.abc import Sequence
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
