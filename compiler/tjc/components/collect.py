"""tIterateToFlow."""

from tjc.analysis.declarations import UNKNOWN_SCHEMA
from tjc.components.columns import computed_columns
from tjc.components.declaration import REQUIRED, Declaration, InTests, Option, counter
from tjc.ir.actions import Invoke
from tjc.ir.expressions import Items
from tjc.ir.operators import MAIN, Produce
from tjc.ir.types import OBJECT, list_of
lazy from tjc.analysis.site import Site


def _collect(site: Site) -> None:
    record = site.record("values")
    made = computed_columns(record, site.scope) if record else []
    schema = tuple(column for column, _ in made) or UNKNOWN_SCHEMA
    row = Items(list_of(OBJECT), tuple(value for _, value in made))
    site.job.collectors[site.name] = Invoke("collect_row", (("row", row),))
    site.add(Produce(site.name, site.name, schema, Invoke("collected_rows")), schema)
    links = [edge for edge in site.node.incoming if edge.port == "iterate"]
    if not links and not site.job.graph.is_doubtful(site.node):
        hint = f"add `loop.iterate -> {site.name}`"
        site.report.error(site.span, f"nothing iterates `{site.name}`", hint)
    for edge in links:
        if edge.stop.port and edge.stop.port.arguments:
            message = "rows cannot be collected from parallel iterations"
            site.report.error(edge.span, message, "use tBufferOutput in each")


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tIterateToFlow",
        "Makes a row on each pass of the loop that iterates it, and gives them all when "
        "that loop has ended.",
        _collect,
        options=(
            Option(
                "values", "columns", REQUIRED, "As in `{name = files.CURRENT_FILE}`."
            ),
        ),
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows given."),),
        in_tests=InTests.RUNS,
    ),
)
