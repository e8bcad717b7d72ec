"""The marks that an import leaves where it could not translate."""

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
    report.error(span, f"to do: {reason or 'this'}", TODO_HINT)
