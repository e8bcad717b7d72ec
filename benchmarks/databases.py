"""Times loading a CSV file into each database, beside psql or pandas, and reading it back."""

import filecmp
import os
import re
import statistics
import sys
from contextlib import nullcontext
from pathlib import Path

import harness
from data import write_orders
from harness import HERE, compile_jobs, prepared, row, table
from timing import Command, Timing, measure

sys.path.append(str(HERE.parent / "tests"))
import database_servers as servers

ORDERS = """create table orders (
    id bigint, customer_id bigint, day date, product varchar(20), qty bigint, price decimal(10, 2)
)"""
TOTALS = (
    "select count(*), sum(id * qty), max(day), max(product), max(price) from orders"
)
PANDAS = """
import os, sqlite3, sys
import pandas

source, kind, name, port = sys.argv[1:]
if kind == "sqlite":
    target = sqlite3.connect(name)
else:
    import sqlalchemy

    password = os.environ["BENCHMARK_PASSWORD"].encode()
    address = f"mysql+pymysql://etl@127.0.0.1:{port}/{name}"
    target = sqlalchemy.create_engine(address, connect_args={"password": password})
pandas.read_csv(source).to_sql("orders", target, if_exists="append", index=False)
"""


def iso_orders(folder: Path, rows: int) -> Path:
    """With ISO dates, which every peer reads."""
    write_orders(folder, rows)
    with (folder / "orders.csv").open() as old, (folder / "iso.csv").open("w") as new:
        while lines := old.readlines(1 << 20):
            new.write(re.sub(r"(\d\d)/(\d\d)/(\d{4})", r"\3-\2-\1", "".join(lines)))
    return folder / "iso.csv"


def job(module: Path, source: Path, database: servers.Database) -> Command:
    return harness.job(
        module,
        source=source,
        type=database.type,
        database=database.name,
        port=database.port,
    )


def peer(source: Path, database: servers.Database) -> tuple[str, Command]:
    if database.type != "postgresql":
        return "pandas", [
            sys.executable,
            "-c",
            PANDAS,
            source,
            database.type,
            database.name,
            str(database.port),
        ]
    address = f"host=127.0.0.1 port={database.port} user=etl dbname={database.name}"
    return "psql", [
        servers.program("psql"),
        "-X",
        address,
        "-c",
        f"\\copy orders from '{source}' csv header",
    ]


def loaded(database: servers.Database, command: Command) -> tuple[Timing, object]:
    database.sql("drop table if exists orders", ORDERS)
    return measure({"": command}, 1)[""], database.sql(TOTALS)


def unloaded(
    database: servers.Database, module: Path, source: Path, repeats: int
) -> Timing:
    timing = measure({"": job(module, source, database)}, repeats)[""]
    if not filecmp.cmp(source, f"{source}.out", shallow=False):
        raise SystemExit(f"{database.type}: the rows came back changed")
    return timing


def keyed_load(
    database: servers.Database, command: Command, step: int, totals: object
) -> Timing:
    """Into the loaded table, keyed and cut down to one row in `step`."""
    database.sql(
        "drop table if exists kept",
        f"create table kept as select * from orders where id % {step} = 0",
        "drop table orders",
        ORDERS.replace("id bigint", "id bigint primary key", 1),
        "insert into orders select * from kept",
    )
    timing = measure({"": command}, 1)[""]
    if database.sql(TOTALS) != totals:
        raise SystemExit(f"{database.type}: a keyed load gave other rows")
    return timing


def compare(
    folder: Path, database: servers.Database, small: Path, full: Path, repeats: int
) -> None:
    name, theirs = peer(full, database)
    ours = [job(folder / it, full, database) for it in ("Load.py", "polars/Load.py")]
    rounds = [[loaded(database, it) for it in (theirs, *ours)] for _ in range(repeats)]
    if len({repr(totals) for each in rounds for _, totals in each}) != 1:
        raise SystemExit(f"{database.type}: the tables differ")
    peers, own, polars = (
        statistics.median(it.seconds for it, _ in each) for each in zip(*rounds)
    )
    many, frames = (
        unloaded(database, folder / it, full, repeats)
        for it in ("Unload.py", "polars/Unload.py")
    )
    upsert, rejects = (
        keyed_load(
            database, job(folder / module, full, database), step, rounds[0][0][1]
        )
        for module, step in (("Upsert.py", 2), ("LoadWithRejects.py", 100))
    )
    loaded(database, job(folder / "Load.py", small, database))
    few = unloaded(database, folder / "Unload.py", small, 1)
    row(
        database.type,
        f"{own / peers:.2f} of {name}'s ({own:.2f} s, {rounds[0][1][0].megabytes:.0f} MB)",
        f"{upsert.seconds:.1f} s",
        f"{rejects.seconds:.1f} s",
        f"{many.seconds:.2f} s",
        f"{few.megabytes:.0f} MB, {many.megabytes:.0f} MB",
        f"{polars:.2f} s",
        f"{frames.seconds:.2f} s, {frames.megabytes:.0f} MB",
    )


def main() -> None:
    os.environ["BENCHMARK_PASSWORD"] = os.environ["PGPASSWORD"] = servers.PASSWORD
    with prepared(__doc__, "databases.tdsl") as (folder, flags):
        compile_jobs(HERE / "jobs/databases.tdsl", folder / "polars", "polars")
        small, full = (
            iso_orders(folder / str(it), it) for it in (flags.rows // 10, flags.rows)
        )
        table(
            f"{flags.rows:,} rows",
            "Time to load",
            "Upsert, half new",
            "Insert, 1% refused",
            "Time to read",
            "Memory to read a tenth, all",
            "Load on Polars",
            "Read on Polars",
        )
        sqlite = nullcontext(servers.Database("sqlite", str(folder / "shop.db")))
        for server in (
            servers.postgresql(durable=True),
            servers.mariadb(durable=True),
            sqlite,
        ):
            with server as database:
                compare(
                    folder,
                    database.fresh() if database.port else database,
                    small,
                    full,
                    flags.repeats,
                )


if __name__ == "__main__":
    main()
