"""Decides which line ends separate entries, and which keywords are just names."""

from collections.abc import Iterable, Iterator

from lark import Token

CLOSERS = {"(": ")", "[": "]", "{": "}"}
CLOSING = frozenset(CLOSERS.values())  # A set, as comparing tokens one by one is slow.
RESERVED = {"and", "or", "not", "if", "else", "in", "is", "True", "False", "None"}
_OPERATORS = {"+", "-", "/", "//", "%", "**", "<", "<=", ">", ">=", "==", "!="}
_CONTINUES_BEFORE = _OPERATORS | {"->", ",", "{", "}", ".", "@", "*"}
_CONTINUES_AFTER = _OPERATORS | {"->", "="}
_INFIX_WORDS = {"AND", "OR", "IF", "ELSE", "IN", "IS", "IS_NOT", "NOT"}
_CLAUSE_WORDS = {"ON", "WHERE", "OTHERWISE", "UNMATCHED"}
_ENTRY_STARTS = ("{", ",", "\n")
_ENTRY_ENDS = ("}", ",", "\n")


def tidy(raw: Iterable[Token]) -> Iterator[Token]:
    tokens = _join_is_not(_free_reserved_words(_single_line_ends(raw)))
    brackets: list[str] = []
    for at, token in enumerate(tokens):
        if token.type == "_NL":
            inside_list = brackets and brackets[-1] in ("(", "[")
            if inside_list or _continues(tokens, at, brackets[-1:] == ["tMap"]):
                continue
        elif token in CLOSERS:
            brackets.append("tMap" if _opens_map(tokens, at) else str(token))
        elif brackets and token in CLOSING:
            brackets.pop()
        elif not brackets and token == "test" and _starts_definition(tokens, at):
            token = token.update("_TEST")
        yield token


def _starts_definition(tokens: list[Token], at: int) -> bool:
    """In a placeholder, which is parsed by itself, no name follows the word."""
    is_first = _text(tokens, at - 1) in ("\n", "}") or tokens[at - 1].type == "STRING"
    return is_first and at + 1 < len(tokens) and _is_title_or_name(tokens[at + 1])


def _is_title_or_name(token: Token) -> bool:
    is_word = token.isidentifier() and token not in RESERVED
    return is_word or token.type in ("QUOTED_NAME", "STRING")


def _opens_map(tokens: list[Token], at: int) -> bool:
    before = at - 2 if _text(tokens, at - 1) == "\n" else at - 1
    return tokens[at] == "{" and _text(tokens, before) == "tMap"


def _single_line_ends(raw: Iterable[Token]) -> list[Token]:
    tokens: list[Token] = []
    for token in raw:
        if token.type != "_NL" or (tokens and tokens[-1].type != "_NL"):
            tokens.append(token)
    return tokens[:-1] if tokens and tokens[-1].type == "_NL" else tokens


def _free_reserved_words(tokens: list[Token]) -> list[Token]:
    brackets: list[str] = []
    for at, token in enumerate(tokens):
        if token in CLOSERS:
            brackets.append(str(token))
        elif brackets and token in CLOSING:
            brackets.pop()
        elif token in RESERVED and _is_name(tokens, at, brackets[-1:] == ["{"]):
            tokens[at] = token.update("NAME")
    return tokens


def _is_name(tokens: list[Token], at: int, in_braces: bool) -> bool:
    before, after = _text(tokens, at - 1), _text(tokens, at + 1)
    if before == "." or after == "=":
        return True
    if not in_braces or after not in (":", *_ENTRY_ENDS):
        return False
    if before == "\n" and after != ":" and _needs_operand(tokens, at - 2):
        return False
    return before in _ENTRY_STARTS or after == ":"


def _join_is_not(tokens: list[Token]) -> list[Token]:
    joined: list[Token] = []
    for token in tokens:
        if token.type == "NOT" and joined and joined[-1].type == "IS":
            joined[-1] = joined[-1].update("IS_NOT", "is not")
        else:
            joined.append(token)
    return joined


def _needs_operand(tokens: list[Token], at: int) -> bool:
    if tokens[at] == "*":
        return _text(tokens, at - 1) != "."
    return tokens[at] in _CONTINUES_AFTER or tokens[at].type in _INFIX_WORDS


def _continues(tokens: list[Token], at: int, in_map: bool) -> bool:
    before, after = tokens[at - 1], tokens[at + 1]
    if before in ("{", ",") or _needs_operand(tokens, at - 1):
        return True
    if after in _CONTINUES_BEFORE or after.type in _INFIX_WORDS:
        return True
    # Directly in a tMap, nothing but these words can start an entry.
    has_clause = before.type in _CLAUSE_WORDS or after.type in _CLAUSE_WORDS
    return in_map and has_clause and after not in ("inner", "left", "let", "output")


def _text(tokens: list[Token], at: int) -> str:
    return str(tokens[at]) if 0 <= at < len(tokens) else "\n"
