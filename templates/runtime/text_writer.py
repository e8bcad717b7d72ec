"""What the writers of lines share: a header, the encoding, and when a file is made."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable
from typing import Any

from .delimited_writer import check_encoding
from .failure import JobFailure
from .flow import FlowScope
from .output_file import WORK_SUFFIX, OutputFile, is_stream, publish_flow, sync_folder
from .table_writer import TableWriter
from .values import ValueType


class TextWriter(TableWriter):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        header: bool = True,
        encoding: str = "utf-8",
        row_separator: str = "\n",
        skip_empty: bool = False,
        overwrite: bool = True,
        respell: Any = None,  # NumberSpelling, if the file has any.
        parts: Any = None,  # FileParts, if it is split.
        opener: Callable[..., OutputFile] = OutputFile,
    ) -> None:
        check_encoding(component, encoding)
        super().__init__(flow, component, columns)
        self.name, self.encoding, self.row_separator = file, encoding, row_separator
        self.overwrite, self.respell, self.parts = overwrite, respell, parts
        self.opener = opener
        self.heading = self.lines([[it] for it in columns], True) if header else []
        self.file: Any = None
        self.made: list[str] = []
        flow.run.globalMap[f"{component}_FILE_NAME"] = file
        if parts:
            parts.begin(self)
        self.check_absent(parts.name_of(0) if parts else file)
        if not skip_empty:
            self.open_next()
        flow.finishers.append(self.finish)

    def lines(self, columns: list[list[str]], is_header: bool = False) -> list[str]:
        raise NotImplementedError

    def failure(self, message: str) -> JobFailure:
        return JobFailure(f"{self.name}: {message}", self.component)

    def check_absent(self, name: str) -> None:
        journal = self.flow.run.journal  # On resuming, the file may be this flow's own.
        is_ours = journal and journal.key in journal.file.records
        if not self.overwrite and not is_ours and is_replaced(name):
            message = f"{name} exists already, and overwrite is False"
            raise JobFailure(message, self.component)

    def open_next(self) -> None:
        name = self.parts.name_of(len(self.made)) if self.parts else self.name
        self.encoder = codecs.getincrementalencoder(self.encoding)()
        self.file = self.opener(self.flow, self.component, name)
        start = self.encode(self.heading), self.encode([""])
        if self.parts:
            self.parts.start_part(self.file, *start)
        else:
            self.file.start(*start)
        self.made.append(name)

    def lines_of(self, columns: list[list[Any]]) -> list[str]:
        texts = self.written(columns)
        for at, kind in enumerate(self.columns.values() if self.respell else ()):
            texts[at] = self.respell(kind, columns[at], texts[at])
        return self.lines(texts)

    def write_columns(self, columns: list[list[Any]]) -> None:
        lines, done = self.lines_of(columns), 0
        while done < len(lines):
            every = self.parts.every if self.parts else 0
            held = (self.row_count + done) % every if every else 0
            if not self.file or (every and not held and self.row_count + done):
                self.open_next()
            end = done + every - held if every else len(lines)
            self.file.write(self.encode(lines[done:end]))
            done = end

    def encode(self, lines: list[str]) -> bytes:
        try:
            return self.encoder.encode(self.row_separator.join([*lines, ""]))
        except UnicodeEncodeError as error:
            text = error.object[error.start : error.end]
            message = f"{text!r} cannot be written in the encoding {self.encoding}"
            raise self.failure(message) from None

    def finish(self) -> None:
        """What an earlier run wrote must not pass for this one's output."""
        stale = self.parts.stale_names() if self.parts else []
        if not self.parts and not self.file and is_replaced(self.name):
            is_added_to = self.opener(self.flow, self.component, self.name).appends
            stale = [] if is_added_to else [self.name]
        for name in (*self.made, *stale):
            self.check_absent(name)
        # The last part goes first, so that a kill leaves no gap to hide others behind.
        flow, last_first = self.flow, enumerate(reversed(stale))
        removals = [StaleFile(flow, self.component, it, at) for at, it in last_first]
        if files := removals + (self.parts.sealed_parts() if self.parts else []):
            flow.files += files
            flow.publish = lambda: publish_flow(flow)


def is_replaced(name: str) -> bool:
    return os.path.isfile(name) and not is_stream(name)


class StaleFile(OutputFile):
    """Goes when the flow succeeds: by a rename, which a checkpoint can finish."""

    def __init__(self, flow: FlowScope, component: str, name: str, order: int) -> None:
        super().__init__(flow, component, name)
        self.check_target()
        self.work_path = os.path.abspath(name)
        hidden = f".{order:08}.{os.urandom(4).hex()}{WORK_SUFFIX}"
        self.path = os.path.join(os.path.dirname(self.work_path), hidden)

    def prepare(self) -> None:
        pass

    def release(self) -> None:
        os.remove(self.path)
        sync_folder(self.path)


def leave_file(file: OutputFile) -> None:
    """Publish nothing, so that any old file stays."""
    if file in file.flow.files:
        file.flow.files.remove(file)


def withdraw_file(file: OutputFile) -> None:
    leave_file(file)
    if is_replaced(file.name):
        file.flow.files.append(StaleFile(file.flow, file.component, file.name, 0))


class NumberSpelling:
    """Writes numbers with another decimal mark, or with thousands marks."""

    def __init__(self, decimal_mark: str = ".", thousands: str = "") -> None:
        if decimal_mark == thousands:
            raise JobFailure("decimal_mark and thousands must differ")
        self.thousands = thousands
        self.table = str.maketrans({".": decimal_mark, ",": thousands})

    def __call__(
        self, kind: ValueType, values: list[Any], texts: list[str]
    ) -> list[str]:
        if kind.numeric:
            return self.marked("\n".join(texts)).split("\n")
        if kind.name != "object":
            return texts
        return [
            self.marked(text) if is_number(value) else text
            for value, text in zip(values, texts)
        ]

    def marked(self, lines: str) -> str:
        if self.thousands:
            lines = re.sub(r"(?m)^-?[0-9]{4,}", lambda it: f"{int(it[0]):,}", lines)
        return lines.translate(self.table)


def is_number(value: object) -> bool:
    return hasattr(value, "as_integer_ratio") and not isinstance(value, bool)
