"""Takes a join's condition apart: keys, a range, a filter on the lookup, and the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from tjc.analysis.scope import Scope
from tjc.components.declaration import Input
from tjc.components.reloads import RELOADS
from tjc.functions.conversions import common_type, may_be_infinite, widened
from tjc.functions.operators import EQUALS
from tjc.ir.expressions import Call, Expr, Logic, State
from tjc.ir.operators import Finder, Join, Port
from tjc.ir.types import BOOL, Kind
from tjc.source import Span
from tjc.syntax import tree
lazy from tjc.analysis.graph import Node
lazy from tjc.analysis.site import Site

Match = Literal["unique", "first", "last", "all"]
MATCHES: dict[str, Match] = {"first": "first", "last": "last", "all": "all"}
# Besides those that act for each row if they get rows.
_SET_STATE = (
    "tPythonRow",
    "tPythonFlex",
    "tPythonInput",
    "tFlowToIterate",
    "tContextLoad",
)


def joined_scope(scope: Scope, alias: str, lookup: Port, matched: bool) -> Scope:
    """Unless every row has `matched`, the lookup's columns may be None."""
    schema = (replace(it, type=it.type.or_none(not matched)) for it in lookup.schema)
    return scope.with_row(tuple(schema), alias)


def join_on(
    site: Site,
    alias: str,
    lookup: Port,
    condition: Expr | None,
    inner: bool,
    match: Match,
    span: Span,
) -> Join:
    def is_fixed(value: Expr) -> bool:
        return _scopes(value) == {alias} and not _may_change(site, value)

    keys: list[tuple[Expr, Expr]] = []
    own: list[Expr] = []
    rest: list[Expr] = []
    for part in _conjuncts(condition):
        pairs = [it for it in _sides(part, alias, EQUALS.python) if is_fixed(it[1])]
        if pairs and pairs[0][0].fields:
            keys.append(_alike(*pairs[0]))
        elif is_fixed(part) and not part.impure:
            own.append(part)
        else:
            rest.append(part)
            # A key against changing state narrows the rows that the rest is tested on.
            keys += [_alike(*it) for it in pairs if _is_safe_key(*it)]
    return Join(
        alias,
        lookup,
        inner,
        match,
        tuple(row for row, _ in keys),
        tuple(found for _, found in keys),
        all_of(own),
        all_of(rest),
        span,
        finder=None if keys else _range(site, rest, alias),
    )


def _may_change(site: Site, value: Expr) -> bool:
    """Whether it reads state that the flow may set after the lookup is loaded."""
    layout = site.job.layout
    return any(isinstance(it, State) for it in value.walk()) and any(
        map(_sets_state, layout.members[layout.start[site.node]])
    )


def _sets_state(node: Node) -> bool:
    joins = (it for it in node.syntax.block or () if isinstance(it, tree.Join))
    return (
        node.kind in _SET_STATE
        or bool(node.declaration and node.declaration.input is Input.OPTIONAL)
        or any(it.name.text in RELOADS for join in joins for it in join.annotations)
    )


def _scopes(value: Expr) -> set[str]:
    return {field.scope for field in value.fields}


def _conjuncts(condition: Expr | None) -> list[Expr]:
    if isinstance(condition, Logic) and condition.operator == "and":
        return [inner for part in condition.parts for inner in _conjuncts(part)]
    return [condition] if condition else []


def all_of(parts: list[Expr]) -> Expr | None:
    return Logic(BOOL, tuple(parts), "and") if parts[1:] else next(iter(parts), None)


def _sides(part: Expr, alias: str, *spellings: str) -> Iterator[tuple[Expr, Expr]]:
    """For a comparison with the lookup on just one side: the other side, then that."""
    if isinstance(part, Call) and part.spelling.python in spellings:
        for row, found in (part.parts, part.parts[::-1]):
            if _scopes(found) == {alias} and alias not in _scopes(row):
                yield row, found


def _alike(row: Expr, found: Expr) -> tuple[Expr, Expr]:
    common = common_type([row, found])
    if common and common.kind is Kind.DECIMAL:
        return widened(row, common), widened(found, common)
    return row, found


def _is_safe_key(row: Expr, found: Expr) -> bool:
    """Whether it finds every row that `==` would, with no error or effect of its own."""
    return not (
        row.must_run
        or found.must_run
        or Kind.OBJECT in (row.type.kind, found.type.kind)
        or (row.type.optional and found.type.optional)
    )


def _range(site: Site, parts: list[Expr], alias: str) -> Finder | None:
    """For `low <= x and x <= high`, so that a row is not tested against every range."""
    lows: dict[Expr, Expr] = {}
    highs: dict[Expr, Expr] = {}
    for part in (it for it in parts if not it.must_run and isinstance(it, Call)):
        for row, bound in _sides(part, alias, "a < b", "a <= b", "a > b", "a >= b"):
            if not may_be_infinite(row) and not may_be_infinite(bound):
                is_low = ("<" in part.spelling.python) == (bound is part.parts[0])
                (lows if is_low else highs)[row] = bound
    found = (range_finder(site, it, lows[it], highs[it]) for it in lows if it in highs)
    return next(found, None)


def range_finder(site: Site, sought: Expr, low: Expr, high: Expr) -> Finder | None:
    if any(it.impure or _may_change(site, it) for it in (low, high)):
        return None
    return Finder("RangeFinder", (low, high), sought)
