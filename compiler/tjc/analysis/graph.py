"""A job's components and the links between them, before any has a type."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from tjc.components import COMPONENTS, PLANNED, REPLACED
from tjc.components.declaration import Declaration, Input
from tjc.diagnostics import Report, closest, suggestion
from tjc.ir.operators import MAIN, REJECT
from tjc.source import Span
from tjc.syntax import tree

SUCCESS_PORTS = ("on_component_ok", "run_if", "on_subjob_ok")
ERROR_PORTS = ("on_component_error", "on_subjob_error")
FORK_PORTS = ("parallelize", "synchronize")
ITERATE = "iterate"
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
    incoming: "list[Edge]" = field(default_factory=list)
    outgoing: "list[Edge]" = field(default_factory=list)
    # A link that touches it has an error, so a missing link is not one more.
    doubtful: bool = False

    @property
    def kind(self) -> str:
        return self.syntax.kind.text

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

    def edges_in(self, *kinds: LinkKind) -> "list[Edge]":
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
        self._defined: dict[tree.Stop, Node] = {}
        self._define(definitions(chains))
        for chain in chains:
            self._link_chain(chain)
        for stop, node in self._defined.items():
            for join in _joins(stop):
                self._link(join.source, node, is_lookup=True)
        for node in self.nodes.values():
            self._check_inputs(node)

    def _define(self, stops: list[tree.Stop]) -> None:
        labels = {stop.label.text for stop in stops if stop.label}
        counts: Counter[str] = Counter()
        for stop in stops:
            assert stop.component
            kind = stop.component.kind.text
            name = stop.label.text if stop.label else ""
            is_doubled = name in self.nodes
            if stop.label and is_doubled:
                self.nodes[name].doubtful = True
                self.report.twice(
                    stop.label.span, "component", name, self.nodes[name].span
                )
            elif stop.label and name in RESERVED_NAMES:
                self.report.error(
                    stop.label.span, f"`{name}` is reserved", "choose another name"
                )
            while not name or name in self.nodes or (not stop.label and name in labels):
                counts[kind] += 1
                name = f"{kind}_{counts[kind]}"
            span = Span(stop.span.file, stop.span.start, stop.component.span.end)
            node = Node(name, stop.component, span, self._declaration(stop.component))
            node.doubtful = is_doubled
            self.nodes[name] = self._defined[stop] = node

    def _declaration(self, component: tree.Component) -> Declaration | None:
        kind = component.kind
        if kind.text not in COMPONENTS:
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
            return COMPONENTS[kind.text]
        return None

    def _refuse_kind(self, kind: tree.Name) -> None:
        for prefix, meanwhile in PLANNED.items():
            if kind.text.startswith(prefix):
                self.report.unsupported(kind.span, f"`{kind.text}`", meanwhile)
                return
        if self.may_be_skipped(f"joblet {kind.text}"):
            return
        # The names are so alike that only a near match means anything.
        meant = closest(kind.text, COMPONENTS, likeness=0.8)
        hint = "see the component reference; `tPython` can do what no component does"
        hint = REPLACED.get(kind.text, f"did you mean `{meant}`?" if meant else hint)
        self.report.error(kind.span, f"unknown component `{kind.text}`", hint)

    def find(self, stop: tree.Stop) -> Node | None:
        if stop.component or not stop.label:
            return self._defined[stop]
        name = stop.label.text
        if name in COMPONENTS and name not in self.nodes:
            self.report.error(
                stop.label.span, f"`{name}` needs brackets", f"write `{name}()`"
            )
        elif name not in self.nodes and not self.may_be_skipped(name):
            self.report.unknown(stop.label.span, "component", name, self.nodes)
            if meant := closest(name, self.nodes):
                self.nodes[meant].doubtful = True
        return self.nodes.get(name)

    def _link_chain(self, chain: tree.Chain) -> None:
        for stop, following in pairwise(chain.stops):
            self._link(stop, self.find(following))
        last = chain.stops[-1]
        if last.port:
            if source := self.find(last):
                source.doubtful = True
            self.report.error(
                last.port.span, "this link leads nowhere", "add `-> target`"
            )
        elif len(chain.stops) == 1 and not last.component and self.find(last):
            self.report.error(
                last.span, "this statement does nothing", "link it with `->`"
            )

    def _link(
        self, stop: tree.Stop, target: Node | None, is_lookup: bool = False
    ) -> None:
        source = self.find(stop)
        found = source and source.declaration and self._port(source, stop, is_lookup)
        if source and target and found:
            edge = Edge(source, found[0], target, found[1], stop)
            source.outgoing.append(edge)
            target.incoming.append(edge)
            self.edges.append(edge)
        else:
            for node in filter(None, (source, target)):
                node.doubtful = True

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
        elif len(fed) > 1:
            hint = "a component takes one row link; a tMap can join others to it"
            related = ((edge.span, "rows come from here") for edge in fed)
            complain(f"`{node.name}` has more than one row input", hint, *related)
        elif not fed and takes is Input.REQUIRED and not self.is_doubtful(node):
            complain(
                f"`{node.name}` gets no rows", f"add a link: `source -> {node.name}`"
            )

    def is_doubtful(self, node: Node) -> bool:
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


def _joins(stop: tree.Stop) -> list[tree.Join]:
    block = stop.component.block if stop.component else None
    return [entry for entry in block or () if isinstance(entry, tree.Join)]


def _with_lookups(stop: tree.Stop) -> list[tree.Stop]:
    return [
        stop,
        *(inner for join in _joins(stop) for inner in _with_lookups(join.source)),
    ]
