"""What an expression can see."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from tjc.analysis.routines import Routines
from tjc.diagnostics import Report
from tjc.functions.operators import IS_NONE, IS_NOT_NONE, NOT
from tjc.ir.expressions import ROW, Call, Expr, Field, Logic, State
from tjc.ir.types import Schema, Type
from tjc.syntax import tree


class Surroundings(Protocol):
    """The names around an expression: those of a job, or of a context's defaults."""

    report: Report

    @property
    def routines(self) -> Mapping[str, Routines]: ...

    @property
    def names(self) -> list[str]:
        """The words that can start an expression."""

    @property
    def context_names(self) -> Collection[str]: ...

    def job_value(self, name: tree.Name) -> Expr | None: ...

    def context_variable(self, name: tree.Name) -> Expr: ...

    def global_value(self, key: tree.Node, value: Expr) -> Expr: ...

    def component_variable(
        self, owner: tree.Name, name: tree.Name, reader: str
    ) -> Expr | None:
        """None if there is no such component. `reader` is the one that asks."""

    def may_be_skipped(self, name: str) -> bool:
        """Whether a statement with a syntax error may have defined it."""


@dataclass(frozen=True)
class Scope:
    around: Surroundings
    component: str = ""
    rows: Mapping[str, Schema] = field(default_factory=dict)
    lets: Mapping[str, Type] = field(default_factory=dict)
    not_none: frozenset[object] = frozenset()
    # Lets tAggregateRow give its own meaning to a part, or None to leave it be.
    intercept: Callable[[tree.Node], Expr | None] | None = None

    @property
    def report(self) -> Report:
        return self.around.report

    def with_row(self, schema: Schema, name: str = ROW) -> Scope:
        return replace(self, rows={**self.rows, name: schema})

    def assuming(self, condition: Expr, holds: bool = True) -> Scope:
        return replace(self, not_none=self.not_none | _proven(condition, holds))

    def narrowed(self, value: Expr) -> Expr:
        if value.type.optional and _identity(value) in self.not_none:
            return replace(value, type=value.type.never_none())
        return value


def _identity(value: Expr) -> object:
    if isinstance(value, Field):
        return value.key
    return (type(value), value.name) if isinstance(value, State) else None


def _proven(condition: Expr, holds: bool) -> set[object]:
    """What cannot be None when the condition comes out as `holds`."""
    if isinstance(condition, Logic) and (condition.operator == "and") == holds:
        return set().union(*(_proven(part, holds) for part in condition.parts))
    if isinstance(condition, Call) and condition.spelling is NOT:
        return _proven(condition.parts[0], not holds)
    if isinstance(condition, Call) and condition.spelling is (
        IS_NOT_NONE if holds else IS_NONE
    ):
        return {_identity(condition.parts[0])} - {None}
    return set()
