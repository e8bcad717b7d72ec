"""Components that iterate. Each sets its variables, then yields for the body to run."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from .actions import pause, set_variables
from .failure import BadValue
from .output_file import WORK_SUFFIX
from .run import JobRun

PATH_VARIABLES: dict[str, Callable[[str], str]] = {
    "CURRENT_FILE": os.path.basename,
    "CURRENT_FILEPATH": os.path.abspath,
    "CURRENT_FILEDIRECTORY": os.path.dirname,
    "CURRENT_FILEEXTENSION": lambda path: os.path.splitext(path)[1][1:],
}


def each_value(run: JobRun, values: Iterable[Any]) -> Iterator[None]:
    component = run.component
    for number, value in enumerate(values, 1):
        run.check_stop()
        set_variables(run, component, CURRENT_VALUE=value, CURRENT_ITERATION=number)
        yield


def each_number(run: JobRun, start: int, stop: int, step: int = 1) -> Iterator[None]:
    if not step:
        raise BadValue("the step is 0")
    return each_value(run, range(start, stop + (1 if step > 0 else -1), step))


def each_while(
    run: JobRun,
    condition: Callable[[], bool | None],
    start: int = 1,
    stop: int | None = None,
    step: int = 1,
) -> Iterator[None]:
    """The condition sees the variables of the pass that it decides on."""
    component = run.component
    if not step:
        raise BadValue("the step is 0")
    for number, value in enumerate(count(start, step), 1):
        run.at = component
        run.check_stop()
        set_variables(run, component, CURRENT_VALUE=value, CURRENT_ITERATION=number)
        if (stop is not None and (value - stop) * step > 0) or not condition():
            set_variables(
                run, component, CURRENT_VALUE=value - step, CURRENT_ITERATION=number - 1
            )
            return
        yield


def each_pass(run: JobRun, seconds: float) -> Iterator[None]:
    component = run.component
    run.check_stop()
    for number in count(1):
        set_variables(run, component, CURRENT_ITERATION=number)
        yield
        run.at = component
        pause(run, seconds)


def matching_paths(
    directory: str, masks: Sequence[str] = ("*",), recursive: bool = False
) -> list[str]:
    def refuse(error: OSError) -> None:
        # A subfolder may go between being listed and being entered.
        if error.filename == directory or not isinstance(error, FileNotFoundError):
            raise error

    paths = []
    for folder, subfolders, names in os.walk(directory, onerror=refuse):
        if not recursive:
            subfolders.clear()
        wanted = {name for mask in masks for name in fnmatch.filter(names, mask)}
        prefix = os.path.join(folder, "")
        paths += [prefix + it for it in wanted if not it.endswith(WORK_SUFFIX)]
    return sorted(paths)


def each_file(
    run: JobRun, directory: str, find: Any = matching_paths, **options: Any
) -> Iterator[None]:
    component, paths = run.component, find(directory, **options)
    set_variables(run, component, NB_FILE=0)
    for number, path in enumerate(paths, 1):
        announce_file(run, component, path, number)
        yield


def announce_file(run: JobRun, component: str, path: str, number: int) -> None:
    run.check_stop()
    parts = {name: part_of(path) for name, part_of in PATH_VARIABLES.items()}
    set_variables(run, component, **parts, NB_FILE=number)
