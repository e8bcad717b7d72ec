"""The job Transfer, compiled by tjc. Edit transmit_context.tdsl, not this file.

    report.on_subjob_ok -> following.on_subjob_ok -> pinned

The child job Deliver:

    tMsgBox_1
"""

from __future__ import annotations

import argparse
import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from time import monotonic, time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class TransferContext:
    inbox: str
    outbox: str

    def __init__(self, contextStr: str) -> None:
        self.inbox = "local-inbox"
        self.outbox = "local-outbox"
        if contextStr == "Dev":
            self.inbox = "dev-inbox"
            self.outbox = "dev-outbox"
        if contextStr == "Test":
            self.inbox = "test-inbox"
            self.outbox = "test-outbox"

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {"inbox": StrType(), "outbox": StrType()}


class Transfer:
    """Context variables:

    inbox: str = 'local-inbox'; in Dev: 'dev-inbox'; in Test: 'test-inbox'
    outbox: str = 'local-outbox'; in Dev: 'dev-outbox'; in Test: 'test-outbox'
    """

    ENVIRONMENTS = ("Dev", "Default", "Test")

    def __init__(self, contextStr: str = "Dev", /, **values: object) -> None:
        self.context = TransferContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "Transfer", contextStr, SOURCE_LINES["Transfer"])
        check_environment(self, contextStr)
        give_values(self.run, values)

    def reportProcess(self) -> None:
        run = self.run
        context = self.context
        with run.subjob("report"):
            # report = tMsgBox(message=f"parent in {contextStr} reads from
            #     {context.inbox}")
            show_message(
                run, message=f"parent in {run.contextStr} reads from {context.inbox}"
            )
        # report.on_subjob_ok -> following
        self.followingProcess()

    def followingProcess(self) -> None:
        run = self.run
        with run.subjob("following"):
            # following = tRunJob(job=Deliver)
            call_job(run, job_class=Deliver)
        # following.on_subjob_ok -> pinned
        self.pinnedProcess()

    def pinnedProcess(self) -> None:
        run = self.run
        with run.subjob("pinned"):
            # pinned = tRunJob(job=Deliver, context="Dev", transmit_context=True)
            call_job(run, job_class=Deliver, context="Dev", transmit_context=True)

    def runJob(self) -> int:
        with self.run:
            self.reportProcess()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


class DeliverContext:
    outbox: str

    def __init__(self, contextStr: str) -> None:
        self.outbox = "local-outbox"
        if contextStr == "Dev":
            self.outbox = "dev-outbox"
        if contextStr == "Test":
            self.outbox = "test-outbox"

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {"outbox": StrType()}


class Deliver:
    """Context variables:

    outbox: str = 'local-outbox'; in Dev: 'dev-outbox'; in Test: 'test-outbox'
    """

    ENVIRONMENTS = ("Default", "Dev", "Test")

    def __init__(self, contextStr: str = "Default", /, **values: object) -> None:
        self.context = DeliverContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "Deliver", contextStr, SOURCE_LINES["Deliver"])
        check_environment(self, contextStr)
        give_values(self.run, values)

    def tMsgBox_1Process(self) -> None:
        run = self.run
        context = self.context
        with run.subjob("tMsgBox_1"):
            # tMsgBox_1 = tMsgBox(message=f"child in {contextStr} writes to
            #     {context.outbox}")
            show_message(
                run, message=f"child in {run.contextStr} writes to {context.outbox}"
            )

    def runJob(self) -> int:
        with self.run:
            self.tMsgBox_1Process()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(Transfer, argv, apply_context_flags)


SOURCE_LINES = {
    "Transfer": {
        "report": "transmit_context.tdsl:25",
        "following": "transmit_context.tdsl:28",
        "pinned": "transmit_context.tdsl:32",
    },
    "Deliver": {"tMsgBox_1": "transmit_context.tdsl:18"},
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

    def text(self, value: Any) -> str:
        return str(value)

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


def set_variables(run: JobRun, component: str, **variables: Any) -> None:
    for name, value in variables.items():
        run.globalMap[f"{component}_{name}"] = value


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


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


def check_environment(job: Any, name: str) -> None:
    if name not in job.ENVIRONMENTS:
        known = ", ".join(job.ENVIRONMENTS)
        raise JobFailure(f"{job.run.jobName} has no environment {name}, only {known}")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else ""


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


if __name__ == "__main__":
    run_as_script(main)
