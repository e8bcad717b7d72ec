"""tJoin, tIntervalMatch and tReplaceList: one lookup, which an option names."""

from dataclasses import replace

from tjc.analysis.declarations import UNKNOWN_SCHEMA
from tjc.analysis.expressions import check, check_condition
from tjc.components.columns import computed_columns, passed_on
from tjc.components.declaration import REQUIRED, Declaration, Input, Option, counter
from tjc.components.join_conditions import (
    MATCHES,
    Match,
    all_of,
    join_on,
    joined_scope,
    range_finder,
)
from tjc.components.reshape_steps import flag
from tjc.components.schemas import dynamic_last
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.functions.operators import comparable, comparison
from tjc.ir.expressions import LET, POISON, Expr, Field, Logic
from tjc.ir.operators import MAIN, REJECT, Join, Let, Output, Port, Select
from tjc.ir.types import BOOL, STR
lazy from tjc.analysis.site import Site

_NONE = literal(None)
ALIAS = "lookup"
LOOKUP = Option(
    ALIAS, "component or port", REQUIRED, "Its rows are `lookup` in the other options."
)
MATCH = Option(
    "match",
    STR,
    "unique",
    "Which rows of the lookup to use if several match; `unique` fails the job.",
    choices=("unique", *MATCHES),
)
ROWS_JOINED = counter("NB_LINE", "input", "Rows that came in.")


def lookup_of(site: Site) -> Port:
    links = site.node.lookup_links
    return site.job.port(links[0]) if links else Port("", "", UNKNOWN_SCHEMA)


def match_of(site: Site) -> Match:
    return MATCHES.get(str(site.constant("match")), "unique")


def lookup_value(site: Site, option: str, lookup: Port) -> Expr:
    """An option that sees only the lookup's row."""
    node = site.nodes.get(option)
    scope = site.plain_scope.with_row(lookup.schema, ALIAS)
    return check(node, scope) if node else POISON


def _join(site: Site) -> None:
    lookup, node = lookup_of(site), site.nodes.get("on")
    scope = site.scope.with_row(lookup.schema, ALIAS)
    condition = check_condition(node, scope) if node else POISON
    inner, span = _is_inner(site), (node or site.node).span
    join = join_on(site, ALIAS, lookup, condition, inner, match_of(site), span)
    _select(site, replace(join, matches_none=bool(site.constant("match_none"))))


def _interval(site: Site) -> None:
    lookup, node = lookup_of(site), site.nodes.get("value")
    value = check(node, site.scope) if node else POISON
    low, high = (lookup_value(site, it, lookup) for it in ("low", "high"))
    span = site.span
    join = Join(
        ALIAS, lookup, _is_inner(site), match_of(site), (), (), None, None, span
    )
    if node and not any(it.type.unknown for it in (value, low, high)):
        try:
            value, low, high = comparable("<=", value, low, high)
            join = _within(site, join, Field(value.type, LET, "value"), low, high)
        except Misuse as misuse:
            site.report.error(node.span, str(misuse), misuse.hint)
    _select(site, join, Let("value", value))


def _within(site: Site, join: Join, value: Expr, low: Expr, high: Expr) -> Join:
    bounds, tests = str(site.constant("bounds")), [comparison("is not", value, _NONE)]
    for bound, operator, mark in ((low, "<", "["), (high, ">", "]")):
        test = comparison(operator + "=" * (mark in bounds), bound, value)
        is_open = comparison("is", bound, _NONE)
        tests.append(
            Logic(BOOL, (is_open, test), "or") if bound.type.optional else test
        )
    return replace(
        join,
        residual=all_of(tests if value.type.optional else tests[1:]),
        finder=range_finder(site, value, low, high),
    )


def _is_inner(site: Site) -> bool:
    return site.constant("inner") is True


def _select(site: Site, join: Join, *before: Let) -> None:
    """The rows' own columns, then those that `columns` adds."""
    schema, record = site.source.schema, site.record("columns")
    scope = joined_scope(site.scope, ALIAS, join.lookup, join.inner)
    added = computed_columns(record, scope) if record else []
    names = {column.name for column in schema} - {""}
    for column, _ in added:
        if record and column.name in names:
            hint = f"give it another name, as in `other = lookup.{column.name}`"
            message = f"the rows already have a column `{column.name}`"
            site.report.error(record.span, message, hint)
    made = dynamic_last([*zip(schema, passed_on(schema)), *added])
    port = site.port(tuple(column for column, _ in made))
    outputs = [Output(port, tuple(value for _, value in made))]
    misses = site.port(schema, REJECT)
    if join.inner:
        outputs.append(Output(misses, passed_on(schema), "unmatched"))
    elif site.is_linked(REJECT):
        message = f"`{site.name}` keeps the rows that match nothing, and rejects none"
        site.report.error(site.span, message, "say inner=True")
    steps: tuple[Let | Join, ...] = (*before, join)
    site.operators.append(
        Select(site.name, site.name, site.source, steps, tuple(outputs))
    )


_RESULT = (
    Option("columns", "columns", None, "Those to add, as in `{lookup.name}`."),
    Option(
        "inner",
        BOOL,
        False,
        "Send a row that matches nothing to `.reject`; otherwise it goes on, with None.",
        fixed=True,
    ),
    MATCH,
)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tJoin",
        "Adds columns from the matching row of a lookup. A None key matches nothing.",
        _join,
        Input.REQUIRED,
        (
            LOOKUP,
            Option("on", "condition", REQUIRED, "As in `lookup.id == row.customer`."),
            *_RESULT,
            flag("match_none", "Let a None key match another."),
        ),
        (MAIN, REJECT),
        variables=(ROWS_JOINED,),
    ),
    Declaration(
        "tIntervalMatch",
        "Adds columns from the row of a lookup whose range holds a value.",
        _interval,
        Input.REQUIRED,
        (
            LOOKUP,
            Option("value", "expression", REQUIRED, "As in `row.kilos`."),
            Option(
                "low", "expression", REQUIRED, "As in `lookup.least`; None is no limit."
            ),
            Option(
                "high", "expression", REQUIRED, "As in `lookup.most`; None is no limit."
            ),
            Option(
                "bounds",
                STR,
                "[]",
                "A square bracket puts that end inside the range.",
                choices=("[]", "[)", "(]", "()"),
            ),
            *_RESULT,
        ),
        (MAIN, REJECT),
        variables=(ROWS_JOINED,),
    ),
)
