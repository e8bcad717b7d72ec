"""Other processes that run this module. Values reach them by a socket, never as arguments.

They are always started afresh: a fork after Polars or a thread has run can hang.
"""

from __future__ import annotations

import gc
import io
import linecache
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from time import sleep
from typing import Any

from .failure import JobFailure
from .run import STATUSES, JobRun
from .shared_state import apply_state, state_of
from .stopping import GRACE_SECONDS, StopRequest

WORKER_START = """
import sys
sys.path[:] = filter(None, sys.path)
import pickle, socket, types
link = socket.socket(fileno=int(sys.argv[1])).makefile("rwb")
name, path, source, entry, sys.path[:] = pickle.load(link)
module = sys.modules[name] = types.ModuleType(name)
module.__file__ = path
exec(compile(source, path, "exec"), vars(module))
getattr(module, entry)(link, int(sys.argv[2]))
"""
INHERITED = (
    *("pid", "fatherPid", "rootPid", "log_level", "log_format"),
    *("secrets", "overridden", "buffer", "at", "started"),
)


def packed_job(job: Any) -> dict[str, Any]:
    run = job.run
    return {
        "class": type(job).__name__,
        "environment": run.contextStr,
        "state": state_of(run),
        "run": {name: getattr(run, name) for name in INHERITED},
        "journal": run.journal and run.journal.packed(),
    }


def unpacked_job(packed: dict[str, Any]) -> Any:
    job = globals()[packed["class"]](packed["environment"])
    vars(job.run).update(packed["run"])
    apply_state(job.run, packed["state"])
    if packed["journal"]:
        unpack, *arguments = packed["journal"]
        job.run.journal = globals()[unpack](job.run, *arguments)
    return job


def module_source(job: Any) -> tuple[str, str]:
    """This module's path, and its text without the lines that run it as a script."""
    path = job.runJob.__code__.co_filename
    return path, "".join(linecache.getlines(path)).rpartition("\nif __name__ ==")[0]


class Worker:
    """A process that does one task at a time, and ends when this one does."""

    def __init__(
        self, job: Any, stop: StopRequest, python_args: Sequence[str] = ()
    ) -> None:
        self.run, self.stop = job.run, stop
        ours, theirs = socket.socketpair()
        watched, self.lifeline = os.pipe()
        handed = [theirs.fileno(), watched]
        journal = [self.run.journal.file.descriptor] if self.run.journal else []
        flags = ["-I"] * sys.flags.isolated + ["-S"] * sys.flags.no_site
        with ours, theirs, open(watched, "rb"):
            self.link: Any = ours.makefile("rwb")
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    *flags,
                    *python_args,
                    "-c",
                    WORKER_START,
                    *map(str, handed),
                ],
                pass_fds=handed + journal,
            )
        stop.listeners.append(self.interrupt)
        self.first: Any = (
            __name__,
            *module_source(job),
            serve_tasks.__name__,
            sys.path,
        )

    def do(self, task: bytes) -> Any:
        """Relay what it prints, and give what its task returns."""
        try:
            self.stop.heed()
            self.link.write(pickle.dumps(self.first) + task if self.first else task)
            self.link.flush()
            self.first = None
            while (message := pickle.load(self.link))[0] != "done":
                self.answer(*message)
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            self.stop.heed()
            status = self.process.wait()
            how = f"signal {-status}" if status < 0 else f"status {status}"
            raise JobFailure(f"its process ended early, with {how}") from None
        _, result, secrets, report = message
        self.run.secrets |= secrets
        add_report(self.run, report)
        return result

    def answer(self, kind: str, text: str, *numbers: int) -> None:
        if kind == "sequence":
            pickle.dump(
                next(self.run.sequences.setdefault(text, count(*numbers))), self.link
            )
            self.link.flush()
        else:
            stream = getattr(sys, kind)
            stream.write(text)
            stream.flush()

    def interrupt(self) -> None:
        is_ctrl_c = self.stop.cause.args in ((), (signal.SIGINT,))
        self.process.send_signal(signal.SIGINT if is_ctrl_c else signal.SIGTERM)

    def close(self) -> None:
        self.stop.listeners.remove(self.interrupt)
        with suppress(OSError):
            self.link.close()
        self.process.wait()
        os.close(self.lifeline)


def add_report(run: JobRun, report: dict[Any, dict[str, Any]]) -> None:
    for key, theirs in report.items():
        if (ours := run.report.setdefault(key, theirs)) is not theirs:
            statuses = theirs["status"], ours.get("status", "ok")
            ours["status"] = min(statuses, key=STATUSES.index)
            for figure in ("runs", "seconds"):
                ours[figure] += theirs[figure]
            for name, rows in theirs["rows"].items():
                ours["rows"][name] = ours["rows"].get(name, 0) + rows


class ParentLink:
    def __init__(self, link: Any) -> None:
        self.link, self.lock = link, threading.RLock()
        self.is_sending = False
        self.signalled, self.may_interrupt = 0, False

    def send(self, *message: Any) -> Any:
        """Whole, even if a signal comes meanwhile. Only a sequence has an answer."""
        data, answer = pickle.dumps(message), None
        with self.lock:
            self.is_sending = threading.current_thread() is threading.main_thread()
            try:
                self.link.write(data)
                self.link.flush()
                answer = pickle.load(self.link) if message[0] == "sequence" else None
            except (ConnectionError, EOFError):  # The parent is gone.
                self.signalled = int(signal.SIGTERM)
            finally:
                was_main, self.is_sending = self.is_sending, False
        if was_main:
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


class RelayedStream(io.TextIOBase):
    """Hands whole lines to the parent, so that those of two processes never mix."""

    def __init__(self, parent: ParentLink, name: str) -> None:
        self.parent, self.kind, self.pending = parent, name, ""

    def write(self, text: str) -> int:
        with self.parent.lock:
            lines, end, self.pending = (self.pending + text).rpartition("\n")
            if end:
                self.parent.send(self.kind, lines + end)
        return len(text)


class ParentSequence:
    def __init__(self, parent: ParentLink, name: str, fresh: Any) -> None:
        self.parent, self.name, self.following = parent, name, next(fresh)
        self.start, self.step = self.following, next(fresh) - self.following

    def __next__(self) -> int:
        number: int = self.parent.send("sequence", self.name, self.start, self.step)
        self.following = number + self.step
        return number

    def __repr__(self) -> str:
        return f"count({self.following}, {self.step})"


class ParentSequences(dict):  # type: ignore[type-arg]
    def __init__(self, parent: ParentLink) -> None:
        self.parent = parent

    def setdefault(self, name: str, fresh: Any = None) -> Any:
        return super().setdefault(name, ParentSequence(self.parent, name, fresh))


def serve_tasks(link: Any, lifeline: int) -> None:
    """The life of a worker."""

    def follow_parent() -> None:
        os.read(lifeline, 1)  # It returns when the parent has gone, however it went.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        sleep(GRACE_SECONDS)
        os._exit(1)

    parent = ParentLink(link)
    signal.signal(signal.SIGTERM, parent.on_signal)
    signal.signal(signal.SIGINT, parent.on_signal)
    threading.Thread(target=follow_parent, daemon=True).start()
    gc.set_threshold(200_000)
    sys.setrecursionlimit(10_000)
    streams = [RelayedStream(parent, "stdout"), RelayedStream(parent, "stderr")]
    sys.stdout, sys.stderr = streams
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while not parent.signalled:
            task, packed, *arguments = pickle.load(link)
            job = unpacked_job(packed)
            job.run.sequences = ParentSequences(parent)
            parent.may_interrupt = True
            parent.heed()
            result = globals()[task](job, *arguments)
            parent.may_interrupt = False
            for stream in streams:
                stream.write("\n" * bool(stream.pending))
            parent.send("done", result, job.run.secrets, job.run.report)
    with suppress(OSError):
        link.close()


def pickled_task(task: Callable[..., Any], job: Any, *arguments: Any) -> bytes | None:
    """None if the job holds something that cannot leave this process."""
    return (
        pickled((task.__name__, packed_job(job), *arguments))
        if module_source(job)[1]
        else None
    )


def pickled(value: object) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:  # noqa: BLE001 - each class refuses in a way of its own
        return None
