"""Times flows on one core and on all, beside the plain `csv` script."""

from harness import parsed_flags, row, table
from run import scratch_bench
from timing import measure


def main() -> None:
    with scratch_bench(parsed_flags(__doc__)) as bench:
        data = bench.data(bench.rows)
        table(f"{bench.rows:,} rows", "Plain `csv`", "`--workers 1`", "All cores")
        for job in ("Map", "Join", "Aggregate", "Sort"):
            module = bench.generated(job, "python", data)
            alone = f"--context_param=out={bench.out(job, 'alone')}", "--workers=1"
            commands = {
                "plain_csv": bench.peer(job, "plain_csv", data),
                "alone": [*module, *alone],
                "python": module,
            }
            timings = measure(commands, bench.repeats)
            bench.require_equal(job, *commands)
            row(job, *(it.beside(timings["plain_csv"]) for it in timings.values()))


if __name__ == "__main__":
    main()
