"""Finds a file's comments and blank lines, and the node that each belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from lark import Token

from tjc.syntax import tree
from tjc.syntax.layout import CLOSERS
from tjc.syntax.parser import tokens_of
from tjc.syntax.recovery import position

# What may stand between a comment and the node that it is about.
_JOINERS = {",", "->", "and", "or", "if", "else", "+", "-", "*", "/", "//", "%", "**"}


@dataclass(frozen=True)
class Gap:
    """What stands between two tokens."""

    beside: str  # The comment on the line of the token before.
    lines: list[str]  # The whole lines after that. An empty one is blank.


def gaps_of(text: str) -> tuple[list[Token], list[Gap]]:
    """The tokens, and the gap before each and after the last."""
    tokens = [it for it in tokens_of(text) if it.type != "_NL"]
    starts = [0, *(it.end_pos for it in tokens)]
    gaps = []
    for start, end in zip(starts, [*map(position, tokens), len(text)]):
        between = "\n" * (not start) + text[start:end] + "\n" * (end == len(text))
        beside, *lines = (it.strip() for it in between.split("\n"))
        lines = lines[:-1]
        single = [it for it, before in zip(lines, ["#", *lines]) if it or before]
        gaps.append(Gap(beside, single))
    return tokens, gaps


def comments_in(gaps: Iterable[Gap]) -> list[str]:
    return [it for gap in gaps for it in (gap.beside, *gap.lines) if it]


@dataclass
class Places:
    """Where the printer can put a comment, outer nodes first."""

    starting: list[tree.Node]  # The nodes that can start a line.
    ending: list[tree.Node]  # Those that can end one.
    entries: set[tree.Node]  # Those of the first kind that are items of a list or file.
    firsts: set[tree.Node]  # The items that follow an opening bracket.
    empty_ends: set[int]  # Of brackets that hold nothing.


class Attached:
    """A comment with no place of its own goes above the nearest node around it."""

    def __init__(self, tokens: list[Token], gaps: list[Gap], places: Places) -> None:
        self.above: dict[tree.Node, list[str]] = defaultdict(list)
        self.beside: dict[tree.Node, list[str]] = defaultdict(list)
        self.below: dict[tree.Node, list[str]] = defaultdict(list)
        self.after_bracket: dict[tree.Node, str] = {}  # By the first item.
        self.in_empty: dict[int, Gap] = {}  # By the end of the brackets.
        self._tokens, self._places = tokens, places
        self._by_start = {it.span.start: it for it in reversed(places.starting)}
        self._by_end = {it.span.end: it for it in reversed(places.ending)}
        for at, gap in enumerate(gaps):
            if gap.beside or gap.lines:
                self._attach(at, gap)

    def _attach(self, at: int, gap: Gap) -> None:
        """`at` is the number of the token after the gap."""
        tokens, lines = self._tokens, gap.lines
        if at < len(tokens) and tokens[at].end_pos in self._places.empty_ends:
            self.in_empty[tokens[at].end_pos or 0] = gap
            return
        ahead = ((position(it), it) for it in self._from(at, 1))
        behind = ((it.end_pos or 0, it) for it in self._from(at - 1, -1))
        after = _nearest(ahead, self._by_start, "(")
        before = _nearest(behind, self._by_end, ")")
        if gap.beside and before:
            self.beside[before].append(gap.beside)
        elif gap.beside and after in self._places.firsts and tokens[at - 1] in CLOSERS:
            if self.after_bracket.setdefault(after, gap.beside) is not gap.beside:
                lines = [gap.beside, *lines]
        elif gap.beside:
            lines = [gap.beside, *lines]
        if after in self._places.entries:
            is_first = after in self._places.firsts or not at
            keeps_blank = not is_first or self.above.get(after)
            self.above[after] += lines if keeps_blank else trimmed(lines, 0)
        elif not any(lines):
            return
        elif after:
            self.above[after] += filter(None, lines)
        elif before:
            self.below[before] += trimmed(lines, -1)
        else:
            place = position(tokens[at])
            around = next(
                it
                for it in reversed(self._places.starting)
                if it.span.start <= place < it.span.end
            )
            self.above[around] += filter(None, lines)

    def _from(self, at: int, step: int) -> Iterator[Token]:
        while 0 <= at < len(self._tokens):
            yield self._tokens[at]
            at += step


def trimmed(lines: list[str], end: int) -> list[str]:
    """Without a blank line at that end: 0 or -1."""
    if not lines or lines[end]:
        return lines
    return lines[:-1] if end else lines[1:]


def _nearest(
    tokens: Iterable[tuple[int, Token]], nodes: Mapping[int, tree.Node], bracket: str
) -> tree.Node | None:
    for place, token in tokens:
        if place in nodes:
            return nodes[place]
        if token != bracket and token not in _JOINERS:
            break
    return None
