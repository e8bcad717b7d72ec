"""Rows that are found or updated many at a time end as they would one by one."""

import csv
import io
import random
import re

import pytest

SCHEMA = """{
    id: int, code: str, note: str?, price: decimal(6, 2)?, rate: float?, ok: bool?,
    day: date?, at: datetime?,
}"""
COLUMNS = """id int, code {code}, note varchar(12), price decimal(5, 2), rate double precision,
    ok boolean, day date, at timestamp(6) null, check (price <> 7)"""
# Each table's action, key and constraints.
TABLES = {
    "by_number": ("upsert", "row.id", ", primary key (id)"),
    "by_text": ("upsert", "row.code", ", unique (code)"),
    "by_both": ("upsert", "row.id, row.code", ""),
    "many_matches": ("update", "row.code", ""),
    "also_unique": ("upsert", "row.id", ", primary key (id), unique (code)"),
    "missing": ("insert_missing", "row.code", ""),
    "inserted": ("insert", "row.id", ", primary key (id), unique (code, day)"),
}
NOTES = ["", "NULL", "None", "a'b\"c\\d%s", "{x,y}", "é\n😀", " ", "?", "plain"]


def rows(seed, count):
    chance, text = random.Random(seed), io.StringIO()
    written = csv.writer(text)
    written.writerow(re.findall(r"(\w+):", SCHEMA))
    for _ in range(count):
        number, is_bad = chance.randrange(3000), chance.random() < 0.005
        note = "far too long for it" if is_bad else chance.choice(NOTES)
        price = chance.choice(
            ["7", "1000"] if chance.random() < 0.005 else ["", "-1.5"]
        )
        code = chance.choice(["k{}", "K{}", "k{} "]).format(chance.randrange(2000))
        rest = [["", "1e-7", "0.1"], ["", "true", "no"], ["", "2024-02-29"]]
        rest.append(["", "2024-01-02T03:04:05.000006"])
        written.writerow([number, code, note, price, *map(chance.choice, rest)])
    return text.getvalue()


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_batches_give_what_single_statements_give(project, request, kind):
    database = request.getfixturevalue(kind)
    code = "char(6)" if kind == "postgresql" else "varchar(6)"  # Both ignore something.
    if kind == "postgresql":
        # Or it may check a lone statement's values though that finds no row.
        plans = "plan_cache_mode = force_generic_plan"
        database.sql(f"alter database {database.name} set {plans}")
    project.write("old.csv", rows(1, 150))
    project.write("new.csv", rows(2, 700))
    steps = "".join(
        f"""
        tFileInputDelimited(file="old.csv", schema=Thing) -> {name}_old = tDBOutput(connection=db, table="{name}")
        {name}_old.reject -> tFileOutputDelimited(file="old_rejects.csv")
        tFileInputDelimited(file="new.csv", schema=Thing)
            -> {name} = tDBOutput(connection=db, table="{name}", action="{action}", key=[{key}])
        {name}.reject -> tLogRow()
        tMsgBox(message=f"{{{name}.NB_LINE_INSERTED}} {{{name}.NB_LINE_UPDATED}}")"""
        for name, (action, key, _) in TABLES.items()
    )
    compiled = project.compile(f"""schema Thing {SCHEMA}
    job Test {{
        db = tDBConnection({database.settings}, auto_commit=True)
        tPrejob().on_component_ok -> db {steps}
    }}""")
    set_up = [
        statement
        for name, (_, _, constraints) in TABLES.items()
        for statement in (
            f"drop table if exists {name}",
            f"create table {name} ({COLUMNS.format(code=code)}{constraints})",
            f"create index {name}_code on {name} (code)",
        )
    ]
    everything = " union all ".join(f"select '{it}', t.* from {it} t" for it in TABLES)
    module, results = compiled.modules["Test"], []
    batched = "return list(self.batches."
    telling = module.replace(batched, f"sys.stderr.write('batch'); {batched}")
    singly = re.sub(r"batches = \w+Batches", "", module)
    singly = singly.replace("self.refused_number(error)", "0")
    for text in (telling, singly):
        project.write("build/Test.py", text)
        database.sql(*set_up)
        done = project.run("Test")
        assert done.returncode == 0, done.stderr
        assert ("batch" in done.stderr) == (text is telling)
        tables = sorted(map(repr, database.sql(everything)))
        results.append((done.stdout.split("\n"), tables))
    for batched, single in zip(*results):
        assert batched == single


def test_a_trigger_sees_updates_in_their_order(project, database):
    database.sql(
        "create table things (id int primary key, n int)",
        "insert into things values (1, 0), (2, 0), (3, 0)",
        "create table seen (ids text)",
        "insert into seen values ('')",
    )
    note = "update seen set ids = concat(ids, new.id);"
    trigger = "create trigger noting after update on things for each row"
    if database.type == "postgresql":
        body = f"$$ begin {note} return null; end $$"
        database.sql(
            f"create function note() returns trigger language plpgsql as {body}",
            f"{trigger} execute function note()",
        )
    else:
        is_sqlite = database.type == "sqlite"
        note = (
            note.replace("concat(ids, new.id)", "ids || new.id") if is_sqlite else note
        )
        database.sql(f"{trigger} begin {note} end")
    project.output(f"""
        db = tDBConnection({database.settings})
        tFixedFlowInput(rows=[{{id = 3, n = 1}}, {{id = 1, n = 1}}, {{id = 2, n = 1}}])
            -> tDBOutput(connection=db, table="things", action="update", key=[row.id])
    """)
    assert database.sql("select ids from seen") == [("312",)]
