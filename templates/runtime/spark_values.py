"""Spark columns that hold just what the Python engine's values do."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyspark.sql.functions as F
from pyspark.sql import Column, DataFrame

from .values import ValueType, object_text

# Rises with a row's place in the Python engine's order. Every frame has it.
ORDER = "#order"
SPARK_TYPES = {
    "int": "long",
    "float": "double",
    "bool": "boolean",
    "bytes": "binary",
    "date": "date",
    "datetime": "timestamp_ntz",
}


def spark_type(kind: Any) -> str:
    if hasattr(kind, "scale"):
        return f"decimal({kind.precision},{kind.scale})"
    return SPARK_TYPES.get(kind.name, "string")


def arrow_type_of(dtype: str) -> Any:
    if dtype.startswith("array<"):
        return pa.list_(arrow_type_of(dtype[6:-1]))
    if dtype.startswith("struct<"):
        fields = (it.split() for it in dtype[7:-1].split(", "))
        return pa.struct((name, arrow_type_of(it)) for name, it in fields)
    if dtype.startswith("decimal"):
        return pa.decimal128(*map(int, re.findall(r"\d+", dtype)))
    aliases = {"long": "int64", "date": "date32", "timestamp_ntz": "timestamp[us]"}
    return pa.type_for_alias(aliases.get(dtype, dtype))


def arrow_values(values: Sequence[Any], kind: ValueType) -> Any:
    return pa.array(values, arrow_type_of(spark_type(kind)), from_pandas=False)


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def columns_named(names: Iterable[str]) -> list[Column]:
    return [F.col(backticked(name)) for name in names]


def spark_literal(value: Any, dtype: str) -> Column:
    """Dates go as text, since Java's old classes have another calendar, and a zone."""
    if isinstance(value, (date, Decimal)) or (value and dtype.startswith("decimal")):
        value = object_text(value)
    return F.lit(value).cast(dtype)


def shuffled(frame: DataFrame) -> DataFrame:
    """Note that its rows no longer lie in order. The note stays with the column."""
    return frame.withMetadata(ORDER, {"shuffled": True})


def is_shuffled(frame: DataFrame) -> bool:
    return "shuffled" in frame.schema[ORDER].metadata


def surely(test: Column) -> Column:
    return F.coalesce(test, F.lit(False))


def is_among(values: Column, items: Sequence[Any]) -> Column:
    present = [it for it in items if it is not None]
    return F.coalesce(values.isin(present), values.isNull() & (None in items))


def with_replaced(texts: Column, old: Column, new: Column) -> Column:
    """Python finds an empty text around every character, and Spark nowhere."""
    ends = F.array(F.lit(""))
    characters = F.array_remove(F.split(texts, ""), "")
    spread = F.call_function("array_join", F.concat(ends, characters, ends), new)
    return F.when(old == "", spread).otherwise(F.replace(texts, old, new))


def text_between(texts: Column, start: int | None, stop: int | None) -> Column:
    size = F.length(texts)
    first, end = (
        F.greatest(size + at, F.lit(0)) if at < 0 else F.least(size, F.lit(at))
        for at in (start or 0, 2**31 - 1 if stop is None else stop)
    )
    return texts.substr((first + 1).cast("int"), (end - first).cast("int"))


def as_int(value: Any) -> int | None:
    """Spark holds an int of over 64 bits as a decimal."""
    return None if value is None else int(value)
