"""Imports Talend repositories, and prints the share of listed jobs that convert, and the causes.

The list is a TSV file with the columns `repository` and `job`. A repository owner/name
must be in FOLDER/owner+name, with its zipped exports unpacked beside the zips.
"""

import argparse
import csv
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import tjc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "-o", "--output", type=Path, help="keep the imported projects here"
    )
    parser.add_argument(
        "--only",
        default="",
        help="words, with commas between, of the repositories to take",
    )
    parser.add_argument("--without", default="", help="likewise, of those to leave out")
    parser.add_argument("--causes", type=int, default=30, help="how many to show")
    flags = parser.parse_args()
    listed = defaultdict(set)
    with flags.list.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            name = row["repository"]
            is_left_out = any(it and it in name for it in flags.without.split(","))
            if any(it in name for it in flags.only.split(",")) and not is_left_out:
                listed[name.replace("/", "+")].add(row["job"])
    shares, causes, examples = [], Counter(), {}
    print("| Repository | Jobs | Converted | Seconds |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name, sources in listed.items():
            start, output = time.perf_counter(), (flags.output or Path(scratch)) / name
            report = tjc.import_project(flags.folder / name, output, overwrite=True)
            jobs = [it for it in report.jobs if it.source in sources]
            shares.append(sum(it.status == "converted" for it in jobs) / len(sources))
            print(
                f"| {name} | {len(sources)} | {shares[-1]:.0%} | {time.perf_counter() - start:.1f} |",
                flush=True,
            )
            causes["not imported"] += (len(sources) - len(jobs)) / len(sources)
            for job in jobs:
                for cause in job.causes:
                    causes[cause] += 1 / len(sources)
                    examples.setdefault(cause, f"{name}/{job.output}")
    print(f"\nConverted, as a mean per repository: {statistics.mean(shares):.1%}\n")
    print("| Jobs blocked | Cause | As in |\n| --- | --- | --- |")
    for cause, weight in (+causes).most_common(flags.causes):
        print(f"| {weight / len(shares):.1%} | {cause} | {examples.get(cause, '')} |")


if __name__ == "__main__":
    main()
