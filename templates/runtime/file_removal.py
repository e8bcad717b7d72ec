"""tFileDelete, and what keeps a wrong path from wiping a folder."""

from __future__ import annotations

import os
import stat

from .actions import set_variables
from .failure import JobFailure
from .file_placing import check_path_given, lies_within
from .run import JobRun


def filled_part(text: str | None) -> str:
    """With an empty variable, f"out/{day}" would name all of `out`."""
    if not text or not text.strip():
        raise JobFailure("a value in the path is empty, so nothing was removed")
    return text


def is_vital_folder(path: str) -> bool:
    real = os.path.realpath(path)
    needed = os.getcwd(), os.path.realpath(os.path.expanduser("~"))
    return real.count(os.sep) < 2 or any(lies_within(it, real) for it in needed)


def check_removable(folder: str) -> None:
    if os.path.basename(folder) in (".", "..") or is_vital_folder(folder):
        raise JobFailure(
            f"{folder!r} is not removed: it is a top-level folder, holds the home or "
            "working folder, or is named by . or .."
        )


def delete_path(
    run: JobRun,
    file: str | None = None,
    directory: str | None = None,
    path: str | None = None,
    missing_ok: bool = False,
) -> None:
    given = file or directory or path or ""
    check_path_given(path=given)
    target = given.rstrip(os.sep) or os.sep  # With the slash, a link would be followed.
    try:
        mode = os.lstat(target).st_mode
    except (FileNotFoundError, NotADirectoryError):
        if not missing_ok:
            raise JobFailure(f"{given} does not exist; see missing_ok=True") from None
        status = "File does not exist or is invalid."
    else:
        if stat.S_ISDIR(mode):
            if file:
                raise JobFailure(f"{given} is a folder; name it with `directory`")
            check_removable(target)
            import shutil

            shutil.rmtree(target)
        elif directory and not stat.S_ISLNK(mode):
            raise JobFailure(f"{given} is not a folder; name it with `file`")
        else:
            os.remove(target)
        status = "Directory deleted." if stat.S_ISDIR(mode) else "File deleted."
    set_variables(run, run.component, DELETE_PATH=given, CURRENT_STATUS=status)
