"""Times the reading of JSON beside pandas.read_json, and prints a Markdown table."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from data import write_orders
from run import HERE, TJC, row, table
from timing import Command, measure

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


def job(module: Path, source: Path, target: Path) -> Command:
    flags = [f"--context_param=source={source}", f"--context_param=target={target}"]
    return [sys.executable, module, *flags]


def compare(folder: Path, form: str, rows: int, repeats: int) -> None:
    ours, theirs = folder / "ours.csv", folder / "theirs.csv"
    small, full = (folder / f"{it}.{FORMS[form]}" for it in (rows // 10, rows))
    for file in (small, full):
        orders = folder / file.stem / "orders.csv"
        subprocess.run(job(folder / "Convert.py", orders, file), check=True)
    commands = {
        "small": job(folder / "Read.py", small, ours),
        "full": job(folder / "Read.py", full, ours),
        "pandas": [sys.executable, "-c", PANDAS, full, theirs],
    }
    few, many, peer = measure(commands, repeats).values()
    if ours.read_text() != theirs.read_text():
        raise SystemExit(f"{form}: the results differ")
    row(
        form,
        f"{peer.seconds / many.seconds:.2f}x ({many.seconds:.2f} s)",
        f"{few.megabytes:.0f} MB for {rows // 10:,}, {many.megabytes:.0f} MB for {rows:,}",
        f"{peer.seconds:.2f} s, {peer.megabytes:.0f} MB",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command: Command = [
            *TJC,
            "compile",
            HERE / "jobs/json_files.tdsl",
            "-o",
            folder,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for rows in (flags.rows // 10, flags.rows):
            write_orders(folder / str(rows), rows)
        table(f"{flags.rows:,} rows", "Speed against pandas", "Peak memory", "pandas")
        for form in FORMS:
            compare(folder, form, flags.rows, flags.repeats)


if __name__ == "__main__":
    main()
