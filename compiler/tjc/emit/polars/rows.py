"""The parts of a Polars flow that go row by row."""

import ast
import textwrap

from tjc.emit.code import targets, tuple_of
from tjc.emit.polars.expressions import dtype
from tjc.emit.python import lookups
from tjc.emit.python.flow import PythonFlow, Row
from tjc.emit.quoting import quote
from tjc.ir import operators as ops
from tjc.ir.operators import MAIN, Port
from tjc.ir.types import Column, Kind
from tjc.planning.stretches import Stretch
lazy from tjc.emit.polars.flow import PolarsFlow


class ByRows(PythonFlow):
    """The Python engine's loops, in the function of a Polars flow."""

    def __init__(self, flow: PolarsFlow) -> None:
        super().__init__(flow.scope, flow.plan)
        self.code, self.python = flow.code, flow.python
        self.handles, self.produced = dict(flow.handles), flow.produced


class RowStretch(ByRows):
    """A loop over a frame. Columns that it only passes on never become Python values."""

    def __init__(self, flow: PolarsFlow, stretch: Stretch) -> None:
        super().__init__(flow)
        self.flow, self.operators, self.entry = flow, stretch.operators, stretch.entry
        self.handles = flow.handles
        self.lists: dict[Port, str] = {}  # Of the rows that leave the stretch.
        self.copied: dict[Port, dict[str, str]] = {}  # The entry's column for each.
        self.entry_columns: dict[str, str] = {}  # By their locals.
        self.position = ""

    def fill_lookups(self) -> None:
        for select in (it for it in self.operators if isinstance(it, ops.Select)):
            for join in select.joins:
                row = self.new_row(self.carried(join.lookup), join.alias)
                with self.loop(*self.header(self.flow.frames[join.lookup], "_", row)):
                    lookups.add_row(self, select.component, join, row)
        self.python.in_loop = False

    def write_rows(self) -> None:
        code, frame = self.code, self.flow.frames[self.entry]
        for port in self.leaving_ports():
            self.lists[port] = code.names.fresh(f"{self.label(port)}_list")
            code.line(f"{self.lists[port]} = []")
        self.position = code.names.fresh("at")
        row = self.new_row(self.carried(self.entry), self.entry.operator)
        self.entry_columns = {local: name for name, local in row.items()}
        header = len(code.lines)
        with self.loop("_", frame):
            self.pass_inside(self.entry, row, True)
        self.python.in_loop = False
        # Only now is it known which columns the loop reads.
        body = ast.parse(textwrap.dedent("\n".join(code.lines[header:])))
        named = {it.id for it in ast.walk(body) if isinstance(it, ast.Name)}
        read = {name: local for name, local in row.items() if local in named}
        names, rows = self.header(frame, self.position, read)
        code.lines[header] = "    " * code.depth + f"for {names} in {rows}:"
        for port in self.lists:
            self.make_frame(port, frame)

    def header(self, frame: str, position: str, row: Row) -> tuple[str, str]:
        arguments = ", ".join(["flow", frame, *map(quote, row)])
        return targets([position, *row.values()]), f"rows_in_turn({arguments})"

    def label(self, port: Port) -> str:
        owner = next(it.component for it in self.operators if it.id == port.operator)
        return owner if port.name == MAIN else f"{owner}_{port.name}"

    def leaving_ports(self) -> list[Port]:
        inside = {it.id for it in self.operators}
        return [
            port
            for port, uses in self.plan.uses.items()
            if port.operator in inside
            and any(it.join or it.operator not in self.operators for it in uses)
        ]

    def make_frame(self, port: Port, frame: str) -> None:
        copied = self.copied.get(port, {})
        pairs = ", ".join(f"{quote(new)}: {quote(old)}" for new, old in copied.items())
        made = ", ".join(
            f"{quote(it.name)}: {self.held_type(port, it)}"
            for it in self.carried(port)
            if it.name not in copied
        )
        arguments = f"{frame}, {self.lists[port]}, copied={{{pairs}}}, made={{{made}}}"
        name = self.flow.name_frame(port, f"{self.label(port)}_rows")
        self.code.line(f"{name} = frame_from({arguments})")

    def held_type(self, port: Port, column: Column) -> str:
        """Of the columns that may stay text, a frame's reader leaves only dates so."""
        is_date = column.type.kind in (Kind.DATE, Kind.DATETIME)
        is_text = is_date and column.name in self.plan.written[port]
        return "pl.String" if is_text else dtype(column.type)

    def give(self, port: Port, row: Row, last: bool) -> None:
        self.count_row(port)
        if port in self.lists:
            own = {it.name: row[it.name] for it in self.carried(port)}
            copied = self.copied[port] = {
                name: self.entry_columns[local]
                for name, local in own.items()
                if local in self.entry_columns
            }
            made = [local for name, local in own.items() if name not in copied]
            self.code.line(
                f"{self.lists[port]}.append({tuple_of([self.position, *made])})"
            )
        self.pass_inside(port, row, last)

    def pass_inside(self, port: Port, row: Row, last: bool) -> None:
        uses = (it.operator for it in self.plan.uses.get(port, []) if not it.join)
        takers = [it for it in uses if it in self.operators]
        for taker in takers:
            assert isinstance(taker, ops.Consumer)
            self.take(taker, row, last and taker is takers[-1])
