"""MySQL and MariaDB, through PyMySQL."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from .cells import raw_text
from .db_mysql_batches import MySQLBatches, mysql_literals, mysql_packets
from .dialect import (
    STANDARD_SQL_TYPES,
    Dialect,
    connection_options,
    plain_parameter,
    refuse_options,
)
from .failure import BadValue, JobFailure
from .values import ValueType

MYSQL_OPTIONS = (
    *("connectTimeout", "socketTimeout", "sessionVariables", "zeroDateTimeBehavior"),
    *("sslMode", "useSSL", "requireSSL", "verifyServerCertificate", "serverSslCert"),
    "localSocket",
)
# These tune Java's driver, or ask for what is always so here.
MYSQL_IGNORED = (
    *(
        "allowMultiQueries",
        "allowPublicKeyRetrieval",
        "autoReconnect",
        "cachePrepStmts",
    ),
    *(
        "characterEncoding",
        "characterSetResults",
        "defaultFetchSize",
        "enabledTLSProtocols",
    ),
    *(
        "noDatetimeStringSync",
        "rewriteBatchedStatements",
        "serverTimezone",
        "tinyInt1isBit",
    ),
    *("useCursorFetch", "useJDBCCompliantTimezoneShift", "useLegacyDatetimeCode"),
    *("useServerPrepStmts", "useUnicode", "useTimezone", "connectionTimeZone"),
    *("allowLoadLocalInfile", "characterSet", "connectionCollation", "useCompression"),
    *("prepStmtCacheSize", "prepStmtCacheSqlLimit", "useLocalSessionState"),
    *(
        "failOverReadOnly",
        "maxReconnects",
        "tcpKeepAlive",
        "netTimeoutForStreamingResults",
    ),
    *("jdbcCompliantTruncation", "useOldAliasMetadataBehavior", "yearIsDateType"),
    *("nullNamePatternMatchesAll", "nullCatalogMeansCurrent", "useInformationSchema"),
)
MYSQL_TYPES = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13, 16), "int"),
    **dict.fromkeys((4, 5), "float"),
    **dict.fromkeys((7, 12), "datetime"),
    10: "date",
    246: "decimal",
}
# A value or a trigger refused the row, though the driver's class of error does not say so.
MYSQL_ROW_ERRORS = (1264, 1265, 1292, 1364, 1366, 1367, 1644, 1690, 3140, 3819, 4025)


class MySQL(Dialect):
    package = "pymysql"
    requirement = "PyMySQL>=1.2"
    sql_types = STANDARD_SQL_TYPES | {
        "str": "LONGTEXT",
        "key str": "VARCHAR(255)",
        "datetime": "DATETIME(6)",
        "bytes": "LONGBLOB",
    }
    read_types = MYSQL_TYPES
    batches = MySQLBatches
    quotes = "``"
    table_options = " DEFAULT CHARSET=utf8mb4"
    ddl_commits = True
    undoes_statements = True
    missing_table = "42S02"
    no_permission = ("42000",)
    empty_table = "DELETE FROM {}"  # TRUNCATE could not be rolled back.

    def connect(self, database: Any) -> Any:
        options, driver = connection_options(database.options), self.driver
        refuse_options(options.keys() - {*MYSQL_OPTIONS, *MYSQL_IGNORED}, MYSQL_OPTIONS)
        flags = driver.constants.CLIENT
        connection = driver.connect(
            host=database.host,
            port=database.port,
            database=database.database,
            user=database.user,
            password=(database.password or "").encode(),
            unix_socket=options.get("localSocket"),
            charset="utf8mb4",
            client_flag=flags.FOUND_ROWS | flags.MULTI_STATEMENTS,
            conv=self.conversions(options.get("zeroDateTimeBehavior", "")),
            connect_timeout=int(options.get("connectTimeout", 0)) / 1000 or 30,
            read_timeout=int(options.get("socketTimeout", 0)) / 1000 or None,
            **mysql_tls(options),
        )
        # As on the others. An older snapshot could not read a table made since.
        self.run_sql(
            connection, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
        )
        # A server that is not strict cuts a value that does not fit, and only warns.
        settings = [
            "sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
            "net_write_timeout = 3600",
            "lock_wait_timeout = 30",
            options.get("sessionVariables"),
        ]
        self.run_sql(connection, f"SET SESSION {', '.join(filter(None, settings))}")
        return connection

    def conversions(self, zero_dates: str) -> dict[Any, Any]:
        found, kinds = dict(self.driver.converters.conversions), self.driver.FIELD_TYPE
        found[kinds.TIME] = str
        found[kinds.BIT] = lambda bits: int.from_bytes(bits, "big")
        if zero_dates.replace("_", "").lower() == "converttonull":
            for kind in (kinds.DATE, kinds.DATETIME, kinds.TIMESTAMP):
                found[kind] = lambda text, read=found[kind]: (
                    None if text.startswith("0000-00-00") else read(text)
                )
        return found

    def set_autocommit(self, connection: Any, is_on: bool) -> None:
        connection.autocommit(is_on)

    def sql_type(self, kind: ValueType, length: int | None, is_key: bool) -> str | None:
        """By the usual collation, the keys `a` and `A` would be one."""
        found = super().sql_type(kind, length, is_key)
        return (
            f"{found} COLLATE utf8mb4_bin" if is_key and kind.name == "str" else found
        )

    def stream(
        self, connection: Any, text: str, values: Sequence[Any], is_query: bool
    ) -> Any:
        cursor = connection.cursor(self.driver.cursors.SSCursor)
        cursor.execute(text, values or None)
        return cursor

    def abandon(self, cursor: Any, disconnects: bool) -> None:
        if disconnects and cursor._result:  # Or the driver reads every remaining row.
            cursor._result.unbuffered_active = False
        cursor.close()

    def inspect(self, table: Any) -> None:
        found = self.run_sql(
            table.session.connection,
            "SELECT 1 FROM information_schema.tables JOIN information_schema.engines "
            "USING (engine) WHERE table_schema = COALESCE(%s, DATABASE()) "
            "AND table_name = %s AND transactions = 'NO'",
            [None, *table.parts][-2:],
        )
        table.can_undo = not found.fetchall()
        found = self.run_sql(
            table.session.connection,
            "SELECT column_name, data_type FROM information_schema.columns "
            "WHERE table_schema = COALESCE(%s, DATABASE()) AND table_name = %s",
            [None, *table.parts][-2:],
        )
        table.stored_types = dict(found.fetchall())

    def parents(self, table: Any) -> list[str]:
        found = self.run_sql(
            table.session.connection,
            "SELECT referenced_table_name FROM information_schema.referential_constraints "
            "WHERE constraint_schema = COALESCE(%s, DATABASE()) AND table_name = %s",
            [None, *table.parts][-2:],
        )
        return [name for (name,) in found]

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        kind, held = table.columns[name].name, table.stored_types.get(
            table.names[name], ""
        )
        if kind == "int" and held.endswith(("char", "text")) and name in table.key:
            # As a number, the key 7 would also find '007'.
            return [raw_text(it) or None for it in values]
        if held.endswith("int") and kind != "int":
            refuse_fractions(name, super().stored(table, name, values))
        if name in table.as_text and kind != "int":
            return [it or None for it in values]  # The driver quotes text fastest.
        if kind == "object":
            return list(map(plain_parameter, values))
        return super().stored(table, name, values)

    def insert(self, table: Any, columns: Sequence[Sequence[Any]]) -> None:
        if table.expressions:
            return super().insert(table, columns)
        start = f"INSERT INTO {table.sql} ({table.listed(table.columns)}) VALUES"
        fields = [mysql_literals(table, *it) for it in zip(table.columns, columns)]
        for rows in mysql_packets(map(",".join, zip(*fields))):
            table.session.execute(f"{start} ({'),('.join(rows)})")

    def count_each(self, connection: Any, text: str, rows: Sequence[Any]) -> list[int]:
        """Many statements go in one packet, with their values quoted by the driver."""
        cursor, counts = connection.cursor(), []
        for script in mysql_packets(cursor.mogrify(text, row) for row in rows):
            cursor.execute(";".join(script))
            counts.append(cursor.rowcount)
            while cursor.nextset():
                counts.append(cursor.rowcount)
        return counts

    def set_aside(self, table: Any, parts: Sequence[str]) -> str:
        referring = self.run_sql(
            table.session.connection,
            "SELECT table_name FROM information_schema.referential_constraints "
            "WHERE unique_constraint_schema = COALESCE(%s, DATABASE()) "
            "AND referenced_table_name = %s AND table_name <> referenced_table_name",
            [None, *table.parts][-2:],
        )
        for (other,) in referring.fetchall():
            raise BadValue(f"{other} has a foreign key to it, so it cannot be dropped")
        return f"RENAME TABLE {table.sql} TO {'.'.join(map(self.quoted, parts))}"

    def call_procedure(
        self,
        connection: Any,
        name: str,
        values: Sequence[Any],
        outputs: Mapping[int, ValueType],
    ) -> Sequence[Any]:
        variables = [f"@tjc_{at}" for at in range(len(values))]
        script = "".join(f"SET {it} = %s;" for it in variables)
        self.run_script(
            connection, f"{script}CALL {name}({', '.join(variables)})", values
        )
        if not outputs:
            return ()
        wanted = ", ".join(variables[at] for at in outputs)
        return self.run_sql(connection, f"SELECT {wanted}").fetchone()  # type: ignore[no-any-return]

    def error_text(self, error: Exception) -> str:
        return str(error.args[-1] or "the connection is closed")

    def refused_number(self, error: Exception) -> int:
        found = re.search(r"at row (\d+)$", self.error_text(error))
        return int(found[1]) if found else 0

    def is_row_error(self, error: Exception) -> bool:
        return super().is_row_error(error) or error.args[0] in MYSQL_ROW_ERRORS


def refuse_fractions(name: str, values: Sequence[Any]) -> None:
    """Even a strict server would round them."""
    for value in values:
        if isinstance(value, (float, Decimal)) and value != int(value):
            raise BadValue(f"{name}: its column holds whole numbers, and not {value}")


def mysql_tls(options: Mapping[str, str]) -> dict[str, Any]:
    def is_on(name: str) -> bool:
        return options.get(name, "").lower() == "true"

    mode = "DISABLED" if options.get("useSSL", "").lower() == "false" else "PREFERRED"
    if is_on("verifyServerCertificate") or "serverSslCert" in options:
        mode = "VERIFY_CA"
    elif is_on("requireSSL") or is_on("useSSL"):
        mode = "REQUIRED"
    mode = options.get("sslMode", mode).upper()
    if mode in ("DISABLED", "PREFERRED"):
        return {"ssl_disabled": mode == "DISABLED"}
    if mode not in ("REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"):
        modes = "DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
        raise JobFailure(f"sslMode cannot be {mode}; it is {modes}")
    import ssl

    tls = ssl.create_default_context(cafile=options.get("serverSslCert"))
    tls.check_hostname = mode == "VERIFY_IDENTITY"
    tls.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
    return {"ssl": tls}
