"""tParallelize: branches on threads, each with a copy of the job's state."""

from __future__ import annotations

import contextvars
import copy
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from .context import defer
from .failure import JobFailure
from .run import GlobalMap

DISPUTED = object()
GRACE_SECONDS = 2


class StopRequest(threading.Event):
    """How the main thread, which alone gets signals, passes one on."""

    def __init__(self) -> None:
        super().__init__()
        self.heeded_by: set[threading.Thread] = set()

    def send(self, cause: KeyboardInterrupt) -> None:
        self.cause = cause
        self.set()

    def heed(self) -> None:
        if self.is_set():
            self.heeded_by.add(threading.current_thread())
            raise KeyboardInterrupt(*self.cause.args)

    def wait_for(self, thread: threading.Thread) -> None:
        """Users' code cannot be interrupted, and must not hold up tPostjob."""
        while thread.is_alive():
            thread.join(GRACE_SECONDS)
            if thread not in self.heeded_by and is_in_users_code(thread):
                return


def is_in_users_code(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame and frame.f_code.co_name != "run_python":
        frame = frame.f_back
    return frame is not None


def refuse_conflict(name: str, *_: object) -> NoReturn:
    raise JobFailure(f"{name} cannot be read: parallel branches set it differently")


class SharedGlobalMap(GlobalMap):
    """A globalMap that knows which keys were written, and which are in dispute."""

    def __init__(self, *others: SharedGlobalMap) -> None:
        super().__init__(*others)
        self.written: set[str] = set()
        self.disputed: set[str] = set().union(*(other.disputed for other in others))

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        self.written.add(key)
        self.disputed.discard(key)

    def __missing__(self, key: str) -> Any:
        if key in self.disputed:
            refuse_conflict(f"globalMap[{key!r}]")
        return super().__missing__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self or key in self.disputed else default


def own_copy(value: Any) -> Any:
    """Containers are copied, so that branches don't race inside them."""
    if isinstance(value, dict):
        clone = copy.copy(value)  # A Counter or a defaultdict stays one.
        for key, item in value.items():
            clone[key] = own_copy(item)
        return clone
    if type(value) is list:
        return [own_copy(item) for item in value]
    is_mutable = isinstance(value, (list, set, deque, bytearray))
    return copy.copy(value) if is_mutable else value


def same_value(first: Any, second: Any) -> bool:
    return first is second or (
        type(first) is type(second) and (first == second) is True
    )


class Branch:
    def __init__(self, job: Any, stop: StopRequest) -> None:
        self.job = branch = copy.copy(job)
        self.context_written: set[str] = set()
        note_write = self.context_written.add

        class BranchContext(type(job.context)):  # type: ignore[misc]
            def __setattr__(self, name: str, value: Any) -> None:
                super().__setattr__(name, value)
                note_write(name)

        self.old_context = own_copy(vars(job.context))
        self.old_globals = own_copy(dict(job.globalMap))
        branch.context = object.__new__(BranchContext)
        vars(branch.context).update(own_copy(self.old_context))
        branch.globalMap = SharedGlobalMap(job.globalMap)
        dict.update(branch.globalMap, own_copy(self.old_globals))
        branch.run = run = copy.copy(job.run)
        run.context, run.globalMap = branch.context, branch.globalMap
        run.buffer, self.inherited_rows = list(run.buffer), len(run.buffer)
        run.exit_code = run.explicit_code = 0
        run.interrupt, run.stop, branch.forks = None, stop, []

    def work(self, process: Callable[[Any], None], done: queue.Queue[Branch]) -> None:
        try:
            with self.job.run:
                process(self.job)
            wait_for_branches(self.job)
        finally:
            done.put(self)

    def writes(self) -> dict[tuple[str, str], Any]:
        """What this branch set, by ("context" or "globalMap", name)."""
        context, shared = vars(self.job.context), self.job.globalMap
        found = {
            (space, name): value
            for space, new, old, written in (
                ("context", context, self.old_context, self.context_written),
                ("globalMap", shared, self.old_globals, shared.written),
            )
            for name, value in new.items()
            if name != "_deferred"
            and (name in written or name not in old or not same_value(old[name], value))
        }
        # Disputes among this branch's own branches carry over to its parent.
        lost = [("globalMap", key) for key in shared.disputed & shared.written]
        lost += [("context", name) for name in self.context_written - context.keys()]
        return {**found, **dict.fromkeys(lost, DISPUTED)}


class Fork:
    """The running branches of one tParallelize."""

    def __init__(self, job: Any, branches: int, die_on_error: bool) -> None:
        self.job, self.component = job, job.run.component
        self.die_on_error = die_on_error
        self.earlier_interrupt = job.run.interrupt  # tPostjob's branches outlive it.
        self.stop = job.run.stop or StopRequest()
        self.done: queue.Queue[Branch] = queue.Queue()
        self.running = [Branch(job, self.stop) for _ in range(branches)]
        self.merged: dict[tuple[str, str], Any] = {}
        self.threads: list[threading.Thread] = []

    def start(self, processes: Sequence[Callable[[Any], None]]) -> None:
        for branch, process in zip(self.running, processes):
            # A thread would otherwise start without the job's decimal settings.
            work = (branch.work, process, self.done)
            inherit = contextvars.copy_context().run
            # As a daemon, it can be abandoned after a signal.
            thread = threading.Thread(target=inherit, args=work, daemon=True)
            thread.start()
            self.threads.append(thread)

    def halt(self, cause: KeyboardInterrupt) -> None:
        """Stop the branches, and let them clean up."""
        self.stop.send(cause)
        self.running = []
        while self.threads:
            self.stop.wait_for(self.threads.pop())

    def next_finished(self) -> Branch:
        while True:
            with suppress(queue.Empty):
                return self.done.get(timeout=0.1)
            self.job.run.check_stop()

    def wait(self, first_only: bool = False) -> None:
        finished: list[Branch] = []
        try:
            while len(finished) < len(self.running):
                finished.append(self.next_finished())
                failed = any(branch.job.run.exit_code for branch in finished)
                if first_only and not (failed and self.die_on_error):
                    break
        except KeyboardInterrupt as cause:
            self.halt(cause)
            raise
        finished.sort(key=self.running.index)
        self.running = [branch for branch in self.running if branch not in finished]
        for branch in finished:
            self.merge(branch)
        self.job.run.check_stop()
        failures = [branch.job.run for branch in finished if branch.job.run.exit_code]
        if failures and self.die_on_error:
            run = min(failures, key=lambda run: not run.explicit_code)
            message = f"a branch failed: {run.last_error}"
            raise JobFailure(message, self.component, run.explicit_code)

    def merge(self, branch: Branch) -> None:
        job = self.job
        job.run.buffer += branch.job.run.buffer[branch.inherited_rows :]
        for (space, name), value in branch.writes().items():
            if not same_value(self.merged.setdefault((space, name), value), value):
                value = self.merged[space, name] = DISPUTED
            if space == "globalMap":
                job.globalMap[name] = value
                if value is DISPUTED:
                    del job.globalMap[name]
                    job.globalMap.disputed.add(name)
            else:
                setattr(job.context, name, value)
                if value is DISPUTED:
                    refuse = partial(refuse_conflict, f"context.{name}")
                    defer(job.context, name, refuse)


def run_branches(
    job: Any,
    processes: Sequence[Callable[[Any], None]],
    wait: str = "all",
    die_on_error: bool = True,
) -> None:
    fork = Fork(job, len(processes), die_on_error)
    job.forks.append(fork)
    fork.start(processes)
    fork.wait(first_only=wait == "first")
    job.forks[:] = [fork for fork in job.forks if fork.running]


def wait_for_branches(job: Any) -> None:
    """Let the branches that outlived a `wait="first"` finish, and count failures."""
    while job.forks:
        fork = job.forks.pop(0)
        with job.run:
            if job.run.interrupt and job.run.interrupt is not fork.earlier_interrupt:
                fork.halt(job.run.interrupt)
            else:
                fork.wait()
