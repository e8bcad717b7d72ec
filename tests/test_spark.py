"""Spark writes the Python engine's bytes. SEEDS=0:200 tries more random jobs."""

import contextlib
import gzip
import io
import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import spark_servers
import tjc
from conftest import IS_QUICK, _server
from random_jobs import RandomJob

pytestmark = pytest.mark.xdist_group("spark")
SEEDS = range(*map(int, os.environ.get("SEEDS", "21:24").split(":")))
JOBS = Path(__file__).with_name("spark_jobs.tdsl")
EXAMPLES = JOBS.parent.parent / "examples"
SMALL_PIECES = "--conf=spark.tjc.file.pieceBytes=700"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def spark(store):
    yield from _server(lambda: spark_servers.session(store, is_interpreted=IS_QUICK))


@pytest.fixture
def here(spark, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return project


@cache
def modules_of(path, engine):
    return tjc.compile(path, engine=engine).modules


def outcome(path, job, engine, *flags, **context):
    """The exit status, the files in the folder `engine`, and what was printed and said."""
    text, module = modules_of(path, engine)[job], {"__name__": "job"}
    Path(f"on_{engine}.py").write_text(text, "utf-8")
    exec(compile(text, f"on_{engine}.py", "exec"), module)  # noqa: S102
    flags = flags if "add_spark_flags" in module else ()
    context |= {"out": engine} if "    out: str\n" in text else {}
    given = [f"--context_param={name}={value}" for name, value in context.items()]
    with (
        contextlib.redirect_stderr(io.StringIO()) as said,
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        status = module["main"]([*given, *flags])
    paths = (it for it in Path(engine).glob("*") if it.suffix != ".parquet")
    files = {it.name: it.read_bytes().split(b"\n") for it in paths}
    return status, files, printed.getvalue(), said.getvalue()


def on_both(path, job, **context):
    """Spark's outcome, which must be the Python engine's but for what was said."""
    assert "with SparkScope" in modules_of(path, "spark")[job]
    expected = outcome(path, job, "python", **context)
    found = outcome(path, job, "spark", SMALL_PIECES, **context)
    assert found[:3] == expected[:3], found[3] + expected[3]
    return found


def items(first=1, last=40):
    rows = (
        f"{at},n{at % 4},{at}.5,{at % 28 + 1:02}/02/1500\n"
        for at in range(first, last + 1)
    )
    return "id,name,price,day\n" + "".join(rows)


class StatelessJob(RandomJob):
    """Nothing in it depends on the order of calls, which would keep it off Spark."""

    def is_ordered(self, probability):
        return False

    def script(self, source, columns):
        name, column = self.name("code"), self.random.choice(list(columns)).strip("`")
        code = f"out['{column}'] = row['{column}'] if context.n else None"
        self.lines.append(f'{source} -> {name} = tPythonRow(code="{code}")')
        self.port(name, columns, 1)


def distributed_job(seed, project):
    for attempt in range(20):
        job = StatelessJob(f"{seed}/{attempt}")
        for name, content in job.files.items():
            project.write(name, content)
        path = project.write(f"job{attempt}.tdsl", job.source)
        with contextlib.suppress(tjc.CompileError):
            if "with FlowScope(run)" not in modules_of(path, "spark")["Random"]:
                return path
    raise AssertionError("no random job runs on Spark")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_jobs_agree(seed, here):
    path = distributed_job(seed, here)
    status, files, _, said = outcome(path, "Random", "python")
    found = outcome(path, "Random", "spark", SMALL_PIECES)

    assert not re.search(r"\w+(Error|Exception)|Spark failed", found[3]), found[3]
    # Where a value passes 38 digits on its way, Spark may stop though Python goes on.
    if status or "the result is too large" not in found[3]:
        assert found[0] == status, said + found[3]
        assert found[1].keys() == files.keys()
        for name, lines in files.items():
            assert found[1][name] == lines, name


TYPED = "Stock\r\n\r\nDAY; Price ;x;ID;name\r\n" + "".join(
    f'01/02/2024;{at}.0{"1" * (at % 9 // 4)}{"5" * (at % 25 == 8)};;{at};"é;""{at}"""\r\n'
    for at in range(70)
)
NOTES = items(1, 30) + '31,"' + "9,x,1,01/01/2024\n" * 90 + '",1,01/01/2024\nx,,,\n'


@pytest.mark.parametrize(
    ("file", "content", "encoding", "warning"),
    [
        ("[a] b.csv", TYPED.encode("utf-8-sig"), "utf-8", ""),
        ("a.csv.gz", gzip.compress(TYPED.encode("cp1252")), "cp1252", ""),
        ("a.csv", TYPED.encode("utf-16"), "utf-16", ""),
        ("a.csv", NOTES.encode(), "utf-8", "one task will parse each file"),
    ],
    ids=["typed", "packed", "wide", "cut in a field"],
)
def test_files_are_read_as_by_python(here, file, content, encoding, warning):
    here.write(file, content)
    status, files, _, said = on_both(JOBS, "Spellings", file=file, encoding=encoding)
    assert status == 0 and files["bad.csv"][2:] and files["items.csv"][30:]
    assert warning in said and bool(said) == bool(warning)


def test_operators_code_and_counters(here):
    here.write("items.csv", items())
    rows = (
        json.dumps({"ID": at, "name": None, "price": at / 8, "day": "01/01/2024"})
        for at in range(30)
    )
    here.write("more.jsonl", "\r\n".join(rows) + "\n{oops\n")
    status, files, printed, said = on_both(JOBS, "Operators")
    assert (status, said) == (0, "") and printed.endswith(" of 40 and 31\n")
    assert b"unlucky" in b"".join(files["refused.json"])


def test_a_failure_leaves_every_old_output(here):
    for name in ("python/first", "python/second", "spark/first", "spark/second"):
        here.write(f"{name}.csv", "old")
    here.write("items.csv", items())
    status, files, _, said = on_both(JOBS, "Failing", limit=35)
    assert (status, files) == (1, {"first.csv": [b"old"], "second.csv": [b"old"]})
    assert "size: the value is None" in said and "in the row 35" in said

    here.write("items.csv", items().replace("39.5", "39.501"))
    said = on_both(JOBS, "Failing")[3]
    assert "items.csv, line 40: column price: '39.501' has more places" in said


def test_globs_parts_and_another_file_system(here, store):
    here.write("in/b.csv", items(31, 60).replace(",", ";"))
    here.write("in/a.csv", items(1, 30))
    (store / "store/text").mkdir()
    (old := store / "store/text/part-00099").write_text("old")
    (mine := store / "store/text/mine.txt").write_text("mine")
    (store / "store/one.parquet").write_text("old")

    said = outcome(JOBS, "Stores", "spark", store="viewfs://store/data")[3]
    assert "mine.txt is no part" in said and old.exists()
    assert sorted(os.listdir(store / "store")) == ["one.parquet", "text"]

    mine.unlink()
    status, files, printed, said = outcome(
        JOBS,
        "Stores",
        "spark",
        "--conf=spark.sql.files.maxPartitionBytes=500",
        store="viewfs://store/data",
    )
    expected = items(1, 60).replace(".5", ".50").encode().split(b"\n")
    assert (status, printed, said) == (0, "60 rows\n", ""), said
    assert files == {"one.csv": expected, "parts.csv": expected}


def test_the_orders_example_here_and_through_connect(here, spark):
    shutil.copytree(EXAMPLES / "orders/data", "data")
    path = EXAMPLES / "orders/orders.tdsl"
    _, files, printed, _ = on_both(path, "DailyOrders")

    url = f"sc://127.0.0.1:{spark.sparkContext.getConf().get('spark.connect.grpc.binding.port')}"
    command = [sys.executable, "on_spark.py", f"--master={url}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, printed, ""), done.stderr
    assert {
        it.name: it.read_bytes().split(b"\n") for it in Path("out").iterdir()
    } == files


@pytest.mark.parametrize(
    ("source", "job"),
    [
        ("warehouse/warehouse", "LoadWarehouse"),
        ("pass-parameter/pass_parameter", "ShowAllStock"),
    ],
)
def test_other_examples(here, source, job):
    path = EXAMPLES / f"{source}.tdsl"
    shutil.copytree(
        path.parent, ".", ignore=shutil.ignore_patterns("out"), dirs_exist_ok=True
    )
    expected = outcome(path, job, "python")
    shutil.rmtree("out", ignore_errors=True)
    assert "with SparkScope" in modules_of(path, "spark")[job]
    assert outcome(path, job, "spark") == expected and expected[2]


def test_a_table_is_loaded_whole_or_not_at_all(here, sqlite):
    path = here.write(
        "job.tdsl",
        f"""
        job Load(engine="spark") {{
            db = tDBConnection({sqlite.settings})
            known = tDBInput(connection=db, query="select id from known", schema={{id: int}})
            tFileInputDelimited(file="items.csv", schema={{id: int}})
                -> tMap {{ inner join known as k on k.id == row.id, output {{ row.id }} }}
                -> tDBOutput(connection=db, table="found", table_action="clear")
                -> tBufferOutput()
        }}
        job Parent(engine="python") {{
            context {{ out: str }}
            # In a process of its own, the branch would print to another stream.
            tParallelize().parallelize -> tRunJob(job=Load) -> tLogRow()
        }}""",
    )
    sqlite.sql(
        "create table known (id)",
        "insert into known values (3), (38)",
        "create table found (id)",
    )
    here.write("items.csv", items())
    assert outcome(path, "Parent", "spark", SMALL_PIECES)[2] == "3\n38\n"
    sqlite.sql("insert into known values (5), (5)")
    assert "has the key 5 more than once" in outcome(path, "Parent", "spark")[3]
    assert sqlite.sql("select id from found") == [(3,), (38,)]


def test_postgresql_by_partition(here, postgresql):
    path = here.write(
        "job.tdsl",
        f"""job Copy {{
            context {{ out: str, least: int = 0 }}
            db = tDBConnection({postgresql.settings})
            rows = tDBInput(
                connection=db, partition_by="id", schema={{id: int?, size: int, kind: str}},
                query=f"select * from sizes where kind like '%' and size <> {{context.least}}::text order by id nulls first;",
            ) -> copy = tDBOutput(connection=db, table="copy", table_action="truncate", partitioned=True)
            rows.reject -> tFileOutputDelimited(file=f"{{context.out}}/bad.csv")
            rows.on_subjob_ok -> tMsgBox(message=f"{{rows.NB_LINE}} {{copy.NB_LINE_INSERTED}}")
        }}""",
    )
    postgresql.sql(
        "create type kind as enum ('a')",
        "create table copy (place serial, id int unique, size int, kind kind)",
        "create table sizes as select nullif(n, 1) id, replace(n::text, '77', 'x') size, 'a'::text kind from generate_series(1, 100) n",
    )
    flag = "--conf=spark.tjc.database.partitions=3"
    expected = outcome(path, "Copy", "python")
    loaded = postgresql.sql("select id, size from copy order by place")
    assert (
        outcome(path, "Copy", "spark", flag) == expected and expected[2] == "100 99\n"
    )
    assert postgresql.sql("select id, size from copy order by place") == loaded

    postgresql.sql("insert into sizes values (100, '1', 'a')")
    assert "duplicate key" in outcome(path, "Copy", "spark", flag)[3]
    assert postgresql.sql("select id, size from copy order by place") == loaded
    assert postgresql.sql("select 1 from pg_tables where tablename like 'tjc%'") == []


def test_spark_cases_every_character_as_python_does(spark):
    text = " ".join(it for it in map(chr, range(0x20000)) if it.upper() != it.lower())
    text += " aΣ Σa aΣ'b a.Σ."
    found = spark.sql("select upper(:text), lower(:text)", {"text": text}).first()
    assert tuple(found) == (text.upper(), text.lower())
