"""What the engines' flow functions have in common: opening readers and writers."""

from collections.abc import Iterable, Mapping

from tjc.emit.code import tuple_of
from tjc.emit.quoting import quote
from tjc.emit.runtime_types import runtime_schema
from tjc.emit.scope import Body, JobScope
from tjc.emit.small_files import join_in
from tjc.ir.expressions import Expr, Field, Literal
from tjc.ir.operators import (
    MAIN,
    Consumer,
    Load,
    Operator,
    Port,
    Produce,
    Scan,
    Select,
    Source,
    Values,
    Writer,
)
from tjc.ir.types import Schema, has_dynamic
from tjc.planning.plan import FlowPlan, Spans


def _reader_of(port: Port, name: str, operators: Mapping[str, Operator]) -> Scan | None:
    """Follow a column back, for as long as it is only passed on."""
    while isinstance(operator := operators[port.operator], Consumer):
        given, port = port, operator.source
        if not isinstance(operator, Select):
            continue
        for output in (it for it in operator.outputs if it.port == given):
            names = [column.name for column in given.schema]
            if name not in names or not isinstance(
                value := output.values[names.index(name)], Field
            ):
                return None
            lookups = {join.alias: join.lookup for join in operator.joins}
            port, name = lookups.get(value.scope, port), value.name
    return operator if isinstance(operator, Scan) else None


def _spans_argument(spans: Spans) -> str:
    pairs = (f"{quote(first)}: {quote(last)}" for first, last in spans.ends.items())
    return f"spans={{{', '.join(pairs)}}}"


def _joined_argument(spans: Spans) -> str:
    lists = (f"[{', '.join(map(quote, names))}]" for names in spans.members)
    return f"joined=[{', '.join(lists)}]"


class FlowBody(Body):
    scope_class = "FlowScope"

    def __init__(self, scope: JobScope, plan: FlowPlan) -> None:
        super().__init__(scope)
        self.plan = plan
        # The local for each one's lasting state.
        self.handles: dict[Operator, str] = {}
        self.parameters: list[str] = []
        self.produced: dict[Operator, str] = {}  # The locals of rows that came early.

    def write(self, *outer: str) -> None:
        if self.plan.shared:
            self.small_files = self.code.names.fresh("small_files")
            self.parameters.append(f"{self.small_files}: SmallFiles")
        scope = f"{self.scope_class}({', '.join(['run', *outer])})"
        with self.code.block(f"with {scope} as flow"):
            for key, _ in self.plan.counters:
                self.code.line(f"globalMap[{quote(key)}] = 0")
            places = self.scope.job.components
            written = sorted(
                self.plan.operators, key=lambda it: places[it.component].span.order
            )
            for operator in written:
                if isinstance(operator, Scan):
                    self.open_reader(operator)
            self.produce_early()
            # After the readers: a missing input makes no folder.
            for operator in written:
                if isinstance(operator, Writer):
                    self.open_writer(operator)
            if self.plan.shared:
                join_in(self, self.plan.shared, self.small_files, self.handles)
            self.move_rows()

    def produce_early(self) -> None:
        """A child job that gives the rows must not wait for the flow's own locks."""
        first = next(iter(self.plan.loops), None)
        loads = any(isinstance(it, Load) for it in self.plan.operators)
        if loads and isinstance(first, Produce) and not first.streams:
            rows, name = self.listed_rows(first), self.code.names.fresh(
                "rows", first.component
            )
            self.code.line(f"{name} = {rows}")
            self.produced[first] = name

    def move_rows(self) -> None:
        raise NotImplementedError

    def carried(self, port: Port) -> Schema:
        return self.plan.carried.get(port, ())

    def main_port(self, source: Source) -> Port:
        return Port(source.id, MAIN, source.schema)

    def column_names(self, port: Port) -> str:
        return ", ".join(quote(column.name) for column in self.carried(port))

    def open(self, operator: Operator, kind: str, arguments: Iterable[str]) -> None:
        self.handles[operator] = name = self.code.names.fresh(operator.component)
        self.describe(operator.component)
        self.blame(operator.component, "", *operator.expressions)
        listed = ", ".join(["flow", quote(operator.component), *arguments])
        if isinstance(operator, Writer) and has_dynamic(operator.source.schema):
            spreader = (
                "DynamicLoader" if isinstance(operator, Load) else "DynamicWriter"
            )
            kind, listed = spreader, f"{kind}, {listed}"
        self.code.line(f"{name} = {kind}({listed})")

    def file_argument(self, options: dict[str, Expr]) -> list[str]:
        return [self.python.text(options.pop("file"))] if "file" in options else []

    def as_text(self, port: Port) -> list[str]:
        names = [
            quote(it.name) for it in port.schema if it.name in self.plan.written[port]
        ]
        return [f"as_text=[{', '.join(names)}]"] if names else []

    def open_reader(self, scan: Scan) -> None:
        options = dict(scan.options)
        units = self.plan.units.get(self.main_port(scan), ())
        schema = runtime_schema(scan.schema, units=units)
        arguments = [*self.file_argument(options), schema]
        arguments += self.as_text(self.main_port(scan))
        marks = tuple(
            (key, options.pop(key))
            for key in ("decimal_mark", "thousands")
            if key in options
        )
        if marks:
            arguments.append(
                f"numbers=NumberMarks({', '.join(self.python.keywords(marks))})"
            )
        if self.plan.shared and scan is self.plan.shared.scan:
            own = self.python.text(options.pop("opener")) if "opener" in options else ""
            arguments.append(f"opener={self.small_files}.opener({own})")
        arguments += self.python.keywords(tuple(options.items()))
        port, kind = self.main_port(scan), scan.reader
        if spans := self.plan.spans.get(port):
            if self.plan.only_join(port):
                kind, spanned = "JoiningReader", _joined_argument(spans)
            else:
                kind, spanned = "SpanReader", _spans_argument(spans)
            arguments.append(spanned)
            if spans.separator != ",":
                arguments.append(f"joined_by={quote(spans.separator)}")
            arguments += ["quotes=False"] * (not spans.quotes)
        self.open(scan, kind, arguments)

    def open_writer(self, writer: Writer) -> None:
        options = dict(writer.options)
        arguments = self.file_argument(options)
        source = writer.source
        if isinstance(writer, Load):  # A new table needs the types of all.
            arguments += [runtime_schema(source.schema), *self.as_text(source)]
            arguments += ["rejects=True"] * bool(writer.reject)
            if sum(isinstance(it, Load) for it in self.plan.operators) > 1:
                arguments.append("ordered_by=order_writers")
            if writer.waits and self.plan.is_live(Port(writer.id, MAIN, ())):
                arguments.append("holds_accepted=True")
        else:
            arguments.append(runtime_schema(source.schema, self.plan.written[source]))
        append = options.pop("append", None)
        arguments += self.python.keywords(tuple(options.items()))
        if isinstance(append, Literal):
            arguments += ["opener=AppendedFile"] if append.value else []
        elif append:
            arguments.append(
                f"opener=AppendedFile if ({self.python.text(append)}) else OutputFile"
            )
        if spans := self.plan.spans.get(source):
            arguments.append(_spans_argument(spans))
        kind = "SpanWriter" if spans else writer.writer
        self.open(writer, kind, arguments + self.dynamic_readers(writer))

    def dynamic_readers(self, writer: Writer) -> list[str]:
        """With no rows, a writer must know which reader found each dynamic column."""
        operators = {it.id: it for it in self.plan.operators}
        scans = [it for it in self.plan.operators if isinstance(it, Scan)]
        if sum(has_dynamic(it.schema) for it in scans) < 2:
            return []
        found = ", ".join(
            f"{quote(column.name)}: {self.handles[scan]}"
            for column in writer.source.schema
            if has_dynamic((column,))
            and (scan := _reader_of(writer.source, column.name, operators))
        )
        return [f"read_by={{{found}}}"] if found else []

    def settled_rows(self, load: Load) -> list[tuple[Port, str]]:
        """The ports that give rows once all are written, with the code for each's."""
        main, writer = Port(load.id, MAIN, load.source.schema), self.handles[load]
        ports = ((main, "accepted_rows"), (load.reject, "refused_rows"))
        return [
            (port, f"{writer}.{method}()")
            for port, method in ports
            if load.waits and port and self.plan.is_live(port)
        ]

    def listed_rows(self, source: Values | Produce) -> str:
        """Code for a list of the source's rows, with all their columns."""
        if source in self.produced:
            self.code.working_on(source.component)
            return self.produced[source]
        self.describe(source.component)
        if isinstance(source, Produce):
            self.code.working_on(source.component)
            return self.invocation(source.call)
        self.blame(source.component, "", *source.expressions)
        rows = (tuple_of(map(self.python.text, row)) for row in source.rows)
        return f"[{', '.join(rows)}]"
