"""Decides which line ends separate entries, and which keywords are just names."""

from collections.abc import Iterable, Iterator

from lark import Token

CLOSERS = {"(": ")", "[": "]", "{": "}"}
RESERVED = {"and", "or", "not", "if", "else", "in", "is", "True", "False", "None"}
_CONSTANTS = {"True", "False", "None"}
_OPERATORS = {"+", "-", "/", "//", "%", "**", "<", "<=", ">", ">=", "==", "!="}
_CONTINUES_BEFORE = _OPERATORS | {"->", ",", "{", "}", ".", "@", "*"}
_CONTINUES_AFTER = _OPERATORS | {"->", ",", "{", "="}
_INFIX_WORDS = {"AND", "OR", "IF", "ELSE"}
_CLAUSE_WORDS = {"ON", "WHERE", "OTHERWISE", "UNMATCHED"}


def tidy(raw: Iterable[Token]) -> Iterator[Token]:
    tokens = _free_reserved_words(_single_line_ends(raw))
    brackets: list[str] = []
    for at, token in enumerate(tokens):
        if token.type == "_NL":
            inside_list = brackets and brackets[-1] != "{"
            if inside_list or _continues(tokens, at):
                continue
        elif token in CLOSERS:
            brackets.append(token)
        elif brackets and token in CLOSERS.values():
            brackets.pop()
        yield token


def _single_line_ends(raw: Iterable[Token]) -> list[Token]:
    tokens: list[Token] = []
    for token in raw:
        if token.type != "_NL" or (tokens and tokens[-1].type != "_NL"):
            tokens.append(token)
    return tokens[:-1] if tokens and tokens[-1].type == "_NL" else tokens


def _free_reserved_words(tokens: list[Token]) -> list[Token]:
    for at, token in enumerate(tokens):
        if token in RESERVED:
            before, after = _text(tokens, at - 1), _text(tokens, at + 1)
            declares = after == ":" and (token not in _CONSTANTS or before in "{,\n")
            if before == "." or after == "=" or declares:
                tokens[at] = token.update("NAME")
    return tokens


def _continues(tokens: list[Token], at: int) -> bool:
    before, after = tokens[at - 1], tokens[at + 1]
    if before in _CONTINUES_AFTER or after in _CONTINUES_BEFORE:
        return True
    if before == "*":
        return _text(tokens, at - 2) != "."
    if after.type in _CLAUSE_WORDS:
        return _text(tokens, at + 2) not in (":", "=", "->", ".", ",", "}", "\n")
    return before.type in _INFIX_WORDS or after.type in _INFIX_WORDS


def _text(tokens: list[Token], at: int) -> str:
    return str(tokens[at]) if 0 <= at < len(tokens) else "\n"
