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

from tjc.analysis.nesting import may_nest_deeply
from tjc.analysis.program import Program
from tjc.components.declaration import ENGINES, PLANNED_ENGINES
from tjc.diagnostics import Diagnostic, Report, TooManyErrors, suggestion
from tjc.ir.jobs import Flow, Job
from tjc.loader import Loader, similar_file, unreadable
from tjc.planning.planner import plan_flow
from tjc.source import SourceFile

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
        paths = [Path(folder, f"{name}.py") for name in self.modules]
        for path in paths:
            if path.resolve() in self.sources:
                raise UsageError(f"{path} holds routines; write to another folder")
        make_folder(Path(folder))
        for path, text in zip(paths, self.modules.values()):
            path.write_text(text, encoding="utf-8", newline="\n")
        return paths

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


def make_folder(folder: Path) -> None:
    if folder.is_file():
        raise UsageError(f"{folder} is a file; name a folder to write to")
    folder.mkdir(parents=True, exist_ok=True)


def check(
    path: PathLike, *, engine: str = "python", text: str | None = None
) -> list[Diagnostic]:
    """All that there is to say of a file or folder. `text` stands in for a file's own."""
    report = Report()
    with _deep_recursion(), suppress(TooManyErrors):
        for job in _checked_jobs(Path(path), text, engine, Loader(report)):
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
    path: Path, text: str | None, engine: str, loader: Loader
) -> list[Job]:
    """No job is given if anything has an error."""
    if engine in PLANNED_ENGINES:
        raise UsageError(f"the engine `{engine}` is not supported yet")
    if engine not in ENGINES:
        raise UsageError(f"unknown engine `{engine}`; {suggestion(engine, ENGINES)}")
    report = loader.report
    files = []
    for each in _source_paths(path) if text is None else [path]:
        try:
            files.append(loader.read(each, text))
        except (OSError, ValueError) as error:
            problem = f"cannot read {each}: {unreadable(error)}"
            hint = similar_file(each)
            raise UsageError(f"{problem}; {hint}" if hint else problem) from None
    # Which version of a job is the latest is known only when all files are read.
    for file in files:
        with _refusing_depth(file, report):
            loader.unit(file)
    program = Program(report, list(loader.units.values()))
    jobs: dict[str, Job] = {}
    for file in files:
        with _refusing_depth(file, report):
            found = program.check(loader.unit(file))
        for job in found:
            # Some file systems don't tell Job.py from JOB.py.
            first = jobs.setdefault(job.name.casefold(), job)
            if first is not job and not report.has_error_at(job.span, first.span):
                report.twice(job.span, "job", job.name, first.span)
    return [] if report.failed else list(jobs.values())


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
    for found in sorted(path.rglob("*.tdsl")):
        is_hidden = any(part[0] == "." for part in found.relative_to(path).parts)
        if not is_hidden and not found.is_dir():
            visible.append(found)
    if not visible:
        raise UsageError(f"there is no .tdsl file in {path}")
    return visible


@contextmanager
def _deep_recursion() -> Iterator[None]:
    """Long chains and long expressions are walked recursively."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 20_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
