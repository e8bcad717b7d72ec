"""A flow as a series of data frames, one for each port."""

from collections.abc import Callable, Mapping
from functools import cache

from tjc.emit.flow import FlowBody
from tjc.emit.polars.aggregate import aggregated
from tjc.emit.polars.expressions import Columns, PolarsExpressions, dtype
from tjc.emit.polars.select import FrameSelect
from tjc.emit.quoting import quote
from tjc.ir import operators as ops
from tjc.ir.expressions import ROW
from tjc.ir.operators import DUPLICATES, MAIN, REJECT, Port
from tjc.planning.engines import FRAME_TWINS
from tjc.planning.loops import starts_loop

Selects = Mapping[ops.Consumer, FrameSelect]


class PolarsFlow(FlowBody):
    """Every frame has the column LINE, so that one with no other still has its rows."""

    twins = FRAME_TWINS

    def move_rows(self) -> None:
        self.frames: dict[Port, str] = {}
        self.streamed: set[Port] = set()  # Those counted block by block.
        for start in self.plan.loops:
            self.code.gap()
            members = self.members(start)
            selects: Selects = {
                it: FrameSelect(self, it)
                for it in members
                if isinstance(it, ops.Select)
            }
            for select in selects.values():
                select.prepare_lookups()
            if isinstance(start, ops.Scan):
                self.read(start, members, selects)
                continue
            if isinstance(start, ops.Values | ops.Produce):
                self.produce(start)
            elif isinstance(start, ops.Consumer):
                self.consume(start)
            self.pass_through(members, selects)
        for key, port in self.plan.counters:
            if port not in self.streamed:
                self.code.line(f"globalMap[{quote(key)}] = {self.frames[port]}.height")

    def members(self, start: ops.Operator) -> list[ops.Consumer]:
        """The operators that its rows pass through without waiting for the others."""
        found, reached = [], {start.id}
        for it in self.plan.operators:
            if (
                isinstance(it, ops.Consumer)
                and it.source.operator in reached
                and not starts_loop(it)
            ):
                found.append(it)
                reached.add(it.id)
        return found

    def pass_through(self, members: list[ops.Consumer], selects: Selects) -> None:
        for operator in members:
            if operator in selects:
                selects[operator].write()
            else:
                self.consume(operator)

    def read(
        self, scan: ops.Scan, members: list[ops.Consumer], selects: Selects
    ) -> None:
        """Block by block; what needs a port's rows all at once gets them afterwards."""
        code, main, rejects = self.code, self.main_port(scan), Port(scan.id, REJECT, ())
        names, method = self.name_frame(main, f"{scan.component}_rows"), "frames"
        if self.plan.is_live(rejects):
            names += f", {self.name_frame(rejects, f'{scan.component}_rejects')}"
            method = "frames_and_rejects"
        reader = self.handles[scan]
        if scan.reader not in self.twins:
            reader = f"AsFrames({reader})"
        frames = f"{reader}.{method}({self.column_names(main)})"
        # Telling a first row from a later one takes all the rows before it.
        waits = any(isinstance(it, ops.Distinct) for it in members)
        if method == "frames" and (waits or not members):
            code.line(f"{names} = pl.concat({frames})")
        elif waits:
            code.line(f"{names} = map(pl.concat, zip(*{frames}))")
        else:
            self.stream(f"for {names} in {frames}", scan, members, selects)
            return
        self.pass_through(members, selects)

    def stream(
        self, header: str, scan: ops.Scan, members: list[ops.Consumer], selects: Selects
    ) -> None:
        code, inside = self.code, {scan.id, *(it.id for it in members)}
        parts = {
            port: code.names.fresh(f"{port.operator}_parts", port.name)
            for port, uses in self.plan.uses.items()
            if port.operator in inside
            and any(it.join or starts_loop(it.operator) for it in uses)
        }
        for name in parts.values():
            code.line(f"{name} = []")
        with code.block(header):
            self.pass_through(members, selects)
            for key, port in self.plan.counters:
                if port.operator in inside:
                    self.streamed.add(port)
                    code.line(f"globalMap[{quote(key)}] += {self.frames[port]}.height")
            for port, name in parts.items():
                code.line(f"{name}.append({self.frames[port]})")
        for port, name in parts.items():
            code.line(
                f"{self.name_frame(port, f'all_{self.frames[port]}')} = pl.concat({name})"
            )

    def produce(self, source: ops.Values | ops.Produce) -> None:
        schema = ", ".join(
            f"{quote(it.name)}: {dtype(it.type)}" for it in source.schema
        )
        value = f"frame_of({self.listed_rows(source)}, {{{schema}}})"
        self.code.line(
            f"{self.name_frame(self.main_port(source), source.component)} = {value}"
        )

    def name_frame(self, port: Port, wish: str) -> str:
        self.frames[port] = self.code.names.fresh(wish)
        return self.frames[port]

    def row_errors(self, component: str, kept: bool = False) -> Callable[[], str]:
        """Makes the local that gathers row errors when it is first asked for."""

        @cache
        def local() -> str:
            name = self.code.names.fresh("exact", component)
            self.code.line(
                f"{name} = RowErrors(flow, {quote(component)}{', kept=True' * kept})"
            )
            return name

        return local

    def on(
        self, frame: str, columns: Columns, errors: Callable[[], str]
    ) -> PolarsExpressions:
        return PolarsExpressions(self.python, errors, frame, columns)

    def on_input(self, operator: ops.Consumer) -> PolarsExpressions:
        columns = {(ROW, it.name): it.name for it in operator.source.schema}
        return self.on(
            self.frames[operator.source], columns, self.row_errors(operator.component)
        )

    def consume(self, operator: ops.Consumer) -> None:
        code, name = self.code, operator.component
        frame, port = self.frames[operator.source], Port(operator.id, MAIN, ())
        self.frames[port] = frame
        names = ", ".join(quote(it.name) for it in operator.source.schema)
        whole = f"{frame}.select({names}).iter_rows()"
        if isinstance(operator, ops.Sink) and operator.writer in self.twins:
            code.line(f"{self.handles[operator]}.add_frame({frame})")
        elif isinstance(operator, ops.Writer):
            whole = f"flow.paced({whole})" if isinstance(operator, ops.Sink) else whole
            with code.block(f"for {(row := code.names.fresh('row'))} in {whole}"):
                code.line(f"{self.handles[operator]}.add({row})")
        elif isinstance(operator, ops.Buffer):
            self.describe(name)
            code.line(f"run.buffer.extend({whole})")
        elif isinstance(operator, ops.Aggregate):
            self.describe(name)
            code.working_on(name)
            value = aggregated(self, operator)
            code.line(f"{self.name_frame(port, f'{name}_groups')} = {value}")
        elif isinstance(operator, ops.Keyed) and operator.keys:
            self.describe(name)
            code.working_on(name)
            self.by_keys(operator, frame)

    def by_keys(self, operator: ops.Keyed, frame: str) -> None:
        code, name, port = self.code, operator.component, Port(operator.id, MAIN, ())
        polars = self.on_input(operator)
        keys = [
            polars.text(key, "key" * isinstance(operator, ops.Sort))
            for key in operator.keys
        ]
        if isinstance(operator, ops.Sort):
            order = f"descending={list(operator.descending)}"
            value = f"sorted_frame({frame}, [{', '.join(keys)}], {order})"
            code.line(f"{self.name_frame(port, name)} = {value}")
            return
        is_first = code.names.fresh("is_first", name)
        code.line(f"{is_first} = first_of_each({frame}, [{', '.join(keys)}])")
        code.line(f"{self.name_frame(port, name)} = {frame}.filter({is_first})")
        if self.plan.is_live(later := Port(operator.id, DUPLICATES, ())):
            code.line(
                f"{self.name_frame(later, f'{name}_duplicates')} = {frame}.filter(~{is_first})"
            )
