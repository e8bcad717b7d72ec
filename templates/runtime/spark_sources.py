"""Readers as sources of Spark frames."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.compute as pc
import pyspark.sql.functions as F
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from .failure import JobFailure
from .numbers import IntType
from .spark_parsing import PieceOutput
from .spark_scope import SparkScope, Watch
from .spark_shipping import mapped_batches
from .spark_values import ORDER, arrow_type_of, shuffled, spark_type
from .table_reader import TableReader
from .values import StrType, ValueType

FILE_ORDER = (
    2**44
)  # A row's order is its file's number times this, plus its place there.
PieceNotes = dict[str, "Any"]


def local_path(name: str) -> str:
    """The path that a name stands for here, or nothing if it is another store's URI."""
    if name.startswith("file:"):
        return re.sub("^file:(//)?", "", name)
    return "" if re.match(r"[a-zA-Z][\w+.-]+:/", name) else name


def literal_glob(uri: str) -> str:
    return re.sub(r"[][*?{}\\]", r"\\\g<0>", uri)


def reject_columns(columns: dict[str, ValueType]) -> dict[str, ValueType]:
    texts = dict.fromkeys([*columns, "errorCode", "errorMessage"], StrType())
    return {**texts, "errorLine": IntType()}


class DriverSource:
    """Takes the rows of a reader that runs in the driver to Spark."""

    def __init__(self, flow: SparkScope, reader: TableReader) -> None:
        self.flow, self.reader = flow, reader
        self.found: list[DataFrame] = []  # A second attempt cannot read them again.

    def frame(self, *names: str) -> DataFrame:
        self.found = self.found or [self.framed(self.reader.rows(*names), names)]
        return self.found[0]

    def frame_and_rejects(self, *names: str) -> list[DataFrame]:
        def rows() -> Iterator[Any]:
            for good, bad in self.reader.rows_and_rejects(*names):
                yield from good
                refused.extend(bad)

        refused: list[Any] = []
        self.found = self.found or [
            self.framed(rows(), names),
            self.flow.frame_of(refused, reject_columns(self.reader.columns)),
        ]
        return self.found

    def framed(self, rows: Iterator[Any], names: Sequence[str]) -> DataFrame:
        return self.flow.frame_of(rows, {it: self.reader.columns[it] for it in names})


class SparkSource:
    """Rows that the executors read in pieces.

    Each piece leaves notes, from which the driver learns its rows and its faults.
    """

    unit = "line"
    is_ordered = False  # Whether its tasks take even several files in order.

    def __init__(
        self,
        flow: SparkScope,
        component: str,
        columns: dict[str, ValueType],
        options: dict[str, Any],
    ) -> None:
        self.flow, self.component, self.row_count = flow, component, 0
        self.columns, self.options = columns, options
        self.by_driver: DriverSource | None = None
        flow.counters[component] = lambda: self.row_count

    def file_names(self) -> dict[str, str]:
        raise NotImplementedError

    def frame(self, *names: str) -> DataFrame:
        if self.by_driver:
            return self.by_driver.frame(*names)
        watch = self.parsed(names, False)
        self.flow.verdicts.append(lambda: self.judge(self.notes_of(watch)))
        return self.rows_of(watch.frame.filter("notes is null"), names)

    def frame_and_rejects(self, *names: str) -> list[DataFrame]:
        if self.by_driver:
            return self.by_driver.frame_and_rejects(*names)
        watch = self.parsed(names, True)
        frame = self.flow.shared(watch.frame.filter("notes is null").drop("notes"))
        self.judge(pieces := self.notes_of(watch))
        before = {it["piece"]: it["before"] for it in pieces if it.get("has_rejects")}
        shifts = F.create_map(*map(F.lit, chain(("", 0), *before.items())))
        raw = F.col("reject")
        *texts, line = columns = reject_columns(self.columns)
        rejects = frame.filter(raw.isNotNull()).select(
            F.col("order").alias(ORDER),
            *(raw[at].alias(name) for at, name in enumerate(texts)),
            (raw[len(texts)].cast("long") + shifts[raw[len(columns)]]).alias(line),
        )
        return [self.rows_of(frame.filter(raw.isNull()), names), self.marked(rejects)]

    def rows_of(self, frame: DataFrame, names: Sequence[str]) -> DataFrame:
        values = (F.col(f"c{at}").alias(name) for at, name in enumerate(names))
        return self.marked(frame.select(F.col("order").alias(ORDER), *values))

    def marked(self, frame: DataFrame) -> DataFrame:
        """Spark takes the pieces of several files in an order of its own."""
        return (
            frame if self.is_ordered or len(self.file_names()) == 1 else shuffled(frame)
        )

    def parsed(self, names: Sequence[str], rejects: bool) -> Watch:
        self.flow.run.at = self.component
        dtypes = {f"c{at}": spark_type(self.columns[it]) for at, it in enumerate(names)}
        dtypes |= {"order": "long", "notes": "string"}
        fields = {name: arrow_type_of(it) for name, it in dtypes.items()}
        if rejects:
            dtypes["reject"], fields["reject"] = "array<string>", pa.list_(pa.string())
        source, parse = self.pieces(PieceOutput(pa.schema(fields), names, rejects))
        schema = ", ".join(f"{name} {it}" for name, it in dtypes.items())
        return Watch(mapped_batches(source, parse, schema), F.collect_set("notes"))

    def pieces(self, output: PieceOutput) -> tuple[DataFrame, Callable[..., Any]]:
        """What Spark reads, and the function that parses a partition of that."""
        raise NotImplementedError

    def notes_of(self, watch: Watch) -> list[PieceNotes]:
        pieces = sorted(
            map(json.loads, watch.seen()), key=lambda it: (it["file"], it["start"])
        )
        lines: dict[int, int] = {}
        for it in pieces:
            it["before"] = lines.get(it["file"], 0)
            lines[it["file"]] = it["before"] + it.get("lines", 0)
        return pieces

    def judge(self, pieces: list[PieceNotes]) -> None:
        """Raise the fault that comes first in the files."""
        names = list(self.file_names().values())
        self.row_count = sum(it["rows"] for it in pieces)
        for it, following in zip(pieces, [*pieces[1:], None]):
            self.check_cut(
                it, following if following and following["file"] == it["file"] else None
            )
            if bad := it.get("bad"):
                place = f"{names[it['file']]}, {self.unit} {it['before'] + bad['line']}"
                prefix = "column " if bad["code"] == "BAD_VALUE" else ""
                raise JobFailure(f"{place}: {prefix}{bad['message']}", self.component)
            if "fault" in it:
                raise JobFailure(it["fault"], self.component)

    def check_cut(self, piece: PieceNotes, following: PieceNotes | None) -> None:
        """Raise `ReadAgain` if the cut after this piece, or before it, may be wrong."""


class SparkFiles(SparkSource):
    """A file, a folder or a glob."""

    kind: Callable[..., Any]  # The Python engine's reader.

    def __init__(
        self,
        flow: SparkScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        **options: Any,
    ) -> None:
        super().__init__(flow, component, columns, options)
        self.name, self.path = file, local_path(file)
        self.is_one_file = os.path.exists(self.path) and not os.path.isdir(self.path)
        self.files: dict[str, int] = {}  # Each one's size, by its URI.
        if self.is_one_file and (reason := self.obstacle_here()):
            reader = self.kind(flow, component, self.path, columns, **options)
            self.by_driver = DriverSource(flow, reader)
            if not 0 < os.path.getsize(self.path) < 1_000_000:
                flow.run.log(
                    "warn",
                    f"{file} goes through the driver's memory: {reason}",
                    component,
                )

    def obstacle_here(self) -> str:
        """Why Spark cannot read the one local file."""
        if not (os.path.isfile(self.path) and os.path.getsize(self.path)):
            return "it is a pipe, or empty"
        if re.search(r"^[._]|:|\._COPYING_$", os.path.basename(self.path)):
            return "Spark passes over files with such a name"
        return ""

    def location(self) -> str:
        if not self.path:
            return self.name
        path = os.path.abspath(self.path)
        return "file://" + (literal_glob(path) if os.path.exists(path) else path)

    def spark_reader(self) -> Any:
        return self.flow.spark.read.option("recursiveFileLookup", True)

    def list_files(self) -> None:
        if self.is_one_file:
            self.files = {"": os.path.getsize(self.path)}
            return
        try:
            listed = self.spark_reader().format("binaryFile").load(self.location())
            rows = listed.select("_metadata.file_path", "length").collect()
        except AnalysisException as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            rows = []
        self.files = dict(sorted(map(tuple, rows), key=lambda it: unquote(it[0])))
        if not 0 < len(rows) < 2**63 // FILE_ORDER:
            problem = (
                f"{len(rows):,} files are too many"
                if rows
                else "no file with any content is there"
            )
            raise JobFailure(f"{self.name}: cannot read it: {problem}", self.component)

    def file_names(self) -> dict[str, str]:
        """For messages, and for opening those that are here."""
        if self.is_one_file:
            return {"": self.path}
        return {
            it: unquote(urlsplit(it).path if self.path else it) for it in self.files
        }

    def file_column(self) -> Any:
        return F.lit("") if self.is_one_file else F.col("_metadata.file_path")

    def parsed(self, names: Sequence[str], rejects: bool) -> Watch:
        self.flow.run.at = self.component
        self.list_files()
        return super().parsed(names, rejects)


def by_piece(batches: Iterator[Any]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Slices of batches, each with the values that its first two columns hold."""
    for batch in batches:
        keys = batch.columns[:2]
        changes = pc.or_(*(pc.not_equal(it[1:], it[:-1]) for it in keys))
        cuts = [
            0,
            *(at + 1 for at in pc.indices_nonzero(changes).to_pylist()),
            len(batch),
        ]
        for start, end in zip(cuts, cuts[1:]) if len(batch) else ():
            yield tuple(it[start].as_py() for it in keys), batch[start:end]
