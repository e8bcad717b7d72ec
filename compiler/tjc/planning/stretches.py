"""Finds the stretches of a Polars flow: the operators that take one row at a time.

Polars finishes a block of rows in one expression before it starts the next. That shows
only where two places share some state, such as a sequence or the standard output.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tjc.analysis.python_code import SEQUENCE_NAMES
from tjc.ir import operators as ops
from tjc.ir.expressions import Expr, Once, Routine, Shared, State
from tjc.ir.operators import Port
from tjc.ir.types import Column, Kind, Schema, Type
from tjc.planning.cores import sequence_name
from tjc.planning.loops import feeding_loop, pulled_loops

# All that users' Python can reach: its own variables, random numbers, standard output.
PYTHON, SEQUENCES, BUFFER = "python", "sequences", "buffer"
_SEQUENCE_USES = (Shared.SEQUENCES, Shared.SEQUENCE_STARTS)
_HELD = (Kind.STR, Kind.FLOAT, Kind.BOOL, Kind.DATE, Kind.DATETIME)
_TAKE_ROWS = (ops.Select, ops.Script, ops.Print, ops.Buffer)


class OutOfTurn(Exception):
    """Its arguments are the component whose rows cannot be kept in turn, and why."""


@dataclass(frozen=True)
class Stretch:
    """Each row of its first operator's input goes through them all before the next."""

    operators: tuple[ops.Consumer, ...]

    @property
    def entry(self) -> Port:
        return self.operators[0].source


def polars_holds(kind: Type) -> bool:
    if kind.kind is Kind.DECIMAL:
        return kind.scale is not None
    return kind.kind in _HELD or (kind.kind is Kind.INT and kind.bits < 1000)


def unheld_columns(schema: Schema) -> Iterator[str]:
    return filter(None, map(_unheld, schema))


def _unheld(column: Column) -> str | None:
    if not polars_holds(column.type):
        return (
            f"has the column `{column.name}` of type {column.type}, which Polars lacks"
        )
    if column.name[0] in "#^*":
        return f"has the column `{column.name}`, a name that Polars would misread"
    return None


def names_state(script: ops.Script) -> bool:
    """Whether its code may change what an expression reads."""
    return bool(script.code.context_writes) or "globalMap" in script.code.job_names


class Sharing:
    """Which state each place in a flow uses."""

    def __init__(self, operators: Sequence[ops.Operator]) -> None:
        scripts = [it for it in operators if isinstance(it, ops.Script)]
        self.state_changes = any(map(names_state, scripts))
        parts = (p for it in operators for e in it.expressions for p in e.walk())
        self.sequences_mix = any(
            part.shares in _SEQUENCE_USES and sequence_name(part) is None
            for part in parts
        ) or any(map(_uses_sequences, scripts))

    def of_value(self, value: Expr) -> set[str]:
        found = set()
        for part in value.walk():
            if part.shares in _SEQUENCE_USES:
                name = "" if self.sequences_mix else f" {sequence_name(part)}"
                found.add(SEQUENCES + name)
            elif isinstance(part, Routine) or part.shares is Shared.RANDOM_NUMBERS:
                found.add(PYTHON)
            elif isinstance(part, State) or part.shares is Shared.GLOBAL_MAP:
                found |= {PYTHON} if self.state_changes else set()
        return found

    def places(self, operator: ops.Consumer) -> list[set[str]]:
        """What each of its parts uses for each row."""
        if isinstance(operator, ops.Script):
            shared = {PYTHON, SEQUENCES} if _uses_sequences(operator) else {PYTHON}
            return [] if operator.is_stateless else [shared]
        if isinstance(operator, ops.Print | ops.Buffer):
            return [{PYTHON if isinstance(operator, ops.Print) else BUFFER}]
        if isinstance(operator, ops.Writer):
            return []
        return list(map(self.of_value, operator.expressions))


def _uses_sequences(script: ops.Script) -> bool:
    return any(name in SEQUENCE_NAMES for name in script.code.job_names)


def stretches_of(operators: Sequence[ops.Operator]) -> list[Stretch]:
    """The operators are a plan's, with those that hold rows back. Raises OutOfTurn."""
    sharing = Sharing(operators)
    consumers = [it for it in operators if isinstance(it, ops.Consumer)]
    users: dict[object, list[ops.Consumer]] = defaultdict(list)
    groups = [{it} for it in consumers if _needs_rows(it)]
    for operator in consumers:
        _check_deferred(operator, sharing)
        loop = _outermost_loop(operator, operators)
        for state in (it for place in sharing.places(operator) for it in place):
            users[loop, state].append(operator)
        # Such columns cannot leave a stretch, so it grows until they are gone.
        for port in operator.inputs:
            for reason in unheld_columns(port.schema):
                giver = next(it for it in operators if it.id == port.operator)
                if port != operator.source or not isinstance(operator, _TAKE_ROWS):
                    raise OutOfTurn(giver.component, reason)
                if not isinstance(giver, _TAKE_ROWS):
                    raise OutOfTurn(giver.component, reason)
                groups.append({giver, operator})
    groups += [set(found) for found in users.values() if found[1:]]
    stretches: list[set[ops.Consumer]] = []
    while groups:
        group = _connected(groups.pop(), consumers)
        if touching := [it for it in stretches if it & group]:
            stretches = [it for it in stretches if it not in touching]
            groups.append(group.union(*touching))
        else:
            stretches.append(group)
    return [Stretch(tuple(it for it in consumers if it in own)) for own in stretches]


def _outermost_loop(
    operator: ops.Consumer, operators: Sequence[ops.Operator]
) -> ops.Operator:
    """A loop that a union pulls takes turns with the union's own."""
    pullers = {loop: union for (union, _), loop in pulled_loops(operators).items()}
    loop = feeding_loop(operator, operators)
    while loop in pullers:
        loop = pullers[loop]
    return loop


def _check_deferred(operator: ops.Consumer, sharing: Sharing) -> None:
    """Polars computes these values only once it has all the rows."""
    values = (
        operator.expressions if isinstance(operator, ops.Sort | ops.Aggregate) else ()
    )
    if isinstance(operator, ops.Select):
        values = tuple(value for join in operator.joins for value in join.build)
    if any(map(sharing.of_value, values)):
        reason = "sorts, groups or fills a lookup by a value that depends on the order of rows"
        raise OutOfTurn(operator.component, reason)


def _connected(
    group: set[ops.Consumer], consumers: Sequence[ops.Consumer]
) -> set[ops.Consumer]:
    """With the operators between them and the nearest port that feeds them all."""
    found, by_id = set(group), {it.id: it for it in consumers}
    while True:
        tops = [
            it
            for it in consumers
            if it in found and by_id.get(it.source.operator) not in found
        ]
        others = [
            it for it in consumers if it in found and not isinstance(it, _TAKE_ROWS)
        ]
        if not others and len({it.source for it in tops}) == 1:
            return found
        givers = [
            it for it in consumers if it.id in {top.source.operator for top in tops}
        ]
        if others or not givers:
            first, *_, last = [it for it in consumers if it in group] * 2
            reason = f"and `{first.component}` must take turns for each row"
            if first is last:
                reason = "has several values that must take turns for each row"
            raise OutOfTurn(last.component, reason)
        found.add(givers[-1])  # The latest cannot stand before all the others.


def _needs_rows(operator: ops.Consumer) -> bool:
    if not isinstance(operator, ops.Select):
        return isinstance(operator, ops.Script)
    lets = [it.value for it in operator.steps if isinstance(it, ops.Let)]
    keys = [key for it in operator.joins for key in (*it.row_keys, *it.lookup_keys)]
    has_unmatched = any(it.mode == "unmatched" for it in operator.outputs)
    return (
        any(isinstance(it, ops.Unnest) for it in operator.steps)
        or any(isinstance(p, Once) for it in operator.expressions for p in it.walk())
        or not all(polars_holds(it.type) for it in (*lets, *keys))
        or any(any(unheld_columns(it.port.schema)) for it in operator.outputs)
        or any(it.residual or it.check or not it.row_keys for it in operator.joins)
        or (
            any(it.match == "all" for it in operator.joins)
            and bool(operator.reject or (operator.joins[1:] and has_unmatched))
        )
    )
