"""A tMap's lookups as joins."""

from dataclasses import replace

from tjc.importer.columns import by_name
from tjc.importer.converters.row_steps import note_decimal_key
from tjc.importer.converters.tmap_scope import Lookup, MapScope
from tjc.importer.converters.tmap_tables import MapTable
from tjc.importer.java import translate
from tjc.importer.java.conversions import revealed
from tjc.importer.java.java_types import boxed
from tjc.importer.java.spelling import walk
from tjc.importer.model import Link
from tjc.importer.projections import field
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

_MATCHES = {"FIRST_MATCH": "first", "ALL_MATCHES": "all", "ALL_ROWS": "all"}


def match_of(table: MapTable) -> str:
    usual = "UNIQUE_MATCH" if table.expressions else "ALL_ROWS"
    return _MATCHES.get(table.get("matchingMode", usual), "last")


def joined(
    scope: MapScope, table: MapTable, link: Link, takes_misses: bool
) -> list[tree.Join | tree.Let]:
    """`takes_misses` says whether an output takes the rows that inner joins drop."""
    draft, match = scope.owner, match_of(table)
    lookup = Lookup(scope.claim(table.name), draft.job.columns_of(link))
    tests, matches_none = _keys(scope, table, lookup)
    annotations = [nodes.annotation(match), *_reload(scope, table)]
    annotations += [nodes.annotation("match_none")] * matches_none
    if table.has("persistent"):
        draft.differs(
            "A lookup that Talend kept on disk is in memory, and rows keep their order."
        )
    is_inner = table.has("innerJoin") or (
        not tests and _skips(scope, table, takes_misses)
    )
    scope.lookups[table.name] = lookup
    lets = []
    if table.filter:
        test = scope.condition(table.filter)
        if match == "all" and table.has("innerJoin") and takes_misses:
            raise Untranslatable(
                "rejects of an inner join that filters all its matches"
            )
        if match == "all" and not is_inner:
            name = scope.claim(f"{lookup.alias}_counts")
            lets.append(tree.Let(nodes.NOWHERE, nodes.entry(name, test)))
            lookup = replace(lookup, counts_if=nodes.name(name))
        elif match == "all" or not reads(test, {lookup.alias}):
            tests.append(test)
        else:
            annotations.append(nodes.annotation("only_if", test))
    scope.lookups[table.name] = replace(lookup, is_missed=not is_inner)
    join = tree.Join(
        nodes.NOWHERE,
        is_inner,
        draft.lookup(link),
        nodes.name(lookup.alias),
        nodes.logic("and", tests) if tests else None,
        tuple(annotations),
    )
    return [join, *lets]


def reads(node: tree.Node, names: set[str]) -> bool:
    return any(isinstance(it, tree.Name) and it.text in names for it in walk(node))


def _skips(scope: MapScope, table: MapTable, takes_misses: bool) -> bool:
    """With no keys, Talend's outer join drops a row that has no match, and rejects none."""
    if takes_misses and table.filter:
        raise Untranslatable(
            "a filtered lookup with no keys beside an inner join's rejects"
        )
    if takes_misses:
        scope.differs(
            "Rows go on if a lookup with no keys is empty; Talend dropped them."
        )
    return not takes_misses


def _keys(
    scope: MapScope, table: MapTable, lookup: Lookup
) -> tuple[list[tree.Node], bool]:
    """The comparisons, and whether one of them can have None on both sides."""
    if any(it.get("operator", "").strip() not in ("", "=") for it in table.entries):
        raise Untranslatable("a tMap's key with an operator")
    columns, tests, matches_none = by_name(lookup.columns), [], False
    for name, java in table.expressions.items():
        if column := columns.get(name):
            value = scope.filling(replace(column, type=boxed(column.type)), java)
            tests.append(
                nodes.compare(field(column, lookup.alias), "==", revealed(value))
            )
            matches_none |= column.optional and value.optional
            note_decimal_key(scope.owner, column)
    return list(tests), matches_none


def _reload(scope: MapScope, table: MapTable) -> list[tree.Annotation]:
    mode, values = table.get("lookupMode", "LOAD_ONCE"), {}
    if mode == "LOAD_ONCE":
        return []
    for entry in table.element.findall("globalMapKeysValues"):
        if not (java := entry.get("expression", "").strip()):
            continue
        key = translate(entry.get("name", ""), scope).constant
        if not isinstance(key, str):
            raise Untranslatable("a computed key of globalMap")
        declared = scope.job.state.own_key(key)
        values[key] = revealed(
            scope.owner.java(java, declared.type if declared else None, scope)
        )
    is_cached = mode == "CACHE_OR_RELOAD" and values
    return [nodes.annotation("reload_cached" if is_cached else "reload", **values)]
