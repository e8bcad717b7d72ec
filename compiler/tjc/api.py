"""Checking, compiling and running jobs from Python."""

import builtins
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tjc.analysis.nesting import may_nest_deeply
from tjc.analysis.program import Program
from tjc.components.declaration import ENGINES, PLANNED_ENGINES
from tjc.diagnostics import Diagnostic, Report, TooManyErrors, suggestion
from tjc.ir.jobs import Flow, Job
from tjc.loader import Loader, similar_file, unreadable
from tjc.outputs import module_path, write_modules
from tjc.planning.planner import plan_flow
from tjc.source import SourceFile

if TYPE_CHECKING:
    from tjc.tools.testing.cases import Case

PathLike = str | os.PathLike[str]
_DEEP_INDENT = "\n" + "    " * 12


class UsageError(Exception):
    """The request cannot be met, whatever the source says."""


class CompileError(Exception):
    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n\n".join(map(str, diagnostics)))
        self.diagnostics = list(diagnostics)


@dataclass(frozen=True)
class Compilation:
    modules: dict[str, str]  # Each job's Python, by the module's name.
    diagnostics: list[Diagnostic]  # Warnings and notes.
    entry_points: list[str]  # The latest versions of the jobs that no other calls.
    sources: list[Path]  # Every file that was read.
    jobs: dict[str, Job]
    inputs: dict[str, list[SourceFile]]  # Each job's file, and all that it imports.

    def write(self, folder: PathLike = "build") -> list[Path]:
        """Refuses to replace a file that tjc did not generate."""
        write_modules(Path(folder), self.modules)
        return [module_path(Path(folder), name) for name in self.modules]

    def choose(self, job: str | None = None) -> str:
        """The name given or, with none, that of the one job that no other calls."""
        if job is None and len(self.entry_points) == 1:
            return self.entry_points[0]
        if job is None:
            known = ", ".join(self.modules)
            raise UsageError(
                f"name the job, with --job: {known}"
                if known
                else "the source defines no job"
            )
        if job not in self.modules:
            raise UsageError(f"unknown job `{job}`; {suggestion(job, self.modules)}")
        return job


def check(
    path: PathLike, *, engine: str = "python", text: str | None = None
) -> list[Diagnostic]:
    """All that there is to say of a file or folder. `text` stands in for a file's own."""
    return check_with(Loader(Report()), Path(path), engine, text)


def check_with(
    loader: Loader, path: Path, engine: str = "python", text: str | None = None
) -> list[Diagnostic]:
    report = loader.report
    with _deep_recursion(), suppress(TooManyErrors):
        for job in _checked_jobs(path, text, engine, loader, tests=[]):
            for step in job.steps:
                if isinstance(step.work, Flow):
                    plan_flow(step.work, step.start, job, engine, report)
            if may_nest_deeply(job):
                _module(job, engine, report)
    return report.in_order()


def compile(
    path: PathLike, *, engine: str = "python", text: str | None = None
) -> Compilation:
    """A module for each job of a file or folder. Raises CompileError on any error."""
    report = Report()
    loader = Loader(report)
    with _deep_recursion(), suppress(TooManyErrors):
        jobs = _checked_jobs(Path(path), text, engine, loader)
        modules = {job.name: _module(job, engine, report) for job in jobs}
    if report.failed:
        raise CompileError(report.in_order())
    latest = [job for job in jobs if job.name == job.called]
    called = {child.name for job in jobs for child in job.children}
    entry_points = [job.name for job in latest or jobs if job.name not in called]
    return Compilation(
        modules,
        report.in_order(),
        entry_points,
        list(loader.files),
        {job.name: job for job in jobs},
        {job.name: loader.inputs(job.span.file) for job in jobs},
    )


def _module(job: Job, engine: str, report: Report) -> str:
    from tjc.emit.module import emit_module  # Black is slow to import.

    try:
        text = emit_module(job, partial(plan_flow, engine=engine, report=report))
        if _DEEP_INDENT in text:  # Only Python knows its limits, and asking takes time.
            builtins.compile(text, job.name, "exec", dont_inherit=True)
        return text
    except SyntaxError as error:
        if "nested" not in str(error) and "indentation" not in str(error):
            raise
    except (RecursionError, MemoryError):
        pass
    message = f"`{job.name}` is nested more deeply than Python allows"
    hint = "split a flow, a loop or an expression, for example with a child job"
    report.error(job.span, message, hint)
    return ""


def run(
    path: PathLike,
    arguments: Sequence[str] = (),
    *,
    job: str | None = None,
    engine: str = "python",
) -> int:
    """Compile a job and run it in a new process with these flags; gives its exit status."""
    import subprocess  # Checking is quicker without it.

    compiled = compile(path, engine=engine)
    name = compiled.choose(job)
    with tempfile.TemporaryDirectory() as folder:
        compiled.write(folder)
        return subprocess.call([sys.executable, Path(folder, f"{name}.py"), *arguments])


def _checked_jobs(
    path: Path,
    text: str | None,
    engine: str,
    loader: Loader,
    tests: "list[Case] | None" = None,
) -> list[Job]:
    """No job is given if anything has an error. Test blocks are checked into `tests`."""
    _check_engine(engine)
    report = loader.report
    files = _parsed_files(_source_paths(path) if text is None else [path], text, loader)
    program = Program(report, list(loader.units.values()))
    jobs = _jobs_of(files, program, loader)
    if tests is not None and not report.failed:
        from tjc.tools.testing.checking import checked_tests

        tests += checked_tests(
            program, [loader.unit(it) for it in dict.fromkeys(files)]
        )
    return [] if report.failed else jobs


def _check_engine(engine: str) -> None:
    if engine in PLANNED_ENGINES:
        raise UsageError(f"the engine `{engine}` is not supported yet")
    if engine not in ENGINES:
        raise UsageError(f"unknown engine `{engine}`; {suggestion(engine, ENGINES)}")


def _parsed_files(
    paths: list[Path], text: str | None, loader: Loader
) -> list[SourceFile]:
    files = []
    for each in paths:
        try:
            files.append(loader.read(each, text))
        except (OSError, ValueError) as error:
            problem = f"cannot read {each}: {unreadable(error)}"
            hint = similar_file(each)
            raise UsageError(f"{problem}; {hint}" if hint else problem) from None
    # Which version of a job is the latest is known only when all files are read.
    for file in files:
        with _refusing_depth(file, loader.report):
            loader.unit(file)
    return files


def _jobs_of(files: list[SourceFile], program: Program, loader: Loader) -> list[Job]:
    report = program.report
    jobs: dict[str, Job] = {}
    for file in files:
        with _refusing_depth(file, report):
            found = program.check(loader.unit(file))
        for job in found:
            # Some file systems don't tell Job.py from JOB.py.
            first = jobs.setdefault(job.name.casefold(), job)
            if first is not job and not report.has_error_at(job.span, first.span):
                report.twice(job.span, "job", job.name, first.span)
    return list(jobs.values())


@contextmanager
def _refusing_depth(file: SourceFile, report: Report) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        report.error(file.span_at(1), "this file is nested too deeply", "split it up")
        raise TooManyErrors from None


def _source_paths(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    visible = []
    for folder, folders, names in os.walk(path):
        folders[:] = [it for it in folders if it[0] != "."]
        visible += [
            Path(folder, it) for it in names if it.endswith(".tdsl") and it[0] != "."
        ]
    if not visible:
        raise UsageError(f"there is no .tdsl file in {path}")
    return sorted(visible)


@contextmanager
def _deep_recursion() -> Iterator[None]:
    """Long chains and long expressions are walked recursively."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 20_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
