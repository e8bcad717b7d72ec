"""A flow gives the same results on any number of cores."""

import gzip
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from conftest import BARE_PYTHON, Project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux splits")

SOURCE = """
context Settings { encoding: str = "utf-8", file: str = "in.csv" }
schema Sale { id: int, note: str, shop: int, price: decimal(8, 2) }

job Sales {
    context Settings
    sales = tFileInputDelimited(file=context.file, schema=Sale, encoding=context.encoding)
    shops = tFileInputDelimited(file="shops.csv", schema={id: int, name: str})
    priced = tMap {
        inner join shops as s on s.id == row.shop
        output known { row.id, row.note, s.name, each = row.price / row.id }
        output unknown unmatched { row.id, row.shop }
    }
    large = tFilterRow(where=row.each > 0.01)
    known = tFileOutputDelimited(file="out/known.csv.gz")
    bad = tFileOutputDelimited(file="out/bad.csv", quoting="all", skip_empty=True)
    sales -> priced
    sales.reject -> bad
    priced.known -> large -> known
    priced.unknown -> tFileOutputDelimited(file="out/unknown.csv", append=True)
    tPostjob().on_component_ok -> tWarn(
        message=f"{sales.NB_LINE} {large.NB_LINE_OK} {known.NB_LINE} {bad.NB_LINE}"
    )
}

job Totals {
    sales = tFileInputDelimited(file="in.csv", schema=Sale)
    some = tMap {
        output { row.note, row.id, row.price, row.shop, odd = row.id if row.id % 900 == 1 else None }
    }
    sales -> some
    some -> tAggregateRow(
        by=[row.note],
        values={
            rows = count(), total = sum(row.price), mean = avg(row.price), odds = sum(row.odd),
            low = min(row.price), high = max(row.odd), head = first(row.odd), tail = last(row.odd),
            weighted = sum(row.shop * row.price),
        },
    ) -> tFileOutputDelimited(file="out/notes.csv")
    some -> tAggregateRow(values={total = sum(row.price), tail = last(row.odd)})
        -> tFileOutputDelimited(file="out/all.csv")
}

job Tallied {
    tFileInputDelimited(file="in.csv", schema=Sale)
        -> tMap { output { row.*, again = row.note } }
        -> tFileOutputDelimited(file="out/copy.csv")
        -> tAggregateRow(by=[row.shop], values={rows = count()})
        -> tFileOutputDelimited(file="out/shops.csv")
}

job Numbered {
    tFileInputDelimited(file="in.csv", schema=Sale)
        -> tMap {
            let down = sequence("down", 5, -3)
            output where row.note != "drop" { up = sequence("up"), down, row.id }
        }
        -> tFileOutputDelimited(file="out/numbered.csv")
    tPostjob().on_component_ok -> tWarn(message=f"next: {sequence('up')}")
}

job Coded {
    tFileInputDelimited(file="in.csv", schema=Sale)
        -> tPythonRow(code="out.note = row.note.title(); out.price /= row.id")
        -> tFileOutputDelimited(file="out/coded.csv")
}

job Ordered {
    sales = tFileInputDelimited(file="in.csv", schema=Sale)
    sales.reject -> tFileOutputDelimited(file="out/bad.csv")
    sales -> tSortRow(by=[desc(row.note), row.shop])
        -> tFileOutputDelimited(file="out/sorted.csv")
}

job Unique {
    sales = tFileInputDelimited(file="in.csv", schema=Sale)
    prices = tUniqRow(by=[row.price])
    pairs = tUniqRow(by=[row.note, row.id % 3000])
    repeats = tFileOutputDelimited(file="out/repeats.csv", quoting="all")
    sales -> prices -> tFileOutputDelimited(file="out/prices.csv", quoting="all")
    prices.duplicates -> repeats
    sales -> pairs -> tMap { output { row.id, row.note, next = row.shop + 1 } }
        -> tFileOutputDelimited(file="out/pairs.csv", quoting="raw")
    tPostjob().on_component_ok -> tWarn(
        message=f"{prices.NB_UNIQUES} {prices.NB_DUPLICATES} {repeats.NB_LINE} {pairs.NB_UNIQUES} {pairs.NB_DUPLICATES}"
    )
}

job Lookups {
    sales = tFileInputDelimited(file="in.csv", schema=Sale)
    tFileInputDelimited(file="wanted.csv", schema={id: int}) -> tMap {
        left join sales as a on a.id == row.id
        left join sales as b on b.id % 3000 == row.id @first
        left join sales as c on c.id % 3000 == row.id and c.shop > 1 @last
        output { a.note, a.price, earliest = b.id, latest = c.id }
    } -> tFileOutputDelimited(file="out/found.csv")
}

job United {
    both = tUnite()
    tFileInputDelimited(file="in.csv", schema=Sale) -> both
    tFileInputDelimited(file="in.csv", schema=Sale, header=False, skip=1)
        -> tFilterRow(where=row.shop > 1) -> both
    both -> tMap { output { n = sequence("n"), row.id } } -> tFileOutputDelimited(file="out/all.csv")
    tPostjob().on_component_ok -> tWarn(message=f"{both.NB_LINE}")
}

job UnitedTotals {
    both = tUnite()
    tFileInputDelimited(file="in.csv", schema=Sale) -> both
    tFileInputDelimited(file="in.csv", schema=Sale, header=False, skip=1) -> both
    both -> tAggregateRow(values={rows = count(), total = sum(row.price), top = max(row.id)})
        -> tFileOutputDelimited(file="out/total.csv")
    both -> tSortRow(by=[row.price]) -> tFileOutputDelimited(file="out/sorted.csv")
    both -> tUniqRow(by=[row.price]) -> tFileOutputDelimited(file="out/prices.csv")
}

job Ranked {
    sales = tFileInputDelimited(file="in.csv", schema=Sale)
    sales.reject -> tFileOutputDelimited(file="out/bad.csv")
    sales -> tMap { output { row.note, row.shop, each = row.price / row.id } }
        -> tSortRow(by=[row.each])
        -> tMap { output { rank = sequence("rank"), row.* } }
        -> tFileOutputDelimited(file="out/ranked.csv")
}

job Skipping {
    tFileInputDelimited(file="in.csv", schema=Sale, skip_bad_rows=True, quote="'")
        -> tFileOutputDelimited(file="out/good.csv")
}
"""
# Runs a module as a script, and notes how many pieces its own process reads.
LAUNCHER = """
import atexit, os, runpy, sys
pread, sizes = os.pread, []
os.pread = lambda file, size, at: sizes.append(size) or pread(file, size, at)
def note():
    with open("pieces", "w") as file:
        file.write(str(sum(size > 5000 for size in sizes)))
atexit.register(note)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cores"))
    project.compile(SOURCE)
    return {it.stem: it.read_text("utf-8") for it in project.folder.glob("build/*.py")}


@pytest.fixture
def shop(project, modules):
    """The modules cut pieces of 16 KB, so that small files have many."""
    for name, text in modules.items():
        assert "PIECE_BYTES = 1 << 20" in text
        small = text.replace("PIECE_BYTES = 1 << 20", "PIECE_BYTES = 1 << 14")
        project.write(f"build/{name}.py", small)
    project.write("shops.csv", 'id,name\n1,North\n2,"South, far"\n')
    return project


def sales(seed, notes=("plain", "café"), bad=0.0, ends=("\n",), rows=10_000):
    chance, lines = random.Random(seed), ["id,note,shop,price\n"]
    for number in range(1, rows):
        price = f"{chance.random() * 900:.2f}"
        if chance.random() < bad:
            price = chance.choice(["n/a", "1,2", "1.234"])
        line = f"{number},{chance.choice(notes)},{chance.randint(1, 3)},{price}"
        lines.append(line + chance.choice(ends))
    return "".join(lines)


def outcome(project, job, workers, *flags):
    """All that a run shows, and how many pieces the job's process read."""
    flags = (f"--workers={workers}", "--report=report.json", *flags)
    done = subprocess.run(
        [*BARE_PYTHON, "-c", LAUNCHER, f"build/{job}.py", *flags],
        cwd=project.folder,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    files = {}
    for path in project.folder.glob("out/*"):
        files[path.name] = path.read_bytes()
        path.unlink()
    rows = [it["rows"] for it in json.loads(project.read("report.json"))["subjobs"]]
    return (done.returncode, done.stderr, rows, files), int(project.read("pieces"))


def same_on_cores(project, job="Sales", *flags, workers=3):
    alone, all_pieces = outcome(project, job, 1, *flags)
    shared, own_pieces = outcome(project, job, workers, *flags)
    assert shared == alone
    return *alone, own_pieces / all_pieces if all_pieces else 1


@pytest.mark.parametrize(
    ("workers", "content"),
    [
        (2, {}),
        (3, {"bad": 0.02, "ends": ("\n", "\r\n", "\r", "\n\n")}),
        (4, {"bad": 0.01, "notes": ("a", "b", '"c, ""d"""', '"e\n7,f,1,2.00\r\n"')}),
    ],
)
def test_rows_rejects_and_counters_are_the_same(shop, workers, content):
    shop.write("in.csv", "\ufeff" + sales(workers, **content).rstrip())
    status, log, rows, files, share = same_on_cores(shop, workers=workers)
    assert (status, rows[0]["sales"]) == (0, 9999), log
    assert ("bad.csv" in files) == ("bad" in content)
    assert share < 0.9
    # A compressed file is read whole, with no pieces at all.
    shop.write("in.gz", gzip.compress((shop.folder / "in.csv").read_bytes(), 1))
    (*whole, packed), pieces = outcome(shop, "Sales", 2, "--context_param=file=in.gz")
    for found in (files, packed):
        found["known.csv.gz"] = gzip.decompress(found["known.csv.gz"])
    assert (whole, packed, pieces) == ([status, log, rows], files, 0)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            b"0,zero,1,1.00",
            "division by zero\n  in the row 0|zero|1|1.00 (in.csv, line 7001)",
        ),
        (b'5,"open,1,1.00', "in.csv, line 7001: a quote opens a field here"),
        (b"5,\xff,1,1.00", "its text is not in the encoding utf-8"),
    ],
)
def test_a_failure_is_the_same_and_leaves_no_file(shop, row, message):
    lines = sales(1).encode().split(b"\n")
    shop.write("in.csv", b"\n".join([*lines[:7000], row, *lines[7000:]]))
    status, log, _, files, share = same_on_cores(shop, workers=4)
    assert (status, files) == (1, {})
    assert message in log
    assert share < 1


@pytest.mark.parametrize(("notes", "pays"), [(5, True), (400, True), (90_000, False)])
def test_groups_are_the_same_and_in_first_seen_order(shop, notes, pays):
    module = shop.read("build/Totals.py")
    shop.write(
        "build/Totals.py", module.replace("FEW_GROUPS = 10_000", "FEW_GROUPS = 300")
    )
    shop.write("in.csv", sales(1, notes=range(notes), rows=20_000))
    status, log, _, files, share, parsed_only = parsed_by_forks(shop, "Totals")
    assert (status, len(files), not parsed_only) == (0, 2, pays), log
    assert share < 0.5 if pays else share == 1


@pytest.mark.parametrize(("job", "outputs"), [("United", 1), ("UnitedTotals", 3)])
def test_each_input_of_a_union_is_shared(shop, job, outputs):
    shop.write("in.csv", sales(4))
    status, log, _, files, share = same_on_cores(shop, job)
    assert (status, len(files)) == (0, outputs), log
    assert share < 0.95


def parsed_by_forks(shop, job):
    """As `same_on_cores`, with the number of blocks that came parsed."""
    module = shop.read(f"build/{job}.py")
    noted = "open('taken', 'a').write('x') and parsed_block(self.file, self.file.split"
    shop.write("taken", "")
    shop.write(
        f"build/{job}.py",
        module.replace("parsed_block(self.file, self.file.split", noted),
    )
    return *same_on_cores(shop, job), len(shop.read("taken"))


@pytest.mark.parametrize(
    "content",
    [
        {},
        {"bad": 0.001, "ends": ("\r\n",), "notes": ["a", '"b, c"'] * 900 + ['"e\nf"']},
    ],
)
def test_forks_parse_for_a_loop_that_cannot_be_shared(shop, content):
    shop.write("in.csv", sales(5, **content))
    status, log, _, files, _, taken = parsed_by_forks(shop, "Ranked")
    assert (status, files["bad.csv"].count(b"\n") > 1) == (0, bool(content)), log
    assert taken


def test_forks_parse_once_a_sequence_cannot_be_guessed(shop):
    shop.write("in.csv", sales(5, notes=["keep", "drop"]))
    status, log, *_, taken = parsed_by_forks(shop, "Numbered")
    assert (status, taken > 0) == (0, True), log


def test_a_row_that_a_fork_parsed_is_shown_when_it_fails(shop):
    for at in range(3000, 6000, 900):  # Some fall to a fork.
        lines = sales(1).splitlines(True)
        shop.write("in.csv", "".join([*lines[:at], "0,zero,1,+1.5\n", *lines[at:]]))
        status, log, *_ = same_on_cores(shop, "Ranked")
        assert status and f"in the row 0|zero|1|+1.5 (in.csv, line {at + 1})" in log


def test_a_loop_that_groups_and_writes_is_still_shared(shop):
    shop.write("in.csv", sales(2, notes=["long" * 20], rows=12_000))
    status, log, _, files, share = same_on_cores(shop, "Tallied")
    assert (status, len(files)) == (0, 2), log
    assert share < 0.5


@pytest.mark.parametrize(("last", "expected"), [("7", 0), ("0", 1)])
def test_stateless_code_gives_the_same_rows_or_failure(shop, last, expected):
    shop.write("in.csv", sales(3) + f"{last},last,1,1.00\n")
    status, log, _, files, share = same_on_cores(shop, "Coded")
    assert status == expected and share < 0.9
    assert "line 10001" in log if status else b"7,Last,1,0.14\n" in files["coded.csv"]


@pytest.mark.parametrize(("job", "outputs"), [("Ordered", 2), ("Unique", 3)])
@pytest.mark.parametrize("odd", ['"c, ""d"""', '"e\nf"'])
def test_sorted_and_unique_rows_are_the_same(shop, job, outputs, odd):
    notes = ["a", "é"] * 1000 + [odd]
    shop.write("in.csv", sales(3, notes, bad=0.01 * (job == "Ordered")))
    status, log, _, files, share = same_on_cores(shop, job)
    assert (status, len(files)) == (0, outputs), log
    assert share < 0.9
    assert all(it.count(b"\n") > 50 for it in files.values())


@pytest.mark.parametrize("dropped", [0, 1, 2000])
def test_sequences_number_rows_as_on_one_core(shop, dropped):
    shop.write(
        "in.csv", sales(2, notes=["keep"] * 8000 + ["drop"] * dropped, rows=20_000)
    )
    status, log, _, files, share = same_on_cores(shop, "Numbered")
    rows = files["numbered.csv"].decode().split()[1:]
    assert [int(row.split(",")[0]) for row in rows] == list(range(1, len(rows) + 1))
    assert (status, len(rows) < 19_999) == (0, dropped > 0)
    assert f"next: {len(rows) + 1}" in log
    assert (share < 1) == (dropped < 2000)


@pytest.mark.parametrize(
    ("overhead", "last_row"), [("", ""), ("2**50 + ", ""), ("", "20,again,1,1\n")]
)
def test_lookups_are_read_in_parts(shop, overhead, last_row):
    module = shop.read("build/Lookups.py")
    heavy = module.replace("ENTRY_OVERHEAD = ", f"ENTRY_OVERHEAD = {overhead}")
    shop.write("build/Lookups.py", heavy)
    lines = sales(1).splitlines(True)
    # Wherever a repeat falls, the first is the one that is told.
    repeats = [last_row + "".join(lines[at : at + 900]) for at in (7000, 7900, 8800)]
    shop.write("in.csv", "".join([*lines[:7000], *repeats]))
    shop.write("wanted.csv", "\n".join(["id", *map(str, range(0, 11_000, 13))]))
    status, log, _, files, share = same_on_cores(shop, "Lookups")
    assert (status, len(files)) == ((1, 0) if last_row else (0, 1)), log
    assert ("has the key 20 more than once" in log) == bool(last_row)
    assert share < 0.9


def test_a_lookup_on_disk_is_shared(shop):
    module = shop.read("build/Sales.py")
    heavy = module.replace("ENTRY_OVERHEAD = ", "ENTRY_OVERHEAD = 2**50 + ")
    shop.write("build/Sales.py", heavy)
    shop.write("in.csv", sales(1, rows=5000))
    status, *_, share = same_on_cores(shop)
    assert (status, share < 1) == (0, True)
    assert "moving rows" in shop.run("Sales", "--log4jLevel=debug").stderr


def test_memory_that_a_lookup_has_left_is_no_bar_to_forks(shop):
    module = shop.read("build/Sales.py")
    noted = module.replace("os.fork()", "print('forked', flush=True) or os.fork()")
    shop.write("build/Sales.py", noted)
    shop.write("in.csv", sales(1, rows=5000))
    # With such line ends, the lookup itself is read by one process.
    names = (f"{at},{'n' * 400}" for at in range(100_000))
    shop.write("shops.csv", "\n".join(["id,name", *names]).replace("\n", "\r"))
    done = shop.run("Sales", "--workers=2", "--memory=32M", "--log4jLevel=debug")
    assert "moving rows" in done.stderr and "forked" in done.stdout


def test_skipped_rows_are_logged_in_order(shop):
    shop.write("in.csv", sales(1, bad=0.05, notes=("a", "'b,c'")))
    status, log, _, _, share = same_on_cores(shop, "Skipping")
    assert (status, log.count("skipped line"), log.count("rows in all")) == (0, 100, 1)
    assert share < 0.9


@pytest.mark.parametrize(
    ("encoding", "flag", "splits"),
    [("cp1252", "256", True), ("utf-16", "256", False), ("utf-8", "1", False)],
)
def test_encodings_and_the_memory_budget_decide(shop, encoding, flag, splits):
    shop.write("in.csv", sales(1).encode(encoding))
    flags = f"--context_param=encoding={encoding}", f"--memory={flag}"
    status, *_, share = same_on_cores(shop, "Sales", *flags)
    assert (status, share < 1) == (0, splits)


@pytest.mark.parametrize(
    ("step", "splits"),
    [
        ("tMap { output { twice = row.a * 2 } }", True),
        ('tMap { output { n = sequence(f"n{row.a}") } }', False),
        ('tMap { output { n = sequence("n", 1, random_int(1, 5)) } }', False),
        ("tUniqRow(by=[row.a])", True),
        ("tUniqRow(by=[row.a]) -> tFilterRow(where=row.a > 1)", False),
        ('tUniqRow(by=[row.a]) -> tMap { output { n = sequence("n") } }', False),
        ("tSortRow(by=[row.a])", True),
        ("tSortRow(by=[row.a]) -> tFilterRow(where=row.a > 1)", False),
        ("tLogRow()", False),
        ("tAggregateRow(values={total = sum(row.a)})", True),
        ("tAggregateRow(values={total = sum(row.a / 2)})", False),
        ('tSampleRow(ranges="1..5")', False),
    ],
)
def test_only_independent_rows_link_the_support_code(project, step, splits):
    source = 'tFileInputDelimited(file="a.csv", schema={a: int})'
    project.compile(f'job A {{ {source} -> {step} -> tFileOutputDelimited(file="b") }}')
    assert ("class SplitLoop" in project.read("build/A.py")) == splits


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [("job", signal.SIGKILL, -9), ("job", signal.SIGTERM, 143), ("fork", 9, 0)],
)
def test_forks_end_with_the_job_and_it_outlasts_them(
    project, modules, victim, number, status
):
    project.write("build/Skipping.py", modules["Skipping"])
    text = "id,note,shop,price\n" + f"1,{'x' * 80},2,3.00\n" * 60_000
    project.write("in.csv", text)
    # The job waits at its output, a pipe, until the test reads that.
    (project.folder / "out").mkdir()
    os.mkfifo(project.folder / "out/good.csv")
    command = project.command("Skipping", "--workers=2")
    with (
        subprocess.Popen(command, cwd=project.folder, stderr=subprocess.PIPE) as job,
        open(project.folder / "out/good.csv", encoding="utf-8") as output,
    ):
        start = output.read(200_000)
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
        fork = int(wait_until(children.read_text))
        os.kill(job.pid if victim == "job" else fork, number)
        assert (start + output.read() == text) == (status == 0)
        assert job.wait() == status
    wait_until(lambda: not is_running(fork))
    assert os.listdir(project.folder / "out") == ["good.csv"]
