"""What translated Python needs around it: imports, and the file `lib/java.py`."""

import ast
import builtins
import re
from functools import cache
from importlib.resources import files

from tjc.emit.library import References
from tjc.emit.linker import link
from tjc.functions import FUNCTIONS

SUPPORT_PATH = "lib/java.py"
_IMPORTS = {
    **{it: f"import {it}" for it in ("math", "os", "random", "re", "sys", "time")},
    **{it: f"from datetime import {it}" for it in ("datetime", "timedelta")},
    "Decimal": "from decimal import Decimal",
    "Path": "from pathlib import Path",
}
RESERVED_NAMES = frozenset({"java", "sequence", *_IMPORTS, *dir(builtins)})
_PYTHONS_OWN = {"str", "int", "float", "bool", "len", "abs", "min", "max", "ord", "chr"}
_PYTHONS_OWN |= {"round", "datetime", "date", "object"}


@cache
def qualified(template: str) -> str:
    """With `java.` before each function of our language."""

    def prefixed(found: re.Match[str]) -> str:
        is_ours = found[0] in FUNCTIONS and found[0] not in _PYTHONS_OWN
        return f"java.{found[0]}" if is_ours else found[0]

    return re.sub(r"(?<![\w.])\w+(?=\()", prefixed, template)


def _free_names(code: str) -> set[str]:
    return References().add(ast.parse(code).body).names


def python_imports(code: str) -> list[str]:
    """The lines that import what this code uses of the standard library."""
    lines = [_IMPORTS[it] for it in _free_names(code) & _IMPORTS.keys()]
    return sorted(lines, key=lambda it: (it.startswith("from"), it))


def uses_support(code: str) -> bool:
    return "java" in _free_names(code)


@cache
def support_file() -> str:
    """The files of templates/java as one, after what they import of the runtime."""
    imports, borrowed, bodies = set(), [], []
    for file in sorted(files("tjc.templates.java").iterdir(), key=lambda it: it.name):
        if not file.name.endswith(".py") or file.name == "__init__.py":
            continue
        text, end = file.read_text("utf-8"), 0
        for statement in ast.parse(text).body:
            match statement:
                case ast.ImportFrom(level=2):
                    borrowed += [it.name for it in statement.names]
                case ast.ImportFrom(level=1) | ast.ImportFrom(module="__future__"):
                    pass
                case ast.Import() | ast.ImportFrom():
                    imports |= _one_by_one(statement)
                case ast.Expr() | ast.Assign(targets=[ast.Name(id="__all__")]):
                    pass
                case _:
                    break
            end = statement.end_lineno or 0
        bodies.append("\n".join(text.split("\n")[end:]).strip("\n"))
    body = "\n\n\n".join(filter(None, bodies))
    linked = link("\n".join([*borrowed, body]))
    for line in (*linked.imports, *linked.typing):
        imports |= _one_by_one(ast.parse(line).body[0])
    return _HEADER.format(_import_lines(imports), linked.support.strip("\n"), body)


_HEADER = '''"""Java's and Talend's library, for imported code. A job takes only what it uses."""

from __future__ import annotations

{}

{}


{}
'''


def _one_by_one(statement: ast.stmt) -> set[tuple[str, str]]:
    assert isinstance(statement, ast.Import | ast.ImportFrom)
    module = getattr(statement, "module", "")
    return {(module, ast.unparse(it)) for it in statement.names}


def _import_lines(imports: set[tuple[str, str]]) -> str:
    names: dict[str, list[str]] = {}
    for module, name in sorted(imports):
        names.setdefault(module, []).append(name)
    lines = [f"import {it}" for it in names.pop("", [])]
    lines += [f"from {it} import {', '.join(names[it])}" for it in names]
    return "\n".join(lines)
