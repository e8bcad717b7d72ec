"""A resumed job runs from its start again, and passes over what its journal has."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from .journal import Journal
from .journal_file import (
    from_json,
)
from .run import JobRun, secret_names
from .shared_state import apply_state, state_of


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
    earlier = journal.earlier()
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


def check_again(run: JobRun, name: str) -> None:
    """Work whose result calls for tDie runs again on resuming, or that would for ever."""
    if journal := run.journal:
        journal.file.add(f"{journal.key}/{name}#{journal.seen[name]}", state=None)


def new_attempt(run: JobRun) -> None:
    """A retry resumes the attempt before it, so no finished append is repeated."""
    if run.journal and run.journal.seen:
        run.journal.seen.clear()
        run.journal.file.read()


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
        rf"{component}(\..*|_(CURRENT_[A-Z]+|[A-Z]+_FILE|FILENAME))", re.DOTALL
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


def as_first_seen(
    run: JobRun, passes: Iterator[None], keep_going: bool = False
) -> Iterator[None]:
    """The files that earlier runs waited for, and only then any new ones."""
    if not run.journal:
        yield from passes
        return
    journal, component, seen = run.journal, run.component, set()
    keys = (f"{journal.key}/seen#{number}" for number in count(1))
    path, present = f"{component}_CURRENT_FILEPATH", f"{component}_PRESENT_FILE"
    while record := journal.file.records.get(key := next(keys)):
        variables = from_json(record["variables"])
        seen.add(variables[path])
        apply_state(run, {("globalMap", name): it for name, it in variables.items()})
        yield
    run.at = component
    for _ in passes if keep_going or not seen else ():
        if run.globalMap[present] not in seen:
            if variables := journal.saved(loop_variables(run, component)):
                journal.file.add(key, variables=variables)
                key = next(keys)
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
