"""The plan of one flow."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tjc.ir.actions import Arguments
from tjc.ir.expressions import Expr
from tjc.ir.operators import (
    Join,
    Let,
    Operator,
    Output,
    Port,
    Scan,
    Select,
    Sink,
    Union,
)
from tjc.ir.types import Column, Schema


@dataclass(frozen=True)
class Use:
    """An operator that takes a port's rows: as its input, or as a lookup."""

    operator: Operator
    join: Join | None = None
    position: int = 0  # Among a union's inputs.


@dataclass(frozen=True)
class Spans:
    """Neighbouring columns that a port carries as one text, ready to write."""

    members: tuple[tuple[str, ...], ...]  # Each one's columns, as they are written.
    separator: str
    quotes: bool

    @property
    def ends(self) -> dict[str, str]:
        return {names[0]: names[-1] for names in self.members}

    def without_insides(self, columns: Schema) -> Schema:
        inside = {name for names in self.members for name in names[1:]}
        return tuple(it for it in columns if it.name not in inside)


@dataclass(frozen=True)
class SharedPass:
    """A flow that a loop over files may run on the rows of many at once."""

    scan: Scan  # It reads the loop's file.
    layout: Arguments  # Its options that say where rows begin and end.
    appenders: tuple[Sink, ...]
    skippers: tuple[Sink, ...]  # Those of `skip_bad_rows`, for the file's rows.
    lookup_skippers: tuple[Sink, ...]
    lookups: tuple[Scan, ...]
    variables: tuple[str, ...]  # The loop's, which its rows use.
    shows_lines: bool

    @property
    def tells_files_apart(self) -> bool:
        return bool(self.variables or self.skippers) or self.shows_lines


@dataclass(frozen=True)
class FlowPlan:
    engine: str
    operators: tuple[Operator, ...]
    loops: tuple[Operator, ...]  # Those that give out rows by themselves, in order.
    uses: Mapping[Port, list[Use]]  # In written order.
    counters: tuple[tuple[str, Port], ...]
    carried: Mapping[Port, Schema]  # The columns that something downstream needs.
    written: Mapping[Port, frozenset[str]]  # Those that stay text from file to file.
    joined: Mapping[Join, Schema]  # The lookup's columns that are used after the match.
    lets: frozenset[Let]  # Those that must be computed.
    # The loop that a union runs when it comes to an input. Its other inputs are held.
    pulled: Mapping[tuple[Union, int], Operator] = field(default_factory=dict)
    reloaded: Mapping[Join, FlowPlan] = field(default_factory=dict)
    spans: Mapping[Port, Spans] = field(default_factory=dict)
    # Decimal columns that are held as ints of their last place.
    units: Mapping[Port, frozenset[str]] = field(default_factory=dict)
    keeps_lookups: bool = False  # For later passes of a loop.
    shared: SharedPass | None = None

    def is_pulled(self, use: Use) -> bool:
        return (use.operator, use.position) in self.pulled

    def only_join(self, port: Port) -> tuple[Select, Join] | None:
        """If the port's rows go to one lookup, and nowhere else."""
        match self.uses.get(port):
            case [Use(Select() as select, Join() as join)]:
                return select, join
        return None

    def local_wishes(self, port: Port | None, columns: Schema) -> dict[str, str]:
        """By column, a name for the variable that holds it or its span."""
        ends = self.spans[port].ends if port and port in self.spans else {}
        return {
            it.name: f"{it.name}_to_{ends[it.name]}" if it.name in ends else it.name
            for it in columns
        }

    def is_live(self, port: Port | None) -> bool:
        return port in self.carried

    def computed(self, output: Output) -> list[tuple[Column, Expr]]:
        """The columns that are needed, and those that may fail even if they are not."""
        carried = self.carried[output.port]
        pairs = zip(output.port.schema, output.values)
        return [
            (column, value)
            for column, value in pairs
            if column in carried or value.must_run
        ]

    def tested(self, select: Select) -> list[Output]:
        return tested_outputs(
            select, {o.port for o in select.outputs if self.is_live(o.port)}
        )


def tested_outputs(select: Select, live: set[Port]) -> list[Output]:
    """The `where` outputs that matter: an unlinked one still keeps rows from `otherwise`."""
    has_rest = any(o.mode == "otherwise" and o.port in live for o in select.outputs)
    return [
        o for o in select.outputs if o.mode == "where" and (has_rest or o.port in live)
    ]
