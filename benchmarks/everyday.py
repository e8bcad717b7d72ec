"""Times jobs on timestamps, floats and free text beside a plain `csv` script."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

from harness import HERE, compile_jobs, parsed_flags, row, table
from run import ENGINES, scratch_bench
from timing import measure

TITLES = {
    "Rare": "A filter that keeps few rows",
    "Noted": "Notes with commas, quotes and line ends",
    "Converted": "Texts converted in a map",
    "United": "Two files united",
    "Scores": "A sum of floats, and a distinct count",
    "ByUser": "An aggregate with about three rows a group",
    "Ranked": "A sort that feeds a map",
}
WORDS = ("late", "paid", "Zoë", "again", "by", "phone", "東京", "gift")
MARKS = [""] * 25 + [", soon"] * 20 + [' "maybe"'] * 4 + ["\nsee above"]


def write_visits(folder: Path, rows: int) -> None:
    """With Windows' line ends. Half of the notes in the second file need quotes."""
    chance, at = random.Random(rows), datetime(2024, 1, 1)
    with (
        open(folder / "visits.csv", "w", encoding="utf-8", newline="") as first,
        open(folder / "notes.csv", "w", encoding="utf-8", newline="") as second,
    ):
        visits, notes = csv.writer(first), csv.writer(second)
        for file in visits, notes:
            file.writerow(["id", "user", "at", "score", "paid", "mobile", "note"])
        for number in range(rows):
            at += timedelta(seconds=chance.randrange(10))
            fields = (
                number,
                chance.randint(0, rows // 3),
                at,
                round(chance.uniform(0, 100), chance.randint(1, 4)),
                f"{chance.uniform(1, 900):.2f}" if chance.random() < 0.8 else "",
                chance.choice(["true", "false"]),
            )
            note = " ".join(chance.choices(WORDS, k=3))
            visits.writerow((*fields, note))
            notes.writerow((*fields, note + chance.choice(MARKS)))


def main() -> None:
    with scratch_bench(parsed_flags(__doc__)) as bench:
        write_visits(data := bench.folder, bench.rows)
        for engine in ENGINES:
            compile_jobs(HERE / "jobs/everyday.tdsl", bench.folder / engine, engine)
        table(f"{bench.rows:,} rows", "Plain `csv`", "Default engine", "Polars engine")
        for job, title in TITLES.items():
            commands = {"plain_everyday": bench.peer(job, "plain_everyday", data)}
            commands |= {it: bench.generated(job, it, data) for it in ENGINES}
            plain, *ours = measure(commands, bench.repeats).values()
            bench.require_equal(job, *commands)
            row(title, *(it.beside(plain) for it in (plain, *ours)))


if __name__ == "__main__":
    main()
