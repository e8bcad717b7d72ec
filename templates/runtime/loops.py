"""Components that iterate. Each sets its variables, then yields for the body to run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NoReturn

from .actions import set_variables
from .failure import BadValue
from .output_file import WORK_SUFFIX
from .run import JobRun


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


def each_file(
    run: JobRun, directory: str, masks: Sequence[str] = ("*",), recursive: bool = False
) -> Iterator[None]:
    def refuse(error: OSError) -> NoReturn:
        raise error

    component, paths = run.component, []
    for folder, subfolders, names in os.walk(directory, onerror=refuse):
        if not recursive:
            subfolders.clear()
        for name in names:
            wanted = any(fnmatchcase(name, mask) for mask in masks)
            if wanted and not name.endswith(WORK_SUFFIX):
                paths.append(os.path.join(folder, name))
    set_variables(run, component, NB_FILE=0)
    for number, path in enumerate(sorted(paths), 1):
        run.check_stop()
        set_variables(
            run,
            component,
            CURRENT_FILE=os.path.basename(path),
            CURRENT_FILEPATH=os.path.abspath(path),
            CURRENT_FILEDIRECTORY=os.path.dirname(path),
            CURRENT_FILEEXTENSION=os.path.splitext(path)[1][1:],
            NB_FILE=number,
        )
        yield
