"""What an operator sees, and calling a module from Python."""

import importlib.util
import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest


def test_levels(project):
    project.compile('job Test { tWarn(message="careful"), tPython(code="1 / 0") }')
    said = {
        level: project.run("Test", f"--log4jLevel={level}").stderr
        for level in ("debug", "info", "warn", "error", "off")
    }
    words = ("Traceback", "subjob ok", "careful", "division by zero")
    assert [sum(word in text for word in words) for text in said.values()] == [
        4,
        3,
        2,
        1,
        0,
    ]


def test_a_json_log_is_one_object_a_line(project):
    done = project.job(
        """context { key: secret = getenv("KEY") }
        tWarn(message=f"two\\nlines {context.key}")
        tSystem(command=["sh", "-c", "echo noise >&2"])
        tParallelize().parallelize -> fails = tPython(code="raise KeyError(context.key)")""",
        *("--log-format=json", "--log4jLevel=debug", "--pid=p1"),
        env={"KEY": 'a"b'},
    )
    events = [json.loads(line) for line in done.stderr.splitlines()]
    assert {(event["job"], event["pid"]) for event in events} == {("Test", "p1")}
    assert (events[0]["level"], events[0]["message"]) == ("warn", "two\nlines ****")
    error = next(event for event in events if event["level"] == "error")
    assert (error["component"], error["source"]) == ("fails", "job.tdsl:5")
    assert not any('a"b' in event["message"] for event in events)


def test_the_report_has_each_subjob_also_after_a_failure(each_engine):
    each_engine.write("in.csv", "a\n1\n2\n")
    each_engine.compile("""
        job Child {
            read = tFileInputDelimited(file="in.csv", schema={a: int})
                -> tFilterRow(where=row.a > 1) -> write = tFileOutputDelimited(file="out.csv")
        }
        job Test {
            loop = tLoop(stop=3)
            loop.iterate(parallel=2) -> call = tRunJob(job=Child)
            shaky = tDie()
            shaky.on_subjob_error(recover=True) -> last = tDie(code=6)
        }""")
    assert each_engine.run("Test", "--report", "logs/run.json").returncode == 6
    report = json.loads(each_engine.read("logs/run.json"))
    assert (report["job"], report["exit_code"]) == ("Test", 6)
    assert all(it["seconds"] > 0 for it in report["subjobs"])
    assert {
        it["subjob"]: (it["status"], it["runs"], it["rows"]) for it in report["subjobs"]
    } == {
        "loop": ("ok", 1, {}),
        "call": ("ok", 3, {}),
        "read": ("ok", 3, {"read": 6, "write": 3}),
        "shaky": ("failed", 1, {}),
        "last": ("failed", 1, {}),
    }


def test_progress_is_shown_on_a_terminal_only(project):
    project.write("in.csv", "a\n1\n")
    slow = 'read = tFileInputDelimited(file="in.csv", schema={a: int}) -> tSleep(seconds=1.1)'
    assert project.job(slow).stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run(
        project.command("Test"), cwd=project.folder, stderr=theirs, check=True
    )
    shown = os.read(ours, 1000)
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert b"Test: read 1\r" in shown


def test_an_implicit_load_yields_to_flags_and_parents(project):
    project.write("Default.cfg", "a=file\nb=file\nc=file\nstranger=1\n")
    project.compile("""
        job Child(context_file=f"{contextStr}.cfg") {
            context { a: str = "x", b: str = "x", c: str = "x", d: str = f"{context.c}!" }
            tMsgBox(message=f"{context.a} {context.b} {context.d}")
        }
        job Parent { tRunJob(job=Child, params={b = "parent"}) }""")
    done = project.run("Child", "--context_param", "a=flag")
    assert (done.stdout, "stranger" in done.stderr) == ("flag file file!\n", True)
    assert project.run("Parent").stdout == "file parent file!\n"
    (project.folder / "Default.cfg").unlink()
    assert project.run("Child").returncode == 2


@pytest.fixture
def module(project):
    project.write(
        "tally.py",
        "seen = []\n\ndef count() -> int:\n    seen.append(1)\n    return len(seen)\n",
    )
    project.compile("""import "tally.py"
        job Quote {
            context { day: date, price: decimal(5, 2) = 1, env Test { price = 2 } }
            tFixedFlowInput(rows=[
                {day = context.day, total = context.price * 2, n = sequence("s"), calls = tally.count()}
            ]) -> tBufferOutput()
        }""")
    spec = importlib.util.spec_from_file_location(
        "Quote", project.folder / "build/Quote.py"
    )
    spec.loader.exec_module(loaded := importlib.util.module_from_spec(spec))
    return loaded


def test_runs_in_one_process_do_not_affect_each_other(module):
    def quote(number):
        job = module.Quote(day=date(2024, 1, number), price=number)
        return job.runJob(), job.rows

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(quote, range(1, 21)))
    assert results == [
        (0, [{"day": date(2024, 1, it), "total": Decimal(it * 2), "n": 1, "calls": 1}])
        for it in range(1, 21)
    ]
    assert module.Quote("Test").runJob() == 2


@pytest.mark.parametrize(
    ("environment", "values", "message"),
    [
        ("Tset", {}, "no environment Tset"),
        ("Test", {"dya": 1}, "did you mean 'day'"),
        ("Test", {"day": "2024-01-31"}, "is not of type date"),
    ],
)
def test_wrong_values_are_refused_at_once(module, environment, values, message):
    with pytest.raises(module.JobFailure, match=message):
        module.Quote(environment, **values)


def test_a_job_carries_no_support_code_that_it_does_not_use(project):
    (text,) = project.compile("""job Test {
        tFileInputDelimited(file="a", schema={a: int}) -> tFileOutputDelimited(file="b")
    }""").modules.values()
    unused = "Worker Fork: Fork( ParsingLoop Journal Catchers Retries time_limit AppendedFile subprocess Decimal"
    assert [word for word in unused.split() if word in text] == []
