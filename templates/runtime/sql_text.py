"""Statements, whose values stay apart from their text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .dialect import Dialect
from .failure import BadValue
from .run import JobRun

PLAIN_SQL_NAME = r"[^\W\d][\w$]*(\.[^\W\d][\w$]*)*"
READING_SQL = r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*(?:select|with|values|table)\b"
SETTING_SQL = r"(?i)\s*(?:set|show|use|pragma|describe)\b"
CHANGING_SQL = r"(?i);\s*\S|\b(?:into|delete\s+from|update\s+\S+.*\sset)\b"


class Pasted(str):
    """Text that becomes part of a statement."""


def sql_name(name: str | None) -> Pasted:
    if name is None or not re.fullmatch(PLAIN_SQL_NAME, name):
        raise BadValue(f"{name!r} is not a plain or dotted name, as :ident needs")
    return Pasted(name)


class Sql:
    """Each `{}` in the text is bound to a value; a list's, to each of its items."""

    def __init__(self, text: str, *values: Any) -> None:
        self.text, self.values = text, values

    def spelt(self, dialect: Dialect) -> tuple[str, list[Any]]:
        """The text and parameters for a driver."""
        marks: list[str] = []
        bound: list[Any] = []
        binds = any(it != [] and not isinstance(it, Pasted) for it in self.values)
        for value in self.values:
            if isinstance(value, Pasted):
                marks.append(dialect.escaped(value) if binds else value)
                continue
            items = value if isinstance(value, list) else [value]
            if not items:
                raise BadValue("SQL has no empty list; test its length first")
            marks.append(dialect.marks(len(items), len(bound)))
            bound += map(dialect.parameter, items)
        text = dialect.escaped(self.text) if binds else self.text
        return text.format(*marks), bound


@contextmanager
def secrets_withheld(run: JobRun, text: str, values: list[Any]) -> Iterator[None]:
    """A database quotes a statement cut short or escaped, where masking finds no secret."""
    try:
        yield
    except Exception as error:
        sent = "\n".join(map(str, [text, *values]))
        if run.masked(sent) != sent:
            used = [it for it in run.secrets if it in sent]
            error.args = tuple(
                without_parts(it, used) if isinstance(it, str) else it
                for it in error.args
            )
        raise


def without_parts(message: str, secrets: list[str]) -> str:
    """Masks any four characters in a row that a secret has too."""
    letters = list(message)
    for at in range(len(message) - 3):
        if any(message[at : at + 4] in it for it in secrets):
            letters[at : at + 4] = "\0" * 4
    return re.sub("\0+", "****", "".join(letters))


def only_reads(text: str) -> bool:
    """Whether it is surely one query. A function that it calls may still write."""
    return bool(re.match(READING_SQL, text)) and not may_change(text)


def may_change(text: str) -> bool:
    is_harmless = re.match(READING_SQL, text) or re.match(SETTING_SQL, text)
    bare = re.sub(r"'[^']*'|\s+", " ", text)
    return not is_harmless or bool(re.search(CHANGING_SQL, bare))
