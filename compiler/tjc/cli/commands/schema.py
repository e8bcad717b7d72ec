"""`tjc schema`."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
lazy import subprocess

import tjc
lazy from tjc.runtime import delimited_writer, failure
lazy from tjc.tools.proposals.from_file import propose_for_file
lazy from tjc.tools.proposals.from_table import describing_module, propose_for_table

_READER_FLAGS = ("separator", "encoding", "skip", "sheet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("path", nargs="?", metavar="FILE", help="CSV or Excel")
    source.add_argument("--table", metavar="NAME", help="or a table, as [SCHEMA.]NAME")
    flag = parser.add_argument_group("for a file").add_argument
    flag("--separator", help=r"default: the one of , ; \t | that fits best")
    flag("--encoding", help="default: utf-8")
    flag("--skip", type=int, metavar="LINES", help="leave out the first lines")
    flag("--sheet", metavar="NAME", help="default: the first")
    flag(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns (default: as it looks)",
    )
    flag = parser.add_argument_group("for a table").add_argument
    flag(
        "--connection", metavar="FILE:NAME", help="a job's tDBConnection: load.tdsl:db"
    )
    flag("--context", metavar="NAME", help="that job's environment")
    flag("--context_file", metavar="PATH", help="values for that job's context")


def run(flags: argparse.Namespace) -> int:
    if bool(flags.table) != bool(flags.connection):
        raise tjc.UsageError("--table and --connection go together")
    return _for_table(flags) if flags.table else _for_file(flags)


def _for_file(flags: argparse.Namespace) -> int:
    options = {it: vars(flags)[it] for it in _READER_FLAGS if vars(flags)[it]}
    if flags.separator:
        options["separator"] = flags.separator.replace(r"\t", "\t")
    try:
        delimited_writer.check_dialect(
            "", options.get("separator"), flags.encoding or "utf-8"
        )
        proposal = propose_for_file(flags.path, flags.header, options)
    except (failure.JobFailure, failure.BadValue) as error:
        message = str(error).replace('encoding="cp1252"', "--encoding cp1252")
        print(f"error: {message}", file=sys.stderr)
        return 1
    print(proposal, end="")
    if not proposal.is_readable:
        print(f"error: {flags.path}: {proposal.heading[-1]}", file=sys.stderr)
    return int(not proposal.is_readable)


def _for_table(flags: argparse.Namespace) -> int:
    module = describing_module(flags.connection, flags.table)
    given = {it: vars(flags)[it] for it in ("context", "context_file")}
    words = [f"--{name}={value}" for name, value in given.items() if value]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "tjc schema")  # As its messages call it.
        script.write_text(module, encoding="utf-8")
        command = [sys.executable, str(script), *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if not done.returncode:
        catalogue = json.loads(done.stdout.splitlines()[-1])
        print(propose_for_table(flags.table, catalogue), end="")
    return done.returncode
