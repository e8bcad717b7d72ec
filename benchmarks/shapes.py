"""Times both engines beside a plain `csv` script, on inputs of other shapes."""

import csv
import random
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

from harness import HERE, compile_jobs, parsed_flags, row, table
from run import ENGINES, Bench, scratch_bench
from timing import measure

WIDTH, FILES = 400, 10_000
WIDE_JOB = """
job Wide {{
    context {{ data: str, out: str }}
    tFileInputDelimited(file=f"{{context.data}}/wide.csv", schema={{ {columns} }})
        -> tMap {{ output where row.c0 > 100 {{ row.* }} }}
        -> tFileOutputDelimited(file=f"{{context.out}}/wide.csv")
}}
"""


def rewritten(
    source: Path, name: str, change: Callable[[list[str]], None], quoting: int
) -> Path:
    folder = source.with_name(name)
    folder.mkdir()
    with (
        open(source / "orders.csv", newline="") as old,
        open(folder / "orders.csv", "w", newline="") as new,
    ):
        rows, written = csv.reader(old), csv.writer(new, quoting=quoting)
        written.writerow(next(rows))
        for fields in rows:
            change(fields)
            written.writerow(fields)
    return folder


def with_quotes(fields: list[str]) -> None:
    fields[3] = f'{fields[3]}, "large"'


def never_repeated(fields: list[str]) -> None:
    number = int(fields[0])
    fields[2] = f"{date(1000, 1, 1) + timedelta(number % 3_000_000):%d/%m/%Y}"
    fields[3], fields[5] = f"part-{number:x}", f"{number / 100:.2f}"


def in_many_files(source: Path) -> Path:
    folder = source.with_name("many")
    folder.mkdir()
    with open(source / "orders.csv") as file:
        header = next(file)
        for number in range(FILES):
            (folder / f"{number:05}.csv").write_text(header + "".join(islice(file, 10)))
    return folder


def wide(bench: Bench) -> Path:
    names, chance = [f"c{at}" for at in range(WIDTH)], random.Random(WIDTH)
    columns = (f"{it}: {'str' if at % 2 else 'int'}" for at, it in enumerate(names))
    source = bench.folder / "wide.tdsl"
    source.write_text(WIDE_JOB.format(columns=", ".join(columns)))
    for engine in ENGINES:
        compile_jobs(source, bench.folder / engine, engine)
    values = [str(it) for it in range(5000)]
    with open(bench.folder / "wide.csv", "w") as file:
        print(*names, sep=",", file=file)
        for _ in range(bench.rows // 40):
            print(",".join(chance.choices(values, k=WIDTH)), file=file)
    return bench.folder


def shapes(bench: Bench) -> Iterator[tuple[str, str, Path]]:
    clean = bench.data(bench.rows)
    quoted = rewritten(clean, "quoted", with_quotes, csv.QUOTE_ALL)
    yield "Map, every field quoted", "Map", quoted
    unique = rewritten(clean, "unique", never_repeated, csv.QUOTE_MINIMAL)
    yield "Map, no value repeated", "Map", unique
    yield "5% bad rows", "Rejects", bench.data(bench.rows, 0.05)
    yield "Deduplicate, most keys new", "Deduplicate", clean
    yield "Python code for each row", "PerRow", clean
    yield f"{WIDTH} columns, a fortieth of the rows", "Wide", wide(bench)
    many = in_many_files(bench.data(FILES * 10))
    yield f"{FILES:,} files of ten rows", "ManyFiles", many


def main() -> None:
    with scratch_bench(parsed_flags(__doc__)) as bench:
        for engine in ENGINES:
            compile_jobs(HERE / "jobs/shapes.tdsl", bench.folder / engine, engine)
        table(f"{bench.rows:,} rows", "Plain `csv`", "Default engine", "Polars engine")
        for title, job, data in shapes(bench):
            commands = {it: bench.generated(job, it, data) for it in ENGINES}
            commands = {"plain_csv": bench.peer(job, "plain_csv", data), **commands}
            plain, *ours = measure(commands, bench.repeats).values()
            bench.require_equal(job, *commands)
            row(title, *(it.beside(plain) for it in (plain, *ours)))


if __name__ == "__main__":
    main()
