"""tChronometerStart and tChronometerStop."""

from __future__ import annotations

import os
from time import monotonic, time_ns

from .actions import set_variables
from .failure import BadValue
from .run import JobRun


def start_chronometer(run: JobRun) -> None:
    set_variables(
        run,
        run.component,
        STARTTIME=time_ns() // 1_000_000,
        START_CLOCK=monotonic(),
        START_PROCESS=os.getpid(),
    )


def stop_chronometer(
    run: JobRun, since: str = "", caption: str | None = None, echo: bool = True
) -> None:
    stop_time = time_ns() // 1_000_000
    if not since:
        duration = int((monotonic() - run.started) * 1000)
    elif f"{since}_STARTTIME" not in run.globalMap:
        raise BadValue(f"{since} has not run yet")
    else:
        duration = int((monotonic() - run.globalMap[f"{since}_START_CLOCK"]) * 1000)
        if duration < 0 or run.globalMap[f"{since}_START_PROCESS"] != os.getpid():
            # The monotonic clock starts anew if the machine restarts before a resume.
            duration = max(0, stop_time - run.globalMap[f"{since}_STARTTIME"])
    set_variables(run, run.component, STOPTIME=stop_time, DURATION=duration)
    if echo:
        label = f"{caption} " if caption else ""
        run.show(f"[ {run.component} ] {label}{duration} milliseconds")
