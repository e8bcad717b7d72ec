"""What a loop's passes share changes nothing that a job shows."""

import gzip
import json
import re
import shutil

import pytest

HEADER = "id,name\n"
PLAIN = HEADER + "1,a\n2,b\n"
FILES = """
    files = tFileList(directory="in")
    part = tFileInputDelimited(file=files.CURRENT_FILEPATH, schema={id: str, name: str}%s)
    some = tFilterRow(where=row.id != "2")
    files.iterate -> part -> some %s
    tPostjob().on_component_ok -> tMsgBox(
        message=f"{files.NB_FILE} {files.CURRENT_FILE} {part.NB_LINE} {some.NB_LINE_OK}"
    )"""
APPEND = '-> tFileOutputDelimited(file="in/08z.csv", append=True)'
RECOVER = "\npart.on_component_error(recover=True) -> tWarn(message=files.CURRENT_FILE)"
UNITE = '-> tUnite() -> tFileOutputDelimited(file="in/08z.csv")'
ODD = [
    *[
        PLAIN,
        "\ufeff" + PLAIN,
        HEADER + "3,no end",
        HEADER + '"4","q, ""r"""\r',
        HEADER,
    ],
    *[HEADER + '5,"two\nlines"\n', *["title\n" + PLAIN] * 4],
    *[*["name;id\r\nz;9\r\n"] * 4, gzip.compress(PLAIN.encode())],
]
# Joined, the second would close the first's quote.
BAD = [*[PLAIN] * 4, HEADER + '6,"open\n', HEADER + '7,closes"\n', *[PLAIN] * 4]
BAD += [HEADER + "8,too,long\n", *[PLAIN] * 4, b"id,name\n9,\xff\n", "", PLAIN]


def outcome(project, module):
    project.write("build/Test.py", module)
    done = project.run("Test", "--report=report.json")
    rows = [it["rows"] for it in json.loads(project.read("report.json"))["subjobs"]]
    return done.returncode, done.stdout, done.stderr, rows


def shared_passes(project, source, files, status=0):
    """The number of files in each. The job must show the same with none."""
    module, results = project.compile(source).modules["Test"], []
    module = re.sub("(?m)^(HELD|BLOCK)_CHARACTERS = .*", r"\1_CHARACTERS = 40", module)
    module = module.replace("SKIPPED_ROWS_LOGGED = 100", "SKIPPED_ROWS_LOGGED = 1")
    succeeded = "        for name in self.lookups():"
    noted = "        print(files.file_count(), file=open('shared', 'a'))\n"
    project.write("shared", "")
    for text in (
        module.replace(succeeded, noted + succeeded),
        module.replace("files.file_count() < 2", "True"),
    ):
        for folder in "in", "out":
            shutil.rmtree(project.folder / folder, ignore_errors=True)
        for name, content in files.items():
            project.write(name, content)
        shown = outcome(project, text)
        left = {it: it.read_bytes() for it in project.folder.glob("*/*.csv")}
        results.append((*shown, left))
    assert results[0] == results[1] and results[0][0] == status, results[0][2]
    return list(map(int, project.read("shared").split()))


@pytest.mark.parametrize(
    ("options", "ending", "contents", "status", "shared"),
    [
        ("", UNITE, ODD, 0, [5, 3]),
        (", header=False, skip=1, ragged=True", UNITE, ODD, 0, [14]),
        ("", APPEND, [PLAIN] * 5 + [HEADER + "1\n"] + [PLAIN] * 3, 1, []),
        ("", UNITE, ['id,name,"a\nb"\n1,x,y\n'] * 4, 0, []),
        (
            ", ragged=True, skip_bad_rows=True",
            UNITE,
            [HEADER + "1,a,b\n", HEADER + '2,"a"b,c\n'] * 2,
            0,
            [4],
        ),
        ("", UNITE + RECOVER, [PLAIN * 5] * 7 + [HEADER + "1\n", PLAIN], 0, [6]),
        ("", APPEND + RECOVER, BAD, 0, [3, 3]),
    ],
)
def test_small_files_give_the_same_together(
    project, options, ending, contents, status, shared
):
    files = {"in/08z.csv": HEADER}  # The output is among the inputs.
    for at, content in enumerate(contents):
        is_packed = content[:1] == b"\x1f"
        files[f"in/{at:02}.{'gz' if is_packed else 'csv'}"] = content
    source = f"job Test {{ {FILES % (options, ending)}\n}}"
    assert shared_passes(project, source, files, status) == shared


JOINED = """job Test {
    files = tFileList(directory="in")
    part = tFileInputDelimited(
        file=files.CURRENT_FILEPATH, schema={a: int, b: int, c: int, d: int, id: int, e: str},
    )
    names = tFileInputDelimited(file="out/names.csv", schema={id: int, name: str})
    named = tMap {
        inner join names as n on n.id == row.id
        output found { row.a, row.b, row.c, row.d, row.id, n.name, file = FILE }
        output lost unmatched { row.id, name = FILE }
    }
    files.iterate -> part -> named
    named.found -> tUnite() -> tFileOutputDelimited(file="out/found.csv")
    named.lost -> tFileOutputDelimited(file="out/lost.csv", append=True)
    part.reject -> tMap { output { row.errorLine, name = FILE } }
        -> tFileOutputDelimited(file="out/bad.csv", append=True, header=False)
    files.on_subjob_ok -> tMsgBox(message=f"{part.NB_LINE} {names.NB_LINE}")
}""".replace("FILE }", 'f"{files.NB_FILE} {files.CURRENT_FILE}" }')
ROWS = ["1,2,3,4,1,x\n", "", "\n5,6,7,8,2,y\r\n1,2\r", "1,2,3,4,9,z\nx,2,3,4,1,z\n0\n"]
SKIPPING = [
    ("},\n", "}, skip_bad_rows=True,\n"),
    ("part.reject", "part"),
    ("errorLine", "a"),
]


@pytest.mark.parametrize(
    ("changes", "shared"),
    [
        ([], [23]),
        ([("out/lost", "out/names")], []),
        ([("out/bad", "out/../out/lost")], []),
        (SKIPPING, [23]),
        (
            [
                *SKIPPING,
                ("id: int, name: str}", "id: int, name: int}, skip_bad_rows=True"),
            ],
            [],
        ),
    ],
)
def test_a_shared_pass_has_variables_lookups_and_rejects(project, changes, shared):
    rows = ROWS[:1] * 12 + ROWS * 3
    files = {f"in/{at:02}.csv": f"a,b,c,d,id,e\n{it}" for at, it in enumerate(rows)}
    source = JOINED
    for change in changes:
        source = source.replace(*change)
    assert shared_passes(project, source, files | {"out/names.csv": PLAIN}) == shared
    if shared:
        found = project.read("out/found.csv")
        assert "1,2,3,4,1,a,21 20.csv\n5,6,7,8,2,b,23 22.csv\n" in found


@pytest.mark.parametrize(
    "change",
    [
        ("part -> named", "part -> tUniqRow(by=[row.id]) -> named"),
        ("file = f", "file = uuid() + f"),
        ("n.id == row.id", "n.id == row.id and n.name == files.CURRENT_FILE"),
        ('"out/names.csv"', "files.CURRENT_FILE"),
        ('"out/lost.csv"', "files.CURRENT_FILE"),
        ('lost.csv", append=True', 'lost.csv"'),
        ("files.on_subjob_ok", "part.on_component_ok -> tDie()\nfiles.on_subjob_ok"),
        ("files.on_subjob_ok", "names -> tLogRow()\nfiles.on_subjob_ok"),
        ("job Test", 'job Test(engine="polars")'),
    ],
)
def test_passes_that_could_be_told_apart_stay_apart(project, change):
    source = JOINED.replace(*change).replace("tUnite()", "tUnite(gather=True)")
    assert "SmallFiles" not in project.compile(source).modules["Test"]


def test_a_span_is_gathered_as_one_text_unless_a_failure_could_show_it(project):
    project.write("in/1.csv", 'a,b,c,d,e,f\n1,2,3,4,05,"x,y"\n')
    source = """
        files = tFileList(directory="in")
        files.iterate -> tFileInputDelimited(
            file=files.CURRENT_FILEPATH, schema={a: int, b: int, c: int, d: int, e: int, f: str},
        ) -> tUnite() -> tMap { output { z = %s, row.* } } -> tFileOutputDelimited(file="all.csv")
    """
    project.output(source % "0")
    assert "a_to_f" in project.read("build/Test.py")
    assert project.read("all.csv") == 'z,a,b,c,d,e,f\n0,1,2,3,4,5,"x,y"\n'
    assert "in the row 1|2|3|4|5|x,y" in project.job(source % "1 // (row.a - 1)").stderr


LOOKUP = """
    names = tFileInputDelimited(file="names.csv", schema={id: int, name: str}, skip_bad_rows=True)
    known = tFilterRow(where=row.id >= context.least)
    names -> known
    rows = tFixedFlowInput(rows=[{id = 1}, {id = 2}])
    rows -> tMap {
        left join known as n on n.id == row.id
        output { n.name }
    } -> tLogRow()
    rows.on_component_ok -> tMsgBox(message=f"{names.NB_LINE} {known.NB_LINE_OK}")
"""
# The file keeps its size and its time, whatever is written.
CHANGES = """
    passes = tLoop(start=1, stop=8)
    passes.iterate -> tPython(code='''
        import os
        number = passes.CURRENT_VALUE
        context.least = 2 if number in (5, 6) else 1
        with open("names.csv", "w") as file:
            file.write(f"id,name\\\\n1,{'a' if number < 3 else 'b'}\\\\n{'x' if number > 6 else 2},c\\\\n")
        os.utime("names.csv", (0, 0))
    ''')
""".replace("\\\\", "\\").replace("'''", '"""')


@pytest.mark.parametrize("in_child", [False, True])
def test_a_lookup_is_reused_only_while_nothing_has_changed(project, in_child):
    context = "context { least: int = 1 }"
    call = "passes.iterate -> tRunJob(job=Child, transmit_context=True)"
    source = f"job Test {{ {context} {CHANGES} {LOOKUP} passes.iterate -> rows\n}}"
    if in_child:
        source = f"job Test {{ {context} {CHANGES} {call}\n}}"
        source += f"\njob Child {{ {context} {LOOKUP} }}"
    module = project.compile(source).modules["Test"]
    reused, ended = "return earlier.indexes", "run.kept_lookups = outer\n"
    telling = module.replace(reused, f"print('reused'); {reused}")
    telling = telling.replace(ended, f"{ended}        print('left', outer)\n")
    status, printed, log, rows = outcome(project, telling)
    passes = ["a\nc\n2 2\n", "b\nc\n2 2\n", "\nc\n2 1\n"]
    expected = "".join(f"{it}reused\n{it}" for it in passes) + "b\n\n2 1\n" * 2
    assert (status, printed) == (0, f"{expected}left None\n"), log
    always_read = outcome(project, module.replace("bool(self.earlier)", "False"))
    assert always_read == (0, expected.replace("reused\n", ""), log, rows)
    assert log.count("skipped line 3") == 2


def test_a_lookup_beyond_the_budget_is_read_each_time(project):
    project.write("names.csv", HEADER + "".join(f"{n},n{n}\n" for n in range(30_000)))
    body = (
        f"context {{ least: int = 1 }} {LOOKUP} tLoop(start=1, stop=2).iterate -> rows"
    )
    done = project.job(body, "--memory=1M", "--log4jLevel=debug")
    assert done.stdout == "n1\nn2\n30000 29999\n" * 2
    assert "moving rows" in done.stderr
