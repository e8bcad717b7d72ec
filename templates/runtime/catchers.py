"""Catchers: subjobs that run, at once, for each event of their own job."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from time import monotonic
from typing import Any

from .run import JobRun


class Catchers:
    """`processes` names the job's methods for each kind of event."""

    def __init__(self, job: Any, version: str, **processes: Sequence[str]) -> None:
        self.job, self.version, self.processes = job, version, processes
        self.event: dict[str, Any] | None = None
        self.failed_assertion: str | None = None

    def send(self, kind: str, origin: str | None, **fields: Any) -> None:
        run, selected = self.job.run, f"{kind}_{fields.get('type')}"
        names = (*self.processes.get(kind, ()), *self.processes.get(selected, ()))
        if self.event or not names:  # Their own events are not caught.
            return
        self.event = {
            "moment": datetime.now(),
            "pid": run.pid,
            "root_pid": run.rootPid,
            "father_pid": run.fatherPid,
            "system_pid": os.getpid(),
            "job": run.jobName,
            "job_version": self.version,
            "context": run.contextStr,
            "language": "python",
            "origin": origin,
            **fields,
        }
        at, journal, run.journal = run.at, run.journal, None
        try:
            for name in names:
                getattr(self.job, name)()
        except Exception:
            self.processes = {}  # Or its own failure would be sent to it, without end.
            raise
        finally:
            self.event, run.journal = None, journal
        run.at = at

    def logged(self, level: str, message: str, component: str) -> None:
        run = self.job.run
        text, origin = run.masked(message), component or None
        if level == "warn":
            code = run.globalMap.get(f"{component}_WARN_CODE")
            kind = "Warning" if code is None else "tWarn"
            priority = run.globalMap.get(f"{component}_WARN_PRIORITY", 4)
            self.send(
                "log", origin, priority=priority, type=kind, message=text, code=code
            )
        elif level == "error":
            code = run.globalMap.get(f"{component}_DIE_CODE")
            kind = "Exception" if code is None else "tDie"
            priority = run.globalMap.get(f"{component}_DIE_PRIORITY", 6)
            with run:  # A catcher that fails must not hide the failure that it caught.
                self.send(
                    "log",
                    origin,
                    priority=priority,
                    type=kind,
                    message=text,
                    code=1 if code is None else code,
                )
                if origin is None or origin != self.failed_assertion:  # Already sent.
                    fields = {"status": "Failed", "substatus": "Job execution error"}
                    self.send("asserts", origin, type=kind, description=text, **fields)

    def begin(self, origin: str | None = None) -> float:
        self.send("stats", origin, message_type="begin")
        return monotonic()

    def end(self, began: float, succeeded: bool, origin: str | None = None) -> None:
        message = "success" if succeeded else "failure"
        duration = round((monotonic() - began) * 1000)
        self.send(
            "stats", origin, message_type="end", message=message, duration=duration
        )


def caught_rows(
    run: JobRun, columns: Sequence[str], exception_type: str = "Exception", **fixed: str
) -> list[tuple[Any, ...]]:
    event = {**run.catchers.event, **fixed}
    if event.get("type") == "Exception":
        event["type"] = exception_type
    return [tuple(map(event.get, columns))]


@contextmanager
def with_statistics(run: JobRun, *components: str) -> Iterator[None]:
    began = [run.catchers.begin(name) for name in components]
    try:
        yield
    except BaseException:
        for name, start in zip(components, began):
            run.catchers.end(start, False, name)
        raise
    for name, start in zip(components, began):
        run.catchers.end(start, True, name)


def report_meter(run: JobRun, component: str, label: str) -> None:
    rows = run.globalMap[f"{component}_NB_LINE"]
    run.log("info", f"{label}: {rows} rows", component)
    if run.catchers:
        run.catchers.send("meters", component, label=label, count=rows)
