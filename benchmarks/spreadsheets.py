"""Times Excel and Parquet jobs beside pandas, and prints a Markdown table."""

import filecmp
import subprocess
import sys
from pathlib import Path

import harness
from data import write_orders
from harness import prepared, row, table
from timing import Command, measure

FROM_CSV = "pd.read_csv(source, parse_dates=['day'], date_format='%d/%m/%Y')"
TO_CSV = "to_csv(target, index=False, float_format='%.2f')"
# Each job's input, its output, and what pandas does in its place.
WORKLOADS = {
    "WriteExcel": (
        "csv",
        "xlsx",
        {"to_excel": f"{FROM_CSV}.to_excel(target, index=False)"},
    ),
    "ReadExcel": (
        "xlsx",
        "out",
        {
            "read_excel, openpyxl": f"pd.read_excel(source, engine='openpyxl').{TO_CSV}",
            "read_excel, calamine": f"pd.read_excel(source, engine='calamine').{TO_CSV}",
        },
    ),
    "WriteParquet": (
        "csv",
        "parquet",
        {"to_parquet": f"{FROM_CSV}.to_parquet(target)"},
    ),
    "ReadParquet": (
        "parquet",
        "out",
        {"read_parquet": f"pd.read_parquet(source).{TO_CSV}"},
    ),
}


def generated(build: Path, job: str, source: Path, target: Path) -> Command:
    return harness.job(build / f"{job}.py", source=source, target=target)


def by_pandas(code: str, source: Path, target: Path) -> Command:
    script = f"import sys, pandas as pd; _, source, target = sys.argv; {code}"
    return [sys.executable, "-c", script, source, target]


def compare(folder: Path, job: str, repeats: int) -> None:
    reads, writes, peers = WORKLOADS[job]
    source, ours = (folder / f"full/orders.{it}" for it in (reads, writes))
    small = (folder / f"tenth/orders.{it}" for it in (reads, writes))
    theirs = {name: folder / f"peer{at}.{writes}" for at, name in enumerate(peers)}
    commands = {
        "full": generated(folder, job, source, ours),
        "tenth": generated(folder, job, *small),
        **{name: by_pandas(peers[name], source, theirs[name]) for name in peers},
    }
    timings = measure(commands, repeats)
    full = timings["full"]
    for name, path in theirs.items():
        outputs = [ours, path]
        if writes != "out":  # Compared as the rows that they hold.
            outputs = [folder / "ours.out", folder / "theirs.out"]
            for pair in zip((ours, path), outputs):
                reader = generated(folder, job.replace("Write", "Read"), *pair)
                subprocess.run(reader, check=True)
        if not filecmp.cmp(*outputs, shallow=False):
            raise SystemExit(f"{job}: the outputs of tjc and {name} differ")
        row(
            job,
            f"`{name}`",
            f"{full.seconds:.1f} s",
            f"{full.seconds / timings[name].seconds:.2f}",
            *(f"{timings[it].megabytes:.0f} MB" for it in ("tenth", "full", name)),
        )


def main() -> None:
    with prepared(__doc__, "spreadsheets.tdsl", repeats=1) as (folder, options):
        write_orders(folder / "full", options.rows)
        write_orders(folder / "tenth", options.rows // 10)
        table(
            f"{options.rows:,} rows",
            "pandas",
            "Time",
            "Ratio to pandas",
            "Memory, a tenth of the rows",
            "Memory",
            "Memory of pandas",
        )
        for job in WORKLOADS:
            compare(folder, job, options.repeats)


if __name__ == "__main__":
    main()
