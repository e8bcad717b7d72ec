"""Vars that are there to set a context variable or a key of globalMap."""

import re

from tree_sitter import Node

from tjc.importer.converters.tmap_joins import match_of
from tjc.importer.converters.tmap_scope import MapScope
from tjc.importer.converters.tmap_tables import MapTable
from tjc.importer.java.conversions import revealed
from tjc.importer.java.parsing import child, parse_expression, parts, source
from tjc.importer.values import Untranslatable

_ASSIGNMENT = re.compile(r"context\s*\.\s*(\w+)\s*=(?!=)")
_PUT = re.compile(r'globalMap\s*\.\s*put\s*\(\s*"([^"\\]*)"\s*,')


def set_before(
    scope: MapScope, table: MapTable, lookups: list[MapTable]
) -> dict[str, str]:
    """The Java of each Var, once such settings are made by components before the tMap.

    That is the same where they read only the main row, and nothing before them looks.
    """
    draft, expressions = scope.owner, table.expressions
    earlier = [java for it in lookups for java in (it.filter, *it.expressions.values())]
    is_reloaded = any(
        it.get("lookupMode", "LOAD_ONCE") != "LOAD_ONCE" for it in lookups
    )
    if is_reloaded or any(match_of(it) == "all" for it in lookups):
        return expressions
    inner = (table.name, *(it.name for it in lookups))
    for name, java in expressions.items():
        found = _ASSIGNMENT.match(java) or _PUT.match(java)
        value = found and _value(java)
        is_free = found and not any(found[1] in it for it in earlier)
        if not found or not value or not is_free or _names_any(java, inner):
            earlier.append(java)
        elif found.re is _ASSIGNMENT:
            wanted = draft.job.context.value(found[1]).type
            draft.add(
                "tSetContext", values={found[1]: draft.java(source(value), wanted)}
            )
            expressions[name] = f"context.{found[1]}"
            earlier.append(expressions[name])
        elif not re.search(rf"\b{table.name}\s*\.\s*{name}\b", draft.job.process.java):
            draft.job.state.own_key(found[1])
            draft.add(
                "tSetGlobalVar", values={found[1]: revealed(draft.java(source(value)))}
            )
            expressions[name] = ""
    return expressions


def _names_any(java: str, tables: tuple[str, ...]) -> bool:
    return any(re.search(rf"\b{re.escape(it)}\s*\.", java) for it in tables)


def _value(java: str) -> Node | None:
    """What is set, if the expression does nothing else."""
    try:
        node = parse_expression(java)
    except Untranslatable:
        return None
    if node.type == "assignment_expression":
        return child(node, "right")
    is_put = (
        node.type == "method_invocation"
        and source(child(node, "object")) == "globalMap"
    )
    return parts(child(node, "arguments"))[1] if is_put else None
