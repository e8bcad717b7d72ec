"""Values that Talend hands from job to job as text, and reads back by another type."""

from dataclasses import replace

from tjc.importer.columns import has_our_type, our_type, type_of, unset_value, value_of
from tjc.importer.java.spelling import spelt
from tjc.importer.java.texts import printed
from tjc.importer.model import Columns
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes
lazy from tjc.importer.draft import Draft

_READ = {
    "str": "a",
    "int": "int(a)",
    "float": "float(a)",
    "decimal": "decimal(a)",
    "bool": "a.lower() in ['true', '1']",
    "datetime": "parse_datetime(a, b)",
}
_PATTERN = "yyyy-MM-dd HH:mm:ss"


def through_text(
    value: Value, wanted: str, written: str | None = None, read: str | None = None
) -> Value:
    """`written` and `read` are the patterns of dates."""
    if not has_our_type(wanted) or value.type == "null":
        return value
    if not has_our_type(value.type):
        return printed(value) if wanted == "String" else value
    if our_type(value.type) == our_type(wanted):
        return value
    if our_type(wanted) not in _READ:
        raise Untranslatable(f"a Java {value.type} where a {wanted} is needed")
    is_dated = value.type == "Date" and written
    text = (
        spelt("format_date(a, b)", value, written) if is_dated else printed(value).node
    )
    return Value(
        spelt(_READ[our_type(wanted)], text, read or _PATTERN), wanted, value.optional
    )


def by_position(draft: Draft, buffered: Columns, wanted: Columns = ()) -> None:
    """Give a buffer's rows these columns, or the draft's own; `buffered` is the writer's."""
    wanted = wanted or draft.schema()
    entries, columns, is_same = [], [], len(draft.incoming) == len(wanted)
    patterns = {it.name: it.pattern for it in buffered}
    for at, column in enumerate(wanted):
        if at < len(draft.incoming):
            old = draft.incoming[at]
            given = value_of(old, nodes.member("row", old.name))
            value = through_text(
                given, column.type, patterns.get(old.name), column.pattern
            )
            is_same &= value is given and old.name == column.name
            pattern = (
                old.pattern if value is given and old.name == column.name else None
            )
            scale = old.scale if value is given else None
            columns.append(
                replace(column, optional=value.optional, pattern=pattern, scale=scale)
            )
            kind = None if has_our_type(old.type) else type_of(columns[-1])
            entries.append(nodes.entry(column.name, value.node, kind))
        else:
            columns.append(replace(column, pattern=None))
            entries.append(
                nodes.entry(
                    column.name, nodes.node(unset_value(column)), type_of(column)
                )
            )
    if not is_same:
        draft.add_columns(nodes.record(entries), tuple(columns))
