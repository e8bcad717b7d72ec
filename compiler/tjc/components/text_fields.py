"""The extractors: new typed columns from the pieces of one column's text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, zip_longest

from tjc.analysis.declarations import entries_of, is_unknown
from tjc.components.columns import passed_on
from tjc.components.declaration import REQUIRED, SCHEMA, Declaration, Input, Option
from tjc.components.formats import NUMBER_MARKS, refuse_incoming_names
from tjc.components.reshape_steps import (
    ROWS_GIVEN,
    ROWS_REJECTED,
    TEXT_COLUMN,
    Reshaping,
    flag,
    literal_text,
    set_flags,
    text_column,
    tried_now,
    value_of,
)
from tjc.components.splitting import PLAIN_SPLIT, separator_options, splitting
from tjc.components.strict_values import Converter
from tjc.functions import FUNCTIONS
from tjc.functions.conversions import literal
from tjc.functions.general import coalesce
from tjc.functions.operators import IS_NOT_NONE
from tjc.ir.expressions import Expr, If, OnNone, Spelling, call
from tjc.ir.operators import MAIN, REJECT, Output, Port, Select
from tjc.ir.types import BOOL, OBJECT, STR, Column, Kind
from tjc.runtime import text_pieces
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

# A list of texts. It passes for text because the steps that make and use it all have
# Polars spellings, which the planner cannot know of a list.
_PIECES = replace(STR, item=STR)
_PIECE = Spelling("a[b]", "a.list.get(b, null_on_oob=True)")
_REACHES = Spelling("len(a) >= b", "a.str.len_chars() >= b")
_LIST = "pl.List(pl.String)"
_PADDED_SIDES = ("left", "right", "both")


class _Extraction(Reshaping):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.column = text_column(site, site.nodes.get("field"))
        self.text, self.schema = value_of(self.column), site.schema()
        others = tuple(it for it in self.source.schema if it.name != self.column.name)
        refuse_incoming_names(site, others, self.schema)
        if site.constant("drop_none") and self.text.type.optional:
            self.drop_none()

    def drop_none(self) -> None:
        site, schema = self.site, self.source.schema
        self.source = Port(f"{site.name} texts", MAIN, schema)
        is_there = call(IS_NOT_NONE, BOOL, self.text)
        outputs = (Output(self.source, passed_on(schema), "where", is_there),)
        site.operators.append(
            Select(self.source.operator, site.name, site.source, (), outputs)
        )

    def finish(self, fields: Sequence[Expr], present: Sequence[Expr] = ()) -> None:
        """`present` says of each field whether it is there; if not, a text is None."""
        converter = Converter.of(self.site)
        if not self.site.constant("keep"):
            self.columns.pop(self.column.name, None)
        for column, text, is_there in zip_longest(self.schema, fields, present):
            if self.site.constant("trim") and column.type.kind is Kind.STR:
                text = FUNCTIONS[".strip"][0].apply([text])
            if is_there and column.type.kind is Kind.STR and column.type.optional:
                self.put(
                    column, partial(If, column.type, (is_there, text, literal(None)))
                )
            else:
                self.put(column, partial(converter.field, text, column.type))
        self.lower()

    def each_of(self, pieces: Expr) -> list[Expr]:
        named = self.let(f"{self.column.name} fields", pieces)
        return [call(_PIECE, STR, named, literal(n)) for n in range(len(self.schema))]


def _delimited(site: Site) -> None:
    extraction = _Extraction(site)
    wanted, ragged = len(extraction.schema), set_flags(site, "ragged")
    split, options = splitting(site)
    arguments = coalesce(extraction.text, literal("")), *options
    python = f"counted_pieces({split}, {wanted}{ragged})"
    is_plain = split == PLAIN_SPLIT
    native = f"natively_split(b, {wanted})" if is_plain else f"left_to_python({_LIST})"
    pieces = call(_on_both(python, native, len(arguments)), _PIECES, *arguments)
    extraction.finish(extraction.each_of(pieces))


def _on_both(python: str, native: str, count: int) -> Spelling:
    """On Polars, what `native` leaves open is settled by the Python spelling."""
    parameters = ("text", "pattern", "quote")[:count]
    letters = "abc"[:count]
    body = re.sub(r"\b[abc]\b", lambda it: parameters[letters.index(it[0])], python)
    function = f"lambda {', '.join(parameters)}: {body}"
    polars = (
        f"exact.settle({function}, {native}, {', '.join(letters)}, takes_none=True)"
    )
    return Spelling(python, polars, fails=True, on_none=OnNone.CALLED)


def _regex(site: Site) -> None:
    extraction = _Extraction(site)
    schema, pattern = extraction.schema, site.value("regex")
    order = list(range(len(schema)))
    if (written := literal_text(pattern)) is not None and not is_unknown(schema):
        with tried_now(site, site.nodes["regex"]):
            named = text_pieces.fields_regex(written, len(schema)).groupindex
            if {it.name for it in schema} == set(named):
                order = [named[it.name] - 1 for it in schema]
    if site.constant("all_matches"):
        python = f"every_match_groups(a, b, {len(schema)})"
        spelling = Spelling(python, fails=True, on_none=OnNone.CALLED)
        matches = call(spelling, OBJECT.never_none(), extraction.text, pattern)
        groups = [Column(f"group {at + 1}", STR) for at in range(len(schema))]
        fields = extraction.unnest(f"{extraction.column.name} matches", matches, groups)
    else:
        python = f"first_match_groups(a, b, {len(schema)})"
        spelling = _on_both(python, f"left_to_python({_LIST})", 2)
        fields = extraction.each_of(call(spelling, _PIECES, extraction.text, pattern))
    extraction.finish([fields[at] for at in order])


def _widths(site: Site, schema: Sequence[Column]) -> list[int | None]:
    """Each column's width. The last may be None, for all that is left."""
    if "widths" not in site.nodes:
        for column in schema[:-1]:
            if not column.length:
                hint = (
                    f"write `{column.name}: {column.type} @length(5)`, or give `widths`"
                )
                message = f"`{column.name}` has no width"
                site.report.error(column.span or site.span, message, hint)
        return [column.length for column in schema]
    nodes = site.items("widths")
    widths: list[int | None] = []
    for node in nodes:
        match node:
            case tree.Constant(value=int(width)) if 0 < width < 2**31:
                widths.append(width)
            case tree.Constant(value=None) if node is nodes[-1]:
                widths.append(None)
            case _:
                hint = "write a number above 0; a last `None` takes the rest"
                site.report.error(node.span, "expected a width", hint)
    if len(widths) != len(schema) and not site.failed and not is_unknown(tuple(schema)):
        message = f"there are {len(widths)} widths for {len(schema)} columns"
        site.report.error(site.nodes["widths"].span, message, "give one for each")
    return widths if len(widths) == len(schema) else [None] * len(schema)


def _positional(site: Site) -> None:
    extraction = _Extraction(site)
    schema = extraction.schema
    widths = _widths(site, schema)
    starts = list(accumulate((width or 0 for width in widths), initial=0))
    longest = starts[-1] if widths[-1] else None
    text = coalesce(extraction.text, literal(""))
    if not site.constant("ragged"):
        # Editors drop the spaces after a last text, but a number that ends early is cut.
        may_end_early = schema[-1].type.kind is Kind.STR
        shortest = starts[-2] if may_end_early else starts[-1]
        python = f"within_layout(a, {shortest}, {longest})"
        native = f"natively_laid_out({shortest}, {longest})"
        text = call(_on_both(python, native, 1), STR, text)
    text = extraction.let(f"{extraction.column.name} text", text)
    fields = []
    for start, width in zip(starts, widths):
        stop = width and start + width
        python = f"a[{start or ''}:{stop or ''}]"
        fields.append(
            call(Spelling(python, f"a.str.slice({start}, {width})"), STR, text)
        )
    reached = starts[:-1] if site.constant("keep_empty") else []
    present = [call(_REACHES, BOOL, text, literal(start)) for start in reached]
    extraction.finish(_unpadded(site, schema, fields), present)


def _unpadded(site: Site, schema: Sequence[Column], fields: list[Expr]) -> list[Expr]:
    places = {column.name: at for at, column in enumerate(schema)}
    record = site.record("padding")
    for entry in entries_of(record, "column", site.report) if record else ():
        match places.get(entry.name.text), entry.value:
            case None, _:
                site.report.unknown(entry.name.span, "column", entry.name.text, places)
            case int(at), tree.Call(
                callee=tree.Name(text=side),
                arguments=[tree.Argument(value=tree.String(value=filler))],
            ) if (
                side in _PADDED_SIDES and len(filler) == 1
            ):
                given = fields[at], literal(filler), literal(side)
                spelling = Spelling(
                    "without_padding",
                    "exact.settle(without_padding, left_to_python(dtype), a, b, c)",
                )
                fields[at] = call(spelling, STR, *given)
            case _:
                hint = 'write `left("0")`, `right("*")` or `both("-")`'
                site.report.error(entry.span, "expected a side and a character", hint)
    return fields


def _extractor(
    name: str, doc: str, lower: Callable[[Site], None], *options: Option
) -> Declaration:
    return Declaration(
        name,
        f"{doc} Each is read as a file's field is. None gives empty fields.",
        lower,
        Input.REQUIRED,
        options=(
            replace(TEXT_COLUMN, name="field", doc="The text, as in `row.line`."),
            replace(SCHEMA, doc="The new columns, which follow the input's."),
            *options,
            flag("keep", "Pass the text's own column on too.", default=True),
            flag("drop_none", "Drop the rows whose text is None."),
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_GIVEN, ROWS_REJECTED),
    )


_TRIM = flag("trim", "Remove the spaces around text.")

COMPONENTS: tuple[Declaration, ...] = (
    _extractor(
        "tExtractDelimitedFields",
        "Splits a column into new ones, at a separator.",
        _delimited,
        *separator_options(";"),
        _TRIM,
        flag("ragged", "Take missing fields as empty, and ignore surplus ones."),
    ),
    _extractor(
        "tExtractPositionalFields",
        "Cuts a column into new ones, by their widths in characters.",
        _positional,
        Option(
            "widths",
            "list of numbers",
            None,
            "If not given, each column's `@length`. A last `None` takes the rest.",
        ),
        Option(
            "padding",
            "columns",
            None,
            'Fillers to remove, as in `{code = left("0"), name = right("*")}`.',
        ),
        replace(_TRIM, default=True),
        flag("ragged", "Accept text that is too short or too long."),
        flag(
            "keep_empty",
            "In a `str?` column, an empty field stays empty; only one past the text's end is None.",
        ),
    ),
    _extractor(
        "tExtractRegexFields",
        "Fills new columns from the groups of a regular expression, found anywhere in "
        "a column. No match is a row error.",
        _regex,
        Option(
            "regex", STR, REQUIRED, "In Python's syntax, with a group for each column."
        ),
        flag("all_matches", "Give a row for each match, not only for the first."),
        _TRIM,
    ),
)
