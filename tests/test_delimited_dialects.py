"""Delimited files beyond plain CSV: other marks, archives, parts and pivots."""

import gzip
import io
import os
import random
import resource
import zipfile
from itertools import pairwise

import pytest

CLEAN = "id,name\n1,Zoë\n2,b\n"
SCHEMA = "{id: int, name: str?}"
ROWS = 'tFixedFlowInput(rows=[{id = 1, name = "Zoë"}, {id = 2, name = "b"}])'


def zipped(**files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def content(project, name):
    return (project.folder / name).read_bytes()


def test_reading(each_engine):
    cases = [
        ('separator="||"', 'id||name\n1||"a||b"\n2|||\n', "1,a||b\n2,|\n"),
        ("separator=context.two", "name::id\nx::1\n", "1,x\n"),
        ("separator=context.one", "id;name\n1;x\n", "1,x\n"),
        ('quote="\'"', "id,name\n1,'a,''b'\n2,\"c\n", '1,"a,\'b"\n2,"""c"\n'),
        ('quote=""', 'id;name\n1;"a\n2;"b"\n', '1,"""a"\n2,"""b"""\n'),
        ('escape="\\\\"', 'id,name\n1,"a\\"b"\n2,C:\\d\\,\n', '1,"a""b"\n2,"C:\\d,"\n'),
        ('row_separator="~"', "id,name~1,a\nb~2,c~\n", '1,"a\nb"\n2,c\n'),
        ('row_separator="\\r\\n"', "id,name\r\n1,a\nb\r\n", '1,"a\nb"\n'),
        ("footer=2", "id,name\n1,a\n\ntotal,1\n,\nend\n\n", "1,a\n"),
        ("footer=5", CLEAN, ""),
        ("limit=2", 'id,name\n1,"a\nb"\n\n2,c\nx,"open\n', '1,"a\nb"\n2,c\n'),
        ("limit=0", CLEAN, ""),
        ("limit=None, footer=1", CLEAN, "1,Zoë\n"),
        ('compression="gzip"', gzip.compress(CLEAN.encode()), CLEAN[8:]),
        ('compression="zip", limit=1', zipped(a=CLEAN), "1,Zoë\n"),
    ]
    body = 'context { two: str = "::", one: str = ";" }'
    for at, (options, text, _) in enumerate(cases):
        each_engine.write(f"{at}.txt", text)
        body += f"""
            tFileInputDelimited(file="{at}.txt", schema={SCHEMA}, {options})
                -> tFileOutputDelimited(file="{at}.csv", header=False)"""
    each_engine.output(body)
    for at, (options, _, rows) in enumerate(cases):
        assert each_engine.read(f"{at}.csv") == rows, options


def test_rejects_keep_their_lines_and_text(project):
    project.write("in.csv", "id||name\n1||a\\\nb\nx||c\\|\n3||d||e||f\n4||g\n5||h\n")
    printed = project.output(f"""
        read = tFileInputDelimited(file="in.csv", schema={SCHEMA}, separator="||",
            escape="\\\\", limit=4)
        read.reject -> tLogRow()
        tMsgBox(message=str(read.NB_LINE))""")
    assert printed.splitlines() == [
        "x|c||BAD_VALUE|id: 'x' is not an int|4",
        "3|d|FIELD_COUNT|expected 2 fields, found 4; left over: 'e||f'|5",
        "4",
    ]


def test_any_text_survives_any_dialect(project):
    chance = random.Random(2)
    pieces = ['"', "'", ",", "\n", "\r", "\r\n", "|", "||", "~", "\\", "é", "a", " "]
    texts = [
        "".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(9000)
    ]
    quoted = [text.replace('"', '""') for text in texts]
    rows = [f'{at},"{a}","{b}"\n' for at, (a, b) in enumerate(pairwise(quoted))]
    project.write("in.csv", "".join(["id,a,b\n", *rows]))
    dialects = [
        ('separator="||"', ""),
        ('separator="|~|", quote="\'"', 'quoting="all"'),
        ('escape="\\\\"', ""),
        ('escape="\\\\", separator="||"', 'quoting="none"'),
        ('escape="\\\\", quote="", row_separator="~~"', ""),
        ('row_separator="|~", separator="|"', ""),
        ('row_separator="\\r\\n"', ""),
    ]
    schema = "schema={id: int, a: str, b: str}"
    body = f'read = tFileInputDelimited(file="in.csv", {schema})'
    body += '\nread -> tFileOutputDelimited(file="same.csv")'
    for at, (marks, more) in enumerate(dialects):
        body += f"""
            read -> tFileOutputDelimited(file="{at}.txt", {more}{"," * bool(more)} {marks})
            tFileInputDelimited(file="{at}.txt", {schema}, {marks})
                -> tFileOutputDelimited(file="{at}.csv")"""
    project.output(body)
    for at, dialect in enumerate(dialects):
        is_same = project.read(f"{at}.csv") == project.read("same.csv")
        assert is_same, dialect


def test_a_long_footer_is_held_back_across_blocks(project):
    project.write("in.csv", "n\n" + "".join(f"{n}\n" for n in range(40_000)))
    printed = project.output("""
        tFileInputDelimited(file="in.csv", schema={n: int}, footer=9000)
            -> tAggregateRow(values={rows = count(), top = max(row.n)}) -> tLogRow()""")
    assert printed == "31000|30999\n"


def test_archives_by_name(project):
    project.compile(f"""job Copy {{
        context {{ a: str, b: str = "out.csv" }}
        tFileInputDelimited(file=context.a, schema={SCHEMA})
            -> tFileOutputDelimited(file=context.b)
    }}""")

    def copy(a, b="out.csv"):
        return project.run("Copy", f"--context_param=a={a}", f"--context_param=b={b}")

    project.write("in.csv", CLEAN)
    for a, b in (("in.csv", "a.GZ"), ("a.GZ", "b.csv.zip"), ("b.csv.zip", "c.csv")):
        assert copy(a, b).stderr == ""
    assert gzip.decompress(content(project, "a.GZ")).decode() == CLEAN
    assert zipfile.ZipFile(project.folder / "b.csv.zip").namelist() == ["b.csv"]
    assert project.read("c.csv") == CLEAN
    for name, data, said in (
        ("cut.gz", content(project, "a.GZ")[:-6], "cannot be unpacked"),
        ("text.gz", CLEAN, "cannot be unpacked"),
        ("text.zip", CLEAN, "cannot be unpacked"),
        ("two.zip", zipped(a=CLEAN, b=CLEAN), "holds 2 files"),
    ):
        project.write(name, data)
        done = copy(name)
        assert done.returncode == 1 and name in done.stderr and said in done.stderr


def test_writing(each_engine):
    each_engine.write(
        "in.csv", 'n,day,s\n-1234567.50,01.02.2024,"a""b"\n,02.02.2024,\n'
    )
    cases = {
        'quoting="all"': '"-1234567.50","01.02.2024","a""b"\n"","02.02.2024",""\n',
        'quoting="none"': '-1234567.50,01.02.2024,a"b\n,02.02.2024,\n',
        'escape="\\\\"': '-1234567.50,01.02.2024,"a\\"b"\n,02.02.2024,\n',
        'separator="||", quote="\'", row_separator="\\r\\n"': (
            '-1234567.50||01.02.2024||a"b\r\n||02.02.2024||\r\n'
        ),
        'decimal_mark=",", thousands="."': (
            '"-1.234.567,50",01.02.2024,"a""b"\n,02.02.2024,\n'
        ),
    }
    body = """read = tFileInputDelimited(file="in.csv",
        schema={n: decimal(9, 2)?, day: date @format("dd.MM.yyyy"), s: str?})"""
    for at, options in enumerate(cases):
        body += f"""
            read -> w{at} = tFileOutputDelimited(file="{at}.csv", header=False, {options})"""
    body += '\nread -> packed = tFileOutputDelimited(file="all.gz")'
    body += '\ntMsgBox(message=f"{w0.FILE_NAME} {w0.NB_LINE} {packed.FILE_NAME}")'
    assert each_engine.output(body) == "0.csv 2 all.gz\n"
    for at, (options, text) in enumerate(cases.items()):
        assert each_engine.read(f"{at}.csv") == text, options
    assert gzip.decompress(content(each_engine, "all.gz")) == content(
        each_engine, "in.csv"
    )


@pytest.mark.parametrize("text", ["a||b", "a|", "a\\nb"])
def test_an_unquoted_field_may_not_break_the_layout(project, text):
    done = project.job(f"""tFixedFlowInput(rows=[{{a = "{text}", b = "|x"}}])
        -> tFileOutputDelimited(file="out.csv", separator="||", quoting="none")""")
    assert f"column a: '{text}' would break the layout" in done.stderr
    assert not (project.folder / "out.csv").exists()


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz"])
def test_appending_checks_the_header(project, name):
    pack, unpack = (gzip.compress, gzip.decompress) if "gz" in name else (bytes, bytes)
    project.compile(
        f'job Add {{ {ROWS} -> tFileOutputDelimited(file="{name}", append=True) }}'
    )
    assert project.run("Add").stderr + project.run("Add").stderr == ""
    assert unpack(content(project, name)).decode() == CLEAN + CLEAN[8:]
    saved = '\ufeffTitle\r\n"ID","Name"\r\n0,unfinished'
    project.write(name, pack(saved.encode()))
    assert project.run("Add").stderr == ""
    assert unpack(content(project, name)).decode() == f"{saved}\n{CLEAN[8:]}"
    for old in (b"name,id\na,1\n", b"id,name,more\n", b"id;name\n", b"1,a\n", b"id"):
        project.write(name, pack(old))
        assert "lacks these rows' header, 'id,name'" in project.run("Add").stderr
        assert unpack(content(project, name)) == old


def test_split_parts_appear_together_and_replace_all_the_old(project):
    project.compile("""job Split {
        tFileInputDelimited(file="in.csv", schema={n: int})
            -> tFileOutputDelimited(file="out/p.csv", split_every=2)
            -> tFileOutputDelimited(file="packed/p.csv.gz", split_every=100)
    }""")

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30))

    def split(rows):
        project.write("in.csv", "".join(f"{it}\n" for it in ["n", *rows]))
        status = project.run("Split", preexec_fn=few_descriptors).returncode
        names = os.listdir(project.folder / "out")
        return status, {name: project.read(f"out/{name}") for name in names}

    status, many = split(range(120))
    assert (status, len(many), many["p59.csv"]) == (0, 60, "n\n118\n119\n")
    last = gzip.decompress(content(project, "packed/p1.csv.gz")).split()
    assert last[:2] == [b"n", b"100"] and len(last) == 21
    assert split(["0" * 90 + "1"] * 400 + ["bad"]) == (1, many)
    assert split([1, 2, 3]) == (0, {"p0.csv": "n\n1\n2\n", "p1.csv": "n\n3\n"})
    assert split([]) == (0, {"p0.csv": "n\n"})


def test_skipping_empty_files_and_keeping_old_ones(project):
    for name in ("old.csv", "log.csv", "p0.csv", "kept.csv"):
        project.write(f"out/{name}", CLEAN)
    done = project.job(f"""
        {ROWS} -> tFileOutputDelimited(file="out/full.csv", skip_empty=True, overwrite=False)
            -> tFilterRow(where=row.id > 5)
            -> tFileOutputDelimited(file="out/old.csv", skip_empty=True)
            -> tFileOutputDelimited(file="out/new.csv", skip_empty=True)
            -> tFileOutputDelimited(file="out/log.csv", skip_empty=True, append=True)
            -> tFileOutputDelimited(file="out/p.csv", skip_empty=True, split_every=1)
        tFixedFlowInput(rows=[{{a = 1}}])
            -> tFileOutputDelimited(file="out/kept.csv", overwrite=False)""")
    assert done.returncode == 1 and "out/kept.csv exists already" in done.stderr
    names = sorted(os.listdir(project.folder / "out"))
    assert names == ["full.csv", "kept.csv", "log.csv"]
    assert {project.read(f"out/{name}") for name in names} == {CLEAN}


def test_pivoting(each_engine):
    each_engine.write("in.csv", "shop,month,n\nb,2,1\na,1,2\nb,2,3\na,,4\nb,1,5\n")
    printed = each_engine.output("""
        read = tFileInputDelimited(file="in.csv", schema={shop: str, month: int?, n: int})
        read -> turn = tPivotToColumnsDelimited(file="one.csv", by=[row.shop],
            pivot=row.month, values={total = sum(row.n)})
        read -> tFilterRow(where=row.n < 4) -> tPivotToColumnsDelimited(file="two.csv",
            pivot=row.shop, values={rows = count(), top = max(row.n)}, separator=";")
        tMsgBox(message=f"{turn.NB_LINE} {turn.NB_LINE_OUT}")""")
    assert printed == "5 2\n"
    assert each_engine.read("one.csv") == "shop,2,1,no month\nb,4,5,\na,,2,4\n"
    assert each_engine.read("two.csv") == "b_rows;b_top;a_rows;a_top\n2;3;1;2\n"


def test_options_that_cannot_work(project):
    mistakes = {
        'separator=""': "cannot be empty",
        "quote=\"''\"": "one character",
        'separator="\'", quote="\'"': "cannot hold a quote",
        'separator="||", row_separator="|"': "clashes",
        "append=True, split_every=2": "`split_every`",
        'append=True, compression="zip"': "a zip",
        "append=True, overwrite=False": "overwrite=False",
        'thousands="."': "also the decimal mark",
    }
    for options, said in mistakes.items():
        writer = f'tFileOutputDelimited(file="a", {options})'
        (error,) = project.check(f"job A {{ {ROWS} -> {writer} }}")
        assert said in error.message


def test_a_plain_job_links_none_of_this(project):
    project.compile(f"""job Plain {{
        context {{ folder: str }}
        tFileInputDelimited(file=f"{{context.folder}}/in.csv", schema={SCHEMA}, separator=";")
            -> tFileOutputDelimited(file=context.folder + "/out.csv")
    }}""")
    module = project.read("build/Plain.py")
    assert not [it for it in ("gzip", "Dialect", "TextWriter") if it in module]
