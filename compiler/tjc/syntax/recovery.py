"""Mends a list of tokens after a syntax error, so that the rest can be read.

Brackets may be the very thing that is wrong, so indentation has the last word.
"""

from collections import Counter
from dataclasses import dataclass

from lark import Token

from tjc.syntax.layout import CLOSERS, CLOSING

DEFINITIONS = ("import", "context", "schema", "job", "joblet", "test")
_CLOSER_TYPES = {")": "RPAR", "]": "RSQB", "}": "RBRACE"}


def position(token: Token) -> int:
    return token.start_pos or 0


@dataclass(frozen=True)
class Unclosed:
    opener: Token
    belongs_at: int  # The index at which its closer is missing.


class Tokens:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.indents: dict[int, int] = {}  # By the position of each token.
        indent = 0
        for at, token in enumerate(tokens):
            if self._starts_line(at):
                indent = (token.column or 1) - 1
            self.indents[position(token)] = indent

    def _starts_line(self, at: int) -> bool:
        is_first = at == 0 or self.tokens[at - 1].type == "_NL"
        return is_first and self.tokens[at].type != "_NL"

    def _indent(self, token: Token) -> int:
        return self.indents[position(token)]

    def unclosed_before(self, end: int) -> Unclosed | None:
        """A bracket that is still open, up to position `end`, where its lines stop."""
        counts = Counter(map(str, self.tokens))
        lacking = {it for it, closer in CLOSERS.items() if counts[it] > counts[closer]}
        opened: list[Token] = []
        for at, token in enumerate(self.tokens):
            if position(token) > end:
                return None
            is_open = opened and opened[-1] in lacking
            if is_open and self._starts_line(at) and self._outdents(token, opened[-1]):
                return Unclosed(opened[-1], at)
            if token in CLOSERS:
                opened.append(token)
            elif opened and token == CLOSERS[opened[-1]]:
                opened.pop()
        at_end = opened and end > position(self.tokens[-1])
        return Unclosed(opened[-1], len(self.tokens)) if at_end else None

    def _outdents(self, token: Token, opener: Token) -> bool:
        if token == CLOSERS[opener]:
            return self._indent(token) < self._indent(opener)
        return self._indent(token) <= self._indent(opener)

    def close(self, unclosed: Unclosed) -> None:
        at, closer = unclosed.belongs_at, CLOSERS[unclosed.opener]
        while self.tokens[at - 1].type == "_NL":
            at -= 1
        last = self.tokens[at - 1]
        self.tokens.insert(at, last.update(_CLOSER_TYPES[closer], closer))

    def remove_entry(self, first: Token, is_top_level: bool) -> list[Token]:
        """Take out the statement or entry that starts with this token."""
        start = [position(token) for token in self.tokens].index(position(first))
        end = self._definition_end(start) if is_top_level else self._entry_end(start)
        while end > start + 1 and self.tokens[end - 1].type == "_NL":
            end -= 1
        removed = self.tokens[start:end]
        del self.tokens[start:end]
        return removed

    def _definition_end(self, start: int) -> int:
        margin = min(self._indent(it) for it in self.tokens if it.type != "_NL")
        depth = 0
        for at in range(start, len(self.tokens)):
            token = self.tokens[at]
            if at > start and self._starts_line(at) and self._indent(token) == margin:
                is_free = depth <= 0 and token.isidentifier()
                if is_free or token in DEFINITIONS:
                    return at
            depth += (token in CLOSERS) - (token in CLOSING)
        return len(self.tokens)

    def _entry_end(self, start: int) -> int:
        counts = Counter(map(str, self.tokens))
        spare_closers = counts["}"] - counts["{"]
        indent, depth = self._indent(self.tokens[start]), 0
        for at in range(start, len(self.tokens)):
            token = self.tokens[at]
            if at > start and self._starts_line(at):
                goes_on = token in ("->", "{", *CLOSERS.values())
                if self._indent(token) < indent + (not goes_on):
                    return at
            depth += (token == "{") - (token == "}")
            if depth < min(0, -spare_closers):
                return max(at, start + 1)
        return len(self.tokens)
