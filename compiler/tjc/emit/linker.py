"""Finds the support code and the imports that a module's own code reaches."""

import ast
import sys
from dataclasses import dataclass
from itertools import groupby

from tjc.emit.library import Definition, Import, References, library
from tjc.packages import packages


@dataclass(frozen=True)
class Linked:
    imports: list[str]  # Those of the standard library.
    typing: list[str]  # Only for annotations, and slow to import.
    package_imports: list[str]
    requirements: list[str]
    support: str
    names: set[str]  # All that the module's code and its support code mention.


def link(code: str) -> Linked:
    known = library()
    wanted = References().add(ast.parse(code).body)
    kept: set[Definition] = set()
    while fresh := _reached(wanted, kept):
        kept.update(fresh)
        for definition in fresh:
            wanted.names |= definition.references.names
            wanted.attributes |= definition.references.attributes
    imports = [known.imports[name] for name in wanted.names if name in known.imports]
    support = ""
    previous = None
    for definition in filter(kept.__contains__, known.definitions.values()):
        is_close = previous and previous.is_constant and definition.is_constant
        gap = "\n" if is_close else "\n\n\n"
        if not previous:  # Black's spacing after the marked line.
            gap = "" if definition.is_constant else "\n"
        support += gap + _text(definition, kept)
        previous = definition
    standard = [it for it in imports if it.package in sys.stdlib_module_names]
    foreign = [it for it in imports if it not in standard]
    return Linked(
        _import_lines([it for it in standard if it.module != "typing"]),
        _import_lines([it for it in standard if it.module == "typing"]),
        _import_lines(foreign),
        sorted({packages()[it.package].requirement for it in foreign}),
        support + "\n",
        wanted.names,
    )


def _reached(wanted: References, kept: set[Definition]) -> list[Definition]:
    """A method is reached if anything names it, on whatever object."""
    named = [it for name, it in library().definitions.items() if name in wanted.names]
    methods = [
        method
        for owner in named
        for method in owner.methods
        if method.name in wanted.attributes or method.name.startswith("__")
    ]
    return [definition for definition in named + methods if definition not in kept]


def _text(definition: Definition, kept: set[Definition]) -> str:
    methods = "\n\n".join(
        method.text for method in definition.methods if method in kept
    )
    if definition.text.endswith(":") and definition.methods:
        return f"{definition.text}\n{methods or '    pass'}"
    return f"{definition.text}\n\n{methods}".rstrip("\n")


def _import_lines(imports: list[Import]) -> list[str]:
    """In isort's order: modules, then constants, classes and functions from them."""

    def rank(name: str) -> tuple[int, str]:
        return (
            0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
        ), name.lower()

    lines = [
        f"import {it.module}" + f" as {it.alias}" * bool(it.alias)
        for it in sorted(imports)
        if not it.name
    ]
    for module, group in groupby(
        sorted(it for it in imports if it.name), lambda it: it.module
    ):
        names = sorted((it.name for it in group), key=rank)
        lines.append(f"from {module} import {', '.join(names)}")
    return lines
