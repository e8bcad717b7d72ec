"""tWaitForFile."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import count
from time import monotonic

from .actions import pause, set_variables
from .failure import BadValue
from .loops import matching_paths
from .run import JobRun

EVENT_VARIABLES = {
    "present": "PRESENT_FILE",
    "created": "CREATED_FILE",
    "modified": "UPDATED_FILE",
    "deleted": "DELETED_FILE",
}


def file_state(path: str) -> tuple[int, ...]:
    """The file's identity, size and time; empty if it is gone."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


class FolderWatch:
    """Compares a folder's files with what they were when last dealt with."""

    def __init__(self, directory: str, masks: Sequence[str], recursive: bool) -> None:
        self.directory, self.masks, self.recursive = directory, masks, recursive
        self.known = self.look()
        self.present: set[str] = set()  # There at the start, and still to be given.
        self.unchanged_since: dict[tuple[str, tuple[int, ...]], float] = {}

    def look(self) -> dict[str, tuple[int, ...]]:
        paths = matching_paths(self.directory, self.masks, self.recursive)
        return {path: state for path in paths if (state := file_state(path))}

    def changes(self, wanted: str, stable_for: float) -> Iterator[tuple[str, str]]:
        """Each path with what happened to it."""
        found, now = self.look(), monotonic()
        self.unchanged_since = {
            entry: self.unchanged_since.get(entry, now) for entry in found.items()
        }
        for path in sorted({*self.known, *found}):
            if path not in found:
                del self.known[path]
                self.present.discard(path)
                if wanted in ("deleted", "any"):
                    yield path, "deleted"
                continue
            state, event = found[path], self.event(path, found[path])
            if event == "present" or (event and wanted in (event, "any")):
                # The work for an earlier file may have taken a while.
                current = file_state(path)
                age = now - self.unchanged_since[path, state] if current == state else 0
                if current and age >= stable_for:
                    self.present.discard(path)
                    self.known[path] = current
                    yield path, event
                    if file_state(path)[:1] != current[:1]:
                        del self.known[path]  # Taken away: the next by its name is new.
            else:
                self.known[path] = state

    def event(self, path: str, state: tuple[int, ...]) -> str:
        if path in self.present:
            return "present"
        if path not in self.known:
            return "created"
        return "" if state == self.known[path] else "modified"


def each_file_event(
    run: JobRun,
    directory: str,
    masks: Sequence[str] = ("*",),
    recursive: bool = False,
    event: str = "created",
    include_present: bool = False,
    interval: float = 5,
    stable_for: float = 0,
    max_rounds: int | None = None,
    timeout: float | None = None,
    keep_going: bool = False,
) -> Iterator[None]:
    component, number = run.component, 0
    if interval <= 0:
        raise BadValue(f"the interval is {interval} seconds, and must be more than 0")
    unset = dict.fromkeys(EVENT_VARIABLES.values())
    set_variables(run, component, NB_FILE=0, CURRENT_ITERATION=0, **unset)
    set_variables(run, component, FILENAME="", CURRENT_FILEPATH="")
    watch = FolderWatch(directory, masks, recursive)
    if include_present:
        watch.present.update(watch.known)
    waiting_since = monotonic()
    for rounds in count(1):
        for path, happened in watch.changes(event, stable_for):
            run.check_stop()
            number, path = number + 1, os.path.abspath(path)
            named = {"FILENAME": os.path.basename(path), "CURRENT_FILEPATH": path}
            values = {**unset, **named, EVENT_VARIABLES[happened]: path}
            set_variables(
                run, component, NB_FILE=number, CURRENT_ITERATION=number, **values
            )
            yield
            if not keep_going:
                return
            run.at, waiting_since = component, monotonic()
        if max_rounds is not None and rounds >= max_rounds:
            return
        left = interval if timeout is None else waiting_since + timeout - monotonic()
        if left <= 0:
            files = f"{', '.join(masks)} in {directory}"
            raise BadValue(f"gave up waiting for {files} after {timeout:g} seconds")
        pause(run, min(interval, left))
