"""The components that list, move and delete a server's files."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from .actions import set_variables
from .failure import BadValue
from .file_placing import lone_output
from .file_tools import time_columns
from .ftp_sessions import FtpSession, remote_step
from .loops import matching_paths
from .output_file import WORK_SUFFIX
from .run import JobRun
from .services import single_line


def plain_file_name(name: str) -> str:
    """Whether it came from a row or from the server, it stays in its folder."""
    if single_line("a file's name", name) in ("", ".", "..") or "/" in name:
        raise BadValue(f"{name!r} is not the plain name of a file")
    return name


def remote_path(folder: str, name: str) -> str:
    folder = single_line("a folder's name", folder)
    return posixpath.join("" if folder == "." else folder, plain_file_name(name))


def masked_names(names: Iterable[str], masks: Sequence[str]) -> list[str]:
    return sorted(
        name
        for name in names
        if any(fnmatchcase(name, mask) for mask in masks)
        and not name.endswith(WORK_SUFFIX)
        and name not in (".", "..")
    )


def require_named_files(
    found: list[str], masks: Sequence[str], folder: str, missing_ok: bool
) -> None:
    for mask in masks:
        if "/" in mask:
            raise BadValue(f"the mask {mask!r} names a folder, so it matches no file")
        if not missing_ok and not re.search(r"[*?[]", mask) and mask not in found:
            raise BadValue(f"{folder} has no file {mask!r}")


def remote_files(server: Any, folder: str, masks: Sequence[str]) -> list[str]:
    with remote_step(server, f"list {folder}"):
        is_file = server.folder_entries(single_line("a folder's name", folder) or ".")
        paths = {it: remote_path(folder, it) for it in masked_names(is_file, masks)}
        return [it for it in paths if is_file[it] or not server.has_folder(paths[it])]


def chosen_remote_files(
    server: Any, folder: str, masks: Sequence[str], file: str | None, missing_ok: bool
) -> list[str]:
    if file is not None:
        return [file]
    found = remote_files(server, folder, masks)
    require_named_files(found, masks, f"the remote folder {folder}", missing_ok)
    return found


def may_overwrite(
    policy: str, path: str, old_size: int | None, size: int | None
) -> bool:
    if old_size is None or policy == "always":
        return True
    if policy == "error":
        raise BadValue(f'{path} already exists; to replace it, say overwrite="always"')
    return policy == "size_differs" and old_size != size


def check_transferred(path: str, expected: int | None, size: int | None) -> None:
    if None not in (expected, size) and size != expected:
        raise BadValue(f"{path} has {expected} bytes, but {size} arrived")


def count_remote_file(run: JobRun) -> None:
    run.globalMap[f"{run.component}_NB_FILE"] += 1
    run.check_stop()


def each_remote_file(
    run: JobRun,
    session: FtpSession,
    remote_dir: str = ".",
    masks: Sequence[str] = ("*",),
) -> Iterator[None]:
    component = run.component
    with session.in_use(run) as server:
        names = remote_files(server, remote_dir, masks)
    set_variables(run, component, NB_FILE=0)
    for number, name in enumerate(names, 1):
        run.check_stop()
        path = remote_path(remote_dir, name)
        set_variables(
            run, component, CURRENT_FILE=name, CURRENT_FILEPATH=path, NB_FILE=number
        )
        yield


def ftp_get(
    run: JobRun,
    session: FtpSession,
    local_dir: str,
    remote_dir: str = ".",
    masks: Sequence[str] = ("*",),
    file: str | None = None,
    new_name: str | None = None,
    overwrite: str = "always",
    missing_ok: bool = False,
) -> None:
    set_variables(run, run.component, NB_FILE=0)
    with session.in_use(run) as server:
        for name in chosen_remote_files(server, remote_dir, masks, file, missing_ok):
            source = remote_path(remote_dir, name)
            target = os.path.join(local_dir, plain_file_name(new_name or name))
            with remote_step(server, f"get {source}"):
                size = server.file_size(source)
                old_size = os.path.getsize(target) if os.path.exists(target) else None
                if may_overwrite(overwrite, target, old_size, size):
                    download_file(run, server, source, target, size)
                    count_remote_file(run)


def download_file(
    run: JobRun, server: Any, source: str, target: str, size: int | None
) -> None:
    received = 0

    def write(chunk: bytes) -> None:
        nonlocal received
        run.check_stop()
        output.write(chunk)
        received += len(chunk)

    with lone_output(run, target) as output:
        server.download(source, write)
        check_transferred(source, size, received)


def ftp_put(
    run: JobRun,
    session: FtpSession,
    local_dir: str,
    remote_dir: str = ".",
    masks: Sequence[str] = ("*",),
    file: str | None = None,
    new_name: str | None = None,
    overwrite: str = "always",
    create_dir: bool = False,
    atomic: bool = True,
    missing_ok: bool = False,
) -> None:
    set_variables(run, run.component, NB_FILE=0)
    if file is None:
        names = [os.path.basename(it) for it in matching_paths(local_dir, masks, False)]
        require_named_files(names, masks, local_dir, missing_ok)
    else:
        names = [plain_file_name(file)]
    targets = {name: remote_path(remote_dir, new_name or name) for name in names}
    with session.in_use(run) as server:
        if create_dir:
            with remote_step(server, f"make {remote_dir}"):
                make_remote_folders(server, single_line("`remote_dir`", remote_dir))
        for name, target in targets.items():
            source = os.path.join(local_dir, name)
            with remote_step(server, f"put {target}"):
                size = os.path.getsize(source)
                if may_overwrite(overwrite, target, server.file_size(target), size):
                    (upload_whole if atomic else upload_file)(
                        run, server, source, target
                    )
                    count_remote_file(run)


def make_remote_folders(server: Any, folder: str) -> None:
    folder = folder.rstrip("/")
    if folder and not server.has_folder(folder):
        make_remote_folders(server, posixpath.dirname(folder))
        server.make_folder(folder)


def upload_file(run: JobRun, server: Any, source: str, target: str) -> None:
    with open(source, "rb") as stream:
        server.upload(run, stream, target)
        check_transferred(source, stream.tell(), server.file_size(target))


def upload_whole(run: JobRun, server: Any, source: str, target: str) -> None:
    work = remote_work_path(target)
    try:
        upload_file(run, server, source, work)
        move_remote_file(server, work, target)
    except BaseException:
        with suppress(*server.errors):  # The connection may be what failed.
            server.remove_file(work)
        raise


def remote_work_path(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, f".{name[:50]}.{os.urandom(4).hex()}{WORK_SUFFIX}")


def move_remote_file(server: Any, source: str, target: str) -> None:
    exists = server.file_size(target) is not None
    try:
        server.rename_file(source, target, over=exists)
    except server.errors:
        if not exists or server.file_size(source) is None:
            raise
        # Some servers cannot rename over a file. The old one is kept until the end.
        aside = remote_work_path(target)
        server.rename_file(target, aside)
        try:
            server.rename_file(source, target)
        except BaseException:
            server.rename_file(aside, target)
            raise
        server.remove_file(aside)


def ftp_rename(
    run: JobRun,
    session: FtpSession,
    file: str,
    remote_dir: str = ".",
    new_name: str | None = None,
    new_dir: str | None = None,
    overwrite: str = "error",
) -> None:
    source = remote_path(remote_dir, file)
    target = remote_path(new_dir or remote_dir, new_name or file)
    set_variables(run, run.component, NB_FILE=0)
    with session.in_use(run) as server, remote_step(server, f"rename {source}"):
        sizes = server.file_size(target), server.file_size(source)
        if may_overwrite(overwrite, target, *sizes):
            move_remote_file(server, source, target)
            count_remote_file(run)


def ftp_delete(
    run: JobRun,
    session: FtpSession,
    remote_dir: str = ".",
    masks: Sequence[str] = (),
    file: str | None = None,
    missing_ok: bool = False,
) -> None:
    set_variables(run, run.component, NB_FILE=0)
    with session.in_use(run) as server:
        for name in chosen_remote_files(server, remote_dir, masks, file, missing_ok):
            path = remote_path(remote_dir, name)
            with remote_step(server, f"delete {path}"):
                server.remove_file(path)
            count_remote_file(run)


def ftp_exists(
    run: JobRun, session: FtpSession, file: str, remote_dir: str = "."
) -> None:
    path = remote_path(remote_dir, file)
    with session.in_use(run) as server, remote_step(server, f"look for {path}"):
        exists = server.file_size(path) is not None or server.has_folder(path)
    set_variables(run, run.component, EXISTS=exists, FILENAME=file)


def ftp_properties(
    run: JobRun, session: FtpSession, file: str, remote_dir: str = "."
) -> list[tuple[Any, ...]]:
    path = remote_path(remote_dir, file)
    with session.in_use(run) as server, remote_step(server, f"look at {path}"):
        if (size := server.file_size(path)) is None:
            raise BadValue(f"the remote folder {remote_dir} has no file {file!r}")
        return [
            (path, remote_dir, file, size, *time_columns(server.modified_millis(path)))
        ]
