"""Reading and writing text through gzip or zip."""

from __future__ import annotations

import io
import os
import zlib
from contextlib import ExitStack, suppress
from typing import Any

from .flow import FlowScope
from .output_file import OutputFile


def compression_of(name: str) -> str:
    if not name.lower().endswith((".gz", ".zip")):  # A loop asks for each file.
        return ""
    return {".gz": "gzip", ".zip": "zip"}.get(os.path.splitext(name)[1].lower(), "")


def open_packed(name: str, compression: str = "", **text: Any) -> Any:
    """As `open`. With no `compression`, the name's ending tells it."""
    compression = compression or compression_of(name)
    if compression:
        return UnpackedText(name, compression, text)
    return open(name, **text)


class UnpackedText(ExitStack):
    """The text in an archive. Any fault in that is an OSError."""

    def __init__(self, name: str, compression: str, text: dict[str, Any]) -> None:
        import gzip
        from zipfile import BadZipFile, ZipFile

        super().__init__()
        self.faults = (gzip.BadGzipFile, BadZipFile, zlib.error, EOFError, RuntimeError)
        if compression == "gzip":
            stream = gzip.open(name, "rt", **text)  # noqa: SIM115
            self.unpacked = self.enter_context(stream)
            return
        archive = self.enter_context(self.attempt(ZipFile, name))
        names = [it for it in archive.namelist() if not it.endswith("/")]
        names = [it for it in names if not it.startswith("__MACOSX/")]
        if len(names) != 1:
            self.close()
            raise OSError(0, f"it holds {len(names)} files, not one; unpack it first")
        entry = self.attempt(archive.open, names[0])
        self.unpacked = self.enter_context(io.TextIOWrapper(entry, **text))

    def attempt(self, step: Any, argument: Any) -> Any:
        try:
            return step(argument)
        except self.faults as error:
            self.close()
            raise OSError(0, f"it cannot be unpacked: {error}") from error

    def read(self, size: int) -> Any:
        return self.attempt(self.unpacked.read, size)

    def readline(self, size: int) -> Any:
        return self.attempt(self.unpacked.readline, size)


class PackedFile(OutputFile):
    """Compressed as `compression`, or else the name's ending, says."""

    def __init__(
        self, flow: FlowScope, component: str, name: str, compression: str = ""
    ) -> None:
        super().__init__(flow, component, name)
        self.compression = compression or compression_of(name)
        self.packer: Any = None
        self.packing = ExitStack()

    def write(self, data: bytes) -> None:
        if not self.compression:
            return super().write(data)
        with self.blamed():
            self.packer = self.packer or self.packing.enter_context(self.open_packer())
            self.packer.write(data)

    def open_packer(self) -> Any:
        from gzip import GzipFile
        from zipfile import ZIP_DEFLATED, ZipFile

        self.flow.finishers.append(self.end_packing)
        if self.compression == "gzip":
            return GzipFile("", "wb", 6, self.stream, mtime=0)
        archive = self.packing.enter_context(ZipFile(self.stream, "w", ZIP_DEFLATED))
        entry = os.path.splitext(os.path.basename(self.name))[0]
        return archive.open(entry, "w", force_zip64=True)

    def end_packing(self) -> None:
        with self.blamed():
            self.packing.close()
            self.packer = None
            if not self.stream.closed:
                self.stream.flush()

    def close(self) -> None:
        with suppress(OSError):
            self.packing.close()
        super().close()
