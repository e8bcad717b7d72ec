"""Trying a flow again, and giving it only so long."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .actions import pause
from .failure import JobFailure, explain
from .run import JobRun
from .shared_state import REMOVED, apply_state, changes_since, state_of
from .stopping import StopRequest


class Retries:
    """Iterating gives each attempt, whose `with` block may fail if another can follow."""

    def __init__(self, run: JobRun, retries: int, retry_wait: float = 1.0) -> None:
        self.run, self.left, self.wait = run, retries, retry_wait

    def __iter__(self) -> Iterator[Retries]:
        run = self.run
        before, rows = state_of(run), len(run.buffer)
        self.failed = False
        yield self
        while self.failed:
            pause(run, self.wait)
            self.left, self.wait, self.failed = self.left - 1, self.wait * 2, False
            apply_state(
                run, {it: before.get(it, REMOVED) for it in changes_since(before, run)}
            )
            before = state_of(run)
            del run.buffer[rows:]
            yield self

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> bool:
        if isinstance(error, Exception) and self.left > 0:
            self.failed, component = True, getattr(error, "component", "")
            message = f"{explain(error, self.run.at)}; trying again in {self.wait:g} s"
            self.run.log("warn", message, component or self.run.component)
        return self.failed


@contextmanager
def time_limit(run: JobRun, component: str, seconds: float) -> Iterator[None]:
    """Stop the block as a signal would, and fail."""
    cause = KeyboardInterrupt(int(signal.SIGALRM))
    outer, run.stop = run.stop, StopRequest(run.stop)
    stop, main = run.stop, threading.main_thread()
    is_main = threading.current_thread() is main

    def expire() -> None:
        stop.cause = cause
        if is_main:
            signal.pthread_kill(main.ident or 0, signal.SIGALRM)
        else:
            stop.send(cause)

    def interrupt(number: int, frame: Any) -> None:
        if not hasattr(stop, "cause"):
            if callable(earlier):  # The time of an outer block is up.
                earlier(number, frame)
        elif is_publishing(frame):
            start_timer(0.05)
        else:
            raise cause

    def start_timer(delay: float) -> None:
        timers.append(threading.Timer(delay, expire))
        timers[-1].start()

    timers: list[threading.Timer] = []
    earlier = signal.signal(signal.SIGALRM, interrupt) if is_main else None
    try:
        start_timer(seconds)
        yield
    except KeyboardInterrupt as error:
        if getattr(stop, "cause", None) is not cause or error.args != cause.args:
            raise
        raise JobFailure(f"timed out after {seconds:g} s", component) from None
    finally:
        run.stop = outer
        while timers:
            with suppress(KeyboardInterrupt):  # Too late: the work is done.
                timers[-1].cancel()
                timers[-1].join()
                timers.pop()
        if is_main:
            signal.signal(signal.SIGALRM, earlier)


def is_publishing(frame: Any) -> bool:
    """A flow that has begun to publish its files finishes, or a retry would repeat it."""
    while frame and frame.f_code.co_name != "publish_flow":
        frame = frame.f_back
    return frame is not None
