"""The option `skip_bad_rows`."""


def test_bad_rows_are_logged_and_left_out(each_engine, sqlite):
    each_engine.write("in.csv", "id\n1\n1\n2\n" + "x\n" * 150)
    done = each_engine.job(f"""
        db = tDBConnection({sqlite.settings})
        tLogCatcher() -> tDie()
        tFileInputDelimited(file="in.csv", schema={{id: int @key}}, skip_bad_rows=True)
            -> tDBOutput(connection=db, table="t", table_action="create", skip_bad_rows=True)
    """)
    assert (done.returncode, sqlite.sql("select * from t")) == (0, [(1,), (2,)])
    assert "skipped line 5: id: 'x' is not an int" in done.stderr
    assert done.stderr.count("skipped line") == 100 and "150 rows in all" in done.stderr
    assert "skipped a row: UNIQUE constraint failed" in done.stderr


def test_it_needs_bad_rows_that_go_nowhere(project):
    found = project.check("""job A {
        a = tFileInputDelimited(file="a", schema={id: int}, skip_bad_rows=True) -> tLogRow(skip_bad_rows=True)
        a.reject -> tLogRow()
    }""")
    assert [it.hint for it in found] == [
        "remove the option, or the link",
        "remove the option",
    ]
