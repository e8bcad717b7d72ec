"""What can be proved about code that runs for each row. In doubt, nothing is claimed."""

import ast
import importlib
import symtable
import warnings
from collections.abc import Mapping

from tjc.analysis.python_code import symbol_tables
from tjc.ir.actions import FlexCode, PythonCode
from tjc.ir.operators import Port, Script, Touched
from tjc.ir.types import MUTABLE_KINDS, Kind, Schema, Type

_ROWS = ("row", "out")
_SEE_LOCALS = {"locals", "vars", "dir", "eval", "exec", "breakpoint", "f_locals"}
_DEFERRED = (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.GeneratorExp)
_PURE_NAMES = {
    *("abs", "all", "any", "bin", "bool", "bytes", "chr", "dict", "divmod", "filter"),
    *("enumerate", "float", "format", "frozenset", "hex", "int", "isinstance", "iter"),
    *("len", "list", "map", "max", "min", "next", "oct", "ord", "pow", "range", "repr"),
    *("reversed", "round", "set", "slice", "sorted", "str", "sum", "tuple", "zip"),
    *("Exception", "ArithmeticError", "ZeroDivisionError", "ValueError", "TypeError"),
    *("KeyError", "IndexError", "UnicodeError", "Decimal", "date", "datetime"),
    *("coalesce", "parse_date", "parse_datetime", "format_date", "add_days"),
    *("add_months", "jobName", "contextStr", "context", *_ROWS),
}
_PURE_MODULES = {
    *("base64", "datetime", "decimal", "hashlib", "html", "json", "math", "re"),
    *("string", "unicodedata", "urllib.parse", "zlib"),
}
_IMPURE_PARTS = {"now", "utcnow", "today", "getcontext", "setcontext", "DEBUG"}
_INTERNAL_PREFIXES = ("_", "gi_", "cr_", "ag_")  # The last three lead to frames.


def script_of(
    name: str,
    source: Port,
    code: PythonCode,
    schema: Schema,
    context: Mapping[str, Type],
) -> Script:
    """The operator, with what is known of its code."""
    rows = {"row": _types(source.schema), "out": _types(schema)}
    with warnings.catch_warnings(action="ignore"):
        usage = _Usage(code.text)
        around = [code.start, code.end] if isinstance(code, FlexCode) else []
        hides = any(it.sees_locals for it in (usage, *map(_Usage, around)))
    touched = None if hides else usage.touched(rows)
    is_stateless = (
        touched is not None
        and not (around or code.components or code.routines)
        and usage.is_pure({**rows, "context": context})
    )
    if usage.defers_rows and not is_stateless:  # It may look at a row much later.
        touched = None
    return Script(name, name, source, code, schema, touched, is_stateless)


def _types(schema: Schema) -> dict[str, Type]:
    return {column.name: column.type for column in schema}


def _is_pure_part(module: str, name: str) -> bool:
    """Whether it is a function, a class or a constant, which is the same for all."""
    value = getattr(importlib.import_module(module), name, None)
    is_public = name not in _IMPURE_PARTS and not name.startswith("_")
    return is_public and (callable(value) or isinstance(value, str | int | float))


class _Usage:
    def __init__(self, text: str) -> None:
        self.nodes = list(ast.walk(ast.parse(text)))
        self.top = symtable.symtable(text, "", "exec")
        self.symbols = [
            it for each in symbol_tables(self.top) for it in each.get_symbols()
        ]
        self.names = [it for it in self.nodes if isinstance(it, ast.Name)]
        self.attributes = [it for it in self.nodes if isinstance(it, ast.Attribute)]
        # For each use of a name as `name.part` or `name["part"]`.
        self.parts: dict[ast.AST, tuple[str, ast.expr_context]] = {}
        for node in self.nodes:
            match node:
                case ast.Attribute(owner, part, how) | ast.Subscript(
                    owner, ast.Constant(str(part)), how
                ):
                    self.parts[owner] = part, how

    @property
    def sees_locals(self) -> bool:
        words = [it.id for it in self.names] + [it.attr for it in self.attributes]
        return not _SEE_LOCALS.isdisjoint(words)

    @property
    def defers_rows(self) -> bool:
        return any(
            isinstance(inner, ast.Name) and inner.id in _ROWS
            for node in self.nodes
            if isinstance(node, _DEFERRED)
            for inner in ast.walk(node)
        )

    def parts_of(self, name: str) -> list[tuple[str, ast.expr_context]]:
        """A use of the whole has an empty part."""
        uses = (it for it in self.names if it.id == name)
        return [self.parts.get(it, ("", it.ctx)) for it in uses]

    def touched(self, rows: Mapping[str, Mapping[str, Type]]) -> Touched | None:
        if any(it.get_name() in _ROWS and it.is_local() for it in self.symbols):
            return None
        for name, columns in rows.items():
            for part, how in self.parts_of(name):
                if part not in columns or part[:2] == "__" or isinstance(how, ast.Del):
                    return None
                if columns[part].kind is Kind.DYNAMIC:
                    return None
        dynamic = (it for it in rows["out"].items() if it[1].kind is Kind.DYNAMIC)
        if any(rows["row"].get(name) != kind for name, kind in dynamic):
            return None
        row, out = map(self.parts_of, _ROWS)
        return Touched(
            frozenset(part for part, _ in row),
            frozenset(part for part, _ in out),
            frozenset(part for part, how in out if isinstance(how, ast.Store)),
        )

    def is_pure(self, given: Mapping[str, Mapping[str, Type]]) -> bool:
        """Whether all that it can reach is constant, or is made anew for each row."""
        own = {it.get_name() for it in self.top.get_symbols() if it.is_local()}
        free = {it.get_name() for it in self.symbols if it.is_global()} - own
        if not free <= _PURE_NAMES or not all(map(self.imports_purely, self.nodes)):
            return False
        for name, types in given.items():
            for part, _ in self.parts_of(name):
                if part not in types or types[part].kind in MUTABLE_KINDS:
                    return False
        return all(
            getattr(it.value, "id", "") in _ROWS
            or (
                isinstance(it.ctx, ast.Load)
                and it.attr not in _IMPURE_PARTS
                and not it.attr.startswith(_INTERNAL_PREFIXES)
            )
            for it in self.attributes
        )

    def imports_purely(self, node: ast.AST) -> bool:
        match node:
            case ast.ImportFrom(str(module), aliases):
                return module in _PURE_MODULES and all(
                    _is_pure_part(module, it.name) for it in aliases
                )
            case ast.Import(aliases):
                return all(
                    it.name in _PURE_MODULES
                    and all(
                        _is_pure_part(it.name, part)
                        for part, _ in self.parts_of(
                            it.asname or it.name.partition(".")[0]
                        )
                    )
                    for it in aliases
                )
        return True
