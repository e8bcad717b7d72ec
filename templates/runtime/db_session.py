"""One connection to a database, and its transaction."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .dialect import Dialect
from .failure import BadValue, JobFailure
from .run import JobRun


class Database:
    """What a tDBConnection says."""

    def __init__(
        self,
        name: str,
        dialect: Dialect | None = None,
        host: str | None = None,
        port: int | None = None,
        database: str | None = None,
        user: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        options: str | None = None,
        auto_commit: bool = False,
        shared: str | None = None,
    ) -> None:
        self.name, self.dialect = name, dialect
        self.host, self.port = host or None, port
        self.database, self.user, self.password = database, user, password
        self.schema, self.options = schema, options
        self.auto_commit, self.shared = auto_commit, shared

    def target(self) -> tuple[object, ...]:
        """Equal for two descriptions of the same connection."""
        place = self.dialect and self.dialect.located(self)
        account = self.user, self.password, self.schema, self.options
        return type(self.dialect), self.host, self.port, place, *account

    def __str__(self) -> str:
        server = ":".join(map(str, filter(None, [self.host, self.port])))
        return " on ".join(filter(None, [self.database, server])) or self.name


class Loan:
    """One flow's use of a connection that outlasts it."""

    def __init__(self, endings: int = 0) -> None:
        self.endings = endings  # How many the session had before.
        # At its first write; if so, it has a savepoint.
        self.was_dirty: bool | None = None


class Session:
    """Drivers do one thing at a time, so each use first has the others make way."""

    def __init__(self, database: Database) -> None:
        if database.dialect is None:
            problem = f"no connection is open under the shared name {database.shared!r}"
            raise JobFailure(f"{problem}, and {database.name} has no type of its own")
        self.database, self.dialect = database, database.dialect
        self.connection: Any = None
        self.lock = threading.RLock()
        self.readers: list[Any] = []  # Those with rows still to fetch.
        self.writers: list[Any] = []  # Those that may hold rows back.
        self.writes = 0  # How often writing has begun, in all transactions.
        self.is_dirty = False  # Whether this one has written.
        self.is_lost = False  # A failure has undone more than its own writes.
        self.loans: list[Loan] = []  # From the outermost flow at work.
        # Each is told how the transaction ends: "committed", "withdrawn" or "failed".
        self.endings: list[Callable[[str], None]] = []

    def connect(self) -> Any:
        if self.connection is None:
            try:
                self.connection = self.dialect.connect(self.database)
            except (self.dialect.driver.Error, OSError, ValueError) as error:
                reason = self.reason(error)
                raise JobFailure(
                    f"cannot connect to {self.database}: {reason}"
                ) from error
        return self.connection

    @contextmanager
    def blamed(self, doing: str, component: str = "") -> Iterator[None]:
        try:
            yield
        except (self.dialect.driver.Error, BadValue, UnicodeError) as error:
            message = f"{doing}: {self.reason(error)}"
            raise JobFailure(message, component) from error
        except JobFailure as failure:
            failure.component = failure.component or component
            raise

    def reason(self, error: Exception) -> str:
        is_drivers = isinstance(error, self.dialect.driver.Error)
        return self.dialect.error_text(error) if is_drivers else str(error)

    def execute(self, text: str) -> Any:
        return self.dialect.run_sql(self.connection, text)

    def make_way(self, user: object = None, for_reading: bool = False) -> None:
        """Writers before `user` send their rows; readers fetch theirs, as they are now."""
        for reader in list(self.readers):
            if reader is not user and (reader.cursor or not for_reading):
                reader.fetch_ahead()
        is_earlier = True
        for writer in self.writers:
            is_earlier &= writer is not user
            if is_earlier:
                writer.flush()
            if writer is not user:
                writer.end_stream()

    def start_writing(self, user: object = None, changes: bool = True) -> None:
        self.connect()
        self.make_way(user)
        if changes:
            self.dialect.begin(self.connection)
        if changes or self.is_dirty:
            self.set_savepoints()
        self.is_dirty |= changes
        self.writes += changes

    def set_savepoints(self) -> None:
        for level, loan in enumerate(self.loans):
            if loan.was_dirty is None:
                if (
                    self.is_dirty and self.dialect.savepoint
                ):  # Or a plain rollback will do.
                    self.execute(self.dialect.savepoint.format(f"tjc_flow_{level}"))
                loan.was_dirty = self.is_dirty

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If the block fails, the transaction goes on as it was before."""
        dialect = self.dialect
        if not dialect.savepoint:  # Each statement still fails alone.
            yield
            return
        self.execute(dialect.savepoint.format("tjc_attempt"))
        try:
            yield
        except (dialect.driver.Error, ValueError) as error:
            try:
                self.execute(dialect.undo_savepoint.format("tjc_attempt"))
            except dialect.driver.Error:  # The database has ended the transaction.
                raise JobFailure(dialect.error_text(error)) from error
            self.release("tjc_attempt")
            raise
        self.release("tjc_attempt")

    def release(self, savepoint: str) -> None:
        if self.dialect.release_savepoint:
            self.execute(self.dialect.release_savepoint.format(savepoint))

    @contextmanager
    def locked(self, run: JobRun) -> Iterator[None]:
        """Parallel branches take turns."""
        while not self.lock.acquire(timeout=0.1):
            run.check_stop()
            if self in run.locks:
                problem = (
                    f"the flow that started this branch is using {self.database.name}"
                )
                raise JobFailure(f"{problem}; give the branch a connection of its own")
        outer = run.locks
        try:
            run.locks = (*outer, self)
            yield
        finally:
            run.locks = outer
            self.lock.release()

    @contextmanager
    def lent(self, run: JobRun, succeeded: Callable[[], bool]) -> Iterator[None]:
        """Unless the borrower succeeds, its own writes are undone."""
        with self.locked(run):
            self.make_way(for_reading=True)
            self.loans.append(Loan(len(self.endings)))
            is_kept = False
            try:
                yield
                is_kept = succeeded()
            finally:
                self.end_loan(is_kept)

    def end_loan(self, is_kept: bool) -> None:
        loan = self.loans.pop()
        was_dirty, endings = loan.was_dirty, loan.endings
        name = f"tjc_flow_{len(self.loans)}"
        if was_dirty and not is_kept and not self.dialect.savepoint:
            self.roll_back()
            self.is_lost = True
            return
        try:
            if was_dirty and not is_kept:
                self.execute(self.dialect.undo_savepoint.format(name))
                self.endings[endings:] = [undone(it) for it in self.endings[endings:]]
            if was_dirty:
                self.release(name)
            elif not is_kept and not (was_dirty is None and self.is_dirty):
                self.roll_back()
        except self.dialect.driver.Error:
            self.roll_back()
            self.is_lost = True

    def has_changes(self) -> bool:
        if self.connection is None:
            return False
        self.make_way()
        return self.is_dirty or self.dialect.has_written(self.connection)

    def commit(self) -> None:
        if self.is_lost:
            raise JobFailure(
                f"a failure has rolled back the transaction of {self.database.name}"
            )
        if self.connection is not None:
            self.make_way()
            with self.blamed(f"cannot commit to {self.database}"):
                self.connection.commit()
            self.end_transaction("committed")

    def roll_back(self, how: str = "failed") -> None:
        if self.connection is not None:
            try:
                self.connection.rollback()
            except self.dialect.driver.Error:  # The server does so when the link drops.
                self.disconnect()
        self.end_transaction(how)

    def end_transaction(self, how: str) -> None:
        self.is_dirty, self.loans = False, [Loan() for _ in self.loans]
        while self.endings:
            self.endings.pop()(how)

    def disconnect(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            with suppress(self.dialect.driver.Error):
                self.dialect.disconnect(connection)

    def close(self) -> None:
        """What is not committed is dropped."""
        self.disconnect()
        self.end_transaction("failed")


def undone(ending: Callable[[str], None]) -> Callable[[str], None]:
    return lambda _: ending("failed")
