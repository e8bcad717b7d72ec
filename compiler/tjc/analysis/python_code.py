"""Checks the code of the tPython components, and finds the names that it uses."""

import ast
import builtins
import inspect
import symtable
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from types import CodeType

from tjc.analysis.declarations import is_unknown
from tjc.analysis.routines import parse_python
from tjc.analysis.todos import TODO_FUNCTION, cause_of, report_cause, todo_calls
from tjc.diagnostics import suggestion
from tjc.ir.actions import FlexCode, PythonCode
from tjc.ir.expressions import Routine
from tjc.ir.types import OBJECT, Column, Schema
from tjc.source import Span
from tjc.syntax import tree
lazy from tjc.analysis.job import JobChecker

JOB_VALUES = ("jobName", "contextStr", "pid", "fatherPid", "rootPid")
JOB_NAMES = ("context", "globalMap", *JOB_VALUES)
SEQUENCE_NAMES = ("sequence", "restart_sequence")
_RUN_NAMES = (*JOB_NAMES, *SEQUENCE_NAMES)
# Support code that users' Python may call without importing it.
PROVIDED = (
    *("Decimal", "date", "datetime", "coalesce", "getenv", "today", "now"),
    *("parse_date", "parse_datetime", "format_date", "add_days", "add_months"),
)
NO_CODE = PythonCode("pass", (), (), (), (), ())


def check_code(
    node: tree.Node, job: JobChecker, rows: Mapping[str, Schema]
) -> PythonCode:
    checker = _parsed(node, job, rows)
    return checker.check() if checker else NO_CODE


def check_generator(node: tree.Node, job: JobChecker) -> PythonCode:
    checker = _parsed(node, job, {}, _parse_generator)
    return checker.check() if checker else NO_CODE


def check_flex(
    nodes: Mapping[str, tree.Node], job: JobChecker, rows: Mapping[str, Schema]
) -> PythonCode:
    """`nodes` are those of start, main and end that are written; main sees `rows`."""
    parsed = {
        part: _parsed(node, job, rows if part == "main" else {})
        for part, node in nodes.items()
    }
    checkers = {part: checker for part, checker in parsed.items() if checker}
    if len(checkers) < len(parsed):
        return NO_CODE
    shared = {name for it in checkers.values() for name in it.bound} - rows.keys()
    for part, checker in checkers.items():
        for name in sorted(checker.bound & rows.keys()) if part == "start" else ():
            message = f"`{name}` is replaced for each row"
            job.report.error(checker.node.span, message, "choose another name")
        checker.bound |= shared
    codes = {part: checker.check() for part, checker in checkers.items()}
    texts = {part: code.text for part, code in codes.items()}
    start, main, end = (texts.get(part, "") for part in ("start", "main", "end"))
    every = codes.values()
    uses = (
        _merged(it.job_names for it in every),
        _merged(it.components for it in every),
        _merged(it.routines for it in every),
        _merged(it.context_writes for it in every),
        _merged(it.global_writes for it in every),
    )
    if not rows:
        return PythonCode("\n".join(filter(None, [start, main, end])), *uses)
    statements = ast.parse(main)
    named = {it.id for it in ast.walk(statements) if isinstance(it, ast.Name)}
    main = main if statements.body else f"{main}\npass".lstrip()
    return FlexCode(main, *uses, start, end, tuple(it for it in rows if it in named))


def _merged[Item](groups: Iterable[Iterable[Item]]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def _parsed(
    node: tree.Node,
    job: JobChecker,
    rows: Mapping[str, Schema],
    parse: Callable[[str], ast.Module] = parse_python,
) -> _CodeChecker | None:
    if not isinstance(node, tree.String):
        hint = "it reads `context` and `globalMap` itself, so it needs no f-string"
        job.report.error(node.span, "code must be a plain string", hint)
        return None
    checker = _CodeChecker(node, job, rows)
    return checker if checker.read(parse) else None


def _parse_generator(text: str) -> ast.Module:
    """As `parse_python`, for the body of a function that must yield."""
    wrapper = ast.parse("def rows(): pass")
    function = wrapper.body[0]
    assert isinstance(function, ast.FunctionDef)
    with warnings.catch_warnings(action="ignore"):
        try:
            module = ast.parse(text)
            function.body = module.body or function.body
            compiled = compile(wrapper, "", "exec", dont_inherit=True)
            symtable.symtable(text, "", "exec")
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it is nested too deeply") from error
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom) and node.level:
            message = "a relative import cannot be copied into a module"
            raise SyntaxError(message, ("", node.lineno, node.col_offset + 1, ""))
    body = next(it for it in compiled.co_consts if isinstance(it, CodeType))
    if not body.co_flags & inspect.CO_GENERATOR:
        raise SyntaxError("it must `yield` its rows")
    return module


class _CodeChecker:
    def __init__(
        self, node: tree.String, job: JobChecker, rows: Mapping[str, Schema]
    ) -> None:
        self.node, self.job, self.rows, self.report = node, job, rows, job.report
        self.text = textwrap.dedent(
            node.value if node.verbatim is None else node.verbatim
        )

    def read(self, parse: Callable[[str], ast.Module]) -> bool:
        """Whether it is valid Python."""
        try:
            self.module = parse(self.text)
        except SyntaxError as error:
            span = self.span(error.lineno or 1, (error.offset or 1) - 1, 1)
            self.report.error(span, f"invalid Python: {error.msg}", "correct the code")
            return False
        with warnings.catch_warnings(action="ignore"):
            self.top = symtable.symtable(self.text, "", "exec")
        self.bound = {it.get_name() for it in self.top.get_symbols() if it.is_local()}
        return True

    def check(self) -> PythonCode:
        free = self.free_names()
        components, routines = [], []
        for name, uses in free.items():
            parts = self.parts_of(name)
            only_parts = len(parts) == len(uses)
            if name in self.rows:
                if not is_unknown(self.rows[name]):
                    self.check_parts(parts, "column", (c.name for c in self.rows[name]))
            elif name == "context":
                if not self.job.lacks_context:
                    variables = self.job.context.variables
                    self.check_parts(parts, "context variable", variables)
            elif name in self.job.routines and only_parts:
                defined = self.job.routines[name].names
                self.check_parts(parts if defined else [], "routine", defined)
                routines += [Routine(OBJECT, name, part.attr) for part in parts]
            elif name in self.job.graph.nodes and only_parts:
                if (known := self.job.variables_of(name)) is not None:
                    self.check_parts(parts, "variable", known)
                components.append(name)
            elif name == TODO_FUNCTION and (calls := todo_calls(self.module)):
                for call in calls:
                    report_cause(self.span_of(call.func), cause_of(call), self.report)
            elif name not in (*_RUN_NAMES, *PROVIDED, *vars(builtins), "__file__"):
                self.unknown_name(uses[0])
        self.refuse_rebinding()
        typed = tuple(self.job.globals.values()) if "globalMap" in free else ()
        return PythonCode(
            self.text.strip("\n").rstrip(),
            tuple(name for name in _RUN_NAMES if name in free),
            tuple(components),
            tuple(dict.fromkeys(routines)),
            self.context_writes(len(free.get("context", ()))),
            typed,
        )

    def span(self, line: int, column: int, length: int) -> Span:
        whole = self.node.span
        lines = self.text.split("\n")
        if line > len(lines) or not lines[line - 1].strip():
            return whole
        first = (
            whole.file.span_at(whole.line + line - 1).start if line > 1 else whole.start
        )
        at = whole.file.text.find(lines[line - 1], first, whole.end)
        return whole if at < 0 else Span(whole.file, at + column, at + column + length)

    def span_of(self, node: ast.expr | ast.stmt) -> Span:
        line = self.text.split("\n")[node.lineno - 1 : node.lineno]
        before = "".join(line).encode()[: node.col_offset].decode(errors="ignore")
        return self.span(node.lineno, len(before), len(ast.unparse(node)))

    def free_names(self) -> dict[str, list[ast.Name]]:
        free = {
            symbol.get_name()
            for table in symbol_tables(self.top)
            for symbol in table.get_symbols()
            if symbol.is_global() and symbol.is_referenced()
        } - self.bound
        found: dict[str, list[ast.Name]] = {}
        for node in ast.walk(self.module):
            if isinstance(node, ast.Name) and node.id in free:
                found.setdefault(node.id, []).append(node)
        return found

    @cached_property
    def attributes(self) -> dict[str, list[ast.Attribute]]:
        """Each `name.part` in the code, by the name."""
        found: dict[str, list[ast.Attribute]] = {}
        for node in ast.walk(self.module):
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                found.setdefault(node.value.id, []).append(node)
        return found

    def parts_of(self, name: str) -> list[ast.Attribute]:
        return self.attributes.get(name, [])

    def check_parts(
        self, parts: list[ast.Attribute], what: str, known: Iterable[str]
    ) -> None:
        names = list(known)
        for part in parts:
            is_known = part.attr in names or part.attr.startswith("__")
            if not is_known and not self.job.may_be_skipped(part.attr):
                self.report.unknown(self.span_of(part), what, part.attr, names)

    def unknown_name(self, use: ast.Name) -> None:
        if not self.job.may_be_skipped(use.id):
            known = [*self.bound, *self.rows, *JOB_NAMES, *PROVIDED, *vars(builtins)]
            hint = suggestion(use.id, known)
            if not hint.startswith("did you"):
                hint = (
                    "import or assign it here; blocks share only context and globalMap"
                )
            self.report.error(self.span_of(use), f"unknown name `{use.id}`", hint)

    def refuse_rebinding(self) -> None:
        if "out" in self.rows and "out" in self.bound:
            message = "the code replaces `out`, so the row would not change"
            self.report.error(self.node.span, message, "set its columns: `out.x = ...`")
        for node in ast.walk(self.module):
            if (
                isinstance(node, ast.Global)
                or getattr(node, "module", "") == "__future__"
            ):
                assert isinstance(node, ast.stmt)
                hint = "the code runs inside a function: use `nonlocal`, or globalMap"
                self.report.error(self.span_of(node), "this cannot be used here", hint)

    def context_writes(self, uses: int) -> tuple[Column, ...]:
        parts = self.parts_of("context")
        assigned = {part.attr for part in parts if not isinstance(part.ctx, ast.Load)}
        indirect = uses > len(parts) or any(part.attr == "__dict__" for part in parts)
        return tuple(
            Column(name, variable.type)
            for name, variable in self.job.context.variables.items()
            if uses and (indirect or name in assigned)
        )


def symbol_tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from symbol_tables(child)
