"""Files whose fields have fixed widths."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, repeat
from operator import itemgetter
from typing import Any

from .flow import FlowScope
from .headers import HEADER_LINES, header_key
from .line_files import LineReader
from .table_reader import BadRow, Block
from .text_writer import TextWriter


class PositionalReader(LineReader):
    """With one width fewer than columns, the last takes the rest of the line."""

    def __init__(
        self,
        *arguments: Any,
        widths: Sequence[int],
        align: dict[str, str] | None = None,
        padding: dict[str, str] | None = None,
        header: bool | None = None,
        trim: bool = True,
        ragged: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.align, self.padding = align or {}, padding or {}
        self.trim, self.ragged = trim, ragged
        starts = [0, *accumulate(widths)]
        self.spans = list(map(slice, starts, [*starts[1:], None]))[: len(self.columns)]
        self.longest = self.spans[-1].stop
        # Editors drop the spaces at a line's end, and with them columns that are empty.
        pairs = zip(self.spans, self.columns.values())
        self.shortest = max([0] + [it.start + 1 for it, k in pairs if not k.optional])
        if header or (header is None and len(self.columns) > 1):
            self.pass_header(is_required=bool(header))

    def pass_header(self, is_required: bool) -> None:
        file = self.file
        with file.blamed():
            lines = list(islice(file.lines(), HEADER_LINES))
        found = (at + 1 for at, line in enumerate(lines) if self.is_header(line))
        passed = next(found, 0)
        if is_required and not passed:
            raise file.failure(
                f"no header in the first {HEADER_LINES} lines names "
                f"{', '.join(self.columns)} in their places; see the widths, and `skip`"
            )
        if not is_required and passed and any(map(str.strip, lines[: passed - 1])):
            message = (
                "this is a header; say header=True to pass over the lines above it"
            )
            raise file.failure(message, file.lines_read + passed)
        file.lines_read += passed
        rest = "".join(lines[passed:]) + file.ahead.read()
        file.ahead = io.StringIO(rest, newline="")

    def is_header(self, line: str) -> bool:
        for name, span in zip(self.columns, self.spans):
            spellings = header_key(name), header_key(
                name[: span.stop and span.stop - span.start]
            )
            if not line[span].strip() or header_key(line[span]) not in spellings:
                return False
        return True

    def blocks(self) -> Iterator[Block]:
        for lines, numbers in self.file.numbered_lines():
            bad_rows, lengths = [], set(map(len, lines))
            if not self.ragged and not all(map(self.fits, lengths)):
                judged = list(map(self.misfit, lines, numbers))
                bad_rows = list(filter(None, judged))
                lines = [it for it, bad in zip(lines, judged) if not bad]
                numbers = [it for it, bad in zip(numbers, judged) if not bad]
            yield self.fields(lines), numbers, bad_rows

    def fits(self, length: int) -> bool:
        return bool(self.shortest <= length <= (self.longest or length))

    def misfit(self, line: str, number: int) -> BadRow | None:
        if self.fits(len(line[: self.shortest] + line[self.shortest :].rstrip())):
            return None
        wanted = self.longest or f"{self.shortest} or more"
        message = f"expected {wanted} characters, found {len(line)}"
        bad = BadRow(number, list(chain(*self.fields([line]))), "LENGTH", message)
        if len(line) >= self.shortest:
            bad.surplus = f"; left over: {line[self.longest :]!r}"
        return bad

    def fields(self, lines: list[str]) -> list[Sequence[str]]:
        found: list[Sequence[str]] = []
        for (name, kind), span in zip(self.columns.items(), self.spans):
            texts, pad = map(itemgetter(span), lines), self.padding.get(name, " ")
            if pad != " " and not (kind.numeric and pad == "0"):
                sides = {"left": str.rstrip, "right": str.lstrip, "center": str.strip}
                texts = map(sides[self.align.get(name, "left")], texts, repeat(pad))
            found.append(list(map(str.strip, texts) if self.trim else texts))
        return found


class PositionalWriter(TextWriter):
    def __init__(
        self,
        flow: FlowScope,
        *arguments: Any,
        widths: Sequence[int],
        align: dict[str, str] | None = None,
        padding: dict[str, str] | None = None,
        truncate: bool = False,
        **options: Any,
    ) -> None:
        self.widths, self.align, self.padding = widths, align or {}, padding or {}
        self.truncate = truncate
        super().__init__(flow, *arguments, **{"header": False, **options})

    def lines(self, columns: list[list[str]], is_header: bool = False) -> list[str]:
        for at, (name, kind) in enumerate(self.columns.items()):
            texts = columns[at]
            self.check_one_line(name, texts)
            if at < len(self.widths):
                width = self.widths[at]
                if is_header or (self.truncate and kind.name == "str"):
                    texts = [it[:width] for it in texts]
                pad = " " if is_header else self.padding.get(name, " ")
                columns[at] = self.padded(name, texts, width, pad)
        return list(map("".join, zip(*columns)))

    def check_one_line(self, name: str, texts: list[str]) -> None:
        joined = "".join(texts)
        for end in filter(joined.__contains__, ("\n", "\r", self.row_separator)):
            for text in texts:
                if end and end in text:
                    raise self.failure(f"column {name}: {text!r} holds a line end")

    def padded(self, name: str, texts: list[str], width: int, pad: str) -> list[str]:
        if max(map(len, texts)) > width:
            at, text = next(it for it in enumerate(texts) if len(it[1]) > width)
            raise self.failure(
                f"row {self.row_count + at + 1}, column {name}: {text!r} is longer "
                f"than its {width} characters"
            )
        if pad == "0" and self.columns[name].numeric:  # None must not read as 0.
            return [it.zfill(width) if it else " " * width for it in texts]
        sides = {"left": str.ljust, "right": str.rjust, "center": str.center}
        side = sides[self.align.get(name, "left")]
        return list(map(side, texts, repeat(width), repeat(pad)))
