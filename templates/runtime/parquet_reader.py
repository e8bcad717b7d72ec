"""Reading a Parquet file as typed rows, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq

from .cells import CellParser, CellReader
from .dynamic import dynamic_column, is_dynamic
from .failure import BadValue, JobFailure
from .flow import BATCH_ROWS, FlowScope
from .headers import header_key
from .parquet_types import type_from_arrow
from .table_reader import Block
from .unreadable import UnreadableCell
from .values import ValueType

ARROW_ERRORS = (ValueError, OverflowError, NotImplementedError)


def python_held_type(stored: Any) -> Any:
    """The same type, with microseconds for nanoseconds at any depth."""
    if getattr(stored, "unit", "") == "ns":
        if pa.types.is_timestamp(stored):
            return pa.timestamp("us", stored.tz)
        return pa.time64("us") if pa.types.is_time(stored) else pa.duration("us")
    if pa.types.is_dictionary(stored):
        return python_held_type(stored.value_type)
    if "[ns" not in str(stored):
        return stored
    if pa.types.is_struct(stored):
        return pa.struct([it.with_type(python_held_type(it.type)) for it in stored])
    if pa.types.is_map(stored):
        return pa.map_(*map(python_held_type, (stored.key_type, stored.item_type)))
    return pa.large_list(python_held_type(stored.value_type))


def arrow_cells(array: Any) -> list[Any]:
    if array.type == pa.float32():  # By its digits, so that 0.1 stays 0.1.
        array = array.cast(pa.string()).cast(pa.float64())
    held = python_held_type(array.type)
    with suppress(*ARROW_ERRORS):
        return list((array if held == array.type else array.cast(held)).to_pylist())
    if len(array) > 1:
        half = len(array) // 2
        return arrow_cells(array[:half]) + arrow_cells(array[half:])
    reason = "is finer than a microsecond, or outside the years 1 to 9999"
    if not pa.types.is_temporal(array.type):
        return [UnreadableCell("", f"the {array.type} is not valid, or {reason}")]
    text = array.cast(pa.string())[0].as_py()
    return [UnreadableCell(text, f"{text} {reason}; read it as str")]


def unreadable_among(cells: Sequence[Any]) -> bool:
    return UnreadableCell in set(map(type, cells))


class ParquetParser(CellParser):
    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        if self.kind.name == "object" and unreadable_among(cells):
            return self.parse_cells(cells)
        return super().parse_column(cells)

    def read_one(self, cell: Any) -> Any:
        if isinstance(cell, UnreadableCell) and not (
            self.kind.name == "str" and cell.shown
        ):
            raise BadValue(cell.reason)
        if getattr(cell, "tzinfo", None) and self.kind.name in ("date", "datetime"):
            remedy = 'name the zone to read it in, as in time_zone="UTC"'
            raise BadValue(f"{cell.isoformat()} has a time zone; {remedy}")
        return super().read_one(cell)


class ParquetReader(CellReader):
    parser = ParquetParser

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        time_zone: str | None = None,
    ) -> None:
        super().__init__(flow, component, columns)
        self.origin = file
        try:
            self.zone = ZoneInfo(time_zone) if time_zone else None
        except (KeyError, ValueError):
            raise JobFailure(f"unknown time zone {time_zone!r}", component) from None
        with self.blamed():
            # Given a name, pyarrow would take a URL too.
            self.stream = flow.cleanup.enter_context(open(file, "rb"))  # noqa: SIM115
            self.file = self.opened("us")
            stored = self.file.schema_arrow
            declared = [it for it in columns if not is_dynamic(columns[it])]
            self.names = [stored_column(it, stored.names) for it in declared]
            self.undeclared = []
            if len(declared) < len(columns):
                others = (it for it in stored.names if it not in self.names)
                self.undeclared = [stored_column(it, stored.names) for it in others]
        for name in self.undeclared:
            found = stored.field(name).type
            is_moved = self.zone and getattr(found, "tz", None)
            found = pa.timestamp("us") if is_moved else found
            flow.dynamic_types[name] = type_from_arrow(found)

    def opened(self, int96_unit: str) -> Any:
        return pq.ParquetFile(
            self.stream,
            coerce_int96_timestamp_unit=int96_unit,
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except BadValue as error:
            raise JobFailure(f"{self.origin}: {error}", self.component) from None
        except (OSError, pa.ArrowException) as error:
            reason = getattr(error, "strerror", None) or error
            message = f"{self.origin}: cannot read it as Parquet: {reason}"
            raise JobFailure(message, self.component) from error

    def place(self, line: int, column: str = "") -> str:
        return f"{self.origin}, row {line}"

    def blocks(self) -> Iterator[Block]:
        first = 1
        for height, cells in self.batches([*self.names, *self.undeclared]):
            fields: list[Sequence[Any]] = [cells[name] for name in self.names]
            if len(fields) < len(self.columns):
                others = [cells[name] for name in self.undeclared]
                for name, column in zip(self.undeclared, others):
                    self.check_undeclared(name, column, first)
                fields.append(dynamic_column(self.undeclared, others, height))
            yield fields, range(first, first + height), []
            first += height

    def check_undeclared(self, name: str, cells: list[Any], first: int) -> None:
        if unreadable_among(cells):
            for line, cell in enumerate(cells, first):
                if isinstance(cell, UnreadableCell):
                    message = f"{self.place(line)}: column {name}: {cell.reason}"
                    raise JobFailure(message, self.component)

    def batches(self, names: list[str]) -> Iterator[tuple[int, dict[str, list[Any]]]]:
        # INT96 times wrap round in nanoseconds and are cut in microseconds: read both.
        old = [it.path for it in self.file.schema if it.physical_type == "INT96"]
        old = [it for it in old if it in names]
        with self.blamed():
            coarse = self.file.iter_batches(
                BATCH_ROWS, columns=names, use_threads=False
            )
            fine: Iterator[Any] = repeat(None)
            if old:
                fine = self.opened("ns").iter_batches(BATCH_ROWS, columns=old)
            for batch, finer in zip(coarse, fine):
                cells = {name: self.cells_of(batch[name]) for name in names}
                for name in old:
                    restore_nanoseconds(cells[name], batch[name], finer[name])
                yield batch.num_rows, cells

    def cells_of(self, array: Any) -> list[Any]:
        cells = arrow_cells(array)
        if not (self.zone and getattr(array.type, "tz", None)):
            return cells
        return [
            (
                it.astimezone(self.zone).replace(tzinfo=None)
                if hasattr(it, "tzinfo")
                else it
            )
            for it in cells
        ]


def stored_column(name: str, stored: list[str]) -> str:
    found = [it for it in stored if it == name] or [
        it for it in stored if header_key(it) == header_key(name)
    ]
    if len(found) != 1:
        fault = f"has the column {name} twice" if found else f"lacks the column {name}"
        raise BadValue(f"it {fault}; it has {stored}")
    return found[0]


def restore_nanoseconds(cells: list[Any], coarse: Any, fine: Any) -> None:
    counts = (it.cast(pa.int64()).to_pylist() for it in (coarse, fine))
    for at, (micros, nanos) in enumerate(zip(*counts)):
        if micros is not None and 0 < nanos - micros * 1000 < 1000:
            cells[at] = arrow_cells(fine[at : at + 1])[0]
