"""Finding columns by the names in a header."""

from __future__ import annotations

import re
import unicodedata

HEADER_LINES = 20


def header_key(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFC", name)).casefold()
