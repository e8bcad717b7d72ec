"""tDBRow, tDBSP, tELTOutput and tCreateTable."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from .actions import set_variables
from .cells import read_cell
from .db_connections import flow_session, is_written_already
from .db_session import Database, Session
from .db_table import Table
from .failure import BadValue, JobFailure
from .flow import FlowScope
from .run import JobRun
from .sql_text import Pasted, Sql, may_change, secrets_withheld, sql_name
from .values import ValueType

STATEMENT_FAILED = "the statement failed"
DEFINING_SQL = (
    r"(?i)\s*(create|drop|alter|truncate|rename)\s(?!\s*temporary)[^;]*[;\s]*"
)


@contextmanager
def row_statement(session: Session, rejects: bool) -> Iterator[None]:
    """A refusal by the database spoils only the row at hand."""
    dialect = session.dialect
    try:
        with session.attempt() if rejects else nullcontext():
            yield
    except dialect.driver.Error as error:
        is_refusal = dialect.is_row_error(error)
        message = f"{STATEMENT_FAILED}: {dialect.error_text(error)}"
        raise (BadValue if is_refusal else JobFailure)(message) from error


def execute_for_row(
    flow: FlowScope, connection: Database | str, query: Sql, rejects: bool = False
) -> None:
    run, session = flow.run, flow_session(flow, connection)
    component = run.component
    text, values = query.spelt(session.dialect)
    run.globalMap[f"{component}_QUERY"] = run.masked(text)
    if not is_written_already(flow, session):
        # The server commits before and after such a statement, even if it fails.
        commits = session.dialect.ddl_commits and re.fullmatch(DEFINING_SQL, text)
        if commits:
            session.commit()
        with session.blamed(STATEMENT_FAILED, component):
            session.start_writing(changes=rejects or may_change(text))
        with row_statement(session, rejects), secrets_withheld(run, text, values):
            changed = session.dialect.run_script(session.connection, text, values)
        if commits or re.search(r"(?i)(\A|;)\s*commit[\s;]*\Z", text):
            session.end_transaction("committed")
        run.globalMap[f"{component}_NB_LINE_AFFECTED"] = changed


def execute_sql(run: JobRun, connection: Database | str, query: Sql) -> None:
    with FlowScope(run) as flow:
        session = flow_session(flow, connection)
        if not session.database.auto_commit or is_written_already(flow, session):
            execute_for_row(flow, connection, query)
            return
        # Outside any transaction, as VACUUM and CREATE DATABASE must be.
        dialect = session.dialect
        text, values = query.spelt(dialect)
        with (
            session.blamed(STATEMENT_FAILED),
            secrets_withheld(run, text, values),
        ):
            session.commit()
            dialect.set_autocommit(link := session.connect(), True)
            try:
                changed = dialect.run_script(link, text, values)
            finally:
                dialect.set_autocommit(link, False)
        set_variables(
            run, run.component, QUERY=run.masked(text), NB_LINE_AFFECTED=changed
        )


def try_sql(run: JobRun, connection: Database | str, query: Sql) -> None:
    """A database that cannot be reached still fails the job."""
    try:
        execute_sql(run, connection, query)
    except JobFailure as failure:
        if STATEMENT_FAILED not in str(failure):
            raise
        set_variables(run, run.component, ERROR_MESSAGE=run.masked(str(failure)))
        run.log("warn", str(failure), run.component)


def prepare_table(
    run: JobRun, connection: Database | str, table_action: str, **layout: Any
) -> None:
    with FlowScope(run) as flow:
        session = flow_session(flow, connection)
        if not is_written_already(flow, session):
            with session.blamed(f"cannot prepare the table {layout['table']}"):
                Table(session, **layout).prepare(table_action, None)


def insert_selected(
    run: JobRun,
    connection: Database | str,
    query: Sql,
    table_action: str = "none",
    **layout: Any,
) -> None:
    with FlowScope(run) as flow:
        session = flow_session(flow, connection)
        if not is_written_already(flow, session):
            with session.blamed(f"cannot write the table {layout['table']}"):
                table = Table(session, **layout)
                table.prepare(table_action, None)
            start = f"INSERT INTO {table.sql} ({table.listed(table.columns)}) "
            whole = Sql("{}" + query.text, Pasted(start), *query.values)
            execute_for_row(flow, connection, whole)


def call_stored_for_row(
    flow: FlowScope,
    connection: Database | str,
    name: str,
    values: Sequence[Any],
    columns: Mapping[str, ValueType],
    outputs: Sequence[int] | None = None,
    rejects: bool = False,
) -> list[tuple[Any, ...]]:
    """A procedure's `outputs`, as one row; or, with none named, a function's rows."""
    session, name = flow_session(flow, connection), sql_name(name)
    dialect, kinds = session.dialect, list(columns.values())
    if is_written_already(flow, session) and not columns:
        return [()]
    with session.blamed("the call failed", flow.run.component):
        session.start_writing(changes=outputs is not None or rejects)
    values = list(map(dialect.parameter, values))
    with row_statement(session, rejects):
        if outputs is None:
            rows = dialect.call_function(session.connection, name, values)
        else:
            wanted = dict(zip(outputs, kinds))
            rows = [dialect.call_procedure(session.connection, name, values, wanted)]
        if rows and len(rows[0]) != len(kinds):
            raise JobFailure(f"{name} gives {len(rows[0])} values, not {len(kinds)}")
        return [tuple(map(read_cell, kinds, row)) for row in rows]


def call_stored(run: JobRun, **call: Any) -> list[tuple[Any, ...]]:
    with FlowScope(run) as flow:
        return call_stored_for_row(flow, **call)
