"""Checks a job whose joblets are expanded, and a joblet by itself."""

from collections.abc import Collection

from tjc.analysis.declarations import UNKNOWN_SCHEMA, type_of
from tjc.analysis.expressions import check
from tjc.analysis.job import JobChecker
from tjc.analysis.scope import Scope
from tjc.analysis.site import option_value
from tjc.components.declaration import ERROR_MESSAGE, REQUIRED, Option
from tjc.ir.expressions import POISON, Expr, Literal
from tjc.ir.jobs import Job
from tjc.ir.types import Schema
from tjc.syntax import tree
lazy from tjc.analysis.program import Namespace


class ExpandedJobChecker(JobChecker):
    def check(self) -> Job:
        for use in self.graph.uses.values():
            for option in use.syntax.options:
                if not self._names_connection(option.value):
                    self.job_value(option)
        return super().check()

    def _names_connection(self, value: tree.Node) -> bool:
        while isinstance(value, tree.OptionValue):
            value = value.value
        node = (
            self.graph.nodes.get(value.text) if isinstance(value, tree.Name) else None
        )
        return node is not None and node.kind.endswith("Connection")

    def job_value(self, name: tree.Name) -> Expr | None:
        if not isinstance(name, tree.OptionValue):
            return super().job_value(name)
        kind = type_of(name.type, self.report, secrets=True)
        return option_value(Option("", kind, REQUIRED, ""), name.value, Scope(self))

    def component_variable(
        self, owner: tree.Name, name: tree.Name, reader: str
    ) -> Expr | None:
        use = self.graph.uses.get(owner.text)
        if not use:
            return super().component_variable(owner, name, reader)
        span = owner.span
        if name.text != ERROR_MESSAGE.name:
            hint = (
                f"its components have variables, and their names start `{owner.text}_`"
            )
            self.report.error(name.span, f"a joblet has no `{name.text}`", hint)
            return POISON
        messages = [
            tree.Argument(span, None, tree.Attribute(span, tree.Name(span, it), name))
            for it in use.syntax.triggers["on_component_error"]
        ]
        none = tree.Argument(span, None, tree.Constant(span, None))
        first = tree.Call(span, tree.Name(span, "coalesce"), (*messages, none))
        return check(first if messages else none.value, Scope(self))


class JobletChecker(ExpandedJobChecker):
    """Takes on trust all that a caller supplies."""

    def __init__(
        self, syntax: tree.Job, namespace: Namespace, options: Collection[str]
    ) -> None:
        super().__init__(syntax, namespace)
        self.option_names = options
        self.lacks_context = self.contexts.is_incomplete = True

    @property
    def names(self) -> list[str]:
        return [*super().names, *self.option_names]

    def job_value(self, name: tree.Name) -> Expr | None:
        return POISON if name.text in self.option_names else super().job_value(name)

    def global_value(self, key: tree.Node, value: Expr) -> Expr:
        is_own = isinstance(value, Literal) and value.value in self.globals
        return super().global_value(key, value) if is_own else POISON

    def buffer_schema(self) -> Schema | None:
        return super().buffer_schema() or UNKNOWN_SCHEMA
