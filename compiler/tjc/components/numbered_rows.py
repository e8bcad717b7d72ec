"""tRowGenerator and tSampleRow, which know rows by their numbers."""

from tjc.analysis.declarations import entries_of
from tjc.components.columns import computed
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    check_not_negative,
)
from tjc.components.reshape_steps import ROWS_GIVEN, Reshaping, literal_text, tried_now
from tjc.functions.conversions import literal
from tjc.ir.actions import Invoke
from tjc.ir.expressions import (
    Once,
    Spelling,
    State,
    call,
)
from tjc.ir.operators import MAIN, Output, Port, Produce, Select
from tjc.ir.types import BOOL, INT, OBJECT, STR, Column
from tjc.runtime import row_numbers
lazy from tjc.analysis.site import Site

_NUMBERS = (Column("number", INT),)


def _generate(site: Site) -> None:
    scope, record = site.plain_scope.with_row(_NUMBERS), site.record("values")
    entries = entries_of(record, "column", site.report) if record else []
    if not entries and not site.failed:
        site.report.error(site.span, "this needs a column", "write `{id = row.number}`")
    made = [computed(entry, scope) for entry in entries]
    values = tuple(value for _, value in made)
    numbers = Port(f"{site.name} numbers", MAIN, _NUMBERS)
    invoke = Invoke("numbered_rows", (("rows", site.value("rows")),))
    # Made ahead, a row would miss what those before it changed downstream.
    streams = any(isinstance(it, State) for value in values for it in value.walk())
    output = Output(site.port(tuple(column for column, _ in made)), values)
    site.operators += [
        Produce(numbers.operator, site.name, _NUMBERS, invoke, streams),
        Select(site.name, site.name, numbers, (), (output,), is_continuation=True),
    ]


def _sample(site: Site) -> None:
    ranges, kind = site.value("ranges"), OBJECT.never_none()
    if (written := literal_text(ranges)) is not None:
        with tried_now(site, site.nodes["ranges"]):
            row_numbers.sample_ranges(site.name, written)
    picks = call(Spelling("sample_picks"), kind, literal(site.name), ranges)
    made = Once(kind, (picks,), f"{site.name}_picks")
    Reshaping(site).lower(condition=call(Spelling("next"), BOOL, made))


COMPONENTS: tuple[Declaration, ...] = (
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
        in_tests=InTests.RUNS,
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
