"""tMap, and a tXMLMap that has only flat tables."""

import re
from dataclasses import replace

from tjc.importer.columns import type_of, value_of
from tjc.importer.converters.row_steps import DECIMAL_KEYS
from tjc.importer.converters.tmap_effects import set_before
from tjc.importer.converters.tmap_joins import joined, match_of, reads
from tjc.importer.converters.tmap_outputs import Outputs
from tjc.importer.converters.tmap_scope import MapScope
from tjc.importer.converters.tmap_tables import MapTable, tables_of
from tjc.importer.draft import Draft
from tjc.importer.projections import entry_of, unset
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

_IGNORED = [DECIMAL_KEYS, "LKUP_PARALLELIZE", "KEEP_ORDER_FOR_DOCUMENT"]


@converts("tMap|tXMLMap", "tMap", ignores=_IGNORED)
def _map(draft: Draft) -> None:
    if not draft.inputs:
        raise Untranslatable(f"a {draft.component.kind} with no input")
    scope, tables = MapScope(draft), tables_of(draft.component, "input")
    if {it.name for it in draft.lookups} - {it.name for it in tables}:
        raise Untranslatable("a lookup that has no table in its tMap")
    for table in tables:
        if table.name == draft.inputs[0].name and table.filter:
            draft.add("tFilterRow", where=scope.condition(table.filter))
    links = {it.name: it for it in draft.lookups}
    lookups = [it for it in tables if it.name in links]
    outputs = Outputs(scope, any(it.has("innerJoin") for it in lookups))
    joins = [
        entry
        for it in lookups
        for entry in joined(scope, it, links[it.name], bool(outputs.for_misses))
    ]
    scope.after_miss = bool(outputs.for_misses)
    lets = [
        it
        for table in tables_of(draft.component, "var")
        for it in _lets(scope, table, set_before(scope, table, lookups))
    ]
    early = _early(scope, lets, lookups)
    late = [it for it in lets if it not in early]
    draft.main = draft.add_map([*early, *joins, *late, *outputs.entries()])
    outputs.connect(draft.main)


def _lets(
    scope: MapScope, table: MapTable, expressions: dict[str, str]
) -> list[tree.Let]:
    """A Var keeps its value, so reading one that is not yet set gives the previous row's."""
    columns = table.columns
    names = {it.name: scope.claim(it.name) for it in columns}
    known = {it.name: value_of(it, nodes.name(names[it.name])) for it in columns}
    scope.tables[table.name] = known
    lets, read = [], set()
    for column in columns:
        java = expressions.get(column.name, "")
        read.update(re.findall(rf"\b{re.escape(table.name)}\s*\.\s*(\w+)", java))
        value = scope.filling(column, java)
        entry = entry_of(replace(column, name=names[column.name]), value)
        if column.name in read:
            first = nodes.annotation("initially", unset(column))
            entry = replace(entry, type=type_of(column), annotations=(first,))
        elif not value.optional:
            known[column.name] = replace(known[column.name], optional=False)
        if java or re.search(
            rf"\.\s*{re.escape(column.name)}\b", scope.job.process.java
        ):
            lets.append(tree.Let(nodes.NOWHERE, entry))
    return lets


def _early(
    scope: MapScope, lets: list[tree.Let], lookups: list[MapTable]
) -> list[tree.Let]:
    """Talend computes Vars even for the rows that an inner join drops.

    That shows in those that count or remember, which therefore go before the joins.
    """
    counting = [
        at
        for at, it in enumerate(lets)
        if it.entry.annotations or reads(it, {"sequence"})
    ]
    if not counting or not any(it.has("innerJoin") for it in lookups):
        return []
    late = {it.alias for it in scope.lookups.values()}
    for let in lets:
        late |= {let.entry.name.text} if reads(let, late) else set()
    repeats = any(match_of(it) == "all" for it in lookups)
    if repeats or any(reads(lets[at], late) for at in counting):
        raise Untranslatable("a Var that counts or remembers after an inner join")
    return [it for it in lets if it.entry.name.text not in late]
