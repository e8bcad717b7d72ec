"""Oracle, through python-oracledb."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from .dialect import (
    STANDARD_SQL_TYPES,
    Dialect,
    connection_options,
    refuse_options,
    upper_first,
)
from .values import ValueType

ORACLE_OPTIONS = ("config_dir", "dsn", "protocol", "sid", "wallet_location")


class Oracle(Dialect):
    package = "oracledb"
    requirement = "oracledb>=26.2"
    sql_types = STANDARD_SQL_TYPES | {
        "str": "VARCHAR2(4000)",
        "key str": "VARCHAR2(255 CHAR)",
        "sized str": "VARCHAR2({} CHAR)",
        "int": "NUMBER(19)",
        "float": "BINARY_DOUBLE",
        "bool": "NUMBER(1)",
        "decimal": "NUMBER",
    }
    mark = ":{}"
    ddl_commits = True
    empty_table = "DELETE FROM {}"  # TRUNCATE could not be rolled back.
    missing_table = "ORA-00942"

    def connect(self, database: Any) -> Any:
        options = connection_options(database.options)
        refuse_options(options.keys() - ORACLE_OPTIONS, ORACLE_OPTIONS)
        self.driver.defaults.fetch_decimals = True
        self.driver.defaults.fetch_lobs = False
        address = {
            "host": database.host,
            "port": database.port,
            "service_name": database.database,
        }
        connection = self.driver.connect(
            user=database.user,
            password=database.password,
            **{name: value for name, value in address.items() if value},
            **options,
        )
        if database.schema:
            connection.current_schema = database.schema
        return connection

    def has_written(self, connection: Any) -> bool:
        return bool(connection.transaction_in_progress)

    def spellings(self, name: str) -> Iterable[str]:
        return upper_first(name)

    def parameter(self, value: Any) -> Any:
        return int(value) if isinstance(value, bool) else value

    def run_script(self, connection: Any, text: str, values: Sequence[Any]) -> int:
        return int(max(self.run_sql(connection, text, values).rowcount, 0))

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        return list(map(self.parameter, super().stored(table, name, values)))

    def insert(self, table: Any, columns: Sequence[Sequence[Any]]) -> None:
        cursor = table.session.connection.cursor()
        # A datetime is otherwise bound as a DATE, which has no fraction of a second.
        kinds = (it.name for it in table.columns.values())
        cursor.setinputsizes(
            *(
                self.driver.DB_TYPE_TIMESTAMP if it == "datetime" else None
                for it in kinds
            )
        )
        cursor.executemany(table.insert_sql(), table.parameters(table.columns, columns))

    def run_sql(self, connection: Any, text: str, values: Sequence[Any] = ()) -> Any:
        cursor = connection.cursor()
        cursor.setinputsizes(
            *(
                self.driver.DB_TYPE_TIMESTAMP if isinstance(it, datetime) else None
                for it in values
            )
        )
        cursor.execute(text, list(values))
        return cursor

    def call_procedure(
        self,
        connection: Any,
        name: str,
        values: Sequence[Any],
        outputs: Mapping[int, ValueType],
    ) -> Sequence[Any]:
        cursor, given = connection.cursor(), list(values)
        for at, kind in outputs.items():
            held = {
                "date": date,
                "datetime": self.driver.DB_TYPE_TIMESTAMP,
                "bytes": bytes,
            }
            given[at] = cursor.var(
                Decimal
                if kind.numeric or kind.name == "bool"
                else held.get(kind.name, str)
            )
            given[at].setvalue(0, values[at])
        cursor.callproc(name, given)
        return [given[at].getvalue() for at in outputs]

    def call_function(self, connection: Any, name: str, values: Sequence[Any]) -> Any:
        text = f"SELECT {name}({self.marks(len(values))}) FROM dual"
        return self.run_sql(connection, text, values).fetchall()

    def error_code(self, error: Exception) -> str:
        return str(getattr(error.args[0], "full_code", ""))

    def is_row_error(self, error: Exception) -> bool:
        """Also a value that is too long, not a number, or refused by a trigger."""
        code = self.error_code(error)
        is_refusal = code in ("ORA-01438", "ORA-01722", "ORA-12899") or code.startswith(
            "ORA-20"
        )
        return super().is_row_error(error) or is_refusal
