"""tFilterColumns."""

from tjc.components.declaration import Declaration, Input, Option
from tjc.components.reshape_steps import ROWS_GIVEN, Reshaping, input_columns
from tjc.ir.operators import MAIN
lazy from tjc.analysis.site import Site


def _filter_columns(site: Site) -> None:
    reshaping = Reshaping(site)
    if ("keep" in site.nodes) == ("drop" in site.nodes) and not site.failed:
        hint = "write `keep=[row.id, row.name]`, or `drop=[row.note]`"
        site.report.error(site.span, "this needs either `keep` or `drop`", hint)
    if "keep" in site.nodes:
        reshaping.keep_only(input_columns(site, "keep"))
    for column in input_columns(site, "drop"):
        if column.name:
            reshaping.columns.pop(column.name, None)
    if not reshaping.columns and not site.failed:
        site.report.error(site.span, "this leaves no column", "keep at least one")
    reshaping.lower()


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFilterColumns",
        "Keeps some columns, in a new order, or drops some.",
        _filter_columns,
        Input.REQUIRED,
        options=(
            Option("keep", "list of columns", None, "As in `[row.name, row.id]`."),
            Option("drop", "list of columns", None, "The others keep their order."),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
)
