"""Groups components into flows, and flows into subjobs."""

from collections.abc import Callable, Collection, Mapping, Sequence

from tjc.analysis.gathering import Gathering
from tjc.analysis.graph import Edge, Graph, LinkKind, Node, ordered
from tjc.components.catchers import CATCHERS
from tjc.ir.jobs import Step, Trigger, Work

_FEEDS = (LinkKind.ROWS, LinkKind.LOOKUP)
_AFTER_SUBJOB = ("on_subjob_ok", "on_subjob_error")


class Layout:
    """Which flow each component is in, and what starts each flow."""

    def __init__(self, graph: Graph, row_order: Sequence[Node]) -> None:
        self.graph, self.report = graph, graph.report
        self.members: dict[Node, list[Node]] = {}  # By the flow's start, in row order.
        self.start: dict[Node, Node] = {}
        rank = {node: at for at, node in enumerate(row_order)}
        written = {node: at for at, node in enumerate(graph.nodes.values())}
        self.gathering = Gathering(graph)
        for node in graph.nodes.values():
            if node not in self.start:
                flow = sorted(self.connected(node), key=written.__getitem__)
                sources = [it for it in flow if not it.edges_in(*_FEEDS)] or flow
                start = next((it for it in sources if not _is_lookup(it)), sources[0])
                start = next((it for it in flow if it in self.gathering.loops), start)
                self.members[start] = sorted(flow, key=rank.__getitem__)
                self.start.update(dict.fromkeys(flow, start))
        self.members = dict(sorted(self.members.items(), key=lambda it: written[it[0]]))
        self.iterated_by: dict[Node, Edge] = {}
        self.triggered: set[Node] = set()
        self.controls = [edge for edge in graph.edges if edge.kind not in _FEEDS]
        self.controls += self.gathering.links(self.start)
        self.is_sound = self._check_links()

    def connected(self, node: Node, cut: Collection[Edge] = ()) -> set[Node]:
        """The components of its flow, if these links were not there."""
        found, pending = {node}, [node]
        while pending:
            current = pending.pop()
            for edge in current.incoming + current.outgoing:
                is_cut = edge in cut or edge in self.gathering.edges
                if edge.kind in _FEEDS and not is_cut:
                    pending += {edge.source, edge.target} - found
                    found |= {edge.source, edge.target}
        return found

    def loops_around(self, node: Node) -> set[Node]:
        """The components whose every pass may run it."""
        loops: set[Node] = set()
        seen, pending = set(), [(self.start[node], False)]
        while pending:
            start, is_after_subjob = place = pending.pop()
            if place in seen:
                continue
            seen.add(place)
            for edge in (it for it in self.controls if self.start[it.target] is start):
                is_pass = edge.kind is LinkKind.ITERATE
                if is_pass and not is_after_subjob and not self.follows_loop(start):
                    loops.add(edge.source)
                after = is_after_subjob if is_pass else edge.port in _AFTER_SUBJOB
                pending.append((self.start[edge.source], after))
        return loops

    def follows_loop(self, start: Node) -> bool:
        return start in self.gathering.loops or start.kind == "tIterateToFlow"

    def _check_links(self) -> bool:
        controls = self.controls
        for edge in controls:
            start = self.start[edge.target]
            is_fed = edge.target.edges_in(*_FEEDS) and edge.target is not start
            if is_fed and self.start[edge.source] is not start:
                message = f"`{edge.target.name}` is in the middle of a flow"
                self.report.error(
                    edge.span, message, f"link to its start, `{start.name}`"
                )
            elif start.kind in ("tPrejob", "tPostjob", *CATCHERS):
                message = f"nothing can start {start.kind}"
                self.report.error(
                    edge.span, message, "it runs by itself; remove the link"
                )
            elif edge.kind is LinkKind.TRIGGER:
                self.triggered.add(start)
            elif first := self.iterated_by.get(start):
                message, hint = (
                    f"`{start.name}` is iterated twice",
                    "call a child job from each",
                )
                self.report.error(
                    edge.span, message, hint, (first.span, "first from here")
                )
            else:
                self.iterated_by[start] = edge
        for start in filter(self.triggered.__contains__, self.iterated_by):
            message = f"`{start.name}` is both iterated and triggered"
            self.report.error(
                self.iterated_by[start].span, message, "trigger the loop instead"
            )
        links = [
            (self.start[e.source].name, self.start[e.target].name, e) for e in controls
        ]
        return (
            ordered([start.name for start in self.members], links, self.report)
            is not None
        )

    def subjobs(
        self,
        work: Callable[[list[Node]], Work],
        details: Callable[[Step], Step],
        triggers: Mapping[Edge, Trigger],
    ) -> dict[str, Step]:
        leaving: dict[Node, list[Edge]] = {start: [] for start in self.members}
        for edge in self.controls:
            leaving[self.start[edge.source]].append(edge)

        def step(start: Node) -> Step:
            made = Step(
                start.name,
                tuple(node.name for node in self.members[start]),
                work(self.members[start]),
                tuple(
                    (edge.source.name, step(self.start[edge.target]))
                    for edge in leaving[start]
                    if edge.kind is LinkKind.ITERATE
                ),
                tuple(triggers[edge] for edge in leaving[start] if edge in triggers),
            )
            return details(made)

        return {
            start.name: step(start)
            for start in self.members
            if start not in self.iterated_by
        }

    def untriggered(self) -> list[Node]:
        return [
            s
            for s in self.members
            if s not in self.triggered and s not in self.iterated_by
        ]


def _is_lookup(source: Node) -> bool:
    """Whether its rows end up as a lookup for the rows of another source."""
    pending, feeds_lookup = [source], False
    seen = {source}
    while pending:
        for edge in pending.pop().outgoing:
            feeds_lookup |= edge.kind is LinkKind.LOOKUP
            if edge.kind is LinkKind.ROWS and edge.target not in seen:
                seen.add(edge.target)
                pending.append(edge.target)
    joins_itself = any(
        edge.source in seen for node in seen for edge in node.edges_in(LinkKind.LOOKUP)
    )
    return feeds_lookup and not joins_itself
