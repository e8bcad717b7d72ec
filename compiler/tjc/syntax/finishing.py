"""Finishes a statement that is being typed, by asking the grammar what may follow."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lark import Token, UnexpectedToken

from tjc.syntax.layout import CLOSERS, tidy
from tjc.syntax.parser import lark_parser, tokens_of
from tjc.syntax.recovery import DEFINITIONS, position

# In this order, each choice brings the end nearer.
_ENDINGS = {
    "RPAR": ")",
    "RSQB": "]",
    "RBRACE": "}",
    "ELSE": "else",
    "AS": "as",
    "LBRACE": "{",
    "NAME": "_",
    "EQUAL": "=",
    "STRING": '""',
}
_LONGEST_ENDING = 200
_IN_JOB = "job _ {\n"
_GOES_ON = ("->", "{", *CLOSERS.values())


@dataclass(frozen=True)
class Draft:
    """The statement of a job, or else the definition, that a cursor is in."""

    text: str
    start: int
    end: int
    is_in_job: bool

    def finished(self, cursor: int, word: str) -> str | None:
        """The whole text, with the statement ending soon after this word.

        Other statements keep their lines. None if the word cannot stand here.
        """
        typed = self.text[self.start : cursor] + word
        typed += _string_ending(typed)
        typed, parser = self._read(typed)
        if parser is None:
            return None
        ending: list[str] = []
        while "$END" not in (accepted := parser.accepts()):
            kind = next((it for it in _ENDINGS if it in accepted), None)
            if kind is None or len(ending) > _LONGEST_ENDING:
                return None
            parser.feed_token(Token(kind, _ENDINGS[kind], 0, 1, 1, 1, 1, 0))
            ending.append(_ENDINGS[kind])
        own = " ".join(ending[:-1] if self.is_in_job else ending)
        lines = "\n" * self.text.count("\n", cursor, self.end)
        return f"{self.text[:self.start]}{typed} {own}{lines}{self.text[self.end:]}"

    def keywords(self, cursor: int) -> list[str]:
        """Those that may follow, at a place where no name may."""
        typed = self.text[self.start : cursor]
        _, parser = self._read(f"{typed}_", but_last=True)
        accepted = parser.accepts() if parser else ()
        spellings = [
            it.pattern.value for it in lark_parser().terminals if it.name in accepted
        ]
        return [] if "NAME" in accepted else sorted(filter(str.isalpha, spellings))

    def _read(self, typed: str, but_last: bool = False) -> tuple[str, Any]:
        """The text, less an earlier line that is unfinished too, and a parser after it."""
        try:
            return typed, self._parser_after(typed, but_last)
        except UnexpectedToken as error:
            faulty = error.line - 1 - self.is_in_job
        lines = typed.split("\n")
        for at in (faulty, faulty - 1):  # A line's fault may show only in the next.
            if 0 < at < len(lines) - 1 and "{" not in lines[at].rpartition("}")[2]:
                rest = "\n".join([*lines[:at], " " * len(lines[at]), *lines[at + 1 :]])
                with suppress(UnexpectedToken):
                    return rest, self._parser_after(rest, but_last)
        return typed, None

    def _parser_after(self, typed: str, but_last: bool) -> Any:
        text = _IN_JOB * self.is_in_job + typed
        tokens = list(tidy(tokens_of(text)))
        if not tokens or tokens[-1].end_pos != len(text):  # It ends in a comment.
            return None
        if but_last and tokens.pop().type != "NAME":
            return None
        parser = lark_parser().parse_interactive("", "start")
        for token in tokens:
            parser.feed_token(token)
        return parser


def draft_at(text: str, cursor: int) -> Draft:
    """Its brackets may be unbalanced, so it is found by indentation."""
    tokens = tokens_of(f"{text[:cursor]}_")
    before = _line_starts(tokens)
    heads = [it for it in before if it in DEFINITIONS]
    margin = min(map(_indent, heads), default=0)
    outer = [it for it in before if _indent(it) <= margin and it not in _GOES_ON]
    start, indent, is_in_job = 0, margin, False
    if outer:
        start = position(outer[-1])
        own = [it for it in tokens if position(it) >= start]
        if outer[-1] in ("job", "joblet") and (body := _statement_lines(own)):
            least = min(map(_indent, body))
            first = [it for it in body if _indent(it) == least][-1]
            start, indent, is_in_job = position(first), least, True
    line_end = (text + "\n").index("\n", cursor)
    rest = text[line_end:]
    for token in _line_starts(tokens_of(rest)):
        if _indent(token) < indent + (token not in _GOES_ON):
            end = line_end + rest.rindex("\n", 0, token.start_pos)
            return Draft(text, start, end, is_in_job)
    return Draft(text, start, len(text), is_in_job)


def _statement_lines(tokens: list[Token]) -> list[Token]:
    """Of a job's tokens, those that start a line of its body and may start a statement."""
    brace = next((at for at, it in enumerate(tokens) if it == "{"), len(tokens))
    return [it for it in _line_starts(tokens[brace:]) if it not in _GOES_ON]


def _line_starts(tokens: list[Token]) -> list[Token]:
    return [
        token
        for at, token in enumerate(tokens)
        if token.type != "_NL" and (at == 0 or tokens[at - 1].type == "_NL")
    ]


def _indent(token: Token) -> int:
    return (token.column or 1) - 1


def _string_ending(typed: str) -> str:
    """What closes the string that the text ends in, and any placeholder in that."""
    tokens = tokens_of(typed)
    if not tokens or tokens[-1].type != "STRAY" or tokens[-1][0] not in "\"'":
        return ""
    last = tokens[-1]
    quote = last[:3] if last[:3] == last[0] * 3 else last[0]
    opened: list[str] = []
    if tokens[1:] and tokens[-2] in ("f", "rf", "fr"):
        for mark in re.findall(r"\{\{|[][(){}]", last):
            if mark == "{" or (opened and mark in CLOSERS):
                opened.append(CLOSERS[mark])
            elif opened[-1:] == [mark]:
                opened.pop()
    return "".join(reversed(opened)) + quote
