"""Downloading a module's packages for a target, with pip."""

import hashlib
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from email import message_from_bytes
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from tjc.api import UsageError
from tjc.tools.bundle.targets import Target

_NAMED_GLIBCS = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}


@dataclass(frozen=True)
class Wheel:
    path: Path

    @property
    def name(self) -> str:
        return parse_wheel_filename(self.path.name)[0]

    @property
    def version(self) -> str:
        return str(parse_wheel_filename(self.path.name)[1])

    @property
    def record(self) -> dict[str, str]:
        return {
            "version": self.version,
            "wheel": self.path.name,
            "sha256": hashlib.sha256(self.path.read_bytes()).hexdigest(),
        }

    @property
    def glibc(self) -> int:
        """The minor version of the oldest glibc 2 that it runs on, or 0."""
        tags = re.findall(r"(manylinux\d+)|manylinux_2_(\d+)", self.path.name)
        return min((int(it or _NAMED_GLIBCS[name]) for name, it in tags), default=0)

    @property
    def needs(self) -> list[str]:
        with zipfile.ZipFile(self.path) as wheel:
            pattern = re.compile(r"[^/]+\.dist-info/METADATA")
            metadata = wheel.read(next(filter(pattern.fullmatch, wheel.namelist())))
        return message_from_bytes(metadata).get_all("Requires-Dist", [])

    def files(self) -> Iterator[tuple[str, bytes, bool]]:
        """Each one's installed path, its content, and whether it is executable."""
        with zipfile.ZipFile(self.path) as wheel:
            for entry in sorted(wheel.infolist(), key=lambda it: it.filename):
                path = re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", entry.filename)
                if not entry.is_dir():
                    yield path, wheel.read(entry), bool(
                        entry.external_attr >> 16 & 0o100
                    )


def requirements_of(module: str) -> list[str]:
    """Those in its PEP 723 block."""
    block = re.match(r"(?s)# /// script\n(.*?)# ///\n", module)
    settings = tomllib.loads(re.sub(r"(?m)^# ", "", block[1])) if block else {}
    return list(settings.get("dependencies", ()))


def download(requirements: list[str], target: Target, scratch: Path) -> list[Wheel]:
    """pip judges conditions by this machine, so what only the target needs is added."""
    wheels: dict[str, Wheel] = {}
    asked: set[str] = set()
    while True:
        needed = _needed(requirements, wheels, target)
        if all(it in asked or _is_met(Requirement(it), wheels) for it in needed):
            break
        asked |= needed
        wheels = {it.name: it for it in _run_pip(sorted(asked), target, scratch)}
    names = {canonicalize_name(Requirement(it).name) for it in needed}
    return [wheels[name] for name in sorted(names)]


def _is_met(requirement: Requirement, wheels: dict[str, Wheel]) -> bool:
    wheel = wheels.get(canonicalize_name(requirement.name))
    return bool(wheel and requirement.specifier.contains(wheel.version, True))


def _needed(roots: list[str], wheels: dict[str, Wheel], target: Target) -> set[str]:
    """The requirements that hold on the target, as far as these wheels tell."""
    needed: set[str] = set()
    pending: list[tuple[str, set[str]]] = [(it, set()) for it in roots]
    for text, extras in pending:
        requirement = Requirement(text)
        marker, requirement.marker = requirement.marker, None
        views = (target.markers | {"extra": it} for it in ("", *extras))
        if (
            str(requirement) in needed
            or marker
            and not any(map(marker.evaluate, views))
        ):
            continue
        needed.add(str(requirement))
        if wheel := wheels.get(canonicalize_name(requirement.name)):
            pending += [(it, requirement.extras) for it in wheel.needs]
    return needed


def _run_pip(requirements: list[str], target: Target, scratch: Path) -> list[Wheel]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", f"--dest={folder}"),
        *("--disable-pip-version-check", "--only-binary=:all:", "--implementation=cp"),
        f"--python-version={target.python}",
        *(f"--platform={it}" for it in target.wheel_platforms),
        *("--", *requirements),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UsageError(
            f"pip cannot get {', '.join(requirements)} for Python {target.python} "
            f"on {target.platform}:\n{done.stderr.rstrip()}"
        )
    return [Wheel(path) for path in folder.glob("*.whl")]
