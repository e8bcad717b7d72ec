"""The steps from source files to checked jobs and modules, for the API and the tools."""

import builtins
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tjc.analysis.program import Program
from tjc.components.declaration import ENGINES
from tjc.diagnostics import Diagnostic, Report, TooManyErrors, suggestion
from tjc.ir.jobs import Job
from tjc.loader import Loader, similar_file, unreadable
from tjc.planning.planner import plan_flow
from tjc.source import SourceFile
lazy from tjc.emit.module import emit_module  # Black is slow to import.
lazy from tjc.tools.testing.cases import Case
lazy from tjc.tools.testing.checking import checked_tests

_DEEP_INDENT = "\n" + "    " * 12


class UsageError(Exception):
    """The request cannot be met, whatever the source says."""


class CompileError(Exception):
    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n\n".join(map(str, diagnostics)))
        self.diagnostics = list(diagnostics)


def checked_jobs(
    path: Path,
    text: str | None,
    engine: str,
    loader: Loader,
    tests: list[Case] | None = None,
) -> list[Job]:
    """No job is given if anything has an error. Test blocks are checked into `tests`."""
    check_engine(engine)
    report = loader.report
    files = parsed_files(source_paths(path) if text is None else [path], text, loader)
    program = Program(report, list(loader.units.values()))
    jobs = jobs_of(files, program, loader)
    if tests is not None and not report.failed:
        tests += checked_tests(
            program, [loader.unit(it) for it in dict.fromkeys(files)]
        )
    return [] if report.failed else jobs


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise UsageError(f"unknown engine `{engine}`; {suggestion(engine, ENGINES)}")


def parsed_files(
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


def jobs_of(files: list[SourceFile], program: Program, loader: Loader) -> list[Job]:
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


def source_paths(path: Path) -> list[Path]:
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
def deep_recursion() -> Iterator[None]:
    """Long chains and long expressions are walked recursively."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 20_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def module_of(job: Job, engine: str, report: Report, is_draft: bool = False) -> str:
    try:
        text = emit_module(
            job, partial(plan_flow, engine=engine, report=report), is_draft
        )
        # Only Python knows its limits, and asking takes time.
        if is_draft or _DEEP_INDENT in text:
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
