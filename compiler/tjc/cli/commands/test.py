"""`tjc test`."""

import argparse
import sys
from pathlib import Path
from textwrap import indent

from tjc.cli.shared import add_source
lazy from tjc.tools.testing.building import built_tests
lazy from tjc.tools.testing.junit import junit_xml
lazy from tjc.tools.testing.running import run_test


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "-k",
        dest="wanted",
        default="",
        metavar="TEXT",
        help="run only the tests that have this in `Job: title`, in any letter case",
    )
    parser.add_argument("--junit", metavar="FILE", help="also write JUnit XML")
    parser.add_argument(
        "--timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="for each test (default: 60)",
    )


def run(flags: argparse.Namespace) -> int:
    results = []
    for case, module in built_tests(flags.path, flags.engine, flags.wanted):
        results.append(result := run_test(case, module, flags.timeout))
        print(f"{'FAIL' if result.faults else 'ok  '}  {case.name}")
        for fault in result.faults:
            print(indent(fault, " " * 6))
        sys.stdout.flush()
    failed = sum(bool(it.faults) for it in results)
    print(f"{len(results) - failed} passed" + f", {failed} failed" * bool(failed))
    if flags.junit:
        path = Path(flags.junit)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(junit_xml(results), encoding="utf-8")
    return int(failed > 0)
