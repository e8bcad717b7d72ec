"""Talend's database components, which come once for each vendor, as one family."""

import re
from dataclasses import replace

from tjc.importer.draft import Draft
from tjc.importer.model import Component, Settings

# Our type of database, by the vendor's part of a component's name. JDBC's is in its URL.
VENDORS = {
    **dict.fromkeys(("Mysql", "AmazonMysql", "AmazonAurora"), "mysql"),
    **dict.fromkeys(("Postgresql", "PostgresPlus"), "postgresql"),
    **dict.fromkeys(("Oracle", "AmazonOracle"), "oracle"),
    "MSSql": "mssql",
    "SQLite": "sqlite",
    "DB2": "db2",
    "AS400": "as400",
    "Snowflake": "snowflake",
    "JDBC": "",
}
_VENDOR = f"(?:{'|'.join(VENDORS)})"
# What the components whose settings are JSON call what the others have too.
_USUAL_NAMES = {
    "componentInstanceId": "CONNECTION",
    "jdbcUrl": "URL",
    "driverClass": "DRIVER_CLASS",
    "userId": "USER",
    "password": "PASS",
    "shareConnection": "USE_SHARED_CONNECTION",
    "sharedConnectionName": "SHARED_CONNECTION_NAME",
    "useAutoCommit": "IS_USE_AUTO_COMMIT",
    "autocommit": "AUTO_COMMIT",
    "closeConnection": "CLOSE",
    "autoCommit": "AUTO_COMMIT",
    "account": "HOST",
    "db": "DBNAME",
    "jdbcParameters": "PROPERTIES",
    **dict.fromkeys(("tablename", "tableName"), "TABLE"),
    **dict.fromkeys(("sql", "query"), "QUERY"),
    "tableAction": "TABLE_ACTION",
    "outputAction": "DATA_ACTION",
    "useCursor": "USE_CURSOR",
    "trimStringOrCharColumns": "TRIM_ALL_COLUMN",
    "trimTable": "TRIM_COLUMN",
    "columnName": "SCHEMA_COLUMN",
    "trim": "TRIM",
    "dataAction": "DATA_ACTION",
    "clearDataInTable": "CLEAR_TABLE",
    "dieOnError": "DIE_ON_ERROR",
    "commitEvery": "COMMIT_EVERY",
    "useBatch": "USE_BATCH_SIZE",
    "debug": "ENABLE_DEBUG_MODE",
    "additionalColumns": "ADD_COLS",
    "names": "NAME",
    "sqlExpressions": "SQL",
    "positions": "POS",
    "referenceColumns": "REFCOL",
    "enableFieldOptions": "USE_FIELD_OPTIONS",
    "fieldOptions": "FIELD_OPTIONS",
    "schemaColumns": "SCHEMA_COLUMN",
    "updateKey": "UPDATE_KEY",
    "deletionKey": "DELETE_KEY",
    "updatable": "UPDATABLE",
    "insertable": "INSERTABLE",
    "usePreparedStatement": "USE_PREPAREDSTATEMENT",
    "preparedStatementTable": "SET_PREPAREDSTATEMENT_PARAMETERS",
    **dict.fromkeys(("indexs", "indexes"), "PARAMETER_INDEX"),
    "types": "PARAMETER_TYPE",
    "values": "PARAMETER_VALUE",
    "spName": "SP_NAME",
    "isFunction": "IS_FUNCTION",
    "returnResultIn": "RETURN",
    "spParameterTable": "SP_ARGS",
    "parameterTypes": "TYPE",
}


def for_each_vendor(role: str, snowflake: bool = False) -> str:
    """The pattern for `converts`."""
    return f"t{'' if snowflake else '(?!Snowflake)'}{_VENDOR}(?:{role})"


def vendor_of(component: Component) -> str | None:
    found = re.match(f"t(?:ELT)?({_VENDOR})", component.kind)
    return VENDORS[found[1]] if found else None


def settings_of(component: Component) -> Settings:
    """Under the names that most vendors' components use."""
    settings = component.settings
    if settings.fields.get("PROPERTIES") != "JSON":
        return settings

    def usual(name: str) -> str:
        last = name.rpartition(".")[2]
        return _USUAL_NAMES.get(last, name if ":" in name else last)

    values = {usual(name): it for name, it in settings.values.items()}
    if values.get("CONNECTION"):
        values["USE_EXISTING_CONNECTION"] = "true"
    return replace(
        settings,
        values=values,
        tables={
            usual(name): [{usual(key): it for key, it in row.items()} for row in rows]
            for name, rows in settings.tables.items()
        },
        fields={usual(name): it for name, it in settings.fields.items()},
        passwords=set(map(usual, settings.passwords)),
    )


def read_usual_names(draft: Draft) -> None:
    draft.settings = settings_of(draft.component)
