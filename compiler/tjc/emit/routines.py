"""A file of routines as the body of a function, which keeps its names to itself."""

import ast
import copy
import symtable
import sys
from collections.abc import Collection, Iterator, Mapping

from tjc.analysis.routine_reach import bound_by, is_bare, outline
from tjc.emit.library import Import, library
from tjc.emit.quoting import indented_code, quote
from tjc.ir.jobs import RoutineFile


def routine_body(
    routines: RoutineFile, used: Collection[str], loaders: Mapping[str, str]
) -> str:
    """`loaders` are the functions of the module's files of routines, by their names."""
    file = outline(routines.file.text)
    module, reached = file.module, file.reached(used)
    lines = list(routines.file.lines)
    kept = [it.node for it in reached]
    needed = {*used, *(name for it in reached for name in it.mentions)}
    shared: dict[str, None] = {}
    for node in (node for statement in kept for node in ast.walk(statement)):
        if isinstance(node, ast.Global):
            line = lines[node.lineno - 1].encode()
            before, rest = line[: node.col_offset], line[node.col_offset :]
            lines[node.lineno - 1] = (
                before + rest.replace(b"global", b"nonlocal", 1)
            ).decode()
            shared.update(dict.fromkeys(node.names))
    top = symtable.symtable("\n".join(map(ast.unparse, kept)), "", "exec")
    bound = {it.get_name() for it in top.get_symbols() if it.is_assigned()}
    body = [f"{name}: object" for name in shared if name not in bound]
    if "__name__" in needed:  # As when imported, it is not "__main__".
        body.append(f"__name__ = {quote(routines.name)}")
    reused = {name for statement in kept for name in _defined_within(statement)}
    end = 0
    for statement in module.body:
        start, end = end, max(end, statement.end_lineno or 0)
        on_its_lines = [
            other
            for other in kept
            if other.lineno <= end and (other.end_lineno or 0) > start
        ]
        fewer = _narrowed(statement, needed, reused)
        if isinstance(statement, ast.Import) and is_bare(statement) and fewer is None:
            name = statement.names[0].name
            if name in loaders and name not in sys.stdlib_module_names:
                fewer = f"{name} = OtherRoutines({loaders[name]}, _loaded)"
        if on_its_lines == [statement] and fewer is not None:
            body += [fewer] if fewer else []
        elif on_its_lines:
            body += lines[start:end] if start else lines[_first_line(statement) : end]
    exported = ", ".join(f"{name}={name}" for name in sorted(used))
    return indented_code(
        "\n".join([*body, "", f"return SimpleNamespace({exported})"]).strip("\n")
    )


def _narrowed(statement: ast.stmt, needed: set[str], reused: set[str]) -> str | None:
    """The statement without the names that it binds in vain, if there are any."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        narrow = copy.copy(statement)
        narrow.names = [
            it
            for it in statement.names
            if bound_by(it) in needed
            and (bound_by(it) in reused or not _is_linked(statement, it))
        ]
        if narrow.names != statement.names:
            return ast.unparse(narrow) if narrow.names else ""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call() as call):
            return None if name in needed else ast.unparse(call)
    return None


def _is_linked(statement: ast.stmt, alias: ast.alias) -> bool:
    """Whether the linker makes this very import, at the top of the module."""
    if not isinstance(statement, ast.ImportFrom) or alias.asname:
        return False
    origin = Import(statement.module or "", alias.name)
    return library().imports.get(alias.name) == origin


def _first_line(statement: ast.stmt) -> int:
    """Past the comments at the top of the file, which speak of the file."""
    return (
        min(
            node.lineno
            for node in (statement, *getattr(statement, "decorator_list", ()))
        )
        - 1
    )


def _defined_within(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
