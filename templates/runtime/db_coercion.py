"""tDBInput's `coerce`: a result is made to fit its schema, as JDBC's getters do."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from .cells import raw_text
from .dialect import Dialect
from .values import ValueType

TIME_OF_DAY = type(datetime.min.time())  # The name `time` is the module's.
# By our type, the cells that may need it.
COERCED_CELLS = {
    "int": (float, Decimal, bool),
    "bool": (int, float, Decimal),
    "str": (bool, float, list),
    "datetime": (TIME_OF_DAY, str, int),
}


def coerced_columns(
    dialect: Dialect, kinds: Sequence[ValueType], columns: list[Sequence[Any]]
) -> list[Sequence[Any]]:
    """Surplus columns are dropped, unless the last is dynamic, and missing ones blank."""
    height = len(columns[0])
    found: list[Sequence[Any]] = []
    for at, kind in enumerate(kinds):
        if kind.name == "dynamic":
            return found + columns[at:]
        if at >= len(columns):
            found.append([None if kind.optional else 0] * height)
        elif set(map(type, columns[at])).isdisjoint(COERCED_CELLS.get(kind.name, ())):
            found.append(columns[at])
        else:
            found.append([coerced_cell(dialect, kind.name, it) for it in columns[at]])
    return found


def coerced_cell(dialect: Dialect, kind: str, cell: Any) -> Any:
    if type(cell) not in COERCED_CELLS[kind]:
        return cell
    if kind == "int":
        return int(cell) if math.isfinite(cell) else cell
    if kind == "bool":
        return cell != 0
    coerce: Callable[[Dialect, Any], Any] = (
        server_text if kind == "str" else coerced_moment
    )
    return coerce(dialect, cell)


def server_text(dialect: Dialect, cell: Any) -> str:
    """PostgreSQL and MySQL send text, which their JDBC drivers give as it is."""
    if isinstance(cell, bool):
        return ("ft" if dialect.package == "psycopg" else "01")[cell]
    if isinstance(cell, float):
        is_sent = dialect.package in ("psycopg", "pymysql")
        return repr(cell).removesuffix(".0" * is_sent)
    if not isinstance(cell, list):
        return raw_text(cell)
    items = ["NULL" if it is None else server_text(dialect, it) for it in cell]
    for at, item in enumerate(cell):
        if isinstance(item, (str, datetime)) and re.search(
            r'(?i)[\s{},"\\]|^(null)?$', items[at]
        ):
            items[at] = '"' + re.sub(r'["\\]', r"\\\g<0>", items[at]) + '"'
    return "{" + ",".join(items) + "}"


def coerced_moment(dialect: Dialect, cell: Any) -> Any:
    """A time of day is on 1 January 1970; SQLite's JDBC driver keeps milliseconds."""
    if isinstance(cell, TIME_OF_DAY):
        return datetime.combine(date(1970, 1, 1), cell.replace(tzinfo=None))
    if isinstance(cell, str):
        return f"1970-01-01 {cell}" if cell[2:3] == ":" else cell
    return datetime.fromtimestamp(cell / 1000) if dialect.package == "sqlite3" else cell
