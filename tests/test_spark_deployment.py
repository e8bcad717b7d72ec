"""Spark jobs in processes of their own, and what the compiler says of them."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import spark_servers
from conftest import IS_QUICK, _server
from tjc.cli.main import main

GATE = '''
import os, time
from pathlib import Path

def gate(number: int, folder: str) -> int:
    """The first worker to come to this row says who it is, and waits."""
    if number == 1500 and not Path(folder, "reached").exists():
        Path(folder, "reaching").write_text(str(os.getppid()))
        Path(folder, "reaching").rename(Path(folder, "reached"))
        while not Path(folder, "go").exists():
            time.sleep(0.1)
    return number
'''
JOB = """
import "gates.py"
job Ranks(engine="spark") {
    context {
        here: str
        `spark.tjc.file.pieceBytes`: int = 8000
        `spark.hadoop.shop.pin`: secret? = getenv("PIN")
    }
    numbers = tFileInputDelimited(file="numbers.csv", schema={n: int})
        -> tSortRow(by=[desc(row.n)])
        -> tMap { output { n = gates.gate(row.n, context.here) } }
        -> ranks = tFileOutputDelimited(file="ranks.csv")
    numbers.on_subjob_ok -> tMsgBox(message=f"{numbers.NB_LINE} {ranks.NB_LINE}")
}
"""
PIN = "pin-5512-zq"


@pytest.fixture
def ranks(project):
    project.write("gates.py", GATE)
    project.write("numbers.csv", "n\n" + "".join(f"{at}\n" for at in range(3000)))
    project.compile(JOB)
    return project


@pytest.fixture
def cluster(tmp_path):
    start = spark_servers.embedded_cluster if IS_QUICK else spark_servers.cluster
    yield from _server(lambda: start(tmp_path))


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def test_a_cluster_survives_the_loss_of_an_executor(ranks, cluster):
    (url, workers), folder = cluster, ranks.folder
    settings = spark_servers.quick_settings() | {
        "spark.executor.extraJavaOptions": spark_servers.QUICK_JAVA,
        "spark.executor.memory": "512m",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": f"file://{folder}",
    }
    command = [spark_servers.spark_home() / "bin/spark-submit", "--master", url]
    command += [
        word for pair in settings.items() for word in ("--conf", "=".join(pair))
    ]
    command += ["build/Ranks.py", f"--context_param=here={folder}"]
    environment = os.environ | spark_servers.environment_in(folder) | {"PIN": PIN}
    with (
        (folder / "driver.log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=log
        ) as driver,
    ):
        try:
            reached = folder / "reached"
            spark_servers.wait_until(
                lambda: reached.exists() or driver.poll(), "row 1500"
            )
            executor = parent_of(reached.read_text())
            assert parent_of(executor) in [it.pid for it in workers or [driver]]
            os.kill(executor, signal.SIGKILL)
            (folder / "go").touch()
            driver.wait(300)
        finally:
            driver.terminate()

    said = ranks.read("driver.log")
    assert driver.returncode == 0 and "\n3000 3000\n" in said, said[-3000:]
    assert ranks.read("ranks.csv").split() == ["n", *map(str, range(2999, -1, -1))]
    logs = b"".join(it.read_bytes() for it in folder.rglob("*") if it.is_file())
    assert b"SparkListenerExecutorRemoved" in logs and b'shop.pin":"*****' in logs
    assert PIN.encode() not in logs


def test_a_module_says_what_to_install(ranks):
    assert "pip install 'pyarrow" in ranks.run("Ranks", bare=True).stderr
    assert "'pyspark[connect]>=" in ranks.run("Ranks", bare=True).stderr
    pytest.importorskip("pyspark")
    done = ranks.run("Ranks", env={"JAVA_HOME": str(ranks.folder)})
    assert done.returncode == 1 and "Spark needs Java 17" in done.stderr


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ('tMap { output { n = sequence("a") } }', "depends on order"),
        ("tMap { output { n = reveal(context.key) + row.a } }", "uses a secret"),
        ('tPythonRow(code="out.a = context.key")', "uses a secret"),
        ('tPythonRow(code="print(row.a)")', "may keep state"),
        ("tMap { output { n = seen.count(row.a) } }", "`seen.count`, which may keep"),
        ("tMap { output { n = decimal(row.a) } }", "type decimal, which Spark lacks"),
        ("tMap { output { n = getenv(row.a) } }", "only the driver has"),
        ('tFileOutputExcel(file="a.xlsx")', "driver: it writes a format"),
    ],
)
def test_what_is_not_distributed_is_named(project, step, reason):
    project.write(
        "seen.py",
        "ALL = set()\ndef count(a: str) -> int:\n    ALL.add(a)\n    return len(ALL)\n",
    )
    found = project.check(f"""import "seen.py"
        job A(engine="spark") {{
            context {{ key: secret }}
            rows = tFileInputDelimited(file="a.csv", schema={{a: str}}) -> {step} -> tBufferOutput()
        }}""")
    assert [it.severity for it in found if reason in it.message] == ["note"], found


def test_explain_and_build(ranks, capsys):
    path = str(ranks.folder / "job.tdsl")
    assert main(["explain", path]) == 0
    assert re.search(
        'numbers +spark +the job says engine="spark"', capsys.readouterr().out
    )
    assert main(["build", path, "--with-packages", "-o", str(ranks.folder)]) == 2
    assert "PySpark has no wheel" in capsys.readouterr().err


def test_a_spark_batch_job_keeps_its_framework(talend):
    job = talend.job()
    job.root.set("jobType", "Big_Data_Batch")
    job.add("tMsgBox", MESSAGE='"hi"')
    assert 'job Test(engine="spark")' in talend.source()
