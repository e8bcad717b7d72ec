"""`tjc build`: bundles are unzipped elsewhere, and run by a Python that has no tjc."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest

from conftest import BARE_PYTHON
from tjc.cli.main import main

SHOP = """import "lib/loud.py"
job Shop(version="1.2") {
    context {
        root: str = "data"
        inbox: str = f"{context.root}/in"
        token: secret? = getenv("SHOP_TOKEN")
        wait: int = 0
        rate: decimal(5, 2) = 1.50
        live: bool = False
        day: date = "2024-02-29"
        lines: str = "a\\nb"
        blank: str? = ""
        env Prod { root = " /srv/shop" }
    }
    said = tMsgBox(message=f"{loud.up(context.inbox)}|{context.token}")
    said.on_subjob_ok -> tSleep(seconds=context.wait)
    said.run_if(context.live) -> tDie(code=7)
    said.run_if(context.blank == "") -> tContextDump() -> tLogRow()
}
"""
FLOW = 'tFileInputDelimited(file="a.csv", schema={a: int}) -> tSortRow(by=[row.a])'


@pytest.fixture(autouse=True)
def _sources(project, monkeypatch):
    project.write("shop.tdsl", SHOP)
    project.write("lib/loud.py", "def up(x: str) -> str:\n    return x.upper()\n")
    python = project.write(
        "bare python", f'#!/bin/sh\nexec {" ".join(BARE_PYTHON)} "$@"'
    )
    python.chmod(0o755)
    monkeypatch.setenv("PYTHON", str(python))
    monkeypatch.chdir(project.folder)


def unzipped(project, job, *words):
    """Builds a job, and gives its launcher."""
    assert main(["build", *words]) == 0
    folder = project.folder / "some where"
    with zipfile.ZipFile(f"build/{job}.zip") as archive:
        for entry in archive.infolist():
            os.chmod(archive.extract(entry, folder), entry.external_attr >> 16)
    return folder / job / f"{job}_run.sh"


def launch(launcher, *words):
    return subprocess.run(
        [launcher, *words], capture_output=True, text=True, timeout=60, check=False
    )


def test_unedited_context_files_change_nothing(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2")
    launcher = unzipped(project, "Shop", "shop.tdsl")
    assert b"hunter2" not in (project.folder / "build/Shop.zip").read_bytes()
    for flags in ([], ["--context=Prod"]):
        done = launch(launcher, *flags)
        alone = launch(*BARE_PYTHON, launcher.with_name("Shop.py"), *flags)
        assert (done.returncode, done.stdout) == (0, alone.stdout), done.stderr
        assert "/IN|****" in done.stdout and "2024-02-29" in done.stdout


def test_edits_count_and_flags_win(project):
    launcher = unzipped(project, "Shop", "shop.tdsl")
    file = launcher.parent / "contexts/Prod.properties"
    file.write_text(file.read_text().replace("root= /srv/shop", "root=edited"))
    project.write("mine.properties", "root=mine")
    os.symlink(launcher, "link")
    for flags, root in [
        ([], "DATA"),
        (["--context", "Prod"], "EDITED"),
        (["--context=Default", "--context Prod"], "EDITED"),
        (["--context=Prod", "--context_file", "mine.properties"], "MINE"),
        (["--context_param", "root=a b", "--context=Prod"], "A B"),
    ]:
        assert launch("./link", *flags).stdout.startswith(f"{root}/IN|")
    assert launch(launcher, "--context_param", "live=true").returncode == 7
    assert "invalid choice" in launch(launcher, "--context=Nowhere").stderr


def test_kept_bytecode_never_outlasts_its_module(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for word in ("old", "new"):  # Of one length, and unzipped with one date.
        project.write("a.tdsl", f'job A {{ tMsgBox(message="{word}") }}')
        launcher = unzipped(project, "A", "a.tdsl")
        os.utime(launcher.with_name("A.py"), (0, 0))
        assert [launch(launcher).stdout for _ in range(2)] == [f"{word}\n"] * 2
    assert list(launcher.parent.glob("__pycache__/A.*.pyc"))


def test_the_jobs_own_context_file_still_counts(project):
    project.write("own.txt", "a=loaded")
    project.write(
        "a.tdsl",
        'job A(context_file="own.txt") { context { a: str = "x" }\ntMsgBox(message=context.a) }',
    )
    assert launch(unzipped(project, "A", "a.tdsl")).stdout == "loaded\n"


def test_a_signal_reaches_the_job(project):
    launcher = unzipped(project, "Shop", "shop.tdsl")
    command = [launcher, "--context_param", "wait=60", "--log4jLevel=debug"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as job:
        job.stderr.readline()
        job.send_signal(signal.SIGTERM)
        assert job.wait(30) == 143


def test_the_same_source_gives_the_same_zip(project):
    project.write("copy/shop.tdsl", SHOP.replace("\n", "\r\n"))
    project.write("copy/lib/loud.py", project.read("lib/loud.py"))
    assert main(["build", "copy", "-o", "other"]) == 0
    launcher = unzipped(project, "Shop", "shop.tdsl")
    first, second = (project.folder / it / "Shop.zip" for it in ("build", "other"))
    assert first.read_bytes() == second.read_bytes()
    manifest = json.loads(launcher.with_name("manifest.json").read_text())
    assert manifest["versions"] == {"Shop": "1.2"}
    assert list(manifest["sources"]) == ["lib/loud.py", "shop.tdsl"]
    assert manifest["sources"]["shop.tdsl"] == hashlib.sha256(SHOP.encode()).hexdigest()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("-o taken", "was not built by tjc"),
        ("--python 3.12", "go with --with-packages"),
        ("--with-packages --python 3.8", "give 3.9 or later"),
    ],
)
def test_refusals(project, flags, complaint, capsys):
    project.write("taken/Shop.zip", "mine")
    assert main(["build", "shop.tdsl", *flags.split()]) == 2
    assert complaint in capsys.readouterr().err
    assert project.read("taken/Shop.zip") == "mine"


def test_a_polars_job_runs_on_its_bundled_packages(project):
    project.write("bare python", f'#!/bin/sh\nexec {sys.executable} -I -S "$@"')
    project.write("a.csv", "a\n2\n1\n")
    project.write(
        "p.tdsl",
        f'job Child {{ {FLOW} -> tFileOutputDelimited(file="b.csv") }}\n'
        "job P { tRunJob(job=Child, independent=True) }",
    )
    words = ["p.tdsl", "--engine=polars"]
    assert "needs polars" in launch(unzipped(project, "P", *words)).stderr
    done = launch(unzipped(project, "P", *words, "--with-packages"))
    assert done.returncode == 0, done.stderr
    assert project.read("b.csv") == "a\n1\n2\n"


def write_wheel(name, tag, *needs):
    with zipfile.ZipFile(f"{name}-1.0-{tag}.whl", "w") as wheel:
        lines = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1.0"]
        lines += [f"Requires-Dist: {it}" for it in needs]
        wheel.writestr(f"{name}-1.0.dist-info/METADATA", "\n".join(lines))
        wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0")
        wheel.writestr(f"{name}.py", "")


def test_packages_for_another_target(project, monkeypatch, capsys):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(project.folder))
    write_wheel("shout", "cp312-cp312-win_amd64", "zones; sys_platform == 'win32'")
    write_wheel("zones", "py3-none-any")
    block = '# /// script\n# dependencies = ["shout"]\n# ///\nimport shout\n'
    project.write("lib/loud.py", block + project.read("lib/loud.py"))
    words = ["shop.tdsl", "--with-packages", "--python=3.12"]
    launcher = unzipped(project, "Shop", *words, "--platform=windows-x86_64")
    assert (launcher.parent / "packages/zones.py").exists()
    done = launch(launcher)
    assert done.returncode == 2
    assert "for Python 3.12 on windows-x86_64, and this is Python 3." in done.stderr
    assert main(["build", *words, "--platform=macos-arm64"]) == 2
    assert "pip cannot get shout for Python 3.12 on macos" in capsys.readouterr().err
