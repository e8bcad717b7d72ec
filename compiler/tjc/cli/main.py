"""The `tjc` command."""

import argparse
import atexit
import gc
import linecache
import sys
from collections.abc import Sequence
from itertools import islice
from types import ModuleType
from typing import TYPE_CHECKING

import tjc

if TYPE_CHECKING:
    from tjc.diagnostics import Diagnostic

_HELP = ("-h", "--help")


def main(argv: Sequence[str] | None = None) -> int:
    parser, words = _parser(), list(sys.argv[1:] if argv is None else argv)
    words, job_flags = _split_run(words) if words[:1] == ["run"] else (words, [])
    flags = parser.parse_args(words)
    usual_threshold = gc.get_threshold()
    # A compiler makes many objects and little garbage, so searches for it are wasted.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    try:
        if flags.command == "import":
            return _import(flags)
        if flags.command == "check":
            return _show(tjc.check(flags.path, engine=flags.engine))
        compiled = tjc.compile(flags.path, engine=flags.engine)
        _show(compiled.diagnostics)
        if flags.command == "compile":
            paths = "\n".join(map(str, compiled.write(flags.output)))
            print(paths or f"{flags.path} defines no job")
            return 0
        name = compiled.choose(flags.job)
    except tjc.CompileError as error:
        return _show(error.diagnostics)
    except tjc.UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"error: {error.filename or 'output'}: {error.strerror}", file=sys.stderr)
        return 1
    finally:
        gc.set_threshold(*usual_threshold)
    _become(name, compiled.modules[name], job_flags)
    return 0


def _split_run(words: list[str]) -> tuple[list[str], list[str]]:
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tjc", description=tjc.__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    compile_, check, run = (
        commands.add_parser(name, help=doc, description=doc, allow_abbrev=False)
        for name, doc in (
            ("compile", "write a Python module for each job"),
            ("check", "report errors and warnings, and write nothing"),
            (
                "run",
                "compile a job and run it; other flags go to the job",
            ),
        )
    )
    for command in (compile_, check):
        command.add_argument("path", metavar="FILE_OR_FOLDER")
    run.add_argument("path", metavar="FILE")
    run.add_argument(
        "--job",
        help="the job to run, as Name or, for an older version, Name_0.1 "
        "(default: the one that no other calls)",
    )
    compile_.add_argument(
        "-o", "--output", default="build", metavar="FOLDER", help="default: build"
    )
    for command in (compile_, check, run):
        command.add_argument(
            "--engine",
            default="python",
            help="python (the default) or polars, for the jobs that name none",
        )
    doc = "turn a Talend workspace, project, exported zip or .item file into .tdsl"
    import_ = commands.add_parser(
        "import", help=doc, description=doc, allow_abbrev=False
    )
    import_.add_argument("path", metavar="PATH")
    import_.add_argument("-o", "--output", required=True, metavar="DIR")
    import_.add_argument("--json", action="store_true", help="print the report as JSON")
    import_.add_argument(
        "--overwrite", action="store_true", help="replace files in DIR that differ"
    )
    return parser


def _import(flags: argparse.Namespace) -> int:
    """Jobs that need work are the usual outcome, and no failure of the command."""
    report = tjc.import_project(flags.path, flags.output, overwrite=flags.overwrite)
    if flags.json:
        print(report.as_json())
    else:
        print(f"{report.summary()}\n\nEach job's to-dos are in {report.path}")
    return 0


def _show(diagnostics: "Sequence[Diagnostic]") -> int:
    for diagnostic in diagnostics:
        print(f"{diagnostic}\n", file=sys.stderr)
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if errors:
        print(f"{errors} error{'s' * (errors > 1)}", file=sys.stderr)
    return int(errors > 0)


def _become(name: str, text: str, arguments: list[str]) -> None:
    """Run a module as this process's script, so that signals and streams are its own."""
    path = f"{name}.py"
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    module = sys.modules["__main__"] = ModuleType("__main__")
    sys.argv = [path, *arguments]
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))  # noqa: S102
