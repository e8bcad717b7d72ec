"""Checked jobs, with the words in which they were written."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

from tjc import api, stages
from tjc.diagnostics import Report, TooManyErrors, suggestion
from tjc.emit.quoting import printable
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Job
from tjc.loader import Loader
from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.syntax.printer import format_expression

_CREDENTIALS = ("password", "passphrase", "token")


def walk(part: object) -> Iterator[tree.Node]:
    """Every node in a syntax tree, in written order."""
    pending = [part]
    while pending:
        part = pending.pop()
        if isinstance(part, tree.Node):
            yield part
            pending += [getattr(part, it.name) for it in fields(part)[:0:-1]]
        elif isinstance(part, tuple):
            pending += reversed(part)


def one_line(node: tree.Node) -> str:
    return printable(format_expression(node))


@dataclass
class Project:
    own_jobs: list[Job]  # Those defined at the path; they may call imported ones.
    engine: str
    loader: Loader

    @cached_property
    def jobs(self) -> list[Job]:
        reached = (each for job in self.own_jobs for each in job.family)
        return list(dict.fromkeys([*self.own_jobs, *reached]))

    def named(self, name: str) -> Job:
        known = {job.name: job for job in reversed(self.jobs)}
        if name not in known:
            raise api.UsageError(f"unknown job `{name}`; {suggestion(name, known)}")
        return known[name]

    def main_job(self) -> Job:
        called = {child for job in self.own_jobs for child in job.children}
        uncalled = [job for job in self.own_jobs if job not in called]
        found = [job for job in uncalled if job.name == job.called] or uncalled
        if len(found) != 1:
            known = ", ".join(job.name for job in self.own_jobs)
            raise api.UsageError(f"name the job, with --job: {known}")
        return found[0]

    def module(self, job: Job) -> str:
        report = Report()
        with stages.deep_recursion():
            text = stages.module_of(job, self.engine, report)
        if report.failed:
            raise api.CompileError(report.in_order())
        return text

    def items(self, file: SourceFile) -> tuple[tree.Node, ...]:
        module = self.loader.units[self.loader.files[file.path]].module
        return module.items if module else ()

    def syntax(self, job: Job) -> tree.Job:
        jobs = (it for it in self.items(job.span.file) if isinstance(it, tree.Job))
        return next(it for it in jobs if it.name.span == job.span)

    @cached_property
    def _nodes(self) -> list[tree.Node]:
        modules = (unit.module for unit in self.loader.units.values())
        return [node for it in modules if it for node in walk(it.items)]

    @cached_property
    def _endings(self) -> dict[tuple[Path, int], tree.Component | tree.Port]:
        """By place, which a joblet's copy shares with its original."""
        found = (it for it in self._nodes if isinstance(it, tree.Component | tree.Port))
        return {(it.span.file.path, it.span.end): it for it in found}

    def written_at(self, span: Span) -> tree.Component | tree.Port | None:
        return self._endings.get((span.file.path, span.end))

    def option(self, job: Job, component: str, name: str) -> tree.Node | None:
        written = self.written_at(job.components[component].span)
        given = written.arguments if written else ()
        return next(
            (it.value for it in given if it.name and it.name.text == name), None
        )

    @cached_property
    def _declaring_blocks(self) -> dict[tuple[Path, int], tree.ContextBlock]:
        blocks = (it for it in self._nodes if isinstance(it, tree.ContextBlock))
        return {
            (entry.span.file.path, entry.span.start): block
            for block in blocks
            for entry in block.entries
        }

    def context_entries(self, job: Job) -> dict[tuple[str, str], tree.Entry]:
        """Where each value is written, by its variable and its environment."""
        # A joblet may bring a group that the job does not name.
        blocks = [
            self._declaring_blocks[it.span.file.path, it.span.start]
            for it in job.context.variables.values()
        ]
        statements = self.syntax(job).statements
        blocks += [it for it in statements if isinstance(it, tree.ContextBlock)]
        used = {it.name.text for it in statements if isinstance(it, tree.UseContext)}
        blocks += [
            item.block
            for unit in self.loader.units[job.span.file].reachable()
            for item in (unit.module.items if unit.module else ())
            if isinstance(item, tree.ContextGroup) and item.name.text in used
        ]
        found: dict[tuple[str, str], tree.Entry] = {}
        for entry in (it for block in dict.fromkeys(blocks) for it in block.entries):
            if isinstance(entry, tree.Entry):
                found.setdefault((entry.name.text, DEFAULT_ENVIRONMENT), entry)
            elif isinstance(entry, tree.Environment):
                for each in entry.values.entries:
                    assert isinstance(each, tree.Entry)
                    found[each.name.text, entry.name.text] = each
        return found

    def context_values(self, job: Job) -> dict[tuple[str, str], str]:
        """The same, as text. Nothing is evaluated, so no secret's value is known."""
        entries = self.context_entries(job)
        return {key: one_line(it.value) for key, it in entries.items() if it.value}

    def without_credentials(self) -> dict[Path, str]:
        """The files that give a password as a literal, with each one masked."""
        literals = [
            argument.value.span
            for node in self._nodes
            if isinstance(node, tree.Component)
            for argument in node.arguments
            if argument.name and argument.name.text in _CREDENTIALS
            if isinstance(argument.value, tree.String) and argument.value.value
        ]
        texts: dict[Path, str] = {}
        for span in sorted(literals, key=lambda it: -it.start):
            text = texts.get(span.file.shown_path, span.file.text)
            masked = f'{text[: span.start]}"****"{text[span.end :]}'
            texts[span.file.shown_path] = masked
        return texts


def load_project(
    path: str, engine: str = "python", texts: Mapping[Path, str] | None = None
) -> Project:
    """`texts` stand in for those files' own. Raises CompileError on any error."""
    loader = Loader(Report())
    for file, text in (texts or {}).items():
        loader.read(file, text)
    with stages.deep_recursion(), suppress(TooManyErrors):
        jobs = stages.checked_jobs(Path(path), None, engine, loader)
    if loader.report.failed:
        raise api.CompileError(loader.report.in_order())
    if not jobs:
        raise api.UsageError(f"{path} defines no job")
    return Project(jobs, engine, loader)
