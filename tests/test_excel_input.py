"""tFileInputExcel."""

import csv
import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904


def save(project, name="in.xlsx", epoch=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    book.epoch = epoch or book.epoch
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(project.folder / name)
    return book


def read(schema, options="", file="in.xlsx"):
    return f'tFileInputExcel(file="{file}", schema={{{schema}}}, {options})'


def table(project, name):
    return list(csv.reader(io.StringIO(project.read(name))))[1:]


def test_types_under_a_title_and_rejects(each_engine):
    when = datetime(2024, 1, 31, 8, 30)
    rows = [
        [],
        [None, "Orders"],
        [None, "Unit Price", "ID", "other", "DAY", "at", "paid", "note"],
        [None, 0.1 + 0.2, 1, "#REF!", date(2024, 1, 31), when, True, 12],
        [],
        [None, 5, 2, None, "1 Feb 2024", date(2024, 2, 1), "no"],
        [None, 1.005, 3, None, date(2024, 1, 31), when, 1],
        [None, 1, 4, None, date(2024, 1, 31), when, 1, "#N/A"],
    ]
    save(each_engine, Data=rows)
    schema = "id: int, unit_price: decimal(8, 2), day: date, at: datetime, paid: bool"
    assert each_engine.output(f"""
        a = {read(schema + ", note: str?")}
        a -> tFileOutputDelimited(file="good.csv")
        a.reject -> tFileOutputDelimited(file="bad.csv")
        a.on_subjob_ok -> tMsgBox(message=f"{{a.NB_LINE}}")
    """) == "4\n"
    assert table(each_engine, "good.csv") == [
        ["1", "0.30", "2024-01-31", "2024-01-31T08:30:00", "true", "12"],
        ["2", "5.00", "2024-02-01", "2024-02-01T00:00:00", "false", ""],
    ]
    places, error = table(each_engine, "bad.csv")
    assert places[:2] == ["3", "1.005"] and places[-1] == "7"
    assert "(sheet 'Data', cell B7)" in places[-2]
    assert error[5] == "#N/A" and "holds the error #N/A" in error[-2]


BAD = None
CELLS = {
    "str": [
        (12.0, "12"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (123456789012345, "123456789012345"),
        (1234567890123456789, BAD),
        (time(8, 30), "08:30:00"),
        (timedelta(hours=36, minutes=5), "36:05:00"),
        (date(2024, 1, 31), "2024-01-31"),
        (True, "true"),
        (None, ""),
        ("#DIV/0!", BAD),
        ("=1+1", BAD),
    ],
    "int": [
        (7, "7"),
        (" 8 ", "8"),
        ("1234567890123456789", "1234567890123456789"),
        (1234567890123456, BAD),
        (1.5, BAD),
        (None, BAD),
        (True, BAD),
        (date(2024, 1, 31), BAD),
        (timedelta(hours=36), BAD),
    ],
    "decimal(18, 2)?": [
        (1.1 * 3, "3.30"),
        (9999999999999.99, "9999999999999.99"),
        (12345678901234.56, BAD),
        (None, ""),
        ("1,5", BAD),
    ],
    "float": [(1e300, "1e+300"), (2, "2.0"), ("#NUM!", BAD)],
    "date": [
        (20240131, "2024-01-31"),
        (45322, BAD),
        ("01/02/2024", BAD),
        (time(8, 30), BAD),
        (datetime(2024, 1, 31, 8), BAD),
        (date(1900, 2, 28), BAD),
    ],
}


def test_each_cell_is_read_exactly_or_rejected(project):
    """Alone in its sheet a cell takes the fast way; among the others, the slow one."""
    body = ""
    for at, (kind, cases) in enumerate(CELLS.items()):
        rows = [[number, cell] for number, (cell, _) in enumerate(cases)]
        alone = {f"s{row[0]}": [["n", "v"], row] for row in rows}
        save(project, f"{at}.xlsx", together=[["n", "v"], *rows], **alone)
        body += f"""
            r{at} = {read(f"n: int, v: {kind}", "all_sheets=True", f"{at}.xlsx")}
            r{at} -> tFileOutputDelimited(file="good{at}.csv")
            r{at}.reject -> tFileOutputDelimited(file="bad{at}.csv")
        """
    project.output(body)
    for at, cases in enumerate(CELLS.values()):
        good = [[str(n), it] for n, (_, it) in enumerate(cases) if it is not BAD]
        assert table(project, f"good{at}.csv") == good * 2
        assert len(table(project, f"bad{at}.csv")) == 2 * (len(cases) - len(good))


def test_options(project):
    book = save(
        project,
        Hidden=[["n"], [0]],
        North=[["n", "x"], [1, " a "], [2, "b"], [], [3, "c"], [], [6, "Total"]],
        South=[["Report"], ["y", "N"], [2.5, 4]],
        Empty=[],
    )
    odd_rows = [[], [None, "1.234,5", 45322, "z"], [None, 2.345, 45322.0]]
    save(project, "odd.xlsx", Odd=odd_rows)
    book["Hidden"].sheet_state = "hidden"
    book.active = 1
    book.save(project.folder / "in.xlsx")
    save(project, "mac.xlsx", CALENDAR_MAC_1904, S=[["d"], [date(2024, 1, 31)], [1]])
    odd = 'sheet="Odd", header=False, first_column="B", last_column="3"'
    odd += ', decimal_mark=",", thousands=".", round_numbers=True, serial_dates="1900"'
    cases = {
        read("n: int"): "1 2 3 6",
        read("n: int", "footer=1"): "1 2 3",
        read("n: int", "footer=2"): "1 2 3",
        read("n: int", "stop_at_empty_row=True"): "1 2",
        read("x: str", "trim=True, limit=1"): "a",
        read("n: int", "all_sheets=True"): "0 1 2 3 6 4",
        read("n: int", 'sheet=["south", 2], limit=3'): "4 1 2",
        read("s: str, n: int", 'sheet_pattern="S.*|H.*", sheet_column="s"'): (
            "Hidden|0 South|4"
        ),
        read("a: int, b: str", "header=False, skip=4"): "3|c 6|Total",
        read(
            "p: decimal(6, 2), d: date", odd, "odd.xlsx"
        ): "1234.50|2024-01-31 2.35|2024-01-31",
        read("d: date", 'serial_dates="1904"', "mac.xlsx"): "2024-01-31 1904-01-02",
    }
    body = "".join(f'{it} -> tLogRow()\ntMsgBox(message="-")\n' for it in cases)
    shown = project.output(body).replace("\n", " ").split(" - ")
    assert shown == [*cases.values(), ""]


def test_dynamic_columns(project):
    rows = [["a", "id", "b"], [1.5, 1, "x"], [2, 2], ["#N/A", 3], [1, 4, "y", "lost"]]
    save(project, S=rows)
    project.output(f"""
        a = {read("id: int, rest: dynamic")}
        a -> tFileOutputDelimited(file="good.csv")
        a.reject -> tFileOutputDelimited(file="bad.csv")
    """)
    assert project.read("good.csv") == "id,a,b\n1,1.5,x\n2,2,\n"
    error, stray = table(project, "bad.csv")
    assert "cell A4" in error[-2] and "'lost' is in column D" in stray[-2]


@pytest.fixture
def run_on(project):
    project.compile("""job Test {
        context { file: str, header: bool = True }
        tFileInputExcel(file=context.file, header=context.header,
                        schema={id: int, v: str?}) -> tLogRow()
    }""")

    def run(file, header=True):
        flags = [f"--context_param=file={file}", f"--context_param=header={header}"]
        done = project.run("Test", *flags)
        assert "Traceback" not in done.stderr and done.returncode == bool(done.stderr)
        return done.stdout + done.stderr

    return run


def test_xls_and_formulas(project, run_on):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Old")
    for at, row in enumerate([["id", "v"], [1, 2.5], [2]], 1):
        for column, cell in enumerate(row, 1):
            sheet.write(at, column, cell)
    sheet.row(3).set_cell_error(2, "#DIV/0!")
    book.save(project.folder / "misnamed.xlsx")
    shown = run_on("misnamed.xlsx")
    assert shown.startswith("1|2.5\n")
    assert (
        "misnamed.xlsx, sheet 'Old', cell C4: column v: the cell holds the e" in shown
    )

    with xlsxwriter.Workbook(project.folder / "sums.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", 1, 2])
        sheet.write(0, 1, "v")
        sheet.write_formula(1, 1, "=A2*2", None, 2)
        sheet.write_formula(2, 1, "=A3*2")  # Stored as 0.
    shown = run_on("sums.xlsx")
    assert (
        shown.startswith("1|2\n") and "cell B3: column v: the formula has no" in shown
    )

    save(project, S=[["id", "v"], [1], ["=A2+1"]])  # Outside calamine's range.
    assert "cell A3: column id: the formula has no" in run_on("in.xlsx")


def test_unusable_files(project, run_on):
    project.write("page.xls", "<html><table><tr><td>id</td></tr></table></html>")
    assert "page.xls: whatever its name, it is not an xlsx" in run_on("page.xls")
    assert "No such file" in run_on("none.xlsx")

    book = save(project, S=[["id", "w"], [1, 2, 3]], Other=[])
    assert "the header in row 1 lacks v; it has ['id', 'w']" in run_on("in.xlsx")
    project.write("cut.xlsx", (project.folder / "in.xlsx").read_bytes()[:900])
    assert "cut.xlsx: cannot read it as an xlsx" in run_on("cut.xlsx")
    book["S"]["CA1048576"] = 1
    book.save(project.folder / "far.xlsx")
    assert "sheet 'S': it reaches to CA1048576" in run_on("far.xlsx")
    with zipfile.ZipFile(project.folder / "in.xlsx", "a", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/big.xml", b" " * 51_000_000)
    assert "more than 200 times its size" in run_on("in.xlsx")

    with xlsxwriter.Workbook(project.folder / "copies.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["id", *["&" * 32_000] * 26_000])
    assert "4,000,000,000 bytes of text" in run_on("copies.xlsx")

    save(project, S=[["id", "v", "ID"]])
    assert "has id twice" in run_on("in.xlsx")
    save(project, S=[[None, 1]])
    assert 'say first_column="B"' in run_on("in.xlsx", header=False)
    save(project, S=[[1, "a", "b"]])
    assert "row 1: 'b' is in column C" in run_on("in.xlsx", header=False)


def test_compile_errors(project):
    wrong = {
        "sheet=0": "position from 1",
        'sheet="a", all_sheets=True': "both choose the sheets",
        'sheet_pattern="("': "missing )",
        'first_column="A1"': "not a column",
        'sheet_column="n"': "must name a str column",
    }
    body = "\n".join(f"{read('n: int', it)} -> tLogRow()" for it in wrong)
    found = [it.message for it in project.check(f"job Test {{\n{body}\n}}")]
    assert len(found) == len(wrong)
    assert all(part in message for part, message in zip(wrong.values(), found))
