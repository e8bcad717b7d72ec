"""Times the Spark engine against hand-written PySpark, in local mode on Linux.

It also gives the driver's peak memory at a tenth of the rows, and the other engines' times.
"""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from data import write_orders
from harness import HERE, compile_jobs, job, parsed_flags, row, table
from timing import Command

JOBS = os.environ.get("JOBS", "Map Join Aggregate Sort").split()
ENGINES = ("spark", "python", "polars")
TICKS = os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float  # Of all its processes.
    python_megabytes: float
    java_megabytes: float  # In local mode the driver's JVM is also the executor.


def family(pid: int) -> list[int]:
    found = [pid]
    for each in found:
        for children in Path(f"/proc/{each}/task").glob("*/children"):
            with suppress(OSError):
                found += map(int, children.read_text().split())
    return found


def used(command: Command) -> Usage:
    """Nothing waits for Spark's processes, so they are watched as they run."""
    ticks: dict[int, int] = {}
    peaks = {"python": 0.0, "java": 0.0}
    with tempfile.TemporaryFile() as said:
        start, process = time.perf_counter(), subprocess.Popen(command, stderr=said)
        while process.poll() is None:
            for pid in family(process.pid):
                with suppress(OSError, IndexError):
                    name, _, fields = (
                        Path(f"/proc/{pid}/stat").read_text().rpartition(")")
                    )
                    ticks[pid] = sum(map(int, fields.split()[11:13]))
                    status = Path(f"/proc/{pid}/status").read_text()
                    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
                    if pid == process.pid or name.endswith("(java"):
                        kind = "python" if pid == process.pid else "java"
                        peaks[kind] = max(peaks[kind], peak)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        seconds = time.perf_counter() - start
        if process.returncode:
            said.seek(0)
            raise SystemExit(said.read().decode())
    return Usage(seconds, sum(ticks.values()) / TICKS, *peaks.values())


def median_usage(commands: dict[str, Command], repeats: int) -> dict[str, Usage]:
    rounds = [{k: used(it) for k, it in commands.items()} for _ in range(repeats)]
    return {
        name: Usage(*map(statistics.median, zip(*(astuple(it[name]) for it in rounds))))
        for name in commands
    }


def digests(folder: Path, in_order: bool) -> dict[str, object]:
    def digest(path: Path) -> object:
        with path.open("rb") as file:
            return (
                hashlib.file_digest(file, "md5").digest()
                if in_order
                else sum(map(hash, file))
            )

    return {path.name: digest(path) for path in folder.iterdir()}


def main() -> None:
    flags = parsed_flags(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for engine in ENGINES:
            compile_jobs(HERE / "jobs/workloads.tdsl", folder / engine, engine)
        write_orders(folder / "all", flags.rows)
        write_orders(folder / "tenth", flags.rows // 10)
        table(
            f"{flags.rows:,} rows",
            *("Spark", "By hand", "Times as long", "Times the CPU", "Python", "Polars"),
            *("Driver at a tenth: Python, JVM", "Driver: Python, JVM"),
        )
        for name in JOBS:
            out = {it: folder / "out" / name / it for it in (*ENGINES, "hand", "tenth")}
            module, data = folder / f"spark/{name}.py", folder / "all"
            commands = {
                **{
                    it: job(folder / it / module.name, data=data, out=out[it])
                    for it in ENGINES
                },
                "hand": [
                    sys.executable,
                    HERE / "by_hand_spark.py",
                    name,
                    data,
                    out["hand"],
                ],
                "tenth": job(module, data=folder / "tenth", out=out["tenth"]),
            }
            found = median_usage(commands, flags.repeats)
            for peer, in_order in (("python", True), ("hand", False)):
                if digests(out["spark"], in_order) != digests(out[peer], in_order):
                    raise SystemExit(f"{name}: the output differs from that of {peer}")
            ours, theirs = found["spark"], found["hand"]
            row(
                name,
                *(f"{it.seconds:.1f} s" for it in (ours, theirs)),
                f"{ours.seconds / theirs.seconds:.2f}",
                f"{ours.cpu_seconds / theirs.cpu_seconds:.2f}",
                *(f"{found[it].seconds:.1f} s" for it in ENGINES[1:]),
                *(
                    f"{it.python_megabytes:.0f} MB, {it.java_megabytes:.0f} MB"
                    for it in (found["tenth"], ours)
                ),
            )


if __name__ == "__main__":
    main()
