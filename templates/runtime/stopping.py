"""Passing a signal on to the threads and processes that a job has started."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from weakref import WeakSet

GRACE_SECONDS = 2


class StopRequest(threading.Event):
    """How the main thread, which alone gets signals, passes one on."""

    def __init__(self, outer: StopRequest | None = None) -> None:
        super().__init__()
        self.heeded_by: set[threading.Thread] = outer.heeded_by if outer else set()
        self.inner: WeakSet[StopRequest] = WeakSet()
        self.listeners: list[Callable[[], object]] = []
        if outer:
            outer.inner.add(self)
            if outer.is_set():
                self.send(outer.cause)

    def send(self, cause: KeyboardInterrupt) -> None:
        self.cause: KeyboardInterrupt = cause
        self.set()
        for inner in list(self.inner):
            inner.send(cause)
        for listener in list(self.listeners):
            listener()

    def heed(self) -> None:
        if self.is_set():
            self.heeded_by.add(threading.current_thread())
            raise KeyboardInterrupt(*self.cause.args)

    def wait_for(self, thread: threading.Thread) -> None:
        """Users' code on a thread cannot be interrupted, and must not hold up tPostjob."""
        while thread.is_alive():
            thread.join(GRACE_SECONDS)
            if thread not in self.heeded_by and is_in_users_code(thread):
                return


def is_in_users_code(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame and frame.f_code.co_name != "run_python":
        frame = frame.f_back
    return frame is not None
