"""tELTInput, tELTMap and tELTOutput, which together are one statement."""

import json
import re
from xml.etree.ElementTree import Element

from tjc.importer.converters.db_connections import IDLE_OPTIONS, connection_for
from tjc.importer.converters.db_sql import query_of
from tjc.importer.converters.db_tables import stored_name
from tjc.importer.converters.db_vendors import for_each_vendor
from tjc.importer.draft import Draft
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable

_JOINS = {
    **{f"{it}_JOIN": f"{it} JOIN" for it in ("INNER", "CROSS")},
    **{f"{it}_OUTER_JOIN": f"{it} OUTER JOIN" for it in ("LEFT", "RIGHT", "FULL")},
}
_JAVA_IN_SQL = re.compile(r'(context\.\w+|\(\(String\)\s*globalMap\.get\("[^"]*"\)\))')


def _tests(table: Element, joins: bool) -> list[str]:
    found = []
    for entry in table.findall("DBMapperTableEntries"):
        operator, value = (
            entry.get(it, "").strip() for it in ("operator", "expression")
        )
        if value and not operator:
            raise Untranslatable("a condition of a tELTMap with no operator")
        if operator and (value or operator.upper().startswith("IS ")):
            is_join = entry.get("join") == "true" and table.get("joinType") in _JOINS
            if is_join == joins:
                found.append(
                    f"{table.get('name')}.{entry.get('name')} {operator} {value}".strip()
                )
    return found


def _filters(output: Element, tag: str) -> list[str]:
    return [
        text for it in output.findall(tag) if (text := it.get("expression", "").strip())
    ]


def _select(data: Element, output: Element) -> str:
    values = [
        it.get("expression", "").strip()
        for it in output.findall("DBMapperTableEntries")
    ]
    if not all(values):
        raise Untranslatable("a column of a tELTMap with no expression")
    tables, sources = data.findall("InputTables"), ""
    for table in tables:
        named = " ".join(filter(None, [table.get("tableName"), table.get("alias")]))
        join = _JOINS.get(table.get("joinType", ""))
        sources += (f"\n{join} " if join else ", ") * bool(sources) + named
        if tests := _tests(table, True):
            sources += f" ON {' AND '.join(tests)}"
    tests = [it for table in tables for it in _tests(table, False)]
    own = _filters(output, "FilterEntries")
    rest = [it for it in own if re.match(r"(?i)(group|order)\s+by\b", it)]
    for test in (it for it in own if it not in rest):
        if tests and re.match(r"(?i)(and|or)\b", test):
            tests[-1] += f" {test}"
        else:
            tests.append(test)
    lines = [f"SELECT {', '.join(values)}", f"FROM {sources}"]
    lines += [f"WHERE {' AND '.join(tests)}"] * bool(tests)
    return "\n".join([*lines, *rest, *_filters(output, "OtherFilterEntries")])


def _as_java(sql: str) -> str:
    pieces = _JAVA_IN_SQL.split(sql)
    return " + ".join(it if at % 2 else json.dumps(it) for at, it in enumerate(pieces))


@converts(
    f"tELT{for_each_vendor('Output')[1:]}",
    "tDBRow",
    ignores=IDLE_OPTIONS,
    variables=dict.fromkeys(
        ("NB_LINE", "NB_LINE_INSERTED", "NB_LINE_DELETED"), "NB_LINE_AFFECTED"
    ),
)
def _statement(draft: Draft) -> None:
    """`fold_elt` has given it its map's tables and settings."""
    data, name = draft.component.data, draft.text("MAP_OUTPUT")
    outputs = data.findall("OutputTables") if data is not None else ()
    output = next((it for it in outputs if it.get("name") == name), None)
    if data is None or output is None:
        raise Untranslatable("a tELTOutput that is not its map's only one")
    if draft.text("TABLE_ACTION", "NONE") != "NONE":
        raise Untranslatable("a tELTOutput with a table action")
    connection, table = connection_for(draft, writes=True), draft.text("LINK_NAME")
    if not draft.flag("IS_TABLE_NAME_VARIABLE"):
        table = _as_java(table)
    if draft.flag("USE_DIFFERENT_TABLE"):
        table = draft.text("DIFFERENT_TABLE_NAME")
    elif connection.vendor != "mysql" and draft.text("ELT_SCHEMA_NAME").strip('"'):
        table = (
            f'{draft.text("ELT_SCHEMA_NAME")} + "." + {draft.text("ELT_TABLE_NAME")}'
        )
    select = _select(data, output)
    columns = ", ".join(map(stored_name, draft.schema("TABLE")))
    match draft.text("DATA_ACTION", "INSERT"):
        case "INSERT":
            code = f'"INSERT INTO " + {table} + ' + _as_java(f" ({columns})\n{select}")
        case "DELETE" if not re.search(r"\w", draft.text("WHERE_CLAUSE")):
            code = f'"DELETE FROM " + {table} + ' + _as_java(
                f" WHERE EXISTS (\n{select})"
            )
        case other:
            raise Untranslatable(f"the data action {other} of a tELTOutput")
    draft.differs("A tELTOutput does not print its statement and its count.")
    query = query_of(draft, connection.vendor, code)
    draft.add("tDBRow", connection=connection.name, query=query)
