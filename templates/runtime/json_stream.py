"""Decoding a JSON file a piece at a time, with the line of each piece."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from json import JSONDecodeError, JSONDecoder
from typing import IO, Any

from .failure import BadValue
from .json_path import UnreadableJson
from .json_text import (
    JSON_TOO_DEEP,
    STRICT_JSON,
    check_decoded,
    decode_json,
    json_fault,
)
from .text_file import LONGEST_LINE

JSON_BLOCK = 65_536
LONGEST_JSON_VALUE = 256_000_000
JSON_SPACE = re.compile(r"[ \t\n]*")
JSON_COMMA = re.compile(r"[ \t\n]*,[ \t\n]*(?=[^ \t\n])")
# Some values, and the line on which each starts.
JsonBatch = tuple[list["Any"], Sequence[int]]


def is_json_lines(file: str, lines: bool | None) -> bool:
    by_name = bool(re.search(r"(?i)\.(jsonl|ndjson)(\.gz|\.zip)?$", file))
    return by_name if lines is None else lines


def decoded_or_unreadable(text: str) -> Any:
    try:
        return decode_json(text)
    except BadValue as error:
        return UnreadableJson(str(error), text)


class JsonStream:
    """A `BadValue` from here is about `line`, and ends the reading."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream, self.at, self.line = stream, 0, 1
        self.text = stream.read(1).removeprefix("\ufeff")

    def line_batches(self) -> Iterator[JsonBatch]:
        while text := self.text + self.stream.read(JSON_BLOCK):
            last = self.stream.readline(LONGEST_LINE)
            self.text, lines = "", (text + last).removesuffix("\n").split("\n")
            if len(last) == LONGEST_LINE:
                self.line += len(lines) - 1
                raise BadValue(
                    f"the line reaches {LONGEST_LINE:,} characters; "
                    "if the file is one document, say lines=False"
                )
            yield self.decode_lines(lines, text + last)
            self.line += len(lines)

    def decode_lines(self, lines: list[str], text: str) -> JsonBatch:
        with suppress(ValueError, RecursionError):
            values, ends = zip(*map(STRICT_JSON.raw_decode, lines))
            if sum(ends) == sum(map(len, lines)):
                check_decoded(list(values), text)
                return list(values), range(self.line, self.line + len(lines))
        numbers = [at for at, line in enumerate(lines, self.line) if line.strip()]
        return [decoded_or_unreadable(lines[at - self.line]) for at in numbers], numbers

    def read_more(self) -> bool:
        """A long value is decoded afresh after each read, so the reads grow."""
        held = len(self.text) - self.at
        if held >= LONGEST_JSON_VALUE:
            raise BadValue(f"one value reaches {LONGEST_JSON_VALUE:,} characters")
        more = self.stream.read(
            min(max(JSON_BLOCK, 3 * held), LONGEST_JSON_VALUE - held)
        )
        if more:
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def move_to(self, at: int) -> None:
        self.line += self.text.count("\n", self.at, at)
        self.at = at

    def peek(self) -> str:
        """The next character after any spaces; none at the end of the file."""
        while True:
            if spaces := JSON_SPACE.match(self.text, self.at):
                self.move_to(spaces.end())
            if self.at < len(self.text) or not self.read_more():
                return self.text[self.at : self.at + 1]

    def skip(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def expect(self, mark: str, what: str) -> None:
        if not self.skip(mark):
            error = JSONDecodeError(f"expecting {what}", self.text, self.at)
            raise BadValue(json_fault(error))

    def next_text(self) -> str:
        """The text of the next value, which may still break our stricter rules."""
        self.peek()
        lenient = JSONDecoder(parse_int=len, parse_float=len, object_pairs_hook=len)
        while True:
            try:
                end = lenient.raw_decode(self.text, self.at)[1]
                # A number may go on in the next block.
                if end + 2 < len(self.text) or not self.read_more():
                    break
            except JSONDecodeError as error:
                is_cut = error.pos + 16 > len(self.text) or "Unterminated" in error.msg
                if not is_cut or not self.read_more():
                    self.move_to(error.pos)
                    raise BadValue(json_fault(error)) from None
            except RecursionError:
                raise BadValue(JSON_TOO_DEEP) from None
        text = self.text[self.at : end]
        self.move_to(end)
        return text

    def next_value(self) -> Any:
        self.peek()
        line, value = self.line, decoded_or_unreadable(self.next_text())
        if isinstance(value, UnreadableJson):
            self.line = line
            raise BadValue(value.reason)
        return value

    def member_keys(self, members: dict[str, Any]) -> Iterator[str]:
        """After `{`: each key, whose value the caller reads into `members`."""
        while not self.skip("}"):
            if members:
                self.expect(",", "',' or '}'")
            if self.peek() != '"':
                self.expect('"', "a key in double quotes")
            if (key := self.next_value()) in members:
                raise BadValue(f"an object has the key {key!r} twice")
            self.expect(":", "':'")
            yield key

    def item_batches(self) -> Iterator[JsonBatch]:
        """After `[`: the items, up to its `]`."""
        goes_on = not self.skip("]")
        while goes_on:
            values, lines = self.whole_items()
            self.peek()
            lines.append(self.line)
            values.append(decoded_or_unreadable(self.next_text()))
            if goes_on := not self.skip("]"):
                self.expect(",", "',' or ']'")
            yield values, lines

    def whole_items(self) -> tuple[list[Any], list[int]]:
        """The good items that the text in hand has, each with its comma."""
        self.peek()
        text, start, at, line = self.text, self.at, self.at, self.line
        decode, comma, limit = STRICT_JSON.raw_decode, JSON_COMMA.match, at + JSON_BLOCK
        values, lines = [], []
        with suppress(ValueError, RecursionError):
            while at < limit:
                value, end = decode(text, at)
                if not (after := comma(text, end)):
                    break
                values.append(value)
                lines.append(line)
                line += text.count("\n", at, at := after.end())
        try:
            check_decoded(values, text[start:at])
        except BadValue:
            values = []
            for _ in lines:
                values.append(decoded_or_unreadable(self.next_text()))
                self.skip(",")
        self.at, self.line = at, line
        return values, lines

    def expect_end(self) -> None:
        if self.peek():
            raise BadValue(
                "more follows the end of the document; "
                "if each line is a document, say lines=True"
            )
