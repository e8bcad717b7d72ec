"""tMap: lookups, named values and outputs."""

from dataclasses import replace
from typing import Literal

from tjc.analysis.declarations import UNKNOWN_SCHEMA
from tjc.analysis.expressions import check_condition
from tjc.analysis.scope import Scope
from tjc.components.columns import computed_columns
from tjc.components.declaration import Declaration, Input
from tjc.components.formats import reject_schema
from tjc.components.join_conditions import MATCHES, Match, all_of, join_on, joined_scope
from tjc.components.lets import Lets
from tjc.components.reloads import RELOADS, check_reload, typed_keys
from tjc.ir.expressions import LET, Expr
from tjc.ir.operators import (
    MAIN,
    REJECT,
    Join,
    Let,
    Output,
    Port,
    Select,
)
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_TAKEN_NAMES = ("row", "context", "globalMap")
_REFINEMENTS = ("match_none", "only_if")
JOIN_ANNOTATIONS = (*MATCHES, *RELOADS, *_REFINEMENTS)


class _Mapping:
    def __init__(self, site: Site) -> None:
        self.site, self.report = site, site.report
        self.block = site.node.syntax.block or ()
        self.scope = site.scope
        self.names = {*_TAKEN_NAMES, *self.scope.rows, *self.scope.lets}
        self.steps: list[Join | Let] = []
        self.joins: dict[tree.Join, Join] = {}
        self.lets = Lets(site, self.block)

    def lower(self) -> None:
        site = self.site
        for entry in self.block:
            if isinstance(entry, tree.Join):
                self.joins[entry] = self.join(entry)
                self.steps.append(self.joins[entry])
            elif isinstance(entry, tree.Let):
                self.claim(entry.entry.name)
                lets, self.scope = self.lets.lowered(entry, self.scope)
                self.steps += lets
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
        if name.text in self.names:
            self.report.error(
                name.span, f"the name `{name.text}` is taken", "choose another"
            )
        self.names.add(name.text)

    def join(self, node: tree.Join) -> Join:
        edges = [edge for edge in self.site.node.incoming if edge.stop is node.source]
        alias = node.alias.text
        match, reloads = self.annotations(node)
        self.claim(node.alias)
        reload = None
        if reloads and edges:
            reload = check_reload(self.site, reloads, edges[0], self.scope)
        with typed_keys(self.site.job, reload):
            lookup = (
                self.site.job.port(edges[0]) if edges else Port("", "", UNKNOWN_SCHEMA)
            )
            inside = self.scope.with_row(lookup.schema, alias)
            condition = (
                check_condition(node.condition, inside) if node.condition else None
            )
            check = self.only_if(node, match, inside)
        self.scope = joined_scope(self.scope, alias, lookup, node.inner)
        join = join_on(
            self.site, alias, lookup, condition, node.inner, match, node.span
        )
        matches_none = any(it.name.text == "match_none" for it in node.annotations)
        return replace(join, reload=reload, matches_none=matches_none, check=check)

    def only_if(self, node: tree.Join, match: Match, scope: Scope) -> Expr | None:
        tests = []
        for annotation in (it for it in node.annotations if it.name.text == "only_if"):
            if len(annotation.arguments) == 1 and match in ("first", "last"):
                tests.append(check_condition(annotation.arguments[0].value, scope))
            else:
                message = "this takes one condition, and needs @first or @last"
                self.report.error(annotation.span, message, "or add it to `on`")
        return all_of(tests)

    def annotations(self, node: tree.Join) -> tuple[Match, tree.Annotation | None]:
        match: Match = "unique"
        reloads = None
        for annotation in node.annotations:
            name = annotation.name
            if name.text in RELOADS:
                if reloads:
                    self.report.twice(
                        annotation.span, "annotation", "@reload", reloads.span
                    )
                reloads = annotation
            elif name.text == "match_none" and annotation.arguments:
                self.report.error(annotation.span, "wrong arguments", "remove them")
            elif name.text in _REFINEMENTS:
                continue
            elif name.text not in MATCHES:
                self.report.unknown(name.span, "match", name.text, JOIN_ANNOTATIONS)
            elif match != "unique" or annotation.arguments:
                hint = "write one of @first, @last and @all"
                self.report.error(
                    annotation.span, "a join ends with one plain match", hint
                )
            else:
                match = MATCHES[name.text]
        return match, reloads

    def output(self, node: tree.Output, written: list[tree.Output]) -> Output:
        name = node.name.text if node.name else MAIN
        self.check_port(node, name, written)
        scope, condition = self.scope, None
        lets: list[Let] = []
        if node.mode == "unmatched":
            scope, lets = self.unmatched_scope()
        if node.condition:
            condition = check_condition(node.condition, scope)
            scope = scope.assuming(condition)
        made = computed_columns(node.columns, scope)
        values = tuple(value for _, value in made)
        port = self.site.port(
            tuple(column for column, _ in made) or UNKNOWN_SCHEMA, name
        )
        if node.mode == "unmatched":
            needed = _needed(lets, (*values, *filter(None, [condition])))
            return Output(port, values, "unmatched", condition, needed, node.span)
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
        for entry in self.block:
            if isinstance(entry, tree.Join):
                step = self.joins[entry]
                missed |= step.inner
                scope = joined_scope(scope, step.alias, step.lookup, False)
            elif isinstance(entry, tree.Let):
                made, scope = self.lets.lowered(entry, scope)
                lets += made if missed else []
        return scope, lets


def _needed(lets: list[Let], values: tuple[Expr, ...]) -> tuple[Let, ...]:
    wanted = {field.key for value in values for field in value.fields}
    kept = []
    for let in reversed(lets):
        if (LET, let.name) in wanted:
            kept.append(let)
            wanted.update(field.key for field in let.value.fields)
    return tuple(reversed(kept))


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tMap",
        "Joins lookups, computes columns and routes rows to named outputs. It takes a "
        "block in place of options, which [the language](language.md#tmap) describes.",
        lambda site: _Mapping(site).lower(),
        Input.REQUIRED,
        ports=("its outputs", REJECT),
    ),
)
