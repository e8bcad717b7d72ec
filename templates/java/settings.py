"""Java's Properties, and the like."""

from __future__ import annotations

import re
from collections.abc import Mapping
from socket import gethostname
from unicodedata import normalize

from ..runtime.properties import PROPERTY, unescaped_property

__all__ = ["gethostname", "normalize"]


def read_properties(whole: str) -> dict[str, str]:
    lines = re.finditer(
        r"(?m)^[ \t\f]*([^#!\s](?:[^\\\n]|\\[\s\S])*)", re.sub("\r\n?", "\n", whole)
    )
    joined = (re.sub(r"(\\.)|\\\n[ \t\f]*", r"\1", line[1]) for line in lines)
    pairs = (map(unescaped_property, re.findall(PROPERTY, line)[0]) for line in joined)
    return {key: value for key, value in pairs}


def last_failure(globalMap: Mapping[str, object]) -> Exception:
    messages = [it for key, it in globalMap.items() if key.endswith("_ERROR_MESSAGE")]
    return Exception(next(filter(None, reversed(messages)), "a subjob failed"))
