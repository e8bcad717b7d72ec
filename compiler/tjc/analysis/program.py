"""The names that each file can see, and the jobs checked so far."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from tjc.analysis import versions
from tjc.analysis.contexts import ContextChecker
from tjc.analysis.declarations import UNKNOWN_SCHEMA, columns_of, schema_of
from tjc.analysis.joblet_checker import ExpandedJobChecker
from tjc.analysis.joblets import Expansion, Joblets
from tjc.analysis.routines import Routines, read_routines
from tjc.diagnostics import Report, suggestion
from tjc.ir.jobs import Job
from tjc.ir.types import Schema
from tjc.loader import Unit
from tjc.source import SourceFile, Span
from tjc.syntax import tree

DEEPEST_CHILD = 50
_WORDS = {tree.Joblet: "joblet", tree.Schema: "schema", tree.ContextGroup: "context"}


class Program:
    def __init__(self, report: Report, units: Sequence[Unit]) -> None:
        self.report = report
        self.joblets = Joblets()
        self.latest: dict[str, versions.Rank] = {}  # Of each job, in any of the files.
        for unit in units:
            for item in unit.module.items if unit.module else ():
                if isinstance(item, tree.Job):
                    known = self.latest.get(item.name.text, ())
                    self.latest[item.name.text] = max(known, versions.rank_of(item))
        self.namespaces: dict[Unit, Namespace] = {}
        self.routines: dict[SourceFile, Routines] = {}
        self.jobs: dict[tree.Job, Job | None] = {}  # None while it is being checked.
        self.calling: list[tree.Job] = []  # Those being checked, each in its parent.
        self.depths: dict[Job, int] = {}  # The levels of child jobs below each.
        self.lacking_context: set[Job] = set()
        self.checkers: dict[Job, ExpandedJobChecker] = {}

    def namespace(self, unit: Unit) -> Namespace:
        if unit not in self.namespaces:
            self.namespaces[unit] = Namespace(self, unit)
        return self.namespaces[unit]

    def module_name(self, job: tree.Job) -> str:
        name = job.name.text
        if versions.rank_of(job) == self.latest[name]:
            return name
        return f"{name}_{versions.version_of(job)}"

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
        self.versions: dict[str, dict[versions.Rank, tree.Job]] = {}
        self.joblets: dict[str, tree.Joblet] = {}
        self.routines: dict[str, Routines] = {}
        self.schemas: dict[tree.Schema, Schema] = {}
        self.skipped: list[Span] = []
        self.skipped_words: set[str] = set()
        self.is_incomplete = self.is_checked = False
        for each in unit.reachable():
            self._add(each)

    def _add(self, unit: Unit) -> None:
        self.is_incomplete |= unit.module is None
        for span in unit.broken_imports:
            self.is_incomplete |= ".py" not in span.text
            self.skipped_words.update(re.findall(r"\w+", span.text))
        for span in unit.module.skipped if unit.module else ():
            self._add_skipped(span)
        for item in unit.module.items if unit.module else ():
            if isinstance(item, tree.Definition):
                self._define(item, unit)
        for file, span in unit.python_files:
            self._add_routines(file, span)

    def _add_skipped(self, span: Span) -> None:
        self.skipped.append(span)
        self.is_incomplete |= ".tdsl" in span.text or span.text.startswith("import")
        for pattern in (r"\w+", r"`([^`]+)`", r"^joblet \w+"):
            self.skipped_words.update(re.findall(pattern, span.text))

    def _define(self, item: tree.Definition, unit: Unit) -> None:
        self.homes[item] = unit
        name = item.name
        first = self.definitions.setdefault((type(item), name.text), item)
        if isinstance(item, tree.Job):
            rank = versions.rank_of(item)
            same = self.versions.setdefault(name.text, {}).setdefault(rank, item)
            if same is not item and rank:
                latest = self.program.latest[name.text]
                versions.refuse_doubled(item, same, latest, self.report)
        elif first is not item:
            self.report.twice(name.span, _WORDS[type(item)], name.text, first.name.span)
        elif isinstance(item, tree.Joblet):
            self.joblets[name.text] = item

    def _add_routines(self, file: SourceFile, span: Span) -> None:
        name, known = file.shown_path.stem, self.program.routines
        if file not in known:
            known[file] = read_routines(name, file, self.report)
        if not name.isidentifier() or name in ("row", "context", "globalMap"):
            self.report.error(span, f"`{name}` cannot name routines", "rename the file")
        elif self.routines.setdefault(name, known[file]) is not known[file]:
            message = f"two imported files are called `{name}`"
            self.report.error(span, message, "rename one")

    def skipped_in(self, node: tree.Node) -> list[Span]:
        """The parts of it that were left out for their syntax errors."""
        return [span for span in self.skipped if node.span.contains(span)]

    def may_have_lost_context(self, job: tree.Job) -> bool:
        """Whether a statement with a syntax error may have named a context group."""
        return any(
            word == "context" or (tree.ContextGroup, word) in self.definitions
            for span in self.skipped_in(job)
            for word in span.text.split()[:2]
        )

    def may_be_skipped(self, name: str) -> bool:
        return name in self.skipped_words

    def find[Defined: tree.Definition](
        self, name: tree.Name, kind: type[Defined], word: str
    ) -> Defined | None:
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
        return self._columns(found) if found else UNKNOWN_SCHEMA

    def _columns(self, syntax: tree.Schema) -> Schema:
        if syntax not in self.schemas:
            if self.skipped_in(syntax):
                columns_of(syntax.columns, "column", self.report)
                self.schemas[syntax] = UNKNOWN_SCHEMA
            else:
                self.schemas[syntax] = schema_of(syntax.columns, self.report)
        return self.schemas[syntax]

    def _version(self, name: tree.Name, pin: tree.String | None) -> tree.Job | None:
        if not self.find(name, tree.Job, "job"):
            return None
        known = self.versions[name.text]
        rank = versions.rank(pin.value) if pin else max(known)
        if pin and not rank:
            versions.refuse_malformed(pin, pin.value, self.report)
            return None
        is_doubtful = self.is_incomplete or self.may_be_skipped(name.text)
        if pin and rank not in known and not is_doubtful and () not in known:
            listed = [versions.version_of(known[it]) for it in sorted(known)]
            message = f"`{name.text}` has no version {pin.value}"
            self.report.error(pin.span, message, suggestion("", listed))
        return known.get(rank)

    def job(self, name: tree.Name, pin: tree.String | None = None) -> Job | None:
        """The child job that a call names: the pinned version, or else the latest."""
        found, program = self._version(name, pin), self.program
        if found is None:
            return None
        if found in program.calling:
            jobs = [*program.calling[program.calling.index(found) :], found]
            cycle = " -> ".join(map(program.module_name, jobs))
            message = f"these jobs call each other in a cycle: {cycle}"
            hint = "to repeat work, use tLoop"
            if not pin and len(self.versions[name.text]) > 1:
                hint = 'to call an older version, add `version="..."`'
            self.report.error(name.span, message, hint)
            return None
        if len(program.calling) <= DEEPEST_CHILD:
            child = program.namespace(self.homes[found]).check_job(found)
            if child is None or program.depths[child] < DEEPEST_CHILD:
                return child
        message = f"child jobs are nested more than {DEEPEST_CHILD} deep"
        self.report.error(name.span, message, "call them in turn from one parent")
        return None

    def check_job(self, syntax: tree.Job) -> Job | None:
        program = self.program
        if syntax not in program.jobs:
            program.jobs[syntax] = None
            self._check_job_name(syntax.name)
            module = self._module_name(syntax)
            program.calling.append(syntax)
            statements = Expansion(syntax, self).statements()
            if statements is not None:
                expanded = replace(syntax, statements=statements)
                checker = ExpandedJobChecker(expanded, self)
                job = program.jobs[syntax] = replace(checker.check(), name=module)
                program.checkers[job] = checker
                below = (program.depths[child] + 1 for child in job.children)
                program.depths[job] = max(below, default=0)
                if checker.lacks_context:
                    program.lacking_context.add(job)
            program.calling.pop()
        return program.jobs[syntax]

    def _module_name(self, syntax: tree.Job) -> str:
        versions.check_version(syntax, self.report)
        module = self.program.module_name(syntax)
        if module != syntax.name.text and module in self.program.latest:
            message = f"this version and the job `{module}` would both be {module}.py"
            self.report.error(syntax.name.span, message, "rename that job")
        return module

    def _check_job_name(self, name: tree.Name) -> None:
        if not name.text.isidentifier() or len(name.text.encode()) > 200:
            hint = "it names a file and a class: use up to 200 letters, digits and `_`"
            self.report.error(name.span, "this cannot name a job", hint)
        elif name.text in sys.stdlib_module_names or name.text in (
            "polars",
            "pyspark",
            "pyarrow",
        ):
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
            elif isinstance(item, tree.Joblet):
                self.program.joblets.template(item, self)
            elif isinstance(item, tree.Schema):
                self._columns(item)
            elif isinstance(item, tree.ContextGroup):
                # A default may name a variable of a job's other groups.
                checker = ContextChecker("", self.report, self.routines, lambda _: True)
                checker.check([item.block])
