"""Checking, compiling and running jobs from Python."""

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
lazy import subprocess  # Checking is quicker without it.

from tjc.analysis.nesting import has_deep_expression, may_nest_deeply
from tjc.diagnostics import Diagnostic, Report, TooManyErrors, suggestion
from tjc.ir.jobs import Flow, Job
from tjc.loader import Loader
from tjc.outputs import module_path, write_modules
from tjc.planning.planner import plan_flow
from tjc.source import SourceFile
from tjc.stages import CompileError, UsageError, checked_jobs, deep_recursion, module_of

__all__ = ["Compilation", "CompileError", "UsageError", "check", "compile", "run"]

PathLike = str | os.PathLike[str]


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
    with deep_recursion(), suppress(TooManyErrors):
        for job in checked_jobs(path, text, engine, loader, tests=[]):
            for step in job.steps:
                if isinstance(step.work, Flow):
                    plan_flow(step.work, step.start, job, engine, report)
            if has_deep_expression(job):
                module_of(job, engine, report)
            elif may_nest_deeply(job):
                module_of(job, engine, report, is_draft=True)
    return report.in_order()


def compile(
    path: PathLike, *, engine: str = "python", text: str | None = None
) -> Compilation:
    """A module for each job of a file or folder. Raises CompileError on any error."""
    report = Report()
    loader = Loader(report)
    with deep_recursion(), suppress(TooManyErrors):
        jobs = checked_jobs(Path(path), text, engine, loader)
        modules = {job.name: module_of(job, engine, report) for job in jobs}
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


def run(
    path: PathLike,
    arguments: Sequence[str] = (),
    *,
    job: str | None = None,
    engine: str = "python",
) -> int:
    """Compile a job and run it in a new process with these flags; gives its exit status."""
    compiled = compile(path, engine=engine)
    name = compiled.choose(job)
    with tempfile.TemporaryDirectory() as folder:
        compiled.write(folder)
        return subprocess.call([sys.executable, Path(folder, f"{name}.py"), *arguments])
