"""tDBConnection, and the components that end its transactions."""

from collections.abc import Iterable

from tjc.components.connections import (
    connection_option,
    is_description,
    named_connection,
)
from tjc.components.declaration import Declaration, Input, InTests, Option
from tjc.components.support import made, mapped, named_code
from tjc.diagnostics import suggestion
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Invoke
from tjc.ir.expressions import POISON, ContextVariable, Expr, Literal
from tjc.ir.jobs import Task
from tjc.ir.operators import MAIN
from tjc.ir.types import BOOL, INT, SECRET, STR
from tjc.runtime import DIALECTS, RARE_DIALECTS, dialect_of
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

KIND = "tDBConnection"
CONNECTION = connection_option(KIND)
_SETTINGS = (
    "host",
    "port",
    "database",
    "user",
    "password",
    "schema",
    "options",
    "auto_commit",
    "shared",
)


def connection_of(site: Site) -> tuple[Expr, list[str]]:
    """What support code finds the connection by, and the types that it may have."""
    found = named_connection(site, KIND)
    if found is None:
        return POISON, []
    return database_of(found) if is_description(found) else literal(found.name), _types(
        found
    )


def _check_type(name: str) -> None:
    if name not in DIALECTS:
        raise Misuse(f"unknown database type {name!r}", suggestion(name, DIALECTS))


def _types(site: Site) -> list[str]:
    if isinstance(fixed := site.values.get("type"), Literal):
        return [name for name in DIALECTS if name == fixed.value]
    among = site.nodes.get("among")
    items = among.items if isinstance(among, tree.Items) else ()
    named = [it.value for it in items if isinstance(it, tree.String)]
    usual = [name for name in DIALECTS if name not in RARE_DIALECTS]
    return [name for name in DIALECTS if name in (named or usual)]


def _dialect(site: Site) -> Expr:
    kinds = {name: dialect_of(name) for name in _types(site)}
    if isinstance(site.values["type"], Literal):
        return next(
            (made(it.__name__, named_code(it.package)) for it in kinds.values()), POISON
        )
    return made("chosen_dialect", site.values["type"], _dialects(kinds))


def _dialects(names: Iterable[str]) -> Expr:
    return mapped({it: named_code(dialect_of(it).__name__) for it in names})


def database_of(site: Site) -> Expr:
    name, settings = literal(site.name), dict(site.given(*_SETTINGS))
    if "url" in site.values:
        among = _dialects(it.replace("mariadb", "mysql") for it in _types(site))
        return made("database_at", name, site.values["url"], among, **settings)
    dialect = [_dialect(site)] if "type" in site.values else []
    return made("Database", name, *dialect, **settings)


def _connect(site: Site) -> None:
    job, kind = site.job, site.values.get("type")
    for item in site.items("among"):
        if not (isinstance(item, tree.String) and item.value in DIALECTS):
            site.report.unknown(
                item.span, "database type", item.span.text.strip("\"'"), DIALECTS
            )
    has_url = "url" in site.values
    if not site.failed and not has_url:
        if not kind and "shared" not in site.values:
            hint = f'add `type="..."`, one of {", ".join(DIALECTS)}'
            site.report.error(site.span, "tDBConnection needs the option `type`", hint)
        elif kind and "database" not in site.values and _types(site) == ["sqlite"]:
            hint = 'add `database="shop.db"`'
            site.report.error(site.span, "SQLite needs the database's file", hint)
    if has_url or (kind and not isinstance(kind, Literal)):
        job.packages.update(
            filter(None, (dialect_of(it).requirement for it in _types(site)))
        )
        if (
            isinstance(kind, ContextVariable)
            and not kind.may_be_unset
            and not _is_loaded_later(site)
        ):
            job.checks.append(_dialect(site))
    job.opens_transactions |= "shared" in site.values or not is_description(site)
    if is_description(site):
        site.work = Task(None)
    else:
        site.act(Invoke("open_connection", (("database", database_of(site)),)))


def _is_loaded_later(site: Site) -> bool:
    """Whether the context may change once the job is at work."""
    kinds = {node.kind for node in site.job.graph.nodes.values()}
    return not kinds.isdisjoint(("tContextLoad", "tSetContext", "tPython"))


def _ending(name: str, function: str, doc: str, *options: Option) -> Declaration:
    def lower(site: Site) -> None:
        found = named_connection(site, KIND)
        if found and is_description(found) and "shared" not in found.values:
            say = site.report.error if name == "tDBRollback" else site.report.warning
            say(
                site.nodes["connection"].span,
                f"no link touches `{found.name}`, so each flow commits by itself",
                f"for one transaction, start it by a trigger: `tPrejob().on_component_ok -> {found.name}`",
            )
        if (
            site.is_fed
            and "close" in site.nodes
            and site.values.get("close") != literal(False)
        ):
            site.report.error(
                site.nodes["close"].span,
                "this would close the connection after the first row",
                "link it by `.on_component_ok`, so that it runs once, after the last",
            )
        connection = connection_of(site)[0] if found else POISON
        site.act(
            Invoke(
                function, (("connection", connection), *site.given("close", "if_open"))
            )
        )

    return Declaration(
        name,
        doc,
        lower,
        Input.OPTIONAL,
        (CONNECTION, *options),
        (MAIN,),
        in_tests=InTests.CAPTURED,
    )


_CLOSE = Option("close", BOOL, False, "Close the connection afterwards.")

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        KIND,
        "Opens a connection, which is one transaction until tDBCommit or tDBRollback. "
        "If no link touches it, it only describes one: each flow that names it connects, "
        "and commits when it succeeds.",
        _connect,
        options=(
            Option(
                "type",
                STR,
                None,
                f"One of {', '.join(f'`{it}`' for it in DIALECTS)}.",
                check=_check_type,
            ),
            Option(
                "among",
                "list of types",
                None,
                "What a `url`, or a `type` that is no literal, may be; if not given, any of the first six.",
            ),
            Option(
                "url",
                SECRET.or_none(),
                None,
                "A [JDBC address](databases.md#connection-options), for the type and the settings not given.",
            ),
            Option("host", STR.or_none(), None, "The server; Snowflake's account."),
            Option("port", INT.or_none(), None, "If not given, the usual one."),
            Option(
                "database",
                STR.or_none(),
                None,
                "Its name; SQLite's file; Oracle's service; IBM i's library.",
            ),
            Option("user", SECRET.or_none(), None, "The account."),
            Option("password", SECRET.or_none(), None, "The account's password."),
            Option(
                "schema",
                STR.or_none(),
                None,
                "Where PostgreSQL, Oracle, Snowflake and Db2 look for tables.",
            ),
            Option(
                "options",
                SECRET.or_none(),
                None,
                "[JDBC-style parameters](databases.md#connection-options), as in `a=1&b=2`.",
            ),
            Option(
                "auto_commit",
                BOOL,
                False,
                "Commit each flow and lone statement when it succeeds.",
            ),
            Option(
                "shared",
                STR,
                None,
                "A name by which the run's other jobs find it, while it is open.",
            ),
        ),
        in_tests=InTests.CAPTURED,
    ),
    _ending(
        "tDBCommit",
        "commit_connection",
        "Commits a connection's transaction, and starts the next.",
        _CLOSE,
        Option(
            "if_open", BOOL, False, "Do nothing if it is not open, and do not fail."
        ),
    ),
    _ending(
        "tDBRollback",
        "roll_back_connection",
        "Undoes what a connection has not committed.",
        _CLOSE,
    ),
    _ending(
        "tDBClose",
        "close_connection",
        "Closes a connection before the job ends. Uncommitted writes fail the job.",
    ),
)
