"""Runs the code blocks of each page, in order, in one scratch folder.

- A block with `title="NAME"` is written to that file. Every `tdsl` block has one.
- A `console` block's `$` commands must print what follows them.
- A block with `excerpt="NAME"` must be part of that file; a line `...` skips some.
- Any other `python` block must run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tjc.tools import reference

pytestmark = pytest.mark.layout
ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'(?ms)^```(\w*)(?: (title|excerpt)="(.+?)")?\n(.*?)^```$')
RUNNABLE = re.compile(r"(?m)^```(tdsl|python)")


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
        check=False,
    )


def check_session(session, folder):
    """A command must succeed, unless it is shown reporting errors or failed tests."""
    for step in re.split(r"(?m)^\$ ", session)[1:]:
        command, _, shown = step.partition("\n")
        done = shell(command, folder)
        assert done.stdout.rstrip() == shown.rstrip(), command
        refused = re.search(r"(?m)^\d+ (errors?|passed, \d+ failed)$", shown)
        assert done.returncode == (1 if refused else 0), command


def check_excerpt(excerpt, text):
    rest = "\n".join(line.strip() for line in text.splitlines())
    for part in re.split(r"(?m)^ *\.\.\.\n", excerpt):
        lines = "\n".join(line.strip() for line in part.strip().splitlines())
        assert lines in rest, f"this is no longer generated:\n{part}"
        rest = rest.partition(lines)[2] if lines else rest


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if RUNNABLE.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_code_blocks(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = BLOCK.findall(page.read_text("utf-8"))
    sessions = "".join(body for language, *_, body in blocks if language == "console")
    for language, role, name, body in blocks:
        if language == "tdsl":
            assert role == "title" and f" {name}" in sessions, f"never run:\n{body}"
        if role == "title":
            (tmp_path / name).write_text(body, "utf-8")
        elif role == "excerpt":
            check_excerpt(body, (tmp_path / name).read_text("utf-8"))
        elif language == "console":
            check_session(body, tmp_path)
        elif language == "python":
            done = shell([sys.executable, "-c", body], tmp_path)
            assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", reference.pages())
def test_reference_is_current(name):
    written = (ROOT / "docs" / name).read_text("utf-8")
    assert written == reference.pages()[name], "run `make generated`"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", BLOCK.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "examples" / "README.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
