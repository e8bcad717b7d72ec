"""Columns that pass through as one text give what they give one by one."""

import contextlib
import io
import random

import pytest

import tjc
from tjc.planning import planner

# Each type's plain spellings, then its odd and bad ones.
TYPES = {
    "str": (["a", "b c", "é", "", " x", "0"], ['"p,q"', '"two\nlines"', "s;t", 'i"n']),
    "str?": (["a", ""], ['""', "u|v"]),
    "int": (["0", "7", "-12", "9" * 18], ["007", "+1", "-0", " 3", "9" * 19, "", "x"]),
    "int?": (["", "10"], [" ", "1.0"]),
    "decimal(4, 2)": (["0.00", "-0.50", "12.34"], ["-0.00", "1.5", "01.00", "100.00"]),
    "decimal(2, 2)?": (["0.25", ""], [".25", "1.00"]),
    "date": (["2024-02-29"], ["2023-02-29", "1 March 2024"]),
    "float": (["1.5"], ["1.50", "1e400"]),
    "bool?": (["true", ""], ["YES"]),
}


def random_case(seed, is_lookup):
    chance = random.Random(seed)
    kinds = {
        f"c{at}": chance.choice(list(TYPES)) for at in range(chance.randint(9, 14))
    }
    kinds[key := chance.choice(list(kinds))] = "int"
    given = chance.choice(",,;\t")
    names = [*kinds, *["extra"] * (chance.random() < 0.2)]
    if chance.random() < 0.15:
        chance.shuffle(names)
    oddness, lines = chance.choice([0, 0.001, 0.002, 0.01]), [given.join(names)]
    for _ in range(300):
        spellings = (TYPES[kinds.get(name, "str")] for name in names)
        fields = [chance.choice(it[chance.random() < oddness]) for it in spellings]
        if chance.random() < 2 * oddness:
            fields = chance.choice([fields[1:], fields + ["1"], [""] * len(names), []])
        lines.append(given.join(fields))
    text = chance.choice(["\n", "\r\n"]).join(lines) + chance.choice(["\n", ""])
    reading = chance.choice(["", "", "", "trim=True", "ragged=True", 'quote=""'])
    writing = chance.choice(["", "", 'separator=";"', 'quoting="raw"'])
    if chance.random() < 0.3:  # So that a row fails in a late block.
        value = f'1 // (sequence("s") - {chance.randint(150, 290)})'
    else:
        value = f"row.{key} % 7"
    rejects = 'rows.reject -> tFileOutputDelimited(file="out/bad.csv")'
    steps = f"""rows -> parts = tMap {{
        output kept where row.{key} != 7 {{ first = {value}, row.* }}
        output rest otherwise {{ row.* }}
    }}"""
    if is_lookup:
        taken = ", ".join(f"it.{name}" for name in chance.sample(list(kinds), 5))
        join, match = chance.choice(["inner", "left"]), chance.choice(["first", "all"])
        steps = f"""tFixedFlowInput(schema={{n: int}}, rows=[{{n=7}}, {{n=1}}, {{n=-12}}, {{n=0}}])
        -> parts = tMap {{
            {join} join rows as it on it.{key} == row.n @{match}
            output kept {{ row.n, {taken} }}
            output rest {"unmatched" * (join == "inner")} {{ {taken}, row.n }}
        }}"""
    source = f"""job Test {{
        rows = tFileInputDelimited(file="in.csv",
            schema={{{", ".join(f"{k}: {it}" for k, it in kinds.items())}}}, {reading})
        {steps}
        parts.kept -> tFileOutputDelimited(file="out/kept.csv", {writing})
        parts.rest -> tFileOutputDelimited(file="out/rest.csv", {writing})
        {rejects * (chance.random() < 0.85)}
    }}"""
    return source, text


def outcome(source, project, matches):
    (text,) = tjc.compile("job.tdsl", text=source).modules.values()
    module = {}
    exec(compile(text, "job.py", "exec"), module)  # noqa: S102
    module.update(BLOCK_CHARACTERS=200, BLOCKS_AFTER_A_MISS=0)
    if reader := module.get("SpanReader"):
        match = reader.matched_values
        reader.matched_values = lambda *it: matches.append(match(*it)) or matches[-1]
    elif "JoiningReader" in module:
        matches.append("joined")
    with contextlib.redirect_stderr(io.StringIO()) as said:
        status = module["main"]([])
    files = {it.name: it.read_bytes() for it in project.folder.glob("out/*")}
    for name in files:
        (project.folder / "out" / name).unlink()
    return status, said.getvalue(), files


@pytest.mark.parametrize("is_lookup", [False, True])
def test_spans_change_no_result(project, monkeypatch, is_lookup):
    monkeypatch.chdir(project.folder)
    matches = []
    for seed in range(16):
        source, text = random_case(seed, is_lookup)
        project.write("in.csv", text)
        found = outcome(source, project, matches)
        with monkeypatch.context() as patch:
            patch.setattr(planner, "with_gathered_spans", lambda plan, *_: plan)
            assert found == outcome(source, project, []), seed
    assert (
        matches.count("joined") > 12 if is_lookup else any(matches) and None in matches
    )


@pytest.mark.parametrize(
    ("steps", "spans"),
    [
        ("OUT", '{"a": "h"}'),
        ("tFilterRow(where=row.a > 1) -> OUT", '{"b": "h"}'),
        ("tMap { output { row.*, again = row.h } } -> OUT", '{"a": "g"}'),
        ("tMap { output { row.a, row.c, row.e, row.g } } -> OUT", None),
        ("OUT -> tLogRow()", None),
        ('OUT -> tFileOutputDelimited(file="other.csv", separator=";")', None),
    ],
)
@pytest.mark.layout
def test_which_columns_make_a_span(project, steps, spans):
    columns = ", ".join(f"{name}: int" for name in "abcdefgh")
    steps = steps.replace("OUT", 'tFileOutputDelimited(file="out.csv")')
    project.write("in.csv", "a,b,c,d,e,f,g,h\n2,2,3,4,5,6,7,08\n")
    project.output(
        f'tFileInputDelimited(file="in.csv", schema={{{columns}}}) -> {steps}'
    )
    module = project.read("build/Test.py")
    assert f"spans={spans}" in module if spans else "spans=" not in module
    row = project.read("out.csv").splitlines()[1]
    assert row == "2,3,5,7" or row.startswith("2,2,3,4,5,6,7,8")
