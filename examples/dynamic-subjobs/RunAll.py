"""The job RunAll, compiled by tjc. Edit dynamic_subjobs.tdsl, not this file.

    schedule -> choose -> each.iterate -> child

The child job Backup:

    tMsgBox_1

The child job Reindex:

    tMsgBox_1

The child job Archive:

    tMsgBox_1
"""

from __future__ import annotations

import argparse
import csv
import gc
import io
import os
import re
import signal
import sys
import unicodedata
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime
from functools import lru_cache, partial
from itertools import chain, compress, islice, repeat, starmap
from operator import attrgetter, is_, itemgetter
from time import monotonic, time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class RunAllContext:
    next_job: str

    def __init__(self, contextStr: str) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {"next_job": StrType()}


class RunAll:
    """Context variables:

    next_job: str
    """

    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default", /, **values: object) -> None:
        self.context = RunAllContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "RunAll", contextStr, SOURCE_LINES["RunAll"])
        give_values(self.run, values)

    def scheduleProcess(self) -> None:
        run = self.run
        context = self.context
        with run.subjob("schedule"):

            def each_iteration() -> None:
                # child = tRunJob(job=context.next_job, among=[Backup, Reindex,
                #     Archive])
                run.at = "child"
                call_job(
                    run,
                    job_class=chosen_job(
                        context.next_job,
                        {"Backup": Backup, "Reindex": Reindex, "Archive": Archive},
                    ),
                )

            # schedule = tFileInputDelimited(file="schedule.csv", schema=Entry)
            run.at = "schedule"
            schedule_flow(run, each_iteration)

    def runJob(self) -> int:
        with self.run:
            self.scheduleProcess()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def schedule_flow(run: JobRun, each_iteration: Callable[[], None]) -> None:
    """The flow that starts at schedule."""
    context = run.context
    globalMap = run.globalMap
    with FlowScope(run) as flow:
        # schedule = tFileInputDelimited(file="schedule.csv", schema=Entry)
        schedule = DelimitedReader(
            flow,
            "schedule",
            "schedule.csv",
            {"name": StrType(), "due": PatternedDateType("M/d/yyyy")},
        )
        globalMap["each_CURRENT_ITERATION"] = 0

        for name, due in schedule.rows("name", "due"):
            # choose = tSetContext(values={next_job = row.name})
            context.next_job = name
            # each = tFlowToIterate()
            globalMap["each.name"] = name
            globalMap["each.due"] = due
            globalMap["each_CURRENT_ITERATION"] += 1
            each_iteration()


class BackupContext:
    @staticmethod
    def _types() -> dict[str, Any]:
        return {}


class Backup:
    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default") -> None:
        self.context = BackupContext()
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "Backup", contextStr, SOURCE_LINES["Backup"])

    def tMsgBox_1Process(self) -> None:
        run = self.run
        with run.subjob("tMsgBox_1"):
            # tMsgBox_1 = tMsgBox(message="backing up")
            show_message(run, message="backing up")

    def runJob(self) -> int:
        with self.run:
            self.tMsgBox_1Process()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


class ReindexContext:
    @staticmethod
    def _types() -> dict[str, Any]:
        return {}


class Reindex:
    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default") -> None:
        self.context = ReindexContext()
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "Reindex", contextStr, SOURCE_LINES["Reindex"])

    def tMsgBox_1Process(self) -> None:
        run = self.run
        with run.subjob("tMsgBox_1"):
            # tMsgBox_1 = tMsgBox(message="reindexing")
            show_message(run, message="reindexing")

    def runJob(self) -> int:
        with self.run:
            self.tMsgBox_1Process()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


class ArchiveContext:
    @staticmethod
    def _types() -> dict[str, Any]:
        return {}


class Archive:
    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default") -> None:
        self.context = ArchiveContext()
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "Archive", contextStr, SOURCE_LINES["Archive"])

    def tMsgBox_1Process(self) -> None:
        run = self.run
        with run.subjob("tMsgBox_1"):
            # tMsgBox_1 = tMsgBox(message="archiving")
            show_message(run, message="archiving")

    def runJob(self) -> int:
        with self.run:
            self.tMsgBox_1Process()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(RunAll, argv, apply_context_flags)


SOURCE_LINES = {
    "RunAll": {
        "schedule": "dynamic_subjobs.tdsl:17",
        "choose": "dynamic_subjobs.tdsl:18",
        "each": "dynamic_subjobs.tdsl:18",
        "child": "dynamic_subjobs.tdsl:19",
    },
    "Backup": {"tMsgBox_1": "dynamic_subjobs.tdsl:8"},
    "Reindex": {"tMsgBox_1": "dynamic_subjobs.tdsl:10"},
    "Archive": {"tMsgBox_1": "dynamic_subjobs.tdsl:12"},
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


ROW_ERRORS = (BadValue, ArithmeticError)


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


HEADER_LINES = 20


@lru_cache(maxsize=4000)  # A loop meets the same names in each file.
def header_key(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFC", name)).casefold()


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


def conceal(run: JobRun, secret: Any) -> Any:
    if isinstance(secret, str) and secret.strip() and secret not in run.secrets:
        import json

        forms = {secret, secret.strip(), json.dumps(secret)[1:-1]}
        forms.add(repr(secret.encode(errors="replace"))[2:-1])
        for _ in range(2):  # repr may escape a quote or not, and messages nest it.
            forms |= {repr(it + q)[1 : -1 - len(q)] for it in forms for q in ("", '"')}
        run.secrets |= forms
    return secret


class ValueType:
    name = "object"
    secret = False
    numeric = False
    python_type: type = object

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def read(self, text: str) -> Any:
        """The value of a field or flag, in which no text means None."""
        if text.strip():
            return self.parse(text)
        if self.optional:
            return None
        raise BadValue(f"{text!r} is empty, and the type {self.name} has no '?'")

    def parse(self, text: str) -> Any:
        return text

    def parse_plain(self, texts: Sequence[str]) -> Sequence[Any] | None:
        """Parse many texts at once, or give None if one needs a closer look."""

    def are_written(self, texts: Sequence[str]) -> bool:
        """Whether all are valid, and spelt just as `text` would spell them."""
        return False

    def text(self, value: Any) -> str:
        return str(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        text = self.text
        return ["" if value is None else text(value) for value in values]

    def accept(self, value: Any) -> Any:
        """Check a value that comes from Python code."""
        if value is None and self.optional:
            return None
        if value is None or not self.admits(value):
            raise BadValue(f"{value!r} is not of type {self.name}")
        return self.fit(value)

    def admits(self, value: Any) -> bool:
        return isinstance(value, self.python_type)

    def fit(self, value: Any) -> Any:
        return value


class StrType(ValueType):
    name = "str"
    python_type = str

    def read(self, text: str) -> str | None:
        return text or (None if self.optional else "")

    def texts(self, values: Sequence[Any]) -> list[str]:
        return [value or "" for value in values]


def looked_up(table: dict[Any, Any], keys: Sequence[Any]) -> Any:
    return itemgetter(*keys)(table) if len(keys) > 1 else [table[key] for key in keys]


def set_variables(run: JobRun, component: str, **variables: Any) -> None:
    for name, value in variables.items():
        run.globalMap[f"{component}_{name}"] = value


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


class FlowScope:
    """Publishes the flow's files if its block succeeds, and drops them if not."""

    def __init__(self, run: JobRun, outer: FlowScope | None = None) -> None:
        self.run, self.outer = run, outer  # A reloaded lookup is inside another flow.
        self.cleanup = ExitStack()
        self.flushers: list[Callable[[], None]] = []
        self.finishers: list[Callable[[], None]] = []  # After the last flush.
        self.holders: list[Any] = []  # Of rows; they share the memory budget.
        self.files: list[Any] = []
        self.publish: Callable[[], object] = str
        self.counters: dict[str, Callable[[], int]] = {}  # Rows so far, by component.
        self.describe_row: Callable[[], str] = str
        self.sessions: dict[str, Any] = {}  # Its databases, by connection.
        self.commits: list[Callable[[], None]] = []
        self.dynamic_types: dict[str, Any] = {}  # Of undeclared columns, by name.
        self.origins: list[Callable[[int], str]] = []  # The files read into frames.
        self.longest_lookup = 0  # In rows, among those that are frames.
        # These refer back to the flow, and each pass of a loop would stay in memory.
        for held in self.flushers, self.finishers, self.counters, self.holders:
            self.cleanup.callback(held.clear)

    def __enter__(self) -> FlowScope:  # noqa: PYI034
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        with self.cleanup:
            try:
                if error is None:
                    self.flush()
                    for finish in self.finishers:
                        finish()
            finally:
                for name, number in self.counters.items():
                    self.run.globalMap[f"{name}_NB_LINE"] = number()
                    self.run.rows[name] = self.run.rows.get(name, 0) + number()
            if error is None:
                self.publish()
            elif isinstance(error, Exception) and not isinstance(error, JobFailure):
                message = explain(error, self.run.at) + self.describe_row()
                raise JobFailure(message, self.run.component) from error

    def flush(self) -> None:
        """Write the rows gathered so far."""
        self.run.check_stop()
        for flush in self.flushers:
            flush()


def row_text(row: Iterable[object]) -> str:
    values = "|".join("" if value is None else str(value) for value in row)
    return f"\nin the row {values}"


class UnsetVariable(JobFailure):
    pass


def first_value(context: Any, name: str) -> Any:
    """A variable that holds nothing yet takes its deferred default, or fails."""
    if name.startswith("__") or name not in context._types():
        raise AttributeError(f"no context variable is called {name!r}")
    compute = vars(context).get("_deferred", {}).get(name)
    try:
        value = compute(context) if compute else None
    except ROW_ERRORS as error:
        raise JobFailure(f"context.{name}: {explain(error)}", code=2) from error
    if value is None and not context._types()[name].optional:
        remedy = f"give it one with --context_param {name}=VALUE"
        raise UnsetVariable(f"context.{name} has no value; {remedy}", code=2)
    vars(context)[name] = value
    return value


def assign_text(run: JobRun, name: str, kind: ValueType, text: str) -> None:
    if kind.secret:
        conceal(run, text)
    try:
        setattr(run.context, name, kind.read(text))
    except BadValue as error:
        raise BadValue(f"context.{name}: {error}") from None


def give_values(run: JobRun, values: Mapping[str, Any]) -> None:
    types, held = run.context._types() if values else {}, vars(run.context)
    run.overridden.update(values)
    for name, value in values.items():
        if name not in types:
            message = f"no context variable is called {name!r}"
            raise JobFailure(message + did_you_mean(name, types), code=2)
        if value is None and not types[name].optional:
            # The variable then has no value, which is an error if it is needed.
            held.pop(name, None)
            held.get("_deferred", {}).pop(name, None)
            continue
        try:
            held[name] = types[name].accept(value)
        except ROW_ERRORS as error:
            message = f"context.{name} of {run.jobName}: {explain(error)}"
            raise JobFailure(message, code=2) from None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else ""


NINES = bytes.maketrans(b"012345678", b"999999999")


def show_progress(flow: FlowScope) -> None:
    """From the flow's second second on. Logs and pipes never get it."""
    run, due = flow.run, monotonic() + 1

    def update() -> None:
        nonlocal due
        if monotonic() > due:
            due = monotonic() + 0.2
            counts = (f"{name} {rows():,}" for name, rows in flow.counters.items())
            # It ends at its start, so that whatever is printed next replaces it.
            line = f"{run.jobName}: {', '.join(counts)}"
            sys.stderr.write(f"\x1b[K{line[:78]}\r")

    if sys.stderr.isatty() and run.log_format == "text" and run.log_level != "off":
        flow.flushers.append(update)
        flow.cleanup.callback(sys.stderr.write, "\x1b[K")


SHARED_WITH_CHILDREN = (
    *("root", "log_level", "log_format", "workers", "memory", "secrets"),
    *("sequences", "routines", "report", "stop", "locks", "kept_lookups"),
)


def call_job(
    run: JobRun,
    job_class: Any,
    context: str | None = None,
    transmit_context: bool = False,
    params: Mapping[str, Any] | None = None,
    die_on_error: bool = True,
    print_params: bool = False,
    runner: Callable[[Any], object] | None = None,
) -> list[tuple[Any, ...]]:
    """Run a child job, and give the rows that it buffered."""
    run.check_stop()
    environment = context or run.contextStr
    child = job_class(environment)
    name = child.run.jobName
    child.run.fatherPid, child.run.rootPid = run.pid, run.rootPid
    for shared in SHARED_WITH_CHILDREN:
        setattr(child.run, shared, getattr(run, shared))
    values = whole_context(run, child.context) if transmit_context else {}
    values.update(params or {})
    give_values(child.run, values)
    if print_params:
        run.show(f"{run.jobName} calls {name} in the environment {environment}")
        for key in values:
            kind, value = child.context._types()[key], vars(child.context).get(key)
            text = "" if value is None else "****" if kind.secret else kind.text(value)
            run.show(f"  {key}={text}")
    start = runner or job_class.runJob
    if run.journal:
        run.journal.call(child, values, start)
    else:
        start(child)
    if child.run.interrupt:
        raise child.run.interrupt
    code = child.run.exit_code
    trace = child.run.last_trace if code else None
    set_variables(
        run, run.component, CHILD_RETURN_CODE=code, CHILD_EXCEPTION_STACKTRACE=trace
    )
    if code and die_on_error:
        message = f"the child job {name} exited with {code}: {child.run.last_error}"
        raise JobFailure(message, code=child.run.explicit_code)
    return [] if code else list(child.run.buffer)


def whole_context(run: JobRun, child_context: Any) -> dict[str, Any]:
    values = {}
    for name in child_context._types():
        try:
            values[name] = getattr(run.context, name)
        except (AttributeError, UnsetVariable):
            continue
    return values


def chosen_job(name: str, among: Mapping[str, Any]) -> Any:
    if name not in among:
        known = ", ".join(among) + did_you_mean(name, among)
        raise JobFailure(f"the job {name!r} is not among {known}")
    return among[name]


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


UNKNOWN = object()
SAMPLED_TEXTS = 8  # If a block's first few are all known, so are most of the rest.


class ColumnParser:
    """Turns one column's texts into values, or just into their written form."""

    is_dropped = False  # Then its texts are only checked.

    def __init__(
        self,
        kind: ValueType,
        as_text: bool,
        respell: Any,  # NumberMarks, if the file has any.
        capacity: int,
    ) -> None:
        self.kind, self.as_text, self.capacity = kind, as_text, capacity
        self.respell = respell if kind.numeric else None
        self.known: dict[str, Any] = {}
        self.faults: dict[str, str] = {}

    def parse_column(
        self, texts: Sequence[str]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        """The values, and by position why some have none."""
        if self.kind.name == "dynamic":
            return texts, {}
        values, faults = self.parse_all(texts), self.faults
        places = self.doubted if faults else ()
        return values, {at: faults[texts[at]] for at in places if texts[at] in faults}

    def parse_all(self, texts: Sequence[str]) -> Sequence[Any]:
        """The values; a text that has none is left in `faults` with the reason."""
        self.faults, known = {}, self.known
        if self.kind.name == "str":
            has_none = self.kind.optional and not self.as_text and not all(texts)
            return [text or None for text in texts] if has_none else texts
        values: Any
        if all(map(known.__contains__, texts[:SAMPLED_TEXTS])):
            try:
                values = looked_up(known, texts)
            except KeyError:
                values = list(map(known.get, texts, repeat(UNKNOWN)))
                self.settle(texts, values, map(is_, values, repeat(UNKNOWN)))
        elif (values := self.parse_at_once(texts)) is None:
            values = self.parse_mixed(texts)
        elif len(known) < self.capacity:
            known.update(zip(texts, values))
        return values  # type: ignore[no-any-return]

    def parse_at_once(self, texts: Sequence[str]) -> Sequence[Any] | None:
        if texts and texts[0] != texts[0].strip():
            texts = list(map(str.strip, texts))
        if self.respell and not (texts := self.respell.all_plain(texts)):
            return None
        gaps = self.kind.optional and not all(texts)
        filled = list(filter(None, texts)) if gaps else texts
        if self.as_text and self.kind.are_written(filled):
            return texts
        values = self.kind.parse_plain(filled)
        if values is not None and gaps:
            pending = iter(values)
            values = [next(pending) if text else None for text in texts]
        is_copied = self.as_text and not self.is_dropped
        return self.kind.texts(values) if values and is_copied else values

    def parse_mixed(self, texts: Sequence[str]) -> list[Any]:
        """Texts of one shape are mostly all plain, or all odd."""
        shapes = "\n".join(texts).encode().translate(NINES).split(b"\n")
        examples = dict(zip(shapes, texts)) if len(shapes) == len(texts) else {}
        plain = {
            it: text for it, text in examples.items() if self.parse_at_once([text])
        }
        if plain:
            is_odd = list(map((examples.keys() - plain).__contains__, shapes))
            mended, stand_in = list(texts), next(iter(plain.values()))
            for at in compress(range(len(texts)), is_odd):
                mended[at] = stand_in
            if found := self.parse_at_once(mended):
                return self.settle(texts, list(found), is_odd)
        return self.settle(texts, list(texts), repeat(True))

    def settle(
        self, texts: Sequence[str], values: list[Any], doubts: Iterable[bool]
    ) -> list[Any]:
        """Put right the values that are in doubt."""
        self.doubted = list(compress(range(len(texts)), doubts))
        self.learn(set(map(texts.__getitem__, self.doubted)))
        for at in self.doubted:
            values[at] = self.known.get(texts[at])
        return values

    def learn(self, texts: set[str]) -> None:
        if len(self.known) > self.capacity:
            self.known.clear()
        by_shape = defaultdict(list)
        for text in texts.difference(self.known):
            by_shape[text.encode().translate(NINES)].append(text)
        for alike in by_shape.values():
            if (values := self.parse_at_once(alike)) is None:
                self.parse_each(alike)
            else:
                self.known.update(zip(alike, values))

    def parse_each(self, texts: list[str]) -> None:
        for text in texts:
            try:
                value = self.kind.read(self.respell(text) if self.respell else text)
            except BadValue as error:
                self.faults[text] = str(error)
            else:
                self.known[text] = (
                    self.kind.texts([value])[0] if self.as_text else value
                )


MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)


def month_number(text: str) -> int:
    for number, name in enumerate(MONTHS, 1):
        if len(text) >= 3 and name.lower().startswith(text.lower()):
            return number
    return int(text)


def hour_of_day(hour: int, half: str) -> int:
    if not 1 <= hour <= 12:
        raise ValueError(hour)
    return hour % 12 + (12 if half[0] in "pP" else 0)


class Memo(dict):  # type: ignore[type-arg]
    """A function's results by argument, forgotten when they grow many."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> Any:
        if len(self) > 20_000:
            self.clear()
        value = self[key] = self.function(key)
        return value


class MomentType(ValueType):
    """What the date types share: few distinct values, so writing is remembered."""

    written: Memo | None = None

    def text(self, value: date) -> str:
        return value.isoformat()

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.written is None:
            self.written = Memo(lambda value: "" if value is None else self.text(value))
        return list(looked_up(self.written, values))


def have_layout(texts: Sequence[str], layout: str) -> bool:
    """Whether all have a digit for each letter of a pattern, and its other signs."""
    shape = re.sub("[yMdHmsS]", "9", f"{layout}\n").encode()
    return ("\n".join(texts) + "\n").encode().translate(NINES) == shape * len(texts)


def from_iso(kind: Any, texts: Sequence[str]) -> list[Any] | None:
    # The hour 24. A pattern that starts with a literal is searched for much faster.
    if kind is datetime and re.search("24:00(?<=[ T].....)", "\n".join(texts)):
        return None  # Python 3.14 reads that as the next midnight.
    try:
        return list(map(kind.fromisoformat, texts))
    except ValueError:
        return None


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day)


def check_encoding(component: str, encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise JobFailure(f"unknown encoding {encoding!r}", component) from None


REMEMBERED_TEXTS = 40_000  # In all of a reader's columns together.
REMEMBERED_DAYS = 40_000  # Besides; they are slow to parse, and a century has no more.


class BadRow:
    def __init__(
        self,
        line: int,
        fields: Sequence[Any],
        code: str,
        message: str,
        column: str = "",
    ) -> None:
        self.line, self.fields, self.code, self.message = line, fields, code, message
        self.column = column  # The one whose value is bad, if that is the fault.
        self.surplus = ""  # About any fields beyond the last column.

    def __lt__(self, other: BadRow) -> bool:
        return self.line < other.line


# Some rows' fields by column, each row's line (these never fall), and the misshapen rows.
Block = tuple[list[Sequence["Any"]], Sequence[int], list[BadRow]]


class TableReader:
    """Checks every declared column. Those in `as_text` stay text, ready to write."""

    parser = ColumnParser
    origin: str  # What is read, for messages.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        as_text: Collection[str] = (),
        numbers: Any = None,
    ) -> None:
        self.flow, self.component, self.columns = flow, component, columns
        self.as_text, self.numbers = as_text, numbers
        self.row_count = 0
        flow.counters[component] = lambda: self.row_count
        if len(flow.counters) == 1:
            show_progress(flow)

    def blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def place(self, line: int, column: str = "") -> str:
        return f"{self.origin}, line {line}"

    def rows(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """The named columns of each row. A bad row fails the job."""
        return chain.from_iterable(map(itemgetter(0), self.runs(names, False)))

    def runs(self, names: Sequence[str], rejects: bool) -> Iterator[tuple[Any, Any]]:
        self.given, self.column_parsers = names, self.parsers(names)
        for name in self.columns.keys() - {*names, *self.as_text}:
            self.column_parsers[name].is_dropped = True
        # No name holds a block that is done, so the next reuses memory that is cached.
        runs_of = partial(self.runs_of_block, rejects)
        return chain.from_iterable(starmap(runs_of, self.blocks()))

    def runs_of_block(
        self,
        rejects: bool,
        fields: list[Sequence[Any]],
        lines: Sequence[int],
        bad_rows: list[BadRow],
    ) -> Iterator[tuple[Any, Any]]:
        self.row_count += len(lines) + len(bad_rows)
        values, bad_values = self.values_of(fields, lines)
        columns = [iter(values[name]) for name in self.given]
        rows: Any = zip(*columns) if columns else repeat((), len(lines))
        self.watch(columns[0] if columns else rows, fields, lines)
        # Each with the rows before it, and whether it is one of the block's own.
        faults = [(bisect(lines, it.line - 1), False, it) for it in bad_rows]
        faults += [(at, True, it) for at, it in bad_values.items()]
        position = 0
        for end, is_among_rows, bad in sorted(faults):
            good = islice(rows, end - position)
            if not rejects:
                yield good, ()
                raise self.failure(bad)
            yield good, (self.reject(bad),)
            position = end + is_among_rows
            if is_among_rows:
                next(rows)
        yield rows, ()
        self.flow.flush()
        self.flow.describe_row = str

    def values_of(self, fields: Any, lines: Sequence[int]) -> tuple[Any, Any]:
        if hasattr(fields, "parsed"):  # It is a ParsedLines.
            return fields.parsed, {}
        return self.parse_block(self.column_parsers, fields, lines)

    def parsers(self, names: Sequence[str]) -> dict[str, ColumnParser]:
        capacity = REMEMBERED_TEXTS // len(self.columns)
        dates = [it for it in self.columns.values() if it.name == "date"]
        return {
            name: self.parser(
                kind,
                name in self.as_text or name not in names,
                self.numbers,
                capacity + (REMEMBERED_DAYS // len(dates) if kind in dates else 0),
            )
            for name, kind in self.columns.items()
        }

    def parse_block(
        self,
        parsers: dict[str, ColumnParser],
        fields: list[Sequence[Any]],
        lines: Sequence[int],
    ) -> tuple[dict[str, Sequence[Any]], dict[int, BadRow]]:
        """Each column's values, and the bad rows by their position."""
        values = {}
        bad: dict[int, BadRow] = {}
        for (name, parser), texts in zip(parsers.items(), fields):
            values[name], faults = parser.parse_column(texts)
            for at, fault in faults.items():
                if at not in bad:
                    row = self.row_at(fields, at)
                    bad[at] = BadRow(
                        lines[at], row, "BAD_VALUE", f"{name}: {fault}", name
                    )
        return values, bad

    def row_at(self, fields: list[Sequence[Any]], at: int) -> list[Any]:
        return [column[at] for column in fields]

    def watch(
        self, cursor: Any, fields: list[Sequence[Any]], lines: Sequence[int]
    ) -> None:
        """How far the iterator has come tells the failing row, at no cost per row."""

        def describe_row() -> str:
            at = ~cursor.__length_hint__()
            if -at > len(lines):
                return ""
            return f"{row_text(self.row_at(fields, at))} ({self.place(lines[at])})"

        self.flow.describe_row = describe_row

    def failure(self, bad: BadRow) -> Exception:
        prefix = "column " if bad.code == "BAD_VALUE" else ""
        place = self.place(bad.line, bad.column)
        return JobFailure(f"{place}: {prefix}{bad.message}", self.component)

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        return (*bad.fields, bad.code, bad.message + bad.surplus, bad.line)


WEEKDAYS = (
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
)
TWO_DIGITS = [f"{it:02}" for it in range(100)]
# Each field of a pattern: the text it matches, and how it is written.
PATTERN_FIELDS: dict[str, tuple[str, Callable[[datetime], str]]] = {
    "yyyy": (r"\d{4}", lambda at: str(at.year).zfill(4)),
    "yy": (r"\d\d", lambda at: TWO_DIGITS[at.year % 100]),
    "MMMM": ("|".join(MONTHS), lambda at: MONTHS[at.month - 1]),
    "MMM": ("[a-z]{3}", lambda at: MONTHS[at.month - 1][:3]),
    "MM": (r"\d\d", lambda at: TWO_DIGITS[at.month]),
    "M": (r"\d\d?", lambda at: f"{at.month}"),
    "dd": (r"\d\d", lambda at: TWO_DIGITS[at.day]),
    "d": (r"\d\d?", lambda at: f"{at.day}"),
    "EEEE": ("|".join(WEEKDAYS), lambda at: WEEKDAYS[at.weekday()]),
    "EEE": ("[a-z]{3}", lambda at: WEEKDAYS[at.weekday()][:3]),
    "HH": (r"\d\d", lambda at: TWO_DIGITS[at.hour]),
    "H": (r"\d\d?", lambda at: f"{at.hour}"),
    "hh": (r"\d\d", lambda at: TWO_DIGITS[at.hour % 12 or 12]),
    "h": (r"\d\d?", lambda at: f"{at.hour % 12 or 12}"),
    "a": ("[ap]m", lambda at: "AM" if at.hour < 12 else "PM"),
    "mm": (r"\d\d", lambda at: TWO_DIGITS[at.minute]),
    "m": (r"\d\d?", lambda at: f"{at.minute}"),
    "ss": (r"\d\d", lambda at: TWO_DIGITS[at.second]),
    "s": (r"\d\d?", lambda at: f"{at.second}"),
    "SSS": (r"\d{3}", lambda at: f"{at.microsecond // 1000:03}"),
    "SSSSSS": (r"\d{6}", lambda at: f"{at.microsecond:06}"),
}
ISO_TIMESPECS = {
    "yyyy-MM-dd HH:mm": "minutes",
    "yyyy-MM-dd HH:mm:ss": "seconds",
    "yyyy-MM-dd HH:mm:ss.SSS": "milliseconds",
}


@lru_cache(maxsize=100)  # A loop makes its types anew on each pass.
def pattern_parts(pattern: str) -> list[tuple[str, str]]:
    """Each part as (field, "") or ("", literal text)."""
    parts = []
    for found in re.finditer(r"(?s)(([A-Za-z])\2*)|'((?:[^']|'')*)'|.", pattern):
        if found[0] == "'":
            raise BadValue(f"a quote in the pattern {pattern!r} is never closed")
        literal = found[0] if found[3] is None else found[3].replace("''", "'") or "'"
        parts.append((found[1], "") if found[1] else ("", literal))
    return parts


class DatePattern:
    known_fields = PATTERN_FIELDS

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.parts = pattern_parts(pattern)
        self.letters = [field[0] for field, _ in self.parts if field]
        # A field of varying width takes all it can, or 1112024 would read two ways.
        shape = "".join(
            f"({self.known_fields[field][0]})" if field else re.escape(literal)
            for field, literal in self.parts
        ).replace(r"(\d\d?)(\d", r"(\d\d)(\d")
        self.shape = re.compile(shape, re.ASCII | re.IGNORECASE)

    def parse(self, text: str) -> datetime:
        found = self.shape.fullmatch(text.strip()) or self.shape.fullmatch(text)
        if not found:
            raise BadValue(f"{text!r} does not match the date pattern {self.pattern}")
        try:
            return self.moment(dict(zip(self.letters, found.groups())))
        except ValueError:
            raise BadValue(f"{text!r} is not a real date as {self.pattern}") from None

    def parse_all(self, texts: Sequence[str], kind: Any) -> list[Any] | None:
        """At once, if the fields are the numbers that `kind` takes, and all are sound."""
        wanted = "yMdHms"[: max(len(self.letters), 3) if kind is datetime else 3]
        if sorted(self.letters) != sorted(wanted) or ("yy", "") in self.parts:
            return None
        try:
            found: Any = map(self.shape.fullmatch, texts)
            columns = dict(zip(self.letters, zip(*map(re.Match.groups, found))))
            return list(map(kind, *(map(int, columns[it]) for it in wanted)))
        except (KeyError, TypeError, ValueError):
            return None

    def moment(self, fields: dict[str, str]) -> datetime:
        get = fields.get
        year, month, hour = int(get("y", 1970)), get("M", "1"), int(get("H", 0))
        if len(get("y", "")) == 2:  # As in Java: from 80 years ago to 20 ahead.
            earliest = date.today().year - 80
            year = earliest + (year - earliest) % 100
        if "h" in fields:
            hour = hour_of_day(int(fields["h"]), fields["a"])
        moment = datetime(
            year,
            int(month) if month.isdigit() else month_number(month),
            int(get("d", 1)),
            hour,
            int(get("m", 0)),
            int(get("s", 0)),
            int(get("S", "").ljust(6, "0")),
        )
        if not WEEKDAYS[moment.weekday()].startswith(get("E", "").title()):
            raise ValueError(fields["E"])
        return moment

    def format(self, value: date) -> str:
        moment = value if isinstance(value, datetime) else midnight(value)
        known = self.known_fields
        texts = [known[f][1](moment) if f else text for f, text in self.parts]
        return "".join(texts)


def rearranged(texts: Sequence[str], layout: str, wanted: str) -> list[str]:
    """Texts of one fixed layout in another, moved a digit of all of them at a time."""
    if layout == wanted:
        return list(texts)
    source = ("\n".join(texts) + "\n").encode()
    target = bytearray(f"{wanted}\n".encode()) * len(texts)
    for at, letter in enumerate(wanted):
        if letter in "yMdHmsS":
            start = layout.index(letter) + at - wanted.index(letter)
            target[at :: len(wanted) + 1] = source[start :: len(layout) + 1]
    return target.decode().splitlines()


class PatternedDatetimeType(MomentType):
    name = "datetime"
    python_type: type = datetime

    def __init__(self, pattern: str | DatePattern, optional: bool = False) -> None:
        super().__init__(optional)
        self.pattern = DatePattern(pattern) if isinstance(pattern, str) else pattern
        # A pattern that only reorders the digits of ISO is read and written in bulk.
        parts = self.pattern.parts
        fields = sorted(field for field, _ in parts if field)
        forms = list(ISO_TIMESPECS) if self.name == "datetime" else ["yyyy-MM-dd"]
        alike = (it for it in forms if sorted(re.findall(r"\w+", it)) == fields)
        is_plain = all(set(text) <= set("-/.:, TZ") for _, text in parts)
        self.iso = next(alike, "") if is_plain else ""
        self.layout = "".join(map("".join, parts))

    def parse(self, text: str) -> date:
        return self.pattern.parse(text)

    def parse_plain(self, texts: Sequence[str]) -> list[date] | None:
        return self.in_layout(texts) or self.pattern.parse_all(texts, self.python_type)

    def in_layout(self, texts: Sequence[str]) -> list[date] | None:
        if not self.iso or not have_layout(texts, self.layout):
            return None
        return from_iso(self.python_type, rearranged(texts, self.layout, self.iso))

    def are_written(self, texts: Sequence[str]) -> bool:
        return self.in_layout(texts) is not None

    def text(self, value: date) -> str:
        return self.pattern.format(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.iso not in ISO_TIMESPECS or not all(values):
            return super().texts(values)
        timespec = ISO_TIMESPECS[self.iso]
        iso = [value.isoformat(" ", timespec) for value in values]
        return rearranged(iso, self.iso, self.layout)

    def admits(self, value: Any) -> bool:
        return isinstance(value, datetime) and value.tzinfo is None


class PatternedDateType(PatternedDatetimeType):
    name = "date"
    python_type = date

    def parse(self, text: str) -> date:
        return whole_day(self.pattern.parse(text))

    def admits(self, value: Any) -> bool:
        return isinstance(value, date) and not isinstance(value, datetime)


def whole_day(moment: datetime) -> date:
    if moment != midnight(moment):
        raise BadValue(f"{moment} has a time of day, which a date cannot hold")
    return moment.date()


LONGEST_LINE = 16_000_000


class TextFile:
    component: str
    name: str
    encoding: str

    def open_text(self, flow: FlowScope, skip: int, opener: Any) -> None:
        check_encoding(self.component, self.encoding)
        self.stream = opener(self.name, encoding=self.encoding, newline="")
        flow.cleanup.callback(self.stream.close)  # `enter_context` imports `inspect`.
        self.ahead = io.StringIO(self.stream.readline(LONGEST_LINE), newline="")
        if self.ahead.read(1) != "\ufeff":
            self.ahead.seek(0)
        self.lines_read = sum(1 for _ in islice(self.lines(), max(skip, 0)))

    def failure(self, message: str, line: int = 0) -> JobFailure:
        place = f"{self.name}, line {line}" if line else self.name
        return JobFailure(f"{place}: {message}", self.component)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.failure(f"cannot read it: {error.strerror}") from error
        except UnicodeError as error:
            remedy = 'name the one it was saved in, such as encoding="cp1252"'
            message = f"its text is not in the encoding {self.encoding}; {remedy}"
            raise self.failure(message) from error

    def lines(self) -> Iterator[str]:
        while line := self.ahead.readline() or self.stream.readline(LONGEST_LINE):
            if len(line) >= LONGEST_LINE - 1:
                raise self.failure(f"a line reaches {LONGEST_LINE:,} characters")
            yield line

    def next_block(self, size: int) -> str:
        """About `size` characters, up to a line end; none at the end of the file."""
        with self.blamed():
            text: str = self.ahead.read() + self.stream.read(size)
            return text + next(self.lines(), "")


def with_line_feeds(text: str) -> str:
    """One at the end of each line, in place of any other line end."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


class DelimitedFile(TextFile):
    """An open file, read past its header."""

    had_odd_lines = False  # In the last block; then the next is likely to have some.
    had_bad_rows = False

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        names: Sequence[str],
        header: bool = True,
        skip: int = 0,
        separator: str | None = None,
        encoding: str = "utf-8",
        trim: bool | None = None,
        ragged: bool = False,
        drop_empty: str = "rows",
        opener: Any = open,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        self.component, self.name, self.encoding = component, file, encoding
        self.trim, self.ragged, self.drop_empty = trim, ragged, drop_empty
        self.padded = bool(trim)  # Whether spaces after a separator belong to it.
        self.separator = separator or ","
        self.width, self.positions = len(names), list(range(len(names)))
        with self.blamed():
            self.open_text(flow, skip, opener)
            if header:
                self.find_header(names, separator or ",;\t|")

    def records(self, lines: Iterator[str], padded: bool = False) -> Any:
        skips = (padded or self.padded) and self.separator != " "
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=skips, strict=True
        )

    def find_header(self, names: Sequence[str], separators: str) -> None:
        keys = [header_key(name) for name in names]
        lines = list(islice(self.lines(), 2 * HEADER_LINES))  # A name may span lines.
        closest: tuple[int, list[str], list[str]] = (0, list(names), [])
        for start in range(min(len(lines), HEADER_LINES)):
            for self.separator in separators:
                records = self.records(iter(lines[start:]), padded=True)
                try:
                    fields = next(records)
                except csv.Error:
                    continue
                found = [header_key(field) for field in fields]
                missing = [name for name, key in zip(names, keys) if key not in found]
                line = self.lines_read + start + 1
                if not missing:
                    for name, key in zip(names, keys):
                        if found.count(key) > 1:
                            raise self.failure(f"the header has {name} twice", line)
                    self.header, self.width = fields, len(fields)
                    self.positions = list(map(found.index, keys))
                    if self.trim is None:  # As in `id, name`, typed by hand.
                        gaps = lines[start].count(f"{self.separator} ")
                        self.padded = gaps == len(found) - 1 > 0
                    self.lines_read += start + records.line_num
                    rest = "".join(lines[start + records.line_num :])
                    self.ahead = io.StringIO(rest + self.ahead.read(), newline="")
                    return
                if len(missing) < len(closest[1]):
                    closest = (line, missing, fields)
        line, missing, fields = closest
        if line:
            message = f"the header lacks {', '.join(missing)}; it has {fields}"
            raise self.failure(message, line)
        raise self.failure(
            f"no header in the first {HEADER_LINES} lines names {', '.join(names)}; "
            "see the options header, skip, separator and encoding"
            if lines
            else "the file is empty, and has no header"
        )

    def split(self, text: str) -> Block:
        first = self.lines_read + 1
        if self.ragged:
            self.fit_width(text)
        is_plain = '"' not in text and (self.trim or not self.padded)
        if not self.had_odd_lines:
            columns = self.split_plain(text) if is_plain else self.split_quoted(text)
            if columns and not self.has_empty_row(columns):
                self.lines_read += len(columns[0])
                return self.wanted(columns), range(first, self.lines_read + 1), []
        with self.blamed():
            if is_plain:
                found = None if self.ragged else self.sift(text)
            else:
                found = None if self.had_bad_rows else self.split_multiline(text)
            block = found or self.split_exactly(text)
        line_count = self.lines_read + 1 - first
        self.had_odd_lines = len(block[1]) < line_count
        self.had_bad_rows = bool(block[2])
        return block

    def fit_width(self, text: str) -> None:
        """Rows that are all too long by the same amount are still split at once."""
        found = text.count(self.separator, 0, text.find("\n") + 1) + 1
        self.width = max(found, max(self.positions) + 1)

    def sift(self, text: str) -> Block | None:
        """Of unquoted lines, take the slow way only for those of another length."""
        lines = with_line_feeds(text)[:-1].split("\n")
        counts = map(str.count, lines, repeat(self.separator))
        sound = list(map((self.width - 1).__eq__, counts))
        sound_text = "\n".join(compress(lines, sound)) + "\n"
        columns = any(sound) and self.split_plain(sound_text)
        if not columns or self.has_empty_row(columns):
            return None
        first, bad_rows, at = self.lines_read + 1, [], -1
        for _ in range(len(lines) - len(columns[0])):
            at = sound.index(False, at + 1)
            fields = lines[at].split(self.separator) if lines[at] else []
            if not self.is_empty(fields):
                bad_rows.append(self.miscounted(first + at, fields))
        self.lines_read += len(lines)
        numbers = list(compress(range(first, first + len(lines)), sound))
        return self.wanted(columns), numbers, bad_rows

    def wanted(self, columns: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        found = [columns[position] if columns else () for position in self.positions]
        return [list(map(str.strip, it)) for it in found] if self.trim else found

    def split_plain(self, text: str) -> list[Sequence[str]] | None:
        """Split once; line ends become fields too, which shows each row's length."""
        text, mark = with_line_feeds(text), self.separator
        spread = text.replace("\n", f"{mark}\n{mark}")
        return self.by_column(spread.split(mark), (len(spread) - len(text)) // 2)

    def split_all_quoted(self, text: str) -> list[Sequence[str]] | None:
        """Likewise, if the only quotes are a pair around every field."""
        text, mark = with_line_feeds(text), f'"{self.separator}"'
        rows = text.count("\n")
        if text[0] != '"' or text.count('"') != 2 * self.width * rows:
            return None
        spread = f'{text[1:]}"'.replace('"\n"', f"{mark}\n{mark}")
        return self.by_column(spread.split(mark), rows)

    def by_column(self, fields: list[str], rows: int) -> list[Sequence[str]] | None:
        stride = self.width + 1
        fields.pop()  # What follows the last line end.
        ends = fields[self.width :: stride]
        if len(fields) != rows * stride or ends != ["\n"] * rows:
            return None
        return [fields[index::stride] for index in range(self.width)]

    def split_quoted(self, text: str) -> list[Sequence[str]] | None:
        records = self.records(io.StringIO(text, newline=""))
        is_usual = records.dialect.quotechar == '"' and not records.dialect.escapechar
        if is_usual and (columns := self.split_all_quoted(text)):
            return columns
        try:
            rows = list(records)
        except csv.Error:
            return None
        if len(rows) != records.line_num or set(map(len, rows)) != {self.width}:
            return None
        return list(zip(*rows))

    def split_multiline(self, text: str) -> Block | None:
        """Sound rows, of which some have a line end inside quotes."""
        records = self.records(io.StringIO(text, newline=""))
        last_lines = map(attrgetter("line_num"), repeat(records))
        try:
            rows, ends = zip(*zip(records, last_lines))
        except csv.Error:
            return None
        columns: list[Sequence[str]] = list(zip(*rows))
        if set(map(len, rows)) != {self.width} or self.has_empty_row(columns):
            return None
        first = self.lines_read + 1
        self.lines_read += ends[-1]
        return self.wanted(columns), [first + it for it in (0, *ends[:-1])], []

    def has_empty_row(self, columns: list[Sequence[str]]) -> bool:
        if self.drop_empty != "rows":
            return self.drop_empty == "lines" and self.width == 1 and "" in columns[0]
        if all(map(str.strip, columns[0]) if self.trim else columns[0]):
            return False
        return any(map(self.is_empty, zip(*columns)))

    def is_empty(self, fields: Sequence[str]) -> bool:
        if self.drop_empty != "rows":
            return self.drop_empty == "lines" and not fields
        spaces_count = not self.trim and (len(fields) > 1 or self.width == 1)
        return not any(fields if spaces_count else map(str.strip, fields))

    def split_exactly(self, text: str) -> Block:
        if self.ragged:  # A row's fate must not depend on its block's first line.
            self.width = max(self.positions) + 1
        lines = list(io.StringIO(text, newline=""))
        # A quoted field may run on past the block.
        records = self.records(chain(lines, self.lines()))
        rows, numbers, bad_rows = [], [], []
        while (done := records.line_num) < len(lines):
            line = self.lines_read + done + 1
            try:
                fields = next(records)
            except csv.Error as error:
                if records.line_num > done + 1 or "expected after" not in str(error):
                    unclosed = "a quote opens a field here and never closes it"
                    problem = "it has a NUL" if "NUL" in str(error) else unclosed
                    raise self.failure(problem, line) from None
                fields = lines[done].rstrip("\r\n").split(self.separator)
                message = "text follows the quote that closes a field"
                bad_rows.append(self.misshapen(line, fields, "QUOTE", message))
                continue
            if self.is_empty(fields):
                continue
            if (len(fields) or 1) == self.width or self.ragged:
                rows.append(fields + [""] * (self.width - len(fields)))
                numbers.append(line)
            else:
                bad_rows.append(self.miscounted(line, fields))
        self.lines_read += records.line_num
        return self.wanted(list(zip(*rows))), numbers, bad_rows

    def miscounted(self, line: int, fields: list[str]) -> BadRow:
        message = f"expected {self.width} fields, found {len(fields)}"
        return self.misshapen(line, fields, "FIELD_COUNT", message)

    def misshapen(
        self, line: int, fields: list[str], code: str, message: str
    ) -> BadRow:
        fields = [field.strip() for field in fields] if self.trim else fields
        wanted = [fields[at] if at < len(fields) else "" for at in self.positions]
        bad = BadRow(line, wanted, code, message)
        if extra := fields[self.width :]:
            bad.surplus = f"; left over: {self.separator.join(extra)!r}"
        return bad


BLOCK_CHARACTERS = 32_768  # The values of a larger one outgrow the CPU's cache.


def block_size(width: int) -> int:
    """Each column has a cost in each block, which wide rows need more text to repay."""
    return BLOCK_CHARACTERS * min(1 + width // 16, 32)


class DelimitedReader(TableReader):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        as_text: Collection[str] = (),
        numbers: Any = None,
        cutter: type[DelimitedFile] = DelimitedFile,
        **dialect: Any,
    ) -> None:
        self.origin = file
        self.file = cutter(flow, component, file, list(columns), **dialect)
        super().__init__(flow, component, columns, as_text, numbers)

    def blocks(self) -> Iterator[Block]:
        while text := self.file.next_block(block_size(len(self.columns))):
            yield self.file.split(text)


if __name__ == "__main__":
    run_as_script(main)
