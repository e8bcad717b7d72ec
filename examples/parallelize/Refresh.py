"""The job Refresh, compiled by tjc. Edit parallelize.tdsl, not this file.

begin.on_subjob_ok -> fork.parallelize -> prices
fork.parallelize -> stock
fork.synchronize -> finish
"""

from __future__ import annotations

import argparse
import contextvars
import copy
import gc
import os
import queue
import re
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class RefreshContext:
    @staticmethod
    def _types() -> dict[str, Any]:
        return {}


class Refresh:
    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default") -> None:
        self.context = RefreshContext()
        self.globalMap = SharedGlobalMap()
        self.run = JobRun(self, "Refresh", contextStr, SOURCE_LINES)
        self.forks: list[Fork] = []

    def beginProcess(self) -> None:
        run = self.run
        # begin = tMsgBox(message="refresh started")
        run.at = "begin"
        show_message(run, message="refresh started")
        # begin.on_subjob_ok -> fork
        self.forkProcess()

    def forkProcess(self) -> None:
        run = self.run
        # fork = tParallelize(wait="all")
        run.at = "fork"
        run_branches(self, [Refresh.pricesProcess, Refresh.stockProcess], wait="all")
        # fork.synchronize -> finish
        self.finishProcess()

    def pricesProcess(self) -> None:
        run = self.run
        # prices = tMsgBox(message="prices refreshed")
        run.at = "prices"
        show_message(run, message="prices refreshed")

    def stockProcess(self) -> None:
        run = self.run
        # stock = tMsgBox(message="stock refreshed")
        run.at = "stock"
        show_message(run, message="stock refreshed")

    def finishProcess(self) -> None:
        run = self.run
        # finish = tMsgBox(message="refresh finished")
        run.at = "finish"
        show_message(run, message="refresh finished")

    def runJob(self) -> int:
        with self.run:
            self.beginProcess()
        wait_for_branches(self)
        return self.run.exit_code


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(Refresh, argv, refuse_context_flags)


SOURCE_LINES = {
    "Refresh": {
        "begin": "parallelize.tdsl:4",
        "fork": "parallelize.tdsl:5",
        "prices": "parallelize.tdsl:7",
        "stock": "parallelize.tdsl:8",
        "finish": "parallelize.tdsl:9",
    },
}


# --------------------------------------------------------------------------------------
# Support code, the same for all jobs. Only the parts that this job reaches are here.
# --------------------------------------------------------------------------------------


class JobFailure(Exception):
    """Ends the job with the exit status `code`, or with 1 if it names none."""

    def __init__(self, message: str, component: str = "", code: int = 0) -> None:
        super().__init__(message)
        self.component = component
        self.code = code
        self.reported = False


class BadValue(ValueError):
    """Spoils one row, which a reject link can take."""


def explain(error: BaseException, at: str = "") -> str:
    """What went wrong, after the column's name if `at` is "component.column"."""
    if isinstance(error, (JobFailure, BadValue)):
        text = str(error)
    elif isinstance(error, ZeroDivisionError):
        text = "division by zero"
    elif isinstance(error, ArithmeticError):
        text = "the result is too large"
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = f"{type(error).__name__}: {error}"
    column = at.partition(".")[2]
    return f"{column}: {text}" if column else text


LOG_LEVELS = ("trace", "debug", "info", "warn", "error", "fatal", "off")


class GlobalMap(dict):  # type: ignore[type-arg]

    def __missing__(self, key: str) -> Any:
        raise KeyError(f"globalMap[{key!r}] has not been set")


class JobRun:
    """One run of a job. A `with` block on it records the failure that ends it."""

    def __init__(
        self, job: Any, jobName: str, contextStr: str, lines: dict[str, Any]
    ) -> None:
        self.jobName, self.contextStr = jobName, contextStr
        self.context, self.globalMap = job.context, job.globalMap
        self.pid = self.fatherPid = self.rootPid = os.urandom(3).hex()
        self.places = lines[jobName]
        self.at = ""  # What is at work: "component" or "component.column".
        self.exit_code = self.explicit_code = 0
        self.last_error = ""
        self.interrupt: KeyboardInterrupt | None = None
        self.buffer: list[tuple[Any, ...]] = []
        self.secret_names = [n for n, t in job.context._types().items() if t.secret]
        # Child jobs and parallel branches share the rest.
        self.log_level = "warn"
        self.secrets: set[str] = set()
        self.sequences: dict[str, Any] = {}
        self.stop: Any = None

    def __enter__(self) -> None:
        self.at = ""

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> bool:
        if isinstance(error, KeyboardInterrupt):
            self.interrupt, self.stop = error, None
            number = error.args[0] if error.args else 2
            self.fail(JobFailure(f"stopped by signal {number}", code=128 + number))
        elif error:
            self.fail(error)
        return True

    @property
    def component(self) -> str:
        return self.at.partition(".")[0]

    def fail(self, error: BaseException) -> JobFailure:
        """Report an error once, and keep the first explicit exit status."""
        if isinstance(error, JobFailure):
            failure = error
        else:
            failure = JobFailure(explain(error, self.at))
        if not failure.reported:
            failure.reported = True
            failure.component = failure.component or self.component
            self.last_error = self.masked(str(failure))
            self.globalMap[f"{failure.component}_ERROR_MESSAGE"] = self.last_error
            self.log("error", self.last_error, failure.component)
            if self.log_level in ("trace", "debug"):
                import traceback

                lines = traceback.format_exception(None, error, error.__traceback__)
                sys.stderr.write(self.masked("".join(lines)))
        self.explicit_code = self.explicit_code or failure.code
        self.exit_code = self.explicit_code or 1
        return failure

    def log(self, level: str, message: str, component: str) -> None:
        if LOG_LEVELS.index(level) >= LOG_LEVELS.index(self.log_level):
            place = f", {component} ({self.places[component]})" if component else ""
            message = self.masked(message)[:4000].replace("\n", "\n  ")
            with suppress(OSError):  # Keeps the order where both go to one log.
                sys.stdout.flush()
            sys.stderr.write(f"{level}: job {self.jobName}{place}\n  {message}\n")

    def masked(self, text: str) -> str:
        for name in self.secret_names:  # Code may have set one a moment ago.
            conceal(self, vars(self.context).get(name))
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "****")
        return text

    def show(self, text: str) -> None:
        """Print in one write, so that parallel branches don't split a line."""
        hides = self.secrets or self.secret_names
        sys.stdout.write(f"{self.masked(text) if hides else text}\n")

    def check_stop(self) -> None:
        """Signals reach only the main thread, which passes them on by `stop`."""
        if self.stop:
            self.stop.heed()


def conceal(run: JobRun, secret: Any) -> Any:
    if isinstance(secret, str) and secret.strip() and secret not in run.secrets:
        import json

        forms = {secret, secret.strip(), json.dumps(secret)[1:-1]}
        forms.add(repr(secret.encode(errors="replace"))[2:-1])
        for _ in range(2):  # repr may escape a quote or not, and messages nest it.
            forms |= {repr(it + q)[1 : -1 - len(q)] for it in forms for q in ("", '"')}
        run.secrets |= forms
    return secret


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


def defer(context: object, name: str, compute: Callable[[Any], object]) -> None:
    """Compute a default only once the values that override others are in."""
    vars(context).pop(name, None)
    vars(context).setdefault("_deferred", {})[name] = compute


DISPUTED = object()
GRACE_SECONDS = 2


class StopRequest(threading.Event):
    """How the main thread, which alone gets signals, passes one on."""

    def __init__(self) -> None:
        super().__init__()
        self.heeded_by: set[threading.Thread] = set()

    def send(self, cause: KeyboardInterrupt) -> None:
        self.cause = cause
        self.set()

    def heed(self) -> None:
        if self.is_set():
            self.heeded_by.add(threading.current_thread())
            raise KeyboardInterrupt(*self.cause.args)

    def wait_for(self, thread: threading.Thread) -> None:
        """Users' code cannot be interrupted, and must not hold up tPostjob."""
        while thread.is_alive():
            thread.join(GRACE_SECONDS)
            if thread not in self.heeded_by and is_in_users_code(thread):
                return


def is_in_users_code(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame and frame.f_code.co_name != "run_python":
        frame = frame.f_back
    return frame is not None


def refuse_conflict(name: str, *_: object) -> NoReturn:
    raise JobFailure(f"{name} cannot be read: parallel branches set it differently")


class SharedGlobalMap(GlobalMap):
    """A globalMap that knows which keys were written, and which are in dispute."""

    def __init__(self, *others: SharedGlobalMap) -> None:
        super().__init__(*others)
        self.written: set[str] = set()
        self.disputed: set[str] = set().union(*(other.disputed for other in others))

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        self.written.add(key)
        self.disputed.discard(key)

    def __missing__(self, key: str) -> Any:
        if key in self.disputed:
            refuse_conflict(f"globalMap[{key!r}]")
        return super().__missing__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self or key in self.disputed else default


def own_copy(value: Any) -> Any:
    """Containers are copied, so that branches don't race inside them."""
    if isinstance(value, dict):
        clone = copy.copy(value)  # A Counter or a defaultdict stays one.
        for key, item in value.items():
            clone[key] = own_copy(item)
        return clone
    if type(value) is list:
        return [own_copy(item) for item in value]
    is_mutable = isinstance(value, (list, set, deque, bytearray))
    return copy.copy(value) if is_mutable else value


def same_value(first: Any, second: Any) -> bool:
    return first is second or (
        type(first) is type(second) and (first == second) is True
    )


class Branch:
    def __init__(self, job: Any, stop: StopRequest) -> None:
        self.job = branch = copy.copy(job)
        self.context_written: set[str] = set()
        note_write = self.context_written.add

        class BranchContext(type(job.context)):  # type: ignore[misc]
            def __setattr__(self, name: str, value: Any) -> None:
                super().__setattr__(name, value)
                note_write(name)

        self.old_context = own_copy(vars(job.context))
        self.old_globals = own_copy(dict(job.globalMap))
        branch.context = object.__new__(BranchContext)
        vars(branch.context).update(own_copy(self.old_context))
        branch.globalMap = SharedGlobalMap(job.globalMap)
        dict.update(branch.globalMap, own_copy(self.old_globals))
        branch.run = run = copy.copy(job.run)
        run.context, run.globalMap = branch.context, branch.globalMap
        run.buffer, self.inherited_rows = list(run.buffer), len(run.buffer)
        run.exit_code = run.explicit_code = 0
        run.interrupt, run.stop, branch.forks = None, stop, []

    def work(self, process: Callable[[Any], None], done: queue.Queue[Branch]) -> None:
        try:
            with self.job.run:
                process(self.job)
            wait_for_branches(self.job)
        finally:
            done.put(self)

    def writes(self) -> dict[tuple[str, str], Any]:
        """What this branch set, by ("context" or "globalMap", name)."""
        context, shared = vars(self.job.context), self.job.globalMap
        found = {
            (space, name): value
            for space, new, old, written in (
                ("context", context, self.old_context, self.context_written),
                ("globalMap", shared, self.old_globals, shared.written),
            )
            for name, value in new.items()
            if name != "_deferred"
            and (name in written or name not in old or not same_value(old[name], value))
        }
        # Disputes among this branch's own branches carry over to its parent.
        lost = [("globalMap", key) for key in shared.disputed & shared.written]
        lost += [("context", name) for name in self.context_written - context.keys()]
        return {**found, **dict.fromkeys(lost, DISPUTED)}


class Fork:
    """The running branches of one tParallelize."""

    def __init__(self, job: Any, branches: int, die_on_error: bool) -> None:
        self.job, self.component = job, job.run.component
        self.die_on_error = die_on_error
        self.earlier_interrupt = job.run.interrupt  # tPostjob's branches outlive it.
        self.stop = job.run.stop or StopRequest()
        self.done: queue.Queue[Branch] = queue.Queue()
        self.running = [Branch(job, self.stop) for _ in range(branches)]
        self.merged: dict[tuple[str, str], Any] = {}
        self.threads: list[threading.Thread] = []

    def start(self, processes: Sequence[Callable[[Any], None]]) -> None:
        for branch, process in zip(self.running, processes):
            # A thread would otherwise start without the job's decimal settings.
            work = (branch.work, process, self.done)
            inherit = contextvars.copy_context().run
            # As a daemon, it can be abandoned after a signal.
            thread = threading.Thread(target=inherit, args=work, daemon=True)
            thread.start()
            self.threads.append(thread)

    def halt(self, cause: KeyboardInterrupt) -> None:
        """Stop the branches, and let them clean up."""
        self.stop.send(cause)
        self.running = []
        while self.threads:
            self.stop.wait_for(self.threads.pop())

    def next_finished(self) -> Branch:
        while True:
            with suppress(queue.Empty):
                return self.done.get(timeout=0.1)
            self.job.run.check_stop()

    def wait(self, first_only: bool = False) -> None:
        finished: list[Branch] = []
        try:
            while len(finished) < len(self.running):
                finished.append(self.next_finished())
                failed = any(branch.job.run.exit_code for branch in finished)
                if first_only and not (failed and self.die_on_error):
                    break
        except KeyboardInterrupt as cause:
            self.halt(cause)
            raise
        finished.sort(key=self.running.index)
        self.running = [branch for branch in self.running if branch not in finished]
        for branch in finished:
            self.merge(branch)
        self.job.run.check_stop()
        failures = [branch.job.run for branch in finished if branch.job.run.exit_code]
        if failures and self.die_on_error:
            run = min(failures, key=lambda run: not run.explicit_code)
            message = f"a branch failed: {run.last_error}"
            raise JobFailure(message, self.component, run.explicit_code)

    def merge(self, branch: Branch) -> None:
        job = self.job
        job.run.buffer += branch.job.run.buffer[branch.inherited_rows :]
        for (space, name), value in branch.writes().items():
            if not same_value(self.merged.setdefault((space, name), value), value):
                value = self.merged[space, name] = DISPUTED
            if space == "globalMap":
                job.globalMap[name] = value
                if value is DISPUTED:
                    del job.globalMap[name]
                    job.globalMap.disputed.add(name)
            else:
                setattr(job.context, name, value)
                if value is DISPUTED:
                    refuse = partial(refuse_conflict, f"context.{name}")
                    defer(job.context, name, refuse)


def run_branches(
    job: Any,
    processes: Sequence[Callable[[Any], None]],
    wait: str = "all",
    die_on_error: bool = True,
) -> None:
    fork = Fork(job, len(processes), die_on_error)
    job.forks.append(fork)
    fork.start(processes)
    fork.wait(first_only=wait == "first")
    job.forks[:] = [fork for fork in job.forks if fork.running]


def wait_for_branches(job: Any) -> None:
    """Let the branches that outlived a `wait="first"` finish, and count failures."""
    while job.forks:
        fork = job.forks.pop(0)
        with job.run:
            if job.run.interrupt and job.run.interrupt is not fork.earlier_interrupt:
                fork.halt(job.run.interrupt)
            else:
                fork.wait()


def run_command_line(
    job_class: Any,
    argv: Sequence[str] | None,
    set_context: Callable[[JobRun, argparse.Namespace], None],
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
    job.run.log_level = flags.log4jLevel
    job.run.pid = flags.pid or job.run.pid
    job.run.fatherPid = flags.father_pid or job.run.pid
    job.run.rootPid = flags.root_pid or job.run.pid
    return int(job.runJob())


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


if __name__ == "__main__":
    run_as_script(main)
