"""`tjc compile`."""

import argparse

import tjc
from tjc.cli.shared import add_source, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "-o", "--output", default="build", metavar="FOLDER", help="default: build"
    )


def run(flags: argparse.Namespace) -> int:
    compiled = tjc.compile(flags.path, engine=flags.engine)
    show(compiled.diagnostics)
    paths = "\n".join(map(str, compiled.write(flags.output)))
    print(paths or f"{flags.path} defines no job")
    return 0
