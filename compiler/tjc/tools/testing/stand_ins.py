"""Makes the job that a test runs: the real one, with stand-ins at its edges."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from tjc.analysis.site import Site
from tjc.components.columns import passed_on
from tjc.components.declaration import BY_ITSELF, InTests
from tjc.components.support import OPAQUE, listed, made, mapped, named_code
from tjc.functions.conversions import literal, retyped
from tjc.ir import operators as ops
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import ROW, Expr, Field, If, Items, Spelling, call
from tjc.ir.jobs import (
    DEFAULT_ENVIRONMENT,
    Component,
    Flow,
    Job,
    Loop,
    Step,
    Task,
    Work,
)
from tjc.ir.operators import MAIN, Port
from tjc.ir.types import BOOL, STR, Column, list_of
from tjc.tools.testing import treatment
from tjc.tools.testing.cases import Case, Row, Script
from tjc.tools.testing.checking import incoming_values

_START = "tjc test"  # No component can have this name.
_STAND_IN = "stand_in_for_test"


def job_for(case: Case) -> Job:
    job = _Rebuilder(case).job(case.job)
    variables = dict(job.context.variables)
    for name, value in case.context.items():
        variables[name] = replace(variables[name], values={DEFAULT_ENVIRONMENT: value})
    settings = dict(job.settings)
    if isinstance(file := settings.get("context_file"), Expr):
        run, names = named_code("self.run"), listed(case.context)
        settings["context_file"] = made("tested_context_file", run, names, file)
    expected = mapped({it.expected_key: _table(it.rows) for it in case.rows})
    first = Task(Invoke("note_expected_rows", (("rows", expected),)))
    return replace(
        job,
        default_environment=case.environment or job.default_environment,
        context=replace(job.context, variables=variables),
        components={**job.components, _START: Component(_START, "tPrejob", case.span)},
        subjobs={**job.subjobs, _START: Step(_START, (_START,), first, (), ())},
        roots=(_START, *job.roots),
        settings=settings,
    )


def _list(values: Iterable[Expr]) -> Expr:
    return Items(list_of(OPAQUE), tuple(values))


def _table(rows: Iterable[Row]) -> Expr:
    return _list(map(_list, rows))


class _Rebuilder:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.jobs: dict[Job, Job] = {}

    def job(self, job: Job) -> Job:
        if job not in self.jobs:
            self.jobs[job] = replace(
                job,
                subjobs={name: self.step(job, it) for name, it in job.subjobs.items()},
                children=tuple(map(self.job, job.children)),
                checks=(),  # They look for database drivers.
            )
        return self.jobs[job]

    def step(self, job: Job, step: Step) -> Step:
        checker = self.case.program.checkers[job]
        sites = filter(
            None, (checker.sites[checker.graph.nodes[it]] for it in step.components)
        )
        scripts = {site: self.case.scripts.get(site, Script()) for site in sites}
        prefix = f"{job.name}." * (job is not self.case.job)
        stand_ins = [
            _StandIn(site, script, prefix + site.name)
            for site, script in scripts.items()
            if script.is_given or not treatment.runs(site)
        ]
        work = step.work
        if isinstance(work, Flow):
            work = _flow(work, scripts, stand_ins)
        elif stand_ins:
            work = stand_ins[0].work()
        iterated = tuple((name, self.step(job, it)) for name, it in step.iterated)
        return replace(step, work=work, iterated=iterated)


def _flow(flow: Flow, scripts: dict[Site, Script], stand_ins: list[_StandIn]) -> Flow:
    watchers = [
        ops.Keep(
            f"seen {key}",
            site.name,
            port,
            Invoke("RowsSeenByTest", (("key", literal(key)),)),
        )
        for site, script in scripts.items()
        for key, port in script.watched.items()
    ]
    operators: list[ops.Operator] = [*flow.operators, *watchers]
    taken = {port for it in operators for port in it.inputs}
    for stand_in in stand_ins:
        old, new = stand_in.operators(taken, {port for _, port in flow.counters})
        at = operators.index(old[0])
        operators[at : at + len(old)] = new
    return replace(flow, operators=tuple(operators))


class _StandIn:
    def __init__(self, site: Site, script: Script, name: str) -> None:
        self.site, self.script, self.name = site, script, name
        self.declaration = treatment.declaration_of(site)
        self.sink = treatment.sink_of(site)
        self.variables = dict(script.variables)
        self.error, self.code = script.error, 0
        if treatment.is_child_call(site):
            self.end_child(script.exit_code)

    def end_child(self, code: int) -> None:
        why = f"the child job exited with {code}, as the test gives"
        outcome = {
            "CHILD_RETURN_CODE": code,
            "CHILD_EXCEPTION_STACKTRACE": why if code else None,
        }
        self.variables = {k: literal(v) for k, v in outcome.items()} | self.variables
        self.error, self.code = why if code else None, code

    def work(self) -> Work:
        passes = self.script.passes
        if not isinstance(self.site.work, Loop):
            return Task(Invoke(_STAND_IN, self.call()))
        arguments = self.call(lacks_rows=passes is None)
        given = ("passes", _list(map(mapped, passes or ())))
        return Loop(Invoke("passes_for_test", (given, *arguments)))

    def operators(
        self, taken: set[Port], counted: set[Port]
    ) -> tuple[list[ops.Operator], list[ops.Operator]]:
        """Those that go, and those that take their place."""
        if self.sink:
            return [self.sink], self.writer(self.sink)
        site = self.site
        ports = {
            k: it for k, it in site.ports.items() if k == MAIN or it in taken | counted
        }
        rows = self.rows(site.ports.get(MAIN))
        lacks_rows = rows is None and not taken.isdisjoint(ports.values())
        rows = {} if rows is None or self.code else rows
        own = {it.name: it.counts for it in self.declaration.variables}
        if own.get("NB_LINE") == BY_ITSELF:
            count = sum(map(len, rows.values()))
            self.variables.setdefault("NB_LINE", literal(count))
        call = self.call(lacks_rows)
        if list(ports) == [MAIN]:
            new = [self.source(ports[MAIN], rows.get(MAIN, []), call)]
        else:
            new = self.sorted_into(ports, rows, call)
        return treatment.own_operators(site), new

    def rows(self, main: Port | None) -> dict[str, list[Row]] | None:
        """With none given, it passes on the rows that it gets, if it adds nothing."""
        if self.script.rows or main is None:
            return self.script.rows
        incoming = incoming_values(self.site, main.schema)
        is_propagated = treatment.is_child_call(self.site) and self.site.constant(
            "propagate"
        )
        if len(incoming) == len(main.schema) and not is_propagated:
            return {MAIN: [tuple(incoming[it.name] for it in main.schema)]}
        return None

    def source(self, port: Port, rows: list[Row], call: Arguments) -> ops.Operator:
        site, action = self.site, Invoke(_STAND_IN, (*call, ("rows", _table(rows))))
        if site.is_fed:
            return ops.Each(port.operator, site.name, site.source, action, port.schema)
        return ops.Produce(port.operator, site.name, port.schema, action)

    def sorted_into(
        self, ports: dict[str, Port], rows: dict[str, list[Row]], call: Arguments
    ) -> list[ops.Operator]:
        """One wide row has room for each port's columns, and says whose it is."""
        wide = [Column("port", STR)]
        for name, port in ports.items():
            wide += (
                Column(f"{name} {it.name}", it.type.or_none()) for it in port.schema
            )
        source, table = Port(f"{self.site.name} given", MAIN, tuple(wide)), []
        outputs = []
        for name, port in ports.items():
            own = tuple(replace(it, name=f"{name} {it.name}") for it in port.schema)
            for row in rows.get(name, ()):
                cells = {"port": literal(name)} | {c.name: v for c, v in zip(own, row)}
                table.append(tuple(cells.get(it.name, literal(None)) for it in wide))
            is_own = _equal(Field(STR, ROW, "port"), literal(name))
            outputs.append(ops.Output(port, passed_on(own), "where", is_own))
        return [
            self.source(source, table, call),
            *(
                ops.Select(operator, self.site.name, source, (), tuple(each))
                for operator, each in groupby(outputs, lambda it: it.port.operator)
            ),
        ]

    def writer(self, sink: ops.Sink) -> list[ops.Operator]:
        file = tuple(it for it in sink.options if it[0] == "file")
        keeper = Invoke("WriterForTest", (*file, *self.call()))
        reject = sink.reject if isinstance(sink, ops.Load) else None
        if not reject:
            return [ops.Keep(sink.id, sink.component, sink.source, keeper)]
        schema = sink.source.schema
        kept = Port(f"{sink.id} kept", MAIN, schema)
        nothing = tuple(retyped(literal(None), it.type) for it in reject.schema)
        outputs = (
            ops.Output(Port(sink.id, MAIN, schema), passed_on(schema)),
            ops.Output(reject, nothing, "where", literal(False)),
        )
        return [
            ops.Keep(kept.operator, sink.component, sink.source, keeper),
            ops.Select(sink.id, sink.component, kept, (), outputs),
        ]

    def call(self, lacks_rows: bool = False) -> Arguments:
        site = self.site
        error: Expr = literal(self.error)
        if self.code:
            error = If(
                STR.or_none(), (site.value("die_on_error"), error, literal(None))
            )
        elif site.values.get("die_on_error") == literal(False) and self.error:
            self.variables["ERROR_MESSAGE"], error = error, literal(None)
        return (
            ("component", literal(site.name)),
            ("calls", mapped({k: _list(v) for k, v in self.script.calls.items()})),
            ("variables", mapped(self.variables)),
            ("refusal", literal(self.refusal(lacks_rows))),
            ("error", error),
            # An ordinary failure's 1 gives way to a later, explicit code.
            ("code", literal(0 if self.code == 1 else self.code)),
        )

    def refusal(self, lacks_rows: bool) -> str:
        """Why the test must stop if it gets here, or nothing."""
        site, name, script = self.site, self.name, self.script
        who = f"`{name}` ({self.declaration.name}, {site.span})"
        is_captured = self.sink or self.declaration.in_tests is InTests.CAPTURED
        remedy = f"add `given {name}{' = [...]' * lacks_rows}` to the test"
        if not script.is_given and not is_captured:
            return f"{who} would reach a server, a program or a real output; {remedy}"
        if self.error is not None:
            return ""
        if lacks_rows:
            return f"the job needs the rows of {who}; {remedy}"
        for variable in self.declaration.variables:
            is_counted = variable.counts not in (None, BY_ITSELF) or (
                self.sink and variable.name == "NB_LINE"
            )
            in_passes = script.passes is not None and all(
                variable.name in it for it in script.passes
            )
            is_set = is_counted or in_passes or variable.name in self.variables
            if f"{site.name}_{variable.name}" in site.job.keys_read and not is_set:
                remedy = f"add `given {name}.{variable.name} = ...` to the test"
                return f"the job reads {variable.name} of {who}; {remedy}"
        return ""


def _equal(first: Expr, second: Expr) -> Expr:
    return call(Spelling("a == b", "a == b"), BOOL, first, second)
