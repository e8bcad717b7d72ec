"""Starts the job that is beside this file, with its context file and its packages.

Written by `tjc build`. To change a value, edit the file in `contexts` or pass a flag.
"""

from __future__ import annotations

import json
import os
import re
import sys
import zlib
from importlib.machinery import SourceFileLoader
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

OLDEST_PYTHON = (3, 9)


class ChecksumLoader(SourceFileLoader):
    """Tells stale bytecode by the module's text, as every bundle has the same dates."""

    def path_stats(self, path: str) -> dict[str, Any]:
        text = self.get_data(path)
        return {"mtime": zlib.crc32(text), "size": len(text)}


def run_module(path: str) -> None:
    """As `python path` would, but only the first run has to compile it."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = sys.argv[0] = path
    ChecksumLoader("__main__", path).exec_module(module)


def this_python() -> str:
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    if sys.implementation.name != "cpython":
        return f"{version} ({sys.implementation.name})"
    return version + "t" * ("t" in getattr(sys, "abiflags", ""))


def this_platform() -> str:
    import platform
    import sysconfig

    system, machine = platform.system().lower(), platform.machine().lower()
    if system == "linux" and platform.libc_ver()[0] != "glibc":
        system = "musl"
    if system == "windows":  # The interpreter's machine, which may be emulated.
        machine = sysconfig.get_platform().rpartition("-")[2]
    machine = {"amd64": "x86_64", "aarch64": "arm64"}.get(machine, machine)
    return f"{'macos' if system == 'darwin' else system}-{machine}"


def refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def check_target(target: dict[str, Any]) -> None:
    import platform

    python, system = this_python(), this_platform()
    if (python, system) != (target["python"], target["platform"]):
        refuse(
            f"this bundle's packages are for Python {target['python']} on "
            f"{target['platform']}, and this is Python {python} on {system}; set PYTHON "
            "to a matching interpreter, or build again with --python and --platform"
        )
    if target["glibc"]:
        found = platform.libc_ver()[1]
        if [*map(int, found.split(".")[:2])] < [*map(int, target["glibc"].split("."))]:
            refuse(f"this bundle's packages need glibc {target['glibc']}, not {found}")


def chosen_environment(words: list[str], default: str) -> str:
    """As the module reads it: the last one wins, in any of its three spellings."""
    for word, following in zip(words, [*words[1:], ""]):
        if word == "--context":
            default = following
        elif re.match("--context[= ]", word):
            default = word[len("--context=") :]
    return default


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        refuse(f"this job needs Python 3.9 or later, not {this_python()}; set PYTHON")
    here, words = os.path.dirname(os.path.realpath(__file__)), sys.argv[1:]
    with open(os.path.join(here, "manifest.json"), encoding="utf-8") as file:
        manifest = json.load(file)
    if manifest["target"]:
        check_target(manifest["target"])
        sys.path.insert(0, os.path.join(here, "packages"))
    environment = chosen_environment(words, manifest["default_environment"])
    if environment in manifest["context_files"]:
        # First, so that the caller's own files and values win.
        path = os.path.join(here, manifest["context_files"][environment])
        words.insert(0, f"--context_file={path}")
    sys.argv[1:] = words
    run_module(os.path.join(here, manifest["module"]))


if __name__ == "__main__":
    main()
