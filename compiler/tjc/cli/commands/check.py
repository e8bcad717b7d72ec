"""`tjc check`."""

import argparse

import tjc
from tjc.cli.shared import add_engine, add_format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="FILE_OR_FOLDER", help="each is checked by itself"
    )
    add_engine(parser)
    add_format(parser)


def run(flags: argparse.Namespace) -> int:
    from tjc.cli.formats import report
    from tjc.diagnostics import each_once

    found = (it for path in flags.paths for it in tjc.check(path, engine=flags.engine))
    return report(flags.format, each_once(found))
