"""tFileArchive."""

from __future__ import annotations

import gzip
import os
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from .actions import set_variables
from .failure import JobFailure
from .file_copies import regular_file_status
from .file_placing import check_path_given, file_chunks, lone_output, may_write_to
from .file_search import selected_paths
from .run import JobRun

ARCHIVE_ENDINGS = {
    ".zip": "zip",
    ".tar": "tar",
    ".tar.gz": "tar.gz",
    ".tgz": "tar.gz",
    ".gz": "gzip",
}


def archive_format(name: str) -> str:
    for ending, kind in ARCHIVE_ENDINGS.items():
        if name.lower().endswith(ending):
            return kind
    endings = ", ".join(ARCHIVE_ENDINGS)
    raise JobFailure(f"{name!r} ends in none of {endings}; give its `format`")


def pack_archive(
    run: JobRun,
    source: str,
    archive: str,
    format: str | None = None,
    masks: Sequence[str] = ("*",),
    exclude: Sequence[str] = (),
    recursive: bool = True,
    level: int = 6,
    if_exists: str = "replace",
) -> None:
    check_path_given(source=source, archive=archive)
    kind, itself = format or archive_format(archive), os.path.realpath(archive)
    if not 0 <= level <= 9:
        raise JobFailure(f"the level {level} is not from 0 to 9")
    if os.path.realpath(source) == itself:
        raise JobFailure(f"{archive} would replace its own source")
    if os.path.isdir(source) and kind != "gzip":
        whole = recursive and list(masks) == ["*"] and not exclude
        found = selected_paths(
            source, masks, recursive, "both" if whole else "files", exclude
        )
        names = {
            path: os.path.relpath(path, source)
            for path in found
            if os.path.realpath(path) != itself
        }
    else:
        regular_file_status(source)
        names = {source: os.path.basename(source)}
    if not may_write_to(archive, if_exists):
        names = {}
    else:
        with lone_output(run, archive) as output:
            members = packable_members(run, names)
            if kind == "zip":
                write_zip(output.stream, members, level)
            elif kind == "tar":
                write_tar(output.stream, members)
            else:
                inner_name = names[source] if kind == "gzip" else ""
                with gzip.GzipFile(inner_name, "wb", level, output.stream) as packed:
                    if kind == "tar.gz":
                        write_tar(packed, members)
                    else:
                        with open(source, "rb") as file:
                            packed.writelines(file_chunks(run, file))
    set_variables(
        run,
        run.component,
        ARCHIVE_FILEPATH=os.path.abspath(archive),
        ARCHIVE_FILENAME=os.path.basename(archive),
        NB_FILE=sum(map(os.path.isfile, names)),
    )


def packable_members(run: JobRun, names: dict[str, str]) -> Iterator[tuple[str, str]]:
    for path, name in names.items():
        run.check_stop()
        if not os.path.isdir(path):
            regular_file_status(path)
        elif os.path.islink(path):
            run.log(
                "warn", f"{path} links to a folder; it is packed empty", run.component
            )
        yield path, name


def write_zip(
    stream: IO[bytes], members: Iterable[tuple[str, str]], level: int
) -> None:
    with zipfile.ZipFile(
        stream, "w", zipfile.ZIP_DEFLATED, compresslevel=level, strict_timestamps=False
    ) as packed:
        for path, name in members:
            packed.write(path, name)


def write_tar(stream: Any, members: Iterable[tuple[str, str]]) -> None:
    with tarfile.open(fileobj=stream, mode="w|", dereference=True) as packed:
        for path, name in members:
            packed.add(path, name, recursive=False)
