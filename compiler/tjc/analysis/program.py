"""The names that each file can see, and the jobs checked so far."""

import re
import sys
from typing import TypeVar

from tjc.analysis.contexts import ContextChecker
from tjc.analysis.declarations import UNKNOWN_SCHEMA, schema_of
from tjc.analysis.job import JobChecker
from tjc.analysis.routines import Routines, read_routines
from tjc.diagnostics import Report
from tjc.ir.jobs import Job
from tjc.ir.types import Schema
from tjc.loader import Unit
from tjc.source import SourceFile
from tjc.syntax import tree

Defined = TypeVar("Defined", bound=tree.Definition)
_WORDS = {tree.Job: "job", tree.Schema: "schema", tree.ContextGroup: "context"}


class Program:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.namespaces: dict[Unit, Namespace] = {}
        self.routines: dict[SourceFile, Routines] = {}
        self.jobs: dict[tree.Job, Job | None] = {}  # None while it is being checked.

    def namespace(self, unit: Unit) -> "Namespace":
        if unit not in self.namespaces:
            self.namespaces[unit] = Namespace(self, unit)
        return self.namespaces[unit]

    def check(self, unit: Unit) -> list[Job]:
        """Check a file and all that it imports, and give the file's own jobs."""
        for each in unit.reachable():
            self.namespace(each).check_all()
        own = unit.module.items if unit.module else ()
        return [
            job
            for item in own
            if isinstance(item, tree.Job) and (job := self.jobs[item])
        ]


class Namespace:
    def __init__(self, program: Program, unit: Unit) -> None:
        self.program, self.unit, self.report = program, unit, program.report
        self.homes: dict[tree.Definition, Unit] = {}
        self.definitions: dict[tuple[type, str], tree.Definition] = {}
        self.routines: dict[str, Routines] = {}
        self.skipped_words: set[str] = set()
        self.is_incomplete = self.is_checked = False
        for each in unit.reachable():
            self._add(each)

    def _add(self, unit: Unit) -> None:
        self.is_incomplete |= unit.module is None or unit.has_broken_import
        for span in unit.module.skipped if unit.module else ():
            self.skipped_words.update(re.findall(r"\w+", span.text))
        for item in unit.module.items if unit.module else ():
            if isinstance(item, tree.Definition):
                self.homes[item] = unit
                first = self.definitions.setdefault((type(item), item.name.text), item)
                if first is not item:
                    self.report.twice(
                        item.name.span,
                        _WORDS[type(item)],
                        item.name.text,
                        first.name.span,
                    )
        for file, span in unit.python_files:
            name = file.path.stem
            if file not in self.program.routines:
                self.program.routines[file] = read_routines(name, file, self.report)
            if not name.isidentifier() or name in ("row", "context", "globalMap"):
                self.report.error(
                    span, f"`{name}` cannot name routines", "rename the file"
                )
            elif (
                self.routines.setdefault(name, self.program.routines[file]).file.file
                is not file
            ):
                self.report.error(
                    span, f"two imported files are called `{name}`", "rename one"
                )

    def may_be_skipped(self, name: str) -> bool:
        return name in self.skipped_words

    def find(self, name: tree.Name, kind: type[Defined], word: str) -> Defined | None:
        found = self.definitions.get((kind, name.text))
        if (
            found is None
            and not self.is_incomplete
            and not self.may_be_skipped(name.text)
        ):
            known = [text for each, text in self.definitions if each is kind]
            self.report.unknown(name.span, word, name.text, known)
        return found if isinstance(found, kind) else None

    def schema(self, name: tree.Name) -> Schema:
        found = self.find(name, tree.Schema, "schema")
        return schema_of(found.columns, self.report) if found else UNKNOWN_SCHEMA

    def job(self, name: tree.Name) -> Job | None:
        found = self.find(name, tree.Job, "job")
        if found and self.program.jobs.get(found, True) is None:
            message = f"`{name.text}` would call itself, in a cycle"
            self.report.error(name.span, message, "to repeat work, use tLoop")
        return (
            self.program.namespace(self.homes[found]).check_job(found)
            if found
            else None
        )

    def check_job(self, syntax: tree.Job) -> Job | None:
        if syntax not in self.program.jobs:
            self.program.jobs[syntax] = None
            self._check_job_name(syntax.name)
            self.program.jobs[syntax] = JobChecker(syntax, self).check()
        return self.program.jobs[syntax]

    def _check_job_name(self, name: tree.Name) -> None:
        if not name.text.isidentifier() or len(name.text.encode()) > 200:
            hint = "it names a file and a class: use up to 200 letters, digits and `_`"
            self.report.error(name.span, "this cannot name a job", hint)
        elif name.text in sys.stdlib_module_names or name.text == "polars":
            message = f"the module {name.text}.py would hide the library of that name"
            self.report.error(
                name.span, message, f"call the job `{name.text.title()}Job`"
            )

    def check_all(self) -> None:
        items = (
            self.unit.module.items if self.unit.module and not self.is_checked else ()
        )
        self.is_checked = True
        for item in items:
            if isinstance(item, tree.Job):
                self.check_job(item)
            elif isinstance(item, tree.Schema):
                schema_of(item.columns, self.report)
            elif isinstance(item, tree.ContextGroup):
                # A default may name a variable of a job's other groups.
                checker = ContextChecker("", self.report, self.routines, lambda _: True)
                checker.check([item.block])
