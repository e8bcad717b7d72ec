"""Times flows on one core and on all, beside the plain `csv` script."""

import shlex

from harness import parsed_flags, row, table
from run import scratch_bench
from timing import measure


def main() -> None:
    with scratch_bench(parsed_flags(__doc__)) as bench:
        data = bench.data(bench.rows)
        headings = "Plain `csv`", "`--workers 1`", "All cores"
        table(f"{bench.rows:,} rows", *headings, "Two copies of `--workers 1` at once")
        for job in ("Map", "Join", "Aggregate", "Sort"):
            module = bench.generated(job, "python", data)
            alone, twin = (
                [*module, f"--context_param=out={bench.out(job, it)}", "--workers=1"]
                for it in ("alone", "twin")
            )
            both = " & ".join(shlex.join(map(str, it)) for it in (alone, twin))
            commands = {
                "plain_csv": bench.peer(job, "plain_csv", data),
                "alone": alone,
                "python": module,
                "twin": ["sh", "-c", f"{both}; wait"],
            }
            timings = measure(commands, bench.repeats)
            bench.require_equal(job, *commands)
            # They share nothing, so no way of splitting one job could gain more.
            gain = 2 * timings["alone"].seconds / timings.pop("twin").seconds
            cells = (it.beside(timings["plain_csv"]) for it in timings.values())
            row(job, *cells, f"{gain:.2f}x the work of one")


if __name__ == "__main__":
    main()
