"""The operators that components lower to. Engines implement these, never components."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tjc.ir.actions import Action, Arguments, Invoke, PythonCode
from tjc.ir.expressions import Expr, Global
from tjc.ir.types import INT, STR, Column, Schema, Type
from tjc.source import Span

MAIN = "main"
REJECT = "reject"
DUPLICATES = "duplicates"
ERROR_COLUMNS = (Column("errorCode", STR), Column("errorMessage", STR))
LINE_COLUMN = Column("errorLine", INT)


@dataclass(frozen=True)
class Port:
    """Rows that leave an operator."""

    operator: str
    name: str
    schema: Schema = field(compare=False)


@dataclass(frozen=True, eq=False)
class Operator:
    id: str
    component: str

    @property
    def inputs(self) -> tuple[Port, ...]:
        return ()

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return ()


@dataclass(frozen=True, eq=False)
class Source(Operator):
    schema: Schema


@dataclass(frozen=True, eq=False)
class Scan(Source):
    """Reads by a support class, a `TableReader`. Its ports are `main` and `reject`."""

    reader: str
    options: Arguments
    gives_text: bool = False  # It can leave checked columns in their written form.
    databases: tuple[str, ...] = ()  # The types that its connection may have.

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.options)


@dataclass(frozen=True, eq=False)
class Values(Source):
    rows: tuple[tuple[Expr, ...], ...]

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(value for row in self.rows for value in row)


@dataclass(frozen=True, eq=False)
class Produce(Source):
    """The rows that a support function returns."""

    call: Invoke
    streams: bool = False  # It gives a generator, which must not be read ahead.

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.call.expressions


class Recall(Produce):
    """Rows that an earlier flow kept. Its function takes the flow, not the run."""


class Gathered(Recall):
    """The rows of all the passes of a loop, which wait in globalMap under its id.

    Its flow runs once, after that loop.
    """


@dataclass(frozen=True, eq=False)
class Union(Operator):
    """All the rows of each source in turn. Each source has the columns of `schema`."""

    sources: tuple[Port, ...]
    schema: Schema

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self.sources

    @property
    def port(self) -> Port:
        return Port(self.id, MAIN, self.schema)


@dataclass(frozen=True, eq=False)
class Generate(Source):
    """The rows that Python code yields. Its ports are `main` and `reject`."""

    code: PythonCode

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.code.expressions


@dataclass(frozen=True, eq=False)
class Consumer(Operator):
    source: Port

    @property
    def inputs(self) -> tuple[Port, ...]:
        return (self.source,)


@dataclass(frozen=True, eq=False)
class Let:
    name: str
    value: Expr
    span: Span | None = None


@dataclass(frozen=True, eq=False)
class Reload:
    """Sets keys of globalMap, then makes the lookup anew, for each incoming row."""

    values: tuple[tuple[Global, Expr], ...]
    cached: bool  # Only for values that no earlier row had.
    components: frozenset[str]  # Those that run again.


@dataclass(frozen=True, eq=False)
class Finder:
    """A support class that holds a keyless lookup, and gives a row's candidates."""

    kind: str
    entry: tuple[Expr, ...]  # What it is told of each row of the lookup.
    sought: Expr
    options: Arguments = ()


@dataclass(frozen=True, eq=False)
class Join:
    alias: str
    lookup: Port
    inner: bool
    match: Literal["unique", "first", "last", "all"]
    row_keys: tuple[Expr, ...]
    lookup_keys: tuple[Expr, ...]
    lookup_filter: Expr | None  # The part of the condition about the lookup alone.
    residual: Expr | None  # The part that is neither that nor a key.
    span: Span
    reload: Reload | None = None
    finder: Finder | None = None
    matches_none: bool = False
    check: Expr | None = None  # The chosen match counts only if it meets this.

    @property
    def keeps_lists(self) -> bool:
        """Whether the choice among a key's rows is left until a row is joined."""
        is_tested = bool(self.residual or self.check)
        return self.match == "all" or is_tested or not self.row_keys

    @property
    def probe(self) -> tuple[Expr, ...]:
        """What is evaluated for each incoming row."""
        given = [value for _, value in self.reload.values] if self.reload else []
        sought = self.finder.sought if self.finder else None
        return (
            *given,
            *self.row_keys,
            *filter(None, [sought, self.residual, self.check]),
        )

    @property
    def build(self) -> tuple[Expr, ...]:
        """What is evaluated for each row of the lookup."""
        entry = self.finder.entry if self.finder else ()
        return (*filter(None, [self.lookup_filter]), *self.lookup_keys, *entry)


@dataclass(frozen=True, eq=False)
class Unnest:
    """Repeats the row for each tuple in a list, whose values are the alias's columns."""

    alias: str
    items: Expr
    schema: Schema


@dataclass(frozen=True, eq=False)
class Output:
    port: Port
    values: tuple[Expr, ...]
    mode: Literal["where", "otherwise", "unmatched"] = "where"
    condition: Expr | None = None
    # For `unmatched`: the later `let` names again, typed for lookups that missed.
    lets: tuple[Let, ...] = ()
    span: Span | None = None

    @property
    def label(self) -> str:
        return "" if self.port.name == MAIN else self.port.name


@dataclass(frozen=True, eq=False)
class Select(Consumer):
    """Joins, then filters and projections into several ports.

    With `reject` linked, a row error takes the row out of every output.
    """

    steps: tuple[Join | Let | Unnest, ...]
    outputs: tuple[Output, ...]
    reject: Port | None = None
    is_continuation: bool = False  # Of a component that an earlier operator began.

    @property
    def repeats(self) -> bool:
        """Whether one incoming row may become several."""
        return any(
            isinstance(it, Unnest) or (isinstance(it, Join) and it.match == "all")
            for it in self.steps
        )

    @property
    def joins(self) -> tuple[Join, ...]:
        return tuple(step for step in self.steps if isinstance(step, Join))

    @property
    def inputs(self) -> tuple[Port, ...]:
        return (self.source, *(join.lookup for join in self.joins))

    @property
    def expressions(self) -> tuple[Expr, ...]:
        found: list[Expr] = []
        for step in self.steps:
            if isinstance(step, Join):
                found += (*step.probe, *step.build)
            else:
                found.append(step.value if isinstance(step, Let) else step.items)
        for output in self.outputs:
            found += filter(None, [output.condition])
            found += (*(let.value for let in output.lets), *output.values)
        return tuple(found)


@dataclass(frozen=True)
class Measure:
    """One running figure of a group. None values are skipped."""

    name: str
    # An aggregate function but avg; or first_row or last_row, which do take None.
    function: str
    value: Expr | None
    type: Type
    separator: str = ""


@dataclass(frozen=True, eq=False)
class Aggregate(Consumer):
    """Gives each group's keys and measures, in first-seen order."""

    keys: tuple[Let, ...]
    measures: tuple[Measure, ...]

    @property
    def expressions(self) -> tuple[Expr, ...]:
        measured = (measure.value for measure in self.measures if measure.value)
        return (*(key.value for key in self.keys), *measured)


@dataclass(frozen=True, eq=False)
class Keyed(Consumer):
    keys: tuple[Expr, ...]

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.keys


@dataclass(frozen=True, eq=False)
class Sort(Keyed):
    """With no keys it only holds rows back, until a lookup made of them is ready."""

    descending: tuple[bool, ...]


class Distinct(Keyed):
    """Its ports are `main` and `duplicates`."""


@dataclass(frozen=True, eq=False)
class Writer(Consumer):
    """Hands each row to a support object, and passes it on."""

    writer: str
    options: Arguments

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.options)


@dataclass(frozen=True, eq=False)
class Sink(Writer):
    """Writes a file or a table."""

    as_text: frozenset[str] = frozenset()  # The columns it can take in written form.


@dataclass(frozen=True, eq=False)
class Load(Sink):
    """Writes a table. With `reject`, only the rows that it accepts go on by `main`."""

    reject: Port | None = None
    waits: bool = False  # Both ports give their rows after the last is written.


class Print(Writer):
    pass


class Buffer(Consumer):
    """Adds each row to the job's buffer, and passes it on."""


@dataclass(frozen=True, eq=False)
class Keep(Consumer):
    """Keeps each row for a later flow, if this one succeeds, and passes it on."""

    keeper: Invoke  # A class that takes the flow, and has a list of `rows`.


@dataclass(frozen=True, eq=False)
class Gather(Keep):
    """Keeps one pass's rows, for the `Gathered` operator that has this port."""

    port: Port


class Iterate(Consumer):
    """Puts each row in globalMap, and runs the flows that its component iterates."""


@dataclass(frozen=True, eq=False)
class Each(Consumer):
    """Acts for each row. If it `expands`, the rows that the action gives go on instead."""

    action: Action
    expands: Schema | None = None
    streams: bool = False  # As for `Produce`.

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.action.expressions


@dataclass(frozen=True)
class Touched:
    """The columns that code names, if it has no other way to reach any."""

    of_row: frozenset[str]
    of_out: frozenset[str]
    assigned: frozenset[str]  # Among those of `out`.


@dataclass(frozen=True, eq=False)
class Script(Consumer):
    """Python code that makes one row from each."""

    code: PythonCode
    schema: Schema
    touched: Touched | None = None
    # It has no effect, and its result depends only on its row, the context and the
    # names of the job and its environment. So rows may go to any process.
    is_stateless: bool = False

    @cached_property
    def retyped(self) -> tuple[str, ...]:
        before = {it.name: it.type for it in self.source.schema}
        return tuple(
            it.name for it in self.schema if before.get(it.name, it.type) != it.type
        )

    @cached_property
    def shown(self) -> frozenset[str]:
        """If the code reaches columns only by name, those whose values are needed."""
        assert self.touched
        return self.touched.of_row | self.touched.of_out | set(self.retyped)

    @cached_property
    def passed(self) -> frozenset[str]:
        """The columns that are known to go on as they came."""
        if not self.touched:
            return frozenset()
        kept = {it.name for it in self.schema} & {it.name for it in self.source.schema}
        return frozenset(kept - self.touched.assigned - set(self.retyped))

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.code.expressions
