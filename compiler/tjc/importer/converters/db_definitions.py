"""The columns of a table that Talend makes, in SQL."""

import re

from tjc.importer.model import Column
from tjc.importer.values import Untranslatable

_VENDORS = ("mysql", "postgresql", "mssql", "oracle", "sqlite")
# For a column whose schema names no database type, in the order of _VENDORS.
_USUAL_TYPES = {
    "String": ("VARCHAR", "VARCHAR", "VARCHAR", "VARCHAR2", "VARCHAR"),
    "Character": ("CHAR",) * 5,
    "Byte": ("TINYINT", "INT2", "TINYINT", "INT", "TINYINT"),
    "Short": ("SMALLINT", "INT2", "SMALLINT", "SMALLINT", "SMALLINT"),
    "Integer": ("INT", "INT4", "INT", "INT", "INT"),
    "Long": ("BIGINT", "INT8", "BIGINT", "NUMBER", "BIGINT"),
    "Float": ("FLOAT", "FLOAT4", "REAL", "FLOAT", "FLOAT"),
    "Double": ("DOUBLE", "FLOAT8", "FLOAT", "DOUBLE PRECISION", "DOUBLE"),
    "BigDecimal": ("DECIMAL", "NUMERIC", "NUMERIC", "NUMBER", "DECIMAL"),
    "Boolean": ("BIT", "BOOL", "BIT", "NUMBER(1)", "BIT"),
    "Date": ("DATETIME", "TIMESTAMP", "DATETIME", "DATE", "DATETIME"),
    "byte[]": ("LONGBLOB", "BYTEA", "VARBINARY(MAX)", "BLOB", "BLOB"),
}
# For the other vendors.
_STANDARD_TYPES = {
    "String": "VARCHAR",
    "Character": "CHAR",
    "BigDecimal": "DECIMAL",
    "Integer": "INTEGER",
    "Long": "BIGINT",
    "Date": "TIMESTAMP",
    **dict.fromkeys(("Byte", "Short", "Boolean"), "SMALLINT"),
    **dict.fromkeys(("Float", "Double"), "DOUBLE"),
}
_SNOWFLAKE_TYPES = {"Boolean": "BOOLEAN", "Date": "DATE", "byte[]": "BINARY"}
_BOXED = {"int": "Integer", "char": "Character"}
_HAS_LENGTH = re.compile(r"N?(VAR|BP)?CHAR2?|CHARACTER( VARYING)?|(VAR)?BINARY|RAW")
_HAS_PLACES = ("DECIMAL", "DEC", "NUMERIC", "NUMBER")
_LONGEST_ON_SQL_SERVER, _USUAL_LENGTH = 8000, 255


def definition_of(column: Column, vendor: str) -> str:
    return (
        _sized_type(column, vendor) + _default(column) + " NOT NULL" * column.not_null
    )


def _sized_type(column: Column, vendor: str) -> str:
    kind = column.stored_type.strip().upper() or _usual_type(column, vendor)
    kind, unsigned, _ = kind.partition(" UNSIGNED")
    length, places = column.length, column.precision or 0
    if _HAS_LENGTH.fullmatch(kind):
        limit = _LONGEST_ON_SQL_SERVER // (1 + kind.startswith("N"))
        if vendor == "mssql" and "VAR" in kind and not 0 < (length or 0) <= limit:
            return f"{kind}(MAX)"
        if (
            not length
            and vendor in ("mysql", "oracle", "db2", "as400")
            and "VAR" in kind
        ):
            length = _USUAL_LENGTH
        return f"{kind}({length})" if length else kind
    has_places = kind in _HAS_PLACES or (
        vendor == "mysql" and kind in ("FLOAT", "DOUBLE")
    )
    return kind + f"({length},{places})" * bool(has_places and length) + unsigned


def _usual_type(column: Column, vendor: str) -> str:
    kind = (
        column.type
        if column.type in _USUAL_TYPES
        else _BOXED.get(column.type, column.type.title())
    )
    types = _STANDARD_TYPES | (_SNOWFLAKE_TYPES if vendor == "snowflake" else {})
    if vendor in _VENDORS:
        types = {name: it[_VENDORS.index(vendor)] for name, it in _USUAL_TYPES.items()}
    if kind not in types:
        raise Untranslatable(
            f"a new table's {column.type} column with no database type"
        )
    return types[kind]


def _default(column: Column) -> str:
    text = column.default.strip()
    if text in ("", '""'):
        return ""
    if text[0] == text[-1] == '"':
        text = f"'{text[1:-1]}'"
    # Studio puts quotes of its own around a default that it reads from a table.
    if text[0] == text[-1] == "'" and "'" in text[1:-1].replace("''", ""):
        text = text[1:-1]
    return f" DEFAULT {text}"
