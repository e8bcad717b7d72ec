"""A file of routines as the body of a function, which keeps its names to itself."""

import ast
import re
from collections.abc import Collection

from tjc.analysis.routines import parse_python
from tjc.emit.quoting import indented_code
from tjc.ir.jobs import RoutineFile


def routine_body(routines: RoutineFile, used: Collection[str]) -> str:
    module = parse_python(routines.file.text)
    lines = list(routines.file.lines)
    shared: dict[str, None] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Global):
            lines[node.lineno - 1] = re.sub(
                r"\bglobal\b", "nonlocal", lines[node.lineno - 1], count=1
            )
            shared.update(dict.fromkeys(node.names))
    kept = _reached(module, used)
    bound = {
        node.id
        for statement in kept
        if not isinstance(statement, ast.FunctionDef)
        for node in ast.walk(statement)
        if isinstance(node, ast.Name)
    }
    body = [f"{name}: object" for name in shared if name not in bound]
    end = 0
    for statement in module.body:
        start, end = end, max(end, statement.end_lineno or 0)
        on_its_lines = (
            other
            for other in kept
            if other.lineno <= end and (other.end_lineno or 0) > start
        )
        if any(on_its_lines):
            body += lines[start:end] if start else lines[_first_line(statement) : end]
    exported = ", ".join(f"{name}={name}" for name in sorted(used))
    return indented_code(
        "\n".join([*body, "", f"return SimpleNamespace({exported})"]).strip("\n")
    )


def _first_line(statement: ast.stmt) -> int:
    """Past the comments at the top of the file, which speak of the file."""
    return (
        min(
            node.lineno
            for node in (statement, *getattr(statement, "decorator_list", ()))
        )
        - 1
    )


def _reached(module: ast.Module, used: Collection[str]) -> list[ast.stmt]:
    """All but the plain functions and the imports that nothing needs."""
    statements = [
        statement for statement in module.body if not _is_about_the_file(statement)
    ]
    offers = {statement: _offered(statement) for statement in statements}
    kept = [
        statement
        for statement in statements
        if not offers[statement] or offers[statement] & set(used)
    ]
    for statement in kept:
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        kept += [
            other for other in statements if offers[other] & names and other not in kept
        ]
    return kept


def _offered(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {
            alias.asname or alias.name.partition(".")[0] for alias in statement.names
        }
    is_plain = isinstance(statement, ast.FunctionDef) and not statement.decorator_list
    return {getattr(statement, "name", "")} if is_plain else set()


def _is_about_the_file(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
            return True
        case ast.If(
            test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]), orelse=[]
        ):
            return True
    return False
