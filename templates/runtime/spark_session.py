"""Starting Spark, or joining the session that the process already has."""

from __future__ import annotations

import argparse
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
import warnings
from contextlib import suppress
from typing import Any

from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from .failure import JobFailure
from .run import JobRun, conceal, secret_names
from .values import object_text

# Results depend on these, so nothing overrides them.
EXACT_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.icu.caseMappings.enabled": "true",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.maxPartitionNum": str(2**31 - 1),
    "spark.sql.unionOutputPartitioning": "false",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    # An inner join with an empty side would leave the other side's rows unchecked.
    "spark.sql.optimizer.excludedRules": (
        "org.apache.spark.sql.catalyst.optimizer.EliminateOuterJoin"
    ),
}
LOCAL_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
}
USUAL_SETTINGS = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": "20000",
    # With any other limit, Spark weighs the whole batch after each row.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    # Or a shared frame would have a task for each of 200 shuffle partitions.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}
SECRET_SETTINGS = "(?i)secret|password|token|access[.]?key"  # Spark's own default.
SPARK_LOGGING = """\
rootLogger.level = {0}
logger.shell.name = org.apache.spark.api.python.PythonGatewayServer
logger.shell.level = {0}
logger.shell.appenderRef.console.ref = console
logger.shell.additivity = false
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
"""
SPARK_SESSIONS: dict[Any, SparkSession] = {}
SESSION_LOCK = threading.RLock()


def add_spark_flags(parser: argparse.ArgumentParser) -> None:
    def master(url: str) -> tuple[str, str]:
        return "spark.master", url

    def setting(text: str) -> tuple[str, str]:
        name, equals, value = text.partition("=")
        if not (equals and name.startswith("spark.")):
            raise argparse.ArgumentTypeError("expected spark.NAME=VALUE")
        return name, value

    for flag, parse, shown in (
        ("--master", master, "URL"),
        ("--conf", setting, "spark.NAME=VALUE"),
    ):
        parser.add_argument(
            flag, type=parse, metavar=shown, action="append", dest="engine_settings"
        )


def spark_settings(run: JobRun) -> tuple[dict[str, str], set[str]]:
    """Those of the contexts and then of the flags, and which of them are secret."""
    settings, hidden = {}, set()
    for each in (run.root, run):
        for name in each.context._types():
            if name.startswith("spark.") and getattr(each.context, name) is not None:
                settings[name] = object_text(getattr(each.context, name))
        hidden.update(secret_names(each))
    settings.update(run.root.engine_settings or ())
    hidden.update(it for it in settings if re.search(SECRET_SETTINGS, it))
    hidden &= settings.keys()
    for name in hidden:
        conceal(run, settings[name])
    return settings, hidden


def spark_session(run: JobRun) -> SparkSession:
    """A session of our own, so that one which a caller made keeps its settings."""
    settings, hidden = spark_settings(run)
    key = frozenset(settings.items())
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    logging.getLogger().addFilter(is_not_from_py4j)
    with SESSION_LOCK:
        master = settings.get("spark.master", "")
        remote = master if master.startswith("sc://") else os.getenv("SPARK_REMOTE")
        outer: Any = None
        with suppress(PySparkRuntimeError):
            outer = SparkSession.active()
        if remote and not outer:
            outer = SparkSession.builder.remote(remote).getOrCreate()
        outer = outer or started_spark(run, settings, hidden)
        if (outer, key) not in SPARK_SESSIONS:
            known = (
                outer.conf.getAll
            )  # A server can only clone a session that it has met.
            SPARK_SESSIONS[outer, key] = session = copied_session(outer)
            usual = {k: it for k, it in USUAL_SETTINGS.items() if k not in known}
            usual["spark.sql.redaction.options.regex"] = hiding("(?i)url", hidden)
            for name, value in {**usual, **settings, **EXACT_SETTINGS}.items():
                if session.conf.isModifiable(name) or name.startswith("spark.tjc."):
                    session.conf.set(name, value)
                elif name.startswith("spark.hadoop."):
                    session.conf.set(name.removeprefix("spark.hadoop."), value)
        return SPARK_SESSIONS[outer, key]


def is_not_from_py4j(record: logging.LogRecord) -> bool:
    """It logs a traceback when a signal or a timeout interrupts a call."""
    return "py4j" not in record.pathname


def hiding(pattern: str, hidden: set[str]) -> str:
    names = (re.escape(it.removeprefix("spark.hadoop.")) for it in sorted(hidden))
    return "|".join([pattern, *names])


def copied_session(outer: Any) -> Any:
    if is_connect(outer):
        return outer.cloneSession()
    session = outer.newSession()
    for name, value in outer.conf.getAll.items() - session.conf.getAll.items():
        session.conf.set(name, value)
    return session


def is_connect(session: SparkSession) -> bool:
    return ".connect." in type(session).__module__


def is_on_this_machine(session: SparkSession) -> bool:
    return not is_connect(session) and is_local_master(session.sparkContext.master)


def is_local_master(url: str | None) -> bool:
    return bool(re.match(r"local($|\[)", url or "local"))


def started_spark(run: JobRun, settings: dict[str, str], hidden: set[str]) -> Any:
    from pyspark import SparkConf, SparkContext

    if SparkContext._gateway is None and "PYSPARK_GATEWAY_PORT" not in os.environ:
        launch_java(run, {k: it for k, it in settings.items() if k not in hidden})
    SparkContext._ensure_initialized()
    conf = SparkConf().setAll(list(settings.items()))
    is_local = is_local_master(conf.get("spark.master"))
    for name, value in {
        **USUAL_SETTINGS,
        **(LOCAL_SETTINGS if is_local else {}),
    }.items():
        conf.setIfMissing(name, value)
    if is_local:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if conf.get("spark.app.name") in (None, "pyspark-shell"):
        conf.setAppName(run.root.jobName)
    redacted = conf.get("spark.redaction.regex") or SECRET_SETTINGS
    conf.set("spark.redaction.regex", hiding(redacted, hidden))
    return SparkSession.builder.config(conf=conf).getOrCreate()


def launch_java(run: JobRun, settings: dict[str, str]) -> None:
    """These settings become arguments of the process, so they hold no secret."""
    from pyspark import SparkConf, SparkContext

    home = os.getenv("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise JobFailure(
            "Spark needs Java 17 or later: install it, as with `apt install "
            "default-jre-headless`, or set JAVA_HOME to where it is"
        )
    conf = SparkConf().setAll(list(settings.items()))
    conf.setIfMissing("spark.ui.showConsoleProgress", "false")
    with tempfile.NamedTemporaryFile("w", suffix=".properties") as file:
        if not (os.getenv("SPARK_CONF_DIR") or os.getenv("SPARK_HOME")):
            levels = {"trace": "info", "debug": "warn"}
            file.write(SPARK_LOGGING.format(levels.get(run.log_level, "off")))
            file.flush()
            option = f"-Dlog4j2.configurationFile={file.name}"
            conf.setIfMissing("spark.driver.defaultJavaOptions", option)
        SparkContext._ensure_initialized(conf=conf)
