"""Components that do one small thing."""

from __future__ import annotations

import os
import sys
from time import sleep
from typing import Any, NoReturn

from .failure import BadValue, JobFailure
from .run import JobRun


def set_variables(run: JobRun, component: str, **variables: Any) -> None:
    for name, value in variables.items():
        run.globalMap[f"{component}_{name}"] = value


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


def warn(run: JobRun, message: str | None, code: int) -> None:
    text = run.masked(message or "")
    set_variables(run, run.component, WARN_MESSAGES=text, WARN_CODE=code)
    run.log("warn", text, run.component)


def die(run: JobRun, message: str | None, code: int) -> NoReturn:
    text = run.masked(message or "")
    set_variables(run, run.component, DIE_MESSAGE=text, DIE_CODE=code)
    if not 1 <= code <= 255:
        raise JobFailure(f"{text} (the exit code {code} is outside 1 to 255)")
    raise JobFailure(text, code=code)


def pause(run: JobRun, seconds: float) -> None:
    if seconds < 0:
        raise BadValue(f"cannot sleep for {seconds} seconds")
    (run.stop.wait if run.stop else sleep)(seconds)
    run.check_stop()


def check_file(run: JobRun, file: str) -> None:
    try:
        exists = bool(os.stat(file))
    except (FileNotFoundError, NotADirectoryError):  # No permission is no answer.
        exists = False
    set_variables(run, run.component, EXISTS=exists, FILENAME=file)


def buffered_rows(run: JobRun) -> list[tuple[Any, ...]]:
    return list(run.buffer)  # A copy, as the flow that reads it may add to it.
