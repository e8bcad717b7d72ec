"""Times whole processes."""

import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
# A process's peak memory starts from its parent's size, so the parent must be small.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float

    def beside(self, peer: Timing) -> str:
        """Its speed as a multiple of the peer's."""
        gain = peer.seconds / self.seconds
        return f"{gain:.2f}x ({self.seconds:.2f} s, {self.megabytes:.0f} MB)"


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
    launcher: Command = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *command]
    seconds, kilobytes, status = subprocess.check_output(launcher).split()
    if int(status):
        raise subprocess.CalledProcessError(int(status), command)
    return Timing(float(seconds), int(kilobytes) / 1024)
