"""The `tjc` command."""

import argparse
import atexit
import gc
import keyword
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

import tjc
from tjc.cli.commands import COMMANDS
from tjc.cli.shared import guarded


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    words, job_flags = (
        command("run").split_words(words) if words[:1] == ["run"] else (words, [])
    )
    flags = parser_for(words[:1]).parse_args(
        words, argparse.Namespace(job_flags=job_flags)
    )
    usual_threshold = gc.get_threshold()
    # A compiler makes many objects and little garbage, so searches for it are wasted.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    try:
        outcome = guarded(lambda: command(flags.command).run(flags))
    finally:
        gc.set_threshold(*usual_threshold)
    return int((outcome() if callable(outcome) else outcome) or 0)


def command(name: str) -> ModuleType:
    return import_module(f"tjc.cli.commands.{name}{'_' * keyword.iskeyword(name)}")


def parser_for(names: Sequence[str]) -> argparse.ArgumentParser:
    """It lists every command, and knows the arguments of those that are named."""
    parser = argparse.ArgumentParser("tjc", description=tjc.__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, doc in COMMANDS.items():
        own = commands.add_parser(name, help=doc, description=doc, allow_abbrev=False)
        if name in names:
            command(name).add_arguments(own)
    return parser
