"""`retries`, `retry_wait` and `timeout`."""

import subprocess
import sys

import pytest

SLEEP = "import time; time.sleep(600)"
SPIN = "while True: pass"
CHILD = """job Child {
    tSleep(seconds=600)
    tPostjob().on_component_ok -> tPython(code="import time; time.sleep(0.2); print('post')")
}
"""


def failing(times, name="'tries'"):
    """Code that fails so many times, which a file counts."""
    return f"f = open({name}, 'a'); n = f.tell(); f.write('x'); f.close(); assert n >= {times}"


def test_attempts_start_afresh_and_the_wait_doubles(project):
    done = project.job(f"""
        context {{ n: int = 0 }}
        tFixedFlowInput(rows=[{{a = 1}}], retries=2, retry_wait=0.01)
            -> tBufferOutput()
            -> tFileOutputDelimited(file="log.csv", append=True)
            -> tPythonRow(code="context.n += 1; {failing(2)}")
        tBufferInput() -> tMap {{ output {{ row.a, n = context.n }} }} -> tLogRow()
    """)
    assert (done.returncode, done.stdout) == (0, "1|1\n")
    assert project.read("log.csv") == "a\n1\n"
    assert "again in 0.01 s" in done.stderr and "again in 0.02 s" in done.stderr


def test_the_last_failure_counts(project):
    done = project.job(f'tPython(code="{failing(9)}", retries=2, retry_wait=0)')
    assert (done.returncode, project.read("tries")) == (1, "xxx")


@pytest.mark.parametrize("link", ["iterate", "iterate(parallel=2)"])
def test_a_loop_retries_each_pass(project, link):
    printed = project.output(f"""
        loop = tLoop(start=1, stop=3, retries=1, retry_wait=0)
        loop.{link} -> tPython(
            code="{failing(1, 'str(loop.CURRENT_VALUE)')}; print(loop.CURRENT_VALUE)")
    """)
    assert sorted(printed.split()) == ["1", "2", "3"]


SLOW = {
    "sleep": "slow = tSleep(seconds=600, timeout=0.1)",
    "zero": "slow = tMsgBox(message='never', timeout=0)",
    "python": f"slow = tPython(code='{SPIN}', timeout=0.1)",
    "swallowed": 'slow = tPython(code="""\ntry:\n    while True:\n        id(1)\nexcept BaseException:\n    pass\n""", timeout=0.1)',
    "flow": f"slow = tFixedFlowInput(rows=[{{a = 1}}], timeout=0.1)\nslow -> tPythonRow(code='{SPIN}')",
    "nested": "slow = tLoop(start=1, stop=2, timeout=0.1)\nslow.iterate -> tSleep(seconds=600, timeout=500, retries=3)",
    "command": "slow = tLoop(start=1, stop=2, timeout=0.2)\nslow.iterate -> tSystem(command=['sleep', '600'])",
    "passes": f"slow = tLoop(start=1, stop=9, timeout=0.3)\nslow.iterate(parallel=2) -> tPython(code='{SLEEP}')",
    "threads": f"tPython(code='globalMap[str(1)] = lambda: 1')\nslow = tParallelize(timeout=0.2)\nslow.parallelize -> tPython(code='{SPIN}')",
    "child": "slow = tRunJob(job=Child, timeout=0.2)",
}
ON_A_THREAD = """
import sys, threading
sys.path.insert(0, "build")
import Test
threading.Thread(target=Test.main, args=[[]]).start()
"""


@pytest.mark.parametrize("kind", SLOW)
def test_a_timeout_is_a_failure_on_any_thread(project, kind):
    project.compile(f"""{CHILD} job Test {{
        {SLOW[kind]}
        slow.on_subjob_error -> tMsgBox(message=slow.ERROR_MESSAGE)
    }}""")
    done = project.run("Test")
    assert done.returncode == 1
    assert done.stdout.startswith("post\n" * (kind == "child") + "timed out after")
    threaded = subprocess.run(
        [sys.executable, "-S", "-c", ON_A_THREAD],
        cwd=project.folder,
        capture_output=True,
        text=True,
        timeout=20,
        check=True,
    )
    assert threaded.stdout == done.stdout


@pytest.mark.parametrize("state", ["1", "lambda: 1"])
def test_a_timeout_in_a_branch_is_retried(project, state):
    done = project.job(f"""
        tPython(code="globalMap['state'] = {state}")
        tParallelize().parallelize -> tPython(
            code="while True: print(end='x' * 50 + chr(10))",
            timeout=0.1, retries=2, retry_wait=0)
    """)
    assert (done.returncode, done.stderr.count("trying again")) == (1, 2)
    assert set(done.stdout.split()) <= {"x" * 50}


def test_a_timeout_stops_an_independent_child(project):
    project.compile(
        CHILD + "job Test { tRunJob(job=Child, independent=True, timeout=2) }"
    )
    done = project.run("Test")
    assert (done.returncode, done.stdout) == (1, "post\n")


def test_a_timeout_near_the_end_of_a_flow_never_repeats_its_append(project):
    project.output("""
        loop = tLoop(start=1, stop=150)
        rows = tFixedFlowInput(rows=[{n = loop.CURRENT_VALUE}], retries=1, retry_wait=0,
            timeout=loop.CURRENT_VALUE * 0.00002)
        loop.iterate -> rows
        rows -> tFileOutputDelimited(file="log.csv", append=True)
        rows.on_component_error(recover=True)
            -> tFixedFlowInput(rows=[{n = loop.CURRENT_VALUE}])
            -> tFileOutputDelimited(file="log.csv", append=True)
    """)
    assert project.read("log.csv").split()[1:] == [str(n) for n in range(1, 151)]
