"""The parts of a column's lineage, and what can be told of Python code."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from tjc.ir import expressions as ir
from tjc.ir import operators as ops
from tjc.ir.actions import FlexCode, PythonCode
from tjc.ir.jobs import Job


@dataclass(frozen=True)
class Origin:
    """Where a trail ends. `kind` is column, context, variable, made or python."""

    kind: str
    job: Job
    component: str
    text: str


@dataclass(frozen=True)
class Passage:
    """A component that a value goes through, and what it computes there, if anything."""

    job: Job
    component: str
    computes: ops.Let | str | None = None  # A `let`, or the name of a column.
    output: ops.Output | None = None


@dataclass(frozen=True)
class Cell:
    port: ops.Port
    column: str


@dataclass(frozen=True)
class Named:
    """A `let` of a Select."""

    select: ops.Select
    name: str


@dataclass(frozen=True)
class Stored:
    """A context variable, or a key of globalMap."""

    space: type[ir.State]
    name: str


Lead = Origin | Passage | Cell | Named | Stored


@dataclass(frozen=True)
class Trail:
    origins: list[Origin]
    passages: list[Passage]  # From the origins onwards.


@lru_cache
def attributes_used(code: str, name: str) -> tuple[str, ...] | None:
    """The `x` of each `name.x`, or None if the code uses the name in another way too."""
    nodes = list(ast.walk(ast.parse(code)))
    uses = [it for it in nodes if isinstance(it, ast.Name) and it.id == name]
    found = [
        it.attr for it in nodes if isinstance(it, ast.Attribute) and it.value in uses
    ]
    is_plain = len(found) == len(uses) and "__dict__" not in found
    return tuple(sorted(set(found))) if is_plain else None


def may_write(code: PythonCode, name: str, is_context: bool) -> bool:
    if is_context:
        return any(it.name == name for it in code.context_writes)
    parts = [code.start, code.end] if isinstance(code, FlexCode) else []
    nodes = [node for it in (code.text, *parts) for node in ast.walk(ast.parse(it))]
    uses = {it for it in nodes if isinstance(it, ast.Name) and it.id == "globalMap"}
    for node in nodes:
        match node:
            case ast.Attribute(value=ast.Name() as owner, attr="get") | ast.Subscript(
                value=ast.Name() as owner, ctx=ast.Load()
            ):
                uses.discard(owner)
            case ast.Subscript(
                value=ast.Name() as owner, slice=ast.Constant(value=key)
            ) if (key != name):
                uses.discard(owner)
    return bool(uses)
