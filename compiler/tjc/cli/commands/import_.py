"""`tjc import`."""

import argparse

import tjc


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("-o", "--output", required=True, metavar="DIR")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace files in DIR that differ"
    )


def run(flags: argparse.Namespace) -> int:
    """Jobs that need work are the usual outcome, and no failure of the command."""
    report = tjc.import_project(flags.path, flags.output, overwrite=flags.overwrite)
    if flags.json:
        print(report.as_json())
    else:
        print(f"{report.summary()}\n\nEach job's to-dos are in {report.path}")
    return 0
