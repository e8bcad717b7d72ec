"""Regular expressions. The checker compiles literal patterns with this code too."""

from __future__ import annotations

import re
import warnings
from functools import lru_cache

from .failure import BadValue


@lru_cache(maxsize=1000)
def compiled_regex(pattern: str) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings():
            # Python only warns of [[:alpha:]] and [a&&b], and matches something else.
            warnings.simplefilter("error", FutureWarning)
            return re.compile(pattern)
    except (re.error, FutureWarning, OverflowError, RecursionError) as error:
        raise BadValue(f"{pattern!r} is not a regular expression: {error}") from None


def regex_fullmatch(text: str, pattern: str) -> bool:
    return compiled_regex(pattern).fullmatch(text) is not None


def regex_search(text: str, pattern: str) -> bool:
    return compiled_regex(pattern).search(text) is not None


def regex_extract(text: str, pattern: str) -> str | None:
    found = compiled_regex(pattern).search(text)
    return found[1 if found.re.groups else 0] if found else None


def regex_group(text: str, pattern: str, group: int | str) -> str | None:
    regex = compiled_regex(pattern)
    if group not in regex.groupindex and group not in range(regex.groups + 1):
        raise BadValue(f"the pattern {pattern!r} has no group {group!r}")
    found = regex.search(text)
    return found[group] if found else None


def regex_extract_all(text: str, pattern: str) -> list[str]:
    regex = compiled_regex(pattern)
    found = regex.findall(text)
    return [groups[0] for groups in found] if regex.groups > 1 else found


def regex_replace(text: str, pattern: str, new: str, most: int = 0) -> str:
    try:
        return compiled_regex(pattern).sub(new, text, most)
    except (re.error, IndexError) as error:
        raise BadValue(f"{new!r} is no replacement for {pattern!r}: {error}") from None


def regex_split(text: str, pattern: str) -> list[str]:
    regex = compiled_regex(pattern)
    return regex.split(text)[:: regex.groups + 1]  # Without what its groups caught.
