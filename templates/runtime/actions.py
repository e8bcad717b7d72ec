"""Components that do one small thing."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from time import sleep
from typing import Any, NoReturn

from .failure import BadValue, JobFailure, explain
from .run import JobRun


def set_variables(run: JobRun, component: str, **variables: Any) -> None:
    for name, value in variables.items():
        run.globalMap[f"{component}_{name}"] = value


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


def ask(run: JobRun, message: str | None, choices: Sequence[str] = ()) -> None:
    show_message(run, f"{message or ''} [{'/'.join(choices)}]" if choices else message)
    if not (line := sys.stdin.readline()):
        raise JobFailure("the question has no answer: standard input has ended")
    answer = line.rstrip("\r\n")
    if choices:
        known = [choice.lower() for choice in choices]
        if answer.strip().lower() not in known:
            raise JobFailure(f"the answer {answer!r} is none of {', '.join(choices)}")
        answer = str(known.index(answer.strip().lower()))
    set_variables(run, run.component, RESULT=answer)


def warn(run: JobRun, message: str | None, code: int, priority: int = 4) -> None:
    text = run.masked(message or "")
    set_variables(
        run, run.component, WARN_MESSAGES=text, WARN_CODE=code, WARN_PRIORITY=priority
    )
    run.log("warn", text, run.component)


def die(run: JobRun, message: str | None, code: int, priority: int = 5) -> NoReturn:
    text = run.masked(message or "")
    set_variables(
        run, run.component, DIE_MESSAGE=text, DIE_CODE=code, DIE_PRIORITY=priority
    )
    if not 1 <= code <= 255:
        raise JobFailure(f"{text} (the exit code {code} is outside 1 to 255)")
    raise JobFailure(text, code=code)


def die_with_zero(run: JobRun, message: str | None, priority: int = 5) -> NoReturn:
    def clear() -> None:
        if run.root is run and run.failures == failures + 1:  # Nothing else failed.
            run.exit_code = 0

    text, failures = run.masked(message or ""), run.failures
    set_variables(
        run, run.component, DIE_MESSAGE=text, DIE_CODE=0, DIE_PRIORITY=priority
    )
    run.cleanup.callback(clear)
    raise JobFailure(text)


def warn_uncaught(run: JobRun, message: str, component: str) -> None:
    """As in Talend, what a component passes over is no event for tLogCatcher."""
    catchers, run.catchers = run.catchers, None
    try:
        run.log("warn", message, component)
    finally:
        run.catchers = catchers


def despite_errors(run: JobRun, action: Callable[..., Any], **options: Any) -> Any:
    """With `die_on_error=False`. What would have given rows gives none."""
    component = run.component
    try:
        return action(run, **options)
    except (JobFailure, BadValue, OSError) as error:
        message = run.masked(explain(error))
        set_variables(run, component, ERROR_MESSAGE=message)
        warn_uncaught(run, message, component)
        return []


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
