"""Tests compile jobs in a scratch folder, and run the modules as a user would."""

import gc
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

import database_servers
import tjc
from talend_files import TalendProject

# CI names the oldest Python that modules are promised to run on.
BARE_PYTHON = [os.environ.get("TJC_MODULE_PYTHON", sys.executable), "-I", "-S"]
# To save time, CI tries fewer random cases, and runs some modules without Black's layout.
IS_QUICK = bool(os.environ.get("TJC_QUICK"))
gc.set_threshold(100_000)  # Compiling makes many objects, and the tests' heap is large.


@pytest.fixture(autouse=True)
def _layout_if_there_is_time(request):
    if not IS_QUICK or request.node.get_closest_marker("layout"):
        yield
        return
    with mock.patch("black.format_str", lambda text, mode: text):
        yield


@dataclass
class Project:
    folder: Path
    engine: str = "python"
    uses_newest_python: bool = False

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def compile(self, source):
        compiled = tjc.compile(self.write("job.tdsl", source), engine=self.engine)
        compiled.write(self.folder / "build")
        return compiled

    def check(self, source):
        return tjc.check(self.write("job.tdsl", source), engine=self.engine)

    def command(self, job, *arguments, bare=False):
        # A module that declares no package must run without any.
        module = self.folder / f"build/{job}.py"
        has_packages = module.exists() and "# /// script" in module.read_text("utf-8")
        is_newest = has_packages or self.uses_newest_python
        python = [sys.executable] if is_newest and not bare else BARE_PYTHON
        return [*python, f"build/{job}.py", *arguments]

    def run(self, job, *arguments, env=None, bare=False, **options):
        return subprocess.run(
            self.command(job, *arguments, bare=bare),
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
            **options,
        )

    def job(self, body, *arguments, **options):
        """Compile and run one job with these statements."""
        self.compile(f"job Test {{\n{body}\n}}\n")
        return self.run("Test", *arguments, **options)

    def output(self, body, *arguments, **options):
        """What such a job prints; it must succeed."""
        done = self.job(body, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=["python", "polars"])
def each_engine(tmp_path, request):
    return Project(tmp_path, request.param)


def _server(start):
    try:
        with start() as server:
            yield server
    except database_servers.MissingProgram as missing:
        (pytest.fail if os.environ.get("TJC_NO_SKIPS") else pytest.skip)(str(missing))


@pytest.fixture(scope="session")
def postgresql_server():
    yield from _server(database_servers.postgresql)


@pytest.fixture(scope="session")
def mariadb_server():
    yield from _server(database_servers.mariadb)


@pytest.fixture
def sqlite(tmp_path):
    return database_servers.Database("sqlite", str(tmp_path / "shop.db"))


@pytest.fixture
def postgresql(postgresql_server):
    return postgresql_server.fresh()


@pytest.fixture
def mariadb(mariadb_server):
    return mariadb_server.fresh()


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def talend(project, monkeypatch):
    monkeypatch.setenv("TJC_DEBUG", "1")
    return TalendProject(project)
