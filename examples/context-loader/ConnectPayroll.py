# /// script
# dependencies = [
#     "PyMySQL>=1.2",
# ]
# ///
"""The job ConnectPayroll, compiled by tjc. Edit payroll.tdsl, not this file.

    settings -> load
    settings.on_subjob_ok -> db.on_subjob_ok -> account -> ready

The child job ReadSettings:

    probe.run_if -> missing
    probe.run_if -> settings -> tBufferOutput_1
"""

from __future__ import annotations

import argparse
import csv
import gc
import io
import math
import os
import pickle
import re
import signal
import sys
import threading
import unicodedata
import zlib
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain, compress, islice, repeat, starmap
from operator import attrgetter, is_, itemgetter
from tempfile import SpooledTemporaryFile
from time import monotonic, time
from urllib.parse import unquote

try:
    import pymysql
except ImportError as missing:
    raise SystemExit(
        f"This job needs {missing.name}: pip install 'PyMySQL>=1.2'"
    ) from None

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, NoReturn


class ConnectPayrollContext:
    host: str
    port: int
    database: str
    parameters: str
    user: str
    password: str

    def __init__(self, contextStr: str) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {
            "host": StrType(),
            "port": IntType(),
            "database": StrType(),
            "parameters": StrType(),
            "user": StrType(),
            "password": SecretType(),
        }


class ConnectPayroll:
    """Context variables:

    host: str
    port: int
    database: str
    parameters: str
    user: str
    password: secret
    """

    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default", /, **values: object) -> None:
        self.context = ConnectPayrollContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(
            self, "ConnectPayroll", contextStr, SOURCE_LINES["ConnectPayroll"]
        )
        watch_secrets(self.run)
        give_values(self.run, values)

    def settingsProcess(self) -> None:
        run = self.run
        with run.subjob("settings"):
            # settings = tRunJob(job=ReadSettings, params={group = "Payroll"})
            settings_flow(run)
        # settings.on_subjob_ok -> db
        self.dbProcess()

    def dbProcess(self) -> None:
        run = self.run
        context = self.context
        with run.subjob("db"):
            # db = tDBConnection(type="mysql", host=context.host, port=context.port,
            #     database=context.database, options=context.parameters,
            #     user=context.user, password=context.password)
            open_connection(
                run,
                database=Database(
                    "db",
                    MySQL(pymysql),
                    host=context.host,
                    port=context.port,
                    database=context.database,
                    user=context.user,
                    password=context.password,
                    options=context.parameters,
                ),
            )
        # db.on_subjob_ok -> account
        self.accountProcess()

    def accountProcess(self) -> None:
        run = self.run
        with run.subjob("account"):
            # account = tDBInput(connection=db, query="select current_user()",
            #     schema={name: str})
            account_flow(run)

    def runJob(self) -> int:
        transactions = Transactions(self.run)
        with self.run:
            settle_context(self.run)
            self.settingsProcess()
        with self.run:  # Before tPostjob, which may commit.
            transactions.roll_back_if_failed()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def settings_flow(run: JobRun) -> None:
    """The flow that starts at settings."""
    with FlowScope(run) as flow:
        # settings = tRunJob(job=ReadSettings, params={group = "Payroll"})
        run.at = "settings"
        settings = call_job(run, job_class=ReadSettings, params={"group": "Payroll"})
        for key, value in flow.paced(settings):
            # load = tContextLoad(print=True)
            run.at = "load"
            load_context(run, key=key, value=value, echo=True)


def account_flow(run: JobRun) -> None:
    """The flow that starts at account."""
    with FlowScope(run) as flow:
        # account = tDBInput(connection=db, query="select current_user()", schema={name:
        #     str})
        account = DatabaseReader(
            flow,
            "account",
            {"name": StrType()},
            connection="db",
            query=Sql("select current_user()"),
        )

        for (name,) in account.rows("name"):
            # ready = tMsgBox(message=f"connected as {row.name}")
            run.at = "ready"
            show_message(run, message=f"connected as {name}")


class ReadSettingsContext:
    folder: str
    group: str

    def __init__(self, contextStr: str) -> None:
        self.folder = "settings"

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {"folder": StrType(), "group": StrType()}


class ReadSettings:
    """Context variables:

    folder: str = 'settings'
    group: str
    """

    ENVIRONMENTS = ("Default",)

    def __init__(self, contextStr: str = "Default", /, **values: object) -> None:
        self.context = ReadSettingsContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(
            self, "ReadSettings", contextStr, SOURCE_LINES["ReadSettings"]
        )
        give_values(self.run, values)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """What it has sent to tBufferOutput."""
        names = ["key", "value"]
        return [dict(zip(names, row)) for row in self.run.buffer]

    def probeProcess(self) -> None:
        run = self.run
        context = self.context
        globalMap = self.globalMap
        with run.subjob("probe"):
            # probe =
            #     tFileExist(file=f"{context.folder}/{contextStr}.{context.group}.cfg")
            check_file(
                run, file=f"{context.folder}/{run.contextStr}.{context.group}.cfg"
            )
            # probe.run_if(not probe.EXISTS) -> missing
            run.at = "probe.run_if"
            if not globalMap["probe_EXISTS"]:
                self.missingProcess()
            # probe.run_if(probe.EXISTS) -> settings
            run.at = "probe.run_if"
            if globalMap["probe_EXISTS"]:
                self.settingsProcess()

    def missingProcess(self) -> None:
        run = self.run
        globalMap = self.globalMap
        with run.subjob("missing"):
            # missing = tDie(message=f"there is no {probe.FILENAME}")
            die(run, message=f"there is no {globalMap['probe_FILENAME']}", code=4)

    def settingsProcess(self) -> None:
        run = self.run
        with run.subjob("settings"):
            # settings = tFileInputDelimited(file=probe.FILENAME, schema={key: str,
            #     value: str}, header=False, separator="=")
            ReadSettings_settings_flow(run)

    def runJob(self) -> int:
        with self.run:
            self.probeProcess()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def ReadSettings_settings_flow(run: JobRun) -> None:
    """The flow that starts at settings."""
    globalMap = run.globalMap
    with FlowScope(run) as flow:
        # settings = tFileInputDelimited(file=probe.FILENAME, schema={key: str, value:
        #     str}, header=False, separator="=")
        run.at = "settings"
        settings = DelimitedReader(
            flow,
            "settings",
            globalMap["probe_FILENAME"],
            {"key": StrType(), "value": StrType()},
            header=False,
            separator="=",
            opener=open_packed,
        )

        for key, value in settings.rows("key", "value"):
            # tBufferOutput_1 = tBufferOutput()
            run.buffer.append((key, value))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(ConnectPayroll, argv, apply_context_flags)


SOURCE_LINES = {
    "ConnectPayroll": {
        "settings": "payroll.tdsl:17",
        "load": "payroll.tdsl:18",
        "db": "payroll.tdsl:19",
        "account": "payroll.tdsl:24",
        "ready": "payroll.tdsl:25",
    },
    "ReadSettings": {
        "probe": "read_settings.tdsl:6",
        "missing": "read_settings.tdsl:7",
        "settings": "read_settings.tdsl:9",
        "tBufferOutput_1": "read_settings.tdsl:12",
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


MYSQL_SCRIPT_CHARACTERS = 250_000  # So that a packet of 1 MB holds them.
CASE_ROWS = 64  # The server tries each WHEN in turn, for each row and column.


def mysql_literals(table: Any, name: str, values: Sequence[Any]) -> Sequence[str]:
    """One column as SQL. The driver quotes only what is not plainly safe, as it is slow."""
    if (
        name in table.as_text
        and table.columns[name].name == "int"
        and name not in table.key
    ):
        return [it or "NULL" for it in values]  # The reader has checked its digits.
    values = table.sent(name, values)
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int}:
        return ["NULL" if it is None else str(it) for it in values]
    if kinds == {str} and not re.search(
        r"""['"\\\0\n\r\x1a]""", "".join(filter(None, values))
    ):
        return ["NULL" if it is None else f"'{it}'" for it in values]
    if kinds == {date}:
        return ["NULL" if it is None else f"'{it.isoformat()}'" for it in values]
    if kinds == {Decimal} and table.columns[name].numeric:
        return [it or "NULL" for it in table.columns[name].texts(values)]
    return list(map(table.session.connection.escape, values))


class MySQLBatches:
    """The server compares the keys, and updates the rows in the order given."""

    def __init__(self, table: Any) -> None:
        def asked(columns: str, view: str, test: str) -> Any:
            query = (
                f"SELECT {columns} FROM information_schema.{view} WHERE {test} "
                "AND table_schema = COALESCE(%s, DATABASE()) AND table_name = %s"
            )
            place = [None, *table.parts][-2:]
            return table.dialect.run_sql(self.connection, query, place).fetchall()

        self.table, self.connection = table, table.session.connection
        self.is_table = bool(asked("1", "tables", "table_type = 'BASE TABLE'"))
        keys: dict[str, list[str]] = {}
        for index, name in asked(
            "index_name, column_name", "statistics", "non_unique = 0"
        ):
            keys.setdefault(index, []).append(name)
        self.unique_keys = list(keys.values())

    def count(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int]:
        table = self.table
        counts: list[int] = []
        for start in range(0, len(next(iter(key.values()))), CASE_ROWS):
            changes, keys = (
                {name: column[start : start + CASE_ROWS] for name, column in it.items()}
                for it in (values, key)
            )
            counts += self.count_by_case(changes, keys) or table.count_singly(
                "UPDATE" if values else "SELECT 1 FROM", changes, keys
            )
        return counts

    def count_by_case(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int] | None:
        """None, with nothing changed, if a key comes twice or the rows are too long."""
        table, names = self.table, [self.table.listed([it]) for it in key]
        parts = [mysql_literals(table, *it) for it in key.items()]
        subject, tests = names[0], parts[0]
        if names[1:]:
            pairs = (map(" = ".join, zip(names, it)) for it in zip(*parts))
            subject, tests = "", [" AND ".join(it) for it in pairs]

        def case(places: Iterable[int], results: Sequence[object]) -> str:
            whens = [f"WHEN {tests[at]} THEN {results[at]}" for at in places]
            return f"CASE {subject} {' '.join(whens)} END"

        def among(places: Iterable[int]) -> str:
            chosen = [tests[at] for at in places]
            return (
                f"{subject} IN ({','.join(chosen)})" if subject else " OR ".join(chosen)
            )

        every, counts = range(len(tests)), [0] * len(tests)
        # A collation may make texts equal; then the first and last to match differ.
        is_text = any(table.columns[it].name == "str" for it in key)
        asked = ", ".join(case(it, every) for it in [every, every[::-1]][: 1 + is_text])
        query = f"SELECT {asked} FROM {table.sql} WHERE {among(every)}"
        if len(set(tests)) < len(tests) or len(query) > MYSQL_SCRIPT_CHARACTERS:
            return None
        cursor = table.session.execute(query + " FOR UPDATE" * bool(values))
        for matches in cursor.fetchall():
            if matches[0] != matches[-1] or matches[0] is None:
                return None
            counts[matches[0]] += 1
        if values and (found := [at for at in every if counts[at]]):
            changes = ", ".join(
                f"{table.listed([name])} = {case(found, mysql_literals(table, name, it))}"
                for name, it in values.items()
            )
            if len(changes) > MYSQL_SCRIPT_CHARACTERS:
                return None
            order = f"ORDER BY {case(found, every)}"
            cursor.execute(
                f"UPDATE {table.sql} SET {changes} WHERE {among(found)} {order}"
            )
        return counts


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


def secret_names(run: JobRun) -> list[str]:
    return [name for name, kind in run.context._types().items() if kind.secret]


def watch_secrets(run: JobRun) -> None:
    def conceal_all(run: JobRun) -> None:
        for name in names:
            conceal(run, vars(run.context).get(name))

    names, run.find_secrets = secret_names(run), conceal_all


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


class SecretType(StrType):
    name = "secret"
    secret = True

    def accept(self, value: Any) -> Any:
        if isinstance(value, str) or (value is None and self.optional):
            return value
        raise BadValue(f"a secret is text, not {type(value).__name__}")


def looked_up(table: dict[Any, Any], keys: Sequence[Any]) -> Any:
    return itemgetter(*keys)(table) if len(keys) > 1 else [table[key] for key in keys]


def object_text(value: object) -> str:
    """An `object` as text, written as a typed value of its kind would be."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if hasattr(value, "quantize"):
        return format(value, "f")
    return str(value)


def set_variables(run: JobRun, component: str, **variables: Any) -> None:
    for name, value in variables.items():
        run.globalMap[f"{component}_{name}"] = value


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


def die(run: JobRun, message: str | None, code: int, priority: int = 5) -> NoReturn:
    text = run.masked(message or "")
    set_variables(
        run, run.component, DIE_MESSAGE=text, DIE_CODE=code, DIE_PRIORITY=priority
    )
    if not 1 <= code <= 255:
        raise JobFailure(f"{text} (the exit code {code} is outside 1 to 255)")
    raise JobFailure(text, code=code)


def check_file(run: JobRun, file: str) -> None:
    try:
        exists = bool(os.stat(file))
    except (FileNotFoundError, NotADirectoryError):  # No permission is no answer.
        exists = False
    set_variables(run, run.component, EXISTS=exists, FILENAME=file)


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


def settle_context(run: JobRun) -> None:
    """Compute the deferred defaults, and learn which texts to keep out of logs."""
    for name, kind in sorted(run.context._types().items(), key=lambda v: -v[1].secret):
        try:
            value = getattr(run.context, name)
        except UnsetVariable:
            continue
        if kind.secret:
            conceal(run, value)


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


SPOOLED_IN_MEMORY = 1_000_000  # Bytes, before a file is made.


class RowSpool:
    """The first `size` bytes of a file. It never changes, so an older one undoes a write."""

    def __init__(self, file: IO[bytes], size: int = 0) -> None:
        self.file, self.size = file, size

    def extended(self, rows: Any) -> RowSpool:
        self.file.seek(self.size)
        pickle.dump(rows, self.file)
        return RowSpool(self.file, self.file.tell())

    def stored_batches(self) -> Iterator[Any]:
        self.file.seek(0)
        while self.file.tell() < self.size:
            yield pickle.load(self.file)


def spool_file(cleanup: ExitStack) -> IO[bytes]:
    file = SpooledTemporaryFile(SPOOLED_IN_MEMORY)  # noqa: SIM115
    cleanup.callback(file.close)  # `enter_context` imports `inspect`.
    return file


def new_spool(cleanup: ExitStack) -> RowSpool:
    return RowSpool(spool_file(cleanup))


class Spool:
    """Batches go in, and come out once, in order. The first stays as it is."""

    def __init__(self, flow: FlowScope) -> None:
        self.flow = flow
        self.first: list[Any] = []
        self.rest: RowSpool | None = None

    def put(self, batch: list[Any]) -> None:
        if self.first:
            self.rest = (self.rest or new_spool(self.flow.cleanup)).extended(batch)
        else:
            self.first = batch

    def taken(self) -> Iterator[list[Any]]:
        first, self.first = self.first, []
        if first:
            yield first
        if rest := self.rest:
            self.rest = None
            with rest.file:
                yield from rest.stored_batches()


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
DAY_SPELLINGS = (
    r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    r"(?P<y>\d{4})[-/ ](?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)",
    r"(?P<d>\d\d?)(?:st|nd|rd|th)?\.?[-/ ]?(?P<m>[a-z]+)\.?,?[-/ ]?(?P<y>\d{4})",
    r"(?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[-/ ](?P<y>\d{4})",
)
WEEKDAY_SPELLING = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
TIME_SPELLING = (
    r"(?:(?:T|,? +)(?P<H>\d\d?):(?P<M>\d\d)"
    r"(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,6})0*)?)?(?: ?(?P<half>[ap])m)?)?"
)


def parse_any_datetime(text: str) -> datetime:
    for day in DAY_SPELLINGS:
        spelling = WEEKDAY_SPELLING + day + TIME_SPELLING
        if found := re.fullmatch(spelling, text.strip(), re.ASCII | re.IGNORECASE):
            break
    else:
        if re.search(r":\d\d[.\d]* ?(Z|UTC|[+-]\d\d:?\d*)\s*$", text):
            raise BadValue(f"{text!r} has a time zone, which a datetime cannot hold")
        remedy = 'give the column its pattern, as in @format("dd/MM/yyyy")'
        raise BadValue(f"{text!r} is not a date that reads only one way; {remedy}")
    hour, minute, second = (int(found[part] or 0) for part in "HMS")
    microsecond = int((found["f"] or "").ljust(6, "0"))
    try:
        if found["half"]:
            hour = hour_of_day(hour, found["half"])
        year, month, day_number = int(found["y"]), month_number(found["m"]), found["d"]
        return datetime(year, month, int(day_number), hour, minute, second, microsecond)
    except ValueError:
        raise BadValue(f"{text!r} is not a real date") from None


def parse_any_date(text: str) -> date:
    moment = parse_any_datetime(text)
    if moment != midnight(moment):
        raise BadValue(f"{text!r} has a time of day, which a date cannot hold")
    return moment.date()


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


class DateType(MomentType):
    name = "date"

    def parse(self, text: str) -> date:
        return parse_any_date(text)

    def parse_plain(self, texts: Sequence[str]) -> list[date] | None:
        return from_iso(date, texts) if have_layout(texts, "yyyy-MM-dd") else None

    def are_written(self, texts: Sequence[str]) -> bool:
        return self.parse_plain(texts) is not None

    def admits(self, value: Any) -> bool:
        return isinstance(value, date) and not isinstance(value, datetime)


class DatetimeType(MomentType):
    name = "datetime"

    def parse(self, text: str) -> datetime:
        return parse_any_datetime(text)

    def parse_plain(self, texts: Sequence[str]) -> list[datetime] | None:
        layout = (
            f"yyyy-MM-dd{'T' if 'T' in texts[0] else ' '}HH:mm:ss.SSSSSS"
            if texts
            else ""
        )
        size = len(texts[0]) if texts else 0
        is_iso = size in (19, 23, 26) and have_layout(texts, layout[:size])
        return from_iso(datetime, texts) if is_iso else None

    def are_written(self, texts: Sequence[str]) -> bool:
        is_iso = have_layout(texts, "yyyy-MM-ddTHH:mm:ss")
        return is_iso and from_iso(datetime, texts) is not None

    def texts(self, values: Sequence[Any]) -> list[str]:
        return ["" if value is None else value.isoformat() for value in values]

    def admits(self, value: Any) -> bool:
        return isinstance(value, datetime) and value.tzinfo is None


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


def compression_of(name: str) -> str:
    if not name.lower().endswith((".gz", ".zip")):  # A loop asks for each file.
        return ""
    return {".gz": "gzip", ".zip": "zip"}.get(os.path.splitext(name)[1].lower(), "")


def open_packed(name: str, compression: str = "", **text: Any) -> Any:
    """As `open`. With no `compression`, the name's ending tells it."""
    compression = compression or compression_of(name)
    if compression:
        return UnpackedText(name, compression, text)
    return open(name, **text)


class UnpackedText(ExitStack):
    """The text in an archive. Any fault in that is an OSError."""

    def __init__(self, name: str, compression: str, text: dict[str, Any]) -> None:
        import gzip
        from zipfile import BadZipFile, ZipFile

        super().__init__()
        self.faults = (gzip.BadGzipFile, BadZipFile, zlib.error, EOFError, RuntimeError)
        if compression == "gzip":
            stream = gzip.open(name, "rt", **text)  # noqa: SIM115
            self.unpacked = self.enter_context(stream)
            return
        archive = self.enter_context(self.attempt(ZipFile, name))
        names = [it for it in archive.namelist() if not it.endswith("/")]
        names = [it for it in names if not it.startswith("__MACOSX/")]
        if len(names) != 1:
            self.close()
            raise OSError(0, f"it holds {len(names)} files, not one; unpack it first")
        entry = self.attempt(archive.open, names[0])
        self.unpacked = self.enter_context(io.TextIOWrapper(entry, **text))

    def attempt(self, step: Any, argument: Any) -> Any:
        try:
            return step(argument)
        except self.faults as error:
            self.close()
            raise OSError(0, f"it cannot be unpacked: {error}") from error

    def read(self, size: int) -> Any:
        return self.attempt(self.unpacked.read, size)

    def readline(self, size: int) -> Any:
        return self.attempt(self.unpacked.readline, size)


def load_context(run: JobRun, key: str | None, value: str | None, echo: bool) -> None:
    name = (key or "").strip()
    if not name or name[0] in "#!":
        return
    types = run.context._types()
    if name not in types:
        hint = did_you_mean(name, types)
        run.log("warn", f"no context variable is called {name!r}{hint}", run.component)
        return
    try:
        assign_text(run, name, types[name], value or "")
    except BadValue as error:
        raise JobFailure(str(error), code=2) from None
    if echo:
        run.show(f"{name}={variable_text(run, name, types[name]) or ''}")


def variable_text(run: JobRun, name: str, kind: ValueType) -> str | None:
    try:
        value = getattr(run.context, name)
    except UnsetVariable:
        return None
    if value is None:
        return None
    return "****" if kind.secret else run.masked(kind.text(value))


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


CELL_TYPES = {
    "str": str,
    "int": int,
    "float": float,
    "bool": bool,
    "bytes": bytes,
    "date": date,
    "datetime": datetime,
}
# So many digits of a float are sure; those after them may be binary noise.
SURE_DIGITS = 15


def read_cell(kind: ValueType, cell: Any, respell: Any = None) -> Any:
    """The cell's value in this type. Nothing is rounded or dropped to make it fit."""
    if kind.name in ("object", "dynamic"):
        return cell
    if cell is None:
        if kind.optional:
            return None
        raise BadValue(f"there is no value, and the type {kind.name} has no '?'")
    if isinstance(cell, str):
        if kind.name == "str":
            return cell
        return kind.read(respell(cell) if respell else cell)
    if isinstance(cell, date) and kind.name in ("date", "datetime"):
        if type(cell) is date:
            return cell if kind.name == "date" else midnight(cell)
        parse = parse_any_date if kind.name == "date" else parse_any_datetime
        return parse(cell.isoformat())
    if isinstance(cell, (bytes, bytearray, memoryview)):
        return bytes(cell) if kind.name == "bytes" else read_cell(kind, utf8_text(cell))
    if isinstance(cell, (list, dict)) and kind.name != "str":
        raise BadValue(f"{raw_text(cell)[:200]} is not of type {kind.name}")
    if kind.name in ("date", "datetime") and not hasattr(kind, "pattern"):
        is_day = isinstance(cell, (int, float)) and 10_000_101 <= cell <= 99_991_231
        if not is_day:
            raise BadValue(f"{raw_text(cell)} is not of type {kind.name}")
    return kind.read(cell_text(kind, cell))


def utf8_text(cell: Any) -> str:
    try:
        return str(cell, "utf-8")
    except UnicodeError:
        raise BadValue("the bytes are not UTF-8 text") from None


def cell_text(kind: ValueType, cell: Any) -> str:
    """A number or the like, spelt as a field of this type would be."""
    is_fraction = isinstance(cell, (float, Decimal)) and math.isfinite(cell)
    if is_fraction and kind.name in ("int", "bool", "date", "datetime"):
        return str(int(cell)) if cell == int(cell) else str(cell)
    scale = getattr(kind, "scale", None)
    if isinstance(cell, float) and scale is not None:
        is_sure = abs(cell) < 10 ** (SURE_DIGITS - scale)
        return f"{cell:.{SURE_DIGITS}g}" if is_sure else repr(cell)
    return raw_text(cell)


def raw_text(cell: Any) -> str:
    if isinstance(cell, (list, dict)):
        import json

        return json.dumps(cell, ensure_ascii=False, default=object_text)
    if isinstance(cell, (bytes, bytearray, memoryview)):
        return str(cell, "utf-8", "backslashreplace")
    return "" if cell is None else object_text(cell)


class CellParser(ColumnParser):
    """Takes a whole column at once where its cells are all of one kind."""

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        kind, self.as_text = self.kind, False
        if kind.name in ("object", "dynamic"):
            return cells, {}
        found = set(map(type, cells))
        has_none = type(None) in found
        found.discard(type(None))
        if found == {int, float} and kind.name.startswith("decimal"):
            found = {float}  # SQLite keeps 2.00 as an int, beside the float 2.5.
        if len(found) <= 1 and (kind.optional or not has_none):
            filled = [it for it in cells if it is not None] if has_none else cells
            if not found or (
                found == {CELL_TYPES.get(kind.name)} and self.fits(filled)
            ):
                return cells, {}
            if texts := self.all_texts(found.pop(), cells):
                values, faults = super().parse_column(texts)
                if not faults:
                    return values, faults
                return self.parse_at(faults, cells, list(values))
        return self.parse_cells(cells)

    def fits(self, cells: Sequence[Any]) -> bool:
        if self.kind.name == "int":
            return bool(-(2**63) <= min(cells) and max(cells) < 2**63)
        if self.kind.name == "datetime":
            return not any(map(attrgetter("tzinfo"), cells))
        if hasattr(self.kind, "single"):  # Each must be rounded.
            return False
        return self.kind.name != "float" or math.isfinite(sum(cells))

    def all_texts(self, found: type, cells: Sequence[Any]) -> Sequence[str] | None:
        if found is str:
            return [it or "" for it in cells] if self.kind.optional else cells
        if found in (int, float, Decimal) and self.kind.numeric and not self.respell:
            if self.kind.optional:
                return ["" if it is None else str(it) for it in cells]
            return list(map(str, cells))
        return None

    def parse_cells(self, cells: Sequence[Any]) -> tuple[Sequence[Any], dict[int, str]]:
        return self.parse_at(range(len(cells)), cells, [None] * len(cells))

    def parse_at(
        self, places: Iterable[int], cells: Sequence[Any], values: list[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        """Fill in the values at these places, one by one."""
        faults = {}
        for at in places:
            try:
                values[at] = self.read_one(cells[at])
            except BadValue as error:
                faults[at] = str(error)
        return values, faults

    def read_one(self, cell: Any) -> Any:
        return read_cell(self.kind, cell, self.respell)


class CellReader(TableReader):
    """Its blocks hold typed cells, in which None and the empty text differ."""

    parser: type[ColumnParser] = CellParser

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        pairs = zip(self.columns.values(), bad.fields)
        bad.fields = [it if k.name == "dynamic" else raw_text(it) for k, it in pairs]
        return super().reject(bad)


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


STANDARD_SQL_TYPES = {
    "str": "TEXT",
    "sized str": "VARCHAR({})",
    "int": "BIGINT",
    "float": "DOUBLE PRECISION",
    "bool": "BOOLEAN",
    "sized decimal": "DECIMAL({}, {})",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "bytes": "BLOB",
}


class Dialect:
    package = ""  # What is imported.
    requirement = ""  # What is installed.
    sql_types: Mapping[str, str] = STANDARD_SQL_TYPES
    read_types: Mapping[Any, str] = {}  # Our types, by the driver's codes.
    mark = "%s"
    quotes = '""'
    table_options = ""
    ddl_commits = False  # Making or dropping a table ends the transaction.
    batches: Any = None  # A class that finds or updates many rows in one statement.
    undoes_statements = False  # One that fails is undone, and the transaction goes on.
    merges = False  # It has `merge`, which writes by key.
    empty_table = "TRUNCATE TABLE {}"
    savepoint = "SAVEPOINT {}"
    undo_savepoint = "ROLLBACK TO SAVEPOINT {}"
    release_savepoint = ""
    identity_switch = ""  # Lets a table's identity column be written, or not.
    missing_table = ""  # The error's code.
    no_permission: Sequence[str] = ()  # Likewise.

    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def connect(self, database: Any) -> Any:
        raise NotImplementedError

    def located(self, database: Any) -> object:
        return database.database

    def disconnect(self, connection: Any) -> None:
        connection.close()

    def begin(self, connection: Any) -> None:
        """Start a transaction, if none is open and the driver would not."""

    def has_written(self, connection: Any) -> bool:
        """Whether the server knows of uncommitted changes."""
        return False

    def escaped(self, text: str) -> str:
        """Text for a statement that has parameters."""
        return text.replace("%", "%%") if self.mark == "%s" else text

    def marks(self, count: int, before: int = 0) -> str:
        return ", ".join(self.mark.format(before + at + 1) for at in range(count))

    def parameter(self, value: Any) -> Any:
        return value

    def run_sql(self, connection: Any, text: str, values: Sequence[Any] = ()) -> Any:
        """The cursor of a statement that has run."""
        cursor = connection.cursor()
        cursor.execute(text, *([tuple(values)] if values else []))
        return cursor

    def stream(
        self, connection: Any, text: str, values: Sequence[Any], is_query: bool
    ) -> Any:
        """A cursor that fetches its rows as they are asked for."""
        return self.run_sql(connection, text, values)

    def abandon(self, cursor: Any, disconnects: bool) -> None:
        cursor.close()

    def fetched(self, cursor: Any, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        return columns

    def error_text(self, error: Exception) -> str:
        return str(error).strip()


def connection_options(text: str | None) -> dict[str, str]:
    """Options as a JDBC address has them: `a=1&b=2`."""
    options = {}
    for entry in (text or "").lstrip("?").replace(";", "&").split("&"):
        name, equals, value = entry.partition("=")
        # Studio stores "null" in a context variable that has no parameters.
        if entry.strip() not in ("", "null") and not equals:
            raise JobFailure("the connection's options must be like a=1&b=2")
        if equals:
            options[name.strip()] = unquote(value.strip())
    return options


def refuse_options(options: Iterable[str], known: Iterable[str]) -> None:
    """An option that is passed over might be one that protects the connection."""
    for name in options:
        listed = ", ".join(known)
        raise JobFailure(f"unknown connection option {name}; there are {listed}")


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


class Database:
    """What a tDBConnection says."""

    def __init__(
        self,
        name: str,
        dialect: Dialect | None = None,
        host: str | None = None,
        port: int | None = None,
        database: str | None = None,
        user: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        options: str | None = None,
        auto_commit: bool = False,
        shared: str | None = None,
    ) -> None:
        self.name, self.dialect = name, dialect
        self.host, self.port = host or None, port
        self.database, self.user, self.password = database, user, password
        self.schema, self.options = schema, options
        self.auto_commit, self.shared = auto_commit, shared

    def target(self) -> tuple[object, ...]:
        """Equal for two descriptions of the same connection."""
        place = self.dialect and self.dialect.located(self)
        account = self.user, self.password, self.schema, self.options
        return type(self.dialect), self.host, self.port, place, *account

    def __str__(self) -> str:
        server = ":".join(map(str, filter(None, [self.host, self.port])))
        return " on ".join(filter(None, [self.database, server])) or self.name


class Loan:
    """One flow's use of a connection that outlasts it."""

    def __init__(self, endings: int = 0) -> None:
        self.endings = endings  # How many the session had before.
        # At its first write; if so, it has a savepoint.
        self.was_dirty: bool | None = None


class Session:
    """Drivers do one thing at a time, so each use first has the others make way."""

    def __init__(self, database: Database) -> None:
        if database.dialect is None:
            problem = f"no connection is open under the shared name {database.shared!r}"
            raise JobFailure(f"{problem}, and {database.name} has no type of its own")
        self.database, self.dialect = database, database.dialect
        self.connection: Any = None
        self.lock = threading.RLock()
        self.readers: list[Any] = []  # Those with rows still to fetch.
        self.writers: list[Any] = []  # Those that may hold rows back.
        self.writes = 0  # How often writing has begun, in all transactions.
        self.is_dirty = False  # Whether this one has written.
        self.is_lost = False  # A failure has undone more than its own writes.
        self.loans: list[Loan] = []  # From the outermost flow at work.
        # Each is told how the transaction ends: "committed", "withdrawn" or "failed".
        self.endings: list[Callable[[str], None]] = []

    def connect(self) -> Any:
        if self.connection is None:
            try:
                self.connection = self.dialect.connect(self.database)
            except (self.dialect.driver.Error, OSError, ValueError) as error:
                reason = self.reason(error)
                raise JobFailure(
                    f"cannot connect to {self.database}: {reason}"
                ) from error
        return self.connection

    @contextmanager
    def blamed(self, doing: str, component: str = "") -> Iterator[None]:
        try:
            yield
        except (self.dialect.driver.Error, BadValue, UnicodeError) as error:
            message = f"{doing}: {self.reason(error)}"
            raise JobFailure(message, component) from error
        except JobFailure as failure:
            failure.component = failure.component or component
            raise

    def reason(self, error: Exception) -> str:
        is_drivers = isinstance(error, self.dialect.driver.Error)
        return self.dialect.error_text(error) if is_drivers else str(error)

    def execute(self, text: str) -> Any:
        return self.dialect.run_sql(self.connection, text)

    def make_way(self, user: object = None, for_reading: bool = False) -> None:
        """Writers before `user` send their rows; readers fetch theirs, as they are now."""
        for reader in list(self.readers):
            if reader is not user and (reader.cursor or not for_reading):
                reader.fetch_ahead()
        is_earlier = True
        for writer in self.writers:
            is_earlier &= writer is not user
            if is_earlier:
                writer.flush()
            if writer is not user:
                writer.end_stream()

    def start_writing(self, user: object = None, changes: bool = True) -> None:
        self.connect()
        self.make_way(user)
        if changes:
            self.dialect.begin(self.connection)
        if changes or self.is_dirty:
            self.set_savepoints()
        self.is_dirty |= changes
        self.writes += changes

    def set_savepoints(self) -> None:
        for level, loan in enumerate(self.loans):
            if loan.was_dirty is None:
                if (
                    self.is_dirty and self.dialect.savepoint
                ):  # Or a plain rollback will do.
                    self.execute(self.dialect.savepoint.format(f"tjc_flow_{level}"))
                loan.was_dirty = self.is_dirty

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If the block fails, the transaction goes on as it was before."""
        dialect = self.dialect
        if not dialect.savepoint:  # Each statement still fails alone.
            yield
            return
        self.execute(dialect.savepoint.format("tjc_attempt"))
        try:
            yield
        except (dialect.driver.Error, ValueError) as error:
            try:
                self.execute(dialect.undo_savepoint.format("tjc_attempt"))
            except dialect.driver.Error:  # The database has ended the transaction.
                raise JobFailure(dialect.error_text(error)) from error
            self.release("tjc_attempt")
            raise
        self.release("tjc_attempt")

    def release(self, savepoint: str) -> None:
        if self.dialect.release_savepoint:
            self.execute(self.dialect.release_savepoint.format(savepoint))

    @contextmanager
    def locked(self, run: JobRun) -> Iterator[None]:
        """Parallel branches take turns."""
        while not self.lock.acquire(timeout=0.1):
            run.check_stop()
            if self in run.locks:
                problem = (
                    f"the flow that started this branch is using {self.database.name}"
                )
                raise JobFailure(f"{problem}; give the branch a connection of its own")
        outer = run.locks
        try:
            run.locks = (*outer, self)
            yield
        finally:
            run.locks = outer
            self.lock.release()

    @contextmanager
    def lent(self, run: JobRun, succeeded: Callable[[], bool]) -> Iterator[None]:
        """Unless the borrower succeeds, its own writes are undone."""
        with self.locked(run):
            self.make_way(for_reading=True)
            self.loans.append(Loan(len(self.endings)))
            is_kept = False
            try:
                yield
                is_kept = succeeded()
            finally:
                self.end_loan(is_kept)

    def end_loan(self, is_kept: bool) -> None:
        loan = self.loans.pop()
        was_dirty, endings = loan.was_dirty, loan.endings
        name = f"tjc_flow_{len(self.loans)}"
        if was_dirty and not is_kept and not self.dialect.savepoint:
            self.roll_back()
            self.is_lost = True
            return
        try:
            if was_dirty and not is_kept:
                self.execute(self.dialect.undo_savepoint.format(name))
                self.endings[endings:] = [undone(it) for it in self.endings[endings:]]
            if was_dirty:
                self.release(name)
            elif not is_kept and not (was_dirty is None and self.is_dirty):
                self.roll_back()
        except self.dialect.driver.Error:
            self.roll_back()
            self.is_lost = True

    def has_changes(self) -> bool:
        if self.connection is None:
            return False
        self.make_way()
        return self.is_dirty or self.dialect.has_written(self.connection)

    def commit(self) -> None:
        if self.is_lost:
            raise JobFailure(
                f"a failure has rolled back the transaction of {self.database.name}"
            )
        if self.connection is not None:
            self.make_way()
            with self.blamed(f"cannot commit to {self.database}"):
                self.connection.commit()
            self.end_transaction("committed")

    def roll_back(self, how: str = "failed") -> None:
        if self.connection is not None:
            try:
                self.connection.rollback()
            except self.dialect.driver.Error:  # The server does so when the link drops.
                self.disconnect()
        self.end_transaction(how)

    def end_transaction(self, how: str) -> None:
        self.is_dirty, self.loans = False, [Loan() for _ in self.loans]
        while self.endings:
            self.endings.pop()(how)

    def disconnect(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            with suppress(self.dialect.driver.Error):
                self.dialect.disconnect(connection)

    def close(self) -> None:
        """What is not committed is dropped."""
        self.disconnect()
        self.end_transaction("failed")


def undone(ending: Callable[[str], None]) -> Callable[[str], None]:
    return lambda _: ending("failed")


MYSQL_OPTIONS = (
    *("connectTimeout", "socketTimeout", "sessionVariables", "zeroDateTimeBehavior"),
    *("sslMode", "useSSL", "requireSSL", "verifyServerCertificate", "serverSslCert"),
    "localSocket",
)
# These tune Java's driver, or ask for what is always so here.
MYSQL_IGNORED = (
    *(
        "allowMultiQueries",
        "allowPublicKeyRetrieval",
        "autoReconnect",
        "cachePrepStmts",
    ),
    *(
        "characterEncoding",
        "characterSetResults",
        "defaultFetchSize",
        "enabledTLSProtocols",
    ),
    *(
        "noDatetimeStringSync",
        "rewriteBatchedStatements",
        "serverTimezone",
        "tinyInt1isBit",
    ),
    *("useCursorFetch", "useJDBCCompliantTimezoneShift", "useLegacyDatetimeCode"),
    *("useServerPrepStmts", "useUnicode", "useTimezone", "connectionTimeZone"),
    *("allowLoadLocalInfile", "characterSet", "connectionCollation", "useCompression"),
    *("prepStmtCacheSize", "prepStmtCacheSqlLimit", "useLocalSessionState"),
    *(
        "failOverReadOnly",
        "maxReconnects",
        "tcpKeepAlive",
        "netTimeoutForStreamingResults",
    ),
    *("jdbcCompliantTruncation", "useOldAliasMetadataBehavior", "yearIsDateType"),
    *("nullNamePatternMatchesAll", "nullCatalogMeansCurrent", "useInformationSchema"),
)
MYSQL_TYPES = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13, 16), "int"),
    **dict.fromkeys((4, 5), "float"),
    **dict.fromkeys((7, 12), "datetime"),
    10: "date",
    246: "decimal",
}


class MySQL(Dialect):
    package = "pymysql"
    requirement = "PyMySQL>=1.2"
    sql_types = STANDARD_SQL_TYPES | {
        "str": "LONGTEXT",
        "key str": "VARCHAR(255)",
        "datetime": "DATETIME(6)",
        "bytes": "LONGBLOB",
    }
    read_types = MYSQL_TYPES
    batches = MySQLBatches
    quotes = "``"
    table_options = " DEFAULT CHARSET=utf8mb4"
    ddl_commits = True
    undoes_statements = True
    missing_table = "42S02"
    no_permission = ("42000",)
    empty_table = "DELETE FROM {}"  # TRUNCATE could not be rolled back.

    def connect(self, database: Any) -> Any:
        options, driver = connection_options(database.options), self.driver
        refuse_options(options.keys() - {*MYSQL_OPTIONS, *MYSQL_IGNORED}, MYSQL_OPTIONS)
        flags = driver.constants.CLIENT
        connection = driver.connect(
            host=database.host,
            port=database.port,
            database=database.database,
            user=database.user,
            password=(database.password or "").encode(),
            unix_socket=options.get("localSocket"),
            charset="utf8mb4",
            client_flag=flags.FOUND_ROWS | flags.MULTI_STATEMENTS,
            conv=self.conversions(options.get("zeroDateTimeBehavior", "")),
            connect_timeout=int(options.get("connectTimeout", 0)) / 1000 or 30,
            read_timeout=int(options.get("socketTimeout", 0)) / 1000 or None,
            **mysql_tls(options),
        )
        # As on the others. An older snapshot could not read a table made since.
        self.run_sql(
            connection, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
        )
        # A server that is not strict cuts a value that does not fit, and only warns.
        settings = [
            "sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
            "net_write_timeout = 3600",
            "lock_wait_timeout = 30",
            options.get("sessionVariables"),
        ]
        self.run_sql(connection, f"SET SESSION {', '.join(filter(None, settings))}")
        return connection

    def conversions(self, zero_dates: str) -> dict[Any, Any]:
        found, kinds = dict(self.driver.converters.conversions), self.driver.FIELD_TYPE
        found[kinds.TIME] = str
        found[kinds.BIT] = lambda bits: int.from_bytes(bits, "big")
        if zero_dates.replace("_", "").lower() == "converttonull":
            for kind in (kinds.DATE, kinds.DATETIME, kinds.TIMESTAMP):
                found[kind] = lambda text, read=found[kind]: (
                    None if text.startswith("0000-00-00") else read(text)
                )
        return found

    def stream(
        self, connection: Any, text: str, values: Sequence[Any], is_query: bool
    ) -> Any:
        cursor = connection.cursor(self.driver.cursors.SSCursor)
        cursor.execute(text, values or None)
        return cursor

    def abandon(self, cursor: Any, disconnects: bool) -> None:
        if disconnects and cursor._result:  # Or the driver reads every remaining row.
            cursor._result.unbuffered_active = False
        cursor.close()

    def error_text(self, error: Exception) -> str:
        return str(error.args[-1] or "the connection is closed")


def mysql_tls(options: Mapping[str, str]) -> dict[str, Any]:
    def is_on(name: str) -> bool:
        return options.get(name, "").lower() == "true"

    mode = "DISABLED" if options.get("useSSL", "").lower() == "false" else "PREFERRED"
    if is_on("verifyServerCertificate") or "serverSslCert" in options:
        mode = "VERIFY_CA"
    elif is_on("requireSSL") or is_on("useSSL"):
        mode = "REQUIRED"
    mode = options.get("sslMode", mode).upper()
    if mode in ("DISABLED", "PREFERRED"):
        return {"ssl_disabled": mode == "DISABLED"}
    if mode not in ("REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"):
        modes = "DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
        raise JobFailure(f"sslMode cannot be {mode}; it is {modes}")
    import ssl

    tls = ssl.create_default_context(cafile=options.get("serverSslCert"))
    tls.check_hostname = mode == "VERIFY_IDENTITY"
    tls.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
    return {"ssl": tls}


READING_SQL = r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*(?:select|with|values|table)\b"
SETTING_SQL = r"(?i)\s*(?:set|show|use|pragma|describe)\b"
CHANGING_SQL = r"(?i);\s*\S|\b(?:into|delete\s+from|update\s+\S+.*\sset)\b"


class Pasted(str):
    """Text that becomes part of a statement."""


class Sql:
    """Each `{}` in the text is bound to a value; a list's, to each of its items."""

    def __init__(self, text: str, *values: Any) -> None:
        self.text, self.values = text, values

    def spelt(self, dialect: Dialect) -> tuple[str, list[Any]]:
        """The text and parameters for a driver."""
        marks: list[str] = []
        bound: list[Any] = []
        binds = any(it != [] and not isinstance(it, Pasted) for it in self.values)
        for value in self.values:
            if isinstance(value, Pasted):
                marks.append(dialect.escaped(value) if binds else value)
                continue
            items = value if isinstance(value, list) else [value]
            if not items:
                raise BadValue("SQL has no empty list; test its length first")
            marks.append(dialect.marks(len(items), len(bound)))
            bound += map(dialect.parameter, items)
        text = dialect.escaped(self.text) if binds else self.text
        return text.format(*marks), bound


@contextmanager
def secrets_withheld(run: JobRun, text: str, values: list[Any]) -> Iterator[None]:
    """A database quotes a statement cut short or escaped, where masking finds no secret."""
    try:
        yield
    except Exception as error:
        sent = "\n".join(map(str, [text, *values]))
        if run.masked(sent) != sent:
            used = [it for it in run.secrets if it in sent]
            error.args = tuple(
                without_parts(it, used) if isinstance(it, str) else it
                for it in error.args
            )
        raise


def without_parts(message: str, secrets: list[str]) -> str:
    """Masks any four characters in a row that a secret has too."""
    letters = list(message)
    for at in range(len(message) - 3):
        if any(message[at : at + 4] in it for it in secrets):
            letters[at : at + 4] = "\0" * 4
    return re.sub("\0+", "****", "".join(letters))


def only_reads(text: str) -> bool:
    """Whether it is surely one query. A function that it calls may still write."""
    return bool(re.match(READING_SQL, text)) and not may_change(text)


def may_change(text: str) -> bool:
    is_harmless = re.match(READING_SQL, text) or re.match(SETTING_SQL, text)
    bare = re.sub(r"'[^']*'|\s+", " ", text)
    return not is_harmless or bool(re.search(CHANGING_SQL, bare))


def open_connection(run: JobRun, database: Database) -> None:
    key, session = f"conn_{database.name}", shared_session(run, database)
    if not session:
        if key in run.globalMap:
            close_connection(run, database.name)
        session = Session(database)
        owner = run.root if database.shared else run
        owner.cleanup.callback(end_session, session)
        session.connect()
        if database.shared:
            owner.globalMap[f"shared_conn_{database.shared}"] = session
    # Being there, it keeps parallel branches in this process.
    run.globalMap[key] = session


def shared_session(run: JobRun, database: Database) -> Session | None:
    session: Session | None = run.root.globalMap.get(f"shared_conn_{database.shared}")
    if session and database.database and str(database) != str(session.database):
        message = f"the shared connection is to {session.database}, not {database}"
        run.log("warn", message, database.name)
    return session if database.shared else None


def lasting_session(run: JobRun, connection: Database | str) -> Session | None:
    """The open connection that a name, or a description's shared name, stands for."""
    if isinstance(connection, Database):
        return shared_session(run, connection)
    session: Session | None = run.globalMap.get(f"conn_{connection}")
    return session


def not_open(name: str) -> JobFailure:
    why = "a link touches it, so it must run first, and not be closed"
    return JobFailure(f"the connection {name} is not open: {why}")


def close_connection(run: JobRun, connection: Database | str) -> None:
    """A shared connection stays open for the other jobs, until the first one ends."""
    session = lasting_session(run, connection)
    if session and isinstance(connection, str):
        del run.globalMap[f"conn_{connection}"]
        if not session.database.shared or run.globalMap is run.root.globalMap:
            run.globalMap.pop(f"shared_conn_{session.database.shared}", None)
            with session.locked(run):
                end_session(session)


def end_session(session: Session) -> None:
    name = session.database.name
    try:
        with session.blamed(f"cannot close {name}", name):
            is_unfinished = session.is_lost or session.has_changes()
    finally:
        session.is_lost = False
        session.close()
    if is_unfinished:
        problem = (
            f"what was written through {name} was never committed, and is rolled back"
        )
        raise JobFailure(f"{problem}; add tDBCommit, or say auto_commit=True", name)


class Transactions:
    """Notes how far each connection had come when a job began."""

    def __init__(self, run: JobRun) -> None:
        self.run = run
        self.before = {it: (it.writes, it.is_dirty) for it in self.sessions()}

    def sessions(self) -> set[Session]:
        root, own = self.run.root.globalMap, self.run.globalMap
        shared = [
            it for key, it in list(root.items()) if key.startswith("shared_conn_")
        ]
        return {it for it in [*shared, *own.values()] if isinstance(it, Session)}

    def roll_back_if_failed(self) -> None:
        for session in self.sessions() if self.run.exit_code else ():
            writes, was_dirty = self.before.get(session, (-1, False))
            if session.writes != writes:
                with session.locked(self.run):
                    is_lost = was_dirty and session.is_dirty
                    session.roll_back()
                    session.is_lost = is_lost


def flow_session(flow: FlowScope, connection: Database | str) -> Session:
    """The one session through which this flow reaches that database."""
    while flow.outer:
        flow = flow.outer
    name = connection if isinstance(connection, str) else connection.name
    if name not in flow.sessions:
        session = lasting_session(flow.run, connection)
        if session and session in flow.sessions.values():
            pass  # Two names may stand for one shared connection.
        elif session:
            finished: list[bool] = []
            flow.cleanup.enter_context(session.lent(flow.run, lambda: bool(finished)))
            flow.finishers.append(partial(finished.append, True))
        elif isinstance(connection, str):
            raise not_open(connection)
        else:
            session = own_session(flow, connection)
        flow.sessions[name] = session
        if commits_with_flow(session):
            flow.commits.append(session.commit)
            flow.publish = partial(publish_flow, flow)
    found: Session = flow.sessions[name]
    return found


def own_session(flow: FlowScope, database: Database) -> Session:
    """Two connections to one database could wait for each other's locks for ever."""
    others: list[Session] = list(flow.sessions.values())
    for session in others:
        if not session.loans and session.database.target() == database.target():
            return session
    session = Session(database)
    flow.cleanup.callback(session.close)
    return session


def commits_with_flow(session: Session) -> bool:
    return session.database.auto_commit or not session.loans


class StoredValueParser(CellParser):
    """A date held as ISO text is that date, whatever pattern its column is written in."""

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        kind = self.kind
        admitted = {str, type(None)} if kind.optional else {str}
        if hasattr(kind, "pattern") and admitted.issuperset(map(type, cells)):
            iso = (DateType if kind.name == "date" else DatetimeType)(kind.optional)
            texts = [it or "" for it in cells]
            if values := ColumnParser(iso, False, None, 0).parse_at_once(texts):
                return values, {}
        return super().parse_column(cells)

    def all_texts(self, found: type, cells: Sequence[Any]) -> Sequence[str] | None:
        return (
            None if hasattr(self.kind, "pattern") else super().all_texts(found, cells)
        )

    def read_one(self, cell: Any) -> Any:
        if hasattr(self.kind, "pattern") and isinstance(cell, str):
            if cell not in self.known and len(self.known) < self.capacity:
                self.known[cell] = self.read_moment(cell)
            return self.known.get(cell) or self.read_moment(cell)
        scale = getattr(self.kind, "scale", None)
        if scale is not None and isinstance(cell, float):
            # SQLite adds decimals as floats: 0.1 a thousand times is 99.9999999999986.
            noise = min(max(abs(cell), 1) * 1e-10, 10.0 ** -(scale + 3))
            if abs(cell - round(cell, scale)) <= noise:
                cell = round(cell, scale) + 0.0
        return super().read_one(cell)

    def read_moment(self, text: str) -> Any:
        if not re.match(r"\d{4}-\d\d-\d\d", text):
            return self.kind.read(text)
        parse = parse_any_date if self.kind.name == "date" else parse_any_datetime
        return parse(text)


class DatabaseReader(CellReader):
    """Streams a query's rows. With `at_once` they wait on disk, and free the connection."""

    parser = StoredValueParser
    origin = "the query's result"

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        connection: Database | str,
        query: Sql,
        at_once: bool = False,
        trim: bool = False,
        coerce: Any = None,
    ) -> None:
        super().__init__(flow, component, columns)
        self.query, self.trim, self.spool = query, trim, Spool(flow)
        self.coerce = coerce
        self.cursor: Any = None
        self.fetched_rows, self.is_fetched = 0, False
        if at_once and lasting_session(flow.run, connection):
            with FlowScope(flow.run) as briefly:
                self.join(briefly, connection)
                self.fetch_ahead()
        else:
            self.join(flow, connection)
            if at_once:
                self.fetch_ahead()
                if not self.session.has_changes():  # Let go of the tables it read.
                    self.session.commit()

    def join(self, flow: FlowScope, connection: Database | str) -> None:
        self.session = flow_session(flow, connection)
        self.session.readers.append(self)
        flow.cleanup.callback(self.abandon)

    def place(self, line: int, column: str = "") -> str:
        return f"{self.origin}, row {line}"

    def blocks(self) -> Iterator[Block]:
        return map(self.as_block, self.fetched_batches())

    def fetched_batches(self) -> Iterator[list[Sequence[Any]]]:
        while not self.is_fetched:
            if batch := self.fetch():
                yield batch
        yield from self.spool.taken()

    def fetch_ahead(self) -> None:
        while not self.is_fetched:
            if batch := self.fetch():
                self.spool.put(batch)
            self.flow.run.check_stop()

    def fetch(self) -> list[Sequence[Any]]:
        """The next rows, by column; none at the end."""
        session = self.session
        with session.blamed(f"the query on {session.database} failed", self.component):
            if self.cursor is None:
                self.start()
            batch, is_last = self.next_batch()
            if is_last:
                self.cursor.close()
                self.is_fetched = True
                session.readers.remove(self)
        return batch

    def next_batch(self) -> tuple[list[Sequence[Any]], bool]:
        rows, dialect = self.cursor.fetchmany(BATCH_ROWS), self.session.dialect
        columns = dialect.fetched(self.cursor, list(zip(*rows))) if rows else []
        return columns, len(rows) < BATCH_ROWS

    def start(self) -> None:
        session = self.session
        text, values = self.query.spelt(session.dialect)
        self.flow.run.globalMap[f"{self.component}_QUERY"] = self.flow.run.masked(text)
        session.connect()
        session.readers.remove(self)
        try:
            session.make_way(for_reading=True)
            if may_change(text):
                session.start_writing()
            elif session.is_dirty:
                session.set_savepoints()
        finally:
            session.readers.append(self)
        with secrets_withheld(self.flow.run, text, values):
            self.cursor = session.dialect.stream(
                session.connection, text, values, only_reads(text)
            )
        self.check_columns([it[0] for it in self.cursor.description or ()])

    def check_columns(self, names: list[str]) -> None:
        if len(names) != len(self.columns) and not (names and self.coerce):
            self.refuse_columns(names)

    def refuse_columns(self, names: list[str]) -> None:
        found = f"{len(names)} columns ({', '.join(names)})" if names else "no rows"
        message = f"the query gives {found}, and the schema has {len(self.columns)}"
        raise JobFailure(message, self.component)

    def as_block(self, columns: list[Sequence[Any]]) -> Block:
        first = self.fetched_rows + 1
        self.fetched_rows += len(columns[0])
        return self.fitted(columns), range(first, self.fetched_rows + 1), []

    def fitted(self, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        if self.coerce:
            kinds = list(self.columns.values())
            columns = self.coerce(self.session.dialect, kinds, columns)
        if self.trim:
            columns = [
                [it.strip() if isinstance(it, str) else it for it in cells]
                for cells in columns
            ]
        return columns

    def abandon(self) -> None:
        session = self.session
        if self in session.readers:
            session.readers.remove(self)
            if self.cursor is not None:
                with suppress(session.dialect.driver.Error):
                    session.dialect.abandon(self.cursor, not session.loans)


if __name__ == "__main__":
    run_as_script(main)
