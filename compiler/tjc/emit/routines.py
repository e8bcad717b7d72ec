"""A file of routines as the body of a function, which keeps its names to itself."""

import ast
import copy
import re
import symtable
from collections.abc import Collection, Iterator

from tjc.analysis.routines import parse_python
from tjc.emit.library import Import, library
from tjc.emit.quoting import indented_code, quote
from tjc.ir.jobs import RoutineFile

# Calls that do nothing but make a value, which can go if nothing uses it.
_CONSTRUCTORS = {
    *("compile", "maketrans", "getLogger", "namedtuple", "dataclass", "TypeVar"),
    *("Decimal", "date", "datetime", "timedelta", "Counter", "defaultdict"),
    *("dict", "frozenset", "list", "range", "set", "tuple", "count", "Lock"),
    *("cache", "lru_cache"),
}


def routine_body(routines: RoutineFile, used: Collection[str]) -> str:
    module = parse_python(routines.file.text)
    lines = list(routines.file.lines)
    kept = _reached(module, used)
    needed = {*used, *(name for statement in kept for name in _mentioned(statement))}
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
            if _bound_by(it) in needed
            and (_bound_by(it) in reused or not _is_linked(statement, it))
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


def _reached(module: ast.Module, used: Collection[str]) -> list[ast.stmt]:
    """All but the definitions and imports that nothing needs."""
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
        names = _mentioned(statement)
        kept += [
            other for other in statements if offers[other] & names and other not in kept
        ]
    return kept


def _mentioned(statement: ast.stmt) -> set[str]:
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Global):
            names.update(node.names)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
        for part in ("annotation", "returns"):  # It may be in quotes.
            if annotation := getattr(node, part, None):
                names.update(re.findall(r"\w+", ast.unparse(annotation)))
    return names


def _defined_within(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _offered(statement: ast.stmt) -> set[str]:
    """The names that a statement defines, if it does nothing else."""
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return set(map(_bound_by, aliases))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef(bases=[]):
            is_plain = all(map(_only_constructs, statement.decorator_list))
            return {statement.name} if is_plain else set()
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(
            target=ast.Name(id=name)
        ):
            calls = (it for it in ast.walk(statement) if isinstance(it, ast.Call))
            return {name} if all(map(_only_constructs, calls)) else set()
    return set()


def _only_constructs(call: ast.expr) -> bool:
    function = call.func if isinstance(call, ast.Call) else call
    return ast.unparse(function).rpartition(".")[2] in _CONSTRUCTORS


def _is_about_the_file(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
            return True
        case ast.If(
            test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]), orelse=[]
        ):
            return True
    return False
