"""Puts a copy of a joblet in each place where it is used.

A joblet is first checked by itself, once. So an error in a copy comes from that use.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tjc.analysis.declarations import entries_of, type_of
from tjc.analysis.graph import RESERVED_NAMES, definitions
from tjc.analysis.joblet_checker import JobletChecker
from tjc.analysis.joblet_copy import Budget, Copier, TooLarge
from tjc.analysis.joblet_ends import INPUT, JOBLET_ENDS, OUTPUT
from tjc.analysis.joblet_ports import Ports, row_ports, trigger_ports
from tjc.analysis.site import named_options
from tjc.components import COMPONENTS
from tjc.components.declaration import REQUIRED, Option
from tjc.diagnostics import closest
from tjc.syntax import tree
lazy from tjc.analysis.program import Namespace

MOST_COMPONENTS = 2_000
DEEPEST_JOBLET = 20


@dataclass(frozen=True)
class Template:
    """A sound joblet, with the joblets that it uses already expanded."""

    options: Sequence[tree.Entry]
    statements: Sequence[tree.Statement]
    labels: dict[tree.Stop, str]  # Of every component and use, named or not.
    inputs: Ports
    outputs: Ports
    triggers: Ports
    depth: int


class Joblets:
    """The joblets of a program."""

    def __init__(self) -> None:
        self.templates: dict[tree.Joblet, Template | None] = {}

    def template(
        self, joblet: tree.Joblet, home: Namespace, path: Sequence[tree.Joblet] = ()
    ) -> Template | None:
        """None if the joblet has an error. `path` holds the joblets that it is inside."""
        if joblet not in self.templates:
            errors = home.report.errors
            self._check(joblet, home, path)
            if home.report.errors > errors or home.skipped_in(joblet):
                self.templates[joblet] = None
        return self.templates.setdefault(joblet, None)

    def _check(
        self, joblet: tree.Joblet, home: Namespace, path: Sequence[tree.Joblet]
    ) -> None:
        name, report = joblet.name, home.report
        errors = report.errors
        if name.text in COMPONENTS or name.text in JOBLET_ENDS:
            report.error(
                name.span, f"`{name.text}` is a component", "rename the joblet"
            )
        elif not name.text.isidentifier():
            hint = "use letters, digits and `_`"
            report.error(name.span, "this cannot name a joblet", hint)
        options = _options(joblet, home)
        expansion = Expansion(joblet, home, (*path, joblet))
        statements = expansion.statements()
        if statements is None:
            return
        names = {option.name.text: option.name for option in options}
        as_job = tree.Job(joblet.span, name, (), statements)
        checker = JobletChecker(as_job, home, names)
        graph, layout = checker.graph, checker.layout
        for text in names.keys() & {*graph.nodes, *graph.uses, *RESERVED_NAMES}:
            message = f"the name `{text}` is taken"
            report.error(names[text].span, message, "choose another")
        own = definitions(_chains(statements))
        inputs, outputs = (row_ports(own, kind, layout) for kind in (INPUT, OUTPUT))
        for (inner,) in inputs.values():
            for edge in graph.nodes[inner].incoming:
                message = "only the joblet's caller can link to its input"
                report.error(edge.span, message, "remove the link")
        # A child job that it calls may use it, so it is ready before those are checked.
        is_sound = expansion.is_sound and layout.is_sound and report.errors == errors
        if is_sound and not home.skipped_in(joblet):
            self.templates[joblet] = Template(
                options,
                statements,
                {stop: it.name for stop, it in graph.defined.items()},
                inputs,
                outputs,
                trigger_ports(layout),
                expansion.depth + 1,
            )
        checker.check()
        report.forget_warnings(joblet.span)  # They are given for each use.


def _options(joblet: tree.Joblet, home: Namespace) -> list[tree.Entry]:
    entries = entries_of(joblet.options, "option", home.report)
    for entry in entries:
        if entry.type is None or entry.annotations:
            hint = f"write `{entry.name.text}: str`, and `= value` for a default"
            home.report.error(entry.span, "an option has a name and a type", hint)
        else:
            type_of(entry.type, home.report, secrets=True)
    return entries


def _chains(statements: Sequence[tree.Statement]) -> list[tree.Chain]:
    return [it for it in statements if isinstance(it, tree.Chain)]


class Expansion:
    """Expands the uses in one job or joblet."""

    def __init__(
        self,
        owner: tree.Job | tree.Joblet,
        namespace: Namespace,
        path: Sequence[tree.Joblet] = (),
    ) -> None:
        self.owner, self.namespace, self.path = owner, namespace, path
        self.report, self.joblets = namespace.report, namespace.joblets
        stops = definitions(_chains(owner.statements))
        self.taken = {stop.label.text for stop in stops if stop.label}
        self.size, self.depth, self.budget = len(stops), 0, Budget()
        self.is_sound = True
        self.counts: Counter[str] = Counter()
        self.declarations: dict[tree.Statement, None] = {}

    def statements(self) -> tuple[tree.Statement, ...] | None:
        """None if there would be too many."""
        owner = self.owner
        what = "job" if isinstance(owner, tree.Job) else "joblet"
        try:
            own = [
                (
                    replace(it, stops=tuple(map(self._stop, it.stops)))
                    if isinstance(it, tree.Chain)
                    else it
                )
                for it in owner.statements
            ]
        except TooLarge:
            message = f"this {what} is too large with its joblets expanded"
        else:
            if self.size <= MOST_COMPONENTS:
                return (*own, *self.declarations)
            message = f"this {what} has {self.size:,} components; the most is {MOST_COMPONENTS:,}"
        self.report.error(owner.name.span, message, "move some to a child job")
        return None

    def _stop(self, stop: tree.Stop) -> tree.Stop:
        component = stop.component
        if component is None:
            return stop
        kind = component.kind
        if kind.text in self.joblets and kind.text not in COMPONENTS:
            if template := self._template(component):
                return self._use(stop, component, template)
        elif not self._is_refused(kind):
            if component.block is None:
                return stop
            block = tuple(
                (
                    replace(it, source=self._stop(it.source))
                    if isinstance(it, tree.Join)
                    else it
                )
                for it in component.block
            )
            return replace(stop, component=replace(component, block=block))
        self.is_sound = False
        broken = tree.BrokenUse(component.span, kind, (), component.block)
        return replace(stop, component=broken)

    def _is_refused(self, kind: tree.Name) -> bool:
        """For what names no joblet: whether there is no more to say of it."""
        if kind.text in JOBLET_ENDS and not self.path:
            hint = "a job takes values by its context, and gives rows by tBufferOutput"
            self.report.error(kind.span, f"{kind.text} belongs in a joblet", hint)
            return True
        if kind.text in COMPONENTS or kind.text in JOBLET_ENDS:
            return False
        if (tree.Job, kind.text) in self.namespace.definitions:
            hint = f"call it with `tRunJob(job={kind.text})`, or make it a joblet"
            self.report.error(kind.span, f"`{kind.text}` is a job", hint)
            return True
        if meant := closest(kind.text, [*self.joblets, *JOBLET_ENDS], likeness=0.8):
            hint = f"did you mean `{meant}`?"
            self.report.error(kind.span, f"unknown component `{kind.text}`", hint)
            return True
        return self.namespace.is_incomplete and not kind.text.startswith("t")

    def _template(self, component: tree.Component) -> Template | None:
        kind, namespace = component.kind, self.namespace
        joblet = self.joblets[kind.text]
        if component.block is not None:
            hint = f"write `{kind.text}(...)`"
            self.report.error(kind.span, "only tMap has a block", hint)
            return None
        if joblet in self.path:
            cycle = [*self.path[self.path.index(joblet) :], joblet]
            names = " -> ".join(it.name.text for it in cycle)
            message = f"these joblets use each other in a cycle: {names}"
            self.report.error(kind.span, message, "to repeat work, use tLoop")
            return None
        if len(self.path) < DEEPEST_JOBLET:
            home = namespace.program.namespace(namespace.homes[joblet])
            template = namespace.program.joblets.template(joblet, home, self.path)
            if not template or not self.path or template.depth < DEEPEST_JOBLET:
                return template
        message = f"joblets are nested more than {DEEPEST_JOBLET} deep"
        self.report.error(kind.span, message, "use them in turn from one job")
        return None

    def _use(
        self, stop: tree.Stop, component: tree.Component, template: Template
    ) -> tree.Stop:
        self.size += len(template.labels)
        self.depth = max(self.depth, template.depth)
        if self.size > MOST_COMPONENTS:
            return stop
        kind = component.kind
        label = stop.label or tree.Name(kind.span, self._numbered(kind.text))
        names = {
            it: self._fresh(f"{label.text}_{it}") for it in template.labels.values()
        }
        routines = self.namespace.routines
        copier = Copier(kind.span, template.labels, names, routines, self.budget)
        copier.options = self._option_values(component, template, copier)
        for statement in template.statements:
            if not isinstance(statement, tree.Chain):
                self.declarations[statement] = None
        use = tree.JobletUse(
            component.span,
            kind,
            (),
            None,
            copier.copy(tuple(_chains(template.statements))),
            tuple(copier.options.values()),
            copier.ports(template.inputs),
            copier.ports(template.outputs),
            copier.ports(template.triggers),
        )
        return replace(stop, label=label, component=use)

    def _option_values(
        self, component: tree.Component, template: Template, copier: Copier
    ) -> dict[str, tree.OptionValue]:
        declared = [
            Option(
                it.name.text,
                "",
                it.value or REQUIRED,
                f"It is declared `{it.span.text}`.",
            )
            for it in template.options
        ]
        given = named_options(
            component.arguments, declared, component.kind, self.report
        )
        values = {}
        for entry in template.options:
            assert entry.type
            name = entry.name.text
            value = (
                given.get(name) or copier.copy(entry.value) or tree.Invalid(entry.span)
            )
            # With no text, it is not taken for one of the caller's names.
            values[name] = tree.OptionValue(value.span, "", entry.type, value)
        return values

    def _numbered(self, kind: str) -> str:
        self.counts[kind] += 1
        return self._fresh(f"{kind}_{self.counts[kind]}")

    def _fresh(self, wish: str) -> str:
        name, number = wish, 1
        while name in self.taken:
            number += 1
            name = f"{wish}_{number}"
        self.taken.add(name)
        return name
