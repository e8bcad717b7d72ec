"""Passing a signal on to the threads and processes that a job has started."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakSet

GRACE_SECONDS = 2
NUDGE_SECONDS = 0.05
NESTING_LOCK = threading.RLock()


class StopRequest(threading.Event):
    """How the main thread, which alone gets signals, passes one on."""

    def __init__(self, outer: StopRequest | None = None) -> None:
        super().__init__()
        self.outer = outer
        self.heeded_by: set[threading.Thread] = set()
        self.inner: WeakSet[StopRequest] = WeakSet()
        self.listeners: list[Callable[[], object]] = []
        if outer:
            with NESTING_LOCK:
                outer.inner.add(self)
            if outer.is_set():
                self.send(outer.cause)

    def send(self, cause: KeyboardInterrupt) -> None:
        self.cause: KeyboardInterrupt = cause
        self.set()
        with NESTING_LOCK:
            nested = list(self.inner)
        for inner in nested:
            inner.send(cause)
        for listener in list(self.listeners):
            listener()

    def heed(self) -> None:
        if self.is_set():
            self.note_heeded(threading.current_thread())
            raise KeyboardInterrupt(*self.cause.args)

    def note_heeded(self, thread: threading.Thread) -> None:
        """It is cleaning up now, and is left in peace."""
        self.heeded_by.add(thread)
        if self.outer and self.outer.is_set():
            self.outer.note_heeded(thread)

    def break_into(self, thread: threading.Thread) -> None:
        """Stop users' code at its next line. A call that blocks has to return first."""
        arguments = self.cause.args

        class Stopped(KeyboardInterrupt):
            def __init__(self) -> None:
                super().__init__(*arguments)

        with suppress(ImportError, AttributeError):  # Not every Python can do it.
            import ctypes

            target = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped)
            if is_in_users_code(thread) and thread not in self.heeded_by:
                self.note_heeded(thread)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(*target)

    def wait_for(self, thread: threading.Thread, ended: threading.Event) -> None:
        """Users' code that blocks a thread must not hold up tPostjob."""
        stuck_in = None
        while not ended.wait(GRACE_SECONDS if stuck_in else NUDGE_SECONDS):
            frame = sys._current_frames().get(thread.ident or 0)
            if not frame or frame is stuck_in:
                return
            is_due = thread not in self.heeded_by and is_in_users_code(thread)
            stuck_in = frame if is_due else None
            self.break_into(thread)


def is_in_users_code(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame and frame.f_code.co_name != "run_python":
        frame = frame.f_back
    return frame is not None
