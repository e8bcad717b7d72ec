"""What several commands have in common."""

import argparse
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tjc.diagnostics import Diagnostic


def add_source(
    parser: argparse.ArgumentParser, metavar: str = "FILE_OR_FOLDER"
) -> None:
    parser.add_argument("path", metavar=metavar)
    parser.add_argument(
        "--engine",
        default="python",
        help="python (the default) or polars, for the jobs that name none",
    )


def add_job(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--job",
        help="the job, as Name or, for an older version, Name_0.1 "
        "(default: the one that no other calls)",
    )


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="build", metavar="FOLDER", help="default: build"
    )


def show(diagnostics: "Sequence[Diagnostic]") -> int:
    """Gives the exit status."""
    for diagnostic in diagnostics:
        print(f"{diagnostic}\n", file=sys.stderr)
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if errors:
        print(f"{errors} error{'s' * (errors > 1)}", file=sys.stderr)
    return int(errors > 0)
