"""Delimited files with any separator, quote and escape character."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .delimited_file import DelimitedFile
from .failure import JobFailure
from .flow import FlowScope
from .table_reader import BadRow, Block
from .text_slices import SlicedText
from .text_writer import TextWriter

# Stands in for an escape before a line end, which `csv` then counts and keeps.
LINE_ESCAPE = "\udfff"


def check_marks(
    component: str,
    separator: str | None = None,
    quote: str = '"',
    escape: str = "",
    row_separator: str = "\n",
) -> None:
    problem, ends = "", row_separator + "\r\n"
    if len(quote) > 1 or len(escape) > 1:
        problem = "a quote or an escape is one character"
    elif separator == "" or not row_separator:
        problem = "a separator cannot be empty"
    elif set(separator or "") & {quote, escape, "\r", "\n"}:
        problem = (
            f"the separator {separator!r} cannot hold a quote, an escape or a line end"
        )
    elif set(ends) & {quote, escape} or row_separator in (separator or ""):
        problem = f"the row separator {row_separator!r} clashes with another mark"
    if problem:
        raise JobFailure(problem, component)


class DialectFile(SlicedText, DelimitedFile):
    """Rewrites the text so that each mark is one character, and restores the fields."""

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        names: Sequence[str],
        separator: str | None = None,
        quote: str = '"',
        escape: str = "",
        row_separator: str = "\n",
        footer: int = 0,
        limit: int | None = None,
        **options: Any,
    ) -> None:
        check_marks(component, separator, quote, escape, row_separator)
        SlicedText.__init__(self, row_separator)
        self.quote, self.escape = quote, escape * (escape != quote)
        self.long_separator = separator if separator and separator[1:] else ""
        if self.escape:
            marks = f"{separator or ''}{quote}{escape}{row_separator}"
            marks += "" if separator else ",;\t|"
            self.escaped = re.compile(f"{re.escape(escape)}([\r\n{re.escape(marks)}])")
        if self.long_separator:
            separator = self.stand_in(self.long_separator)
        self.is_csv = quote in ('"', "") and not self.is_rewritten()
        DelimitedFile.__init__(
            self, flow, component, file, names, separator=separator, **options
        )
        blanks = {"rows": f" \t\r\n{self.separator}{quote}", "lines": "\r\n"}
        self.narrow(flow, footer, limit, blanks.get(self.drop_empty, ""))

    def is_rewritten(self) -> bool:
        return bool(self.escape or self.long_separator) or super().is_rewritten()

    def next_chunk(self, stream: Any, size: int) -> str:
        text = super().next_chunk(stream, size)
        if not self.escape:
            return text
        while text.endswith(self.escape) and (more := stream.read(1)):
            text += more
        return self.escaped.sub(self.unescaped, text)

    def unescaped(self, match: re.Match[str]) -> str:
        is_line_end = match[1] == self.row_separator == "\n"
        return f"{LINE_ESCAPE}\n" if is_line_end else self.stand_in(match[1])

    def rewritten(self, stream: Any) -> Iterator[str]:
        mark = self.long_separator
        for text in super().rewritten(stream):
            yield text.replace(mark, self.stand_in(mark)) if mark else text

    def records(self, lines: Iterator[str], padded: bool = False) -> Any:
        return csv.reader(
            lines,
            super().records(lines, padded).dialect,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=LINE_ESCAPE if self.escape else None,
        )

    def is_marked(self, text: str) -> bool:
        return bool(self.quote and self.quote in text) or LINE_ESCAPE in text

    def split_plain(self, text: str) -> list[Sequence[str]] | None:
        return (self.split_quoted if self.is_marked(text) else super().split_plain)(
            text
        )

    def sift(self, text: str) -> Block | None:
        return None if self.is_marked(text) else super().sift(text)

    def wanted(self, columns: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        return super().wanted(list(map(self.restored, columns)))

    def misshapen(
        self, line: int, fields: list[str], code: str, message: str
    ) -> BadRow:
        bad = super().misshapen(line, self.restored(fields), code, message)
        bad.surplus = self.readable(bad.surplus)
        return bad

    def failure(self, message: str, line: int = 0) -> JobFailure:
        return super().failure(self.readable(message), line)

    def readable(self, message: str) -> str:
        for text, stand_in in self.stand_ins.items():
            message = message.replace(repr(stand_in)[1:-1], repr(text)[1:-1])
        return message


class DialectWriter(TextWriter):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        *arguments: Any,
        separator: str = ",",
        quote: str = '"',
        quoting: str = "needed",
        escape: str = "",
        row_separator: str = "\n",
        **options: Any,
    ) -> None:
        self.is_raw, self.spares_header = quoting == "raw", quoting == "data"
        quote = "" if self.is_raw or (quoting == "none" and not escape) else quote
        check_marks(component, separator, quote, escape, row_separator)
        self.separator, self.quote = separator, quote
        self.escape = escape * (escape != quote)
        self.quoting = quoting if quote else "none"
        self.marks = set(f"{separator}{quote}{escape}{row_separator}\r\n")
        escaped = self.marks if self.quoting == "none" else {quote, self.escape} - {""}
        prefix = self.escape or quote
        self.escapes = str.maketrans({it: prefix + it for it in escaped})
        # What a reader would cut at, also where only the next mark completes it.
        breaks = {separator, row_separator, quote, "\r", "\n"} - {""}
        patterns = list(map(re.escape, breaks))
        for mark in (separator, row_separator):
            for at in range(1, len(mark)):
                head, tail = mark[:at], mark[at:]
                if any(it.startswith(tail) for it in (separator, row_separator)):
                    patterns.append(rf"{re.escape(head)}\Z")
                if mark != separator and separator.endswith(head):
                    patterns.append(rf"\A{re.escape(tail)}")
        self.breaks = re.compile("|".join(patterns)).search
        options["row_separator"] = row_separator
        super().__init__(flow, component, *arguments, **options)

    def lines(self, columns: list[list[str]], is_header: bool = False) -> list[str]:
        always = self.quoting == "all" or (self.spares_header and not is_header)
        fields = [
            texts if self.is_raw else self.protected(name, texts, always)
            for name, texts in zip(self.columns, columns)
        ]
        lines = list(map(self.separator.join, zip(*fields)))
        if len(columns) == 1 and self.quoting == "needed":  # An empty line is no row.
            return [line or 2 * self.quote for line in lines]
        return lines

    def protected(self, name: str, texts: list[str], always: bool) -> list[str]:
        joined, quote, breaks = "".join(texts), self.quote, self.breaks
        if not any(map(joined.__contains__, self.marks)):
            return [f"{quote}{it}{quote}" for it in texts] if always else texts
        if self.quoting == "none" and not self.escape:
            for text in filter(breaks, texts):
                raise self.failure(
                    f"column {name}: {text!r} would break the layout, as it holds a "
                    "separator or a line end; allow quoting, or give an escape"
                )
            return texts
        if self.quoting == "none":
            return [it.translate(self.escapes) for it in texts]
        escape = self.escape or quote
        return [
            (
                f"{quote}{it.translate(self.escapes)}{quote}"
                if always or escape in it or breaks(it)
                else it
            )
            for it in texts
        ]
