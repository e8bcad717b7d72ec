"""A job's own settings. Its own copy of the project's is what ran; one left out is the default."""

from tjc.components.catchers import CATCHERS, CAUGHT_COLUMNS
from tjc.importer.model import Column, Component, Settings
from tjc.importer.shape import flow_of, linked, supplied
from tjc.ir.jobs import DEFAULT_ENVIRONMENT
from tjc.syntax import nodes
lazy from tjc.importer.job import JobConversion

_KEY_AND_VALUE = (Column("key", "String"), Column("value", "String"))
_LOAD_SETTINGS = [
    "LOAD_NEW_VARIABLE",
    "NOT_LOAD_OLD_VARIABLE",
    "PRINT_OPERATIONS",
    "DISABLE_ERROR",
    "DISABLE_WARNINGS",
    "DISABLE_INFO",
]
_DATABASE_SETTINGS = [
    "DB_VERSION",
    "URL",
    "DRIVER_CLASS",
    "HOST",
    "PORT",
    "DBNAME",
    "PROPERTIES",
    "SCHEMA_DB",
    "USER",
    "PASS",
]
# Each catcher's tick, and the word that ends the settings of its file and its table.
_LOGS = {
    "tStatCatcher": ("ON_STATCATCHER_FLAG", "STATS", "STATS"),
    "tLogCatcher": ("ON_LOGCATCHER_FLAG", "LOGS", "LOGS"),
    "tFlowMeterCatcher": ("ON_METERCATCHER_FLAG", "METTER", "METER"),
}
_TICKS = {
    "CATCH_JAVA_EXCEPTION": "CATCH_RUNTIME_ERRORS",
    "CATCH_TDIE": "CATCH_USER_ERRORS",
    "CATCH_TWARN": "CATCH_USER_WARNING",
}
_LENGTHS = {
    **dict.fromkeys(("pid", "father_pid", "root_pid"), 20),
    **dict.fromkeys(("project", "context"), 50),
}


def supply_components(job: JobConversion) -> None:
    """Those that the implicit context load and Stats & Logs stand for."""
    if job.process.is_joblet:
        return
    if job.process.settings.is_on("IMPLICIT_TCONTEXTLOAD"):
        _implicit_load(job)
    has_meters = job.has("tFlowMeter") or any(
        it.settings.is_on("MONITOR_CONNECTION") for it in job.links
    )
    for kind, (tick, file, table) in _LOGS.items():
        if job.process.settings.is_on(tick) and (has_meters or table != "METER"):
            _log(job, kind, file, table)


def _implicit_load(job: JobConversion) -> None:
    settings = job.process.settings
    values = settings.values
    start = supplied("tPrejob", "implicit_load")
    load = supplied("tContextLoad", "implicit_context", _KEY_AND_VALUE)
    load.settings.values = {it: values[it] for it in _LOAD_SETTINGS if it in values}
    if settings.is_on("FROM_DATABASE_FLAG_IMPLICIT_CONTEXT"):
        table = values.get("DBTABLE_IMPLICIT_CONTEXT", "")
        query = f'"SELECT * FROM " + {table}'
        if (condition := values.get("QUERY_CONDITION_IMPLICIT_CONTEXT", "")).strip(
            '" '
        ):
            query += f' + " WHERE " + {condition}'
        quote = "`" if "Mysql" in values.get("DB_TYPE_IMPLICIT_CONTEXT", "") else r"\""
        query = query.replace("*", f"{quote}key{quote}, {quote}value{quote}", 1)
        source = _in_database(
            settings, "_IMPLICIT_CONTEXT", "implicit_table", _KEY_AND_VALUE, QUERY=query
        )
        chain = [start, source, load]
        job.links.append(linked(start, source, "COMPONENT_OK"))
    else:
        file = values.get("IMPLICIT_TCONTEXTLOAD_FILE", "")
        if not file.strip('" '):
            return
        is_own = settings.is_on("OVERRIDE_ENCODING_FLAG")
        found = supplied("tFileExist", "implicit_file_1", FILE_NAME=file)
        source = supplied(
            "ImplicitContextFile",
            "implicit_lines",
            _KEY_AND_VALUE,
            FILENAME=file,
            FIELDSEPARATOR=values.get("FIELDSEPARATOR", ""),
            ENCODING=values.get("OVERRIDE_ENCODING_IN_EXTRA", "") * is_own
            or "ISO-8859-15",
        )
        exists = f'(Boolean) globalMap.get("{found.name}_EXISTS")'
        chain = [start, found, source, load]
        job.links += linked(start, found, "COMPONENT_OK"), linked(
            found, source, "RUN_IF", CONDITION=exists
        )
    job.links.append(linked(source, load))
    start.settings.values["COMMENT"] = "The implicit context load."
    job.components = {it.name: it for it in chain} | job.components


def _log(job: JobConversion, kind: str, file: str, table: str) -> None:
    settings, name = job.process.settings, table.lower()
    values = settings.values
    columns = tuple(
        _logged_column(it.name, it.type.kind) for it in CAUGHT_COLUMNS[kind]
    )
    ticks = {tick: values.get(it, "true") for tick, it in _TICKS.items()}
    if kind == "tLogCatcher" and "true" not in ticks.values():
        return
    chain = [
        supplied(kind, f"job_{name}", columns, COMMENT="From Stats & Logs.", **ticks)
    ]
    if settings.is_on("ON_FILES_FLAG"):
        folder = values.get("FILE_PATH", '"."')
        file_name = values.get(f"FILENAME_{file}", f'"{name}_file.txt"')
        chain.append(
            supplied(
                "tFileOutputDelimited",
                f"talend{name.title()}_FILE",  # Jobs read its FILE_NAME.
                columns,
                FILENAME=f'{folder} + "/" + {file_name}',
                FIELDSEPARATOR='";"',
                ROWSEPARATOR=r'"\n"',
                APPEND="true",
                CREATE="true",
                ENCODING='"' + values.get("ENCODING", "ISO-8859-15").strip('"') + '"',
            )
        )
    if settings.is_on("ON_DATABASE_FLAG"):
        actions = {"TABLE_ACTION": "CREATE_IF_NOT_EXISTS", "DATA_ACTION": "INSERT"}
        stored = values.get(f"TABLE_{table}", "")
        chain.append(
            _in_database(
                settings, "", f"{name}_table", columns, TABLE=stored, **actions
            )
        )
    if settings.is_on("ON_CONSOLE_FLAG"):
        chain.append(
            supplied("tLogRow", f"{name}_console", columns, FIELDSEPARATOR='"|"')
        )
    if chain[1:]:
        job.components |= {it.name: it for it in chain}
        job.links += map(linked, chain, chain[1:])


def _logged_column(name: str, kind: str) -> Column:
    if kind == "datetime":
        return Column(name, "Date", pattern="yyyy-MM-dd HH:mm:ss")
    if kind == "int":
        return Column(name, "Long" if name in ("system_pid", "duration") else "Integer")
    return Column(name, "String", length=_LENGTHS.get(name, 255))


def _in_database(
    settings: Settings,
    suffix: str,
    name: str,
    columns: tuple[Column, ...],
    **values: str,
) -> Component:
    given = {
        it: settings.values[it + suffix]
        for it in _DATABASE_SETTINGS
        if it + suffix in settings.values
    }
    kind = settings.values.get(f"DB_TYPE{suffix}") or "tJDBCInput"
    if "SQLite" in kind:
        given["DBNAME"] = settings.values.get(f"DBFILE{suffix}", "")
    given["DB_SCHEMA"] = given.get("SCHEMA_DB", "")  # Vendors differ in its name.
    component = supplied(kind, name, columns, **given, **values)
    if f"PASS{suffix}" in settings.passwords:
        component.settings.passwords.add("PASS")
    return component


def job_settings(job: JobConversion) -> None:
    process = job.process
    if process.item.version != "0.1":
        job.settings["version"] = nodes.node(process.item.version)
    if process.is_spark_batch and not process.is_joblet:
        job.settings["engine"] = nodes.node("spark")
    default = process.default_environment
    if default != DEFAULT_ENVIRONMENT and default in process.environments:
        job.settings["default_env"] = nodes.node(default)
    if process.is_joblet:
        return
    roots = _roots(job)
    if roots > 1 and process.settings.is_on("MULTI_THREAD_EXECATION"):
        job.settings["parallel"] = nodes.node(True)
    elif roots > 1:
        job.differs(
            "When a subjob fails, the later unlinked ones don't run; in Talend they did."
        )
    if roots and job.has("tPrejob"):
        job.differs(
            "When tPrejob fails, only tPostjob runs; in Talend the whole job did."
        )


def _roots(job: JobConversion) -> int:
    """How many subjobs start by themselves."""
    started = {it.target for it in job.links if not it.carries_rows}
    started.update(
        k
        for k, it in job.components.items()
        if it.kind in ("tPrejob", "tPostjob", *CATCHERS)
    )
    seen: set[str] = set()
    count = 0
    for name in job.components:
        if name not in seen:
            seen |= (flow := flow_of(job.links, name))
            count += not flow & started
    return count
