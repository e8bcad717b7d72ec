"""A loop over small delimited files, which reads many of them in one pass."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from tempfile import NamedTemporaryFile
from typing import Any

from .failure import JobFailure
from .headers import HEADER_LINES
from .loops import announce_file, matching_paths
from .output_file import is_stream
from .packed_files import compression_of
from .run import JobRun

JOINED_FILE_BYTES = 32_768
JOINED_CHARACTERS = 500_000


class SmallFiles:
    """Runs a flow, which treats each row by itself, on a copy of several files' rows.

    If that fails it has left nothing, and each file has its own pass to show why.
    """

    def __init__(
        self,
        run: JobRun,
        flow: Callable[[JobRun], None],
        appends_to: Callable[[], str] | None = None,
        header: bool = True,
        skip: int = 0,
        separator: str = ",;\t|",
        encoding: str = "utf-8",
    ) -> None:
        self.run, self.flow, self.appends_to = run, flow, appends_to
        self.encoding, self.component = encoding, run.component
        line = r"[^\r\n]*(?:\r\n|\r(?!\n)|\n)"
        self.top = re.compile(f"(?:{line}){{{max(skip, 0)}}}({line if header else ''})")
        # On the last line that is searched, so that no later one can pass for a header.
        self.blank_lines = "\n" * (max(skip, 0) + (HEADER_LINES - 1) * header)
        # A quote that may open a field which its line does not close.
        self.open_quote = re.compile(
            rf'"(?<![^{re.escape(separator)}\r\n ]")(?:[^"\r\n]|"")*(?![^\r\n])'
        )

    def each_file(
        self, directory: str, find: Any = matching_paths, **options: Any
    ) -> Iterator[None]:
        """Yields for those that need a pass, and for the last of each group."""
        run, paths, start = self.run, find(directory, **options), 0
        run.globalMap[f"{self.component}_NB_FILE"] = 0
        while start < len(paths):
            heading, bodies = self.group_from(paths, start)
            end = start + max(len(bodies), 1)
            # The last one's pass leaves the variables as they would have been.
            if len(bodies) > 2 and self.run_on(heading + "".join(bodies[:-1])):
                start = end - 1
            for at in range(start, end):
                announce_file(run, self.component, paths[at], at + 1)
                yield
            start = end

    def group_from(self, paths: Sequence[str], start: int) -> tuple[str, list[str]]:
        """A heading, and the rows of each file that has it, up to one that does not."""
        heading, size = "", 0
        bodies: list[str] = []
        with suppress(Exception):  # The file's own pass reports it.
            target = self.appends_to() if self.appends_to else ""
            if target and (is_stream(target) or compression_of(target)):
                return "", []
            output = os.stat(target) if os.path.exists(target) else None
            for at in range(start, len(paths)):
                text = self.small_text(paths[at], output)
                top = self.top.match(text)
                if (
                    not top
                    or (bodies and top[1] != heading)
                    or size > JOINED_CHARACTERS
                ):
                    break
                heading, size = top[1], size + len(text)
                bodies.append(text[top.end() :])
        return self.blank_lines + heading, bodies

    def small_text(self, path: str, output: os.stat_result | None) -> str:
        """Whole lines. It raises an error for a file that cannot be joined to others."""
        status = os.stat(path)
        if (
            not stat.S_ISREG(status.st_mode)
            or status.st_size > JOINED_FILE_BYTES
            or (output and os.path.samestat(status, output))
            or compression_of(path)
        ):
            raise ValueError(path)
        descriptor = os.open(path, os.O_RDONLY)
        try:
            data = os.read(descriptor, status.st_size + 1)
        finally:
            os.close(descriptor)
        text = data.decode(self.encoding).removeprefix("\ufeff")
        is_odd = "\ufeff" in text or ('"' in text and self.open_quote.search(text))
        if is_odd or not text or len(data) != status.st_size:
            raise ValueError(path)
        return text if text[-1] == "\n" else text + "\n"

    def run_on(self, text: str) -> bool:
        run, has_succeeded = self.run, False
        variables, rows = dict(run.globalMap), dict(run.rows)
        with suppress(JobFailure, OSError, UnicodeError), NamedTemporaryFile() as file:
            file.write(text.encode(self.encoding))
            file.flush()
            run.globalMap[f"{self.component}_CURRENT_FILEPATH"] = file.name
            self.flow(run)
            has_succeeded = True
        if not has_succeeded:
            for held, before in (run.globalMap, variables), (run.rows, rows):
                dict.clear(held)
                dict.update(held, before)
        return has_succeeded
