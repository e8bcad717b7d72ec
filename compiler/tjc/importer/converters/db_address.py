"""Where a component connects to, as the options of a tDBConnection."""

import re

from tjc.importer import java
from tjc.importer.contexts import EMBEDDED_PASSWORD
from tjc.importer.draft import Draft
from tjc.importer.naming import identifier
from tjc.importer.surroundings import Place
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import failure, jdbc_address
from tjc.syntax import nodes, tree

_USUAL_PORTS = {
    "mysql": 3306,
    "postgresql": 5432,
    "mssql": 1433,
    "oracle": 1521,
    "db2": 50000,
}
_COMMON_WORDS = (
    "localhost",
    "connection",
    "host",
    "server",
    "account",
    "database",
    "user",
    "login",
)
_DRIVERS = {
    r"postgresql|\.edb\.": "postgresql",
    "mysql|mariadb": "mysql",
    "sqlserver|jtds": "mssql",
    "oracle": "oracle",
    **{it: it for it in ("sqlite", "snowflake", "as400", "db2")},
}


def setting(draft: Draft, name: str) -> Value | None:
    """One that Talend reads before any row comes. None if it is blank."""
    if not (text := draft.text(name)):
        return None
    value = draft.java(text, None, Place(draft.job, draft, sees_row=False))
    if value.constant == "" or value.type == "null":
        return None
    return value if value.type == "String" else java.as_text(value)


def known_values(draft: Draft, value: Value) -> list[object]:
    """What it is as written, or in each environment that sets it."""
    match value.node:
        case tree.Attribute(owner=tree.Name(text="context"), name=name):
            values = draft.job.context.variables[name.text].values
            return [it for _, it in values if it is not None]
    return [] if value.constant is None else [value.constant]


def type_by_driver(driver: object) -> str:
    found = (it for word, it in _DRIVERS.items() if re.search(word, str(driver)))
    return next(found, "")


def address(draft: Draft, vendor: str) -> dict[str, object]:
    if not vendor:
        return _by_url(draft, "URL")
    database = setting(
        draft, "DBFILE_SQLITE" if draft.text("DBTYPE") == "SQLITE" else "DBNAME"
    )
    if vendor == "sqlite":
        if not database:
            raise Untranslatable("a SQLite connection with no file")
        return {"type": vendor, "database": database}
    found: dict[str, object] = {"type": vendor, "host": setting(draft, "HOST")}
    found |= {"port": _port(draft, vendor), "database": database}
    options = [_parameters(draft)]
    if vendor == "snowflake":
        options += _snowflake(draft, found)
    match (
        draft.text("CONNECTION_TYPE") if vendor == "oracle" else "ORACLE_SERVICE_NAME"
    ):
        case "ORACLE_SID" | "":
            found["database"] = None
            options.append(database and _named("sid", database))
        case "ORACLE_OCI":
            found, service = {"type": vendor}, setting(draft, "LOCAL_SERVICE_NAME")
            options.append(service and _named("dsn", service))
        case "ORACLE_RAC" | "ORACLE_CUSTOM":
            return _by_url(draft, "RAC_URL", vendor) | {"options": options[0]}
        case "ORACLE_WALLET":
            raise Untranslatable("a connection by an Oracle wallet")
    return found | _account(draft, found) | {"options": _joined(options)}


def _port(draft: Draft, vendor: str) -> object:
    if not (port := setting(draft, "PORT")):
        return None
    if str(port.constant).strip().isdecimal():
        number = int(str(port.constant))
        return None if number == _USUAL_PORTS.get(vendor) else number
    number_node = nodes.call("int", port)
    if "" in known_values(draft, port):
        return nodes.choice(port, number_node, None)
    return number_node


def _snowflake(draft: Draft, found: dict[str, object]) -> list[Value | None]:
    """Its options; its schema and its account's region go into `found`."""
    if draft.text("authenticationType", "BASIC") != "BASIC":
        raise Untranslatable("a Snowflake login by a Java key store or OAuth")
    name = "customRegionID" if draft.flag("useCustomRegion") else "regionID"
    region = setting(draft, name)
    if not region and (named := draft.text("region", "AWS_US_WEST")) != "AWS_US_WEST":
        raise Untranslatable(f"the Snowflake region {named}")
    if region and (account := setting(draft, "HOST")):
        found["host"] = nodes.formatted(
            [java.as_text(account), ".", java.as_text(region)]
        )
    found["schema"] = setting(draft, "schemaName")
    values = {name: setting(draft, name) for name in ("role", "warehouse")}
    return [_named(name, it) for name, it in values.items() if it]


def or_blank(value: Value) -> tree.Node:
    return nodes.call("coalesce", value, "") if value.optional else value.node


def _named(name: str, value: Value) -> Value:
    return Value(nodes.formatted([f"{name}=", or_blank(value)]), "String")


def _joined(options: list[Value | None]) -> object:
    given = [it for it in reversed(options) if it]
    if not given[1:]:
        return next(iter(given), None)
    return nodes.formatted([part for it in given for part in ("&", or_blank(it))][1:])


def _parameters(draft: Draft) -> Value | None:
    value = _without_password(draft, "PROPERTIES")
    if value and "serverTimezone" in str(known_values(draft, value)):
        draft.differs(
            "Times go to and from MySQL as they are; with `serverTimezone`, "
            "Talend's driver moved them between that zone and the machine's."
        )
    # JDBC's drivers pass over a text that sets nothing.
    is_idle = value and isinstance(value.constant, str) and "=" not in value.constant
    return None if is_idle else value


def _without_password(draft: Draft, name: str) -> Value | None:
    if EMBEDDED_PASSWORD.search(draft.text(name)):
        return draft.job.context.password(f"{draft.name}_{name}".lower())
    return setting(draft, name)


def _by_url(draft: Draft, name: str, vendor: str = "") -> dict[str, object]:
    url, driver = _without_password(draft, name), setting(draft, "DRIVER_CLASS")
    if not url:
        raise Untranslatable("a JDBC connection with no URL")
    found: dict[str, object] = {"url": url}
    drivers = set(known_values(draft, driver) if driver else ()) - {""}
    kinds = {vendor} if vendor else set(map(type_by_driver, drivers))
    if "" in kinds:
        raise Untranslatable("a JDBC driver for another database")
    # One that is no address at all waits for the real one, as it did in Talend.
    if str(url.constant).startswith("jdbc:"):
        try:
            found = dict(jdbc_address.jdbc_settings(str(url.constant)))
        except failure.JobFailure:
            raise Untranslatable("a JDBC address of an unknown form") from None
    elif len(kinds) == 1:
        found["type"] = kinds.pop()
    return found if found.get("type") == "sqlite" else found | _account(draft, found)


def _account(draft: Draft, place: dict[str, object]) -> dict[str, object]:
    """A typed password's secret is named after its account, and so is one for all jobs."""
    user = setting(draft, "USER") or place.get("user")
    if "PASS" not in draft.settings.passwords:
        return {"user": user, "password": setting(draft, "PASS")}
    where = [
        place.get("host") or place.get("url"),
        setting(draft, "DBNAME") or place.get("database"),
    ]
    words = ["db"]
    for word in re.findall(r"[^\W_]+", " ".join(map(word_for, (*where, user))).lower()):
        if word.isdecimal() or word not in (*words, *_COMMON_WORDS):
            words.append(word)
    name = identifier("_".join([*words, "password"]))
    return {"user": user, "password": draft.job.context.password(name)}


def word_for(value: object) -> str:
    """A literal's text, or a variable's name."""
    match value and nodes.node(value):
        case tree.String(value=text) | tree.Attribute(name=tree.Name(text=text)):
            return text
    return ""
