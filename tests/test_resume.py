"""Checkpoints: what is passed over, what runs again, and what is refused."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

RECORD = ("--checkpoint", "state")
RESUME = (*RECORD, "--resume")
LATE = 'tFileInputDelimited(file="late.csv", schema={id: int})'


def logging(value):
    return (
        f"tFixedFlowInput(rows=[{{step = {value}}}])"
        ' -> tFileOutputDelimited(file="log.csv", append=True, header=False)'
    )


def interrupted_then_resumed(project, body, *flags, before="", env=None):
    """The job fails for want of late.csv. Gives what the second run prints."""
    project.compile(f"{before}\njob Steps(resumable=True) {{\n{body}\n}}")
    first = project.run("Steps", *RECORD, *flags, env=env)
    assert first.returncode == 1 and "late.csv" in first.stderr, first.stderr
    project.write("late.csv", "id\n4\n")
    second = project.run("Steps", *RESUME, *flags, env=env)
    assert second.returncode == 0, second.stderr
    return second.stdout


def test_state_comes_back_with_its_types(each_engine):
    printed = interrupted_then_resumed(
        each_engine,
        f"""
        context {{ day: date?, price: decimal(5, 2)? }}
        tPrejob().on_component_ok -> tMsgBox(message="prejob")
        tMsgBox(message="once")
        tSetContext(values={{day = "2024-01-31", price = 1.5}})
        tPython(code="globalMap['odd'] = {{(1, 2.5): {{b'x'}}}}")
        tFixedFlowInput(rows=[{{n = sequence("s")}}]) -> tBufferOutput()
        {logging('"a"')}
        {LATE}
        tBufferInput() -> tMap {{ output {{ row.n, next = sequence("s") }} }} -> tLogRow()
        tPython(code="print(repr(context.day), repr(context.price), globalMap['odd'])")
        """,
    )
    assert printed.splitlines() == [
        "prejob",
        "1|2",
        "datetime.date(2024, 1, 31) Decimal('1.50') {(1, 2.5): {b'x'}}",
    ]
    assert each_engine.read("log.csv") == "a\n"


@pytest.mark.parametrize("link", ["iterate", "iterate(parallel=2)"])
@pytest.mark.parametrize("independent", [False, True])
def test_finished_passes_and_parts_of_children_are_passed_over(
    project, link, independent
):
    interrupted_then_resumed(
        project,
        f"""loop = tLoop(stop=4)
        loop.{link} -> tRunJob(job=Child, params={{n = loop.CURRENT_VALUE}}, independent={independent})""",
        before=f"""job Child {{
            context {{ n: int }}
            first = {logging('f"a{context.n}"')}
            first.run_if(context.n == 3) -> {LATE}
            {logging('f"b{context.n}"')}
        }}""",
    )
    assert sorted(project.read("log.csv").split()) == [
        a + n for a in "ab" for n in "1234"
    ]


def test_a_list_of_files_is_the_first_runs(project):
    for name in "abc":
        project.write(f"in/{name}", "")
    printed = interrupted_then_resumed(
        project,
        f"""files = tFileList(directory="in")
        files.iterate -> take = tPython(code="import os; os.remove(files.CURRENT_FILEPATH)")
        take.run_if(files.CURRENT_FILE == "b") -> {LATE}
        take.on_component_ok -> tMsgBox(message=f"{{files.NB_FILE}}{{files.CURRENT_FILE}}")""",
    )
    assert printed == "2b\n3c\n"


def test_rows_are_known_by_their_values_after_the_file_is_mended(project):
    project.compile(f"""job Steps(resumable=True) {{
        tFileInputDelimited(file="in.csv", schema={{n: int}}) -> each = tFlowToIterate()
        each.iterate -> {logging("each.n")}
    }}""")
    project.write("in.csv", "n\n1\n2\n2\nx\n4\n")
    assert project.run("Steps", *RECORD).returncode == 1
    project.write("in.csv", "n\n3\n1\n2\n2\n2\n4\n")
    assert project.run("Steps", *RESUME).returncode == 0
    assert project.read("log.csv").split() == list("122324")


def test_work_whose_result_cannot_be_saved_runs_again_but_appends_once(project):
    printed = interrupted_then_resumed(
        project,
        f"""{logging('"a"')} -> tPythonRow(code="globalMap['f'] = lambda: 'called'")
        {LATE}
        tPython(code="print(globalMap['f']())")""",
    )
    assert (printed, project.read("log.csv")) == ("called\n", "a\n")


def test_a_computed_default_keeps_its_first_value(project):
    printed = interrupted_then_resumed(
        project,
        f"""context {{ at: datetime = now() }}
        {logging("str(context.at)")}
        {LATE}
        tMsgBox(message=str(context.at))""",
    )
    assert printed == project.read("log.csv")


def test_a_recovered_failure_still_holds_back_the_success_link(project):
    printed = interrupted_then_resumed(
        project,
        f"""loop = tLoop(stop=2)
        loop.iterate -> tDie().on_component_error(recover=True) -> tMsgBox(message="handled")
        loop.on_subjob_ok -> tMsgBox(message="wrong")
        {LATE}""",
    )
    assert printed == ""


def test_no_secret_is_saved(project):
    project.write("settings", "loaded=hunter-two\n")
    printed = interrupted_then_resumed(
        project,
        f"""context {{ given: secret, loaded: secret, link: secret = f"x:{{context.given}}" }}
        tRunJob(job=Settings) -> tContextLoad()
        tPython(code="globalMap['copy'] = [context.given + '!']")
        {LATE}
        tPython(code="print(context.loaded, globalMap['copy'], context.link)")""",
        "--context_param=given=hunter-one",
        before="""job Settings {
            tFileInputDelimited(file="settings", separator="=", header=False, schema={key: str, value: str})
                -> tBufferOutput()
        }""",
    )
    assert printed == "hunter-two ['hunter-one!'] x:hunter-one\n"
    assert "hunter" not in project.read("state/journal.jsonl")


def test_another_source_or_other_parameters_are_refused(project):
    source = f"job Steps(resumable=True) {{ context {{ n: int = 1, env Test {{}} }}\n{LATE} }}"
    project.compile(source)
    assert project.run("Steps", *RECORD).returncode == 1
    for flag, part in (
        ("--context_param=n=2", "parameters"),
        ("--context=Test", "environment"),
    ):
        done = project.run("Steps", *RESUME, flag)
        assert (done.returncode, f"made with other {part}" in done.stderr) == (2, True)
    project.compile(source.replace("n: int = 1", "n: int = 5"))
    done = project.run("Steps", *RESUME)
    assert (done.returncode, "made with other source" in done.stderr) == (2, True)
    assert project.run("Steps", "--resume").returncode == 2


def test_a_finished_run_is_not_repeated_unless_started_anew(project):
    project.compile(f"job Steps(resumable=True) {{ {logging(1)} }}")
    for flags, expected in ((RESUME, 1), (RESUME, 1), (RECORD, 2), ((), 3)):
        assert project.run("Steps", *flags).returncode == 0
        assert project.read("log.csv") == "1\n" * expected


@pytest.mark.parametrize("call", ["fsync", "replace", "remove", "write"])
def test_a_kill_at_each_step_of_a_commit(project, call):
    project.uses_newest_python = True
    project.compile(f"""job Steps(resumable=True) {{
        tPrejob().on_component_ok -> tPython(code='''
            import os
            left, real = [int(getenv("CALLS"))], os.{call}
            def counted(*arguments):
                left[0] -= 1
                if not left[0]:
                    os.kill(os.getpid(), 9)
                return real(*arguments)
            os.{call} = counted
        ''')
        tFileInputDelimited(file="n.csv", schema={{n: int}})
            -> tMap {{ output {{ n = row.n + 1 }} }}
            -> tFileOutputDelimited(file="a.csv", append=True)
            -> tFileOutputDelimited(file="b.csv", append=True)
            -> tFileOutputDelimited(file="n.csv") -> tFileOutputDelimited(file="o.csv")
    }}""")
    for calls in range(1, 30):
        for name in "abno":
            project.write(f"{name}.csv", "n\n1\n")
        (project.folder / "a.csv").unlink()  # There, a new file is renamed into place.
        killed = project.run("Steps", *RECORD, env={"CALLS": str(calls)}).returncode
        assert project.run("Steps", *RESUME, env={"CALLS": "0"}).returncode == 0
        found = [project.read(f"{name}.csv") for name in "abno"]
        assert found == ["n\n2\n", "n\n1\n2\n", "n\n2\n", "n\n2\n"], calls
        assert not list(project.folder.glob(".*"))
        if not killed:
            break
    assert 1 < calls < 29


def test_a_checkpoint_of_format_1_still_opens(project):
    stored = Path(__file__).parent / "checkpoints/format-1"
    shutil.copytree(stored, project.folder, dirs_exist_ok=True)
    project.compile((stored / "job.tdsl").read_text())
    first = project.read("state/journal.jsonl").split("\n")[1]
    assert json.loads(first)["format"] == 1
    project.write("late.csv", "id\n4\n")
    done = project.run("Steps", *RESUME)
    assert (done.stdout, done.stderr) == ("pass 3\n2024-01-31 1.50 6\n", "")


def test_handlers_run_again_for_a_failure_that_comes_again(project):
    project.compile(f"""job Steps(resumable=True) {{
        {LATE}.on_subjob_error -> tMsgBox(message="alert")
    }}""")
    assert [project.run("Steps", *flags).stdout for flags in (RECORD, RESUME)] == [
        "alert\n"
    ] * 2


def test_a_file_that_was_waited_for_is_not_waited_for_again(project):
    project.write("in/a.csv", "")
    printed = interrupted_then_resumed(
        project,
        f"""wait = tWaitForFile(directory="in", include_present=True, interval=0.01, timeout=5)
        wait.iterate -> take = tPython(code="import os; os.remove(wait.CURRENT_FILEPATH)")
        take.on_component_ok -> {LATE}
        take.on_component_ok -> tMsgBox(message=wait.FILENAME)""",
    )
    assert printed == "a.csv\n"


def test_a_while_loop_goes_on_where_it_was(project):
    printed = interrupted_then_resumed(
        project,
        f"""context {{ n: int = 1 }}
        loop = tLoop(condition=context.n < 20)
        loop.iterate -> double = tSetContext(values={{n = context.n * 2}})
        double.run_if(context.n == 8) -> {LATE}
        double.on_component_ok -> tMsgBox(message=str(context.n))""",
    )
    assert printed.split() == ["8", "16", "32"]


def test_branches_that_outlive_their_wait_are_not_taken_as_finished(project):
    printed = interrupted_then_resumed(
        project,
        f"""fork = tParallelize(wait="first")
        fork.parallelize -> tMsgBox(message="quick")
        fork.parallelize -> tSleep(seconds=0.3).on_subjob_ok -> {LATE} -> tLogRow()""",
    )
    assert printed == "4\n"


def test_a_resumable_module_passes_ruff(project):
    project.compile(f"""job Steps(resumable=True) {{
        context {{ day: date = today() }}
        tPrejob().on_component_ok -> tMsgBox()
        tStatCatcher() -> tLogRow()
        files = tFileList(directory=".", retries=2)
        files.iterate -> read = {LATE[:-1]}, timeout=5, stats=True) -> each = tFlowToIterate()
        each.iterate(parallel=2) -> {logging("each.id")}
        files.iterate -> tIterateToFlow(values={{f = files.CURRENT_FILE}}) -> tFlowMeter()
        read.on_component_error(recover=True) -> tMsgBox()
        files.on_subjob_ok -> tDie().on_subjob_error -> tMsgBox()
        tPostjob().on_component_ok -> tMsgBox()
    }}""")
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        project.folder / "build",
    ]
    assert (
        subprocess.run(command, capture_output=True, text=True, check=False).stdout
        == "All checks passed!\n"
    )


@pytest.mark.parametrize("independent", [False, True])
def test_a_retried_child_appends_once_over_all_attempts(project, independent):
    interrupted_then_resumed(
        project,
        f"tRunJob(job=Child, retries=2, retry_wait=0, independent={independent})",
        before=f"""job Child {{
            tPython(code="import os; again = os.path.exists('x'); open('x', 'w'); assert again")
            {logging(1)}
            {LATE}
        }}""",
    )
    assert project.read("log.csv") == "1\n"


def test_a_check_that_ended_the_job_is_made_again(project):
    project.compile("""job Steps(resumable=True) {
        tMsgBox(message="once")
        check = tFileExist(file="late.csv")
        check.run_if(not check.EXISTS) -> tDie()
        check.on_subjob_ok -> tMsgBox(message="there")
    }""")
    assert project.run("Steps", *RECORD).returncode == 4
    project.write("late.csv", "")
    done = project.run("Steps", *RESUME)
    assert (done.returncode, done.stdout) == (0, "there\n")


def test_an_archive_is_not_unpacked_again(project):
    with zipfile.ZipFile(project.folder / "in.zip", "w") as archive:
        for name in "abc":
            archive.writestr(name, "")
    printed = interrupted_then_resumed(
        project,
        f"""files = tFileUnarchive(archive="in.zip", directory="in", if_exists="fail")
        files.iterate -> take = tPython(code="pass")
        take.run_if(files.CURRENT_FILE == "b") -> {LATE}
        take.on_component_ok -> tMsgBox(message=files.CURRENT_FILE)""",
    )
    assert printed == "b\nc\n"
