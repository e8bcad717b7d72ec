"""Times whole processes."""

import os
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


def measure(commands: Mapping[str, Command], repeats: int) -> dict[str, Timing]:
    """The median of each. They take turns, so that a busy spell hits all alike."""
    rounds = [
        {name: _once(it) for name, it in commands.items()} for _ in range(repeats)
    ]
    return {
        name: Timing(
            statistics.median(each[name].seconds for each in rounds),
            max(each[name].megabytes for each in rounds),
        )
        for name in commands
    }


def _once(command: Command) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(seconds, usage.ru_maxrss / 1024)
