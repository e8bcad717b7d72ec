"""Resuming: a job runs from its start again, and passes over what its journal has.

Each piece of work has a key, made of the pieces around it and of how often it has run
there. Passing over one applies the changes that it made to the job's state.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from .failure import JobFailure
from .journal_file import (
    CHECKPOINT_FORMAT,
    JournalFile,
    as_json,
    described_append,
    described_replacement,
    from_json,
    locked_journal,
)
from .output_file import publish_files
from .run import JobRun, secret_names
from .shared_state import JobState, apply_state, changes_since, state_of

WORKER_JOURNALS: dict[int, JournalFile] = {}


class Journal:
    """One job's view of the checkpoint, from the piece of work at `key`."""

    def __init__(self, run: JobRun, file: JournalFile, key: str) -> None:
        self.run, self.file, self.key = run, file, key
        self.seen: Counter[str] = Counter()
        self.before: JobState = {}
        self.rows_before, self.is_recorded = 0, False
        self.replays = False  # Whether it runs again, though finished, on resuming.

    def inner(self, name: str, run: JobRun | None = None) -> Journal:
        self.seen[name] += 1
        return Journal(
            run or self.run, self.file, f"{self.key}/{name}#{self.seen[name]}"
        )

    def named_by(self, name: str, values: object) -> str:
        """By its values, so that a row is known again if those before it have changed."""
        digest = hashlib.sha256(self.run.masked(repr(values)).encode()).hexdigest()
        return f"{name}:{digest[:16]}"

    def branch(self, run: JobRun) -> Journal:
        return self.inner("branch", run)

    def packed(self) -> tuple[Any, ...]:
        file = self.file
        return (
            worker_journal.__name__,
            self.key,
            file.descriptor,
            file.is_resumed,
            file.hides_rows,
        )

    def saved(self, value: object) -> Any:
        """As JSON, or None if it holds a secret or something that JSON cannot."""
        try:
            found = as_json(value)
        except (TypeError, RecursionError):
            return None
        text = json.dumps(found)
        return found if self.run.masked(text) == text else None

    def outcome(self) -> dict[str, Any]:
        """With no "state", the work runs again on resuming, but publishes nothing."""
        run = self.run
        changes, rows = changes_since(self.before, run), run.buffer[self.rows_before :]
        is_secret = any(("context", name) in changes for name in secret_names(run))
        is_unsaved = self.replays or is_secret or (rows and self.file.hides_rows)
        state = None if is_unsaved else self.saved([changes, rows])
        return {
            "state": state,
            "sequences": {k: repr(v) for k, v in list(run.sequences.items())},
        }

    def publish(self, files: list[Any]) -> None:
        """The record of a flow and its files stand or fall together."""

        def prepared() -> None:
            self.file.add(
                self.key,
                publishing=True,
                done=False,
                appends=[
                    described_append(it) for it in files if it.appends and it.leads
                ],
                replacements=[
                    described_replacement(it) for it in files if not it.appends
                ],
                **self.outcome(),
            )

        earlier = self.file.records.get(self.key, {})
        kept = earlier.get("kept", ())
        files = (
            [] if earlier.get("done") else [it for it in files if it.path not in kept]
        )
        if files:
            with signals_held():
                publish_files(files, prepared)
                self.file.add(self.key, publishing=False, done=True)
            self.is_recorded = True

    def call(self, child: Any, values: object, start: Callable[[Any], object]) -> None:
        name = self.named_by(
            child.run.jobName, values if not child.run.find_secrets else ""
        )
        journal = child.run.journal = self.inner(name, child.run)
        if rows := self.file.records.get(journal.key, {}).get("rows"):
            child.run.buffer = from_json(rows)[0]
            return
        start(child)
        if not child.run.exit_code and not (child.run.buffer and self.file.hides_rows):
            self.file.add(journal.key, rows=journal.saved([child.run.buffer]))


def worker_journal(run: JobRun, key: str, descriptor: int, *settings: bool) -> Journal:
    if descriptor not in WORKER_JOURNALS:
        WORKER_JOURNALS[descriptor] = JournalFile(descriptor, *settings)
    return Journal(run, WORKER_JOURNALS[descriptor], key)


@contextmanager
def signals_held() -> Iterator[None]:
    pending: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    earlier = {
        it: signal.signal(it, lambda number, _: pending.append(number))
        for it in numbers
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if pending:
            signal.raise_signal(pending[0])


@contextmanager
def inside(run: JobRun, journal: Journal | None) -> Iterator[None]:
    outer, run.journal = run.journal, journal
    try:
        yield
    finally:
        run.journal = outer


@contextmanager
def checkpoint(
    run: JobRun, name: str, guard: Any = None, replays: bool = False
) -> Iterator[bool]:
    """Gives whether the block's work is still to be done."""
    if not run.journal:
        yield True
        return
    journal = run.journal.inner(name)
    journal.replays = replays
    earlier = journal.file.records.get(journal.key, {})
    if earlier.get("done") and earlier["state"]:
        changes, rows = from_json(earlier["state"])
        apply_state(run, changes)
        run.buffer += rows
        if earlier.get("had_failure"):
            guard.failed = True
        run.log("info", "done in an earlier run", name)
        yield False
        return
    journal.before, journal.rows_before = state_of(run), len(run.buffer)
    with inside(run, journal):
        yield True
    if guard and guard.failed:
        journal.file.add(journal.key, done=True, had_failure=True, **journal.outcome())
    elif not journal.is_recorded:
        journal.file.add(journal.key, done=True, **journal.outcome())


def iteration(run: JobRun, component: str) -> Any:
    """The block of one pass of a loop."""
    if not run.journal:
        return inside(run, None)
    counters = (
        f"{component}_CURRENT_ITERATION",
        f"{component}_NB_FILE",
        f"{component}_NB_LINE",
    )
    values = [
        it for it in loop_variables(run, component).items() if it[0] not in counters
    ]
    return inside(run, run.journal.inner(run.journal.named_by("pass", sorted(values))))


def loop_variables(run: JobRun, component: str) -> dict[str, Any]:
    own = re.compile(
        rf"{component}(\..*|_(CURRENT_[A-Z]+|NB_FILE|FILENAME))", re.DOTALL
    )
    return {key: value for key, value in run.globalMap.items() if own.fullmatch(key)}


def as_first_listed(run: JobRun, passes: Iterator[None]) -> Iterator[None]:
    """A list of files as the first run found it, though some have been moved since."""
    if not run.journal:
        yield from passes
        return
    journal, component = run.journal, run.component
    key = f"{journal.key}/list"
    listed = journal.file.records.get(key, {}).get("passes")
    if listed is None:
        listed = [loop_variables(run, component) for _ in passes]
        journal.file.add(key, passes=journal.saved(listed))
    else:
        listed = from_json(listed)
    run.globalMap[f"{component}_NB_FILE"] = 0
    for variables in listed:
        run.check_stop()
        apply_state(
            run, {("globalMap", name): value for name, value in variables.items()}
        )
        yield


def restore_defaults(run: JobRun) -> None:
    """A default such as today() keeps the value that the first run gave it."""
    if journal := run.journal:
        key = f"{journal.key}/defaults"
        held, deferred = vars(run.context), vars(run.context).get("_deferred", {})
        names = (deferred.keys() & held.keys()) - {*secret_names(run), *run.overridden}
        if earlier := journal.file.records.get(key):
            held.update(from_json(it) for it in earlier["values"])
        elif names:
            saved = (journal.saved([name, held[name]]) for name in sorted(names))
            journal.file.add(key, values=list(filter(None, saved)))


class Checkpoints:
    """The flags of a resumable job. `source` is a digest of its source files."""

    def __init__(self, source: str, hides_rows: bool = False) -> None:
        self.source, self.hides_rows = source, hides_rows

    def add_flags(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--checkpoint", metavar="DIR", help="record finished work there"
        )
        parser.add_argument("--resume", action="store_true", help="pass over that work")

    def run(self, job: Any, flags: argparse.Namespace) -> None:
        run, descriptor = job.run, None
        with run:
            if flags.resume and not flags.checkpoint:
                raise JobFailure("--resume needs --checkpoint DIR", code=2)
            if flags.checkpoint:
                descriptor = locked_journal(flags.checkpoint)
                run.journal = self.open(run, descriptor, flags)
        if not run.exit_code and (run.journal or not flags.checkpoint):
            job.runJob()
        with run:
            if run.journal and not run.exit_code:
                run.journal.file.add("", finished=True)
        if descriptor is not None:
            os.close(descriptor)

    def open(
        self, run: JobRun, descriptor: int, flags: argparse.Namespace
    ) -> Journal | None:
        """None if there is nothing left to do."""
        given = sorted(run.overridden.difference(secret_names(run)))
        values = run.masked(
            repr([(name, getattr(run.context, name)) for name in given])
        )
        ours = {
            "format": CHECKPOINT_FORMAT,
            "source": self.source,
            "job": run.jobName,
            "environment": run.contextStr,
            "parameters": hashlib.sha256(values.encode()).hexdigest(),
        }
        file = JournalFile(descriptor, True, self.hides_rows)
        theirs, folder = file.records.get(""), flags.checkpoint
        if not (flags.resume and theirs):
            if flags.resume or (theirs and not theirs.get("finished")):
                why = (
                    "holds no run"
                    if flags.resume
                    else "held an unfinished run, now dropped"
                )
                run.log(
                    "warn", f"the checkpoint {folder} {why}; starting from the top", ""
                )
            os.ftruncate(descriptor, 0)
            file = JournalFile(descriptor, False, self.hides_rows)
            file.add("", **ours)
            return Journal(run, file, "")
        for part, value in ours.items():
            if theirs.get(part) != value:
                message = f"the checkpoint {folder} was made with other {part}"
                raise JobFailure(
                    f"{message}; run without --resume to start again", code=2
                )
        if theirs.get("finished"):
            run.log("warn", f"the run in {folder} has finished; nothing was done", "")
            return None
        file.settle_commits()
        restore_sequences(run, file)
        return Journal(run, file, "")


def restore_sequences(run: JobRun, file: JournalFile) -> None:
    """Each goes on from the furthest that finished work had taken it."""
    furthest: dict[str, tuple[int, int]] = {}
    for record in file.records.values():
        for name, text in record.get("sequences", {}).items():
            following, step = [*map(int, re.findall(r"-?\d+", text)), 1][:2]
            is_used = record.get("done") or record.get("kept")
            if is_used and (
                name not in furthest or (following - furthest[name][0]) * step > 0
            ):
                furthest[name] = following, step
    run.sequences.update({name: count(*numbers) for name, numbers in furthest.items()})
