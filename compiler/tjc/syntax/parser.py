"""Parsing, with recovery: a statement that has an error is left out, and the rest read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import platformdirs
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from tjc.diagnostics import Report
from tjc.source import SourceFile, Span
from tjc.syntax import mistakes, tree
from tjc.syntax.builder import Builder
from tjc.syntax.layout import CLOSERS, tidy

MOST_SYNTAX_ERRORS = 25
DEEPEST_BRACKETS = 50
DEEPEST_EXPRESSION = 500


class _Mistake(Exception):
    """A syntax error, already reported. `statement` is where its statement starts."""

    def __init__(self, statement: int | None, position: int = 0) -> None:
        self.statement, self.position = statement, position


def parse(file: SourceFile, report: Report) -> tree.Module | None:
    """The file's tree, or None if too little of it can be read."""
    text = file.text
    skipped: list[Span] = []
    while len(skipped) < MOST_SYNTAX_ERRORS:
        try:
            items = _parse(file, 0, text, "start", report)
            return tree.Module(file, items, tuple(skipped))
        except _Mistake as mistake:
            if mistake.statement is None:
                break
            start = mistake.statement
            end = _statement_end(text, start, mistake.position)
            skipped.append(Span(file, start, end))
            text = text[:start] + re.sub(r"[^\n]", " ", text[start:end]) + text[end:]
            if _unbalanced(text):
                break
    return None


@cache
def _lark() -> Lark:
    # Lark's own cache is a pickle in the shared temporary folder.
    tables: str | bool = False
    with suppress(OSError):
        folder = platformdirs.user_cache_path("tjc", ensure_exists=True)
        tables = str(folder / "grammar.cache")
    return Lark(
        files("tjc.grammar").joinpath("tdsl.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start=["start", "expression"],
        propagate_positions=True,
        cache=tables,
    )


def _tokens(text: str) -> Iterator[Token]:
    """A character that starts no token becomes one, for the parser to refuse."""
    lexer: Any = _lark().parse_interactive(text, "start").lexer_thread
    try:
        yield from lexer.lex(None)
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        yield Token("STRAY", text[at], at, end_pos=at + 1)


def _parse(file: SourceFile, offset: int, text: str, rule: str, report: Report) -> Any:
    def span_of(token: Token) -> Span:
        start = offset + (token.start_pos or 0)
        return Span(file, start, start + len(token))

    def parse_expression(span: Span) -> tree.Node | None:
        with suppress(_Mistake):
            node: tree.Node = _parse(file, span.start, span.text, "expression", report)
            return node
        return None

    parser: Any = _lark().parse_interactive("", rule)
    brackets: list[Token] = []
    statement, last = 0, Token("_NL", "", 0)
    for token in tidy(_tokens(text)):
        position = token.start_pos or 0
        if len(brackets) <= 1 and "".join(brackets) in "{" and token != "}":
            opens = last.type == "_NL" or last in ("{", ",")
            statement = position if opens else statement
        try:
            if token.type == "STRAY":
                mistakes.explain_character(span_of(token), report)
                raise _Mistake(statement, position)
            parser.feed_token(token)
        except UnexpectedToken as error:
            before = text[statement:position]
            mistakes.explain_token(span_of(token), before, error.expected, report)
            raise _Mistake(statement, position) from None
        if token in CLOSERS:
            brackets.append(token)
        elif token in CLOSERS.values():
            brackets.pop()
        if len(brackets) > DEEPEST_BRACKETS:
            message = f"brackets are nested more than {DEEPEST_BRACKETS} deep"
            report.error(span_of(token), message, "name the inner parts with `let`")
            raise _Mistake(None)
        last = token
    try:
        parsed = parser.feed_eof(last)
    except UnexpectedToken:
        if brackets:
            message = f"this `{brackets[-1]}` is never closed"
            report.error(
                span_of(brackets[-1]), message, f"add `{CLOSERS[brackets[-1]]}`"
            )
        else:
            report.error(span_of(last), "something is missing after this", "finish it")
        raise _Mistake(None) from None
    if too_deep := _too_deep(parsed):
        start = offset + too_deep.meta.start_pos
        message = f"this expression has more than {DEEPEST_EXPRESSION} levels"
        report.error(Span(file, start, start + 1), message, "split it with `let`")
        raise _Mistake(None)
    return Builder(file, offset, report, parse_expression).transform(parsed)


def _too_deep(root: Tree[Token]) -> Tree[Token] | None:
    level = [root]
    for _ in range(DEEPEST_EXPRESSION):
        level = [c for node in level for c in node.children if isinstance(c, Tree)]
    return next((node for node in level if not node.meta.empty), None)


def _statement_end(text: str, start: int, position: int) -> int:
    """Judged by indentation, since the statement's brackets may be what is wrong."""
    line_start = text.rfind("\n", 0, start) + 1
    if text[line_start:start].strip():  # It shares a line, which may close a block.
        line_end = text.find("\n", position) % (len(text) + 1)
        line = text[start:line_end]
        closes = line.count("}") > line.count("{")
        return start + line.rindex("}") if closes else line_end
    indent = start - line_start
    strings = [found.span() for found in re.finditer(r'(?s)""".*?"""', text)]
    for found in re.compile(r"\n([^\S\n]*)([^\s#])").finditer(text, start):
        depth = len(found[1])
        continues = depth > indent or (depth == indent and found[2] in ")]}-")
        if not continues and not any(a < found.start() < b for a, b in strings):
            return found.start()
    return len(text)


def _unbalanced(text: str) -> bool:
    """Whether leaving a statement out took a brace that the rest needs."""
    tokens = list(_tokens(text))
    complete = not tokens or tokens[-1].type != "STRAY"
    return complete and tokens.count(Token("LBRACE", "{")) < tokens.count(
        Token("RBRACE", "}")
    )
