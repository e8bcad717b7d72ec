"""`tjc lsp`."""

import argparse
from collections.abc import Callable

lazy from tjc.tools.editor.server import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the default")


def run(flags: argparse.Namespace) -> Callable[[], None]:
    return serve
