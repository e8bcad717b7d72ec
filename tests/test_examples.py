"""Each example runs in a copy of its folder, and its committed modules are current."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tjc
from tjc.tools.generated import example_modules

EXAMPLES = Path(__file__).parent.parent / "examples"
NAMES = sorted({path.parent.name for path in EXAMPLES.glob("*/*.tdsl")})

ORDERS = """\
.-------+------+-------.
|      by_country      |
|=------+------+------=|
|country|orders|revenue|
|=------+------+------=|
|FR     |3     |730.00 |
|DE     |1     |267.00 |
|IE     |2     |79.73  |
|GB     |1     |35.00  |
'-------+------+-------'

12 orders: 7 booked, 4 bad, 1 with no customer
"""
STOCK = """\
.-------+-------.
|     shelf     |
|=------+------=|
|item   |on_hand|
|=------+------=|
|kettle |14     |
|toaster|3      |
'-------+-------'

.-------+-------.
|     shelf     |
|=------+------=|
|item   |on_hand|
|=------+------=|
|blender|8      |
'-------+-------'

"""
NIGHTLY = """\
step 1: LoadStock
stock loaded
step 2: SendInvoices
switched off
step 3: LoadPrices
prices loaded
"""
QUOTES = """\
standard|2|2.40
express|2|5.50
standard|10|12.00
express|10|27.50
"""
TRANSFER = """\
parent in {0} reads from {1}-inbox
child in {0} writes to {1}-outbox
child in Dev writes to {1}-outbox
"""
SETTINGS = """\
host={0}
port={1}
options=sslmode={2}
password=****
ready for {0}:{1}
"""


@pytest.fixture(params=["python", "polars"])
def run(tmp_path, request):
    """Runs the committed module or, for Polars, one compiled in its place."""

    def run_example(example, command):
        ignored = shutil.ignore_patterns("out")
        shutil.copytree(
            EXAMPLES / example, tmp_path, ignore=ignored, dirs_exist_ok=True
        )
        isolated = ["-I", "-S"]
        if request.param == "polars":
            tjc.compile(tmp_path, engine="polars").write(tmp_path)
            isolated = []
        return subprocess.run(
            [sys.executable, *isolated, *command.split()],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )

    return run_example


@pytest.mark.parametrize("name", NAMES)
def test_committed_modules_are_current(name):
    folder = EXAMPLES / name
    committed = {path: path.read_text("utf-8") for path in folder.glob("*.py")}
    assert committed == example_modules(folder), "run `make generated`"


@pytest.mark.parametrize("name", NAMES)
def test_example_has_no_warnings_and_is_listed(name):
    assert tjc.check(EXAMPLES / name) == []
    assert f"]({name})" in (EXAMPLES / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("example", "command", "expected"),
    [
        ("pass-parameter", "ShowAllStock.py", STOCK),
        ("job-list", "Nightly.py", NIGHTLY),
        ("child-rows", "QuoteParcels.py", QUOTES),
        ("dynamic-subjobs", "RunAll.py", "backing up\nreindexing\narchiving\n"),
        (
            "dynamic-subjobs",
            "RunDue.py --context_param day=2025-06-02",
            "backing up\narchiving\n",
        ),
        ("transmit-context", "Transfer.py", TRANSFER.format("Dev", "dev")),
        (
            "transmit-context",
            "Transfer.py --context=Test",
            TRANSFER.format("Test", "test"),
        ),
        ("context-loader", "Connect.py", SETTINGS.format("localhost", 5432, "prefer")),
        (
            "context-loader",
            "Connect.py --context=Test",
            SETTINGS.format("warehouse.test", 6432, "require"),
        ),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_example_prints(run, example, command, expected):
    done = run(example, command)
    assert (done.returncode, done.stdout, done.stderr) == (0, expected, "")


def test_orders(run, tmp_path):
    done = run("orders", "DailyOrders.py")
    assert (done.returncode, done.stdout, done.stderr) == (0, ORDERS, "")
    written = {
        path.name: path.read_text("utf-8").splitlines()
        for path in (tmp_path / "out").iterdir()
    }
    assert written["sales.csv"] == [
        "id,day,name,country,total",
        "1001,03/03/2025,Harbour Books,IE,39.98",
        "1002,03/03/2025,Café du Marché,FR,54.00",
        '1003,03/03/2025,"Nuts, Bolts & Co",GB,35.00',
        "1005,04/03/2025,Atelier Vélo,FR,649.00",
        "1007,04/03/2025,Nordlicht Lampen,DE,267.00",
        "1009,05/03/2025,Café du Marché,FR,27.00",
        "1011,05/03/2025,Harbour Books,IE,39.75",
    ]
    assert written["orphans.csv"][1:] == ["1006,9,04/03/2025,4,12.25"]
    bad = [line.split(",") for line in written["bad.csv"][1:]]
    assert [(fields[0], fields[5], fields[-1]) for fields in bad] == [
        ("1004", "BAD_VALUE", "5"),
        ("1008", "BAD_VALUE", "9"),
        ("1010", "BAD_VALUE", "11"),
        ("1012", "FIELD_COUNT", "13"),
    ]


def test_branches_run_between_the_start_and_the_wait(run):
    done = run("parallelize", "Refresh.py")
    assert done.returncode == 0, done.stderr
    first, *branches, last = done.stdout.splitlines()
    assert (first, last) == ("refresh started", "refresh finished")
    assert sorted(branches) == ["prices refreshed", "stock refreshed"]


def test_missing_settings_end_the_parent_with_the_childs_code(run):
    done = run("context-loader", "Connect.py --context=Prod")
    assert (done.returncode, done.stdout) == (4, "")
    assert "there is no settings/Prod.Warehouse.cfg" in done.stderr
