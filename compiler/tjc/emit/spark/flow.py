"""A flow as Spark data frames, one for each port."""

from collections.abc import Iterable

from tjc.emit.flow import FlowBody
from tjc.emit.quoting import quote
from tjc.emit.runtime_types import runtime_schema
from tjc.emit.spark.aggregate import aggregated
from tjc.emit.spark.expressions import column_name
from tjc.emit.spark.frames import GrowingFrame
from tjc.emit.spark.select import SparkSelect
from tjc.emit.spellings import method
from tjc.ir import operators as ops
from tjc.ir.operators import DUPLICATES, MAIN, REJECT, Port
from tjc.planning.spark import SPARK_TWINS, driver_reason, partitioning_twin


def _passes_on(operator: ops.Operator) -> bool:
    """Whether its main port gives the very frame that came in."""
    is_hold = isinstance(operator, ops.Sort) and not operator.keys
    return is_hold or isinstance(operator, ops.Writer | ops.Buffer | ops.Keep)


class SparkFlow(FlowBody):
    scope_class = "SparkScope"

    def open(self, operator: ops.Operator, kind: str, arguments: Iterable[str]) -> None:
        super().open(operator, self.twin_of(operator) or kind, arguments)

    def twin_of(self, operator: ops.Operator) -> str | None:
        if twin := partitioning_twin(operator):
            return twin
        if isinstance(operator, ops.Scan) and not driver_reason(operator):
            return SPARK_TWINS[operator.reader]
        return (
            SPARK_TWINS.get(operator.writer) if isinstance(operator, ops.Sink) else None
        )

    def move_rows(self) -> None:
        """The driver makes its own rows first, as Spark's part may be run again."""
        code = self.code
        self.frames: dict[Port, str] = {}
        for operator in self.plan.operators:
            self.prepare(operator)
        code.gap()
        with code.block(f"def {(name := code.names.fresh('transform'))}() -> None"):
            for operator in self.plan.operators:
                code.gap()
                self.take(operator)
        code.gap()
        code.line(f"flow.execute({name})")

    def prepare(self, operator: ops.Operator) -> None:
        name, value = operator.component, ""
        if isinstance(operator, ops.Keep):
            name, value = f"{name}_kept", self.invocation(operator.keeper, None, "flow")
        elif isinstance(operator, ops.Scan) and not self.twin_of(operator):
            name, value = (
                f"{name}_source",
                f"DriverSource(flow, {self.handles[operator]})",
            )
        elif isinstance(operator, ops.Values | ops.Produce):
            if isinstance(operator, ops.Recall):
                self.code.working_on(name)
                rows = self.invocation(operator.call, None, "flow")
            else:
                rows = self.listed_rows(operator)
            value = f"flow.frame_of({rows}, {runtime_schema(operator.schema)})"
        if value:
            self.handles[operator] = self.code.names.fresh(name)
            self.code.line(f"{self.handles[operator]} = {value}")

    def takers(self, port: Port) -> int:
        """How many computations start from this port's frame."""
        found = sum(counted == port for _, counted in self.plan.counters)
        for use in self.plan.uses.get(port, []):
            if _passes_on(use.operator):
                found += self.takers(Port(use.operator.id, MAIN, ()))
            found += not (isinstance(use.operator, ops.Sort) and not use.operator.keys)
        return found

    def give(self, port: Port, wish: str, value: str) -> None:
        """Name a port's frame. Spark would compute it anew for each that takes it."""
        takers = self.takers(port)
        if not takers:
            self.code.line(f"flow.drain({value})")
        elif takers > 1 or not value.isidentifier():
            name = self.code.names.fresh(wish)
            self.code.line(
                f"{name} = {f'flow.shared({value})' if takers > 1 else value}"
            )
            value = name
        self.pass_on(port, value)

    def pass_on(self, port: Port, frame: str) -> None:
        self.frames[port] = frame
        for key, counted in self.plan.counters:
            if counted == port:
                self.code.line(f"globalMap[{quote(key)}] = flow.count_rows({frame})")

    def growing(self, operator: ops.Consumer) -> GrowingFrame:
        return GrowingFrame(self, operator.component, operator.source)

    def projected(self, frame: str, port: Port) -> str:
        """Without the columns that a later step might take for its own."""
        names = (column_name(it.name) for it in self.carried(port))
        return f"{frame}.select({', '.join(['ORDER', *names])})"

    def take(self, operator: ops.Operator) -> None:
        name, port = operator.component, Port(operator.id, MAIN, ())
        match operator:
            case ops.Scan():
                self.read(operator)
            case ops.Source():
                self.give(port, f"{name}_rows", self.handles[operator])
            case ops.Select():
                SparkSelect(self, operator).write()
            case ops.Consumer() if _passes_on(operator):
                self.send(operator)
                self.pass_on(port, self.frames[operator.source])
            case ops.Union():
                self.describe(name)
                frames = ", ".join(self.frames[it] for it in operator.sources)
                listed = filter(None, [f"[{frames}]", self.column_names(operator.port)])
                self.give(port, name, f"united(flow, {', '.join(listed)})")
            case ops.Aggregate():
                self.describe(name)
                self.give(
                    port, f"{name}_groups", aggregated(self.growing(operator), operator)
                )
            case ops.Keyed():
                self.describe(name)
                self.by_keys(operator, port)
            case ops.Script():
                self.describe(name)
                self.run_code(operator, port)

    def read(self, scan: ops.Scan) -> None:
        main, rejects = self.main_port(scan), Port(scan.id, REJECT, ())
        reader, names = self.handles[scan], self.column_names(main)
        if not self.plan.is_live(rejects):
            self.give(main, f"{scan.component}_rows", f"{reader}.frame({names})")
            return
        frames = {
            port: self.code.names.fresh(f"{scan.component}_{wish}")
            for port, wish in ((main, "rows"), (rejects, "rejects"))
        }
        self.code.line(
            f"{', '.join(frames.values())} = {reader}.frame_and_rejects({names})"
        )
        for port, frame in frames.items():  # The reader has shared them.
            self.pass_on(port, frame)

    def send(self, operator: ops.Consumer) -> None:
        frame, handle = self.frames[operator.source], self.handles.get(operator)
        if self.twin_of(operator):
            self.code.line(f"{handle}.write_frame({frame})")
        elif not isinstance(operator, ops.Sort):
            take = (
                f"{handle}.{'rows.append' if isinstance(operator, ops.Keep) else 'add'}"
            )
            names = ", ".join(quote(it.name) for it in operator.source.schema)
            self.code.working_on(operator.component)
            self.code.line(
                f"send_rows(flow, {frame}, {take if handle else 'run.buffer.append'}, {names})"
            )

    def by_keys(self, operator: ops.Keyed, port: Port) -> None:
        name, rows = operator.component, self.growing(operator)
        keys = [
            rows.inline(key, "key" * isinstance(operator, ops.Sort))
            for key in operator.keys
        ]
        frame = rows.finished()
        if isinstance(operator, ops.Sort):
            keys = [
                method(it, "desc()") if down else it
                for it, down in zip(keys, operator.descending)
            ]
            self.give(port, name, f"in_order_of(flow, {frame}, {', '.join(keys)})")
            return
        ranked, later = f"ranked({frame}, [{', '.join(keys)}])", Port(
            operator.id, DUPLICATES, ()
        )
        if self.plan.is_live(later):
            rows.update(f"flow.shared({ranked})")
            ranked = rows.frame
            self.give(later, f"{name}_duplicates", f"{ranked}.filter(F.col(RANK) > 1)")
        self.give(port, name, f"{ranked}.filter(F.col(RANK) == 1)")

    def run_code(self, script: ops.Script, port: Port) -> None:
        """Only the columns that the code names go to Python."""
        name, rows = script.component, self.growing(script)
        function = self.code_function(name, script.code, ", row: Record, out: Record")
        given = [it.name for it in script.source.schema if it.name in script.shown]
        made = [it for it in script.schema if it.name not in script.passed]
        variables = [
            it for it in self.scope.job.context.variables if it in script.code.text
        ]
        arguments = [function, repr(given), runtime_schema(made)]
        arguments += [repr(variables)] * ("context" in script.code.job_names)
        code = f"scripted({rows.checks()}, {rows.frame}, {', '.join(arguments)})"
        self.give(port, name, self.projected(code, port))
