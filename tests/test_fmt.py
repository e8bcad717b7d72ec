"""`tjc fmt`: one style, with every comment kept."""

import io
import random
import re
from pathlib import Path

import pytest

from tjc.cli.main import main
from tjc.syntax import format_source
from tjc.syntax.parser import tokens_of

ROOT = Path(__file__).parent.parent
COMMENTED = '''\
#!shebang-like, and a header

import "a.tdsl"  # beside an import
import "b.py"

# a second group
import "c.py"

# above a schema
schema S {  # after the brace
    # above a column
    a: int @key  # beside a column

    `b c`: decimal(10, 2)? = 1_000.50
    # before the closing brace
}

job Empty {
    # nothing yet
}

job J {
    context { rate: float = 1E3, text: str = 'it\\x41' }

    rows = tFixedFlowInput(  # after the bracket
        rows=[
            {a = 1},  # beside an item

            # above an item
            {a = 2},
            # {a = 3},
        ],
    )
    rows  # beside the first stop
        # between links
        -> tFilterRow(where=row.a in (1, 2))  # beside a stop
        -> tLogRow()  # beside the chain
    m = tMap {
        let big = (
            # above the value
            row.a > 1  # beside an operand
            # above an operand
            and row.a < 5
            # and row.a != 3
        )
        let word = (
            "one" if row.a == 1  # beside a branch
            # above a branch
            else "two" if row.a == 2
            # above the last
            else "many"
        )
        output `where` { a = row.a, row.b, text = f'{ row.a :>3}' }
    }
    tPrejob().on_component_ok -> tPython(code="""
          x=1   # Python's own

    """)
}
# at the end
'''


def test_comments_blank_lines_and_spellings_stay():
    assert format_source(COMMENTED) == COMMENTED


@pytest.mark.parametrize(
    "messy, tidy",
    [
        ("", ""),
        ("\n\n# only this  \n\n\n# and this", "# only this\n\n# and this\n"),
        (
            "schema  S{\n\n\ta:int,b:str ?\n\n\n\n c:int\n\n}job J{a->\nb}",
            "schema S {\n    a: int\n    b: str?\n\n    c: int\n}\n\njob J {\n    a -> b\n}\n",
        ),
        (
            "job J {\na -> # why\nb(x = # what\n((1)))}",
            "job J {\n    a  # why\n        -> b(\n            # what\n            x=1,\n        )\n}\n",
        ),
        ("\ufeffjob J {a # c\r\n}", "job J {\r\n    a  # c\r\n}\r\n"),
    ],
)
def test_the_style(messy, tidy):
    assert format_source(messy) == tidy


def sources():
    paths = [*ROOT.glob("examples/**/*.tdsl"), *ROOT.glob("benchmarks/jobs/*.tdsl")]
    return [COMMENTED, *(it.read_text(encoding="utf-8") for it in sorted(paths))]


def with_comments(text, chance):
    """Numbered comments at line ends, and anywhere inside round and square brackets."""
    places, brackets = [], []
    for token in tokens_of(text):
        if token.type == "_NL" or brackets[-1:] in (["("], ["["]):
            places.append(token.start_pos)
        if token in ("(", "[", "{"):
            brackets.append(str(token))
        elif token in (")", "]", "}"):
            brackets.pop()
    chosen = sorted(chance.sample(places, min(25, len(places))), reverse=True)
    for number, at in enumerate(chosen):
        lead, end = chance.choice([" ", "\n", "\n\n\n"]), chance.choice(["\n", "\n\n"])
        text = f"{text[:at]}{lead}# <{number}>{end}{text[at:]}"
    return text, len(chosen)


@pytest.mark.parametrize("seed", range(3))
def test_comments_at_random_places_are_kept_and_a_second_run_changes_nothing(seed):
    chance = random.Random(seed)
    for source in [COMMENTED, *chance.sample(sources(), 5)]:
        text, count = with_comments(source, chance)
        once = format_source(text)
        assert sorted(map(int, re.findall(r"# <(\d+)>", once))) == list(range(count))
        assert format_source(once) == once


def test_only_brackets_that_say_nothing_are_dropped():
    text = "context C{a=((1+2)*3)-(4-5),b=(-2)**2,c=not(x or (y))}"
    assert format_source(text).splitlines()[1:4] == [
        "    a = (1 + 2) * 3 - (4 - 5)",
        "    b = (-2) ** 2",
        "    c = not (x or y)",
    ]


def test_the_command(tmp_path, capsys):
    messy, broken, link = (tmp_path / it for it in ("m.tdsl", "b.tdsl", "link"))
    messy.write_text("job J{a->b}")
    messy.chmod(0o640)
    link.symlink_to(messy)
    assert main(["fmt", "--check", str(tmp_path)]) == 1
    assert "-job J{a->b}\n+job J {\n+    a -> b\n+}\n" in capsys.readouterr().out
    assert messy.read_text() == "job J{a->b}"

    broken.write_text("job J{a->}")
    assert main(["fmt", str(broken), str(link)]) == 1
    assert "b.tdsl:1:10" in capsys.readouterr().err
    assert broken.read_text() == "job J{a->}"
    assert messy.read_text() == "job J {\n    a -> b\n}\n"
    assert link.is_symlink() and messy.stat().st_mode & 0o777 == 0o640
    assert len(list(tmp_path.iterdir())) == 3
    assert main(["fmt", "--check", str(messy)]) == 0


def test_standard_input(monkeypatch, capsys):
    piped = io.TextIOWrapper(io.BytesIO("schema S{año:int}".encode()))
    monkeypatch.setattr("sys.stdin", piped)
    assert main(["fmt", "-"]) == 0
    assert capsys.readouterr().out == "schema S {\n    año: int\n}\n"


def test_what_the_importer_writes_is_in_the_style(talend):
    job = talend.job()
    job.context(directory="in")
    reader = job.add(
        "tFileInputDelimited", "id int", FILENAME='context.directory + "/a"'
    )
    job.chain(reader, job.add("tSAPOutput", "id int"))
    job.add("tJava", CODE='System.out.println("a");\nSystem.out.println("b");')
    source = talend.source()
    assert format_source(source) == source
