"""Reads source files and follows their imports."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tjc.diagnostics import Report, closest
from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.syntax.parser import parse

LARGEST_SOURCE = 5_000_000


@dataclass(eq=False)
class Unit:
    """A `.tdsl` file, with what it imports."""

    file: SourceFile
    module: tree.Module | None
    imports: list[Unit] = field(default_factory=list)
    python_files: list[tuple[SourceFile, Span]] = field(default_factory=list)
    broken_imports: list[Span] = field(default_factory=list)
    # What each import led to, by its path before links are followed.
    followed: dict[Path, SourceFile] = field(default_factory=dict)

    def reachable(self) -> list[Unit]:
        found, seen = [self], {self}
        for unit in found:
            found += [each for each in dict.fromkeys(unit.imports) if each not in seen]
            seen.update(unit.imports)
        return found


class Loader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.files: dict[Path, SourceFile] = {}
        self.units: dict[SourceFile, Unit] = {}
        self.refused: set[SourceFile] = set()

    def read(self, path: Path, text: str | None = None) -> SourceFile:
        """Raises OSError or ValueError, which `unreadable` puts into words."""
        real = Path(os.path.realpath(path))
        if real not in self.files:
            content = _content(path) if text is None else text.encode(errors="replace")
            decoded = content.decode("utf-8-sig", "surrogateescape")
            file = SourceFile(real, re.sub(r"\r\n?", "\n", decoded), path)
            self.files[real] = file
            if not self._is_text(file, len(content)):
                self.refused.add(file)
        return self.files[real]

    def _is_text(self, file: SourceFile, size: int) -> bool:
        if size > LARGEST_SOURCE:
            message = f"this file is larger than {LARGEST_SOURCE:,} bytes"
            hint = "split it, and keep data in files of its own"
            self.report.error(file.span_at(1), message, hint)
        elif foreign := re.search("[\0\udc80-\udcff]", file.text):
            span = Span(file, *foreign.span())
            self.report.error(span, "this file is not UTF-8 text", "save it as UTF-8")
        else:
            return True
        return False

    def parse(self, file: SourceFile) -> tree.Module | None:
        return parse(file, self.report)

    def unit(self, file: SourceFile) -> Unit:
        if file not in self.units:
            module = None if file in self.refused else self.parse(file)
            unit = self.units[file] = Unit(file, module)
            for item in module.items if module else ():
                if isinstance(item, tree.Import):
                    self._follow(item.path, file, unit)
        return self.units[file]

    def inputs(self, file: SourceFile) -> list[SourceFile]:
        """A file, and all that it imports."""
        units = self.unit(file).reachable()
        routines = (it for unit in units for it, _ in unit.python_files)
        return list(dict.fromkeys([*(unit.file for unit in units), *routines]))

    def _follow(self, node: tree.Node, importer: SourceFile, unit: Unit) -> None:
        file = self._imported(node, importer)
        if file and isinstance(node, tree.String):
            unit.followed[importer.path.parent / node.value] = file
        if file is None or file in self.refused:
            unit.broken_imports.append(node.span)
        elif file.shown_path.suffix == ".py":
            unit.python_files.append((file, node.span))
        else:
            unit.imports.append(self.unit(file))

    def _imported(self, node: tree.Node, importer: SourceFile) -> SourceFile | None:
        written = node.value if isinstance(node, tree.String) else ""
        if not written.endswith((".tdsl", ".py")) or "\0" in written:
            hint = "give the path of a .tdsl or .py file, relative to this one"
            self.report.error(node.span, "this cannot be imported", hint)
            return None
        target = os.path.realpath(importer.path.parent / written)
        short = os.path.normpath(importer.shown_path.parent / written)
        path = Path(short if os.path.realpath(short) == target else target)
        try:
            return self.read(path)
        except (OSError, ValueError) as error:
            message = f"cannot import {path}: {unreadable(error)}"
            hint = similar_file(path) or "the path is relative to this file"
            self.report.error(node.span, message, hint)
            return None


def _content(path: Path) -> bytes:
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is not a file")
    with path.open("rb") as file:
        return file.read(LARGEST_SOURCE + 1)


def similar_file(path: Path) -> str:
    """A hint that names the neighbour which a missing file may misspell, or nothing."""
    with suppress(OSError, ValueError):
        suffix = path.suffix or ".tdsl"
        stems = sorted(it.stem for it in path.parent.iterdir() if it.suffix == suffix)
        if (meant := closest(path.stem, stems)) and not path.exists():
            return f"did you mean `{meant}{suffix}`?"
    return ""


def unreadable(error: Exception) -> str:
    return str(getattr(error, "strerror", error))
