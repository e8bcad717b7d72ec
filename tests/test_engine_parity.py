"""Each engine, number of workers and memory budget gives the same bytes.

SEEDS=1000:2000 tries other seeds.
"""

import contextlib
import io
import os
import random
import re
import subprocess
import sys
from collections import Counter, namedtuple
from itertools import batched
from pathlib import Path

import black
import pytest

import tjc
from conftest import BARE_PYTHON, IS_QUICK
from random_jobs import ROUTINES, RandomJob

SEEDS = range(
    *map(int, os.environ.get("SEEDS", "0:40" if IS_QUICK else "0:120").split(":"))
)
BATCH = 40
# Where a value passes 38 digits on its way, Polars may stop though Python goes on.
BEYOND_POLARS = re.compile(r"overflow|too large|conversion from .* failed|doesn't fit")
# So that small files have many blocks, frames and pieces.
SMALL_SIZES = {
    "BLOCK_CHARACTERS": 300,
    "FRAME_BLOCK_CHARACTERS": 700,
    "SMALL_FILE_BYTES": 900,
    "FRAME_ROWS": 25,
    "ROW_GROUP_VALUES": 100,
    "PIECE_BYTES": 200,
    "MOST_BYTES_OF_A_PIECE": 100_000,
}
# Only a script forks. This tells of each piece that it takes from a fork.
LAUNCHER = """
import pickle, runpy, sys
def load(file, load=pickle.load):
    found = load(file)
    if not file.seekable():
        print("took a piece", file=sys.stderr)
    return found
pickle.load = load
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""
# What must really happen in each batch of seeds, and the text that shows it.
SIGNS = {
    "forks": "took a piece",
    "spills": "moving rows to a temporary file",
    "a column by rows": ".each_row(",
    "a stretch by rows": "= frame_from(",
    "Parquet": "FrameParquetReader(",
    "groups in parts": ".merged()",
}
Outcome = namedtuple("Outcome", "status files said")


def module_text(source, engine, folder):
    (text,) = tjc.compile("job.tdsl", engine=engine, text=source).modules.values()
    for name, size in SMALL_SIZES.items():
        text = re.sub(rf"(?m)^{name} = .*", f"{name} = {size}", text)
    (folder / f"on_{engine}.py").write_text(text, encoding="utf-8")
    return text


def outcome(status, out, printed, said):
    files = {path.name: path.read_bytes() for path in out.glob("*")}
    return Outcome(status, files | {"printed": printed.encode()}, said)


def run_here(code, out, *flags):
    module = {}
    exec(code, module)  # noqa: S102
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(io.StringIO()) as said,
    ):
        status = module["main"](["--context_param", f"out={out}", *flags])
    return outcome(status, out, printed.getvalue(), said.getvalue())


def run_with_forks(text, out, workers):
    python = [sys.executable] if "# /// script" in text else BARE_PYTHON
    flags = ["--context_param", f"out={out}", f"--workers={workers}", "--memory=4G"]
    command = [*python, "-c", LAUNCHER, "on_python.py", *flags]
    done = subprocess.run(command, capture_output=True, timeout=120, check=False)
    return outcome(done.returncode, out, done.stdout.decode(), done.stderr.decode())


def valid_job(seed):
    """A few random jobs don't compile, as when a product would have over 38 places."""
    for attempt in range(20):
        job = RandomJob(f"{seed}/{attempt}")
        for name, content in {"job.tdsl": job.source.encode(), **job.files}.items():
            Path(name).write_bytes(content)
        found = tjc.check("job.tdsl")
        if not any(diagnostic.severity == "error" for diagnostic in found):
            return job
    raise AssertionError("\n".join(map(str, found)))


def require_same(found, wanted):
    assert found.status == wanted.status, wanted.said + found.said
    assert found.files.keys() == wanted.files.keys()
    for name, content in wanted.files.items():
        assert found.files[name].split(b"\n") == content.split(b"\n"), name


def compare_runs(seed, folder):
    """Gives the text in which to look for signs."""
    job = valid_job(seed)
    text = module_text(job.source, "python", folder)
    code = compile(text, "on_python.py", "exec")
    wanted = run_here(code, folder / "python")
    assert not re.search(r"(?<!Lookup)Error\b", wanted.said), "a failure must be ours"

    others = [run_here(code, folder / "disk", "--memory=1K", "--log4jLevel=debug")]
    if "class ForkedLoop" in text:
        others.append(run_with_forks(text, folder / "forks", 2 + seed % 3))
    for found in others:
        require_same(found, wanted)

    text = module_text(job.source, "polars", folder)
    found = run_here(compile(text, "on_polars.py", "exec"), folder / "polars")
    if wanted.status or (found.status and BEYOND_POLARS.search(found.said)):
        # Polars takes a block at a time, so it may print more or less before it fails.
        del found.files["printed"], wanted.files["printed"]
    if wanted.status or not BEYOND_POLARS.search(found.said):
        require_same(found, wanted)
    else:  # Flows that ended before Polars stopped still wrote the same.
        assert found.files.items() <= wanted.files.items()
    return "".join(it.said for it in others) + ("" if found.status else text)


@pytest.mark.parametrize(
    "seeds", list(batched(SEEDS, BATCH, strict=False)), ids=lambda seeds: seeds[0]
)
def test_every_way_to_run_agrees(seeds, tmp_path, monkeypatch):
    seen = Counter()
    for seed in seeds:
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        try:
            traces = compare_runs(seed, folder)
        except Exception as error:
            error.add_note(f"SEEDS={seed}:{seed + 1}, in {folder}")
            raise
        seen.update(name for name, sign in SIGNS.items() if sign in traces)
        # Formatting would take most of the time, so only a batch's first seed has it.
        monkeypatch.setattr(black, "format_str", lambda text, **_: text)
    if len(seeds) == BATCH and sys.platform == "linux":
        assert seen.keys() == SIGNS.keys()


@pytest.mark.parametrize(
    "options", ["", ", trim=True", ", ragged=True", ', quote="", drop_empty="lines"']
)
def test_odd_records_among_sound_ones(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(black, "format_str", lambda text, **_: text)
    source = f"""job Odd {{
        context {{ out: str }}
        rows = tFileInputDelimited(file="in.csv", schema={{a: int?, b: str, c: int?}}{options})
        rows -> tFileOutputDelimited(file=f"{{context.out}}/good.csv")
        rows.reject -> tFileOutputDelimited(file=f"{{context.out}}/bad.csv")
    }}"""
    texts = {it: module_text(source, it, tmp_path) for it in ("python", "polars")}
    codes = {engine: compile(text, engine, "exec") for engine, text in texts.items()}
    sound = ["1,a,2", "-3,é b,", '4,"x,""y",5', ',"",6']
    odd = [
        "",
        ",,",
        " ,, ",
        '"","",""',
        "7",
        "7,a",
        "7,a,8,",
        "x,a,8",
        ' 7,a,"8 "',
        "\r",
    ]
    odd += ['7,"a\nb",8', '7,"a\r\n1,a,2\n",8', '7,a"b,8', '7,"a"b,8', '7, "a,b",8']
    for seed in SEEDS[: len(SEEDS) // 6]:
        chance = random.Random(seed)
        usual, rare = sound[: chance.randint(1, 4)], chance.sample(odd, 3)
        lines = [
            chance.choice(rare if chance.random() < 0.02 else usual) for _ in range(400)
        ]
        ending = chance.choice(["\n", "\r\n"])
        text = ending.join(["a,b,c", *lines]) + chance.choice(["", ending, '\n7,"a'])
        (tmp_path / "in.csv").write_bytes(text.encode())
        wanted, found = (run_here(codes[it], tmp_path / f"{it}{seed}") for it in codes)
        require_same(found, wanted)
        assert found.said == wanted.said


# Each has a sign of how Polars runs it; `rows.rows` is the Python engine's loop.
IN_TURN = {
    "a column": (
        """rows -> tMap { output where row.n % 3 > 0 {
            k = tally.running(row.n * -1 * 0.00) if row.n > 9 else "", s = sequence("s")
        } } -> out""",
        "each_row(",
    ),
    "two maps and a print": (
        """rows -> tMap { output { k = tally.count() } } -> tFilterRow(where=row.k % 2 > 0)
            -> tMap { output { row.k, z = tally.count() // 2 } } -> tLogRow() -> out""",
        "frame_from(",
    ),
    "code that a later filter reads": (
        """globals { last: int? }
        rows -> tMap { output { row.n, z = row.n * -1 * 0.00 } }
            -> tPythonRow(code="globalMap['last'] = row.n; print(row.z)")
            -> tFilterRow(where=row.n == globalMap["last"]) -> out""",
        "frame_from(",
    ),
    "a count that is read": (
        """rows -> some = tFilterRow(where=row.n > 3)
            -> tPythonRow(code="out.n = globalMap['some_NB_LINE_OK']") -> out""",
        "rows.rows(",
    ),
    "a writer between": (
        """rows -> tMap { output { k = sequence("s") } } -> out
            -> tMap { output { k = sequence("s") } } -> tLogRow()""",
        "rows.rows(",
    ),
}


@pytest.mark.parametrize(("links", "sign"), IN_TURN.values(), ids=IN_TURN)
def test_shared_state_keeps_its_order(links, sign, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tally.py").write_bytes(ROUTINES)
    (tmp_path / "in.csv").write_text("\n".join(["n", *map(str, range(400))]))
    source = f"""import "tally.py"
    job Ordered {{
        context {{ out: str }}
        rows = tFileInputDelimited(file="in.csv", schema={{n: int}})
        out = tFileOutputDelimited(file=f"{{context.out}}/out.csv")
        {links}
    }}"""
    texts = {it: module_text(source, it, tmp_path) for it in ("python", "polars")}
    wanted, found = (run_here(text, tmp_path / it) for it, text in texts.items())
    assert sign in texts["polars"].split("def main")[0]
    assert wanted.files["out.csv"].count(b"\n") > 100
    require_same(found, wanted)
