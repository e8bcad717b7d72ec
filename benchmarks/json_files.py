"""Times the reading of JSON beside pandas.read_json, and prints a Markdown table."""

import subprocess
import sys
from pathlib import Path

from data import write_orders
from harness import job, prepared, row, table
from timing import measure

FORMS = {"JSON array": "json", "JSON Lines": "jsonl"}
PANDAS = """
import sys
import pandas

source, target = sys.argv[1:]
orders = pandas.read_json(source, lines=source.endswith("l"))
last = pandas.to_datetime(orders["day"], format="%d/%m/%Y").max()
with open(target, "w") as file:
    figures = len(orders), orders["qty"].sum(), f"{orders['price'].max():.2f}"
    print(*figures, f"{last:%d/%m/%Y}", sep=",", file=file)
"""


def compare(folder: Path, form: str, rows: int, repeats: int) -> None:
    ours, theirs = folder / "ours.csv", folder / "theirs.csv"
    small, full = (folder / f"{it}.{FORMS[form]}" for it in (rows // 10, rows))
    for file in (small, full):
        orders = folder / file.stem / "orders.csv"
        subprocess.run(
            job(folder / "Convert.py", source=orders, target=file), check=True
        )
    commands = {
        "small": job(folder / "Read.py", source=small, target=ours),
        "full": job(folder / "Read.py", source=full, target=ours),
        "pandas": [sys.executable, "-c", PANDAS, full, theirs],
    }
    few, many, peer = measure(commands, repeats).values()
    if ours.read_text() != theirs.read_text():
        raise SystemExit(f"{form}: the results differ")
    row(
        form,
        f"{many.seconds:.2f} s",
        f"{many.seconds / peer.seconds:.2f}",
        f"{few.megabytes:.0f} MB, {many.megabytes:.0f} MB",
        f"{peer.megabytes:.0f} MB",
    )


def main() -> None:
    with prepared(__doc__, "json_files.tdsl") as (folder, flags):
        for rows in (flags.rows // 10, flags.rows):
            write_orders(folder / str(rows), rows)
        table(
            f"{flags.rows:,} rows",
            "Time",
            "Ratio to pandas",
            "Memory for a tenth, all",
            "Memory of pandas",
        )
        for form in FORMS:
            compare(folder, form, flags.rows, flags.repeats)


if __name__ == "__main__":
    main()
