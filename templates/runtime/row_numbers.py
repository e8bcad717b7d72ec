"""Rows by their numbers, from 1: making them, and picking some."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from itertools import chain, repeat

from .failure import JobFailure
from .run import JobRun


def numbered_rows(run: JobRun, rows: int) -> Generator[tuple[int], None, None]:
    if rows < 0:
        raise JobFailure(f"cannot make {rows} rows")
    yield from zip(range(1, rows + 1))


def sample_ranges(component: str, ranges: str) -> list[tuple[int, int]]:
    """The first and last number of each range, in order."""
    found = []
    for part in ranges.split(","):
        ends = re.fullmatch(r"([0-9]{1,18})(?: *\.\. *([0-9]{0,18}))?", part.strip())
        first = int(ends[1]) if ends else 0
        last = first if not ends or ends[2] is None else int(ends[2] or 10**18)
        if not 1 <= first <= last:
            message = "is not a row's number, from 1, or a range such as 10..20"
            raise JobFailure(f"{part.strip()!r} {message}", component)
        found.append((first, last))
    return sorted(found)


def sample_picks(component: str, ranges: str) -> Iterator[bool]:
    """For each row in turn, whether it is in the sample."""
    runs, done = [], 0
    for first, last in sample_ranges(component, ranges):
        if last > done:
            skipped = max(first - 1, done)
            runs += [repeat(False, skipped - done), repeat(True, last - skipped)]
            done = last
    return chain(*runs, repeat(False))
