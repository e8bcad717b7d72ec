"""Times generated modules beside hand-written peers, and prints Markdown tables."""

import argparse
import filecmp
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data import write_orders
from harness import HERE, TJC, compile_jobs, row, table
from timing import Command, measure

ORDERS_EXAMPLE = HERE.parent / "examples/orders/orders.tdsl"
SOURCES = (HERE / "jobs/workloads.tdsl", HERE / "jobs/orchestration.tdsl")
WORKLOADS = ("Map", "Join", "Aggregate", "Sort")
ENGINES = ("python", "polars")
CONTENDERS = {
    "plain_csv": "Plain `csv`",
    "python": "Default engine",
    "polars": "Polars engine",
    "by_hand_polars": "Polars by hand",
    "by_hand_duckdb": "DuckDB",
    "by_hand_pandas": "pandas",
}


class Bench:
    def __init__(self, folder: Path, rows: int, repeats: int) -> None:
        self.folder, self.rows, self.repeats = folder, rows, repeats
        for engine in ENGINES:
            for source in (*SOURCES, ORDERS_EXAMPLE):
                compile_jobs(source, folder / engine, engine)

    def data(self, rows: int, bad_share: float = 0.0) -> Path:
        folder = self.folder / f"data-{rows}-{bad_share}"
        if not folder.exists():
            write_orders(folder, rows, bad_share)
        return folder

    def out(self, job: str, contender: str) -> Path:
        folder = self.folder / "out" / job / contender
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def generated(self, job: str, engine: str, data: Path) -> Command:
        folders = {"data": data, "out": self.out(job, engine)}
        flags = [f"--context_param={name}={path}" for name, path in folders.items()]
        return [sys.executable, self.folder / engine / f"{job}.py", *flags]

    def peer(self, job: str, script: str, data: Path) -> Command:
        return [sys.executable, HERE / f"{script}.py", job, data, self.out(job, script)]

    def bundle(self, job: str) -> Path:
        """The launcher that `tjc build` writes."""
        build: Command = [*TJC, "build", SOURCES[0], "--job", job, "-o", self.folder]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        shutil.unpack_archive(self.folder / f"{job}.zip", self.folder / "bundles")
        return self.folder / f"bundles/{job}/{job}_run.py"

    def require_equal(self, job: str, first: str, *others: str) -> None:
        names = [path.name for path in self.out(job, first).iterdir()]
        for other in others:
            same, *_ = filecmp.cmpfiles(
                self.out(job, first), self.out(job, other), names, False
            )
            if not names or same != names:
                raise SystemExit(f"{job}: the outputs of {first} and {other} differ")

    def slow_peer(self) -> None:
        self.workloads({"plain_csv": CONTENDERS["plain_csv"], "by_hand_petl": "petl"})

    def workloads(self, contenders: dict[str, str] = CONTENDERS) -> None:
        data, found = self.data(self.rows), {}
        for job in WORKLOADS:
            commands = {
                it: (
                    self.generated(job, it, data)
                    if it in ENGINES
                    else self.peer(job, it, data)
                )
                for it in contenders
            }
            found[job] = measure(commands, self.repeats)
            self.require_equal(job, *commands)
        table(f"{self.rows:,} rows", *WORKLOADS, "Geometric mean")
        for name, title in contenders.items():
            pairs = [(it[name], it["plain_csv"]) for it in found.values()]
            mean = statistics.geometric_mean(b.seconds / a.seconds for a, b in pairs)
            row(title, *(a.beside(b) for a, b in pairs), f"{mean:.2f}x")

    def flat_memory(self) -> None:
        sizes = (self.rows // 10, self.rows)
        table("Default engine, peak memory", *(f"{rows:,} rows" for rows in sizes))
        for job in ("Map", "Aggregate"):
            found = measure(
                {
                    str(rows): self.generated(job, "python", self.data(rows))
                    for rows in sizes
                },
                1,
            )
            row(job, *(f"{it.megabytes:.0f} MB" for it in found.values()))

    def orders_example(self) -> None:
        table(f"Orders example, {self.rows:,} rows", "Default engine", "Polars engine")
        for share in (0.0, 0.01):
            data = self.data(self.rows, share)
            found = measure(
                {it: self.generated("DailyOrders", it, data) for it in ENGINES},
                self.repeats,
            )
            self.require_equal("DailyOrders", *ENGINES)
            row(
                f"{share:.0%} bad",
                *(
                    f"{it.seconds:.2f} s, {it.megabytes:.0f} MB"
                    for it in found.values()
                ),
            )

    def small_things(self) -> None:
        def bare(command: Command) -> Command:
            """Without site-packages, whose hooks may import what a job needs."""
            return [sys.executable, "-I", "-S", *command[1:]]

        data, source = self.data(10), HERE / "jobs/twenty.tdsl"
        commands = {
            "Python's own start": bare([sys.executable, "-c", "pass"]),
            "Map, plain `csv`": bare(self.peer("Map", "plain_csv", data)),
            **{
                job: bare(self.generated(job, "python", data))
                for job in (*WORKLOADS, "DailyOrders")
            },
        }
        flags = self.generated("Map", "python", data)[2:]
        commands["Map, from its bundle"] = bare(
            [sys.executable, self.bundle("Map"), *flags]
        )
        found = measure(commands, 10 * self.repeats)
        start = found["Python's own start"].seconds
        table("Ten rows", "Time", "Above Python's start")
        for name, it in found.items():
            row(
                name,
                f"{it.seconds * 1000:.0f} ms",
                f"{(it.seconds - start) * 1000:.0f} ms",
            )
        commands = {
            "`tjc check`": [*TJC, "check", source],
            "`tjc compile`, with nothing changed": [
                *TJC,
                "compile",
                source,
                "-o",
                self.folder,
            ],
        }
        table("20 components", "Time", "Times Python's start")
        for name, it in measure(commands, 3 * self.repeats).items():
            row(name, f"{it.seconds * 1000:.0f} ms", f"{it.seconds / start:.0f}")

    def orchestration(self) -> None:
        def job(name: str, times: int) -> Command:
            module = self.folder / f"python/{name}.py"
            return [sys.executable, module, f"--context_param=times={times}"]

        table("Orchestration", "Measured")
        found = measure(
            {it: job(it, 40_000_000) for it in ("OneBranch", "TwoBranches")},
            self.repeats,
        )
        one, two = (it.seconds for it in found.values())
        row(
            "Two busy branches, against one with no tParallelize",
            f"{two / one:.2f}x the time ({two:.2f} s)",
        )
        for name, what, times in (
            ("Calls", "A child job in this process", 100_000),
            ("ParallelPasses", "A pass of a parallel loop", 10_000),
            ("IndependentCalls", "A child job in its own process", 20),
        ):
            few, many = measure(
                {str(it): job(name, it) for it in (times // 10, times)}, self.repeats
            ).values()
            each = (many.seconds - few.seconds) / (times - times // 10) * 1e6
            memory = f"{few.megabytes:.0f} MB for {times // 10:,}, {many.megabytes:.0f} MB for {times:,}"
            row(what, f"{each:,.0f} microseconds; {memory}")


@contextmanager
def scratch_bench(flags: argparse.Namespace) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder:
        yield Bench(Path(folder), flags.rows, flags.repeats)


def main() -> None:
    parts = (
        "workloads",
        "flat_memory",
        "orders_example",
        "small_things",
        "orchestration",
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=(*parts, "slow_peer"))
    flags = parser.parse_args()
    with scratch_bench(flags) as bench:
        for part in [flags.only] if flags.only else parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
