# /// script
# dependencies = [
#     "psycopg[binary]>=3.3",
#     "python-calamine>=0.12",
# ]
# ///
"""The job LoadWarehouse, compiled by tjc. Edit warehouse.tdsl, not this file.

tPrejob_1.on_component_ok -> db
catalogue -> dim_product
catalogue.reject -> bad_products
customers -> dim_customer
sales -> keyed
sales.reject -> bad_sales
keyed.unknown -> unknown
keyed.facts -> fact_sales.reject -> refused
sales.on_subjob_ok -> commit.on_subjob_ok -> summary.on_subjob_ok -> revenue
revenue -> by_city
prices -> keyed (lookup)
versions -> keyed (lookup)
"""

from __future__ import annotations

import argparse
import codecs
import copy
import csv
import fcntl
import gc
import io
import marshal
import math
import os
import pickle
import re
import select
import signal
import stat
import sys
import threading
import unicodedata
import zlib
from bisect import bisect, bisect_left, insort
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from datetime import date, datetime, timedelta
from decimal import (
    ROUND_HALF_UP,
    Context,
    Decimal,
    DivisionByZero,
    InvalidOperation,
    Rounded,
    localcontext,
)
from functools import lru_cache, partial
from importlib import import_module
from itertools import (
    accumulate,
    chain,
    compress,
    count,
    filterfalse,
    islice,
    repeat,
    starmap,
)
from operator import attrgetter, is_, itemgetter
from tempfile import SpooledTemporaryFile
from time import monotonic, time
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

try:
    import python_calamine
except ImportError as missing:
    raise SystemExit(
        f"This job needs {missing.name}: pip install 'python-calamine>=0.12'"
    ) from None

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, NoReturn


class LoadWarehouseContext:
    type: str
    database: str
    host: str | None
    port: int | None
    user: str
    password: str | None
    data: str
    out: str
    day: date

    def __init__(self, contextStr: str) -> None:
        self.type = "sqlite"
        self.database = "out/warehouse.db"
        self.host = None
        self.port = None
        self.user = "etl"
        defer(self, "password", lambda context: getenv("WAREHOUSE_PASSWORD"))
        self.data = "data"
        self.out = "out"
        self.day = date(2025, 3, 3)
        if contextStr == "Postgres":
            self.type = "postgresql"
            self.database = "warehouse"
            self.host = "localhost"

    def __getattr__(self, name: str) -> Any:
        return first_value(self, name)

    @staticmethod
    def _types() -> dict[str, ValueType]:
        return {
            "type": StrType(),
            "database": StrType(),
            "host": StrType(optional=True),
            "port": IntType(optional=True),
            "user": StrType(),
            "password": SecretType(optional=True),
            "data": StrType(),
            "out": StrType(),
            "day": DateType(),
        }


class LoadWarehouse:
    """Context variables:

    type: str = 'sqlite'; in Postgres: 'postgresql'
    database: str = 'out/warehouse.db'; in Postgres: 'warehouse'
    host: str? = None; in Postgres: 'localhost'
    port: int? = None
    user: str = 'etl'
    password: secret? = (computed)
    data: str = 'data'
    out: str = 'out'
    day: date = 2025-03-03
    """

    ENVIRONMENTS = ("Default", "Postgres")

    def __init__(self, contextStr: str = "Default", /, **values: object) -> None:
        self.context = LoadWarehouseContext(contextStr)
        self.globalMap = GlobalMap()
        self.run = JobRun(
            self, "LoadWarehouse", contextStr, SOURCE_LINES["LoadWarehouse"]
        )
        watch_secrets(self.run)
        check_environment(self, contextStr)
        give_values(self.run, values)

    def tPrejob_1Process(self) -> None:
        run = self.run
        with run.subjob("tPrejob_1"):
            # tPrejob_1 = tPrejob()
            # tPrejob_1.on_component_ok -> db
            self.dbProcess()

    def dbProcess(self) -> None:
        run = self.run
        context = self.context
        with run.subjob("db"):
            # db = tDBConnection(type=context.type, among=["sqlite", "postgresql"],
            #     database=context.database, host=context.host, port=context.port,
            #     user=context.user, password=context.password)
            open_connection(
                run,
                database=Database(
                    "db",
                    chosen_dialect(
                        context.type, {"sqlite": SQLite, "postgresql": PostgreSQL}
                    ),
                    host=context.host,
                    port=context.port,
                    database=context.database,
                    user=context.user,
                    password=context.password,
                ),
            )

    def catalogueProcess(self) -> None:
        run = self.run
        with run.subjob("catalogue"):
            # catalogue = tFileInputExcel(file=f"{context.data}/catalogue.xlsx",
            #     sheet="Products", schema=Product)
            catalogue_flow(run)

    def customersProcess(self) -> None:
        run = self.run
        with run.subjob("customers"):
            # customers =
            #     tFileInputDelimited(file=f"{context.data}/{context.day}/customers.csv"
            #     , schema=Customer)
            customers_flow(run)

    def salesProcess(self) -> None:
        run = self.run
        with run.subjob("sales"):
            # sales =
            #     tFileInputDelimited(file=f"{context.data}/{context.day}/sales.csv",
            #     schema=Sale)
            sales_flow(run)
        # sales.on_subjob_ok -> commit
        self.commitProcess()

    def commitProcess(self) -> None:
        run = self.run
        with run.subjob("commit"):
            # commit = tDBCommit(connection=db)
            commit_connection(run, connection="db")
        # commit.on_subjob_ok -> summary
        self.summaryProcess()

    def summaryProcess(self) -> None:
        run = self.run
        globalMap = self.globalMap
        with run.subjob("summary"):
            # summary = tMsgBox(message=f"{sales.NB_LINE} sales:
            #     {fact_sales.NB_LINE_INSERTED} loaded, {bad_sales.NB_LINE} bad,
            #     {unknown.NB_LINE} unknown, {refused.NB_LINE} refused")
            show_message(
                run,
                message=f"{or_empty(globalMap.get('sales_NB_LINE'))} sales: {or_empty(globalMap.get('fact_sales_NB_LINE_INSERTED'))} loaded, {or_empty(globalMap.get('bad_sales_NB_LINE'))} bad, {or_empty(globalMap.get('unknown_NB_LINE'))} unknown, {or_empty(globalMap.get('refused_NB_LINE'))} refused",
            )
        # summary.on_subjob_ok -> revenue
        self.revenueProcess()

    def revenueProcess(self) -> None:
        run = self.run
        with run.subjob("revenue"):
            # revenue = tDBInput(connection=db, query=""" select c.city,
            #     round(sum(f.amount), 2) from fact_sales f join dim_customer c on c.id
            #     = f.customer_id group by c.city order by c.city """, schema={city:
            #     str, revenue: decimal(12, 2)})
            revenue_flow(run)

    def runJob(self) -> int:
        transactions = Transactions(self.run)
        with self.run, exact_decimals():
            context = self.context
            settle_context(self.run)
            # What would fail later fails here, before any work.
            chosen_dialect(context.type, {"sqlite": SQLite, "postgresql": PostgreSQL})
            self.tPrejob_1Process()
            self.catalogueProcess()
            self.customersProcess()
            self.salesProcess()
        with self.run:  # Before tPostjob, which may commit.
            transactions.roll_back_if_failed()
        with self.run:
            self.run.cleanup.close()
        return self.run.exit_code


def catalogue_flow(run: JobRun) -> None:
    """The flow that starts at catalogue."""
    context = run.context
    with FlowScope(run) as flow:
        # catalogue = tFileInputExcel(file=f"{context.data}/catalogue.xlsx",
        #     sheet="Products", schema=Product)
        catalogue = ExcelReader(
            flow,
            "catalogue",
            f"{context.data}/catalogue.xlsx",
            {
                "sku": StrType(),
                "name": StrType(),
                "category": StrType(),
                "price": ScaledDecimalType(8, 2),
            },
            sheet="Products",
        )
        # dim_product = tDBOutput(connection=db, table="dim_product",
        #     table_action="create_if_missing", action="upsert")
        dim_product = KeyedWriter(
            flow,
            "dim_product",
            {
                "sku": StrType(),
                "name": StrType(),
                "category": StrType(),
                "price": ScaledDecimalType(8, 2),
            },
            connection="db",
            table="dim_product",
            table_action="create_if_missing",
            action="upsert",
            key=["sku"],
        )
        # bad_products = tFileOutputDelimited(file=f"{context.out}/bad_products.csv")
        bad_products = DelimitedWriter(
            flow,
            "bad_products",
            f"{context.out}/bad_products.csv",
            {
                "sku": StrType(),
                "name": StrType(),
                "category": StrType(),
                "price": StrType(),
                "errorCode": StrType(),
                "errorMessage": StrType(),
                "errorLine": IntType(),
            },
        )

        for rows, rejects in catalogue.rows_and_rejects(
            "sku", "name", "category", "price"
        ):
            for row in rows:
                dim_product.add(row)
            for row_2 in rejects:
                bad_products.add(row_2)


def customers_flow(run: JobRun) -> None:
    """The flow that starts at customers."""
    context = run.context
    with FlowScope(run) as flow:
        # customers =
        #     tFileInputDelimited(file=f"{context.data}/{context.day}/customers.csv",
        #     schema=Customer)
        customers = DelimitedReader(
            flow,
            "customers",
            f"{context.data}/{context.day.isoformat()}/customers.csv",
            {"code": StrType(), "name": StrType(), "city": StrType()},
        )
        # dim_customer = tDBSCD(connection=db, table="dim_customer",
        #     table_action="create_if_missing", type1=[row.name], type2=[row.city],
        #     surrogate="id", effective=context.day)
        dim_customer = DimensionWriter(
            flow,
            "dim_customer",
            {"code": StrType(), "name": StrType(), "city": StrType()},
            connection="db",
            table="dim_customer",
            table_action="create_if_missing",
            type1=["name"],
            type2=["city"],
            surrogate="id",
            effective=midnight(context.day),
            key=["code"],
        )

        for row in customers.rows("code", "name", "city"):
            dim_customer.add(row)


def sales_flow(run: JobRun) -> None:
    """The flow that starts at sales."""
    context = run.context
    with FlowScope(run) as flow:
        # sales = tFileInputDelimited(file=f"{context.data}/{context.day}/sales.csv",
        #     schema=Sale)
        sales = DelimitedReader(
            flow,
            "sales",
            f"{context.data}/{context.day.isoformat()}/sales.csv",
            {
                "receipt": IntType(),
                "day": DateType(),
                "customer": StrType(),
                "sku": StrType(),
                "qty": IntType(),
            },
        )
        # prices = tDBInput(connection=db, query="select sku, price from dim_product",
        #     schema={sku: str, price: decimal(8, 2)})
        prices = DatabaseReader(
            flow,
            "prices",
            {"sku": StrType(), "price": ScaledDecimalType(8, 2)},
            connection="db",
            query=Sql("select sku, price from dim_product"),
            at_once=True,
        )
        # versions = tDBInput(connection=db, query="select code, id from dim_customer
        #     where scd_end is null", schema={code: str, id: int})
        versions = DatabaseReader(
            flow,
            "versions",
            {"code": StrType(), "id": IntType()},
            connection="db",
            query=Sql("select code, id from dim_customer where scd_end is null"),
            at_once=True,
        )
        # bad_sales = tFileOutputDelimited(file=f"{context.out}/bad_sales.csv")
        bad_sales = DelimitedWriter(
            flow,
            "bad_sales",
            f"{context.out}/bad_sales.csv",
            {
                "receipt": StrType(),
                "day": StrType(),
                "customer": StrType(),
                "sku": StrType(),
                "qty": StrType(),
                "errorCode": StrType(),
                "errorMessage": StrType(),
                "errorLine": IntType(),
            },
        )
        # unknown = tFileOutputDelimited(file=f"{context.out}/unknown_sales.csv")
        unknown = DelimitedWriter(
            flow,
            "unknown",
            f"{context.out}/unknown_sales.csv",
            {
                "receipt": IntType(),
                "day": DateType(),
                "customer": StrType(),
                "sku": StrType(),
                "qty": IntType(),
            },
        )
        # fact_sales = tDBOutput(connection=db, table="fact_sales",
        #     table_action="create_if_missing")
        fact_sales = DatabaseWriter(
            flow,
            "fact_sales",
            {
                "receipt": IntType(),
                "day": DateType(),
                "customer_id": IntType(),
                "sku": StrType(),
                "qty": IntType(),
                "amount": ScaledDecimalType(12, 2),
            },
            rejects=True,
            connection="db",
            table="fact_sales",
            table_action="create_if_missing",
            key=["receipt"],
        )
        # refused = tFileOutputDelimited(file=f"{context.out}/refused_sales.csv")
        refused = DelimitedWriter(
            flow,
            "refused",
            f"{context.out}/refused_sales.csv",
            {
                "receipt": IntType(),
                "day": DateType(),
                "customer_id": IntType(),
                "sku": StrType(),
                "qty": IntType(),
                "amount": ScaledDecimalType(12, 2),
                "errorCode": StrType(),
                "errorMessage": StrType(),
            },
        )
        p_lookup = LookupRows(flow, "keyed")
        c_lookup = LookupRows(flow, "keyed")

        for sku, price in prices.rows("sku", "price"):
            # inner join prices as p on p.sku == row.sku
            if sku in p_lookup:
                raise duplicate_key("keyed", "p", sku)
            p_lookup[sku] = price

        for code, id in versions.rows("code", "id"):
            # inner join versions as c on c.code == row.customer
            if code in c_lookup:
                raise duplicate_key("keyed", "c", code)
            c_lookup[code] = id

        for rows, rejects in sales.rows_and_rejects(
            "receipt", "day", "customer", "sku", "qty"
        ):
            for receipt, day, customer, sku, qty in rows:
                # keyed = tMap {...}
                facts_row = None
                unknown_row = None
                # inner join prices as p on p.sku == row.sku
                p_price = p_lookup.get(sku)
                if p_price is None:
                    # output unknown unmatched { row.* }
                    unknown_row = ()
                else:
                    # inner join versions as c on c.code == row.customer
                    c_id = c_lookup.get(customer)
                    if c_id is None:
                        # output unknown unmatched { row.* }
                        unknown_row = ()
                    else:
                        # output facts {row.receipt, row.day, customer_id = c.id,
                        #     row.sku, row.qty, amount: decimal(12, 2) = row.qty *
                        #     p.price}
                        run.at = "keyed.amount"
                        amount = fit_decimal(qty * p_price, 12, 2)
                        facts_row = (c_id, amount)
                if facts_row is not None:
                    customer_id, facts_amount = facts_row
                    fact_sales.add((receipt, day, customer_id, sku, qty, facts_amount))
                if unknown_row is not None:
                    unknown.add((receipt, day, customer, sku, qty))
            for row in rejects:
                bad_sales.add(row)

        for row in flow.paced(fact_sales.refused_rows()):
            refused.add(row)


def revenue_flow(run: JobRun) -> None:
    """The flow that starts at revenue."""
    with FlowScope(run) as flow:
        # revenue = tDBInput(connection=db, query=""" select c.city,
        #     round(sum(f.amount), 2) from fact_sales f join dim_customer c on c.id =
        #     f.customer_id group by c.city order by c.city """, schema={city: str,
        #     revenue: decimal(12, 2)})
        revenue = DatabaseReader(
            flow,
            "revenue",
            {"city": StrType(), "revenue": ScaledDecimalType(12, 2)},
            connection="db",
            query=Sql(
                "\n"
                "            select c.city, round(sum(f.amount), 2)\n"
                "            from fact_sales f join dim_customer c on c.id = f.customer_id\n"
                "            group by c.city order by c.city\n"
                "        "
            ),
        )
        # by_city = tLogRow()
        by_city = RowPrinter(
            flow, "by_city", {"city": StrType(), "revenue": ScaledDecimalType(12, 2)}
        )

        for row in revenue.rows("city", "revenue"):
            by_city.add(row)


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(
        LoadWarehouse, argv, apply_context_flags, limits=(positive_number, byte_size)
    )


SOURCE_LINES = {
    "LoadWarehouse": {
        "tPrejob_1": "warehouse.tdsl:21",
        "db": "warehouse.tdsl:21",
        "catalogue": "warehouse.tdsl:27",
        "dim_product": "warehouse.tdsl:28",
        "bad_products": "warehouse.tdsl:31",
        "customers": "warehouse.tdsl:34",
        "dim_customer": "warehouse.tdsl:35",
        "sales": "warehouse.tdsl:40",
        "prices": "warehouse.tdsl:41",
        "versions": "warehouse.tdsl:44",
        "keyed": "warehouse.tdsl:48",
        "bad_sales": "warehouse.tdsl:58",
        "unknown": "warehouse.tdsl:59",
        "fact_sales": "warehouse.tdsl:60",
        "refused": "warehouse.tdsl:61",
        "commit": "warehouse.tdsl:63",
        "summary": "warehouse.tdsl:64",
        "revenue": "warehouse.tdsl:67",
        "by_city": "warehouse.tdsl:75",
    },
}


# --------------------------------------------------------------------------------------
# Support code, the same for all jobs. Only the parts that this job reaches are here.
# --------------------------------------------------------------------------------------


class JobFailure(Exception):
    """Ends the job with the exit status `code`, or with 1 if it names none."""

    def __init__(self, message: str, component: str = "", code: int = 0) -> None:
        super().__init__(message)
        self.component = component
        self.code = code
        self.reported = False


class BadValue(ValueError):
    """Spoils one row, which a reject link can take."""


ROW_ERRORS = (BadValue, ArithmeticError)


def explain(error: BaseException, at: str = "") -> str:
    """What went wrong, after the column's name if `at` is "component.column"."""
    if isinstance(error, (JobFailure, BadValue)):
        text = str(error)
    elif isinstance(error, ZeroDivisionError):
        text = "division by zero"
    elif isinstance(error, ArithmeticError):
        text = "the result is too large"
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = f"{type(error).__name__}: {error}"
    column = at.partition(".")[2]
    return f"{column}: {text}" if column else text


HEADER_LINES = 20


@lru_cache(maxsize=4000)  # A loop meets the same names in each file.
def header_key(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFC", name)).casefold()


ARRAY_TYPES = {
    "int": "bigint",
    "float": "float8",
    "decimal": "numeric",
    "bool": "boolean",
    "date": "date",
    "datetime": "timestamp",
}
# For each type of key, the columns in which we can tell which keys may be equal.
PLAIN_KEY_TYPES = {
    "int": ("smallint", "integer", "bigint", "numeric"),
    "date": ("date",),
    "str": ("text", "character varying", "bpchar", "uuid"),
}
# With no length, which a cast would cut a value to.
PLAIN_COLUMNS_QUERY = """
SELECT attname, format_type(atttypid, -1) FROM pg_attribute
JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_collation c ON c.oid = attcollation
WHERE attrelid = %s::regclass AND typtype IN ('b', 'e') AND typarray <> 0
AND typdelim = ',' AND collisdeterministic IS NOT FALSE AND attgenerated = ''
"""
UNIQUE_KEYS_QUERY = """
SELECT ARRAY(
    SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY(indkey)
), indexprs IS NULL AND indpred IS NULL AND NOT indisexclusion
FROM pg_index WHERE indrelid = %s::regclass AND (indisunique OR indisexclusion)
"""
SIDE_EFFECTS_QUERY = """
SELECT relhassubclass OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
FROM pg_class c WHERE oid = %s::regclass
"""


class PostgreSQLBatches:
    """A statement's rows are updated in no set order, so that must not matter."""

    def __init__(self, table: Any) -> None:
        def asked(query: str) -> Any:
            return table.session.connection.execute(query, [table.sql]).fetchall()

        self.table, self.types = table, dict(asked(PLAIN_COLUMNS_QUERY))
        indexes = asked(UNIQUE_KEYS_QUERY)
        self.unique_keys = [names for names, is_plain in indexes if is_plain]
        self.unique = {name for names in self.unique_keys for name in names}
        self.keeps_order = (
            not table.copies
            or len(self.unique_keys) < len(indexes)
            or not self.unique <= self.types.keys()
            or asked(SIDE_EFFECTS_QUERY)[0][0]
        )

    def array_type(self, name: str) -> str | None:
        """The type that a lone parameter would have."""
        kind = self.table.columns[name].name.partition("(")[0]
        own = self.types.get(self.table.names[name])
        return own if kind == "str" else ARRAY_TYPES.get(kind)

    def can_count(self, changed: Sequence[str], key: Sequence[str]) -> bool:
        names, columns = self.table.names, self.table.columns
        return all(
            self.types.get(names[it]) in PLAIN_KEY_TYPES.get(columns[it].name, ())
            for it in key
        ) and all(
            not self.keeps_order
            and self.array_type(it)
            and names[it] not in self.unique
            for it in changed
        )

    def count(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int]:
        if not values:
            return self.count_distinct(values, key)
        # One statement changes a row once, so a key's later changes follow singly.
        keys = list(zip(*(self.comparable(*it) for it in key.items())))
        if len(set(keys)) == len(keys):
            return self.count_distinct(values, key)
        first: dict[object, int] = {}
        later = [at for at, it in enumerate(keys) if first.setdefault(it, at) != at]
        counts: dict[int, int] = {}
        for places, update in (
            (list(first.values()), self.count_distinct),
            (later, lambda *given: self.table.count_singly("UPDATE", *given)),
        ):
            chosen = (
                {name: [column[at] for at in places] for name, column in it.items()}
                for it in (values, key)
            )
            counts.update(zip(places, update(*chosen)))
        return [counts[at] for at in range(len(keys))]

    def comparable(self, name: str, values: Sequence[Any]) -> Sequence[Any]:
        if self.array_type(name) in ("bpchar", "uuid"):
            return [re.sub("[-{} ]", "", it).lower() for it in values]
        return values

    def count_distinct(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int]:
        table, given = self.table, {**values, **key}
        aliases = {name: f"c{at}" for at, name in enumerate(given)}
        pairs = {it: f"{table.listed([it])} = given.{aliases[it]}" for it in given}
        changes = table.dialect.escaped(", ".join(pairs[it] for it in values))
        match = table.dialect.escaped(" AND ".join(f"held.{pairs[it]}" for it in key))
        held = f"{table.dialect.escaped(table.sql)} AS held"
        # Told the arrays' length, the planner may scan the whole table for each batch.
        types = (table.dialect.escaped(self.array_type(it)) for it in given)
        arrays = ", ".join(f"(SELECT %s::{it}[])" for it in types)
        rows = f"unnest({arrays}) WITH ORDINALITY AS given({', '.join(aliases.values())}, n)"
        text = (
            f"UPDATE {held} SET {changes} FROM {rows} WHERE {match} RETURNING given.n"
            if values
            else f"SELECT given.n FROM {held}, {rows} WHERE {match}"
        )
        literals = [array_literal(table.columns[it], given[it]) for it in given]
        counts = [0] * len(next(iter(key.values())))
        # A plan that was kept while the table was small would not use its index.
        found = table.session.connection.execute(text, literals, prepare=False)
        for (number,) in found.fetchall():
            counts[number - 1] += 1
        return counts


def array_literal(kind: Any, values: Sequence[Any]) -> str:
    if kind.name == "str":
        if re.search(r'["\\]', "".join(filter(None, values))):
            values = [it and re.sub(r'["\\]', r"\\\g<0>", it) for it in values]
        items = ["NULL" if it is None else f'"{it}"' for it in values]
    else:
        items = kind.texts(values) if kind.numeric else [str(it) for it in values]
        if kind.optional:
            items = ["NULL" if it in ("", "None") else it for it in items]
    return "{" + ",".join(items) + "}"


class UnreadableCell:
    def __init__(self, text: str, reason: str) -> None:
        self.shown, self.reason = text, reason

    def __str__(self) -> str:
        return self.shown


WHICH_MATCH = "choose by `match=`, or in a tMap by @first, @last or @all"


def duplicate_key(component: str, alias: str, key: object) -> JobFailure:
    parts = key if isinstance(key, tuple) else (key,)
    shown = ", ".join(repr(p) if isinstance(p, str) else str(p) for p in parts)
    return JobFailure(
        f"the lookup {alias} has the key {shown} more than once; {WHICH_MATCH}",
        component,
    )


LOG_LEVELS = ("trace", "debug", "info", "warn", "error", "fatal", "off")
STATUSES = ("failed", "recovered", "ok")
UNUSED: Any = None  # Until a job's own support code sets it.


class GlobalMap(dict):  # type: ignore[type-arg]

    def __missing__(self, key: str) -> Any:
        raise KeyError(f"globalMap[{key!r}] has not been set")


class JobRun:
    """One run of a job. A `with` block on it records the failure that ends it."""

    stop = catchers = journal = find_secrets = kept_lookups = engine_settings = UNUSED
    locks: Any = ()

    def __init__(
        self, job: Any, jobName: str, contextStr: str, places: dict[str, str]
    ) -> None:
        self.jobName, self.contextStr = jobName, contextStr
        self.context, self.globalMap = job.context, job.globalMap
        self.pid = self.fatherPid = self.rootPid = os.urandom(3).hex()
        self.places, self.started = places, monotonic()
        self.at = ""  # What is at work: "component" or "component.column".
        self.exit_code = self.explicit_code = self.failures = 0
        self.last_error = self.last_trace = ""
        self.interrupt: KeyboardInterrupt | None = None
        self.buffer: list[tuple[Any, ...]] = []
        self.rows: dict[str, int] = {}  # Of the subjob at work, by component.
        self.overridden: set[str] = set()  # The variables that the caller has set.
        self.cleanup = ExitStack()  # Closed after tPostjob.
        # Child jobs and parallel branches share the rest.
        self.root, self.log_level, self.log_format = self, "warn", "text"
        self.workers = self.memory = 0  # As the flags have it; 0 leaves it to the job.
        self.secrets: set[str] = set()
        self.sequences: dict[str, Any] = {}
        self.routines: dict[Any, Any] = {}
        self.report: dict[tuple[str, str], dict[str, Any]] = {}

    def __enter__(self) -> None:
        self.at = ""

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> bool:
        if isinstance(error, KeyboardInterrupt):
            self.interrupt, self.stop = error, None
            number = error.args[0] if error.args else 2
            self.fail(JobFailure(f"stopped by signal {number}", code=128 + number))
        elif error:
            self.fail(error)
        return True

    @property
    def component(self) -> str:
        return self.at.partition(".")[0]

    def fail(self, error: BaseException) -> JobFailure:
        """Report an error once, and keep the first explicit exit status."""
        if isinstance(error, JobFailure):
            failure = error
        else:
            failure = JobFailure(explain(error, self.at))
        self.explicit_code = self.explicit_code or failure.code
        self.exit_code = self.explicit_code or 1
        if not failure.reported:
            failure.reported = True
            failure.component = failure.component or self.component
            self.failures += 1
            self.last_error = self.last_trace = self.masked(str(failure))
            self.globalMap[f"{failure.component}_ERROR_MESSAGE"] = self.last_error
            self.log("error", self.last_error, failure.component)
            if cause := error.__cause__ if error is failure else error:
                import traceback

                lines = traceback.format_exception(None, cause, cause.__traceback__)
                self.last_trace += "\n" + self.masked("".join(lines))
                self.log("debug", self.last_trace, failure.component)
        return failure

    def log(self, level: str, message: str, component: str) -> None:
        if LOG_LEVELS.index(level) >= LOG_LEVELS.index(self.log_level):
            source, shown = self.places.get(component), self.masked(message)[:20_000]
            place = f", {component} ({source})" if component else ""
            line = f"{level}: job {self.jobName}{place}\n{shown}".replace("\n", "\n  ")
            if self.log_format == "json":
                import json

                event = {"time": time(), "level": level, "job": self.jobName}
                where = {"pid": self.pid, "component": component, "source": source}
                line = json.dumps({**event, **where, "message": shown})
            with suppress(OSError):  # Keeps the order where both go to one log.
                sys.stdout.flush()
            sys.stderr.write(f"{line}\n")
        if self.catchers:
            self.catchers.logged(level, message, component)

    @contextmanager
    def subjob(self, name: str) -> Iterator[None]:
        """Note a subjob's outcome, rows and time in the report."""
        blank = {"job": self.jobName, "subjob": name, "runs": 0, "seconds": 0}
        entry = self.report.setdefault((self.jobName, name), blank)
        outer, self.rows = self.rows, entry.setdefault("rows", {})
        status, failures, start = "failed", self.failures, monotonic()
        self.at = name
        try:
            yield
            status = "ok" if self.failures == failures else "recovered"
        finally:
            self.rows, seconds = outer, monotonic() - start
            entry.update(runs=entry["runs"] + 1, seconds=entry["seconds"] + seconds)
            entry["status"] = min(status, entry.get("status", "ok"), key=STATUSES.index)
            self.log("info", f"subjob {status} after {seconds:.3f} s", name)

    def masked(self, text: str) -> str:
        if self.find_secrets:  # Code may have set one a moment ago.
            self.find_secrets(self)
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "****")
        return text

    def show(self, text: str) -> None:
        """Print in one write, so that parallel branches don't split a line."""
        hides = self.secrets or self.find_secrets
        sys.stdout.write(f"{self.masked(text) if hides else text}\n")

    def check_stop(self) -> None:
        """Signals reach only the main thread, which passes them on by `stop`."""
        if self.stop:
            self.stop.heed()


def conceal(run: JobRun, secret: Any) -> Any:
    if isinstance(secret, str) and secret.strip() and secret not in run.secrets:
        import json

        forms = {secret, secret.strip(), json.dumps(secret)[1:-1]}
        forms.add(repr(secret.encode(errors="replace"))[2:-1])
        for _ in range(2):  # repr may escape a quote or not, and messages nest it.
            forms |= {repr(it + q)[1 : -1 - len(q)] for it in forms for q in ("", '"')}
        run.secrets |= forms
    return secret


def secret_names(run: JobRun) -> list[str]:
    return [name for name, kind in run.context._types().items() if kind.secret]


def watch_secrets(run: JobRun) -> None:
    def conceal_all(run: JobRun) -> None:
        for name in names:
            conceal(run, vars(run.context).get(name))

    names, run.find_secrets = secret_names(run), conceal_all


class ValueType:
    name = "object"
    secret = False
    numeric = False
    python_type: type = object

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def read(self, text: str) -> Any:
        """The value of a field or flag, in which no text means None."""
        if text.strip():
            return self.parse(text)
        if self.optional:
            return None
        raise BadValue(f"{text!r} is empty, and the type {self.name} has no '?'")

    def parse(self, text: str) -> Any:
        return text

    def parse_plain(self, texts: Sequence[str]) -> Sequence[Any] | None:
        """Parse many texts at once, or give None if one needs a closer look."""

    def are_written(self, texts: Sequence[str]) -> bool:
        """Whether all are valid, and spelt just as `text` would spell them."""
        return False

    def text(self, value: Any) -> str:
        return str(value)

    def shown(self, value: Any) -> str:
        """As tLogRow prints it."""
        return self.text(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        text = self.text
        return ["" if value is None else text(value) for value in values]

    def accept(self, value: Any) -> Any:
        """Check a value that comes from Python code."""
        if value is None and self.optional:
            return None
        if value is None or not self.admits(value):
            raise BadValue(f"{value!r} is not of type {self.name}")
        return self.fit(value)

    def admits(self, value: Any) -> bool:
        return isinstance(value, self.python_type)

    def fit(self, value: Any) -> Any:
        return value


class ObjectType(ValueType):
    def text(self, value: object) -> str:
        return object_text(value)


class StrType(ValueType):
    name = "str"
    python_type = str

    def read(self, text: str) -> str | None:
        return text or (None if self.optional else "")

    def texts(self, values: Sequence[Any]) -> list[str]:
        return [value or "" for value in values]


class SecretType(StrType):
    name = "secret"
    secret = True

    def accept(self, value: Any) -> Any:
        if isinstance(value, str) or (value is None and self.optional):
            return value
        raise BadValue(f"a secret is text, not {type(value).__name__}")


class BoolType(ValueType):
    name = "bool"
    python_type = bool

    def parse(self, text: str) -> bool:
        return parse_bool(text)

    def text(self, value: bool) -> str:
        return "true" if value else "false"


def parse_bool(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise BadValue(f"{text!r} is not a bool (true/false, yes/no or 1/0)")
    return word in ("true", "yes", "1")


def looked_up(table: dict[Any, Any], keys: Sequence[Any]) -> Any:
    return itemgetter(*keys)(table) if len(keys) > 1 else [table[key] for key in keys]


def object_text(value: object) -> str:
    """An `object` as text, written as a typed value of its kind would be."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if hasattr(value, "quantize"):
        return format(value, "f")
    return str(value)


def or_empty(value: object) -> object:
    return "" if value is None else value


SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
# Excel keeps 15 digits, so a number this large has lost any after them.
EXCEL_TOO_LONG = 10**15


def column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def column_index(column: object) -> int:
    """From 0, for a column's letters or its number from 1."""
    text, number = str(column).upper(), 0
    if re.fullmatch("[0-9]{1,5}", text):
        number = int(text)
    elif re.fullmatch("[A-Z]{1,3}", text):
        for letter in text:
            number = number * 26 + ord(letter) - ord("A") + 1
    if not 1 <= number <= SHEET_COLUMNS:
        raise BadValue(f"{column!r} is not a column from A to XFD")
    return number - 1


def cell_position(name: str) -> tuple[int, int]:
    """The row and the column, from 0."""
    found = re.fullmatch("([A-Za-z]+)([0-9]{1,7})", name)
    if not found or not 1 <= int(found[2]) <= SHEET_ROWS:
        raise BadValue(f"{name!r} is not a cell's name, such as B3")
    return int(found[2]) - 1, column_index(found[1])


def find_sheet_header(
    rows: Iterable[tuple[int, list[str]]], names: Sequence[str]
) -> tuple[list[str], list[int]]:
    """The first of these numbered rows that has all the names, and their places in it."""
    keys = [header_key(name) for name in names]
    fewest = len(names)
    problem = f"no header in the first {HEADER_LINES} rows names {', '.join(names)}"
    for number, titles in rows:
        found = [header_key(title) for title in titles]
        missing = [name for name, key in zip(names, keys) if key not in found]
        if not missing:
            for name, key in zip(names, keys):
                if found.count(key) > 1:
                    raise BadValue(f"the header in row {number} has {name} twice")
            return titles, list(map(found.index, keys))
        if len(missing) < fewest:
            fewest, has = len(missing), list(filter(None, titles))
            problem = f"the header in row {number} lacks {', '.join(missing)}"
            problem += f"; it has {has}"
    raise BadValue(problem)


def set_variables(run: JobRun, component: str, **variables: Any) -> None:
    for name, value in variables.items():
        run.globalMap[f"{component}_{name}"] = value


def show_message(run: JobRun, message: str | None) -> None:
    run.show(message or "")
    sys.stdout.flush()


BATCH_ROWS = 2000


class FlowScope:
    """Publishes the flow's files if its block succeeds, and drops them if not."""

    def __init__(self, run: JobRun, outer: FlowScope | None = None) -> None:
        self.run, self.outer = run, outer  # A reloaded lookup is inside another flow.
        self.cleanup = ExitStack()
        self.flushers: list[Callable[[], None]] = []
        self.finishers: list[Callable[[], None]] = []  # After the last flush.
        self.holders: list[Any] = []  # Of rows; they share the memory budget.
        self.files: list[Any] = []
        self.publish: Callable[[], object] = str
        self.counters: dict[str, Callable[[], int]] = {}  # Rows so far, by component.
        self.describe_row: Callable[[], str] = str
        self.sessions: dict[str, Any] = {}  # Its databases, by connection.
        self.commits: list[Callable[[], None]] = []
        self.dynamic_types: dict[str, Any] = {}  # Of undeclared columns, by name.
        self.origins: list[Callable[[int], str]] = []  # The files read into frames.
        self.longest_lookup = 0  # In rows, among those that are frames.
        # These refer back to the flow, and each pass of a loop would stay in memory.
        for held in self.flushers, self.finishers, self.counters, self.holders:
            self.cleanup.callback(held.clear)

    def __enter__(self) -> FlowScope:  # noqa: PYI034
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        with self.cleanup:
            try:
                if error is None:
                    self.flush()
                    for finish in self.finishers:
                        finish()
            finally:
                for name, number in self.counters.items():
                    self.run.globalMap[f"{name}_NB_LINE"] = number()
                    self.run.rows[name] = self.run.rows.get(name, 0) + number()
            if error is None:
                self.publish()
            elif isinstance(error, Exception) and not isinstance(error, JobFailure):
                message = explain(error, self.run.at) + self.describe_row()
                raise JobFailure(message, self.run.component) from error

    def flush(self) -> None:
        """Write the rows gathered so far."""
        self.run.check_stop()
        for flush in self.flushers:
            flush()

    def paced(self, rows: Iterable[Any]) -> Iterator[Any]:
        """The same rows, with what they produce written in batches."""
        return chain.from_iterable(self.batches(iter(rows)))

    def batches(self, rows: Iterator[Any]) -> Iterator[Iterator[Any]]:
        while batch := list(islice(rows, BATCH_ROWS)):
            yield self.watched(batch)
            self.flush()
        self.describe_row = str

    def watched(self, batch: list[Any]) -> Iterator[Any]:
        # How far the iterator has come tells the failing row, at no cost per row.
        cursor: Any = iter(batch)
        self.describe_row = lambda: row_text(batch[~cursor.__length_hint__()])
        return cursor  # type: ignore[no-any-return]


def row_text(row: Iterable[object]) -> str:
    values = "|".join("" if value is None else str(value) for value in row)
    return f"\nin the row {values}"


def getenv(name: str, default: str | None = None) -> str | None:
    return os.environ.get(name, default)


LEAST_MEMORY = 8 << 20
MODEST_MEMORY = 256 << 20
CONTROL_GROUP = "/sys/fs/cgroup"
PROCESS_FILES = "/proc"


def positive_number(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def byte_size(text: str) -> int:
    """As in 64M or 2GB. A number with no unit is megabytes."""
    number, unit = re.findall(r"(?s)(.*?) ?(?:([KMG])I?B?)?$", text.upper())[0]
    return positive_number(number) << {"K": 10, "G": 30}.get(unit, 20)


def container_limit(*files: str) -> list[int]:
    """The numbers in these control group files; none if they set no limit."""
    words = []
    with suppress(OSError, ValueError):
        for name in files:
            with open(f"{CONTROL_GROUP}/{name}", encoding="ascii") as file:
                words += file.read().split()
        return list(map(positive_number, words))
    return []


def system_figures(path: str, pattern: str) -> list[str]:
    with suppress(OSError), open(path, encoding="latin-1") as file:
        return re.findall(pattern, file.read(), re.MULTILINE)
    return []


def room_in_control_groups() -> Iterator[int]:
    """Under the limit of the job's group, and of each that holds it."""
    own = system_figures(f"{PROCESS_FILES}/self/cgroup", r"^\d+:(?:memory)?:/(.+)")
    for path in own or [""]:
        parts = path.split("/")
        for group in ("/".join(parts[:at]) for at in range(len(parts) + 1)):
            for folder, name in (group, "max"), (f"memory/{group}", "limit_in_bytes"):
                for limit in container_limit(f"{folder}/memory.{name}"):
                    # Cached files give way, so they do not count.
                    taken = r"^(?:anon|shmem|total_rss|total_shmem) (\d+)"
                    used = system_figures(
                        f"{CONTROL_GROUP}/{folder}/memory.stat", taken
                    )
                    yield limit - sum(map(int, used))


def memory_budget(run: JobRun, held: int = 0) -> int:
    """The bytes that a flow's rows may take before they go to disk; they take `held`."""
    if run.memory:
        return run.memory
    free = system_figures(f"{PROCESS_FILES}/meminfo", r"^MemAvailable: +(\d+)")
    if not free:
        return MODEST_MEMORY
    room = min([int(free[0]) << 10, *room_in_control_groups()])
    limits = r"^Max (?:data size|address space) +(\d+)"
    caps = system_figures(f"{PROCESS_FILES}/self/limits", limits)
    return max(min([room + held, *map(int, caps)]) // 4, LEAST_MEMORY)


class UnsetVariable(JobFailure):
    pass


def defer(context: object, name: str, compute: Callable[[Any], object]) -> None:
    """Compute a default only once the values that override others are in."""
    vars(context).pop(name, None)
    vars(context).setdefault("_deferred", {})[name] = compute


def first_value(context: Any, name: str) -> Any:
    """A variable that holds nothing yet takes its deferred default, or fails."""
    if name.startswith("__") or name not in context._types():
        raise AttributeError(f"no context variable is called {name!r}")
    compute = vars(context).get("_deferred", {}).get(name)
    try:
        value = compute(context) if compute else None
    except ROW_ERRORS as error:
        raise JobFailure(f"context.{name}: {explain(error)}", code=2) from error
    if value is None and not context._types()[name].optional:
        remedy = f"give it one with --context_param {name}=VALUE"
        raise UnsetVariable(f"context.{name} has no value; {remedy}", code=2)
    vars(context)[name] = value
    return value


def settle_context(run: JobRun) -> None:
    """Compute the deferred defaults, and learn which texts to keep out of logs."""
    for name, kind in sorted(run.context._types().items(), key=lambda v: -v[1].secret):
        try:
            value = getattr(run.context, name)
        except UnsetVariable:
            continue
        if kind.secret:
            conceal(run, value)


def assign_text(run: JobRun, name: str, kind: ValueType, text: str) -> None:
    if kind.secret:
        conceal(run, text)
    try:
        setattr(run.context, name, kind.read(text))
    except BadValue as error:
        raise BadValue(f"context.{name}: {error}") from None


def give_values(run: JobRun, values: Mapping[str, Any]) -> None:
    types, held = run.context._types() if values else {}, vars(run.context)
    run.overridden.update(values)
    for name, value in values.items():
        if name not in types:
            message = f"no context variable is called {name!r}"
            raise JobFailure(message + did_you_mean(name, types), code=2)
        if value is None and not types[name].optional:
            # The variable then has no value, which is an error if it is needed.
            held.pop(name, None)
            held.get("_deferred", {}).pop(name, None)
            continue
        try:
            held[name] = types[name].accept(value)
        except ROW_ERRORS as error:
            message = f"context.{name} of {run.jobName}: {explain(error)}"
            raise JobFailure(message, code=2) from None


def check_environment(job: Any, name: str) -> None:
    if name not in job.ENVIRONMENTS:
        known = ", ".join(job.ENVIRONMENTS)
        raise JobFailure(f"{job.run.jobName} has no environment {name}, only {known}")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else ""


NINES = bytes.maketrans(b"012345678", b"999999999")
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"


def lined(texts: Sequence[str]) -> str:
    """All the texts between line ends, to be checked at once."""
    return "\n" + "\n".join(texts) + "\n"


def digit_shape(lines: str) -> bytes:
    """With every digit a 9, and no signs."""
    shape = lines.encode().translate(NINES)
    for sign in b"-", b"+":
        shape = shape.replace(b"\n%b9" % sign, b"\n9") if sign in shape else shape
    return shape


def has_odd_start(lines: str) -> bool:
    """A plus sign, a leading zero or a negative zero."""
    is_signed = "+" in lines or ("-" in lines and re.search(r"-0(?!\.0*[1-9])", lines))
    return bool(is_signed or re.search(r"\n0[0-9]", lines))


def is_simple_number(text: str) -> bool:
    """Up to 18 digits and a point: most numbers, which then need no pattern."""
    return len(text) < 19 and text.replace(".", "", 1).isdigit() and text.isascii()


def not_a_number(text: str, name: str) -> BadValue:
    marked = re.fullmatch(r"[+-]?[0-9.]+[,' \xa0\u202f][0-9.,' ]+", text.strip())
    hint = "; see the options decimal_mark and thousands" if marked else ""
    return BadValue(f"{text!r} is not {name}{hint}")


class NumberType(ValueType):
    numeric = True

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.optional:
            return ["" if value is None else repr(value) for value in values]
        return list(map(repr, values))


class IntType(NumberType):
    name = "int"

    def parse(self, text: str) -> int:
        return parse_int(text)

    def parse_plain(self, texts: Sequence[str]) -> list[int] | None:
        are_plain = self.are_plain(lined(texts), len(texts))
        return list(map(int, texts)) if are_plain else None

    def are_written(self, texts: Sequence[str]) -> bool:
        lines = lined(texts)
        return self.are_plain(lines, len(texts)) and not has_odd_start(lines)

    def are_plain(self, lines: str, count: int) -> bool:
        shape = digit_shape(lines)
        only_digits = shape.translate(None, b"9") == b"\n" * (count + 1)
        return only_digits and b"\n\n" not in shape and b"9" * 19 not in shape

    def admits(self, value: Any) -> bool:
        return isinstance(value, int) and not isinstance(value, bool)

    def fit(self, value: int) -> int:
        return fit_int(int(value))


def parse_int(text: str) -> int:
    if len(text) < 19 and text.isdigit() and text.isascii():
        return int(text)
    digits = text.strip()
    if not re.fullmatch(r"[+-]?[0-9]{1,100}", digits):
        raise not_a_number(text, "an int")
    return fit_int(int(digits))


def fit_int(value: int) -> int:
    if value.bit_length() < 64 or value == -(1 << 63):
        return value
    raise BadValue(f"{value} is too large for an int, which has 64 bits")


WORKBOOK_BYTES = 4_000_000_000
# Real sheets pack to about a tenth. Small files may pack as well as they like.
WORKBOOK_PACKING = 200
SMALL_WORKBOOK_BYTES = 50_000_000
# Calamine holds the whole rectangle around a sheet's cells, filled or not.
SPARSE_SHEET_CELLS = 30_000_000
# It also copies a shared text into every cell that has it, which matters for long ones.
LONG_SHARED_TEXT = 1000
SHARED_TEXT_CELL = rb't="s"[^<>]*>\s*<(?:\w+:)?v>([0-9]+)'
BROKEN_WORKBOOK = (
    BadZipFile,
    EOFError,
    KeyError,
    RuntimeError,
    SyntaxError,
    zlib.error,
)
SHEET_CHUNK_BYTES = 1 << 20
FORMULA_CELL = (
    rb"<(?:\w+:)?c ([^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)\s*"
    rb"(?:<(?:\w+:)?(?:v|is)\b[^<>]*>([^<]*))?"
)


def check_unpacked_size(archive: ZipFile) -> None:
    parts = archive.infolist()
    size = sum(part.file_size for part in parts)
    if size > WORKBOOK_BYTES:
        raise BadValue(f"it unpacks to more than {WORKBOOK_BYTES:,} bytes")
    packed = sum(part.compress_size for part in parts)
    if size > max(SMALL_WORKBOOK_BYTES, WORKBOOK_PACKING * packed):
        raise BadValue(f"it unpacks to more than {WORKBOOK_PACKING} times its size")
    for part in parts:  # A false size fails the checksum. Sheets are read later.
        if "worksheets/" not in part.filename:
            with archive.open(part) as stream:
                stream.seek(0, os.SEEK_END)


class SheetSurvey:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {it.get("Id"): it.get("Target", "") for it in links}
        self.parts = {
            sheet.get("name"): os.path.normpath(os.path.join("/xl", targets[link]))[1:]
            for sheet in book.iterfind("{*}sheets/*")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        # Programs that cannot calculate store 0, and ask Excel to do it on loading.
        asks = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        self.placeholders = (b"", b"0") if asks else (b"",)
        self.text_lengths = self.long_texts()

    def long_texts(self) -> dict[bytes, int]:
        """The lengths of the long shared texts, by their numbers as cells spell them."""
        if "xl/sharedStrings.xml" not in self.archive.namelist():
            return {}
        chunks = self.chunks("xl/sharedStrings.xml", b"si>")
        texts = (
            it for chunk in chunks for it in re.split(rb"</(?:\w+:)?si>", chunk)[:-1]
        )
        return {
            b"%d" % at: length
            for at, length in enumerate(map(len, texts))
            if length > LONG_SHARED_TEXT
        }

    def chunks(self, part: str, tag: bytes) -> Iterator[bytes]:
        """A part's XML, cut after such tags."""
        with self.archive.open(part) as stream:
            pending: list[bytes] = []
            while data := stream.read(SHEET_CHUNK_BYTES):
                head, end, tail = data.rpartition(tag)
                if end:
                    yield b"".join([*pending, head, end])
                    pending.clear()
                pending.append(tail)
            yield b"".join(pending)

    def uncalculated(self, sheet: str) -> dict[int, list[int]]:
        """By row from 1, the columns of formulas with no result. It checks limits too."""
        found = defaultdict(list)
        height, width, copied = 0, 26, 0
        for chunk in self.chunks(self.parts[sheet], b"row>"):
            if self.text_lengths:
                used = re.findall(SHARED_TEXT_CELL, chunk)
                copied += sum(self.text_lengths.get(it, 0) for it in used)
            if wide := re.findall(rb' r="([A-Z]{2,3})([0-9]+)"[^>/]*>', chunk):
                letters = {it.decode() for it, _ in wide}
                width = max(width, *(column_index(it) + 1 for it in letters))
            if last := re.search(rb'(?s).* r="[A-Z]+([0-9]+)"[^>/]*>', chunk):
                height = max(height, int(last[1]))
            if b"<f" in chunk or b":f" in chunk:
                for row, column in self.formulas_without_result(chunk):
                    found[row + 1].append(column)
        if copied > WORKBOOK_BYTES:
            raise BadValue(f"its cells hold more than {WORKBOOK_BYTES:,} bytes of text")
        size = self.archive.getinfo(self.parts[sheet]).file_size
        if height * width > max(SPARSE_SHEET_CELLS, size):
            raise BadValue(
                f"it reaches to {column_letters(width - 1)}{height}, over "
                f"{SPARSE_SHEET_CELLS:,} cells, nearly all empty; delete the stray ones"
            )
        return dict(found)

    def formulas_without_result(self, chunk: bytes) -> Iterator[tuple[int, int]]:
        for attributes, result in re.findall(FORMULA_CELL, chunk):
            # Text and truth values have a type, and may well be empty or 0.
            if result.strip() in self.placeholders and not re.search(
                rb't="[sbi]', attributes
            ):
                name = re.search(rb'\br="(\w+)"', attributes)
                if not name:
                    raise BadValue("it has a formula that was never calculated")
                yield cell_position(name[1].decode())


def dynamic_column(
    names: Sequence[str], columns: Sequence[Sequence[Any]], height: int
) -> list[dict[str, Any]]:
    """One dictionary for each row, from the undeclared columns of a block."""
    rows = zip(*columns) if columns else repeat((), height)
    return list(map(dict, map(zip, repeat(names), rows)))


def is_dynamic(kind: ValueType) -> bool:
    return kind.name == "dynamic"


class RowPrinter:
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        separator: str = "|",
        title: str | None = None,
    ) -> None:
        self.run, self.separator = flow.run, separator
        self.title = component if title is None else title
        self.names, self.types = list(columns), list(columns.values())
        self.row_count = 0
        flow.flushers.append(sys.stdout.flush)
        flow.counters[component] = lambda: self.row_count

    def add(self, row: Sequence[Any]) -> None:
        self.row_count += 1
        self.take([None if v is None else t.shown(v) for t, v in zip(self.types, row)])

    def take(self, cells: list[str | None]) -> None:
        self.run.show(self.separator.join([cell or "" for cell in cells]))


WORK_SUFFIX = ".tjc-tmp"
WRITE_BACK_BYTES = 8 << 20


class OutputFile:
    """Written beside its target, and renamed over it when the flow succeeds."""

    appends = False
    stream: IO[bytes]
    bytes_written, write_back_at = 0, WRITE_BACK_BYTES

    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        self.flow, self.component, self.name = flow, component, name
        self.path = os.path.realpath(name)
        self.direct = is_stream(name)

    def start(self, preamble: bytes, line_end: bytes) -> None:
        """Open the file. `preamble` is what a new one begins with."""
        with self.blamed():
            if self.direct:
                self.stream = open_stream(self.name)
                self.flow.cleanup.callback(self.close)
                self.write(preamble)
            else:
                self.check_target()
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
                self.open_work_file(preamble, line_end)
                self.flow.files.append(self)
                self.flow.publish = partial(publish_flow, self.flow)

    def check_target(self) -> None:
        problem = ""
        if not self.name:
            problem = "is no file name"
        elif self.name.endswith(os.sep) or os.path.isdir(self.path):
            problem = "is a folder, not a file"
        elif os.path.exists(self.path) and not os.access(self.path, os.W_OK):
            problem = "is read-only"
        for other in self.flow.files:
            if other.path == self.path and not (other.appends and self.appends):
                problem = f"is also written by {other.component}, in the same flow"
        if problem:
            raise JobFailure(f"{self.name!r} {problem}", self.component)

    def open_work_file(self, preamble: bytes, line_end: bytes) -> None:
        self.create_work_file()
        self.write(preamble)

    def create_work_file(self) -> None:
        """It is locked while in use, so one that a killed run left can be replaced."""
        slot = 0
        while True:
            self.work_path = self.beside(str(slot))
            try:
                self.stream = create_like(self.work_path, self.path)
            except FileExistsError:
                slot += not remove_if_abandoned(self.work_path)
                continue
            self.flow.cleanup.callback(self.close)
            fcntl.flock(self.stream, fcntl.LOCK_EX)
            self.work_status = os.fstat(self.stream.fileno())
            if self.work_status.st_nlink:
                break
        self.flow.cleanup.callback(self.discard)

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            if os.path.samestat(self.work_status, os.stat(self.work_path)):
                os.remove(self.work_path)

    def beside(self, tag: str) -> str:
        folder, name = os.path.split(self.path)
        return os.path.join(folder, f".{name[:50]}.{tag}{WORK_SUFFIX}")

    def write(self, data: bytes) -> None:
        with self.blamed():
            if self.direct:
                sys.stdout.flush()  # It may be the same stream.
            self.stream.write(data)
            if self.direct:
                self.stream.flush()
        self.bytes_written += len(data)
        if self.bytes_written > self.write_back_at:
            self.start_write_back()

    def start_write_back(self) -> None:
        """This advice has Linux start on the latest part, so the last sync is short."""
        start = self.write_back_at - WRITE_BACK_BYTES
        self.write_back_at = self.bytes_written + WRITE_BACK_BYTES
        with suppress(OSError, AttributeError):
            os.posix_fadvise(self.stream.fileno(), start, 0, os.POSIX_FADV_DONTNEED)

    def attempt(self, step: Callable[[], None]) -> None:
        with self.blamed():
            step()

    def prepare(self) -> None:
        sync_file(self.stream)

    def commit(self) -> None:
        os.replace(self.work_path, self.path)

    def release(self) -> None:
        sync_folder(self.path)

    def close(self) -> None:
        with suppress(OSError):  # Only unflushed after a failure, already reported.
            self.stream.close()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot write {self.name}: {error.strerror}"
            raise JobFailure(message, self.component) from error


def publish_flow(flow: FlowScope) -> None:
    # Appends go first, as they can be undone. One order of locking for all flows
    # means that none waits for another in a circle.
    files = sorted(flow.files, key=lambda file: (not file.appends, file.path))
    (flow.run.journal.publish if flow.run.journal else publish_files)(
        files, flow.commits
    )


def publish_files(files: list[Any], commits: Iterable[Callable[[], None]] = ()) -> None:
    for file in files:
        file.attempt(file.prepare)
    for commit in commits:
        commit()
    for file in files:
        file.attempt(file.commit)
    for file in files:
        file.attempt(file.release)


def standard_descriptor(name: str) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.stat(name), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(name: str) -> bool:
    special = os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name))
    return special or standard_descriptor(name) is not None


def open_stream(name: str) -> IO[bytes]:
    descriptor = standard_descriptor(name)
    return open(name if descriptor is None else os.dup(descriptor), "wb")


def create_like(path: str, model: str) -> IO[bytes]:
    """A new file with the permissions and owner of `model`, if that exists."""
    if not os.path.exists(model):
        return open(path, "x+b")
    old = os.stat(model)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    for owner in (-1, old.st_uid):  # Only root may give a file away.
        with suppress(OSError):
            os.fchown(descriptor, owner, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    return open(descriptor, "r+b")


def remove_if_abandoned(path: str) -> bool:
    with suppress(OSError), open(path, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
            os.remove(path)
            return True
    return False


def sync_file(stream: IO[bytes]) -> None:
    stream.flush()
    os.fsync(stream.fileno())


def sync_folder(path: str) -> None:
    with suppress(OSError):  # Not every file system can sync a folder.
        descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def show_progress(flow: FlowScope) -> None:
    """From the flow's second second on. Logs and pipes never get it."""
    run, due = flow.run, monotonic() + 1

    def update() -> None:
        nonlocal due
        if monotonic() > due:
            due = monotonic() + 0.2
            counts = (f"{name} {rows():,}" for name, rows in flow.counters.items())
            # It ends at its start, so that whatever is printed next replaces it.
            line = f"{run.jobName}: {', '.join(counts)}"
            sys.stderr.write(f"\x1b[K{line[:78]}\r")

    if sys.stderr.isatty() and run.log_format == "text" and run.log_level != "off":
        flow.flushers.append(update)
        flow.cleanup.callback(sys.stderr.write, "\x1b[K")


class ScratchFile:
    """It only grows, so a fork may go on reading what it had."""

    def __init__(self, flow: FlowScope) -> None:
        from tempfile import TemporaryFile

        self.file, self.size = TemporaryFile(), 0  # noqa: SIM115
        flow.cleanup.callback(self.close)
        # A fork shares the file's position, which pread does not use.
        has_pread = hasattr(os, "pread")
        self.read_at = (
            partial(os.pread, self.file.fileno()) if has_pread else self.sought
        )

    def sought(self, size: int, start: int) -> bytes:
        self.file.seek(start)
        return self.file.read(size)

    def append(self, data: bytes) -> int:
        start = self.file.seek(self.size)
        self.size += self.file.write(data)
        self.file.flush()
        return start

    def close(self) -> None:
        with suppress(OSError):  # Closing tries a failed write again.
            self.file.close()


SPOOLED_IN_MEMORY = 1_000_000  # Bytes, before a file is made.


class RowSpool:
    """The first `size` bytes of a file. It never changes, so an older one undoes a write."""

    def __init__(self, file: IO[bytes], size: int = 0) -> None:
        self.file, self.size = file, size

    def extended(self, rows: Any) -> RowSpool:
        self.file.seek(self.size)
        pickle.dump(rows, self.file)
        return RowSpool(self.file, self.file.tell())

    def stored_batches(self) -> Iterator[Any]:
        self.file.seek(0)
        while self.file.tell() < self.size:
            yield pickle.load(self.file)


def spool_file(cleanup: ExitStack) -> IO[bytes]:
    file = SpooledTemporaryFile(SPOOLED_IN_MEMORY)  # noqa: SIM115
    cleanup.callback(file.close)  # `enter_context` imports `inspect`.
    return file


def new_spool(cleanup: ExitStack) -> RowSpool:
    return RowSpool(spool_file(cleanup))


class Spool:
    """Batches go in, and come out once, in order. The first stays as it is."""

    def __init__(self, flow: FlowScope) -> None:
        self.flow = flow
        self.first: list[Any] = []
        self.rest: RowSpool | None = None

    def put(self, batch: list[Any]) -> None:
        if self.first:
            self.rest = (self.rest or new_spool(self.flow.cleanup)).extended(batch)
        else:
            self.first = batch

    def taken(self) -> Iterator[list[Any]]:
        first, self.first = self.first, []
        if first:
            yield first
        if rest := self.rest:
            self.rest = None
            with rest.file:
                yield from rest.stored_batches()


class TableWriter:
    def __init__(
        self, flow: FlowScope, component: str, columns: dict[str, ValueType]
    ) -> None:
        self.flow, self.component, self.columns = flow, component, columns
        self.cells: list[Any] = []
        self.add = self.cells.extend
        self.row_count = 0
        flow.flushers.append(self.flush)
        flow.counters[component] = lambda: self.row_count

    def flush(self) -> None:
        if self.cells:
            width = len(self.columns)
            columns = [self.cells[at::width] for at in range(width)]
            self.cells.clear()
            self.write_columns(columns)
            self.row_count += len(columns[0])

    def write_columns(self, columns: list[list[Any]]) -> None:
        raise NotImplementedError

    def written(self, columns: list[list[Any]]) -> list[list[str]]:
        """Each value as a text file holds it."""
        found = []
        for (name, kind), values in zip(self.columns.items(), columns):
            try:
                found.append(kind.texts(values))
            except BadValue as error:
                raise JobFailure(f"{name}: {error}", self.component) from None
        return found


ENTRY_OVERHEAD = 110  # Bytes, for a place in a hash table and a key while sorting.
REVIEW_BYTES = 32 << 20


def deep_size(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value
    is_nested = isinstance(value, (tuple, list, dict))
    return sys.getsizeof(value) + (sum(map(deep_size, parts)) if is_nested else 0)


class RowHolder:
    """Weighs a few of its new entries after each batch, so that a row costs no more."""

    spills_cheaply = False

    def __init__(self, flow: FlowScope, component: str) -> None:
        self.flow, self.component = flow, component
        self.weight = self.weighed = self.budget = self.next_review = 0
        self.most_moved = 0  # To disk, at one time.
        self.can_spill = True
        flow.holders.append(self)
        flow.flushers.append(self.weigh)
        flow.cleanup.callback(self.release)

    def sampled(self, size: int) -> Iterable[Any]:
        raise NotImplementedError

    def spill(self) -> None:
        raise NotImplementedError

    def entry_count(self: Any) -> int:
        return len(self)

    def release(self: Any) -> None:
        self.clear()
        self.weight = self.weighed = 0

    def weigh(self) -> None:
        if not (fresh := self.entry_count() - self.weighed):
            return
        sizes = list(map(deep_size, self.sampled(1 + fresh // 300)))
        self.weight += fresh * (sum(sizes) // len(sizes) + ENTRY_OVERHEAD)
        self.weighed += fresh
        self.keep_to_budget()

    def keep_to_budget(self) -> None:
        holders = self.flow.holders
        held = sum(it.weight for it in holders)
        if held >= self.next_review:  # Other flows and programs take memory too.
            self.budget = memory_budget(self.flow.run, held)
            self.next_review = held + REVIEW_BYTES
        if held > self.budget:
            # What cannot move may fill the budget; the rest still need some room.
            least = self.budget // (4 * len(holders))
            if able := [it for it in holders if it.can_spill and it.weight > least]:
                max(able, key=lambda it: (it.spills_cheaply, it.weight)).move_to_disk()

    def move_to_disk(self) -> None:
        self.flow.run.log("debug", "moving rows to a temporary file", self.component)
        try:
            self.spill()
        except Exception as error:
            raise self.disk_failure(error) from error
        self.most_moved = max(self.most_moved, self.weight)
        self.release()
        self.next_review = 0

    def disk_failure(self, error: Exception) -> JobFailure:
        return JobFailure(
            f"cannot keep rows in a temporary file ({explain(error)}); free some disk "
            "space, set TMPDIR to another folder, or raise --memory",
            self.component,
        )


def run_command_line(
    job_class: Any,
    argv: Sequence[str] | None,
    set_context: Callable[[JobRun, argparse.Namespace], None],
    checkpoints: Any = None,
    limits: Sequence[Callable[[str], object]] = (int, str),
    engine_flags: Callable[[argparse.ArgumentParser], None] = lambda _: None,
) -> int:
    environments = job_class.ENVIRONMENTS  # The first is the default.
    parser = argparse.ArgumentParser(
        epilog=job_class.__doc__,
        # With no width, argparse would import shutil to ask the terminal for one.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=88),
        allow_abbrev=False,
    )
    flag = parser.add_argument
    flag("--context", choices=environments, default=environments[0])
    flag("--context_param", action="append", default=[], metavar="NAME=VALUE")
    flag("--context_file", action="append", default=[], metavar="PATH")
    flag("--log4jLevel", type=str.lower, choices=LOG_LEVELS, default="warn")
    flag("--log-format", choices=("text", "json"), default="text")
    flag("--report", metavar="FILE", help="write each subjob's outcome, as JSON")
    for name, parse in zip(("--workers", "--memory"), limits):
        flag(name, type=parse, default=0, metavar=parse.__name__.upper())
    if checkpoints:
        checkpoints.add_flags(parser)
    engine_flags(parser)
    for name in ("--pid", "--father_pid", "--root_pid"):
        flag(name, metavar="ID")
    for name in ("--stat_port", "--context_type"):
        flag(name, nargs="?", help=argparse.SUPPRESS)
    flag("--watch", action="store_true", help=argparse.SUPPRESS)
    # Talend's launchers may pass a flag and its value as one argument.
    given = sys.argv[1:] if argv is None else argv
    words = [re.sub(r"^(--\w+) ", r"\1=", word) for word in given]
    try:
        flags, unknown = parser.parse_known_args(words)
        if unknown:  # Its value stays unsaid: it may be a password.
            word = unknown[0].split("=")[0].split(" ")[0]
            parser.error(f"unknown {word if word[:1] == '-' else 'argument'}")
        job = job_class(flags.context)
        try:
            set_context(job.run, flags)
        except (BadValue, OSError) as error:
            parser.error(job.run.masked(explain(error)))
    except SystemExit as refusal:
        return int(refusal.code or 0)
    run = job.run
    run.log_level, run.log_format = flags.log4jLevel, flags.log_format
    run.workers, run.memory = flags.workers, flags.memory
    run.engine_settings = vars(flags).get("engine_settings")
    run.pid = flags.pid or run.pid
    run.fatherPid, run.rootPid = flags.father_pid or run.pid, flags.root_pid or run.pid
    if checkpoints:
        checkpoints.run(job, flags)
    else:
        job.runJob()
    if flags.report:
        import json

        outcome = {"job": run.jobName, "pid": run.pid, "exit_code": run.exit_code}
        outcome["subjobs"] = list(run.report.values())
        with run:
            os.makedirs(os.path.dirname(flags.report) or ".", exist_ok=True)
            with open(flags.report, "w", encoding="utf-8") as file:
                json.dump(outcome, file, indent=2)
    return int(run.exit_code)


def run_as_script(main: Callable[[], int]) -> NoReturn:
    """Make the process-wide settings that an importer of the module wouldn't want."""

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    signal.signal(signal.SIGTERM, interrupt)
    gc.set_threshold(200_000)  # Rows hold no cycles: looking for them is wasted.
    sys.setrecursionlimit(10_000)  # Each trigger in a chain is a call.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    status = main()
    gc.freeze()  # Or Python would search every object once more on exit.
    try:
        sys.stdout.flush()
    except OSError as error:  # Left to Python, this would turn any status into 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(status or f"error: cannot print: {error.strerror}")
    sys.exit(status)


def apply_context_flags(run: JobRun, flags: argparse.Namespace) -> None:
    entries = [entry for path in flags.context_file for entry in context_file(path)]
    entries += [("--context_param", entry) for entry in flags.context_param]
    types = run.context._types()
    for origin, entry in entries:
        name, equals, text = entry.partition("=")
        if not equals:
            raise BadValue(f"{origin}: expected NAME=VALUE")
        if (name := name.strip()) not in types:
            hint = did_you_mean(name, types)
            raise BadValue(f"{origin}: no context variable is called {name!r}{hint}")
        try:
            assign_text(run, name, types[name], text)
            run.overridden.add(name)
        except BadValue as error:
            raise BadValue(f"{origin}: {error}") from None


def context_file(path: str) -> Iterator[tuple[str, str]]:
    """Each `NAME=VALUE` line, after the place to blame for it."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = file.read().split("\n")
    except UnicodeError:
        raise BadValue(f"{path}: its encoding must be UTF-8") from None
    for number, line in enumerate(lines, 1):
        if line.strip() and line.lstrip()[0] not in "#!":
            # Spaces after the `=` are layout only if there are some before it too.
            yield f"{path}, line {number}", re.sub(r"^([^=]*\s=)\s+", r"\1", line)


UNKNOWN = object()
SAMPLED_TEXTS = 8  # If a block's first few are all known, so are most of the rest.


class ColumnParser:
    """Turns one column's texts into values, or just into their written form."""

    is_dropped = False  # Then its texts are only checked.

    def __init__(
        self,
        kind: ValueType,
        as_text: bool,
        respell: Any,  # NumberMarks, if the file has any.
        capacity: int,
    ) -> None:
        self.kind, self.as_text, self.capacity = kind, as_text, capacity
        self.respell = respell if kind.numeric else None
        self.known: dict[str, Any] = {}
        self.faults: dict[str, str] = {}

    def parse_column(
        self, texts: Sequence[str]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        """The values, and by position why some have none."""
        if self.kind.name == "dynamic":
            return texts, {}
        values, faults = self.parse_all(texts), self.faults
        places = self.doubted if faults else ()
        return values, {at: faults[texts[at]] for at in places if texts[at] in faults}

    def parse_all(self, texts: Sequence[str]) -> Sequence[Any]:
        """The values; a text that has none is left in `faults` with the reason."""
        self.faults, known = {}, self.known
        if self.kind.name == "str":
            has_none = self.kind.optional and not self.as_text and not all(texts)
            return [text or None for text in texts] if has_none else texts
        values: Any
        if all(map(known.__contains__, texts[:SAMPLED_TEXTS])):
            try:
                values = looked_up(known, texts)
            except KeyError:
                values = list(map(known.get, texts, repeat(UNKNOWN)))
                self.settle(texts, values, map(is_, values, repeat(UNKNOWN)))
        elif (values := self.parse_at_once(texts)) is None:
            values = self.parse_mixed(texts)
        elif len(known) < self.capacity:
            known.update(zip(texts, values))
        return values  # type: ignore[no-any-return]

    def parse_at_once(self, texts: Sequence[str]) -> Sequence[Any] | None:
        if texts and texts[0] != texts[0].strip():
            texts = list(map(str.strip, texts))
        if self.respell and not (texts := self.respell.all_plain(texts)):
            return None
        gaps = self.kind.optional and not all(texts)
        filled = list(filter(None, texts)) if gaps else texts
        if self.as_text and self.kind.are_written(filled):
            return texts
        values = self.kind.parse_plain(filled)
        if values is not None and gaps:
            pending = iter(values)
            values = [next(pending) if text else None for text in texts]
        is_copied = self.as_text and not self.is_dropped
        return self.kind.texts(values) if values and is_copied else values

    def parse_mixed(self, texts: Sequence[str]) -> list[Any]:
        """Texts of one shape are mostly all plain, or all odd."""
        shapes = "\n".join(texts).encode().translate(NINES).split(b"\n")
        examples = dict(zip(shapes, texts)) if len(shapes) == len(texts) else {}
        plain = {
            it: text for it, text in examples.items() if self.parse_at_once([text])
        }
        if plain:
            is_odd = list(map((examples.keys() - plain).__contains__, shapes))
            mended, stand_in = list(texts), next(iter(plain.values()))
            for at in compress(range(len(texts)), is_odd):
                mended[at] = stand_in
            if found := self.parse_at_once(mended):
                return self.settle(texts, list(found), is_odd)
        return self.settle(texts, list(texts), repeat(True))

    def settle(
        self, texts: Sequence[str], values: list[Any], doubts: Iterable[bool]
    ) -> list[Any]:
        """Put right the values that are in doubt."""
        self.doubted = list(compress(range(len(texts)), doubts))
        self.learn(set(map(texts.__getitem__, self.doubted)))
        for at in self.doubted:
            values[at] = self.known.get(texts[at])
        return values

    def learn(self, texts: set[str]) -> None:
        if len(self.known) > self.capacity:
            self.known.clear()
        by_shape = defaultdict(list)
        for text in texts.difference(self.known):
            by_shape[text.encode().translate(NINES)].append(text)
        for alike in by_shape.values():
            if (values := self.parse_at_once(alike)) is None:
                self.parse_each(alike)
            else:
                self.known.update(zip(alike, values))

    def parse_each(self, texts: list[str]) -> None:
        for text in texts:
            try:
                value = self.kind.read(self.respell(text) if self.respell else text)
            except BadValue as error:
                self.faults[text] = str(error)
            else:
                self.known[text] = (
                    self.kind.texts([value])[0] if self.as_text else value
                )


MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
DAY_SPELLINGS = (
    r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    r"(?P<y>\d{4})[-/ ](?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)",
    r"(?P<d>\d\d?)(?:st|nd|rd|th)?\.?[-/ ]?(?P<m>[a-z]+)\.?,?[-/ ]?(?P<y>\d{4})",
    r"(?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[-/ ](?P<y>\d{4})",
)
WEEKDAY_SPELLING = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
TIME_SPELLING = (
    r"(?:(?:T|,? +)(?P<H>\d\d?):(?P<M>\d\d)"
    r"(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,6})0*)?)?(?: ?(?P<half>[ap])m)?)?"
)


def parse_any_datetime(text: str) -> datetime:
    for day in DAY_SPELLINGS:
        spelling = WEEKDAY_SPELLING + day + TIME_SPELLING
        if found := re.fullmatch(spelling, text.strip(), re.ASCII | re.IGNORECASE):
            break
    else:
        if re.search(r":\d\d[.\d]* ?(Z|UTC|[+-]\d\d:?\d*)\s*$", text):
            raise BadValue(f"{text!r} has a time zone, which a datetime cannot hold")
        remedy = 'give the column its pattern, as in @format("dd/MM/yyyy")'
        raise BadValue(f"{text!r} is not a date that reads only one way; {remedy}")
    hour, minute, second = (int(found[part] or 0) for part in "HMS")
    microsecond = int((found["f"] or "").ljust(6, "0"))
    try:
        if found["half"]:
            hour = hour_of_day(hour, found["half"])
        year, month, day_number = int(found["y"]), month_number(found["m"]), found["d"]
        return datetime(year, month, int(day_number), hour, minute, second, microsecond)
    except ValueError:
        raise BadValue(f"{text!r} is not a real date") from None


def parse_any_date(text: str) -> date:
    moment = parse_any_datetime(text)
    if moment != midnight(moment):
        raise BadValue(f"{text!r} has a time of day, which a date cannot hold")
    return moment.date()


def month_number(text: str) -> int:
    for number, name in enumerate(MONTHS, 1):
        if len(text) >= 3 and name.lower().startswith(text.lower()):
            return number
    return int(text)


def hour_of_day(hour: int, half: str) -> int:
    if not 1 <= hour <= 12:
        raise ValueError(hour)
    return hour % 12 + (12 if half[0] in "pP" else 0)


class Memo(dict):  # type: ignore[type-arg]
    """A function's results by argument, forgotten when they grow many."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> Any:
        if len(self) > 20_000:
            self.clear()
        value = self[key] = self.function(key)
        return value


class MomentType(ValueType):
    """What the date types share: few distinct values, so writing is remembered."""

    written: Memo | None = None

    def text(self, value: date) -> str:
        return value.isoformat()

    def texts(self, values: Sequence[Any]) -> list[str]:
        if self.written is None:
            self.written = Memo(lambda value: "" if value is None else self.text(value))
        return list(looked_up(self.written, values))


class DateType(MomentType):
    name = "date"

    def parse(self, text: str) -> date:
        return parse_any_date(text)

    def parse_plain(self, texts: Sequence[str]) -> list[date] | None:
        return from_iso(date, texts) if have_layout(texts, "yyyy-MM-dd") else None

    def are_written(self, texts: Sequence[str]) -> bool:
        return self.parse_plain(texts) is not None

    def admits(self, value: Any) -> bool:
        return isinstance(value, date) and not isinstance(value, datetime)


class DatetimeType(MomentType):
    name = "datetime"

    def parse(self, text: str) -> datetime:
        return parse_any_datetime(text)

    def parse_plain(self, texts: Sequence[str]) -> list[datetime] | None:
        layout = (
            f"yyyy-MM-dd{'T' if 'T' in texts[0] else ' '}HH:mm:ss.SSSSSS"
            if texts
            else ""
        )
        size = len(texts[0]) if texts else 0
        is_iso = size in (19, 23, 26) and have_layout(texts, layout[:size])
        return from_iso(datetime, texts) if is_iso else None

    def are_written(self, texts: Sequence[str]) -> bool:
        is_iso = have_layout(texts, "yyyy-MM-ddTHH:mm:ss")
        return is_iso and from_iso(datetime, texts) is not None

    def texts(self, values: Sequence[Any]) -> list[str]:
        return ["" if value is None else value.isoformat() for value in values]

    def admits(self, value: Any) -> bool:
        return isinstance(value, datetime) and value.tzinfo is None


def have_layout(texts: Sequence[str], layout: str) -> bool:
    """Whether all have a digit for each letter of a pattern, and its other signs."""
    shape = re.sub("[yMdHmsS]", "9", f"{layout}\n").encode()
    return ("\n".join(texts) + "\n").encode().translate(NINES) == shape * len(texts)


def from_iso(kind: Any, texts: Sequence[str]) -> list[Any] | None:
    # The hour 24. A pattern that starts with a literal is searched for much faster.
    if kind is datetime and re.search("24:00(?<=[ T].....)", "\n".join(texts)):
        return None  # Python 3.14 reads that as the next midnight.
    try:
        return list(map(kind.fromisoformat, texts))
    except ValueError:
        return None


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day)


EXACT = Context(38, ROUND_HALF_UP, traps=[Rounded, InvalidOperation, DivisionByZero])
HALF_UP = Context(400, ROUND_HALF_UP, traps=[InvalidOperation])
LAST_PLACE = {scale: Decimal(f"1e{-scale}") for scale in range(-38, 39)}


def exact_decimals() -> AbstractContextManager[Context]:
    """In this block, arithmetic that needs over 38 digits fails and never rounds."""
    return localcontext(EXACT)


def fit_decimal(value: Decimal | int, precision: int, scale: int) -> Decimal:
    rounded = HALF_UP.quantize(value, LAST_PLACE[scale])
    if rounded and rounded.adjusted() >= precision - scale:
        name = f"decimal({precision}, {scale})"
        raise BadValue(f"{decimal_text(rounded)} is too large for {name}")
    return rounded


def fit_any_scale(value: Decimal) -> Decimal:
    if not value.is_finite() or places(value) > 38:
        raise BadValue(f"{value} is not a decimal of up to 38 digits")
    return fit_decimal(value, 38, places(value))


def places(value: Decimal | int) -> int:
    return max(0, -int(Decimal(value).as_tuple().exponent))


def round_half_up(value: Decimal | int, digits: int) -> Decimal:
    rounded = HALF_UP.quantize(value, LAST_PLACE[digits])
    return rounded if digits >= 0 else HALF_UP.quantize(rounded, 1)


def parse_decimal(text: str) -> Decimal:
    return fit_any_scale(decimal_as_written(text))


def decimal_as_written(text: str) -> Decimal:
    if is_simple_number(text):
        return Decimal(text)
    number = text.strip()
    if len(number) > 200 or not re.fullmatch(NUMBER, number):
        raise not_a_number(text, "a decimal")
    value = Decimal(number)
    if value and value.adjusted() >= 38:
        raise BadValue(f"{text!r} is too large for a decimal")
    return value


def decimal_text(value: Decimal) -> str:
    return format(value if value else value.copy_abs(), "f")


class DecimalType(ValueType):
    """`decimal`, which keeps each value's scale as written."""

    name = "decimal"
    numeric = True

    def parse(self, text: str) -> Decimal:
        return parse_decimal(text)

    def parse_plain(self, texts: Sequence[str]) -> list[Decimal] | None:
        return (
            list(map(HALF_UP.create_decimal, texts))
            if self.shapes_parse(texts)
            else None
        )

    def shapes_parse(self, texts: Sequence[str]) -> bool:
        """If a shape is valid with all nines, it is valid with any digits."""
        shape = digit_shape(lined(texts))
        if shape.translate(None, b"9.") != b"\n" * (len(texts) + 1):
            return False
        try:
            return all(map(self.parse, set(shape[1:-1].decode().split("\n"))))
        except BadValue:
            return False

    def text(self, value: Decimal) -> str:
        return decimal_text(value)

    def texts(self, values: Sequence[Any]) -> list[str]:
        write = str if self.optional else HALF_UP.to_sci_string
        texts = list(map(write, values))
        joined = "\n".join(texts)
        if "E" in joined or ("-" in joined and re.search(r"(?m)-[0.]+$", joined)):
            return super().texts(values)
        return joined.replace("None", "").split("\n") if "N" in joined else texts

    def admits(self, value: Any) -> bool:
        return isinstance(value, (Decimal, int, float)) and not isinstance(value, bool)

    def fit(self, value: Any) -> Decimal:
        return fit_any_scale(Decimal(str(value)))


class ScaledDecimalType(DecimalType):
    def __init__(self, precision: int, scale: int, optional: bool = False) -> None:
        super().__init__(optional)
        self.precision, self.scale = precision, scale
        self.name = f"decimal({precision}, {scale})"

    def parse(self, text: str) -> Decimal:
        value = decimal_as_written(text)
        scaled = HALF_UP.quantize(value, LAST_PLACE[self.scale])
        if scaled != value:
            raise BadValue(f"{text!r} has more places than {self.name} holds")
        fits = scaled.adjusted() < self.precision - self.scale
        return scaled if fits else fit_decimal(value, self.precision, self.scale)

    def parse_plain(self, texts: Sequence[str]) -> list[Decimal] | None:
        if self.have_full_scale(lined(texts), len(texts)):
            return list(map(HALF_UP.create_decimal, texts))
        if not self.shapes_parse(texts):
            return None
        last_place = repeat(LAST_PLACE[self.scale])
        return list(
            map(HALF_UP.quantize, map(HALF_UP.create_decimal, texts), last_place)
        )

    def are_written(self, texts: Sequence[str]) -> bool:
        lines = lined(texts)
        return self.have_full_scale(lines, len(texts)) and not has_odd_start(lines)

    def have_full_scale(self, lines: str, count: int) -> bool:
        shape = digit_shape(lines)
        return (
            self.scale > 0
            and shape.translate(None, b"9") == b"\n" + b".\n" * count
            and shape.count(b"9." + b"9" * self.scale + b"\n") == count
            and b"9" * (self.precision - self.scale + 1) + b"." not in shape
        )

    def fit(self, value: Any) -> Decimal:
        number = Decimal(str(value))
        if not number.is_finite():
            raise BadValue(f"{value} is not of type {self.name}")
        return fit_decimal(number, self.precision, self.scale)


XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
UNCALCULATED = "the formula has no stored result; open and save the workbook in Excel"


class ExcelFile:
    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        self.component, self.name = component, name
        self.survey = None
        with self.blamed(), open(name, "rb") as stream:
            signature = stream.read(4)
            if signature.startswith(b"PK"):
                archive = flow.cleanup.enter_context(ZipFile(name))
                check_unpacked_size(archive)
                self.survey = SheetSurvey(archive)
            elif signature != XLS_SIGNATURE:
                raise BadValue(
                    "whatever its name, it is not an xlsx or xls workbook; read CSV "
                    "with tFileInputDelimited, and save HTML or XML anew from Excel"
                    if signature
                    else "the file is empty"
                )
            stream.seek(0)  # Given a path, calamine would go by its extension.
            self.book = python_calamine.CalamineWorkbook.from_filelike(stream)
        flow.cleanup.callback(self.book.close)

    def place(self, sheet: str = "") -> str:
        return f"{self.name}, sheet {sheet!r}" if sheet else self.name

    @contextmanager
    def blamed(self, sheet: str = "") -> Iterator[None]:
        try:
            yield
            return
        except BadValue as error:
            problem = str(error)
        except OSError as error:
            problem = f"cannot read it: {error.strerror or error}"
        except python_calamine.PasswordError:
            problem = "it is protected by a password"
        except (python_calamine.CalamineError, *BROKEN_WORKBOOK) as error:
            problem = f"cannot read it as an xlsx or xls workbook: {error}"
        raise JobFailure(f"{self.place(sheet)}: {problem}", self.component)

    def worksheets(self, only_visible: bool = False) -> list[str]:
        visible = python_calamine.SheetVisibleEnum.Visible
        return [
            it.name
            for it in self.book.sheets_metadata
            if it.typ == python_calamine.SheetTypeEnum.WorkSheet
            and (it.visible == visible or not only_visible)
        ]

    def choose(self, wanted: object, pattern: str | None) -> list[str]:
        if pattern is not None:
            found = [it for it in self.worksheets() if re.fullmatch(pattern, it)]
        elif wanted is None:
            found = self.worksheets(only_visible=True)[:1]
        else:
            listed = wanted if isinstance(wanted, (list, tuple)) else [wanted]
            found = list(map(self.sheet_named, listed))
        if not found:
            raise BadValue(f"none of its sheets is chosen: {self.worksheets()}")
        return found

    def sheet_named(self, wanted: object) -> str:
        """Excel too ignores letter case in a sheet's name."""
        for position, name in enumerate(self.worksheets(), 1):
            if wanted == position or (
                isinstance(wanted, str) and wanted.casefold() == name.casefold()
            ):
                return name
        raise BadValue(f"it has no sheet {wanted!r}, only {self.worksheets()}")

    def sheet_rows(self, name: str) -> tuple[Iterator[list[Any]], int, int]:
        """Rows of one length, from cell A1; then the first used column and that length."""
        gaps = self.survey.uncalculated(name) if self.survey else {}
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=False)
        (_, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (-1, -1)
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        if left:  # Calamine gives the empty rows above, but not the columns before.
            rows = map(([""] * left).__add__, rows)
        if gaps:
            columns = set(chain.from_iterable(gaps.values()))
            left, right = min(left, *columns), max(right, *columns)
            rows = chain(rows, repeat([], max(gaps) - bottom - 1))
            rows = with_uncalculated(rows, gaps, right + 1)
        return rows, left, right + 1


def with_uncalculated(
    rows: Iterator[list[Any]], gaps: dict[int, Any], width: int
) -> Iterator[list[Any]]:
    unknown = UnreadableCell("=", UNCALCULATED)
    for number, row in enumerate(rows, 1):
        cells = row + [""] * (width - len(row))
        for column in gaps.get(number, ()):
            cells[column] = unknown
        yield cells


def stripped_cells(cells: Sequence[Any]) -> list[Any]:
    return [it.strip() if type(it) is str else it for it in cells]


def check_encoding(component: str, encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise JobFailure(f"unknown encoding {encoding!r}", component) from None


def quoted_fields(texts: Sequence[str], mark: str) -> Sequence[str]:
    joined = "".join(texts)
    if not any(special in joined for special in (mark, '"', "\n", "\r")):
        return texts
    return [
        (
            '"' + text.replace('"', '""') + '"'
            if mark in text or '"' in text or "\n" in text or "\r" in text
            else text
        )
        for text in texts
    ]


class DelimitedWriter:
    """Gathers rows by `add`, and formats them a batch at a time, column by column."""

    ready: Collection[str] = ()  # The columns that come with their quotes.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        header: bool = True,
        separator: str = ",",
        encoding: str = "utf-8",
        quoting: str = "needed",
        opener: Callable[..., OutputFile] = OutputFile,
    ) -> None:
        check_encoding(component, encoding)
        self.component, self.columns, self.separator = component, columns, separator
        self.encoding, self.encoder = encoding, codecs.getincrementalencoder(encoding)()
        self.field_count = len(columns)
        self.spelt = {k: it for k, it in columns.items() if it.name != "str"}
        self.quotes = quoting != "raw"
        self.cells: list[Any] = []
        self.add, self.row_count = self.cells.extend, 0
        flow.run.globalMap[f"{component}_FILE_NAME"] = file
        self.file = opener(flow, component, file)
        preamble = self.encode(self.quoted_lines(list(columns)) if header else "")
        self.file.start(preamble, self.encode("\n"))
        flow.flushers.append(self.flush)
        flow.counters[component] = lambda: self.row_count

    def flush(self) -> None:
        if cells := self.cells:
            rows = len(cells) // len(self.columns)
            self.file.write(self.encoded_rows(cells))
            self.row_count += rows
            cells.clear()

    def encoded_rows(self, cells: list[Any]) -> bytes:
        """Their lines, as the file holds them. It may change the cells."""
        self.spell(cells, self.spelt)
        try:
            text = self.lines(cells)
        except TypeError:  # A text is None. From now on, look for them beforehand.
            rest = {k: it for k, it in self.columns.items() if k not in self.spelt}
            self.spell(cells, rest)
            self.spelt |= {k: it for k, it in self.columns.items() if it.optional}
            text = self.lines(cells)
        rows = len(cells) // len(self.columns)
        if self.quotes and (
            '"' in text
            or "\r" in text
            or text.count(self.separator) + text.count("\n") != rows * self.field_count
            or (self.field_count == 1 and not all(cells))
        ):
            text = self.quoted_lines(cells)
        return self.encode(text)

    def spell(self, cells: list[Any], columns: dict[str, ValueType]) -> None:
        width = len(self.columns)
        for index, name in enumerate(self.columns):
            if name in columns:
                try:
                    cells[index::width] = columns[name].texts(cells[index::width])
                except BadValue as error:
                    raise JobFailure(f"{name}: {error}", self.component) from None

    def lines(self, cells: list[str]) -> str:
        parts, stride = [self.separator] * (2 * len(cells)), 2 * len(self.columns)
        parts[::2] = cells
        parts[stride - 1 :: stride] = ["\n"] * (len(parts) // stride)
        return "".join(parts)

    def quoted_lines(self, cells: list[str]) -> str:
        width = len(self.columns)
        for index, name in enumerate(self.columns):
            if self.quotes and name not in self.ready:
                cells[index::width] = quoted_fields(cells[index::width], self.separator)
        if self.quotes and self.field_count == 1:  # An empty line would be no row.
            cells = [cell or '""' for cell in cells]
        return self.lines(cells)

    def encode(self, text: str) -> bytes:
        try:
            return self.encoder.encode(text)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            message = f"{character!r} cannot be written in the encoding {self.encoding}"
            raise JobFailure(f"{self.file.name}: {message}", self.component) from None


# A place is 30 bits from the key's hash, then 34 for the entry's start, in 16 bytes.
HASH_BUCKETS = 1_073_741_789  # A prime.
STARTS = 1 << 34
PLACES_OF_A_PAGE = 64
MARK_BYTES = 1 << 24
MARKS = [1 << (at & 7) | 1 << (at >> 3) for at in range(64)]
FIRST_READ_BYTES = 256  # Of an entry whose size is not yet known.


def framed(entries: Iterable[bytes]) -> list[bytes]:
    """Each after four bytes that give its size in units of 16, and padded to that."""
    return [
        (units := (4 + len(it) + 15) // 16).to_bytes(4, "big")
        + it.ljust(16 * units - 4)
        for it in entries
    ]


class SortedPlaces:
    """In a file. Only the first place of each page is in memory."""

    def __init__(self, flow: FlowScope, batches: Iterable[list[int]]) -> None:
        from array import array

        self.file, self.firsts, self.count = ScratchFile(flow), array("Q"), 0
        for places in batches:
            self.firsts.extend(
                places[-self.count % PLACES_OF_A_PAGE :: PLACES_OF_A_PAGE]
            )
            self.file.append(array("Q", places).tobytes())
            self.count += len(places)

    def between(self, low: int, high: int) -> Any:
        firsts, size = self.firsts, 8 * PLACES_OF_A_PAGE
        page = (bisect(firsts, low) or 1) - 1
        end = page + 1
        if end < len(firsts) and firsts[end] < high:
            end = bisect_left(firsts, high, end)
        pages = self.file.read_at((end - page) * size, page * size)
        places = memoryview(pages).cast("Q")
        start = bisect_left(places, low)
        return places[start : bisect_left(places, high, start)]


class DiskIndex:
    """Finds by Python's own hash and ==, so keys meet just as they do in a dict."""

    def __init__(self, holder: RowHolder) -> None:
        import pickle
        from array import array

        self.holder, self.flow, self.pickle = holder, holder.flow, pickle
        self.entries = ScratchFile(self.flow)
        self.batch_ends = array("Q")  # As objects, they would pin freed memory.
        # Newest first; each is larger than the last.
        self.runs: list[SortedPlaces] = []
        self.searches_to_merge = 0
        # Each stored key sets two bits, so that most new keys need no search.
        self.marks = bytearray(MARK_BYTES)
        self.flow.cleanup.callback(self.marks.clear)

    def store_entries(self, entries: Iterator[tuple[Any, Any]]) -> None:
        places, marks = [], self.marks
        while batch := list(islice(entries, BATCH_ROWS)):
            try:  # It is faster than pickle, but takes no dates or decimals.
                packed = framed(map(marshal.dumps, batch, repeat(2)))
            except ValueError:
                packed = framed(map(self.pickle.dumps, batch))
            first = self.entries.append(b"".join(packed))
            self.batch_ends.append(self.entries.size)
            if self.entries.size > 16 * STARTS:
                raise ValueError("they take more than 256 GB")
            for (key, _), start in zip(
                batch, accumulate(map(len, packed), initial=first)
            ):
                bucket = hash(key) % HASH_BUCKETS
                marks[bucket % MARK_BYTES] |= MARKS[bucket >> 24]
                places.append(bucket << 34 | start >> 4)
        if places:
            places.sort()
            self.runs.insert(0, SortedPlaces(self.flow, [places]))
            # Runs of about one size are merged, so they stay few and each is seldom copied.
            sizes = [it.count for it in self.runs]
            near = [
                at for at, size in enumerate(sizes) if size <= 1.5 * sum(sizes[:at])
            ]
            self.merge_newest(1 + max(near, default=0))
            self.searches_to_merge += len(places) // 8

    def merge_newest(self, count: int) -> None:
        if len(runs := self.runs[:count]) < 2:
            return
        lows = sorted(chain.from_iterable(it.firsts[::256] for it in runs))
        batches = (
            sorted(chain.from_iterable(it.between(low, high) for it in runs))
            for low, high in zip(lows, [*lows[1:], 1 << 64])
        )
        self.runs[:count] = [SortedPlaces(self.flow, batches)]
        for run in runs:
            run.file.close()
            del run.firsts[:]

    def entry_at(self, start: int) -> Any:
        data = self.entries.read_at(FIRST_READ_BYTES, start)
        if (size := 16 * int.from_bytes(data[:4], "big")) > FIRST_READ_BYTES:
            data = self.entries.read_at(size, start)
        return (self.pickle.loads if data[4] == 128 else marshal.loads)(data[4:])

    def entries_of(self, key: Any, wants_all: bool = False) -> list[Any]:
        """The newest key and value that are stored for it, or all from the newest."""
        bucket = hash(key) % HASH_BUCKETS
        mark = MARKS[bucket >> 24]
        if self.marks[bucket % MARK_BYTES] & mark != mark:
            return []
        low, found = bucket << 34, []
        try:
            self.searches_to_merge -= 1
            if self.searches_to_merge < 0:  # By now it would have paid for itself.
                self.merge_newest(len(self.runs))
                self.searches_to_merge = sum(it.count for it in self.runs) // 8
            for run in self.runs:
                for place in run.between(low, low + STARTS)[::-1]:
                    entry = self.entry_at(place - low << 4)
                    if entry[0] == key:
                        found.append(entry)
                        if not wants_all:
                            return found
        except OSError as error:
            raise self.holder.disk_failure(error) from error
        return found


REMEMBERED_TEXTS = 40_000  # In all of a reader's columns together.
REMEMBERED_DAYS = 40_000  # Besides; they are slow to parse, and a century has no more.


class BadRow:
    def __init__(
        self,
        line: int,
        fields: Sequence[Any],
        code: str,
        message: str,
        column: str = "",
    ) -> None:
        self.line, self.fields, self.code, self.message = line, fields, code, message
        self.column = column  # The one whose value is bad, if that is the fault.
        self.surplus = ""  # About any fields beyond the last column.

    def __lt__(self, other: BadRow) -> bool:
        return self.line < other.line


# Some rows' fields by column, each row's line (these never fall), and the misshapen rows.
Block = tuple[list[Sequence["Any"]], Sequence[int], list[BadRow]]


class TableReader:
    """Checks every declared column. Those in `as_text` stay text, ready to write."""

    parser = ColumnParser
    origin: str  # What is read, for messages.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        as_text: Collection[str] = (),
        numbers: Any = None,
    ) -> None:
        self.flow, self.component, self.columns = flow, component, columns
        self.as_text, self.numbers = as_text, numbers
        self.row_count = 0
        flow.counters[component] = lambda: self.row_count
        if len(flow.counters) == 1:
            show_progress(flow)

    def blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def place(self, line: int, column: str = "") -> str:
        return f"{self.origin}, line {line}"

    def rows(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """The named columns of each row. A bad row fails the job."""
        return chain.from_iterable(map(itemgetter(0), self.runs(names, False)))

    def rows_and_rejects(self, *names: str) -> Iterator[tuple[Any, Any]]:
        """In the input's order: some good rows, then the bad row that follows them."""
        return self.runs(names, True)

    def runs(self, names: Sequence[str], rejects: bool) -> Iterator[tuple[Any, Any]]:
        self.given, self.column_parsers = names, self.parsers(names)
        for name in self.columns.keys() - {*names, *self.as_text}:
            self.column_parsers[name].is_dropped = True
        # No name holds a block that is done, so the next reuses memory that is cached.
        runs_of = partial(self.runs_of_block, rejects)
        return chain.from_iterable(starmap(runs_of, self.blocks()))

    def runs_of_block(
        self,
        rejects: bool,
        fields: list[Sequence[Any]],
        lines: Sequence[int],
        bad_rows: list[BadRow],
    ) -> Iterator[tuple[Any, Any]]:
        self.row_count += len(lines) + len(bad_rows)
        values, bad_values = self.values_of(fields, lines)
        columns = [iter(values[name]) for name in self.given]
        rows: Any = zip(*columns) if columns else repeat((), len(lines))
        self.watch(columns[0] if columns else rows, fields, lines)
        # Each with the rows before it, and whether it is one of the block's own.
        faults = [(bisect(lines, it.line - 1), False, it) for it in bad_rows]
        faults += [(at, True, it) for at, it in bad_values.items()]
        position = 0
        for end, is_among_rows, bad in sorted(faults):
            good = islice(rows, end - position)
            if not rejects:
                yield good, ()
                raise self.failure(bad)
            yield good, (self.reject(bad),)
            position = end + is_among_rows
            if is_among_rows:
                next(rows)
        yield rows, ()
        self.flow.flush()
        self.flow.describe_row = str

    def values_of(self, fields: Any, lines: Sequence[int]) -> tuple[Any, Any]:
        if hasattr(fields, "parsed"):  # It is a ParsedLines.
            return fields.parsed, {}
        return self.parse_block(self.column_parsers, fields, lines)

    def parsers(self, names: Sequence[str]) -> dict[str, ColumnParser]:
        capacity = REMEMBERED_TEXTS // len(self.columns)
        dates = [it for it in self.columns.values() if it.name == "date"]
        return {
            name: self.parser(
                kind,
                name in self.as_text or name not in names,
                self.numbers,
                capacity + (REMEMBERED_DAYS // len(dates) if kind in dates else 0),
            )
            for name, kind in self.columns.items()
        }

    def parse_block(
        self,
        parsers: dict[str, ColumnParser],
        fields: list[Sequence[Any]],
        lines: Sequence[int],
    ) -> tuple[dict[str, Sequence[Any]], dict[int, BadRow]]:
        """Each column's values, and the bad rows by their position."""
        values = {}
        bad: dict[int, BadRow] = {}
        for (name, parser), texts in zip(parsers.items(), fields):
            values[name], faults = parser.parse_column(texts)
            for at, fault in faults.items():
                if at not in bad:
                    row = self.row_at(fields, at)
                    bad[at] = BadRow(
                        lines[at], row, "BAD_VALUE", f"{name}: {fault}", name
                    )
        return values, bad

    def row_at(self, fields: list[Sequence[Any]], at: int) -> list[Any]:
        return [column[at] for column in fields]

    def watch(
        self, cursor: Any, fields: list[Sequence[Any]], lines: Sequence[int]
    ) -> None:
        """How far the iterator has come tells the failing row, at no cost per row."""

        def describe_row() -> str:
            at = ~cursor.__length_hint__()
            if -at > len(lines):
                return ""
            return f"{row_text(self.row_at(fields, at))} ({self.place(lines[at])})"

        self.flow.describe_row = describe_row

    def failure(self, bad: BadRow) -> Exception:
        prefix = "column " if bad.code == "BAD_VALUE" else ""
        place = self.place(bad.line, bad.column)
        return JobFailure(f"{place}: {prefix}{bad.message}", self.component)

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        return (*bad.fields, bad.code, bad.message + bad.surplus, bad.line)


LONGEST_LINE = 16_000_000


class TextFile:
    component: str
    name: str
    encoding: str

    def open_text(self, flow: FlowScope, skip: int, opener: Any) -> None:
        check_encoding(self.component, self.encoding)
        self.stream = opener(self.name, encoding=self.encoding, newline="")
        flow.cleanup.callback(self.stream.close)  # `enter_context` imports `inspect`.
        self.ahead = io.StringIO(self.stream.readline(LONGEST_LINE), newline="")
        if self.ahead.read(1) != "\ufeff":
            self.ahead.seek(0)
        self.lines_read = sum(1 for _ in islice(self.lines(), max(skip, 0)))

    def failure(self, message: str, line: int = 0) -> JobFailure:
        place = f"{self.name}, line {line}" if line else self.name
        return JobFailure(f"{place}: {message}", self.component)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.failure(f"cannot read it: {error.strerror}") from error
        except UnicodeError as error:
            remedy = 'name the one it was saved in, such as encoding="cp1252"'
            message = f"its text is not in the encoding {self.encoding}; {remedy}"
            raise self.failure(message) from error

    def lines(self) -> Iterator[str]:
        while line := self.ahead.readline() or self.stream.readline(LONGEST_LINE):
            if len(line) >= LONGEST_LINE - 1:
                raise self.failure(f"a line reaches {LONGEST_LINE:,} characters")
            yield line

    def next_block(self, size: int) -> str:
        """About `size` characters, up to a line end; none at the end of the file."""
        with self.blamed():
            text: str = self.ahead.read() + self.stream.read(size)
            return text + next(self.lines(), "")


class KeyedHolder(RowHolder):
    disk: Any = None  # A DiskIndex, once it has spilled.

    def spilled_class(self) -> Any:
        return type(self)

    def spill(self) -> None:
        if not self.disk:
            self.disk, self.__class__ = DiskIndex(self), self.spilled_class()
        self.disk.store_entries(iter(self.held_entries()))

    def held_entries(self: Any) -> Any:
        return self.items()


class HeldByKey(KeyedHolder, dict):  # type: ignore[type-arg]

    def sampled(self, size: int) -> Iterable[Any]:
        return islice(reversed(dict.items(self)), size)


class LookupRows(HeldByKey):
    """One row for each key."""

    def spilled_class(self) -> Any:
        return SpilledLookup


class SpilledLookup(LookupRows):
    def __contains__(self, key: object) -> bool:
        return dict.__contains__(self, key) or bool(self.disk.entries_of(key))

    def setdefault(self, key: Any, value: Any = None) -> None:
        if key not in self:
            self[key] = value

    def get(self, key: Any, default: Any = None) -> Any:
        if dict.__contains__(self, key):
            return self[key]
        found = self.disk.entries_of(key)
        return found[0][1] if found else default


CELL_TYPES = {
    "str": str,
    "int": int,
    "float": float,
    "bool": bool,
    "bytes": bytes,
    "date": date,
    "datetime": datetime,
}
# So many digits of a float are sure; those after them may be binary noise.
SURE_DIGITS = 15


def read_cell(kind: ValueType, cell: Any, respell: Any = None) -> Any:
    """The cell's value in this type. Nothing is rounded or dropped to make it fit."""
    if kind.name in ("object", "dynamic"):
        return cell
    if cell is None:
        if kind.optional:
            return None
        raise BadValue(f"there is no value, and the type {kind.name} has no '?'")
    if isinstance(cell, str):
        if kind.name == "str":
            return cell
        return kind.read(respell(cell) if respell else cell)
    if isinstance(cell, date) and kind.name in ("date", "datetime"):
        if type(cell) is date:
            return cell if kind.name == "date" else midnight(cell)
        parse = parse_any_date if kind.name == "date" else parse_any_datetime
        return parse(cell.isoformat())
    if isinstance(cell, (bytes, bytearray, memoryview)):
        return bytes(cell) if kind.name == "bytes" else read_cell(kind, utf8_text(cell))
    if isinstance(cell, (list, dict)) and kind.name != "str":
        raise BadValue(f"{raw_text(cell)[:200]} is not of type {kind.name}")
    if kind.name in ("date", "datetime") and not hasattr(kind, "pattern"):
        is_day = isinstance(cell, (int, float)) and 10_000_101 <= cell <= 99_991_231
        if not is_day:
            raise BadValue(f"{raw_text(cell)} is not of type {kind.name}")
    return kind.read(cell_text(kind, cell))


def utf8_text(cell: Any) -> str:
    try:
        return str(cell, "utf-8")
    except UnicodeError:
        raise BadValue("the bytes are not UTF-8 text") from None


def cell_text(kind: ValueType, cell: Any) -> str:
    """A number or the like, spelt as a field of this type would be."""
    is_fraction = isinstance(cell, (float, Decimal)) and math.isfinite(cell)
    if is_fraction and kind.name in ("int", "bool", "date", "datetime"):
        return str(int(cell)) if cell == int(cell) else str(cell)
    scale = getattr(kind, "scale", None)
    if isinstance(cell, float) and scale is not None:
        is_sure = abs(cell) < 10 ** (SURE_DIGITS - scale)
        return f"{cell:.{SURE_DIGITS}g}" if is_sure else repr(cell)
    return raw_text(cell)


def raw_text(cell: Any) -> str:
    if isinstance(cell, (list, dict)):
        import json

        return json.dumps(cell, ensure_ascii=False, default=object_text)
    if isinstance(cell, (bytes, bytearray, memoryview)):
        return str(cell, "utf-8", "backslashreplace")
    return "" if cell is None else object_text(cell)


class CellParser(ColumnParser):
    """Takes a whole column at once where its cells are all of one kind."""

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        kind, self.as_text = self.kind, False
        if kind.name in ("object", "dynamic"):
            return cells, {}
        found = set(map(type, cells))
        has_none = type(None) in found
        found.discard(type(None))
        if found == {int, float} and kind.name.startswith("decimal"):
            found = {float}  # SQLite keeps 2.00 as an int, beside the float 2.5.
        if len(found) <= 1 and (kind.optional or not has_none):
            filled = [it for it in cells if it is not None] if has_none else cells
            if not found or (
                found == {CELL_TYPES.get(kind.name)} and self.fits(filled)
            ):
                return cells, {}
            if texts := self.all_texts(found.pop(), cells):
                values, faults = super().parse_column(texts)
                if not faults:
                    return values, faults
                return self.parse_at(faults, cells, list(values))
        return self.parse_cells(cells)

    def fits(self, cells: Sequence[Any]) -> bool:
        if self.kind.name == "int":
            return bool(-(2**63) <= min(cells) and max(cells) < 2**63)
        if self.kind.name == "datetime":
            return not any(map(attrgetter("tzinfo"), cells))
        if hasattr(self.kind, "single"):  # Each must be rounded.
            return False
        return self.kind.name != "float" or math.isfinite(sum(cells))

    def all_texts(self, found: type, cells: Sequence[Any]) -> Sequence[str] | None:
        if found is str:
            return [it or "" for it in cells] if self.kind.optional else cells
        if found in (int, float, Decimal) and self.kind.numeric and not self.respell:
            if self.kind.optional:
                return ["" if it is None else str(it) for it in cells]
            return list(map(str, cells))
        return None

    def parse_cells(self, cells: Sequence[Any]) -> tuple[Sequence[Any], dict[int, str]]:
        return self.parse_at(range(len(cells)), cells, [None] * len(cells))

    def parse_at(
        self, places: Iterable[int], cells: Sequence[Any], values: list[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        """Fill in the values at these places, one by one."""
        faults = {}
        for at in places:
            try:
                values[at] = self.read_one(cells[at])
            except BadValue as error:
                faults[at] = str(error)
        return values, faults

    def read_one(self, cell: Any) -> Any:
        return read_cell(self.kind, cell, self.respell)


class CellReader(TableReader):
    """Its blocks hold typed cells, in which None and the empty text differ."""

    parser: type[ColumnParser] = CellParser

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        pairs = zip(self.columns.values(), bad.fields)
        bad.fields = [it if k.name == "dynamic" else raw_text(it) for k, it in pairs]
        return super().reject(bad)


def with_line_feeds(text: str) -> str:
    """One at the end of each line, in place of any other line end."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


class DelimitedFile(TextFile):
    """An open file, read past its header."""

    had_odd_lines = False  # In the last block; then the next is likely to have some.
    had_bad_rows = False

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        names: Sequence[str],
        header: bool = True,
        skip: int = 0,
        separator: str | None = None,
        encoding: str = "utf-8",
        trim: bool | None = None,
        ragged: bool = False,
        drop_empty: str = "rows",
        opener: Any = open,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        self.component, self.name, self.encoding = component, file, encoding
        self.trim, self.ragged, self.drop_empty = trim, ragged, drop_empty
        self.padded = bool(trim)  # Whether spaces after a separator belong to it.
        self.separator = separator or ","
        self.width, self.positions = len(names), list(range(len(names)))
        with self.blamed():
            self.open_text(flow, skip, opener)
            if header:
                self.find_header(names, separator or ",;\t|")

    def records(self, lines: Iterator[str], padded: bool = False) -> Any:
        skips = (padded or self.padded) and self.separator != " "
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=skips, strict=True
        )

    def find_header(self, names: Sequence[str], separators: str) -> None:
        keys = [header_key(name) for name in names]
        lines = list(islice(self.lines(), 2 * HEADER_LINES))  # A name may span lines.
        closest: tuple[int, list[str], list[str]] = (0, list(names), [])
        for start in range(min(len(lines), HEADER_LINES)):
            for self.separator in separators:
                records = self.records(iter(lines[start:]), padded=True)
                try:
                    fields = next(records)
                except csv.Error:
                    continue
                found = [header_key(field) for field in fields]
                missing = [name for name, key in zip(names, keys) if key not in found]
                line = self.lines_read + start + 1
                if not missing:
                    for name, key in zip(names, keys):
                        if found.count(key) > 1:
                            raise self.failure(f"the header has {name} twice", line)
                    self.header, self.width = fields, len(fields)
                    self.positions = list(map(found.index, keys))
                    if self.trim is None:  # As in `id, name`, typed by hand.
                        gaps = lines[start].count(f"{self.separator} ")
                        self.padded = gaps == len(found) - 1 > 0
                    self.lines_read += start + records.line_num
                    rest = "".join(lines[start + records.line_num :])
                    self.ahead = io.StringIO(rest + self.ahead.read(), newline="")
                    return
                if len(missing) < len(closest[1]):
                    closest = (line, missing, fields)
        line, missing, fields = closest
        if line:
            message = f"the header lacks {', '.join(missing)}; it has {fields}"
            raise self.failure(message, line)
        raise self.failure(
            f"no header in the first {HEADER_LINES} lines names {', '.join(names)}; "
            "see the options header, skip, separator and encoding"
            if lines
            else "the file is empty, and has no header"
        )

    def split(self, text: str) -> Block:
        first = self.lines_read + 1
        if self.ragged:
            self.fit_width(text)
        is_plain = '"' not in text and (self.trim or not self.padded)
        if not self.had_odd_lines:
            columns = self.split_plain(text) if is_plain else self.split_quoted(text)
            if columns and not self.has_empty_row(columns):
                self.lines_read += len(columns[0])
                return self.wanted(columns), range(first, self.lines_read + 1), []
        with self.blamed():
            if is_plain:
                found = None if self.ragged else self.sift(text)
            else:
                found = None if self.had_bad_rows else self.split_multiline(text)
            block = found or self.split_exactly(text)
        line_count = self.lines_read + 1 - first
        self.had_odd_lines = len(block[1]) < line_count
        self.had_bad_rows = bool(block[2])
        return block

    def fit_width(self, text: str) -> None:
        """Rows that are all too long by the same amount are still split at once."""
        found = text.count(self.separator, 0, text.find("\n") + 1) + 1
        self.width = max(found, max(self.positions) + 1)

    def sift(self, text: str) -> Block | None:
        """Of unquoted lines, take the slow way only for those of another length."""
        lines = with_line_feeds(text)[:-1].split("\n")
        counts = map(str.count, lines, repeat(self.separator))
        sound = list(map((self.width - 1).__eq__, counts))
        sound_text = "\n".join(compress(lines, sound)) + "\n"
        columns = any(sound) and self.split_plain(sound_text)
        if not columns or self.has_empty_row(columns):
            return None
        first, bad_rows, at = self.lines_read + 1, [], -1
        for _ in range(len(lines) - len(columns[0])):
            at = sound.index(False, at + 1)
            fields = lines[at].split(self.separator) if lines[at] else []
            if not self.is_empty(fields):
                bad_rows.append(self.miscounted(first + at, fields))
        self.lines_read += len(lines)
        numbers = list(compress(range(first, first + len(lines)), sound))
        return self.wanted(columns), numbers, bad_rows

    def wanted(self, columns: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        found = [columns[position] if columns else () for position in self.positions]
        return [list(map(str.strip, it)) for it in found] if self.trim else found

    def split_plain(self, text: str) -> list[Sequence[str]] | None:
        """Split once; line ends become fields too, which shows each row's length."""
        text, mark = with_line_feeds(text), self.separator
        spread = text.replace("\n", f"{mark}\n{mark}")
        return self.by_column(spread.split(mark), (len(spread) - len(text)) // 2)

    def split_all_quoted(self, text: str) -> list[Sequence[str]] | None:
        """Likewise, if the only quotes are a pair around every field."""
        text, mark = with_line_feeds(text), f'"{self.separator}"'
        rows = text.count("\n")
        if text[0] != '"' or text.count('"') != 2 * self.width * rows:
            return None
        spread = f'{text[1:]}"'.replace('"\n"', f"{mark}\n{mark}")
        return self.by_column(spread.split(mark), rows)

    def by_column(self, fields: list[str], rows: int) -> list[Sequence[str]] | None:
        stride = self.width + 1
        fields.pop()  # What follows the last line end.
        ends = fields[self.width :: stride]
        if len(fields) != rows * stride or ends != ["\n"] * rows:
            return None
        return [fields[index::stride] for index in range(self.width)]

    def split_quoted(self, text: str) -> list[Sequence[str]] | None:
        records = self.records(io.StringIO(text, newline=""))
        is_usual = records.dialect.quotechar == '"' and not records.dialect.escapechar
        if is_usual and (columns := self.split_all_quoted(text)):
            return columns
        try:
            rows = list(records)
        except csv.Error:
            return None
        if len(rows) != records.line_num or set(map(len, rows)) != {self.width}:
            return None
        return list(zip(*rows))

    def split_multiline(self, text: str) -> Block | None:
        """Sound rows, of which some have a line end inside quotes."""
        records = self.records(io.StringIO(text, newline=""))
        last_lines = map(attrgetter("line_num"), repeat(records))
        try:
            rows, ends = zip(*zip(records, last_lines))
        except csv.Error:
            return None
        columns: list[Sequence[str]] = list(zip(*rows))
        if set(map(len, rows)) != {self.width} or self.has_empty_row(columns):
            return None
        first = self.lines_read + 1
        self.lines_read += ends[-1]
        return self.wanted(columns), [first + it for it in (0, *ends[:-1])], []

    def has_empty_row(self, columns: list[Sequence[str]]) -> bool:
        if self.drop_empty != "rows":
            return self.drop_empty == "lines" and self.width == 1 and "" in columns[0]
        if all(map(str.strip, columns[0]) if self.trim else columns[0]):
            return False
        return any(map(self.is_empty, zip(*columns)))

    def is_empty(self, fields: Sequence[str]) -> bool:
        if self.drop_empty != "rows":
            return self.drop_empty == "lines" and not fields
        spaces_count = not self.trim and (len(fields) > 1 or self.width == 1)
        return not any(fields if spaces_count else map(str.strip, fields))

    def split_exactly(self, text: str) -> Block:
        if self.ragged:  # A row's fate must not depend on its block's first line.
            self.width = max(self.positions) + 1
        lines = list(io.StringIO(text, newline=""))
        # A quoted field may run on past the block.
        records = self.records(chain(lines, self.lines()))
        rows, numbers, bad_rows = [], [], []
        while (done := records.line_num) < len(lines):
            line = self.lines_read + done + 1
            try:
                fields = next(records)
            except csv.Error as error:
                if records.line_num > done + 1 or "expected after" not in str(error):
                    unclosed = "a quote opens a field here and never closes it"
                    problem = "it has a NUL" if "NUL" in str(error) else unclosed
                    raise self.failure(problem, line) from None
                fields = lines[done].rstrip("\r\n").split(self.separator)
                message = "text follows the quote that closes a field"
                bad_rows.append(self.misshapen(line, fields, "QUOTE", message))
                continue
            if self.is_empty(fields):
                continue
            if (len(fields) or 1) == self.width or self.ragged:
                rows.append(fields + [""] * (self.width - len(fields)))
                numbers.append(line)
            else:
                bad_rows.append(self.miscounted(line, fields))
        self.lines_read += records.line_num
        return self.wanted(list(zip(*rows))), numbers, bad_rows

    def miscounted(self, line: int, fields: list[str]) -> BadRow:
        message = f"expected {self.width} fields, found {len(fields)}"
        return self.misshapen(line, fields, "FIELD_COUNT", message)

    def misshapen(
        self, line: int, fields: list[str], code: str, message: str
    ) -> BadRow:
        fields = [field.strip() for field in fields] if self.trim else fields
        wanted = [fields[at] if at < len(fields) else "" for at in self.positions]
        bad = BadRow(line, wanted, code, message)
        if extra := fields[self.width :]:
            bad.surplus = f"; left over: {self.separator.join(extra)!r}"
        return bad


PLAIN_PARAMETERS = (str, int, float, bytes, Decimal, date)
STANDARD_SQL_TYPES = {
    "str": "TEXT",
    "sized str": "VARCHAR({})",
    "int": "BIGINT",
    "float": "DOUBLE PRECISION",
    "bool": "BOOLEAN",
    "sized decimal": "DECIMAL({}, {})",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "bytes": "BLOB",
}


class Dialect:
    package = ""  # What is imported.
    requirement = ""  # What is installed.
    sql_types: Mapping[str, str] = STANDARD_SQL_TYPES
    read_types: Mapping[Any, str] = {}  # Our types, by the driver's codes.
    mark = "%s"
    quotes = '""'
    table_options = ""
    ddl_commits = False  # Making or dropping a table ends the transaction.
    batches: Any = None  # A class that finds or updates many rows in one statement.
    undoes_statements = False  # One that fails is undone, and the transaction goes on.
    merges = False  # It has `merge`, which writes by key.
    empty_table = "TRUNCATE TABLE {}"
    savepoint = "SAVEPOINT {}"
    undo_savepoint = "ROLLBACK TO SAVEPOINT {}"
    release_savepoint = ""
    identity_switch = ""  # Lets a table's identity column be written, or not.
    missing_table = ""  # The error's code.
    no_permission: Sequence[str] = ()  # Likewise.

    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def connect(self, database: Any) -> Any:
        raise NotImplementedError

    def located(self, database: Any) -> object:
        return database.database

    def disconnect(self, connection: Any) -> None:
        connection.close()

    def begin(self, connection: Any) -> None:
        """Start a transaction, if none is open and the driver would not."""

    def has_written(self, connection: Any) -> bool:
        """Whether the server knows of uncommitted changes."""
        return False

    def quoted(self, name: str) -> str:
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + name.replace(closing, closing * 2) + closing

    def spellings(self, name: str) -> Iterable[str]:
        """What a table may be called, the name for a new one first."""
        return [name]

    def escaped(self, text: str) -> str:
        """Text for a statement that has parameters."""
        return text.replace("%", "%%") if self.mark == "%s" else text

    def marks(self, count: int, before: int = 0) -> str:
        return ", ".join(self.mark.format(before + at + 1) for at in range(count))

    def parameter(self, value: Any) -> Any:
        return value

    def sql_type(self, kind: ValueType, length: int | None, is_key: bool) -> str | None:
        if hasattr(kind, "scale"):
            return self.sql_types["sized decimal"].format(*decimal_size(kind))
        if kind.name in ("str", "object"):
            if length:
                return self.sql_types["sized str"].format(length)
            return self.sql_types.get("key str" if is_key else "str", "TEXT")
        return self.sql_types.get(kind.name)

    def run_sql(self, connection: Any, text: str, values: Sequence[Any] = ()) -> Any:
        """The cursor of a statement that has run."""
        cursor = connection.cursor()
        cursor.execute(text, *([tuple(values)] if values else []))
        return cursor

    def stream(
        self, connection: Any, text: str, values: Sequence[Any], is_query: bool
    ) -> Any:
        """A cursor that fetches its rows as they are asked for."""
        return self.run_sql(connection, text, values)

    def abandon(self, cursor: Any, disconnects: bool) -> None:
        cursor.close()

    def fetched(self, cursor: Any, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        return columns

    def inspect(self, table: Any) -> None:
        """Note on the table what decides how it is written."""

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        """One column's values as parameters."""
        if name not in table.as_text:
            return values
        kind = table.columns[name]
        return kind.parse_plain(values) or list(map(kind.read, values))

    def insert(self, table: Any, columns: Sequence[Sequence[Any]]) -> None:
        cursor = table.session.connection.cursor()
        cursor.executemany(table.insert_sql(), table.parameters(table.columns, columns))

    def count_each(self, connection: Any, text: str, rows: Sequence[Any]) -> list[int]:
        """Run a statement for each row, and count the rows that each found."""
        counts = []
        for row in rows:
            cursor = self.run_sql(connection, text, row)
            counts.append(
                len(cursor.fetchall()) if cursor.description else cursor.rowcount
            )
        return counts

    def set_aside(self, table: Any, parts: Sequence[str]) -> str:
        """The statement that gives a table another name in its schema."""
        return f"ALTER TABLE {table.sql} RENAME TO {self.quoted(parts[-1])}"

    def error_code(self, error: Exception) -> str:
        return str(getattr(error, "sqlstate", None) or "")

    def error_text(self, error: Exception) -> str:
        return str(error).strip()

    def refused_number(self, error: Exception) -> int:
        """Which of a statement's rows the error seems to name, from 1; or 0."""
        return 0

    def is_missing_table(self, error: Exception) -> bool:
        return self.error_code(error) == self.missing_table

    def is_row_error(self, error: Exception) -> bool:
        """Whether another row might pass."""
        return isinstance(error, (self.driver.IntegrityError, self.driver.DataError))


def plain_parameter(value: Any) -> Any:
    """What has no type of ours, such as a UUID or a JSON array, goes as its text."""
    is_plain = value is None or isinstance(value, PLAIN_PARAMETERS)
    return value if is_plain else raw_text(value)


def decimal_size(decimal: Any) -> tuple[int, int]:
    return decimal.precision, decimal.scale


def chosen_dialect(name: str, among: Mapping[str, type[Dialect]]) -> Dialect:
    """The dialect of a database whose type is known only now."""
    if (kind := among.get(name.lower())) is None:
        raise JobFailure(f"the database type {name!r} is not among {', '.join(among)}")
    try:
        return kind(import_module(kind.package))
    except ImportError:
        remedy = f"pip install '{kind.requirement}'"
        raise JobFailure(f"This job needs {kind.package}: {remedy}") from None


def connection_options(text: str | None) -> dict[str, str]:
    """Options as a JDBC address has them: `a=1&b=2`."""
    options = {}
    for entry in (text or "").lstrip("?").replace(";", "&").split("&"):
        name, equals, value = entry.partition("=")
        # Studio stores "null" in a context variable that has no parameters.
        if entry.strip() not in ("", "null") and not equals:
            raise JobFailure("the connection's options must be like a=1&b=2")
        if equals:
            options[name.strip()] = unquote(value.strip())
    return options


def refuse_options(options: Iterable[str], known: Iterable[str]) -> None:
    """An option that is passed over might be one that protects the connection."""
    for name in options:
        listed = ", ".join(known)
        raise JobFailure(f"unknown connection option {name}; there are {listed}")


# Below this, digits after the 15th are far enough behind the mark to be noise.
EXCEL_NOISE_LIMIT = 1e12
# Calamine gives this day for Excel's 29 February 1900 too.
EXCEL_DOUBTFUL_DAY = date(1900, 2, 28)


def shown_cell(cell: Any) -> str:
    """As Excel shows it with no format, or in ISO's way."""
    if type(cell) is float:
        text = f"{cell + 0:.15g}"
        is_long = abs(cell) >= EXCEL_NOISE_LIMIT and float(text) != cell
        return format(Decimal(repr(cell) if is_long else text).normalize(), "f")
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours:02}{str(rest)[1:]}"
    return cell.value if isinstance(cell, python_calamine.CellError) else raw_text(cell)


def sure_number(cell: float) -> str:
    text = shown_cell(cell)
    if abs(cell) >= EXCEL_TOO_LONG or float(text) != float(f"{cell:.15g}"):
        raise BadValue(
            f"the number {text} has more than the 15 digits that Excel keeps; "
            "store it as text, or read it as a float"
        )
    return text


def untyped_cell(cell: Any) -> Any:
    if isinstance(cell, python_calamine.CellError):
        raise BadValue(f"the cell holds the error {cell.value}")
    if isinstance(cell, UnreadableCell):
        raise BadValue(cell.reason)
    if cell == EXCEL_DOUBTFUL_DAY:
        raise BadValue(f"{cell} may be Excel's 29 February 1900, which never was")
    if type(cell) is float and cell.is_integer() and abs(cell) < EXCEL_TOO_LONG:
        return int(cell)
    if isinstance(cell, date) or type(cell) in (int, float, bool):
        return cell
    return shown_cell(cell) or None


def serial_moment(serial: float, system: str | None) -> datetime:
    if not system:
        remedy = 'format the cell as one, or say serial_dates="1900"'
        raise BadValue(f"{shown_cell(serial)} is a number, not a date; {remedy}")
    start, first = (
        (datetime(1904, 1, 1), 0) if system == "1904" else (datetime(1899, 12, 30), 61)
    )
    if not first <= serial < (datetime.max - start).days + 1:
        raise BadValue(f"{shown_cell(serial)} is not the number of a date")
    return start + timedelta(milliseconds=round(serial * 86_400_000))


class ExcelParser(CellParser):
    serial_dates: str | None = None
    rounds = False
    blank_errors = False
    date_text: Any = None  # What writes a date for a `str` column.

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        self.as_text = False
        if self.kind.name == "dynamic":
            return cells, {}
        found = set(map(type, cells))
        if found == {str} and self.kind.name != "object":
            return ColumnParser.parse_column(self, cells)
        has_gaps = str in found and self.kind.optional and len(found) == 2
        filled = [it for it in cells if it != ""] if has_gaps else cells
        values = self.all_alike(filled, set(map(type, filled)) if has_gaps else found)
        if values is None:
            return self.parse_cells(cells)
        if has_gaps:
            pending = iter(values)
            values = [None if it == "" else next(pending) for it in cells]
        return values, {}

    def all_alike(self, cells: Sequence[Any], found: set[type]) -> Sequence[Any] | None:
        """The values, or None if a cell needs a closer look."""
        name = self.kind.name
        if (name, found) in (("bool", {bool}), ("datetime", {datetime})):
            return cells
        if name == "date" and found == {date} and min(cells) > EXCEL_DOUBTFUL_DAY:
            return cells
        if not found <= {float, int} or not cells:
            return None
        if name == "float":
            return list(map(float, cells)) if self.fits(cells) else None
        if not sum(map(abs, cells)) < EXCEL_NOISE_LIMIT * len(cells):
            return None
        largest = max(map(abs, cells))
        if name in ("int", "str") and largest < EXCEL_TOO_LONG:
            whole = list(map(int, cells))
            if whole == list(cells):
                return whole if name == "int" else list(map(str, whole))
        elif name.startswith("decimal") and largest < EXCEL_NOISE_LIMIT:
            return self.kind.parse_plain(list(map("%.15g".__mod__, cells)))
        return None

    def read_one(self, cell: Any) -> Any:
        if self.blank_errors and isinstance(cell, python_calamine.CellError):
            cell = ""
        kind, value = self.kind, untyped_cell(cell)
        if self.date_text and kind.name == "str" and isinstance(value, date):
            return self.date_text(value)
        if kind.name == "object":
            return value
        if type(value) not in (int, float):
            if value is None:
                return kind.read("")
            return read_cell(kind, value, self.respell)
        if kind.name in ("date", "datetime"):
            return self.number_as_date(value)
        if kind.name == "float":
            return kind.fit(value)
        text = sure_number(float(value))
        scale = 0 if kind.name == "int" else getattr(kind, "scale", None)
        if self.rounds and scale is not None:
            text = f"{round_half_up(Decimal(text), scale):f}"
        return kind.read(text)

    def number_as_date(self, number: float) -> Any:
        """Its digits may spell a date, as 20240131 does."""
        if not self.serial_dates:
            with suppress(BadValue):
                return self.kind.read(shown_cell(number))
        return read_cell(self.kind, serial_moment(number, self.serial_dates))


BLOCK_CHARACTERS = 32_768  # The values of a larger one outgrow the CPU's cache.


def block_size(width: int) -> int:
    """Each column has a cost in each block, which wide rows need more text to repay."""
    return BLOCK_CHARACTERS * min(1 + width // 16, 32)


class DelimitedReader(TableReader):
    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        as_text: Collection[str] = (),
        numbers: Any = None,
        cutter: type[DelimitedFile] = DelimitedFile,
        **dialect: Any,
    ) -> None:
        self.origin = file
        self.file = cutter(flow, component, file, list(columns), **dialect)
        super().__init__(flow, component, columns, as_text, numbers)

    def blocks(self) -> Iterator[Block]:
        while text := self.file.next_block(block_size(len(self.columns))):
            yield self.file.split(text)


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


# JDBC's names for what libpq has. Other options go to libpq as they are.
POSTGRESQL_OPTIONS = {
    "ApplicationName": "application_name",
    "connectTimeout": "connect_timeout",
    "loginTimeout": "connect_timeout",
}
# These tune Java's driver, and mean nothing here.
POSTGRESQL_IGNORED = (
    "defaultRowFetchSize",
    "reWriteBatchedInserts",
    "stringtype",
    "tcpKeepAlive",
    *("prepareThreshold", "preparedStatementCacheQueries", "binaryTransfer"),
    *("assumeMinServerVersion", "charSet", "loggerLevel", "logUnclosedConnections"),
)
POSTGRESQL_TYPES = {
    **dict.fromkeys((20, 21, 23), "int"),
    **dict.fromkeys((700, 701), "float"),
    **dict.fromkeys((1114, 1184), "datetime"),
    **dict.fromkeys((25, 114, 1042, 1043, 3802), "str"),
    16: "bool",
    17: "bytes",
    1082: "date",
    1700: "decimal",
}
TEXT_TYPE = 25
TIMESTAMP_WITH_ZONE = 1184
COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
CURSOR_NUMBERS = count(1)


class PostgreSQL(Dialect):
    package = "psycopg"
    requirement = "psycopg[binary]>=3.3"
    sql_types = STANDARD_SQL_TYPES | {"decimal": "NUMERIC", "bytes": "BYTEA"}
    read_types = POSTGRESQL_TYPES
    batches = PostgreSQLBatches
    release_savepoint = "RELEASE SAVEPOINT {}"
    missing_table = "42P01"
    no_permission = ("42501",)

    def connect(self, database: Any) -> Any:
        options = {
            POSTGRESQL_OPTIONS.get(name, name): value
            for name, value in connection_options(database.options).items()
            if name not in POSTGRESQL_IGNORED
        }
        checks = not options.pop("sslfactory", "").endswith(".NonValidatingFactory")
        if options.pop("ssl", "").lower() == "true":
            options.setdefault("sslmode", "verify-full" if checks else "require")
        schema = options.pop("currentSchema", None)
        connection = self.driver.connect(
            host=database.host,
            port=database.port,
            dbname=database.database,
            user=database.user,
            password=database.password,
            **{"connect_timeout": "30", "client_encoding": "utf8", **options},
        )
        # As text, so that no number in a document passes through a float.
        text_loader = connection.adapters.get_loader(TEXT_TYPE, 0)
        for kind in ("json", "jsonb", "interval"):
            connection.adapters.register_loader(kind, text_loader)
        if schema := database.schema or schema:
            connection.execute("SELECT set_config('search_path', %s, false)", [schema])
            connection.commit()
        return connection

    def has_written(self, connection: Any) -> bool:
        if connection.info.transaction_status.name != "INTRANS":
            return False
        found = connection.execute("SELECT txid_current_if_assigned()").fetchone()
        return found[0] is not None

    def spellings(self, name: str) -> Iterable[str]:
        return dict.fromkeys([name, name.lower()])

    def stream(
        self, connection: Any, text: str, values: Sequence[Any], is_query: bool
    ) -> Any:
        name = f"tjc_rows_{next(CURSOR_NUMBERS)}" if is_query else ""
        cursor = connection.cursor(name)
        cursor.execute(text, values or None)
        return cursor

    def fetched(self, cursor: Any, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        for at, column in enumerate(cursor.description):
            if column.type_code == TIMESTAMP_WITH_ZONE:
                columns[at] = self.clock_times(cursor.connection, columns[at])
        return columns

    def clock_times(self, connection: Any, moments: Sequence[Any]) -> Sequence[Any]:
        """A moment with a zone is read as the session's clock shows it, as it is written."""
        info = connection.info
        if not moments or str(info.timezone) == info.parameter_status("TimeZone"):
            return [it and it.replace(tzinfo=None) for it in moments]
        # psycopg gives UTC for a zone that Python lacks, such as `UTC-5`.
        query = "SELECT %s::timestamptz[]::timestamp[]"
        return list(connection.execute(query, [list(moments)]).fetchone()[0])

    def inspect(self, table: Any) -> None:
        """COPY would pass over rules, views and row security."""
        (table.copies,) = table.session.connection.execute(
            "SELECT relkind IN ('r', 'p') AND NOT relrowsecurity AND NOT relhasrules "
            "FROM pg_class WHERE oid = %s::regclass",
            [table.sql],
        ).fetchone()
        table.streams = table.copies = table.copies and not table.expressions
        whole = table.session.connection.execute(
            "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass "
            "AND atttypid IN (20, 21, 23)",
            [table.sql],
        )
        table.whole = {name for (name,) in whole}

    def insert(self, table: Any, columns: Sequence[Sequence[Any]]) -> None:
        if table.copies:
            with ExitStack() as stack:
                lines = self.copy_lines(table, columns)
                self.send(table, self.open_stream(table, stack), lines)
        else:
            super().insert(table, columns)

    def open_stream(self, table: Any, stack: ExitStack) -> Any:
        statement = f"COPY {table.sql} ({table.listed(table.columns)}) FROM STDIN"
        return stack.enter_context(table.session.connection.cursor().copy(statement))

    def copy_lines(self, table: Any, columns: Sequence[Sequence[Any]]) -> bytes:
        fields = [
            copy_fields(kind, values, name in table.as_text)
            for (name, kind), values in zip(table.columns.items(), columns)
        ]
        for at, (name, kind) in enumerate(table.columns.items()):
            if kind.name != "int" and kind.numeric and table.names[name] in table.whole:
                fields[at] = list(map(without_zero_fraction, fields[at]))
        return ("\n".join(map("\t".join, zip(*fields))) + "\n").encode()

    def send(self, table: Any, stream: Any, lines: bytes) -> None:
        stream.write(lines)
        # Or libpq would gather in memory all that a slow server has not yet taken.
        link = table.session.connection.pgconn
        while link.flush():
            if select.select([link.socket], [link.socket], [])[0]:
                link.consume_input()

    def count_each(self, connection: Any, text: str, rows: Sequence[Any]) -> list[int]:
        cursor = connection.cursor()
        cursor.executemany(text, rows, returning=True)  # Pipelined.
        counts = [cursor.rowcount]
        while cursor.nextset():
            counts.append(cursor.rowcount)
        return counts

    def refused_number(self, error: Any) -> int:
        found = re.search(r"(?m)^COPY .*?, \w+ (\d+)", error.diag.context or "")
        return int(found[1]) if found else 0

    def is_row_error(self, error: Exception) -> bool:
        """Also what a trigger raises, and a value too large for an index."""
        return super().is_row_error(error) or self.error_code(error) in (
            "P0001",
            "54000",
            "44000",
        )

    def error_text(self, error: Exception) -> str:
        return " ".join(
            it for it in map(str.strip, str(error).splitlines()) if it != "^"
        )


def copy_fields(kind: ValueType, values: Sequence[Any], is_text: bool) -> Sequence[str]:
    if kind.name == "str":
        joined = "".join(filter(None, values))
        if any(special in joined for special in "\\\t\n\r"):
            values = [it and it.translate(COPY_ESCAPES) for it in values]
        return (
            [r"\N" if it is None else it for it in values] if kind.optional else values
        )
    if is_text or kind.numeric:
        texts = values if is_text else kind.texts(values)
        return [it or r"\N" for it in texts] if kind.optional else texts
    if kind.name in ("date", "datetime", "bool"):
        return [r"\N" if it is None else str(it).lower() for it in values]
    return list(map(copy_field, values))


def without_zero_fraction(field: str) -> str:
    """COPY takes no 5.00 for an integer."""
    is_whole = field != r"\N" and (number := Decimal(field)) == int(number)
    return str(int(number)) if is_whole else field


def copy_field(value: Any) -> str:
    if isinstance(value, bytes):
        return rf"\\x{value.hex()}"
    return r"\N" if value is None else raw_text(value).translate(COPY_ESCAPES)


SQLITE_PRAGMAS = (
    "busy_timeout",
    "cache_size",
    "foreign_keys",
    "journal_mode",
    "synchronous",
)
SQLITE_WAIT_SECONDS = 30
SQLITE_ONE_WRITER = (
    "SQLite has one writer at a time: commit first, or use one connection "
    "that a trigger starts for both"
)
# By open connection: its file, and the thread that last began to write through it.
SQLITE_CONNECTIONS: dict[Any, tuple[object, object]] = {}


class SQLite(Dialect):
    package = "sqlite3"
    sql_types = STANDARD_SQL_TYPES | {"int": "INTEGER", "decimal": "DECIMAL"}
    mark = "?"
    empty_table = "DELETE FROM {}"
    release_savepoint = "RELEASE SAVEPOINT {}"

    def connect(self, database: Any) -> Any:
        path, options = database.database, connection_options(database.options)
        refuse_options(options.keys() - SQLITE_PRAGMAS, SQLITE_PRAGMAS)
        if not path:
            raise BadValue("`database` must name a file")
        if path != ":memory:":
            path = os.path.abspath(path)
            os.makedirs(os.path.dirname(path), exist_ok=True)
        connection = self.driver.connect(
            path,
            timeout=SQLITE_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        for name, value in options.items():
            connection.execute(f"PRAGMA {name} = {self.quoted(value)}")
        SQLITE_CONNECTIONS[connection] = self.located(database), None
        return connection

    def located(self, database: Any) -> object:
        path = database.database or ""
        return database if path == ":memory:" else os.path.realpath(path)

    def disconnect(self, connection: Any) -> None:
        # Closing alone keeps the lock for as long as a traceback holds a cursor.
        del SQLITE_CONNECTIONS[connection]
        with closing(connection):
            connection.rollback()

    def begin(self, connection: Any) -> None:
        if connection.in_transaction:
            return
        mine = SQLITE_CONNECTIONS[connection][0], threading.current_thread()
        for other, use in list(SQLITE_CONNECTIONS.items()):
            if use == mine and other.in_transaction:  # Waiting would not help.
                problem = "the job has uncommitted writes on another connection"
                raise BadValue(f"{problem}; {SQLITE_ONE_WRITER}")
        SQLITE_CONNECTIONS[connection] = mine
        # Taking the lock later would fail at once, where this waits its turn.
        connection.execute("BEGIN IMMEDIATE")

    def sql_type(self, kind: ValueType, length: int | None, is_key: bool) -> str | None:
        if is_key and kind.name == "int" and kind.optional:
            return "BIGINT"  # An INTEGER key would turn None into the next free number.
        return super().sql_type(kind, length, is_key)

    def parameter(self, value: Any) -> Any:
        if isinstance(value, Decimal):  # As text, it would be larger than any number.
            if value == int(value) and -(2**63) <= value < 2**63:
                return int(value)
            return float(value) if fits_a_float(value) else format(value, "f")
        if isinstance(value, datetime):
            return value.isoformat(" ")
        return value.isoformat() if isinstance(value, date) else plain_parameter(value)

    def inspect(self, table: Any) -> None:
        table.textual = {
            column
            for _, column, kind, *_ in self.pragma_rows(table, "table_info")
            if re.search("CHAR|CLOB|TEXT", kind.upper())
        }

    def pragma_rows(self, table: Any, pragma: str) -> Any:
        *schema, name = map(self.quoted, table.parts)
        asked = ".".join([*schema, f"{pragma}({name})"])
        return table.session.execute(f"PRAGMA {asked}").fetchall()

    def stored(self, table: Any, name: str, values: Sequence[Any]) -> Sequence[Any]:
        kind, is_text = table.columns[name], name in table.as_text
        is_decimal = kind.name.startswith("decimal")
        # Turned into text by SQLite, either would keep only 15 digits.
        if (is_decimal or kind.name == "float") and table.names[name] in table.textual:
            return [it or None for it in (values if is_text else kind.texts(values))]
        if kind.name == "object":
            is_textual = table.names[name] in table.textual
            return [self.untyped(name, it, is_textual) for it in values]
        if is_text and kind.name == "date":
            return [it or None for it in values] if kind.optional else values
        is_short = is_decimal and getattr(kind, "precision", 38) <= SURE_DIGITS
        if is_short or kind.name in ("int", "float"):
            convert = int if kind.name == "int" else float
            if kind.optional:
                return [None if it in ("", None) else convert(it) for it in values]
            return list(map(convert, values))
        if kind.name in ("str", "bool", "bytes"):
            return values
        return [self.exact(name, it) for it in super().stored(table, name, values)]

    def untyped(self, name: str, value: Any, is_textual: bool) -> Any:
        if is_textual and type(value) in (int, float, Decimal):
            return raw_text(value)
        is_long = isinstance(value, int) and abs(value) >= 2**63
        return self.exact(name, Decimal(value) if is_long else value)

    def exact(self, name: str, value: Any) -> Any:
        stored = self.parameter(value)
        if isinstance(value, Decimal) and isinstance(stored, str):
            limit = f"SQLite keeps {SURE_DIGITS} digits of a number"
            raise BadValue(
                f"{name}: {limit}, and {stored} has more; make its column TEXT"
            )
        return stored

    def error_code(self, error: Exception) -> str:
        return "23000" if isinstance(error, self.driver.IntegrityError) else "22000"

    def error_text(self, error: Exception) -> str:
        if str(error) != "database is locked":
            return str(error)
        longer = 'to wait longer, say options="busy_timeout=600000"'
        return f"{error}; {SQLITE_ONE_WRITER}; {longer}"

    def is_missing_table(self, error: Exception) -> bool:
        return str(error).startswith("no such table")


def fits_a_float(value: Decimal) -> bool:
    return len(format(value, "f").replace(".", "").strip("-0")) <= SURE_DIGITS


READING_SQL = r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*(?:select|with|values|table)\b"
SETTING_SQL = r"(?i)\s*(?:set|show|use|pragma|describe)\b"
CHANGING_SQL = r"(?i);\s*\S|\b(?:into|delete\s+from|update\s+\S+.*\sset)\b"


class Pasted(str):
    """Text that becomes part of a statement."""


class Sql:
    """Each `{}` in the text is bound to a value; a list's, to each of its items."""

    def __init__(self, text: str, *values: Any) -> None:
        self.text, self.values = text, values

    def spelt(self, dialect: Dialect) -> tuple[str, list[Any]]:
        """The text and parameters for a driver."""
        marks: list[str] = []
        bound: list[Any] = []
        binds = any(it != [] and not isinstance(it, Pasted) for it in self.values)
        for value in self.values:
            if isinstance(value, Pasted):
                marks.append(dialect.escaped(value) if binds else value)
                continue
            items = value if isinstance(value, list) else [value]
            if not items:
                raise BadValue("SQL has no empty list; test its length first")
            marks.append(dialect.marks(len(items), len(bound)))
            bound += map(dialect.parameter, items)
        text = dialect.escaped(self.text) if binds else self.text
        return text.format(*marks), bound


@contextmanager
def secrets_withheld(run: JobRun, text: str, values: list[Any]) -> Iterator[None]:
    """A database quotes a statement cut short or escaped, where masking finds no secret."""
    try:
        yield
    except Exception as error:
        sent = "\n".join(map(str, [text, *values]))
        if run.masked(sent) != sent:
            used = [it for it in run.secrets if it in sent]
            error.args = tuple(
                without_parts(it, used) if isinstance(it, str) else it
                for it in error.args
            )
        raise


def without_parts(message: str, secrets: list[str]) -> str:
    """Masks any four characters in a row that a secret has too."""
    letters = list(message)
    for at in range(len(message) - 3):
        if any(message[at : at + 4] in it for it in secrets):
            letters[at : at + 4] = "\0" * 4
    return re.sub("\0+", "****", "".join(letters))


def only_reads(text: str) -> bool:
    """Whether it is surely one query. A function that it calls may still write."""
    return bool(re.match(READING_SQL, text)) and not may_change(text)


def may_change(text: str) -> bool:
    is_harmless = re.match(READING_SQL, text) or re.match(SETTING_SQL, text)
    bare = re.sub(r"'[^']*'|\s+", " ", text)
    return not is_harmless or bool(re.search(CHANGING_SQL, bare))


# A row's line is its number, plus this for each sheet before its own.
SHEET_STRIDE = 2 * SHEET_ROWS
NumberedRows = Iterator[tuple[int, list["Any"]]]


class ExcelReader(TableReader):
    parser = ExcelParser

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        numbers: Any = None,
        sheet: object = None,
        sheet_pattern: str | None = None,
        all_sheets: bool = False,
        sheet_column: str | None = None,
        header: bool = True,
        skip: int = 0,
        footer: int = 0,
        limit: int | None = None,
        first_column: object = None,
        last_column: object = None,
        stop_at_empty_row: bool = False,
        keep_empty: bool = False,
        join_sheets: bool = False,
        trim: bool = False,
        serial_dates: str | None = None,
        round_numbers: bool = False,
        blank_errors: bool = False,
        date_text: Any = None,
    ) -> None:
        super().__init__(flow, component, columns, numbers=numbers)
        self.file = ExcelFile(flow, component, file)
        self.is_search = all_sheets or sheet_pattern is not None
        with self.file.blamed():
            self.sheets = self.file.choose(sheet, ".*" if all_sheets else sheet_pattern)
            self.left = 0 if first_column is None else column_index(first_column)
            self.right = None if last_column is None else column_index(last_column) + 1
            if self.right is not None and self.right <= self.left:
                raise BadValue("last_column is before first_column")
        self.has_first_column = first_column is not None
        self.sheet_column, self.header, self.trim = sheet_column, header, trim
        self.skip, self.footer = max(skip, 0), footer
        self.remaining = limit if limit is None else max(limit, 0)
        self.stop_at_empty_row, self.join_sheets = stop_at_empty_row, join_sheets
        self.keep_empty = keep_empty and not stop_at_empty_row
        self.serial_dates, self.round_numbers = serial_dates, round_numbers
        self.blank_errors, self.date_text = blank_errors, date_text
        self.rest = next((it for it in columns if is_dynamic(columns[it])), None)
        self.names = [it for it in columns if it not in (sheet_column, self.rest)]
        # For each sheet so far, where its named columns are, counted from `left`.
        self.layouts: list[dict[str, int]] = []

    def parsers(self, names: Sequence[str]) -> dict[str, ColumnParser]:
        parsers: dict[str, Any] = super().parsers(names)
        for parser in parsers.values():
            parser.serial_dates, parser.rounds = self.serial_dates, self.round_numbers
            parser.blank_errors, parser.date_text = self.blank_errors, self.date_text
        return parsers

    def place(self, line: int, column: str = "") -> str:
        return f"{self.file.name}, {self.place_in_book(line, column)}"

    def place_in_book(self, line: int, column: str) -> str:
        at, row = divmod(line, SHEET_STRIDE)
        position = self.layouts[at].get(column)
        if position is None:
            return f"sheet {self.sheets[at]!r}, row {row}"
        return f"sheet {self.sheets[at]!r}, cell {self.letters(position)}{row}"

    def letters(self, position: int) -> str:
        return column_letters(self.left + position)

    def reject(self, bad: BadRow) -> tuple[Any, ...]:
        texts = [it if isinstance(it, dict) else shown_cell(it) for it in bad.fields]
        message = f"{bad.message} ({self.place_in_book(bad.line, bad.column)})"
        return (*texts, bad.code, message, bad.line % SHEET_STRIDE)

    def blocks(self) -> Iterator[Block]:
        for at, sheet in enumerate(self.sheets):
            if self.remaining == 0:
                return
            self.layouts.append({})
            with self.file.blamed(sheet):
                rows = islice(self.table_rows(sheet), self.remaining)
            while batch := list(islice(rows, BATCH_ROWS)):
                if self.remaining:
                    self.remaining -= len(batch)
                yield self.block(batch, at)

    def table_rows(self, sheet: str) -> NumberedRows:
        """Find the sheet's columns, and give the filled rows under them."""
        cells, first_used, width = self.file.sheet_rows(sheet)
        if not width and (self.is_search or not self.header):
            return iter(())
        width = max(0, min(width, self.right or width) - self.left)
        if self.left or self.right:
            cells = (row[self.left : self.right] for row in cells)
        empty = [""] * width
        numbered = enumerate(map(stripped_cells, cells) if self.trim else cells, 1)
        rows: NumberedRows = islice(numbered, self.skip, None)
        if not self.keep_empty:
            rows = (it for it in rows if it[1] != empty)
        if self.join_sheets:
            self.skip = 0
        if self.header:
            self.lay_out(*self.header_of(rows))
        elif first_used and not self.has_first_column:
            remedy = f'say first_column="{column_letters(first_used)}", or "A"'
            raise BadValue(f"column A is empty, so positions are in doubt; {remedy}")
        else:
            titles = list(map(self.letters, range(width)))
            self.lay_out(titles, range(len(self.names)))
        if self.stop_at_empty_row:
            rows = until_empty_row(rows)
        has_footer = self.footer > 0 and (
            sheet == self.sheets[-1] or not self.join_sheets
        )
        return without_footer_rows(rows, self.footer) if has_footer else rows

    def header_of(self, rows: NumberedRows) -> tuple[list[str], list[int]]:
        top = (
            (number, [shown_cell(it).strip() for it in row])
            for number, row in islice(rows, HEADER_LINES)
        )
        try:
            return find_sheet_header(top, self.names)
        except BadValue as error:
            hint = f"see the options header, skip and sheet ({self.file.worksheets()})"
            raise BadValue(f"{error}; {hint}") from None

    def lay_out(self, titles: list[str], positions: Sequence[int]) -> None:
        layout = self.layouts[-1] = dict(zip(self.names, positions))
        others = [at for at in range(len(titles)) if at not in positions]
        self.undeclared: list[str] = []
        # Columns that must be empty, as their values would be lost or misplaced.
        self.unwanted = [] if self.header or self.right else others
        if self.rest:
            self.unwanted = [at for at in others if not titles[at]]
            for at in filter(titles.__getitem__, others):
                if layout.setdefault(titles[at], at) != at:
                    raise BadValue(f"the header has {titles[at]} twice")
                self.undeclared.append(titles[at])
                self.flow.dynamic_types[titles[at]] = ObjectType(optional=True)

    def block(self, batch: list[tuple[int, list[Any]]], sheet: int) -> Block:
        numbers, rows = zip(*batch)
        lines = [sheet * SHEET_STRIDE + it for it in numbers] if sheet else numbers
        cells, blank = list(zip(*rows)), ("",) * len(rows)
        named: dict[Any, Sequence[Any]] = {
            name: cells[at] if at < len(cells) else blank
            for name, at in self.layouts[sheet].items()
        }
        faults: dict[int, tuple[str, str, str]] = {}
        for position in self.unwanted:
            if cells[position] != blank:
                faults.update(self.stray_cells(cells[position], position))
        if self.rest:
            values = [untyped_cells(named[it], it, faults) for it in self.undeclared]
            named[self.rest] = dynamic_column(self.undeclared, values, len(rows))
        named[self.sheet_column] = [self.sheets[sheet]] * len(rows)
        fields = [named[name] for name in self.columns]
        if not faults:
            return fields, lines, []
        bad = [
            BadRow(lines[at], [it[at] for it in fields], *faults[at]) for at in faults
        ]
        kept = [at for at in range(len(rows)) if at not in faults]
        fields = [[column[at] for at in kept] for column in fields]
        return fields, [lines[at] for at in kept], bad

    def stray_cells(
        self, cells: Sequence[Any], position: int
    ) -> Iterator[tuple[int, tuple[str, str, str]]]:
        why = "has no name in the header" if self.header else "is beyond the schema"
        for at, cell in enumerate(cells):
            if cell != "":
                message = f"{shown_cell(cell)!r} is in column {self.letters(position)}"
                message += f", which {why}; see the options skip and last_column"
                yield at, ("FIELD_COUNT", message, "")


def untyped_cells(
    cells: Sequence[Any], name: str, faults: dict[int, tuple[str, str, str]]
) -> list[Any]:
    values = []
    for at, cell in enumerate(cells):
        try:
            values.append(untyped_cell(cell))
        except BadValue as error:
            values.append(shown_cell(cell))
            faults.setdefault(at, ("BAD_VALUE", f"{name}: {error}", name))
    return values


def until_empty_row(rows: NumberedRows) -> NumberedRows:
    previous = 0
    for number, row in rows:
        if previous and number > previous + 1:
            return
        previous = number
        yield number, row


def without_footer_rows(rows: NumberedRows, height: int) -> NumberedRows:
    """The footer ends at the last filled row, and counts the empty rows in it."""
    held: deque[tuple[int, list[Any]]] = deque()
    for row in rows:
        held.append(row)
        while held[0][0] + height <= row[0]:
            yield held.popleft()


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


class StoredValueParser(CellParser):
    """A date held as ISO text is that date, whatever pattern its column is written in."""

    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        kind = self.kind
        admitted = {str, type(None)} if kind.optional else {str}
        if hasattr(kind, "pattern") and admitted.issuperset(map(type, cells)):
            iso = (DateType if kind.name == "date" else DatetimeType)(kind.optional)
            texts = [it or "" for it in cells]
            if values := ColumnParser(iso, False, None, 0).parse_at_once(texts):
                return values, {}
        return super().parse_column(cells)

    def all_texts(self, found: type, cells: Sequence[Any]) -> Sequence[str] | None:
        return (
            None if hasattr(self.kind, "pattern") else super().all_texts(found, cells)
        )

    def read_one(self, cell: Any) -> Any:
        if hasattr(self.kind, "pattern") and isinstance(cell, str):
            if cell not in self.known and len(self.known) < self.capacity:
                self.known[cell] = self.read_moment(cell)
            return self.known.get(cell) or self.read_moment(cell)
        scale = getattr(self.kind, "scale", None)
        if scale is not None and isinstance(cell, float):
            # SQLite adds decimals as floats: 0.1 a thousand times is 99.9999999999986.
            noise = min(max(abs(cell), 1) * 1e-10, 10.0 ** -(scale + 3))
            if abs(cell - round(cell, scale)) <= noise:
                cell = round(cell, scale) + 0.0
        return super().read_one(cell)

    def read_moment(self, text: str) -> Any:
        if not re.match(r"\d{4}-\d\d-\d\d", text):
            return self.kind.read(text)
        parse = parse_any_date if self.kind.name == "date" else parse_any_datetime
        return parse(text)


class DatabaseReader(CellReader):
    """Streams a query's rows. With `at_once` they wait on disk, and free the connection."""

    parser = StoredValueParser
    origin = "the query's result"

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        connection: Database | str,
        query: Sql,
        at_once: bool = False,
        trim: bool = False,
        coerce: Any = None,
    ) -> None:
        super().__init__(flow, component, columns)
        self.query, self.trim, self.spool = query, trim, Spool(flow)
        self.coerce = coerce
        self.cursor: Any = None
        self.fetched_rows, self.is_fetched = 0, False
        if at_once and lasting_session(flow.run, connection):
            with FlowScope(flow.run) as briefly:
                self.join(briefly, connection)
                self.fetch_ahead()
        else:
            self.join(flow, connection)
            if at_once:
                self.fetch_ahead()
                if not self.session.has_changes():  # Let go of the tables it read.
                    self.session.commit()

    def join(self, flow: FlowScope, connection: Database | str) -> None:
        self.session = flow_session(flow, connection)
        self.session.readers.append(self)
        flow.cleanup.callback(self.abandon)

    def place(self, line: int, column: str = "") -> str:
        return f"{self.origin}, row {line}"

    def blocks(self) -> Iterator[Block]:
        return map(self.as_block, self.fetched_batches())

    def fetched_batches(self) -> Iterator[list[Sequence[Any]]]:
        while not self.is_fetched:
            if batch := self.fetch():
                yield batch
        yield from self.spool.taken()

    def fetch_ahead(self) -> None:
        while not self.is_fetched:
            if batch := self.fetch():
                self.spool.put(batch)
            self.flow.run.check_stop()

    def fetch(self) -> list[Sequence[Any]]:
        """The next rows, by column; none at the end."""
        session = self.session
        with session.blamed(f"the query on {session.database} failed", self.component):
            if self.cursor is None:
                self.start()
            batch, is_last = self.next_batch()
            if is_last:
                self.cursor.close()
                self.is_fetched = True
                session.readers.remove(self)
        return batch

    def next_batch(self) -> tuple[list[Sequence[Any]], bool]:
        rows, dialect = self.cursor.fetchmany(BATCH_ROWS), self.session.dialect
        columns = dialect.fetched(self.cursor, list(zip(*rows))) if rows else []
        return columns, len(rows) < BATCH_ROWS

    def start(self) -> None:
        session = self.session
        text, values = self.query.spelt(session.dialect)
        self.flow.run.globalMap[f"{self.component}_QUERY"] = self.flow.run.masked(text)
        session.connect()
        session.readers.remove(self)
        try:
            session.make_way(for_reading=True)
            if may_change(text):
                session.start_writing()
            elif session.is_dirty:
                session.set_savepoints()
        finally:
            session.readers.append(self)
        with secrets_withheld(self.flow.run, text, values):
            self.cursor = session.dialect.stream(
                session.connection, text, values, only_reads(text)
            )
        self.check_columns([it[0] for it in self.cursor.description or ()])

    def check_columns(self, names: list[str]) -> None:
        if len(names) != len(self.columns) and not (names and self.coerce):
            self.refuse_columns(names)

    def refuse_columns(self, names: list[str]) -> None:
        found = f"{len(names)} columns ({', '.join(names)})" if names else "no rows"
        message = f"the query gives {found}, and the schema has {len(self.columns)}"
        raise JobFailure(message, self.component)

    def as_block(self, columns: list[Sequence[Any]]) -> Block:
        first = self.fetched_rows + 1
        self.fetched_rows += len(columns[0])
        return self.fitted(columns), range(first, self.fetched_rows + 1), []

    def fitted(self, columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
        if self.coerce:
            kinds = list(self.columns.values())
            columns = self.coerce(self.session.dialect, kinds, columns)
        if self.trim:
            columns = [
                [it.strip() if isinstance(it, str) else it for it in cells]
                for cells in columns
            ]
        return columns

    def abandon(self) -> None:
        session = self.session
        if self in session.readers:
            session.readers.remove(self)
            if self.cursor is not None:
                with suppress(session.dialect.driver.Error):
                    session.dialect.abandon(self.cursor, not session.loans)


WRITE_OUTCOMES = ("INSERTED", "UPDATED", "DELETED", "REJECTED")


class DatabaseWriter(TableWriter):
    """Inserts rows in bulk. A batch that is refused is cut up until the culprits show."""

    only_inserts = True  # Then no batch needs the answer to the one before.
    stride = sys.maxsize  # Rows to send at once; it falls where many are refused.
    action = "insert"
    seeks_duplicates = False  # It pays only while rows are being refused.

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        columns: dict[str, ValueType],
        connection: Database | str,
        table: str,
        table_action: str = "none",
        rejects: bool = False,
        holds_accepted: bool = False,
        ordered_by: Callable[[Any], None] | None = None,
        identity_insert: bool = False,
        **layout: Any,
    ) -> None:
        super().__init__(flow, component, columns)
        self.session = session = flow_session(flow, connection)
        self.doing, self.rejects = f"cannot write the table {table}", rejects
        self.identity_insert = identity_insert
        self.refused = Spool(flow)
        self.accepted = Spool(flow) if holds_accepted else None
        self.counts: Counter[str] = Counter()
        self.stream: Any = None
        self.stream_end = ExitStack()
        self.table = self.described(table, layout)
        self.report()
        self.is_repeat = is_written_already(flow, session)
        flow.finishers.append(self.finish)
        flow.cleanup.callback(self.leave)
        if not self.is_repeat:
            with session.blamed(self.doing, component):
                self.table.prepare(table_action, self)
                session.writers.append(self)
                self.allow_identity("ON")
                if ordered_by:
                    ordered_by(self)
            if not self.table.can_undo:
                message = f"{table} has no transactions, so a failure cannot be undone"
                flow.run.log("warn", message, component)

    def allow_identity(self, state: str) -> None:
        statement = self.session.dialect.identity_switch
        if self.identity_insert and statement:
            self.session.execute(statement.format(self.table.sql, state))

    def described(self, table: str, layout: dict[str, Any]) -> Table:
        return Table(self.session, table, self.columns, **layout)

    def write_columns(self, columns: list[list[Any]]) -> None:
        session, table = self.session, self.table
        if self.is_repeat:
            self.accept(columns, {"INSERTED": len(columns[0])})
            return
        with session.blamed(self.doing, self.component):
            session.start_writing(self)
            if self.is_streaming():
                dialect: Any = session.dialect
                self.stream_lines(dialect.copy_lines(table, columns), len(columns[0]))
            elif table.can_undo or not self.rejects:
                self.settle(columns)
            else:
                for row in zip(*columns):
                    self.settle([[value] for value in row])

    def is_streaming(self) -> bool:
        is_plain = self.only_inserts and not (self.rejects or self.is_repeat)
        return is_plain and self.table.streams

    def stream_lines(self, lines: bytes, count: int) -> None:
        dialect: Any = self.session.dialect
        self.stream = self.stream or dialect.open_stream(self.table, self.stream_end)
        dialect.send(self.table, self.stream, lines)
        self.counts["INSERTED"] += count

    def settle(self, columns: list[list[Any]]) -> None:
        """Rows go in order, and only the database refuses one, whatever we expected."""
        start, height, before = 0, len(columns[0]), self.counts["REJECTED"]
        if height > 1 and (self.seeks_duplicates or not self.only_inserts):
            self.table.find_batches()
        doubtful = [*self.likely_duplicates(columns), height]  # Each is sent alone.
        suspects = 0  # So many rows from `start` on hold one that was refused.
        while start < height:
            clear = doubtful[bisect_left(doubtful, start)] - start
            size = min((suspects + 1) // 2 or self.stride, clear or 1)
            error = self.offer([it[start : start + size] for it in columns])
            if clear and not suspects and error:
                self.stride = max(size // 2, 1)
            elif clear and not suspects and size == self.stride:
                self.stride *= 2
            if not error or size == 1:
                start += size
                suspects = 0 if error else max(suspects - size, 0)
            elif 0 < (number := self.refused_number(error)) <= size:
                insort(doubtful, start + number - 1)
                suspects = 0
            else:
                suspects = size
        self.seeks_duplicates = self.only_inserts and self.counts["REJECTED"] > before

    def refused_number(self, error: Exception) -> int:
        is_inserting = self.only_inserts and not isinstance(error, ValueError)
        return self.session.dialect.refused_number(error) if is_inserting else 0

    def likely_duplicates(self, columns: list[list[Any]]) -> list[int]:
        """The places of rows whose unique key is in the table, or in an earlier row."""
        table, dialect = self.table, self.session.dialect
        if not (self.seeks_duplicates and len(columns[0]) > 1 and table.batches):
            return []
        named, found = dict(zip(self.columns, columns)), set()
        for stored in table.batches.unique_keys:
            key = [it for it in named if table.names[it] in stored]
            if len(key) < len(stored) or not table.batches.can_count((), key):
                continue
            first: dict[tuple[Any, ...], int] = {}
            for at, parts in enumerate(zip(*(named[it] for it in key))):
                if None not in parts and first.setdefault(parts, at) != at:
                    found.add(at)
            # A value may be unfit, or the table unreadable; then we do without.
            with suppress(dialect.driver.Error, ValueError), self.session.attempt():
                sought = dict(zip(key, zip(*first)))
                counts = table.batches.count({}, sought) if first else ()
                found.update(compress(first.values(), counts))
        return sorted(found)

    def offer(self, columns: list[list[Any]]) -> Exception | None:
        """Why the database did not take these rows, if so. A lone one is then refused."""
        dialect = self.session.dialect
        is_one_statement = self.only_inserts and len(columns[0]) == 1
        is_safe = is_one_statement and dialect.undoes_statements
        try:
            with nullcontext() if is_safe else self.session.attempt():
                counts = self.apply(columns)
        except (dialect.driver.Error, BadValue, UnicodeError) as error:
            is_ours = isinstance(error, ValueError)
            if not (is_ours or dialect.is_row_error(error)):
                raise
            if len(columns[0]) == 1:
                code = "BAD_VALUE" if is_ours else dialect.error_code(error)
                self.refuse([it[0] for it in columns], code, self.session.reason(error))
            elif not self.table.can_undo:
                raise
            return error.with_traceback(None)
        self.accept(columns, counts)
        return None

    def apply(self, columns: list[list[Any]]) -> dict[str, int]:
        self.session.dialect.insert(self.table, columns)
        return {"INSERTED": len(columns[0])}

    def accept(self, columns: list[list[Any]], counts: dict[str, int]) -> None:
        self.counts.update(counts)
        if self.accepted:
            self.accepted.put(list(zip(*columns)))

    def refuse(self, row: list[Any], code: str, reason: str) -> None:
        if not self.rejects:
            raise JobFailure(f"{self.doing}: {reason}{row_text(row)}", self.component)
        self.counts["REJECTED"] += 1
        self.refused.put([(*row, code, self.flow.run.masked(reason))])

    def refused_rows(self) -> Iterator[tuple[Any, ...]]:
        self.flush()
        return chain.from_iterable(self.refused.taken())

    def end_stream(self) -> None:
        if self.stream:
            self.stream = None
            with self.session.blamed(self.doing, self.component):
                self.stream_end.close()

    def finish(self) -> None:
        self.end_stream()
        self.report()

    def report(self) -> None:
        counts = {f"NB_LINE_{it}": self.counts[it] for it in WRITE_OUTCOMES}
        set_variables(self.flow.run, self.component, **counts)

    def leave(self) -> None:
        if self in self.session.writers:
            self.session.writers.remove(self)
            with suppress(self.session.dialect.driver.Error):
                self.allow_identity("OFF")
        if self.stream:  # An error that passes through it makes the driver cancel it.
            with (
                suppress(JobFailure, self.session.dialect.driver.Error),
                self.stream_end,
            ):
                raise JobFailure("the flow failed")


class KeyedWriter(DatabaseWriter):
    """Finds each row by its key. The database compares keys, so no index is assumed."""

    only_inserts = False

    def __init__(
        self,
        *arguments: Any,
        action: str,
        insert_only: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.action = action
        super().__init__(*arguments, **options)
        kept = (*self.table.key, *insert_only)
        self.changed = [name for name in self.columns if name not in kept]

    def apply(self, columns: list[list[Any]]) -> dict[str, int]:
        table, named = self.table, dict(zip(self.columns, columns))
        key = key_columns(table, named)
        if table.dialect.merges:
            dialect: Any = table.dialect
            return dict(dialect.merge(table, self.action, self.changed, columns))
        if self.action == "delete":
            return {"DELETED": sum(table.count_each("DELETE FROM", {}, key))}
        updates = self.action != "insert_missing" and self.changed
        values = {name: named[name] for name in self.changed} if updates else {}
        found = table.count_each("UPDATE" if updates else "SELECT 1 FROM", values, key)
        counts = Counter(UPDATED=sum(found) if updates else 0)
        if self.action != "update" and not all(found):
            first: dict[object, int] = {}
            later = []
            keys = zip(*(loose_values(it) for it in key.values()))
            for at, parts in enumerate(keys):
                if not found[at] and first.setdefault(parts, at) != at:
                    later.append(at)
            counts.update(
                super().apply([[it[at] for at in first.values()] for it in columns])
            )
            self.check_stored_keys(key, first.values())
            if later:
                counts.update(self.apply([[it[at] for at in later] for it in columns]))
        return counts

    def check_stored_keys(
        self, key: dict[str, list[Any]], inserted: Collection[int]
    ) -> None:
        """A key that its column rounds would be inserted again on every run."""
        exact = ("int", "str", "bool", "bytes", "date")
        if any(self.columns[name].name not in exact for name in key):
            new = {
                name: [values[at] for at in inserted] for name, values in key.items()
            }
            if not all(self.table.count_each("SELECT 1 FROM", {}, new)):
                raise BadValue("the table's column cannot hold this key exactly")


def key_columns(table: Table, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    for name in table.key:
        if None in columns[name]:
            raise BadValue(f"the key {name} is None, which matches no row")
    return {name: columns[name] for name in table.key}


def loose_values(values: Sequence[Any]) -> list[Any]:
    """Equal for values that a collation might not tell apart."""
    return [loose_text(it) if isinstance(it, str) else it for it in values]


def loose_text(text: str) -> str:
    if text.isascii():
        return text.lower().rstrip()
    letters = unicodedata.normalize("NFKD", text.casefold().rstrip())
    return "".join(filterfalse(unicodedata.combining, letters))


class DimensionWriter(DatabaseWriter):
    """Compares each row with its key's current version, all of which it holds in memory.

    A version is current while its `end` is None.
    """

    only_inserts = False
    is_open = ""  # The SQL condition for a current version.

    def __init__(
        self,
        *arguments: Any,
        type1: Sequence[str] = (),
        type2: Sequence[str] = (),
        type3: Mapping[str, str] | None = None,
        surrogate: str | None = None,
        start: str = "scd_start",
        end: str = "scd_end",
        version: str | None = None,
        active: str | None = None,
        effective: datetime | None = None,
        **options: Any,
    ) -> None:
        self.type1, self.type2, self.type3 = type1, type2, type3 or {}
        self.surrogate, self.start, self.end = surrogate, start, end
        self.version, self.active = version, active
        self.effective = effective or datetime.now().replace(microsecond=0)
        super().__init__(*arguments, **options)
        self.current: dict[tuple[Any, ...], dict[str, Any]] = {}
        self.seen: set[tuple[Any, ...]] = set()
        self.last_surrogate = 0
        if not self.is_repeat:
            with self.session.blamed(self.doing, self.component):
                self.load_current()

    def described(self, table: str, layout: dict[str, Any]) -> Table:
        columns: dict[Any, Any] = {self.surrogate: IntType()}
        columns |= self.columns
        for name, previous in self.type3.items():
            columns[previous] = copy.copy(columns[name])
            columns[previous].optional = True
        if self.type2:
            columns |= {
                self.start: DatetimeType(),
                self.end: DatetimeType(optional=True),
            }
            columns |= {self.version: IntType(), self.active: BoolType()}
        found = Table(
            self.session, table, {k: v for k, v in columns.items() if k}, **layout
        )
        if self.surrogate:
            found.primary_key = [self.surrogate]
            found.indexed = [*found.key, self.surrogate]
        elif self.type2:
            found.primary_key = [*found.key, self.version or self.start]
        return found

    def load_current(self) -> None:
        table, session = self.table, self.session
        if self.surrogate:
            query = f"SELECT MAX({table.listed([self.surrogate])}) FROM {table.sql}"
            self.last_surrogate = int(session.execute(query).fetchall()[0][0] or 0)
        query = f"SELECT {table.listed(table.columns)} FROM {table.sql}"
        if self.type2:
            self.is_open = f"{table.listed([self.end])} IS NULL"
            query += f" WHERE {self.is_open}"
        cursor = session.dialect.stream(session.connection, query, (), True)
        parsers = {}
        for name, kind in table.columns.items():
            parsers[name] = StoredValueParser(copy.copy(kind), False, None, 1000)
            parsers[name].kind.optional = True
        while rows := cursor.fetchmany(BATCH_ROWS):
            columns = session.dialect.fetched(cursor, list(zip(*rows)))
            for at, (name, parser) in enumerate(parsers.items()):
                columns[at], faults = parser.parse_column(columns[at])
                for fault in faults.values():
                    raise BadValue(f"its column {name}: {fault}")
            for values in zip(*columns):
                row = dict(zip(parsers, values))
                if self.current.setdefault(self.key_of(row), row) is not row:
                    raise BadValue(
                        f"the key {self.shown(row)} has two current versions"
                    )
        cursor.close()
        if self.type2 and not self.current:
            self.check_open_ends()

    def check_open_ends(self) -> None:
        """A table that marks its current rows by a far date would get them all again."""
        table = self.table
        query = f"SELECT MAX({table.listed([self.end])}) FROM {table.sql}"
        if str(self.session.execute(query).fetchall()[0][0]).startswith(
            ("9999", "2999")
        ):
            raise BadValue(f"its current versions must have NULL in {self.end}")

    def key_of(self, row: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(row[name] for name in self.table.key)

    def shown(self, row: Mapping[str, Any]) -> str:
        return ", ".join(map(str, self.key_of(row)))

    def apply(self, columns: list[list[Any]]) -> dict[str, int]:
        key_columns(self.table, dict(zip(self.columns, columns)))
        self.staged: dict[tuple[Any, ...], dict[str, Any]] = {}
        added: list[dict[str, Any]] = []
        rewritten, shifted, closed = [], [], []
        for values in zip(*columns):
            row = dict(zip(self.columns, values))
            key = self.key_of(row)
            old = self.staged.get(key) or self.current.get(key)
            changed = {name for name in row if old and row[name] != old[name]}
            changed &= {*self.type1, *self.type2, *self.type3}
            if changed and (key in self.seen or key in self.staged):
                raise BadValue(
                    f"the key {self.shown(row)} came before, with other values"
                )
            new = self.staged[key] = self.updated(old, row, changed) if old else row
            if not changed.isdisjoint(self.type1):
                rewritten.append(new)
            if old and not changed.isdisjoint(self.type2):
                if old[self.start] and old[self.start] > self.effective:
                    raise BadValue(
                        f"the version of {self.shown(row)} starts after {self.effective}"
                    )
                closed.append(
                    {**old, self.end: self.effective, self.active or "": False}
                )
            elif not changed.isdisjoint(self.type3):
                shifted.append(new)
            if not old or not changed.isdisjoint(self.type2):
                added.append(self.begun(new, self.last_surrogate + len(added) + 1))
        self.update(rewritten, self.type1, "")
        self.update(shifted, [*self.type3, *self.type3.values()], self.is_open)
        self.update(closed, list(filter(None, [self.end, self.active])), self.is_open)
        if added:
            inserted = [[row.get(name) for row in added] for name in self.table.columns]
            self.session.dialect.insert(self.table, inserted)
        touched = {self.key_of(row) for row in (*rewritten, *shifted, *closed)}
        return {"INSERTED": len(added), "UPDATED": len(touched)}

    def updated(
        self, old: dict[str, Any], row: dict[str, Any], changed: set[str]
    ) -> dict[str, Any]:
        previous = {it: old[name] for name, it in self.type3.items() if name in changed}
        return {**old, **{name: row[name] for name in changed}, **previous}

    def begun(self, row: dict[Any, Any], surrogate: int) -> dict[str, Any]:
        number = (row.get(self.version) or 0) + 1
        row.update({self.surrogate: surrogate, self.start: self.effective})
        row.update({self.version: number, self.active: True})
        return row

    def update(
        self, rows: list[dict[Any, Any]], names: Sequence[str], condition: str
    ) -> None:
        values, key = (
            {it: [row[it] for row in rows] for it in part}
            for part in (names, self.table.key)
        )
        found = self.table.count_each("UPDATE", values, key, condition) if rows else []
        if (condition or not self.type2) and any(count != 1 for count in found):
            raise BadValue(
                "the table does not hold just one current version of this key"
            )

    def accept(self, columns: list[list[Any]], counts: dict[str, int]) -> None:
        super().accept(columns, counts)
        if not self.is_repeat:
            self.current.update(self.staged)
            self.seen.update(self.staged)
            self.last_surrogate += counts["INSERTED"]


if __name__ == "__main__":
    run_as_script(main)
