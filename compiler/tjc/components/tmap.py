"""tMap: lookups, named values and outputs."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from tjc.analysis.declarations import UNKNOWN_SCHEMA
from tjc.analysis.expressions import check, check_condition
from tjc.analysis.scope import Scope
from tjc.components.columns import computed, computed_columns
from tjc.components.declaration import Declaration, Input
from tjc.components.formats import reject_schema
from tjc.functions.conversions import common_type, widened
from tjc.functions.operators import EQUALS
from tjc.ir.expressions import LET, Call, Expr, Logic
from tjc.ir.operators import (
    MAIN,
    REJECT,
    Join,
    Let,
    Output,
    Port,
    Select,
)
from tjc.ir.types import BOOL, Kind, Schema
from tjc.syntax import tree

if TYPE_CHECKING:
    from tjc.analysis.site import Site

Match = Literal["unique", "first", "last", "all"]
_MATCHES: dict[str, Match] = {"first": "first", "last": "last", "all": "all"}
_TAKEN_NAMES = ("row", "context", "globalMap")


class _Mapping:
    def __init__(self, site: "Site") -> None:
        self.site, self.report = site, site.report
        self.block = site.node.syntax.block or ()
        self.scope = site.scope
        self.steps: list[Join | Let] = []

    def lower(self) -> None:
        site = self.site
        for entry in self.block:
            if isinstance(entry, tree.Join):
                self.steps.append(self.join(entry))
            elif isinstance(entry, tree.Let):
                self.claim(entry.entry.name)
                let, self.scope = _let(entry, self.scope)
                self.steps.append(let)
        written = [entry for entry in self.block if isinstance(entry, tree.Output)]
        if not written:
            self.report.error(
                site.span, "a tMap needs an output", "add `output { row.* }`"
            )
        outputs = tuple(self.output(entry, written) for entry in written)
        reject = None
        if REJECT not in site.ports and site.is_linked(REJECT):
            reject = site.port(reject_schema(site), REJECT)
        site.operators.append(
            Select(
                site.name, site.name, site.source, tuple(self.steps), outputs, reject
            )
        )

    def claim(self, name: tree.Name) -> None:
        if name.text in (*_TAKEN_NAMES, *self.scope.rows, *self.scope.lets):
            self.report.error(
                name.span, f"the name `{name.text}` is taken", "choose another"
            )

    def join(self, node: tree.Join) -> Join:
        edges = [edge for edge in self.site.node.incoming if edge.stop is node.source]
        lookup = self.site.job.port(edges[0]) if edges else Port("", "", UNKNOWN_SCHEMA)
        alias = node.alias.text
        self.claim(node.alias)
        inside = self.scope.with_row(lookup.schema, alias)
        self.scope = (
            inside
            if node.inner
            else self.scope.with_row(_optional(lookup.schema), alias)
        )
        condition = check_condition(node.condition, inside) if node.condition else None
        keys = []
        own: list[Expr] = []
        rest: list[Expr] = []
        for part in _conjuncts(condition):
            if key := _key_pair(part, alias):
                keys.append(key)
            elif _scopes(part) == {alias} and not part.impure:
                own.append(part)
            else:
                rest.append(part)
        return Join(
            alias,
            lookup,
            node.inner,
            self.match(node),
            tuple(row for row, _ in keys),
            tuple(found for _, found in keys),
            _all_of(own),
            _all_of(rest),
            node.span,
        )

    def match(self, node: tree.Join) -> Match:
        for at, annotation in enumerate(node.annotations):
            name = annotation.name
            if name.text not in _MATCHES:
                self.report.unknown(name.span, "match", name.text, _MATCHES)
            elif at or annotation.arguments:
                hint = "write one of @first, @last and @all"
                self.report.error(
                    annotation.span, "a join ends with one plain match", hint
                )
        return (
            _MATCHES.get(node.annotations[0].name.text, "unique")
            if node.annotations
            else "unique"
        )

    def output(self, node: tree.Output, written: list[tree.Output]) -> Output:
        name = node.name.text if node.name else MAIN
        self.check_port(node, name, written)
        scope, condition = self.scope, None
        lets: list[Let] = []
        if node.mode == "unmatched":
            scope, lets = self.unmatched_scope()
        elif node.condition:
            condition = check_condition(node.condition, scope)
            scope = scope.assuming(condition)
        made = computed_columns(node.columns, scope)
        values = tuple(value for _, value in made)
        port = self.site.port(
            tuple(column for column, _ in made) or UNKNOWN_SCHEMA, name
        )
        if node.mode == "unmatched":
            return Output(
                port, values, "unmatched", None, _needed(lets, values), node.span
            )
        mode: Literal["where", "otherwise"] = (
            "otherwise" if node.mode == "otherwise" else "where"
        )
        return Output(port, values, mode, condition, (), node.span)

    def check_port(
        self, node: tree.Output, name: str, written: list[tree.Output]
    ) -> None:
        site, span = self.site, (node.name or node).span
        if name in site.ports:
            first = next(
                o for o in written if (o.name.text if o.name else MAIN) == name
            )
            self.report.twice(span, "output", name, (first.name or first).span)
        elif name == "run_if" or name.startswith(("on_component_", "on_subjob_")):
            self.report.error(span, f"`{name}` names a trigger", "choose another name")
        elif not site.is_linked(name) and not site.job.graph.is_doubtful(site.node):
            link = f"{site.name}.{name}" if node.name else site.name
            self.report.warning(
                span, "this output's rows go nowhere", f"add `{link} -> ...`"
            )
        if node.mode == "unmatched" and not any(
            isinstance(s, Join) and s.inner for s in self.steps
        ):
            hint = "`unmatched` takes the rows that an `inner join` drops"
            self.report.error(span, "this tMap has no inner join", hint)
        if node.mode == "otherwise" and any(not other.mode for other in written):
            self.report.warning(
                span,
                "this output gets no rows",
                "another has no `where`, and takes all",
            )

    def unmatched_scope(self) -> tuple[Scope, list[Let]]:
        """From the first inner join on, lookups may have missed, and lets not have run."""
        scope, lets, missed = self.site.scope, [], False
        for entry, step in zip(
            (e for e in self.block if not isinstance(e, tree.Output)), self.steps
        ):
            if isinstance(step, Join):
                missed |= step.inner
                scope = scope.with_row(_optional(step.lookup.schema), step.alias)
            elif isinstance(entry, tree.Let):
                let, scope = _let(entry, scope)
                lets += [let] if missed else []
        return scope, lets


def _let(node: tree.Let, scope: Scope) -> tuple[Let, Scope]:
    entry = node.entry
    assert entry.value
    if entry.type:
        column, value = computed(entry, scope)
        kind = column.type
    else:
        value = check(entry.value, scope)
        kind = value.type
    name = entry.name.text
    return Let(name, value, node.span), replace(scope, lets={**scope.lets, name: kind})


def _needed(lets: list[Let], values: tuple[Expr, ...]) -> tuple[Let, ...]:
    wanted = {field.key for value in values for field in value.fields}
    kept = []
    for let in reversed(lets):
        if (LET, let.name) in wanted:
            kept.append(let)
            wanted.update(field.key for field in let.value.fields)
    return tuple(reversed(kept))


def _optional(schema: Schema) -> Schema:
    return tuple(replace(column, type=column.type.or_none()) for column in schema)


def _scopes(value: Expr) -> set[str]:
    return {field.scope for field in value.fields}


def _conjuncts(condition: Expr | None) -> list[Expr]:
    if isinstance(condition, Logic) and condition.operator == "and":
        return [inner for part in condition.parts for inner in _conjuncts(part)]
    return [condition] if condition else []


def _all_of(parts: list[Expr]) -> Expr | None:
    return Logic(BOOL, tuple(parts), "and") if parts[1:] else next(iter(parts), None)


def _key_pair(part: Expr, alias: str) -> tuple[Expr, Expr] | None:
    """For `a == b` with the lookup on just one side: the row's side, then the lookup's."""
    if not isinstance(part, Call) or part.spelling.python != EQUALS.python:
        return None
    for row, found in (part.parts, part.parts[::-1]):
        if _scopes(found) == {alias} and alias not in _scopes(row) and row.fields:
            common = common_type([row, found])
            if common and common.kind is Kind.DECIMAL:
                return widened(row, common), widened(found, common)
            return row, found
    return None


COMPONENTS = (
    Declaration(
        "tMap",
        "Joins lookups, computes columns and routes rows to named outputs. It takes a "
        "block in place of options, which [the language](language.md#tmap) describes.",
        lambda site: _Mapping(site).lower(),
        Input.REQUIRED,
        ports=("its outputs", REJECT),
    ),
)
