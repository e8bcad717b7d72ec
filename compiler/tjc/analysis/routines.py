"""Routines: the annotated functions of an imported Python file."""

import ast
import re
import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
lazy import tomllib  # Seldom needed, and slow to import.

from tjc.analysis.routine_reach import outline, reach
from tjc.analysis.todos import TODO_FUNCTION, cause_of, report_cause
from tjc.diagnostics import Report
from tjc.ir import types
from tjc.ir.expressions import Expr, Routine
from tjc.ir.jobs import RoutineFile
from tjc.ir.types import Type
from tjc.source import SourceFile, Span
from tjc.syntax import tree

_ANNOTATIONS = {
    "str": types.STR,
    "int": types.INT,
    "float": types.FLOAT,
    "bool": types.BOOL,
    "bytes": types.BYTES,
    "Decimal": types.DECIMAL,
    "date": types.DATE,
    "datetime": types.DATETIME,
    "object": types.OBJECT,
    "Any": types.OBJECT,
    "None": types.OBJECT,
}
_METADATA = re.compile(r"(?m)^# /// script\n((?:^#(?: .*)?\n)+?)# ///$")


@dataclass(frozen=True)
class Signature:
    parameters: dict[str, Type]
    required: int
    result: Type


@dataclass(frozen=True)
class Routines:
    file: RoutineFile
    functions: dict[str, ast.FunctionDef] | None  # None if the file has an error.

    @property
    def names(self) -> list[str]:
        """What Python code may use of it."""
        if self.functions is None:
            return []
        return sorted(outline(self.file.file.text).names)

    def signature(self, name: tree.Name, report: Report) -> Signature | None:
        if self.functions is None:
            return None
        if name.text not in self.functions:
            report.unknown(name.span, "routine", name.text, self.functions)
            return None
        function = self.functions[name.text]
        declared = [*function.args.posonlyargs, *function.args.args]
        parameters = {it.arg: _annotated_type(it.annotation) for it in declared}
        result = _annotated_type(function.returns)
        if result.unknown or any(kind.unknown for kind in parameters.values()):
            report.error(
                name.span,
                f"the routine `{name.text}` needs a type on each parameter and its result",
                f"use {', '.join(list(_ANNOTATIONS)[:9])}, each with `| None` or not",
                (self.file.file.span_at(function.lineno, length=3), "defined here"),
            )
            return None
        return Signature(
            parameters, len(declared) - len(function.args.defaults), result
        )


def parse_python(text: str) -> ast.Module:
    """Raises SyntaxError for all that Python would refuse, such as a stray `return`."""
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(text, "", "exec", dont_inherit=True)
            module = ast.parse(text)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it is nested too deeply") from error
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom) and (
            node.level or node.names[0].name == "*"
        ):
            message = "a relative import or `import *` cannot be copied into a module"
            raise SyntaxError(message, ("", node.lineno, node.col_offset + 1, ""))
    return module


@lru_cache(maxsize=256)  # Jobs share their files.
def _read(text: str) -> tuple[ast.Module, list[ast.Import | ast.ImportFrom]]:
    module = parse_python(text)
    every = ast.walk(module)
    return module, [it for it in every if isinstance(it, ast.Import | ast.ImportFrom)]


def read_routines(name: str, file: SourceFile, report: Report) -> Routines:
    try:
        module, imports = _read(file.text)
    except SyntaxError as error:
        span = file.span_at(error.lineno or 1, (error.offset or 1) - 1)
        report.error(span, f"invalid Python: {error.msg}", "correct the routine")
        return Routines(RoutineFile(name, file, ()), None)
    packages = _declared_packages(file, report)
    for node in imports:
        for imported in [] if packages else _imported(node):
            if imported not in sys.stdlib_module_names and not _beside(file, imported):
                report.warning(
                    file.span_at(node.lineno, node.col_offset),
                    f"`{imported}` is not copied into the module, nor declared by it",
                    "list its package in a `# /// script` block (PEP 723) in this file",
                )
    functions = {it.name: it for it in module.body if isinstance(it, ast.FunctionDef)}
    return Routines(RoutineFile(name, file, packages), functions)


def _beside(file: SourceFile, module: str) -> bool:
    """Whether the file says `import module`, and means another file of routines."""
    return (
        module in outline(file.text).modules
        and module not in sys.stdlib_module_names
        and file.path.with_name(f"{module}.py").is_file()
    )


def used_routines(
    values: Iterable[Expr], files: Mapping[str, RoutineFile]
) -> dict[str, set[str]]:
    """By their files' names: those that the values call, and those that these use."""
    uses = [(it.module, it.name) for it in values if isinstance(it, Routine)]
    own = {
        k: it.file.text for k, it in files.items() if k not in sys.stdlib_module_names
    }
    return reach(uses, own.get)


def check_reached(
    values: Iterable[Expr], routines: Mapping[str, Routines], report: Report
) -> None:
    """A to-do in a routine holds up only the jobs that reach it."""
    files = {name: it.file for name, it in routines.items() if it.functions is not None}
    for name, used in used_routines(values, files).items():
        if name not in files:
            continue
        file = files[name].file
        defined = outline(file.text)
        for statement in defined.reached(used):
            for call in () if TODO_FUNCTION in defined.names else statement.todos:
                span = file.span_at(call.lineno, call.col_offset, len(TODO_FUNCTION))
                report_cause(span, cause_of(call), report)
            for other in statement.offers & defined.modules - routines.keys():
                if _beside(file, other):
                    report.warning(
                        file.span_at(statement.node.lineno),
                        f"`{other}` is not copied into the module",
                        f"import {other}.py in the job's file too",
                    )


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    return (
        [(node.module or "").partition(".")[0]]
        if isinstance(node, ast.ImportFrom)
        else []
    )


def _declared_packages(file: SourceFile, report: Report) -> tuple[str, ...]:
    if not (block := _METADATA.search(file.text)):
        return ()
    try:
        listed = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get(
            "dependencies", []
        )
        return tuple(map(str, listed))
    except (tomllib.TOMLDecodeError, TypeError) as error:
        span = Span(file, block.start(), block.start() + len("# /// script"))
        report.error(span, f"this block is not valid: {error}", "see PEP 723")
        return ()


def _annotated_type(annotation: ast.expr | None) -> Type:
    text = re.sub(
        r"""\w+\.|[\s'"]""", "", ast.unparse(annotation) if annotation else ""
    )
    text = re.sub(r"\b(?:list|dict|set)\[.*\]", "object", text)
    for spelling in (
        r"Optional\[(\w+)\]",
        r"(\w+)\|None",
        r"None\|(\w+)",
        r"Union\[(\w+),None\]",
    ):
        if found := re.fullmatch(spelling, text):
            return _ANNOTATIONS.get(found[1], types.UNKNOWN).or_none()
    return _ANNOTATIONS.get(text, types.UNKNOWN)
