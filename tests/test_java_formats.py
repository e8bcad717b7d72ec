"""`@format` for floats, and `java:` date patterns. The texts are Java 17's."""

import sqlite3

import openpyxl

FLOATS = '{d: float? @format("Double"), f: float? @format("Float")}'
READ = f'tFileInputDelimited(file="in.csv", schema={FLOATS})'


def test_floats_are_written_as_in_java(each_engine):
    pairs = {
        "1.1": "1.1,1.1",
        "10000000": "1.0E7,1.0E7",
        "9999999.5": "9999999.5,1.0E7",
        "0.0001": "1.0E-4,1.0E-4",
        "0.001": "0.001,0.001",
        "-0.0": "-0.0,-0.0",
        "3.14159265358979": "3.14159265358979,3.1415927",
        "123456789": "1.23456789E8,1.23456792E8",
        "1234567890123456789": "1.23456789012345677E18,1.23456794E18",
        "1e30": "1.0E30,1.0E30",
    }
    rows = "".join(f"{it},{it}\n" for it in pairs)
    each_engine.write("in.csv", f"d,f\n{rows},1\n1,1{'0' * 39}\n")
    each_engine.output(f"""
        source = {READ}
        source -> tFileOutputDelimited(file="out.csv", header=False)
        source.reject -> tFileOutputDelimited(file="bad.csv")
    """)
    assert each_engine.read("out.csv").split() == [*pairs.values(), ",1.0"]
    assert "too large for a float of single precision" in each_engine.read("bad.csv")


def test_a_float_is_rounded_when_stored_and_keeps_its_format(each_engine):
    each_engine.write("in.csv", "d,f\n0.1,1.1\n")
    each_engine.output(f"""
        {READ} -> tMap {{ output {{
            row.f, wide: float @format("Double") = row.f,
            third: float @format("Float") = row.d / 3, text = f"{{row.f}}",
            either = coalesce(row.f, row.f), json = to_json(row.f)
        }} }} -> tFileOutputDelimited(file="out.csv", header=False)
    """)
    assert (
        each_engine.read("out.csv") == "1.1,1.100000023841858,0.033333335,1.1,1.1,1.1\n"
    )


def test_other_outputs_and_inputs(project):
    project.write("in.csv", "d,f\n1e7,1.1\n0.0001,\n")
    printed = project.output(f"""
        db = tDBConnection(type="sqlite", database="a.db")
        source = {READ}
        source -> tLogRow() -> tFileOutputJSON(file="a.json")
        source -> tFileOutputExcel(file="a.xlsx")
        source -> tDBOutput(connection=db, table="t", table_action="recreate")
        back = tDBInput(connection=db, query="select * from t", schema={FLOATS})
        source.on_subjob_ok -> back
        back -> tMap {{ output {{ wide = row.f * 1 }} }} -> tLogRow()
    """)
    assert printed == "10000000|1.1\n0.00010|\n1.100000023841858\n\n"
    assert '"d":1.0E7,"f":1.1}' in project.read("a.json").replace(" ", "")
    assert openpyxl.load_workbook(project.folder / "a.xlsx").active["B2"].value == 1.1
    stored = sqlite3.connect(project.folder / "a.db").execute("select f from t")
    assert stored.fetchall() == [(1.1,), (None,)]


def test_a_java_pattern_reads_short_numbers_and_writes_full_ones(each_engine):
    each_engine.write(
        "in.csv",
        "a,b,c\n"
        "1/2/2024,2024-02-01 10:30,2024-07-01T12:00:00.5+02:00\n"
        "30/2/2024,2024-02-01,2024-07-01T12:00:00.5Z\n",
    )
    each_engine.output(
        """
        source = tFileInputDelimited(file="in.csv", schema={
            a: datetime @format("java:dd/MM/yyyy")
            b: datetime @format("java:yyyy-MM-dd...")
            c: datetime @format("java:yyyy-MM-dd'T'HH:mm:ss.SXXX")
        })
        source -> tFileOutputDelimited(file="out.csv", header=False)
        source.reject -> tFileOutputDelimited(file="bad.csv")
        """,
        env={"TZ": "EST5"},
    )
    expected = "01/02/2024,2024-02-01,2024-07-01T05:00:00.5-05:00\n"
    assert each_engine.read("out.csv") == expected
    assert "is not a real date" in each_engine.read("bad.csv")


def test_wrong_formats(project):
    schema = '{a: float @format("0.00"), b: date @format("java:yyyy-qq")}'
    found = project.check(
        f'job A {{ tFileInputDelimited(file="a", schema={schema}) -> tLogRow() }}'
    )
    assert "no format for a float" in str(found) and "unknown field qq" in str(found)
