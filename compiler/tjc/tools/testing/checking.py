"""Checks test blocks against their jobs."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from tjc.analysis.program import Program
from tjc.analysis.scope import Scope
from tjc.analysis.site import Site
from tjc.components.columns import passed_on
from tjc.diagnostics import suggestion
from tjc.ir import operators as ops
from tjc.ir.expressions import Expr
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Fork, Loop
from tjc.ir.operators import MAIN, REJECT, Port
from tjc.ir.types import Column, Schema, Type
from tjc.loader import Unit
from tjc.source import Span
from tjc.syntax import tree
from tjc.tools.testing import treatment
from tjc.tools.testing.cases import Case, ExpectedRows, ExpectedText
from tjc.tools.testing.rows import WrittenRows, cells_of, typed

_OUTCOMES = ("exit_code", "printed", "logged")


def checked_tests(program: Program, units: Sequence[Unit]) -> list[Case]:
    """The jobs must have no errors."""
    cases: list[Case] = []
    for unit in units:
        first: dict[str, Case] = {}
        for item in unit.module.items if unit.module else ():
            if not isinstance(item, tree.Test):
                continue
            job = program.namespace(unit).job(item.job)
            title = _plain(item.title, str, program)
            if job and title is not None:
                case = Case(program, job, title, item.title.span)
                if (other := first.setdefault(case.name, case)) is not case:
                    program.report.twice(case.span, "test", title, other.span)
                _TestChecker(case).check(item)
                cases.append(case)
    return cases


def _plain[Plain: (int, str)](
    node: tree.Node, kind: type[Plain], program: Program
) -> Plain | None:
    value = node.value if isinstance(node, tree.String | tree.Constant) else None
    if isinstance(value, kind) and not isinstance(value, bool):
        return value
    wanted = "text in quotes" if kind is str else "a whole number"
    program.report.error(node.span, f"expected {wanted}", "write a plain value")
    return None


class _TestChecker:
    def __init__(self, case: Case) -> None:
        self.case, self.program, self.report = case, case.program, case.program.report
        self.contexts = self.program.checkers[case.job].contexts
        self.scope = Scope(self.contexts)
        self.said: dict[object, Span] = {}

    def check(self, test: tree.Test) -> None:
        # What can be expected of a component depends on whether it is given.
        for entry in sorted(test.entries, key=_is_expectation):
            if isinstance(entry, tree.TestContext):
                self.set_context(entry.values)
            elif isinstance(entry, tree.TestEnvironment):
                self.set_environment(entry.name)
            elif entry.verb.text == "given":
                self.given(entry)
            elif _is_expectation(entry):
                self.expect(entry)
            else:
                words = ("given", "expect", "context", "env")
                self.report.unknown(entry.verb.span, "word", entry.verb.text, words)

    def is_first(self, key: object, what: str, name: str, span: Span) -> bool:
        if (first := self.said.setdefault((what, key), span)) is not span:
            self.report.twice(span, what, name, first)
        return first is span

    def set_environment(self, name: tree.Name) -> None:
        known = self.case.job.context.environments
        if name.text not in known:
            self.report.unknown(name.span, "environment", name.text, known)
        elif self.is_first("", "setting", "env", name.span):
            self.case.environment = name.text

    def set_context(self, record: tree.Record) -> None:
        case, variables = self.case, dict(self.case.job.context.variables)
        for name, entry in cells_of(record, "context variable", self.report).items():
            kind = self.contexts.context_variable(entry.name).type
            if self.is_first(name, "value of", name, entry.name.span):
                case.context[name] = typed(entry.value, kind, self.scope)
        for name in case.context.keys() & variables.keys():
            values = {DEFAULT_ENVIRONMENT: case.context[name]}
            variables[name] = replace(variables[name], values=values)
        self.contexts.refuse_cycles(variables, DEFAULT_ENVIRONMENT)

    def locate(
        self, clause: tree.Clause, others: Sequence[str] = ()
    ) -> tuple[Site, tree.Name] | None:
        """The component, and the name after it: `main` if there is none."""
        names, job = list(clause.target), self.case.job
        children = {it.name: it for it in job.family[1:]}
        if names[1:] and names[0].text not in job.components:
            job = children.get(names[0].text, job)
            names = names[job is not self.case.job :]
        checker, owner = self.program.checkers[job], names[0]
        member = names[1] if names[1:] else tree.Name(owner.span, MAIN)
        node = checker.graph.nodes.get(owner.text)
        if use := checker.graph.uses.get(owner.text):
            outputs = use.syntax.outputs
            if member.text not in outputs:
                self.report.unknown(member.span, "output", member.text, outputs)
                return None
            node = checker.graph.nodes[outputs[member.text][0]]
            member = tree.Name(member.span, MAIN)
        site = checker.sites[node] if node else None
        if site is None and owner.text in children:
            message = f"`{owner.text}` is a job, not a component"
            hint = f"name the tRunJob that calls it, or write `{owner.text}.component`"
            self.report.error(owner.span, message, hint)
        elif site is None:
            known = [*job.components, *checker.graph.uses, *others, *children]
            self.report.unknown(owner.span, "component", owner.text, known)
        elif names[2:]:
            self.report.error(names[2].span, "this is one name too many", "remove it")
        elif self.is_first(
            (site, member.text), f"`{clause.verb.text}` for", _label(clause), owner.span
        ):
            return site, member
        return None

    def marks(self, clause: tree.Clause, *known: str) -> set[str]:
        for it in clause.annotations:
            if it.name.text not in known:
                self.report.unknown(it.name.span, "annotation", it.name.text, known)
            elif it.arguments:
                self.report.error(it.span, "wrong arguments", "remove them")
        return {it.name.text for it in clause.annotations}

    def refuse_member(self, site: Site, name: tree.Name, known: Sequence[str]) -> None:
        others = [it for it in known if it != MAIN]
        lacking = "rows of its own" if name.text == MAIN else f"`{name.text}`"
        hint = suggestion("" if name.text == MAIN else name.text, others)
        self.report.error(name.span, f"`{site.name}` has no {lacking} here", hint)

    def port(self, site: Site, name: tree.Name) -> Port | None:
        """A tMap's only output needs no name."""
        outputs = [it for it in site.ports if it != REJECT]
        is_only = name.text == MAIN and len(outputs) == 1
        return site.ports.get(outputs[0] if is_only else name.text)

    def takes_bad_rows(self, site: Site, name: tree.Name) -> bool:
        """Watching a port must not save the job from the rows that would fail it."""
        outputs = [
            output.port
            for it in site.operators
            if isinstance(it, ops.Select)
            for output in it.outputs
        ]
        if name.text != REJECT or site.is_linked(REJECT):
            return True
        if site.node.kind != "tMap" and site.ports.get(REJECT) in outputs:
            return True
        message = f"nothing takes the rows of `{site.name}.reject`"
        hint = (
            "so a bad row fails the job: link the port, or write `expect exit_code = 1`"
        )
        self.report.error(name.span, message, hint)
        return False

    # given

    def given(self, clause: tree.Clause) -> None:
        self.marks(clause)
        if not (found := self.locate(clause)):
            return
        site, member = found
        is_middle = site.is_fed and treatment.only_moves_rows(site)
        if is_middle or isinstance(site.work, Fork):
            message = f"`{site.name}` is part of the job's own logic"
            hint = (
                "give an input, a child job, or a component that acts outside the job"
            )
            self.report.error(clause.target[0].span, message, hint)
            return
        self.case.script(site).is_given = True
        if clause.value:
            self.give(site, member, clause.value)
        elif member.text != MAIN:
            self.report.error(member.span, "this needs a value", "add `= ...`")

    def give(self, site: Site, member: tree.Name, value: tree.Node) -> None:
        script, name = self.case.script(site), member.text
        variables = _variables(site)
        ports = [] if treatment.sink_of(site) else site.node.row_ports
        own = ["exit_code"] if treatment.is_child_call(site) else ["error"]
        if name == "exit_code" and name in own:
            script.exit_code = self.exit_code(value)
        elif name in own:
            script.error = _plain(value, str, self.program)
        elif name in variables:

            script.variables[name] = typed(value, variables[name], site.plain_scope)
        elif name == MAIN and isinstance(site.work, Loop):
            schema = tuple(Column(*it) for it in variables.items())
            written = WrittenRows(value, schema, site.scope)
            names = [it.name for it in written.named_columns()]
            rows = written.values(written.named_columns(), {})
            script.passes = [dict(zip(names, row)) for row in rows]
        elif name in ports and not self.takes_bad_rows(site, member):
            return
        elif name in ports and name in site.ports:
            schema = site.ports[name].schema
            written = WrittenRows(value, schema, site.scope)
            script.rows[name] = written.values(schema, incoming_values(site, schema))
        else:
            ports = [it for it in ports if it in site.ports]
            self.refuse_member(site, member, [*ports, *own, *variables])

    def exit_code(self, node: tree.Node) -> int:
        code = _plain(node, int, self.program) or 0
        if code > 255:
            self.report.error(node.span, "this is no exit code", "give 0 to 255")
        return code

    # expect

    def expect(self, clause: tree.Clause) -> None:
        first, value = clause.target[0], clause.value
        if value is None:
            self.report.error(clause.span, "this needs a value", "add `= ...`")
        elif _label(clause) in _OUTCOMES and not isinstance(value, tree.Items):
            self.expect_outcome(clause, first, value)
        elif found := self.locate(clause, _OUTCOMES):
            self.expect_rows(clause, *found, value)

    def expect_outcome(
        self, clause: tree.Clause, name: tree.Name, value: tree.Node
    ) -> None:
        marks = self.marks(clause, *["contains"] * (name.text != "exit_code"))
        if name.text == "exit_code":
            if self.is_first("", "expectation", name.text, name.span):
                self.case.exit_code = self.exit_code(value)
        elif (text := _plain(value, str, self.program)) is not None:
            if text.startswith("\n") and value.span.text.endswith(('"""', "'''")):
                text = textwrap.dedent(text[1:])
            is_whole = name.text == "printed" and not marks
            text = text.removesuffix("\n")
            self.case.texts.append(ExpectedText(name.text, clause.span, text, is_whole))

    def expect_rows(
        self, clause: tree.Clause, site: Site, member: tree.Name, value: tree.Node
    ) -> None:
        script, label = self.case.script(site), _label(clause)
        is_ordered = not self.marks(clause, "unordered")
        sink, port = treatment.sink_of(site), self.port(site, member)
        port = sink.source if sink and member.text == MAIN else port
        if port is None and member.text == "calls":
            if treatment.runs(site) and not script.is_given:
                message = f"`{site.name}` runs in this test, so its calls are not noted"
                self.report.error(member.span, message, f"add `given {site.name}`")
                return
            options = treatment.call_values(site)
            schema = tuple(Column(k, it.type.or_none()) for k, it in options.items())
        elif member.text in site.node.row_ports and not self.takes_bad_rows(
            site, member
        ):
            return
        elif port:
            schema = port.schema
        else:
            self.refuse_member(site, member, [*site.ports, "calls"])
            return
        written = WrittenRows(value, schema, self.scope)
        compared = written.named_columns() or (schema if port else ())
        if port:
            script.watched[label] = port
        else:  # Only the options that are asked for are worked out.
            schema = compared
            script.calls[label] = tuple(options[it.name] for it in compared)
        names, chosen = (tuple(it.name for it in each) for each in (schema, compared))
        rows = written.values(compared, {})
        self.case.rows.append(
            ExpectedRows(label, clause.span, names, chosen, rows, is_ordered)
        )


def incoming_values(site: Site, schema: Schema) -> dict[str, Expr]:
    """The columns that a component can take from the row that it gets."""
    types = {it.name: str(it.type) for it in schema}
    incoming = site.source.schema if site.is_fed else ()
    kept = tuple(it for it in incoming if types.get(it.name) == str(it.type))
    return dict(zip((it.name for it in kept), passed_on(kept)))


def _variables(site: Site) -> dict[str, Type]:
    declared = {it.name: it.type for it in treatment.declaration_of(site).variables}
    return declared | {name: kind for name, (_, kind) in site.variables.items()}


def _is_expectation(entry: tree.Node) -> bool:
    return isinstance(entry, tree.Clause) and entry.verb.text == "expect"


def _label(clause: tree.Clause) -> str:
    return ".".join(it.text for it in clause.target)
