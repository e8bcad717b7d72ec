"""Chronometers, loops that test or wait, and secrets from files."""

import signal
import subprocess
import sys

import pytest

import tjc


def errors(project, body):
    """What the compiler says of a job that it must refuse."""
    with pytest.raises(tjc.CompileError) as refusal:
        project.compile(f"job Test {{\n{body}\n}}\n")
    return str(refusal.value)


def test_chronometers_measure_since_a_start_or_the_jobs(project):
    printed = project.output("""
        watch = tChronometerStart()
        lap = tChronometerStop(since=watch, caption="load")
        whole = tChronometerStop(print=False)
        tMsgBox(message=f"{lap.DURATION}")
        tMsgBox(message=f"{0 <= lap.DURATION and lap.DURATION <= whole.DURATION}")
        tPython(code="print({type(it).__name__ for it in globalMap.values()} - {'int'})")
    """)
    shown, duration, ordered, kinds = printed.splitlines()
    assert shown == f"[ lap ] load {duration} milliseconds"
    assert (ordered, kinds) == ("true", "{'float'}")


def test_a_chronometer_must_have_started(project):
    done = project.job("tChronometerStop(since=watch)\nwatch = tChronometerStart()")
    assert done.returncode == 1
    assert "watch has not run yet" in done.stderr


def test_a_condition_is_tested_before_each_pass(project):
    printed = project.output("""
        context { left: int = 20 }
        halve = tLoop(condition=context.left > 3 and halve.CURRENT_ITERATION < 9)
        halve.iterate -> tSetContext(values={left = context.left // 2})
        tMsgBox(message=f"{context.left} after {halve.CURRENT_ITERATION}")
        never = tLoop(condition=globalMap["never_ERROR_MESSAGE"] == "x")
        never.iterate -> tDie()
        both = tLoop(condition=both.CURRENT_VALUE != 0, start=9, stop=4, step=-3)
        both.iterate -> tMsgBox(message=f"{never.CURRENT_ITERATION} {both.CURRENT_VALUE}")
    """)
    assert printed == "2 after 3\n0 9\n0 6\n"


def test_a_failing_condition_blames_its_loop(project):
    done = project.job("""
        again = tLoop(condition=1 // (2 - again.CURRENT_ITERATION) > 0)
        again.iterate -> tMsgBox(message="pass")
    """)
    assert (done.returncode, done.stdout) == (1, "pass\n")
    assert "again (" in done.stderr and "division by zero" in done.stderr


@pytest.mark.parametrize(
    "loop",
    [
        "tLoop(condition=True)",
        "tInfiniteLoop(seconds=600)",
        'tWaitForFile(directory=".", include_present=True, keep_going=True, interval=600)',
    ],
)
@pytest.mark.parametrize("start", ["", "tParallelize().parallelize -> again"])
def test_a_signal_stops_a_loop(project, loop, start):
    project.compile(f"""job Test {{
        again = {loop}
        {start}
        again.iterate -> step = tSleep(seconds=0)
        step.run_if(again.CURRENT_ITERATION == 1) -> tMsgBox(message="looping")
        tPostjob().on_component_ok -> tMsgBox(message="tidied")
    }}""")
    with subprocess.Popen(
        project.command("Test"), cwd=project.folder, stdout=subprocess.PIPE, text=True
    ) as job:
        try:
            assert job.stdout.readline() == "looping\n"
            job.send_signal(signal.SIGTERM)
            assert job.wait(30) == 143
            assert job.stdout.read() == "tidied\n"
        finally:
            job.kill()


def watch(options, *steps):
    """A job whose nth iteration runs the nth step, in the folder `in`."""
    return f'''
        files = tWaitForFile(directory="in", interval=0.01, {options})
        files.iterate -> tPython(code="""
            import os
            from pathlib import Path
            events = files.PRESENT_FILE, files.CREATED_FILE, files.UPDATED_FILE, files.DELETED_FILE
            print(files.FILENAME, "pcud"[events.index(files.CURRENT_FILEPATH)])
            exec({[*steps, "", "", ""]!r}[files.CURRENT_ITERATION - 1], {{"os": os, "Path": Path}})
        """)
        tMsgBox(message=f"{{files.NB_FILE}} files")
    '''


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("max_rounds=3", "0 files\n"),
        ("include_present=True", "a.csv p\n1 files\n"),
        (
            'include_present=True, keep_going=True, max_rounds=3, masks=["b*", "*tmp"]',
            "b.csv p\n1 files\n",
        ),
        ("include_present=True, stable_for=600, max_rounds=3", "0 files\n"),
        ("include_present=True, stable_for=0.02", "a.csv p\n1 files\n"),
    ],
)
def test_files_that_are_present(project, options, expected):
    for name in ("a.csv", "b.csv", ".c.csv.1.tjc-tmp"):
        project.write(f"in/{name}", "x")
    assert project.output(watch(options)) == expected


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("created", ["c c"]),
        ("modified", ["a u"]),
        ("deleted", ["b d"]),
        ("any", ["a u", "b d", "c c"]),
    ],
)
def test_file_events(project, event, expected):
    project.write("in/a", "x")
    project.write("in/b", "x")
    change = "Path('in/a').write_text('xx'); Path('in/c').touch(); os.remove('in/b')"
    options = f'event="{event}", include_present=True, keep_going=True, max_rounds=4'
    assert project.output(watch(options, change)).splitlines()[1:-1] == expected


def test_a_file_that_takes_the_name_of_one_just_moved_is_new(project):
    project.write("in/a", "x")
    options = "include_present=True, keep_going=True, max_rounds=4"
    printed = project.output(
        watch(options, "os.rename('in/a', 'a'); Path('in/a').touch()")
    )
    assert printed == "a p\na c\n2 files\n"


def test_waiting_fails_on_a_timeout_or_a_missing_folder(project):
    missing = project.job(watch("timeout=0.05"))
    assert missing.returncode == 1 and "in: No such file" in missing.stderr
    project.write("in/old", "")
    late = project.run("Test")
    assert late.returncode == 1
    assert "gave up waiting for * in in after 0.05 seconds" in late.stderr


SECRET_JOB = """
    context {
        password_file: str = "password"
        password: secret = read_secret(context.password_file)
    }
    tMsgBox(message=f"{context.password} {len(reveal(context.password))}")
"""


@pytest.mark.parametrize(
    ("content", "length"), [("sésame", 6), ("sésame\r\n", 6), (" sésame\n\n", 8)]
)
def test_a_secret_is_read_without_its_last_line_end(project, content, length):
    project.write("password", content)
    assert project.output(SECRET_JOB) == f"**** {length}\n"


def test_a_secrets_file_is_needed_unless_it_is_overridden(project):
    done = project.job(SECRET_JOB)
    assert done.returncode == 2
    assert "context.password: cannot read a secret from password: No" in done.stderr
    assert project.run("Test", "--context_param", "password=abc").stdout == "**** 3\n"


def test_a_secret_read_outside_the_context_is_masked(project):
    project.write("key", "sesame\n")
    assert project.output('tMsgBox(message=read_secret("key"))') == "****\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("tLoop()", "tLoop needs `stop` or `condition`"),
        ("tLoop(condition=3)", "bool"),
        ("a = tSleep()\ntChronometerStop(since=a)", "name of a tChronometerStart"),
        ('tWaitForFile(directory=".", interval=0)', "must be more than 0"),
        ('context { a: str = read_secret("f") }', "a secret cannot be used here"),
        ('context { a: secret = coalesce(getenv("A"), "x") }', "no literal value"),
        ("tSystem(command=[])", "the command is empty"),
        ('tSystem(command="ls -l")', "expected list[str]"),
        ('tSystem(command=["ls"]) -> tLogRow()', "has no rows to give"),
        (
            'context { a: secret }\ntSystem(command=["ls", f"-p{context.a}"])',
            "a secret cannot be an argument",
        ),
        ("tJavaFlex()", "tPythonFlex"),
        ("tPythonFlex()", "this has no code"),
        ('tPythonFlex(start="a = 1", end="print(b)")', "unknown name `b`"),
        ('tPythonFlex(main="pass", schema={a: int})', "needs incoming rows"),
        (
            'tFixedFlowInput(rows=[{a = 1}]) -> tPythonFlex(start="out = []")',
            "`out` is replaced for each row",
        ),
        ('tPythonInput(schema={a: int}, code="a = 1")', "must `yield` its rows"),
        ('tPythonInput(schema={a: int}, code="yield b")', "unknown name `b`"),
    ],
)
def test_mistakes(project, body, message):
    assert message in errors(project, body)


def test_modules_pass_ruff_and_black(project):
    project.compile("""job Test {
        context { key: secret = read_secret("key"), total: int = 0 }
        watch = tChronometerStart()
        again = tLoop(condition=again.CURRENT_ITERATION < context.total)
        again.iterate -> tSystem(command=["true"], env={KEY = context.key})
        tInfiniteLoop().iterate -> tChronometerStop(since=watch)
        tWaitForFile(directory=".").iterate -> tPythonFlex(start="a = 1", end="print(a)")
        numbers = tPythonInput(schema={n: int}, code="yield (1,)")
        numbers.reject -> tLogRow()
        numbers
            -> tPythonFlex(start="total = 0", main="total += row.n", end="context.total = total")
            -> tSystem(command=["echo", str(row.n)], output="rows")
            -> tLogRow()
        tSystem(command=["ls"], output="rows") -> tPythonFlex(end="print(1)")
    }""")
    for tool in (
        ["ruff", "check", "--isolated", "--no-cache"],
        ["black", "--diff", "--check"],
    ):
        done = subprocess.run(
            [sys.executable, "-m", *tool, project.folder / "build"],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout
