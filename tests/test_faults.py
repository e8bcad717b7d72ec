"""Signals at random moments, and a full disk."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest

from conftest import IS_QUICK

JOB = """
job Child {
    context { n: int }
    tFixedFlowInput(rows=[{n = context.n}])
        -> tFileOutputDelimited(file="out/children.csv", append=True)
        -> tFileOutputDelimited(file=f"out/child-{context.n}.csv")
        -> tBufferOutput()
}
job Nightly(resumable=True) {
    globals { total: int }
    read = tFileInputDelimited(file="in.csv", schema={n: int})
    read -> tFileOutputDelimited(file="out/copy.csv")
        -> tFileOutputDelimited(file="out/history.csv", append=True)
        -> tAggregateRow(values={total = sum(row.n)})
        -> tSetGlobalVar(values={total = coalesce(row.total, 0)})

    loop = tLoop(stop=3)
    loop.iterate -> tRunJob(job=Child, params={n = loop.CURRENT_VALUE})
        -> tFileOutputDelimited(file="out/history.csv", append=True)

    fork = tParallelize()
    fork.parallelize -> tRunJob(job=Child, params={n = 4}, independent=True)
    fork.parallelize -> passes = tLoop(stop=4)
    passes.iterate(parallel=2) -> tFixedFlowInput(rows=[{mark = "same"}])
        -> tFileOutputDelimited(file="out/marks.csv", append=True)
    fork.synchronize -> tFixedFlowInput(rows=[{n = globalMap["total"] + read.NB_LINE}])
        -> tFileOutputDelimited(file="out/history.csv", append=True)
}
"""
PARTS, FAULTS_IN_A_PART = (3, 4) if IS_QUICK else (8, 25)


def outputs(project):
    return {path.name: path.read_bytes() for path in (project.folder / "out").iterdir()}


def reset(project):
    for folder in ("out", "state"):
        shutil.rmtree(project.folder / folder, ignore_errors=True)
    project.write("out/copy.csv", "old\n")
    project.write("out/history.csv", "n\n0\n")


def started(project, *flags):
    """Every process of the job inherits the pipe, so its end shows that all are gone."""
    return subprocess.Popen(
        project.command("Nightly", "--checkpoint", "state", *flags),
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


@pytest.mark.parametrize("part", range(PARTS))
def test_a_job_that_is_stopped_anywhere_resumes_to_the_same_files(project, part):
    chance = random.Random(part)
    project.compile(JOB)
    project.write("in.csv", "n\n" + "".join(f"{n}\n" for n in range(40_000)))
    reset(project)
    start = time.monotonic()
    assert started(project).communicate(timeout=60)[0] == b""
    seconds, expected = time.monotonic() - start, outputs(project)

    for _ in range(FAULTS_IN_A_PART):
        reset(project)
        job = started(project)
        time.sleep(chance.uniform(0, seconds))
        send = chance.choice([os.kill, os.killpg])
        send(job.pid, chance.choice([signal.SIGTERM, signal.SIGKILL]))
        resumed = started(project, "--resume") if job.wait(timeout=60) else None
        said = job.communicate(timeout=60)[0]
        if resumed:
            said += resumed.communicate(timeout=60)[0]
            assert resumed.returncode == 0, said.decode()
        assert outputs(project) == expected, said.decode()


@pytest.mark.parametrize("append", [False, True])
def test_a_full_disk_is_named_and_leaves_the_old_files(each_engine, append):
    each_engine.write("in.csv", "n\n" + "1\n" * 40_000)
    old = "n\n" + "0\n" * 20_000
    each_engine.write("out/big.csv", old)
    each_engine.write("out/small.csv", "old\n")
    room = 100_000 if append else 60_000
    done = each_engine.job(
        f"""tFileInputDelimited(file="in.csv", schema={{n: int}})
            -> tFileOutputDelimited(file="out/big.csv", append={append})
            -> tAggregateRow(values={{n = count()}})
            -> tFileOutputDelimited(file="out/small.csv")""",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 1
    assert "cannot write out/big.csv" in done.stderr
    assert outputs(each_engine) == {"big.csv": old.encode(), "small.csv": b"old\n"}
