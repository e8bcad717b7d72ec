"""JDBC addresses, such as `jdbc:postgresql://host/shop`, as a connection's settings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from .db_session import Database
from .dialect import Dialect, chosen_dialect, connection_options
from .failure import JobFailure

JDBC_SERVER = r"(?P<host>\[[\w:.]+\]|[\w.-]*)"
JDBC_PORT = r"(?::(?P<port>\d*))?"
JDBC_REST = r"(?:/+(?P<database>[^?;]*))?(?:[?;](?P<options>.*))?"
JDBC_ORACLE = r'oracle:(?:thin|oci8?):(?:(?P<user>[^/@]+)/"?(?P<password>.*?)"?)?@'
JDBC_FORMS = (
    ("sqlite", r"sqlite:(?P<database>[^?]+)(?:\?(?P<options>.*))?"),
    ("postgresql", f"(?:postgresql|edb)://{JDBC_SERVER}{JDBC_PORT}{JDBC_REST}"),
    ("postgresql", r"postgresql:(?P<database>[^/?]+)(?:\?(?P<options>.*))?"),
    ("mysql", f"(?:mysql|mariadb)://{JDBC_SERVER}{JDBC_PORT}{JDBC_REST}"),
    (
        "mssql",
        rf"(?:jtds:)?sqlserver://{JDBC_SERVER}(?:\\(?P<instanceName>\w+))?"
        + JDBC_PORT
        + JDBC_REST,
    ),
    ("snowflake", f"snowflake://{JDBC_SERVER}{JDBC_PORT}{JDBC_REST}"),
    (
        "db2",
        f"db2://{JDBC_SERVER}{JDBC_PORT}" + r"/(?P<database>[^:]+):?(?P<options>.*)",
    ),
    ("as400", f"as400://{JDBC_SERVER}{JDBC_REST}"),
    ("oracle", rf"{JDBC_ORACLE}{JDBC_SERVER}:(?P<port>\d+):(?P<sid>[\w$#.]+)"),
    (
        "oracle",
        rf"{JDBC_ORACLE}(?://)?{JDBC_SERVER}{JDBC_PORT}/(?P<database>[\w$#.-]+)",
    ),
    ("oracle", f"{JDBC_ORACLE}(?P<dsn>.+)"),
)
JDBC_SETTINGS = {
    **dict.fromkeys(("host", "servername"), "host"),
    **dict.fromkeys(("port", "portnumber"), "port"),
    **dict.fromkeys(("database", "databasename", "db"), "database"),
    **dict.fromkeys(("user", "username"), "user"),
    "password": "password",
}


def jdbc_settings(url: str | None) -> dict[str, Any]:
    """Those that the address has, by the names of tDBConnection's options."""
    for kind, form in JDBC_FORMS:
        if found := re.fullmatch(f"jdbc:{form}", (url or "").strip(), re.DOTALL):
            parts = {name: it for name, it in found.groupdict().items() if it}
            if kind in ("postgresql", "mysql") and "database" in parts:
                parts["database"] = unquote(parts["database"])
            parts |= connection_options(parts.pop("options", None))
            return {"type": kind, **sorted_settings(parts)}
    # The address is not shown, as it may hold a password.
    raise JobFailure(
        "the URL is not the JDBC address of one database of a known type, "
        "such as jdbc:postgresql://host:5432/name"
    )


def sorted_settings(parts: Mapping[str, str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    options = []
    for name, value in parts.items():
        if setting := JDBC_SETTINGS.get(name.lower()):
            is_number = setting == "port" and value.isdecimal()
            settings[setting] = int(value) if is_number else value
        else:
            options.append(f"{name}={quote(value, '/=(),: ')}")
    if "host" in settings:
        settings["host"] = settings["host"].strip("[]")
    return settings | ({"options": "&".join(options)} if options else {})


def database_at(
    name: str, url: str | None, among: Mapping[str, type[Dialect]], **given: Any
) -> Database:
    """What is given beside the address counts before what the address says."""
    settings = jdbc_settings(url)
    options = filter(None, [settings.get("options"), given.get("options")])
    settings |= {key: it for key, it in given.items() if it}
    settings["options"] = "&".join(options)
    return Database(name, chosen_dialect(settings.pop("type"), among), **settings)
