"""Connections, and what is committed when."""

import pytest

import tjc
from database_servers import PASSWORD

NOTES = "create table notes (id int primary key)"


def insert(*ids, name="", connection="db"):
    rows = ", ".join(f"{{id = {id}}}" for id in ids)
    label = f"{name} = " if name else ""
    return f'{label}tFixedFlowInput(rows=[{rows}]) -> tDBOutput(connection={connection}, table="notes")'


def opened(database, more=""):
    database.sql(NOTES)
    return f"tPrejob().on_component_ok -> db = tDBConnection({database.settings}{more})"


def saved(database):
    return [id for (id,) in database.sql("select id from notes order by id")]


def test_a_transaction_lasts_until_commit_or_rollback(project, database):
    printed = project.output(f"""
        {opened(database)}
        {insert(1)}
        tDBCommit(connection=db)
        {insert(2)}
        tDBInput(connection=db, query="select count(*) from notes", schema={{n: int}}) -> tLogRow()
        tDBRollback(connection=db)
        tDBRow(connection=db, query="insert into notes values (3); insert into notes values (4)")
        tDBCommit(connection=db)
        tDBRow(connection=db, query="select 1")
        tPostjob().on_component_ok -> tDBClose(connection=db)
    """)
    assert (printed, saved(database)) == ("2\n", [1, 3, 4])


@pytest.mark.parametrize("ending", ["", "tDBClose(connection=db)"])
def test_uncommitted_writes_fail_the_job(project, database, ending):
    done = project.job(f"{opened(database)}\n{insert(1)}\n{ending}")
    assert done.returncode == 1 and "never committed" in done.stderr
    assert saved(database) == []


def test_a_failure_rolls_back_before_the_postjob(project, database):
    done = project.job(f"""
        {opened(database)}
        {insert(1)}
        tDie()
        tPostjob().on_component_ok -> audit = tDBRow(connection=db, query="insert into notes values (99)")
        audit.on_component_ok -> tDBCommit(connection=db, close=True)
    """)
    assert (done.returncode, saved(database)) == (4, [99])


def test_a_flow_that_fails_and_recovers_undoes_only_itself(project, database):
    project.write(
        "in.csv", "id\n" + "".join(f"{id}\n" for id in range(10, 20_000)) + "x\n"
    )
    project.output(f"""
        {opened(database)}
        {insert(1)}
        {insert(2, 3, 1, name="twice")}
        twice.on_subjob_error(recover=True) -> tWarn()
        long = tFileInputDelimited(file="in.csv", schema={{id: int}}) -> tDBOutput(connection=db, table="notes")
        long.on_subjob_error(recover=True) -> tWarn()
        wrong = tDBInput(connection=db, query="select * from nowhere", schema={{id: int}}) -> tLogRow()
        wrong.on_subjob_error(recover=True) -> tWarn()
        {insert(4)}
        tDBCommit(connection=db)
    """)
    assert saved(database) == [1, 4]


def test_auto_commit_keeps_what_was_finished(project, database):
    outside = {
        "sqlite": "vacuum",
        "postgresql": "vacuum",
        "mysql": "optimize table notes",
    }
    done = project.job(f"""
        {opened(database, ", auto_commit=True")}
        {insert(1)}
        tDBRow(connection=db, query="{outside[database.type]}")
        tDBRow(connection=db, query="insert into notes values (2)")
        {insert(3, 3)}
    """)
    assert (done.returncode, saved(database)) == (1, [1, 2])


@pytest.mark.parametrize("is_opened", [True, False])
def test_iterating_over_a_query_while_writing(project, database, is_opened):
    start = opened(database)
    database.sql(
        f"insert into notes values {', '.join(f'({id})' for id in range(2500))}"
    )
    project.output(f"""
        {start if is_opened else f"db = tDBConnection({database.settings})"}
        tDBInput(connection=db, query="select id from notes", schema={{id: int}})
            -> tFilterRow(where=row.id % 1000 == 0) -> each = tFlowToIterate()
        each.iterate(parallel=2) -> add = tDBRow(connection=db, query=f"insert into notes values ({{each.id + 5000}})")
        {"add.on_component_ok -> tDBCommit(connection=db)" * is_opened}
    """)
    assert saved(database)[2500:] == [5000, 6000, 7000]


def test_parallel_branches_share_a_transaction(project, database):
    project.output(f"""
        {opened(database)}
        both = tParallelize()
        both.parallelize -> {insert(1, 2)}
        both.parallelize -> {insert(3, 4)}
        both.synchronize -> tDBCommit(connection=db)
    """)
    assert saved(database) == [1, 2, 3, 4]


def test_a_branch_that_would_wait_for_ever_says_so(project, sqlite):
    done = project.job(f"""
        {opened(sqlite)}
        {insert(1)} -> each = tFlowToIterate()
        each.iterate(parallel=2) -> tDBRow(connection=db, query="delete from notes")
    """)
    assert "the flow that started this branch is using db" in done.stderr


def test_a_connection_opened_in_a_branch_must_commit_there(project, sqlite):
    sqlite.sql(NOTES)
    done = project.job(f"""
        tParallelize().parallelize -> db = tDBConnection({sqlite.settings})
        db.on_component_ok -> {insert(1)}
    """)
    assert done.returncode == 1 and "never committed" in done.stderr


@pytest.mark.parametrize(
    ("last", "status", "left"),
    [
        ("", 0, [1, 2, 3]),
        ("tDie()", 4, []),
        ("tRunJob(job=Failing, die_on_error=False)", 1, []),
    ],
)
def test_child_jobs_join_a_shared_connection(project, database, last, status, left):
    database.sql(NOTES)
    project.compile(f"""
        job Open {{ tPrejob().on_component_ok -> tDBConnection({database.settings}, shared="shop") }}
        job Child {{
            tPrejob().on_component_ok -> db = tDBConnection({database.settings}, shared="shop")
            {insert(2)}
            tDBClose(connection=db)
        }}
        job Bare {{ db = tDBConnection(shared="shop"), {insert(3)} }}
        job Failing {{ db = tDBConnection(shared="shop"), {insert(4)}, tDie() }}
        job Test {{
            db = tDBConnection(shared="shop")
            tRunJob(job=Open)
            {insert(1)}
            tRunJob(job=Child)
            tRunJob(job=Bare)
            {last}
            tDBCommit(connection=db)
        }}""")
    done = project.run("Test")
    assert (done.returncode, saved(database)) == (status, left), done.stderr


def test_a_retry_does_not_repeat_rows(project, database):
    project.output(f'''
        {opened(database)}
        {insert(1)}
        tFixedFlowInput(rows=[{{id = 2}}, {{id = 3}}], retries=1, retry_wait=0)
            -> tDBRow(connection=db, query=f"insert into notes values ({{row.id}})")
            -> tPythonRow(code="""
                import os
                if row.id == 3 and not os.path.exists("tried"):
                    os.mkdir("tried")
                    raise OSError("not yet")
            """)
        tDBCommit(connection=db)
    ''')
    assert saved(database) == [1, 2, 3]


def test_resuming_repeats_just_what_was_not_committed(project, database):
    start = opened(database)
    database.sql("create table own (id int)")
    project.compile(f"""
        job Child {{ db = tDBConnection(shared="shop"), {insert(20)} }}
        job Test(resumable=True) {{
            {start[:-1]}, shared="shop")
            own = tDBConnection({database.settings})
            tFixedFlowInput(rows=[{{id = 1}}]) -> tDBOutput(connection=own, table="own")
            {insert(1)}
            tDBCommit(connection=db)
            {insert(9)}
            tDBRollback(connection=db)
            loop = tLoop(start=2, stop=3)
            loop.iterate -> tDBRow(connection=db, query=f"insert into notes values ({{loop.CURRENT_VALUE}})")
            tRunJob(job=Child)
            tFileInputDelimited(file="late.csv", schema={{id: int}}) -> tDBOutput(connection=db, table="notes")
            tDBCommit(connection=db)
            tFileInputDelimited(file="later.csv", schema={{id: int}}) -> tLogRow()
        }}""")
    assert project.run("Test", "--checkpoint", "state").returncode == 1
    assert saved(database) == [1]
    for name, status in (("late.csv", 1), ("later.csv", 0)):
        project.write(name, "id\n30\n")
        done = project.run("Test", "--checkpoint", "state", "--resume")
        assert (done.returncode, saved(database)) == (
            status,
            [1, 2, 3, 20, 30],
        ), done.stderr
    assert database.sql("select * from own") == [(1,)]


def test_files_wait_for_the_commit(project, postgresql):
    postgresql.sql("create table notes (id int unique deferrable initially deferred)")
    done = project.job(f"""
        db = tDBConnection({postgresql.settings})
        {insert(1, 1)} -> tFileOutputDelimited(file="out.csv")
    """)
    assert "cannot commit" in done.stderr and not (project.folder / "out.csv").exists()


def test_mariadb_makes_a_table_without_committing_the_rest(project, mariadb):
    start = opened(mariadb)
    mariadb.sql("create table other (id int)", "insert into other values (7)")
    project.output(f"""
        {start}
        {insert(1)}
        tFixedFlowInput(rows=[{{id = 1}}]) -> tDBOutput(connection=db, table="other", table_action="recreate")
        tDBRollback(connection=db)
    """)
    assert (saved(mariadb), mariadb.sql("select * from other")) == ([], [(7,)])


def test_a_slow_statement_can_time_out(project, postgresql):
    done = project.job(f"""
        db = tDBConnection({postgresql.settings})
        tDBRow(connection=db, query="select pg_sleep(3600)", timeout=0.3)
    """)
    assert "timed out" in done.stderr
    running = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"
    assert postgresql.sql(running) == []


def test_a_wrong_password_is_not_shown(project, postgresql):
    settings = postgresql.settings.replace(f'"{PASSWORD}"', "context.password")
    done = project.job(
        f"""context {{ password: secret }}
        tPrejob().on_component_ok -> db = tDBConnection({settings})
        tPostjob().on_component_ok -> tDBCommit(connection=db, close=True)""",
        *("--context_param", "password=hunter2", "--log4jLevel", "debug"),
    )
    assert "cannot connect to shop_" in done.stderr and "hunter2" not in done.stderr
    assert done.stderr.count("error: job") == 1


def test_a_missing_driver_is_named_before_any_work(project):
    body = """context { kind: str = "postgresql" }
        tMsgBox(message="working")
        db = tDBConnection(type=KIND, database="a.db")
        tDBRow(connection=db, query="select 1")"""
    for kind in ('"postgresql"', "context.kind"):
        project.compile(f"job Test {{ {body.replace('KIND', kind)} }}")
        assert '#     "psycopg[binary]>=' in project.read("build/Test.py")
        done = project.run("Test", bare=True)
        assert done.stdout == "" and "pip install 'psycopg[binary]>=" in done.stderr
    assert (
        project.run("Test", "--context_param", "kind=sqlite", bare=True).stdout
        == "working\n"
    )


def test_a_failed_flow_lets_go_of_the_sqlite_file(project, sqlite):
    sqlite.sql(NOTES)
    done = project.job(f"""
        db = tDBConnection({sqlite.settings}, options="busy_timeout=10")
        {insert(1, 1, name="twice")}
        twice.on_subjob_error(recover=True) -> again = tDBRow(connection=db, query="insert into notes values (2), (2)")
        again.on_subjob_error -> {insert(3)}
    """)
    assert (done.returncode, saved(sqlite)) == (1, [3])


def test_two_descriptions_of_one_database_do_not_wait(project, database):
    database.sql(NOTES, "insert into notes values (1)")
    project.output(f"""
        source = tDBConnection({database.settings})
        target = tDBConnection({database.settings})
        tDBInput(connection=source, query="select id + 1 from notes", schema={{id: int}}, timeout=20)
            -> tDBOutput(connection=target, table="notes", table_action="truncate")
            -> tDBOutput(connection=source, table="copies", table_action="create")
    """)
    assert (saved(database), database.sql("select * from copies")) == ([2], [(2,)])


def test_an_iteration_can_replace_the_table_that_it_came_from(project, database):
    database.sql(NOTES, "insert into notes values (1)")
    project.output(f"""
        db = tDBConnection({database.settings})
        tDBInput(connection=db, query="select id from notes", schema={{id: int}}, timeout=20)
            -> each = tFlowToIterate()
        each.iterate -> tFixedFlowInput(rows=[{{id = each.id + 1}}])
            -> tDBOutput(connection=db, table="notes", table_action="recreate")
    """)
    assert saved(database) == [2]


def test_sqlite_does_not_wait_for_the_flow_around_it(project, sqlite):
    sqlite.sql(NOTES)
    done = project.job(f"""
        db = tDBConnection({sqlite.settings})
        {insert(1)} -> each = tFlowToIterate()
        each.iterate -> tDBRow(connection=db, query="delete from notes")
    """)
    assert "uncommitted writes on another connection" in done.stderr


def test_a_commit_for_each_row_cannot_close(project, sqlite):
    with pytest.raises(tjc.CompileError, match="after the first row"):
        project.job(
            f"{opened(sqlite)}\n{insert(1, 2)} -> tDBCommit(connection=db, close=True)"
        )


def test_a_statement_may_end_with_a_commit(project, database):
    project.output(f"""
        {opened(database)}
        {insert(1)}
        tDBRow(connection=db, query="insert into notes values (2); COMMIT;")
        {insert(3)}
        tDBCommit(connection=db)
        tDBRow(connection=db, query="insert into notes values (4); commit")
    """)
    assert saved(database) == [1, 2, 3, 4]


def test_mariadb_can_read_a_table_made_in_mid_transaction(project, mariadb):
    project.output(f"""
        {opened(mariadb)}
        {insert(1)}
        tDBRow(connection=db, query="select * from notes")
        tFixedFlowInput(rows=[{{id = 2}}])
            -> tDBOutput(connection=db, table="new", table_action="create", action="upsert", key=[row.id])
        tDBCommit(connection=db)
    """)
    assert mariadb.sql("select * from new") == [(2,)]


def test_a_child_gives_its_rows_before_their_table_is_locked(each_engine, database):
    database.sql(NOTES, "insert into notes values (1)")
    each_engine.compile(f"""
        job Child {{
            db = tDBConnection({database.settings})
            tDBInput(connection=db, query="select id + 1 as id from notes", schema={{id: int}}, timeout=20)
                -> tDBOutput(connection=db, table="seen", table_action="create") -> tBufferOutput()
        }}
        job Test {{
            db = tDBConnection({database.settings})
            tRunJob(job=Child) -> tDBOutput(connection=db, table="notes", table_action="truncate")
        }}""")
    done = each_engine.run("Test")
    assert (done.returncode, saved(database)) == (0, [2]), done.stderr


def test_a_read_does_not_lock_out_a_write_when_the_type_is_a_variable(project, sqlite):
    sqlite.sql(
        NOTES, f"insert into notes values {', '.join(f'({id})' for id in range(4500))}"
    )
    settings = 'type=context.kind, among=["sqlite", "mysql"], database="shop.db"'
    project.output(f"""
        context {{ kind: str = "sqlite" }}
        tPrejob().on_component_ok -> source = tDBConnection({settings})
        target = tDBConnection({settings}, options="cache_size=1")
        tDBInput(connection=source, query="select hex(zeroblob(9)) from notes", schema={{text: str}}, timeout=10)
            -> tDBOutput(connection=target, table="copies", table_action="create")
    """)
    assert sqlite.sql("select count(*) from copies") == [(4500,)]
