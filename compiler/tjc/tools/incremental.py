"""Compiling only the files whose modules may have changed.

The cache holds no module, only what each source file's modules were made from and
their digests. A module is left alone if its own file still has that digest.
"""

import os
import pickle
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from tjc import api, stages
from tjc.analysis import versions
from tjc.analysis.program import Program
from tjc.atomic import replacing
from tjc.cache_folder import cache_folder
from tjc.diagnostics import Diagnostic, Report, TooManyErrors, each_once
from tjc.loader import Loader, Unit
from tjc.outputs import module_on_disk, module_path
from tjc.source import SourceFile
from tjc.syntax import tree

Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class Outcome:
    names: list[str]  # Of every module.
    compiled: dict[str, str]  # Those that were not known to be current.
    diagnostics: list[Diagnostic]


@dataclass(frozen=True)
class _Entry:
    """One source file, as it was last compiled."""

    inputs: dict[str, str]  # The digests of the file and of all that it imports.
    ranks: list[tuple[str, versions.Rank]]  # Of the jobs in those.
    latest: dict[str, versions.Rank | None]  # What the whole project made of them.
    modules: dict[str, str]  # Digests.
    diagnostics: list[Diagnostic]


def stamp(path: Path) -> Stamp:
    """It differs after any change to the file."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


class _StampingLoader(Loader):
    def __init__(self, stamps: dict[Path, Stamp]) -> None:
        super().__init__(Report())
        self.stamps = stamps

    def read(self, path: Path, text: str | None = None) -> SourceFile:
        self.stamps.setdefault(path, stamp(path))
        return super().read(path, text)


class Compiler:
    """One compilation of a file or folder, for a folder of modules."""

    def __init__(self, path: Path, engine: str, folder: Path) -> None:
        self.path, self.engine, self.folder = path, engine, folder
        self.sources: list[Path] = []
        # Of each file that was read or looked for, from just before that.
        self.stamps: dict[Path, Stamp] = {}
        self.loader = _StampingLoader(self.stamps)
        self.probe = _StampingLoader(self.stamps)  # It may read what is no longer used.
        self.digests: dict[str, str] = {}
        key = _digest(repr((os.getcwd(), str(path), engine)))[:32]
        caches = cache_folder()
        self.cache = caches and caches / f"project-{key}.cache"

    def is_outdated(self) -> bool:
        """Whether anything that it read has changed since, or a source is new."""
        sources = []
        with suppress(api.UsageError):
            sources = stages.source_paths(self.path)
        return sources != self.sources or any(
            stamp(path) != before for path, before in self.stamps.items()
        )

    def compile(self) -> Outcome:
        """Raises CompileError on any error."""
        stages.check_engine(self.engine)
        self.sources = stages.source_paths(self.path)
        known = self._load()
        kept = {
            it: known[it]
            for it in self.sources
            if it in known and self._is_current(known[it])
        }
        report = self.loader.report
        with stages.deep_recursion(), suppress(TooManyErrors):
            fresh, compiled = self._compile_others(kept)
        found = (it for entry in kept.values() for it in entry.diagnostics)
        diagnostics = each_once([*report.found, *found])
        if report.failed:
            raise api.CompileError(diagnostics)
        entries = dict(sorted((kept | fresh).items()))
        # A link may give one file two paths.
        distinct = {os.path.realpath(path): it for path, it in entries.items()}
        names = [name for entry in distinct.values() for name in entry.modules]
        if max(Counter(map(str.casefold, names)).values(), default=0) > 1:
            # Two jobs want one file, which only the whole project's check explains.
            raise api.CompileError(api.check(self.path, engine=self.engine))
        if fresh:
            self._save(entries)
        return Outcome(names, compiled, diagnostics)

    def _compile_others(
        self, kept: dict[Path, _Entry]
    ) -> tuple[dict[Path, _Entry], dict[str, str]]:
        """Takes out of `kept` the files for which the latest versions have changed."""
        loader, report = self.loader, self.loader.report
        stages.parsed_files([it for it in self.sources if it not in kept], None, loader)
        program = Program(report, list(loader.units.values()))
        latest = program.latest
        for name, rank in (it for entry in kept.values() for it in entry.ranks):
            latest[name] = max(latest.get(name, ()), rank)
        for path, entry in list(kept.items()):
            if any(latest.get(name) != rank for name, rank in entry.latest.items()):
                del kept[path]
        paths = [it for it in self.sources if it not in kept]
        files = stages.parsed_files(paths, None, loader)
        jobs = stages.jobs_of(files, program, loader)
        if report.failed:
            return {}, {}
        compiled = {
            job.name: stages.module_of(job, self.engine, report) for job in jobs
        }
        modules: dict[SourceFile, dict[str, str]] = {file: {} for file in files}
        for job in jobs:
            modules[job.span.file][job.name] = _digest(compiled[job.name])
        entries = {
            path: self._entry(path, loader.unit(file), program, modules[file])
            for path, file in zip(paths, files)
        }
        return entries, compiled

    def _entry(
        self, path: Path, unit: Unit, program: Program, modules: dict[str, str]
    ) -> _Entry:
        inputs, jobs = {path: unit.file}, []
        for each in unit.reachable():
            inputs |= each.followed
            items = each.module.items if each.module else ()
            jobs += [it for it in items if isinstance(it, tree.Job)]
        names = [it for job in jobs for it in (job.name.text, program.module_name(job))]
        read = {file.path for file in inputs.values()}
        return _Entry(
            {str(spelt): _file_digest(file) for spelt, file in inputs.items()},
            [(job.name.text, versions.rank_of(job)) for job in jobs],
            {name: program.latest.get(name) for name in names},
            modules,
            [
                it
                for it in program.report.found
                if all(span.file.path in read for span in (it.span, *it.span.uses))
            ],
        )

    def _is_current(self, entry: _Entry) -> bool:
        # A warning in a routine may be due to another job, which has changed since.
        if any(it.span.file.path.suffix == ".py" for it in entry.diagnostics):
            return False
        return all(
            self._input_digest(path) == digest for path, digest in entry.inputs.items()
        ) and all(
            _digest(module_on_disk(module_path(self.folder, name)) or "") == digest
            for name, digest in entry.modules.items()
        )

    def _input_digest(self, path: str) -> str:
        if path not in self.digests:
            self.digests[path] = ""
            with suppress(OSError, ValueError, TooManyErrors):
                self.digests[path] = _file_digest(self.probe.read(Path(path)))
        return self.digests[path]

    def _load(self) -> dict[Path, _Entry]:
        code = _code_digest()
        with suppress(OSError):
            content = self.cache.read_bytes() if self.cache else b""
            seal, pickled = content[:32], content[32:]
            if seal == sha256(code + pickled).digest():
                entries: dict[Path, _Entry] = pickle.loads(pickled)
                return entries
        return {}

    def _save(self, entries: dict[Path, _Entry]) -> None:
        pickled = pickle.dumps(entries)
        if self.cache:
            with suppress(OSError), replacing(self.cache) as stream:
                stream.write(sha256(_code_digest() + pickled).digest() + pickled)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


def _file_digest(file: SourceFile) -> str:
    """The checker also warns of Python files that lie beside a routine's."""
    beside = file.path.parent.glob("*.py") if file.path.suffix == ".py" else ()
    imported = sorted(it.name for it in beside if it.stem in file.text)
    return _digest("\0".join([str(file.path), file.text, *imported]))


@cache
def _code_digest() -> bytes:
    """Of all that turns a source into a module."""
    digest = sha256(
        repr([sys.version, *map(version, ("black", "jinja2", "lark"))]).encode()
    )
    packages = map(import_module, ("tjc", "tjc.grammar", "tjc.templates"))
    for root in (it for package in packages for it in package.__path__):
        for path in _code_files(root):
            with open(path, "rb") as file:
                digest.update(os.fsencode(path) + b"\0" + file.read() + b"\0")
    return digest.digest()


def _code_files(root: str) -> Iterable[str]:
    return sorted(
        os.path.join(folder, name)
        for folder, _, names in os.walk(root)
        for name in names
        if name.endswith((".py", ".j2", ".lark"))
    )
