"""`tjc completion`."""

import argparse

lazy import shtab

from tjc.cli.commands import COMMANDS
from tjc.cli.main import parser_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(flags: argparse.Namespace) -> int:
    parser = parser_for(list(COMMANDS))
    _complete_paths(parser)
    print(shtab.complete(parser, flags.shell))
    return 0


def _complete_paths(parser: argparse.ArgumentParser) -> None:
    """An argument's metavar tells whether it takes a path."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action.choices.values():
                _complete_paths(each)
        elif action.metavar in ("FOLDER", "DIR"):
            vars(action)["complete"] = shtab.DIRECTORY
        elif action.metavar in ("FILE", "FILE_OR_FOLDER", "PATH"):
            vars(action)["complete"] = shtab.FILE
