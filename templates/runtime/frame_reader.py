"""Reading a delimited file as a data frame.

Polars takes the lines and values that it is sure to read as the Python engine does.
The others go to that engine's own code.
"""

from __future__ import annotations

import contextvars
import os
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from .column_parser import ColumnParser
from .delimited_file import DelimitedFile
from .delimited_reader import DelimitedReader
from .frame_source import FrameSource, numbered_origin, parsed_frame
from .frame_values import LINE, WHITESPACE, dtype_of, strftime_of
from .table_reader import BadRow
from .values import ValueType

FRAME_BLOCK_CHARACTERS = 4_000_000
SMALL_FILE_CHARACTERS = 32_768


class FrameReader(DelimitedReader, FrameSource):
    def frame_blocks(
        self, names: Sequence[str], rejects: bool
    ) -> Iterator[tuple[pl.DataFrame, list[Any]]]:
        # Polars writes numbers as fast as text, so only dates are worth keeping so.
        self.as_text = [n for n in self.as_text if "date" in self.columns[n].name]
        origin = numbered_origin(self)
        for frame, bad_rows in self.read_ahead(self.parsed_blocks(names)):
            self.row_count += frame.height + len(bad_rows)
            if bad_rows and not rejects:
                raise self.failure(bad_rows[0])
            yield frame.select(*names, origin), list(map(self.reject, bad_rows))
            self.flow.flush()

    def parsed_blocks(
        self, names: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, list[BadRow]]]:
        parsers = self.parsers(list(self.columns))
        # Each join hashes its lookup anew, which a block must be large enough to repay.
        size = max(FRAME_BLOCK_CHARACTERS, 50 * self.flow.longest_lookup)
        text = self.file.next_block(size)
        # In a loop over small files, the cost of each call of Polars would add up.
        is_repeated = self.component in self.flow.run.rows
        while True:
            if is_repeated and 0 < len(text) < SMALL_FILE_CHARACTERS:
                yield parsed_frame(self, parsers, self.file.split(text), names)
            else:
                texts, bad_rows = split_frame(self.file, text, list(self.columns))
                frame, bad_values = typed_frame(texts, parsers)
                yield frame, sorted(bad_rows + bad_values)
            if not (text := self.file.next_block(size)):
                return

    def read_ahead(self, blocks: Iterator[Any]) -> Iterator[Any]:
        """Parse the next block of a large file while the flow works on this one."""
        # A pipe could hold the thread for good, and a limit counts the rows taken.
        size = os.path.getsize(self.origin) if os.path.isfile(self.origin) else 0
        if size <= FRAME_BLOCK_CHARACTERS or getattr(self.file, "room", None):
            yield from blocks
            return
        from concurrent.futures import ThreadPoolExecutor

        thread = self.flow.cleanup.enter_context(ThreadPoolExecutor(1))
        settings = contextvars.copy_context()  # Those of decimals.

        def following() -> Any:
            return settings.run(lambda: next(blocks, None))

        coming = thread.submit(following)
        while block := coming.result():
            coming = thread.submit(following)
            yield block


def split_frame(
    file: DelimitedFile, text: str, names: list[str]
) -> tuple[pl.DataFrame, list[BadRow]]:
    """A block's fields as text, with each row's line, and the misshapen rows."""
    is_csv = getattr(file, "is_csv", True) and file.separator.isascii()
    is_usual = is_csv and (file.trim or not file.padded)
    is_usual = is_usual and (getattr(file, "quote", '"') or '"' not in text)
    is_usual = is_usual and (file.drop_empty == "rows" or max(file.positions) > 0)
    found = split_natively(file, text) if text and is_usual else None
    if found is None:
        columns, lines, bad_rows = (
            file.split(text) if text else ([()] * len(names), (), [])
        )
        series = [pl.Series(*pair, dtype=pl.String) for pair in zip(names, columns)]
        return pl.DataFrame([*series, pl.Series(LINE, lines, pl.Int64)]), bad_rows
    fields, bad_rows = found
    every = pl.exclude(LINE)
    if file.trim:
        fields = fields.with_columns(every.str.strip_chars(WHITESPACE))
    if file.drop_empty == "rows" and (fields.to_series() == "").any():
        fields = fields.filter(pl.any_horizontal(every != ""))
    wanted = (pl.nth(at).alias(name) for name, at in zip(names, file.positions))
    return fields.select(*wanted, LINE), bad_rows


def split_natively(
    file: DelimitedFile, text: str
) -> tuple[pl.DataFrame, list[BadRow]] | None:
    if "\r" in text:
        if text.count("\r") != text.count("\r\n"):
            return None
        text = text.replace("\r\n", "\n")
    if file.ragged:
        file.fit_width(text)
    data = (text if text.endswith("\n") else f"{text}\n").encode()
    first = file.lines_read + 1
    if b'"' not in data and (fields := read_full_rows(file, data)) is not None:
        file.lines_read += fields.height
        return fields.with_columns(line_numbers(first, fields.height)), []
    lines = pl.read_lines(b"\n" + data).to_series()[1:]
    numbers = line_numbers(first, lines.len())
    mark = f"\\x{ord(file.separator):02x}"
    field = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
    sound = lines.str.contains(f"^{field}(?:{mark}{field}){{{file.width - 1}}}$")
    odd = lines.filter(~sound)
    if file.ragged and odd.len() or odd.str.contains('"', literal=True).any():
        return None
    bad_rows = file.odd_rows(zip(numbers.filter(~sound), odd))
    file.lines_read = first + lines.len() - 1
    if odd.len():
        data = (lines.filter(sound) + "\n").str.join("").item().encode()
    return read_fields(file, data).with_columns(numbers.filter(sound)), bad_rows


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True).alias(LINE)


def read_full_rows(file: DelimitedFile, data: bytes) -> pl.DataFrame | None:
    """Unquoted lines, if each has the right number of fields."""
    try:
        fields = read_fields(file, data)
    except pl.exceptions.PolarsError:  # A row is too long.
        return None
    # Polars pads a short row, which then has more separators than the file does.
    size = sum(fields.select(pl.all().str.len_bytes().sum()).row(0))
    return fields if size + fields.height * fields.width == len(data) else None


def read_fields(file: DelimitedFile, data: bytes) -> pl.DataFrame:
    # Our own first line keeps Polars from seeing a byte-order mark or an archive.
    names = [f"field{at}" for at in range(file.width)]
    header = file.separator.join(f'"{name}"' for name in names) + "\n"
    return pl.read_csv(
        header.encode() + data,
        separator=file.separator,
        schema=dict.fromkeys(names, pl.String),
        empty_string_is_null=False,
        truncate_ragged_lines=False,
    )


def typed_frame(
    texts: pl.DataFrame, parsers: dict[str, ColumnParser]
) -> tuple[pl.DataFrame, list[BadRow]]:
    natives = (
        native_values(name, parser).alias(name) for name, parser in parsers.items()
    )
    frame = texts.with_columns(natives)
    bad: dict[int, BadRow] = {}
    for name, parser in parsers.items():
        column, values = texts[name], frame[name]
        if parser.kind.name == "str" or not values.has_nulls():
            continue
        unsure = column.filter(values.is_null()).unique()
        parsed = pl.Series(parser.parse_all(unsure.to_list()), dtype=values.dtype)
        if parsed.count():
            found = column.replace_strict(unsure, parsed, default=None)
            frame = frame.with_columns(values.fill_null(found))
        if parser.faults:
            faulty = texts.filter(column.is_in(list(parser.faults)))
            for (*fields, line), text in zip(faulty.iter_rows(), faulty[name]):
                message = f"{name}: {parser.faults[text]}"
                bad.setdefault(line, BadRow(line, fields, "BAD_VALUE", message))
    if bad:
        frame = frame.filter(~pl.col(LINE).is_in(list(bad)))
    return frame, list(bad.values())


def native_values(name: str, parser: ColumnParser) -> pl.Expr:
    """The values that Polars is sure of, and None for the rest."""
    kind, texts = parser.kind, pl.col(name)
    dtype = pl.String if parser.as_text else dtype_of(kind)
    if kind.name == "str":
        return pl.when(texts != "").then(texts) if kind.optional else texts
    if kind.name == "datetime":
        return native_datetimes(texts, kind, parser.as_text)
    if not kind.numeric:
        return pl.lit(None, dtype)
    if marks := parser.respell:
        texts = native_respelling(texts, marks.decimal_mark, marks.groups)
    values = texts.cast(dtype, strict=False)
    if kind.name == "int":
        return values
    scale = getattr(kind, "scale", 100)
    digits = getattr(kind, "precision", 200) - scale
    if hasattr(kind, "single"):
        values, digits = values.cast(pl.Float32).cast(dtype), 38
    whole = f"[0-9]{{1,{digits}}}" if digits else "0"
    fraction = rf"(?:\.[0-9]{{1,{scale}}})?" if scale else ""
    return pl.when(texts.str.contains(f"^-?{whole}{fraction}$")).then(values)


def native_respelling(texts: pl.Expr, decimal_mark: str, groups: str) -> pl.Expr:
    mark, group = pl.escape_regex(decimal_mark), pl.escape_regex(groups[:1])
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|" if groups else ""
    sound = texts.str.contains(f"^-?(?:{grouped}[0-9]+)(?:{mark}[0-9]+)?$")
    plain = texts.str.replace_all(groups[0], "", literal=True) if groups else texts
    return pl.when(sound).then(plain.str.replace(decimal_mark, ".", literal=True))


def native_datetimes(texts: pl.Expr, kind: ValueType, as_text: bool) -> pl.Expr:
    pattern = strftime_of(kind)
    if not hasattr(kind, "pattern"):
        pattern, texts = "%Y-%m-%dT%H:%M:%S", texts.str.replace(" ", "T", literal=True)
    if pattern is None:
        return pl.lit(None, pl.String if as_text else pl.Datetime("us"))
    values = texts.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    sure = (values.dt.strftime(pattern) == texts) & values.dt.year().is_between(1, 9999)
    return pl.when(sure).then(texts if as_text else values)
