"""Giving a flow or a loop only so long."""

from __future__ import annotations

import signal
import sys
import threading
from typing import Any

from .failure import JobFailure
from .run import JobRun
from .stopping import NUDGE_SECONDS, StopRequest

LONGEST_NUDGE_SECONDS = 0.4


def time_limit(run: JobRun, component: str, seconds: float) -> TimeLimit:
    """Stop the block as a signal would, and fail."""
    return TimeLimit(run, component, seconds)


class TimeLimit:
    def __init__(self, run: JobRun, component: str, seconds: float) -> None:
        self.run, self.seconds = run, min(seconds, threading.TIMEOUT_MAX)
        self.failure = JobFailure(f"timed out after {seconds:g} s", component)
        self.cause = KeyboardInterrupt(int(signal.SIGALRM))
        self.thread = threading.current_thread()
        self.is_main = self.thread is threading.main_thread()
        self.stop, self.finished = StopRequest(run.stop), threading.Event()
        self.has_expired = False

    def __enter__(self) -> None:
        if self.seconds <= 0:
            raise self.failure
        self.block: Any = sys._getframe(1)
        if self.is_main:
            self.earlier = signal.signal(signal.SIGALRM, self.on_alarm)
        self.run.stop = self.stop
        self.watchdog = threading.Thread(target=self.watch, daemon=True)
        self.watchdog.start()

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        outer = self.run.stop = self.stop.outer
        self.finished.set()
        self.watchdog.join()
        self.block = None
        if self.is_main:
            signal.signal(signal.SIGALRM, self.earlier or signal.SIG_DFL)
        if self.thread in self.stop.heeded_by and not (outer and outer.is_set()):
            # Users' code may have swallowed the interruption; that is no success.
            is_ours = error is None or error.args == self.cause.args
            if self.has_expired and is_ours:
                raise self.failure from None

    def watch(self) -> None:
        """Ask the block to stop, and interrupt it until it does."""
        if self.finished.wait(self.seconds):
            return
        self.has_expired = True
        self.stop.send(self.cause)
        pause = NUDGE_SECONDS
        while self.thread not in self.stop.heeded_by:
            if self.is_main:
                signal.pthread_kill(self.thread.ident or 0, signal.SIGALRM)
            else:
                self.stop.break_into(self.thread)
            if self.finished.wait(pause):
                return
            # psycopg restarts its wait at each signal, and heeds one only after a lull.
            pause = min(2 * pause, LONGEST_NUDGE_SECONDS)

    def on_alarm(self, number: int, frame: Any) -> None:
        if not self.has_expired:
            if callable(self.earlier):  # The time of an outer block is up.
                self.earlier(number, frame)
        elif self.thread not in self.stop.heeded_by and self.may_break(frame):
            self.stop.heed()

    def may_break(self, frame: Any) -> bool:
        """A flow that has begun to publish finishes, or a retry would repeat it."""
        calls = []
        while frame and frame is not self.block:
            calls.append(frame.f_code)
            frame = frame.f_back
        names = [it.co_name for it in calls]
        ends_flow = any(
            it.co_name == "__exit__" and "publish" in it.co_names for it in calls
        )
        is_between_blocks = any(
            it in (TimeLimit.__enter__.__code__, TimeLimit.__exit__.__code__)
            for it in calls
        )
        return not (
            not names
            or names[0].endswith("_flow")  # Its own loop heeds the request.
            or "publish_flow" in names
            or "TemporaryFile" in names  # Cut short, it can close a descriptor twice.
            or (ends_flow and "flush" not in names)
            or is_between_blocks
        )
