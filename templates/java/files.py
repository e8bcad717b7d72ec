"""Java's files, readers and writers, and its process."""

from __future__ import annotations

import errno
import io
import logging
import os
import re
import shutil
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any


def file_name(*parts: str) -> str:
    """As `new File`, which drops doubled and final slashes."""
    return re.sub(r"/+(?=/)|(?<=[^/])/+$", "", "/".join(parts))


def succeeds(action: Callable[..., object], *names: str) -> bool:
    """A File's methods give False where others throw."""
    try:
        action(*names)
    except OSError:
        return False
    return True


def create_file(name: str) -> bool:
    try:
        Path(name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def delete_file(name: str) -> bool:
    is_folder = os.path.isdir(name) and not os.path.islink(name)
    (os.rmdir if is_folder else os.remove)(name)
    return True


def list_files(folder: str) -> list[str] | None:
    if not os.path.isdir(folder):
        return None
    return [file_name(folder, name) for name in sorted(os.listdir(folder))]


def refuse_existing(name: str) -> None:
    if os.path.lexists(name):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), name)


def copy_file(source: str, target: str, replace: bool = False) -> None:
    if not replace:
        refuse_existing(target)
    shutil.copyfile(source, target)


def move_file(source: str, target: str, replace: bool = False) -> None:
    if not replace or os.path.isdir(target):
        refuse_existing(target)
    shutil.move(source, target)


def write_file(name: str, data: bytes, options: Sequence[str]) -> None:
    """With options, Java makes a file only if told to, and never shortens one."""
    if "CREATE" in options:
        Path(name).touch()
    with open(name, "r+b") as file:
        file.seek(0, os.SEEK_END if "APPEND" in options else os.SEEK_SET)
        file.write(data)


def read_lines(name: str, encoding: str) -> list[str]:
    with open(name, encoding=encoding) as file:
        return [line.removesuffix("\n") for line in file]


def read_line(reader: IO[str]) -> str | None:
    return line.removesuffix("\n") if (line := reader.readline()) else None


def text_reader(stream: Any, encoding: str = "UTF-8") -> IO[str]:
    return io.TextIOWrapper(stream, encoding, "replace")


def text_writer(stream: Any, encoding: str = "UTF-8") -> IO[str]:
    return io.TextIOWrapper(stream, encoding, "replace", newline="")


def file_writer(name: str, append: bool = False) -> IO[str]:
    return text_writer(open(name, "ab" if append else "wb"))


def logger() -> logging.Logger:
    return logging.getLogger("job")


def print_trace(error: BaseException) -> None:
    traceback.print_exception(type(error), error, error.__traceback__)


def end_process(status: int) -> None:
    """Any other status than 0 fails the job with it."""
    if status % 256:
        sys.exit(status % 256)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def normal_name(name: str | None, keep_end: bool = True) -> str | None:
    """As Apache's FilenameUtils.normalize, on Unix."""
    if not name:
        return name
    name = name.replace("\\", "/")
    normal = os.path.normpath(name)
    if os.path.normpath(name.lstrip("/")).split("/")[0] == "..":
        return None
    ends = keep_end and name.endswith(("/", "/.", "/..")) and not normal.endswith("/")
    return "" if normal == "." else normal + "/" * ends


def name_parts(name: str) -> tuple[str, str, str]:
    """The folder with its last slash, the base name and the extension."""
    last = re.split(r"[/\\]", name)[-1]
    base, dot, extension = last.rpartition(".")
    folder = name.removesuffix(last)
    return (folder, base, extension) if dot else (folder, last, "")
