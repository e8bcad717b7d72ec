"""The life of a worker: it does its parent's tasks, and prints through it."""

from __future__ import annotations

import gc
import io
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from time import sleep
from typing import Any

from .packed_jobs import unpacked_job
from .stopping import GRACE_SECONDS

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class ParentLink:
    def __init__(self, link: Any) -> None:
        self.link, self.lock = link, threading.RLock()
        self.is_sending = False
        self.signalled, self.may_interrupt = 0, False

    def send(self, *message: Any, is_question: bool = False) -> Any:
        """Whole, even if a signal or a timeout comes meanwhile."""
        data, answer = pickle.dumps(message), None
        is_main = threading.current_thread() is threading.main_thread()
        with self.lock:
            try:
                self.is_sending = is_main
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
                self.link.write(data)
                self.link.flush()
                answer = pickle.load(self.link) if is_question else None
            except (ConnectionError, EOFError):  # The parent is gone.
                self.signalled = int(signal.SIGTERM)
            finally:
                self.is_sending = False
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        if is_main:
            self.heed()
        return answer

    def on_signal(self, number: int, _: object) -> None:
        self.signalled = number
        if not self.is_sending:
            self.heed()

    def heed(self) -> None:
        """Once only: a scheduler may signal every process, and the parent does too."""
        if self.signalled and self.may_interrupt:
            self.may_interrupt = False
            raise KeyboardInterrupt(self.signalled)


class RelayedBytes(io.BufferedIOBase):
    """Hands whole lines to the parent, so that those of two processes never mix."""

    def __init__(self, parent: ParentLink, kind: str, descriptor: int) -> None:
        self.parent, self.kind, self.descriptor = parent, kind, descriptor
        self.pending, self.is_in_transit = bytearray(), False
        vars(self).update(writable=lambda: True, name=f"<{kind}>")

    def write(self, data: Any) -> int:
        lines, end, rest = bytes(data).rpartition(b"\n")
        with self.parent.lock:
            if end:
                whole, self.pending = bytes(self.pending) + lines + end, bytearray()
                self.is_in_transit = True
                self.parent.send(self.kind, whole, False)
            self.pending += rest
        return len(lines) + len(end) + len(rest)

    def flush(self) -> None:
        if self.is_in_transit:
            self.is_in_transit = False
            self.parent.send("flush", is_question=True)

    def fileno(self) -> int:
        self.flush()  # Whoever asks is about to write there.
        return self.descriptor

    def send_rest(self) -> None:
        rest, self.pending, self.is_in_transit = self.pending, bytearray(), False
        if rest:
            self.parent.send(self.kind, bytes(rest), True)


class ParentSequence:
    def __init__(self, parent: ParentLink, name: str, fresh: Any) -> None:
        self.parent, self.name, self.following = parent, name, next(fresh)
        self.start, self.step = self.following, next(fresh) - self.following

    def __next__(self) -> int:
        number: int = self.parent.send(
            "sequence", self.name, self.start, self.step, is_question=True
        )
        self.following = number + self.step
        return number

    def __repr__(self) -> str:
        return f"count({self.following}, {self.step})"


class ParentSequences(dict):  # type: ignore[type-arg]
    def __init__(self, parent: ParentLink) -> None:
        self.parent = parent

    def setdefault(self, name: str, fresh: Any = None) -> Any:
        return super().setdefault(name, ParentSequence(self.parent, name, fresh))


def follow_parent(lifeline: int) -> None:
    os.read(lifeline, 1)  # It returns when the parent has gone, however it went.
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    sleep(GRACE_SECONDS)
    os._exit(1)


def serve_tasks(link: Any, *descriptors: int) -> None:
    """`descriptors` are the link's, the lifeline's, and any journal's."""
    for descriptor in descriptors:  # A program left running must not hold them open.
        os.set_inheritable(descriptor, False)
    parent = ParentLink(link)
    threading.Thread(target=follow_parent, args=descriptors[1:2], daemon=True).start()
    for number in STOP_SIGNALS:
        signal.signal(number, parent.on_signal)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    gc.set_threshold(200_000)
    sys.setrecursionlimit(10_000)
    relays: Any = RelayedBytes(parent, "stdout", 1), RelayedBytes(parent, "stderr", 2)
    streams = [
        io.TextIOWrapper(relay, "utf-8", errors, write_through=True)
        for relay, errors in zip(relays, ("surrogateescape", "backslashreplace"))
    ]
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError, KeyboardInterrupt):
        while not parent.signalled:
            task, directory, variables = pickle.load(link)
            # No task sees what an earlier one did to this process.
            sys.stdout, sys.stderr = streams
            os.chdir(directory)
            if os.environ != variables:
                os.environ.clear()
                os.environ.update(variables)
            outcome = do_task(parent, task)
            for relay in relays:
                relay.send_rest()
            parent.send("done", *outcome)
            gc.collect(0)  # A finished job refers to itself.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    with suppress(OSError):
        link.close()


def do_task(parent: ParentLink, task: bytes) -> tuple[Any, set[str], dict[Any, Any]]:
    try:
        name, packed, *arguments = pickle.loads(task)
    except Exception:  # noqa: BLE001 - it needs a class that only the parent has
        return None, set(), {}
    job = unpacked_job(packed)
    job.run.sequences = ParentSequences(parent)
    parent.may_interrupt = True
    parent.heed()
    result = globals()[name](job, *arguments)
    parent.may_interrupt = False
    return result, job.run.secrets, job.run.report
