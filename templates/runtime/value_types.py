"""The types of columns that no schema declares."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .dates import DatetimeType, DateType
from .decimals import DecimalType
from .numbers import FloatType, IntType
from .values import BoolType, BytesType, StrType, ValueType


def type_named(name: str) -> ValueType | None:
    kinds = (
        StrType,
        IntType,
        FloatType,
        BoolType,
        BytesType,
        DecimalType,
        DateType,
        DatetimeType,
    )
    return next((kind(optional=True) for kind in kinds if kind.name == name), None)


def type_of_values(values: Iterable[Any]) -> ValueType | None:
    """None if they are all None, or of several types."""
    names = {type(it).__name__.lower() for it in values if it is not None}
    if names == {"int", "float"}:
        return FloatType(optional=True)
    return type_named(names.pop()) if len(names) == 1 else None
