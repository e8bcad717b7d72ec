"""A job as values that another process, running the same module, can rebuild it from."""

from __future__ import annotations

import pickle
from typing import Any

from .shared_state import apply_state, state_of

INHERITED = (
    *("pid", "fatherPid", "rootPid", "log_level", "log_format", "workers", "memory"),
    *("secrets", "overridden", "buffer", "at", "started", "engine_settings"),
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


def pickled(value: object) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:  # noqa: BLE001 - each class refuses in a way of its own
        return None


def survives_pickling(value: object) -> bool:
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:  # noqa: BLE001 - as above
        return False
    return True
