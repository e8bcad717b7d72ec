"""tUnite: its order, its columns, and gathering the passes of a loop."""

import pytest

import tjc

FILES = """
    files = tFileList(directory="in")
    part = tFileInputDelimited(file=files.CURRENT_FILEPATH, schema={id: int})
    files.iterate -> part
"""


def refusal(project, body):
    with pytest.raises(tjc.CompileError) as raised:
        project.compile(f"job Test {{\n{body}\n}}")
    return str(raised.value)


def test_inputs_come_in_link_order_with_columns_by_name(each_engine):
    each_engine.write("a.csv", "id,day,price\n1,31/01/2024,1.5\nx,,\n")
    each_engine.write("b.csv", "price,id,day\n2.25,2,01/02/2024\n")
    printed = each_engine.output("""
        a = tFileInputDelimited(file="a.csv", schema={
            id: int, day: date @format("dd/MM/yyyy"), price: decimal(5, 1)})
        b = tFileInputDelimited(file="b.csv", schema={
            price: decimal(5, 2), id: int, day: date @format("dd/MM/yyyy")})
        c = tFixedFlowInput(rows=[{id = 3, price = 7, note = "c"}])
        all = tUnite(fill_missing=True)
        b -> all
        c -> all
        a -> all -> tFileOutputDelimited(file="out.csv")
        a.reject -> tFileOutputDelimited(file="bad.csv")
        b.on_subjob_ok -> tMsgBox(message=f"{all.NB_LINE} {c.NB_LINE} {a.NB_LINE}")

        place = tUnite(by_position=True)
        tFixedFlowInput(rows=[{x = 1, y = "a"}]) -> place
        tFixedFlowInput(rows=[{y = 2, x = "b"}]) -> place -> tLogRow()
    """)
    assert printed == "3 1 2\n1|a\n2|b\n"
    assert each_engine.read("out.csv") == (
        "price,id,day,note\n2.25,2,01/02/2024,\n7.00,3,,c\n1.50,1,31/01/2024,\n"
    )
    assert each_engine.read("bad.csv").count("BAD_VALUE") == 1
    module = each_engine.read("build/Test.py")
    assert ("pl.DataFrame" in module) == (each_engine.engine == "polars")


def test_inputs_that_share_a_source_or_wait_for_one(each_engine):
    numbers = range(1, 9001)
    each_engine.write("n.csv", "n\n" + "".join(f"{n}\n" for n in numbers))
    compiled = each_engine.compile("""job Test {
        source = tFileInputDelimited(file="n.csv", schema={n: int})
        split = tMap {
            output odd where row.n % 2 == 1 { row.n }
            output even otherwise { row.n }
        }
        source -> split
        halves = tUnite()
        split.even -> halves
        split.odd -> halves -> tFileOutputDelimited(file="halves.csv")

        again = tFileInputDelimited(file="n.csv", schema={n: int})
        inner = tUnite()
        outer = tUnite()
        again -> tSortRow(by=[desc(row.n)]) -> inner
        again -> tReplicate() -> inner
        again -> tAggregateRow(values={n = count()}) -> outer
        inner -> outer -> tFileOutputDelimited(file="mixed.csv")
        outer -> tUniqRow(by=[row.n]) -> tAggregateRow(values={n = count()}) -> tLogRow()

        few = tFixedFlowInput(rows=[{n = 1}, {n = 2}])
        both = tUnite()
        few -> both
        tFixedFlowInput(rows=[{n = 2}, {n = 3}]) -> both
        few -> tMap { inner join both as b on b.n == row.n @all, output { row.n } }
            -> tLogRow()
        both -> tMap { left join few as f on f.n == row.n, output { f.n } }
            -> tFileOutputDelimited(file="joined.csv")
    }""")
    assert not compiled.diagnostics
    assert each_engine.run("Test").stdout == "9000\n1\n2\n2\n"

    def read(name):
        return list(map(int, each_engine.read(name).split()[1:]))

    assert read("halves.csv") == [*numbers[1::2], *numbers[::2]]
    assert read("mixed.csv") == [9000, *numbers[::-1], *numbers]
    assert each_engine.read("joined.csv") == 'n\n1\n2\n2\n""\n'


def test_computed_columns_unite_with_plain_ones(each_engine):
    printed = each_engine.output("""
        rows = tFixedFlowInput(rows=[{s = "ab", day = "2024-01-31"}], schema={s: str, day: date})
        all = tUnite()
        rows -> tMap { output { a = len(row.s), b = row.day.year, c = row.day } } -> all
        tFixedFlowInput(rows=[{a = 1.5, b = 3, c = "2024-01-01 10:00:00"}],
            schema={a: float, b: int, c: datetime}) -> all
        all -> tUniqRow(by=[row.b]) -> tLogRow()
    """)
    assert printed == "2.0|2024|2024-01-31T00:00:00\n1.5|3|2024-01-01T10:00:00\n"


def test_text_from_one_input_and_values_from_another(project):
    project.write("a.csv", "day,price\n2024-01-31,1.5\n")
    project.write("b.csv", "day,price,extra\n2024/02/01,02,x\n")
    project.output("""
        all = tUnite()
        tFileInputDelimited(file="a.csv", schema={day: date, price: decimal(5, 2)}) -> all
        tFileInputDelimited(file="b.csv", schema={day: date, price: decimal(5, 2)})
            -> tFilterRow(where=row.price > 1) -> all -> tFileOutputDelimited(file="o.csv")
    """)
    assert project.read("o.csv") == "day,price\n2024-01-31,1.50\n2024-02-01,2.00\n"


def test_passes_are_gathered_without_those_that_failed(each_engine):
    each_engine.write("in/a.csv", "id\n1\n2\n")
    each_engine.write("in/b.csv", "id\n" + "7\n" * 20_000 + "bad\n")
    each_engine.write("in/c.csv", "id\n3\n")
    each_engine.compile("job Test {" + FILES + """
        all = tUnite()
        part -> tMap { output { row.id, file = files.CURRENT_FILE } } -> all
            -> tFileOutputDelimited(file="out.csv")
        part.on_component_error(recover=True) -> tMsgBox(message="skipped")
        all.on_component_ok -> tMsgBox(message=f"{all.NB_LINE}")
    }""")
    assert each_engine.run("Test").stdout == "skipped\n3\n"
    assert each_engine.read("out.csv") == "id,file\n1,a.csv\n2,a.csv\n3,c.csv\n"
    for path in (each_engine.folder / "in").iterdir():
        path.unlink()
    assert each_engine.run("Test").stdout == "0\n"
    assert each_engine.read("out.csv") == "id,file\n"


@pytest.mark.parametrize(
    "row_by_row", ["{0} -> tUnite()", "tUnite() -> {0}", "tUnite()"]
)
def test_gathered_values_keep_their_types(each_engine, row_by_row):
    each_engine.write("in/a.csv", "day,due,price\n2024/01/31,2024-03-01,1.5\n")
    each_engine.write("in/b.csv", "day,due,price\n2024-02-01,,02\n")
    middle = row_by_row.format("tSetGlobalVar(values={n = 1})")
    each_engine.output(
        FILES.replace("id: int", "day: date, due: date?, price: decimal(5, 2)")
        + f"part -> {middle} -> tSortRow(by=[desc(row.day)])"
        + ' -> tFileOutputDelimited(file="out.csv", header=False)'
    )
    assert (
        each_engine.read("out.csv") == "2024-02-01,,2.00\n2024-01-31,2024-03-01,1.50\n"
    )


def test_which_loop_is_gathered(project):
    def loops(name, gather, more=""):
        return f"""
            {name}1 = tLoop(start=1, stop=2)
            {name}2 = tFlowToIterate()
            {name}1.iterate -> tFixedFlowInput(rows=[{{k = 1}}, {{k = 2}}]) -> {name}2
            {name} = tUnite({gather})
            {name}2.iterate
                -> tFixedFlowInput(rows=[{{n = {name}1.CURRENT_VALUE * 10 + {name}2.k}}])
                -> {name} -> tAggregateRow(values={{n = sum(row.n)}}) -> tLogRow()
            {more}
        """

    extra = "tFixedFlowInput(rows=[{n = 100}]) -> "
    printed = project.output(
        loops("a", "")
        + loops("b", "gather=b2")
        + loops("c", "gather=True", extra + "c")
        + loops("d", "gather=False", extra + "d")
    )
    assert printed.split() == ["66", "23", "43", "166", "111", "112", "121", "122"]


def test_a_resumed_job_gathers_every_pass_again(project):
    project.write("in/a.csv", "id\n1\n")
    project.write("in/b.csv", "id\nbad\n")
    project.compile(
        "job Test(resumable=True) {"
        + FILES
        + 'part -> tUnite() -> tFileOutputDelimited(file="out.csv")\n}'
    )
    assert project.run("Test", "--checkpoint", "state").returncode == 1
    assert not (project.folder / "out.csv").exists()
    project.write("in/b.csv", "id\n2\n")
    assert project.run("Test", "--checkpoint", "state", "--resume").returncode == 0
    assert project.read("out.csv") == "id\n1\n2\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            'tFixedFlowInput(rows=[{id = "x"}]) -> u',
            ["cannot unite `id`", "here it is int"],
        ),
        ("tFixedFlowInput(rows=[{Id = 2}]) -> u", ["lack `id`", "rename `Id`"]),
        (FILES + "part -> u", ["say gather=True"]),
        (
            FILES + "part -> tUnite() -> tFileOutputDelimited(file=files.CURRENT_FILE)",
            ["only the last `files_CURRENT_FILE`"],
        ),
        (
            FILES + "part -> tSetGlobalVar(values={x = 1}) -> tUnite()"
            ' -> tWarn(message=str(globalMap["x"]))',
            ["only the last `x`"],
        ),
        (
            FILES + 'part -> tUnite()\npart.on_component_ok -> tWarn(message="x")',
            ["fires on each pass"],
        ),
        (
            FILES.replace("iterate", "iterate(parallel=2)") + "part -> tUnite()",
            ["cannot gather from parallel"],
        ),
        (
            FILES + "part -> tUnite() -> tJoin(lookup=part, on=lookup.id == row.id)",
            ["also linked to what runs in it"],
        ),
        (
            FILES + """part -> tUnite() -> tPythonRow(schema={id: int},
                code="out.id = globalMap['files_NB_FILE']")""",
            ["only the last `files_NB_FILE`"],
        ),
        ("u -> tUnite(gather=True)", ["no `.iterate` leads"]),
    ],
)
def test_refusals(project, body, words):
    text = refusal(
        project, f"tFixedFlowInput(rows=[{{id = 1}}]) -> u = tUnite()\n{body}"
    )
    assert all(it in text for it in words), text


def test_each_small_file_of_a_loop_is_read_like_the_first(each_engine):
    for name in "abc":
        rows = "1,02/01/2024,1.5,x\n2,,,\n3,30/02/2024,1,y\n4\n"
        each_engine.write(f"in/{name}.csv", f"id,day,price,note\n{rows}")
    printed = each_engine.output("""
        files = tFileList(directory="in")
        files.iterate -> rows = tFileInputDelimited(
            file=files.CURRENT_FILEPATH,
            schema={id: int, day: date? @format("dd/MM/yyyy"), price: decimal(4, 2)?, note: str?},
        )
        rows -> tFileOutputDelimited(file=f"good/{files.CURRENT_FILE}")
        rows.reject -> tMap { output { row.id, row.errorLine } } -> tLogRow()
    """)
    assert printed == "3|4\n4|5\n" * 3
    good = "id,day,price,note\n1,02/01/2024,1.50,x\n2,,,\n"
    assert [each_engine.read(f"good/{name}.csv") for name in "abc"] == [good] * 3
