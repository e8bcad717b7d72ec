"""Pairs places in a job's source with the lines of Python that were made from them.

Black moves lines, so the pairs are read from the finished module: its comments quote
the statements, and its locals are named after the components.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tjc.emit.names import Names
from tjc.emit.python.expressions import ModuleNames
from tjc.emit.quoting import comment
from tjc.emit.scope import JobScope
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Flow, Job
from tjc.ir.operators import Select, Unnest
from tjc.source import Span

_SUPPORT = re.compile(r"(?m)^# -{20,}\n# Support code")
_HOLDERS = re.compile(r"_(rows|groups|seen|frame|flow|code|iteration)(_\d+)?$")


@dataclass(frozen=True, order=True)
class Place:
    """A span that is the same in all the copies of a joblet."""

    path: Path
    start: int
    end: int


def place_of(span: Span) -> Place:
    return Place(span.file.path, span.start, span.end)


def _squeezed(lines: Sequence[str]) -> str:
    return "".join("".join(line.strip()[1:].split()) for line in lines)


class SourceMap:
    def __init__(
        self, job: Job, module: str, values: dict[tuple[str, str], Span]
    ) -> None:
        """`values` has the context's entries, by variable and environment."""
        self.job, self.values = job, values
        own = module[: list(_SUPPORT.finditer(module))[-1].start()]
        self.lines = own.rstrip().split("\n")
        self.places: dict[int, Place] = {}  # By the line's number.
        self.children = range(0)  # The lines of the child jobs.
        self.quotes: dict[str, list[tuple[str, Span]]] = defaultdict(list)
        for text, component, span in self._quotable():
            self.quotes[_squeezed(comment(text, 10**6))].append((component, span))
        self.component = ""  # The one that was quoted last.
        self._read_module(ast.parse(own).body)

    def _quotable(self) -> Iterator[tuple[str, str, Span]]:
        job = self.job
        scope = JobScope(job, Names(), ModuleNames({}, {}))
        for name, component in job.components.items():
            yield scope.statement(name), name, component.span
        for step in job.steps:
            for it in step.triggers:
                yield f"{it.source}{it.span.text} -> {it.target}", "", it.span
            for select in step.work.operators if isinstance(step.work, Flow) else ():
                if isinstance(select, Select):
                    for part in (*select.steps, *select.outputs):
                        if not isinstance(part, Unnest) and part.span:
                            yield part.span.text, select.component, part.span

    def _read_module(self, body: list[ast.stmt]) -> None:
        context, job, *others = [it for it in body if isinstance(it, ast.ClassDef)]
        functions = [it for it in body if isinstance(it, ast.FunctionDef)]
        if others:
            after = next(
                it
                for it in functions
                if it is functions[-1] or it.args.args[0].arg == "_loaded"
            )
            self.children = range(others[0].lineno, after.lineno)
        self._read_context(context)
        self.places[job.lineno] = place_of(self.job.span)
        for it in [*job.body, *functions]:
            if isinstance(it, ast.FunctionDef) and it.lineno not in self.children:
                self._read_function(it)
        table = body[-1]
        assert isinstance(table, ast.Assign) and isinstance(table.value, ast.Dict)
        own = table.value.values[0]
        assert isinstance(own, ast.Dict)
        for key, component in zip(own.keys, self.job.components.values()):
            assert key
            self.places[key.lineno] = place_of(component.span)

    def _read_context(
        self, node: ast.AST, environment: str = DEFAULT_ENVIRONMENT
    ) -> None:
        name: object = None
        match node:
            case ast.If(
                test=ast.Compare(comparators=[ast.Constant(value=str(chosen))])
            ):
                environment = chosen
            case ast.AnnAssign(target=ast.Name(id=name)):
                pass
            case ast.Assign(targets=[ast.Attribute(attr=name)]):
                pass
            case ast.Expr(value=ast.Call(args=[_, ast.Constant(value=name), _])):
                pass
            case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=name))]):
                pass
        if isinstance(node, ast.stmt) and isinstance(name, str):
            self._mark(
                node.lineno, node.end_lineno, self.values.get((name, environment))
            )
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self._read_context(child, environment)

    def _read_function(self, function: ast.FunctionDef) -> None:
        doc = ast.get_docstring(function) or ""
        about = re.fullmatch(r"The (code of|flow that starts at) (.*)\.", doc)
        span = self._named(about[2] if about else function.name.removesuffix("Process"))
        if about and about[1] == "code of":  # Its comments are the user's own.
            self._mark(function.lineno, function.end_lineno, span)
        elif about or not doc:
            self._mark(function.lineno, function.lineno + bool(about), span)
            self._read_block(function.body, None)

    def _read_block(self, body: Sequence[ast.stmt], outer: Span | None) -> None:
        current = outer
        for statement in body:
            if not self.lines[statement.lineno - 2].strip():
                current = outer
            quoted = self._read_comments(statement.lineno)
            current = quoted or current
            blocks = [
                getattr(statement, it, []) for it in ("body", "orelse", "finalbody")
            ]
            blocks += [it.body for it in getattr(statement, "handlers", [])]
            span = quoted or self._user_of(statement) or current
            last = blocks[0][0].lineno - 1 if blocks[0] else statement.end_lineno
            while blocks[0] and last and self.lines[last - 1].lstrip()[:1] in ("#", ""):
                last -= 1
            self._mark(statement.lineno, last, span)
            for block in blocks:
                self._read_block(block, quoted or current)

    def _read_comments(self, below: int) -> Span | None:
        first = below
        while self.lines[first - 2].lstrip().startswith("#"):
            first -= 1
        starts = [
            number
            for number in range(first, below)
            if not self.lines[number - 1].lstrip().startswith("#     ")
        ]
        span = None
        for start, end in zip(starts, [*starts[1:], below]):
            span = self._quoted(_squeezed(self.lines[start - 1 : end - 1]))
            self._mark(start, end - 1, span)
        return span

    def _quoted(self, text: str) -> Span | None:
        found = self.quotes.get(text, [])
        if not found and text.endswith("..."):
            cut = (
                each for key, each in self.quotes.items() if key.startswith(text[:-3])
            )
            found = [it for each in cut for it in each]
        if not found:
            return None
        # Two tMaps may have the same line.
        component, span = next(
            (it for it in found if it[0] == self.component), found[0]
        )
        self.component = component or self.component
        return span

    def _user_of(self, statement: ast.stmt) -> Span | None:
        """The component whose reader, writer or held rows a statement works on."""
        match statement:
            case ast.Assign(
                targets=[ast.Attribute(attr="at")], value=ast.Constant(value=str(at))
            ):
                return self._named(at.partition(".")[0])
            case ast.Expr(value=part) | ast.For(iter=part):
                match part:
                    case ast.Call(
                        func=ast.Attribute(value=ast.Name(id=name))
                    ) if self._named(name):
                        return self._named(name)
            case ast.Assign(targets=[part]):
                pass
            case _:
                return None
        names = (it.id for it in ast.walk(part) if isinstance(it, ast.Name))
        held = (
            self._named(_HOLDERS.sub("", it)) for it in names if _HOLDERS.search(it)
        )
        return next(filter(None, held), None)

    def _named(self, name: str) -> Span | None:
        component = self.job.components.get(name)
        return component.span if component else None

    def _mark(self, first: int, last: int | None, span: Span | None) -> None:
        if span:
            self.places |= dict.fromkeys(
                range(first, (last or first) + 1), place_of(span)
            )
