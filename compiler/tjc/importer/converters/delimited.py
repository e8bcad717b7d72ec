"""Delimited files."""

from tjc.importer.converters.file_rows import (
    add_reader,
    add_writer,
    fields_of,
    read_schema,
)
from tjc.importer.converters.file_settings import (
    Options,
    count,
    file_of,
    mark,
    no_compression,
    number_marks,
    read_encoding,
    refuse_streams,
    slice_of,
    ticked_columns,
    written_encoding,
)
from tjc.importer.draft import Draft
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable

_NEVER_IN_TEXT = "\0"
_LINE_ENDS = {"LF": "\n", "CR": "\r", "CRLF": "\r\n"}


def _quotes(draft: Draft) -> Options:
    """Any escape but a backslash means that a quote is doubled."""
    escape = mark(draft, "ESCAPE_CHAR", '"')
    return {
        "quote": mark(draft, "TEXT_ENCLOSURE", '"'),
        "escape": escape if escape == "\\" or not isinstance(escape, str) else None,
    }


def _separators(draft: Draft, is_csv: bool) -> tuple[object, object]:
    separator = mark(draft, "FIELDSEPARATOR", ";")
    name = "ROWSEPARATOR"
    if is_csv and draft.text("CSVROWSEPARATOR"):
        name = "CSVROWSEPARATOR"
    if is_csv and isinstance(separator, str):
        separator = separator[:1]
    return separator, _LINE_ENDS.get(draft.text(name)) or mark(draft, name, "\n")


@converts("tFileInputDelimited", ignores=["CHECK_DATE", "SPLITRECORD"])
def _read(draft: Draft) -> None:
    is_csv, file = draft.flag("CSV_OPTION"), file_of(draft)
    separator, row_separator = _separators(draft, is_csv)
    columns, trims = draft.schema(), draft.flag("TRIMALL")
    if draft.flag("ENABLE_DECODE") and ticked_columns(draft, "DECODE_COLS", "DECODE"):
        raise Untranslatable("hexadecimal and octal numbers in tFileInputDelimited")
    if row_separator == "":
        raise Untranslatable("a delimited file with no row separator")
    trimmed = () if trims else ticked_columns(draft, "TRIMSELECT", "TRIM")
    fields = fields_of(draft, columns, trimmed=trimmed)
    options = slice_of(draft)
    is_named = any(it.type == "Dynamic" for it in columns) and options["skip"] != 0
    if is_named:
        if len(columns) > 1 or not isinstance(options["skip"], int):
            raise Untranslatable("a dynamic column beside others in a delimited file")
        options["skip"] -= 1
    is_ragged = not draft.flag("CHECK_FIELDS_NUM")
    if is_csv and is_ragged:
        draft.differs('A text that a short CSV row lacks is ""; Talend gave null.')
    add_reader(
        draft,
        "tFileInputDelimited",
        fields,
        file=file,
        schema=read_schema(fields),
        header=is_named,
        **options,
        separator=(
            None if separator == "," and not is_named else separator or _NEVER_IN_TEXT
        ),
        row_separator=None if row_separator == "\r\n" else row_separator,
        encoding=read_encoding(draft),
        **(_quotes(draft) if is_csv else {"quote": ""}),
        trim=trims,
        ragged=is_ragged,
        drop_empty="lines" if draft.flag("REMOVE_EMPTY_ROW", True) else "none",
        **number_marks(draft),
        compression="zip" if draft.flag("UNCOMPRESS") else no_compression(file),
    )


def placing(draft: Draft, has_header: bool) -> Options:
    """What happens to a file that exists, or would be empty."""
    refuse_streams(draft)
    appends, refuses = draft.flag("APPEND"), draft.flag("FILE_EXIST_EXCEPTION")
    return {
        "append": appends,
        "check_header": not (appends and has_header),
        "overwrite": appends or not refuses,
        "skip_empty": draft.flag("DELETE_EMPTYFILE"),
    }


def writing_marks(draft: Draft) -> Options:
    is_csv = draft.flag("CSV_OPTION")
    separator, row_separator = _separators(draft, is_csv)
    if draft.flag("OS_LINE_SEPARATOR_AS_ROW_SEPARATOR", True) and is_csv:
        row_separator = None
    if separator == "" and len(draft.schema()) == 1:
        separator = None
    if "" in (separator, row_separator):
        raise Untranslatable("a delimited file with an empty separator")
    return {
        "separator": separator,
        "row_separator": row_separator,
        "encoding": written_encoding(draft),
        **({"quoting": "data", **_quotes(draft)} if is_csv else {"quoting": "raw"}),
        **number_marks(draft),
    }


@converts("tFileOutputDelimited", ignores=["CREATE", "FLUSHONROW", "ROW_MODE"])
def _write(draft: Draft) -> None:
    file, header = file_of(draft), draft.flag("INCLUDEHEADER")
    options = placing(draft, header)
    splits = draft.flag("SPLIT")
    if draft.flag("COMPRESS") and not splits and not options["append"]:
        raise Untranslatable("the option COMPRESS of tFileOutputDelimited")
    if splits and options["append"]:
        raise Untranslatable("appending to the parts of a split file")
    add_writer(
        draft,
        "tFileOutputDelimited",
        file=file,
        header=header,
        **writing_marks(draft),
        **options,
        split_every=count(draft, "SPLIT_EVERY") if splits else None,
        compression=no_compression(file),
    )
