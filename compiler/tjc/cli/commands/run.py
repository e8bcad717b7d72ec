"""`tjc run`."""

import argparse
import linecache
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from types import ModuleType

import tjc
from tjc.cli.shared import add_job, add_source, show

_HELP = ("-h", "--help")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser, "FILE")
    add_job(parser)


def run(flags: argparse.Namespace) -> Callable[[], None]:
    """Gives what runs the job, whose errors are no longer the command's."""
    compiled = tjc.compile(flags.path, engine=flags.engine)
    show(compiled.diagnostics)
    name = compiled.choose(flags.job)
    return partial(_become, name, compiled.modules[name], flags.job_flags)


def split_words(words: list[str]) -> tuple[list[str], list[str]]:
    """The words that `tjc run` reads itself, and those that it leaves to the job."""
    own: list[str] = []
    job_flags: list[str] = []
    path, rest = None, iter(words[1:])
    for word in rest:
        flag, has_value, _ = word.partition("=")
        if word == "--":
            job_flags += rest
        elif word.startswith("-"):
            takes_value = not has_value and flag not in (*_HELP, "--watch")
            taker = own if flag in ("--job", "--engine") else job_flags
            taker += [word, *islice(rest, takes_value)]
        elif path is None:
            path = word
        else:
            job_flags.append(word)
    if path is None:
        return ["run", *own, *(it for it in job_flags if it in _HELP)], []
    return ["run", path, *own], job_flags


def _become(name: str, text: str, arguments: list[str]) -> None:
    """Run a module as this process's script, so that signals and streams are its own."""
    path = f"{name}.py"
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    module = sys.modules["__main__"] = ModuleType("__main__")
    sys.argv = [path, *arguments]
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))  # noqa: S102
