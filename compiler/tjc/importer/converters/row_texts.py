"""Components that take text apart, or change it."""

import re
from dataclasses import replace

from tjc.importer.converters.file_rows import add_values, fields_of, read_schema
from tjc.importer.converters.row_steps import add_rejecting, column_named, settle
from tjc.importer.converters.tmap_scope import free_name
from tjc.importer.draft import Draft
from tjc.importer.java import as_text
from tjc.importer.java.conversions import literal
from tjc.importer.java.java_types import BOXES
from tjc.importer.java.methods_regex import python_regex, regex
from tjc.importer.java.methods_text import plain_text
from tjc.importer.java.translator import Translator
from tjc.importer.model import Column, Columns
from tjc.importer.projections import as_declared, field
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import failure, java_regexes
from tjc.syntax import nodes, tree

_SIDES = {"-1": "right", "0": "both", "1": "left"}


def _regex(draft: Draft, pattern: Value) -> Value:
    return Value(regex(Translator(draft.around), pattern), "String")


def _replacement(new: Value) -> Value:
    if not isinstance(new.constant, str):
        return Value(nodes.call("java_replacement", new), "String")
    try:
        return literal(java_regexes.java_replacement(new.constant), "String")
    except failure.BadValue:
        raise Untranslatable("a replacement that Java refuses") from None


def _separator(draft: Draft, setting: str) -> dict[str, object]:
    """Talend's is a regular expression, which mostly spells plain text."""
    value = draft.value(setting) or literal(";", "String")
    if text := plain_text(value.constant):
        return {"separator": text}
    return {"separator": _regex(draft, value), "regex": True}


@converts("tNormalize")
def _normalize(draft: Draft) -> None:
    options = _separator(draft, "ITEMSEPARATOR")
    if draft.flag("CSV_OPTION"):
        if draft.text("ESCAPE_CHAR") == "ESCAPE_MODE_BACKSLASH":
            raise Untranslatable("backslash escapes in tNormalize")
        quote = (
            '"'
            if draft.text("TEXT_ENCLOSURE") == '"""'
            else draft.constant("TEXT_ENCLOSURE", '"')
        )
        options = {
            "separator": draft.constant("ITEMSEPARATOR", ",")[:1],
            "quote": quote[:1] or None,
        }
    draft.add(
        "tNormalize",
        column=field(column_named(draft.incoming, draft.text("NORMALIZE_COLUMN"))),
        **options,
        trim=draft.flag("TRIM"),
        drop_trailing=draft.flag("DISCARD_TRAILING_EMPTY_STR"),
        deduplicate=draft.flag("DEDUPLICATE"),
    )
    settle(draft)


@converts("tReplace")
def _replace(draft: Draft) -> None:
    is_strict = draft.flag("STRICT_MATCH", True)
    simple = draft.table("SUBSTITUTIONS") if draft.flag("SIMPLE_MODE", True) else []
    advanced = draft.table("ADVANCED_SUBST") if draft.flag("ADVANCED_MODE") else []
    rules = [
        *(
            _rule(draft, it, "SEARCH_PATTERN", "REPLACE_STRING", not is_strict)
            for it in simple
            if it.get("REPLACE_STRING")
        ),
        *(
            _rule(draft, it, "SEARCH_COLUMN", "REPLACE_COLUMN", True)
            for it in advanced
            if it.get("REPLACE_COLUMN")
        ),
    ]
    rules = list(filter(None, rules))
    draft.add("tReplace", rules=rules) if rules else draft.add("tReplicate")
    settle(draft)


def _rule(
    draft: Draft, row: dict[str, str], search: str, replacement: str, is_regex: bool
) -> dict[str, object]:
    if row.get("USE_GLOB") == "true":
        raise Untranslatable("a glob in tReplace")
    column = column_named(draft.incoming, row.get("INPUT_COLUMN", ""))
    find, new = (draft.java(row.get(it, "")) for it in (search, replacement))
    has_null = "null" in (find.type, new.type)
    if has_null and is_regex:  # StringUtils.replaceAll then changes nothing.
        return {}
    find, new = (it if it.type == "null" else as_text(it) for it in (find, new))
    if is_regex:
        find, new = _regex(draft, find), _replacement(new)
    rule: dict[str, object] = {"column": field(column), "find": find, "replace": new}
    if has_null or row.get("WHOLE_WORD") == "true":
        rule["match"] = "field"
    text = find.constant
    is_caseless = find.type == "null" or (
        isinstance(text, str) and text.lower() == text.upper()
    )
    if row.get("CASE_SENSITIVE") == "false" and not is_caseless:
        rule["ignore_case"] = True
    if new.type == "null":
        draft.incoming = tuple(
            replace(it, optional=True) if it is column else it for it in draft.incoming
        )
    return rule | {"regex": True} if is_regex else rule


def _new_columns(draft: Draft) -> Columns:
    """Those that the input lacks. An empty field leaves a primitive at zero."""
    old = {it.name for it in draft.incoming}
    new = (it for it in as_declared(draft.schema()) if it.name not in old)
    zeros = dict.fromkeys(BOXES, "0") | {"boolean": "false", "char": "' '"}
    return tuple(
        replace(
            it, default=(it.type != "String") * it.default or zeros.get(it.type, "")
        )
        for it in new
    )


def _extract(
    draft: Draft, columns: Columns, dies: bool, can_fail: bool, /, **options: object
) -> None:
    source = column_named(draft.incoming, draft.text("FIELD"))
    keeps_empty = bool(options.get("keep_empty"))
    found = fields_of(draft, columns, empty_is_null=keeps_empty)
    keeps = options.pop("keep", True) and any(
        it.name == source.name for it in draft.schema()
    )
    kept = tuple(it for it in draft.incoming if keeps or it is not source)
    if draft.flag("ADVANCED_SEPARATOR"):
        options |= {
            "decimal_mark": draft.value("DECIMAL_SEPARATOR"),
            "thousands": draft.value("THOUSANDS_SEPARATOR"),
        }
    for column in columns:
        draft.note_reading(column)
    can_fail = can_fail or any(it.read.type != "String" for it in found)
    add_rejecting(
        draft,
        draft.component.kind,
        dies,
        can_fail,
        field=field(source),
        schema=read_schema(found),
        **options,
        keep=keeps,
    )
    add_values(draft, found, kept)
    draft.incoming = draft.outlets.pop("FLOW").columns
    settle(draft)


def _drops_none(draft: Draft) -> bool:
    source = column_named(draft.incoming, draft.text("FIELD"))
    return draft.flag("IGNORE_SOURCE_NULL", True) and source.optional


@converts("tExtractDelimitedFields", ignores=["CHECK_DATE"])
def _delimited(draft: Draft) -> None:
    counts = draft.flag("CHECK_FIELDS_NUM")
    _extract(
        draft,
        _new_columns(draft) or as_declared(()),
        draft.flag("DIE_ON_ERROR"),
        counts,
        **_separator(draft, "FIELDSEPARATOR"),
        trim=draft.flag("TRIM"),
        ragged=not counts,
        drop_none=_drops_none(draft),
    )


@converts("tExtractPositionalFields")
def _positional(draft: Draft) -> None:
    columns, padding = _new_columns(draft) or as_declared(()), {}
    if draft.flag("ADVANCED_OPTION"):
        formats = draft.table("FORMATS")
        names = [it.get("COLUMN", "") for it in formats]
        columns = tuple(column_named(columns, it) for it in names)
        sizes = [it.get("SIZE", "").strip('" ') for it in formats]
        padding = {name: _padding(draft, it) for name, it in zip(names, formats)}
    else:
        sizes = [
            it.strip()
            for it in str(draft.constant("PATTERN", "")).rstrip(", ").split(",")
        ]
    sizes = sizes[: sizes.index("*") + 1] if "*" in sizes else sizes
    columns, sizes = columns[: len(sizes)], sizes[: len(columns)]
    if not columns or not all(re.fullmatch(r"\*|0*[1-9]\d*", it) for it in sizes):
        raise Untranslatable("widths of fields that are not plain numbers")
    _extract(
        draft,
        columns,
        draft.flag("DIE_ON_ERROR"),
        False,
        widths=[None if it == "*" else int(it) for it in sizes],
        padding=padding or None,
        trim=draft.flag("TRIM"),
        ragged=True,
        keep_empty=True,
        drop_none=_drops_none(draft),
        keep=False,
    )


def _padding(draft: Draft, row: dict[str, str]) -> tree.Node:
    filler = draft.java(row.get("PADDING_CHAR", "' '"))
    return nodes.call(_SIDES.get(row.get("ALIGN", "-1"), "right"), filler)


@converts("tExtractRegexFields")
def _regex_fields(draft: Draft) -> None:
    source = field(column_named(draft.incoming, draft.text("FIELD")))
    java = draft.value("REGEX") or literal("", "String")
    pattern = _regex(draft, java)
    columns, rejects = _new_columns(draft), draft.is_linked("REJECT")
    if not rejects:  # Talend drops these rows, even when it dies on errors.
        draft.add("tFilterRow", where=nodes.call("regex_search", source, pattern))
    if isinstance(text := java.constant, str):
        text, columns = _fitted(draft, text, columns)
        pattern = _regex(draft, literal(text, "String"))
    dies = draft.flag("DIE_ON_ERROR", True)
    if rejects and dies and any(it.type != "String" for it in columns):
        draft.differs(
            "A group that cannot be read makes a rejected row; Talend ended the job."
        )
    _extract(
        draft,
        columns,
        dies and not rejects,
        False,
        regex=pattern,
        all_matches=True,
        drop_none=rejects and source.optional,
    )


def _fitted(draft: Draft, pattern: str, columns: Columns) -> tuple[str, Columns]:
    """Ours needs a group for each column, and a column for each group."""
    groups = re.compile(python_regex(pattern)).groups
    if re.search(r"\)[?*]|\|", pattern) and groups:
        draft.differs(
            "A group that takes no part in a match gives empty text; Talend gave null."
        )
    pattern += "()" * (max(len(columns), 1) - groups)
    names = {it.name for it in (*draft.incoming, *columns)}
    spare = range(len(columns), max(groups, 1))
    unused = (Column(free_name(f"group_{at + 1}", names), "String") for at in spare)
    return pattern, (*columns, *unused)
