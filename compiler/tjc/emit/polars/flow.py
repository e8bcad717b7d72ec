"""A flow as a series of data frames, one for each port."""

from collections.abc import Callable, Iterable
from functools import cache

from tjc.emit.flow import FlowBody
from tjc.emit.names import is_plain
from tjc.emit.polars.aggregate import aggregated
from tjc.emit.polars.expressions import Columns, PolarsExpressions, column, dtype
from tjc.emit.polars.select import FrameSelect
from tjc.emit.quoting import quote
from tjc.emit.spellings import method
from tjc.ir import operators as ops
from tjc.ir.expressions import ROW
from tjc.ir.operators import DUPLICATES, MAIN, REJECT, Port


class PolarsFlow(FlowBody):
    """Every frame has the column LINE, so that one with no other still has its rows."""

    reader = "FrameReader"
    file_writer = "FrameWriter"

    def move_rows(self) -> None:
        self.frames: dict[Port, str] = {}
        for operator in self.plan.operators:
            if not isinstance(operator, ops.Writer) and not getattr(
                operator, "is_continuation", False
            ):
                self.code.gap()
            if isinstance(operator, ops.Source):
                self.produce(operator)
            elif isinstance(operator, ops.Select):
                FrameSelect(self, operator).write()
            elif isinstance(operator, ops.Consumer):
                self.consume(operator)
        for key, port in self.plan.counters:
            self.code.line(f"globalMap[{quote(key)}] = {self.frames[port]}.height")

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

    def named(self, pairs: Iterable[tuple[str, str]]) -> list[str]:
        """The arguments of a `select` that makes these columns, in this order."""
        listed = list(pairs)
        # Keywords read best, but can only come last.
        cut = max(
            (
                at + 1
                for at, (name, code) in enumerate(listed)
                if not is_plain(name) or name == "self" or code == column(name)
            ),
            default=0,
        )
        return [
            *(
                (
                    quote(name)
                    if code == column(name)
                    else method(code, f"alias({quote(name)})")
                )
                for name, code in listed[:cut]
            ),
            *(f"{name}={code}" for name, code in listed[cut:]),
        ]

    def produce(self, source: ops.Source) -> None:
        port = self.main_port(source)
        rejects = Port(source.id, REJECT, ())
        if isinstance(source, ops.Values | ops.Produce):
            schema = ", ".join(
                f"{quote(it.name)}: {dtype(it.type)}" for it in source.schema
            )
            value = f"frame_of({self.listed_rows(source)}, {{{schema}}})"
            self.code.line(f"{self.name_frame(port, source.component)} = {value}")
            return
        frames, method = self.name_frame(port, f"{source.component}_rows"), "frame"
        if self.plan.is_live(rejects):
            frames += f", {self.name_frame(rejects, f'{source.component}_rejects')}"
            method = "frame_and_rejects"
        self.code.line(
            f"{frames} = {self.handles[source]}.{method}({self.column_names(port)})"
        )

    def consume(self, operator: ops.Consumer) -> None:
        code, name = self.code, operator.component
        frame, port = self.frames[operator.source], Port(operator.id, MAIN, ())
        self.frames[port] = frame
        whole = f"{frame}.select({', '.join(quote(it.name) for it in operator.source.schema)}).iter_rows()"
        if isinstance(operator, ops.Sink):
            code.line(f"{self.handles[operator]}.add_frame({frame})")
        elif isinstance(operator, ops.Print):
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
            value = f"sorted_frame({frame}, [{', '.join(keys)}], descending={list(operator.descending)})"
            code.line(f"{self.name_frame(port, name)} = {value}")
            return
        is_first = code.names.fresh("is_first", name)
        code.line(f"{is_first} = first_of_each({frame}, [{', '.join(keys)}])")
        code.line(f"{self.name_frame(port, name)} = {frame}.filter({is_first})")
        if self.plan.is_live(later := Port(operator.id, DUPLICATES, ())):
            code.line(
                f"{self.name_frame(later, f'{name}_duplicates')} = {frame}.filter(~{is_first})"
            )
