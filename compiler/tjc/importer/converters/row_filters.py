"""Components that choose, order and pass on rows."""

from tjc.importer.converters.row_steps import (
    DECIMAL_KEYS,
    as_key,
    column_named,
    fields,
    fill_port,
    note_decimal_key,
    settle,
)
from tjc.importer.draft import Draft
from tjc.importer.java import as_text
from tjc.importer.java.conversions import literal, typed
from tjc.importer.java.java_types import BOXES, is_number
from tjc.importer.java.spelling import spelt
from tjc.importer.model import Column
from tjc.importer.projections import copied, field
from tjc.importer.registry import converts
from tjc.importer.type_conversions import converted, parsed
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

_GUARD = "$source == null? false :"
_CASES = {
    f"$source.to{it.title()}Case().compareTo($target) $operator 0": it
    for it in ("lower", "upper")
}
Condition = tuple[tree.Node, str]  # With what Talend says if it fails.


@converts("tFilterRow")
def _filter_row(draft: Draft) -> None:
    conditions = [_condition(draft, it) for it in draft.table("CONDITIONS")]
    if draft.flag("USE_ADVANCED"):
        advanced = draft.java(draft.text("ADVANCED_COND"), "boolean")
        conditions.append((advanced.node, "advanced condition failed"))
    word = "or" if draft.text("LOGICAL_OP") in ("||", "OR") else "and"
    tests = [test for test, _ in conditions] or [nodes.node(word == "and")]
    incoming, part = draft.incoming, draft.add(
        "tFilterRow", where=nodes.logic(word, tests)
    )
    message = literal("|".join(text for _, text in conditions), "String")
    if word == "and" and conditions[1:]:
        unmet = (nodes.choice(test, None, text) for test, text in conditions)
        message = Value(nodes.call("join_present", "|", *unmet), "String")
    filled = [
        (it, message if it.name == "errorMessage" else value)
        for it, value in copied(incoming, draft.schema("REJECT"))
    ]
    fill_port(draft, "REJECT", (part, "reject"), incoming, filled)
    settle(draft)


def _condition(draft: Draft, row: dict[str, str]) -> Condition:
    """A null fails every comparison but that with `null`."""
    column = column_named(draft.incoming, row.get("INPUT_COLUMN", ""))
    sign, target = row.get("OPERATOR", "=="), row.get("RVALUE", "")
    written = row.get("FUNCTION", "")
    function = written.removeprefix(_GUARD)

    def spelling(template: str, source: str) -> str:
        filled = template.replace("$source", source).replace("$operator", sign)
        return filled.replace("$target", target)

    is_plain = not written and (column.type in BOXES or target.strip() == "null")
    function = function or "$source.compareTo($target) $operator 0"
    function = "$source $operator $target" if is_plain else function
    source = field(column)
    if case := _CASES.get(function.strip()):
        test = _compared(source, nodes.method(source, case), sign, draft.java(target))
    elif written or is_plain:
        is_guarded = written.startswith(_GUARD) and column.optional
        java = function.replace(" $operator true", "") if sign == "==" else function
        java = f"$source != null && {java}" if is_guarded else java
        test = draft.java(spelling(java, f"input_row.{column.name}"), "boolean").node
    else:
        test = _compared(source, source.node, sign, _target(draft, column, target))
    return test, f"{spelling(function, column.name)} failed"


def _target(draft: Draft, column: Column, java: str) -> Value:
    """Talend reads it as the column's own kind of number."""
    value = draft.java(java)
    if not is_number(column.type) and column.type != "BigDecimal":
        return typed(value)
    if value.constant is not None and column.type != "Character":
        return parsed(draft, column, str(value.constant))
    return converted(value, column.type, None, draft.around)


def _compared(source: Value, node: tree.Node, sign: str, target: Value) -> tree.Node:
    test = nodes.compare(node, sign, target)
    if source.optional and (sign == "!=" or (sign == "==" and target.optional)):
        return spelt("a is not None and b", source, test)
    return test


@converts("tFilterColumns", "tFilterColumns", "tMap")
def _filter_columns(draft: Draft) -> None:
    names = [it.name for it in draft.schema()]
    known = {it.name: it for it in draft.incoming}
    if names and known.keys() >= set(names):
        draft.add("tFilterColumns", keep=fields(names))
        draft.incoming = tuple(known[it] for it in names)
    settle(draft)


@converts("tReplicate")
def _replicate(draft: Draft) -> None:
    draft.add("tReplicate")
    settle(draft)


@converts("tSampleRow")
def _sample(draft: Draft) -> None:
    ranges = draft.text("RANGE").strip('"')
    if not set(ranges) <= set("0123456789,. \t\r\n"):
        raise Untranslatable("a computed RANGE in tSampleRow")
    draft.add("tSampleRow", ranges="".join(ranges.split()))
    settle(draft)


@converts("tSortRow", ignores=["EXTERNAL", "CREATEDIR"])
def _sort(draft: Draft) -> None:
    keys = []
    for row in draft.table("CRITERIA"):
        value = field(column_named(draft.incoming, row.get("COLNAME", "")))
        is_alpha = row.get("SORT") == "alpha"
        if value.type == "String" and not is_alpha:
            draft.differs(
                "Text is sorted as text, where Talend failed on a sort by number or date."
            )
        key = as_text(value) if is_alpha and value.type != "String" else value
        keys.append(nodes.call("desc", key) if row.get("ORDER") == "desc" else key.node)
    draft.add("tSortRow", by=keys) if keys else draft.add("tReplicate")
    settle(draft)


@converts("tUniqRow", ignores=["IS_VIRTUAL_COMPONENT", DECIMAL_KEYS])
def _unique(draft: Draft) -> None:
    keys, only_once = [], draft.flag("ONLY_ONCE_EACH_DUPLICATED_KEY")
    for row in draft.table("UNIQUE_KEY"):
        if row.get("KEY_ATTRIBUTE") == "true":
            column = column_named(draft.incoming, row.get("SCHEMA_COLUMN", ""))
            folds = column.type == "String" and row.get("CASE_SENSITIVE") != "true"
            keys.append(spelt("a.lower()" if folds else "a", as_key(field(column))))
            note_decimal_key(draft, column)
    part = (
        draft.add("tUniqRow", by=keys, only_once=only_once)
        if keys
        else draft.add("tReplicate")
    )
    fill_port(
        draft, "DUPLICATE", (part, "duplicates" if keys else None), draft.incoming
    )
    settle(draft)
