"""`tjc fmt`."""

import argparse
import os
import sys
from pathlib import Path

import tjc
from tjc.atomic import replacing
from tjc.cli.shared import diff, show
from tjc.syntax import format_source
lazy from tjc.diagnostics import Diagnostic
lazy from tjc.stages import source_paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="FILE_OR_FOLDER",
        help="- reads standard input and writes standard output",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show what would change, and exit with 1 if anything would",
    )


def run(flags: argparse.Namespace) -> int:
    paths = [it for given in flags.paths for it in source_paths(Path(given))]
    diagnostics: list[Diagnostic] = []
    differs = False
    for path in dict.fromkeys(paths):
        try:
            differs |= _format(path, flags.check)
        except tjc.CompileError as error:
            diagnostics += error.diagnostics
    return show(diagnostics) or int(differs and flags.check)


def _format(path: Path, only_check: bool) -> bool:
    """Whether the text is not yet in the style."""
    is_piped = str(path) == "-"
    if not is_piped and path.suffix == ".py":
        raise tjc.UsageError(f"{path} is Python; tjc fmt formats .tdsl files")
    shown = "<stdin>" if is_piped else str(path)
    try:
        old = (sys.stdin.buffer.read() if is_piped else path.read_bytes()).decode()
    except UnicodeDecodeError:
        raise tjc.UsageError(f"{shown} is not UTF-8 text; save it as UTF-8") from None
    new = format_source(old, shown)
    if only_check:
        print(diff(old, new, shown, f"{shown} (formatted)"), end="")
    elif is_piped:
        sys.stdout.buffer.write(new.encode())
    elif new != old:
        with replacing(path) as stream:
            stream.write(new.encode())
            stream.flush()
            os.fsync(stream.fileno())
        print(f"formatted {shown}")
    return new != old
