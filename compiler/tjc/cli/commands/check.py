"""`tjc check`."""

import argparse

import tjc
from tjc.cli.shared import add_source, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)


def run(flags: argparse.Namespace) -> int:
    return show(tjc.check(flags.path, engine=flags.engine))
