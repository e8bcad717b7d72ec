"""Java's Pattern and Matcher, and its DecimalFormat."""

from __future__ import annotations

import re

from ..runtime.java_decimal_format import DecimalFormat
from ..runtime.java_regexes import java_regex, java_replacement

__all__ = ["DecimalFormat"]


def compile_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    letters = "".join(it for bit, it in ((2, "i"), (8, "m"), (32, "s")) if flags & bit)
    return re.compile(java_regex(f"(?{letters}){pattern}" if letters else pattern))


class Matcher:
    def __init__(self, pattern: re.Pattern[str], whole: str) -> None:
        self.pattern, self.whole, self.at = pattern, whole, 0
        self.last: re.Match[str] | None = None

    def note(self, found: re.Match[str] | None) -> bool:
        self.last = found
        if found:
            self.at = found.end() + (found.end() == found.start())
        return bool(found)

    def find(self) -> bool:
        is_within = self.at <= len(self.whole)
        return self.note(
            self.pattern.search(self.whole, self.at) if is_within else None
        )

    def matches(self) -> bool:
        return self.note(self.pattern.fullmatch(self.whole))

    def looking_at(self) -> bool:
        return self.note(self.pattern.match(self.whole))

    def found(self) -> re.Match[str]:
        if not self.last:
            raise RuntimeError("no match has been found")
        return self.last

    def replace(self, new: str, most: int = 0) -> str:
        return self.pattern.sub(java_replacement(new), self.whole, most)
