"""tRunJob: running another job in a process of its own."""

from __future__ import annotations

import resource
import threading
from collections.abc import Sequence
from typing import Any

from .children import call_job
from .failure import JobFailure
from .run import JobRun
from .stopping import StopRequest
from .workers import Worker, pickled, pickled_task

CHILD_OUTCOME = ("exit_code", "explicit_code", "last_error", "last_trace", "buffer")


def call_independent_job(
    run: JobRun,
    job_class: Any,
    python_args: Sequence[str] = (),
    memory_limit: int | None = None,
    **options: Any,
) -> list[tuple[Any, ...]]:
    def in_a_process(child: Any) -> None:
        task = pickled_task(run_as_child, child, memory_limit)
        if task is None:
            raise JobFailure("an `object` that it is given cannot leave this process")
        stop = StopRequest(run.stop)

        def relay() -> None:
            with child.run:
                worker = Worker(child, stop, python_args)
                try:
                    vars(child.run).update(worker.do(task))
                finally:
                    worker.close()

        # On a thread, so that a signal never cuts a message in two.
        thread = threading.Thread(target=relay)
        try:
            thread.start()
            thread.join()
        except KeyboardInterrupt as cause:
            stop.send(cause)
            stop.wait_for(thread)
            raise
        run.check_stop()

    return call_job(run, job_class, runner=in_a_process, **options)


def run_as_child(job: Any, megabytes: int | None) -> dict[str, Any]:
    if megabytes is not None:
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20,) * 2)
    job.runJob()
    with job.run:
        if pickled(job.run.buffer) is None:
            job.run.buffer = []
            raise JobFailure("an `object` in its rows cannot leave its process")
    return {name: getattr(job.run, name) for name in CHILD_OUTCOME}
