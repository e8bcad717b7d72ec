"""What surrounds a flow on Spark: nothing is delivered until every check has passed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, Observation, SparkSession

from .failure import JobFailure
from .flow import FlowScope
from .run import JobRun
from .spark_session import spark_session
from .spark_values import ORDER, arrow_values, shuffled, spark_type
from .values import ValueType


class ReadAgain(Exception):
    """A file was cut where it must not be, and its reader will now leave it whole."""


class Watch:
    """A figure that Spark gathers while it does other work on a frame.

    Spark may do that work twice, so the figure must be one that repeats don't change.
    """

    def __init__(self, rows: DataFrame, figure: Column) -> None:
        self.rows, self.figure, self.observation = (
            rows,
            figure.alias("it"),
            Observation(),
        )
        self.frame = rows.observe(self.observation, self.figure)

    def seen(self) -> Any:
        with suppress(Exception):  # Each kind of session has its own error.
            return self.observation.get["it"]
        # Spark found that no result needed these rows, and skipped them.
        return self.rows.select(self.figure).collect()[0][0]


class SparkScope(FlowScope):
    def __init__(self, run: JobRun) -> None:
        super().__init__(run)
        self.attempt = ExitStack()
        self.verdicts: list[Callable[[], None]] = []
        self.deliveries: list[Callable[[], None]] = []

    @cached_property
    def spark(self) -> SparkSession:
        session, tag = spark_session(self.run), f"tjc-{os.urandom(8).hex()}"
        session.addTag(tag)
        self.cleanup.callback(session.removeTag, tag)
        self.cleanup.push(lambda kind, *_: stop_work(session, tag) if kind else None)
        return session

    def execute(self, transform: Callable[[], None]) -> None:
        while True:
            self.verdicts, self.deliveries = [], []
            try:
                with self.attempt:
                    self.spark  # noqa: B018 - a column can only be made once it runs
                    transform()
                    for step in self.verdicts + self.deliveries:
                        step()
                return
            except ReadAgain:
                continue
            except Exception as error:
                if type(error).__module__.startswith(("pyspark", "py4j", "grpc")):
                    raise JobFailure(spark_reason(error)) from error
                raise

    def shared(self, frame: DataFrame) -> DataFrame:
        """Computed once, and kept on the executors' disks for all that take it."""
        self.kept(frame).count()
        self.run.check_stop()
        return frame

    def kept(self, frame: DataFrame) -> DataFrame:
        """As `shared`, but the caller computes it, and must take all its rows."""
        self.attempt.callback(release_frame, frame.persist(StorageLevel.DISK_ONLY))
        return frame

    def count_rows(self, frame: DataFrame) -> int:
        """A plain count would leave out the columns whose checks it must run."""
        return (frame if frame.is_cached else self.kept(frame)).count()

    def drain(self, frame: DataFrame) -> None:
        """Compute rows that nothing takes, for the errors that they may hold."""
        frame.write.format("noop").mode("overwrite").save()

    def forbid(
        self, rows: DataFrame, culprit: Column, failure: Callable[[Any], Exception]
    ) -> DataFrame:
        """The same rows. The flow fails if `culprit`, a figure of them, has a value."""

        def judge() -> None:
            if found := watch.seen():
                raise failure(found)

        watch = Watch(rows, culprit)
        self.verdicts.append(judge)
        return watch.frame

    def frame_of(
        self, rows: Iterable[Sequence[Any]], columns: dict[str, ValueType]
    ) -> DataFrame:
        """Rows that the driver has."""
        cursor, tables, count = iter(self.paced(rows)), [], 0
        while batch := [row for _, row in zip(range(50_000), cursor)]:
            tables.append(ordered_table(batch, count, columns))
            count += len(batch)
        table = pa.concat_tables(tables or [ordered_table([], 0, columns)])
        dtypes = ["long", *map(spark_type, columns.values())]
        # Left to itself, Spark would give a datetime a zone.
        schema = ", ".join(f"c{at} {it}" for at, it in enumerate(dtypes))
        return shuffled(self.spark.createDataFrame(table, schema).toDF(ORDER, *columns))


def ordered_table(rows: list[Any], first: int, columns: dict[str, ValueType]) -> Any:
    arrays = [pa.array(range(first, first + len(rows)), pa.int64())]
    for at, kind in enumerate(columns.values()):
        arrays.append(arrow_values([row[at] for row in rows], kind))
    return pa.table(arrays, [f"c{at}" for at in range(len(arrays))])


def stop_work(session: SparkSession, tag: str) -> None:
    with suppress(Exception):  # The failure may be that Spark has gone.
        session.interruptTag(tag)


def release_frame(frame: DataFrame) -> None:
    with suppress(Exception):  # As above.
        frame.unpersist(blocking=True)


def spark_reason(error: Exception) -> str:
    """The line of Spark's long report that says what went wrong."""
    text = str(error).strip()
    if re.search(r"NUMERIC_VALUE_OUT_OF_RANGE|ARITHMETIC_OVERFLOW", text):
        return "the result is too large"
    causes = re.findall(
        r"(?m)^(?:Caused by: |: )?[\w.]*(?:Error|Exception|Failure): .+", text
    )
    reason = causes[-1] if causes else text.partition("\n")[0]
    return f"Spark failed: {reason.removeprefix('Caused by').lstrip(': ')}"
