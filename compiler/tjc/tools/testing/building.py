"""From a path to a module for each of its tests."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tjc import api, stages
from tjc.diagnostics import Report, TooManyErrors
from tjc.loader import Loader
from tjc.tools.testing.cases import Case
from tjc.tools.testing.stand_ins import job_for


def built_tests(path: str, engine: str, wanted: str) -> Iterator[tuple[Case, str]]:
    report = Report()
    cases: list[Case] = []
    with stages.deep_recursion(), suppress(TooManyErrors):
        stages.checked_jobs(Path(path), None, engine, Loader(report), cases)
    _stop_at_errors(report)
    chosen = [it for it in cases if wanted.casefold() in it.name.casefold()]
    if not chosen:
        which = f"none of the {len(cases)} tests has `{wanted}` in its name"
        raise api.UsageError(which if cases else f"there is no test in {path}")
    for case in chosen:
        with stages.deep_recursion():
            module = stages.module_of(job_for(case), engine, report)
        _stop_at_errors(report)
        yield case, module


def _stop_at_errors(report: Report) -> None:
    if report.failed:
        raise api.CompileError(
            [it for it in report.in_order() if it.severity == "error"]
        )
