"""The rows of a reader or a writer, made what they were in Talend."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tjc.importer.columns import (
    DEFAULT_DATE_PATTERN,
    annotations_of,
    by_name,
    format_of,
    our_type,
    schema_of,
    type_of,
)
from tjc.importer.converters.file_settings import MISSING_FILE
from tjc.importer.draft import Draft
from tjc.importer.model import Column, Columns
from tjc.importer.parts import Part
from tjc.syntax import nodes, tree

DATE_TO_STRING = "EEE MMM dd HH:mm:ss zzz yyyy"
_TYPED_FILES = ("tFileOutputExcel", "tFileOutputParquet")
_NARROW = ("Integer", "int", "Short", "short", "Byte", "byte")
_PARSERS = {"int": "try_int", "float": "try_float", "decimal": "try_decimal"}


@dataclass(frozen=True)
class Field:
    """A column as our reader takes it, and the value that Talend made of that."""

    declared: Column
    read: Column
    given: Column
    default: tree.Node | None = None
    value: tree.Node | None = None


def fields_of(
    draft: Draft,
    columns: Columns,
    empty_is_null: bool = False,
    trimmed: Collection[str] = (),
) -> list[Field]:
    return [_field(draft, it, empty_is_null, it.name in trimmed) for it in columns]


def _field(draft: Draft, column: Column, empty_is_null: bool, trims: bool) -> Field:
    kind, plain = our_type(column.type), nodes.member("row", column.name)
    if column.type == "String":
        column = replace(column, optional=empty_is_null)
    elif kind == "datetime":
        column = replace(column, pattern=column.pattern or DEFAULT_DATE_PATTERN)
    elif kind == "object":
        column = replace(column, type="String")
    read = declared = column
    value: tree.Node = plain
    default = (
        draft.java(column.default, column.type) if column.default.strip() else None
    )
    if kind == "bool":
        read = replace(column, type="String", optional=True)
    if trims and our_type(read.type) == "str":
        value = nodes.method(value, "strip")
        value = nodes.call("null_if", value, "") if read.optional else value
    if kind == "bool":
        value = _truth(value, column.optional or bool(default))
    if column.type in ("Character", "char"):
        value = nodes.call("left", value, 1)
    if default and (default.type == "null" or default.constant == ""):
        default = None
    if default:
        read = read if kind == "str" else replace(read, optional=True)
        column = replace(column, optional=default.optional)
        value = (
            nodes.logic("or", [value, default])
            if kind == "str"
            else nodes.call("coalesce", value, default)
        )
    fallback = default.node if default else None
    return Field(
        declared,
        read,
        column,
        fallback,
        None if value is plain else value,
    )


def _truth(text: tree.Node, optional: bool) -> tree.Node:
    truth = nodes.compare(nodes.method(text, "lower"), "in", ["true", "1"])
    return nodes.choice(text, truth, None) if optional else truth


def read_schema(
    fields: list[Field], paths: Mapping[str, str] | None = None
) -> tree.Record:
    record = schema_of((it.read for it in fields), reading=True)
    entries = []
    for entry in record.entries:
        assert isinstance(entry, tree.Entry)
        path = (paths or {}).get(entry.name.text, entry.name.text)
        said = [nodes.annotation("path", path)] * (path != entry.name.text)
        entries.append(replace(entry, annotations=(*entry.annotations, *said)))
    return nodes.record(entries)


def add_reader(
    draft: Draft, kind: str, fields: list[Field], /, **options: object
) -> Part:
    """With what follows it, so that its rows and its rejects are Talend's."""
    dies = draft.flag("DIE_ON_ERROR")
    rejects = draft.is_linked("REJECT")
    kinds = {our_type(it.read.type) for it in fields}
    is_loose = options.get("ragged") and not options.get("quote")
    can_fail = bool(kinds - {"str", "dynamic"}) or not is_loose
    skips = can_fail and not dies and not rejects
    reader = draft.add(kind, **options, skip_bad_rows=skips or None)
    add_values(draft, fields)
    if rejects:
        typed = [(it.declared, _rejected(it.declared, it.default)) for it in fields]
        add_rejects(draft, reader, typed)
    if not dies:
        draft.differs(MISSING_FILE)
    for field in fields:
        draft.note_reading(field.read)
    if any(it.declared.type in ("boolean", "char") and not it.default for it in fields):
        draft.differs(
            'An empty `boolean` is false, and a `char` ""; Talend refused the row.'
        )
    if any(it.read.type in _NARROW for it in fields):
        draft.differs(
            "A whole number may have spaces around it, or over 32 bits, where Talend "
            "refused its row; its digits must be ASCII."
        )
    return reader


def add_values(draft: Draft, fields: list[Field], kept: Columns = ()) -> None:
    columns = (*kept, *(it.given for it in fields))
    entries = [entry_of(it.given, it.value) for it in fields if it.value]
    if entries:
        draft.add_columns(nodes.record([nodes.star(), *entries]), columns)
    draft.gives(columns)


def entry_of(column: Column, value: tree.Node) -> tree.Entry:
    annotations = annotations_of(column)
    is_copy = isinstance(value, tree.Attribute)
    is_text = our_type(column.type) == "str" and not isinstance(value, tree.Constant)
    is_typed = annotations or not (is_copy or is_text)
    return nodes.entry(
        column.name, value, type_of(column) if is_typed else None, annotations
    )


def add_rejects(
    draft: Draft, source: Part, made: list[tuple[Column, tree.Node]]
) -> None:
    """A tMap on the reject port, which gives these columns and Talend's for the error."""
    message = nodes.member("row", "errorMessage")
    made = [
        *made,
        (Column("errorCode", "String"), nodes.node(None)),
        (Column("errorMessage", "String", False), message),
    ]
    record = nodes.record(entry_of(*it) for it in made)
    block = (tree.Output(nodes.NOWHERE, None, "", None, record),)
    typed = Part("tMap", draft.job.fresh(f"{draft.name}_rejects"), block=block)
    draft.spare.append(typed)
    if draft.flag("DIE_ON_ERROR"):  # The first bad row ends the job, link or no link.
        stop = draft.aside("tDie", message=message, code=1)
        draft.link(source, "reject", stop)
        draft.link(stop, None, typed)
    else:
        draft.link(source, "reject", typed)
    draft.gives(tuple(column for column, _ in made), "REJECT", part=typed)
    draft.differs("The `errorMessage` of a rejected row is in our words.")


def _rejected(column: Column, default: tree.Node | None) -> tree.Node:
    """Our rejects hold text, and Talend's the values that could be read."""
    kind = our_type(column.type)
    value: tree.Node = nodes.member("row", column.name)
    if kind in _PARSERS:
        value = nodes.call(_PARSERS[kind], value)
        value = value if column.optional else nodes.call("coalesce", value, 0)
    elif kind == "bool":
        value = _truth(value, column.optional)
    elif kind == "datetime":
        pattern = format_of(column, lambda _: None, reading=True)
        value = nodes.call("try_parse_datetime", value, pattern)
    elif kind == "str" and column.optional:
        value = nodes.call("null_if", value, "")
    if default:
        value = nodes.choice(nodes.member("row", column.name), value, default)
    return value


def add_writer(draft: Draft, kind: str, /, **options: object) -> Part:
    """After a tMap, if its schema spells the values otherwise than they come."""
    incoming = draft.incoming
    rounds = any(
        it.type == "BigDecimal" and it.precision is not None for it in draft.schema()
    )
    if rounds and draft.is_linked():  # What is passed on is not rounded.
        draft.gives(incoming, part=draft.add("tReplicate"))
    spell_columns(draft, kind not in _TYPED_FILES)
    return draft.add(kind, **options)


def spell_columns(draft: Draft, as_text: bool = True) -> None:
    """A value whose type is not the schema's is written as Java's `toString` gives it."""
    known, columns = by_name(draft.incoming), []
    for column in draft.schema() or draft.incoming:
        old = known.get(column.name, column)
        kinds = our_type(old.type), our_type(column.type)
        if kinds[0] != kinds[1] or kinds[0] == "float":
            style = old.type.title() if kinds[0] == "float" else None
            column = replace(old, pattern=style, precision=None)
        if as_text and column.type == "Date" and not column.pattern:
            column = replace(column, pattern=DATE_TO_STRING)
        format_of(column, draft.differs)
        columns.append(column)
    draft.adapt("format", "scale", to=tuple(columns))
