"""How many cores, and how much memory, a run may use."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from .run import JobRun

DEFAULT_MEMORY = 256 << 20
CONTROL_GROUP = "/sys/fs/cgroup"


def positive_number(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def byte_size(text: str) -> int:
    """As in 64M or 2GB. A number with no unit is megabytes."""
    number, unit = re.findall(r"(?s)(.*?) ?(?:([KMG])I?B?)?$", text.upper())[0]
    return positive_number(number) << {"K": 10, "G": 30}.get(unit, 20)


def container_limit(*files: str) -> list[int]:
    """The numbers in these control group files; none if they set no limit."""
    words = []
    with suppress(OSError, ValueError):
        for name in files:
            with open(f"{CONTROL_GROUP}/{name}", encoding="ascii") as file:
                words += file.read().split()
        return list(map(positive_number, words))
    return []


def worker_count(run: JobRun) -> int:
    if run.workers:
        return run.workers
    allowed = getattr(os, "sched_getaffinity", None)
    cores = len(allowed(0)) if allowed else os.cpu_count() or 1
    quota = container_limit("cpu.max") or container_limit(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    )
    return min(cores, max(quota[0] // quota[1], 1)) if quota else cores


def memory_budget(run: JobRun) -> int:
    """The bytes that a flow's rows may take before they go to disk."""
    if run.memory:
        return run.memory
    caps = container_limit("memory.max") + container_limit(
        "memory/memory.limit_in_bytes"
    )
    return min([DEFAULT_MEMORY, *(cap // 4 for cap in caps)])
