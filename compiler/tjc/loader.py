"""Reads source files and follows their imports."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tjc.diagnostics import Report, suggestion
from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.syntax.parser import parse

LARGEST_SOURCE = 5_000_000


@dataclass(eq=False)
class Unit:
    """A `.tdsl` file, with what it imports."""

    module: tree.Module | None
    imports: "list[Unit]" = field(default_factory=list)
    python_files: list[tuple[SourceFile, Span]] = field(default_factory=list)
    has_broken_import: bool = False

    def reachable(self) -> "list[Unit]":
        found = [self]
        for unit in found:
            found += [each for each in dict.fromkeys(unit.imports) if each not in found]
        return found


class Loader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.files: dict[Path, SourceFile] = {}
        self.units: dict[SourceFile, Unit] = {}

    def read(self, path: Path) -> SourceFile:
        """Raises OSError or ValueError, which `unreadable` puts into words."""
        if (real := path.resolve()) not in self.files:
            if path.stat().st_size > LARGEST_SOURCE or not path.is_file():
                raise ValueError(
                    f"it is not a file of at most {LARGEST_SOURCE:,} bytes"
                )
            self.files[real] = SourceFile(path, path.read_text(encoding="utf-8-sig"))
        return self.files[real]

    def unit(self, file: SourceFile) -> Unit:
        if file not in self.units:
            unit = self.units[file] = Unit(parse(file, self.report))
            for item in unit.module.items if unit.module else ():
                if isinstance(item, tree.Import) and not self._follow(
                    item.path, file, unit
                ):
                    unit.has_broken_import = True
        return self.units[file]

    def _follow(self, node: tree.Node, importer: SourceFile, unit: Unit) -> bool:
        if not isinstance(node, tree.String) or not node.value.endswith(
            (".tdsl", ".py")
        ):
            hint = "give the path of a .tdsl or .py file, relative to this one"
            self.report.error(node.span, "this cannot be imported", hint)
            return False
        path = Path(os.path.normpath(importer.path.parent / node.value))
        try:
            file = self.read(path)
        except (OSError, ValueError) as error:
            beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []
            hint = suggestion(
                path.name, sorted(n for n in beside if n.endswith(path.suffix))
            )
            message = f"cannot import {path}: {unreadable(error)}"
            self.report.error(node.span, message, "" if os.path.exists(path) else hint)
            return False
        if path.suffix == ".py":
            unit.python_files.append((file, node.span))
        else:
            unit.imports.append(self.unit(file))
        return True


def unreadable(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "its encoding is not UTF-8; save it as that"
    return str(getattr(error, "strerror", error))
