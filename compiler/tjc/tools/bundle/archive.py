"""A bundle's files, and the zip that holds them."""

import hashlib
import json
import os
import tempfile
import zipfile
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from tjc.analysis.versions import FIRST_VERSION
from tjc.api import Compilation, UsageError
from tjc.atomic import replacing
from tjc.outputs import make_folder
from tjc.tools.bundle.contexts import context_file, context_paths
from tjc.tools.bundle.targets import Target
from tjc.tools.bundle.wheels import Wheel, download, requirements_of

_COMMENT = b"Built by tjc."
_SHELL = """\
#!/bin/sh
# Runs the job {name}. PYTHON names the interpreter, if it is not python3.
script=$(readlink -f -- "$0")
exec "${{PYTHON:-python3}}" "${{script%/*}}/{name}_run.py" "$@"
"""
# Its own name gives the script's, since cmd does not read UTF-8.
_BATCH = """\
@echo off\r
rem Runs the job. PYTHON names the interpreter, if it is not python.\r
setlocal\r
if not defined PYTHON set "PYTHON=python"\r
"%PYTHON%" "%~dpn0.py" %*\r
exit /b %ERRORLEVEL%\r
"""


def write_bundle(
    compiled: Compilation, name: str, engine: str, folder: Path, target: Target | None
) -> Path:
    """With a target, it holds the packages for that."""
    path, job = folder / f"{name}.zip", compiled.jobs[name]
    if path.exists() and not _is_bundle(path):
        raise UsageError(f"{path} was not built by tjc; move it, or write elsewhere")
    texts = {
        f"{name}.py": compiled.modules[name],
        f"{name}_run.sh": _SHELL.format(name=name),
        f"{name}_run.bat": _BATCH,
        f"{name}_run.py": (files(__package__) / "launcher.py").read_text("utf-8"),
        **{file: context_file(job, it) for it, file in context_paths(job).items()},
    }
    requirements = requirements_of(compiled.modules[name])
    if target and any(it.startswith("pyspark") for it in requirements):
        problem = "PySpark has no wheel, and must be the cluster's own version"
        raise UsageError(f"{problem}; build without --with-packages")
    with tempfile.TemporaryDirectory() as scratch:
        wheels = download(requirements, target, Path(scratch)) if target else []
        manifest = _manifest(compiled, name, engine) | {
            "requirements": requirements,
            "target": _target_record(target, wheels) if target and wheels else None,
            "packages": {wheel.name: wheel.record for wheel in wheels},
        }
        texts["manifest.json"] = json.dumps(manifest, indent=2) + "\n"
        make_folder(folder)
        with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.comment = _COMMENT
            # Not compressed, since zlib's builds differ in the bytes that they give.
            for file, text in texts.items():
                archive.writestr(_entry(f"{name}/{file}", file.endswith(".sh")), text)
            for wheel in wheels:
                for file, content, is_program in wheel.files():
                    entry = _entry(f"{name}/packages/{file}", is_program)
                    archive.writestr(entry, content, zipfile.ZIP_DEFLATED, 1)
    return path


def _is_bundle(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _COMMENT
    except zipfile.BadZipFile:
        return False


def _entry(name: str, is_program: bool) -> zipfile.ZipInfo:
    """With a fixed date, and Unix permissions wherever it is built."""
    entry = zipfile.ZipInfo(name)
    entry.create_system = 3
    entry.external_attr = (0o100755 if is_program else 0o100644) << 16
    return entry


def _manifest(compiled: Compilation, name: str, engine: str) -> dict[str, object]:
    job = compiled.jobs[name]
    home = job.span.file.path.parent
    sources = {
        Path(os.path.relpath(it.path, home)).as_posix(): _digest(it.text)
        for it in compiled.inputs[name]
    }
    return {
        "job": job.called,
        "versions": {
            it.name: it.settings.get("version", FIRST_VERSION) for it in job.family
        },
        "engine": job.engine or engine,
        "tjc": version("tjc"),
        "black": version("black"),
        "module": f"{name}.py",
        "module_sha256": _digest(compiled.modules[name]),
        "sources": dict(sorted(sources.items())),
        "default_environment": job.default_environment,
        "context_files": context_paths(job),
    }


def _target_record(target: Target, wheels: list[Wheel]) -> dict[str, str | None]:
    glibc = max(wheel.glibc for wheel in wheels)
    return {**vars(target), "glibc": f"2.{glibc}" if glibc else None}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
