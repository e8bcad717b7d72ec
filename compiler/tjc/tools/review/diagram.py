"""What a graph shows, in any format."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tjc.components import FAMILIES
from tjc.emit.quoting import printable
from tjc.ir.jobs import Job, Link, Step, Trigger
from tjc.ir.operators import DUPLICATES, MAIN, REJECT
from tjc.tools.review.calls import job_calls
from tjc.tools.review.project import Project, one_line

LONGEST_LINE = 34


@dataclass(frozen=True)
class Style:
    """Each kind of link has a line or a head of its own, as well as a colour."""

    name: str
    colour: str
    line: str  # As DOT calls these two.
    head: str
    mermaid: str


ROW = Style("row", "#44546a", "solid", "normal", "-->")
REJECTED = Style("reject", "#c0392b", "dashed", "tee", "-.-x")
LOOKUP = Style("lookup", "#1f6fb5", "dashed", "odiamond", "-.-o")
ITERATE = Style("iterate", "#7d3fb0", "dotted", "normalnormal", "-.->")
TRIGGER = Style("trigger", "#23794a", "bold", "onormal", "==>")
ON_ERROR = Style("error trigger", "#b3560b", "bold", "obox", "==x")
STYLES = (ROW, REJECTED, LOOKUP, ITERATE, TRIGGER, ON_ERROR)

_FAMILY = {it.name: name for name, family in FAMILIES.items() for it in family}
_COLOURS = {
    **dict.fromkeys(("Text files", "Excel and Parquet", "JSON", "XML"), "#2f80c9"),
    "Databases": "#14938a",
    "Processing": "#e0a020",
    "Orchestration": "#8a5cc2",
    "Logs and errors": "#d0607a",
    "Python code": "#3d8f3d",
}
_OTHER_COLOUR = "#7c8898"


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    detail: str
    colour: str
    link: str = ""

    @property
    def lines(self) -> tuple[str, str]:
        return shortened(self.name), shortened(self.detail)


@dataclass(frozen=True, eq=False)
class Edge:
    source: str
    target: str
    style: Style
    label: str = ""

    @property
    def lines(self) -> list[str]:
        return textwrap.wrap(self.label, LONGEST_LINE, max_lines=3, placeholder=" …")


@dataclass(frozen=True, eq=False)
class Box:
    title: str  # With none, it has no frame.
    nodes: tuple[Node, ...]


@dataclass(frozen=True)
class Diagram:
    title: str
    boxes: tuple[Box, ...]  # Each after those that link to it.
    edges: tuple[Edge, ...]


def shortened(text: str) -> str:
    """The middle goes, as long names often differ only in their ends."""
    half = LONGEST_LINE // 2
    return text if len(text) <= LONGEST_LINE else f"{text[:half]}…{text[1 - half :]}"


def job_diagram(
    project: Project, job: Job, links: Mapping[str, str] | None = None
) -> Diagram:
    """`links` gives the address that each component leads to."""
    called = {
        call.component: " | ".join(child.name for child in call.children)
        for call in job_calls(job)
    }
    nodes = {
        name: Node(
            f"n{number}",
            printable(name),
            f"{it.kind}: {called[name]}" if name in called else it.kind,
            _COLOURS.get(_FAMILY.get(it.kind, ""), _OTHER_COLOUR),
            (links or {}).get(name, ""),
        )
        for number, (name, it) in enumerate(job.components.items(), 1)
    }
    boxes, edges = [], []
    for start in _in_running_order(job):
        subjob = job.subjobs[start]
        members = (nodes[name] for step in subjob.walk() for name in step.components)
        boxes.append(Box(shortened(printable(start)), tuple(members)))
        for trigger, order in _numbered(subjob):
            style, label = _trigger_look(project, trigger)
            source, target = nodes[trigger.source], nodes[trigger.target]
            edges.append(Edge(source.id, target.id, style, order + label))
    controls = {(it.source, it.port) for step in job.steps for it in step.triggers}
    rows = [
        Edge(nodes[it.source].id, nodes[it.target].id, *_row_look(it))
        for it in job.links
        if (it.source, it.port) not in controls
    ]
    return Diagram(job.name, tuple(boxes), (*rows, *edges))


def _row_look(link: Link) -> tuple[Style, str]:
    port = "" if link.port == MAIN else printable(link.port)
    if link.is_lookup:
        return LOOKUP, f"{port} (lookup)" if port else "lookup"
    return REJECTED if link.port in (REJECT, DUPLICATES) else ROW, port


def _trigger_look(project: Project, trigger: Trigger) -> tuple[Style, str]:
    written = project.written_at(trigger.span)
    given = ", ".join(map(one_line, written.arguments if written else ()))
    style = ON_ERROR if trigger.port.endswith("_error") else TRIGGER
    label = f"{trigger.port}({given})" if given else trigger.port
    return ITERATE if trigger.port == "iterate" else style, label


def _turns(subjob: Step) -> list[list[Trigger]]:
    """Its triggers, grouped into those that fire one after another."""
    groups: dict[tuple[str, str], list[Trigger]] = defaultdict(list)
    for step in subjob.walk():
        for trigger in step.triggers:
            port = "on_component_ok" if trigger.port == "run_if" else trigger.port
            groups["" if "subjob" in port else step.start, port].append(trigger)
    last = sorted(groups, key=lambda it: (it[1] == "synchronize", "subjob_ok" in it[1]))
    return [sorted(groups[key], key=lambda it: it.span.order) for key in last]


def _numbered(subjob: Step) -> Iterator[tuple[Trigger, str]]:
    for group in _turns(subjob):
        is_ordered = len(group) > 1 and group[0].port != "parallelize"
        for number, trigger in enumerate(group, 1):
            yield trigger, f"{number}. " * is_ordered


def _in_running_order(job: Job) -> list[str]:
    """Depth first, as triggers nest; a subjob waits for the last of its triggers."""
    targets = {
        start: [it.target for it, _ in _numbered(subjob) if it.target in job.subjobs]
        for start, subjob in job.subjobs.items()
    }
    waiting = dict.fromkeys(job.subjobs, 0)
    for target in (it for each in targets.values() for it in each):
        waiting[target] += 1
    roots = dict.fromkeys([*job.roots, *job.postjobs, *job.subjobs])
    order, pending = [], [it for it in reversed(roots) if not waiting[it]]
    while pending:
        order.append(start := pending.pop())
        for target in reversed(targets[start]):
            waiting[target] -= 1
            pending += [target] * (not waiting[target])
    return order


def call_diagram(links: Mapping[Job, str]) -> Diagram:
    """Those of the jobs that call or are called, each with its address."""
    # Graphviz stacks unconnected parts from the bottom up.
    pairs = [(job, child) for job in reversed(list(links)) for child in job.children]
    nodes = {
        job: Node(
            f"n{number}",
            job.name,
            printable(job.span.file.path.name),
            _COLOURS["Orchestration"],
            links[job],
        )
        for number, job in enumerate(dict.fromkeys(it for pair in pairs for it in pair))
    }
    edges = tuple(Edge(nodes[a].id, nodes[b].id, ROW) for a, b in pairs)
    return Diagram("Who calls whom", (Box("", tuple(nodes.values())),), edges)
