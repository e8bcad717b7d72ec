"""What is declared in one place and must be followed up in another."""

import re
import tomllib
from pathlib import Path

import pytest

from tjc.components import COMPONENTS
from tjc.emit import library
from tjc.packages import packages
from tjc.runtime import RARE_DIALECTS

TESTS = Path(__file__).parent


@pytest.mark.parametrize("name", packages())
def test_a_package_is_in_the_extra_that_it_names(name):
    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text("utf-8"))
    extras, package = project["project"]["optional-dependencies"], packages()[name]
    assert package.requirement in extras[package.extra]
    assert package.extra in (*re.findall(r"\w+", extras["all"][0]), *RARE_DIALECTS)


def test_every_component_is_used_by_a_test():
    # The fuzzer names them all, and runs none.
    paths = set(TESTS.glob("test_*.py")) - {TESTS / "test_source_fuzz.py"}
    text = "".join(path.read_text("utf-8") for path in paths)
    assert set(COMPONENTS) - set(re.findall(r'(t\w+)(?:\(| \{|")', text)) == set()


def test_the_cached_library_is_the_parsed_one(tmp_path, monkeypatch):
    def loaded():
        definitions = library.library.__wrapped__().definitions.values()
        return [(it.name, it.text, it.references) for it in definitions]

    monkeypatch.setattr(library, "cache_folder", lambda: tmp_path)
    parsed = loaded()
    (file,) = tmp_path.iterdir()
    whole, written = file.read_bytes(), file.stat().st_mtime_ns
    assert loaded() == parsed and file.stat().st_mtime_ns == written
    for stale in (whole[:1000], bytes(32) + whole[32:]):
        file.write_bytes(stale)
        assert loaded() == parsed and file.read_bytes() != stale
