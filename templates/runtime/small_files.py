"""A loop over small delimited files, which reads many of them in one pass."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from .failure import JobFailure
from .headers import HEADER_LINES
from .joined_files import JoinedFiles, RowsByFile
from .loops import PATH_VARIABLES, announce_file, matching_paths
from .output_file import is_stream
from .packed_files import compression_of
from .run import JobRun

JOINED_FILE_BYTES = 1 << 18
JOINED_CHARACTERS = 1 << 26  # In one pass, which a failure makes it repeat.
HELD_WARNINGS = 10_000


class SmallFiles:
    """Runs a flow, which treats each row by itself, on several files' rows at once.

    If that fails it has left nothing, and the files at fault have their own passes.
    """

    def __init__(
        self,
        run: JobRun,
        flow: Callable[[JobRun, SmallFiles], None],
        appends_to: Callable[[], Sequence[str]] = list,
        lookups: Callable[[], Mapping[str, str]] = dict,  # Each reader's file.
        header: bool = True,
        skip: int = 0,
        separator: str = ",;\t|",
        encoding: str = "utf-8",
    ) -> None:
        self.run, self.flow, self.component = run, flow, run.component
        self.appends_to, self.lookups, self.encoding = appends_to, lookups, encoding
        self.joined: JoinedFiles | None = None  # During a shared pass.
        line = r"[^\r\n]*(?:\r\n|\r(?!\n)|\n)"
        self.top = re.compile(f"(?:{line}){{{max(skip, 0)}}}({line if header else ''})")
        self.top_lines = max(skip, 0) + header
        # On the last line that is searched, so that no later one can pass for a header.
        self.blank_lines = "\n" * (max(skip, 0) + (HEADER_LINES - 1) * header)
        self.before_fields = f"{separator}\r\n "

    def each_file(
        self, directory: str, find: Any = matching_paths, **options: Any
    ) -> Iterator[None]:
        """Yields for those that need a pass, and for the one after each shared pass."""
        self.paths, self.start = find(directory, **options), 0
        self.run.globalMap[f"{self.component}_NB_FILE"] = 0
        while self.start < len(self.paths):
            files = JoinedFiles(self.texts_before(len(self.paths)))
            has_succeeded = self.run_on(files)
            end = self.start + files.file_count() + 1
            if not has_succeeded and files.sound_count > 1:
                end_of_sound = self.start + files.sound_count + 1
                files = JoinedFiles(self.texts_before(end_of_sound))
                has_succeeded = self.run_on(files)
            for at in range(self.start + has_succeeded * files.file_count(), end):
                announce_file(self.run, self.component, self.paths[at], at + 1)
                yield
            self.start = end

    def texts_before(self, end: int) -> Iterator[str]:
        """A heading, then the rows of each file that has it, but the last.

        That one's own pass leaves the variables as they would have been.
        """
        heading, body, room = None, "", JOINED_CHARACTERS
        with suppress(Exception):  # A file's own pass reports it.
            outputs = self.separate_outputs()
            for at in range(self.start, end):
                text = self.small_text(self.paths[at], outputs)
                top = self.top.match(text)
                if not top or heading not in (None, top[1]) or room < 0:
                    return
                if heading is None and self.may_end_in_quotes(top[1]):
                    return
                yield self.blank_lines + top[1] if heading is None else body
                heading, body, room = top[1], text[top.end() :], room - len(text)

    def separate_outputs(self) -> set[tuple[int, int]]:
        """Those that exist. It raises an error if one could show where a pass ends."""
        names, lookups = self.appends_to(), self.lookups().values()
        present = list(filter(os.path.exists, names))
        outputs = {file_identity(os.stat(it)) for it in present}
        if (
            any(is_stream(it) or compression_of(it) for it in names)
            or len(set(map(os.path.realpath, names))) < len(names)
            or len(outputs) < len(present)
            or not all(map(os.path.isfile, lookups))
            or any(file_identity(os.stat(it)) in outputs for it in lookups)
        ):
            raise ValueError(names)
        return outputs

    def small_text(self, path: str, outputs: set[tuple[int, int]]) -> str:
        """Whole lines. It raises an error for a file that cannot be joined to others."""
        status = os.stat(path)
        if (
            not stat.S_ISREG(status.st_mode)
            or status.st_size > JOINED_FILE_BYTES
            or (outputs and file_identity(status) in outputs)
            or compression_of(path)
        ):
            raise ValueError(path)
        descriptor = os.open(path, os.O_RDONLY)
        try:
            data = os.read(descriptor, status.st_size + 1)
        finally:
            os.close(descriptor)
        text = data.decode(self.encoding).removeprefix("\ufeff")
        is_odd = "\ufeff" in text or ('"' in text and self.may_end_in_quotes(text))
        if is_odd or not text or len(data) != status.st_size:
            raise ValueError(path)
        return text if text[-1] == "\n" else text + "\n"

    def may_end_in_quotes(self, text: str) -> bool:
        """After the quote that opens such a field, all others come in pairs."""
        before, quote, _ = text.replace('""', "").rpartition('"')
        return bool(quote) and before[-1:] in self.before_fields

    def run_on(self, files: JoinedFiles) -> bool:
        if files.file_count() < 2:
            return False
        run, self.joined = self.run, files
        self.after_success: list[Callable[[], None]] = []
        variables, rows = dict(run.globalMap), dict(run.rows)
        run.globalMap[f"{self.component}_CURRENT_FILEPATH"] = ""
        try:
            self.flow(run, self)
        except Exception:  # noqa: BLE001
            for held, before in (run.globalMap, variables), (run.rows, rows):
                dict.clear(held)
                dict.update(held, before)
            return False
        finally:
            self.joined = None
        for action in self.after_success:
            action()
        for name in self.lookups():  # The report counts them once for each file.
            read = run.globalMap[f"{name}_NB_LINE"]
            run.rows[name] += read * (files.file_count() - 1)
        return True

    def opener(self, for_one_file: Any = open) -> Any:
        return (lambda *_, **__: self.joined) if self.joined else for_one_file

    def follow_files(
        self, reader: Any, *variables: str, skipped: Sequence[Any] = ()
    ) -> None:
        """In a shared pass, each row gets its own file's variables and line number.

        `skipped` has each SkippedRows. Their warnings wait, as the pass may yet fail.
        """
        state, loop = self.run.globalMap, self.component
        parts = [(f"{loop}_{it}", PATH_VARIABLES[it]) for it in variables]
        counter = f"{loop}_NB_FILE"

        def enter_file(number: int) -> None:
            for it in skipped:  # Each file has its own tally.
                it.finish()
                it.row_count = 0
            state[counter] = self.start + number
            for key, part_of in parts:
                state[key] = part_of(self.paths[self.start + number - 1])

        def hold(warn: Callable[[str], None], message: str) -> None:
            self.after_success.append(partial(warn, message))
            if len(self.after_success) > HELD_WARNINGS:
                give_up_pass()

        if self.joined:
            RowsByFile(reader, self.joined.last_lines, self.top_lines, enter_file)
            for it in skipped:
                it.warn = partial(hold, it.warn)

    def skip_no_rows(self, *skipped: Any) -> None:
        """Those of lookups, whose warnings each file's pass would repeat."""
        for it in skipped if self.joined else ():
            it.warn = give_up_pass


def give_up_pass(*_: object) -> NoReturn:
    raise JobFailure("these files cannot share a pass")


def file_identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
