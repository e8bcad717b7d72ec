"""Connections that outlast a flow, and those that a flow makes for itself."""

from __future__ import annotations

from functools import partial
from typing import Any

from .db_session import Database, Session
from .failure import JobFailure
from .flow import FlowScope
from .output_file import publish_flow
from .run import JobRun


def open_connection(run: JobRun, database: Database) -> None:
    key, session = f"conn_{database.name}", shared_session(run, database)
    if not session:
        if key in run.globalMap:
            close_connection(run, database.name)
        session = Session(database)
        owner = run.root if database.shared else run
        owner.cleanup.callback(end_session, session)
        session.connect()
        if database.shared:
            owner.globalMap[f"shared_conn_{database.shared}"] = session
    # Being there, it keeps parallel branches in this process.
    run.globalMap[key] = session


def shared_session(run: JobRun, database: Database) -> Session | None:
    session: Session | None = run.root.globalMap.get(f"shared_conn_{database.shared}")
    if session and database.database and str(database) != str(session.database):
        message = f"the shared connection is to {session.database}, not {database}"
        run.log("warn", message, database.name)
    return session if database.shared else None


def lasting_session(run: JobRun, connection: Database | str) -> Session | None:
    """The open connection that a name, or a description's shared name, stands for."""
    if isinstance(connection, Database):
        return shared_session(run, connection)
    session: Session | None = run.globalMap.get(f"conn_{connection}")
    return session


def not_open(name: str) -> JobFailure:
    why = "a link touches it, so it must run first, and not be closed"
    return JobFailure(f"the connection {name} is not open: {why}")


def commit_connection(
    run: JobRun, connection: Database | str, close: bool = False, if_open: bool = False
) -> None:
    if session := lasting_session(run, connection):
        with session.locked(run):
            session.commit()
    elif isinstance(connection, str) and not (run.exit_code or if_open):
        raise not_open(connection)
    if close:
        close_connection(run, connection)


def roll_back_connection(
    run: JobRun, connection: Database | str, close: bool = False
) -> None:
    if session := lasting_session(run, connection):
        with session.locked(run):
            session.make_way()
            # With no failure it is the job's own choice, which resuming does not reopen.
            session.roll_back("failed" if run.exit_code else "withdrawn")
            session.is_lost = False
    if close:
        close_connection(run, connection)


def close_connection(run: JobRun, connection: Database | str) -> None:
    """A shared connection stays open for the other jobs, until the first one ends."""
    session = lasting_session(run, connection)
    if session and isinstance(connection, str):
        del run.globalMap[f"conn_{connection}"]
        if not session.database.shared or run.globalMap is run.root.globalMap:
            run.globalMap.pop(f"shared_conn_{session.database.shared}", None)
            with session.locked(run):
                end_session(session)


def end_session(session: Session) -> None:
    name = session.database.name
    try:
        with session.blamed(f"cannot close {name}", name):
            is_unfinished = session.is_lost or session.has_changes()
    finally:
        session.is_lost = False
        session.close()
    if is_unfinished:
        problem = (
            f"what was written through {name} was never committed, and is rolled back"
        )
        raise JobFailure(f"{problem}; add tDBCommit, or say auto_commit=True", name)


class Transactions:
    """Notes how far each connection had come when a job began."""

    def __init__(self, run: JobRun) -> None:
        self.run = run
        self.before = {it: (it.writes, it.is_dirty) for it in self.sessions()}

    def sessions(self) -> set[Session]:
        root, own = self.run.root.globalMap, self.run.globalMap
        shared = [
            it for key, it in list(root.items()) if key.startswith("shared_conn_")
        ]
        return {it for it in [*shared, *own.values()] if isinstance(it, Session)}

    def roll_back_if_failed(self) -> None:
        for session in self.sessions() if self.run.exit_code else ():
            writes, was_dirty = self.before.get(session, (-1, False))
            if session.writes != writes:
                with session.locked(self.run):
                    is_lost = was_dirty and session.is_dirty
                    session.roll_back()
                    session.is_lost = is_lost


def flow_session(flow: FlowScope, connection: Database | str) -> Session:
    """The one session through which this flow reaches that database."""
    while flow.outer:
        flow = flow.outer
    name = connection if isinstance(connection, str) else connection.name
    if name not in flow.sessions:
        session = lasting_session(flow.run, connection)
        if session and session in flow.sessions.values():
            pass  # Two names may stand for one shared connection.
        elif session:
            finished: list[bool] = []
            flow.cleanup.enter_context(session.lent(flow.run, lambda: bool(finished)))
            flow.finishers.append(partial(finished.append, True))
        elif isinstance(connection, str):
            raise not_open(connection)
        else:
            session = own_session(flow, connection)
        flow.sessions[name] = session
        if commits_with_flow(session):
            flow.commits.append(session.commit)
            flow.publish = partial(publish_flow, flow)
    found: Session = flow.sessions[name]
    return found


def own_session(flow: FlowScope, database: Database) -> Session:
    """Two connections to one database could wait for each other's locks for ever."""
    others: list[Session] = list(flow.sessions.values())
    for session in others:
        if not session.loans and session.database.target() == database.target():
            return session
    session = Session(database)
    flow.cleanup.callback(session.close)
    return session


def commits_with_flow(session: Session) -> bool:
    return session.database.auto_commit or not session.loans


def is_written_already(flow: FlowScope, session: Session) -> bool:
    """Whether a resumed run repeats this flow only to learn its variables again."""
    journal: Any = flow.run.journal
    if not journal:
        return False
    if commits_with_flow(session):
        return bool(journal.earlier().get("committed"))
    if journal.earlier().get("done") and not journal.earlier().get("uncommitted"):
        return True
    if session not in journal.awaited:
        session.endings.append(journal.await_commit(session))
    return False
