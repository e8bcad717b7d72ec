"""Times tFileInputXML beside pandas.read_xml, and prints a Markdown table."""

import filecmp
import sys
from pathlib import Path

import harness
from harness import prepared, row, table
from timing import Command, Timing, measure

JOBS = {"ReadXml": "Columns by name", "ReadXmlPaths": "By path, one after the rows"}
PANDAS = """import sys, pandas
frame = pandas.read_xml(sys.argv[1], xpath="/orders/order")
frame.to_csv(sys.argv[2], index=False, float_format="%.2f")"""


def write_document(path: Path, rows: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("<orders>\n")
        file.writelines(
            f'<order id="{n}"><customer>Ann &amp; {n * 7 % 9973}</customer>'
            f"<day>2024-{n % 12 + 1:02}-{n % 28 + 1:02}</day><qty>{n % 17}</qty>"
            f"<price>{n * 31 % 1000}.{n % 100:02}</price><status>open</status></order>\n"
            for n in range(rows)
        )
        file.write("<status>open</status></orders>\n")


def timings(folder: Path, rows: int, repeats: int) -> dict[str, Timing]:
    write_document(document := folder / "orders.xml", rows)
    expected = folder / "pandas.csv"
    commands: dict[str, Command] = {
        "pandas": [sys.executable, "-c", PANDAS, document, expected]
    }
    for job in JOBS:
        out = folder / f"{job}.csv"
        commands[job] = harness.job(folder / f"{job}.py", file=document, out=out)
    found = measure(commands, repeats)
    for job in JOBS:
        if not filecmp.cmp(expected, folder / f"{job}.csv", shallow=False):
            raise SystemExit(f"the outputs of {job} and pandas differ")
    return found


def main() -> None:
    with prepared(__doc__, "xml_files.tdsl") as (folder, flags):
        rows, fewer = flags.rows, flags.rows // 10
        small = timings(folder, fewer, 1)
        large = timings(folder, rows, flags.repeats)
    table(f"XML, {rows:,} rows", "Time", "Ratio to pandas", "Memory for a tenth, all")
    for name, label in {"pandas": "`pandas.read_xml`", **JOBS}.items():
        seconds = large[name].seconds
        row(
            label,
            f"{seconds:.1f} s",
            f"{seconds / large['pandas'].seconds:.2f}",
            f"{small[name].megabytes:.0f} MB, {large[name].megabytes:.0f} MB",
        )


if __name__ == "__main__":
    main()
