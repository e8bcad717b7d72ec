"""SQL Server and Oracle. With no server at hand, a stand-in driver records each statement.

That shows only that the statements parse in their dialect, and that the real driver
takes the arguments.
"""

import ast
import inspect
import re

import oracledb
import pymssql
import pytest
import sqlglot

DRIVER = """
import types

class Error(Exception): pass
class IntegrityError(Error): pass
class DataError(Error): pass

defaults, DB_TYPE_TIMESTAMP, tables = types.SimpleNamespace(), "timestamp", set()

def note(*what):
    with open("sent.txt", "a") as file:
        print(repr(what), file=file)

class Cursor:
    description, rowcount = None, 0

    def execute(self, text, values=()):
        note(text, len(values))
        if text.startswith("CREATE"):
            tables.add(text)
        if text.startswith("SELECT *"):
            if not tables:
                code = types.SimpleNamespace(full_code="ORA-00942")
                raise Error(208 if __name__ == "pymssql" else code)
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

def connect(**settings):
    note("connect", sorted(settings))
    return Connection()
"""


@pytest.mark.parametrize(
    ("kind", "driver", "dialect", "mark"),
    [("mssql", pymssql, "tsql", "%s"), ("oracle", oracledb, "oracle", ":")],
)
def test_statements_parse(project, kind, driver, dialect, mark):
    project.write(f"build/{driver.__name__}.py", DRIVER)
    project.output(f"""
        db = tDBConnection(type="{kind}", host="db.invalid", port=1, database="shop", user="u", password="p")
        tFixedFlowInput(
            schema={{id: int @key, name: str? @length(9), at: datetime}},
            rows=[{{id = 1, name = "a", at = now()}}, {{id = 2, at = now()}}],
        ) -> tDBOutput(connection=db, table="sales.people", table_action="create_if_missing", action="upsert")
        tDBRow(connection=db, query=f"DELETE FROM people WHERE id IN ({{[1, 2]}}) AND name = {{jobName}}")
    """)
    sent = list(map(ast.literal_eval, project.read("sent.txt").splitlines()))
    assert sent[0][0] == "connect" and sent[-1] == ("COMMIT", 0)
    assert set(sent[0][1]) <= set(inspect.signature(driver.connect).parameters)
    statements = [
        it
        for it in sent
        if it[0].split()[0] in ("CREATE", "INSERT", "UPDATE", "DELETE")
    ]
    assert {text.split()[0] for text, _ in statements} == {
        "CREATE",
        "INSERT",
        "UPDATE",
        "DELETE",
    }
    for text, values in statements:
        assert text.count(mark) == values
        parsed = sqlglot.parse_one(re.sub(r"%s|:\d+", "?", text), dialect=dialect)
        assert not isinstance(parsed, sqlglot.exp.Command)
