"""Row errors on Spark. They travel in a column, so no row can abort a task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
import pyspark.sql.functions as F
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql.pandas.functions import arrow_udf

from .decimals import exact_decimals
from .failure import ROW_ERRORS, JobFailure, explain
from .flow import row_text
from .spark_scope import SparkScope
from .spark_shipping import shipped
from .spark_values import ORDER, arrow_type_of, columns_named, shuffled, spark_literal

ROW_ERROR = "#error"
INPUT_ORDER = "#input order"
# Each task gets a copy, and loads the routines that it calls into that.
EXECUTOR = SimpleNamespace(routines={})


class RowChecks:
    """One component's. A row keeps the error that Python would have met first."""

    def __init__(self, flow: SparkScope, component: str) -> None:
        self.flow, self.component = flow, component
        self.errors: list[Column] = []
        self.calls: dict[str, Column] = {}
        self.has_begun = False

    def __call__(self, label: str, when: Column | None = None) -> ColumnChecks:
        """For the column `label`, in the rows for which Python would compute it."""
        return ColumnChecks(self, label, F.lit(True) if when is None else when)

    def add(self, frame: DataFrame, columns: dict[str, Column]) -> DataFrame:
        """Add columns that were made with these checks."""
        earlier = F.col(ROW_ERROR) if self.has_begun else F.lit(None).cast("string")
        frame = frame.withColumns(self.calls) if self.calls else frame
        frame = frame.withColumns(
            {**columns, ROW_ERROR: F.coalesce(earlier, *self.errors)}
        )
        frame = frame.drop(*self.calls)
        self.errors, self.calls, self.has_begun = [], {}, True
        return frame

    def for_whole_input(self, frame: DataFrame) -> DataFrame:
        """Of the rows that one has become, each takes the first error of any."""
        alike = Window.partitionBy(INPUT_ORDER)
        place = F.when(F.col(ROW_ERROR).isNotNull(), F.col(ORDER))
        frame = frame.withColumns(
            {
                ROW_ERROR: F.min_by(ROW_ERROR, place).over(alike),
                "#first": F.min(ORDER).over(alike),
            }
        )
        is_kept = F.col(ROW_ERROR).isNull() | (F.col(ORDER) == F.col("#first"))
        return shuffled(frame.filter(is_kept).drop("#first"))

    def passed(self, frame: DataFrame) -> DataFrame:
        return frame.filter(F.col(ROW_ERROR).isNull()).drop(ROW_ERROR)

    def rejects(self, frame: DataFrame) -> DataFrame:
        reason = {"errorCode": F.lit("BAD_VALUE"), "errorMessage": F.col(ROW_ERROR)}
        return frame.filter(F.col(ROW_ERROR).isNotNull()).withColumns(reason)

    def enforced(self, frame: DataFrame, shown: Sequence[str]) -> DataFrame:
        """An error fails the flow, with a message that shows these columns."""
        values = (
            it.cast("string").alias(f"c{at}")
            for at, it in enumerate(columns_named(shown))
        )
        culprit = F.when(
            F.col(ROW_ERROR).isNotNull(), F.struct(ORDER, ROW_ERROR, *values)
        )
        self.has_begun = False
        return self.passed(
            self.flow.forbid(
                frame,
                F.min(culprit),
                lambda row: JobFailure(row[1] + row_text(row[2:]), self.component),
            )
        )


class ColumnChecks:
    """Each method gives a value, which is None where it notes an error."""

    def __init__(self, owner: RowChecks, label: str, when: Column) -> None:
        self.owner, self.label, self.when = owner, label, when

    def refuse(self, test: Column, *message: Column | str) -> None:
        label = f"{self.label}: " if self.label else ""
        text = F.concat(*map(F.lit, (label, *message)))
        self.owner.errors.append(F.when(self.when & test, text))

    def required(self, values: Column) -> Column:
        self.refuse(values.isNull(), "the value is None, and its type has no '?'")
        return values

    def fitted(self, values: Column, dtype: str, *message: Column | str) -> Column:
        found = values.try_cast(dtype)
        self.refuse(values.isNotNull() & found.isNull(), *message)
        return found

    def fit_int(self, values: Column) -> Column:
        problem = " is too large for an int, which has 64 bits"
        return self.fitted(values, "long", values.cast("string"), problem)

    def fit_decimal(self, values: Column, precision: int, scale: int) -> Column:
        name = f"decimal({precision}, {scale})"
        rounded = F.round(values, scale).cast("string")
        text = F.substring_index(rounded, ".", 1)
        if scale:
            fraction = F.rpad(F.regexp_extract(rounded, r"\.(.*)", 1), scale, "0")
            text = F.concat(text, F.lit("."), fraction)
        return self.fitted(values, name, text, f" is too large for {name}")

    def fit_float(self, values: Column) -> Column:
        is_finite = F.abs(values) < float("inf")  # Spark puts NaN above infinity.
        self.refuse(~is_finite, "the value is not a finite float")
        return F.when(is_finite, values)

    def within_digits(self, operation: Callable[..., Column], *pair: Any) -> Column:
        first, second = map(F.lit, pair)
        found = operation(first, second)
        is_lost = found.isNull() & first.isNotNull() & second.isNotNull()
        self.refuse(is_lost, explain(OverflowError()))
        return found

    def divide(self, dividend: Column, by: Any) -> Column:
        is_zero = dividend.isNotNull() & (F.lit(by) == 0)
        self.refuse(is_zero, explain(ZeroDivisionError()))
        return F.try_divide(dividend, F.lit(by))

    def constant(self, compute: Callable[[], Any], dtype: str) -> Column:
        try:
            return spark_literal(compute(), dtype)
        except ROW_ERRORS as error:
            self.refuse(F.lit(True), explain(error))
            return spark_literal(None, dtype)

    def python(
        self, function: Callable[..., Any], dtype: Any, *given: Column
    ) -> Column:
        """What the function gives for each row, computed on the executors."""
        owner, name = self.owner, f"#call {len(self.owner.calls)}"
        wanted = self.when & F.col(ROW_ERROR).isNull() if owner.has_begun else self.when
        owner.calls[name] = python_column(function, dtype, wanted, *given)
        self.refuse(F.col(name)["error"].isNotNull(), F.col(name)["error"])
        return F.col(name)["value"]

    def python_rows(
        self, function: Callable[..., Any], dtype: str, *given: Column
    ) -> Column:
        """For a function that gives any number of rows."""
        return self.python(lambda *row: list(map(tuple, function(*row))), dtype, *given)


def python_column(function: Callable[..., Any], dtype: str, *given: Column) -> Column:
    """A struct of its value and its error. The first column says for which rows."""

    def for_batch(chosen: Any, *columns: Any) -> Any:
        wanted = chosen.to_pylist()
        values: list[Any] = [None] * len(wanted)
        errors = list(values)
        rows = zip(range(len(wanted)), *(it.to_pylist() for it in columns))
        with exact_decimals():
            for at, *row in compress(rows, wanted):
                try:
                    values[at] = function(*row)
                except ROW_ERRORS as error:
                    errors[at] = explain(error)
        parts = pa.array(values, arrow_type_of(dtype), from_pandas=False), pa.array(
            errors, pa.string()
        )
        return pa.StructArray.from_arrays(parts, ["value", "error"])

    sent = shipped(for_batch)
    sent.__annotations__ = {"arguments": pa.Array, "return": pa.Array}  # Spark asks.
    result = f"value {dtype}, error string"
    call = arrow_udf(sent, result)  # type: ignore[call-overload]
    # Or the optimizer might copy the call into each place that uses its result.
    found: Column = call.asNondeterministic()(*given)
    return found
