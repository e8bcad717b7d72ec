"""Times tFileInputXML beside pandas.read_xml, and prints a Markdown table."""

import argparse
import filecmp
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Command, Timing, measure

SOURCE = Path(__file__).parent / "jobs/xml_files.tdsl"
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
        files = {"file": document, "out": folder / f"{job}.csv"}
        flags = [f"--context_param={name}={path}" for name, path in files.items()]
        commands[job] = [sys.executable, folder / f"{job}.py", *flags]
    found = measure(commands, repeats)
    for job in JOBS:
        if not filecmp.cmp(expected, folder / f"{job}.csv", shallow=False):
            raise SystemExit(f"the outputs of {job} and pandas differ")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    rows, fewer = options.rows, options.rows // 10
    with tempfile.TemporaryDirectory() as folder:
        command: Command = [
            sys.executable,
            "-m",
            "tjc",
            "compile",
            SOURCE,
            "-o",
            folder,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        small = timings(Path(folder), fewer, 1)
        large = timings(Path(folder), rows, options.repeats)
    print(
        f"| XML to CSV | Seconds | Of pandas' | MB, {fewer:,} rows | MB, {rows:,} rows |"
    )
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, label in {"pandas": "`pandas.read_xml`", **JOBS}.items():
        seconds = large[name].seconds
        print(
            f"| {label} | {seconds:.1f} | {seconds / large['pandas'].seconds:.2f} "
            f"| {small[name].megabytes:.0f} | {large[name].megabytes:.0f} |"
        )


if __name__ == "__main__":
    main()
