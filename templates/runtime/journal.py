"""One job's view of a checkpoint.

Each piece of work has a key, made of the pieces around it and of how often it has run
there. Its record holds the changes that it made to the job's state.
"""

from __future__ import annotations

import hashlib
import json
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .journal_file import (
    JournalFile,
    as_json,
    described_append,
    described_replacement,
    from_json,
)
from .output_file import publish_files
from .run import JobRun, secret_names
from .shared_state import JobState, changes_since

WORKER_JOURNALS: dict[int, JournalFile] = {}


class Journal:
    """One job's view of the checkpoint, from the piece of work at `key`."""

    def __init__(self, run: JobRun, file: JournalFile, key: str) -> None:
        self.run, self.file, self.key = run, file, key
        self.seen: Counter[str] = Counter()
        self.before: JobState = {}
        self.rows_before, self.is_recorded = 0, False
        self.replays = False  # Whether it runs again, though finished, on resuming.
        self.outer: Journal | None = None
        # The open transactions that hold its writes, and its state until they commit.
        self.awaited: set[object] = set()
        self.withheld: dict[str, Any] = {}

    def inner(self, name: str, run: JobRun | None = None) -> Journal:
        self.seen[name] += 1
        inner = Journal(
            run or self.run, self.file, f"{self.key}/{name}#{self.seen[name]}"
        )
        inner.outer = self
        return inner

    def earlier(self) -> dict[str, Any]:
        return self.file.records.get(self.key, {})

    def await_commit(self, transaction: object) -> Callable[[str], None]:
        """This work, and that around it, is done again unless the transaction is settled."""
        waiting: list[Journal] = []
        journal: Journal | None = self
        while journal and transaction not in journal.awaited:
            journal.awaited.add(transaction)
            waiting.append(journal)
            journal = journal.outer

        def settle(how: str) -> None:
            for it in waiting if how != "failed" else ():
                it.awaited.discard(transaction)
                if it.withheld and not it.awaited:
                    it.file.add(it.key, **it.withheld, uncommitted=False)

        return settle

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
        self.withheld = {"state": state}
        return {
            "state": None if self.awaited else state,
            "uncommitted": bool(self.awaited),
            "sequences": {k: repr(v) for k, v in list(run.sequences.items())},
        }

    def publish(self, files: list[Any], commits: list[Callable[[], None]]) -> None:
        """The record of a flow and its files stand or fall together."""

        def prepared() -> None:
            self.file.add(
                self.key,
                publishing=True,
                done=False,
                committed=True,
                appends=[
                    described_append(it) for it in files if it.appends and it.leads
                ],
                replacements=[
                    described_replacement(it) for it in files if not it.appends
                ],
                **self.outcome(),
            )

        earlier = self.earlier()
        commits = [] if earlier.get("committed") else commits
        kept = earlier.get("kept", ())
        files = (
            [] if earlier.get("done") else [it for it in files if it.path not in kept]
        )
        if files or commits:
            with signals_held():
                publish_files(files, [*commits, prepared])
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
        is_hidden = child.run.buffer and self.file.hides_rows
        if not (child.run.exit_code or is_hidden or journal.awaited):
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
