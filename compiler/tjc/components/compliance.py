"""tSchemaComplianceCheck. A row's first fault rejects it; only then are all sought."""

from dataclasses import replace
from functools import partial

from tjc.components.columns import passed_on
from tjc.components.convert_type import by_name
from tjc.components.declaration import SCHEMA, Declaration, Input, counter
from tjc.components.formats import NUMBER_MARKS, with_error_columns
from tjc.components.reshape_steps import ROWS_REJECTED, Reshaping, flag
from tjc.components.strict_values import Converter
from tjc.functions.conversions import literal
from tjc.ir.expressions import LET, Expr, Field, Mapping, OnNone, Spelling, call
from tjc.ir.operators import ERROR_COLUMNS, MAIN, REJECT, Let, Output, Port, Select
from tjc.ir.types import OBJECT, STR, Column, Kind
lazy from tjc.analysis.site import Site

_TRUNCATED = Spelling("a[:b]", "a.str.head(b)")
_WITHIN_LENGTH = Spelling(
    "within_length",
    "exact.settle(within_length, natively_short, a, b)",
    fails=True,
)
_DEFERRED = Spelling("lambda: a", on_none=OnNone.CALLED)
_CODE = Spelling("a.partition(' ')[0]")
_MESSAGE = Spelling("a.partition(' ')[2]")


def _check(site: Site) -> None:
    def checked(column: Column, value: Expr) -> Expr:
        kind = column.type
        admits_empty = kind.optional and kind.kind in (Kind.STR, Kind.OBJECT)
        empty_as_none = bool(site.constant("empty_as_none")) and not admits_empty
        value = converter.converted(value, kind, empty_as_none)
        if column.length and kind.kind in (Kind.STR, Kind.INT):
            cuts = site.constant("truncate") and kind.kind is Kind.STR
            spelling = _TRUNCATED if cuts else _WITHIN_LENGTH
            value = call(spelling, kind.never_none(), value, literal(column.length))
        if value.fails:
            checks[column.name] = value
        return value

    reshaping, converter = Reshaping(site), Converter.of(site)
    checks: dict[str, Expr] = {}
    schema = site.source.schema
    if "schema" in site.nodes:
        with_error_columns(site, schema := site.schema(), ERROR_COLUMNS)
    for column, value in (by_name(site, it) for it in schema):
        original = reshaping.columns.get(column.name)
        reshaping.put(column, partial(checked, column, value))
        is_cut = site.constant("truncate") and column.type.kind is Kind.STR
        if original and not site.constant("convert") and not is_cut:
            reshaping.columns[column.name] = original
    if (rejects := reshaping.lower().reject) and checks:
        _explain(site, rejects, checks)


def _explain(site: Site, rejects: Port, checks: dict[str, Expr]) -> None:
    deferred = (call(_DEFERRED, OBJECT, value) for value in checks.values())
    listed = Mapping(OBJECT.never_none(), tuple(deferred), tuple(checks))
    faults = Let("faults", call(Spelling("compliance_faults"), STR, listed))
    found = Field(STR, LET, faults.name)
    values = (
        *passed_on(rejects.schema[: -len(ERROR_COLUMNS)]),
        call(_CODE, STR, found),
        call(_MESSAGE, STR, found),
    )
    port = site.ports[REJECT] = Port(f"{site.name} faults", MAIN, rejects.schema)
    outputs = (Output(port, values),)
    site.operators.append(
        Select(port.operator, site.name, rejects, (faults,), outputs, None, True)
    )


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tSchemaComplianceCheck",
        "Checks each column's type, `?`, `@length`, `@format` and precision, and gives "
        "the rows with those types. In `.reject`, `errorCode` is 2 for a type, 4 for no "
        "value, 8 for a length or precision, and 16 if several columns fail.",
        _check,
        Input.REQUIRED,
        options=(
            replace(
                SCHEMA,
                default=None,
                doc="Columns to check, by name; the others pass on. "
                "If not given, the input's own.",
            ),
            flag("truncate", "Cut text to its `@length`, and keep the row."),
            flag("empty_as_none", "Take empty text as no value.", default=True),
            flag("convert", "If False, values pass on as they came.", default=True),
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(
            counter("NB_LINE", "input", "Rows checked."),
            counter("NB_LINE_OK", MAIN, "Rows that passed."),
            ROWS_REJECTED,
        ),
    ),
)
