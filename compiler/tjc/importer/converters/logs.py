"""tLogRow."""

from tjc.importer.converters.file_rows import add_writer
from tjc.importer.converters.file_settings import Options, mark
from tjc.importer.draft import Draft
from tjc.importer.naming import label_of
from tjc.importer.registry import converts

_BASIC = ("PRINT_HEADER", "PRINT_UNIQUE_NAME", "PRINT_COLNAMES", "USE_FIXED_LENGTH")


@converts("tLogRow", ignores=["PRINT_CONTENT_WITH_LOG4J", *_BASIC])
def _log_row(draft: Draft) -> None:
    is_boxed = draft.flag("TABLE_PRINT") or draft.flag("VERTICAL")
    add_writer(draft, "tLogRow", **(_boxed if is_boxed else _basic)(draft))


def _boxed(draft: Draft) -> Options:
    unique = draft.component.name
    title, is_table = label_of(draft.component) or unique, draft.flag("TABLE_PRINT")
    if not is_table and draft.flag("PRINT_UNIQUE_LABEL"):
        title = f"{unique}--{title}"
    elif not is_table and not draft.flag("PRINT_LABEL"):
        title = unique
    return {
        "mode": "table" if is_table else "vertical",
        "title": None if title == draft.name else title,
    }


def _basic(draft: Draft) -> Options:
    header, is_named, names, is_fixed = map(draft.flag, _BASIC)
    lengths = draft.table("LENGTHS") if is_fixed else []
    return {
        "separator": mark(draft, "FIELDSEPARATOR", "|"),
        "header": header,
        "prefix": f"[{draft.component.name}] " * is_named,
        "names": names,
        "widths": [draft.java(it["LENGTH"], "int") for it in lengths] or None,
    }
