"""Talend's columns as ours."""

from collections.abc import Callable, Collection, Iterable

from tjc.importer.java.patterns import date_pattern
from tjc.importer.model import Column, Columns
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

DEFAULT_DATE_PATTERN = "dd-MM-yyyy"
_TYPES = {
    **dict.fromkeys(("String", "Character", "char", "Document"), "str"),
    **dict.fromkeys(
        ("Integer", "int", "Long", "long", "Short", "short", "Byte", "byte"), "int"
    ),
    **dict.fromkeys(("Double", "double", "Float", "float"), "float"),
    **dict.fromkeys(("Boolean", "boolean"), "bool"),
    **dict.fromkeys(("Object", "List"), "object"),
    "BigDecimal": "decimal",
    "Date": "datetime",
    "byte[]": "bytes",
    "Dynamic": "dynamic",
}
JAVA_TYPES = {
    "str": "String",
    "int": "Integer",
    "bool": "Boolean",
    "float": "Double",
    "datetime": "Date",
}


def our_type(java_type: str) -> str:
    if java_type not in _TYPES:
        raise Untranslatable(f"the type {java_type}")
    return _TYPES[java_type]


def has_our_type(java_type: str) -> bool:
    return _TYPES.get(java_type, "object") not in ("object", "dynamic")


def type_of(column: Column) -> tree.TypeName:
    kind = our_type(column.type)
    sizes = (38, column.scale) if kind == "decimal" and column.scale is not None else ()
    return nodes.type_name(
        kind, *sizes, optional=column.optional and has_our_type(column.type)
    )


def format_of(
    column: Column, differs: Callable[[str], None], reading: bool = False
) -> str | None:
    if column.type != "Date" or not (column.pattern or reading):
        return column.pattern if our_type(column.type) == "float" else None
    pattern = (column.pattern or DEFAULT_DATE_PATTERN).replace("\\'", "'")
    return date_pattern(pattern, differs, reading)


def annotations_of(
    column: Column, wanted: Collection[str] = ("format",), reading: bool = False
) -> list[tree.Annotation]:
    """`wanted` is among format, key, column and length. `reading` is from text."""
    try:
        pattern = format_of(column, lambda _: None, reading)
    except Untranslatable:  # That is for the component that uses it to report.
        pattern = None
    known = {"key": column.key, "format": pattern, "column": column.stored_as}
    known["length"] = column.type == "String" and column.length  # type: ignore[assignment]
    return [
        nodes.annotation(name, *[value] * (name != "key"))
        for name, value in known.items()
        if value and name in wanted
    ]


def schema_of(
    columns: Iterable[Column],
    wanted: Collection[str] = ("format",),
    reading: bool = False,
) -> tree.Record:
    entries = [
        nodes.entry(it.name, None, type_of(it), annotations_of(it, wanted, reading))
        for it in columns
    ]
    if not entries:
        raise Untranslatable("a schema with no columns")
    return nodes.record(entries)


def value_of(column: Column, node: tree.Node) -> Value:
    return Value(
        node,
        column.type,
        column.optional,
        is_object=_TYPES.get(column.type) == "object",
    )


def by_name(columns: Columns) -> dict[str, Column]:
    return {it.name: it for it in columns}


def unset_value(column: Column) -> object:
    """What a field of a new Java object holds."""
    return (
        None
        if column.optional
        else {"boolean": False, "char": "\0"}.get(column.type, 0)
    )
