"""A job's components and the links between them, before any has a type."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from tjc.analysis.joblet_ends import INPUT, JOBLET_ENDS
from tjc.analysis.joblet_uses import START, Use
from tjc.analysis.todos import TODO_COMPONENT, report_todo
from tjc.components import COMPONENTS, REPLACED
from tjc.components.declaration import Declaration, Input
from tjc.components.joining import LOOKUP
from tjc.diagnostics import Report, closest, suggestion
from tjc.ir.operators import MAIN, REJECT
from tjc.source import Span
from tjc.syntax import tree

SUCCESS_PORTS = ("on_component_ok", "run_if", "on_subjob_ok")
ERROR_PORTS = ("on_component_error", "on_subjob_error")
ITERATE = "iterate"
_VENDORS = r"(?i)^t(mysql|postgresql|mssql|oracle|sqlite|jdbc)"
RESERVED_NAMES = ("row", "context", "globalMap")


class LinkKind(Enum):
    ROWS = auto()
    LOOKUP = auto()
    ITERATE = auto()
    TRIGGER = auto()


@dataclass(eq=False)
class Node:
    name: str
    syntax: tree.Component
    span: Span
    declaration: Declaration | None
    incoming: list[Edge] = field(default_factory=list)
    outgoing: list[Edge] = field(default_factory=list)
    # A link that touches it has an error, so a missing link is not one more.
    doubtful: bool = False

    @property
    def kind(self) -> str:
        return self.syntax.kind.text

    @property
    def is_broken_use(self) -> bool:
        return isinstance(self.syntax, tree.BrokenUse)

    @property
    def row_ports(self) -> list[str]:
        if self.syntax.block is None:
            return list(self.declaration.ports) if self.declaration else []
        outputs = [
            entry for entry in self.syntax.block if isinstance(entry, tree.Output)
        ]
        return [
            *(output.name.text if output.name else MAIN for output in outputs),
            REJECT,
        ]

    @property
    def row_links(self) -> list[Edge]:
        return self.edges_in(LinkKind.ROWS)

    @property
    def lookup_links(self) -> list[Edge]:
        return self.edges_in(LinkKind.LOOKUP)

    def option(self, name: str) -> tree.Node | None:
        """An option as written, for those that shape the graph."""
        given = self.syntax.arguments
        return next(
            (it.value for it in given if it.name and it.name.text == name), None
        )

    def edges_in(self, *kinds: LinkKind) -> list[Edge]:
        return [edge for edge in self.incoming if edge.kind in kinds]


@dataclass(frozen=True, eq=False)
class Edge:
    source: Node
    port: str
    target: Node
    kind: LinkKind
    stop: tree.Stop  # Where the source is written.

    @property
    def span(self) -> Span:
        return self.stop.port.span if self.stop.port else self.stop.span


class Graph:
    def __init__(
        self,
        chains: Sequence[tree.Chain],
        report: Report,
        may_be_skipped: Callable[[str], bool],
    ) -> None:
        self.report, self.may_be_skipped = report, may_be_skipped
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.uses: dict[str, Use] = {}  # Of joblets, whose components are nodes.
        self.defined: dict[tree.Stop, Node | Use] = {}
        self._define(_with_joblets(definitions(chains)))
        bodies = [chain for use in self.uses.values() for chain in use.syntax.body]
        for chain in sorted([*bodies, *chains], key=lambda it: it.span.order):
            self._link_chain(chain)
        for stop, node in self.defined.items():
            for join in _joins(stop):
                self._link(join.source, node, stop, is_lookup=True)
            if isinstance(node, Node) and (lookup := self._lookup_option(node)):
                self._link(lookup, node, stop, is_lookup=True)
        for node in self.nodes.values():
            self._check_inputs(node)
        for use in self.uses.values():
            self._check_ends(use)

    def _define(self, stops: list[tree.Stop]) -> None:
        labels = {stop.label.text for stop in stops if stop.label}
        counts: Counter[str] = Counter()
        for stop in stops:
            assert stop.component
            kind = stop.component.kind.text
            name = stop.label.text if stop.label else ""
            first = self._named(name)
            if stop.label and first:
                first.doubtful = True
                self.report.twice(stop.label.span, "component", name, first.span)
            elif stop.label and name in RESERVED_NAMES:
                self.report.error(
                    stop.label.span, f"`{name}` is reserved", "choose another name"
                )
            while not name or self._named(name) or (not stop.label and name in labels):
                counts[kind] += 1
                name = f"{kind}_{counts[kind]}"
            span = Span(stop.span.file, stop.span.start, stop.component.span.end)
            if isinstance(stop.component, tree.JobletUse):
                use = Use(name, stop.component, span, self.report)
                self.uses[name] = self.defined[stop] = use
            else:
                declaration = self._declaration(stop.component)
                node = Node(name, stop.component, span, declaration)
                self.nodes[name] = self.defined[stop] = node
            self.defined[stop].doubtful = first is not None

    def _lookup_option(self, node: Node) -> tree.Stop | None:
        """The source of a lookup that an option names, as in `tJoin(lookup=rates)`."""
        if not node.declaration or LOOKUP not in node.declaration.options:
            return None
        match value := node.option(LOOKUP.name):
            case tree.Name():
                return tree.Stop(value.span, value, None, None)
            case tree.Attribute(owner=tree.Name() as owner, name=name):
                return tree.Stop(
                    value.span, owner, None, tree.Port(name.span, name, ())
                )
            case tree.Node():
                hint = "define it in a statement of its own, and give its name"
                self.report.error(value.span, "expected a component or a port", hint)
        return None

    def _named(self, name: str) -> Node | Use | None:
        return self.nodes.get(name) or self.uses.get(name)

    def _declaration(self, component: tree.Component) -> Declaration | None:
        kind = component.kind
        found = COMPONENTS.get(kind.text) or JOBLET_ENDS.get(kind.text)
        if isinstance(component, tree.BrokenUse):
            return None
        if kind.text == TODO_COMPONENT:
            report_todo(kind.span, component.arguments, self.report)
        elif not found:
            self._refuse_kind(kind)
        elif kind.text == "tMap" and component.block is None:
            self.report.error(
                kind.span, "tMap takes a block", "write `tMap { output { row.* } }`"
            )
        elif kind.text != "tMap" and component.block is not None:
            self.report.error(
                kind.span, "only tMap has a block", f"write `{kind.text}(...)`"
            )
        else:
            return found
        return None

    def _refuse_kind(self, kind: tree.Name) -> None:
        if self.may_be_skipped(f"joblet {kind.text}"):
            return
        # The names are so alike that only a near match means anything.
        generic = re.sub(_VENDORS, "tDB", kind.text)
        meant = closest(generic, COMPONENTS, likeness=0.8)
        hint = "see the component reference; `tPython` can do what no component does"
        hint = REPLACED.get(kind.text, f"did you mean `{meant}`?" if meant else hint)
        self.report.error(kind.span, f"unknown component `{kind.text}`", hint)

    def find(self, stop: tree.Stop) -> Node | Use | None:
        if stop.component or not stop.label:
            return self.defined[stop]
        name = stop.label.text
        if found := self._named(name):
            return found
        if name in COMPONENTS:
            self.report.error(
                stop.label.span, f"`{name}` needs brackets", f"write `{name}()`"
            )
        elif not self.may_be_skipped(name):
            known: dict[str, Node | Use] = {**self.uses, **self.nodes}
            self.report.unknown(stop.label.span, "component", name, known)
            if meant := closest(name, known):
                known[meant].doubtful = True
        return None

    def _link_chain(self, chain: tree.Chain) -> None:
        last = chain.stops[0]
        for stop in chain.stops[1:]:
            target = self.find(stop)
            if stop is chain.stops[-1] and self._refuse_input(stop, target):
                self._link(last, None, stop)
                return
            self._link(last, target, stop)
            is_input = isinstance(target, Use) and target.names_input(stop)
            last = replace(stop, component=None, port=None) if is_input else stop
        if last.port:
            source = self.find(last)
            if source:
                source.doubtful = True
            if not isinstance(source, Node) or not source.is_broken_use:
                self.report.error(
                    last.port.span, "this link leads nowhere", "add `-> target`"
                )
        elif len(chain.stops) == 1 and not last.component and self.find(last):
            self.report.error(
                last.span, "this statement does nothing", "link it with `->`"
            )

    def _refuse_input(self, end: tree.Stop, target: Node | Use | None) -> bool:
        """Whether a chain ends at what is no port of a joblet."""
        if not isinstance(target, Use) or not end.port or not target.syntax.inputs:
            return False
        name, use = end.port.name, target.syntax
        if name.text in (*use.inputs, *use.outputs, *use.triggers):
            return False
        target.doubtful = True
        self.report.unknown(name.span, "input", name.text, use.inputs)
        return True

    def _link(
        self,
        stop: tree.Stop,
        target: Node | Use | None,
        arrival: tree.Stop,
        is_lookup: bool = False,
    ) -> None:
        source = self.find(stop)
        edges = [
            Edge(start, port, end, kind, stop)
            for start, port, kind in self._sources(source, stop, is_lookup)
            for end in self._targets(target, arrival, kind)
        ]
        for edge in edges:
            edge.source.outgoing.append(edge)
            edge.target.incoming.append(edge)
        self.edges += edges
        for node in () if edges else filter(None, (source, target)):
            node.doubtful = True

    def _sources(
        self, source: Node | Use | None, stop: tree.Stop, is_lookup: bool
    ) -> list[tuple[Node, str, LinkKind]]:
        if not isinstance(source, Use):
            if source and source.declaration:
                found = self._port(source, stop, is_lookup)
                return [(source, *found)] if found else []
            return []
        port = stop.port.name.text if stop.port else MAIN
        if stop.port and port in source.syntax.triggers and not is_lookup:
            names, kind = source.trigger(port, stop.port.span), LinkKind.TRIGGER
        else:
            names, port = source.output(stop), MAIN
            kind = LinkKind.LOOKUP if is_lookup else LinkKind.ROWS
        return [(self.nodes[name], port, kind) for name in names]

    def _targets(
        self, target: Node | Use | None, stop: tree.Stop, kind: LinkKind
    ) -> list[Node]:
        if not isinstance(target, Use):
            return [target] if target else []
        if kind is LinkKind.ROWS or target.names_input(stop):
            return [self.nodes[name] for name in target.input(stop)]
        starts = target.trigger(START, stop.span)
        last = target.syntax.triggers["on_subjob_ok"]
        if kind is LinkKind.ITERATE and starts and starts != last:
            self.report.warning(
                stop.span,
                f"the `.on_subjob_ok` links in `{target.name}` run once, after the loop",
                "to run them on every pass, make them `.on_component_ok`",
            )
        return [self.nodes[name] for name in starts]

    def _port(
        self, source: Node, stop: tree.Stop, is_lookup: bool
    ) -> tuple[str, LinkKind] | None:
        assert source.declaration
        rows = source.row_ports
        controls = [*source.declaration.controls, *SUCCESS_PORTS, *ERROR_PORTS]
        name = stop.port.name.text if stop.port else MAIN
        if not stop.port and source.syntax.block is not None and len(rows) == 2:
            name = rows[0]
        if name in rows:
            if stop.port and stop.port.arguments:
                self.report.error(
                    stop.port.span, "a row link has no options", "remove them"
                )
            return name, LinkKind.LOOKUP if is_lookup else LinkKind.ROWS
        if name in controls and not is_lookup:
            return name, LinkKind.ITERATE if name == ITERATE else LinkKind.TRIGGER
        ports = [
            port for port in rows + ([] if is_lookup else controls) if port != MAIN
        ]
        if stop.port:
            hint = suggestion(name, ports)
            if name == ITERATE and rows:
                hint = "to iterate over rows, send them to tFlowToIterate()"
            self.report.error(
                stop.port.name.span, f"`{source.name}` has no port `{name}`", hint
            )
        elif len(rows) != 1 or source.syntax.block is None:
            hint = "name a port: " + ", ".join(f"`.{port}`" for port in ports[:5])
            hint = hint if ports else "join a component that gives rows"
            self.report.error(stop.span, f"`{source.name}` has no main row link", hint)
        return None

    def _check_inputs(self, node: Node) -> None:
        if not node.declaration:
            return
        fed, takes = node.edges_in(LinkKind.ROWS), node.declaration.input
        complain = partial(self.report.error, node.syntax.kind.span)
        if fed and takes is Input.NONE:
            hint = "link it with a trigger, such as `.on_subjob_ok`"
            if node.declaration.name == "tPython":
                hint = f"use tPythonRow, or {hint}"
            complain(
                f"`{node.name}` takes no rows",
                hint,
                (fed[0].span, "they come from here"),
            )
        elif len(fed) > 1 and node.kind != "tUnite":
            hint = (
                "a component takes one row link; a tMap joins others, tUnite adds them"
            )
            related = ((edge.span, "rows come from here") for edge in fed)
            complain(f"`{node.name}` has more than one row input", hint, *related)
        elif node.kind == INPUT:
            return  # Its caller answers for it.
        elif not fed and takes is Input.REQUIRED and not self.is_doubtful(node):
            complain(
                f"`{node.name}` gets no rows", f"add a link: `source -> {node.name}`"
            )

    def _check_ends(self, use: Use) -> None:
        if self.is_doubtful(use):
            return
        span, inputs = use.syntax.kind.span, use.syntax.inputs
        for port, (name,) in inputs.items():
            link = (
                use.name if port == MAIN or len(inputs) == 1 else f"{use.name}.{port}"
            )
            if not self.nodes[name].edges_in(LinkKind.ROWS):
                hint = f"add a link: `source -> {link}`"
                self.report.error(span, f"`{link}` gets no rows", hint)
        for port, (name,) in use.syntax.outputs.items():
            node, link = self.nodes[name], use.name + f".{port}" * (port != MAIN)
            if not node.outgoing and any(it.port != MAIN for it in node.incoming):
                hint = f"add `{link} -> ...`"
                self.report.warning(span, f"the rows of `{link}` go nowhere", hint)

    def is_doubtful(self, node: Node | Use) -> bool:
        return node.doubtful or self.may_be_skipped(node.name)

    def in_row_order(self) -> list[Node] | None:
        """Each component after those that feed it, or None if they form a cycle."""
        feeds = [
            edge for edge in self.edges if edge.kind in (LinkKind.ROWS, LinkKind.LOOKUP)
        ]
        order = ordered(
            list(self.nodes),
            [(e.source.name, e.target.name, e) for e in feeds],
            self.report,
        )
        return None if order is None else [self.nodes[name] for name in order]


def ordered(
    names: list[str], links: Sequence[tuple[str, str, Edge]], report: Report
) -> list[str] | None:
    """The names, each after those that link to it; a cycle is reported."""
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(names, ()))
    for before, after, _ in links:
        sorter.add(after, before)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        cycle = error.args[1]
        pairs = set(pairwise(cycle))
        *others, last = [
            edge for before, after, edge in links if (before, after) in pairs
        ]
        report.error(
            last.span,
            f"these links form a cycle: {' -> '.join(cycle)}",
            "remove one; to repeat work, use tLoop",
            *((edge.span, "part of the cycle") for edge in others[:3]),
        )
        return None


def definitions(chains: Sequence[tree.Chain]) -> list[tree.Stop]:
    """The places where components are defined, in the order written."""
    stops = [stop for chain in chains for stop in chain.stops]
    return [it for stop in stops for it in _with_lookups(stop) if it.component]


def _with_joblets(stops: list[tree.Stop]) -> list[tree.Stop]:
    found = []
    for stop in stops:
        found.append(stop)
        if isinstance(stop.component, tree.JobletUse):
            found += _with_joblets(definitions(stop.component.body))
    return found


def _joins(stop: tree.Stop) -> list[tree.Join]:
    block = stop.component.block if stop.component else None
    return [entry for entry in block or () if isinstance(entry, tree.Join)]


def _with_lookups(stop: tree.Stop) -> list[tree.Stop]:
    return [
        stop,
        *(inner for join in _joins(stop) for inner in _with_lookups(join.source)),
    ]
