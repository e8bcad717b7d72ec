"""Positional files, whole lines, whole files, and settings."""

import gzip

import pytest

LAYOUT = "{id: int @length(4), name: str @length(6), price: decimal(5, 2)? @length(6)}"


def test_positional_files_both_ways(each_engine):
    each_engine.write(
        "in.txt", "Prices\r\nID  Name  Price\r\n  -1Zoë     2.50\r\n\r\n2   b\r\n"
    )
    styles = 'padding={id = "0", name = "*"}, align={name = "right", price = "center"}'
    each_engine.output(f"""
        tFileInputPositional(file="in.txt", schema={LAYOUT}, header=True)
            -> tFileOutputPositional(file="plain.txt", header=True)
            -> tFileOutputPositional(file="styled.txt", {styles})
            -> tFileOutputPositional(file="cut.txt", widths=[2, 2], truncate=True)
        tFileInputPositional(file="plain.txt", schema={LAYOUT})
            -> tFileOutputDelimited(file="again.csv")
        tFileInputPositional(file="styled.txt", schema={LAYOUT}, {styles})
            -> tFileOutputDelimited(file="back.csv")
        tFileInputPositional(file="cut.txt", schema={{a: str, b: str}}, widths=[2],
            trim=False, limit=1) -> tFileOutputDelimited(file="rest.csv")""")
    assert each_engine.read("plain.txt") == (
        "id  name  price \n-1  Zoë   2.50  \n2   b           \n"
    )
    assert each_engine.read("styled.txt") == "-001***Zoë 2.50 \n0002*****b      \n"
    assert each_engine.read("back.csv") == "id,name,price\n-1,Zoë,2.50\n2,b,\n"
    assert each_engine.read("again.csv") == each_engine.read("back.csv")
    assert each_engine.read("rest.csv") == "a,b\n-1,Zo2.50\n"


def test_positional_rejects_and_failures(project):
    project.write("in.txt", "1\nx   a\n3   c     1.00  more\n4   d     1.00       \n")
    done = project.job(f"""
        read = tFileInputPositional(file="in.txt", schema={LAYOUT})
        read -> tLogRow()
        read.reject -> tLogRow()
        tFixedFlowInput(rows=[{{n = 1}}, {{n = 123}}])
            -> tFileOutputPositional(file="out.txt", widths=[2], truncate=True)""")
    assert done.stdout.splitlines() == [
        "1|||LENGTH|expected 16 characters, found 1|1",
        "x|a||BAD_VALUE|id: 'x' is not an int|2",
        "3|c|1.00|LENGTH|expected 16 characters, found 20; left over: 'more'|3",
        "4|d|1.00",
    ]
    assert "row 2, column n: '123' is longer than its 2 characters" in done.stderr
    done = project.job(
        f'tFileInputPositional(file="in.txt", schema={LAYOUT}, header=True) -> tLogRow()'
    )
    assert "in.txt: no header" in done.stderr
    done = project.job("""tFixedFlowInput(rows=[{s = "a\\nb"}])
        -> tFileOutputPositional(file="out.txt", widths=[5])""")
    assert "holds a line end" in done.stderr


def test_layouts_that_cannot_work(project):
    for options, said in {
        "schema={a: int, b: int}": "needs a width",
        "schema={a: int}, widths=[1, 2]": "needs a width",
        "schema={a: int}, widths=[0]": "needs a width",
        "schema={a: int @length(1), b: dynamic}": "dynamic",
        f'schema={LAYOUT}, align="up"': "no `align`",
        f'schema={LAYOUT}, padding={{nam = "*"}}': "nam",
        f'schema={LAYOUT}, padding={{id = "0"}}, align="left"': "change the number",
    }.items():
        source = f'job A {{ tFileInputPositional(file="a", {options}) -> tLogRow() }}'
        (error,) = project.check(source)
        assert said in error.message


def test_lines_and_whole_files(each_engine):
    text = 'top\r\n"a, b\x0c\r\n\r\n c \rend'
    each_engine.write("in.txt", f"\ufeff{text}")
    each_engine.write("in.gz", gzip.compress(b"1~2~~3"))
    done = each_engine.job("""
        tFileInputFullRow(file="in.txt", skip=1, footer=1) -> tLogRow()
        tFileInputFullRow(file="in.txt", keep_empty=True, limit=3)
            -> tAggregateRow(values={n = count(), end = last(row.line)}) -> tLogRow()
        tFileInputFullRow(file="in.gz", schema={n: int}, row_separator="~")
            -> tAggregateRow(values={n = sum(row.n)}) -> tLogRow()
        every = tFileRowCount(file="in.txt")
        filled = tFileRowCount(file="in.txt", keep_empty=False)
        raw = tFileInputRaw(file="in.txt")
        raw -> tFileOutputDelimited(file="raw.csv", header=False)
        tFileInputRaw(file="in.txt", as_bytes=True)
            -> tPythonRow(code="print(row.content[:4])")
        tMsgBox(message=f"{every.COUNT} {filled.COUNT} {raw.FILENAME_PATH}")
        tFileInputRaw(file="in.txt", max_bytes=5) -> tLogRow()""")
    assert done.stdout == "\"a, b\x0c\n c \n3|\n6\nb'\\xef\\xbb\\xbft'\n5 4 in.txt\n"
    assert each_engine.read("raw.csv") == '"' + text.replace('"', '""') + '"\n'
    assert "in.txt: it has over 5 bytes" in done.stderr


def test_properties(project):
    project.compile("""job Show {
        tFileInputProperties(file="a.cfg") -> tPythonRow(code="print([row.key, row.value])")
    }""")
    lines = {
        "# comment \\\n  ! too\n\nplain=1": ["plain", "1"],
        " colon : a=b ": ["colon", "a=b "],
        "space  x y": ["space", "x y"],
        "bare": ["bare", ""],
        r"a\ b\:c=\tC:\\d\u00e9\ud83d\ude00": ["a b:c", "\tC:\\dé😀"],
        "long=a,\\\r\n   #b\\\\": ["long", "a,#b\\"],
        "twice=1\ntwice==2\\": ["twice", "=2"],
    }
    project.write("a.cfg", "\n".join(lines))
    done = project.run("Show")
    assert done.stdout.splitlines() == list(map(repr, lines.values()))
    assert "twice replaces its value from line 11" in done.stderr
    for text, said in ((r"a=C:\users", "four hex digits"), ("[db]", 'format="ini"')):
        project.write("a.cfg", text)
        done = project.run("Show")
        assert "a.cfg, line 1" in done.stderr and said in done.stderr


def test_ini_files_feed_the_context(each_engine):
    each_engine.write(
        "a.ini", "top=1\n; note\n[db] ; main\n  Port: 54\nd=C:\\x;y\n[web]\nPort=80\n"
    )
    done = each_engine.job("""
        context { Port: int = 0, d: str = "" }
        tFileInputProperties(file="a.ini") -> tLogRow()
        tFileInputProperties(file="a.ini", section="db") -> tContextLoad()
        tMsgBox(message=f"{context.Port + 1} {context.d}")
        tFileInputProperties(file="a.ini", section="DB") -> tLogRow()""")
    assert done.stdout == "top|1|\nPort|54|db\nd|C:\\x;y|db\nPort|80|web\n55 C:\\x;y\n"
    assert "no section DB; it has db, web" in done.stderr


def test_an_ini_value_that_may_end_in_a_comment(project):
    project.write("a.ini", 'a = "x #y" ; note\nb = 1 # more\n')
    done = project.job("""
        tFileInputProperties(file="a.ini", inline_comments=True) -> tLogRow()
        tFileInputProperties(file="a.ini", inline_comments=False) -> tLogRow()
        tFileInputProperties(file="a.ini") -> tLogRow()""")
    assert done.stdout == "a|x #y|\nb|1|\na|x #y|\nb|1 # more|\n"
    assert "a.ini, line 2: the # or ; here may start a comment" in done.stderr


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("date", "2024-01-31"),
        ('datetime @format("dd/MM/yyyy HH:mm")', "31/01/2024 10:30"),
    ],
)
def test_dates_pass_from_a_positional_file_as_written(each_engine, kind, text):
    each_engine.write("in.txt", f"{text}\n")
    each_engine.output(f"""
        tFileInputPositional(file="in.txt", widths=[{len(text)}], schema={{at: {kind}}})
            -> tFileOutputDelimited(file="out.csv")
    """)
    assert each_engine.read("out.csv") == f"at\n{text}\n"
