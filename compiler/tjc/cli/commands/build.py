"""`tjc build`."""

import argparse
from pathlib import Path

import tjc
from tjc.cli.shared import add_job, add_output, add_source, show
lazy from tjc.tools.bundle.archive import write_bundle
lazy from tjc.tools.bundle.targets import PLATFORMS, choose_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser, "FILE")
    add_job(parser)
    add_output(parser)
    parser.add_argument(
        "--with-packages",
        action="store_true",
        help="add the packages that the job needs, which pip downloads",
    )
    parser.add_argument(
        "--python",
        metavar="3.N",
        help="the Python that the packages are for (default: this one)",
    )
    parser.add_argument(
        "--platform",
        choices=list(PLATFORMS),
        help="the platform that the packages are for (default: this one)",
    )


def run(flags: argparse.Namespace) -> int:
    if (flags.python or flags.platform) and not flags.with_packages:
        raise tjc.UsageError("--python and --platform go with --with-packages")
    target = (
        choose_target(flags.python, flags.platform) if flags.with_packages else None
    )
    compiled = tjc.compile(flags.path, engine=flags.engine)
    show(compiled.diagnostics)
    name = compiled.choose(flags.job)
    print(write_bundle(compiled, name, flags.engine, Path(flags.output), target))
    return 0
