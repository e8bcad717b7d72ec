"""A job's context variables, and their values in each environment."""

from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from tjc.analysis.declarations import annotated, entries_of, type_of
from tjc.analysis.expressions import check, reported
from tjc.analysis.routines import Routines
from tjc.analysis.scope import Scope
from tjc.diagnostics import Report
from tjc.functions.conversions import literal, stored
from tjc.functions.declaration import Misuse
from tjc.functions.general import READ_SECRET
from tjc.ir import types
from tjc.ir.expressions import (
    POISON,
    Call,
    Coalesce,
    Compound,
    ContextVariable,
    Expr,
    If,
    JobValue,
    Literal,
)
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Context, Variable
from tjc.ir.types import Column, Kind
from tjc.syntax import tree

_RESERVED = ("_types", "_deferred")


class ContextChecker:
    """Also the surroundings of a default, which sees less than the rest of a job."""

    def __init__(
        self,
        job: str,
        report: Report,
        routines: Mapping[str, Routines],
        may_be_skipped: Callable[[str], bool],
    ) -> None:
        self.job, self.report, self.routines = job, report, routines
        self._may_be_skipped = may_be_skipped
        self.declared: dict[str, Column] = {}
        self.context_names = self.declared.keys()
        self.names = ["context", *routines]
        self.is_incomplete = False  # A group that the job uses cannot be read.

    def may_be_skipped(self, name: str) -> bool:
        return self._may_be_skipped(name)

    def job_value(self, name: tree.Name) -> Expr | None:
        if name.text == "contextStr":
            return JobValue(types.STR, name.text)
        return literal(self.job) if name.text == "jobName" else None

    def context_variable(self, name: tree.Name) -> Expr:
        if found := self.declared.get(name.text):
            return ContextVariable(found.type, name.text, True)
        if not self.is_incomplete and not self.may_be_skipped(name.text):
            self.report.unknown(name.span, "context variable", name.text, self.declared)
        return POISON

    def global_value(self, key: tree.Node, value: Expr) -> Expr:
        raise Misuse("globalMap is empty when defaults are set", "use tSetContext")

    def component_variable(
        self, owner: tree.Name, name: tree.Name, reader: str
    ) -> None:
        return None

    def check(self, blocks: Sequence[tree.ContextBlock]) -> Context:
        written: dict[str, dict[str, tree.Entry]] = {DEFAULT_ENVIRONMENT: {}}
        for entry in (entry for block in blocks for entry in block.entries):
            if isinstance(entry, tree.Star):
                self.report.error(
                    entry.span, "expected a variable", "write `name: str`"
                )
            elif isinstance(entry, tree.Entry) and self.declare(entry) and entry.value:
                written[DEFAULT_ENVIRONMENT][entry.name.text] = entry
        for entry in (entry for block in blocks for entry in block.entries):
            if isinstance(entry, tree.Environment):
                self.add_environment(entry, written)
        variables = {}
        for name, column in self.declared.items():
            values = {
                environment: self.value(entries[name], column)
                for environment, entries in written.items()
                if name in entries
            }
            assert column.span
            variables[name] = Variable(name, column.type, values, column.span)
        for environment in written:
            self.refuse_cycles(variables, environment)
        return Context(variables, tuple(written))

    def declare(self, entry: tree.Entry) -> bool:
        name = entry.name.text
        if (first := self.declared.get(name)) and first.span:
            self.report.twice(entry.name.span, "context variable", name, first.span)
            return False
        if name in _RESERVED or name.startswith("__") or "=" in name:
            self.report.error(
                entry.name.span, "this name is reserved", "choose another"
            )
        if entry.type is None:
            hint = f"write `{name}: str`, with its value after that"
            self.report.error(entry.span, "a context variable needs a type", hint)
        kind = (
            type_of(entry.type, self.report, secrets=True)
            if entry.type
            else types.UNKNOWN
        )
        self.declared[name] = annotated(entry, kind, self.report)
        return entry.type is not None

    def add_environment(
        self, node: tree.Environment, written: dict[str, dict[str, tree.Entry]]
    ) -> None:
        values = written.setdefault(node.name.text, {})
        for entry in entries_of(node.values, "context variable", self.report):
            name = entry.name.text
            if entry.type or entry.annotations or entry.value is entry.name:
                message = "an environment only gives values to declared variables"
                self.report.error(entry.span, message, f"write `{name} = ...`")
            elif name in values:
                self.report.twice(
                    entry.name.span, "value of", name, values[name].name.span
                )
            elif not self.context_variable(entry.name).type.unknown:
                values[name] = entry

    def value(self, entry: tree.Entry, column: Column) -> Expr:
        assert entry.value
        scope = Scope(self)
        value = check(entry.value, scope)
        if column.type.secret:
            refuse_literal_secret(entry.value, value, self.report)
        # None from an expression leaves the variable unset, an error only when needed.
        target = column.type.or_none(
            value.type.optional and value.type.kind is not Kind.NONE
        )
        return reported(entry.value, scope, lambda: stored(value, target))

    def refuse_cycles(
        self, variables: Mapping[str, Variable], environment: str
    ) -> None:
        needs = {}
        for name, variable in variables.items():
            value = variable.values.get(environment) or variable.values.get(
                DEFAULT_ENVIRONMENT
            )
            parts = value.walk() if value else ()
            needs[name] = [
                part.name for part in parts if isinstance(part, ContextVariable)
            ]
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            cycle = error.args[1]
            message = f"these defaults need each other: {' -> '.join(cycle)}"
            self.report.error(
                variables[cycle[0]].span, message, "give one a plain value"
            )


def refuse_literal_secret(node: tree.Node, value: Expr, report: Report) -> None:
    if _holds_literal(value):
        message = "a secret has no literal value in the source"
        report.error(node.span, message, 'read it from the environment: getenv("NAME")')


def _holds_literal(value: Expr) -> bool:
    if isinstance(value, Literal):
        return bool(value.value)
    if isinstance(value, Coalesce):
        return any(map(_holds_literal, value.parts))
    if isinstance(value, If) or _reads_outside(value):
        return any(map(_holds_literal, value.operands[1:]))
    return all(
        isinstance(part, Literal | Compound) and not _reads_outside(part)
        for part in value.walk()
    )


def _reads_outside(value: Expr) -> bool:
    """Whether its first argument only says where the value is kept."""
    return isinstance(value, Call) and (
        value.spelling is READ_SECRET or value.spelling.python.startswith("getenv")
    )
