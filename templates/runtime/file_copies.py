"""tFileCopy. A move removes a source only once its copy is on disk."""

from __future__ import annotations

import errno
import os
import stat

from .actions import set_variables
from .failure import JobFailure
from .file_placing import (
    StagedFolder,
    check_path_given,
    file_chunks,
    lies_within,
    lone_output,
    may_write_to,
)
from .file_removal import check_removable
from .file_search import folder_entries
from .output_file import sync_folder
from .run import JobRun


def regular_file_status(path: str) -> os.stat_result:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
        raise JobFailure(f"{path} is {what}, not a file")
    return status


def copy_one_file(
    run: JobRun,
    file: str,
    destination: str,
    rename: str | None = None,
    move: bool = False,
    if_exists: str = "replace",
    keep_times: bool = True,
) -> None:
    name = os.path.basename(file) if rename is None else rename
    check_path_given(file=file, destination=destination)
    status, target = regular_file_status(file), os.path.join(destination, name)
    if name.strip() in ("", ".", "..") or os.sep in name:
        raise JobFailure(f"`rename` takes a file's name, which {name!r} is not")
    is_itself = os.path.exists(target) and os.path.samefile(file, target)
    is_due = not is_itself and may_write_to(target, if_exists)
    if is_due and not (move and keep_times and moved_at_once(file, target)):
        write_copy(run, file, status, target, keep_times)
        if move:
            os.remove(file)
    set_variables(
        run,
        run.component,
        DESTINATION_FILENAME=name,
        DESTINATION_FILEPATH=target,
        DESTINATION_DIRECTORY=destination,
        SOURCE_DIRECTORY=os.path.dirname(file) or ".",
    )


def moved_at_once(source: str, target: str) -> bool:
    """A link might lead nowhere from its new place, and a target has its permissions."""
    if os.path.islink(source) or os.path.lexists(target):
        return False
    os.makedirs(os.path.dirname(os.path.abspath(target)), exist_ok=True)
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
        raise
    sync_folder(os.path.abspath(target))
    return True


def write_copy(
    run: JobRun, file: str, status: os.stat_result, target: str, keep_times: bool
) -> None:
    is_new = not os.path.exists(target)
    with open(file, "rb") as source, lone_output(run, target) as output:
        if is_new:
            os.fchmod(output.stream.fileno(), status.st_mode & 0o777)
        for chunk in file_chunks(run, source):
            output.write(chunk)
        if keep_times and not output.direct:
            output.attempt(output.stream.flush)
            os.utime(output.work_path, ns=(status.st_atime_ns, status.st_mtime_ns))


def copy_folder(
    run: JobRun,
    directory: str,
    destination: str,
    move: bool = False,
    if_exists: str = "replace",
    keep_times: bool = True,
) -> None:
    check_path_given(directory=directory, destination=destination)
    source, target = os.path.realpath(directory), os.path.realpath(destination)
    if not stat.S_ISDIR(os.stat(directory).st_mode):
        raise JobFailure(f"{directory} is not a folder; name it with `file`")
    if source != target:
        if lies_within(target, source):
            raise JobFailure(f"{destination} is inside {directory}")
        if move:
            check_removable(directory.rstrip(os.sep) or os.sep)
        if not (move and keep_times and moved_at_once(source, target)):
            entries = list(folder_entries(source))
            with StagedFolder(target, if_exists, os.stat(source).st_mode) as staged:
                copied = [
                    it.path
                    for it in entries
                    if stage_copy(run, it, source, staged, keep_times)
                ]
            if move:
                remove_copied([source, *copied])
    set_variables(
        run,
        run.component,
        DESTINATION_FILENAME=os.path.basename(target),
        DESTINATION_FILEPATH=destination,
        DESTINATION_DIRECTORY=destination,
        SOURCE_DIRECTORY=directory,
    )


def stage_copy(
    run: JobRun,
    entry: os.DirEntry[str],
    source: str,
    staged: StagedFolder,
    keep_times: bool,
) -> bool:
    """False if it is skipped."""
    name = os.path.relpath(entry.path, source)
    is_folder = entry.is_dir(follow_symlinks=False)
    path = staged.resolved(name) if is_folder else staged.final_path(name)
    if lies_within(path, source):
        raise JobFailure(f"the copy of {entry.path} would be inside {source}")
    if is_folder:
        staged.plan_folder(path, entry.stat().st_mode)
    elif not staged.admit(path):
        return False
    elif entry.is_symlink():
        os.symlink(os.readlink(entry), staged.files[path])
    else:
        status = regular_file_status(entry.path)
        with open(entry, "rb") as file:
            modified = status.st_mtime_ns if keep_times else None
            staged.fill(path, file_chunks(run, file), status.st_mode, modified)
    return True


def remove_copied(paths: list[str]) -> None:
    """What was skipped, or has arrived since, stays, and so do the folders around it."""
    for path in reversed(paths):
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
        if not is_folder:
            os.remove(path)
        elif not os.listdir(path):
            os.rmdir(path)
