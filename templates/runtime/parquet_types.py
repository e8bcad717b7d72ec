"""Which Arrow type stands for which column type."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from .dates import DatetimeType, DateType
from .decimals import ScaledDecimalType
from .numbers import FloatType, IntType
from .values import BoolType, BytesType, ObjectType, StrType, ValueType


class ArrowOnlyType(ObjectType):
    """Of an undeclared column that no type of ours holds, such as a list."""

    def __init__(self, arrow_type: Any) -> None:
        super().__init__(optional=True)
        self.arrow_type = arrow_type


def type_from_arrow(stored: Any) -> ValueType:
    types = pa.types
    if types.is_dictionary(stored):
        return type_from_arrow(stored.value_type)
    if types.is_decimal(stored) and 0 <= stored.scale <= stored.precision <= 38:
        return ScaledDecimalType(stored.precision, stored.scale, optional=True)
    for fits, kind in (
        (types.is_string(stored) or types.is_large_string(stored), StrType),
        (types.is_binary(stored) or types.is_large_binary(stored), BytesType),
        (types.is_integer(stored) and stored != pa.uint64(), IntType),
        (types.is_floating(stored), FloatType),
        (types.is_boolean(stored), BoolType),
        (types.is_date(stored), DateType),
        (types.is_timestamp(stored) and not stored.tz, DatetimeType),
    ):
        if fits:
            return kind(optional=True)
    return ArrowOnlyType(stored)


def type_to_arrow(kind: Any) -> Any:
    if kind.name.startswith("decimal"):
        return pa.decimal128(kind.precision, kind.scale)
    if kind.name == "object":
        return kind.arrow_type
    if hasattr(kind, "single"):
        return pa.float32()
    aliases = {
        "int": "int64",
        "float": "double",
        "bool": "bool",
        "bytes": "binary",
        "date": "date32",
        "datetime": "timestamp[us]",
    }
    return pa.type_for_alias(aliases.get(kind.name, "string"))
