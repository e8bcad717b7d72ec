"""Types and schemas as they are written."""

import re
from dataclasses import replace

from tjc.diagnostics import Report, suggestion
from tjc.ir import types
from tjc.ir.types import MOST_DIGITS, Column, Kind, Schema, Type
from tjc.runtime import date_patterns, failure
from tjc.syntax import tree

TYPES = {
    "str": types.STR,
    "int": types.INT,
    "float": types.FLOAT,
    "bool": types.BOOL,
    "decimal": types.DECIMAL,
    "date": types.DATE,
    "datetime": types.DATETIME,
    "bytes": types.BYTES,
    "object": types.OBJECT,
    "secret": types.SECRET,
    "dynamic": types.DYNAMIC,
}
_JAVA_TYPES = {
    **dict.fromkeys(("string", "text", "varchar", "char", "character"), "str"),
    **dict.fromkeys(("integer", "long", "short"), "int"),
    **dict.fromkeys(("bigdecimal", "numeric", "number"), "decimal"),
    "double": "float",
    "boolean": "bool",
    "timestamp": "datetime",
    "password": "secret",
}
# The schema of rows whose source has an error. Any column of it is taken on trust.
UNKNOWN_SCHEMA: Schema = (Column("", types.UNKNOWN),)


def is_unknown(schema: Schema) -> bool:
    return any(not column.name for column in schema)


def type_of(
    node: tree.TypeName, report: Report, secrets: bool = False, dynamic: bool = False
) -> Type:
    name = node.name.text
    if name == "dynamic" and (node.optional or not dynamic):
        message = "only the last column of a schema can be `dynamic`, with no `?`"
        report.error(node.span, message, "end the schema with `rest: dynamic`")
        return types.UNKNOWN
    if name not in TYPES:
        hint = suggestion(_JAVA_TYPES.get(name.lower(), name), TYPES)
        report.error(node.name.span, f"unknown type `{name}`", hint)
        return types.UNKNOWN
    if name == "secret" and not secrets:
        report.error(node.span, "only a context variable can be a secret", "use `str`")
        return types.UNKNOWN
    found = TYPES[name]
    if node.arguments and found.kind is not Kind.DECIMAL:
        report.error(node.span, f"`{name}` has no size", f"write `{name}`")
    elif node.arguments:
        match [getattr(argument.value, "value", None) for argument in node.arguments]:
            case [int(precision), int(scale)] if (
                scale <= precision and 1 <= precision <= MOST_DIGITS
            ):
                found = types.decimal(precision - scale, scale)
            case _:
                hint = f"in `decimal(10, 2)`, 2 of 10 digits (at most {MOST_DIGITS}) "
                report.error(node.span, "wrong size of decimal", hint + "are places")
                return types.UNKNOWN
    return found.or_none(node.optional)


def pattern_is_sound(node: tree.Node, pattern: str, report: Report) -> bool:
    if re.search("%[dmYyH]", pattern) and not pattern.startswith("java:"):
        report.error(node.span, "this is a strftime pattern", "use Java's: dd/MM/yyyy")
        return False
    try:
        date_patterns.check_pattern(pattern)
    except failure.BadValue as error:
        message, _, remedy = str(error).partition(": ")
        hint = "patterns are Java's, as in dd/MM/yyyy; put other letters in 'quotes'"
        report.error(node.span, message, remedy or hint)
        return False
    return True


ANNOTATIONS = {
    "key": "@key",
    "format": '@format("dd/MM/yyyy")',
    "column": '@column("CUSTOMER_ID")',
    "length": "@length(40)",
    "path": '@path("address/city")',
}


def annotated(entry: tree.Entry, kind: Type, report: Report) -> Column:
    """The entry as a column, with what its annotations say."""
    column = Column(entry.name.text, kind, entry.name.span)
    for annotation in entry.annotations:
        values = [argument.value for argument in annotation.arguments]
        match annotation.name.text, values:
            case "key", []:
                column = replace(column, key=True)
            case "format", [tree.String(value=pattern) as node]:
                if kind.kind is Kind.FLOAT and pattern in ("Double", "Float"):
                    column = replace(column, type=replace(kind, pattern=pattern))
                elif kind.kind is Kind.FLOAT:
                    hint = 'write `@format("Double")` or `@format("Float")`'
                    report.error(node.span, "this is no format for a float", hint)
                elif not kind.temporal and not kind.unknown:
                    message = f"`@format` is for dates and floats, and this is {kind}"
                    report.error(annotation.span, message, "remove it")
                elif pattern_is_sound(node, pattern, report):
                    column = replace(column, type=replace(kind, pattern=pattern))
            case "column", [tree.String(value=name)] if name:
                column = replace(column, stored_as=name)
            case "path", [tree.String(value=path)] if path:
                column = replace(column, path=path)
            case "length", [tree.Constant(value=int(length))] if length > 0:
                column = replace(column, length=length)
            case name, _ if name in ANNOTATIONS:
                hint = f"write `{ANNOTATIONS[name]}`"
                report.error(annotation.span, "wrong arguments", hint)
            case name, _:
                report.unknown(annotation.name.span, "annotation", name, ANNOTATIONS)
    return column


def entries_of(record: tree.Record, what: str, report: Report) -> list[tree.Entry]:
    """The record's entries, each name once."""
    found: dict[str, tree.Entry] = {}
    for entry in record.entries:
        if isinstance(entry, tree.Star):
            report.error(
                entry.span, "`.*` belongs in a tMap's output", f"name each {what}"
            )
        elif first := found.get(entry.name.text):
            report.twice(entry.name.span, what, entry.name.text, first.name.span)
        else:
            found[entry.name.text] = entry
    return list(found.values())


def columns_of(record: tree.Record, what: str, report: Report) -> Schema:
    columns = []
    for entry in entries_of(record, what, report):
        if entry.type is None or entry.value is not None:
            message = f"a {what} has a type here, and no value"
            report.error(entry.span, message, f"write `{entry.name.text}: str`")
        kind, is_last = types.UNKNOWN, what == "column" and entry is record.entries[-1]
        if entry.type:
            kind = type_of(entry.type, report, dynamic=is_last)
        columns.append(annotated(entry, kind, report))
    return tuple(columns)


def schema_of(record: tree.Record, report: Report) -> Schema:
    if not record.entries:
        report.error(record.span, "a schema needs a column", "write `{id: int}`")
    return columns_of(record, "column", report) or UNKNOWN_SCHEMA


def difference(first: Schema, second: Schema) -> str:
    """How the second schema departs from the first; empty if they agree."""
    if is_unknown(first) or is_unknown(second):
        return ""
    for ours, theirs in zip(first, second):
        same_type = str(ours.type) == str(theirs.type)
        unsure = ours.type.unknown or theirs.type.unknown
        if ours.name != theirs.name or not (same_type or unsure):
            return (
                f"`{theirs.name}: {theirs.type}` in place of `{ours.name}: {ours.type}`"
            )
    if len(first) != len(second):
        return f"{len(second)} columns in place of {len(first)}"
    return ""
