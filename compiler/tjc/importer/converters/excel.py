"""Excel workbooks."""

import re

from tjc.importer.columns import our_type
from tjc.importer.converters.file_rows import (
    DATE_TO_STRING,
    add_reader,
    add_writer,
    fields_of,
    read_schema,
)
from tjc.importer.converters.file_settings import (
    Options,
    count,
    file_of,
    name_ending,
    number_marks,
    refuse_streams,
    slice_of,
    ticked_columns,
)
from tjc.importer.draft import Draft
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import excel_layout
from tjc.syntax import nodes

_NO_EFFECT_ON_READING = (
    "READ_REAL_VALUE",
    "NOVALIDATE_ON_CELL",
    "SUPPRESS_WARN",
    "INCLUDE_PHONETICRUNS",
    "CONFIGURE_INFLATION_RATIO",
)
_NO_EFFECT_ON_WRITING = (
    "CREATE",
    "FLUSHONROW",
    "IS_ALL_AUTO_SZIE",
    "KEEP_CELL_FORMATING",
    "RECALCULATE_FORMULA",
    "STREAMING_APPEND",
    "USE_SHARED_STRINGS_TABLE",
    "TRUNCATE_EXCEEDING_CHARACTERS",
    "ADVANCED_SEPARATOR",
)


def _sheets(draft: Draft) -> Options:
    rows = [it for it in draft.table("SHEETLIST") if it.get("SHEETNAME", "").strip()]
    if draft.flag("ALL_SHEETS"):
        return {"all_sheets": True}
    if not rows and draft.text("SHEETNAME"):
        rows = [{"SHEETNAME": draft.text("SHEETNAME")}]
    names = [draft.java(it["SHEETNAME"]) for it in rows]
    if not names:
        raise Untranslatable("tFileInputExcel with no sheet")
    for row, name in zip(rows, names):
        is_word = re.fullmatch(r"[\w -]+", str(name.constant or "*"))
        if row.get("USE_REGEX") == "true" and name.type == "String" and not is_word:
            if len(names) > 1:
                raise Untranslatable("a pattern among several sheets")
            return {"sheet_pattern": name}
    sheets = list(map(_sheet, names))
    return {"sheet": sheets if sheets[1:] else sheets[0]}


def _sheet(name: Value) -> object:
    """Talend counts positions from 0."""
    if isinstance(name.constant, int):
        return name.constant + 1
    return nodes.binary(name, "+", 1) if name.type in ("int", "Integer") else name


def _column(draft: Draft, name: str) -> int | None:
    text = draft.text(name).strip('"')
    found = (
        excel_layout.column_index(text) + 1
        if re.fullmatch("[A-Z]{1,2}", text)
        else count(draft, name)
    )
    if found is not None and not isinstance(found, int):
        raise Untranslatable(f"a computed {name} in tFileInputExcel")
    return found


@converts("tFileInputExcel", ignores=_NO_EFFECT_ON_READING)
def _read(draft: Draft) -> None:
    columns, sheets = draft.schema(), _sheets(draft)
    if "PASSWORD" in draft.settings.passwords and draft.flag("PROTECT_FILE"):
        raise Untranslatable("a workbook with a password")
    if draft.flag("CONVERTDATETOSTRING") and ticked_columns(
        draft, "DATESELECT", "CONVERTDATE"
    ):
        raise Untranslatable("the option CONVERTDATETOSTRING of tFileInputExcel")
    if any(it.type == "Dynamic" for it in columns):
        raise Untranslatable("a dynamic column in tFileInputExcel")
    trims = draft.flag("TRIMALL")
    trimmed = () if trims else ticked_columns(draft, "TRIMSELECT", "TRIM")
    fields = fields_of(draft, columns, True, trimmed)
    first = _column(draft, "FIRST_COLUMN") or 1
    last = first + len(columns) - 1
    last = min(last, _column(draft, "LAST_COLUMN") or last)
    options, stops = slice_of(draft), draft.flag("STOPREAD_ON_EMPTYROW")
    is_one = "sheet" in sheets and not isinstance(sheets["sheet"], list)
    is_joined = not draft.flag("AFFECT_EACH_SHEET") and not is_one
    has_dates = any(our_type(it.type) == "datetime" for it in columns)
    has_texts = any(it.type == "String" for it in columns)
    is_xlsx = draft.flag("VERSION_2007")
    add_reader(
        draft,
        "tFileInputExcel",
        fields,
        file=file_of(draft),
        schema=read_schema(fields),
        **sheets,
        header=False,
        **options,
        join_sheets=is_joined and bool(options["skip"] or options["footer"]),
        first_column=excel_layout.column_letters(first - 1),
        last_column=excel_layout.column_letters(last - 1),
        stop_at_empty_row=stops,
        keep_empty=not stops,
        trim=trims,
        **number_marks(draft),
        serial_dates="1900" if has_dates else None,
        date_text=f"java:{DATE_TO_STRING}" if has_texts and is_xlsx else None,
        blank_errors=True,
    )
    if not is_xlsx:
        draft.differs(
            "An xls cell gives its value; Talend read it as its format shows it."
        )


def _first_cell(draft: Draft) -> object:
    column, row = count(draft, "FIRST_CELL_X") or 0, count(draft, "FIRST_CELL_Y") or 0
    if not isinstance(column, int):
        raise Untranslatable("a computed FIRST_CELL_X in tFileOutputExcel")
    number = str(row + 1) if isinstance(row, int) else nodes.binary(row, "+", 1)
    return nodes.formatted([excel_layout.column_letters(column), number])


@converts("tFileOutputExcel", ignores=_NO_EFFECT_ON_WRITING)
def _write(draft: Draft) -> None:
    refuse_streams(draft)
    file, is_placed = file_of(draft), draft.flag("FIRST_CELL_Y_ABSOLUTE")
    is_named_well = name_ending(file).endswith(".xlsx")
    is_xls = not draft.flag("VERSION_2007")
    if is_xls and draft.flag("APPEND_FILE"):
        raise Untranslatable("adding to a workbook in the xls format")
    mode, keeps_sheet = "replace_file", draft.flag("APPEND_SHEET")
    if draft.flag("APPEND_FILE"):
        adding = "write_cells" if is_placed else "add_rows"
        mode = adding if keeps_sheet else "replace_sheet"
    header = draft.flag("INCLUDEHEADER")
    if mode == "add_rows" and header:
        draft.differs(
            "Rows are added to a sheet by its header's names, not by position."
        )
    add_writer(
        draft,
        "tFileOutputExcel",
        file=file,
        sheet=draft.value("SHEETNAME"),
        header=header,
        first_cell=_first_cell(draft) if is_placed else None,
        mode=mode,
        skip_empty=draft.flag("DELETE_EMPTYFILE"),
        format="xls" if is_xls else None,
        check_name=is_xls or is_named_well,
    )
