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
import io
import linecache
import os
import pickle
import queue
import re
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache, partial
from itertools import count
from time import monotonic, sleep, time
from types import SimpleNamespace
from weakref import WeakSet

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
        self.run = JobRun(self, "Refresh", contextStr, SOURCE_LINES["Refresh"])
        self.forks: list[Fork] = []
        self.forks_processes = True
        self.arithmetic = nullcontext

    def beginProcess(self) -> None:
        run = self.run
        with run.subjob("begin"):
            # begin = tMsgBox(message="refresh started")
            show_message(run, message="refresh started")
        # begin.on_subjob_ok -> fork
        self.forkProcess()

    def forkProcess(self) -> None:
        run = self.run
        with run.subjob("fork"):
            # fork = tParallelize(wait="all")
            run_branches(self, [self.pricesProcess, self.stockProcess], wait="all")
            # fork.synchronize -> finish
            self.finishProcess()

    def pricesProcess(self) -> None:
        run = self.run
        with run.subjob("prices"):
            # prices = tMsgBox(message="prices refreshed")
            show_message(run, message="prices refreshed")

    def stockProcess(self) -> None:
        run = self.run
        with run.subjob("stock"):
            # stock = tMsgBox(message="stock refreshed")
            show_message(run, message="stock refreshed")

    def finishProcess(self) -> None:
        run = self.run
        with run.subjob("finish"):
            # finish = tMsgBox(message="refresh finished")
            show_message(run, message="refresh finished")

    def runJob(self) -> int:
        with self.run:
            self.beginProcess()
        wait_for_branches(self)
        with self.run:
            self.run.cleanup.close()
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


GRACE_SECONDS = 2
NUDGE_SECONDS = 0.05
NESTING_LOCK = threading.RLock()


class StopRequest(threading.Event):
    """How the main thread, which alone gets signals, passes one on."""

    def __init__(self, outer: StopRequest | None = None) -> None:
        super().__init__()
        self.outer = outer
        self.heeded_by: set[threading.Thread] = set()
        self.inner: WeakSet[StopRequest] = WeakSet()
        self.listeners: list[Callable[[], object]] = []
        if outer:
            with NESTING_LOCK:
                outer.inner.add(self)
            if outer.is_set():
                self.send(outer.cause)

    def send(self, cause: KeyboardInterrupt) -> None:
        self.cause: KeyboardInterrupt = cause
        self.set()
        with NESTING_LOCK:
            nested = list(self.inner)
        for inner in nested:
            inner.send(cause)
        for listener in list(self.listeners):
            listener()

    def heed(self) -> None:
        if self.is_set():
            self.note_heeded(threading.current_thread())
            raise KeyboardInterrupt(*self.cause.args)

    def note_heeded(self, thread: threading.Thread) -> None:
        """It is cleaning up now, and is left in peace."""
        self.heeded_by.add(thread)
        if self.outer and self.outer.is_set():
            self.outer.note_heeded(thread)

    def break_into(self, thread: threading.Thread) -> None:
        """Stop users' code at its next line. A call that blocks has to return first."""
        arguments = self.cause.args

        class Stopped(KeyboardInterrupt):
            def __init__(self) -> None:
                super().__init__(*arguments)

        with suppress(ImportError, AttributeError):  # Not every Python can do it.
            import ctypes

            target = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped)
            if is_in_users_code(thread) and thread not in self.heeded_by:
                self.note_heeded(thread)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(*target)

    def wait_for(self, thread: threading.Thread, ended: threading.Event) -> None:
        """Users' code that blocks a thread must not hold up tPostjob."""
        stuck_in = None
        while not ended.wait(GRACE_SECONDS if stuck_in else NUDGE_SECONDS):
            frame = sys._current_frames().get(thread.ident or 0)
            if not frame or frame is stuck_in:
                return
            is_due = thread not in self.heeded_by and is_in_users_code(thread)
            stuck_in = frame if is_due else None
            self.break_into(thread)


def is_in_users_code(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame and frame.f_code.co_name != "run_python":
        frame = frame.f_back
    return frame is not None


LOG_LEVELS = ("trace", "debug", "info", "warn", "error", "fatal", "off")
STATUSES = ("failed", "recovered", "ok")
UNUSED: Any = None  # Until a job's own support code sets it.


class GlobalMap(dict):  # type: ignore[type-arg]

    def __missing__(self, key: str) -> Any:
        raise KeyError(f"globalMap[{key!r}] has not been set")


class JobRun:
    """One run of a job. A `with` block on it records the failure that ends it."""

    stop = catchers = journal = find_secrets = kept_lookups = engine_settings = UNUSED
    locks: Any = ()

    def __init__(
        self, job: Any, jobName: str, contextStr: str, places: dict[str, str]
    ) -> None:
        self.jobName, self.contextStr = jobName, contextStr
        self.context, self.globalMap = job.context, job.globalMap
        self.pid = self.fatherPid = self.rootPid = os.urandom(3).hex()
        self.places, self.started = places, monotonic()
        self.at = ""  # What is at work: "component" or "component.column".
        self.exit_code = self.explicit_code = self.failures = 0
        self.last_error = self.last_trace = ""
        self.interrupt: KeyboardInterrupt | None = None
        self.buffer: list[tuple[Any, ...]] = []
        self.rows: dict[str, int] = {}  # Of the subjob at work, by component.
        self.overridden: set[str] = set()  # The variables that the caller has set.
        self.cleanup = ExitStack()  # Closed after tPostjob.
        # Child jobs and parallel branches share the rest.
        self.root, self.log_level, self.log_format = self, "warn", "text"
        self.workers = self.memory = 0  # As the flags have it; 0 leaves it to the job.
        self.secrets: set[str] = set()
        self.sequences: dict[str, Any] = {}
        self.routines: dict[Any, Any] = {}
        self.report: dict[tuple[str, str], dict[str, Any]] = {}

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
        self.explicit_code = self.explicit_code or failure.code
        self.exit_code = self.explicit_code or 1
        if not failure.reported:
            failure.reported = True
            failure.component = failure.component or self.component
            self.failures += 1
            self.last_error = self.last_trace = self.masked(str(failure))
            self.globalMap[f"{failure.component}_ERROR_MESSAGE"] = self.last_error
            self.log("error", self.last_error, failure.component)
            if cause := error.__cause__ if error is failure else error:
                import traceback

                lines = traceback.format_exception(None, cause, cause.__traceback__)
                self.last_trace += "\n" + self.masked("".join(lines))
                self.log("debug", self.last_trace, failure.component)
        return failure

    def log(self, level: str, message: str, component: str) -> None:
        if LOG_LEVELS.index(level) >= LOG_LEVELS.index(self.log_level):
            source, shown = self.places.get(component), self.masked(message)[:20_000]
            place = f", {component} ({source})" if component else ""
            line = f"{level}: job {self.jobName}{place}\n{shown}".replace("\n", "\n  ")
            if self.log_format == "json":
                import json

                event = {"time": time(), "level": level, "job": self.jobName}
                where = {"pid": self.pid, "component": component, "source": source}
                line = json.dumps({**event, **where, "message": shown})
            with suppress(OSError):  # Keeps the order where both go to one log.
                sys.stdout.flush()
            sys.stderr.write(f"{line}\n")
        if self.catchers:
            self.catchers.logged(level, message, component)

    @contextmanager
    def subjob(self, name: str) -> Iterator[None]:
        """Note a subjob's outcome, rows and time in the report."""
        blank = {"job": self.jobName, "subjob": name, "runs": 0, "seconds": 0}
        entry = self.report.setdefault((self.jobName, name), blank)
        outer, self.rows = self.rows, entry.setdefault("rows", {})
        status, failures, start = "failed", self.failures, monotonic()
        self.at = name
        try:
            yield
            status = "ok" if self.failures == failures else "recovered"
        finally:
            self.rows, seconds = outer, monotonic() - start
            entry.update(runs=entry["runs"] + 1, seconds=entry["seconds"] + seconds)
            entry["status"] = min(status, entry.get("status", "ok"), key=STATUSES.index)
            self.log("info", f"subjob {status} after {seconds:.3f} s", name)

    def masked(self, text: str) -> str:
        if self.find_secrets:  # Code may have set one a moment ago.
            self.find_secrets(self)
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "****")
        return text

    def show(self, text: str) -> None:
        """Print in one write, so that parallel branches don't split a line."""
        hides = self.secrets or self.find_secrets
        sys.stdout.write(f"{self.masked(text) if hides else text}\n")

    def check_stop(self) -> None:
        """Signals reach only the main thread, which passes them on by `stop`."""
        if self.stop:
            self.stop.heed()


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


def defer(context: object, name: str, compute: Callable[[Any], object]) -> None:
    """Compute a default only once the values that override others are in."""
    vars(context).pop(name, None)
    vars(context).setdefault("_deferred", {})[name] = compute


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


DISPUTED = ...  # In place of a value that cannot be read.
REMOVED = NotImplemented  # In place of one that is no longer there.
# Values by ("context" or "globalMap", name).
JobState = dict[tuple[str, str], object]


def refuse_conflict(name: str, *_: object) -> NoReturn:
    raise JobFailure(
        f"{name} cannot be read: parallel branches set it differently, or to "
        "something that cannot leave their process"
    )


class SharedGlobalMap(GlobalMap):
    """A globalMap that knows which keys were written, and which are in dispute."""

    def __init__(self) -> None:
        self.written: set[str] = set()
        self.disputed: set[str] = set()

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


def own_copy(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """Containers are copied, so that a change inside one is the copy's alone."""
    if not isinstance(value, (dict, list, set, deque, bytearray)):
        return value
    copies = copies or {}  # A container may hold itself.
    if id(value) not in copies:
        clone: Any = copy.copy(value)  # A Counter or a defaultdict stays one.
        copies[id(value)] = clone
        if isinstance(value, (dict, list)):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            for key, item in items:
                clone[key] = own_copy(item, copies)
    return copies[id(value)]


def same_value(first: Any, second: Any) -> bool:
    is_alike = type(first) is type(second)
    try:
        return first is second or (is_alike and (first == second) is True)
    except Exception:  # noqa: BLE001 - arrays, and containers that hold themselves
        return repr(first) == repr(second)


def state_of(run: JobRun) -> JobState:
    held = vars(run.context)
    deferred = held.get("_deferred", {})
    state: JobState = {}
    for name in run.context._types():
        if name in held:
            state["context", name] = own_copy(held[name])
        elif isinstance(deferred.get(name), partial):
            state["context", name] = DISPUTED
        elif name not in deferred:
            state["context", name] = REMOVED
    for key in getattr(run.globalMap, "disputed", ()):
        state["globalMap", key] = DISPUTED
    for key, value in run.globalMap.items():
        state["globalMap", key] = own_copy(value)
    return state


def changes_since(before: JobState, run: JobRun) -> JobState:
    after = dict.fromkeys(before, REMOVED) | state_of(run)
    return {
        name: value
        for name, value in after.items()
        if name not in before or not same_value(before[name], value)
    }


def apply_state(run: JobRun, state: Mapping[tuple[str, str], object]) -> None:
    shared: Any = run.globalMap
    for (space, name), value in state.items():
        if space == "globalMap":
            shared[name] = value
            if value is DISPUTED or value is REMOVED:
                del shared[name]
            if value is DISPUTED:
                shared.disputed.add(name)
        elif value is REMOVED:
            vars(run.context).pop(name, None)
            vars(run.context).get("_deferred", {}).pop(name, None)
        else:
            setattr(run.context, name, value)
            if value is DISPUTED:
                defer(run.context, name, partial(refuse_conflict, f"context.{name}"))


INHERITED = (
    *("pid", "fatherPid", "rootPid", "log_level", "log_format", "workers", "memory"),
    *("secrets", "overridden", "buffer", "at", "started", "engine_settings"),
)


def packed_job(job: Any) -> dict[str, Any]:
    run = job.run
    return {
        "class": type(job).__name__,
        "environment": run.contextStr,
        "state": state_of(run),
        "run": {name: getattr(run, name) for name in INHERITED},
        "journal": run.journal and run.journal.packed(),
    }


def unpacked_job(packed: dict[str, Any]) -> Any:
    job = globals()[packed["class"]](packed["environment"])
    vars(job.run).update(packed["run"])
    apply_state(job.run, packed["state"])
    if packed["journal"]:
        unpack, *arguments = packed["journal"]
        job.run.journal = globals()[unpack](job.run, *arguments)
    return job


def pickled(value: object) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:  # noqa: BLE001 - each class refuses in a way of its own
        return None


def survives_pickling(value: object) -> bool:
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:  # noqa: BLE001 - as above
        return False
    return True


STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class ParentLink:
    def __init__(self, link: Any) -> None:
        self.link, self.lock = link, threading.RLock()
        self.is_sending = False
        self.signalled, self.may_interrupt = 0, False

    def send(self, *message: Any, is_question: bool = False) -> Any:
        """Whole, even if a signal or a timeout comes meanwhile."""
        data, answer = pickle.dumps(message), None
        is_main = threading.current_thread() is threading.main_thread()
        with self.lock:
            try:
                self.is_sending = is_main
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
                self.link.write(data)
                self.link.flush()
                answer = pickle.load(self.link) if is_question else None
            except (ConnectionError, EOFError):  # The parent is gone.
                self.signalled = int(signal.SIGTERM)
            finally:
                self.is_sending = False
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        if is_main:
            self.heed()
        return answer

    def on_signal(self, number: int, _: object) -> None:
        self.signalled = number
        if not self.is_sending:
            self.heed()

    def heed(self) -> None:
        """Once only: a scheduler may signal every process, and the parent does too."""
        if self.signalled and self.may_interrupt:
            self.may_interrupt = False
            raise KeyboardInterrupt(self.signalled)


class RelayedBytes(io.BufferedIOBase):
    """Hands whole lines to the parent, so that those of two processes never mix."""

    def __init__(self, parent: ParentLink, kind: str, descriptor: int) -> None:
        self.parent, self.kind, self.descriptor = parent, kind, descriptor
        self.pending, self.is_in_transit = bytearray(), False
        vars(self).update(writable=lambda: True, name=f"<{kind}>")

    def write(self, data: Any) -> int:
        lines, end, rest = bytes(data).rpartition(b"\n")
        with self.parent.lock:
            if end:
                whole, self.pending = bytes(self.pending) + lines + end, bytearray()
                self.is_in_transit = True
                self.parent.send(self.kind, whole, False)
            self.pending += rest
        return len(lines) + len(end) + len(rest)

    def flush(self) -> None:
        if self.is_in_transit:
            self.is_in_transit = False
            self.parent.send("flush", is_question=True)

    def fileno(self) -> int:
        self.flush()  # Whoever asks is about to write there.
        return self.descriptor

    def send_rest(self) -> None:
        rest, self.pending, self.is_in_transit = self.pending, bytearray(), False
        if rest:
            self.parent.send(self.kind, bytes(rest), True)


class ParentSequence:
    def __init__(self, parent: ParentLink, name: str, fresh: Any) -> None:
        self.parent, self.name, self.following = parent, name, next(fresh)
        self.start, self.step = self.following, next(fresh) - self.following

    def __next__(self) -> int:
        number: int = self.parent.send(
            "sequence", self.name, self.start, self.step, is_question=True
        )
        self.following = number + self.step
        return number

    def __repr__(self) -> str:
        return f"count({self.following}, {self.step})"


class ParentSequences(dict):  # type: ignore[type-arg]

    def __init__(self, parent: ParentLink) -> None:
        self.parent = parent

    def setdefault(self, name: str, fresh: Any = None) -> Any:
        return super().setdefault(name, ParentSequence(self.parent, name, fresh))


def follow_parent(lifeline: int) -> None:
    os.read(lifeline, 1)  # It returns when the parent has gone, however it went.
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    sleep(GRACE_SECONDS)
    os._exit(1)


def serve_tasks(link: Any, *descriptors: int) -> None:
    """`descriptors` are the link's, the lifeline's, and any journal's."""
    for descriptor in descriptors:  # A program left running must not hold them open.
        os.set_inheritable(descriptor, False)
    parent = ParentLink(link)
    threading.Thread(target=follow_parent, args=descriptors[1:2], daemon=True).start()
    for number in STOP_SIGNALS:
        signal.signal(number, parent.on_signal)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    gc.set_threshold(200_000)
    sys.setrecursionlimit(10_000)
    relays: Any = RelayedBytes(parent, "stdout", 1), RelayedBytes(parent, "stderr", 2)
    streams = [
        io.TextIOWrapper(relay, "utf-8", errors, write_through=True)
        for relay, errors in zip(relays, ("surrogateescape", "backslashreplace"))
    ]
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError, KeyboardInterrupt):
        while not parent.signalled:
            task, directory, variables = pickle.load(link)
            # No task sees what an earlier one did to this process.
            sys.stdout, sys.stderr = streams
            os.chdir(directory)
            if os.environ != variables:
                os.environ.clear()
                os.environ.update(variables)
            outcome = do_task(parent, task)
            for relay in relays:
                relay.send_rest()
            parent.send("done", *outcome)
            gc.collect(0)  # A finished job refers to itself.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    with suppress(OSError):
        link.close()


def do_task(parent: ParentLink, task: bytes) -> tuple[Any, set[str], dict[Any, Any]]:
    try:
        name, packed, *arguments = pickle.loads(task)
    except Exception:  # noqa: BLE001 - it needs a class that only the parent has
        return None, set(), {}
    job = unpacked_job(packed)
    job.run.sequences = ParentSequences(parent)
    parent.may_interrupt = True
    parent.heed()
    result = globals()[name](job, *arguments)
    parent.may_interrupt = False
    return result, job.run.secrets, job.run.report


WORKER_START = """
import sys
sys.path[:] = filter(None, sys.path)
import pickle, socket, types
with socket.socket(fileno=int(sys.argv[1])) as ours:
    link = ours.makefile("rwb")
name, is_importable, path, source, entry, sys.path[:] = pickle.load(link)
module = sys.modules[name] = types.ModuleType(name)
module.__file__ = path
exec(compile(source, path, "exec"), vars(module))
module.MODULE_SOURCE = path, source
if not is_importable:
    sys.modules[name] = types.ModuleType(name)
getattr(module, entry)(link, *map(int, sys.argv[1:]))
"""
RELAY_LOCK = threading.Lock()


def module_source() -> tuple[str, str]:
    """This module's path, and its text without the lines that run it as a script."""
    path = module_source.__code__.co_filename
    linecache.checkcache(path)
    text = "".join(linecache.getlines(path, globals()))
    return path, text.rpartition("\nif __name__ ==")[0]


# Read at once: the file may be replaced, or the directory changed, while the job runs.
MODULE_SOURCE = module_source()


def pickled_task(task: Callable[..., Any], job: Any, *arguments: Any) -> bytes | None:
    """None if the job holds something that cannot leave this process."""
    if not MODULE_SOURCE[1]:
        return None
    return pickled((task.__name__, packed_job(job), *arguments))


class Worker:
    """A process that does one task at a time, and ends when this one does."""

    def __init__(
        self, job: Any, stop: StopRequest, python_args: Sequence[str] = ()
    ) -> None:
        self.run, self.stop = job.run, stop
        self.ends_lines = True  # Or the next line, of another branch, would join it.
        flags = vars(subprocess)["_args_from_interpreter_flags"]()
        command = [sys.executable, *flags, *python_args, "-c", WORKER_START]
        with ExitStack() as ours, ExitStack() as briefly:
            near, far = map(briefly.enter_context, socket.socketpair())
            watched, lifeline = os.pipe()
            briefly.callback(os.close, watched)
            ours.callback(os.close, lifeline)
            handed = [far.fileno(), watched]
            handed += [self.run.journal.file.descriptor] if self.run.journal else []
            # It inherits the block, and lifts it when it is ready for a signal.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            briefly.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            command += map(str, handed)
            self.process = subprocess.Popen(command, pass_fds=handed)
            self.link: Any = near.makefile("rwb")
            self.cleanup = ours.pop_all()
        stop.listeners.append(self.interrupt)
        is_importable = getattr(sys.modules.get(__name__), "Worker", None) is Worker
        entry = serve_tasks.__name__
        self.tell((__name__, is_importable, *MODULE_SOURCE, entry, sys.path))

    def do(self, task: bytes) -> Any:
        """Relay what it prints, and give the result; None if it cannot read the task."""
        self.stop.heed()
        sys.stdout.flush()  # A program that it runs writes straight to the same place.
        self.tell((task, os.getcwd(), dict(os.environ)))
        while (message := self.hear())[0] != "done":
            self.answer(*message)
        _, result, secrets, report = message
        with RELAY_LOCK:
            self.run.secrets |= secrets
            add_report(self.run, report)
        return result

    def tell(self, value: object) -> None:
        with suppress(ConnectionError):  # `hear` will say how it ended.
            self.link.write(pickle.dumps(value))
            self.link.flush()

    def hear(self) -> Any:
        try:
            return pickle.load(self.link)
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            self.stop.heed()
            status = self.process.wait()
            how = f"signal {-status}" if status < 0 else f"status {status}"
            raise JobFailure(f"its process ended early, with {how}") from None

    def answer(self, kind: str, *details: Any) -> None:
        if kind == "sequence":
            name, *numbers = details
            self.tell(next(self.run.sequences.setdefault(name, count(*numbers))))
        elif kind == "flush":
            self.tell(None)
        else:
            data, is_rest = details
            print_relayed(
                getattr(sys, kind), data + b"\n" * (is_rest & self.ends_lines)
            )

    def interrupt(self) -> None:
        is_ctrl_c = self.stop.cause.args in ((), (signal.SIGINT,))
        number = signal.SIGINT if is_ctrl_c else signal.SIGTERM
        self.process.send_signal(number)
        # Python overlooks one that comes just as it enters a call that blocks.
        again = threading.Timer(0.5, self.process.send_signal, [number])
        again.daemon = True
        again.start()

    def close(self, is_busy: bool = False) -> None:
        with self.cleanup:
            if is_busy:
                self.process.terminate()
            self.stop.listeners.remove(self.interrupt)
            with suppress(OSError):
                self.link.close()
            self.process.wait()


def print_relayed(stream: Any, data: bytes) -> None:
    with RELAY_LOCK:
        try:
            stream.write(data.decode())
        except UnicodeDecodeError:
            if hasattr(stream, "buffer"):
                stream.flush()
                stream.buffer.write(data)
            else:
                stream.write(data.decode(errors="replace"))
        stream.flush()


def add_report(run: JobRun, report: dict[Any, dict[str, Any]]) -> None:
    for key, theirs in report.items():
        if (ours := run.report.setdefault(key, theirs)) is not theirs:
            statuses = theirs["status"], ours.get("status", "ok")
            ours["status"] = min(statuses, key=STATUSES.index)
            for figure in ("runs", "seconds"):
                ours[figure] += theirs[figure]
            for name, rows in theirs["rows"].items():
                ours["rows"][name] = ours["rows"].get(name, 0) + rows


def branch_of(job: Any, stop: StopRequest) -> Any:
    """A copy of a job, with a state of its own."""
    branch = type(job)(job.run.contextStr)
    own = {
        "context",
        "globalMap",
        "catchers",
        "interrupt",
        "exit_code",
        "explicit_code",
    }
    run = branch.run
    vars(run).update({k: v for k, v in vars(job.run).items() if k not in own})
    apply_state(run, state_of(job.run))
    run.buffer, run.stop = list(run.buffer), stop
    run.journal = run.journal and run.journal.branch(run)
    return branch


@cache  # A class for each pass would stay in memory until a collection.
def noting_context(plain: type) -> type:
    class NotingContext(plain):  # type: ignore[misc]
        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            self._assigned.add(name)

    return NotingContext


def run_branch(job: Any, method: str, is_remote: bool = True) -> SimpleNamespace:
    """Run one of a job's methods, and give what came of it."""
    run, shared = job.run, job.globalMap
    before, inherited_rows = state_of(run), len(run.buffer)
    # A change inside an object shows only in its pickle, and would stay in this process.
    objects = {
        name: pickled(value)
        for name, value in before.items()
        if is_remote and hasattr(value, "__dict__")
    }
    assigned = vars(job.context)["_assigned"] = set[str]()
    shared.written.clear()
    job.context.__class__ = noting_context(job.context.__class__)
    had_failure = False
    with run, job.arithmetic():
        had_failure = bool(getattr(job, method)())
    wait_for_branches(job)
    if is_remote:  # What it holds open cannot leave this process.
        with run:
            run.cleanup.close()
    after = state_of(run)
    written = [("context", it) for it in assigned] + [
        ("globalMap", it) for it in shared.written
    ]
    written += [it for it in objects if objects[it] != pickled(before[it])]
    writes = {name: after[name] for name in written if name in after}
    writes |= changes_since(before, run)
    rows = run.buffer[inherited_rows:]
    if is_remote:
        writes = {k: v if survives_pickling(v) else DISPUTED for k, v in writes.items()}
        with run:
            if not survives_pickling(rows):
                rows = []
                raise JobFailure("an `object` in its rows cannot leave its process")
    return outcome_of(run, writes, rows, had_failure)


def outcome_of(
    run: Any, writes: JobState, rows: list[Any], had_failure: bool
) -> SimpleNamespace:
    codes = {
        name: getattr(run, name)
        for name in ("exit_code", "explicit_code", "last_error")
    }
    return SimpleNamespace(writes=writes, rows=rows, had_failure=had_failure, **codes)


class Fork:
    """Up to `width` branches at work at once. What they wrote is merged by `wait`."""

    is_loop = True

    def __init__(self, job: Any, width: int, die_on_error: bool = True) -> None:
        if width < 1:
            raise JobFailure(f"cannot run {width} iterations at once")
        self.job, self.component = job, job.run.component
        self.width, self.die_on_error = width, die_on_error
        self.earlier_interrupt = job.run.interrupt  # tPostjob's branches outlive it.
        self.stop = StopRequest(job.run.stop)
        self.done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.threads: dict[int, tuple[threading.Thread, threading.Event]] = {}
        self.idle: list[Worker] = []
        self.started = 0
        self.merged: JobState = {}
        self.unapplied: set[tuple[str, str]] = set()
        self.rows: dict[int, list[Any]] = {}
        self.failed: dict[int, SimpleNamespace] = {}
        self.had_failure = False  # Also one that a branch recovered from.

    def __enter__(self) -> Fork:  # noqa: PYI034
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.halt(error)
        else:
            self.wait(raises=error is None)

    def start(self, process: Callable[[], object]) -> None:
        """Run a method of the job, on the job's state as it is now."""
        while self.is_loop and (
            len(self.threads) >= self.width or not self.done.empty()
        ):
            self.collect()
        self.job.run.check_stop()
        if self.failed and self.is_loop:
            self.wait()
        number, self.started = self.started, self.started + 1
        branch, method = branch_of(self.job, self.stop), process.__name__
        task = self.job.forks_processes and pickled_task(run_branch, branch, method)
        ended = threading.Event()

        def work() -> None:
            outcome = None
            try:
                with branch.run:
                    branch.run.at = self.component
                    outcome = self.remotely(task) if task else None
                    outcome = outcome or run_branch(branch, method, False)
            finally:
                self.done.put(
                    (number, outcome or outcome_of(branch.run, {}, [], False))
                )
                ended.set()

        # As a daemon, it can be abandoned after a signal.
        thread = threading.Thread(
            target=contextvars.Context().run, args=[work], daemon=True
        )
        self.threads[number] = thread, ended
        try:
            thread.start()
        except RuntimeError:  # The system has no more threads to give.
            del self.threads[number]
            raise

    def remotely(self, task: bytes) -> Any:
        try:
            worker = self.idle.pop()
        except IndexError:
            worker = Worker(self.job, self.stop)
        try:
            outcome = worker.do(task)
        except BaseException:
            worker.close(is_busy=True)
            raise
        self.idle.append(worker)
        return outcome

    def collect(self) -> None:
        finished = None
        while not finished:
            # In short waits, as a signal that reaches another thread does not end one.
            with suppress(queue.Empty):
                finished = self.done.get(timeout=NUDGE_SECONDS)
            self.stop.heed()
        number, outcome = finished
        del self.threads[number]
        for name, value in outcome.writes.items():
            if not same_value(self.merged.setdefault(name, value), value):
                self.merged[name] = DISPUTED
            self.unapplied.add(name)
        if outcome.rows:
            self.rows[number] = outcome.rows
        if outcome.exit_code:
            self.failed[number] = outcome
        self.had_failure |= outcome.had_failure
        self.job.run.failures += bool(outcome.had_failure or outcome.exit_code)

    def halt(self, cause: KeyboardInterrupt) -> None:
        """Stop the branches, and let them clean up."""
        self.stop.send(cause)
        self.stop.note_heeded(threading.current_thread())
        while self.threads:
            self.stop.wait_for(*self.threads.popitem()[1])
        self.failed = {}  # What stopped them is the failure.
        self.dismiss_workers()

    def dismiss_workers(self) -> None:
        while self.idle and not self.threads:
            self.idle.pop().close()

    def wait(self, first_only: bool = False, raises: bool = True) -> None:
        run = self.job.run
        try:
            while self.threads:
                self.collect()
                if first_only and not (self.failed and self.die_on_error):
                    break
            self.dismiss_workers()
        except KeyboardInterrupt as cause:
            self.halt(cause)
            raise
        apply_state(run, {name: self.merged[name] for name in self.unapplied})
        run.buffer += [row for number in sorted(self.rows) for row in self.rows[number]]
        failures = [self.failed[number] for number in sorted(self.failed)]
        self.unapplied, self.rows, self.failed = set(), {}, {}
        run.check_stop()
        if failures and self.die_on_error and raises:
            first = min(failures, key=lambda it: not it.explicit_code)
            message = f"a branch failed: {first.last_error}"
            failure = JobFailure(message, self.component, first.explicit_code)
            if self.is_loop:  # Its handlers have run, in the iteration.
                failure.component, failure.reported = "", True
                run.last_error = first.last_error
            raise failure


def run_branches(
    job: Any,
    processes: Sequence[Callable[[], None]],
    wait: str = "all",
    die_on_error: bool = True,
) -> None:
    fork = Fork(job, len(processes) or 1, die_on_error)
    fork.is_loop = False
    job.forks.append(fork)
    try:
        for process in processes:
            fork.start(process)
    except KeyboardInterrupt as cause:
        fork.halt(cause)
        raise
    fork.wait(first_only=wait == "first")
    job.forks[:] = [fork for fork in job.forks if fork.threads]


def wait_for_branches(job: Any) -> None:
    """Let the branches that outlived a `wait="first"` finish, and count failures."""
    while job.forks:
        fork = job.forks.pop(0)
        with job.run:
            if job.run.interrupt and job.run.interrupt is not fork.earlier_interrupt:
                fork.halt(job.run.interrupt)
            else:
                fork.wait()


if __name__ == "__main__":
    run_as_script(main)
