"""tReplaceList."""

from dataclasses import replace
from functools import partial

from tjc.analysis.expressions import reported
from tjc.components.columns import passed_on
from tjc.components.declaration import REQUIRED, Declaration, Input, Option
from tjc.components.join_conditions import join_on
from tjc.components.joining import (
    LOOKUP,
    MATCH,
    ROWS_JOINED,
    lookup_of,
    lookup_value,
    match_of,
)
from tjc.components.schemas import listed_columns
from tjc.functions.conversions import column_type, literal, stored
from tjc.functions.declaration import Misuse
from tjc.functions.operators import comparison
from tjc.ir.expressions import ROW, Compound, Expr, Field, If, Spelling, call
from tjc.ir.operators import MAIN, Finder, Join, Output, Port, Select
from tjc.ir.types import BOOL, STR, Column, Kind
lazy from tjc.analysis.site import Site

_PAIR = ("search", "replacement")
_FOLDED = Spelling("a.casefold()")


def _on_row(value: Expr) -> Expr:
    """The same, where the lookup's rows are the incoming ones."""
    if isinstance(value, Compound):
        return replace(value, parts=tuple(map(_on_row, value.parts)))
    return replace(value, scope=ROW) if isinstance(value, Field) else value


class _Replacing:
    def __init__(self, site: Site) -> None:
        self.site, self.joins = site, list[Join]()
        self.pairs = self.prepared(lookup_of(site))

    def prepared(self, lookup: Port) -> Port:
        """The lookup as two columns, however many are replaced by it."""
        site = self.site
        values = [self.pair_value(name, lookup) for name in _PAIR]
        columns = (Column(name, it.type) for name, it in zip(_PAIR, values))
        port = Port(f"{site.name} pairs", MAIN, tuple(columns))
        output = Output(port, tuple(values))
        site.operators.append(Select(port.operator, site.name, lookup, (), (output,)))
        return port

    def pair_value(self, name: str, lookup: Port) -> Expr:
        value = _on_row(lookup_value(self.site, name, lookup))
        node = self.site.nodes.get(name, self.site.node.syntax)
        return reported(
            node, self.site.scope, lambda: stored(value, column_type(value))
        )

    def lower(self) -> None:
        site, schema = self.site, self.site.source.schema
        values = {it.name: value for it, value in zip(schema, passed_on(schema))}
        for field, node in listed_columns(site, "columns").items():
            values[field.name] = reported(
                node, site.scope, partial(self.replaced, field)
            )
        columns = (
            replace(it, type=it.type.or_none(values[it.name].type.optional))
            for it in schema
        )
        output = Output(
            site.port(tuple(columns)), tuple(values[it.name] for it in schema)
        )
        site.operators.append(
            Select(site.name, site.name, site.source, tuple(self.joins), (output,))
        )

    def replaced(self, field: Field) -> Expr:
        alias = f"for {field.name}"
        search, replacement = passed_on(self.pairs.schema, alias)
        ignores_case = self.site.constant("ignore_case")
        is_whole = self.site.constant("mode") == "value"
        texts = (field, search) if is_whole else (field, search, replacement)
        for value in texts if ignores_case or not is_whole else ():
            if value.type.kind not in (Kind.STR, Kind.UNKNOWN):
                message = f"`mode` and `ignore_case` work on text, not on {value.type}"
                raise Misuse(message, "replace whole values, or convert with str(...)")
        if not is_whole:
            return self.within_text(alias, field, search, replacement)
        sides = [call(_FOLDED, STR, it) if ignores_case else it for it in texts]
        site, condition = self.site, comparison("==", *sides)
        self.joins.append(
            join_on(
                site, alias, self.pairs, condition, False, match_of(site), site.span
            )
        )
        search, new = (
            replace(it, type=it.type.or_none()) for it in (search, replacement)
        )
        kind = field.type.or_none(replacement.type.optional)
        new = stored(new, field.type.or_none())
        return If(kind, (comparison("is", search, literal(None)), field, new))

    def within_text(self, alias: str, field: Field, *pair: Expr) -> Expr:
        site, is_regex = self.site, self.site.constant("mode") == "regex"
        names = ("ignore_case",) if is_regex else ("ignore_case", "match")
        options = tuple((name, site.value(name)) for name in names)
        finder = Finder(
            "PatternReplacer" if is_regex else "TextReplacer", pair, field, options
        )
        self.joins.append(
            Join(
                alias,
                self.pairs,
                False,
                "first",
                (),
                (),
                None,
                None,
                site.span,
                finder=finder,
            )
        )
        return Field(field.type, alias, "replacement")


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tReplaceList",
        "Replaces values by a lookup of searches and replacements.",
        lambda site: _Replacing(site).lower(),
        Input.REQUIRED,
        (
            LOOKUP,
            Option("columns", "list of columns", REQUIRED, "As in `[row.country]`."),
            Option("search", "expression", REQUIRED, "As in `lookup.code`."),
            Option("replacement", "expression", REQUIRED, "As in `lookup.name`."),
            Option(
                "mode",
                STR,
                "value",
                "`value` replaces a whole value. `text` replaces inside it, in one pass, "
                "the longest search first. `regex` applies each search in turn, as "
                "Python's `re.sub`.",
                choices=("value", "text", "regex"),
            ),
            Option("ignore_case", BOOL, False, "Whether `a` finds `A`.", fixed=True),
            replace(MATCH, choices=("unique", "first", "last")),
        ),
        (MAIN,),
        variables=(ROWS_JOINED,),
    ),
)
