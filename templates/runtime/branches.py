"""Parallel branches and iterations, each with a copy of the job's state.

Each runs in a worker process, or on a thread if the state holds something that cannot
be sent there, such as an open connection.
"""

from __future__ import annotations

import contextvars
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

from .failure import JobFailure
from .packed_jobs import pickled, survives_pickling
from .shared_state import (
    DISPUTED,
    JobState,
    apply_state,
    changes_since,
    same_value,
    state_of,
)
from .stopping import NUDGE_SECONDS, StopRequest
from .workers import Worker, pickled_task


def branch_of(job: Any, stop: StopRequest) -> Any:
    """A copy of a job, with a state of its own."""
    branch = type(job)(job.run.contextStr)
    own = {
        "context",
        "globalMap",
        "catchers",
        "interrupt",
        "exit_code",
        "explicit_code",
    }
    run = branch.run
    vars(run).update({k: v for k, v in vars(job.run).items() if k not in own})
    apply_state(run, state_of(job.run))
    run.buffer, run.stop = list(run.buffer), stop
    run.journal = run.journal and run.journal.branch(run)
    return branch


@cache  # A class for each pass would stay in memory until a collection.
def noting_context(plain: type) -> type:
    class NotingContext(plain):  # type: ignore[misc]
        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            self._assigned.add(name)

    return NotingContext


def run_branch(job: Any, method: str, is_remote: bool = True) -> SimpleNamespace:
    """Run one of a job's methods, and give what came of it."""
    run, shared = job.run, job.globalMap
    before, inherited_rows = state_of(run), len(run.buffer)
    # A change inside an object shows only in its pickle, and would stay in this process.
    objects = {
        name: pickled(value)
        for name, value in before.items()
        if is_remote and hasattr(value, "__dict__")
    }
    assigned = vars(job.context)["_assigned"] = set[str]()
    shared.written.clear()
    job.context.__class__ = noting_context(job.context.__class__)
    had_failure = False
    with run, job.arithmetic():
        had_failure = bool(getattr(job, method)())
    wait_for_branches(job)
    if is_remote:  # What it holds open cannot leave this process.
        with run:
            run.cleanup.close()
    after = state_of(run)
    written = [("context", it) for it in assigned] + [
        ("globalMap", it) for it in shared.written
    ]
    written += [it for it in objects if objects[it] != pickled(before[it])]
    writes = {name: after[name] for name in written if name in after}
    writes |= changes_since(before, run)
    rows = run.buffer[inherited_rows:]
    if is_remote:
        writes = {k: v if survives_pickling(v) else DISPUTED for k, v in writes.items()}
        with run:
            if not survives_pickling(rows):
                rows = []
                raise JobFailure("an `object` in its rows cannot leave its process")
    return outcome_of(run, writes, rows, had_failure)


def outcome_of(
    run: Any, writes: JobState, rows: list[Any], had_failure: bool
) -> SimpleNamespace:
    codes = {
        name: getattr(run, name)
        for name in ("exit_code", "explicit_code", "last_error")
    }
    return SimpleNamespace(writes=writes, rows=rows, had_failure=had_failure, **codes)


class Fork:
    """Up to `width` branches at work at once. What they wrote is merged by `wait`."""

    is_loop = True

    def __init__(self, job: Any, width: int, die_on_error: bool = True) -> None:
        if width < 1:
            raise JobFailure(f"cannot run {width} iterations at once")
        self.job, self.component = job, job.run.component
        self.width, self.die_on_error = width, die_on_error
        self.earlier_interrupt = job.run.interrupt  # tPostjob's branches outlive it.
        self.stop = StopRequest(job.run.stop)
        self.done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.threads: dict[int, tuple[threading.Thread, threading.Event]] = {}
        self.idle: list[Worker] = []
        self.started = 0
        self.merged: JobState = {}
        self.unapplied: set[tuple[str, str]] = set()
        self.rows: dict[int, list[Any]] = {}
        self.failed: dict[int, SimpleNamespace] = {}
        self.had_failure = False  # Also one that a branch recovered from.

    def __enter__(self) -> Fork:  # noqa: PYI034
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.halt(error)
        else:
            self.wait(raises=error is None)

    def start(self, process: Callable[[], object]) -> None:
        """Run a method of the job, on the job's state as it is now."""
        while self.is_loop and (
            len(self.threads) >= self.width or not self.done.empty()
        ):
            self.collect()
        self.job.run.check_stop()
        if self.failed and self.is_loop:
            self.wait()
        number, self.started = self.started, self.started + 1
        branch, method = branch_of(self.job, self.stop), process.__name__
        task = self.job.forks_processes and pickled_task(run_branch, branch, method)
        ended = threading.Event()

        def work() -> None:
            outcome = None
            try:
                with branch.run:
                    branch.run.at = self.component
                    outcome = self.remotely(task) if task else None
                    outcome = outcome or run_branch(branch, method, False)
            finally:
                self.done.put(
                    (number, outcome or outcome_of(branch.run, {}, [], False))
                )
                ended.set()

        # As a daemon, it can be abandoned after a signal.
        thread = threading.Thread(
            target=contextvars.Context().run, args=[work], daemon=True
        )
        self.threads[number] = thread, ended
        try:
            thread.start()
        except RuntimeError:  # The system has no more threads to give.
            del self.threads[number]
            raise

    def remotely(self, task: bytes) -> Any:
        try:
            worker = self.idle.pop()
        except IndexError:
            worker = Worker(self.job, self.stop)
        try:
            outcome = worker.do(task)
        except BaseException:
            worker.close(is_busy=True)
            raise
        self.idle.append(worker)
        return outcome

    def collect(self) -> None:
        finished = None
        while not finished:
            # In short waits, as a signal that reaches another thread does not end one.
            with suppress(queue.Empty):
                finished = self.done.get(timeout=NUDGE_SECONDS)
            self.stop.heed()
        number, outcome = finished
        del self.threads[number]
        for name, value in outcome.writes.items():
            if not same_value(self.merged.setdefault(name, value), value):
                self.merged[name] = DISPUTED
            self.unapplied.add(name)
        if outcome.rows:
            self.rows[number] = outcome.rows
        if outcome.exit_code:
            self.failed[number] = outcome
        self.had_failure |= outcome.had_failure
        self.job.run.failures += bool(outcome.had_failure or outcome.exit_code)

    def halt(self, cause: KeyboardInterrupt) -> None:
        """Stop the branches, and let them clean up."""
        self.stop.send(cause)
        self.stop.note_heeded(threading.current_thread())
        while self.threads:
            self.stop.wait_for(*self.threads.popitem()[1])
        self.failed = {}  # What stopped them is the failure.
        self.dismiss_workers()

    def dismiss_workers(self) -> None:
        while self.idle and not self.threads:
            self.idle.pop().close()

    def wait(self, first_only: bool = False, raises: bool = True) -> None:
        run = self.job.run
        try:
            while self.threads:
                self.collect()
                if first_only and not (self.failed and self.die_on_error):
                    break
            self.dismiss_workers()
        except KeyboardInterrupt as cause:
            self.halt(cause)
            raise
        apply_state(run, {name: self.merged[name] for name in self.unapplied})
        run.buffer += [row for number in sorted(self.rows) for row in self.rows[number]]
        failures = [self.failed[number] for number in sorted(self.failed)]
        self.unapplied, self.rows, self.failed = set(), {}, {}
        run.check_stop()
        if failures and self.die_on_error and raises:
            first = min(failures, key=lambda it: not it.explicit_code)
            message = f"a branch failed: {first.last_error}"
            failure = JobFailure(message, self.component, first.explicit_code)
            if self.is_loop:  # Its handlers have run, in the iteration.
                failure.component, failure.reported = "", True
                run.last_error = first.last_error
            raise failure


def run_branches(
    job: Any,
    processes: Sequence[Callable[[], None]],
    wait: str = "all",
    die_on_error: bool = True,
) -> None:
    fork = Fork(job, len(processes) or 1, die_on_error)
    fork.is_loop = False
    job.forks.append(fork)
    try:
        for process in processes:
            fork.start(process)
    except KeyboardInterrupt as cause:
        fork.halt(cause)
        raise
    fork.wait(first_only=wait == "first")
    job.forks[:] = [fork for fork in job.forks if fork.threads]


def wait_for_branches(job: Any) -> None:
    """Let the branches that outlived a `wait="first"` finish, and count failures."""
    while job.forks:
        fork = job.forks.pop(0)
        with job.run:
            if job.run.interrupt and job.run.interrupt is not fork.earlier_interrupt:
                fork.halt(job.run.interrupt)
            else:
                fork.wait()
