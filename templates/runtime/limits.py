"""How many cores, and how much memory, a run may use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from .run import JobRun

LEAST_MEMORY = 8 << 20
MODEST_MEMORY = 256 << 20
CONTROL_GROUP = "/sys/fs/cgroup"
PROCESS_FILES = "/proc"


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


def system_figures(path: str, pattern: str) -> list[str]:
    with suppress(OSError), open(path, encoding="latin-1") as file:
        return re.findall(pattern, file.read(), re.MULTILINE)
    return []


def room_in_control_groups() -> Iterator[int]:
    """Under the limit of the job's group, and of each that holds it."""
    own = system_figures(f"{PROCESS_FILES}/self/cgroup", r"^\d+:(?:memory)?:/(.+)")
    for path in own or [""]:
        parts = path.split("/")
        for group in ("/".join(parts[:at]) for at in range(len(parts) + 1)):
            for folder, name in (group, "max"), (f"memory/{group}", "limit_in_bytes"):
                for limit in container_limit(f"{folder}/memory.{name}"):
                    # Cached files give way, so they do not count.
                    taken = r"^(?:anon|shmem|total_rss|total_shmem) (\d+)"
                    used = system_figures(
                        f"{CONTROL_GROUP}/{folder}/memory.stat", taken
                    )
                    yield limit - sum(map(int, used))


def memory_budget(run: JobRun, held: int = 0) -> int:
    """The bytes that a flow's rows may take before they go to disk; they take `held`."""
    if run.memory:
        return run.memory
    free = system_figures(f"{PROCESS_FILES}/meminfo", r"^MemAvailable: +(\d+)")
    if not free:
        return MODEST_MEMORY
    room = min([int(free[0]) << 10, *room_in_control_groups()])
    limits = r"^Max (?:data size|address space) +(\d+)"
    caps = system_figures(f"{PROCESS_FILES}/self/limits", limits)
    return max(min([room + held, *map(int, caps)]) // 4, LEAST_MEMORY)
