"""A flow as a series of data frames, one for each port."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache

from tjc.emit.flow import FlowBody
from tjc.emit.polars.aggregate import FrameAggregate, goes_in_parts
from tjc.emit.polars.expressions import Columns, PolarsExpressions, dtype
from tjc.emit.polars.rows import ByRows, RowStretch
from tjc.emit.polars.select import FrameSelect
from tjc.emit.python import scripts
from tjc.emit.quoting import quote
from tjc.ir import operators as ops
from tjc.ir.expressions import ROW
from tjc.ir.operators import DUPLICATES, MAIN, REJECT, Port
from tjc.ir.types import Schema
from tjc.planning.engines import frame_twin, small_readers
from tjc.planning.loops import starts_loop
from tjc.planning.stretches import stretches_of

Selects = Mapping[ops.Consumer, FrameSelect]


def _dtypes(schema: Schema) -> str:
    return "{" + ", ".join(f"{quote(it.name)}: {dtype(it.type)}" for it in schema) + "}"


class PolarsFlow(FlowBody):
    """Every frame has the column LINE, so that one with no other still has its rows."""

    def open(self, operator: ops.Operator, kind: str, arguments: Iterable[str]) -> None:
        super().open(operator, frame_twin(operator) or kind, arguments)

    def move_rows(self) -> None:
        readers = [self.handles[it] for it in small_readers(self.plan, self.scope.job)]
        if not readers:
            self.move_frames()
            return
        self.code.gap()
        self.code.comment("Polars has a cost for each call, which a loop would add up.")
        with self.code.block(
            f"if {' and '.join(f'{it}.is_small()' for it in readers)}"
        ):
            ByRows(self).move_rows()
        self.python.in_loop = False
        with self.code.block("else"):
            self.move_frames()

    def move_frames(self) -> None:
        self.frames: dict[Port, str] = {}
        self.aggregates: dict[ops.Operator, FrameAggregate] = {
            it: FrameAggregate(self, it)
            for it in self.plan.operators
            if isinstance(it, ops.Aggregate)
        }
        self.stretches: dict[ops.Operator, RowStretch] = {}
        for stretch in stretches_of(self.plan.operators):
            self.stretches |= dict.fromkeys(
                stretch.operators, RowStretch(self, stretch)
            )
        for it in self.plan.operators:
            if it in self.stretches:
                self.stretches[it].prepare(it)
            elif isinstance(it, ops.Keep):
                self.handles[it] = self.code.names.fresh(f"{it.component}_kept")
                keeper = self.invocation(it.keeper, None, "flow")
                self.code.line(f"{self.handles[it]} = {keeper}")
        for start in self.plan.loops:
            self.write_loop(start)

    def write_loop(self, start: ops.Operator) -> None:
        self.code.gap()
        members = self.members(start)
        selects: Selects = {
            it: FrameSelect(self, it)
            for it in members
            if isinstance(it, ops.Select) and it not in self.stretches
        }
        for select in selects.values():
            select.prepare_lookups()
        stretches = [self.stretches[it] for it in members if it in self.stretches]
        for stretch in dict.fromkeys(stretches):
            stretch.fill_lookups()
        if isinstance(start, ops.Scan):
            self.read(start, members, selects)
        elif isinstance(start, ops.Union | ops.Recall):
            frames = (
                self.unite(start)
                if isinstance(start, ops.Union)
                else self.recall(start)
            )
            port = Port(start.id, MAIN, start.schema)
            name = self.name_frame(port, f"{start.component}_rows")
            self.take_frames([name], frames, start, members, selects)
        else:
            if isinstance(start, ops.Values | ops.Produce):
                self.produce(start)
            elif isinstance(start, ops.Consumer):
                self.consume(start)
            self.pass_through(start, members, selects)
        if stretches:
            scripts.end_scripts(stretches[0], start)

    def unite(self, union: ops.Union) -> str:
        """Code for the frames of each input in turn."""
        name = self.code.names.fresh(f"{union.component}_frames")
        self.describe(union.component)
        with self.code.block(f"def {name}() -> Iterator[pl.DataFrame]"):
            for at, port in enumerate(union.sources):
                if loop := self.plan.pulled.get((union, at)):
                    self.write_loop(loop)
                else:
                    self.yield_frame(union, port)
        self.code.gap()
        return f"{name}()"

    def yield_frame(self, union: ops.Union, port: Port) -> None:
        names = ", ".join(filter(None, ["LINE", self.column_names(union.port)]))
        self.code.line(f"yield {self.frames[port]}.select({names})")
        self.code.at = None

    def recall(self, source: ops.Recall) -> str:
        self.describe(source.component)
        self.code.working_on(source.component)
        if isinstance(source, ops.Gathered):
            return (
                f"gathered_frames(flow, {quote(source.id)}, {_dtypes(source.schema)})"
            )
        rows = self.invocation(source.call, None, "flow")
        return f"frames_of(flow, {rows}, {_dtypes(source.schema)})"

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

    def pass_through(
        self, start: ops.Operator, members: list[ops.Consumer], selects: Selects
    ) -> None:
        for operator in members:
            if stretch := self.stretches.get(operator):
                if operator is stretch.operators[0]:
                    stretch.write_rows()
            elif operator in selects:
                selects[operator].write()
            else:
                self.consume(operator)
        inside = {start.id, *(it.id for it in members)}
        by_rows = {it.id for it in self.stretches}  # They count their own.
        for key, port in self.plan.counters:
            if port.operator in inside - by_rows:
                self.code.line(f"globalMap[{quote(key)}] += {self.frames[port]}.height")
        for (union, at), loop in self.plan.pulled.items():
            if loop is start:
                self.yield_frame(union, union.sources[at])

    def read(
        self, scan: ops.Scan, members: list[ops.Consumer], selects: Selects
    ) -> None:
        main, rejects = self.main_port(scan), Port(scan.id, REJECT, ())
        names, method = [self.name_frame(main, f"{scan.component}_rows")], "frames"
        if self.plan.is_live(rejects):
            names.append(self.name_frame(rejects, f"{scan.component}_rejects"))
            method = "frames_and_rejects"
        reader = self.handles[scan]
        if not frame_twin(scan):
            reader = f"AsFrames({reader})"
        frames = f"{reader}.{method}({self.column_names(main)})"
        self.take_frames(names, frames, scan, members, selects)

    def take_frames(
        self,
        names: list[str],
        frames: str,
        start: ops.Operator,
        members: list[ops.Consumer],
        selects: Selects,
    ) -> None:
        """Block by block; what needs a port's rows all at once gets them afterwards."""
        code, targets = self.code, ", ".join(names)
        is_gathered = not members and start not in self.plan.pulled.values()
        is_gathered = is_gathered and not self.folding(start, members)
        # Telling a first row from a later one takes all the rows before it.
        waits = any(isinstance(it, ops.Distinct) for it in members)
        if not names[1:] and (waits or is_gathered):
            code.line(f"{targets} = pl.concat({frames})")
        elif waits:
            code.line(f"{targets} = map(pl.concat, zip(*{frames}))")
        else:
            self.stream(f"for {targets} in {frames}", start, members, selects)
            return
        self.pass_through(start, members, selects)

    def folding(
        self, start: ops.Operator, members: list[ops.Consumer]
    ) -> list[FrameAggregate]:
        """The aggregates that take this loop's frames as they come."""
        inside = {start.id, *(it.id for it in members)}
        return [
            it
            for it in self.aggregates.values()
            if goes_in_parts(it.aggregate) and it.aggregate.source.operator in inside
        ]

    def stream(
        self,
        header: str,
        start: ops.Operator,
        members: list[ops.Consumer],
        selects: Selects,
    ) -> None:
        code, inside = self.code, {start.id, *(it.id for it in members)}
        parts = {
            port: code.names.fresh(f"{port.operator}_parts", port.name)
            for port, uses in self.plan.uses.items()
            if port.operator in inside
            and any(
                it.join or (starts_loop(it.operator) and not self.plan.is_pulled(it))
                for it in uses
                if not goes_in_parts(it.operator)
            )
        }
        for name in parts.values():
            code.line(f"{name} = []")
        for aggregate in (folding := self.folding(start, members)):
            aggregate.start_parts()
        with code.block(header):
            self.pass_through(start, members, selects)
            for aggregate in folding:
                aggregate.add_part()
            for port, name in parts.items():
                code.line(f"{name}.append({self.frames[port]})")
        for port, name in parts.items():
            code.line(
                f"{self.name_frame(port, f'all_{self.frames[port]}')} = pl.concat({name})"
            )

    def produce(self, source: ops.Values | ops.Produce) -> None:
        self.frame_of(
            self.main_port(source), self.listed_rows(source), source.component
        )

    def frame_of(self, port: Port, rows: str, wish: str) -> None:
        self.code.line(
            f"{self.name_frame(port, wish)} = frame_of({rows}, {_dtypes(port.schema)})"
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
        if isinstance(operator, ops.Sink) and frame_twin(operator):
            code.line(f"{self.handles[operator]}.add_frame({frame})")
        elif isinstance(operator, ops.Load):
            code.line(f"load_frame({self.handles[operator]}, {frame})")
            for given, rows in self.settled_rows(operator):
                self.frame_of(given, f"list({rows})", f"{name}_{given.name}")
        elif isinstance(operator, ops.Writer):
            whole = f"flow.paced({whole})" if isinstance(operator, ops.Sink) else whole
            with code.block(f"for {(row := code.names.fresh('row'))} in {whole}"):
                code.line(f"{self.handles[operator]}.add({row})")
        elif isinstance(operator, ops.Gather):
            code.line(f"{self.handles[operator]}.add_batch({frame}.select({names}))")
        elif isinstance(operator, ops.Keep):
            code.line(f"{self.handles[operator]}.rows.extend({whole})")
        elif isinstance(operator, ops.Buffer):
            self.describe(name)
            code.line(f"run.buffer.extend({whole})")
        elif isinstance(operator, ops.Aggregate):
            value = self.aggregates[operator].groups()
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
