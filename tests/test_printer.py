"""The formatter: what it prints parses to the same tree."""

import random
from dataclasses import fields
from pathlib import Path

import pytest

from random_jobs import RandomJob
from tjc.diagnostics import Report
from tjc.source import SourceFile
from tjc.syntax import nodes, tree
from tjc.syntax.parser import parse
from tjc.syntax.printer import format_module

ROOT = Path(__file__).parent.parent
SOURCES = sorted(
    [*ROOT.glob("examples/*/*.tdsl"), *ROOT.glob("benchmarks/jobs/*.tdsl")]
)


def parsed(text):
    report = Report()
    module = parse(SourceFile(Path("a.tdsl"), text, Path("a.tdsl")), report)
    assert not report.failed, f"{report.in_order()[0]}\n{text}"
    return module.items


def shape(node):
    if isinstance(node, tuple):
        parts = list(map(shape, node))
        while at := next(
            (
                at
                for at in range(1, len(parts))
                if type(parts[at - 1]) is type(parts[at]) is str
                and isinstance(node, tuple)
                and any(isinstance(it, tree.Placeholder) for it in node)
            ),
            0,
        ):
            parts[at - 1 : at + 1] = [
                parts[at - 1] + parts[at]
            ]  # An f-string's text, in one piece.
        return parts
    if not isinstance(node, tree.Node):
        return node
    kept = (it.name for it in fields(node) if it.name not in ("span", "verbatim"))
    return type(node).__name__, [shape(getattr(node, name)) for name in kept]


@pytest.mark.parametrize(
    "source", [*SOURCES, *range(10)], ids=lambda it: getattr(it, "name", it)
)
def test_printing_changes_no_meaning_and_is_idempotent(source):
    text = (
        source.read_text()
        if isinstance(source, Path)
        else RandomJob(f"print {source}").source
    )
    printed = format_module(parsed(text))
    assert shape(parsed(printed)) == shape(parsed(text))
    assert format_module(parsed(printed)) == printed


def test_any_text_survives_in_any_string():
    chance = random.Random(5)

    def text():
        return "".join(
            chance.choices(
                "\"\"''\\\\{}\n\t\r:#`an \0é\u2028", k=chance.choice([1, 3, 50])
            )
        )

    for _ in range(300):
        inner = nodes.formatted([text(), nodes.call("f", text()), text()])
        value = nodes.formatted(
            [text(), nodes.call("g", chance.choice([text(), inner])), text()]
        )
        schema = tree.Schema(
            nodes.NOWHERE, nodes.name("A"), nodes.node({"a": text(), "b": value})
        )
        assert shape(parsed(format_module([schema]))) == shape((schema,))
