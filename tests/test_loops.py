"""What a loop's passes share changes nothing that a job shows."""

import gzip
import json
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


@pytest.mark.parametrize(
    ("options", "ending", "contents", "status"),
    [
        ("", UNITE, ODD, 0),
        (", header=False, skip=1, ragged=True", UNITE, ODD, 0),
        ("", APPEND, [PLAIN] * 5 + [HEADER + "1\n"] + [PLAIN] * 3, 1),
        ("", APPEND + RECOVER, BAD, 0),
    ],
)
def test_small_files_give_the_same_together(project, options, ending, contents, status):
    source = f"job Test {{ {FILES % (options, ending)}\n}}"
    module, results = project.compile(source).modules["Test"], []
    joined = "has_succeeded = True"
    for text in (
        module.replace(joined, f"{joined}; open('joined', 'w').close()"),
        module.replace("len(bodies) > 2", "False"),
    ):
        shutil.rmtree(project.folder / "in", ignore_errors=True)
        project.write("in/08z.csv", HEADER)  # The output is among the inputs.
        for at, content in enumerate(contents):
            is_packed = content[:1] == b"\x1f"
            project.write(f"in/{at:02}.{'gz' if is_packed else 'csv'}", content)
        results.append((*outcome(project, text), project.read("in/08z.csv")))
    assert results[0] == results[1] and results[0][0] == status
    assert (project.folder / "joined").exists() == (not status)


@pytest.mark.parametrize(
    "change",
    [
        ("some %s", "some -> tUniqRow(by=[row.id]) %s"),
        ('"2"', "files.CURRENT_FILE"),
        ('"2"', "uuid()"),
        ("    tPostjob", "part.reject -> tLogRow()\ntPostjob"),
        ("    tPostjob", "part.on_component_ok -> tWarn(message='')\ntPostjob"),
    ],
)
def test_passes_that_could_be_told_apart_stay_apart(project, change):
    source = f"job Test {{ {FILES.replace(*change) % ('', APPEND)}\n}}"
    assert "SmallFiles" not in project.compile(source).modules["Test"]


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
