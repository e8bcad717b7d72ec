"""The marks that an import leaves where it could not translate."""

import ast
from collections.abc import Sequence

from tjc.diagnostics import Report
from tjc.source import Span
from tjc.syntax import tree

TODO_COMPONENT, TODO_FUNCTION = "tTodo", "todo"
TODO_HINT = "it holds Talend's original; write what does the same in its place"


def report_todo(span: Span, arguments: Sequence[tree.Argument], report: Report) -> None:
    reason = next(
        (it.value.value for it in arguments if isinstance(it.value, tree.String)), ""
    )
    report_cause(span, reason, report)


def report_cause(span: Span, cause: str, report: Report) -> None:
    report.error(span, f"to do: {cause or 'this'}", TODO_HINT)


def todo_calls(python: ast.AST) -> list[ast.Call]:
    return [
        it
        for it in ast.walk(python)
        if isinstance(it, ast.Call) and getattr(it.func, "id", "") == TODO_FUNCTION
    ]


def cause_of(call: ast.Call) -> str:
    return str(getattr(call.args[0], "value", "")) if call.args else ""
