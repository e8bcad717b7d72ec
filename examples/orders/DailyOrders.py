"""The job DailyOrders, compiled by tjc. Edit orders.tdsl, not this file.

orders -> enrich
orders.reject -> bad
enrich.orphans -> orphans
enrich.sales -> sales -> totals -> ranking -> by_country
orders.on_subjob_ok -> summary
customers -> enrich (lookup)
"""

from __future__ import annotations

import argparse
import codecs
import csv
import fcntl
import gc
import io
import marshal
import os
import re
import signal
import stat
import sys
import unicodedata
from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import date, datetime
from decimal import (
    ROUND_HALF_UP,
    Context,
    Decimal,
    DivisionByZero,
    InvalidOperation,
    Rounded,
    localcontext,
)
from functools import lru_cache, partial
from itertools import accumulate, chain, compress, islice, repeat, starmap
from operator import add, attrgetter, is_, itemgetter
from time import monotonic, time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, NoReturn


class DailyOrdersContext:
    data: str
    out: str

    def __init__(self, contextStr: str) -> None:
        self.data = "data"
        self.out = "out"

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {"data": StrType(), "out": StrType()}


class DailyOrders:
    """Context variables:

    data: str = 'data'
    out: str = 'out'
    """

    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default", /, **values: object) -> None:
        self.context = DailyOrdersContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(self, "DailyOrders", contextStr, SOURCE_LINES["DailyOrders"])
        give_values(self.run, values)

    def ordersProcess(self) -> None:
        run = self.run
        with run.subjob("orders"):
            # orders = tFileInputDelimited(file=f"{context.data}/orders.csv",
            #     schema=Order)
            orders_flow(run)
        # orders.on_subjob_ok -> summary
        self.summaryProcess()

    def summaryProcess(self) -> None:
        run = self.run
        globalMap = self.globalMap
        with run.subjob("summary"):
            # summary = tMsgBox(message=f"{orders.NB_LINE} orders: {sales.NB_LINE}
            #     booked, {bad.NB_LINE} bad, {orphans.NB_LINE} with no customer")
            show_message(
                run,
                message=f"{or_empty(globalMap.get('orders_NB_LINE'))} orders: {or_empty(globalMap.get('sales_NB_LINE'))} booked, {or_empty(globalMap.get('bad_NB_LINE'))} bad, {or_empty(globalMap.get('orphans_NB_LINE'))} with no customer",
            )

    def runJob(self) -> int:
        with self.run, exact_decimals():
            self.ordersProcess()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def orders_flow(run: JobRun) -> None:
    """The flow that starts at orders."""
    context = run.context
    with FlowScope(run) as flow:
        # orders = tFileInputDelimited(file=f"{context.data}/orders.csv", schema=Order)
        orders = DelimitedReader(
            flow,
            "orders",
            f"{context.data}/orders.csv",
            {
                "id": IntType(),
                "customer_id": IntType(),
                "day": PatternedDateType("dd/MM/yyyy"),
                "qty": IntType(),
                "price": ScaledDecimalType(10, 2),
            },
            as_text=["id", "day"],
        )
        # customers = tFileInputDelimited(file=f"{context.data}/customers.csv",
        #     schema=Customer)
        customers = DelimitedReader(
            flow,
            "customers",
            f"{context.data}/customers.csv",
            {"id": IntType(), "name": StrType(), "country": StrType()},
        )
        # bad = tFileOutputDelimited(file=f"{context.out}/bad.csv")
        bad = DelimitedWriter(
            flow,
            "bad",
            f"{context.out}/bad.csv",
            {
                "id": StrType(),
                "customer_id": StrType(),
                "day": StrType(),
                "qty": StrType(),
                "price": StrType(),
                "errorCode": StrType(),
                "errorMessage": StrType(),
                "errorLine": IntType(),
            },
        )
        # orphans = tFileOutputDelimited(file=f"{context.out}/orphans.csv")
        orphans = DelimitedWriter(
            flow,
            "orphans",
            f"{context.out}/orphans.csv",
            {
                "id": WrittenType(),
                "customer_id": IntType(),
                "day": WrittenType(),
                "qty": IntType(),
                "price": ScaledDecimalType(10, 2),
            },
        )
        # sales = tFileOutputDelimited(file=f"{context.out}/sales.csv")
        sales = DelimitedWriter(
            flow,
            "sales",
            f"{context.out}/sales.csv",
            {
                "id": WrittenType(),
                "day": WrittenType(),
                "name": StrType(),
                "country": StrType(),
                "total": ScaledDecimalType(29, 2),
            },
        )
        # by_country = tLogRow(mode="table")
        by_country = TablePrinter(
            flow,
            "by_country",
            {
                "country": StrType(),
                "orders": IntType(),
                "revenue": ScaledDecimalType(38, 2),
            },
        )
        c_lookup = LookupRows(flow, "enrich")
        totals_groups = GroupFigures(flow, "totals", lambda: [0, 0])
        # Keys go by their places in a row: 2 is revenue.
        ranking_rows = SortedRows(flow, "ranking", SortKey(2, descending=True))

        # For a large file, forks of this process share the next loop.
        split_across_cores(customers, merged=[MergedLookup(c_lookup, "unique")])
        for id, name, country in customers.rows("id", "name", "country"):
            # inner join customers as c on c.id == row.customer_id
            if id in c_lookup:
                raise duplicate_key("enrich", "c", id)
            c_lookup[id] = (name, country)

        # For a large file, forks of this process share the next loop.
        split_across_cores(
            orders,
            bad,
            orphans,
            sales,
            merged=[MergedGroups(totals_groups, "count", "sum")],
            numbered=True,
        )
        for rows, rejects in orders.rows_and_rejects(
            "id", "customer_id", "day", "qty", "price"
        ):
            for id, customer_id, day, qty, price in rows:
                # enrich = tMap {...}
                # inner join customers as c on c.id == row.customer_id
                c = c_lookup.get(customer_id)
                if c is None:
                    # output orphans unmatched { row.* }
                    orphans.add((id, customer_id, day, qty, price))
                    continue
                c_name, c_country = c
                # output sales { row.id, row.day, c.name, c.country, total = row.qty *
                #     row.price }
                total = qty * price
                sales.add((id, day, c_name, c_country, total))
                # totals = tAggregateRow(by=[row.country], values={orders = count(),
                #     revenue = sum(row.total)})
                group = totals_groups[c_country]
                group[0] += 1  # orders
                run.at = "totals"
                group[1] += total  # revenue
            for row in rejects:
                bad.add(row)

        totals_rows = (
            (country, group_orders, revenue)
            for country, (group_orders, revenue) in totals_groups.first_seen()
        )
        for country, group_orders, revenue in flow.paced(totals_rows):
            ranking_rows.add((country, group_orders, revenue))

        # ranking = tSortRow(by=[desc(row.revenue)])
        for row in flow.paced(ranking_rows):
            by_country.add(row)


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(
        DailyOrders, argv, apply_context_flags, limits=(positive_number, byte_size)
    )


SOURCE_LINES = {
    "DailyOrders": {
        "orders": "orders.tdsl:20",
        "customers": "orders.tdsl:21",
        "enrich": "orders.tdsl:22",
        "bad": "orders.tdsl:29",
        "orphans": "orders.tdsl:30",
        "sales": "orders.tdsl:32",
        "totals": "orders.tdsl:33",
        "ranking": "orders.tdsl:36",
        "by_country": "orders.tdsl:37",
        "summary": "orders.tdsl:39",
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


UNSENT_BYTES = 4 << 20


class Outbox:
    """Sends results in order, from threads, while the fork goes on to the next."""

    def __init__(self, link: int) -> None:
        self.link = link
        self.senders: list[tuple[Any, int]] = []  # Each with the size of its result.

    def send(self, result: object) -> None:
        import pickle
        import threading

        data = pickle.dumps(result)
        earlier = [sender for sender, _ in self.senders]
        sender = threading.Thread(target=self.write_after, args=[earlier, data])
        self.senders.append((sender, len(data)))
        sender.start()

    def write_after(self, earlier: list[Any], data: bytes) -> None:
        for sender in earlier:
            sender.join()
        while data:  # In one call if it can: each has to wait for the GIL.
            data = data[os.write(self.link, data) :]

    def wait_for_room(self) -> None:
        senders = self.senders = [it for it in self.senders if it[0].is_alive()]
        while senders[1:] and sum(size for _, size in senders) > UNSENT_BYTES:
            senders.pop(0)[0].join()

    def end_when_sent(self, *_: object) -> NoReturn:
        for sender, _size in self.senders:
            sender.join()
        end_fork()


@contextmanager
def signals_blocked() -> Iterator[None]:
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def detach_fork(parent: int, *kept: int) -> None:
    """Leave it no way to reach the job's files or servers, or to outlive the job."""
    gc.freeze()
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))).difference(kept):
        with suppress(OSError):
            os.close(descriptor)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or end_fork())
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)


def end_fork(*_: object) -> NoReturn:
    os._exit(0)


WHICH_MATCH = "choose by `match=`, or in a tMap by @first, @last or @all"


def duplicate_key(component: str, alias: str, key: object) -> JobFailure:
    parts = key if isinstance(key, tuple) else (key,)
    shown = ", ".join(repr(p) if isinstance(p, str) else str(p) for p in parts)
    return JobFailure(
        f"the lookup {alias} has the key {shown} more than once; {WHICH_MATCH}",
        component,
    )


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

    def shown(self, value: Any) -> str:
        """As tLogRow prints it."""
        return self.text(value)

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


class WrittenType(StrType):
    """A column that was checked when it was read, and has stayed text since."""


def looked_up(table: dict[Any, Any], keys: Sequence[Any]) -> Any:
    return itemgetter(*keys)(table) if len(keys) > 1 else [table[key] for key in keys]


def or_empty(value: object) -> object:
    return "" if value is None else value


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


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


LEAST_MEMORY = 8 << 20
MODEST_MEMORY = 256 << 20
CONTROL_GROUP = "/sys/fs/cgroup"
PROCESS_FILES = "/proc"


def positive_number(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def byte_size(text: str) -> int:
    """As in 64M or 2GB. A number with no unit is megabytes."""
    number, unit = re.findall(r"(?s)(.*?) ?(?:([KMG])I?B?)?$", text.upper())[0]
    return positive_number(number) << {"K": 10, "G": 30}.get(unit, 20)


def container_limit(*files: str) -> list[int]:
    """The numbers in these control group files; none if they set no limit."""
    words = []
    with suppress(OSError, ValueError):
        for name in files:
            with open(f"{CONTROL_GROUP}/{name}", encoding="ascii") as file:
                words += file.read().split()
        return list(map(positive_number, words))
    return []


def worker_count(run: JobRun) -> int:
    if run.workers:
        return run.workers
    allowed = getattr(os, "sched_getaffinity", None)
    cores = len(allowed(0)) if allowed else os.cpu_count() or 1
    quota = container_limit("cpu.max") or container_limit(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    )
    return min(cores, max(quota[0] // quota[1], 1)) if quota else cores


def system_figures(path: str, pattern: str) -> list[str]:
    with suppress(OSError), open(path, encoding="latin-1") as file:
        return re.findall(pattern, file.read(), re.MULTILINE)
    return []


def room_in_control_groups() -> Iterator[int]:
    """Under the limit of the job's group, and of each that holds it."""
    own = system_figures(f"{PROCESS_FILES}/self/cgroup", r"^\d+:(?:memory)?:/(.+)")
    for path in own or [""]:
        parts = path.split("/")
        for group in ("/".join(parts[:at]) for at in range(len(parts) + 1)):
            for folder, name in (group, "max"), (f"memory/{group}", "limit_in_bytes"):
                for limit in container_limit(f"{folder}/memory.{name}"):
                    # Cached files give way, so they do not count.
                    taken = r"^(?:anon|shmem|total_rss|total_shmem) (\d+)"
                    used = system_figures(
                        f"{CONTROL_GROUP}/{folder}/memory.stat", taken
                    )
                    yield limit - sum(map(int, used))


def memory_budget(run: JobRun, held: int = 0) -> int:
    """The bytes that a flow's rows may take before they go to disk; they take `held`."""
    if run.memory:
        return run.memory
    free = system_figures(f"{PROCESS_FILES}/meminfo", r"^MemAvailable: +(\d+)")
    if not free:
        return MODEST_MEMORY
    room = min([int(free[0]) << 10, *room_in_control_groups()])
    limits = r"^Max (?:data size|address space) +(\d+)"
    caps = system_figures(f"{PROCESS_FILES}/self/limits", limits)
    return max(min([room + held, *map(int, caps)]) // 4, LEAST_MEMORY)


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
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"


def lined(texts: Sequence[str]) -> str:
    """All the texts between line ends, to be checked at once."""
    return "\n" + "\n".join(texts) + "\n"


def digit_shape(lines: str) -> bytes:
    """With every digit a 9, and no signs."""
    shape = lines.encode().translate(NINES)
    for sign in b"-", b"+":
        shape = shape.replace(b"\n%b9" % sign, b"\n9") if sign in shape else shape
    return shape


def has_odd_start(lines: str) -> bool:
    """A plus sign, a leading zero or a negative zero."""
    is_signed = "+" in lines or ("-" in lines and re.search(r"-0(?!\.0*[1-9])", lines))
    return bool(is_signed or re.search(r"\n0[0-9]", lines))


def is_simple_number(text: str) -> bool:
    """Up to 18 digits and a point: most numbers, which then need no pattern."""
    return len(text) < 19 and text.replace(".", "", 1).isdigit() and text.isascii()


def not_a_number(text: str, name: str) -> BadValue:
    marked = re.fullmatch(r"[+-]?[0-9.]+[,' \xa0\u202f][0-9.,' ]+", text.strip())
    hint = "; see the options decimal_mark and thousands" if marked else ""
    return BadValue(f"{text!r} is not {name}{hint}")


class NumberType(ValueType):
    numeric = True

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.optional:
            return ["" if value is None else repr(value) for value in values]
        return list(map(repr, values))


class IntType(NumberType):
    name = "int"

    def parse(self, text: str) -> int:
        return parse_int(text)

    def parse_plain(self, texts: Sequence[str]) -> list[int] | None:
        are_plain = self.are_plain(lined(texts), len(texts))
        return list(map(int, texts)) if are_plain else None

    def are_written(self, texts: Sequence[str]) -> bool:
        lines = lined(texts)
        return self.are_plain(lines, len(texts)) and not has_odd_start(lines)

    def are_plain(self, lines: str, count: int) -> bool:
        shape = digit_shape(lines)
        only_digits = shape.translate(None, b"9") == b"\n" * (count + 1)
        return only_digits and b"\n\n" not in shape and b"9" * 19 not in shape

    def admits(self, value: Any) -> bool:
        return isinstance(value, int) and not isinstance(value, bool)

    def fit(self, value: int) -> int:
        return fit_int(int(value))


def parse_int(text: str) -> int:
    if len(text) < 19 and text.isdigit() and text.isascii():
        return int(text)
    digits = text.strip()
    if not re.fullmatch(r"[+-]?[0-9]{1,100}", digits):
        raise not_a_number(text, "an int")
    return fit_int(int(digits))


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


class TablePrinter(RowPrinter):
    """Prints when the flow ends, even in failure, as the widths need every row."""

    def __init__(self, flow: FlowScope, *arguments: Any, **options: Any) -> None:
        super().__init__(flow, *arguments, **options)
        self.rows: list[list[str | None]] = []
        # Clean-ups run last first, so each prints the earliest table still waiting.
        waiting = vars(flow).setdefault("waiting_tables", [])
        waiting.append(self)
        flow.cleanup.callback(lambda: waiting.pop(0).print_table())

    def take(self, cells: list[str | None]) -> None:
        self.rows.append(cells)

    def print_table(self) -> None:
        masked = [[cell and self.run.masked(cell) for cell in row] for row in self.rows]
        columns = zip(self.names, *masked)
        widths = [max(len(cell or "") for cell in column) for column in columns]
        rule = "+".join("-" * width for width in widths)
        table: list[Sequence[str | None]] = [self.names, *masked]
        header, *rows = [f"|{'|'.join(map(boxed, row, widths))}|" for row in table]
        bar = f"|={rule[1:-1]}=|"
        top = [f".{rule}.", f"|{self.title:^{len(rule)}}|", bar, header, bar]
        self.run.show("\n".join([*top, *rows, f"'{rule}'", ""]))
        sys.stdout.flush()


def boxed(cell: str | None, width: int) -> str:
    return ("null" if cell is None else cell).ljust(width)


WORK_SUFFIX = ".tjc-tmp"
WRITE_BACK_BYTES = 8 << 20


class OutputFile:
    """Written beside its target, and renamed over it when the flow succeeds."""

    appends = False
    stream: IO[bytes]
    bytes_written, write_back_at = 0, WRITE_BACK_BYTES

    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        self.flow, self.component, self.name = flow, component, name
        self.path = os.path.realpath(name)
        self.direct = is_stream(name)

    def start(self, preamble: bytes, line_end: bytes) -> None:
        """Open the file. `preamble` is what a new one begins with."""
        with self.blamed():
            if self.direct:
                self.stream = open_stream(self.name)
                self.flow.cleanup.callback(self.close)
                self.write(preamble)
            else:
                self.check_target()
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
                self.open_work_file(preamble, line_end)
                self.flow.files.append(self)
                self.flow.publish = partial(publish_flow, self.flow)

    def check_target(self) -> None:
        problem = ""
        if not self.name:
            problem = "is no file name"
        elif self.name.endswith(os.sep) or os.path.isdir(self.path):
            problem = "is a folder, not a file"
        elif os.path.exists(self.path) and not os.access(self.path, os.W_OK):
            problem = "is read-only"
        for other in self.flow.files:
            if other.path == self.path and not (other.appends and self.appends):
                problem = f"is also written by {other.component}, in the same flow"
        if problem:
            raise JobFailure(f"{self.name!r} {problem}", self.component)

    def open_work_file(self, preamble: bytes, line_end: bytes) -> None:
        self.create_work_file()
        self.write(preamble)

    def create_work_file(self) -> None:
        """It is locked while in use, so one that a killed run left can be replaced."""
        slot = 0
        while True:
            self.work_path = self.beside(str(slot))
            try:
                self.stream = create_like(self.work_path, self.path)
            except FileExistsError:
                slot += not remove_if_abandoned(self.work_path)
                continue
            self.flow.cleanup.callback(self.close)
            fcntl.flock(self.stream, fcntl.LOCK_EX)
            self.work_status = os.fstat(self.stream.fileno())
            if self.work_status.st_nlink:
                break
        self.flow.cleanup.callback(self.discard)

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            if os.path.samestat(self.work_status, os.stat(self.work_path)):
                os.remove(self.work_path)

    def beside(self, tag: str) -> str:
        folder, name = os.path.split(self.path)
        return os.path.join(folder, f".{name[:50]}.{tag}{WORK_SUFFIX}")

    def write(self, data: bytes) -> None:
        with self.blamed():
            if self.direct:
                sys.stdout.flush()  # It may be the same stream.
            self.stream.write(data)
            if self.direct:
                self.stream.flush()
        self.bytes_written += len(data)
        if self.bytes_written > self.write_back_at:
            self.start_write_back()

    def start_write_back(self) -> None:
        """This advice has Linux start on the latest part, so the last sync is short."""
        start = self.write_back_at - WRITE_BACK_BYTES
        self.write_back_at = self.bytes_written + WRITE_BACK_BYTES
        with suppress(OSError, AttributeError):
            os.posix_fadvise(self.stream.fileno(), start, 0, os.POSIX_FADV_DONTNEED)

    def attempt(self, step: Callable[[], None]) -> None:
        with self.blamed():
            step()

    def prepare(self) -> None:
        sync_file(self.stream)

    def commit(self) -> None:
        os.replace(self.work_path, self.path)

    def release(self) -> None:
        sync_folder(self.path)

    def close(self) -> None:
        with suppress(OSError):  # Only unflushed after a failure, already reported.
            self.stream.close()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot write {self.name}: {error.strerror}"
            raise JobFailure(message, self.component) from error


def publish_flow(flow: FlowScope) -> None:
    # Appends go first, as they can be undone. One order of locking for all flows
    # means that none waits for another in a circle.
    files = sorted(flow.files, key=lambda file: (not file.appends, file.path))
    (flow.run.journal.publish if flow.run.journal else publish_files)(
        files, flow.commits
    )


def publish_files(files: list[Any], commits: Iterable[Callable[[], None]] = ()) -> None:
    for file in files:
        file.attempt(file.prepare)
    for commit in commits:
        commit()
    for file in files:
        file.attempt(file.commit)
    for file in files:
        file.attempt(file.release)


def standard_descriptor(name: str) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.stat(name), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(name: str) -> bool:
    special = os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name))
    return special or standard_descriptor(name) is not None


def open_stream(name: str) -> IO[bytes]:
    descriptor = standard_descriptor(name)
    return open(name if descriptor is None else os.dup(descriptor), "wb")


def create_like(path: str, model: str) -> IO[bytes]:
    """A new file with the permissions and owner of `model`, if that exists."""
    if not os.path.exists(model):
        return open(path, "x+b")
    old = os.stat(model)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    for owner in (-1, old.st_uid):  # Only root may give a file away.
        with suppress(OSError):
            os.fchown(descriptor, owner, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    return open(descriptor, "r+b")


def remove_if_abandoned(path: str) -> bool:
    with suppress(OSError), open(path, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
            os.remove(path)
            return True
    return False


def sync_file(stream: IO[bytes]) -> None:
    stream.flush()
    os.fsync(stream.fileno())


def sync_folder(path: str) -> None:
    with suppress(OSError):  # Not every file system can sync a folder.
        descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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


class ScratchFile:
    """It only grows, so a fork may go on reading what it had."""

    def __init__(self, flow: FlowScope) -> None:
        from tempfile import TemporaryFile

        self.file, self.size = TemporaryFile(), 0  # noqa: SIM115
        flow.cleanup.callback(self.close)
        # A fork shares the file's position, which pread does not use.
        has_pread = hasattr(os, "pread")
        self.read_at = (
            partial(os.pread, self.file.fileno()) if has_pread else self.sought
        )

    def sought(self, size: int, start: int) -> bytes:
        self.file.seek(start)
        return self.file.read(size)

    def append(self, data: bytes) -> int:
        start = self.file.seek(self.size)
        self.size += self.file.write(data)
        self.file.flush()
        return start

    def close(self) -> None:
        with suppress(OSError):  # Closing tries a failed write again.
            self.file.close()


ENTRY_OVERHEAD = 110  # Bytes, for a place in a hash table and a key while sorting.
REVIEW_BYTES = 32 << 20


def deep_size(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value
    is_nested = isinstance(value, (tuple, list, dict))
    return sys.getsizeof(value) + (sum(map(deep_size, parts)) if is_nested else 0)


class RowHolder:
    """Weighs a few of its new entries after each batch, so that a row costs no more."""

    spills_cheaply = False

    def __init__(self, flow: FlowScope, component: str) -> None:
        self.flow, self.component = flow, component
        self.weight = self.weighed = self.budget = self.next_review = 0
        self.most_moved = 0  # To disk, at one time.
        self.can_spill = True
        flow.holders.append(self)
        flow.flushers.append(self.weigh)
        flow.cleanup.callback(self.release)

    def sampled(self, size: int) -> Iterable[Any]:
        raise NotImplementedError

    def spill(self) -> None:
        raise NotImplementedError

    def entry_count(self: Any) -> int:
        return len(self)

    def release(self: Any) -> None:
        self.clear()
        self.weight = self.weighed = 0

    def weigh(self) -> None:
        if not (fresh := self.entry_count() - self.weighed):
            return
        sizes = list(map(deep_size, self.sampled(1 + fresh // 300)))
        self.weight += fresh * (sum(sizes) // len(sizes) + ENTRY_OVERHEAD)
        self.weighed += fresh
        self.keep_to_budget()

    def keep_to_budget(self) -> None:
        holders = self.flow.holders
        held = sum(it.weight for it in holders)
        if held >= self.next_review:  # Other flows and programs take memory too.
            self.budget = memory_budget(self.flow.run, held)
            self.next_review = held + REVIEW_BYTES
        if held > self.budget:
            # What cannot move may fill the budget; the rest still need some room.
            least = self.budget // (4 * len(holders))
            if able := [it for it in holders if it.can_spill and it.weight > least]:
                max(able, key=lambda it: (it.spills_cheaply, it.weight)).move_to_disk()

    def move_to_disk(self) -> None:
        self.flow.run.log("debug", "moving rows to a temporary file", self.component)
        try:
            self.spill()
        except Exception as error:
            raise self.disk_failure(error) from error
        self.most_moved = max(self.most_moved, self.weight)
        self.release()
        self.next_review = 0

    def disk_failure(self, error: Exception) -> JobFailure:
        return JobFailure(
            f"cannot keep rows in a temporary file ({explain(error)}); free some disk "
            "space, set TMPDIR to another folder, or raise --memory",
            self.component,
        )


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


def parse_decimal(text: str) -> Decimal:
    return fit_any_scale(decimal_as_written(text))


def decimal_as_written(text: str) -> Decimal:
    if is_simple_number(text):
        return Decimal(text)
    number = text.strip()
    if len(number) > 200 or not re.fullmatch(NUMBER, number):
        raise not_a_number(text, "a decimal")
    value = Decimal(number)
    if value and value.adjusted() >= 38:
        raise BadValue(f"{text!r} is too large for a decimal")
    return value


def decimal_text(value: Decimal) -> str:
    return format(value if value else value.copy_abs(), "f")


class DecimalType(ValueType):
    """`decimal`, which keeps each value's scale as written."""

    name = "decimal"
    numeric = True

    def parse(self, text: str) -> Decimal:
        return parse_decimal(text)

    def parse_plain(self, texts: Sequence[str]) -> list[Decimal] | None:
        return (
            list(map(HALF_UP.create_decimal, texts))
            if self.shapes_parse(texts)
            else None
        )

    def shapes_parse(self, texts: Sequence[str]) -> bool:
        """If a shape is valid with all nines, it is valid with any digits."""
        shape = digit_shape(lined(texts))
        if shape.translate(None, b"9.") != b"\n" * (len(texts) + 1):
            return False
        try:
            return all(map(self.parse, set(shape[1:-1].decode().split("\n"))))
        except BadValue:
            return False

    def text(self, value: Decimal) -> str:
        return decimal_text(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        write = str if self.optional else HALF_UP.to_sci_string
        texts = list(map(write, values))
        joined = "\n".join(texts)
        if "E" in joined or ("-" in joined and re.search(r"(?m)-[0.]+$", joined)):
            return super().texts(values)
        return joined.replace("None", "").split("\n") if "N" in joined else texts

    def admits(self, value: Any) -> bool:
        return isinstance(value, (Decimal, int, float)) and not isinstance(value, bool)

    def fit(self, value: Any) -> Decimal:
        return fit_any_scale(Decimal(str(value)))


class ScaledDecimalType(DecimalType):
    def __init__(self, precision: int, scale: int, optional: bool = False) -> None:
        super().__init__(optional)
        self.precision, self.scale = precision, scale
        self.name = f"decimal({precision}, {scale})"

    def parse(self, text: str) -> Decimal:
        value = decimal_as_written(text)
        scaled = HALF_UP.quantize(value, LAST_PLACE[self.scale])
        if scaled != value:
            raise BadValue(f"{text!r} has more places than {self.name} holds")
        fits = scaled.adjusted() < self.precision - self.scale
        return scaled if fits else fit_decimal(value, self.precision, self.scale)

    def parse_plain(self, texts: Sequence[str]) -> list[Decimal] | None:
        if self.have_full_scale(lined(texts), len(texts)):
            return list(map(HALF_UP.create_decimal, texts))
        if not self.shapes_parse(texts):
            return None
        last_place = repeat(LAST_PLACE[self.scale])
        return list(
            map(HALF_UP.quantize, map(HALF_UP.create_decimal, texts), last_place)
        )

    def are_written(self, texts: Sequence[str]) -> bool:
        lines = lined(texts)
        return self.have_full_scale(lines, len(texts)) and not has_odd_start(lines)

    def have_full_scale(self, lines: str, count: int) -> bool:
        shape = digit_shape(lines)
        return (
            self.scale > 0
            and shape.translate(None, b"9") == b"\n" + b".\n" * count
            and shape.count(b"9." + b"9" * self.scale + b"\n") == count
            and b"9" * (self.precision - self.scale + 1) + b"." not in shape
        )

    def fit(self, value: Any) -> Decimal:
        number = Decimal(str(value))
        if not number.is_finite():
            raise BadValue(f"{value} is not of type {self.name}")
        return fit_decimal(number, self.precision, self.scale)


def check_encoding(component: str, encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise JobFailure(f"unknown encoding {encoding!r}", component) from None


def quoted_fields(texts: Sequence[str], mark: str) -> Sequence[str]:
    joined = "".join(texts)
    if not any(special in joined for special in (mark, '"', "\n", "\r")):
        return texts
    return [
        (
            '"' + text.replace('"', '""') + '"'
            if mark in text or '"' in text or "\n" in text or "\r" in text
            else text
        )
        for text in texts
    ]


class DelimitedWriter:
    """Gathers rows by `add`, and formats them a batch at a time, column by column."""

    ready: Collection[str] = ()  # The columns that come with their quotes.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        header: bool = True,
        separator: str = ",",
        encoding: str = "utf-8",
        quoting: str = "needed",
        opener: Callable[..., OutputFile] = OutputFile,
    ) -> None:
        check_encoding(component, encoding)
        self.component, self.columns, self.separator = component, columns, separator
        self.encoding, self.encoder = encoding, codecs.getincrementalencoder(encoding)()
        self.field_count = len(columns)
        self.spelt = {k: it for k, it in columns.items() if it.name != "str"}
        self.quotes = quoting != "raw"
        self.cells: list[Any] = []
        self.add, self.row_count = self.cells.extend, 0
        flow.run.globalMap[f"{component}_FILE_NAME"] = file
        self.file = opener(flow, component, file)
        preamble = self.encode(self.quoted_lines(list(columns)) if header else "")
        self.file.start(preamble, self.encode("\n"))
        flow.flushers.append(self.flush)
        flow.counters[component] = lambda: self.row_count

    def flush(self) -> None:
        if cells := self.cells:
            rows = len(cells) // len(self.columns)
            self.file.write(self.encoded_rows(cells))
            self.row_count += rows
            cells.clear()

    def encoded_rows(self, cells: list[Any]) -> bytes:
        """Their lines, as the file holds them. It may change the cells."""
        self.spell(cells, self.spelt)
        try:
            text = self.lines(cells)
        except TypeError:  # A text is None. From now on, look for them beforehand.
            rest = {k: it for k, it in self.columns.items() if k not in self.spelt}
            self.spell(cells, rest)
            self.spelt |= {k: it for k, it in self.columns.items() if it.optional}
            text = self.lines(cells)
        rows = len(cells) // len(self.columns)
        if self.quotes and (
            '"' in text
            or "\r" in text
            or text.count(self.separator) + text.count("\n") != rows * self.field_count
            or (self.field_count == 1 and not all(cells))
        ):
            text = self.quoted_lines(cells)
        return self.encode(text)

    def spell(self, cells: list[Any], columns: dict[str, ValueType]) -> None:
        width = len(self.columns)
        for index, name in enumerate(self.columns):
            if name in columns:
                try:
                    cells[index::width] = columns[name].texts(cells[index::width])
                except BadValue as error:
                    raise JobFailure(f"{name}: {error}", self.component) from None

    def lines(self, cells: list[str]) -> str:
        parts, stride = [self.separator] * (2 * len(cells)), 2 * len(self.columns)
        parts[::2] = cells
        parts[stride - 1 :: stride] = ["\n"] * (len(parts) // stride)
        return "".join(parts)

    def quoted_lines(self, cells: list[str]) -> str:
        width = len(self.columns)
        for index, name in enumerate(self.columns):
            if self.quotes and name not in self.ready:
                cells[index::width] = quoted_fields(cells[index::width], self.separator)
        if self.quotes and self.field_count == 1:  # An empty line would be no row.
            cells = [cell or '""' for cell in cells]
        return self.lines(cells)

    def encode(self, text: str) -> bytes:
        try:
            return self.encoder.encode(text)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            message = f"{character!r} cannot be written in the encoding {self.encoding}"
            raise JobFailure(f"{self.file.name}: {message}", self.component) from None


# A place is 30 bits from the key's hash, then 34 for the entry's start, in 16 bytes.
HASH_BUCKETS = 1_073_741_789  # A prime.
STARTS = 1 << 34
PLACES_OF_A_PAGE = 64
MARK_BYTES = 1 << 24
MARKS = [1 << (at & 7) | 1 << (at >> 3) for at in range(64)]
FIRST_READ_BYTES = 256  # Of an entry whose size is not yet known.


def framed(entries: Iterable[bytes]) -> list[bytes]:
    """Each after four bytes that give its size in units of 16, and padded to that."""
    return [
        (units := (4 + len(it) + 15) // 16).to_bytes(4, "big")
        + it.ljust(16 * units - 4)
        for it in entries
    ]


class SortedPlaces:
    """In a file. Only the first place of each page is in memory."""

    def __init__(self, flow: FlowScope, batches: Iterable[list[int]]) -> None:
        from array import array

        self.file, self.firsts, self.count = ScratchFile(flow), array("Q"), 0
        for places in batches:
            self.firsts.extend(
                places[-self.count % PLACES_OF_A_PAGE :: PLACES_OF_A_PAGE]
            )
            self.file.append(array("Q", places).tobytes())
            self.count += len(places)

    def between(self, low: int, high: int) -> Any:
        firsts, size = self.firsts, 8 * PLACES_OF_A_PAGE
        page = (bisect(firsts, low) or 1) - 1
        end = page + 1
        if end < len(firsts) and firsts[end] < high:
            end = bisect_left(firsts, high, end)
        pages = self.file.read_at((end - page) * size, page * size)
        places = memoryview(pages).cast("Q")
        start = bisect_left(places, low)
        return places[start : bisect_left(places, high, start)]


class DiskIndex:
    """Finds by Python's own hash and ==, so keys meet just as they do in a dict."""

    def __init__(self, holder: RowHolder) -> None:
        import pickle
        from array import array

        self.holder, self.flow, self.pickle = holder, holder.flow, pickle
        self.entries = ScratchFile(self.flow)
        self.batch_ends = array("Q")  # As objects, they would pin freed memory.
        # Newest first; each is larger than the last.
        self.runs: list[SortedPlaces] = []
        self.searches_to_merge = 0
        # Each stored key sets two bits, so that most new keys need no search.
        self.marks = bytearray(MARK_BYTES)
        self.flow.cleanup.callback(self.marks.clear)

    def store_entries(self, entries: Iterator[tuple[Any, Any]]) -> None:
        places, marks = [], self.marks
        while batch := list(islice(entries, BATCH_ROWS)):
            try:  # It is faster than pickle, but takes no dates or decimals.
                packed = framed(map(marshal.dumps, batch, repeat(2)))
            except ValueError:
                packed = framed(map(self.pickle.dumps, batch))
            first = self.entries.append(b"".join(packed))
            self.batch_ends.append(self.entries.size)
            if self.entries.size > 16 * STARTS:
                raise ValueError("they take more than 256 GB")
            for (key, _), start in zip(
                batch, accumulate(map(len, packed), initial=first)
            ):
                bucket = hash(key) % HASH_BUCKETS
                marks[bucket % MARK_BYTES] |= MARKS[bucket >> 24]
                places.append(bucket << 34 | start >> 4)
        if places:
            places.sort()
            self.runs.insert(0, SortedPlaces(self.flow, [places]))
            # Runs of about one size are merged, so they stay few and each is seldom copied.
            sizes = [it.count for it in self.runs]
            near = [
                at for at, size in enumerate(sizes) if size <= 1.5 * sum(sizes[:at])
            ]
            self.merge_newest(1 + max(near, default=0))
            self.searches_to_merge += len(places) // 8

    def merge_newest(self, count: int) -> None:
        if len(runs := self.runs[:count]) < 2:
            return
        lows = sorted(chain.from_iterable(it.firsts[::256] for it in runs))
        batches = (
            sorted(chain.from_iterable(it.between(low, high) for it in runs))
            for low, high in zip(lows, [*lows[1:], 1 << 64])
        )
        self.runs[:count] = [SortedPlaces(self.flow, batches)]
        for run in runs:
            run.file.close()
            del run.firsts[:]

    def ready_for_forks(self) -> list[int]:
        """After this, reading changes no file. It gives the files' descriptors."""
        if self.holder.weight:
            self.holder.move_to_disk()
        try:
            self.merge_newest(len(self.runs))
        except OSError as error:
            raise self.holder.disk_failure(error) from error
        files = [self.entries, *(it.file for it in self.runs)]
        return [it.file.fileno() for it in files]

    def entry_at(self, start: int) -> Any:
        data = self.entries.read_at(FIRST_READ_BYTES, start)
        if (size := 16 * int.from_bytes(data[:4], "big")) > FIRST_READ_BYTES:
            data = self.entries.read_at(size, start)
        return (self.pickle.loads if data[4] == 128 else marshal.loads)(data[4:])

    def entries_of(self, key: Any, wants_all: bool = False) -> list[Any]:
        """The newest key and value that are stored for it, or all from the newest."""
        bucket = hash(key) % HASH_BUCKETS
        mark = MARKS[bucket >> 24]
        if self.marks[bucket % MARK_BYTES] & mark != mark:
            return []
        low, found = bucket << 34, []
        try:
            self.searches_to_merge -= 1
            if self.searches_to_merge < 0:  # By now it would have paid for itself.
                self.merge_newest(len(self.runs))
                self.searches_to_merge = sum(it.count for it in self.runs) // 8
            for run in self.runs:
                for place in run.between(low, low + STARTS)[::-1]:
                    entry = self.entry_at(place - low << 4)
                    if entry[0] == key:
                        found.append(entry)
                        if not wants_all:
                            return found
        except OSError as error:
            raise self.holder.disk_failure(error) from error
        return found

    def all_entries(self) -> Iterator[Any]:
        for start, end in zip([0, *self.batch_ends], self.batch_ends):
            try:
                data, at = self.entries.read_at(end - start, start), 0
            except OSError as error:
                raise self.holder.disk_failure(error) from error
            loads = self.pickle.loads if data[4] == 128 else marshal.loads
            while at < len(data):
                size = 16 * int.from_bytes(data[at : at + 4], "big")
                yield loads(data[at + 4 : at + size])
                at += size


class RunHolder(RowHolder):
    """A run is a list of batches in order: each as bytes, or as its place on disk."""

    spills_cheaply = True

    def __init__(self, flow: FlowScope, component: str) -> None:
        super().__init__(flow, component)
        self.sorted_runs: list[list[Any]] = []
        self.file: Any = None

    def packed(self, rows: Any) -> Iterable[bytes]:
        raise NotImplementedError

    def merged(self, runs: list[list[Any]]) -> Iterator[Any]:
        raise NotImplementedError

    def stored(self, batch: bytes) -> tuple[int, int]:
        self.file = self.file or ScratchFile(self.flow)
        return len(batch), self.file.append(batch)

    def loaded(self, batch: Any) -> Any:
        return batch if isinstance(batch, bytes) else self.file.read_at(*batch)

    def all_merged(self, at_once: int) -> Iterator[Any]:
        runs = self.sorted_runs
        try:
            while len(runs) > at_once:
                starts = range(0, len(runs), at_once)
                runs = [self.one_run(runs[at : at + at_once]) for at in starts]
            yield from self.merged(runs)
        except OSError as error:
            raise self.disk_failure(error) from error
        self.sorted_runs.clear()
        if self.file:
            self.file.close()

    def one_run(self, runs: list[list[Any]]) -> list[Any]:
        run: list[Any] = []
        for rows in self.merged(runs):
            self.flow.run.check_stop()
            run += map(self.stored, self.packed(rows))
        return run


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

    def rows_and_rejects(self, *names: str) -> Iterator[tuple[Any, Any]]:
        """In the input's order: some good rows, then the bad row that follows them."""
        return self.runs(names, True)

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


UPDATE_BITS = 67_108_859  # A prime.


class KeyedHolder(RowHolder):
    disk: Any = None  # A DiskIndex, once it has spilled.

    def spilled_class(self) -> Any:
        return type(self)

    def spill(self) -> None:
        if not self.disk:
            self.disk, self.__class__ = DiskIndex(self), self.spilled_class()
        self.disk.store_entries(iter(self.held_entries()))

    def held_entries(self: Any) -> Any:
        return self.items()


class HeldByKey(KeyedHolder, dict):  # type: ignore[type-arg]

    def sampled(self, size: int) -> Iterable[Any]:
        return islice(reversed(dict.items(self)), size)


class LookupRows(HeldByKey):
    """One row for each key."""

    def spilled_class(self) -> Any:
        return SpilledLookup


class SpilledLookup(LookupRows):
    def __contains__(self, key: object) -> bool:
        return dict.__contains__(self, key) or bool(self.disk.entries_of(key))

    def setdefault(self, key: Any, value: Any = None) -> None:
        if key not in self:
            self[key] = value

    def get(self, key: Any, default: Any = None) -> Any:
        if dict.__contains__(self, key):
            return self[key]
        found = self.disk.entries_of(key)
        return found[0][1] if found else default


class GroupFigures(HeldByKey):
    """A group comes back from disk for its next row, so its sums keep their order."""

    def __init__(
        self, flow: FlowScope, component: str, blank: Callable[[], list[Any]]
    ) -> None:
        super().__init__(flow, component)
        self.blank = blank
        self.recalled: set[Any] = set()
        self.updated = bytearray()  # A bit for the hash of each group that came back.

    def __missing__(self, key: Any) -> Any:
        if self.disk and (found := self.disk.entries_of(key)):
            figures = found[0][1][1]
            self.recalled.add(key)
        else:
            figures = self.blank()
        self[key] = figures
        return figures

    def held_entries(self) -> Any:
        """Each with whether it brings an earlier entry up to date."""
        recalled, self.recalled = self.recalled, set()
        if recalled and not self.updated:
            self.updated = bytearray(UPDATE_BITS // 8 + 1)
        for key in recalled:
            byte, bit = divmod(hash(key) % UPDATE_BITS, 8)
            self.updated[byte] |= 1 << bit
        return zip(self, zip(map(recalled.__contains__, self), self.values()))

    def first_seen(self) -> Iterator[Any]:
        """Each key and its figures, once."""
        self.can_spill = False
        if self.disk:
            self.move_to_disk()
        yield from self.groups_on_disk() if self.disk else self.items()
        self.release()

    def groups_on_disk(self) -> Iterator[Any]:
        for key, (is_update, figures) in self.disk.all_entries():
            if is_update:
                continue
            byte, bit = divmod(hash(key) % UPDATE_BITS, 8)
            is_stale = self.updated and self.updated[byte] >> bit & 1
            yield key, self.disk.entries_of(key)[0][1][1] if is_stale else figures


MERGED_RUNS = 50  # At once. More take another pass.


class SortKey:
    """One position in a row. None is the smallest value, and `by` keeps the order."""

    def __init__(
        self,
        position: int,
        descending: bool = False,
        optional: bool = False,
        by: Callable[[Any], Any] | None = None,
    ) -> None:
        self.position, self.descending = position, descending
        self.optional, self.by = optional, by

    def sort(self, rows: list[Any]) -> None:
        position, by = self.position, self.by
        empty = [row for row in rows if row[position] is None] if self.optional else []
        if empty:
            rows[:] = [row for row in rows if row[position] is not None]
        if by:
            rows.sort(key=lambda row: by(row[position]), reverse=self.descending)
        else:
            rows.sort(key=itemgetter(position), reverse=self.descending)
        at = len(rows) if self.descending else 0
        rows[at:at] = empty


class SortBound:
    """Is less than the rows that sort after its own, and than ties if `leads`."""

    def __init__(self, keys: Iterable[SortKey], row: Any, leads: bool) -> None:
        self.keys, self.row, self.leads = keys, row, leads

    def __lt__(self, row: Any) -> bool:
        for key in self.keys:
            own, other = self.row[key.position], row[key.position]
            if own != other:
                is_less = own is None or (other is not None and own < other)
                return is_less != key.descending
        return self.leads


class SortedRows(RunHolder):
    """Takes rows, then gives them once. Those with equal keys keep their order."""

    def __init__(
        self, flow: FlowScope, component: str, *keys: SortKey, spills: bool = True
    ) -> None:
        super().__init__(flow, component)
        self.keys, self.can_spill = keys, spills
        self.rows: list[Any] = []
        self.add, self.clear = self.rows.append, self.rows.clear
        self.batch_rows = BATCH_ROWS

    def __len__(self) -> int:
        return len(self.rows)

    def sampled(self, size: int) -> Iterable[Any]:
        return self.rows[-size:]

    def in_order(self, rows: list[Any]) -> list[Any]:
        for key in reversed(self.keys):
            key.sort(rows)
        return rows

    def spill(self) -> None:
        if self.weight:
            # A merge holds up to two batches of each run: a quarter of the budget.
            fitting = self.budget // (8 * MERGED_RUNS) * self.weighed // self.weight
            self.batch_rows = min(fitting + 1, self.batch_rows)
        if run := list(map(self.stored, self.packed(self.in_order(self.rows)))):
            self.sorted_runs.append(run)

    def packed(self, rows: Any) -> Iterator[bytes]:
        import pickle

        for at in range(0, len(rows), self.batch_rows):
            batch = rows[at : at + self.batch_rows]
            # Columns pickle faster than rows.
            yield pickle.dumps((len(batch), list(zip(*batch))))

    def merged(self, runs: list[list[Any]]) -> Iterator[list[Any]]:
        """Each round sorts the loaded rows that no row still on disk can precede."""
        import pickle

        heads: list[tuple[list[Any], list[Any]]] = [([], it[::-1]) for it in runs]
        while heads := [it for it in heads if any(it)]:
            last, limiting = None, 0
            for at, (rows, batches) in enumerate(heads):
                if batches and len(rows) < self.batch_rows:
                    height, columns = pickle.loads(self.loaded(batches.pop()))
                    rows.extend(zip(*columns) if columns else [()] * height)
                if last is None or SortBound(self.keys, rows[-1], False) < last:
                    last, limiting = rows[-1], at
            ready = []
            for at, (rows, _) in enumerate(heads):
                bound: Any = SortBound(self.keys, last, at > limiting)
                end = len(rows) if at == limiting else bisect(rows, bound)
                ready += rows[:end]
                del rows[:end]
            yield self.in_order(ready)

    def pieces(self) -> Iterator[list[Any]]:
        self.can_spill = False
        if self.sorted_runs:
            self.move_to_disk()
            yield from self.all_merged(MERGED_RUNS)
        else:
            yield self.in_order(self.rows)
            self.release()

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.pieces())


class ParsedLines:
    """Stands for a block's fields, which it cuts only if a row has to be shown."""

    def __init__(self, parsed: dict[str, Any], cut: Callable[[], Block]) -> None:
        self.parsed, self.cut = parsed, cut

    def __iter__(self) -> Iterator[Sequence[Any]]:
        return iter(self.cut()[0])


def parsed_block(
    file: Any, split: Callable[[str], Block], text: str, rows: int, values: Any
) -> Block:
    """Each line of the text is one of the rows."""
    first = file.lines_read + 1
    file.lines_read += rows
    fields: Any = ParsedLines(values, lambda: split(text))
    return fields, range(first, first + rows), []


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


PIECE_BYTES = 1 << 20
FEWEST_PIECES = 4


class FileRange(io.RawIOBase):
    """It keeps its own position, as a fork shares the descriptor's."""

    def __init__(self, descriptor: int, start: int, end: int) -> None:
        self.descriptor, self.position, self.end = descriptor, start, end
        vars(self)["readable"] = lambda: True  # No linked code names such a method.

    def read(self, size: int = -1) -> bytes:
        left = self.end - self.position
        size = left if size < 0 else min(size, left)
        data = os.pread(self.descriptor, size, self.position)
        self.position += len(data)
        return data


class FilePieces:
    """The cuts depend on the file alone, so blocks are the same in any process."""

    def __init__(self, descriptor: int, cuts: list[int], encoding: str) -> None:
        self.descriptor, self.cuts, self.encoding = descriptor, cuts, encoding
        self.count = len(cuts) - 1
        self.index = -1  # The last piece that was begun.
        self.text: Any = io.StringIO()

    def forget_claims(self) -> None:
        os.lseek(self.descriptor, self.index + 1, os.SEEK_SET)

    def claim(self) -> int:
        """The first piece that no process has claimed; it may be past the last.

        Forks share the descriptor's position, which nothing else uses, so it counts.
        """
        return os.lseek(self.descriptor, 1, os.SEEK_CUR) - 1

    def piece(self, index: int) -> Any:
        return FileRange(self.descriptor, *self.cuts[index : index + 2])

    def begin_piece(self, index: int) -> None:
        self.index = index
        self.text = io.TextIOWrapper(self.piece(index), self.encoding, newline="")

    def block_of_piece(self, width: int) -> str:
        return str(self.text.read(block_size(width)) + self.text.readline())

    def readline(self, _: int) -> str:
        """For a quoted field, which may run on into the next piece."""
        if not (line := self.text.readline()) and self.index + 1 < self.count:
            self.begin_piece(self.index + 1)
            line = self.text.readline()
        return str(line)

    def lines_in(self, index: int) -> int:
        data: bytes = self.piece(index).read()
        lone_returns = b"\r" in data and data.count(b"\r") - data.count(b"\r\n")
        return data.count(b"\n") + lone_returns


def cut_into_pieces(file: Any, widest: int) -> FilePieces | None:
    """What a `DelimitedFile` has left to read, if that is large and can be cut.

    A piece is up to `widest` times the usual size. The last are small, so that all
    processes finish together.
    """
    if type(file.stream) is not io.TextIOWrapper or getattr(file, "room", None):
        return None
    descriptor = file.stream.fileno()
    size = os.fstat(descriptor).st_size
    if size < FEWEST_PIECES * PIECE_BYTES or not has_plain_lines(file.encoding):
        return None
    cuts = [file.stream.tell()]
    if cuts[0] > size:  # It is no offset while the decoder holds a character back.
        return None
    while (left := size - cuts[-1]) > PIECE_BYTES * 3 // 2:
        start = cuts[-1] + max(min(left // 8, widest * PIECE_BYTES), PIECE_BYTES)
        end = os.pread(descriptor, 4096, start).find(b"\n")
        if end < 0:
            end = os.pread(descriptor, PIECE_BYTES // 4, start).find(b"\n")
        if end < 0:
            return None
        cuts.append(start + end + 1)
    encoding = codecs.lookup(file.encoding).name.removesuffix("-sig")
    return FilePieces(descriptor, [*cuts, size], encoding)


def has_plain_lines(encoding: str) -> bool:
    """Whether byte 10 always ends a line, and no state outlasts it."""
    names = r"utf-8(-sig)?|ascii|iso8859-\d+|cp125\d"
    return bool(re.fullmatch(names, codecs.lookup(encoding).name))


ALL_PIPES_BYTES = 8 << 20
SET_PIPE_SIZE = 1031  # Linux's number, which Python 3.9 has no name for.


class ForkedLoop:
    """The job's process and its forks claim pieces as they become free.

    A fork only sends back what it makes of a piece. At anything else, such as an
    error or a cut inside quotes, it ends, and the job's process does that piece.
    """

    claims_ahead = 1  # The pieces that the job's process keeps for itself.
    fork_size = 0  # The memory that a fork adds, in units of PIECE_BYTES.

    def __init__(self, pieces: FilePieces, reader: Any) -> None:
        self.pieces, self.reader = pieces, reader
        self.flow, self.file = reader.flow, reader.file
        self.claimed: list[int] = []
        self.forks: dict[int, tuple[int, Any]] = {}  # By the piece each sends next.

    def begin_in_fork(self, outbox: Outbox) -> None:
        raise NotImplementedError

    def piece_in_fork(self, index: int) -> Iterator[Block]:
        """It leaves its result in `outcome`."""
        raise NotImplementedError

    def blocks_of_piece(self, index: int) -> Iterator[Block]:
        """In the job's process, which first calls `take_piece`."""
        raise NotImplementedError

    def take_outcome(self, outcome: Any) -> bool:
        """Whether it is of use. If not, the fork is ended."""
        raise NotImplementedError

    def successor(self) -> ForkedLoop | None:
        """Another way to share the rest, once this one no longer pays."""

    def forks_wanted(self) -> int:
        return self.processes - 1 - len(self.forks)

    def shared_descriptors(self) -> list[int]:
        """Of other files that forks read."""
        return []

    def blocks(self) -> Iterator[Block]:
        self.file.stream = self.pieces
        if text := self.file.ahead.read():
            yield self.file.split(text)
        yield from self.later_blocks()

    def later_blocks(self) -> Iterator[Block]:
        pieces = self.pieces
        self.flow.cleanup.callback(self.end_forks, pieces.count)
        yield from map(self.file.split, self.texts_of_piece())
        self.flow.flush()  # Or a fork would repeat rows of a union's earlier input.
        pieces.forget_claims()
        self.shared_descriptors()  # That may free memory.
        self.processes = self.process_count()
        spare_forks = self.processes + pieces.count // 3
        while (index := pieces.index + 1) < pieces.count:
            if successor := self.successor():
                self.end_forks(pieces.count)
                yield from successor.later_blocks()
                return
            self.end_forks(index)
            self.claim_from(index, 1)
            for _ in range(min(self.forks_wanted(), spare_forks)):
                can_fork = self.process_count() > 1  # The process may have grown.
                if can_fork and (later := pieces.claim()) < pieces.count:
                    spare_forks -= 1
                    if (link := self.fork_for(later)) is not None:
                        yield from self.serve_pieces(later, Outbox(link))
            self.claim_from(index, self.claims_ahead)
            yield from self.blocks_of_piece(index)
        self.end_forks(pieces.count)

    def claim_from(self, index: int, number: int) -> None:
        self.claimed = [it for it in self.claimed if it >= index]
        while len(self.claimed) < number:
            if (claimed := self.pieces.claim()) >= index:
                self.claimed.append(claimed)

    def texts_of_piece(self, index: int | None = None) -> Iterator[str]:
        """With no index, of what is left of the current one."""
        if index is not None:
            self.pieces.begin_piece(index)
        while True:
            with self.file.blamed():
                text = self.pieces.block_of_piece(len(self.reader.columns))
            if not text:
                return
            yield text

    def process_count(self) -> int:
        """One, unless a fork is safe and copies of the process fit the budget."""
        run, status = self.flow.run, ""
        with suppress(OSError), open("/proc/self/status", encoding="latin-1") as file:
            status = file.read()
        alone = re.search(r"(?s)\nRssAnon:\s+(\d+).*\nThreads:\s+1\n", status)
        if not alone or __name__ != "__main__":
            return 1
        own, holders = 1024 * int(alone[1]), self.flow.holders
        # Python keeps much of the memory that it frees, but no fork will copy that.
        freed = max((it.most_moved - it.weight for it in holders), default=0)
        own -= min(max(freed, 0), own * 3 // 4)
        copies = memory_budget(run, own) // (own + PIECE_BYTES * (1 + self.fork_size))
        busy = min(self.pieces.count, self.pieces.cuts[-1] // (2 * PIECE_BYTES))
        count = min(worker_count(run), busy, 1 + copies)
        return max(count, 1)

    def fork_for(self, index: int) -> int | None:
        """In the fork, its link to the job's process. There, None."""
        parent = os.getpid()
        sources = [self.pieces.descriptor, *self.shared_descriptors()]
        with signals_blocked(), suppress(OSError):
            taking, giving = os.pipe()
            pipe_size = ALL_PIPES_BYTES // max(self.processes, 8)
            with suppress(OSError):  # So that a piece passes without taking turns.
                fcntl.fcntl(giving, SET_PIPE_SIZE, pipe_size)
            try:
                pid = os.fork()
            except OSError:
                os.close(taking)
                os.close(giving)
                return None
            if pid:
                os.close(giving)
                self.forks[index] = pid, open(taking, "rb")  # noqa: SIM115
                return None
            self.flow.cleanup.callback(end_fork)  # Before any file is discarded.
            try:
                detach_fork(parent, giving, *sources)
            except BaseException:  # noqa: BLE001
                end_fork()
            return giving
        return None

    def serve_pieces(self, index: int, outbox: Outbox) -> Iterator[Block]:
        self.outcome: Any = None
        self.begin_in_fork(outbox)
        while index < self.pieces.count:
            yield from self.piece_in_fork(index)
            if self.pieces.index != index:
                break
            outbox.wait_for_room()
            index = self.pieces.claim()
            outbox.send((self.outcome, index))
        outbox.end_when_sent()

    def take_piece(self, index: int) -> bool:
        if index not in self.forks:
            return False
        import pickle

        try:
            outcome, following = pickle.load(self.forks[index][1])
        except (EOFError, pickle.UnpicklingError):
            return False
        if not self.take_outcome(outcome):
            return False
        with signals_blocked():
            self.forks[following] = self.forks.pop(index)
        return True

    def end_forks(self, before: int) -> None:
        """Those that wait to send an earlier piece; all, when the file is done."""
        for index in list(self.forks):
            if index < before or before == self.pieces.count:
                with signals_blocked(), suppress(OSError):
                    pid, link = self.forks.pop(index)
                    with link:
                        if not os.waitpid(pid, os.WNOHANG)[0]:
                            os.kill(pid, signal.SIGKILL)
                            os.waitpid(pid, 0)


MOST_BYTES_OF_A_PIECE = 8 * PIECE_BYTES  # Of output, which waits in memory.


def split_across_cores(reader: Any, *writers: Any, **options: Any) -> None:
    """Let other processes run the loop that follows, over parts of a large file."""
    sizes = [it.piece_size for it in options.get("merged", ())]
    size = 1 if writers else min(sizes, default=1)  # What a piece writes must fit.
    if pieces := cut_into_pieces(reader.file, size):
        reader.blocks = SplitLoop(pieces, reader, writers, **options).blocks


class MergedParts:
    """What a loop holds, when forks make it in parts: one for each of their pieces."""

    piece_size = 1  # The most, in units of PIECE_BYTES.
    fork_size = 0  # The memory that a fork needs for it, in the same units.

    def begin_in_fork(self) -> None:
        self.take_part()

    def has_room(self) -> bool:
        """In a fork, after each block. If not, the job's process does the piece."""
        raise NotImplementedError

    def better_way(self, rows: int) -> type[ForkedLoop] | None:
        """Asked before each piece, when the flow has moved so many rows."""

    def take_part(self) -> Any:
        raise NotImplementedError

    def opened(self, part: Any) -> Any:
        """The part, ready to merge; or None, if the job's process must do the piece."""
        return part

    def merge_part(self, part: Any) -> None:
        raise NotImplementedError


class SplitLoop(ForkedLoop):
    """Forks run the whole loop, and send back what each piece writes and counts."""

    claims_ahead = 2  # So that the forks are done with the pieces before them.

    def __init__(
        self,
        pieces: FilePieces,
        reader: Any,
        writers: Sequence[Any],
        skipped: Sequence[Any] = (),  # Each is a SkippedRows.
        merged: Sequence[MergedParts] = (),
        sequences: Sequence[Any] = (),  # A GuessedSequences, if any are used.
        counters: Sequence[str] = (),  # Keys of globalMap.
        numbered: bool = False,  # Whether rows' lines show in an output.
    ) -> None:
        super().__init__(pieces, reader)
        self.writers, self.fork_size = writers, sum(it.fork_size for it in merged)
        self.skipped, self.merged, self.sequences = skipped, merged, sequences
        self.numbered = numbered or bool(sequences)
        self.tallies = [(it, "row_count") for it in (reader, *writers, *skipped)]
        self.tallies.append((self.file, "lines_read"))
        self.counters = counters
        self.earlier_rows = sum(it() for it in self.flow.counters.values())

    def process_count(self) -> int:
        if self.skipped and self.flow.run.catchers:  # One may change the context.
            return 1
        are_plain = all(has_plain_lines(it.encoding) for it in self.writers)
        return super().process_count() if are_plain else 1

    def forks_wanted(self) -> int:
        can_guess = all(it.keep_pace(self.file.lines_read) for it in self.sequences)
        return super().forks_wanted() if can_guess else 0

    def shared_descriptors(self) -> list[int]:
        indexes = filter(None, (getattr(it, "disk", None) for it in self.flow.holders))
        return [number for it in indexes for number in it.ready_for_forks()]

    def successor(self) -> ForkedLoop | None:
        rows = self.earlier_rows + self.reader.row_count
        for part in (*self.merged, *self.sequences):
            if kind := part.better_way(rows):
                return kind(self.pieces, self.reader)
        return None

    def begin_in_fork(self, outbox: Outbox) -> None:
        give_up = outbox.end_when_sent

        def keep(at: int, data: bytes) -> None:
            self.written.append((self.counts(), at, data))
            self.room -= len(data)
            if self.room < 0:
                give_up()

        def keep_parts() -> None:
            if not all(it.has_room() for it in self.merged):
                give_up()

        self.flow.flushers = [*(it.flush for it in self.writers), keep_parts]
        for at, writer in enumerate(self.writers):
            writer.open_next = give_up
            if writer.file:
                writer.file.write = partial(keep, at)
        for skipped in self.skipped:
            skipped.warn = give_up
        for merged in self.merged:
            merged.begin_in_fork()

    def piece_in_fork(self, index: int) -> Iterator[Block]:
        passed = range(self.pieces.index + 1, index) if self.numbered else ()
        lines = sum(map(self.pieces.lines_in, passed))
        self.file.lines_read += lines
        for sequences in self.sequences:
            sequences.pass_over(lines)
        before, guess = self.counts(), self.numbers()
        self.written: list[tuple[list[int], int, bytes]] = []
        self.room = MOST_BYTES_OF_A_PIECE
        yield from map(self.file.split, self.texts_of_piece(index))
        found = [it.take_part() for it in self.merged]
        self.outcome = before, guess, self.written, self.counts(), self.numbers(), found

    def blocks_of_piece(self, index: int) -> Iterator[Block]:
        if self.take_piece(index):
            self.pieces.index = index
            self.flow.flush()
        else:
            yield from map(self.file.split, self.texts_of_piece(index))

    def take_outcome(self, outcome: Any) -> bool:
        """Write and count a piece as a fork made it, if it made it right."""
        before, guess, written, after, numbers, found = outcome
        found = [it.opened(part) for it, part in zip(self.merged, found)]
        if guess != self.numbers() or None in found:
            return False
        offsets = [ours - theirs for ours, theirs in zip(self.counts(), before)]
        for counts, at, data in written:
            self.set_counts(counts, offsets)  # They show if the write fails.
            self.writers[at].file.write(data)
        self.set_counts(after, offsets)
        for sequences, positions in zip(self.sequences, numbers):
            sequences.stand_at(positions)
        for merged, part in zip(self.merged, found):
            merged.merge_part(part)
        return True

    def numbers(self) -> list[Any]:
        return [it.standing() for it in self.sequences]

    def counts(self) -> list[int]:
        in_global_map = [self.flow.run.globalMap[key] for key in self.counters]
        return [*starmap(getattr, self.tallies), *in_global_map]

    def set_counts(self, counts: list[int], offsets: list[int]) -> None:
        numbers = map(add, counts, offsets)
        # Not through `vars`, after which Python is slower to find a writer's `add`.
        for (owner, name), number in zip(self.tallies, numbers):
            setattr(owner, name, number)
        self.flow.run.globalMap.update(zip(self.counters, numbers))


def is_sent_quickly(kind: ValueType) -> bool:
    return kind.name in ("str", "int", "float", "bool") or kind.python_type is int


class ParsingLoop(ForkedLoop):
    """For each block in which every line is a good row, a fork sends the needed columns."""

    fork_size = 8

    def __init__(self, pieces: FilePieces, reader: Any) -> None:
        super().__init__(pieces, reader)
        parsers = reader.column_parsers
        # Dates and decimals go as text, for they parse faster than they unpickle.
        self.parsed_late = {
            name: parser
            for name, parser in parsers.items()
            if name in reader.given
            and not (parser.as_text or is_sent_quickly(parser.kind))
        }

    def begin_in_fork(self, outbox: Outbox) -> None:
        for name in self.parsed_late:
            self.reader.column_parsers[name] = ColumnParser(StrType(), True, None, 0)

    def piece_in_fork(self, index: int) -> Iterator[Block]:
        self.outcome = list(map(self.packed, self.texts_of_piece(index)))
        return iter(())

    def packed(self, text: str) -> bytes | None:
        reader, earlier_lines = self.reader, self.file.lines_read
        fields, lines, misshapen = self.file.split(text)
        if misshapen or len(lines) != self.file.lines_read - earlier_lines:
            return None
        values, bad = reader.values_of(fields, lines)
        needed = {name: values[name] for name in reader.given}
        return None if bad else marshal.dumps((len(lines), needed), 2)

    def blocks_of_piece(self, index: int) -> Iterator[Block]:
        sent = self.outcome if self.take_piece(index) else ()
        return map(self.unpacked, self.texts_of_piece(index), chain(sent, repeat(None)))

    def take_outcome(self, outcome: Any) -> bool:
        self.outcome = outcome
        return True

    def unpacked(self, text: str, packed: bytes | None) -> Block:
        if packed:
            rows, values = marshal.loads(packed)
            for name, parser in self.parsed_late.items():
                values[name], faults = parser.parse_column(values[name])
                if faults:
                    break
            else:
                return parsed_block(self.file, self.file.split, text, rows, values)
        block: Block = self.file.split(text)
        return block


class MergedLookup(MergedParts):
    """`match` says which row of a key counts: the "unique", the "first" or the "last"."""

    fork_size = 24

    def __init__(self, lookup: Any, match: str) -> None:
        self.lookup, self.match = lookup, match

    def has_room(self) -> bool:
        row_size = sum(map(deep_size, self.lookup.sampled(1)))
        return len(self.lookup) * row_size <= 4 * MOST_BYTES_OF_A_PIECE

    def take_part(self) -> bytes:
        part = marshal.dumps((list(self.lookup), list(self.lookup.values())))
        self.lookup.clear()
        return part

    def begin_in_fork(self) -> None:
        self.lookup.clear()

    def opened(self, part: Any) -> Any:
        keys, rows = marshal.loads(part)
        # The loop itself is left to tell of a repeated key, at its row.
        if self.match == "unique" and any(map(self.lookup.__contains__, keys)):
            return None
        return keys, rows

    def merge_part(self, part: Any) -> None:
        if self.match == "first":
            for key, row in zip(*part):
                self.lookup.setdefault(key, row)
        else:
            self.lookup.update(zip(*part))


FEW_GROUPS = 10_000
ROWS_WORTH_A_GROUP = 4  # Sending a group and merging it costs about so many rows.
MOST_GROUPS_OF_A_PIECE = 100_000
# No sum of so many decimals of 29 digits overflows, in whatever order.
MOST_MERGED_ROWS = 900_000_000
FIGURE_MERGES: dict[str, Callable[[Any, Any], Any]] = {
    "count": add,
    "sum": add,
    "min": min,
    "max": max,
    "first": lambda earlier, later: earlier,
    "last": lambda earlier, later: later,
}


class MergedGroups(MergedParts):
    """`groups` has each key's figures; with no keys, it is the one list of figures."""

    piece_size = 16  # Each piece sends all its groups, so fewer pieces are better.

    def __init__(self, groups: Any, *functions: str) -> None:
        blank = [0 if it == "count" else None for it in functions]
        self.blank = blank if isinstance(groups, list) else None
        self.groups = groups if self.blank is None else {(): groups}
        self.merges = [FIGURE_MERGES[name] for name in functions]
        self.fork_size = 32 if self.blank is None else 0

    def has_room(self) -> bool:
        return len(self.groups) <= MOST_GROUPS_OF_A_PIECE

    def better_way(self, rows: int) -> type[ParsingLoop] | None:
        most_groups = max(FEW_GROUPS, rows // ROWS_WORTH_A_GROUP)
        has_many = getattr(self.groups, "disk", None) or len(self.groups) > most_groups
        return ParsingLoop if has_many or rows > MOST_MERGED_ROWS else None

    def take_part(self) -> Any:
        """The keys in first-seen order, and a column for each figure."""
        part = list(self.groups), list(zip(*self.groups.values()))
        if self.blank is None:
            self.groups.clear()
        else:
            self.groups[()][:] = self.blank
        return part

    def merge_part(self, part: Any) -> None:
        keys, columns = part
        groups = [self.groups[key] for key in keys]
        for at, (merge, column) in enumerate(zip(self.merges, columns)):
            for figures, later in zip(groups, column):
                if later is not None:
                    earlier = figures[at]
                    figures[at] = later if earlier is None else merge(earlier, later)


if __name__ == "__main__":
    run_as_script(main)
