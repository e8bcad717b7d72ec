"""Finds the links on which a tUnite gathers the rows of all the passes of a loop."""

from collections.abc import Iterator, Mapping

from tjc.analysis.graph import ITERATE, SUCCESS_PORTS, Edge, Graph, LinkKind, Node
from tjc.syntax import tree

_PASS_PORTS = [port for port in SUCCESS_PORTS if port != "on_subjob_ok"]


class Gathering:
    """Such a link ends one flow; its tUnite starts another, which follows the loop."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.report = graph, graph.report
        self.edges: dict[Edge, None] = {}
        self.loops: dict[Node, Edge] = {}  # The iterate link, by the tUnite.
        self._around: dict[Node, list[Edge]] = {}
        for node in graph.nodes.values():
            if node.kind == "tUnite":
                self.around(node)

    def around(self, node: Node) -> list[Edge]:
        """The iterate links that repeat the rows of a component, outermost first."""
        if node not in self._around:
            self._around[node] = []  # The links may form a cycle.
            fed = node.edges_in(LinkKind.ROWS, LinkKind.LOOKUP)
            found = [self.around(edge.source) for edge in fed]
            for edge in node.edges_in(LinkKind.ITERATE):
                own = [] if node.kind == "tIterateToFlow" else [edge]
                found.append(self.around(edge.source) + own)
            if node.kind == "tUnite":
                found = self._gather(node, dict(zip(fed, found)))
            self._around[node] = max(found, key=len, default=[])
        return self._around[node]

    def _gather(self, node: Node, inputs: dict[Edge, list[Edge]]) -> list[list[Edge]]:
        """Gives the links that are still around each input's rows."""
        loop = self._chosen_loop(node, list(inputs.values()))
        left = []
        for edge, links in inputs.items():
            sources = [it.source for it in links]
            at = sources.index(loop) if loop in sources else len(links)
            if links[at:]:
                self.edges[edge] = None
                self.loops.setdefault(node, links[at])
                self._refuse_parallel(node, links[at:])
            left.append(links[:at])
        return left

    def _chosen_loop(self, node: Node, inputs: list[list[Edge]]) -> Node | None:
        given, span = node.option("gather"), node.syntax.kind.span
        loops = {it.source.name: it.source for links in inputs for it in links}
        outermost = list(dict.fromkeys(links[0].source for links in inputs if links))
        match given:
            case tree.Constant(value=False):
                return None
            case tree.Name(text=name) if name in loops:
                return loops[name]
            case None if loops and inputs[1:]:
                self.report.error(
                    span,
                    f"a loop repeats rows that `{node.name}` gets",
                    "say gather=True to unite all its passes, "
                    "or gather=False to unite the inputs on each pass",
                )
            case None | tree.Constant(value=True) if outermost[1:]:
                self.report.error(
                    span,
                    f"`{node.name}` cannot gather from two loops",
                    "end each in tHashOutput(append=True), and unite two tHashInputs",
                )
            case None | tree.Constant(value=True) if loops:
                return outermost[0]
            case tree.Node() if not self.graph.is_doubtful(node):
                hint = f"give True, False or one of: {', '.join(loops)}"
                self.report.error(
                    given.span,
                    "this is no loop that repeats its rows",
                    (
                        hint
                        if loops
                        else "no `.iterate` leads to its inputs; remove `gather`"
                    ),
                )
        return None

    def _refuse_parallel(self, node: Node, links: list[Edge]) -> None:
        for link in links:
            if link.stop.port and link.stop.port.arguments:
                message = f"`{node.name}` cannot gather from parallel iterations"
                self.report.error(link.span, message, "use tHashOutput(append=True)")

    def links(self, start: Mapping[Node, Node]) -> Iterator[Edge]:
        """One from each loop to the flow that follows it. `start` gives each one's flow."""
        flows: dict[Node, Edge] = {}
        for node, link in self.loops.items():
            passes = {start[it.source] for it in self.edges if it.target is node}
            if start[node] in (*passes, start[link.source]):
                self.report.error(
                    node.syntax.kind.span,
                    f"what follows `{node.name}` runs after the loop, "
                    "but is also linked to what runs in it",
                    "give each side its own lookups and outputs",
                )
                continue
            if not node.option("gather"):
                self._refuse_triggers(node, [it for it in start if start[it] in passes])
            first = flows.get(start[node])
            if not first or first.source is not link.source:
                flows[start[node]] = link
                yield Edge(link.source, ITERATE, start[node], link.kind, link.stop)

    def _refuse_triggers(self, node: Node, repeated: list[Node]) -> None:
        """One that deletes the pass's file would lose its rows, were a later pass to fail."""
        for edge in (edge for it in repeated for edge in it.outgoing):
            if edge.port in _PASS_PORTS:
                self.report.error(
                    edge.span,
                    f"this fires on each pass, before `{node.name}` has given any row",
                    f"link it from `{node.name}`, or say gather=True if that is meant",
                )
