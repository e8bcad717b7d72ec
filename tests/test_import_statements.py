"""Translated statements and classes, against Java itself."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tjc.analysis.routine_reach import outline
from tjc.importer.code.library import TABLE
from tjc.importer.java.support import qualified, support_file

SAMPLES = Path(__file__).parent / "java" / "Samples.java"


def test_a_class_prints_what_java_prints(talend, tmp_path):
    if not shutil.which("javac"):
        (pytest.fail if os.environ.get("TJC_NO_SKIPS") else pytest.skip)("needs a JDK")
    (folder := tmp_path / "java").mkdir()
    options = ["-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]
    java = subprocess.run(
        ["java", "-XX:TieredStopAtLevel=1", *options, SAMPLES],
        cwd=folder,
        check=False,
        capture_output=True,
        encoding="utf-8",
    )
    assert java.returncode == 0, java.stderr
    talend.routine("Samples", SAMPLES.read_text("utf-8"))
    talend.job().add("tJava", CODE="Samples.all();")
    assert talend.output().splitlines() == java.stdout.splitlines()


def test_the_support_file_has_all_that_the_table_names():
    spellings = (it.spelling(True) for each in TABLE.overloads.values() for it in each)
    templates = " ".join(qualified(it) for it in spellings if isinstance(it, str))
    named = set(re.findall(r"\bjava\.(\w+)", templates))
    assert len(named) > 30 and named <= outline(support_file()).names
