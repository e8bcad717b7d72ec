"""The Pythons and platforms that a bundle's packages can be for."""

import re
from dataclasses import dataclass

import tjc
from tjc.tools.bundle.launcher import OLDEST_PYTHON, this_platform, this_python


def _glibc(machine: str) -> list[str]:
    """Up to 2.28, which RHEL 8 and Debian 10 have."""
    numbered = [f"manylinux_2_{minor}_{machine}" for minor in range(28, 4, -1)]
    return [*numbered, f"manylinux2014_{machine}"]


def _musl(machine: str) -> list[str]:
    return [f"musllinux_1_{minor}_{machine}" for minor in (2, 1)]


# Each one's `platform_machine`, and its wheels' tags from the most wanted.
PLATFORMS = {
    "linux-x86_64": ("x86_64", _glibc("x86_64")),
    "linux-arm64": ("aarch64", _glibc("aarch64")),
    "musl-x86_64": ("x86_64", _musl("x86_64")),
    "musl-arm64": ("aarch64", _musl("aarch64")),
    "macos-x86_64": ("x86_64", ["macosx_14_0_x86_64"]),
    "macos-arm64": ("arm64", ["macosx_14_0_arm64"]),
    "windows-x86_64": ("AMD64", ["win_amd64"]),
}
_SYSTEMS = {
    "linux": ("posix", "linux", "Linux"),
    "musl": ("posix", "linux", "Linux"),
    "macos": ("posix", "darwin", "Darwin"),
    "windows": ("nt", "win32", "Windows"),
}


@dataclass(frozen=True)
class Target:
    python: str
    platform: str

    @property
    def wheel_platforms(self) -> list[str]:
        return PLATFORMS[self.platform][1]

    @property
    def markers(self) -> dict[str, str]:
        """What a requirement's condition sees there."""
        system = _SYSTEMS[self.platform.partition("-")[0]]
        return {
            **dict(zip(("os_name", "sys_platform", "platform_system"), system)),
            "platform_machine": PLATFORMS[self.platform][0],
            "python_version": self.python,
            "python_full_version": f"{self.python}.0",
        }


def choose_target(python: str | None, platform: str | None) -> Target:
    target = Target(python or this_python(), platform or this_platform())
    version = re.fullmatch(r"3\.([1-9][0-9]?)", target.python)
    if not version or (3, int(version[1])) < OLDEST_PYTHON:
        message = f"cannot bundle packages for Python {target.python}"
        raise tjc.UsageError(f"{message}; give 3.9 or later, as in --python 3.12")
    if target.platform not in PLATFORMS:
        message = f"cannot bundle packages for {target.platform}"
        raise tjc.UsageError(f"{message}; give a --platform: {', '.join(PLATFORMS)}")
    return target
