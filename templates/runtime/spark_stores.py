"""Outputs in any store that Spark can reach, and folders of parts.

Each is made beside its target, and renamed when the flow succeeds.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from .failure import JobFailure
from .output_file import WORK_SUFFIX, publish_flow
from .spark_scope import SparkScope, spark_reason
from .spark_session import is_connect
from .spark_sources import local_path


class LocalStore:
    def names_in(self, path: str) -> list[str] | None:
        """None if nothing is there. A file holds itself."""
        if not os.path.exists(path):
            return None
        return os.listdir(path) if os.path.isdir(path) else [os.path.basename(path)]

    def move(self, source: str, target: str) -> None:
        os.rename(source, target)

    def erase(self, path: str) -> None:
        shutil.rmtree(path, ignore_errors=True)


class HadoopStore(LocalStore):
    def __init__(self, spark: Any, uri: str) -> None:
        self.hadoop = spark._jvm.org.apache.hadoop.fs
        self.settings = spark._jsparkSession.sessionState().newHadoopConf()
        self.system = self.hadoop.Path(uri).getFileSystem(self.settings)

    def names_in(self, path: str) -> list[str] | None:
        if not self.system.exists(place := self.hadoop.Path(path)):
            return None
        return [it.getPath().getName() for it in self.system.listStatus(place)]

    def move(self, source: str, target: str) -> None:
        if not self.system.rename(self.hadoop.Path(source), self.hadoop.Path(target)):
            raise OSError(0, "it cannot be renamed")

    def erase(self, path: str) -> None:
        with suppress(Exception):  # Only a hidden leftover is at stake.
            self.system.delete(self.hadoop.Path(path), True)

    def is_folder(self, path: str) -> bool:
        return bool(self.system.isDirectory(self.hadoop.Path(path)))

    def upload(self, local: str, target: str) -> None:
        self.system.copyFromLocalFile(
            self.hadoop.Path(f"file://{local}"), self.hadoop.Path(target)
        )


class StagedOutput:
    """Takes an `OutputFile`'s part in publishing a flow's files."""

    appends = False

    def __init__(self, flow: SparkScope, component: str, name: str) -> None:
        self.flow, self.component, self.name = flow, component, name
        self.store: Any = LocalStore()
        if local := local_path(name):
            self.path = os.path.realpath(local)
        elif is_connect(flow.spark):
            problem = (
                "Spark Connect cannot rename files, so it cannot replace this safely"
            )
            raise JobFailure(
                f"{name}: {problem}; use spark-submit, or a mounted path", component
            )
        else:
            self.path = name.rstrip("/")
            with self.blamed():
                self.store = HadoopStore(flow.spark, name)
        for other in (it for it in flow.files if it.path == self.path):
            raise JobFailure(
                f"{name!r} is also written by {other.component}, in the same flow",
                component,
            )
        folder, _, last = self.path.rpartition("/")
        stem = f"{folder}/.{last[:50]}.{os.urandom(4).hex()}"
        self.work_path, self.old_path = stem + WORK_SUFFIX, f"{stem}.tjc-old"
        flow.cleanup.callback(self.store.erase, self.work_path)
        flow.files.append(self)
        flow.publish = partial(publish_flow, flow)

    def attempt(self, step: Callable[[], None]) -> None:
        with self.blamed():
            step()

    def commit(self) -> None:
        if self.store.names_in(self.path) is None:
            self.store.move(self.work_path, self.path)
            return
        self.store.move(self.path, self.old_path)
        try:
            self.store.move(self.work_path, self.path)
        except BaseException:
            self.store.move(self.old_path, self.path)
            raise

    def release(self) -> None:
        self.store.erase(self.old_path)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except JobFailure:
            raise
        except Exception as error:
            reason = getattr(error, "strerror", None) or spark_reason(error)
            raise JobFailure(
                f"cannot write {self.name}: {reason}", self.component
            ) from error


class StoredFile(StagedOutput):
    """Written on the driver's disk, and then uploaded."""

    def start(self, preamble: bytes, line_end: bytes) -> None:
        with self.blamed():
            if self.store.is_folder(self.path):
                raise OSError(0, "it is a folder, not a file")
            self.stream = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.flow.cleanup.callback(self.stream.close)
        self.write(preamble)

    def write(self, data: bytes) -> None:
        with self.blamed():
            self.stream.write(data)

    def prepare(self) -> None:
        self.stream.flush()
        self.store.upload(self.stream.name, self.work_path)


class PartsFolder(StagedOutput):
    def location(self) -> str:
        self.attempt(self.check_target)
        return f"file://{self.work_path}" if local_path(self.name) else self.work_path

    def check_target(self) -> None:
        """The folder is replaced as a whole, so it must hold nothing of anyone else's."""
        for name in self.store.names_in(self.path) or ():
            if not re.match(r"\.?(part-\d{5}|_SUCCESS)", name):
                raise OSError(0, f"it would be replaced, but {name} is no part")

    def prepare(self) -> None:
        self.check_target()
        names = self.store.names_in(self.work_path) or ()
        if not any(it.startswith("part-") for it in names):
            raise OSError(0, "the driver and the executors do not share this folder")
