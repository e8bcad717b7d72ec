"""Talend's flags, for a module run as a script."""

from __future__ import annotations

import argparse
import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

from .context import assign_text, did_you_mean
from .failure import BadValue, explain
from .run import LOG_LEVELS, JobRun


def run_command_line(
    job_class: Any,
    argv: Sequence[str] | None,
    set_context: Callable[[JobRun, argparse.Namespace], None],
    checkpoints: Any = None,
    limits: Sequence[Callable[[str], object]] = (int, str),
    engine_flags: Callable[[argparse.ArgumentParser], None] = lambda _: None,
) -> int:
    environments = job_class.ENVIRONMENTS  # The first is the default.
    parser = argparse.ArgumentParser(
        epilog=job_class.__doc__,
        # With no width, argparse would import shutil to ask the terminal for one.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=88),
        allow_abbrev=False,
    )
    flag = parser.add_argument
    flag("--context", choices=environments, default=environments[0])
    flag("--context_param", action="append", default=[], metavar="NAME=VALUE")
    flag("--context_file", action="append", default=[], metavar="PATH")
    flag("--log4jLevel", type=str.lower, choices=LOG_LEVELS, default="warn")
    flag("--log-format", choices=("text", "json"), default="text")
    flag("--report", metavar="FILE", help="write each subjob's outcome, as JSON")
    for name, parse in zip(("--workers", "--memory"), limits):
        flag(name, type=parse, default=0, metavar=parse.__name__.upper())
    if checkpoints:
        checkpoints.add_flags(parser)
    engine_flags(parser)
    for name in ("--pid", "--father_pid", "--root_pid"):
        flag(name, metavar="ID")
    for name in ("--stat_port", "--context_type"):
        flag(name, nargs="?", help=argparse.SUPPRESS)
    flag("--watch", action="store_true", help=argparse.SUPPRESS)
    # Talend's launchers may pass a flag and its value as one argument.
    given = sys.argv[1:] if argv is None else argv
    words = [re.sub(r"^(--\w+) ", r"\1=", word) for word in given]
    try:
        flags, unknown = parser.parse_known_args(words)
        if unknown:  # Its value stays unsaid: it may be a password.
            word = unknown[0].split("=")[0].split(" ")[0]
            parser.error(f"unknown {word if word[:1] == '-' else 'argument'}")
        job = job_class(flags.context)
        try:
            set_context(job.run, flags)
        except (BadValue, OSError) as error:
            parser.error(job.run.masked(explain(error)))
    except SystemExit as refusal:
        return int(refusal.code or 0)
    run = job.run
    run.log_level, run.log_format = flags.log4jLevel, flags.log_format
    run.workers, run.memory = flags.workers, flags.memory
    run.engine_settings = vars(flags).get("engine_settings")
    run.pid = flags.pid or run.pid
    run.fatherPid, run.rootPid = flags.father_pid or run.pid, flags.root_pid or run.pid
    if checkpoints:
        checkpoints.run(job, flags)
    else:
        job.runJob()
    if flags.report:
        import json

        outcome = {"job": run.jobName, "pid": run.pid, "exit_code": run.exit_code}
        outcome["subjobs"] = list(run.report.values())
        with run:
            os.makedirs(os.path.dirname(flags.report) or ".", exist_ok=True)
            with open(flags.report, "w", encoding="utf-8") as file:
                json.dump(outcome, file, indent=2)
    return int(run.exit_code)


def run_as_script(main: Callable[[], int]) -> NoReturn:
    """Make the process-wide settings that an importer of the module wouldn't want."""

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    signal.signal(signal.SIGTERM, interrupt)
    gc.set_threshold(200_000)  # Rows hold no cycles: looking for them is wasted.
    sys.setrecursionlimit(10_000)  # Each trigger in a chain is a call.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    status = main()
    gc.freeze()  # Or Python would search every object once more on exit.
    try:
        sys.stdout.flush()
    except OSError as error:  # Left to Python, this would turn any status into 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(status or f"error: cannot print: {error.strerror}")
    sys.exit(status)


def refuse_context_flags(run: JobRun, flags: argparse.Namespace) -> None:
    for entry in flags.context_param + flags.context_file:
        raise BadValue(f"{entry.split('=')[0]}: {run.jobName} has no context variables")


def apply_context_flags(run: JobRun, flags: argparse.Namespace) -> None:
    entries = [entry for path in flags.context_file for entry in context_file(path)]
    entries += [("--context_param", entry) for entry in flags.context_param]
    types = run.context._types()
    for origin, entry in entries:
        name, equals, text = entry.partition("=")
        if not equals:
            raise BadValue(f"{origin}: expected NAME=VALUE")
        if (name := name.strip()) not in types:
            hint = did_you_mean(name, types)
            raise BadValue(f"{origin}: no context variable is called {name!r}{hint}")
        try:
            assign_text(run, name, types[name], text)
            run.overridden.add(name)
        except BadValue as error:
            raise BadValue(f"{origin}: {error}") from None


def context_file(path: str) -> Iterator[tuple[str, str]]:
    """Each `NAME=VALUE` line, after the place to blame for it."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = file.read().split("\n")
    except UnicodeError:
        raise BadValue(f"{path}: its encoding must be UTF-8") from None
    for number, line in enumerate(lines, 1):
        if line.strip() and line.lstrip()[0] not in "#!":
            # Spaces after the `=` are layout only if there are some before it too.
            yield f"{path}, line {number}", re.sub(r"^([^=]*\s=)\s+", r"\1", line)
