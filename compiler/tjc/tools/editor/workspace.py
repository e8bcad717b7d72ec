"""Checks files as an editor has them, and keeps what the next keystroke leaves alone."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tjc.analysis.job import JobChecker
from tjc.analysis.observations import Observations
from tjc.analysis.versions import rank_of
from tjc.api import check_with
from tjc.diagnostics import Diagnostic, Report, TooManyErrors
from tjc.loader import Loader, Unit
from tjc.source import SourceFile
from tjc.syntax import tree
from tjc.syntax.parser import parse


@dataclass
class Analysis:
    file: SourceFile
    loader: Loader
    observed: Observations
    diagnostics: list[Diagnostic]

    @property
    def unit(self) -> Unit:
        return self.loader.units.get(self.file) or Unit(self.file, None)

    def job(self, name: str) -> JobChecker | None:
        named = (it for it in self.definitions(tree.Job) if it.name.text == name)
        return next((self.observed.jobs.get(it.span) for it in named), None)

    def definitions[Defined: tree.Definition](
        self, kind: type[Defined]
    ) -> list[Defined]:
        """Those that the file can see. Of a job's versions, the latest comes first."""
        modules = [it.module for it in self.unit.reachable() if it.module]
        found = [it for each in modules for it in each.items if isinstance(it, kind)]
        return sorted(
            found,
            key=lambda it: rank_of(it) if isinstance(it, tree.Job) else (),
            reverse=True,
        )


@dataclass
class _Parsed:
    file: SourceFile

    @cached_property
    def result(self) -> tuple[tree.Module | None, Report]:
        report = Report()
        with suppress(TooManyErrors):
            return parse(self.file, report), report
        return None, report


class Workspace:
    def __init__(self) -> None:
        self.texts: dict[Path, str] = {}  # Of the open files, saved or not.
        self.analyses: dict[Path, Analysis] = {}
        self._parses: dict[Path, _Parsed] = {}

    def change(self, path: Path, text: str | None) -> None:
        """With no text, the file is closed and the disk's is used again."""
        if text is None:
            self.texts.pop(path, None)
        else:
            self.texts[path] = text
        self.analyses = {
            root: it
            for root, it in self.analyses.items()
            if path not in it.loader.files
            and not any(unit.broken_imports for unit in it.loader.units.values())
        }

    def analysis(self, path: Path) -> Analysis:
        if path not in self.analyses:
            self.analyses[path] = self.trial(path, self.texts[path])
        return self.analyses[path]

    def trial(self, path: Path, text: str) -> Analysis:
        """Check the file as if it held this text."""
        observed = Observations()
        loader = _EditorLoader(observed, {**self.texts, path: text}, self._parses)
        diagnostics = check_with(loader, path, text=text)
        return Analysis(loader.files[path], loader, observed, diagnostics)

    def syntax(self, path: Path, text: str) -> tree.Module | None:
        loader = _EditorLoader(Report(), {path: text}, self._parses)
        file = loader.read(path)
        return None if file in loader.refused else self._parses[path].result[0]


class _EditorLoader(Loader):
    def __init__(
        self, report: Report, texts: Mapping[Path, str], parses: dict[Path, _Parsed]
    ) -> None:
        super().__init__(report)
        self.texts, self.parses = texts, parses

    def read(self, path: Path, text: str | None = None) -> SourceFile:
        file = super().read(path, self.texts.get(Path(os.path.realpath(path))))
        if file in self.refused:
            return file
        known = self.parses.get(file.path)
        if known is None or known.file.text != file.text:
            known = self.parses[file.path] = _Parsed(file)
        self.files[file.path] = known.file
        return known.file

    def parse(self, file: SourceFile) -> tree.Module | None:
        module, report = self.parses[file.path].result
        self.report.found.update(report.found)
        self.report.errors += report.errors
        return module
