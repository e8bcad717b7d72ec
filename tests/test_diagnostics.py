"""Each file in diagnostics/ holds a source and, below it, all that tjc says about it.

A line `=== NAME` starts a further file. To rewrite the expected parts, run with
REFRESH_DIAGNOSTICS=1, and read the difference.
"""

import os
import re
from pathlib import Path

import pytest

import tjc

CASES = sorted(Path(__file__).with_name("diagnostics").glob("*.txt"))
DIVIDER = "=== expected\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_rendering(case, project, monkeypatch):
    sources, _, expected = case.read_text(encoding="utf-8").partition(DIVIDER)
    parts = ["job.tdsl", *re.split(r"(?m)^=== (.+)\n", sources)]
    for name, text in zip(parts[::2], parts[1::2]):
        project.write(name, text)
    monkeypatch.chdir(project.folder)
    found = tjc.check("job.tdsl")
    said = "\n".join(f"{diagnostic}\n" for diagnostic in found)
    if os.environ.get("REFRESH_DIAGNOSTICS"):
        case.write_text(sources + DIVIDER + said, encoding="utf-8")
        expected = said
    assert said == expected
    assert all(it.hint for it in found if it.severity != "note")


@pytest.mark.parametrize(
    "pattern",
    [
        "yyyyMMddHHmmss",
        "mm:ss",
        "dd/MM/yyyy hh:mm a",
        "yyyy-MM-dd'T'HH:mm:ss.SSS",
        "HH:mm",
        "EEE, d MMM yyyy",
        "'Day' dd 'of' MMMM yyyy",
        "yyMMdd_HHmm",
        "HH:mm dd/MM/yyyy",
        "yyyy-MM",
    ],
)
def test_sound_date_patterns_raise_no_alarm(project, pattern):
    source = f'job A {{ tMsgBox(message=format_date(now(), "{pattern}")) }}'
    assert project.check(source) == []


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ("job A {\n    # café\n}".encode("cp1252"), "2:10"),
        ("job A {}".encode("utf-16"), "1:1"),
        ("job A {}".encode("utf-16-le"), "1:2"),
    ],
)
def test_other_encodings_are_refused_at_their_first_byte(project, content, place):
    (error,) = project.check(content)
    assert error.message == "this file is not UTF-8 text"
    assert str(error.span).endswith(f"job.tdsl:{place}")
