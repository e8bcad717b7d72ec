"""The support code, cut into definitions that can be linked one by one."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from graphlib import TopologicalSorter
from importlib.resources import files
from typing import NamedTuple

from tjc.runtime import DIALECTS

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Import(NamedTuple):
    module: str
    name: str = ""  # Empty for a whole module.
    alias: str = ""  # Of a whole module.

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


# What generated code may use, besides what the support code imports.
_OUR_IMPORTS = {
    "nullcontext": Import("contextlib", "nullcontext"),
    "defaultdict": Import("collections", "defaultdict"),
    **{it.package: Import(it.package) for it in DIALECTS.values()},
}


@dataclass
class References:
    names: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)

    def add(self, nodes: Iterable[ast.AST]) -> "References":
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
    methods: "list[Definition]" = field(default_factory=list)

    @cached_property
    def references(self) -> References:
        return References().add(self.nodes)


@dataclass(frozen=True)
class Library:
    # Each after those that it needs when it is made.
    definitions: dict[str, Definition]
    imports: dict[str, Import]


@cache
def library() -> Library:
    texts = {
        file.name.removesuffix(".py"): file.read_text(encoding="utf-8")
        for file in files("tjc.templates.runtime").iterdir()
        if file.name.endswith(".py")
    }
    trees = {name: ast.parse(texts[name]) for name in sorted(texts)}
    needs = {
        name: [
            it.module or ""
            for it in tree.body
            if isinstance(it, ast.ImportFrom) and it.level
        ]
        for name, tree in trees.items()
    }
    found = Library({}, dict(_OUR_IMPORTS))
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
