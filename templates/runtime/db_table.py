"""A table as a job sees it: finding it, making it, and the statements that write it."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from typing import Any

from .db_session import Session
from .failure import BadValue
from .values import ValueType

SET_ASIDE_SUFFIX = "_tjc_old"


class Table:
    """`stored_as` and `lengths` are what `@column` and `@length` say."""

    # The dialect's, once sought; false if it has none for this table.
    batches: Any = None
    can_undo = True  # Its engine has transactions.
    indexed: Sequence[str] = ()  # Unique together, besides the primary key.
    streams = False  # Rows can be sent without waiting for an answer.

    def __init__(
        self,
        session: Session,
        table: str,
        columns: Mapping[str, ValueType],
        key: Sequence[str] = (),
        stored_as: Mapping[str, str] | None = None,
        lengths: Mapping[str, int] | None = None,
        as_text: Collection[str] = (),
        definitions: Mapping[str, str] | None = None,
        expressions: Mapping[str, str] | None = None,
    ) -> None:
        self.session, self.dialect, self.name = session, session.dialect, table
        self.columns, self.key, self.as_text = columns, key, as_text
        self.primary_key, self.lengths = key, lengths or {}
        self.definitions, self.expressions = definitions or {}, expressions or {}
        self.computed = [it for it in self.expressions if it not in columns]
        written = (*columns, *self.computed)
        self.names = {it: (stored_as or {}).get(it, it) for it in written}
        self.spell(table)

    def spell(self, name: str) -> None:
        self.parts = name.removeprefix(".").split(".")  # Its schema may be blank.
        self.sql = ".".join(map(self.dialect.quoted, self.parts))

    def find(self) -> list[str] | None:
        """Its columns' names, or None if there is no such table."""
        dialect, spellings = self.dialect, list(self.dialect.spellings(self.name))
        for name in spellings:
            self.spell(name)
            try:
                with self.session.attempt():
                    cursor = self.session.execute(
                        f"SELECT * FROM {self.sql} WHERE 1 = 0"
                    )
                    found = [column[0] for column in cursor.description]
                    cursor.fetchall()
                    return found
            except dialect.driver.Error as error:
                if dialect.error_code(error) in dialect.no_permission:
                    # One may write what one may not read.
                    return list(self.names.values())
                if not dialect.is_missing_table(error):
                    raise
        self.spell(spellings[0])
        return None

    def prepare(self, action: str, user: object) -> None:
        """Carry out a table action, and match the columns with the table's."""
        session = self.session
        defines = action in ("create", "create_if_missing", "recreate")
        if defines and self.dialect.ddl_commits:
            self.define_apart(action, user)
        session.start_writing(user)
        if defines and not self.dialect.ddl_commits:
            self.define(action)
        found = self.find()
        if found is None:
            raise BadValue(
                'there is no such table; see table_action="create_if_missing"'
            )
        self.match_columns(found)
        self.dialect.inspect(self)
        if action in ("truncate", "clear"):
            empty = (
                self.dialect.empty_table if action == "truncate" else "DELETE FROM {}"
            )
            session.execute(empty.format(self.sql))

    def define(self, action: str) -> None:
        exists = self.find() is not None
        if exists and action == "create":
            raise BadValue("it exists already")
        if exists and action == "recreate":
            self.session.execute(f"DROP TABLE {self.sql}")
        if not exists or action == "recreate":
            session, can_undo = self.session, not self.dialect.ddl_commits
            try:
                with session.attempt() if can_undo else nullcontext():
                    session.execute(self.create_sql())
            except self.dialect.driver.Error:  # A parallel flow may have made it.
                if action != "create_if_missing" or self.find() is None:
                    raise

    def define_apart(self, action: str, user: object) -> None:
        """On another connection, where it commits nothing else.

        The old table is set aside until the new rows are committed.
        """
        session = self.session
        session.make_way(user)
        if not session.is_dirty:  # Having read a table, it would keep it locked.
            session.roll_back()
        with closing(Session(session.database)) as other:
            table = self.on(other, self.name)
            exists = table.find() is not None
            old = self.on(other, table.spare_name())
            if action == "recreate" and exists and old.find() is None:
                other.execute(self.dialect.set_aside(table, old.parts))
            if action == "recreate":
                session.endings.append(table.settle_replacement)
            table.define(action)

    def settle_replacement(self, how: str) -> None:
        is_committed = how == "committed"
        session = Session(self.session.database)
        with closing(session), session.blamed(f"cannot settle {self.spare_name()}"):
            table = self.on(session, ".".join(self.parts))
            old = self.on(session, self.spare_name())
            if old.find() is not None:
                session.execute(f"DROP TABLE {(old if is_committed else table).sql}")
                if not is_committed:
                    session.execute(self.dialect.set_aside(old, table.parts))

    def spare_name(self) -> str:
        return ".".join([*self.parts[:-1], self.parts[-1][:56] + SET_ASIDE_SUFFIX])

    def on(self, session: Session, name: str) -> Table:
        session.connect()
        table = copy.copy(self)
        table.session, table.name = session, name
        table.spell(name)
        return table

    def create_sql(self) -> str:
        def spelt(name: str) -> str:
            return dialect.quoted(next(iter(dialect.spellings(name))))

        dialect = self.dialect
        lines = [f"{spelt(name)} {sql}" for name, sql in self.definitions.items()]
        for name, declared in self.columns.items():
            if self.names[name] in self.definitions:
                continue
            kind = getattr(declared, "as_read", None) or declared
            sql_type = dialect.sql_type(kind, self.lengths.get(name), name in self.key)
            if sql_type is None:
                raise BadValue(
                    f"the column {name} needs a size here, as in decimal(18, 4)"
                )
            is_required = name in self.primary_key or not declared.optional
            lines.append(
                f"{spelt(self.names[name])} {sql_type}" + " NOT NULL" * is_required
            )
        for constraint, names in (
            ("PRIMARY KEY", self.primary_key),
            ("UNIQUE", self.indexed),
        ):
            if listed := ", ".join(spelt(self.names[it]) for it in names):
                lines.append(f"{constraint} ({listed})")
        return f"CREATE TABLE {self.sql} ({', '.join(lines)}){dialect.table_options}"

    def match_columns(self, found: list[str]) -> None:
        """Letter case counts only where it must."""
        for column, name in self.names.items():
            alike = [it for it in found if it.casefold() == name.casefold()]
            if name not in alike and len(alike) != 1:
                remedy = 'to use another name, write @column("NAME")'
                raise BadValue(
                    f"it has no column {name}, but {', '.join(found)}; {remedy}"
                )
            self.names[column] = name if name in alike else alike[0]

    def listed(self, columns: Iterable[str]) -> str:
        return ", ".join(self.dialect.quoted(self.names[it]) for it in columns)

    def insert_sql(self) -> str:
        start = self.dialect.escaped(
            f"INSERT INTO {self.sql} ({self.listed(self.names)})"
        )
        return f"{start} VALUES {self.row_sql()}"

    def row_sql(self) -> str:
        values = (self.value_sql(name, at) for at, name in enumerate(self.names))
        return f"({', '.join(values)})"

    def value_sql(self, name: str, before: int) -> str:
        sql = self.dialect.escaped(self.expressions.get(name, "?"))
        return sql.replace("?", self.dialect.marks(1, before))

    def equalities(self, columns: Iterable[str], before: int = 0) -> list[str]:
        dialect = self.dialect
        return [
            f"{dialect.escaped(self.listed([name]))} = {self.value_sql(name, at)}"
            for at, name in enumerate(columns, before)
        ]

    def find_batches(self) -> None:
        """Not within an attempt, whose savepoint this one would replace on MySQL."""
        if self.batches is None:
            self.batches = False
            if self.dialect.batches and self.can_undo and not self.expressions:
                # An old server's catalogue may lack what is asked.
                with (
                    suppress(self.dialect.driver.ProgrammingError),
                    self.session.attempt(),
                ):
                    self.batches = self.dialect.batches(self)

    def count_each(
        self,
        verb: str,
        values: Mapping[str, Sequence[Any]],
        where: Mapping[str, Sequence[Any]],
        condition: str = "",
    ) -> list[int]:
        """For each row: set its values where its key is found, and count those places."""
        if (
            len(next(iter(where.values()))) > 1
            and not (condition or verb == "DELETE FROM")
            and self.batches
            and self.batches.can_count(values, where)
        ):
            return list(self.batches.count(values, where))
        return self.count_singly(verb, values, where, condition)

    def count_singly(
        self,
        verb: str,
        values: Mapping[str, Sequence[Any]],
        where: Mapping[str, Sequence[Any]],
        condition: str = "",
    ) -> list[int]:
        dialect = self.dialect
        rows = self.parameters([*values, *where], [*values.values(), *where.values()])
        text = f"{verb} {dialect.escaped(self.sql)}"
        changes = self.equalities([*values, *self.computed])
        text += f" SET {', '.join(changes)}" if verb == "UPDATE" else ""
        tests = [*self.equalities(where, len(values)), dialect.escaped(condition)]
        text += f" WHERE {' AND '.join(filter(None, tests))}"
        return dialect.count_each(self.session.connection, text, rows) if rows else []

    def parameters(
        self, names: Iterable[str], columns: Sequence[Sequence[Any]]
    ) -> list[tuple[Any, ...]]:
        return list(zip(*map(self.sent, names, columns)))

    def sent(self, name: str, values: Sequence[Any]) -> Sequence[Any]:
        kind = self.columns[name]
        if hasattr(kind, "single"):  # By its digits, so that 1.1 stays 1.1.
            values = [it and float(kind.text(it)) for it in values]
        return self.dialect.stored(self, name, values)
