"""Passwords that were typed into Java."""

import re
from collections.abc import Callable
from itertools import count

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
# The ways in which well-known programs are given one.
IN_COMMAND = re.compile(
    r"(\b(?:mysql\w*|mariadb\S*)\b[^\n]*? -p|\b(?:sqlcmd|bcp|[io]sql)\b[^\n]*? -P ?"
    r"|\bcurl\b[^\n]*? (?:-u|--user) [^\s:]+:|\bsshpass -p ?| -pw | --?password[ =]"
    r"|\b(?:sqlplus|sqlldr|expdp|impdp)\b[^\n]*?[ =]\w+/)"
    r"((?:\\\"|[^\s\"@])+)"
)
_IN_SQL = re.compile(r"(?i)(\bidentified\s+by\s+'|\bpassword\s+')[^'\"]+")
# In a table of names and values, as a to-do shows it.
_IN_TABLE = re.compile(rf'(= "([\w.-]+)", \w+ = ){_TEXT}')
_IN_PROSE = re.compile(
    r"(?i)\b(mot de passe|[\w-]++)\"?(?:[ \t]*[:=]\s*|[ \t]+(?=\"))"
    rf"(?=({_TEXT}|\S+))"
)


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
            end = "*/" * token[0].startswith("/*")
            return masked_prose(token[0].removesuffix(end)) + end
        if token[0].startswith("'") or not (name := _name_for(token)):
            return token[0]
        if token[0] not in names:
            is_taken = name.lower() in names.values()
            names[token[0]] = name.lower() + f"_{len(names) + 1}" * is_taken
        return stand_in(names[token[0]])

    return _TOKEN.sub(replaced, java)


def masked(text: str) -> str:
    """For text that is kept only to be read."""
    for pattern in (EMBEDDED_PASSWORD, IN_COMMAND, _IN_SQL):
        text = pattern.sub(r"\1****", text)
    text = _IN_TABLE.sub(
        lambda it: (
            f'{it[1]}"****"'
            if is_secret_name(it[2]) or it[2].lower() == "authorization"
            else it[0]
        ),
        text,
    )
    return re.sub(
        _TEXT,
        lambda it: '"****"' if _name_for(it) not in (None, "address") else it[0],
        text,
    )


def masked_prose(text: str) -> str:
    """For notes and comments, where the word after `Password:` is one."""
    kept: list[str] = []
    at = 0
    for found in _IN_PROSE.finditer(text):
        if found.start() >= at and is_secret_name(found[1]):
            kept += text[at : found.end()], "****"
            at = found.end(2)
    return masked("".join(kept) + text[at:])


def without_embedded(java: str, stand_in: Callable[[int], str]) -> str:
    """Literals are split around their passwords, which `stand_in` gets the numbers of."""
    numbers = count(1)

    def split(token: re.Match[str]) -> str:
        if not token[0].startswith('"'):
            return token[0]
        pieces, found = EMBEDDED_PASSWORD.subn(
            lambda it: f'{it[1]}" + {stand_in(next(numbers))} + "', token[0]
        )
        return f"({pieces})" if found else pieces

    return _TOKEN.sub(split, java)
