"""Bound values, statements for each row, and stored code."""

from contextlib import nullcontext

import pytest

import tjc


def test_values_are_bound_and_names_are_checked(project, database):
    database.sql(
        "create table sales (name varchar(40), price decimal(6, 2), day date)",
        "insert into sales values ('a%', 1.50, '2024-01-01'), ('b', 20, '2024-03-01')",
    )
    body = f"""
        context {{ name: str = "b", table: str = "sales", order: str = "name desc" }}
        db = tDBConnection({database.settings})
        tDBInput(
            connection=db, schema={{name: str}},
            query=f"select name from {{context.table:ident}} -- it's {{{{here}}}}\\n"
                + f"where name = {{context.name}} or name like 'a%' and name in ({{['a%', 'z']}}) "
                + f"and price * 2 > {{2.5}} and day < {{date(2024, 2, 1)}} order by {{context.order:sql}}",
        ) -> tLogRow()"""
    assert project.output(body) == "b\na%\n"
    for name in ("x' or '1'='1", "\\' or 1=1 -- ", "%s", "?", "{}"):
        assert project.run("Test", "--context_param", f"name={name}").stdout == "a%\n"
    done = project.run("Test", "--context_param", "table=sales; drop table sales")
    assert "is not a plain or dotted name" in done.stderr


def test_a_statement_for_each_row(project, database):
    database.sql("create table notes (id int primary key)", "create table seen (n int)")
    body = f"""
        db = tDBConnection({database.settings})
        tFixedFlowInput(rows=[{{id = 1}}, {{id = 1}}, {{id = 2}}])
            -> add = tDBRow(connection=db, query=f"insert into seen values ({{row.id}}); insert into notes values ({{row.id}})")
            -> tLogRow()
    """
    if database.type == "postgresql":  # It binds into one statement only.
        body = body.replace(
            "insert into seen values ({row.id});",
            "with s as (insert into seen values ({row.id}))",
        )
    done = project.job(body)
    assert done.returncode == 1 and "in the row 1" in done.stderr
    assert database.sql("select * from notes") == []
    printed = project.output(
        f'{body}add.reject -> tMsgBox(message=f"refused {{row.id}}")'
    )
    assert printed == "1\nrefused 1\n2\n"
    assert database.sql("select * from seen order by n") == [(1,), (2,)]


def test_a_statement_sees_the_rows_written_before_it(project, database):
    database.sql("create table notes (id int, seen int)")
    project.output(f"""
        db = tDBConnection({database.settings})
        tFixedFlowInput(rows=[{{id = 1}}, {{id = 2}}]) -> tDBOutput(connection=db, table="notes")
            -> tDBRow(connection=db, query=f"update notes set seen = 1 where id = {{row.id}}")
    """)
    assert database.sql("select * from notes order by id") == [(1, 1), (2, 1)]


STORED_CODE = {
    "postgresql": (
        "create procedure tax(amount int, out due numeric, inout calls int) language sql as 'select amount * 0.25, calls + 1'",
        "create function twice(n int) returns int language sql as 'select n * 2'",
    ),
    "mysql": (
        "create procedure tax(amount int, out due decimal(8, 2), inout calls int) set due = amount * 0.25, calls = calls + 1",
        "create function twice(n int) returns int deterministic return n * 2",
    ),
}


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_procedures_and_functions(project, request, server):
    database = request.getfixturevalue(server)
    database.sql(*STORED_CODE[database.type])
    printed = project.output(f"""
        db = tDBConnection({database.settings})
        tFixedFlowInput(rows=[{{amount = 10, calls = 0}}, {{amount = 3, calls = 5}}])
            -> tDBSP(connection=db, name="tax", parameters={{row.amount, due: decimal(8, 2), calls: int = row.calls}})
            -> tLogRow()
        tDBSP(connection=db, name="twice", parameters={{n = 21}}, returns={{result: int}}) -> tLogRow()
    """)
    assert printed == "10|2.50|1\n3|0.75|6\n42\n"


def test_a_joblet_uses_its_callers_connection_or_its_own(project, sqlite):
    project.compile(f"""
        joblet Note(target: object, text: str) {{
            tDBRow(connection=target, query=f"insert into notes values ({{text}})")
        }}
        joblet Prepare {{
            db = tDBConnection({sqlite.settings})
            tDBRow(connection=db, query="create table notes (text)")
        }}
        job Test {{
            shop = tDBConnection({sqlite.settings})
            Prepare()
            Note(target=shop, text="it's")
        }}""")
    assert project.run("Test").stderr == ""
    assert sqlite.sql("select * from notes") == [("it's",)]


def test_a_lookup_is_queried_for_each_row_and_sees_the_flows_writes(project, database):
    database.sql(
        "create table notes (id int)", "insert into notes values (1), (1), (2)"
    )
    printed = project.output(f"""
        db = tDBConnection({database.settings})
        tDBInput(connection=db, query="select id from notes order by id", schema={{id: int}})
            -> tMap {{
                inner join tDBInput(
                    connection=db, schema={{n: int}},
                    query=f"select count(*) from notes where id = {{globalMap['id']}}",
                ) as found @reload(id = row.id)
                output {{ row.id, found.n }}
            }}
            -> tLogRow() -> tFilterColumns(keep=[row.id]) -> tDBOutput(connection=db, table="notes")
    """)
    assert printed == "1|2\n1|3\n2|1\n"


def test_an_error_quotes_no_part_of_a_secret(project, database):
    done = project.job(
        f"""context {{ key: secret }}
        db = tDBConnection({database.settings})
        first = tDBRow(connection=db, query=f"selec {{context.key}}")
        first.on_subjob_error -> tDBInput(connection=db, query=f"select 1 a {{context.key:sql}}", schema={{a: int}})
            -> tLogRow()""",
        *(
            "--context_param",
            "key=hunter2 o'clock " + "zq" * 60,
            "--log4jLevel",
            "debug",
        ),
    )
    assert done.stderr.count("error: job") == 2
    assert not any(part in done.stderr for part in ("hunter", "clock", "zqzq"))


def test_a_statement_counts_and_names_only_its_own_doing(project, sqlite):
    sqlite.sql(
        "create table t (id int unique)",
        "create table audit (id int)",
        "create trigger noted after insert on t begin insert into audit values (1); end",
    )
    printed = project.output(f"""
        db = tDBConnection({sqlite.settings})
        tFixedFlowInput(rows=[{{id = 1}}, {{id = 1}}])
            -> add = tDBRow(connection=db, query=f"insert into t values ({{row.id}})")
        add.reject -> tMap {{ output {{ row.errorMessage }} }} -> tLogRow()
        tMsgBox(message=f"{{add.NB_LINE_AFFECTED}}")
    """)
    assert printed == "the statement failed: UNIQUE constraint failed: t.id\n1\n"
    assert " = execute_for_row(" not in project.read("build/Test.py")


@pytest.mark.parametrize(
    ("query", "is_refused"),
    [
        ("select a from t order by {jobName} desc", True),
        ("select * from {jobName}", True),
        ("select a from t order by {jobName} = a", False),
        ("select a is distinct from {jobName} from t", False),
    ],
)
def test_a_value_cannot_stand_for_a_name(project, sqlite, query, is_refused):
    source = f"""job Test {{
        db = tDBConnection({sqlite.settings})
        tDBRow(connection=db, query=f"{query}")
    }}"""
    with (
        pytest.raises(tjc.CompileError, match="jobName:ident")
        if is_refused
        else nullcontext()
    ):
        project.compile(source)


@pytest.mark.parametrize(
    ("component", "message"),
    [
        ('tDBRow(connection=db, query="x", die_on_error=False)', "gets no rows"),
        ('tDBOutput(connection=db, table="t", expressions={id = "1"})', "does not fit"),
        ('tDBOutput(connection=db, table="t", expressions={at = "?"})', "does not fit"),
        ('tDBOutput(connection=db, table="t", definitions={id = 1})', "expected SQL"),
    ],
)
def test_options_that_cannot_apply_are_refused(project, component, message):
    (found,) = project.check(f"""job Test {{
        db = tDBConnection(type="sqlite", database="shop.db")
        tFixedFlowInput(rows=[{{id = 1}}]) -> {component}
    }}""")
    assert message in found.message
