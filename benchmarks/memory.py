"""Times jobs that outgrow the default memory budget, at two sizes."""

import filecmp
import random
from pathlib import Path

from data import write_orders
from harness import job, prepared, row, table
from timing import measure

JOBS = ("Sort", "Join", "Aggregate", "Deduplicate")
CAP_MEGABYTES = 512


def write_inputs(folder: Path, rows: int) -> None:
    """The join looks up as many orders as there are, at random."""
    write_orders(folder, rows)
    chance = random.Random(0)
    with (folder / "returns.csv").open("w", encoding="utf-8") as file:
        file.write("order_id\n")
        file.writelines(f"{chance.randint(1, rows)}\n" for _ in range(rows))


def main() -> None:
    with prepared(__doc__, "memory.tdsl", repeats=1) as (folder, flags):
        sizes = {"tenth": flags.rows // 10, "all": flags.rows}
        for size, rows in sizes.items():
            write_inputs(folder / size, rows)
        tenth, whole = (f"{rows:,} rows" for rows in sizes.values())
        table("Default budget", f"{tenth}, no budget", tenth, whole, "Times as long")
        for name in JOBS:
            module = folder / f"{name}.py"
            held = job(module, data=folder / "tenth", out=folder / "held")
            commands = {"held": [*held, "--memory=1000G"]} | {
                it: job(module, data=folder / it, out=folder / it) for it in sizes
            }
            found = measure(commands, flags.repeats)
            outputs = folder / "held/rows.csv", folder / "tenth/rows.csv"
            if not filecmp.cmp(*outputs, shallow=False):
                raise SystemExit(f"{name}: the output depends on the budget")
            row(
                name,
                *(
                    f"{it.seconds:.1f} s, {it.megabytes:.0f} MB"
                    for it in found.values()
                ),
                f"{found['all'].seconds / found['tenth'].seconds:.1f}",
            )
            if found["all"].megabytes > CAP_MEGABYTES:
                raise SystemExit(f"{name} took more than {CAP_MEGABYTES} MB")


if __name__ == "__main__":
    main()
