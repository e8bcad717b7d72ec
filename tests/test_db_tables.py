"""Writing and reading tables, on each database that can be started here."""

import pytest

EVERY_TYPE = """{
    id: int @key, name: str?, price: decimal(10, 2)?, rate: float?, ok: bool?,
    day: date?, at: datetime?, data: bytes?,
}"""
EVERY_VALUE = """id,name,price,rate,ok,day,at,data
-9223372036854775808,"a\\N\\ 'b' ""c"" %s %% ? {x}\tü😀",-0.50,0.1,true,0001-01-01,2024-02-29T23:59:59.000001,\\x00é
2,,,,,,,
9223372036854775807,"two\r\nlines",99999999.99,1.7976931348623157e+308,false,9999-12-31,2024-01-01T00:00:00,0
"""
PEOPLE = "create table people (id int primary key, name varchar(9) not null)"


def given(*rows, schema="{id: int @key, name: str?}"):
    listed = ", ".join(f"{{id = {id}, name = {name!r}}}" for id, name in rows)
    return f"tFixedFlowInput(schema={schema}, rows=[{listed}])"


def test_every_type_comes_back_as_it_went(each_engine, database):
    # Without bytes, which keep a flow off Polars, on that engine.
    schema, text = EVERY_TYPE, EVERY_VALUE
    if each_engine.engine == "polars":
        schema = schema.replace("bytes", "str")
    each_engine.write("in.csv", text)
    each_engine.output(f"""
        db = tDBConnection({database.settings})
        tFileInputDelimited(file="in.csv", schema={schema})
            -> tDBOutput(connection=db, table="things", table_action="create")
        tDBInput(connection=db, query="select * from things order by id", schema={schema})
            -> tDBOutput(connection=db, table="again", table_action="create", action="upsert")
        tDBInput(connection=db, query="select * from again order by id", schema={schema})
            -> tFileOutputDelimited(file="out.csv")
        tDBInput(connection=db, query="select id, name, price, rate, day, at from again", schema={{rest: dynamic}})
            -> tDBOutput(connection=db, table="third", table_action="create")
    """)
    assert each_engine.read("out.csv") == text
    columns = "select id, name, price + 0, rate, day, at from {} order by id"
    assert database.sql(columns.format("third")) == database.sql(
        columns.format("things")
    )


def test_actions_and_their_counts(project, database):
    database.sql("create table people (ID int, Full_Name text, since int)")
    steps = [
        ("insert", [(1, "a"), (2, "b"), (3, "c")]),
        ("update", [(1, "A"), (2, "b"), (9, "x")]),
        ("upsert", [(4, "d"), (2, "B"), (4, "D"), (5, "")]),
        ("insert_missing", [(1, "no"), (6, None), (6, "no")]),
        ("delete", [(3, None), (8, None)]),
    ]
    body = f"db = tDBConnection({database.settings})"
    for at, (action, rows) in enumerate(steps):
        body += f"""
        {given(*rows, schema='{id: int @key, name: str? @column("FULL_NAME")}')}
            -> tMap {{ output {{ row.id, row.name, since = {at} }} }}
            -> s{at} = tDBOutput(connection=db, table="people", action="{action}", insert_only=[row.since])
        tMsgBox(message=f"{{s{at}.NB_LINE}} {{s{at}.NB_LINE_INSERTED}} {{s{at}.NB_LINE_UPDATED}} {{s{at}.NB_LINE_DELETED}}")"""
    assert project.output(body) == "3 3 0 0\n3 0 2 0\n4 2 2 0\n3 1 0 0\n2 0 0 1\n"
    found = database.sql("select * from people order by id")
    assert found == [(1, "A", 0), (2, "B", 0), (4, "D", 2), (5, "", 2), (6, None, 3)]


@pytest.mark.parametrize("action", ["insert", "upsert"])
def test_refused_rows_lose_no_others(each_engine, database, action):
    database.sql(PEOPLE.replace("not null", "not null, check (id < 9000)"))
    ids = [*range(5000), 9001]
    lines = "".join(f"{id},{'' if id % 1000 == 7 else 'x'}\n" for id in ids)
    each_engine.write("in.csv", f"id,name\n{lines}")
    printed = each_engine.output(f"""
        db = tDBConnection({database.settings})
        tFileInputDelimited(file="in.csv", schema={{id: int @key, name: str?}})
            -> save = tDBOutput(connection=db, table="people", action="{action}")
            -> tAggregateRow(values={{n = count()}}) -> tFileOutputDelimited(file="good.csv")
        save.reject -> tMap {{ output {{ row.id, kind = row.errorCode[:2] }} }} -> tLogRow()
        tMsgBox(message=f"{{save.NB_LINE_INSERTED}} {{save.NB_LINE_REJECTED}}")
    """)
    bad = [7, 1007, 2007, 3007, 4007, 9001]
    assert printed == "".join(f"{id}|23\n" for id in bad) + "4995 6\n"
    assert each_engine.read("good.csv") == "n\n4995\n"
    assert database.sql("select count(*) from people") == [(4995,)]


def test_a_flow_that_acts_settles_each_row_before_the_next(project, database):
    database.sql(PEOPLE)
    printed = project.output(f"""
        db = tDBConnection({database.settings})
        {given((1, "a"), (1, "b"), (2, "c"))} -> tMsgBox(message=f"next {{row.name}}")
            -> save = tDBOutput(connection=db, table="people") -> tMsgBox(message="saved")
        save.reject -> tMsgBox(message=f"refused {{row.name}}")
    """)
    assert printed == "next a\nsaved\nnext b\nrefused b\nnext c\nsaved\n"


@pytest.mark.parametrize("table_action", ["none", "truncate", "clear", "recreate"])
def test_a_failure_leaves_table_and_files_as_they_were(project, database, table_action):
    database.sql(PEOPLE, "insert into people values (7, 'old')")
    done = project.job(f"""
        db = tDBConnection({database.settings})
        {given((1, "a"), (41, "b"), (41, "c"))} -> tFileOutputDelimited(file="out.csv")
            -> save = tDBOutput(connection=db, table="people", table_action="{table_action}")
    """)
    assert done.returncode == 1
    assert (
        "save (job.tdsl:" in done.stderr
        and "41" in done.stderr
        and "people" in done.stderr
    )
    assert database.sql("select * from people") == [(7, "old")]
    assert not (project.folder / "out.csv").exists()


@pytest.mark.parametrize(
    ("table_action", "left"),
    [("create_if_missing", [(7, "old")]), ("truncate", []), ("recreate", [])],
)
def test_table_actions_run_with_no_rows(project, database, table_action, left):
    database.sql(PEOPLE, "insert into people values (7, 'old')")
    project.output(f"""
        db = tDBConnection({database.settings})
        {given()} -> tDBOutput(connection=db, table="people", table_action="{table_action}")
    """)
    assert database.sql("select * from people") == left
    with pytest.raises(Exception, match="people_tjc_old"):
        database.sql("select * from people_tjc_old")


@pytest.mark.parametrize("table_action", ["none", "truncate", "recreate"])
def test_a_flow_can_read_the_table_that_it_writes(project, database, table_action):
    rows = ", ".join(f"({id}, 'x')" for id in range(4500))
    database.sql(PEOPLE, f"insert into people values {rows}")
    project.output(f"""
        db = tDBConnection({database.settings})
        tDBInput(connection=db, query="select * from people", schema={{id: int, name: str}})
            -> tMap {{
                inner join tDBInput(connection=db, query="select id from people", schema={{id: int}}) as p on p.id == row.id
                output {{ id = row.id + 10000, row.name }}
            }}
            -> tDBOutput(connection=db, table="people", table_action="{table_action}")
    """)
    total = 9000 if table_action == "none" else 4500
    assert database.sql("select count(*), max(id) from people") == [(total, 14499)]


def test_names_stay_names(project, database):
    odd = 'a"b %s; drop table people --'
    database.sql(PEOPLE)
    project.output(f"""
        context {{ table: str = '{odd}' }}
        db = tDBConnection({database.settings})
        rows = tFixedFlowInput(rows=[{{`{odd}` = 1, select = "x"}}])
        rows -> tDBOutput(connection=db, table=context.table, table_action="create")
        rows -> tDBOutput(connection=db, table=context.table, action="upsert", key=[row.`{odd}`])
    """)
    name = (
        f"`{odd}`" if database.type == "mysql" else '"' + odd.replace('"', '""') + '"'
    )
    assert database.sql("select * from people", f"select * from {name}") == [(1, "x")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('table="nobody"', "nobody: there is no such table"),
        ('table="other"', "it has no column name, but id, title"),
        ('table="other", table_action="create"', "exists already"),
        ('table="people", action="upsert", key=[row.name]', "the key name is None"),
    ],
)
def test_faults_are_named(project, database, options, message):
    database.sql(PEOPLE, "create table other (id int, title text)")
    done = project.job(f"""
        db = tDBConnection({database.settings})
        {given((1, None))} -> tDBOutput(connection=db, {options})
    """)
    assert done.returncode == 1 and message in done.stderr


def test_values_that_do_not_fit_the_schema_are_rejected(each_engine, database):
    query = " union all ".join(
        f"select {id} as id, {name} as name, {price} as price, {day} as day"
        for id, name, price, day in [
            (1, "'a'", "1.5", "'2024-01-31'"),
            (2, "null", "1", "'2024-01-31'"),
            (3, "''", "1.255", "'2024-01-31'"),
            (4, "''", "2", "'01/02/2024'"),
        ]
    )
    printed = each_engine.output(f"""
        db = tDBConnection({database.settings})
        read = tDBInput(connection=db, query="{query}", schema={{id: int, name: str, price: decimal(4, 2), day: date @format("dd/MM/yyyy")}})
        read -> tFileOutputDelimited(file="out.csv", header=False)
        read.reject -> tMap {{ output {{ row.errorLine, why = row.errorMessage[:5] }} }} -> tLogRow()
    """)
    assert each_engine.read("out.csv") == "1,a,1.50,31/01/2024\n4,,2.00,01/02/2024\n"
    assert printed == "2|name:\n3|price\n"


def test_a_query_must_give_the_schemas_columns(project, database):
    database.sql(PEOPLE)
    done = project.job(f"""
        db = tDBConnection({database.settings})
        tDBInput(connection=db, query="select * from people", schema={{id: int}}) -> tLogRow()
    """)
    assert "the query gives 2 columns (id, name), and the schema has 1" in done.stderr


def test_a_failure_midway_through_a_long_read_is_one_message(project, database):
    rows = ", ".join(f"({id}, 'x')" for id in range(100))
    database.sql(PEOPLE, f"insert into people values {rows}")
    done = project.job(f"""
        db = tDBConnection({database.settings})
        tDBInput(connection=db, query="select a.id from people a, people b, people c", schema={{id: int}})
            -> tMap {{ output {{ share = 1 // (row.id - 3) }} }} -> tFileOutputDelimited(file="out.csv")
    """)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 3
    assert "in the row 3 (the query's result, row " in done.stderr


def test_dynamic_columns_go_from_file_to_table_to_parent(project, database):
    project.write("in.csv", "id,city,zip\n1,Oslo,0150\n1,Rome,\n2,,9\n")
    project.compile(f"""
        job Child {{
            db = tDBConnection({database.settings})
            tDBInput(connection=db, query="select id, id * 2 as twice, zip from places order by id", schema={{id: int, rest: dynamic}})
                -> tBufferOutput()
        }}
        job Test {{
            db = tDBConnection({database.settings})
            tFileInputDelimited(file="in.csv", schema={{id: int @key, rest: dynamic}})
                -> save = tDBOutput(connection=db, table="places", table_action="create")
            save.reject -> tMap {{ output {{ row.rest }} }} -> tLogRow()
            tRunJob(job=Child) -> tDBOutput(connection=db, table="copied", table_action="create")
        }}""")
    done = project.run("Test")
    assert (done.stderr, done.stdout) == ("", "Rome|\n")
    assert database.sql("select * from copied order by id") == [
        (1, 2, "0150"),
        (2, 4, "9"),
    ]


def test_tables_are_made_and_filled_inside_the_database(project, database):
    printed = project.output(f"""
        db = tDBConnection({database.settings})
        tCreateTable(connection=db, table="people", schema={{id: int @key, name: str? @length(5)}})
        {given((1, "a"), (2, "b%"))} -> tDBOutputBulkExec(connection=db, table="people")
        fill = tELTOutput(
            connection=db, table="shouted", table_action="recreate", schema={{name: str}},
            query=f"select upper(name) from people where id > {{1}} and name like 'b%'",
        )
        tMsgBox(message=f"{{fill.NB_LINE_AFFECTED}}")
    """)
    assert (printed, database.sql("select * from shouted")) == ("1\n", [("B%",)])


def test_sqlite_never_shortens_a_decimal(project, sqlite):
    sqlite.sql("create table texts (amount text)")
    rows = "tFixedFlowInput(schema={amount: decimal(20, 2)}, rows=[{amount = 1.5}, {amount = 123456789012345678.91}])"
    done = project.job(f"""
        db = tDBConnection({sqlite.settings})
        {rows} -> tDBOutput(connection=db, table="texts")
        {rows} -> tDBOutput(connection=db, table="numbers", table_action="create")
    """)
    assert "SQLite keeps 15 digits" in done.stderr
    assert sqlite.sql("select * from texts") == [("1.50",), ("123456789012345678.91",)]


def test_mariadb_never_cuts_a_value(project, mariadb):
    mariadb.sql(f"{PEOPLE} engine=MyISAM")
    done = project.job(f"""
        db = tDBConnection({mariadb.settings})
        {given((1, "a"), (2, "far too long"), (3, "c"))} -> save = tDBOutput(connection=db, table="people")
        save.reject -> tMap {{ output {{ row.id }} }} -> tLogRow()
    """)
    assert done.stdout == "2\n" and "has no transactions" in done.stderr
    assert mariadb.sql("select * from people") == [(1, "a"), (3, "c")]


def test_an_upsert_follows_the_databases_collation(project, mariadb):
    mariadb.sql("create table people (id int, name varchar(9))")
    project.output(f"""
        db = tDBConnection({mariadb.settings})
        {given((1, "é"), (2, "E"), (3, "f"))} -> tDBOutput(connection=db, table="people", action="upsert", key=[row.name])
    """)
    assert mariadb.sql("select * from people order by id") == [(2, "é"), (3, "f")]


def test_postgresql_schemas_views_and_own_types(project, postgresql):
    postgresql.sql(
        "create schema sales",
        "create table sales.events (id int, name jsonb, at timestamptz default '2024-01-01 12:00+02')",
        "create view sales.recent as select id, name from sales.events",
    )
    printed = project.output(f"""
        db = tDBConnection({postgresql.settings}, schema="sales", options="ApplicationName=nightly")
        {given((1, '{"a": 0.10}'))} -> tDBOutput(connection=db, table="Sales.Recent")
        tDBInput(connection=db, query="select name, at, current_setting('application_name') from events", schema={{a: str, b: datetime, c: str}})
            -> tLogRow()
    """)
    assert printed == '{"a": 0.10}|2024-01-01T10:00:00|nightly\n'


def test_a_new_table_refuses_a_key_of_none(project, database):
    printed = project.output(f"""
        db = tDBConnection({database.settings})
        {given((None, "a"), (1, "b"), schema="{id: int? @key, name: str}")}
            -> save = tDBOutput(connection=db, table="people", table_action="create")
        save.reject -> tMap {{ output {{ row.name }} }} -> tLogRow()
    """)
    assert (printed, database.sql("select * from people")) == ("a\n", [(1, "b")])


def test_changes_to_one_key_keep_their_order(each_engine, database):
    database.sql(PEOPLE, "insert into people values (1, 'old'), (2, 'old')")
    each_engine.write(
        "in.csv", "op,id,name\nD,1,\nI,1,a\nI,3,b\nD,3,\nU,4,c\nI,4,d\nU,1,e\n"
    )
    each_engine.output(f"""
        db = tDBConnection({database.settings})
        tFileInputDelimited(file="in.csv", schema={{op: str, id: int @key, name: str}}) -> sort = tMap {{
            output added where row.op == "I" {{ row.id, row.name }}
            output changed where row.op == "U" {{ row.name, row.id }}
            output gone where row.op == "D" {{ row.id }}
        }}
        sort.added -> tDBOutput(connection=db, table="people")
        sort.changed -> tDBOutput(connection=db, table="people", action="update")
        sort.gone -> tDBOutput(connection=db, table="people", action="delete")
    """)
    left = database.sql("select * from people order by id")
    assert left == [(1, "e"), (2, "old"), (4, "d")]


def test_foreign_keys_decide_which_table_is_written_first(each_engine, database):
    database.sql(
        PEOPLE,
        "create table pets (id int, foreign key (id) references people (id))",
    )
    checks = ', options="foreign_keys=on"' * (database.type == "sqlite")
    printed = each_engine.output(f"""
        db = tDBConnection({database.settings}{checks})
        rows = {given((1, "a"), (2, "b"))}
        rows -> tMap {{ output {{ row.id }} }} -> tDBOutput(connection=db, table="pets")
        rows -> tDBOutput(connection=db, table="people")
        {given((1, "a"))} -> tDBOutput(connection=db, table="people", action="delete")
            -> tMap {{ output {{ row.id }} }} -> tDBOutput(connection=db, table="pets", action="delete")
        tDBInput(connection=db, query="select id from pets", schema={{id: int}}) -> tLogRow()
    """)
    assert printed == "2\n"


def test_a_text_column_in_sqlite_keeps_a_whole_float(project, sqlite):
    sqlite.sql("create table rates (rate text)")
    project.output(f"""
        db = tDBConnection({sqlite.settings})
        tFixedFlowInput(rows=[{{rate = 1 / 3}}]) -> tDBOutput(connection=db, table="rates")
    """)
    assert sqlite.sql("select * from rates") == [(repr(1 / 3),)]


def test_mariadb_neither_rounds_nor_compares_text_as_numbers(project, mariadb):
    mariadb.sql(
        "create table stock (id varchar(9), n int)",
        "insert into stock values ('007', 0), ('7', 0), ('8', 0)",
    )
    printed = project.output(f"""
        db = tDBConnection({mariadb.settings})
        tFixedFlowInput(schema={{id: int @key, n: decimal}}, rows=[{{id = 7, n = 2.0}}, {{id = 8, n = 1.5}}])
            -> save = tDBOutput(connection=db, table="stock", action="update")
        save.reject -> tLogRow()
    """)
    assert printed.startswith("8|1.5|BAD_VALUE|n: its column holds whole numbers")
    assert mariadb.sql("select * from stock") == [("007", 0), ("7", 2), ("8", 0)]


def test_dynamic_values_of_other_types_are_stored_as_text(
    project, postgresql, database
):
    query = "select time '10:00' as at, array[1, 2] as pair"
    project.output(f"""
        source = tDBConnection({postgresql.settings})
        target = tDBConnection({database.settings})
        tDBInput(connection=source, query="{query}", schema={{rest: dynamic}})
            -> tDBOutput(connection=target, table="odd", table_action="create")
    """)
    assert database.sql("select * from odd") == [("10:00:00", "[1, 2]")]


def test_a_new_table_of_rejects_takes_them_all(project, database):
    project.write("in.csv", "id,name\nx,too long\nx,b\n")
    project.output(f"""
        db = tDBConnection({database.settings})
        rows = tFileInputDelimited(file="in.csv", schema={{id: int @key, name: str @length(2)}})
        rows.reject -> tDBOutput(connection=db, table="bad", table_action="create")
    """)
    assert database.sql("select name from bad") == [("too long",), ("b",)]


def test_parallel_flows_may_all_find_a_table_missing(project, database):
    project.output(f"""
        db = tDBConnection({database.settings})
        loop = tLoop(start=1, stop=3)
        loop.iterate(parallel=3) -> tFixedFlowInput(rows=[{{id = loop.CURRENT_VALUE}}])
            -> tDBOutput(connection=db, table="people", table_action="create_if_missing")
            -> tSleep(seconds=0.3)
    """)
    assert database.sql("select count(*) from people") == [(3,)]


def test_a_sum_of_decimals_in_sqlite_is_a_decimal(project, sqlite):
    sqlite.sql(
        "create table t (n decimal(9, 2))",
        "insert into t values " + ", ".join(["(0.1)"] * 400),
    )
    printed = project.output(f"""
        db = tDBConnection({sqlite.settings})
        sums = tDBInput(
            connection=db, schema={{n: decimal(9, 2)}},
            query="select sum(n) from t union all values (100.1 - 100), (0.3 - 0.1 - 0.2), (1.000001)",
        ) -> tLogRow()
        sums.reject -> tMap {{ output {{ text = "refused " + row.errorCode }} }} -> tLogRow()
    """)
    assert printed.startswith("40.00\n0.10\n0.00\nrefused")


def test_a_dynamic_number_keeps_its_digits_as_text(project, sqlite):
    project.write("in.json", f'[{{"id": 1, "n": {10**30 + 1}}}]')
    project.output(f"""
        db = tDBConnection({sqlite.settings})
        tFileInputJSON(file="in.json", schema={{id: int, rest: dynamic}})
            -> tDBOutput(connection=db, table="t", table_action="create")
    """)
    assert sqlite.sql("select n from t") == [(str(10**30 + 1),)]


def test_sqlite_numbers_and_dates_read_in_bulk_as_one_by_one(project, sqlite):
    sqlite.sql(
        "create table t (price decimal(6, 2), day date)",
        "insert into t values (2, '2024-02-29'), (2.5, null), (0.1 + 0.2, '2024-03-01')",
        "insert into t values (1.234, '2024-03-02'), (null, '2024-03-03')",
    )
    printed = project.output(f"""
        db = tDBConnection({sqlite.settings})
        read = tDBInput(
            connection=db, query="select * from t",
            schema={{price: decimal(6, 2)?, day: date? @format("dd/MM/yyyy")}},
        ) -> tLogRow()
        read.reject -> tMsgBox(message=row.errorMessage)
    """)
    assert printed.splitlines() == [
        *("2.00|29/02/2024", "2.50|", "0.30|01/03/2024"),
        "price: '1.234' has more places than decimal(6, 2) holds",
        "|03/03/2024",
    ]


def test_an_upsert_refuses_a_key_that_its_column_would_round(project, postgresql):
    postgresql.sql("create table rates (level numeric(3, 1))")
    done = project.job(f"""
        db = tDBConnection({postgresql.settings})
        tFixedFlowInput(rows=[{{level = 1.25}}])
            -> tDBOutput(connection=db, table="rates", action="upsert", key=[row.level])
    """)
    assert "cannot hold this key exactly" in done.stderr


def test_a_dynamic_column_cannot_turn_from_numbers_to_text(project, sqlite):
    rows = ", ".join(["(1)"] * 2500)
    sqlite.sql("create table codes (code)", f"insert into codes values {rows}, ('007')")
    done = project.job(f"""
        db = tDBConnection({sqlite.settings})
        tDBInput(connection=db, query="select * from codes", schema={{rest: dynamic}})
            -> tDBOutput(connection=db, table="copied", table_action="create")
    """)
    assert "the column code holds numbers, and later text" in done.stderr
