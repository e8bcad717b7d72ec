"""Dynamic schemas, from a file through the row components and child jobs to a file."""

PEOPLE = "city,ID,Full name\nOslo,2,Bo\n,1,Al\nRome,3,Cy\n"
READ = 'tFileInputDelimited(file="in.csv", schema={id: int, rest: dynamic})'


def test_only_a_dynamic_column(project):
    project.compile("""job Copy {
        tFileInputDelimited(file="in.csv", schema={rest: dynamic})
            -> tFileOutputDelimited(file="out.csv")
    }""")
    copies = {
        "\ufeff\r\n;\r\na;b\r\n1,5;2\r\n": 'a,b\n"1,5",2\n',
        "a, b\tc\n1\t2\n": '"a, b",c\n1,2\n',
        "a\n1\n": "a\n1\n",
        "a|b\n": "a,b\n",
        ",a,a,a_3\n1,2,3,4\n": "column_1,a,a_3_3,a_3\n1,2,3,4\n",
    }
    for text, copied in copies.items():
        project.write("in.csv", text)
        done = project.run("Copy")
        assert (done.returncode, project.read("out.csv")) == (0, copied), text
    assert "has a twice; column 3 is read as a_3_3" in done.stderr
    for text, said in {
        "a,b;c\n1,2;3\n": "may be ',' or ';'",
        "Sales\na,b\n1,2\n": "give `skip`",
        "Sales,,\na,b,c\n1,2,3\n": "give `skip`",
        "Sales, 2024\na;b\n1;2\n": "give `skip`",
        "a,b\n1,2\n3,4,5\n": "line 3: expected 2 fields",
        "": "is empty",
    }.items():
        project.write("in.csv", text)
        done = project.run("Copy")
        assert done.returncode == 1 and said in done.stderr, text


def test_through_the_row_components(each_engine):
    each_engine.write("in.csv", PEOPLE)
    each_engine.write("more.csv", "id;age\n1;30\n")
    printed = each_engine.output(
        f"""
        more = tFileInputDelimited(file="more.csv", schema={{id: int, rest: dynamic}})
        map = tMap {{
            left join more as m on m.id == row.id
            output all {{ row.*, twice = row.id * 2 }}
            output some {{ city = str(row.rest["city"]), row.rest, extra = m.rest }}
            output joined {{ row.id, m.rest }}
        }}
        {READ} -> map
        map.all -> tFilterRow(where=row.rest["Full name"] != "Cy") -> tSortRow(by=[row.id])
            -> tFileOutputDelimited(file="all.csv") -> tLogRow()
        map.joined -> tFileOutputDelimited(file="joined.csv", separator="||")
        tFileInputDelimited(file="more.csv", schema={{id: str, rest: dynamic}},
            header=False, separator=";") -> tFileOutputDelimited(file="numbered.csv")"""
    )
    assert printed == "1||Al|2\n2|Oslo|Bo|4\n"
    assert (
        each_engine.read("all.csv") == "id,city,Full name,twice\n1,,Al,2\n2,Oslo,Bo,4\n"
    )
    assert each_engine.read("joined.csv") == "id||age\n2||\n1||30\n3||\n"
    assert each_engine.read("numbered.csv") == "id,column_2\nid,age\n1,30\n"


def change_by_code(project):
    project.write("in.csv", PEOPLE)
    project.output(f'''
        read = {READ}
        read -> tPythonRow(code="""
            out.rest["half"] = row.id / 2
            del out.rest["city"]
        """) -> tFileOutputDelimited(file="changed.csv", decimal_mark=",", separator=";")
        read -> tFileOutputDelimited(file="same.csv")''')


def test_code_changes_the_columns(project):
    change_by_code(project)
    changed = "id;Full name;half\n2;Bo;1,0\n1;Al;0,5\n3;Cy;1,5\n"
    assert project.read("changed.csv") == changed


def test_code_changes_only_its_own_copy(project):
    change_by_code(project)
    whole = "id,city,Full name\n2,Oslo,Bo\n1,,Al\n3,Rome,Cy\n"
    assert project.read("same.csv") == whole


def test_through_a_childs_buffer(project):
    project.write("in.csv", PEOPLE)
    project.compile(f"""
        job Child {{ {READ} -> tBufferOutput() }}
        job Parent {{
            tRunJob(job=Child) -> tFileOutputDelimited(file="a.csv")
            tRunJob(job=Child, independent=True) -> tFileOutputDelimited(file="b.csv")
        }}""")
    assert project.run("Parent").stderr == ""
    whole = "id,city,Full name\n2,Oslo,Bo\n1,,Al\n3,Rome,Cy\n"
    assert project.read("a.csv") == project.read("b.csv") == whole


def test_rejects_keep_every_field(project):
    project.write("in.csv", "a,id,b\np,x,q\nr,1\ns,2,t\n")
    project.output(f"""
        read = {READ}
        read -> map = tMap {{ output {{ c = str(row.rest["c"]) }} }} -> tLogRow()
        read.reject -> tFileOutputDelimited(file="bad.csv")
        map.reject -> tFileOutputDelimited(file="lost.csv")""")
    assert project.read("bad.csv").splitlines() == [
        "id,a,b,errorCode,errorMessage,errorLine",
        "x,p,q,BAD_VALUE,id: 'x' is not an int,2",
        '1,r,,FIELD_COUNT,"expected 3 fields, found 2",3',
    ]
    assert "\n2,s,t," in project.read("lost.csv")
    assert "there is no column 'c' among a, b" in project.read("lost.csv")


def test_with_no_rows_each_output_has_its_own_readers_columns(project):
    project.write("in.csv", "city,id\n")
    project.write("more.csv", "id,age\n1,30\n")
    printed = project.output(f"""
        more = tFileInputDelimited(file="more.csv", schema={{id: int, rest: dynamic}})
        map = tMap {{
            inner join more as m on m.id == row.id
            output own {{ row.* }}
            output both {{ row.id, extra = m.rest, row.rest }}
        }}
        {READ} -> map
        map.own -> tSortRow(by=[row.id]) -> tFileOutputDelimited(file="own.csv")
            -> tLogRow(mode="table")
        map.both -> tFileOutputDelimited(file="both.csv")""")
    assert project.read("own.csv") == "id,city\n" and "city" in printed
    assert project.read("both.csv") == "id,age,city\n"


def test_looking_for_the_separator_loses_no_row(project):
    text = "a,b\n" + "".join(f"{number},x\n" for number in range(100))
    project.write("in.csv", text)
    project.output("""
        tFileInputDelimited(file="in.csv", schema={rest: dynamic}) -> tFileOutputDelimited(file="out.csv")
    """)
    assert project.read("out.csv") == text
