"""Finding files and folders by more than a glob."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from .failure import JobFailure
from .output_file import WORK_SUFFIX
from .regex_functions import compiled_regex

PATH_ORDERS: dict[str, Callable[[str], Any]] = {
    "path": str,
    "name": os.path.basename,
    "size": os.path.getsize,
    "modified": lambda path: os.stat(path).st_mtime_ns,
}


def folder_entries(
    directory: str, recursive: bool = True
) -> Iterator[os.DirEntry[str]]:
    """A folder comes before its contents. Links to folders are not entered."""
    pending = [directory]
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except FileNotFoundError:  # A subfolder may go before it is entered.
            if folder == directory:
                raise
            continue
        for entry in entries:
            if not entry.name.endswith(WORK_SUFFIX):
                yield entry
                if recursive and entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)


def mask_test(
    masks: Sequence[str], regex: bool, ignore_case: bool
) -> Callable[[str], bool]:
    texts = [
        compiled_regex(it).pattern if regex else fnmatch.translate(it) for it in masks
    ]
    patterns = [re.compile(it, re.IGNORECASE if ignore_case else 0) for it in texts]
    return lambda name: any(pattern.fullmatch(name) for pattern in patterns)


def selected_paths(
    directory: str,
    masks: Sequence[str] = ("*",),
    recursive: bool = False,
    kind: str = "files",
    exclude: Sequence[str] = (),
    regex: bool = False,
    ignore_case: bool = False,
    order: str = "path",
    descending: bool = False,
    die_on_empty: bool = False,
) -> list[str]:
    takes_all = masks == ("*",)  # The default, which is no regular expression.
    is_wanted = mask_test(masks, regex and not takes_all, ignore_case)
    is_excluded = mask_test(exclude, regex, ignore_case)
    keyed = []
    for entry in folder_entries(directory, recursive):
        is_of_kind = kind in ("both", "directories" if entry.is_dir() else "files")
        if is_of_kind and is_wanted(entry.name) and not is_excluded(entry.name):
            with suppress(FileNotFoundError):
                keyed.append((PATH_ORDERS[order](entry.path), entry.path))
    if die_on_empty and not keyed:
        raise JobFailure(f"nothing in {directory} matches {', '.join(masks)}")
    return [path for _, path in sorted(keyed, reverse=descending)]
