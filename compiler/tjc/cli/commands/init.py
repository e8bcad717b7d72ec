"""`tjc init`."""

import argparse
import os
import shlex
from pathlib import Path

import tjc
from tjc.tools.starter import FILES, OPTIONAL_FILES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="FOLDER", help="default: this one"
    )


def run(flags: argparse.Namespace) -> int:
    folder = Path(flags.folder)
    for path in (folder / name for name in FILES):
        blocking = [it for it in path.parents if it.exists() and not it.is_dir()]
        if blocking or os.path.lexists(path):
            taken = [*blocking, path][0]
            raise tjc.UsageError(f"{taken} exists; nothing is written")
    for name, text in (FILES | OPTIONAL_FILES).items():
        path = folder / name
        if not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
            print(path)
    change = f"cd {shlex.quote(flags.folder)}; " * (folder != Path())
    print(f"Next: {change}tjc run jobs/sales.tdsl; tjc test .")
    return 0
