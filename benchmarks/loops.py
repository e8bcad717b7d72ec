"""Times loops over small files: appending each, naming each, and joining each to a lookup."""

import filecmp
import sys

from data import write_orders
from harness import HERE, job, prepared, row, table
from shapes import FILES, in_many_files
from timing import measure

# Each row's job, the mask of its files, and its title.
LOOPS = (
    ("AppendEach", "*", f"Append each of {FILES:,} files of ten rows"),
    ("NameEach", "*", "Add each one's name to its rows"),
    ("JoinEach", "*", "Join each to a lookup of 50,000 rows"),
    ("JoinEach", "000*", "Join only 100 of them"),
)


def main() -> None:
    with prepared(__doc__, "loops.tdsl") as (folder, flags):
        write_orders(folder / "orders", FILES * 10)
        data = in_many_files(folder / "orders")
        (folder / "orders/customers.csv").rename(folder / "customers.csv")
        table("A loop", "Plain `csv`", "Default engine")
        for name, mask, title in LOOPS:
            theirs, ours = folder / "plain", folder / "ours"
            theirs.mkdir(exist_ok=True)
            commands = {
                "plain": [
                    sys.executable,
                    HERE / "plain_loops.py",
                    name,
                    data,
                    theirs,
                    mask,
                ],
                "ours": job(folder / f"{name}.py", data=data, out=ours, mask=mask),
            }
            rounds = []
            for _ in range(flags.repeats):
                (ours / "all.csv").unlink(missing_ok=True)
                rounds.append(list(measure(commands, 1).values()))
            if not filecmp.cmp(theirs / "all.csv", ours / "all.csv", shallow=False):
                raise SystemExit(f"{name}: the outputs differ")
            rounds.sort(key=lambda it: it[0].seconds / it[1].seconds)
            median = rounds[len(rounds) // 2]
            row(title, *(it.beside(median[0]) for it in median))


if __name__ == "__main__":
    main()
