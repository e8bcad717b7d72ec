"""Neighbouring columns that go from file to file as one text, ready to write."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from .column_parser import ColumnParser
from .delimited_reader import BLOCK_CHARACTERS, DelimitedReader
from .delimited_writer import DelimitedWriter, quoted_fields
from .parsed_lines import parsed_block
from .table_reader import BadRow, Block
from .values import StrType, ValueType

BLOCKS_AFTER_A_MISS = 8  # That are split with no attempt to match them.
POSITIVE_INT = "[1-9][0-9]{0,17}"


def span_members(names: list[str], spans: dict[str, str]) -> dict[str, list[str]]:
    return {
        first: names[names.index(first) : names.index(last) + 1]
        for first, last in spans.items()
    }


def written_pattern(kind: ValueType, only_positive_ints: bool) -> str | None:
    """For a value that is valid and spelt as it would be written."""
    scale = getattr(kind, "scale", 0)
    digits = getattr(kind, "precision", 0) - scale
    if kind.name == "int" and only_positive_ints:
        return POSITIVE_INT
    if kind.name == "int":
        pattern = f"{POSITIVE_INT}|0|-{POSITIVE_INT}"
    elif kind.name == "bool":
        pattern = "true|false"
    elif scale and digits:
        whole = rf"-?[1-9][0-9]{{0,{digits - 1}}}|0|-0(?=\.0*[1-9])"
        pattern = rf"(?:{whole})\.[0-9]{{{scale}}}"
    else:
        return None
    return f"(?:{pattern}{'|' * kind.optional})"


class JoiningReader(DelimitedReader):
    """Gives each list of columns in `joined` as one text, under its first one's name."""

    def __init__(
        self,
        *arguments: Any,
        joined: Iterable[list[str]] = (),
        joined_by: str = ",",
        quotes: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.spans = {names[0]: names for names in joined}
        self.mark, self.quotes = joined_by, quotes

    def parsers(self, names: Sequence[str]) -> dict[str, ColumnParser]:
        self.as_text = set(self.as_text).union(*self.spans.values())
        return super().parsers(names)

    def parse_block(
        self,
        parsers: dict[str, ColumnParser],
        fields: list[Sequence[Any]],
        lines: Sequence[int],
    ) -> tuple[dict[str, Sequence[Any]], dict[int, BadRow]]:
        values, bad = super().parse_block(parsers, fields, lines)
        for first, names in self.spans.items():
            columns: list[Any] = [list(values[name]) for name in names]
            for texts in columns:
                for at in bad:
                    texts[at] = ""  # Or it might be None.
            if self.quotes:
                columns = [quoted_fields(texts, self.mark) for texts in columns]
            values[first] = list(map(self.mark.join, zip(*columns)))
        return values, bad


class SpanReader(JoiningReader):
    """Gives each of `spans`, from a first column to a last, as one text.

    A block whose lines all match one pattern is cut only around the spans.
    """

    def __init__(self, *arguments: Any, spans: dict[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.spans = span_members(list(self.columns), spans)
        self.spanned = {name for names in self.spans.values() for name in names}
        file: Any = self.file
        places = dict(zip(self.columns, file.positions))
        self.is_in_order = all(
            places[name] == places[first] + at
            for first, names in self.spans.items()
            for at, name in enumerate(names)
        )
        self.split_whole, file.split = file.split, self.split
        # Or each would keep the other in memory, for every pass of a loop.
        self.flow.cleanup.callback(delattr, file, "split")
        self.pattern: re.Pattern[str] | None = None
        self.only_positive_ints = True  # Until one is not: each `|` slows a pattern.
        self.pause = 0

    def line_pattern(self) -> re.Pattern[str]:
        """Its groups are those of `captured`: a name, and whether it is a span's."""
        named = dict(zip(self.file.positions, self.columns))
        lasts = {names[-1] for names in self.spans.values()}
        self.captured: list[tuple[str, bool]] = []
        parts = []
        for at in range(self.file.width):
            # Without the line end in it, `re` finds the end of a field much faster.
            part = (
                f"[^{self.mark}\n]*"
                if at == self.file.width - 1
                else f"[^{self.mark}]*"
            )
            name = named.get(at, "")
            self.captured += [(name, True)] * (name in self.spans)
            is_alone = name in self.given and name not in self.spanned
            kind = self.columns.get(name)
            exact = kind and written_pattern(kind, self.only_positive_ints)
            if exact and not is_alone:
                part = exact
            elif is_alone or (kind and kind.name != "str"):
                self.captured.append((name, False))
                part = f"({part})"
            parts.append("(" * (name in self.spans) + part + ")" * (name in lasts))
        line = re.escape(self.mark).join(parts)
        if sys.version_info >= (3, 11):  # Possessive repeats, which are quicker.
            line = re.sub(r"\](\*|\{0,\d+\})", r"\g<0>+", line)
        # The first line that fails takes all the rest with it.
        return re.compile(line + "\n|(?s:.+)")

    def can_match(self, text: str) -> bool:
        file = self.file
        return (
            not (file.trim or file.padded or '"' in text or "\r" in text)
            and getattr(file, "is_csv", True)
            and (file.separator == self.mark or self.mark not in text)
            and f"\n{file.separator * (file.width - 1)}\n" not in f"\n{text}"
            and self.is_in_order
        )

    def matched_values(self, text: str) -> dict[str, Sequence[Any]] | None:
        self.pattern = self.pattern or self.line_pattern()
        found = self.pattern.split(text.replace(self.file.separator, self.mark))
        stride = len(self.captured) + 1
        if found[-2] is None and self.only_positive_ints:
            self.pattern, self.only_positive_ints = None, False
            return self.matched_values(text)
        if found[-2] is None or len(found) // stride != text.count("\n"):
            return None
        values: dict[str, Sequence[Any]] = {}
        for at, (name, is_span) in enumerate(self.captured, 1):
            texts = found[at::stride]
            if is_span:
                values[name] = texts
                continue
            parsed, faults = self.column_parsers[name].parse_column(texts)
            if faults or (name in self.spanned and list(parsed) != texts):
                return None
            values.setdefault(name, parsed)
        return values

    def split(self, text: str) -> Block:
        self.pause -= 1
        if self.pause < 0 and len(text) >= BLOCK_CHARACTERS:
            plain = text.replace("\r\n", "\n") if "\r" in text else text
            if values := self.can_match(plain) and self.matched_values(plain):
                rows = len(values[self.captured[0][0]])
                return parsed_block(self.file, self.split_whole, plain, rows, values)
            self.pause = BLOCKS_AFTER_A_MISS
        block: Block = self.split_whole(text)
        return block


class SpanType(StrType):
    """It is None where a lookup had no match: then each of its fields is empty."""

    def __init__(self, blank: str) -> None:
        super().__init__(optional=True)
        self.blank = blank

    def texts(self, values: Sequence[Any]) -> list[str]:
        return [value or self.blank for value in values]


class SpanWriter(DelimitedWriter):
    """Takes each of `spans` as one text, from a `JoiningReader`."""

    def __init__(self, *arguments: Any, spans: dict[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        members = span_members(list(self.columns), spans)
        inside = {name for names in members.values() for name in names[1:]}
        self.columns = {k: it for k, it in self.columns.items() if k not in inside}
        for first, names in members.items():
            self.columns[first] = SpanType(self.separator * (len(names) - 1))
            self.spelt.pop(first, None)
        self.ready = spans
