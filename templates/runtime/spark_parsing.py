"""Parsing part of a file on an executor.

Arrow takes the lines and values that it is sure to read as the Python engine does.
The others go to that engine's own code.
"""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from .column_parser import ColumnParser
from .delimited_file import DelimitedFile
from .frame_values import WHITESPACE
from .spark_values import arrow_type_of, arrow_values, spark_type
from .table_reader import BadRow, TableReader

# Some rows' values by column, how many rows that is, and the bad rows among them.
ParsedRows = tuple[dict[str, "Any"], int, list[BadRow]]


class PieceOutput:
    """A piece of a file as batches: its rows, its rejects, and a last row of notes."""

    def __init__(self, schema: Any, names: Sequence[str], rejects: bool) -> None:
        self.schema, self.names, self.rejects = schema, names, rejects

    def batches(
        self,
        reader: TableReader,
        blocks: Iterable[ParsedRows],
        notes: dict[str, Any],
        first: int,
    ) -> Iterator[Any]:
        """`first` is the place of its first row in the order."""
        for values, height, bad_rows in blocks:
            if bad_rows and not self.rejects:
                notes["bad"] = vars(bad_rows[0]) | {"fields": ()}
                return
            start = first + notes["rows"]
            notes["rows"] += height + len(bad_rows)
            given = {f"c{at}": values[name] for at, name in enumerate(self.names)}
            yield self.batch(start, height, given)
            if bad_rows:
                notes["has_rejects"] = True
                raw = [
                    [*it[:-1], str(it[-1]), notes["piece"]]
                    for it in map(reader.reject, bad_rows)
                ]
                yield self.batch(
                    start + height,
                    len(raw),
                    {"reject": pa.array(raw, pa.list_(pa.string()))},
                )

    def ending(self, notes: dict[str, Any]) -> Any:
        return self.batch(0, 1, {"notes": pa.array([json.dumps(notes)])})

    def batch(self, start: int, height: int, given: dict[str, Any]) -> Any:
        given["order"] = pa.arange(start, start + height)
        arrays = [
            given[it.name] if it.name in given else pa.nulls(height, it.type)
            for it in self.schema
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


def parsed_by_python(
    reader: TableReader, parsers: Any, block: Any, names: Sequence[str]
) -> ParsedRows:
    fields, lines, bad_rows = block
    values, bad = reader.parse_block(parsers, fields, lines)
    kept = [at for at in range(len(lines)) if at not in bad] if bad else None
    arrays = {
        name: arrow_values(
            values[name] if kept is None else [values[name][at] for at in kept],
            reader.columns[name],
        )
        for name in names
    }
    return arrays, len(lines) - len(bad), sorted([*bad_rows, *bad.values()])


def parsed_text(
    file: DelimitedFile, text: str, parsers: dict[str, ColumnParser]
) -> ParsedRows:
    first = file.lines_read + 1
    lines: Sequence[int]
    bad_rows: list[BadRow]
    if (texts := split_by_arrow(file, text)) is not None:
        file.lines_read += len(texts[0])
        lines, bad_rows = range(first, file.lines_read + 1), []
    else:
        fields, lines, bad_rows = file.split(text)
        texts = [pa.array(it, pa.string()) for it in fields]
    values = {}
    bad: dict[int, BadRow] = {}
    for (name, parser), column in zip(parsers.items(), texts):
        values[name], faults = typed_array(column, parser)
        for at in faults.keys() - bad.keys():
            row = [it[at].as_py() for it in texts]
            bad[at] = BadRow(lines[at], row, "BAD_VALUE", f"{name}: {faults[at]}", name)
    if bad:
        is_sound = pc.invert(pc.is_in(pa.arange(0, len(lines)), pa.array(list(bad))))
        values = {name: it.filter(is_sound) for name, it in values.items()}
    return values, len(lines) - len(bad), sorted([*bad_rows, *bad.values()])


def split_by_arrow(file: DelimitedFile, text: str) -> list[Any] | None:
    """The wanted fields by column, if every line is one sound row that is not empty."""
    is_usual = getattr(file, "is_csv", True) and getattr(file, "quote", '"')
    if not is_usual or file.padded != bool(file.trim) or text[0] == "\ufeff":
        return None
    if (
        not file.separator.isascii()
        or "\r" in text
        and text.count("\r") != text.count("\r\n")
    ):
        return None
    data = text.encode()
    if '"' in text and (file.padded or not has_simple_quotes(data, file.separator)):
        return None
    names = [str(at) for at in range(file.width)]
    try:
        table = arrow_csv.read_csv(
            io.BytesIO(data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            arrow_csv.ParseOptions(delimiter=file.separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    fields = [
        it.chunk(0) if it.num_chunks == 1 else it.combine_chunks()
        for it in table.columns
    ]
    if file.trim:
        fields = [pc.utf8_trim(it, WHITESPACE) for it in fields]
    is_empty = pa.scalar(True)
    for column in fields:
        is_empty = pc.and_(is_empty, pc.equal(column, ""))
        if not pc.any(is_empty).as_py():
            return [fields[at] for at in file.positions]
    return None


def has_simple_quotes(data: bytes, separator: str) -> bool:
    """Whether each is around a whole field of one line, or doubled inside that."""
    mark = f"\\x{ord(separator):02x}"
    field = f'(?:"(?:[^"\\r\\n]|"")*"|[^"\\r\\n{mark}]*)'
    pattern = f"\\A(?:{field}(?:{mark}|\\r?\\n))*\\z"
    return bool(pc.match_substring_regex(pa.scalar(data), pattern).as_py())


def typed_array(texts: Any, parser: ColumnParser) -> tuple[Any, dict[int, str]]:
    """A column's values, and by position why some have none."""
    kind = parser.kind
    if kind.name == "str":
        return (
            pc.if_else(pc.equal(texts, ""), None, texts) if kind.optional else texts
        ), {}
    values, unsure = None, texts
    if (shape := plain_shape(parser)) and len(texts):
        is_plain = pc.match_substring_regex(texts, shape)
        dtype = arrow_type_of(spark_type(kind))
        if not is_plain.false_count:
            return texts.cast(dtype), {}
        values = pc.if_else(is_plain, texts, None).cast(dtype)
        unsure = pc.if_else(is_plain, None, texts)
    coded = unsure.dictionary_encode()
    known, reasons = parser.parse_column(coded.dictionary.to_pylist())
    found = arrow_values(known, kind).take(coded.indices)
    faults = {}
    if reasons:
        places = pc.indices_nonzero(
            pc.is_in(coded.indices, pa.array(list(reasons), pa.int32()))
        )
        codes = coded.indices.take(places).to_pylist()
        faults = dict(zip(places.to_pylist(), map(reasons.__getitem__, codes)))
    return (found if values is None else pc.coalesce(values, found)), faults


def plain_shape(parser: ColumnParser) -> str:
    """A pattern for the numbers that are valid, whatever their digits."""
    kind: Any = parser.kind
    if not kind.numeric or parser.respell or hasattr(kind, "single"):
        return ""
    scale = getattr(kind, "scale", 0 if kind.name == "int" else 30)
    digits = kind.precision - scale if hasattr(kind, "scale") else 18
    whole = f"[0-9]{{1,{digits}}}" if digits else "0"
    return f"^-?{whole}" + (rf"(?:\.[0-9]{{1,{scale}}})?$" if scale else "$")
