"""`tjc lsp`."""

import argparse
from collections.abc import Callable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the default")


def run(flags: argparse.Namespace) -> Callable[[], None]:
    from tjc.tools.editor.server import serve

    return serve
