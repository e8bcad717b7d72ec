"""Puts a job's parts and links in order as chains, each subjob after what starts it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tjc.importer.parts import Edge, Part
from tjc.syntax import nodes, tree
from tjc.syntax.nodes import NOWHERE
lazy from tjc.importer.job import JobConversion

_RANKS = {
    "iterate": 0,
    "parallelize": 0,
    "synchronize": 1,
    "on_subjob_ok": 3,
    "on_component_error": 4,
    "on_subjob_error": 4,
}
_FIRST_AND_LAST = {"tPrejob": -1, "tPostjob": 1}
# A part, the port that leaves it, and whether it is defined at this place.
Step = tuple[Part, Edge | None, bool]


def chains_of(job: JobConversion) -> list[tree.Chain]:
    return _Assembly(job).chains()


class _Assembly:
    def __init__(self, job: JobConversion) -> None:
        self.job = job
        self.leaving: dict[Part, list[Edge]] = defaultdict(list)
        self.arriving: dict[Part, list[Edge]] = defaultdict(list)
        for edge in job.edges:
            self.leaving[edge.source].append(edge)
            self.arriving[edge.target].append(edge)
        self.defined: set[Part] = set()
        self.written: set[Edge] = set()
        self.lines: list[tuple[list[Step], list[str]]] = []

    def chains(self) -> list[tree.Chain]:
        parts = sorted(self.job.parts, key=lambda it: _FIRST_AND_LAST.get(it.kind, 0))
        for part in parts:
            if (
                part not in self.defined
                and not self.arriving[part]
                and self.is_start(part)
            ):
                self.subjobs_from(part)
        for part in parts:  # What only a cycle or a faulty link leads to.
            if part not in self.defined:
                self.subjobs_from(part)
        named = {
            part for steps, _ in self.lines for part, _, defines in steps if not defines
        }
        words = set(_words(tuple(self.job.parts))) | set(
            _words(tuple(it.arguments for it in self.job.edges))
        )
        named.update(it for it in parts if it.is_labelled or it.name in words)
        return [self.chain(steps, comments, named) for steps, comments in self.lines]

    def rows_in(self, part: Part) -> list[Edge]:
        return sorted(
            (it for it in self.arriving[part] if it.role == "rows"),
            key=lambda it: it.order,
        )

    def flow_of(self, part: Part) -> list[Part]:
        found = {part: None}
        pending = [part]
        for each in pending:
            for edge in (*self.leaving[each], *self.arriving[each]):
                for end in (edge.source, edge.target) if edge.role != "control" else ():
                    if end not in found:
                        found[end] = None
                        pending.append(end)
        return pending

    def is_start(self, part: Part) -> bool:
        """Whether nothing starts its flow, and its own rows are that flow's first."""
        flow = self.flow_of(part)
        if any(it.role == "control" for each in flow for it in self.arriving[each]):
            return False
        pending = [part]
        for each in pending:
            for edge in self.leaving[each]:
                if edge.role == "lookup" or (
                    edge.role == "rows" and self.rows_in(edge.target)[0] is not edge
                ):
                    return False
                pending += [edge.target] * (edge.role == "rows")
        return True

    def subjobs_from(self, root: Part) -> None:
        pending: list[Edge | None] = [
            None
        ]  # Not by recursion: chains of triggers are long.
        while pending:
            trigger = pending.pop()
            start = trigger.target if trigger else root
            lead: list[Step] = [(trigger.source, trigger, False)] if trigger else []
            comments = [trigger.comment] if trigger and trigger.comment else []
            if start in self.defined:
                self.lines.append(([*lead, (start, None, False)], comments))
                continue
            flow = self.flow_of(start)
            self.flow(start, flow, lead, comments)
            triggers = [
                it for part in flow for it in self.leaving[part] if it.role == "control"
            ]
            triggers.sort(
                key=lambda it: (_RANKS.get(it.port or "", 2), self.job.edges.index(it))
            )
            pending += reversed(triggers)

    def flow(
        self, start: Part, members: list[Part], lead: list[Step], comments: list[str]
    ) -> None:
        sources = [it for it in members if it is not start and not self.rows_in(it)]
        comments = [""] * (not lead or len(members) > 1) + comments
        for source in [it for it in sources if not self.reaches_union(it)]:
            self.rows_from(source, [], comments[:1] if comments[:1] == [""] else [])
            comments = list(filter(None, comments))
        self.rows_from(start, lead, comments)
        for source in sorted(sources, key=self.reaches_union):
            if source not in self.defined:
                self.rows_from(source, [], [])
        for edge in (it for part in members for it in self.rows_in(part)):
            if edge not in self.written:
                self.written.add(edge)
                self.rows_from(edge.target, [(edge.source, edge, False)], [])

    def reaches_union(self, part: Part) -> int:
        """Its place among a tUnite's inputs, from 1, or 0."""
        for edge in self.leaving[part]:
            if edge.role == "rows":
                inputs = self.rows_in(edge.target)
                return (
                    inputs.index(edge) + 1
                    if inputs[1:]
                    else self.reaches_union(edge.target)
                )
        return 0

    def is_due(self, edge: Edge) -> bool:
        """A tUnite takes its inputs in the order written."""
        return edge is next(
            (it for it in self.rows_in(edge.target) if it not in self.written), None
        )

    def rows_from(self, part: Part, steps: list[Step], comments: list[str]) -> None:
        branches: list[Edge] = []
        while part not in self.defined:
            self.defined.add(part)
            branches = [it for it in self.leaving[part] if it.role == "rows"]
            if len(branches) != 1 or branches[0].port or not self.is_due(branches[0]):
                steps = [*steps, (part, None, True)]
                break
            (edge,), branches = branches, []
            self.written.add(edge)
            steps, part = [*steps, (part, edge, True)], edge.target
        else:
            steps = [*steps, (part, None, False)]
        self.lines.append((steps, comments))
        for edge in branches:
            if self.is_due(edge):
                self.written.add(edge)
                self.rows_from(edge.target, [(edge.source, edge, False)], [])

    def chain(
        self, steps: list[Step], above: list[str], named: set[Part]
    ) -> tree.Chain:
        stops, comments = [], self.job.comments
        for at, (part, edge, defines) in enumerate(steps):
            port = (
                tree.Port(NOWHERE, nodes.name(edge.port), edge.arguments)
                if edge and edge.port
                else None
            )
            given = nodes.arguments(**part.options)
            component = (
                tree.Component(NOWHERE, nodes.name(part.kind), given, part.block)
                if defines
                else None
            )
            stops.append(
                tree.Stop(
                    NOWHERE,
                    nodes.name(part.name) if part in named else None,
                    component,
                    port,
                )
            )
            if defines and part.comments:
                if any(earlier for _, _, earlier in steps[:at]):
                    comments[stops[-1]] = part.comments
                else:
                    above = [*above, *part.comments]
        chain = tree.Chain(NOWHERE, tuple(stops))
        comments[chain] = above
        return chain


def _words(node: object) -> Iterator[str]:
    """The names that options and code use, which must therefore be shown."""
    pending = [node]
    while pending:
        match each := pending.pop():
            case tree.Name():
                yield each.text
            case nodes.Code():
                yield from re.findall(r"\w+", each.value)
            case tree.String():
                yield from re.findall(r"^\w+?_(?:\d+|FILE)(?=[_.])", each.value)
            case Part():
                pending += (*each.options.values(), each.block)
            case tree.Node():
                pending += vars(each).values()
            case tuple():
                pending += each
