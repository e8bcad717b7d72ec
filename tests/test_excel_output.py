"""tFileOutputExcel."""

import subprocess
from datetime import date, datetime

import openpyxl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

SCHEMA = """{
    id: int, price: decimal(20, 2)?, day: date? @format("dd/MM/yyyy"), at: datetime?,
    ratio: float?, paid: bool?, note: str?
}"""
ROWS = """id,price,day,at,ratio,paid,note
1,2.50,31/01/2024,2024-01-31T08:30:00.250000,0.30000000000000004,true,=1+1
1234567890123456789,12345678901234.56,31/12/1899,2024-01-31T08:30:00.000001,,,#N/A
3,,,,,false, _x000D_\x01<r>&
4,,,,,,<r>https://example.org</r>
"""


def sheets(project, name="out.xlsx"):
    book = CalamineWorkbook.from_path(project.folder / name)
    return {
        it: book.get_sheet_by_name(it, load_merged_cells=False).to_python(False)
        for it in book.sheet_names
    }


def write(rows, options):
    return (
        f'tFixedFlowInput(rows={rows}) -> tFileOutputExcel(file="out.xlsx", {options})'
    )


@pytest.mark.parametrize("mode", ["replace_file", "add_rows"])
def test_values_are_typed_and_unchanged(each_engine, mode):
    each_engine.write("in.csv", ROWS)
    each_engine.output(f"""
        tFileInputDelimited(file="in.csv", schema={SCHEMA})
            -> tFileOutputExcel(file="out.xlsx", mode="{mode}")
        tFileInputExcel(file="out.xlsx", schema={SCHEMA})
            -> tFileOutputDelimited(file="back.csv")
    """)
    assert each_engine.read("back.csv") == ROWS
    sheet = openpyxl.load_workbook(each_engine.folder / "out.xlsx").active
    assert [it.data_type for it in sheet[2]] == list("nnddnbs")
    assert [it.data_type for it in sheet[3]] == list("ssssnns")
    assert [it.number_format for it in sheet[2][:3]] == ["0", "0.00", r"dd\/mm\/yyyy"]
    assert sheet.column_dimensions["A"].width > 19


def test_sheets_of_one_flow_share_a_file_with_the_same_bytes(project):
    book = openpyxl.Workbook()
    for row in [["n", "day"], [1, date(2024, 1, 31)], [2, "x"]]:
        book.active.append(row)
    book.save(project.folder / "in.xlsx")
    shown = project.output("""
        rows = tFileInputExcel(file="in.xlsx", schema={n: int, rest: dynamic})
        all = tFileOutputExcel(file="out.xlsx", sheet="All")
        rows -> all -> tFilterRow(where=row.n > 5)
            -> tFileOutputExcel(file="./out.xlsx", sheet="None")
        rows -> tMap { output { row.n } }
            -> tFileOutputExcel(file="out.xlsx", sheet="N", header=False, first_cell="B2")
        rows.on_subjob_ok -> tMsgBox(message=f"{all.NB_LINE}")
    """)
    assert shown == "2\n"
    assert sheets(project) == {
        "All": [["n", "day"], [1, date(2024, 1, 31)], [2, "x"]],
        "None": [["n", "day"]],
        "N": [["", ""], ["", 1], ["", 2]],
    }
    first = (project.folder / "out.xlsx").read_bytes()
    project.run("Test")
    assert (project.folder / "out.xlsx").read_bytes() == first
    assert "openpyxl" not in project.read("build/Test.py")


def old_workbook(project, spoil=None):
    with xlsxwriter.Workbook(project.folder / "out.xlsx") as book:
        sheet = book.add_worksheet("Data")
        sheet.write("A1", "Title", book.add_format({"italic": True}))
        columns = [{"header": "Name"}, {"header": "N"}]
        sheet.add_table("A2:B3", {"columns": columns, "data": [["a", 1]]})
        sheet.write_blank("A9", None, book.add_format({"bold": True}))
        sums = book.add_worksheet("Sums")
        sums.write_row(0, 0, ["=SUM(Data!B:B)", 0.1])
        sums.write(
            "C1", datetime(2024, 1, 31), book.add_format({"num_format": "d mmm"})
        )
        book.add_worksheet("Old").write_row(0, 0, [1, 2, 3])
        if spoil:
            spoil(book, sheet)


def test_adding_keeps_the_workbook(project):
    old_workbook(project)
    project.output(f"""
        {write('[{n = 2, name = "b"}]', 'sheet="data", mode="add_rows"')}
        {write("[{x = 1}]", 'sheet="New", mode="add_sheet"')}
        {write("[{y = 2}]", 'sheet="Old", mode="replace_sheet"')}
    """)
    assert list(sheets(project).items()) == [
        ("Data", [["Title", ""], ["Name", "N"], ["a", 1], ["b", 2]]),
        ("Sums", [["", 0.1, date(2024, 1, 31)]]),
        ("Old", [["y"], [2]]),
        ("New", [["x"], [1]]),
    ]
    book = openpyxl.load_workbook(project.folder / "out.xlsx")
    assert book["Sums"]["A1"].value == "=SUM(Data!B:B)"
    assert book["Sums"]["C1"].number_format == "d mmm" and book["Data"]["A1"].font.i
    assert book["Data"].tables["Table1"].ref == "A2:B4"


def test_parallel_runs_lose_no_rows(project):
    project.output(write("[{n = 1}]", 'mode="add_rows"'))
    runs = [
        subprocess.Popen(project.command("Test"), cwd=project.folder) for _ in range(3)
    ]
    assert [it.wait(120) for it in runs] == [0] * 3
    assert sheets(project) == {"Sheet1": [["n"], [1], [1], [1], [1]]}
    assert not list(project.folder.glob(".*tjc-tmp"))


def assert_refused(project, problem, *flags):
    before = (project.folder / "out.xlsx").read_bytes()
    done = project.run("Test", *flags)
    assert done.returncode == 1 and problem in done.stderr, done.stderr
    assert (project.folder / "out.xlsx").read_bytes() == before
    assert not list(project.folder.glob(".*tjc-tmp"))


def test_adding_refuses_to_lose_anything(project):
    flow = write("[{other = 1}]", 'sheet="Data", mode="add_rows"')
    project.compile(f"job Test {{\n{flow}\n}}")

    def chart(book, sheet):
        drawn = book.add_chart({"type": "bar"})
        drawn.add_series({"values": "=Data!$B$3:$B$3"})
        sheet.insert_chart("E1", drawn)

    def sparkline(_, sheet):
        sheet.add_sparkline("E1", {"range": "B3:C3"})

    for spoil, problem in (
        (chart, "would be lost (xl/charts/chart1.xml"),
        (sparkline, "would be lost (Sparkline"),
        (None, "sheet 'Data': no header in the first 20 rows names other"),
    ):
        old_workbook(project, spoil)
        assert_refused(project, problem)
    project.write("out.xlsx", "a,b\n")
    assert_refused(project, "not a sound xlsx workbook")


def test_failures_leave_the_old_file(project):
    old_workbook(project)
    project.compile("""job Test {
        context { text: str = "a", cell: str = "A1", sheet: str = "Two" }
        rows = tFixedFlowInput(rows=[{v = context.text}])
        rows -> tFileOutputExcel(file="new.xlsx", sheet="One", first_cell=context.cell)
            -> tFileOutputExcel(file="new.xlsx", sheet=context.sheet)
            -> tFileOutputExcel(file="out.xlsx", sheet="Old", mode="add_sheet")
    }""")
    for flag, problem in {
        "text=" + "x" * 32_768: "sheet 'One', cell A2: column v: 'xxx",
        "text=_x0041_x0042_": "as other characters",
        "cell=A1048576": "a sheet holds 1,048,576 rows",
        "sheet=ONE": "also written by",
        "sheet=a/b": "cannot name a sheet",
        "text=a": "the sheet exists already",
    }.items():
        assert_refused(project, problem, f"--context_param={flag}")
        assert not (project.folder / "new.xlsx").exists()


def test_compile_errors(project):
    flow = write("[{n = 1}]", 'sheet="a:b", first_cell="3B"')
    name, cell = (it.message for it in project.check(f"job Test {{\n{flow}\n}}"))
    assert "cannot name a sheet" in name and "not a cell's name" in cell


def test_a_decimal_zero_has_no_sign(project):
    books = set()
    for zero in ("0.00", "-0.00"):
        project.write("in.csv", f"n\n{zero}\n")
        project.output("""
            tFileInputDelimited(file="in.csv", schema={n: decimal(5, 2)}) -> tFileOutputExcel(file="out.xlsx")
        """)
        books.add((project.folder / "out.xlsx").read_bytes())
    assert len(books) == 1
