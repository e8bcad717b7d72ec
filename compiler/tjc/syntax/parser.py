"""Parsing, with recovery: a statement that has an error is left out, and the rest read."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import Any

from lark import Lark, Token, UnexpectedToken

from tjc.cache_folder import cache_folder
from tjc.diagnostics import Report
from tjc.source import SourceFile, Span
from tjc.syntax import mistakes, tree
from tjc.syntax.builder import Builder
from tjc.syntax.lalr import Branch, Refusal, Table
from tjc.syntax.layout import CLOSERS, CLOSING, tidy
from tjc.syntax.recovery import Tokens, position

MOST_SYNTAX_ERRORS = 25
DEEPEST_BRACKETS = 50
DEEPEST_EXPRESSION = 500
_DEPTH_CHANGES = {
    "LPAR": 1,
    "LSQB": 1,
    "LBRACE": 1,
    "RPAR": -1,
    "RSQB": -1,
    "RBRACE": -1,
}


class _TooDeep(Exception):
    """Already reported."""


@dataclass
class _Mistake(Exception):
    token: Token | None  # None for the end of the text.
    expected: Callable[[], set[str]]  # Finding them reads the file again.
    entry: list[Token]  # The innermost statement or entry, up to the token.
    is_top_level: bool


def parse(file: SourceFile, report: Report) -> tree.Module | None:
    """The file's tree, or None if too little of it can be read."""
    with suppress(_TooDeep):
        return _FileParser(file, report).parse()
    return None


def without_tests(file: SourceFile) -> str:
    """The text, less each test and the lines that lead up to it."""
    text = file.text
    module = parse(file, Report()) if "test" in text else None
    kept, start = [], 0
    for item in module.items if module else ():
        end = text.find("\n", item.span.end) + 1 or len(text)
        if not isinstance(item, tree.Test):
            kept.append(text[start:end])
        start = end
    return "".join(kept) + text[start:]


class _FileParser:
    def __init__(self, file: SourceFile, report: Report) -> None:
        self.file, self.report = file, report
        self.tokens = tokens_of(file.text)
        self.skipped: list[Span] = []
        self.mended_lines: set[int] = set()  # One error a line is enough.

    def parse(self) -> tree.Module | None:
        whole = Span(self.file, 0, len(self.file.text))
        for _ in range(MOST_SYNTAX_ERRORS):
            try:
                items = _parse(whole, list(tidy(self.tokens)), "start", self.report)
            except _Mistake as mistake:
                place = self.recover(mistake)
            else:
                intact = tuple(map(self.without_damaged_chains, items))
                return tree.Module(self.file, intact, tuple(self.skipped))
        message = f"after {MOST_SYNTAX_ERRORS} syntax errors, the rest is not read"
        self.report.note(place, message)
        return None

    def span(self, first: Token, last: Token | None = None) -> Span:
        return Span(self.file, position(first), (last or first).end_pos or 0)

    def is_news(self, span: Span) -> bool:
        is_new = span.line not in self.mended_lines
        self.mended_lines.add(span.line)
        return is_new

    def recover(self, mistake: _Mistake) -> Span:
        """Report the mistake, mend the tokens, and give its place."""
        tokens, token = Tokens(self.tokens), mistake.token
        end = position(token) if token else len(self.file.text)
        if unclosed := tokens.unclosed_before(end):
            span = self.span(unclosed.opener)
            if self.is_news(span):
                mistakes.explain_unclosed(span, self.report)
            self.mended_lines.add(self.span(self.tokens[unclosed.belongs_at - 1]).line)
            tokens.close(unclosed)
            return span
        entry = [*mistake.entry, token] if token else mistake.entry
        span = self.span(entry[-1])
        if self.is_news(span):
            before = self.file.text[position(entry[0]) : span.start]
            _explain(mistake, span, before, self.report)
        removed = tokens.remove_entry(entry[0], mistake.is_top_level)
        self.skipped.append(self.span(removed[0], removed[-1]))
        if self.skipped[-1].end >= len(self.file.text.rstrip()):
            # An open string has taken the brackets that close everything.
            self.mended_lines.update(range(1, span.line))
        return span

    def without_damaged_chains(self, item: Any) -> Any:
        """Half a tMap would only give more errors."""
        if not isinstance(item, tree.Job | tree.Joblet) or not self.skipped:
            return item
        damage, kept = list(self.skipped), []
        for statement in item.statements:
            is_damaged = any(map(statement.span.contains, damage))
            if is_damaged and isinstance(statement, tree.Chain):
                self.skipped.append(statement.span)
            else:
                kept.append(statement)
        return replace(item, statements=tuple(kept))


def _explain(mistake: _Mistake, span: Span, before: str, report: Report) -> None:
    if mistake.token is None:
        report.error(span, "something is missing after this", "finish it")
    elif mistake.token.type == "STRAY":
        mistakes.explain_stray(span, report)
    else:
        mistakes.explain_token(span, before, mistake.expected(), report)


@cache
def lark_parser() -> Lark:
    folder = cache_folder()
    return Lark(
        files("tjc.grammar").joinpath("tdsl.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start=["start", "expression", "stray"],
        tree_class=Branch,
        cache=str(folder / "grammar.cache") if folder else False,
    )


def tokens_of(text: str) -> list[Token]:
    lexer: Any = lark_parser().parse_interactive(text, "start").lexer_thread
    return list(lexer.lex(None))


@cache
def _table(rule: str) -> Table:
    return Table(lark_parser(), rule)


@lru_cache(maxsize=2000)
def _placeholder_tokens(text: str) -> list[Token]:
    """A project repeats a few, such as `context.root`, in most of its f-strings."""
    return list(tidy(tokens_of(text)))


def _parse_placeholder(source: Span, report: Report) -> tree.Node | None:
    tokens = _placeholder_tokens(source.text)
    try:
        node: tree.Node = _parse(source, tokens, "expression", report)
        return node
    except _Mistake as mistake:
        token = mistake.token or mistake.entry[-1]
        span = source.part(position(token), len(token))
        _explain(mistake, span, source.text[: position(token)], report)
        return None


def _parse(source: Span, tokens: list[Token], rule: str, report: Report) -> Any:
    parsed = _branches(source, tokens, rule, report)
    if too_deep := _too_deep(parsed):
        message = f"this expression has more than {DEEPEST_EXPRESSION} levels"
        span = source.part(too_deep.start, 1)
        report.error(span, message, "split it with `let`")
        raise _TooDeep
    builder = Builder(
        source.file, source.start, report, lambda it: _parse_placeholder(it, report)
    )
    return builder.transform(parsed)


def _branches(source: Span, tokens: list[Token], rule: str, report: Report) -> Branch:
    try:
        root = _table(rule).parse(tokens)
    except Refusal as refusal:
        read, token = tokens[: refusal.at], next(iter(tokens[refusal.at :]), None)
        if token is None:
            _refuse_deep_brackets(source, tokens, report)
        raise _mistake(read, token, rule) from None
    _refuse_deep_brackets(source, tokens, report)
    return root


def _expected(read: list[Token], token: Token | None, rule: str) -> set[str]:
    parser: Any = lark_parser().parse_interactive("", rule)
    with suppress(UnexpectedToken):
        for each in read:
            parser.feed_token(each)
        parser.feed_token(token) if token else parser.feed_eof()
    return set(parser.accepts())


def _refuse_deep_brackets(source: Span, tokens: list[Token], report: Report) -> None:
    depth = 0
    for token in tokens:
        depth += _DEPTH_CHANGES.get(token.type, 0)
        if depth > DEEPEST_BRACKETS:
            message = f"brackets are nested more than {DEEPEST_BRACKETS} deep"
            span = source.part(position(token), 1)
            report.error(span, message, "name the inner parts with `let`")
            raise _TooDeep


def _mistake(read: list[Token], token: Token | None, rule: str) -> _Mistake:
    starts = [0]  # Of the current entry, in the file and in each open block.
    inside_list = 0  # Brackets that are open since the first round or square one.
    for at, each in enumerate(read):
        if inside_list or each in {"(", "["}:
            inside_list += (each in CLOSERS) - (each in CLOSING)
        elif each == "{":
            starts.append(at + 1)
        elif each == "}":
            starts.pop()
        elif each in {",", "\n"}:
            starts[-1] = at + 1
    if token is None and starts[-1] == len(read):
        starts = [0]
    expected = partial(_expected, read, token, rule)
    return _Mistake(token, expected, read[starts[-1] :], len(starts) == 1)


def _too_deep(root: Branch) -> Branch | None:
    level = [root]
    for _ in range(DEEPEST_EXPRESSION):
        level = [c for node in level for c in node.children if type(c) is Branch]
        if not level:
            return None
    return next((node for node in level if node.end), None)
