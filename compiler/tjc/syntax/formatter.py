"""Formats source text: the printer's layout, with the author's comments and spellings."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from tjc.diagnostics import Report, TooManyErrors
from tjc.loader import Loader
from tjc.source import Span
from tjc.stages import CompileError, deep_recursion
from tjc.syntax import tree
from tjc.syntax.comments import Attached, Places, comments_in, gaps_of, trimmed
from tjc.syntax.parser import parse, tokens_of
from tjc.syntax.pretty import (
    NEW_LINE,
    Layout,
    Remark,
    indented,
    joined,
    laid_out,
    together,
)
from tjc.syntax.printer import WIDTH, Printer

_MOST_PASSES = 4


def format_source(text: str, path: Path) -> str:
    with deep_recursion():
        report = Report()
        original = _parsed(text, path, report)
        if original is None:
            raise CompileError(report.in_order())
        module = original
        # A comment that had to move may find a nearer node from where it then stands.
        for _ in range(_MOST_PASSES):
            printed = _printed(module)
            if printed == module.file.text:
                return printed.replace("\n", "\r\n") if "\r\n" in text else printed
            again = _parsed(printed, path, Report())
            if again is None or _essence(again) != _essence(original):
                break
            module = again
    message = "this file cannot be formatted without changing what it says"
    report.error(original.file.span_at(1), message, "this is a fault in tjc fmt")
    raise CompileError(report.in_order())


def _parsed(text: str, path: Path, report: Report) -> tree.Module | None:
    try:
        file = Loader(report).read(path, text)
        module = None if report.failed else parse(file, report)
    except TooManyErrors:
        return None
    return None if report.failed else module


def _essence(module: tree.Module) -> object:
    return _meaning(module.items), sorted(comments_in(gaps_of(module.file.text)[1]))


def _meaning(part: object) -> object:
    if isinstance(part, tuple):
        return [_meaning(it) for it in part]
    if not isinstance(part, tree.Node):
        return repr(part)
    values = (it for it in vars(part).values() if not isinstance(it, Span))
    return type(part), [_meaning(it) for it in values]


def _printed(module: tree.Module) -> str:
    tokens, gaps = gaps_of(module.file.text)
    if not tokens:
        return "".join(f"{it}\n" for it in trimmed(trimmed(gaps[0].lines, 0), -1))
    survey = _Survey()
    survey.module(module.items)
    printer = _Commented(Attached(tokens, gaps, survey.found()))
    return laid_out(printer.module(module.items), WIDTH)


class _AsWritten(Printer):
    """Keeps the spelling of names, strings and numbers."""

    def __init__(self) -> None:
        super().__init__({})
        self.open: list[tree.Node] = []  # The nodes being laid out, innermost last.

    def layout(self, node: tree.Node) -> Layout:
        if isinstance(
            node, tree.Name | tree.Constant | tree.String | tree.FormatString
        ):
            return node.span.text
        self.open.append(node)
        layout = super().layout(node)
        self.open.pop()
        return layout

    def _items(self, node: tree.Items) -> Layout:
        if node.span.text[0] == "(" and len(node.items) > 1:
            return self.listed("(", node.items, ")")
        return super()._items(node)

    def _entry(self, node: tree.Entry, may_shorten: bool = True) -> Layout:
        is_short = node.value is not None and node.value.span.start == node.span.start
        return super()._entry(node, is_short)


class _Survey(_AsWritten):
    """Notes where the printer has room for a comment."""

    def __init__(self) -> None:
        super().__init__()
        self.places = Places([], [], set(), set(), set())

    def found(self) -> Places:
        for nodes in (self.places.starting, self.places.ending):
            nodes.reverse()  # Of two nodes with the same span, the outer was noted last.
            nodes.sort(key=lambda it: it.span.start - it.span.end)
        return self.places

    def module(self, items: Sequence[tree.Node]) -> Layout:
        self.places.entries.update(items)
        return super().module(items)

    def commented(self, node: tree.Node, layout: Layout | None = None) -> Layout:
        layout = super().commented(node, layout)
        self.places.starting.append(node)
        return self.followed(node, layout)

    def followed(self, node: tree.Node, layout: Layout) -> Layout:
        self.places.ending.append(node)
        return layout

    def bracketed(self, nodes: Sequence[tree.Node]) -> Layout:
        self.places.entries.update(nodes)
        self.places.firsts.update(nodes[:1])
        if not nodes:
            self.places.empty_ends.add(self.open[-1].span.end)
        return ""


class _Commented(_AsWritten):
    def __init__(self, attached: Attached) -> None:
        super().__init__()
        self.attached = attached

    def module(self, items: Sequence[tree.Node]) -> Layout:
        above = self.attached.above
        for before, item in pairwise(items):
            if not isinstance(before, tree.Import) or not isinstance(item, tree.Import):
                above[item] = trimmed(above[item], 0)  # The printer gives a blank line.
        return super().module(items)

    def has_comments(self, node: tree.Node) -> bool:
        found = self.attached
        return any(it.get(node) for it in (found.above, found.beside, found.below))

    def commented(self, node: tree.Node, layout: Layout | None = None) -> Layout:
        own = self.followed(node, super().commented(node, layout))
        lines = self.attached.above.get(node)
        return together(*joined([*lines, own], NEW_LINE)) if lines else own

    def followed(self, node: tree.Node, layout: Layout) -> Layout:
        remarks = [
            *map(Remark, self.attached.beside.get(node, ())),
            *(Remark(it, is_below=True) for it in self.attached.below.get(node, ())),
        ]
        return together(layout, *remarks) if remarks else layout

    def bracketed(self, nodes: Sequence[tree.Node]) -> Layout:
        if nodes:
            text = self.attached.after_bracket.get(nodes[0])
            return Remark(text) if text else ""
        gap = self.attached.in_empty.get(self.open[-1].span.end)
        if gap is None or not comments_in([gap]):
            return ""
        lines = (Remark(it, True) for it in trimmed(trimmed(gap.lines, 0), -1))
        beside = Remark(gap.beside) if gap.beside else ""
        return together(indented(beside, *lines), NEW_LINE)

    # A string of several lines can't be indented, so what leads up to one stays in line
    # with it if it was written so.

    def listed(self, opening: str, nodes: Sequence[tree.Node], closing: str) -> Layout:
        if not nodes or not self.hugs(self.open[-1], nodes):
            return super().listed(opening, nodes, closing)
        return together(opening, *joined(list(map(self.layout, nodes)), ", "), closing)

    def hugs(self, owner: tree.Node, nodes: Sequence[tree.Node]) -> bool:
        return (
            isinstance(owner, tree.Component)
            and _breaks_only_in_strings(owner.span)
            and not any(map(self.has_comments, nodes))
        )

    def stays_in_line(self, node: tree.Chain) -> bool:
        return super().stays_in_line(node) or _breaks_only_in_strings(node.span)


def _breaks_only_in_strings(span: Span) -> bool:
    text = span.text
    if "\n" not in text or not ('"""' in text or "'''" in text):
        return False
    return all(it.type != "_NL" for it in tokens_of(text))
