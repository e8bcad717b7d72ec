"""The rows of a reader or a writer, made what they were in Talend."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from tjc.importer.columns import annotations_of, our_type, schema_of, type_of
from tjc.importer.converters.file_settings import MISSING_FILE
from tjc.importer.draft import Draft
from tjc.importer.model import Column, Columns
from tjc.importer.parts import Part
from tjc.syntax import nodes, tree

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
    return Field(
        declared,
        read,
        column,
        default and default.node,
        None if value is plain else value,
    )


def _truth(text: tree.Node, optional: bool) -> tree.Node:
    truth = nodes.compare(nodes.method(text, "lower"), "in", ["true", "1"])
    return nodes.choice(text, truth, None) if optional else truth


def read_schema(fields: list[Field]) -> tree.Record:
    return schema_of(it.read for it in fields)


def add_reader(
    draft: Draft, kind: str, fields: list[Field], /, **options: object
) -> Part:
    """With what follows it, so that its rows and its rejects are Talend's."""
    dies = draft.flag("DIE_ON_ERROR")
    rejects = draft.is_linked("REJECT")
    kinds = {our_type(it.read.type) for it in fields}
    can_fail = bool(kinds - {"str", "dynamic"}) or not options.get("ragged")
    skips = can_fail and not dies and not rejects
    reader = draft.add(kind, **options, skip_bad_rows=skips or None)
    add_values(draft, fields)
    if rejects:
        _add_rejects(draft, reader, fields, dies)
    if "file" in options and not dies:
        draft.differs(MISSING_FILE)
    if "datetime" in kinds:
        draft.differs("An impossible date makes a bad row; Talend rolled it over.")
    if any(it.read.type in _NARROW for it in fields):
        draft.differs(
            "A whole number is read even with spaces around it, or beyond 32 bits; "
            "Talend refused its row."
        )
    return reader


def add_values(draft: Draft, fields: list[Field], kept: Columns = ()) -> None:
    columns = (*kept, *(it.given for it in fields))
    entries = [_entry(it.given, it.value) for it in fields if it.value]
    if entries:
        draft.add_columns(nodes.record([nodes.star(), *entries]), columns)
    draft.gives(columns)


def _entry(column: Column, value: tree.Node) -> tree.Entry:
    annotations = annotations_of(column)
    is_typed = annotations or our_type(column.type) != "str"
    return nodes.entry(
        column.name, value, type_of(column) if is_typed else None, annotations
    )


def _add_rejects(draft: Draft, reader: Part, fields: list[Field], dies: bool) -> None:
    """Ours hold text, and Talend's the values that could be read."""
    texts = [Column(it, "String") for it in ("errorCode", "errorMessage")]
    entries = [_rejected(it.declared, it.default) for it in fields]
    entries.append(_entry(texts[0], nodes.node(None)))
    entries[-1] = replace(entries[-1], type=type_of(texts[0]))
    entries.append(nodes.entry("errorMessage", nodes.member("row", "errorMessage")))
    block = (tree.Output(nodes.NOWHERE, None, "", None, nodes.record(entries)),)
    typed = Part("tMap", draft.job.fresh(f"{draft.name}_rejects"), block=block)
    draft.spare.append(typed)
    if dies:  # The link is there, but the first bad row ends the job.
        message = nodes.member("row", "errorMessage")
        stop = draft.aside("tDie", message=message, code=1)
        draft.link(reader, "reject", stop)
        draft.link(stop, None, typed)
    else:
        draft.link(reader, "reject", typed)
    columns = [it.declared for it in fields] + [
        texts[0],
        replace(texts[1], optional=False),
    ]
    draft.gives(tuple(columns), "REJECT", part=typed)
    draft.differs("The `errorMessage` of a rejected row is in our words.")


def _rejected(column: Column, default: tree.Node | None) -> tree.Entry:
    kind = our_type(column.type)
    value: tree.Node = nodes.member("row", column.name)
    if kind in _PARSERS:
        value = nodes.call(_PARSERS[kind], value)
        value = value if column.optional else nodes.call("coalesce", value, 0)
    elif kind == "bool":
        value = _truth(value, column.optional)
    elif kind == "datetime":
        pattern = annotations_of(column)[0].arguments[0].value
        value = nodes.call("try_parse_datetime", value, pattern)
    elif kind == "str" and column.optional:
        value = nodes.call("null_if", value, "")
    if default:
        value = nodes.choice(nodes.member("row", column.name), value, default)
    return _entry(column, value)


def add_writer(draft: Draft, kind: str, /, **options: object) -> Part:
    """After a tMap, if its schema spells the values otherwise than they come."""
    incoming = draft.incoming
    rounds = any(
        it.type == "BigDecimal" and it.precision is not None for it in draft.schema()
    )
    if rounds and draft.is_linked():  # What is passed on is not rounded.
        draft.gives(incoming, part=draft.add("tReplicate"))
    draft.adapt("format", "scale")
    return draft.add(kind, **options)
