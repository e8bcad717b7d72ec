"""Times jobs under a cap on memory, at two sizes, and a large lookup with no cap."""

import filecmp
import random
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from data import write_orders
from harness import HERE, job, prepared, row, table
from timing import Command, Timing, measure

JOBS = ("Sort", "Join", "Aggregate", "Deduplicate")
CAP_MEGABYTES = 512
SECONDS_BETWEEN_LOOKS = 0.1


def write_inputs(folder: Path, rows: int) -> None:
    """The join looks up as many orders as there are, at random."""
    write_orders(folder, rows)
    chance = random.Random(0)
    with (folder / "returns.csv").open("w", encoding="utf-8") as file:
        file.write("order_id\n")
        file.writelines(f"{chance.randint(1, rows)}\n" for _ in range(rows))


def kilobytes_in_use(pid: int) -> Iterator[int]:
    """By the process and each under it. A page that they share counts once in all."""
    with suppress(OSError):  # It has just ended.
        status = Path(f"/proc/{pid}/smaps_rollup").read_text()
        yield from map(int, re.findall(r"(?m)^Pss: +(\d+)", status))
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from kilobytes_in_use(int(child))


def under_cap(command: Command) -> Timing:
    """The system holds each process to the cap, and this holds them to it together."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_MEGABYTES << 20,) * 2)

    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, preexec_fn=limit) as process:  # noqa: PLW1509
        while process.poll() is None:
            peak = max(peak, sum(kilobytes_in_use(process.pid)) / 1024)
            if peak > CAP_MEGABYTES:
                process.kill()
                raise SystemExit(f"{command[1]} took more than {CAP_MEGABYTES} MB")
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_BETWEEN_LOOKS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(time.perf_counter() - start, peak)


def require_equal(name: str, first: Path, second: Path) -> None:
    if not filecmp.cmp(first / "rows.csv", second / "rows.csv", shallow=False):
        raise SystemExit(f"{name}: the outputs differ")


def capped_jobs(folder: Path, rows: int, repeats: int) -> None:
    sizes = {folder / "tenth": rows // 10, folder / "all": rows}
    for data, count in sizes.items():
        write_inputs(data, count)
    tenth, whole = (f"{count:,} rows" for count in sizes.values())
    table(
        f"Under {CAP_MEGABYTES} MB", f"{tenth}, no cap", tenth, whole, "Times as long"
    )
    for name in JOBS:
        module = folder / f"{name}.py"
        free = job(module, data=folder / "tenth", out=folder / "free")
        found = list(measure({"free": free}, repeats).values())
        for data in sizes:
            runs = [under_cap(job(module, data=data, out=data)) for _ in range(repeats)]
            seconds = statistics.median(it.seconds for it in runs)
            found.append(Timing(seconds, max(it.megabytes for it in runs)))
        require_equal(name, folder / "free", folder / "tenth")
        cells = (f"{it.seconds:.1f} s, {it.megabytes:.0f} MB" for it in found)
        row(name, *cells, f"{found[2].seconds / found[1].seconds:.1f}")


def large_lookup(folder: Path, rows: int, repeats: int) -> None:
    data, ours = folder / "lookup", folder / "joined"
    write_inputs(data, rows)
    commands = {
        "plain": [sys.executable, HERE / "plain_csv.py", "lookup", data, data],
        "default": job(folder / "Join.py", data=data, out=ours),
    }
    plain, default = measure(commands, repeats).values()
    require_equal("Join", data, ours)
    table("No cap", "Plain `csv`", "Default engine")
    row(
        f"Join to a lookup of {rows:,} rows", plain.beside(plain), default.beside(plain)
    )


def main() -> None:
    with prepared(__doc__, "memory.tdsl", repeats=1) as (folder, flags):
        capped_jobs(folder, flags.rows, flags.repeats)
        large_lookup(folder, flags.rows // 4, flags.repeats)


if __name__ == "__main__":
    main()
