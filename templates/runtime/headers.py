"""Finding columns by the names in a header."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

HEADER_LINES = 20


@lru_cache(maxsize=4000)  # A loop meets the same names in each file.
def header_key(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFC", name)).casefold()


def distinct_names(
    numbered: Sequence[tuple[int, str]], declared: Iterable[str]
) -> list[str]:
    """A blank name becomes `column_N` and a repeated one `name_N`, N being its number."""
    used = set(declared)
    reserved = {name for _, name in numbered}
    names = []
    for number, written in numbered:
        name = written
        while not name or name in used or (name != written and name in reserved):
            name = f"{name or 'column'}_{number}"
        used.add(name)
        names.append(name)
    return names
