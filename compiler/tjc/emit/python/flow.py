"""A flow as plain loops, in which each column is a local variable."""

from collections.abc import Iterator
from contextlib import contextmanager

from tjc.emit.code import targets, tuple_of
from tjc.emit.flow import FlowBody
from tjc.emit.python import (
    blocking,
    cores,
    loads,
    lookups,
    scripts,
    sorts,
    spilling,
    unions,
)
from tjc.emit.python.expressions import Locals
from tjc.emit.python.kept_lookups import KeptLookups
from tjc.emit.python.select import SelectWriter
from tjc.emit.python.unique_keys import unique_key
from tjc.emit.quoting import quote
from tjc.emit.runtime_types import runtime_schema
from tjc.emit.scope import JobScope
from tjc.ir import operators as ops
from tjc.ir.actions import Invoke
from tjc.ir.expressions import ROW, Expr, Field
from tjc.ir.operators import DUPLICATES, MAIN, REJECT, Join, Port
from tjc.ir.types import Schema
from tjc.planning.loops import starts_loop
from tjc.planning.plan import FlowPlan

# The local variable that holds each column of a row.
Row = dict[str, str]


class PythonFlow(FlowBody):
    """`last` says that nothing else follows for this row, so `continue` can drop it."""

    def __init__(self, scope: JobScope, plan: FlowPlan) -> None:
        super().__init__(scope, plan)
        self.indexes: dict[Join, str] = {}
        self.loaders: dict[Join, str] = {}  # The function that reloads each lookup.
        self.held: dict[tuple[ops.Operator, int], str] = {}  # Of unions' inputs.
        self.kept = KeptLookups(self)

    def open_reader(self, scan: ops.Scan) -> None:
        self.kept.before_opening(scan)
        super().open_reader(scan)

    def move_rows(self) -> None:
        for operator in self.plan.operators:
            self.prepare(operator)
        for operator in self.plan.loops:
            self.write_loop(operator)

    def write_loop(self, operator: ops.Operator) -> None:
        self.code.gap()
        self.python.in_loop = False
        with self.kept.unless_kept(operator):
            cores.offer_split(self, operator)
            with self.code.outer_loop():
                self.give_all(operator)
        scripts.end_scripts(self, operator)

    def give_all(self, operator: ops.Operator) -> None:
        if isinstance(operator, ops.Scan):
            self.read(operator)
        elif isinstance(operator, ops.Generate):
            self.generate(operator)
        elif isinstance(operator, ops.Union):
            unions.give_united(self, operator)
        elif isinstance(operator, ops.Recall):
            self.describe(operator.component)
            self.code.working_on(operator.component)
            rows = f"flow.paced({self.invocation(operator.call, None, 'flow')})"
            has_spans = (port := self.main_port(operator)) in self.plan.spans
            self.each_row(
                port, self.carried(port) if has_spans else operator.schema, rows
            )
        elif isinstance(operator, ops.Produce) and operator.streams:
            rows = f"one_by_one(flow, {self.listed_rows(operator)})"
            self.each_row(self.main_port(operator), operator.schema, rows)
        elif isinstance(operator, ops.Values | ops.Produce):
            rows = self.code.names.fresh(operator.component)
            self.code.line(f"{rows} = {self.listed_rows(operator)}")
            self.each_row(
                self.main_port(operator), operator.schema, f"flow.paced({rows})"
            )
        elif isinstance(operator, ops.Load):
            loads.give_settled(self, operator)
        elif isinstance(operator, ops.Sort):
            sorts.give_sorted(self, operator)
        elif isinstance(operator, ops.Aggregate):
            blocking.give_groups(self, operator)

    def prepare(self, operator: ops.Operator) -> None:
        name, value = operator.component, ""
        if isinstance(operator, ops.Select):
            for join in operator.joins:
                lookups.prepare(self, name, join)
        elif isinstance(operator, ops.Union):
            unions.prepare(self, operator)
        elif isinstance(operator, ops.Keep):
            name = f"{name}_kept"
            value = f"{self.invocation(operator.keeper, None, 'flow')}.rows"
        elif isinstance(operator, ops.Sort):
            name, value = f"{name}_rows", sorts.empty_sort(self, operator)
        elif isinstance(operator, ops.Aggregate):
            name, value = f"{name}_groups", blocking.empty_groups(operator)
        elif isinstance(operator, ops.Distinct):
            name, value = f"{name}_seen", spilling.holder("SeenKeys", name)
        elif isinstance(operator, ops.Script):
            scripts.prepare(self, operator)
        elif isinstance(operator, ops.Iterate):
            self.code.line(f"globalMap[{quote(f'{name}_CURRENT_ITERATION')}] = 0")
            self.handles[operator] = self.code.names.fresh(f"{name}_iteration")
            self.parameters.append(f"{self.handles[operator]}: Callable[[], None]")
        if value:
            self.handles[operator] = self.code.names.fresh(name)
            self.code.line(f"{self.handles[operator]} = {value}")

    def generate(self, source: ops.Generate) -> None:
        code, name, port = self.code, source.component, self.main_port(source)
        function = self.code_function(name, source.code, result="Iterator[Any]")
        arguments = f"run, {function}, {runtime_schema(source.schema)}"
        rejects = [it for it in self.plan.carried if it == Port(source.id, REJECT, ())]
        self.describe(name)
        code.working_on(name)
        if rejects:
            good, bad = code.names.fresh("rows", name), code.names.fresh(
                "rejects", name
            )
            pairs = f"yielded_rows_and_rejects({arguments})"
            with self.loop(
                f"{good}, {bad}", f"one_by_one(flow, {pairs}, describe=False)"
            ):
                self.check_writes(source.code)
                self.each_row(port, source.schema, good)
                self.each_row(rejects[0], rejects[0].schema, bad, "raw")
        else:
            row = self.new_row(source.schema, name)
            rows = f"one_by_one(flow, yielded_rows({arguments}))"
            with self.loop(targets(row.values()), rows):
                self.check_writes(source.code)
                self.give(port, row, True)
        self.check_writes(source.code)

    def read(self, scan: ops.Scan) -> None:
        port, reader = self.main_port(scan), self.handles[scan]
        names = self.column_names(port)
        rejects = [it for it in self.plan.carried if it == Port(scan.id, REJECT, ())]
        if port in self.plan.spans:
            self.code.comment(
                "Columns that only pass through stay together, as one text."
            )
        if units := sorted(self.plan.units.get(port, ())):
            listed = ", ".join(units)
            self.code.comment(
                f"Only summed, so held as ints of the last place: {listed}."
            )
        if not rejects:
            self.each_row(port, self.carried(port), f"{reader}.rows({names})")
            return
        good, bad = self.code.names.fresh("rows", reader), self.code.names.fresh(
            "rejects", reader
        )
        with self.code.block(
            f"for {good}, {bad} in {reader}.rows_and_rejects({names})"
        ):
            self.each_row(port, self.carried(port), good)
            self.each_row(rejects[0], rejects[0].schema, bad, "raw")

    def new_row(self, columns: Schema, owner: str, port: Port | None = None) -> Row:
        wishes = self.plan.local_wishes(port, columns)
        return {it: self.code.names.fresh(wish, owner) for it, wish in wishes.items()}

    @contextmanager
    def loop(self, names: str, rows: str) -> Iterator[None]:
        with self.code.block(f"for {names} in {rows}"):
            self.python.in_loop = True
            yield

    def each_row(self, port: Port, columns: Schema, rows: str, owner: str = "") -> None:
        if unions.takes_whole(self, port, columns):
            self.code.line(f"yield from {rows}")
            self.code.at = None
            return
        if writer := self.sole_writer(port, columns):
            with self.loop(whole := self.code.names.fresh("row"), rows):
                self.code.line(f"{writer}.add({whole})")
            return
        row = self.new_row(columns, owner or port.operator, port)
        with self.loop(targets(row.values()), rows):
            self.give(port, row, True)

    def sole_writer(self, port: Port, columns: Schema) -> str | None:
        """The writer that takes these very rows, if nothing else needs their columns."""
        takers = [use.operator for use in self.plan.uses.get(port, [])]
        if len(takers) != 1 or not isinstance(writer := takers[0], ops.Writer):
            return None
        is_counted = any(counted == port for _, counted in self.plan.counters)
        goes_on = any(
            self.plan.is_live(Port(writer.id, it, ())) for it in (MAIN, REJECT)
        )
        goes_on &= not starts_loop(writer)
        is_whole = columns == writer.source.schema
        return (
            self.handles[writer]
            if is_whole and not is_counted and not goes_on
            else None
        )

    def fields(self, row: Row, scope: str = ROW) -> dict[tuple[str, str], str]:
        return {(scope, name): local for name, local in row.items()}

    def local(
        self, component: str, name: str, value: Expr, fields: Locals, owner: str = ""
    ) -> str:
        """A local variable that holds the value."""
        if isinstance(value, Field):
            return fields[value.key]
        self.blame(component, name, value)
        text = self.python.text(value, fields)
        local = self.code.names.fresh(name, owner or component)
        self.code.line(f"{local} = {text}")
        return local

    def key(
        self, component: str, label: str, values: tuple[Expr, ...], fields: Locals
    ) -> str:
        self.blame(component, label, *values)
        texts = [self.python.text(value, fields) for value in values]
        if isinstance(values[0], Field) and not values[1:]:
            return texts[0]
        name = self.code.names.fresh("key", label or component)
        self.code.line(f"{name} = {tuple_of(texts) if texts[1:] else texts[0]}")
        return name

    def count_row(self, port: Port) -> None:
        for key, counted in self.plan.counters:
            if counted == port:
                self.code.line(f"globalMap[{quote(key)}] += 1")

    def give(self, port: Port, row: Row, last: bool) -> None:
        """Send a row to all that the port feeds."""
        self.count_row(port)
        uses = self.plan.uses.get(port, [])
        for use in uses:
            if use.join:
                lookups.add_row(self, use.operator.component, use.join, row)
            elif isinstance(use.operator, ops.Union):
                unions.add_row(self, use.operator, use.position, row)
            else:
                assert isinstance(use.operator, ops.Consumer)
                self.take(use.operator, row, last and use is uses[-1])

    def take(self, operator: ops.Consumer, row: Row, last: bool) -> None:
        code, name, handle = self.code, operator.component, self.handles.get(operator)
        port = Port(operator.id, MAIN, operator.source.schema)
        whole = [row.get(column.name, "") for column in operator.source.schema]
        match operator:
            case ops.Select():
                return SelectWriter(self, operator).write(row, last)
            case ops.Sort():
                return sorts.hold_row(self, operator, row)
            case ops.Aggregate():
                return blocking.add_to_group(self, operator, row)
            case ops.Distinct():
                return self.distinct(operator, row, last)
            case ops.Load(reject=Port()):
                return loads.add_row(self, operator, row, last)
            case ops.Writer():
                # A span stands for all its columns.
                code.line(f"{handle}.add({tuple_of(filter(None, whole))})")
            case ops.Keep():
                code.line(f"{handle}.append({tuple_of(filter(None, whole))})")
            case ops.Buffer():
                self.describe(name)
                code.line(f"run.buffer.append({tuple_of(whole)})")
            case ops.Iterate():
                self.describe(name)
                for column, local in zip(port.schema, whole):
                    code.line(f"globalMap[{quote(f'{name}.{column.name}')}] = {local}")
                code.line(f"globalMap[{quote(f'{name}_CURRENT_ITERATION')}] += 1")
                code.line(f"{handle}()")
                code.at = None
            case ops.Script():
                row = scripts.run_code(self, operator, row)
            case ops.Each(action=Invoke() as call, expands=tuple() as schema):
                self.describe(name)
                code.working_on(name)
                rows = self.invocation(call, self.fields(row))
                rows = f"one_by_one(flow, {rows})" if operator.streams else rows
                return self.each_row(port, schema, rows)
            case ops.Each():
                self.describe(name)
                self.act(name, operator.action, self.fields(row))
        return self.give(port, row, last)

    def distinct(self, operator: ops.Distinct, row: Row, last: bool) -> None:
        code, seen = self.code, self.handles[operator]
        first, later = (Port(operator.id, name, ()) for name in (MAIN, DUPLICATES))
        self.describe(operator.component)
        key = unique_key(self, operator, self.fields(row))
        if last:
            with code.block(f"if {key} in {seen}"):
                self.give(later, row, True)
                code.line("continue")
            code.line(f"{seen}.add({key})")
            self.give(first, row, True)
            return
        with code.block(code.test(f"{key} not in {seen}")):
            code.line(f"{seen}.add({key})")
            self.give(first, row, False)
        if self.plan.is_live(later):
            with code.block("else"):
                self.give(later, row, False)
