"""Components that convert and check the types of columns."""

from dataclasses import replace

from tjc.importer.columns import annotations_of, by_name, schema_of, type_of
from tjc.importer.converters.row_steps import (
    ERROR_COLUMNS,
    add_rejecting,
    column_named,
    fill,
    fill_port,
    settle,
)
from tjc.importer.draft import Draft
from tjc.importer.java.java_types import BOXES, boxed
from tjc.importer.java.spelling import spelt
from tjc.importer.model import Column, Columns
from tjc.importer.projections import field, our_kind, unset
from tjc.importer.registry import converts
from tjc.importer.type_conversions import converted
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

_PARSED = ("int", "float", "decimal", "bool", "datetime")


@converts("tConvertType")
def _convert_type(draft: Draft) -> None:
    """Our component reads the texts, which can fail; a tMap makes the other changes."""
    known, declared = by_name(draft.incoming), draft.schema()
    if draft.flag("AUTOCAST"):
        sources = {it.name: known[it.name] for it in declared if it.name in known}
    else:
        sources = {
            it.get("OUTPUT_COLUMN", ""): column_named(
                draft.incoming, it.get("INPUT_COLUMN", "")
            )
            for it in draft.table("MANUALTABLE")
        }
    empties, entries = draft.flag("EMPTYTONULL"), []
    for column in declared:
        old = sources.get(column.name)
        is_parsed = our_kind(column) in _PARSED
        if old and old.type == "String" and (is_parsed or empties):
            if any(
                it.name == column.name for key, it in sources.items() if key != it.name
            ):
                raise Untranslatable(
                    "a column that is converted both in place and to another"
                )
            read = _read(old, column, is_parsed, empties)
            value = None if old.name == column.name else field(old).node
            entries.append(
                nodes.entry(
                    read.name, value, type_of(read), annotations_of(read, reading=True)
                )
            )
            draft.note_reading(read)
            known[read.name] = sources[read.name] = read
    dies = draft.flag("DIEONERROR")
    if entries or draft.is_linked("REJECT"):
        columns = nodes.record(entries) if entries else schema_of(draft.incoming[:1])
        add_rejecting(
            draft, "tConvertType", dies, True, columns=columns, empty_as_none=empties
        )
        draft.incoming = tuple(known.values())
    fill(draft, ((it, _value(draft, it, sources.get(it.name))) for it in declared))


def _read(old: Column, column: Column, is_parsed: bool, empties: bool) -> Column:
    kind = boxed(column.type) if is_parsed else "String"
    pattern = column.pattern if kind == "Date" else None
    kept = old if old.name == column.name else Column(column.name, kind)
    return replace(
        kept,
        type="Double" if kind == "Float" else kind,
        optional=old.optional or empties,
        pattern=pattern,
        length=None if is_parsed else kept.length,
    )


def _value(draft: Draft, column: Column, old: Column | None) -> Value:
    if not old:
        return unset(column)
    pattern = old.pattern if old.type == "Date" else column.pattern
    value = converted(field(old), column.type, pattern, draft.around)
    if value.optional and column.type in BOXES:
        return Value(spelt("coalesce(a, b)", value, unset(column)), column.type)
    return value


@converts(
    "tSchemaComplianceCheck",
    ignores=[
        "FAST_DATE_CHECK",
        "STRICT_DATE_CHECK",
        "IGNORE_TIMEZONE",
        "EMPTY_IS_NULL",
    ],
)
def _compliance(draft: Draft) -> None:
    """Talend tests only the types of texts and objects, and passes rows on unchanged."""
    empties = draft.flag("ALL_EMPTY_ARE_NULL", True)
    ticked = {it.get("EMPTY_NULL") for it in draft.table("EMPTY_NULL_TABLE")}
    if not empties and len(ticked) > 1:
        raise Untranslatable(
            "a tSchemaComplianceCheck that takes only some empty texts as null"
        )
    checked = [it for old, rule in _rules(draft) if (it := _checked(old, rule))]
    known = by_name(draft.incoming)
    for column in (it for it in checked if known[it.name].type != "Date"):
        draft.note_reading(column)
    part = draft.add(
        "tSchemaComplianceCheck",
        schema=(
            nodes.record(
                nodes.entry(
                    it.name,
                    None,
                    _type(it),
                    [
                        *annotations_of(it, reading=True),
                        *[nodes.annotation("length", it.length)]
                        * bool(it.length and our_kind(it) != "decimal"),
                    ],
                )
                for it in checked
            )
            if checked
            else schema_of(draft.incoming[:1], ())
        ),
        truncate=draft.flag("SUB_STRING"),
        empty_as_none=empties or "true" in ticked,
        convert=False,
        skip_bad_rows=not draft.is_linked("REJECT") or None,
    )
    if draft.is_linked("REJECT"):
        draft.differs("The `errorMessage` of a rejected row is in our words.")
    fill_port(draft, "REJECT", (part, "reject"), (*draft.incoming, *ERROR_COLUMNS))
    settle(draft)


def _type(column: Column) -> tree.TypeName:
    if column.type == "BigDecimal" and column.length and column.precision is not None:
        digits = min(column.length, 38)
        return nodes.type_name(
            "decimal", digits, column.precision, optional=column.optional
        )
    return type_of(replace(column, scale=None))


def _rules(draft: Draft) -> list[tuple[Column, Column]]:
    """Each incoming column, with the one whose settings it must meet."""
    own: Columns = draft.schema() or draft.incoming
    if draft.flag("CHECK_ANOTHER"):
        return list(zip(draft.incoming, draft.schema("OTHER")))
    if draft.flag("CHECK_ALL", True):
        return list(zip(draft.incoming, own))
    return [
        (
            old,
            replace(
                column,
                type=row.get("SELECTED_TYPE") or column.type,
                pattern=row.get("DATEPATTERN", "").strip('"') or None,
                not_null=row.get("NULLABLE") != "true",
                length=column.length if row.get("MAX_LENGTH") == "true" else None,
            ),
        )
        for old, column, row in zip(draft.incoming, own, draft.table("CHECKCOLS"))
    ]


def _checked(old: Column, rule: Column) -> Column | None:
    """None if nothing can be wrong with it."""
    is_text = old.type in ("String", "Object")
    is_parsed = is_text and our_kind(rule) in _PARSED
    kind = boxed(rule.type if is_parsed else old.type)
    has_length = boxed(rule.type) == kind and kind in (
        "String",
        "Integer",
        "BigDecimal",
    )
    length = rule.length if has_length else None
    is_required = rule.not_null and (old.optional or is_text)
    if not (is_parsed or length or is_required):
        return None
    pattern = rule.pattern if is_parsed and kind == "Date" else None
    return Column(
        old.name,
        kind,
        not rule.not_null,
        pattern=pattern,
        length=length,
        precision=rule.precision,
    )
