"""tRunJob: running another job in a process of its own."""

from __future__ import annotations

import resource
import sys
import threading
from collections.abc import Sequence
from typing import Any

from .children import call_job
from .failure import JobFailure
from .packed_jobs import survives_pickling
from .run import JobRun
from .stopping import NUDGE_SECONDS, StopRequest
from .workers import MODULE_SOURCE, Worker, pickled_task

CHILD_OUTCOME = ("exit_code", "explicit_code", "last_error", "last_trace", "buffer")
CANNOT_LEAVE = "an `object` that it is given cannot leave this process"


def call_independent_job(
    run: JobRun,
    job_class: Any,
    python_args: Sequence[str] = (),
    memory_limit: int | None = None,
    **options: Any,
) -> list[tuple[Any, ...]]:
    def in_a_process(child: Any) -> None:
        if not MODULE_SOURCE[1]:
            raise JobFailure("another process needs this module's source file")
        if memory_limit is not None and memory_limit < 1:
            raise JobFailure(f"cannot run in {memory_limit} megabytes")
        task = pickled_task(run_as_child, child, memory_limit)
        if task is None:
            raise JobFailure(CANNOT_LEAVE)
        # Not `join`, which takes the thread for ended if a signal interrupts it.
        stop, ended = StopRequest(run.stop), threading.Event()

        def relay() -> None:
            with child.run:
                worker, outcome = Worker(child, stop, python_args), None
                worker.ends_lines = False
                try:
                    outcome = worker.do(task)
                finally:
                    worker.close(is_busy=not outcome)
                if not outcome:
                    raise JobFailure(CANNOT_LEAVE)
                vars(child.run).update(outcome)
            ended.set()

        # On a thread, so that a signal never cuts a message in two.
        thread = threading.Thread(target=relay)
        try:
            thread.start()
            while not ended.wait(NUDGE_SECONDS):
                pass  # A signal that reaches another thread does not end a long wait.
        except KeyboardInterrupt as cause:
            stop.send(cause)
            stop.wait_for(thread, ended)
            raise
        run.check_stop()

    return call_job(run, job_class, runner=in_a_process, **options)


def run_as_child(job: Any, megabytes: int | None) -> dict[str, Any]:
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if megabytes is not None:
        ceiling = sys.maxsize if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_DATA, (min(megabytes << 20, ceiling), hard))
    job.runJob()
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))  # Handing over needs room.
    with job.run:
        if not survives_pickling(job.run.buffer):
            job.run.buffer = []
            raise JobFailure("an `object` in its rows cannot leave its process")
    return {name: getattr(job.run, name) for name in CHILD_OUTCOME}
