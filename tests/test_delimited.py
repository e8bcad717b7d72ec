"""Reading and writing delimited files, on both engines."""

import csv
import io
import random
from datetime import datetime, timedelta

import pytest

CLEAN = "id,unit_price,name\n1,2.50,Zoë\n2,10.00,\n"
SCHEMA = "{id: int, unit_price: decimal(6, 2), name: str?}"
AS_SAVED = {
    "semicolons": "id;unit_price;name\n1;2.50;Zoë\n2;10.00;\n",
    "tabs and no last line end": "id\tunit_price\tname\n1\t2.5\tZoë\n2\t10\t",
    "windows": "\ufeffid,unit_price,name\r\n1,2.50,Zoë\r\n2,10.00,\r\n",
    "old mac": "id,unit_price,name\r1,2.50,Zoë\r2,10.00,\r",
    "all quoted": '"id","unit_price","name"\n"1","2.50","Zoë"\n"2","10.00",""\n',
    "title": 'Prices, "draft\n\nsep=|\nID|Unit Price|NAME\n1|2.50|Zoë\n2|10.00|\n',
    "other order, more columns": 'name,"a\nnote",unit_price,id\nZoë,"x\ny",2.50,1\n,,10.00,2\n',
    "empty rows": "id,unit_price,name\n\n1,2.50,Zoë\n,,\n  \n2,10.00,\n,,,,\n\n",
    "typed by hand": 'id, "unit price", name\n1, 2.50, "Zoë"\n2, 10.00, \n',
    "padded numbers": "id,unit_price,name\n 1 , +2.500,Zoë\n002,1e1 ,\n",
}
FAILURES = {
    "id,name\n1,a\n": "line 1: the header lacks unit_price",
    "id,ID,unit_price,name\n": "line 1: the header has id twice",
    "1,2.50,a\n": "no header in the first 20 lines",
    "": "the file is empty",
    CLEAN + '3,1.00,"open\n4,1.00,b\n': "line 4: a quote opens a field",
    CLEAN + '3,1.00,"open\n4,1.00,"b"\n': "line 4: a quote opens a field",
    CLEAN + "3,1.00\n": "line 4: expected 3 fields, found 2",
    CLEAN + "3,1,50,a\n4,1\n": "line 4: expected 3 fields, found 4",
    CLEAN + "3,1.005,a\n": "line 4: column unit_price: '1.005' has more places",
    CLEAN + '3,"1,50",a\n': "decimal_mark",
    CLEAN + ",1.00,a\n": "line 4: column id: '' is empty",
    CLEAN.encode("cp1252"): "encoding",
    CLEAN.encode("utf-16"): "encoding",
}
# For each type: spellings with their written forms, and spellings that are bad.
SPELLINGS = {
    "int": (
        {
            "+5": "5",
            "-007": "-7",
            "-0": "0",
            "9223372036854775807": "9223372036854775807",
        },
        ["1_000", "1.0", "1e3", "٣", "1 000", "--1", "-", "9223372036854775808", "0x1"],
    ),
    "decimal(4, 2)": (
        {".5": "0.50", "5.": "5.00", "-0.00": "0.00", "1.500": "1.50", "2e-2": "0.02"},
        ["100", "0.001", "NaN", "1_0", "1.2.3", ".", "1e999", "9.999"],
    ),
    "float": (
        {"1": "1.0", "1E-5": "1e-05", "0.10": "0.1", "1e16": "1e+16"},
        ["NaN", "inf", "1e999", "1_0", "1d"],
    ),
    "bool": ({"TRUE": "true", "No": "false", " 1 ": "true"}, ["y", "2", "null"]),
    "date": (
        dict.fromkeys(
            ["2024/2/1", "20240201", "1 Feb 2024", "01-FEB-2024", "February 1st, 2024"]
            + ["Thu, 1 Feb 2024", "2024-02-01 00:00:00"],
            "2024-02-01",
        ),
        [
            "01/02/2024",
            "2023-02-29",
            "2024111",
            "24-02-01",
            "2024-02-01 10:00",
            "1 Ma 2024",
        ],
    ),
    'date @format("dd/MM/yyyy")': (
        {" 29/02/2024 ": "29/02/2024"},
        ["29/02/2023", "1/2/2024", "01/02/24", "2024-02-01", "01/02/2024 x"],
    ),
    "datetime": (
        {
            "2024-02-01 13:05": "2024-02-01T13:05:00",
            "2024-02-01T01:02:03.5": "2024-02-01T01:02:03.500000",
            "1 Feb 2024 12:05 am": "2024-02-01T00:05:00",
        },
        ["2024-02-01T10:00:00Z", "2024-02-01 24:00:00", "2024-02-01 10:00:00.1234567"],
    ),
}


def copying(schema=SCHEMA, read="", write="", rejects=False):
    return f"""
        read = tFileInputDelimited(file="in.csv", schema={schema}, {read})
        read -> tFileOutputDelimited(file="out.csv", {write})
        {'read.reject -> tFileOutputDelimited(file="bad.csv")' * rejects}"""


def table(project, name):
    return list(csv.reader(io.StringIO(project.read(name), newline="")))[1:]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def test_files_as_people_save_them(each_engine):
    each_engine.compile(f"job Copy {{ {copying()} }}")
    for how, text in AS_SAVED.items():
        each_engine.write("in.csv", text)
        done = each_engine.run("Copy")
        assert (done.stderr, each_engine.read("out.csv")) == ("", CLEAN), how


def test_failures_name_their_cause(each_engine):
    each_engine.compile(f"job Copy {{ {copying()} }}")
    for content, message in FAILURES.items():
        each_engine.write("in.csv", content)
        done = each_engine.run("Copy")
        assert done.returncode == 1
        assert "in.csv" in done.stderr and message in done.stderr
        assert not (each_engine.folder / "out.csv").exists()


@pytest.mark.parametrize("kind", SPELLINGS)
def test_spellings(each_engine, kind):
    good, bad = SPELLINGS[kind]
    each_engine.write("in.csv", as_csv([["v"], *([text] for text in [*good, *bad])]))
    each_engine.output(copying(f"{{v: {kind}}}", rejects=True))
    assert [value for (value,) in table(each_engine, "out.csv")] == list(good.values())
    assert [row[0] for row in table(each_engine, "bad.csv")] == bad


@pytest.mark.parametrize("kind", ["int", "decimal(4, 2)", "float"])
def test_an_odd_value_is_found_among_many_plain_ones(project, kind):
    good, bad = SPELLINGS[kind]
    plain = [
        f"{at % 90}.{at % 97:02}" if kind != "int" else str(at) for at in range(2000)
    ]
    project.compile(f"job Copy {{ {copying(f'{{v: {kind}}}', rejects=True)} }}")
    for text in [*good, *bad]:
        project.write("in.csv", "\n".join(["v", *plain, text, ""]))
        project.run("Copy")
        if text in good:
            assert table(project, "out.csv")[-1] == [good[text]]
        else:
            assert [row[0] for row in table(project, "bad.csv")] == [text]


def test_rejects_keep_raw_text_and_lines(each_engine):
    each_engine.write(
        "in.csv", 'id,name\n1,"two\nlines"\n\n x ,b\n3\n4,d,more\n5,"e"f\n6,6" nail\n'
    )
    printed = each_engine.output(
        copying("{id: int, name: str}", rejects=True)
        + "\ntMsgBox(message=str(read.NB_LINE))"
    )
    assert printed == "6\n"
    assert each_engine.read("out.csv") == 'id,name\n1,"two\nlines"\n6,"6"" nail"\n'
    assert table(each_engine, "bad.csv") == [
        [" x ", "b", "BAD_VALUE", "id: ' x ' is not an int", "5"],
        ["3", "", "FIELD_COUNT", "expected 2 fields, found 1", "6"],
        ["4", "d", "FIELD_COUNT", "expected 2 fields, found 3; left over: 'more'", "7"],
        ["5", '"e"f', "QUOTE", "text follows the quote that closes a field", "8"],
    ]


def test_good_and_bad_rows_come_in_the_files_order(project):
    project.write("in.csv", "n\n1\nx\ny\n2\n1,2\n3\n")
    printed = project.output("""
        read = tFileInputDelimited(file="in.csv", schema={n: int})
        read -> tLogRow()
        read.reject -> tMsgBox(message=f"bad line {row.errorLine}")""")
    assert printed == "1\nbad line 3\nbad line 4\n2\nbad line 6\n3\n"


def test_an_unused_column_is_still_checked(each_engine):
    each_engine.write("in.csv", "a,b\n1,2\n3,x\n")
    done = each_engine.job("""
        tFileInputDelimited(file="in.csv", schema={a: int, b: int})
            -> tAggregateRow(values={n = count()}) -> tLogRow()""")
    assert (done.returncode, done.stdout) == (1, "")
    assert "line 3: column b" in done.stderr


@pytest.mark.parametrize(
    ("options", "content"),
    [
        ("header=False, skip=2", "x\ny\n1,2.50,Zoë\n2,10.00,\n"),
        ("ragged=True", "id,unit_price,name\n1,2.50,Zoë,more\n2,10.00\n"),
        ("trim=True", 'id, unit_price, name\n1, 2.50, "Zoë"\n2 ,10.00,  \n , ,\n'),
        ('decimal_mark=",", thousands="."', "id;unit_price;name\n1;2,5;Zoë\n2;10;\n"),
        ('encoding="cp1252", separator="§"', CLEAN.replace(",", "§").encode("cp1252")),
        ('encoding="utf-16"', CLEAN.encode("utf-16")),
    ],
)
def test_reading_options(each_engine, options, content):
    each_engine.write("in.csv", content)
    each_engine.output(copying(read=options))
    assert each_engine.read("out.csv") == CLEAN


def test_thousands_marks_must_be_in_place(each_engine):
    each_engine.write("in.csv", "v;\n1.234,5;\n1234,5;\n1.23,5;\n1.5;\n0.123;\n")
    each_engine.output(
        copying("{v: decimal(6, 1)}", 'decimal_mark=",", thousands="."', rejects=True)
    )
    assert table(each_engine, "out.csv") == [["1234.5"], ["1234.5"]]
    assert [row[0] for row in table(each_engine, "bad.csv")] == [
        "1.23,5",
        "1.5",
        "0.123",
    ]


def test_any_text_survives_a_copy(each_engine):
    chance = random.Random(1)
    pieces = ['"', ",", "\n", "\r", "\r\n", " ", "a", "é", "\u2028", "\x0c", "%s", "\\"]
    rows = [
        [
            str(at),
            *("".join(chance.choices(pieces, k=chance.randrange(6))) for _ in "ab"),
        ]
        for at in range(8000)
    ]
    rows[4000][1] = "long\n" * 40_000
    each_engine.write("in.csv", as_csv([["id", "a", "b"], *rows]))
    each_engine.output(copying("{id: int, a: str, b: str?}"))
    csv.field_size_limit(1_000_000)
    assert table(each_engine, "out.csv") == rows


def test_a_line_past_the_limit_is_refused(each_engine):
    each_engine.write("in.csv", "v\na\n" + "x" * 25_000_000 + "\n")
    done = each_engine.job(copying("{v: str}"))
    assert done.returncode == 1
    assert "16,000,000 characters" in done.stderr


def test_writing_options(each_engine):
    each_engine.write("in.csv", CLEAN)
    each_engine.output(copying(write='header=False, separator=".", encoding="cp1252"'))
    assert (
        each_engine.folder / "out.csv"
    ).read_bytes() == b'1."2.50".Zo\xeb\n2."10.00".\n'

    done = each_engine.job(copying(write='encoding="ascii"'))
    assert done.returncode == 1
    assert "'ë' cannot be written in the encoding ascii" in done.stderr


def test_a_lone_empty_field_is_still_a_row(each_engine):
    each_engine.output(
        'tFixedFlowInput(rows=[{a = 1}, {a = None}]) -> tFileOutputDelimited(file="out.csv")'
    )
    assert each_engine.read("out.csv") == 'a\n1\n""\n'


def test_a_flow_may_replace_the_file_that_it_reads(each_engine):
    each_engine.write("g[1].csv", "n\n1\n2\n")
    each_engine.output(
        """
        tFileInputDelimited(file="g[1].csv", schema={n: int})
            -> tMap { output { n = row.n * 2 } } -> tFileOutputDelimited(file="g[1].csv")"""
    )
    assert each_engine.read("g[1].csv") == "n\n2\n4\n"


@pytest.mark.parametrize(
    ("kind", "spelling"),
    [
        ("date", "%Y-%m-%d"),
        ('date @format("MM.dd.yyyy")', "%m.%d.%Y"),
        ("datetime", "%Y-%m-%dT%H:%M:%S"),
        ('datetime? @format("HH:mm:ss ddMMyyyy")', "%H:%M:%S %d%m%Y"),
    ],
)
def test_dates_that_never_repeat(each_engine, kind, spelling):
    moments = [
        datetime(1950, 1, 1) + timedelta(days=at * 3, seconds=at * 17)
        for at in range(6000)
    ]
    texts = [moment.strftime(spelling) for moment in moments]
    impossible = datetime(1977, 3, 30).strftime(spelling).replace("03", "02")
    each_engine.write(
        "in.csv", "\n".join(["v", *texts[:-9], impossible, *texts[-9:], ""])
    )
    each_engine.output(f"""
        read = tFileInputDelimited(file="in.csv", schema={{v: {kind}}})
        read -> tMap {{ output {{ row.v, y = row.v.year }} }} -> tFileOutputDelimited(file="out.csv")
        read.reject -> tFileOutputDelimited(file="bad.csv")""")
    assert table(each_engine, "out.csv") == [
        [it, str(at.year)] for it, at in zip(texts, moments)
    ]
    assert [row[0] for row in table(each_engine, "bad.csv")] == [impossible]
