"""Writing rows as a JSON array, or as JSON Lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from json.encoder import encode_basestring
from typing import Any

from .failure import BadValue, JobFailure
from .flow import FlowScope
from .json_stream import is_json_lines
from .json_text import to_json
from .output_file import OutputFile
from .table_writer import TableWriter
from .values import ValueType

APPENDS_JSON_LINES = "only JSON Lines can be appended to"
NO_BLOCK_IN_JSON_LINES = "JSON Lines have no block"


def nest_json(members: dict[str, Any], keys: Sequence[str], value: Any) -> None:
    """Put a value, which is no dict, into the objects that its keys lead through."""
    for key in keys[:-1]:
        members = members.setdefault(key, {})
        if not isinstance(members, dict):
            raise BadValue(f"`{key}` would be both a value and an object")
    if keys[-1] in members:
        raise BadValue(f"`{'.'.join(keys)}` would be written twice")
    members[keys[-1]] = value


def json_pieces(members: dict[str, Any]) -> Iterator[Any]:
    """An object's punctuation and keys as text, with its values in between."""
    yield "{"
    for at, (key, value) in enumerate(members.items()):
        yield f"{',' if at else ''}{encode_basestring(key)}:"
        yield from json_pieces(value) if isinstance(value, dict) else [value]
    yield "}"


def json_texts(kind: ValueType, values: list[Any]) -> list[str]:
    if kind.name == "object":
        return list(map(to_json, values))
    texts = values if kind.name == "str" and not kind.optional else kind.texts(values)
    if not kind.numeric and kind.name != "bool":
        texts = list(map(encode_basestring, texts))
    if kind.optional:
        return ["null" if it is None else text for it, text in zip(values, texts)]
    return texts


class JsonWriter(TableWriter):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        paths: dict[str, list[str]] | None = None,
        block: str | None = None,
        lines: bool | None = None,
        opener: Callable[..., OutputFile] = OutputFile,
    ) -> None:
        super().__init__(flow, component, columns)
        self.is_lines = is_json_lines(file, lines)
        self.file = opener(flow, component, file)
        if self.file.appends and not self.is_lines:
            raise JobFailure(f"{APPENDS_JSON_LINES}; say lines=True", component)
        if block is not None and self.is_lines:
            raise JobFailure(f"{NO_BLOCK_IN_JSON_LINES}; say lines=False", component)
        members: dict[str, Any] = {}
        try:
            for at, name in enumerate(columns):
                nest_json(members, (paths or {}).get(name, [name]), at)
        except BadValue as error:
            raise JobFailure(str(error), component) from None
        self.pieces = list(json_pieces(members))
        opening, self.closing = "[", "\n]\n"
        if block is not None:
            opening, self.closing = f"{{{encode_basestring(block)}:[", "\n]}\n"
        if not self.is_lines:  # Before the start, so that it precedes an archive's end.
            flow.finishers.append(lambda: self.file.write(self.closing.encode()))
        self.file.start(b"" if self.is_lines else opening.encode(), b"\n")

    def write_columns(self, columns: list[list[Any]]) -> None:
        texts = []
        for (name, kind), values in zip(self.columns.items(), columns):
            try:
                texts.append(json_texts(kind, values))
            except BadValue as error:
                raise JobFailure(f"{name}: {error}", self.component) from None
        pieces = [*self.pieces, "\n"] if self.is_lines else [",\n", *self.pieces]
        parts = (repeat(it) if isinstance(it, str) else texts[it] for it in pieces)
        text = "".join(chain.from_iterable(zip(*parts)))
        self.file.write((text if self.row_count else text.removeprefix(",")).encode())
