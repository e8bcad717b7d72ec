"""What the components that combine flows do to columns."""

from collections.abc import Iterable

from tjc.analysis.expressions import check
from tjc.components.columns import Computed
from tjc.ir.expressions import Field
from tjc.ir.types import Kind
from tjc.syntax import tree
lazy from tjc.analysis.site import Site


def dynamic_last(made: Iterable[Computed]) -> list[Computed]:
    return sorted(made, key=lambda it: it[0].type.kind is Kind.DYNAMIC)


def listed_columns(site: Site, option: str) -> dict[Field, tree.Node]:
    """The columns of the incoming row in an option such as `[row.a, row.b]`."""
    found: dict[Field, tree.Node] = {}
    if isinstance(given := site.nodes.get(option), tree.Items) and not given.items:
        site.report.error(given.span, "this needs a column", "write `[row.id]`")
    for node in site.items(option):
        if isinstance(value := check(node, site.scope), Field):
            found[value] = node
        elif not value.type.unknown:
            site.report.error(node.span, "expected a column", "write it as `row.id`")
    return found
