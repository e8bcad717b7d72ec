"""SQL Server, Oracle, Snowflake and Db2. With no server at hand, a stand-in driver records each statement.

That shows only that the statements parse in their dialect and, for the first two, that
the real driver takes the arguments.
"""

import ast
import inspect
import re

import oracledb
import pymssql
import pytest
import sqlglot

from tjc.runtime import failure, jdbc_address

DRIVER = """
import types

class Error(Exception): sqlstate = "42S02"
class IntegrityError(Error): pass
class DataError(Error): pass

defaults, DB_TYPE_TIMESTAMP, tables = types.SimpleNamespace(), "timestamp", set()

def note(*what):
    with open("sent.txt", "a") as file:
        print(repr(what), file=file)

class Cursor:
    description, rowcount = None, 0

    def execute(self, text, values=()):
        note(text, len(values or ()))
        self.rowcount = int(text.startswith("UPDATE") and "inserted" in tables)
        if text.startswith("INSERT"):
            tables.add("inserted")
        if text.startswith("CREATE"):
            tables.add(text)
        if text.startswith("SELECT *"):
            if not tables:
                code = types.SimpleNamespace(full_code="ORA-00942")
                raise Error({"pymssql": 208, "pyodbc": "42S02"}.get(__name__, code))
            self.description = [("id",), ("name",), ("at",)]

    def executemany(self, text, rows):
        self.execute(text, rows[0])

    def fetchall(self): return []
    def setinputsizes(self, *sizes): pass

class Connection:
    transaction_in_progress = False
    cursor = Cursor
    def commit(self): note("COMMIT", 0)
    def rollback(self): pass
    def close(self): pass

def connect(*address, **settings):
    note("connect", sorted(settings), *address, settings)
    return Connection()
"""


def sent_by(project, driver, settings):
    """How it connected, and its statements that change something, with their values' number."""
    project.write(f"build/{driver.replace('.', '/')}.py", DRIVER)
    project.write("build/snowflake/__init__.py", "")
    project.output(f"""
        db = tDBConnection({settings}, user="u", password="p;}}")
        tFixedFlowInput(
            schema={{id: int @key, name: str? @length(9), at: datetime}},
            rows=[{{id = 1, name = "a", at = now()}}, {{id = 2, at = now()}}, {{id = 1, at = now()}}],
        ) -> tDBOutput(connection=db, table="sales.people", table_action="create_if_missing", action="upsert")
        tDBRow(connection=db, query=f"DELETE FROM people WHERE id IN ({{[1, 2]}}) AND name = {{jobName}}")
    """)
    sent = list(map(ast.literal_eval, project.read("sent.txt").splitlines()))
    assert sent[0][0] == "connect" and sent[-1] == ("COMMIT", 0)
    verbs = ("CREATE", "INSERT", "UPDATE", "DELETE", "MERGE")
    return sent[0][1:], [it for it in sent if it[0].split()[0] in verbs]


def check_parse(statements, dialect, mark, verbs=("INSERT", "UPDATE")):
    assert {text.split()[0] for text, _ in statements} == {"CREATE", "DELETE", *verbs}
    for text, values in statements:
        assert text.count(mark) == values
        parsed = sqlglot.parse_one(re.sub(r"%s|:\d+", "?", text), dialect=dialect)
        assert not isinstance(parsed, sqlglot.exp.Command)


@pytest.mark.parametrize(
    ("kind", "driver", "dialect", "mark"),
    [("mssql", pymssql, "tsql", "%s"), ("oracle", oracledb, "oracle", ":")],
)
def test_statements_parse(project, kind, driver, dialect, mark):
    settings = f'type="{kind}", host="db.invalid", port=1, database="shop"'
    (names, _), statements = sent_by(project, driver.__name__, settings)
    assert set(names) <= set(inspect.signature(driver.connect).parameters)
    check_parse(statements, dialect, mark)


def test_sql_server_lets_an_identity_be_written_only_meanwhile(project):
    project.write("build/pymssql.py", DRIVER)
    project.output("""
        db = tDBConnection(type="mssql", user="u", options="integratedSecurity=true;instance=x")
        tFixedFlowInput(rows=[{id = 1}])
            -> tDBOutput(connection=db, table="t", table_action="create", identity_insert=True)
    """)
    sent = list(map(ast.literal_eval, project.read("sent.txt").splitlines()))
    assert sent[0][-1]["user"] is None
    words = [it[0].split()[-1] for it in sent if "INSERT" in it[0]]
    assert words == ["ON", "(%s)", "OFF"]


def test_snowflake_merges_each_key_once_in_a_statement(project):
    url = "jdbc:snowflake://acme.snowflakecomputing.com/?db=SHOP&warehouse=W"
    settings = f'type="snowflake", url="{url}"'
    (_, given), statements = sent_by(project, "snowflake.connector", settings)
    assert (given["account"], given["database"], given["warehouse"]) == (
        "acme",
        "SHOP",
        "W",
    )
    check_parse(statements, "snowflake", "?", ["MERGE"])
    assert [count for text, count in statements if "MERGE" in text] == [6, 3]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            'type="db2", host="db.invalid", database="shop"',
            "DRIVER={IBM DB2 ODBC DRIVER};HOSTNAME=db.invalid;PORT=50000;PROTOCOL=TCPIP;DATABASE=shop",
        ),
        (
            'type="as400", url="jdbc:as400://db.invalid/shop;naming=system;errors=full;libraries=a"',
            "DRIVER={IBM i Access ODBC Driver};SYSTEM=db.invalid;DBQ={shop,a};NAM=1;CMT=2",
        ),
    ],
)
def test_db2_connects_by_odbc(project, settings, expected):
    (_, address, _), statements = sent_by(project, "pyodbc", settings)
    assert address == expected + ";UID=u;PWD={p;}}}"
    check_parse(statements, "", "?")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("jdbc:mariadb://h/a%20b?useSSL=true", ("h", None, "a b", "useSSL=true")),
        ("jdbc:postgresql://[::1]:5/a", ("::1", 5, "a", None)),
        (r"jdbc:sqlserver://h\x;databaseName=a;", ("h", None, "a", "instanceName=x")),
        ("jdbc:jtds:sqlserver://h:5//a;domain=D", ("h", 5, "a", "domain=D")),
        ("jdbc:oracle:thin:@h:5:a", ("h", 5, None, "sid=a")),
        ("jdbc:oracle:thin:u/p@//h:5/a.b", ("h", 5, "a.b", None)),
        (
            "jdbc:oracle:thin:@(ADDRESS=(HOST=h))",
            (None, None, None, "dsn=(ADDRESS=(HOST=h))"),
        ),
        ("jdbc:db2://h:5/a:currentSchema=S;", ("h", 5, "a", "currentSchema=S")),
    ],
)
def test_jdbc_addresses(url, expected):
    found = jdbc_address.jdbc_settings(url)
    assert tuple(map(found.get, ("host", "port", "database", "options"))) == expected


def test_an_unknown_address_is_not_shown():
    with pytest.raises(failure.JobFailure) as raised:
        jdbc_address.jdbc_settings("jdbc:other://h?password=hunter")
    assert "hunter" not in str(raised.value)
