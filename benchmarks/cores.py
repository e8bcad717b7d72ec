"""Times flows on one core and on all, beside the plain `csv` script."""

import filecmp
import sys

from data import write_orders
from harness import HERE, job, prepared, row, table
from timing import Command, measure


def main() -> None:
    with prepared(__doc__, "workloads.tdsl") as (folder, flags):
        data = folder / "data"
        write_orders(data, flags.rows)
        table(f"{flags.rows:,} rows", "Plain `csv`", "`--workers 1`", "All cores")
        for name in ("Map", "Join", "Aggregate"):
            module = folder / f"{name}.py"
            plain, one, every = (folder / f"{name}-{at}" for at in range(3))
            plain.mkdir()
            commands: dict[str, Command] = {
                "plain": [sys.executable, HERE / "plain_csv.py", name, data, plain],
                "one": [*job(module, data=data, out=one), "--workers=1"],
                "all": job(module, data=data, out=every),
            }
            timings = measure(commands, flags.repeats)
            for path in plain.iterdir():
                if not all(
                    filecmp.cmp(path, it / path.name, False) for it in (one, every)
                ):
                    raise SystemExit(f"{name}: the outputs differ")
            row(name, *(it.beside(timings["plain"]) for it in timings.values()))


if __name__ == "__main__":
    main()
