"""Polars reads PostgreSQL's pages itself, and must give the Python engine's rows."""

from conftest import Project

# Each column's declared type, its usual value, and odd ones for a few rows.
COLUMNS = {
    "whole": ("int", "n::int8", "null", "-9223372036854775808"),
    "counted": ("int?", "n::numeric", "5.00", "5.5", "1e19", "'NaN'", "null"),
    "padded": ("int", "n * 1.0", "0.5"),
    "price": ("decimal(7, 2)", "round(n / -8.0, 2)", "1.500", "1.505", "1e5", "1e-7"),
    "units": ("decimal(5, 1)?", "n % 9999", "10000", "null"),
    "ratio": ("float?", "n / 7::float8", "'-0'", "'NaN'", "'-inf'", "1e300", "null"),
    "share": ("float", "n / 7.0", "1e400", "1e-30"),
    "short": ('float @format("Float")', "n / 7::float8", "1e39"),
    "flag": ("bool?", "n % 2 = 0", "null"),
    "note": ("str?", "'é' || n", "''", "null", "E' a\\n,\"\\u001f'"),
    "day": ('date @format("dd/MM/yyyy")', "date '2000-01-01' + n", "'0001-01-01'"),
    "midnight": ("datetime?", "date '2000-01-01' + n", "'9999-12-31'", "null"),
    "moment": ("datetime", "timestamp '2024-01-01' + n * interval '1.25 s'", "null"),
    "zoned": ("datetime?", "timestamptz '2024-03-01Z' + n * interval '1 h'", "null"),
    "dated": ("date", "timestamp '2024-01-01'", "'2024-01-01 00:00:01'"),
    "spelt": ("int?", "n::text", "' 7 '", "'x'", "''"),
    "list": ("str", "array[n / 2.0]", "null"),
    "document": ("str", "to_jsonb(n / 2.0)", "'[1.10]'"),
}
ROWS = 7000  # A first batch of 2,000, which Python reads, and two pages.


def selected():
    at = iter(range(2001, ROWS, 109))
    for name, (_, usual, *odd) in COLUMNS.items():
        cases = " ".join(f"when {next(at)} then {it}" for it in odd)
        yield f'case n {cases} else {usual} end as "{name}"'


def test_every_kind_of_cell_in_the_jobs_own_session(tmp_path, postgresql):
    postgresql.sql(
        f"create view cells as select {', '.join(selected())} from generate_series(1, {ROWS}) n"
    )
    fields = ", ".join(f"{name}: {kind}" for name, (kind, *_) in COLUMNS.items())
    reads = {
        "plain": ("set timezone = 'UTC'", ""),
        "fitted": ("set timezone = 'Europe/Oslo'", ", coerce=True, trim=True"),
        "offset": ("set timezone = 'UTC-5'", ""),  # Python has no such zone.
    }
    flows = "".join(
        f"""
        tDBRow(connection=db, query="{setting}")
        {name} = tDBInput(connection=db, query=f"select * from own where {{1}} = 1", schema=Cells{options})
            -> tFileOutputDelimited(file="{name}.csv", quoting="all")
        {name}.reject -> tFileOutputDelimited(file="{name}_bad.csv")"""
        for name, (setting, options) in reads.items()
    )
    source = f"""
    schema Cells {{ {fields} }}
    job Test {{
        tPrejob().on_component_ok -> db = tDBConnection({postgresql.settings})
        tDBRow(connection=db, query="create temp table own as select * from cells")
        {flows}
        tDBRow(connection=db, query="set datestyle = 'SQL, DMY'")
        # Its writes make the rows that are still to come wait on disk.
        days = tDBInput(
            connection=db, schema={{n: int, day: date}},
            query="select n, date '2024-02-01' + n % 9 from generate_series(1, 160000) n",
        ) -> tDBOutput(connection=db, table="days", table_action="create_if_missing")
        tDBInput(connection=db, query="select count(distinct n), max(day) from days", schema={{n: int, day: date}})
            -> tLogRow()
        tDBRollback(connection=db)
        tMsgBox(message=f"{{plain.NB_LINE}} {{days.NB_LINE}}")
    }}"""
    files = []
    for engine in ("python", "polars"):
        project = Project(tmp_path / engine, engine)
        project.compile(source)
        done = project.run("Test")
        assert done.stdout == "160000|2024-02-09\n7000 160000\n", done.stderr
        files.append({it.name: it.read_bytes() for it in project.folder.glob("*.csv")})
    assert project.read("build/Test.py").count("= FramePostgreSQLReader(") == 5
    assert files[0] == files[1]
    assert ',"2024-03-01T06:00:00",' in project.read("offset.csv").splitlines()[1]
    assert project.read("plain_bad.csv").count("BAD_VALUE") == 17


def test_a_failure_between_pages_leaves_the_transaction_whole(tmp_path, postgresql):
    postgresql.sql("create table notes (id int)")
    late = "select case when n < 70000 then {} end from generate_series(1, 130000) n"
    reads = {
        "division by zero": ("int", "1 else 1 / (n - n)", ""),
        "row 70000: column a: there is no value": ("int", "1", ""),
        "date too large": ("date", "current_date else 'infinity'", ""),
        "timed out": ("int", "1 else length(pg_sleep(3600)::text)", ", timeout=0.5"),
    }
    flows = "".join(
        f"""
        read{at} = tDBInput(connection=db, query="{late.format(value)}", schema={{a: {kind}}}{limit})
            -> tFileOutputDelimited(file="out.csv")
        read{at}.on_subjob_error(recover=True) -> tMsgBox(message=f"{{read{at}.ERROR_MESSAGE}}")"""
        for at, (kind, value, limit) in enumerate(reads.values())
    )
    project = Project(tmp_path, "polars")
    printed = project.output(f"""
        tPrejob().on_component_ok -> db = tDBConnection({postgresql.settings})
        tDBRow(connection=db, query="insert into notes values (1)")
        {flows}
        tDBCommit(connection=db)
    """)
    for expected, line in zip(reads, printed.splitlines(), strict=True):
        assert expected in line
    assert postgresql.sql("select * from notes") == [(1,)]
