"""Follows each column that a job writes back to where its values come from."""

from collections.abc import Iterable, Iterator
from functools import cache

from tjc.analysis.job import ANY_GLOBAL
from tjc.ir import expressions as ir
from tjc.ir import operators as ops
from tjc.ir.actions import Assign, Invoke, PythonCode
from tjc.ir.jobs import Flow, Job
from tjc.ir.types import Column, Kind
from tjc.tools.review.calls import JobCall, acts, job_calls
from tjc.tools.review.trails import (
    Cell,
    Lead,
    Named,
    Origin,
    Passage,
    Stored,
    Trail,
    attributes_used,
    may_write,
)

_ERRORS = {it.name for it in (*ops.ERROR_COLUMNS, ops.LINE_COLUMN)}


class Lineage:
    def __init__(self, job: Job, known: dict[Job, Lineage]) -> None:
        self.job, self.known = job, known
        known[job] = self
        flows = [step.work for step in job.steps if isinstance(step.work, Flow)]
        self.operators = {it.id: it for flow in flows for it in flow.operators}
        self.calls = {it.component: it for it in job_calls(job)}
        self.acts = list(acts(job))
        self.leads = cache(self._leads)
        self.buffered = cache(self._buffered)

    def outputs(self) -> Iterator[tuple[str, list[tuple[Column, Trail]]]]:
        """The components that write, print or buffer rows, with their columns."""
        for it in self.operators.values():
            is_drain = isinstance(it, ops.Sink) and it.writer == "SkippedRows"
            if isinstance(it, ops.Writer | ops.Buffer) and not is_drain:
                yield it.component, [
                    (column, self.follow([Cell(it.source, column.name)]))
                    for column in it.source.schema
                ]

    def follow(self, starts: Iterable[Lead]) -> Trail:
        """Buffers and variables can feed themselves, so each lead is taken once."""
        trail, seen, pending = Trail([], []), set(), list(starts)[::-1]
        while pending:
            if (lead := pending.pop()) in seen:
                continue
            seen.add(lead)
            if isinstance(lead, Origin):
                trail.origins.append(lead)
            elif isinstance(lead, Passage):
                trail.passages.append(lead)
            else:
                pending += reversed(self.leads(lead))
        return trail

    def _leads(self, lead: Cell | Named | Stored) -> list[Lead]:
        if isinstance(lead, Stored):
            return list(self.stored(lead))
        if isinstance(lead, Named):
            return list(self.let(lead))
        return list(self.cell(self.operators[lead.port.operator], lead))

    def _buffered(self, column: str) -> Trail:
        return self.follow(self.kept(self.all(ops.Buffer), column))

    def all(self, kind: type[ops.Consumer]) -> list[ops.Consumer]:
        return [it for it in self.operators.values() if isinstance(it, kind)]

    def kept(self, keepers: Iterable[ops.Consumer], column: str) -> Iterator[Lead]:
        for it in keepers:
            yield from (Cell(it.source, column), Passage(self.job, it.component))

    def cell(self, operator: ops.Operator, cell: Cell) -> Iterator[Lead]:
        name, component = cell.column, operator.component
        at = [it.name for it in cell.port.schema].index(name)
        here = Passage(self.job, component)
        read = Origin("column", self.job, component, name)
        is_output = isinstance(operator, ops.Select) and cell.port != operator.reject
        if cell.port.name == ops.REJECT and name in _ERRORS and not is_output:
            yield Origin("made", self.job, component, "describes the rejected row")
            return
        match operator:
            case ops.Select(outputs=outputs) if is_output:
                output = next(it for it in outputs if it.port == cell.port)
                value = output.values[at]
                yield from self.value(value, operator)
                is_copy = isinstance(value, ir.Field) and value.name == name
                is_copy &= not operator.is_continuation
                yield here if is_copy else Passage(self.job, component, name, output)
            case ops.Aggregate(keys=keys, measures=measures):
                figure = (
                    keys[at].value if at < len(keys) else measures[at - len(keys)].value
                )
                counted = Origin("made", self.job, component, "counts rows")
                yield from self.value(figure, operator) if figure else [counted]
                yield here
            case ops.Union(sources=sources):
                yield from (Cell(port, name) for port in sources)
                yield here
            case ops.Values(rows=rows):
                yield read
                for row in rows:
                    yield from self.inputs(row[at], operator)
            case ops.Script(code=code):
                yield from self.scripted(operator, code, cell.port.schema[at])
            case ops.Generate():
                yield Origin("python", self.job, component, "makes these rows")
            case ops.Produce(call=call):
                yield from self.produced(operator, call, name, at) or [read]
            case ops.Each(action=Invoke() as call, expands=expands) if expands:
                yield from self.produced(operator, call, name, at) or [read]
            case ops.Consumer(source=source):
                yield from (Cell(source, name), here)
            case _:
                yield read

    def produced(
        self, operator: ops.Operator, call: Invoke, name: str, at: int
    ) -> list[Lead]:
        """Nothing, if the value comes from outside the job."""
        options, component = dict(call.arguments), operator.component
        keepers: list[ops.Consumer] = []
        here = Passage(self.job, component)
        if component in self.calls:
            return [*self.from_child(self.calls[component], name), here]
        if call.function == "collected_rows":
            step = next(it for it in self.job.steps if component in it.components)
            options = dict(step.collects.arguments) if step.collects else {}
            here = Passage(self.job, component, name)
        if "row" in options and at < len(options["row"].operands):
            return [*self.value(options["row"].operands[at], operator), here]
        if isinstance(operator, ops.Gathered):
            gathers = (it for it in self.all(ops.Gather) if isinstance(it, ops.Gather))
            keepers = [it for it in gathers if it.port.operator == operator.id]
        elif isinstance(operator, ops.Recall):
            stores = options["outputs"].operands
            names = {it.value for it in stores if isinstance(it, ir.Literal)}
            keepers = [it for it in self.all(ops.Keep) if it.component in names]
        elif call.function == "buffered_rows":
            keepers = self.all(ops.Buffer)
        return [*self.kept(keepers, name), here] if keepers else []

    def from_child(self, call: JobCall, column: str) -> Iterator[Lead]:
        for child in call.children:
            inner = self.known.get(child) or Lineage(child, self.known)
            trail = inner.buffered(column)
            for origin in trail.origins:
                name = origin.text
                if origin.kind != "context" or origin.job is not child:
                    yield origin
                elif name in call.params:
                    yield from self.value(
                        call.params[name], call.operator, call.component
                    )
                    yield Passage(self.job, call.component, name)
                else:
                    is_shared = name in self.job.context.variables
                    if is_shared and call.transmits is not False:
                        yield Stored(ir.ContextVariable, name)
                    if not (is_shared and call.transmits):
                        yield origin
            yield from trail.passages

    def scripted(
        self, script: ops.Script, code: PythonCode, column: Column
    ) -> Iterator[Lead]:
        touched, read = attributes_used(code.text, "out"), attributes_used(
            code.text, "row"
        )
        is_copied = any(it.name == column.name for it in script.source.schema)
        is_mutable = column.type.kind in (Kind.DYNAMIC, Kind.OBJECT)
        is_reached = is_mutable and (read is None or column.name in read)
        if is_copied and touched is not None and column.name not in touched:
            yield Cell(script.source, column.name)
            yield Passage(self.job, script.component)
            if not is_reached:
                return
        names = (
            "the whole row" if read is None else ", ".join(f"row.{it}" for it in read)
        )
        text = f"may set it, and reads {names or 'no column of `row`'}"
        yield Origin("python", self.job, script.component, text)

    def value(
        self, value: ir.Expr, operator: ops.Operator | None, component: str = ""
    ) -> list[Lead]:
        component = operator.component if operator else component
        is_computed = any(isinstance(it, ir.Call) for it in value.walk())
        made = "computes it from no column" if is_computed else "gives a constant"
        found = list(self.inputs(value, operator, component))
        return found or [Origin("made", self.job, component, made)]

    def inputs(
        self, value: ir.Expr, operator: ops.Operator | None, component: str = ""
    ) -> Iterator[Lead]:
        component = operator.component if operator else component
        for part in value.walk():
            match part:
                case ir.Field() if isinstance(operator, ops.Consumer):
                    yield from self.field(part, operator)
                case ir.State(name=name):
                    yield Stored(type(part), name)
                case ir.JobValue(name=name):
                    yield Origin("variable", self.job, "", name)
                case ir.Routine(module=module, name=name):
                    text = f"computes it in the routine {module}.{name}"
                    yield Origin("python", self.job, component, text)
                case ir.Call(spelling=spelling) if spelling is ANY_GLOBAL:
                    yield Origin(
                        "variable", self.job, "", "globalMap, by a computed key"
                    )

    def field(self, field: ir.Field, operator: ops.Consumer) -> Iterator[Lead]:
        if field.scope == ir.ROW or not isinstance(operator, ops.Select):
            yield Cell(operator.source, field.name)
            return
        if field.scope == ir.LET:
            yield Named(operator, field.name)
        for step in operator.steps:
            if isinstance(step, ops.Let) or step.alias != field.scope:
                continue
            if isinstance(step, ops.Join):
                yield Cell(step.lookup, field.name)
            elif isinstance(step.items, ir.Made) and step.items.acts:
                yield Origin("column", self.job, operator.component, field.name)
            else:
                at = [it.name for it in step.schema].index(field.name)
                rows = step.items.operands if isinstance(step.items, ir.Items) else ()
                is_table = rows and all(isinstance(it, ir.Items) for it in rows)
                for it in (
                    [row.operands[at] for row in rows] if is_table else [step.items]
                ):
                    yield from self.value(it, operator)

    def let(self, named: Named) -> Iterator[Lead]:
        select = named.select
        for step in select.steps:
            if isinstance(step, ops.Let) and step.name == named.name:
                yield from self.value(step.value, select)
                yield Passage(self.job, select.component, step)

    def stored(self, state: Stored) -> Iterator[Lead]:
        name, is_context = state.name, state.space is ir.ContextVariable
        writers = list(self.writers(state))
        if is_context:
            yield Origin("context", self.job, "", name)
        elif owner := self.owner_of(name):
            operator, variable = self.operators.get(owner), name[len(owner) + 1 :]
            if isinstance(operator, ops.Iterate) and name[len(owner)] == ".":
                yield from self.kept([operator], variable)
            else:
                yield Origin("variable", self.job, owner, variable)
        elif not writers:
            yield Origin("variable", self.job, "", f"globalMap[{name!r}]")
        yield from writers

    def owner_of(self, key: str) -> str:
        for name in sorted(self.job.components, key=len, reverse=True):
            operator = self.operators.get(name)
            columns = (
                operator.source.schema if isinstance(operator, ops.Iterate) else ()
            )
            is_variable = key.startswith(f"{name}_") and key[len(name) + 1 :].isupper()
            if is_variable or any(key == f"{name}.{it.name}" for it in columns):
                return name
        return ""

    def writers(self, state: Stored) -> Iterator[Lead]:
        name, is_context = state.name, state.space is ir.ContextVariable
        assignments: list[tuple[ir.State, ir.Expr, ops.Operator | None, str]] = [
            (variable, value, it, it.component)
            for it in self.operators.values()
            if isinstance(it, ops.Select)
            for join in it.joins
            for variable, value in (join.reload.values if join.reload else ())
        ]
        for act in self.acts:
            match act.action:
                case Assign(values=values):
                    assignments += [(*it, act.operator, act.component) for it in values]
                case PythonCode() as code if may_write(code, name, is_context):
                    shown = f"context.{name}" if is_context else f"globalMap[{name!r}]"
                    yield Origin("python", self.job, act.component, f"may set {shown}")
                case Invoke(arguments=arguments) if (
                    is_context
                    and self.job.components[act.component].kind == "tContextLoad"
                ):
                    yield from self.value(dict(arguments)["value"], act.operator)
                    yield Passage(self.job, act.component)
        for variable, value, operator, component in assignments:
            if isinstance(variable, state.space) and variable.name == name:
                yield from self.value(value, operator, component)
                yield Passage(self.job, component, name)
