"""Several rows from one, and one from several."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from tjc.analysis.declarations import entries_of
from tjc.analysis.expressions import reported
from tjc.components.columns import passed_on
from tjc.components.declaration import REQUIRED, SCHEMA, Declaration, Input, Option
from tjc.components.processing import written_rows
from tjc.components.reshape_steps import (
    ROWS_GIVEN,
    ROWS_REJECTED,
    TEXT_COLUMN,
    Reshaping,
    flag,
    input_column,
    input_columns,
    set_flags,
    text_column,
    value_of,
)
from tjc.components.splitting import PLAIN_SPLIT, separator_options, splitting
from tjc.components.strict_values import written_text
from tjc.functions.general import coalesce
from tjc.functions.operators import truth
from tjc.ir.expressions import ROW, Field, Items, OnNone, Spelling, call
from tjc.ir.operators import (
    MAIN,
    REJECT,
    Aggregate,
    Distinct,
    Let,
    Measure,
    Port,
)
from tjc.ir.types import INT, OBJECT, STR, Column, Kind, Schema, list_of
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_ROWS = list_of(OBJECT)


def _require_comparable(site: Site, schema: Schema) -> None:
    for column in schema:
        if column.type.kind in (Kind.OBJECT, Kind.DYNAMIC):
            message = (
                f"rows cannot be compared by `{column.name}`, of type {column.type}"
            )
            site.report.error(site.span, message, "convert it, or drop it first")


def _normalize(site: Site) -> None:
    reshaping, column = Reshaping(site), text_column(site, site.nodes.get("column"))
    split, options = splitting(site)
    cut = Spelling(split, fails=split != PLAIN_SPLIT)
    pieces = call(cut, list_of(STR), value_of(column), *options)
    flags = set_flags(site, "trim", "drop_empty", "drop_trailing")
    rows = call(Spelling(f"piece_rows(a{flags})", on_none=OnNone.CALLED), _ROWS, pieces)
    (piece,) = reshaping.unnest(f"{column.name} pieces", rows, [column])
    reshaping.columns[column.name] = column, piece
    if not site.constant("deduplicate"):
        reshaping.lower()
        return
    port = reshaping.lower(f"{site.name} pieces").outputs[0].port
    _require_comparable(site, port.schema)
    site.add(Distinct(site.name, site.name, port, passed_on(port.schema)))


def _split_row(site: Site) -> None:
    reshaping = Reshaping(site)
    schema, rows = written_rows(site)
    listed = []
    for number, row in enumerate(rows, 1):
        # With a name, a value that fails can be told from the others.
        values = (
            reshaping.let(f"{column.name} in row {number}", it) if it.must_run else it
            for column, it in zip(schema, row)
        )
        listed.append(Items(_ROWS, tuple(values)))
    fields = reshaping.unnest("split", Items(_ROWS, tuple(listed)), schema)
    reshaping.columns = {it.name: (it, value) for it, value in zip(schema, fields)}
    reshaping.lower()


def _separators(site: Site) -> Iterator[tuple[str, str]]:
    """Each column to join, by name, with its separator."""
    node = site.nodes.get("columns")
    if not isinstance(node, tree.Record):
        for column in input_columns(site, "columns"):
            yield column.name, str(site.constant("separator"))
        return
    for entry in entries_of(node, "column", site.report):
        named = tree.Attribute(entry.span, tree.Name(entry.span, ROW), entry.name)
        if not isinstance(entry.value, tree.String):
            hint = f'write `{entry.name.text} = ";"`'
            site.report.error(entry.span, "expected a plain separator", hint)
        else:
            yield input_column(site, named).name, entry.value.value


def _merged(site: Site, joined: Collection[str]) -> Collection[str]:
    match site.nodes.get("merge"):
        case tree.Constant(value=bool(merges)):
            return joined if merges else ()
    names = [column.name for column in input_columns(site, "merge")]
    for name in names:
        if name not in joined and not site.failed:
            message = f"`{name}` is not among the columns to join"
            site.report.error(site.nodes["merge"].span, message, "add it to `columns`")
    return names


def _denormalize(site: Site) -> None:
    separators = dict(_separators(site))
    if not separators and not site.failed:
        site.report.error(
            site.span, "this joins no column", "write `columns=[row.tag]`"
        )
    merged, reshaping = _merged(site, separators), Reshaping(site)
    keys = tuple(it for it in site.source.schema if it.name not in separators)
    _require_comparable(site, keys)
    measures = []
    for column in site.source.schema:
        if column.name in separators:
            value = value_of(column)
            text = reported(
                site.nodes["columns"], site.scope, partial(written_text, value)
            )
            if "none_as" in site.values:
                text = coalesce(text, site.values["none_as"])
            function = "join_distinct" if column.name in merged else "join"
            kind = STR.or_none(text.type.optional)
            measures.append(
                Measure(column.name, function, text, kind, separators[column.name])
            )
            joined = replace(column, type=kind, key=False, length=None)
            reshaping.columns[column.name] = joined, value_of(joined)
    has_rows = None
    if not keys:  # Then there is a group even if no row came.
        size = f"{max(separators, key=len, default='')} count"
        measures.append(Measure(size, "count", None, INT))
        has_rows = truth(Field(INT, ROW, size))
    figures = (*keys, *(Column(it.name, it.type) for it in measures))
    groups = reshaping.source = Port(f"{site.name} groups", MAIN, figures)
    by = tuple(Let(it.name, value_of(it)) for it in keys)
    site.operators.append(
        Aggregate(groups.operator, site.name, site.source, by, tuple(measures))
    )
    reshaping.lower(condition=has_rows)


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tNormalize",
        "Gives a row for each piece of a column's text. None gives one row, with None.",
        _normalize,
        Input.REQUIRED,
        options=(
            TEXT_COLUMN,
            *separator_options(","),
            flag("trim", "Remove the spaces around each piece."),
            flag("drop_empty", "Give no row for an empty piece."),
            flag("drop_trailing", "Give none for the empty pieces at the end."),
            flag("deduplicate", "Give no row that equals an earlier one."),
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_GIVEN, ROWS_REJECTED),
    ),
    Declaration(
        "tDenormalize",
        "Gives one row for those that agree in the other columns, in first-seen order, "
        "with the values of `columns` joined as text. None is left out.",
        _denormalize,
        Input.REQUIRED,
        options=(
            Option(
                "columns",
                "list of columns",
                REQUIRED,
                'As in `[row.tag]`, or with separators: `{tag = ";", city = " / "}`.',
            ),
            Option("separator", STR, ",", "For columns given as a list.", fixed=True),
            Option(
                "merge",
                "`bool`, or list of columns",
                False,
                "Join each value only once: in all the columns, or in these.",
            ),
            Option("none_as", STR, None, "Text for None, so that it keeps its place."),
        ),
        ports=(MAIN,),
        variables=(ROWS_GIVEN,),
    ),
    Declaration(
        "tSplitRow",
        "Gives the rows written in it, for each row that it gets.",
        _split_row,
        Input.REQUIRED,
        options=(
            Option(
                "rows",
                "list of rows",
                REQUIRED,
                "As in `[{row.id, phone = row.home}, {row.id, phone = row.work}]`.",
            ),
            replace(
                SCHEMA, default=None, doc="If not given, it is inferred from the rows."
            ),
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_GIVEN, ROWS_REJECTED),
    ),
)
