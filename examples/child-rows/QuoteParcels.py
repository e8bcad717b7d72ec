"""The job QuoteParcels, compiled by tjc. Edit child_rows.tdsl, not this file.

    parcels -> quotes -> tLogRow_1

The child job Quote:

    rates -> tBufferOutput_1
"""

from __future__ import annotations

import argparse
import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from decimal import (
    ROUND_HALF_UP,
    Context,
    Decimal,
    DivisionByZero,
    InvalidOperation,
    Rounded,
    localcontext,
)
from functools import partial
from itertools import chain, islice
from time import monotonic, time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class QuoteParcelsContext:
    @staticmethod
    def _types() -> dict[str, Any]:
        return {}


class QuoteParcels:
    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default") -> None:
        self.context = QuoteParcelsContext()
        self.globalMap = GlobalMap()
        self.run = JobRun(
            self, "QuoteParcels", contextStr, SOURCE_LINES["QuoteParcels"]
        )

    def parcelsProcess(self) -> None:
        run = self.run
        with run.subjob("parcels"):
            # parcels = tFixedFlowInput(rows=[{weight = 2}, {weight = 10}])
            parcels_flow(run)

    def runJob(self) -> int:
        with self.run:
            self.parcelsProcess()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def parcels_flow(run: JobRun) -> None:
    """The flow that starts at parcels."""
    with FlowScope(run) as flow:
        # tLogRow_1 = tLogRow()
        tLogRow_1 = RowPrinter(
            flow,
            "tLogRow_1",
            {
                "service": StrType(),
                "kilos": IntType(),
                "cost": ScaledDecimalType(22, 2),
            },
        )

        # parcels = tFixedFlowInput(rows=[{weight = 2}, {weight = 10}])
        parcels = [(2,), (10,)]
        for (weight,) in flow.paced(parcels):
            # quotes = tRunJob(job=Quote, params={kilos = row.weight}, propagate=True)
            run.at = "quotes"
            for row in call_job(run, job_class=Quote, params={"kilos": weight}):
                tLogRow_1.add(row)


class QuoteContext:
    kilos: int

    def __init__(self, contextStr: str) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {"kilos": IntType()}


class Quote:
    """Context variables:

    kilos: int
    """

    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default", /, **values: object) -> None:
        self.context = QuoteContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "Quote", contextStr, SOURCE_LINES["Quote"])
        give_values(self.run, values)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """What it has sent to tBufferOutput."""
        names = ["service", "kilos", "cost"]
        return [dict(zip(names, row)) for row in self.run.buffer]

    def ratesProcess(self) -> None:
        run = self.run
        with run.subjob("rates"):
            # rates = tFixedFlowInput(rows=[{service = "standard", kilos =
            #     context.kilos, cost = context.kilos * 1.20}, {service = "express",
            #     kilos = context.kilos, cost = context.kilos * 2.75}])
            rates_flow(run)

    def runJob(self) -> int:
        with self.run, exact_decimals():
            self.ratesProcess()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def rates_flow(run: JobRun) -> None:
    """The flow that starts at rates."""
    context = run.context
    with FlowScope(run) as flow:
        # rates = tFixedFlowInput(rows=[{service = "standard", kilos = context.kilos,
        #     cost = context.kilos * 1.20}, {service = "express", kilos = context.kilos,
        #     cost = context.kilos * 2.75}])
        run.at = "rates"
        rates = [
            ("standard", context.kilos, context.kilos * Decimal("1.20")),
            ("express", context.kilos, context.kilos * Decimal("2.75")),
        ]
        for service, kilos, cost in flow.paced(rates):
            # tBufferOutput_1 = tBufferOutput()
            run.buffer.append((service, kilos, cost))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(QuoteParcels, argv, refuse_context_flags)


SOURCE_LINES = {
    "QuoteParcels": {
        "parcels": "child_rows.tdsl:14",
        "quotes": "child_rows.tdsl:16",
        "tLogRow_1": "child_rows.tdsl:17",
    },
    "Quote": {"rates": "child_rows.tdsl:6", "tBufferOutput_1": "child_rows.tdsl:10"},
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


class ValueType:
    name = "object"
    secret = False
    numeric = False
    python_type: type = object

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def text(self, value: Any) -> str:
        return str(value)

    def shown(self, value: Any) -> str:
        """As tLogRow prints it."""
        return self.text(value)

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


def set_variables(run: JobRun, component: str, **variables: Any) -> None:
    for name, value in variables.items():
        run.globalMap[f"{component}_{name}"] = value


BATCH_ROWS = 2000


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

    def paced(self, rows: Iterable[Any]) -> Iterator[Any]:
        """The same rows, with what they produce written in batches."""
        return chain.from_iterable(self.batches(iter(rows)))

    def batches(self, rows: Iterator[Any]) -> Iterator[Iterator[Any]]:
        while batch := list(islice(rows, BATCH_ROWS)):
            yield self.watched(batch)
            self.flush()
        self.describe_row = str

    def watched(self, batch: list[Any]) -> Iterator[Any]:
        # How far the iterator has come tells the failing row, at no cost per row.
        cursor: Any = iter(batch)
        self.describe_row = lambda: row_text(batch[~cursor.__length_hint__()])
        return cursor  # type: ignore[no-any-return]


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


class NumberType(ValueType):
    numeric = True


class IntType(NumberType):
    name = "int"

    def admits(self, value: Any) -> bool:
        return isinstance(value, int) and not isinstance(value, bool)

    def fit(self, value: int) -> int:
        return fit_int(int(value))


def fit_int(value: int) -> int:
    if value.bit_length() < 64 or value == -(1 << 63):
        return value
    raise BadValue(f"{value} is too large for an int, which has 64 bits")


class RowPrinter:
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        separator: str = "|",
        title: str | None = None,
    ) -> None:
        self.run, self.separator = flow.run, separator
        self.title = component if title is None else title
        self.names, self.types = list(columns), list(columns.values())
        self.row_count = 0
        flow.flushers.append(sys.stdout.flush)
        flow.counters[component] = lambda: self.row_count

    def add(self, row: Sequence[Any]) -> None:
        self.row_count += 1
        self.take([None if v is None else t.shown(v) for t, v in zip(self.types, row)])

    def take(self, cells: list[str | None]) -> None:
        self.run.show(self.separator.join([cell or "" for cell in cells]))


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


def refuse_context_flags(run: JobRun, flags: argparse.Namespace) -> None:
    for entry in flags.context_param + flags.context_file:
        raise BadValue(f"{entry.split('=')[0]}: {run.jobName} has no context variables")


EXACT = Context(38, ROUND_HALF_UP, traps=[Rounded, InvalidOperation, DivisionByZero])
HALF_UP = Context(400, ROUND_HALF_UP, traps=[InvalidOperation])
LAST_PLACE = {scale: Decimal(f"1e{-scale}") for scale in range(-38, 39)}


def exact_decimals() -> AbstractContextManager[Context]:
    """In this block, arithmetic that needs over 38 digits fails and never rounds."""
    return localcontext(EXACT)


def fit_decimal(value: Decimal | int, precision: int, scale: int) -> Decimal:
    rounded = HALF_UP.quantize(value, LAST_PLACE[scale])
    if rounded and rounded.adjusted() >= precision - scale:
        name = f"decimal({precision}, {scale})"
        raise BadValue(f"{decimal_text(rounded)} is too large for {name}")
    return rounded


def fit_any_scale(value: Decimal) -> Decimal:
    if not value.is_finite() or places(value) > 38:
        raise BadValue(f"{value} is not a decimal of up to 38 digits")
    return fit_decimal(value, 38, places(value))


def places(value: Decimal | int) -> int:
    return max(0, -int(Decimal(value).as_tuple().exponent))


def decimal_text(value: Decimal) -> str:
    return format(value if value else value.copy_abs(), "f")


class DecimalType(ValueType):
    """`decimal`, which keeps each value's scale as written."""

    name = "decimal"
    numeric = True

    def text(self, value: Decimal) -> str:
        return decimal_text(value)

    def admits(self, value: Any) -> bool:
        return isinstance(value, (Decimal, int, float)) and not isinstance(value, bool)

    def fit(self, value: Any) -> Decimal:
        return fit_any_scale(Decimal(str(value)))


class ScaledDecimalType(DecimalType):
    def __init__(self, precision: int, scale: int, optional: bool = False) -> None:
        super().__init__(optional)
        self.precision, self.scale = precision, scale
        self.name = f"decimal({precision}, {scale})"

    def fit(self, value: Any) -> Decimal:
        number = Decimal(str(value))
        if not number.is_finite():
            raise BadValue(f"{value} is not of type {self.name}")
        return fit_decimal(number, self.precision, self.scale)


if __name__ == "__main__":
    run_as_script(main)
