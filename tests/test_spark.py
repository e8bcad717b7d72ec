"""Spark writes the Python engine's bytes. SEEDS=0:200 tries more random jobs."""

import contextlib
import io
import os
import re

import pytest

import spark_servers
import tjc
from conftest import _server
from test_engine_parity import valid_job

pytestmark = pytest.mark.xdist_group("spark")
SEEDS = range(*map(int, os.environ.get("SEEDS", "0:6").split(":")))
SMALL_PIECES = "--conf=spark.sql.files.maxPartitionBytes=700"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def spark(store):
    yield from _server(lambda: spark_servers.session(store))


@pytest.fixture
def here(spark, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return project


def outcome(project, source, engine, *flags, job=None):
    """The exit status, the files in the folder `engine`, and what was printed and said."""
    modules = tjc.compile(project.write("job.tdsl", source), engine=engine).modules
    text = modules[job] if job else next(iter(modules.values()))
    module = {"__name__": "job"}
    code = compile(text, project.write(f"on_{engine}.py", text), "exec")
    exec(code, module)  # noqa: S102
    flags = [
        it for it in flags if "add_spark_flags" in module or not it.startswith("--conf")
    ]
    with (
        contextlib.redirect_stderr(io.StringIO()) as said,
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        status = module["main"](["--context_param", f"out={engine}", *flags])
    paths = sorted((project.folder / engine).rglob("*"))
    files = {it.name: it.read_bytes().split(b"\n") for it in paths if it.is_file()}
    return status, files, printed.getvalue(), said.getvalue()


@pytest.mark.parametrize("seed", SEEDS)
def test_random_jobs_agree(seed, here):
    job = valid_job(seed)
    for name, text in job.files.items():
        here.write(name, text)

    status, files, _, said = outcome(here, job.source, "python")
    found = outcome(here, job.source, "spark", SMALL_PIECES)

    assert not re.search(r"\w+(Error|Exception)|Spark failed", found[3]), found[3]
    # Where a value passes 38 digits on its way, Spark may stop though Python goes on.
    if status or "the result is too large" not in found[3]:
        assert found[0] == status, said + found[3]
        assert found[1] == files
