"""What several commands have in common."""

import argparse
import sys
from collections.abc import Callable, Sequence
lazy import difflib

import tjc
lazy from tjc.diagnostics import Diagnostic


def add_source(
    parser: argparse.ArgumentParser, metavar: str = "FILE_OR_FOLDER"
) -> None:
    parser.add_argument("path", metavar=metavar)
    add_engine(parser)


def add_engine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine",
        default="python",
        help="python (the default), polars or spark, for the jobs that name none",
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


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("text", "json", "github"),
        default="text",
        help="of the diagnostics; json and github go to standard output",
    )


def diff(old: str, new: str, old_name: str, new_name: str) -> str:
    before, after = (it.splitlines(keepends=True) for it in (old, new))
    lines = difflib.unified_diff(before, after, old_name, new_name)
    return "".join(line.rstrip("\r\n") + "\n" for line in lines)


def show(diagnostics: Sequence[Diagnostic]) -> int:
    """Gives the exit status."""
    for diagnostic in diagnostics:
        print(f"{diagnostic}\n", file=sys.stderr)
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if errors:
        print(f"{errors} error{'s' * (errors > 1)}", file=sys.stderr)
    return int(errors > 0)


def guarded[Result](work: Callable[[], Result]) -> Result | int:
    """Its result or, once its error is shown, the exit status."""
    try:
        return work()
    except tjc.CompileError as error:
        return show(error.diagnostics)
    except tjc.UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"error: {error.filename or 'output'}: {error.strerror}", file=sys.stderr)
        return 1
