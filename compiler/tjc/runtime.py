"""The support code that the checker uses too, so that the two cannot disagree."""

from typing import TYPE_CHECKING

# Installed, `templates` lies inside this package; mypy sees it as in the checkout.
if TYPE_CHECKING:
    from templates.runtime import (
        date_patterns,
        dates,
        decimals,
        delimited_dialects,
        delimited_writer,
        dialect,
        dialect_mysql,
        dialect_oracle,
        dialect_postgresql,
        dialect_sqlite,
        dialect_sqlserver,
        failure,
        headers,
    )
else:
    from tjc.templates.runtime import (
        date_patterns,
        dates,
        decimals,
        delimited_dialects,
        delimited_writer,
        dialect,
        dialect_mysql,
        dialect_oracle,
        dialect_postgresql,
        dialect_sqlite,
        dialect_sqlserver,
        failure,
        headers,
    )

# By the `type` of a tDBConnection.
DIALECTS: dict[str, type[dialect.Dialect]] = {
    "sqlite": dialect_sqlite.SQLite,
    "postgresql": dialect_postgresql.PostgreSQL,
    "mysql": dialect_mysql.MySQL,
    "mariadb": dialect_mysql.MySQL,
    "mssql": dialect_sqlserver.SQLServer,
    "oracle": dialect_oracle.Oracle,
}

__all__ = [
    "DIALECTS",
    "date_patterns",
    "dates",
    "decimals",
    "delimited_dialects",
    "delimited_writer",
    "failure",
    "headers",
]
