"""Db2, through pyodbc and IBM's ODBC driver."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from .dialect import (
    STANDARD_SQL_TYPES,
    Dialect,
    connection_options,
    plain_parameter,
    refuse_options,
    upper_first,
)

DB2_OPTIONS = ("driver", "currentSchema", "sslConnection")
ODBC_TYPES: dict[type, str] = {
    **{it: it.__name__ for it in (str, int, float, bool, date, datetime)},
    Decimal: "decimal",
    bytearray: "bytes",
}


class Db2(Dialect):
    package = "pyodbc"
    requirement = "pyodbc>=5.5"
    sql_types = STANDARD_SQL_TYPES | {
        "str": "VARCHAR(4000)",
        "key str": "VARCHAR(255)",
        "bool": "SMALLINT",
    }
    read_types = ODBC_TYPES
    mark = "?"
    empty_table = "DELETE FROM {}"  # TRUNCATE could not be rolled back.
    savepoint = "SAVEPOINT {} ON ROLLBACK RETAIN CURSORS"
    release_savepoint = "RELEASE SAVEPOINT {}"
    no_permission = ("42501",)

    def connect(self, database: Any) -> Any:
        keywords = self.odbc_keywords(database, connection_options(database.options))
        keywords |= {"UID": database.user, "PWD": database.password}
        return self.driver.connect(
            ";".join(f"{k}={odbc_value(str(it))}" for k, it in keywords.items() if it),
            autocommit=False,
        )

    def odbc_keywords(self, database: Any, options: dict[str, str]) -> dict[str, Any]:
        refuse_options(options.keys() - DB2_OPTIONS, DB2_OPTIONS)
        return {
            "DRIVER": options.get("driver", "IBM DB2 ODBC DRIVER"),
            "HOSTNAME": database.host,
            "PORT": database.port or 50000,
            "PROTOCOL": "TCPIP",
            "DATABASE": database.database,
            "CURRENTSCHEMA": database.schema or options.get("currentSchema"),
            "SECURITY": options.get("sslConnection", "").lower() == "true" and "SSL",
        }

    def disconnect(self, connection: Any) -> None:
        """The driver refuses to close in the midst of a transaction."""
        connection.rollback()
        connection.close()

    def spellings(self, name: str) -> Iterable[str]:
        return upper_first(name)

    def parameter(self, value: Any) -> Any:
        return int(value) if isinstance(value, bool) else plain_parameter(value)

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        return list(map(self.parameter, super().stored(table, name, values)))

    def call_function(self, connection: Any, name: str, values: Sequence[Any]) -> Any:
        text = f"SELECT {name}({self.marks(len(values))}) FROM SYSIBM.SYSDUMMY1"
        return self.run_sql(connection, text, values).fetchall()

    def error_code(self, error: Exception) -> str:
        return str(error.args[0])

    def error_text(self, error: Exception) -> str:
        return str(error.args[-1])

    def is_missing_table(self, error: Exception) -> bool:
        return self.error_code(error) in ("42S02", "42704")


def odbc_value(text: str) -> str:
    is_plain = text.replace(".", "").replace("_", "").isalnum()
    return text if is_plain else "{" + text.replace("}", "}}") + "}"
