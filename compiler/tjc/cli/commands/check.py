"""`tjc check`."""

import argparse

import tjc
from tjc.cli.shared import add_engine, add_format
lazy from tjc.cli.formats import report
lazy from tjc.diagnostics import each_once


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="FILE_OR_FOLDER", help="each is checked by itself"
    )
    add_engine(parser)
    add_format(parser)


def run(flags: argparse.Namespace) -> int:
    found = (it for path in flags.paths for it in tjc.check(path, engine=flags.engine))
    return report(flags.format, each_once(found))
