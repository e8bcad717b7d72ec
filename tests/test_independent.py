"""tRunJob(independent=True): what crosses between the processes, and how they end."""

import json
import os
import subprocess
import sys

import pytest


def family(project, child, options="", more=""):
    project.compile(f"""
        job Child {{\n{child}\n}}
        job Test {{
            call = tRunJob(job=Child, independent=True{options and ", "}{options})
            {more}
        }}
    """)


def code(*lines):
    return 'tPython(code="""\n' + "\n".join(lines) + '\n""")'


def test_typed_values_and_rows_cross_in_no_argument(project):
    project.compile("""
        context Given { password: secret = getenv("PASSWORD"), text: str = "" }
        job Child {
            context Given
            context { d: decimal(9, 2)?, day: date?, raw: bytes?, none: int? = 1 }
            tPython(code=\"\"\"
                import sys
                assert context.password == "hunter22"
                assert "hunter22" not in repr([sys.argv, getattr(sys, "orig_argv", 0)])
            \"\"\")
            tWarn(message=f"it is {context.password}")
            tFixedFlowInput(rows=[{
                d = context.d, day = context.day, raw = context.raw,
                none = context.none, text = context.text
            }]) -> tBufferOutput()
        }
        job Test {
            context Given
            context { raw: bytes? }
            tPython(code="context.text, context.raw = 'é' * 3000000, bytes([0, 255])")
            tRunJob(
                job=Child, independent=True, transmit_context=True,
                params={d = 1.5, day = parse_date("2024-02-29", "yyyy-MM-dd"), none = None}
            ) -> tPythonRow(code="print((row.d, row.day, row.raw, row.none, len(row.text)))")
        }
    """)
    done = project.run("Test", env={"PASSWORD": "hunter22"})
    assert done.stdout == (
        "(Decimal('1.50'), datetime.date(2024, 2, 29), b'\\x00\\xff', None, 3000000)\n"
    )
    assert "it is ****" in done.stderr and "hunter22" not in done.stderr


def test_prints_programs_and_the_log_keep_their_order(project):
    child = code(
        "import os, subprocess, sys",
        "print('text')",
        "subprocess.run(['echo', 'program'], stdout=sys.stdout, check=True)",
        "sys.stdout.buffer.write(bytes([255, 10]))",
        "os.chdir('/')",
    )
    more = "call.on_subjob_ok -> tMsgBox(message='after')"
    family(
        project,
        f"{child}\ntWarn(message='log')\n{code('print(1, end=str())')}",
        "",
        more,
    )
    done = subprocess.run(
        project.command("Test", "--log-format", "json"),
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=60,
        check=True,
    )
    lines = done.stdout.splitlines()
    assert json.loads(lines.pop(3))["message"] == "log"
    assert lines == [b"text", b"program", b"\xff", b"1after"]


FAILURES = [
    ("tDie(message='why', code=7)", "", 7, "why"),
    (code("1 / 0"), "", 1, "ZeroDivisionError"),
    (code("import os", "os.kill(os.getpid(), 9)"), "", 1, "signal 9"),
    (code("import os", "os._exit(0)"), "", 1, "status 0"),
    (code("bytearray(10**9)"), "memory_limit=200", 1, "MemoryError"),
    (code("pass"), "python_args=['--no-such-flag']", 1, "status 2"),
    (code("assert not __debug__", "exit = 1 / 0"), "python_args=['-O']", 1, "Zero"),
]


@pytest.mark.parametrize("child, options, status, words", FAILURES)
def test_a_failed_child_fails_its_parent_or_is_reported(
    project, child, options, status, words
):
    family(project, child, options)
    done = project.run("Test")
    assert done.returncode == status and words in done.stderr
    shown = 'f"{call.CHILD_RETURN_CODE} {call.CHILD_EXCEPTION_STACKTRACE}"'
    options = ", ".join(filter(None, [options, "die_on_error=False"]))
    family(project, child, options, f"call.on_subjob_ok -> tMsgBox(message={shown})")
    done = project.run("Test")
    assert done.returncode == 0
    assert done.stdout.startswith(f"{status} ") and words in done.stdout


def test_a_dynamic_child_per_row_on_either_engine(project):
    body = """
        context { n: int = 0 }
        tFixedFlowInput(rows=[{n = context.n}])
            -> tMap { output { n = row.n * FACTOR } } -> tBufferOutput()
    """
    project.engine = "polars"  # Only so that the module can import it.
    project.compile(f"""
        job A(engine="python") {{ {body.replace("FACTOR", "10")} }}
        job B(engine="polars") {{ {body.replace("FACTOR", "100")} }}
        job Test(engine="python") {{
            tFixedFlowInput(rows=[{{job = "A", n = 1}}, {{job = "B", n = 2}}])
                -> tRunJob(job=row.job, among=[A, B], independent=True,
                    params={{n = row.n}}, propagate=True)
                -> tLogRow()
        }}
    """)
    assert project.run("Test").stdout.split() == ["10", "200"]


LAUNCHERS = {
    "tjc run": "from tjc.cli.main import main; main(['run', 'job.tdsl', '--job', 'Test'])",
    "by name": "import sys; sys.path.insert(0, 'build'); import Test; Test.main([])",
    "by path": """
import importlib.util as u, os
spec = u.spec_from_file_location('Test', 'build/Test.py')
spec.loader.exec_module(module := u.module_from_spec(spec))
os.remove('build/Test.py')
os.chdir('build')
module.main([])
""",
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_however_the_module_was_loaded(project, launcher):
    project.compile(f"""
        job Child {{ {code("import os", "print(os.getppid())")} }}
        job Test(parallel=True) {{
            {code("import os", "print(os.getppid())")}.on_subjob_ok
                -> tRunJob(job=Child, independent=True)
        }}
    """)
    with subprocess.Popen(
        [sys.executable, "-c", LAUNCHERS[launcher]],
        cwd=project.folder,
        stdout=subprocess.PIPE,
    ) as parent:
        of_branch, of_child = map(int, parent.communicate(timeout=60)[0].split())
    assert of_branch == parent.pid != of_child


def test_a_closed_output_is_a_failure_and_no_hang(project):
    family(project, code("print('x')"))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        command = project.command("Test")
        done = subprocess.run(
            command, cwd=project.folder, stdout=closed, timeout=60, check=False
        )
    assert done.returncode == 1


def test_a_signal_runs_the_childs_postjob_before_the_parents(project):
    child = code("import time", "print('ready')", "time.sleep(600)")
    slowly = code("import time", "time.sleep(0.2)", "print('child')")
    family(
        project,
        f"{child}\ntPostjob().on_component_ok -> {slowly}",
        more="tPostjob().on_component_ok -> tMsgBox(message='parent')",
    )
    with subprocess.Popen(
        project.command("Test"), cwd=project.folder, stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        job.terminate()
        assert job.communicate(timeout=60)[0].split() == [b"child", b"parent"]
    assert job.returncode == 143
