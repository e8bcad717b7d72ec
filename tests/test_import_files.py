"""Imported readers and writers of delimited files and workbooks, and tLogRow."""

from datetime import datetime

import openpyxl
import pytest

PEOPLE = "id Integer, name String, born Date pattern=dd/MM/yyyy"


def copying(talend, columns, reading=(), writing=(), reader="tFileInputDelimited"):
    job = talend.job()
    source = job.add(reader, columns, **{"FILENAME": '"in.csv"', **dict(reading)})
    target = job.add(
        "tFileOutputDelimited", columns, FILENAME='"out.csv"', **dict(writing)
    )
    job.chain(source, target)
    return job, source


def written(talend, name="out.csv"):
    return (talend.project.folder / name).read_bytes()


@pytest.mark.parametrize("engine", ["python", "polars"])
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            b'a title\n1;"Al";01/02/2003\n\n;;\nx;Bo;\n2\n3;\xa4,;;more\n',
            b'1,"Al",01/02/2003\n,,\n2,,\n3,\xa4,,\n',
        ),
        (b"t\n1;a;;x;y\n;;;;\n;;;x;\n", b"1,a,\n,,\n,,\n"),
    ],
)
def test_plain_mode_goes_by_position_and_knows_no_quotes(
    talend, engine, given, expected
):
    talend.project.engine = engine
    copying(talend, PEOPLE, {"HEADER": 1}, {"FIELDSEPARATOR": '","'})
    talend.project.write("in.csv", given)
    talend.output()
    assert written(talend) == expected
    assert "DelimitedWriter(" in talend.project.read("build/Test.py") or (
        "FrameWriter(" in talend.project.read("build/Test.py")
    )


def test_csv_mode_quotes_all_but_the_header(talend):
    csv = {"CSV_OPTION": True, "ESCAPE_CHAR": '"""', "TEXT_ENCLOSURE": '"""'}
    copying(
        talend,
        "name String, sum BigDecimal precision=1",
        {**csv, "REMOVE_EMPTY_ROW": False, "FOOTER": 1},
        {**csv, "INCLUDEHEADER": True, "APPEND": True},
    )
    talend.project.write("in.csv", '"a;""b";1.25\n\ntotal\n')
    talend.output()
    rows = b'"a;""b";"1.3"\n"";""\n'
    assert written(talend) == b"name;sum\n" + rows
    talend.project.write("out.csv", "other\n")
    assert talend.project.run("Test").returncode == 0
    assert written(talend) == b"other\n" + rows


def test_defaults_trimming_booleans_and_rejects(talend):
    columns = (
        'n Integer defaultValue=7, a String defaultValue="none", b String, '
        "ok Boolean, c Character, m int"
    )
    trims = [{"TRIM": it == 2} for it in range(6)]
    job, source = copying(
        talend,
        columns,
        {"TRIMSELECT": trims, "CHECK_FIELDS_NUM": True},
        {"FILE_EXIST_EXCEPTION": True},
    )
    log = job.add("tLogRow", f"{columns}, errorCode String")
    job.link(source, log, "REJECT")
    talend.project.write("in.csv", ";; b ;yes;xy;1\n2; a;;TRUE;;2\nx;p;q;1;r;3\n4;s\n")
    assert talend.output() == "|p|q|true|r|3|\n4|s||||0|\n"
    assert written(talend) == b"7;none;b;false;x;1\n2; a;;true;;2\n"
    assert "exists already" in talend.project.run("Test").stderr


def test_a_bad_row_ends_a_job_that_dies_on_errors(talend):
    copying(talend, PEOPLE, {"DIE_ON_ERROR": True})
    talend.project.write("in.csv", "x;Al;\n")
    assert "'x' is not an int" in talend.run().stderr


def test_the_layouts_of_a_log(talend):
    job, columns = talend.job(), "id Integer, name String"
    job.chain(
        job.add("tFileInputDelimited", columns, FILENAME='"in.csv"'),
        job.add(
            "tLogRow",
            columns,
            PRINT_HEADER=True,
            PRINT_UNIQUE_NAME=True,
            PRINT_COLNAMES=True,
            USE_FIXED_LENGTH=True,
            LENGTHS=[{"LENGTH": 3}, {"LENGTH": -3}],
        ),
        job.add("tLogRow", columns, TABLE_PRINT=True, LABEL="A b"),
    )
    talend.project.write("in.csv", "1;Al\n")
    lines = talend.output().splitlines()
    assert lines[:2] == ["id|name", "[tLogRow_1] id:   1|name: Al "]
    assert lines[3] == "|  A b  |"


def test_sheets_are_read_as_one_and_written_over(talend):
    book = openpyxl.Workbook()
    for row in (["id", "name"], [1, "Al", 37653, "beyond"], [], [2]):
        book.active.append(row)
    book.create_sheet("More").append([3, "Cy"])
    book.save(talend.project.folder / "in.xlsx")
    file = {"FILENAME": '"in.xlsx"', "VERSION_2007": True}
    job, _ = copying(
        talend,
        PEOPLE,
        {**file, "ALL_SHEETS": True, "HEADER": 1},
        reader="tFileInputExcel",
    )
    target = job.add(
        "tFileOutputExcel",
        PEOPLE,
        **file,
        SHEETNAME='"More"',
        APPEND_FILE=True,
        APPEND_SHEET=True,
        FIRST_CELL_Y_ABSOLUTE=True,
        FIRST_CELL_X=1,
    )
    job.link("tFileOutputDelimited_1", target)
    talend.output()
    assert written(talend) == b"1;Al;01/02/2003\n;;\n2;;\n3;Cy;\n"
    sheet = openpyxl.load_workbook(talend.project.folder / "in.xlsx")["More"]
    assert [it[:3] for it in sheet.values][::3] == [(3, 1, "Al"), (None, 3, "Cy")]


def test_dates_are_read_as_java_reads_them_and_numbers_written_so(talend):
    job = talend.job()
    columns = (
        "a Date pattern=dd/MM/yyyy, b Date, f Float, d Double, e Date pattern=yyyy"
    )
    source = job.add("tFileInputDelimited", columns, FILENAME='"in.csv"')
    stale = "a Date pattern=yyyyMMdd, b String, f Double, d Double"
    target = job.add("tFileOutputDelimited", stale, FILENAME='"out.csv"')
    job.chain(source, target)
    talend.project.write("in.csv", "1/2/2003;04-05-2006;1.1;12345678;\n")
    talend.output(env={"TZ": "UTC"})
    assert written(talend) == b"20030201;Thu May 04 00:00:00 UTC 2006;1.1;1.2345678E7\n"


def test_cells_are_text_as_java_gives_them(talend):
    book = openpyxl.Workbook()
    book.active.append([datetime(2006, 5, 4), "#N/A", True, 12])
    book.save(talend.project.folder / "in.xlsx")
    settings = {"FILENAME": '"in.xlsx"', "VERSION_2007": True}
    copying(
        talend,
        "a String, b Integer, c Boolean, d String",
        {**settings, "SHEETLIST": [{"SHEETNAME": 0}]},
        reader="tFileInputExcel",
    )
    talend.output(env={"TZ": "UTC"})
    assert written(talend) == b"Thu May 04 00:00:00 UTC 2006;;true;12\n"


def test_no_rows_leave_no_file(talend):
    job, source = copying(talend, PEOPLE, writing={"DELETE_EMPTYFILE": True})
    talend.project.write("in.csv", "")
    for kind, name, more in (
        ("tFileOutputXML", "old.xml", {}),
        ("tFileOutputExcel", "old.xls", {"VERSION_2007": True}),
        ("tFileOutputExcel", "new.xlsx", {"VERSION_2007": True, "APPEND_FILE": True}),
    ):
        writer = job.add(
            kind, PEOPLE, FILENAME=f'"{name}"', DELETE_EMPTYFILE=True, **more
        )
        job.link(source, writer)
    talend.project.write("old.xml", "<a/>")
    talend.project.write("old.xls", "")
    talend.output()
    assert [it.name for it in talend.project.folder.iterdir() if it.is_file()] == [
        "in.csv"
    ]


def test_a_wider_file_is_cut_to_the_united_columns(talend):
    job = talend.job()
    talend.project.write("in.csv", "1;a\n")
    unite = job.add("tUnite", "id Integer")
    for order, columns in enumerate(("id Integer", "n Integer, more String"), 1):
        job.link(
            job.add("tFileInputDelimited", columns, FILENAME='"in.csv"'),
            unite,
            order=order,
        )
    job.chain(unite, job.add("tLogRow", "id Integer"))
    assert talend.output() == "1\n1\n"


def test_an_xls_workbook_is_written_and_read_back(talend):
    job, columns = talend.job(), f"{PEOPLE}, paid Boolean, sum Double"
    talend.project.write("in.csv", "1;=Al;01/02/2003;true;1.5\n;;;;2\n")
    source = job.add("tFileInputDelimited", columns, FILENAME='"in.csv"')
    file = {"FILENAME": '"out.xls"'}
    job.chain(source, job.add("tFileOutputExcel", columns, **file, INCLUDEHEADER=True))
    reader = job.add("tFileInputExcel", columns, **file, ALL_SHEETS=True, HEADER=1)
    job.chain(reader, job.add("tLogRow", columns))
    job.link(source, reader, "SUBJOB_OK")
    assert talend.output() == "1|=Al|01/02/2003|true|1.5\n||||2.0\n"
    assert written(talend, "out.xls").startswith(b"\xd0\xcf")


def test_an_xls_sheet_has_fewer_rows(project):
    writer = 'tFileOutputExcel(file="a.xls", format="xls", first_cell="A65536")'
    done = project.job(f"tFixedFlowInput(rows=[{{n = 1}}]) -> {writer}")
    assert "a sheet holds 65,536 rows" in done.stderr
