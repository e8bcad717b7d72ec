"""`.iterate(parallel=N)` and `job Name(parallel=True)`."""

import json
import os
import signal
import subprocess

import pytest

AWAIT = """import os, time
def wait_for(name):
    for _ in range(6000):
        if os.path.exists(name):
            return
        time.sleep(0.01)
    raise TimeoutError
"""


def code(*lines):
    return 'tPython(code="""\n' + AWAIT + "\n".join(lines) + '\n""")'


def loop(stop, target, width=2):
    return f"""
        loop = tLoop(start=1, stop={stop})
        loop.iterate(parallel={width}) -> {target}
    """


@pytest.mark.parametrize(
    "source, item",
    [
        ("each = tLoop(start=1, stop=2)", "each.CURRENT_VALUE"),
        ("each = tFileList(directory='in')", "int(each.CURRENT_FILE)"),
        (
            "each = tFlowToIterate()\ntFixedFlowInput(rows=[{n = 1}, {n = 2}]) -> each",
            "each.n",
        ),
    ],
)
def test_passes_run_at_once_in_several_processes(project, source, item):
    project.write("in/1", "")
    project.write("in/2", "")
    meet = code(
        f"n = {item}", "open(str(n), 'w')", "wait_for(str(3 - n))", "print(os.getpid())"
    )
    printed = project.output(f"{source}\neach.iterate(parallel=2) -> {meet}")
    assert len(set(printed.split())) == 2


def test_a_parallel_job_runs_its_subjobs_at_once(project):
    project.compile(f"""job Test(parallel=True) {{
        {code("open('a', 'w')", "wait_for('b')")}
        {code("open('b', 'w')", "wait_for('a')")}
    }}""")
    assert project.run("Test").returncode == 0


def test_buffers_sequences_appends_and_the_report(project):
    printed = project.output(
        loop(12, "rows", 3) + """
        rows = tFixedFlowInput(rows=[{n = loop.CURRENT_VALUE, id = sequence("s")}])
        rows -> tFileOutputDelimited(file="all.csv", append=True)
            -> tMap { output { row.n } } -> tBufferOutput()
        loop.on_subjob_ok -> tBufferInput() -> tLogRow()
        """,
        *("--report", "report.json"),
    )
    header, *lines = project.read("all.csv").split()
    assert (header, printed.split()) == ("n,id", [str(n) for n in range(1, 13)])
    assert sorted(int(it.split(",")[1]) for it in lines) == list(range(1, 13))
    report = {
        it["subjob"]: it for it in json.loads(project.read("report.json"))["subjobs"]
    }
    assert (
        report["rows"]["runs"] == report["rows"]["rows"]["tFileOutputDelimited_1"] == 12
    )


def test_a_pass_sees_nothing_of_an_earlier_one(project):
    meddle = code(
        "print(context.x, os.environ.get('SEEN'), os.path.exists('build'))",
        "context.x = os.environ['SEEN'] = 'set'",
        "os.chdir('build')",
    )
    printed = project.output("context { x: str = 'fresh' }" + loop(2, meddle, 1))
    assert printed == "fresh None True\n" * 2


def test_a_change_inside_an_object_is_merged(project):
    printed = project.output(f"""
        {code("import types", "globalMap['o'] = types.SimpleNamespace(n=0)", "cycle = globalMap['c'] = []", "cycle.append(cycle)")}
        {loop(1, code("globalMap['o'].n = 5"))}
        {code("print(globalMap['o'].n)")}
    """)
    assert printed == "5\n"


def test_a_failed_pass_stops_new_ones_and_the_flows_own_files(project):
    body = code(
        "if each.n == 2:",
        "    wait_for('failed')",
        "    time.sleep(0.5)",
        "print(each.n)",
    )
    done = project.job(f"""
        each = tFlowToIterate()
        rows = tFixedFlowInput(rows=[{{n = 1}}, {{n = 2}}, {{n = 3}}])
        rows -> tFileOutputDelimited(file="own.csv") -> each
        body = {body}
        each.iterate(parallel=2) -> body
        bad = tDie(code=9)
        body.run_if(each.n == 1) -> bad
        bad.on_subjob_error -> {code("open('failed', 'w')", "print('handled')")}
    """)
    assert (done.returncode, sorted(done.stdout.split())) == (9, ["1", "2", "handled"])
    assert not (project.folder / "own.csv").exists()


def test_a_pass_can_recover(project):
    printed = project.output(loop(3, "body") + f"""
        body = {code("print(2 // (loop.CURRENT_VALUE - 1))")}
        body.on_subjob_error(recover=True) -> tMsgBox(message="handled")
        loop.on_subjob_ok -> tMsgBox(message="skipped")
    """)
    assert sorted(printed.split()) == ["1", "2", "handled"]


def test_nested_loops_print_whole_lines(project):
    printed = project.output(loop(2, "inner") + f"""
        inner = tLoop(start=1, stop=2)
        inner.iterate(parallel=2) -> {code("for _ in range(20):", "    print(*[f'{loop.CURRENT_VALUE}{inner.CURRENT_VALUE}'] * 3000)")}
    """)
    lines = [" ".join([it] * 3000) for it in ("11", "12", "21", "22")]
    assert sorted(printed.splitlines()) == sorted(lines * 20)


@pytest.mark.parametrize(
    "held",
    [
        "import sqlite3; held = sqlite3.connect(':memory:', check_same_thread=False)",
        "import __main__ as m; m.Odd = type('Odd', (), {'__module__': '__main__'}); held = m.Odd()",
    ],
)
def test_state_that_cannot_leave_runs_on_threads(project, held):
    printed = project.output(
        code(held, "globalMap['held'], globalMap['pid'] = held, os.getpid()")
        + loop(3, code("print(globalMap['pid'] == os.getpid(), end=' ')"))
    )
    assert printed.split() == ["True"] * 3


def test_many_passes_leak_no_descriptor(project):
    count = code("print(len(os.listdir('/dev/fd')))")
    printed = project.output(count + loop(1000, code("pass")) + count)
    assert len(set(printed.split())) == 1


@pytest.mark.parametrize(
    "send, number",
    [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)],
)
def test_no_worker_outlives_the_job(project, send, number):
    project.compile(f"""job Test {{
        {code("import signal", "signal.signal(2, signal.default_int_handler)")}
        {loop(9, code("print('ready')", "time.sleep(600)"))}
        tPostjob().on_component_ok -> tMsgBox(message="post")
    }}""")
    with subprocess.Popen(
        project.command("Test"),
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    ) as job:
        assert job.stdout.readline() == job.stdout.readline() == b"ready\n"
        send(job.pid, number)
        # The workers hold the pipes too, which end only when all of them have.
        printed, errors = job.communicate(timeout=60)
    expected = (-9, b"") if number == signal.SIGKILL else (128 + number, b"post\n")
    assert (job.returncode, printed) == expected
    assert b"Traceback" not in errors
