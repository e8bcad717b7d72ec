"""Passwords that were typed into Java."""

import re
from collections.abc import Callable

from tjc.importer.contexts import EMBEDDED_PASSWORD, is_secret_name

_TEXT = r'"(?:[^"\\\n]|\\.)*"'
_ARGUMENT = rf'(?:{_TEXT}|[^,()"]|\((?:{_TEXT}|[^()"]|\([^()]*\))*\))*+'
_TOKEN = re.compile(rf"(?s)//[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)'|{_TEXT}")
# What comes before a password. The name says whether it is one.
_BEFORE = re.compile(
    r"(?:\b(\w++)\s*(?:[=!]?=|\.\s*equals\w*\s*\()"
    r'|\b(?:put|setProperty)\s*\(\s*"([\w.-]+)"\s*,'
    r"|\b(?:set|with)(\w+)\s*\("
    rf"|\b(?:getConnection\s*\({_ARGUMENT},|(?:login|\w*Password(?:Authentication|Credentials))\s*\(){_ARGUMENT},"
    r")\s*(?:new\s+String\s*\(\s*)?$"
)
_NO_PASSWORD = re.compile(r'(?i)"(\W*|\\[nrt]|true|false|yes|no|y|n|null)"')
_FARTHEST = 400


def _name_for(literal: re.Match[str]) -> str | None:
    if EMBEDDED_PASSWORD.search(literal[0]):
        return "address"
    start = literal.start()
    before = literal.string[max(0, start - _FARTHEST) : start]
    if not before.rstrip().endswith(("=", "(", ",")) or _NO_PASSWORD.fullmatch(
        literal[0]
    ):
        return None
    if not (found := _BEFORE.search(before.rpartition(";\n")[2])):
        return None
    name = next(filter(None, found.groups()), "password")
    return re.sub(r"\W", "_", name) if is_secret_name(name) else None


def without_passwords(java: str, stand_in: Callable[[str], str]) -> str:
    """`stand_in` gives the Java that replaces a literal, from a name for it."""
    names: dict[str, str] = {}

    def replaced(token: re.Match[str]) -> str:
        if token[0].startswith("/"):
            return masked(token[0])
        if token[0].startswith("'") or not (name := _name_for(token)):
            return token[0]
        if token[0] not in names:
            is_taken = name.lower() in names.values()
            names[token[0]] = name.lower() + f"_{len(names) + 1}" * is_taken
        return stand_in(names[token[0]])

    return _TOKEN.sub(replaced, java)


def masked(text: str) -> str:
    """For text that is kept only to be read."""
    text = EMBEDDED_PASSWORD.sub(r"\1****", text)
    return re.sub(
        _TEXT,
        lambda it: '"****"' if _name_for(it) not in (None, "address") else it[0],
        text,
    )
