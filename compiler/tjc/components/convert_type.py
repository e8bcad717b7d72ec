"""tConvertType."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tjc.analysis.declarations import annotated, entries_of, is_unknown, type_of
from tjc.analysis.expressions import check, column
from tjc.components.columns import Computed
from tjc.components.declaration import SCHEMA, Declaration, Input, Option
from tjc.components.formats import NUMBER_MARKS
from tjc.components.reshape_steps import ROWS_GIVEN, ROWS_REJECTED, Reshaping, flag
from tjc.components.strict_values import Converter
from tjc.functions.conversions import column_type, stored
from tjc.ir.expressions import POISON, ROW, Expr
from tjc.ir.operators import MAIN, REJECT
from tjc.ir.types import UNKNOWN, Column, Type
from tjc.syntax import tree
lazy from tjc.analysis.site import Site


def by_name(site: Site, wanted: Column) -> Computed:
    """The wanted column, with what the input says of it too, and the input's value."""
    if is_unknown((wanted,)):
        return wanted, POISON
    value = column(ROW, tree.Name(wanted.span or site.span, wanted.name), site.scope)
    old = next((it for it in site.source.schema if it.name == wanted.name), wanted)
    kind, is_same_kind = wanted.type, wanted.type.kind is old.type.kind
    if is_same_kind and not kind.pattern:
        kind = replace(kind, pattern=old.type.pattern)
    merged = replace(
        wanted,
        type=kind,
        key=wanted.key or old.key,
        stored_as=wanted.stored_as or old.stored_as,
        length=wanted.length or (old.length if is_same_kind else None),
    )
    return merged, value


def _listed(site: Site) -> Iterator[Computed]:
    record = site.record("columns")
    for entry in entries_of(record, "column", site.report) if record else ():
        if not entry.type:
            hint = f"write `{entry.name.text}: int`"
            site.report.error(entry.span, "this needs the type to convert to", hint)
        kind = type_of(entry.type, site.report) if entry.type else UNKNOWN
        wanted = annotated(entry, kind, site.report)
        if entry.value:
            yield wanted, check(entry.value, site.scope)
        else:
            yield by_name(site, wanted)


def _convert(site: Site) -> None:
    def converted(value: Expr, target: Type) -> Expr:
        value = stored(value, column_type(value))
        return converter.converted(value, target, bool(site.constant("empty_as_none")))

    if ("schema" in site.nodes) == ("columns" in site.nodes) and not site.failed:
        hint = "write `schema=Order`, or `columns={qty: int}`"
        site.report.error(site.span, "this needs either `schema` or `columns`", hint)
    reshaping, converter = Reshaping(site), Converter.of(site)
    if "schema" in site.nodes:
        reshaping.columns.clear()
        wanted = [by_name(site, it) for it in site.schema()]
    else:
        wanted = list(_listed(site))
    for target, value in wanted:
        reshaping.put(target, partial(converted, value, target.type))
    reshaping.lower()


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tConvertType",
        "Changes the types of columns. Nothing is rounded or cut: a value that does "
        "not fit is a row error. Dates are read, and written, by their `@format`.",
        _convert,
        Input.REQUIRED,
        options=(
            replace(
                SCHEMA,
                default=None,
                doc="The columns to give, each from the input's of that name.",
            ),
            Option(
                "columns",
                "columns",
                None,
                "Those to convert, as in `{qty: int, n: int = row.text}`; "
                "the others pass on.",
            ),
            flag("empty_as_none", "Take empty text as None."),
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_GIVEN, ROWS_REJECTED),
    ),
)
