"""The relational operators on Spark, with the Python engine's choice among equal rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

import pyspark.sql.functions as F
from pyspark.sql import Column, DataFrame, Window

from .deviation import RunningDeviation
from .relational import duplicate_key, only_match
from .spark_checks import python_column
from .spark_scope import SparkScope
from .spark_values import ORDER, columns_named, is_shuffled, shuffled

# Whether every inner join so far has found the row a match.
JOINED = "#joined"
LOOKUP_ORDER = "#lookup order"
RANK = "#rank"
BROADCAST_BYTES = 32_000_000


def in_order_of(flow: SparkScope, frame: DataFrame, *keys: Column) -> DataFrame:
    """A stable sort. Spark first samples the rows, which should not make them twice."""
    ordered = flow.shared(frame).orderBy(*keys, ORDER)
    return ordered.withColumn(ORDER, F.monotonically_increasing_id())


def ranked(frame: DataFrame, keys: Sequence[Column], order: Any = ORDER) -> DataFrame:
    """With RANK, which counts the rows of each key from 1."""
    rank = F.row_number().over(Window.partitionBy(*keys).orderBy(order))
    return shuffled(frame.withColumn(RANK, rank))


def united(flow: SparkScope, frames: list[DataFrame], *names: str) -> DataFrame:
    if len({it.schema[ORDER].dataType.simpleString() for it in frames}) > 1:
        frames = [in_order_of(flow, it) for it in frames]
    parts = (
        it.select(order_within(F.lit(at), F.col(ORDER)), *columns_named(names))
        for at, it in enumerate(frames)
    )
    whole = reduce(lambda first, second: first.union(second), parts)
    return shuffled(whole) if any(map(is_shuffled, frames)) else whole


def order_within(outer: Column, inner: Column) -> Column:
    return F.struct(outer.alias("outer"), inner.alias("inner")).alias(ORDER)


def unnested(frame: DataFrame, items: Column, names: Sequence[str]) -> DataFrame:
    """A row for each item. One with no item stays, for its error, but is not JOINED."""
    frame = frame.select("*", F.posexplode_outer(items).alias("#at", "#item"))
    values = {name: F.col("#item")[f"c{at}"] for at, name in enumerate(names)}
    values[JOINED] = F.col("#at").isNotNull()
    values[ORDER] = order_within(F.col(ORDER), F.col("#at"))
    found = frame.withColumns(values).drop("#at", "#item")
    return shuffled(found) if is_shuffled(frame) else found


def in_groups(frame: DataFrame, keys: dict[str, str], *figures: Column) -> DataFrame:
    """`keys` gives the frame's column for each key's name."""
    if not keys:
        return frame.agg(F.count("*").alias(ORDER), *figures)
    by, firsts, types = [], [], dict(frame.dtypes)
    for (name, source), column in zip(keys.items(), columns_named(keys.values())):
        if types[source] == "double":  # So that 0.0 and -0.0 keep the first row's sign.
            firsts.append(F.min_by(column, ORDER).alias(name))
            name = f"#key {name}"
        by.append(column.alias(name))
    return shuffled(
        frame.groupBy(*by).agg(F.min(ORDER).alias(ORDER), *firsts, *figures)
    )


def order_of_present(values: Column) -> Column:
    return F.when(values.isNotNull(), F.col(ORDER))


def first_least(values: Column, sign: int) -> Column:
    """Of 0.0 and -0.0, Python's `min` and `max` keep the first."""
    return F.min_by(values, F.when(values.isNotNull(), F.struct(values * sign, ORDER)))


def joined_texts(values: Column, separator: str, distinct: bool = False) -> Column:
    pairs = F.when(values.isNotNull(), F.struct(ORDER, values.alias("text")))
    texts = F.sort_array(F.collect_list(pairs))["text"]
    joined = F.array_join(F.array_distinct(texts) if distinct else texts, separator)
    return F.when(F.count(values) > 0, joined)


def with_deviation(frame: DataFrame, name: str) -> DataFrame:
    """Turns a column that lists each group's values into their standard deviation."""
    found = python_column(
        lambda values: RunningDeviation(values).std_dev(),
        "double",
        F.lit(True),
        *columns_named([name]),
    )
    return frame.withColumn(name, found["value"])


class SparkLookup:
    """A small one is sent to every executor, which spares the rows a shuffle."""

    def __init__(
        self,
        flow: SparkScope,
        component: str,
        alias: str,
        rows: DataFrame,
        keys: Sequence[Column],
        names: dict[str, str],  # What its columns are called beside the row's.
        match: str = "unique",
        matches_none: bool = False,
    ) -> None:
        self.flow, self.names, self.match = flow, (component, alias), match
        self.keys = [f"#key {at}" for at in range(len(keys))]
        self.matches_none = matches_none
        values = zip([*keys, *columns_named(names)], [*self.keys, *names.values()])
        rows = rows.select(ORDER, *(it.alias(name) for it, name in values))
        for key in () if matches_none else self.keys:
            rows = rows.filter(F.col(key).isNotNull())
        if match != "all":
            rows = self.one_for_each_key(rows)
        self.rows = flow.kept(rows.withColumnRenamed(ORDER, LOOKUP_ORDER))
        self.is_small = bytes_held(self.rows) <= BROADCAST_BYTES

    def one_for_each_key(self, rows: DataFrame) -> DataFrame:
        order = F.desc(ORDER) if self.match == "last" else ORDER
        rows = ranked(rows, columns_named(self.keys), order)
        if self.match == "unique":
            rows = self.flow.forbid(
                rows,
                F.min(F.when(F.col(RANK) == 2, F.struct(ORDER, *self.keys))),
                lambda twice: duplicate_key(*self.names, tuple(twice[1:])),
            )
        return rows.filter(F.col(RANK) == 1).drop(RANK)

    def join(
        self,
        frame: DataFrame,
        keys: Sequence[Column],
        inner: bool = False,
        where: Column | None = None,
        choose: str = "all",
    ) -> DataFrame:
        """Every row goes on: if `inner`, JOINED says which have found a match.

        A lookup that keeps all its rows can `choose` among those that meet `where`.
        """
        is_live = F.col(JOINED) if JOINED in frame.columns else F.lit(True)
        tests = [
            ours.eqNullSafe(theirs) if self.matches_none else ours == theirs
            for ours, theirs in zip(keys, columns_named(self.keys))
        ]
        test = reduce(and_, tests + ([] if where is None else [where]), is_live)
        rows = F.broadcast(self.rows) if self.is_small else self.rows
        frame = frame.join(rows, test, "left")
        if choose != "all":
            frame = self.chosen(frame, choose)
        elif self.match == "all":
            frame = frame.withColumn(
                ORDER, order_within(F.col(ORDER), F.col(LOOKUP_ORDER))
            )
        if inner:
            frame = frame.withColumn(JOINED, F.col(LOOKUP_ORDER).isNotNull())
        frame = frame.drop(LOOKUP_ORDER, *self.keys)
        return frame if self.is_small and self.match != "all" else shuffled(frame)

    def chosen(self, frame: DataFrame, match: str) -> DataFrame:
        def refuse(row: Any) -> Any:
            return only_match(*self.names, range(row[1]))

        order = F.desc(LOOKUP_ORDER) if match == "last" else LOOKUP_ORDER
        frame = ranked(frame, [F.col(ORDER)], order)
        if match == "unique":
            most = F.min_by(
                F.struct(ORDER, RANK),
                F.when(F.col(RANK) > 1, F.struct(ORDER, -F.col(RANK))),
            )
            frame = self.flow.forbid(frame, most, refuse)
        return frame.filter(F.col(RANK) == 1).drop(RANK)


def bytes_held(frame: DataFrame) -> int:
    texts = (name for name, dtype in frame.dtypes if dtype in ("string", "binary"))
    sizes = (F.coalesce(F.octet_length(it), F.lit(0)) for it in columns_named(texts))
    size = sum(sizes, F.lit(16 * len(frame.columns)).cast("long"))
    return int(frame.agg(F.sum(size)).collect()[0][0] or 0)
