"""tRowGenerator and tSampleRow, which know rows by their numbers."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tjc.analysis.declarations import entries_of
from tjc.analysis.expressions import check
from tjc.components.columns import computed
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    Option,
    check_not_negative,
)
from tjc.components.reshape_steps import ROWS_GIVEN, Reshaping, literal_text, tried_now
from tjc.components.reshape_support import row_numbers
from tjc.functions.conversions import literal
from tjc.ir.actions import Invoke
from tjc.ir.expressions import (
    POISON,
    Expr,
    Mapping,
    Once,
    OnNone,
    Spelling,
    State,
    call,
)
from tjc.ir.operators import MAIN, Produce
from tjc.ir.types import BOOL, INT, OBJECT, STR, Column
from tjc.syntax import tree

if TYPE_CHECKING:
    from tjc.analysis.site import Site

_NUMBER = call(Spelling("(number)"), INT)
_FOR_NUMBER = Spelling("lambda number: a", on_none=OnNone.CALLED)


def _generate(site: "Site") -> None:
    def row_number(node: tree.Node) -> Expr | None:
        match node:
            case tree.Attribute(owner=tree.Name(text="row")) | tree.Index(
                owner=tree.Name(text="row")
            ):
                return POISON if check(node, numbered).type.unknown else _NUMBER
        return None

    numbered = site.plain_scope.with_row((Column("number", INT),))
    scope, record = replace(numbered, intercept=row_number), site.record("values")
    entries = entries_of(record, "column", site.report) if record else []
    if not entries and not site.failed:
        site.report.error(site.span, "this needs a column", "write `{id = row.number}`")
    made = [computed(entry, scope) for entry in entries]
    schema = tuple(column for column, _ in made)
    makers = tuple(call(_FOR_NUMBER, OBJECT, value) for _, value in made)
    values = Mapping(OBJECT, makers, tuple(column.name for column in schema))
    invoke = Invoke(
        "generated_rows", (("rows", site.value("rows")), ("values", values))
    )
    # Made ahead, a row would miss what those before it changed downstream.
    streams = values.impure or any(isinstance(it, State) for it in values.walk())
    site.add(Produce(site.name, site.name, schema, invoke, streams), schema)


def _sample(site: "Site") -> None:
    ranges, kind = site.value("ranges"), OBJECT.never_none()
    if (written := literal_text(ranges)) is not None:
        with tried_now(site, site.nodes["ranges"]):
            row_numbers.sample_ranges(site.name, written)
    picks = call(Spelling("sample_picks"), kind, literal(site.name), ranges)
    made = Once(kind, (picks,), f"{site.name}_picks")
    Reshaping(site).lower(condition=call(Spelling("next"), BOOL, made))


COMPONENTS = (
    Declaration(
        "tRowGenerator",
        "Makes rows from expressions, which are evaluated anew for each.",
        _generate,
        options=(
            Option("rows", INT, 100, "How many.", check=check_not_negative),
            Option(
                "values",
                "columns",
                REQUIRED,
                "As in `{id = row.number}`; `row.number` counts from 1.",
            ),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
    Declaration(
        "tSampleRow",
        "Passes the rows with these numbers, counted from 1 in each run of the flow.",
        _sample,
        Input.REQUIRED,
        options=(
            Option(
                "ranges", STR, REQUIRED, 'As in `"1,5,10..20"`; `"50.."` has no end.'
            ),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
)
