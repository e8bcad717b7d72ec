"""Other processes that run this module. Values reach them by a socket, never as arguments.

They are always started afresh: a fork after Polars or a thread has run can hang.
"""

from __future__ import annotations

import linecache
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from typing import Any

from .failure import JobFailure
from .packed_jobs import packed_job, pickled
from .run import STATUSES, JobRun
from .stopping import StopRequest
from .worker_process import STOP_SIGNALS, serve_tasks

WORKER_START = """
import sys
sys.path[:] = filter(None, sys.path)
import pickle, socket, types
with socket.socket(fileno=int(sys.argv[1])) as ours:
    link = ours.makefile("rwb")
name, is_importable, path, source, entry, sys.path[:] = pickle.load(link)
module = sys.modules[name] = types.ModuleType(name)
module.__file__ = path
exec(compile(source, path, "exec"), vars(module))
module.MODULE_SOURCE = path, source
if not is_importable:
    sys.modules[name] = types.ModuleType(name)
getattr(module, entry)(link, *map(int, sys.argv[1:]))
"""
RELAY_LOCK = threading.Lock()


def module_source() -> tuple[str, str]:
    """This module's path, and its text without the lines that run it as a script."""
    path = module_source.__code__.co_filename
    linecache.checkcache(path)
    text = "".join(linecache.getlines(path, globals()))
    return path, text.rpartition("\nif __name__ ==")[0]


# Read at once: the file may be replaced, or the directory changed, while the job runs.
MODULE_SOURCE = module_source()


def pickled_task(task: Callable[..., Any], job: Any, *arguments: Any) -> bytes | None:
    """None if the job holds something that cannot leave this process."""
    if not MODULE_SOURCE[1]:
        return None
    return pickled((task.__name__, packed_job(job), *arguments))


class Worker:
    """A process that does one task at a time, and ends when this one does."""

    def __init__(
        self, job: Any, stop: StopRequest, python_args: Sequence[str] = ()
    ) -> None:
        self.run, self.stop = job.run, stop
        self.ends_lines = True  # Or the next line, of another branch, would join it.
        flags = vars(subprocess)["_args_from_interpreter_flags"]()
        command = [sys.executable, *flags, *python_args, "-c", WORKER_START]
        with ExitStack() as ours, ExitStack() as briefly:
            near, far = map(briefly.enter_context, socket.socketpair())
            watched, lifeline = os.pipe()
            briefly.callback(os.close, watched)
            ours.callback(os.close, lifeline)
            handed = [far.fileno(), watched]
            handed += [self.run.journal.file.descriptor] if self.run.journal else []
            # It inherits the block, and lifts it when it is ready for a signal.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            briefly.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            command += map(str, handed)
            self.process = subprocess.Popen(command, pass_fds=handed)
            self.link: Any = near.makefile("rwb")
            self.cleanup = ours.pop_all()
        stop.listeners.append(self.interrupt)
        is_importable = getattr(sys.modules.get(__name__), "Worker", None) is Worker
        entry = serve_tasks.__name__
        self.tell((__name__, is_importable, *MODULE_SOURCE, entry, sys.path))

    def do(self, task: bytes) -> Any:
        """Relay what it prints, and give the result; None if it cannot read the task."""
        self.stop.heed()
        sys.stdout.flush()  # A program that it runs writes straight to the same place.
        self.tell((task, os.getcwd(), dict(os.environ)))
        while (message := self.hear())[0] != "done":
            self.answer(*message)
        _, result, secrets, report = message
        with RELAY_LOCK:
            self.run.secrets |= secrets
            add_report(self.run, report)
        return result

    def tell(self, value: object) -> None:
        with suppress(ConnectionError):  # `hear` will say how it ended.
            self.link.write(pickle.dumps(value))
            self.link.flush()

    def hear(self) -> Any:
        try:
            return pickle.load(self.link)
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            self.stop.heed()
            status = self.process.wait()
            how = f"signal {-status}" if status < 0 else f"status {status}"
            raise JobFailure(f"its process ended early, with {how}") from None

    def answer(self, kind: str, *details: Any) -> None:
        if kind == "sequence":
            name, *numbers = details
            self.tell(next(self.run.sequences.setdefault(name, count(*numbers))))
        elif kind == "flush":
            self.tell(None)
        else:
            data, is_rest = details
            print_relayed(
                getattr(sys, kind), data + b"\n" * (is_rest & self.ends_lines)
            )

    def interrupt(self) -> None:
        is_ctrl_c = self.stop.cause.args in ((), (signal.SIGINT,))
        number = signal.SIGINT if is_ctrl_c else signal.SIGTERM
        self.process.send_signal(number)
        # Python overlooks one that comes just as it enters a call that blocks.
        again = threading.Timer(0.5, self.process.send_signal, [number])
        again.daemon = True
        again.start()

    def close(self, is_busy: bool = False) -> None:
        with self.cleanup:
            if is_busy:
                self.process.terminate()
            self.stop.listeners.remove(self.interrupt)
            with suppress(OSError):
                self.link.close()
            self.process.wait()


def print_relayed(stream: Any, data: bytes) -> None:
    with RELAY_LOCK:
        try:
            stream.write(data.decode())
        except UnicodeDecodeError:
            if hasattr(stream, "buffer"):
                stream.flush()
                stream.buffer.write(data)
            else:
                stream.write(data.decode(errors="replace"))
        stream.flush()


def add_report(run: JobRun, report: dict[Any, dict[str, Any]]) -> None:
    for key, theirs in report.items():
        if (ours := run.report.setdefault(key, theirs)) is not theirs:
            statuses = theirs["status"], ours.get("status", "ok")
            ours["status"] = min(statuses, key=STATUSES.index)
            for figure in ("runs", "seconds"):
                ours[figure] += theirs[figure]
            for name, rows in theirs["rows"].items():
                ours["rows"][name] = ours["rows"].get(name, 0) + rows
