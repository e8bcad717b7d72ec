"""Java's regular expressions as Python's."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

from .failure import BadValue
from .regex_functions import compiled_regex

JAVA_LINE_ENDS = r"\n\r\x85\u2028\u2029"
JAVA_POSIX_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r" \t",
    "Space": r" \t-\r",
    "Cntrl": r"\x00-\x1f\x7f",
    "ASCII": r"\x00-\x7f",
    "InCombiningDiacriticalMarks": r"\u0300-\u036f",
}
JAVA_REGEX_TOKEN = (
    r"(?s)\\Q.*?(?:\\E|\Z)|\\[pP](?:\{\w+\}|\w)|\\k<\w+>|\\x\{\w+\}|\\.|"
    r"\(\?<\w+>|\(\?[a-zA-Z-]+[:)]|\(\?>|&&|(?:[*+?]|\{[\d,]+\})\+|."
)


def unlike_python(pattern: str, part: str) -> BadValue:
    return BadValue(f"Python has nothing like {part} in the Java pattern {pattern!r}")


def character_ranges(name: str, pattern: str, negated: bool = False) -> str:
    """What goes between square brackets for \\p{name}."""
    category = name.removeprefix("Is").replace("Letter", "L")
    if name in JAVA_POSIX_CLASSES and not negated:
        return JAVA_POSIX_CLASSES[name]
    if not re.fullmatch("[LMNPSZC][a-z]?", category):
        raise unlike_python(pattern, f"the class {name}")

    def belongs(code: int) -> bool:
        return unicodedata.category(chr(code)).startswith(category) != negated

    runs = (list(run) for is_in, run in groupby(range(0x32000), belongs) if is_in)
    return "".join(rf"\U{run[0]:08x}-\U{run[-1]:08x}" for run in runs)


def java_regex_escape(token: str, pattern: str, in_class: bool) -> str:
    letter, rest = token[1], token[2:].strip("{}<>")
    if letter == "Q":
        return re.escape(token[2:].removesuffix(r"\E"))
    if letter in "pP" and in_class:
        return character_ranges(rest, pattern, letter == "P")
    if letter in "pP":
        return f"[{'^' * (letter == 'P')}{character_ranges(rest, pattern)}]"
    if letter == "h":
        spaces = r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000"
        return spaces if in_class else f"[{spaces}]"
    if rest:
        return f"(?P={rest})" if letter == "k" else rf"\U{rest:0>8}"
    if letter in "vVHGXNc0":
        raise unlike_python(pattern, token)
    return {
        "b": r"(?u:\b)",
        "B": r"(?u:\B)",
        "e": r"\x1b",
        "z": r"\Z",
        "Z": rf"(?=(?:\r\n|[{JAVA_LINE_ENDS}])?\Z)(?!(?<=\r)\n)",
        "R": rf"(?:\r\n|[\v\f{JAVA_LINE_ENDS}])",
    }.get(letter, token)


@lru_cache(maxsize=1000)
def java_regex(pattern: str) -> str:
    start = re.match(r"\^?(?:\(\?([ism]+)\))?", pattern)
    assert start
    flags, tokens = start[1] or "", re.findall(JAVA_REGEX_TOKEN, pattern[start.end() :])
    outside = {"$": java_regex_escape(r"\Z", pattern, False)}
    if "s" not in flags:
        outside["."] = f"[^{JAVA_LINE_ENDS}]"
    if "m" in flags:
        outside["$"] = rf"(?![^{JAVA_LINE_ENDS}])(?!(?<=\r)\n)"
        outside["^"] = rf"(?<![^{JAVA_LINE_ENDS}])(?!(?<=\r)\n|\Z)"
    parts: list[str] = []
    class_start = 0
    tokens = ["^"] * pattern.startswith("^") + tokens
    for before, token in zip(["", *tokens], tokens):
        if token[0] == "\\" and token[1:]:
            token = java_regex_escape(token, pattern, bool(class_start))
        elif class_start:
            if token in ("[", "&&"):
                raise unlike_python(pattern, "a class within a class")
            if token == "]" and parts[class_start:] not in ([], ["^"]):
                class_start = 0
            elif token == before in "|~" or re.match(r"-\\[dDwWsShpP]", token + before):
                token = f"\\{token}"
        elif token == "[":
            class_start = len(parts) + 1
        elif token.startswith("(?<"):
            token = f"(?P{token[2:]}"
        elif token[1:] and token not in ("&&", "(?i:", "(?-i:"):
            raise unlike_python(pattern, token)
        else:
            token = outside.get(token, token)
        parts.append(token)
    python = "".join(parts)
    is_ascii = "i" in flags or re.search(r"\\[dDwWsS]|\(\?i", python)
    flags = "a" * bool(is_ascii) + flags.replace("m", "")
    return compiled_regex(f"(?{flags}){python}" if flags else python).pattern


@lru_cache(maxsize=1000)
def java_replacement(new: str) -> str:
    def respelt(found: re.Match[str]) -> str:
        if found[1]:
            return found[1].replace("\\", "\\\\").replace("$", r"\044")
        if not found[2]:
            raise BadValue(f"the replacement {new!r} has a stray {found[0]}")
        return rf"\g<{found[2].strip('{}')}>"

    return re.sub(r"(?s)\\(.)|\$(\d|\{\w+\})|[\\$]", respelt, new)


def split_pieces(text: str, pattern: str, limit: int = 0) -> list[str]:
    pieces: list[str] = []
    start = 0
    for found in compiled_regex(pattern).finditer(text):
        if len(pieces) + 1 == limit:
            break
        if found.end():
            pieces.append(text[start : found.start()])
            start = found.end()
    pieces.append(text[start:])
    while text and not limit and pieces and not pieces[-1]:
        pieces.pop()
    return pieces
