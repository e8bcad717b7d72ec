"""Finds the name or string at a cursor, even in a statement that doesn't parse yet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

from tjc.analysis.graph import Node
from tjc.analysis.job import JobChecker
from tjc.analysis.scope import Scope
from tjc.analysis.site import Site
from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.syntax.finishing import draft_at
from tjc.syntax.layout import RESERVED
from tjc.tools.editor.workspace import Analysis, Workspace

_WORD = re.compile(r"`[^`]*`|(?:\w|[^\x00-\x7f\s])+")
_STAND_IN = "_"


@dataclass
class Cursor:
    analysis: Analysis
    path: list[tree.Node]  # From the name or string outwards.

    @property
    def leaf(self) -> tree.Node:
        return self.path[0]

    def inside[Found: tree.Node](self, kind: type[Found]) -> Found | None:
        return next((it for it in self.path if isinstance(it, kind)), None)

    @cached_property
    def job(self) -> JobChecker | None:
        """The job or joblet around the cursor, or the job that is tested there."""
        if isinstance(item := self.path[-1], tree.Test):
            return self.analysis.job(item.job.text)
        return self.analysis.observed.jobs.get(item.span)

    @cached_property
    def node(self) -> Node | None:
        """The component that the cursor is in."""
        component = self.inside(tree.Component)
        nodes = self.job.graph.nodes.values() if self.job and component else ()
        return next(
            (it for it in nodes if component and it.syntax.span == component.span), None
        )

    @property
    def site(self) -> Site | None:
        return self.job.sites.get(self.node) if self.job and self.node else None

    @cached_property
    def scope(self) -> Scope | None:
        """What the checker let the expression here see."""
        for node in self.path:
            if seen := self.analysis.observed.expressions.get(node.span):
                scope = seen[0]
                # Outside its aggregates, tAggregateRow reads its keys as `row.x`.
                return self.site.scope if scope.intercept and self.site else scope
        if self.site:
            return self.site.scope
        return Scope(self.job) if self.job else None


def word_at(file: SourceFile, offset: int) -> Span:
    """The word that touches the offset; it is empty if there is none."""
    here = Span(file, offset, offset)
    line, column = file.lines[here.line - 1], here.column - 1
    for found in _WORD.finditer(line):
        if found.start() <= column <= found.end():
            word = here.part(found.start() - column, len(found[0]))
            break
    else:
        word = here
    before = line[: word.column - 1]
    if before.count("`") % 2 and "`" not in line[column:]:
        return Span(file, offset - column + before.rindex("`"), word.end)
    return word


def cursor_at(workspace: Workspace, word: Span) -> Cursor | None:
    """None where neither a name nor a string can stand."""
    file = word.file
    for text in _readings(word):
        module = workspace.syntax(file.path, text)
        if module and _path_to(module, word.start):
            is_as_typed = text == file.text
            analysis = (
                workspace.analysis(file.path)
                if is_as_typed
                else workspace.trial(file.path, text)
            )
            checked = analysis.unit.module
            return Cursor(analysis, _path_to(checked, word.start)) if checked else None
    return None


def _readings(word: Span) -> Iterator[str]:
    text, name = word.file.text, word.text
    if not name or name in RESERVED or name.count("`") == 1 or name == "``":
        name = _STAND_IN
    yield text[: word.start] + name + text[word.end :]
    if finished := draft_at(text, word.start).finished(word.start, name):
        yield finished


def _path_to(module: tree.Module, offset: int) -> list[tree.Node]:
    path: list[tree.Node] = []
    parts: list[tree.Node] = list(module.items)
    # The last is taken, so that in the entry `row.x` the value wins over the name.
    while around := [it for it in parts if it.span.start <= offset < it.span.end]:
        path.append(around[-1])
        parts = list(_parts(around[-1]))
    return path[::-1] if path and isinstance(path[-1], tree.Name | tree.String) else []


def _parts(node: tree.Node) -> Iterator[tree.Node]:
    for field in fields(node):
        value = getattr(node, field.name)
        for part in value if isinstance(value, tuple) else (value,):
            if isinstance(part, tree.Node):
                yield part
