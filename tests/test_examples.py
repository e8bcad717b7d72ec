"""Each example runs in a copy of its folder, and its committed modules are current."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tjc
from database_servers import PASSWORD, Database
from tjc.tools.generated import example_modules

pytestmark = pytest.mark.layout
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

    def run_example(example, command, files=None):
        ignored = shutil.ignore_patterns("out")
        shutil.copytree(
            EXAMPLES / example, tmp_path, ignore=ignored, dirs_exist_ok=True
        )
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text, "utf-8")
        module = (tmp_path / command.split()[0]).read_text("utf-8")
        isolated = [] if "# /// script" in module else ["-I", "-S"]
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


@pytest.mark.parametrize(
    ("parameters", "fault"),
    [
        ("noDatetimeStringSync=true", ""),
        ("useSSL=false&characterEncoding=UTF-8&connectTimeout=5000", ""),
        ("requireSSL=true", "SSL"),
        ("useSLL=true", "unknown connection option useSLL"),
    ],
)
def test_loaded_settings_open_a_mysql_connection(run, mariadb, parameters, fault):
    name = "settings/Default.Payroll.cfg"
    settings = (EXAMPLES / "context-loader" / name).read_text("utf-8")
    for old, new in (
        ("3306", str(mariadb.port)),
        ("payroll", mariadb.name),
        ("noDatetimeStringSync=true", parameters),
        ("example-only", PASSWORD),
    ):
        settings = settings.replace(old, new)
    done = run("context-loader", "ConnectPayroll.py", {name: settings})
    assert done.returncode == bool(fault) and fault in done.stderr
    connected = "" if fault else "connected as etl@127.0.0.1\n"
    assert done.stdout.endswith(f"password=****\n{connected}")


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_warehouse(run, tmp_path, kind, request, monkeypatch):
    command = "LoadWarehouse.py"
    database = Database("sqlite", str(tmp_path / "out/warehouse.db"))
    if kind == "postgresql":
        database = request.getfixturevalue(kind)
        monkeypatch.setenv("WAREHOUSE_PASSWORD", PASSWORD)
        given = {"host": "127.0.0.1", "port": database.port, "database": database.name}
        command += " --context=Postgres"
        command += "".join(f" --context_param {k}={v}" for k, v in given.items())

    done = run("warehouse", command)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "7 sales: 4 loaded, 1 bad, 1 unknown, 1 refused",
        *("Cork|12.00", "Kiel|34.00", "Lyon|57.75"),
    ]
    set_aside = {
        path.stem: [
            row.split(",")[0] for row in path.read_text("utf-8").splitlines()[1:]
        ]
        for path in (tmp_path / "out").glob("*.csv")
    }
    assert set_aside == {
        "bad_products": ["RUG-5"],
        "bad_sales": ["504"],
        "unknown_sales": ["505"],
        "refused_sales": ["502"],
    }

    # A day that fails after its customers are loaded leaves nothing behind.
    next_day = f"{command} --context_param day=2025-03-04"
    done = run("warehouse", next_day, {"data/2025-03-04/sales.csv": "no header\n"})
    assert done.returncode == 1
    assert database.sql("select count(*) from dim_customer") == [(3,)]

    done = run("warehouse", next_day)
    assert done.stdout.splitlines() == [
        "2 sales: 2 loaded, 0 bad, 0 unknown, 0 refused",
        *("Cork|12.00", "Galway|68.00", "Kiel|34.00", "Lyon|81.75"),
    ]
    current = (
        "select id, name, city from dim_customer where scd_end is null order by id"
    )
    assert database.sql(current) == [
        (2, "Café du Marché", "Lyon"),
        (3, "Nordlicht Lampen", "Kiel"),
        (4, "Harbour Books", "Galway"),
    ]
