"""A connection to an `FtpServer` or an `SftpServer`."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .failure import BadValue, explain
from .run import JobRun
from .services import ServiceFailure, network_problem


class FtpSession:
    """Parallel branches take turns on it. The lock also keeps them in this process."""

    def __init__(self, kind: Any, settings: Mapping[str, Any]) -> None:
        self.server = kind(**settings)
        self.lock = threading.RLock()
        self.stays_open = self.is_connected = False

    @contextmanager
    def in_use(self, run: JobRun) -> Iterator[Any]:
        with self.lock:
            try:
                self.ensure_connected(run)
                yield self.server
            except BaseException:
                self.disconnect(politely=False)  # It may be in mid-transfer.
                raise
            if not self.stays_open:
                self.disconnect()

    def ensure_connected(self, run: JobRun) -> None:
        run.check_stop()
        if not self.server.host:
            raise BadValue("`host` is empty")
        if self.is_connected:
            try:
                self.server.ping()
            except self.server.errors:  # Servers hang up on an idle client.
                self.disconnect(politely=False)
        if not self.is_connected:
            self.is_connected = True
            with remote_step(self.server, "connect"):
                self.server.log_in(run)

    def disconnect(self, politely: bool = True) -> None:
        if self.is_connected:
            self.is_connected = False
            self.server.log_out(politely)

    def close(self) -> None:
        with self.lock:
            self.stays_open = False
            self.disconnect()


@contextmanager
def remote_step(server: Any, doing: str) -> Iterator[None]:
    try:
        yield
    except server.errors as error:
        if isinstance(error, UnicodeError):
            problem = "a name is not in the connection's `encoding`"
        elif isinstance(error, OSError) and error.filename:
            problem = explain(error)
        else:
            problem = network_problem(error)
        message = f"{server.host}:{server.port}: cannot {doing}: {problem}"
        raise ServiceFailure(message) from error


def open_ftp(run: JobRun, session: FtpSession) -> None:
    close_ftp(run, run.component)
    session.stays_open = True
    with session.in_use(run):
        run.globalMap[f"conn_{run.component}"] = session
        run.cleanup.callback(session.close)


def opened_ftp(run: JobRun, name: str) -> FtpSession:
    session: FtpSession | None = run.globalMap.get(f"conn_{name}")
    if not (session and session.stays_open):
        raise BadValue(f"the connection {name} has not been opened, or has been closed")
    return session


def close_ftp(run: JobRun, name: str) -> None:
    if session := run.globalMap.get(f"conn_{name}"):
        session.close()
