"""Writing XML files."""

from __future__ import annotations

import codecs
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from .delimited_writer import check_dialect
from .failure import BadValue, JobFailure
from .flow import BATCH_ROWS, FlowScope
from .output_file import OutputFile
from .table_writer import TableWriter
from .values import ValueType
from .xml_markup import XmlMarkup

# From Python's names for encodings to those that XML parsers know.
XML_ENCODING_NAMES = {
    "^iso8859": "iso-8859",
    "^cp125": "windows-125",
    "^ascii": "us-ascii",
    "^euc_": "euc-",
    "-sig$": "",
    "-([bl]e)$": r"\1",
}


class XmlWriter(TableWriter):
    """For a tree without group elements, whose rows can be written as they come."""

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        encoding: str = "utf-8",
        indent: bool = True,
        if_empty: Any = None,
        **shape: Any,
    ) -> None:
        super().__init__(flow, component, columns)
        check_dialect(component, None, encoding)
        self.name, self.encoding, self.if_empty = file, encoding, if_empty
        self.encoder = codecs.getincrementalencoder(encoding)("xmlcharrefreplace")
        with self.blamed():
            self.markup = XmlMarkup(columns, indent=indent, **shape)
            for name in self.markup.tree.names:
                self.check_encodable(name)
        self.open_file()
        flow.finishers.append(self.finish)

    def open_file(self) -> None:
        self.file = OutputFile(self.flow, self.component, self.name)
        self.file.start(self.encoder.encode(self.declaration()), b"")

    def declaration(self) -> str:
        name = codecs.lookup(self.encoding).name
        for ours, theirs in XML_ENCODING_NAMES.items():
            name = re.sub(ours, theirs, name)
        return f'<?xml version="1.0" encoding="{name.upper()}"?>'

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except BadValue as error:
            raise JobFailure(f"{self.name}: {error}", self.component) from None

    def check_encodable(self, markup: str) -> None:
        """Only in a value can a character be replaced by its number."""
        try:
            markup.encode(self.encoding)
        except UnicodeError:
            message = f"{markup[:200]!r} cannot be written in {self.encoding}"
            raise BadValue(message) from None

    def write_columns(self, columns: list[list[Any]]) -> None:
        with self.blamed():
            for name, values in zip(self.columns, columns):
                for markup in filter(None, values) if name in self.markup.nodes else ():
                    self.check_encodable(markup)
            self.take_rows(zip(*self.markup.level_texts(columns)))

    def take_rows(self, rows: Any) -> None:
        self.write_text(self.markup.nested(rows))

    def write_text(self, text: str) -> None:
        self.file.write(self.encoder.encode(text))

    def finish(self) -> None:
        self.write_text(self.markup.document_end() + "\n")
        if self.if_empty and not self.row_count:
            self.if_empty(self.file)


class GroupedXmlWriter(XmlWriter):
    """Rows wait in a temporary database, which brings each group's together."""

    def __init__(self, flow: FlowScope, *arguments: Any, **options: Any) -> None:
        super().__init__(flow, *arguments, **options)
        self.levels = [f"level{at}" for at in range(len(self.markup.tree.levels))]
        self.held = flow.cleanup.enter_context(closing(sqlite3.connect("")))
        self.held.execute(f"CREATE TABLE held ({', '.join(self.levels)})")

    def take_rows(self, rows: Any) -> None:
        marks = ", ".join("?" * len(self.levels))
        self.held.executemany(f"INSERT INTO held VALUES ({marks})", rows)

    def finish(self) -> None:
        first_seen = "".join(
            f"min(rowid) OVER (PARTITION BY {', '.join(self.levels[1:depth])}), "
            for depth in range(2, len(self.levels))
        )
        cursor = self.held.execute(f"SELECT * FROM held ORDER BY {first_seen} rowid")
        with self.blamed():
            while rows := cursor.fetchmany(BATCH_ROWS):
                self.flow.run.check_stop()
                super().take_rows(rows)
        super().finish()
