"""Lookups that are searched by something other than equal keys."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import Any

from .failure import JobFailure


class RangeFinder:
    """Finds the rows whose closed range holds a value. A bound of None is no bound."""

    def __init__(self) -> None:
        self.ranges: list[tuple[Any, Any, int]] = []
        self.rows: list[Any] = []
        self.lows: list[Any] = []
        # For each range, the nearest earlier one that reaches higher, or -1.
        self.higher: list[int] = []

    def add(self, low: Any, high: Any, row: Any) -> None:
        start = (-1,) if low is None else (0, low)
        end = (1,) if high is None else (0, high)
        self.ranges.append((start, end, len(self.rows)))
        self.rows.append(row)

    def arrange(self) -> None:
        self.ranges.sort()
        for at, (start, end, _) in enumerate(self.ranges):
            earlier = at - 1
            while earlier >= 0 and self.ranges[earlier][1] <= end:
                earlier = self.higher[earlier]
            self.lows.append(start)
            self.higher.append(earlier)

    def find(self, value: Any) -> list[Any]:
        """In the order in which they were added."""
        if value is None:
            return []
        if not self.lows:
            self.arrange()
        point, found = (0, value), []
        at = bisect_right(self.lows, point) - 1
        while at >= 0:
            _, end, number = self.ranges[at]
            if end >= point:
                found.append(number)
                at -= 1
            else:
                at = self.higher[at]
        return [self.rows[number] for number in sorted(found)]


class TextReplacer:
    """Its one match for a text is that text, with every search in it replaced."""

    def __init__(self, ignore_case: bool, match: str) -> None:
        self.flags, self.match = re.IGNORECASE if ignore_case else 0, match
        self.pairs: dict[str, tuple[str, str]] = {}
        self.pattern: re.Pattern[str] | None = None

    def add(self, search: str | None, replacement: str | None, _: object) -> None:
        if not search:
            return
        key = search.lower() if self.flags else search
        if key in self.pairs and self.match == "unique":
            raise JobFailure(
                f"the lookup has the search {search!r} more than once; "
                'say match="first" or match="last"'
            )
        if key not in self.pairs or self.match == "last":
            self.pairs[key] = search, replacement or ""

    def find(self, text: str | None) -> list[tuple[str | None]]:
        if not text or not self.pairs:
            return [(text,)]
        if not self.pattern:
            searches = sorted((it for it, _ in self.pairs.values()), key=len)
            choices = "|".join(map(re.escape, reversed(searches)))
            self.pattern = re.compile(choices, self.flags)
        return [(self.pattern.sub(self.replacement_of, text),)]

    def replacement_of(self, found: re.Match[str]) -> str:
        if pair := self.pairs.get(found[0].lower() if self.flags else found[0]):
            return pair[1]
        # `re` takes a few letters for the same that `lower` keeps apart.
        return next(
            replacement
            for search, replacement in self.pairs.values()
            if re.fullmatch(re.escape(search), found[0], self.flags)
        )


class PatternReplacer:
    """As `TextReplacer`, but each search is a regular expression, applied in turn."""

    def __init__(self, ignore_case: bool) -> None:
        self.flags = re.IGNORECASE if ignore_case else 0
        self.rules: list[tuple[re.Pattern[str], str]] = []

    def add(self, search: str | None, replacement: str | None, _: object) -> None:
        if not search:
            return
        try:
            pattern = re.compile(search, self.flags)
            pattern.sub(replacement or "", "")
        except (re.error, IndexError) as error:
            message = f"cannot replace {search!r} by {replacement!r}: {error}"
            raise JobFailure(message) from None
        self.rules.append((pattern, replacement or ""))

    def find(self, text: str | None) -> list[tuple[str | None]]:
        if text is not None:
            for pattern, replacement in self.rules:
                text = pattern.sub(replacement, text)
        return [(text,)]
