"""The support code, cut into definitions that can be linked one by one."""

import ast
import os
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from graphlib import TopologicalSorter
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from tjc.cache_folder import cache_folder
from tjc.runtime import DIALECTS, dialect_of

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Import(NamedTuple):
    module: str
    name: str = ""  # Empty for a whole module.
    alias: str = ""  # Of a whole module.

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


@dataclass
class References:
    names: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)

    def add(self, nodes: Iterable[ast.AST]) -> References:
        for node in nodes:
            self.names |= self._free_names(node)[0]
        return self

    def _free_names(self, root: ast.AST) -> tuple[set[str], set[str]]:
        """The names that a node takes from outside, and those that it binds."""
        loaded: set[str] = set()
        bound: set[str] = set()
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, _FUNCTIONS):
                body = (
                    node.body
                    if isinstance(node, ast.Lambda)
                    else ast.Module(node.body, [])
                )
                inner, local = self._free_names(body)
                parameters = {
                    it.arg for it in ast.walk(node.args) if isinstance(it, ast.arg)
                }
                loaded |= inner - local - parameters
                bound.add(getattr(node, "name", ""))
                pending += [node.args, *getattr(node, "decorator_list", ())]
                pending += filter(None, [getattr(node, "returns", None)])
                continue
            if isinstance(node, ast.Name):
                (loaded if isinstance(node.ctx, ast.Load) else bound).add(node.id)
            elif isinstance(node, ast.Attribute):
                self.attributes.add(node.attr)
            elif isinstance(node, ast.alias):
                bound.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, ast.ClassDef | ast.ExceptHandler):
                bound.add(node.name or "")
            pending += ast.iter_child_nodes(node)
        return loaded, bound


@dataclass(eq=False)
class Definition:
    name: str
    text: str  # For a class, all that comes before its methods.
    nodes: list[ast.AST]
    is_constant: bool = False
    methods: list[Definition] = field(default_factory=list)

    @cached_property
    def references(self) -> References:
        return References().add(self.nodes)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"references": self.references, "nodes": []}


@dataclass(frozen=True)
class Library:
    # Each after those that it needs when it is made.
    definitions: dict[str, Definition]
    imports: dict[str, Import]


@cache
def library() -> Library:
    """Kept between runs, as parsing it all takes longer than most compilations."""
    texts = {
        file.name.removesuffix(".py"): file.read_text(encoding="utf-8")
        for file in files("tjc.templates.runtime").iterdir()
        if file.name.endswith(".py")
    }
    if not (folder := cache_folder()):
        return _parsed(texts)
    own = files("tjc.emit").joinpath("library.py").read_text(encoding="utf-8")
    digest = sha256("\0".join([sys.version, own, *texts, *texts.values()]).encode())
    # One file for each installation, so that old ones don't pile up.
    path = folder / f"library-{sha256(os.fsencode(__file__)).hexdigest()[:16]}.cache"
    with suppress(OSError, EOFError, pickle.UnpicklingError), path.open("rb") as file:
        if file.read(digest.digest_size) == digest.digest():
            kept: Library = pickle.load(file)
            return kept
    found = _parsed(texts)
    with suppress(OSError):
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(digest.digest() + pickle.dumps(found))
        draft.replace(path)
    return found


def _our_imports() -> dict[str, Import]:
    """What generated code may use, besides what the support code imports."""
    drivers = (dialect_of(name).package for name in DIALECTS)
    return {
        "nullcontext": Import("contextlib", "nullcontext"),
        "defaultdict": Import("collections", "defaultdict"),
        **{it.package: it for it in map(Import, drivers)},
    }


def _parsed(texts: dict[str, str]) -> Library:
    trees = {name: ast.parse(texts[name]) for name in sorted(texts)}
    needs = {
        name: [
            it.module or ""
            for it in tree.body
            if isinstance(it, ast.ImportFrom) and it.level
        ]
        for name, tree in trees.items()
    }
    found = Library({}, _our_imports())
    for name in TopologicalSorter(needs).static_order():
        for alias, origin in _imports(trees[name]):
            assert found.imports.setdefault(alias, origin) == origin, alias
        for definition in _definitions(trees[name].body, texts[name].split("\n")):
            assert definition.name not in found.definitions, definition.name
            found.definitions[definition.name] = definition
    return found


def _imports(tree: ast.Module) -> Iterator[tuple[str, Import]]:
    for node in tree.body:
        if isinstance(node, ast.Import):
            for it in node.names:
                assert it.asname or "." not in it.name, f"use `from` for {it.name}"
                yield it.asname or it.name, Import(it.name, alias=it.asname or "")
        elif (
            isinstance(node, ast.ImportFrom)
            and not node.level
            and node.module != "__future__"
        ):
            for it in node.names:
                assert not it.asname, f"import {it.name} under its own name"
                yield it.name, Import(node.module or "", it.name)


def _definitions(statements: list[ast.stmt], lines: list[str]) -> Iterator[Definition]:
    for node in statements:
        first = (
            min(it.lineno for it in (node, *getattr(node, "decorator_list", ()))) - 1
        )
        while first and lines[first - 1].lstrip().startswith("#"):
            first -= 1
        text = "\n".join(lines[first : node.end_lineno])
        match node:
            case ast.FunctionDef():
                yield Definition(node.name, text, [node])
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(
                target=ast.Name(id=name)
            ):
                yield Definition(name, text, [node], is_constant=True)
            case ast.ClassDef():
                head = [it for it in node.body if not isinstance(it, ast.FunctionDef)]
                methods = list(_definitions(node.body[len(head) :], lines))
                text = "\n".join(
                    lines[first : head[-1].end_lineno if head else node.lineno]
                )
                yield Definition(
                    node.name,
                    text,
                    [*node.bases, *node.decorator_list, *head],
                    False,
                    methods,
                )
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                pass
            case _:
                raise AssertionError(f"the linker cannot copy: {text}")
