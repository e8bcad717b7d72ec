"""Reading and writing PostgreSQL by partition, within the rules for transactions.

All executors read one snapshot. They write to a table of their own, whose rows the
flow's one transaction then moves to the target.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from .db_connections import flow_session, lasting_session
from .db_reader import DatabaseReader
from .db_session import Database, Session
from .db_writer import DatabaseWriter
from .failure import JobFailure
from .numbers import IntType
from .spark_parsing import PieceOutput, parsed_by_python
from .spark_scope import SparkScope
from .spark_shipping import executor_scope, mapped_batches
from .spark_sinks import arrow_rows, laid_in_order, send_rows
from .spark_sources import FILE_ORDER, DriverSource, SparkSource
from .sql_text import Pasted, Sql, only_reads
from .values import StrType, ValueType

# The flow's own transaction may hold the lock, and would never let go.
LOCK_WAIT = "SET lock_timeout = '60s'"


def partition_obstacle(flow: SparkScope, connection: Any) -> str:
    if isinstance(connection, str) or lasting_session(flow.run, connection):
        return "its connection outlasts the flow, and other connections cannot share it"
    is_postgresql = getattr(connection.dialect, "package", "") == "psycopg"
    return "" if is_postgresql else "only PostgreSQL is partitioned"


def key_ranges(key: str, lowest: int, highest: int, most: int) -> list[str]:
    """Conditions of which each row meets one, in the order of the keys."""
    step = (highest - lowest) // most + 1
    cuts = range(lowest + step, highest + 1, step)
    below = [f"({key} < {it} OR {key} IS NULL)" for it in cuts[:1]]
    between = [f"{key} >= {a} AND {key} < {b}" for a, b in zip(cuts, cuts[1:])]
    return [*below, *between, f"{key} >= {cuts[-1]}" if cuts else "true"]


class SparkDatabaseReader(SparkSource):
    unit = "row"

    def __init__(
        self,
        flow: SparkScope,
        component: str,
        columns: dict[str, ValueType],
        partition_by: str,
        **options: Any,
    ) -> None:
        super().__init__(flow, component, columns, options)
        reason = partition_obstacle(flow, options["connection"])
        if not (
            reason
            or only_reads(options["query"].spelt(options["connection"].dialect)[0])
        ):
            reason = "its query may write"
        if reason:
            flow.run.log("warn", f"its rows go through the driver: {reason}", component)
            self.by_driver = DriverSource(
                flow, DatabaseReader(flow, component, columns, **options)
            )
            return
        self.key_at = list(columns).index(partition_by)
        session = Session(options["connection"])
        flow.cleanup.callback(session.close)  # The snapshot lasts until then.
        with session.blamed(f"the query on {session.database} failed", component):
            self.survey(session)

    def survey(self, session: Session) -> None:
        def asked(query: Sql) -> Any:
            text, values = query.spelt(session.dialect)
            return session.connect().execute(text, values or None)

        query = self.options["query"]
        self.flow.run.globalMap[f"{self.component}_QUERY"] = self.flow.run.masked(
            query.spelt(session.dialect)[0]
        )
        (self.snapshot,) = asked(Sql("SELECT pg_export_snapshot()")).fetchone()
        # Unlike the snapshot, the locks on the query's tables go with the savepoint.
        session.execute("SAVEPOINT survey")
        names = [it[0] for it in asked(within_query(query, "*", "LIMIT 0")).description]
        self.key = session.dialect.quoted(names[min(self.key_at, len(names) - 1)])
        ends = f"min({self.key}), max({self.key})"
        self.ends = [
            int(it or 0) for it in asked(within_query(query, ends, "")).fetchone()
        ]
        session.execute("ROLLBACK TO SAVEPOINT survey")

    def file_names(self) -> dict[str, str]:
        return {"": DatabaseReader.origin}

    def pieces(self, output: PieceOutput) -> tuple[DataFrame, Callable[..., Any]]:
        def read(number: int, notes: dict[str, Any]) -> Iterator[Any]:
            # A task that is run again must number the rows as it did before.
            rest = f"WHERE {tests[number]} ORDER BY {key} NULLS FIRST, tjc_rows::text"
            given = {**options, "query": within_query(options["query"], "*", rest)}
            with executor_scope() as scope:
                session = flow_session(scope, options["connection"])
                session.connect()
                with session.blamed(f"cannot share a snapshot of {session.database}"):
                    session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                    session.execute(f"SET TRANSACTION SNAPSHOT '{snapshot}'")
                    session.execute(LOCK_WAIT)
                reader = DatabaseReader(scope, component, columns, **given)
                parse = partial(parsed_by_python, reader, reader.parsers(output.names))
                blocks = (parse(it, output.names) for it in reader.blocks())
                yield from output.batches(reader, blocks, notes, number * FILE_ORDER)
                notes["lines"] = reader.fetched_rows

        def parse_partition(batches: Iterator[Any]) -> Iterator[Any]:
            for number in (it for batch in batches for it in batch[0].to_pylist()):
                notes: Any = {
                    "file": 0,
                    "start": number,
                    "rows": 0,
                    "piece": str(number),
                }
                try:
                    yield from read(number, notes)
                except JobFailure as failure:
                    notes["fault"] = str(failure)
                yield output.ending(notes)

        component, columns, options = self.component, self.columns, self.options
        spark, key, snapshot = self.flow.spark, self.key, self.snapshot
        most = int(spark.conf.get("spark.tjc.database.partitions", "16") or 16)
        # The snapshot may be older than these ends, so the outer ranges are open.
        tests = key_ranges(key, self.ends[0], self.ends[1], max(most, 1))
        return spark.range(0, len(tests), 1, len(tests)), parse_partition


def within_query(query: Sql, columns: str, rest: str) -> Sql:
    inner = query.text.rstrip().rstrip(";")
    text = f"SELECT {{}} FROM ({inner}\n) AS tjc_rows {{}}"
    return Sql(text, Pasted(columns), *query.values, Pasted(rest))


class SparkDatabaseWriter:
    def __init__(
        self,
        flow: SparkScope,
        component: str,
        columns: dict[str, ValueType],
        partitioned: bool,
        **options: Any,
    ) -> None:
        self.flow, self.component, self.columns = flow, component, columns
        self.writer = DatabaseWriter(flow, component, columns, **options)
        self.reason = partition_obstacle(flow, options["connection"])
        if not (self.reason or self.writer.is_repeat or self.writer.table.streams):
            self.reason = "the table has rules, row security or expressions"

    def write_frame(self, frame: DataFrame) -> None:
        flow, writer = self.flow, self.writer
        flow.run.at = self.component
        if self.reason:
            flow.run.log(
                "warn", f"its rows go through the driver: {self.reason}", self.component
            )
        if self.reason or writer.is_repeat:
            send_rows(flow, frame, writer.add, *self.columns)
            return
        with writer.session.blamed(writer.doing, self.component):
            name = self.made_staging_table()
        load = partial(
            load_partition, writer.session.database, name, list(self.columns.values())
        )
        rows = laid_in_order(flow, frame, list(self.columns))
        # Of a task that Spark repeats, only one attempt comes back.
        tasks = mapped_batches(rows, load, "attempt string, fault string").collect()
        flow.deliveries.append(partial(self.move_rows, name, tasks))

    def made_staging_table(self) -> str:
        """Its columns have the target's types, so values are read as the target would."""
        session, table = self.writer.session, self.writer.table
        query = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = %s::regclass"
        types = dict(session.connection.execute(query, [table.sql]).fetchall())
        listed = (
            f"c{at} {types[table.names[it]]}" for at, it in enumerate(self.columns)
        )
        parts = [*table.parts[:-1], f"tjc_load_{os.urandom(6).hex()}"]
        self.staging = sql = ".".join(map(session.dialect.quoted, parts))
        run_apart(
            session.database,
            f"CREATE UNLOGGED TABLE {sql} ({', '.join(listed)}, attempt text, place bigint)",
        )

        def drop(_: str) -> None:
            with suppress(JobFailure, session.dialect.driver.Error):
                run_apart(session.database, f"DROP TABLE {sql}")

        session.endings.append(drop)
        return ".".join(parts)

    def move_rows(self, name: str, tasks: Sequence[Any]) -> None:
        writer, session, table = self.writer, self.writer.session, self.writer.table
        for fault in filter(None, (it["fault"] for it in tasks)):
            raise JobFailure(fault.replace(name, table.name), self.component)
        staged = ", ".join(f"c{at}" for at in range(len(self.columns)))
        start = f"INSERT INTO {table.sql} ({table.listed(self.columns)}) OVERRIDING SYSTEM VALUE SELECT {staged} FROM {self.staging}"
        rest = " JOIN unnest(%s::text[]) WITH ORDINALITY AS kept (attempt, task) USING (attempt) ORDER BY task, place"
        with session.blamed(writer.doing, self.component):
            session.start_writing(writer)
            attempts = [it["attempt"] for it in tasks]
            count = session.connection.execute(
                session.dialect.escaped(start) + rest, [attempts]
            ).rowcount
        writer.counts["INSERTED"] += count
        writer.row_count += count


def run_apart(database: Database, statement: str) -> None:
    with closing(Session(database)) as session:
        session.connect()
        session.execute(LOCK_WAIT)
        session.execute(statement)
        session.commit()


def load_partition(
    database: Database, table: str, kinds: list[ValueType], batches: Iterator[Any]
) -> Iterator[Any]:
    columns = {f"c{at}": kind for at, kind in enumerate(kinds)}
    columns |= {"attempt": StrType(), "place": IntType()}
    attempt, fault = os.urandom(8).hex(), ""
    rows = (row[1:] for batch in batches for row in arrow_rows(batch))
    try:
        with executor_scope() as scope:
            writer = DatabaseWriter(scope, "", columns, database, table)
            for place, row in enumerate(scope.paced(rows)):
                writer.add((*row, attempt, place))
    except JobFailure as failure:
        fault = str(failure)
    yield pa.RecordBatch.from_pylist([{"attempt": attempt, "fault": fault}])
