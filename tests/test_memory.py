"""Past the memory budget, rows go to disk and the results stay the same."""

import os
import random
import re
import resource
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from tjc.templates.runtime import keyed_rows, limits, sorting
from tjc.templates.runtime.flow import FlowScope

ROWS = """rows = tFileInputDelimited(file="rows.csv", schema={
    id: int, key: int?, word: str?, amount: decimal?, price: decimal(6, 2), ratio: float,
})"""
FIGURES = """{n = count(), total = sum(row.ratio), money = sum(row.amount),
    least = min(row.amount), words = count_distinct(row.word), first = first(row.id),
    spread = std_dev(row.ratio)}"""
STEPS = {
    "mixed": "tSortRow(by=[desc(row.word), row.key, desc(row.price)])",
    "ties": "tSortRow(by=[row.amount])",
    "descending": "tSortRow(by=[desc(row.amount)])",
    "unique": "tUniqRow(by=[row.amount, row.word])",
    "groups": f"tAggregateRow(by=[row.key], values={FIGURES})",
    "equal_groups": f"tAggregateRow(by=[row.amount, row.word], values={FIGURES})",
}
JOINS = {
    "by_id": "o.id == row.key",
    "earliest": "o.amount == row.amount @first",
    "latest": "o.amount == row.key @last",
    "every": "o.key == row.key @all",
    "tested": "o.key == row.key and o.id > row.id @first",
    "with_none": "o.key == row.key and o.word == row.word @last @match_none",
}
MEASURED = "tMap { output { size = len(row.text) } }"
OTHERS = ROWS.replace("rows =", "others =")


def write_rows(project, count):
    chance = random.Random(7)

    def line(at):
        # -1 and -2 have the same hash.
        key = chance.choice(["", -1, -2]) if at % 90 == 0 else chance.randrange(1200)
        word = chance.choice(["", "a", "B", "é"])
        amount = f"{chance.randrange(-3, 300)}{chance.choice(['', '.0', '.00', '.5'])}"
        amount *= at % 11 > 0
        ratio = chance.random() * 10 ** chance.randrange(12)
        return f"{at},{key},{word},{amount},{chance.randrange(9)}.25,{ratio}\n"

    lines = map(line, range(count))
    project.write("rows.csv", "id,key,word,amount,price,ratio\n" + "".join(lines))


def tiny_flow(memory):
    return FlowScope(
        SimpleNamespace(memory=memory, log=lambda *_: None, check_stop=str)
    )


def spilling(done):
    return set(re.findall(r"Test, (\w+) .*\n  moving rows", done.stderr))


def test_every_budget_gives_the_same_bytes(project):
    write_rows(project, 2500)
    steps = STEPS | {
        name: f"tMap {{ left join others as o on {on}, output {{ row.id, found = o.id, o.amount }} }}"
        for name, on in JOINS.items()
    }
    links = "\n".join(
        f'{name} = {step}\nrows -> {name} -> tFileOutputDelimited(file="{name}.csv")'
        for name, step in steps.items()
    )
    repeats = 'unique.duplicates -> tFileOutputDelimited(file="repeats.csv")'
    project.compile(f"job Test {{\n{ROWS}\n{OTHERS}\n{links}\n{repeats}\n}}")
    results, spilled = [], []
    for budget in ("1G", "2M", "1K"):
        done = project.run("Test", "--memory", budget, "--log4jLevel=debug")
        assert done.returncode == 0, done.stderr
        results.append([project.read(f"{it}.csv") for it in (*steps, "repeats")])
        spilled.append(spilling(done))
    assert results[0] == results[1] == results[2]
    assert not spilled[0] and spilled[1] and spilled[2] == set(steps)


DIALECTS = (
    'quoting="needed"',
    'quoting="raw"',
    'quoting="all", row_separator="\\r\\n", encoding="utf-8-sig"',
    'separator=";", decimal_mark=",", row_separator="\\n\\n"',
)
EDGES = {
    "int": ["0", "-1", "+7", "007", str(2**63 - 1), str(-(2**63))],
    "decimal(6, 2)": ["0", "-0.00", "-0.01", "0.1", "9999.99", "-9999.99"],
    "float": ["0", "-0.0", "5e-324", "-1.5", "-2", "1.7e308", "-1.7e308"],
    "bool": ["true", "no"],
    "date": ["0001-01-01", "2024-02-29", "9999-12-31"],
    "datetime": ["0001-01-01", "0001-01-01T00:00:00.000001", "9999-12-31T23:59:59"],
    "str": ["a", "a\x01", "ab", "B", "é", "\uffff", "😀", '"a\nb"', '"\r"', '","""'],
}


def test_finished_lines_sort_as_rows_do(project):
    chance, names = random.Random(1), [f"c{at}" for at in range(len(EDGES))]
    lines = (
        ",".join([str(at), *(chance.choice(["", *it]) for it in EDGES.values())])
        for at in range(6000)
    )
    project.write("rows.csv", "\n".join([",".join(["id", *names]), *lines]))
    schema = ", ".join(f"{name}: {kind}?" for name, kind in zip(names, EDGES))
    orders = [chance.sample([f"row.{it}" for it in names], 7) for _ in range(2)]
    orders += [[f"desc({it})" for it in reversed(keys)] for keys in orders]
    orders += [
        ["desc(row.c0)", "row.c1", "desc(row.c2)", "row.c3", "desc(row.c4)", "row.c5"],
        ["row.c3", "desc(row.c1)", "row.c0"],
        ["row.id % 3", "desc(row.id * 0.5 - 900)"],
        ["desc(row.c6)"],
    ]
    flows = []
    for at, keys in enumerate(orders):
        sort = f"rows -> tSortRow(by=[{', '.join(keys)}])"
        quoting = DIALECTS[at % len(DIALECTS)]
        flows.append(f'{sort} -> tFileOutputDelimited(file="lines{at}", {quoting})')
        flows.append(
            f"{sort} -> tFilterRow(where=row.id >= 0)"
            f' -> tFileOutputDelimited(file="rows{at}", {quoting})'
        )
    source = (
        f'rows = tFileInputDelimited(file="rows.csv", schema={{id: int, {schema}}})'
    )
    # Keys stay text only where no other component needs their values.
    jobs = {"Rows": flows[1::2], "Lines": flows[::2]}
    project.compile(
        "\n".join(
            f"job {name} {{\n{source}\n{'\n'.join(it)}\n}}" for name, it in jobs.items()
        )
    )
    assert project.read("build/Lines.py").count("= SortedLines(") == len(orders)
    assert project.run("Rows").returncode == 0
    for budget in ("1G", "1K"):
        assert project.run("Lines", "--memory", budget).returncode == 0
        for at in range(len(orders)):
            found, wanted = (project.folder / f"{it}{at}" for it in ("lines", "rows"))
            assert found.read_bytes() == wanted.read_bytes(), orders[at]


@pytest.mark.parametrize("seed", range(12))
def test_many_runs_merge_stably(seed):
    chance = random.Random(seed)
    keys = [sorting.SortKey(at, chance.random() < 0.5, True) for at in range(seed % 3)]
    values = [None, *range(chance.choice([1, 4, 500]))]
    rows = [(*chance.choices(values, k=2), at) for at in range(2500)]
    flow = tiny_flow(chance.choice([1, 3000, 400_000]))
    with flow.cleanup:
        held = sorting.SortedRows(flow, "sort", *keys)
        for row in rows:
            held.add(row)
            if chance.random() < 0.05:
                flow.flush()
        assert held.sorted_runs

        def rank(row):
            ranks = [
                -1 if row[it.position] is None else row[it.position] for it in keys
            ]
            return [-at if it.descending else at for at, it in zip(ranks, keys)]

        assert list(held) == sorted(rows, key=rank)


@pytest.mark.parametrize(("has_pread", "rows"), [(True, 40_000), (False, 5000)])
def test_an_index_of_many_runs_finds_every_row(monkeypatch, has_pread, rows):
    if not has_pread:
        monkeypatch.delattr(os, "pread")
    chance, flow, wanted = random.Random(3), tiny_flow(1), {}
    with flow.cleanup:
        held = keyed_rows.LookupLists(flow, "lookup")
        for at in range(rows):
            # A hundred keys, more than a page of the index, have the same hash.
            key = chance.randrange(9000) if at % 400 else at * (2**61 - 1)
            row = at, "x" * (at % 300)
            held.add_match(key, row)
            wanted.setdefault(key, []).append(row)
            if chance.random() < 0.002:
                flow.flush()
        assert 1 < len(held.disk.runs) < 8
        assert {key: held.get(key) for key in wanted} == wanted
        assert (held.get(-1), len(held.disk.runs)) == (None, 1)


def test_a_flow_fits_in_less_memory_than_its_rows(project):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (90 << 20, 90 << 20))

    # The first rows are narrow, and must not set the size of the later batches.
    lines = (f"{at},{3000 * (at > 50_000)}\n" for at in range(80_000))
    project.write("rows.csv", "id,width\n" + "".join(lines))
    project.compile("""job Test {
        tFileInputDelimited(file="rows.csv", schema={id: int, width: int})
        -> tMap { output { row.id, text = f"{row.id}".ljust(row.width) } }
        -> tSortRow(by=[desc(row.text)])
        -> tAggregateRow(values={rows = count(), last = last(row.id)}) -> tLogRow()
    }""")
    assert "80000|0" in project.run("Test", "--memory=4M", preexec_fn=capped).stdout
    assert project.run("Test", "--memory=1G", preexec_fn=capped).returncode


def test_rows_with_no_columns_are_kept():
    flow = tiny_flow(1)
    with flow.cleanup:
        held = sorting.SortedRows(flow, "waiting")
        for _ in range(3):
            held.add(())
            flow.flush()
        assert (len(held.sorted_runs), list(held)) == (3, [()] * 3)


def test_a_repeated_key_is_found_on_disk(project):
    write_rows(project, 3000)
    project.write("rows.csv", project.read("rows.csv") + "3,1,a,1,1,1\n")
    join = "tMap { inner join others as o on o.id == row.id, output { o.word } }"
    held = project.job(f"{ROWS}\n{OTHERS}\nrows -> {join} -> tLogRow()")
    spilled = project.run("Test", "--memory=1K")
    assert "has the key 3 more than once" in held.stderr
    assert (spilled.returncode, spilled.stderr) == (1, held.stderr)


def test_objects_stay_in_memory(project):
    write_rows(project, 2000)
    done = project.job(
        f"""{ROWS}
        rows -> tPythonRow(schema={{id: int, call: object}}, code='''
            out.id, out.call = row.id, lambda: 0
        ''') -> tSortRow(by=[desc(row.id)])
        -> tAggregateRow(by=[row.id], values={{call = first(row.call)}})
        -> tMap {{ output {{ row.id }} }} -> tFileOutputDelimited(file="out.csv")""",
        "--memory=1K",
        "--log4jLevel=debug",
    )
    assert (done.returncode, spilling(done)) == (0, set())
    assert project.read("out.csv").split()[1:] == list(map(str, range(1999, -1, -1)))


@pytest.mark.parametrize(
    "step",
    [
        "tSortRow(by=[row.id])",
        f"tSortRow(by=[row.id]) -> {MEASURED}",
        f"tUniqRow(by=[row.text]) -> {MEASURED}",
    ],
)
def test_a_full_disk_is_explained(project, step):
    project.write("rows.csv", "id\n" + "".join(f"{at}\n" for at in range(2500)))
    project.write("out.csv", "old")
    done = project.job(
        f"""tFileInputDelimited(file="rows.csv", schema={{id: int}})
        -> tMap {{ output {{ row.id, text = f"{{row.id}}".ljust(9000) }} }} -> {step}
        -> tFileOutputDelimited(file="out.csv")""",
        "--memory=1M",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert done.returncode == 1
    assert "cannot keep rows in a temporary file" in done.stderr
    assert done.stderr.count("error: job") == 1
    assert project.read("out.csv") == "old"


def test_temporary_files_are_private_and_outlive_no_kill(project):
    scratch = project.folder / "scratch"
    scratch.mkdir()
    project.write("rows.csv", "id\n" + "".join(f"{at}\n" for at in range(2500)))
    project.compile("""job Test {
        tFileInputDelimited(file="rows.csv", schema={id: int})
        -> tMap { output { text = f"{row.id}".ljust(9000) } }
        -> tUniqRow(by=[row.text]) -> tSortRow(by=[row.text]) -> tLogRow()
    }""")
    with subprocess.Popen(
        project.command("Test", "--memory=1M"),
        cwd=project.folder,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.read(1)  # It now waits for the pipe, in the middle of a merge.
        opened = Path(f"/proc/{process.pid}/fd").iterdir()
        modes = [it.stat().st_mode for it in opened if scratch in it.readlink().parents]
        process.send_signal(signal.SIGKILL)
    assert len(modes) >= 3 and {mode & 0o777 for mode in modes} == {0o600}
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("files", "cores", "megabytes"),
    [
        ({}, 8, 1024),
        ({"meminfo": ""}, 8, 256),
        ({"cpu.max": "max 100000", "memory.max": "max"}, 8, 1024),
        ({"cpu.max": "250000 100000", "memory.max": str(512 << 20)}, 2, 128),
        ({"cpu.max": "50000 100000", "memory.max": str(8 << 30)}, 1, 1024),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 8, 1024),
        ({"cpu/cpu.cfs_quota_us": "300", "cpu/cpu.cfs_period_us": "100"}, 3, 1024),
        ({"memory/memory.limit_in_bytes": str(256 << 20)}, 8, 64),
        ({"self/limits": f"Max data size  {400 << 20}  unlimited  bytes"}, 8, 100),
        (
            {
                "self/cgroup": "0::/batch/job",
                "batch/job/memory.max": "max",
                "batch/memory.max": str(900 << 20),
                "batch/memory.stat": f"anon {100 << 20}\nfile {700 << 20}",
            },
            8,
            200,
        ),
    ],
)
def test_limits_follow_the_container(project, monkeypatch, files, cores, megabytes):
    for name, text in ({"meminfo": f"MemAvailable:   {4 << 20} kB"} | files).items():
        project.write(name, f"{text}\n")
    for root in ("CONTROL_GROUP", "PROCESS_FILES"):
        monkeypatch.setattr(limits, root, str(project.folder))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    unset, given = (SimpleNamespace(workers=it, memory=it) for it in (0, 5))
    assert limits.worker_count(unset) == cores
    assert limits.memory_budget(unset) == megabytes << 20
    assert limits.worker_count(given) == limits.memory_budget(given) == 5


def test_sizes_take_a_unit():
    sizes = map(limits.byte_size, ["64", "64m", "2 GB", "8KiB"])
    assert list(sizes) == [64 << 20, 64 << 20, 2 << 30, 8 << 10]
    for wrong in ("", "0", "-1M", "1.5G", "4T"):
        with pytest.raises(ValueError):
            limits.byte_size(wrong)
