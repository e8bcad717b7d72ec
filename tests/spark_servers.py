"""Spark for the tests: one session that also serves Connect, and a small cluster."""

import contextlib
import importlib.util
import os
import shutil
import socket
import subprocess
import sys
import time
import warnings
from pathlib import Path
from unittest import mock

from database_servers import MissingProgram

QUICK_JAVA = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:-UseCodeCacheFlushing "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote "
    "-XX:-UsePerfData -XX:+UseSerialGC -XX:MetaspaceSize=512m -Xms450m"
)
# Each of Spark's own workers compiles PySpark from a zip, and imports pandas anew.
WARM_DAEMON = """
import gc, sys
sys.path[:] = [it for it in sys.path if not it.endswith((".zip", ".jar"))]
import pandas, pyarrow, pyspark.daemon, pyspark.worker
gc.freeze()
pyspark.daemon.manager()
"""
QUICK = {
    "spark.driver.extraJavaOptions": QUICK_JAVA,
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.master.rest.enabled": "false",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.cache.maxEntries": "5000",
    "spark.sql.artifact.isolation.enabled": "false",  # So sessions share that cache.
    "spark.sql.extensions.test.loadFromCp": "false",  # They are for machine learning.
    "spark.python.daemon.module": "warm_daemon",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


def quick_settings():
    """Java looks for each class in some 280 jars in turn, so the busy ones go first."""
    busy = ("scala-[lr]", "spark-c[ao]", "spark-sql", "hadoop-client", "netty", "arrow")
    jars = (str(jar) for it in busy for jar in spark_home().glob(f"jars/{it}*"))
    roles = ("spark.driver.extraClassPath", "spark.executor.extraClassPath")
    return QUICK | dict.fromkeys(roles, os.pathsep.join(jars))


def environment_in(folder):
    """The daemon has a folder to itself, as executors must not find the tests' files."""
    (folder / "daemon").mkdir(exist_ok=True)
    (folder / "daemon/warm_daemon.py").write_text(WARM_DAEMON)
    return {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": str(folder / "daemon"),
    }


def spark_home():
    found = importlib.util.find_spec("pyspark")
    if not found:
        raise MissingProgram("PySpark is not installed: pip install 'tjc[spark]'")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise MissingProgram("Spark needs Java 17 or later, which is not installed")
    return Path(found.origin).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(test, what):
    deadline = time.monotonic() + 300
    while not (found := test()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.1)
    return found


@contextlib.contextmanager
def session(folder, is_interpreted):
    """`viewfs://store/data` is `folder/store`, as a file system that only Spark knows."""
    spark_home()
    from pyspark.sql import SparkSession

    (folder / "store").mkdir()
    settings = quick_settings() | {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(free_port()),
        "spark.hadoop.fs.viewfs.mounttable.store.link./data": f"file://{folder}/store",
        "spark.log.level": "OFF",
        # Or each stage has its whole plan spelt out, for a page that is not served.
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.maxPlanStringLength": "0",
    }
    if is_interpreted:  # Compiling a stage to Java takes longer than its few rows do.
        settings["spark.sql.codegen.wholeStage"] = "false"
        settings["spark.sql.codegen.factoryMode"] = "NO_CODEGEN"
    with (
        mock.patch.dict(os.environ, environment_in(folder)),
        contextlib.chdir(folder),
        warnings.catch_warnings(action="ignore"),
    ):
        spark = (
            SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        )
    java = spark.sparkContext._gateway.proc
    try:
        yield spark
    finally:
        spark.stop()
        java.stdin.close()
        java.wait()


@contextlib.contextmanager
def embedded_cluster(folder):
    """As `cluster`, but the master and workers are in the driver's JVM."""
    home = folder / "home"  # Or the workers would leave their logs in PySpark's.
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(spark_home() / name)
    (home / "RELEASE").touch()
    with mock.patch.dict(os.environ, SPARK_HOME=str(home)):
        yield "local-cluster[2,1,512]", []


@contextlib.contextmanager
def cluster(folder):
    """A standalone master's URL, and its two workers' processes."""
    home, url = spark_home(), f"spark://127.0.0.1:{free_port()}"
    environment = (
        os.environ
        | environment_in(folder)
        | {"SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JAVA} -Dspark.master.rest.enabled=false"}
    )

    def start(kind, name, *arguments):
        command = [
            home / "bin/spark-class",
            f"org.apache.spark.deploy.{kind.lower()}.{kind}",
        ]
        command += ["--host", "127.0.0.1", "--webui-port", "0", *arguments]
        log = stack.enter_context((folder / f"{name}.log").open("w"))
        process = subprocess.Popen(
            command, env=environment | {"SPARK_HOME": str(home)}, stdout=log, stderr=log
        )
        stack.callback(process.wait)
        stack.callback(process.terminate)
        return process

    with contextlib.ExitStack() as stack:
        start("Master", "master", "--port", url.rpartition(":")[2])
        wait_until(lambda: "ALIVE" in (folder / "master.log").read_text(), "the master")
        workers = [
            start(
                "Worker",
                name,
                "--cores",
                "1",
                "--memory",
                "1g",
                "--work-dir",
                folder / name,
                url,
            )
            for name in ("first", "second")
        ]
        yield url, workers
