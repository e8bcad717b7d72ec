"""`tjc compile`."""

import argparse
import gc
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import tjc
from tjc.cli.formats import Finding, report
from tjc.cli.shared import add_format, add_output, add_source, diff, guarded
from tjc.outputs import module_on_disk, module_path, source_named_in, write_modules
lazy from tjc.emit.quoting import docstring_line
lazy from tjc.stages import check_engine
lazy from tjc.tools.incremental import Compiler, Outcome

WATCH_SECONDS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_output(parser)
    add_format(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check",
        action="store_true",
        help="write nothing; exit with 1 if a module differs, is missing or is left over",
    )
    mode.add_argument(
        "--watch",
        action="store_true",
        help="compile again on each change, until Ctrl-C",
    )


def run(flags: argparse.Namespace) -> int:
    start = partial(Compiler, Path(flags.path), flags.engine, Path(flags.output))
    if not flags.watch or not Path(flags.path).exists():
        return _compile(start(), flags)
    check_engine(flags.engine)
    with suppress(KeyboardInterrupt):
        while True:
            compiler = start()
            guarded(partial(_compile, compiler, flags))
            sys.stdout.flush()
            print(f"{time.strftime('%X')} watching {flags.path}", file=sys.stderr)
            gc.collect()
            # Polled, as mounts of containers and networks often send no events.
            while not compiler.is_outdated():
                time.sleep(WATCH_SECONDS)
    return 130


def _compile(compiler: Compiler, flags: argparse.Namespace) -> int:
    try:
        outcome = compiler.compile()
    except tjc.CompileError as error:
        return report(flags.format, error.diagnostics)
    folder, is_text = compiler.folder, flags.format == "text"
    findings = list(_differences(outcome, folder, is_text)) if flags.check else []
    for path in _left_over(compiler, outcome):
        message = f"{path} is left over: {flags.path} has no such job"

        findings.append(
            Finding("error" if flags.check else "warning", path, message, "delete it")
        )
    status = report(flags.format, outcome.diagnostics, findings)
    if not flags.check:
        write_modules(folder, outcome.compiled)
        for name in (
            (outcome.compiled if flags.watch else outcome.names) if is_text else ()
        ):
            print(module_path(folder, name))
        if is_text and not outcome.names:
            print(f"{flags.path} defines no job")
    return status


def _differences(outcome: Outcome, folder: Path, shows: bool) -> Iterator[Finding]:
    for name, new in outcome.compiled.items():
        path = module_path(folder, name)
        old = module_on_disk(path)
        if old is None:
            yield Finding("error", path, f"{path} is missing", "run tjc compile")
        elif old != new:
            if shows:
                print(diff(old, new, str(path), f"{path} (compiled)"), end="")
            message = f"{path} differs from its source"
            yield Finding("error", path, message, "run tjc compile")


def _left_over(compiler: Compiler, outcome: Outcome) -> Iterator[Path]:
    """A single file answers only for the modules that name it."""
    own = docstring_line(compiler.path.resolve().name)
    current = {module_path(compiler.folder, name) for name in outcome.names}
    for path in sorted(set(compiler.folder.glob("*.py")) - current):
        source = source_named_in(module_on_disk(path) or "")
        if source and (compiler.path.is_dir() or source == own):
            yield path
