"""Several versions of one job."""

import subprocess
import sys

import pytest

import tjc

VERSIONS = """
job Load(version="0.9") { tMsgBox(message=f"{jobName} nine") }
job Load(version="0.10") { tMsgBox(message=f"{jobName} ten") }
job Load { tMsgBox(message=f"{jobName} first") }
"""


def test_the_latest_has_the_plain_name(project):
    compiled = project.compile(VERSIONS)
    said = {name: project.run(name).stdout for name in compiled.modules}
    assert said == {
        "Load": "Load ten\n",
        "Load_0.9": "Load nine\n",
        "Load_0.1": "Load first\n",
    }


@pytest.mark.parametrize("independent", [False, True])
def test_a_call_takes_the_latest_unless_it_is_pinned(project, independent):
    project.write("load.tdsl", VERSIONS)
    project.compile(f"""
        import "load.tdsl"
        job Main {{
            tRunJob(job=Load, independent={independent})
            tRunJob(job=Load, version="0.1", independent={independent})
            tRunJob(job=Load, version="0.9.0", independent={independent})
            tRunJob(job="Load", among=[Load], independent={independent})
        }}
    """)
    assert project.run("Main").stdout.split()[1::2] == ["ten", "first", "nine", "ten"]


def test_a_version_calls_an_older_one_of_itself(each_engine):
    each_engine.compile("""
        job Rows(version="2") {
            tRunJob(job=Rows, version="1.0", params={n = 4})
                -> tMap { output { n = row.n + 1 } } -> tLogRow()
        }
        job Rows(version="1") {
            context { n: int }
            tFixedFlowInput(rows=[{n = context.n}]) -> tBufferOutput()
        }
    """)
    assert each_engine.run("Rows").stdout == "5\n"


def test_versions_in_separate_files_of_a_folder(project):
    project.write(
        "jobs/a.tdsl",
        """
        job Load { tMsgBox(message="old") }
        job Main { tRunJob(job="Load", among=[Load]) }
    """,
    )
    project.write("jobs/b.tdsl", 'job Load(version="0.2") { tMsgBox(message="new") }')
    tjc.compile(project.folder / "jobs").write(project.folder / "build")
    said = [project.run(name).stdout for name in ("Load", "Load_0.1", "Main")]
    assert said == ["new\n", "old\n", "old\n"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], "ten"), (["--job", "Load"], "ten"), (["--job=Load_0.9"], "nine")],
)
def test_the_command_runs_one_version(project, flags, expected):
    command = [sys.executable, "-m", "tjc", "run", project.write("a.tdsl", VERSIONS)]
    said = subprocess.check_output([*command, *flags], text=True, timeout=60)
    assert said == f"Load {expected}\n"
