"""tDBSCD."""

HEADER = "code,name,city,tier,born\n"
SHOWN = """{
    sk: int, code: str, name: str?, city: str, tier: int, last_tier: int?, born: int,
    scd_start: datetime @format("MM"), scd_end: datetime? @format("MM"), n: int, is_current: bool,
}"""


def test_each_type_of_change(project, database):
    project.compile(f"""job Test {{
        context {{ month: int }}
        db = tDBConnection({database.settings})
        tFileInputDelimited(file="in.csv", schema={{code: str @key, name: str?, city: str, tier: int, born: int}})
            -> keep = tDBSCD(
                connection=db, table="customers", table_action="create_if_missing",
                type1=[row.name], type2=[row.city], type3={{tier = "last_tier"}},
                surrogate="sk", version="n", active="is_current", effective=date(2024, context.month, 1),
            )
        keep.reject -> tMsgBox(message=row.errorMessage)
        tMsgBox(message=f"{{keep.NB_LINE_INSERTED}} new, {{keep.NB_LINE_UPDATED}} changed")
        tDBInput(connection=db, schema={SHOWN}, query=
            "select sk, code, name, city, tier, last_tier, born, scd_start, scd_end, n, is_current from customers order by sk"
        ) -> tFileOutputDelimited(file="out.csv", header=False)
    }}""")

    def load(month, rows):
        project.write("in.csv", HEADER + rows)
        done = project.run("Test", "--context_param", f"month={month}")
        assert done.stderr == ""
        return done.stdout

    assert (
        load(1, "a,Ann,Oslo,1,1990\nA,,Rome,1,1980\nA,,Rome,1,1980\n")
        == "2 new, 0 changed\n"
    )
    moved = "a,Ann,Bern,1,1\nA,,Rome,2,1980\n"
    assert load(2, moved) == "1 new, 2 changed\n"
    assert load(3, moved) == "0 new, 0 changed\n"
    assert load(4, "a,Anna,Bern,1,1\na,Anna,Kiel,1,1\n") == (
        "the key a came before, with other values\n0 new, 1 changed\n"
    )
    assert load(1, "a,Anna,Kiel,1,1\n").startswith(
        "the version of a starts after 2024-01-01"
    )
    assert project.read("out.csv") == (
        "1,a,Anna,Oslo,1,,1990,01,02,1,false\n"
        "2,A,,Rome,2,1,1980,01,,1,true\n"
        "3,a,Anna,Bern,1,,1990,02,,2,true\n"
    )


def test_many_rows_with_no_surrogate(each_engine, database):
    each_engine.compile(f"""job Test {{
        context {{ month: int }}
        db = tDBConnection({database.settings})
        tFileInputDelimited(file="in.csv", schema={{id: int @key, price: decimal(6, 2)}})
            -> tDBSCD(connection=db, table="prices", table_action="create_if_missing", type2=[row.price], effective=date(2024, context.month, 1))
    }}""")
    for month in (1, 2):
        rows = (f"{id},{0.1 * month if id % 2 else 5:.2f}\n" for id in range(5000))
        each_engine.write("in.csv", "id,price\n" + "".join(rows))
        assert each_engine.run("Test", "--context_param", f"month={month}").stderr == ""
    assert database.sql("select count(*), count(scd_end) from prices") == [(7500, 2500)]
