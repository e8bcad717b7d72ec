"""The option `connection=name`, by which a component finds its database or server."""

from tjc.components.declaration import REQUIRED, Option
from tjc.syntax import tree
lazy from tjc.analysis.site import Site


def connection_option(kind: str) -> Option:
    return Option("connection", f"a {kind}", REQUIRED, "The connection's name.")


def named_connection(site: Site, kind: str) -> Site | None:
    """The component of this kind that `connection` names; None after an error."""
    node, graph = site.nodes.get("connection"), site.job.graph
    while isinstance(node, tree.OptionValue):
        node = node.value
    if node is None:
        return None
    known = [name for name, it in graph.nodes.items() if it.kind == kind]
    if isinstance(node, tree.Name) and node.text in known:
        return site.job.site(graph.nodes[node.text])
    named = graph.nodes.get(node.text) if isinstance(node, tree.Name) else None
    if named and not named.declaration:  # That has its own error.
        return None
    if isinstance(node, tree.Name) and node.text in site.job.option_names:
        return None
    if not isinstance(node, tree.Name) or node.text in graph.nodes or not known:
        if not site.job.may_be_skipped(node.span.text):
            hint = f"declare `name = {kind}(...)`, and write that name without quotes"
            site.report.error(node.span, f"expected a {kind}", hint)
    elif not site.job.may_be_skipped(node.text):
        site.report.unknown(node.span, "connection", node.text, known)
    return None


def is_description(connection: Site) -> bool:
    """If no link touches it, it opens nothing, and each user connects by itself."""
    return not connection.node.incoming and not connection.node.outgoing
