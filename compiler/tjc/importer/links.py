"""Talend's links as ours."""

from typing import TYPE_CHECKING

from tjc.importer.model import Link
from tjc.importer.parts import Edge, Part
from tjc.importer.surroundings import Place
from tjc.syntax import nodes, tree

if TYPE_CHECKING:
    from tjc.importer.job import JobConversion

_PORTS = {
    "ITERATE": "iterate",
    "SUBJOB_OK": "on_subjob_ok",
    "COMPONENT_OK": "on_component_ok",
    "SUBJOB_ERROR": "on_subjob_error",
    "COMPONENT_ERROR": "on_component_error",
    "RUN_IF": "run_if",
    "PARALLELIZE": "parallelize",
    "SYNCHRONIZE": "synchronize",
}


def convert_links(job: "JobConversion") -> None:
    # Conditions come first, as they may ask for a row to be kept.
    controls = [_control(job, it) for it in job.links if not it.carries_rows]
    for link in job.links:
        if link.carries_rows:
            _rows(job, link)
    job.edges += controls


def _rows(job: "JobConversion", link: Link) -> None:
    outlet, target = job.outlet(link), job.drafts[link.target]
    source, port = outlet.part, outlet.port
    if kept := job.state.kept.get(link):
        values = {f"{link.name}.{it}": nodes.member("row", it) for it in kept}
        keeper = Part(
            "tSetGlobalVar",
            job.fresh(f"keep_{link.name}"),
            {"values": nodes.node(values)},
        )
        job.parts.append(keeper)
        job.edges.append(Edge(source, port, keeper))
    assert target.main
    if link.is_lookup and target.main.kind != "tTodo":
        job.edges.append(Edge(source, port, target.main, "lookup"))
    else:
        job.edges.append(
            Edge(
                source, port, target.parts[0], order=link.order + 1000 * link.is_lookup
            )
        )


def _control(job: "JobConversion", link: Link) -> Edge:
    source, port = job.drafts[link.source], _PORTS.get(
        link.connector, link.connector.lower()
    )
    values, around = link.settings.values, Place(job, source, sees_row=False)
    arguments: tuple[tree.Argument, ...] = ()
    if port == "run_if":
        arguments = nodes.arguments(
            source.java(values.get("CONDITION", ""), "boolean", around)
        )
    elif port.endswith("_error"):
        arguments = nodes.arguments(recover=True)
    elif port == "iterate" and link.settings.is_on("ENABLE_PARALLEL"):
        arguments = nodes.arguments(
            parallel=source.java(values.get("NUMBER_PARALLEL", "2"), "int", around)
        )
    assert source.main
    is_named = port == "run_if" and link.name != "If"
    return Edge(
        source.main,
        port,
        job.drafts[link.target].parts[0],
        "control",
        arguments,
        comment=link.name * is_named,
    )
