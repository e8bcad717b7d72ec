"""Components that read and write Excel workbooks."""

import re
from dataclasses import replace

from tjc.analysis.expressions import check
from tjc.components.declaration import (
    SCHEMA,
    Declaration,
    Input,
    InTests,
    Option,
    check_not_negative,
    judged_by,
)
from tjc.components.formats import (
    FILE,
    NUMBER_MARKS,
    ROWS_READ,
    ROWS_WRITTEN,
    add_scan,
    check_header_names,
)
from tjc.components.support import made, named_code
from tjc.components.text_options import SKIP_EMPTY, empty_file_option
from tjc.ir.expressions import Expr, Items, Literal
from tjc.ir.operators import MAIN, REJECT, Sink
from tjc.ir.types import BOOL, INT, OBJECT, STR, Kind, list_of
from tjc.runtime import date_patterns, excel_layout
from tjc.syntax import tree
lazy from tjc.analysis.site import Site


def _sheet(site: Site, node: tree.Node) -> Expr:
    if isinstance(node, tree.Items):
        return Items(list_of(OBJECT), tuple(_sheet(site, it) for it in node.items))
    value = check(node, site.plain_scope)
    is_named = value.type.kind in (Kind.STR, Kind.INT, Kind.OBJECT, Kind.UNKNOWN)
    if not is_named or (isinstance(value, Literal) and value.value == 0):
        hint = 'examples: sheet="Orders", sheet=1, sheet=["North", "South"]'
        site.report.error(node.span, "expected a name, or a position from 1", hint)
    return value


def _read(site: Site) -> None:
    schema = site.schema()
    if site.constant("header") is not False:
        check_header_names(site, schema)
    choices = [
        it for it in ("sheet", "sheet_pattern", "all_sheets") if it in site.nodes
    ]
    if len(choices) > 1:
        message = f"`{choices[0]}` and `{choices[1]}` both choose the sheets"
        site.report.error(site.nodes[choices[1]].span, message, "keep one")
    texts = [it.name for it in schema if it.type.kind is Kind.STR]
    if not site.failed and site.constant("sheet_column") not in (None, *texts):
        message = "`sheet_column` must name a str column of the schema"
        site.report.error(site.nodes["sheet_column"].span, message, "add it there")
    options = site.given(*(it for it in site.options if it != "date_text"))
    for name, pattern in site.given("date_text"):
        options += (
            (name, made("partial", named_code("format_date"), pattern=pattern)),
        )
    if "sheet" in site.nodes:
        options = (("sheet", _sheet(site, site.nodes["sheet"])), *options)
    add_scan(site, "ExcelReader", schema, options)


def _write(site: Site) -> None:
    edits = site.constant("mode") != "replace_file"
    options = site.given("file", "sheet", "header", "first_cell", "check_name")
    options += site.given("mode") * edits + empty_file_option(site, edits)
    writer = "ExcelEditor" if edits else "ExcelWriter"
    if site.constant("format") == "xls":
        writer = "XlsWriter"
        if edits:
            message = "an xls workbook can only be replaced"
            site.report.error(
                site.nodes["mode"].span, message, "remove `mode` or `format`"
            )
    site.add(Sink(site.name, site.name, site.source, writer, options))


_check_column = judged_by(
    lambda it: excel_layout.column_index(it), 'write letters, as in "C"'
)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFileInputExcel",
        "Reads sheets of an xlsx or xls workbook, and checks every cell against its type.",
        _read,
        options=(
            FILE,
            SCHEMA,
            Option(
                "sheet",
                "name, position or list",
                None,
                "Positions count from 1. If not given: the first visible sheet.",
            ),
            Option(
                "sheet_pattern",
                STR,
                None,
                "Read the sheets whose whole name matches this regular expression.",
                check=judged_by(re.compile, "see Python's `re` module"),
            ),
            Option("all_sheets", BOOL, False, "Read every sheet, hidden ones too."),
            Option(
                "sheet_column",
                STR,
                None,
                "A column of the schema that gets the name of each row's sheet.",
                fixed=True,
            ),
            Option(
                "header",
                BOOL,
                True,
                "Find the columns by name in each sheet; otherwise by position.",
            ),
            Option(
                "skip",
                INT,
                0,
                "Rows to pass over at the top of each sheet.",
                check=check_not_negative,
            ),
            Option(
                "footer",
                INT,
                0,
                "Rows to leave out of each sheet, counted up from its last filled one.",
                check=check_not_negative,
            ),
            Option(
                "limit",
                INT.or_none(),
                None,
                "The most rows to read, in all.",
                check=check_not_negative,
            ),
            Option(
                "first_column",
                STR,
                None,
                'The first column to look at: `"C"`, or `"3"`.',
                check=_check_column,
            ),
            Option("last_column", STR, None, "The last one.", check=_check_column),
            Option(
                "stop_at_empty_row",
                BOOL,
                False,
                "End each sheet at the first empty row after data; else skip such rows.",
            ),
            Option(
                "keep_empty", BOOL, False, "Give the empty rows above a filled one too."
            ),
            Option(
                "join_sheets",
                BOOL,
                False,
                "Apply `skip` only to the first sheet, and `footer` only to the last.",
            ),
            Option("trim", BOOL, False, "Remove the spaces around each text."),
            *NUMBER_MARKS,
            Option(
                "round_numbers",
                BOOL,
                False,
                "Round number cells half up to their column's scale; else they are bad.",
            ),
            Option(
                "blank_errors",
                BOOL,
                False,
                "Take an error cell, such as `#N/A`, as empty.",
            ),
            Option(
                "date_text",
                STR,
                None,
                "The pattern for a date cell in a `str` column; else ISO.",
                check=judged_by(
                    lambda it: date_patterns.check_pattern(it), 'example: "dd/MM/yyyy"'
                ),
            ),
            Option(
                "serial_dates",
                STR,
                None,
                "Read a plain number in a date column as a day of this date system.",
                choices=("1900", "1904"),
            ),
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileOutputExcel",
        "Writes a sheet of a workbook, which appears when its flow succeeds.",
        _write,
        Input.REQUIRED,
        options=(
            FILE,
            Option(
                "sheet",
                STR,
                "Sheet1",
                "The sheet's name. One flow may write several sheets of a file.",
                check=judged_by(
                    lambda it: excel_layout.check_sheet_name(it), "choose another name"
                ),
            ),
            Option(
                "header",
                BOOL,
                True,
                "Start a new sheet with the column names; add rows to an old one by them.",
            ),
            Option(
                "first_cell",
                STR,
                "A1",
                "The top left cell.",
                check=judged_by(
                    lambda it: excel_layout.cell_position(it), 'example: "B3"'
                ),
            ),
            Option(
                "mode",
                STR,
                "replace_file",
                "What to do if the file exists. All but the default keep its other sheets.",
                choices=(
                    "replace_file",
                    "add_sheet",
                    "replace_sheet",
                    "add_rows",
                    "write_cells",
                ),
            ),
            Option(
                "format",
                STR,
                "xlsx",
                "`xls` is that of Excel 97 to 2003, with at most 65,536 rows.",
                choices=("xlsx", "xls"),
            ),
            replace(SKIP_EMPTY, fixed=True),
            Option(
                "check_name",
                BOOL,
                True,
                "Refuse a name that ends as another format's does, such as `.xls`.",
            ),
        ),
        ports=(MAIN,),
        variables=(ROWS_WRITTEN,),
    ),
)
