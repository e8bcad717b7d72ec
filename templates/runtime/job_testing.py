"""What a module built by `tjc test` has in place of the outside world."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NoReturn

from .actions import set_variables
from .failure import JobFailure
from .flow import FlowScope
from .run import JobRun

# Python's audit events, and how many of their first arguments are paths that change.
TESTED_CHANGES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "shutil.rmtree"), 1),
    **dict.fromkeys(("os.truncate", "os.chmod", "os.chown", "os.utime"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
    "sqlite3.connect": 1,
}
TESTED_CONNECTIONS = ("socket.connect", "socket.sendto", "socket.getaddrinfo")
TESTED_PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")


class JobTestBench:
    """Notes events in a folder that all of the run's processes share."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        if folder:
            sys.addaudithook(self.audit_event)

    def note_event(self, key: str, value: object) -> None:
        import json

        with open(os.path.join(self.folder, "events"), "ab", buffering=0) as file:
            file.write(f"{json.dumps([key, value])}\n".encode())

    def note_rows(self, run: JobRun, key: str, rows: Sequence[Sequence[Any]]) -> None:
        cells = [[run.masked(tested_value_text(it)) for it in row] for row in rows]
        self.note_event(key, cells)

    def stop_test(self, reason: str) -> NoReturn:
        """The note fails the test even if the job recovers."""
        self.note_event("stopped", reason)
        raise JobFailure(reason)

    def capture_mark(self, path: Any) -> str:
        """The file that shows that the test has captured a write to this path."""
        import hashlib

        name = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()
        return os.path.join(self.folder, name)

    def is_scratch(self, path: Any) -> bool:
        if isinstance(path, int):
            return True
        name = os.fsdecode(path)
        harmless = (":memory:", os.devnull, "/dev/stdout", "/dev/stderr")
        return name in harmless or os.path.realpath(name).startswith(self.folder)

    def audit_event(self, event: str, details: tuple[Any, ...]) -> None:
        """Catches what the user's Python code would do outside the test."""
        changed = details[: TESTED_CHANGES.get(event, 0)]
        if event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
            changed = details[:1]
        elif event == "open":
            self.refuse_stale_read(details[0])
        elif event == "os.mkdir" and os.path.isdir(details[0]):
            return
        elif event in ("os.remove", "os.rmdir") and details[1] not in (None, -1):
            return  # Part of a `shutil.rmtree` that was allowed.
        remedy = "replace that component with `given`"
        for path in changed:
            if not self.is_scratch(path):
                self.stop_test(f"Python code would change {path}; {remedy}")
        if event in TESTED_CONNECTIONS:
            self.stop_test(f"Python code would use the network; {remedy}")
        if event in TESTED_PROGRAMS:
            is_worker = event == "subprocess.Popen" and (
                globals().get("WORKER_START") in list(details[1])
            )
            if not is_worker:
                self.stop_test(f"Python code would start a program; {remedy}")

    def refuse_stale_read(self, path: Any) -> None:
        is_data = isinstance(path, (str, os.PathLike)) and not str(path).endswith(
            (".py", ".pyc")
        )
        if is_data and os.path.exists(self.capture_mark(path)):
            self.stop_test(
                f"the job would read {path}, but the test captured what it wrote there; "
                "give the reader its rows with `given`"
            )


JOB_TEST_BENCH = JobTestBench(os.environ.get("TJC_TEST_FOLDER", ""))


def tested_value_text(value: Any) -> str:
    """As a test would spell it."""
    import json

    if isinstance(value, dict):
        pairs = (f"{name} = {tested_value_text(value[name])}" for name in sorted(value))
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(tested_value_text, value)) + "]"
    if isinstance(value, float):  # Engines may add them up in another order.
        return f"{value:.12g}"
    if isinstance(value, Decimal):
        return format(value, "f")
    if value is None or isinstance(value, (int, bytes)):
        return repr(value)
    return json.dumps(str(value), ensure_ascii=False)


def note_expected_rows(run: JobRun, rows: Mapping[str, Sequence[Any]]) -> None:
    for key, each in rows.items():
        JOB_TEST_BENCH.note_rows(run, key, each)


def stand_in_for_test(
    run: JobRun,
    component: str,
    calls: Mapping[str, Sequence[Any]],
    variables: Mapping[str, Any],
    rows: Sequence[Any] = (),
    refusal: str = "",
    error: str | None = None,
    code: int = 0,
) -> list[tuple[Any, ...]]:
    """One call of a component that is given or captured."""
    if refusal:
        JOB_TEST_BENCH.stop_test(refusal)
    for key, options in calls.items():
        JOB_TEST_BENCH.note_rows(run, key, [options])
    set_variables(run, component, **variables)
    if error is not None:
        raise JobFailure(error, component, code)
    return [tuple(row) for row in rows]


def passes_for_test(
    run: JobRun, passes: Sequence[Mapping[str, Any]], **call: Any
) -> Iterator[None]:
    stand_in_for_test(run, **call)
    for variables in passes:
        run.check_stop()
        set_variables(run, call["component"], **variables)
        yield


class RowsSeenByTest:
    """Rows count only if their flow succeeds, as a file appears only then."""

    def __init__(self, flow: FlowScope, key: str) -> None:
        self.rows: list[Any] = []
        flow.finishers.append(
            lambda: JOB_TEST_BENCH.note_rows(flow.run, key, self.rows)
        )


class WriterForTest:
    def __init__(self, flow: FlowScope, file: str = "", **call: Any) -> None:
        self.rows: list[Any] = []
        stand_in_for_test(flow.run, **call)
        if "NB_LINE" not in call["variables"]:
            flow.counters[call["component"]] = lambda: len(self.rows)
        if file:
            mark = JOB_TEST_BENCH.capture_mark(file)
            flow.finishers.append(lambda: os.close(os.open(mark, os.O_CREAT)))


def tested_context_file(run: JobRun, names: Sequence[str], file: str) -> str:
    """As with --context_param, the file is not to change the test's own values."""
    run.overridden.update(names)
    return file
