"""What the benchmarks share: their flags, their modules and their tables."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import Command

HERE = Path(__file__).parent
TJC = [sys.executable, "-m", "tjc"]


def compile_jobs(source: Path, folder: Path, engine: str = "python") -> None:
    command: Command = [*TJC, "compile", source, "-o", folder, "--engine", engine]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def parsed_flags(description: str | None, repeats: int = 3) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=repeats)
    return parser.parse_args()


@contextmanager
def prepared(
    description: str | None, jobs: str, repeats: int = 3
) -> Iterator[tuple[Path, argparse.Namespace]]:
    """A scratch folder with the modules of these jobs, and the command's flags."""
    flags = parsed_flags(description, repeats)
    with tempfile.TemporaryDirectory() as name:
        compile_jobs(HERE / "jobs" / jobs, Path(name))
        yield Path(name), flags


def job(module: Path, **context: object) -> Command:
    flags = [f"--context_param={name}={value}" for name, value in context.items()]
    return [sys.executable, module, *flags]


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
