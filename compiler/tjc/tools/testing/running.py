"""Runs a test's module in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tjc.tools.testing.cases import Case
from tjc.tools.testing.judging import Run, faults


@dataclass(frozen=True)
class Result:
    case: Case
    faults: list[str]
    seconds: float
    printed: str = ""
    logged: str = ""


def run_test(case: Case, module: str, timeout: float) -> Result:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="tjc-test-") as name:
        try:
            run = _run(module, Path(name).resolve(), timeout)
        except subprocess.TimeoutExpired:
            fault = f"{case.span}: still running after {timeout:g} s; see --timeout"
            return Result(case, [fault], timeout)
    seconds = time.monotonic() - start
    return Result(case, faults(case, run), seconds, run.printed, run.logged)


def _run(module: str, folder: Path, timeout: float) -> Run:
    script, notes = folder / "tested_job.py", folder / "events"
    script.write_text(module, encoding="utf-8")
    notes.touch()
    scratch = {"TJC_TEST_FOLDER": f"{folder}{os.sep}", "TMPDIR": str(folder)}
    done = subprocess.run(
        [sys.executable, "-B", script],
        env=os.environ | scratch | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        check=False,
    )
    events = defaultdict(list)
    for key, value in map(json.loads, notes.read_bytes().splitlines()):
        events[key].append(value)
    return Run(done.returncode, done.stdout, done.stderr, dict(events))
