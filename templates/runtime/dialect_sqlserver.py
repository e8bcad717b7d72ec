"""SQL Server, through pymssql."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .dialect import STANDARD_SQL_TYPES, Dialect, connection_options, refuse_options
from .values import ValueType

SQLSERVER_OPTIONS = (
    *("applicationName", "encrypt", "instanceName", "loginTimeout"),
    *("domain", "integratedSecurity"),
)
# What the jTDS driver calls them.
JTDS_OPTIONS = {
    "appName": "applicationName",
    "instance": "instanceName",
    "ssl": "encrypt",
}
# These tune Java's drivers, or ask for what is always so here.
SQLSERVER_IGNORED = (
    *("sendStringParametersAsUnicode", "sendTimeAsDatetime", "selectMethod", "charset"),
    *("responseBuffering", "prepareSQL", "useLOBs", "useCursors", "useNTLMv2"),
    *("useBulkCopyForBatchInsert", "packetSize", "socketKeepAlive"),
)
SQLSERVER_ROWS = 1000  # The most that one INSERT may list.


class SQLServer(Dialect):
    package = "pymssql"
    requirement = "pymssql>=2.6"
    sql_types = STANDARD_SQL_TYPES | {
        "str": "NVARCHAR(MAX)",
        "key str": "NVARCHAR(450)",
        "sized str": "NVARCHAR({})",
        "bool": "BIT",
        "datetime": "DATETIME2",
        "bytes": "VARBINARY(MAX)",
    }
    quotes = "[]"
    savepoint = "SAVE TRANSACTION {}"
    undo_savepoint = "ROLLBACK TRANSACTION {}"
    identity_switch = "SET IDENTITY_INSERT {} {}"
    missing_table = "208"
    no_permission = ("229",)

    def connect(self, database: Any) -> Any:
        options = {
            JTDS_OPTIONS.get(name, name): value
            for name, value in connection_options(database.options).items()
            if name not in SQLSERVER_IGNORED
            if (name, value.lower()) != ("trustServerCertificate", "true")
        }
        refuse_options(options.keys() - SQLSERVER_OPTIONS, SQLSERVER_OPTIONS)
        encrypts = options.get("encrypt", "").lower() in (
            "true",
            "strict",
            "require",
            "authenticate",
        )
        domain = f"{options['domain']}\\" if "domain" in options else ""
        # With no account, the driver logs in as the system's user, or by Kerberos.
        has_account = options.get("integratedSecurity", "").lower() != "true"
        return self.driver.connect(
            server="\\".join(
                filter(None, [database.host, options.get("instanceName")])
            ),
            user=domain + database.user if has_account and database.user else None,
            password=database.password if has_account else None,
            database=database.database or "",
            appname=options.get("applicationName"),
            login_timeout=int(options.get("loginTimeout", 30)),
            encryption="require" if encrypts else "request",
            use_datetime2=True,
            **({"port": str(database.port)} if database.port else {}),
        )

    def set_autocommit(self, connection: Any, is_on: bool) -> None:
        connection.autocommit(is_on)

    def escaped(self, text: str) -> str:
        """The driver leaves `%%` as it is, and looks for no marks inside quotes."""
        return text

    def insert(self, table: Any, columns: Sequence[Sequence[Any]]) -> None:
        rows = table.parameters(table.columns, columns)
        more = f", {table.row_sql()}"
        for start in range(0, len(rows), SQLSERVER_ROWS):
            some = rows[start : start + SQLSERVER_ROWS]
            text = table.insert_sql() + more * (len(some) - 1)
            self.run_sql(
                table.session.connection, text, [it for row in some for it in row]
            )

    def call_procedure(
        self,
        connection: Any,
        name: str,
        values: Sequence[Any],
        outputs: Mapping[int, ValueType],
    ) -> Sequence[Any]:
        types = {
            at: self.sql_type(kind, None, False) or "DECIMAL(38, 18)"
            for at, kind in outputs.items()
        }
        script = [f"DECLARE @p{at} {kind} = %s" for at, kind in types.items()]
        given = (
            f"@p{at} OUTPUT" if at in outputs else "%s" for at in range(len(values))
        )
        script.append(f"EXEC {name} {', '.join(given)}")
        script += (
            [f"SELECT {', '.join(f'@p{at}' for at in outputs)}"] if outputs else []
        )
        order = [*outputs, *(at for at in range(len(values)) if at not in outputs)]
        cursor = self.run_sql(
            connection, "; ".join(script), [values[at] for at in order]
        )
        rows = cursor.fetchall() if cursor.description else []
        while cursor.nextset():  # The procedure's own results come first.
            rows = cursor.fetchall() if cursor.description else rows
        return rows[0] if outputs else ()

    def error_code(self, error: Exception) -> str:
        return str(error.args[0])

    def is_row_error(self, error: Exception) -> bool:
        """Also a text or a number that is too long for its column."""
        return super().is_row_error(error) or error.args[0] in (2628, 8115, 8152)
