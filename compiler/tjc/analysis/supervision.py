"""The options that any component takes: retries, a time limit and statistics."""

from dataclasses import replace

from tjc.analysis.graph import Node
from tjc.analysis.scope import Scope
from tjc.analysis.site import Site, named_options, option_value
from tjc.components.declaration import COMMON_OPTIONS
from tjc.ir.expressions import Expr
from tjc.ir.operators import REJECT, Sink
from tjc.syntax import tree
lazy from tjc.analysis.job import JobChecker

# The common options that are about one component, and not its whole flow.
OWN_OPTIONS = ("stats", "skip_bad_rows")


def take_common_options(node: Node) -> tuple[tree.Argument, ...]:
    """Remove them from the node, unless its component has an option of that name."""
    own = [it.name for it in node.declaration.options] if node.declaration else []
    common = {option.name for option in COMMON_OPTIONS}.difference(own)
    given = node.syntax.arguments
    taken = tuple(it for it in given if it.name and it.name.text in common)
    if taken:
        rest = tuple(it for it in given if it not in taken)
        node.syntax = replace(node.syntax, arguments=rest)
    return taken


def check_common_options(
    job: JobChecker, node: Node, given: tuple[tree.Argument, ...]
) -> dict[str, Expr]:
    nodes = named_options(given, COMMON_OPTIONS, node.syntax.kind, job.report)
    start = job.layout.start[node]
    for name, value in nodes.items():
        if name not in OWN_OPTIONS and node is not start:
            message = f"`{name}` is for a whole flow"
            job.report.error(
                value.span, message, f"give it to its start, `{start.name}`"
            )
        elif name == "retry_wait" and "retries" not in nodes:
            job.report.error(value.span, "there are no retries", "add `retries=...`")
    return {
        option.name: option_value(option, nodes[option.name], Scope(job))
        for option in COMMON_OPTIONS
        if option.name in nodes
    }


def skips_bad_rows(given: tuple[tree.Argument, ...]) -> tree.Argument | None:
    asked = (it for it in given if it.name and it.name.text == "skip_bad_rows")
    return next((it for it in asked if getattr(it.value, "value", None) is True), None)


def drain_rejects(site: Site, option: tree.Argument) -> None:
    port = site.ports.get(REJECT)
    if any(edge.port == REJECT for edge in site.node.outgoing):
        message = f"the bad rows of `{site.name}` go to its reject link"
        site.report.error(option.span, message, "remove the option, or the link")
    elif port and any(column.name == "errorMessage" for column in port.schema):
        site.operators.append(
            Sink(f"{site.name} skipped", site.name, port, "SkippedRows", ())
        )
    elif not site.failed:
        site.report.error(
            option.span, f"`{site.name}` has no bad rows", "remove the option"
        )
