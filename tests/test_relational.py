"""tMap, tFilterRow, tAggregateRow, tSortRow and tUniqRow, on both engines."""

import pytest

SALES = """sales = tFixedFlowInput(rows=[
    {id = 1, shop = "b", amount = 2.50}, {id = 2, shop = "a", amount = None},
    {id = 3, shop = None, amount = 1.00}, {id = 4, shop = "b", amount = 0.25},
    {id = 5, shop = "B", amount = 2.50},
])
"""
SHOPS = """shops = tFixedFlowInput(rows=[
    {shop = "b", town = "Oslo"}, {shop = None, town = "Nowhere"},
    {shop = "a", town = "Lima"}, {shop = "b", town = "Pune"}, {shop = None, town = "Void"},
])
"""


def ports(project, body, *names):
    """The rows that each of these ports gives, as one line of text."""
    writers = "".join(
        f'\n{name} -> tFileOutputDelimited(file="{name}.csv", header=False)'
        for name in names
    )
    project.output(SALES + SHOPS * ("shops" in body) + body + writers)
    return [" ".join(project.read(f"{name}.csv").split()) for name in names]


@pytest.mark.parametrize(
    ("side", "match", "expected"),
    [
        ("inner", "@first", "1,Oslo 2,Lima 4,Oslo"),
        ("inner", "@last", "1,Pune 2,Lima 4,Pune"),
        ("inner", "@all", "1,Oslo 1,Pune 2,Lima 4,Oslo 4,Pune"),
        ("left", "@last", "1,Pune 2,Lima 3, 4,Pune 5,"),
        ("left", "@all", "1,Oslo 1,Pune 2,Lima 3, 4,Oslo 4,Pune 5,"),
        ("inner", 'and s.town != "Oslo"', "1,Pune 2,Lima 4,Pune"),
        ("left", "and len(s.town) > row.id + 2 @last", "1,Pune 2, 3, 4, 5,"),
    ],
)
def test_joins(each_engine, side, match, expected):
    body = f"""sales -> m = tMap {{
        {side} join shops as s on s.shop == row.shop {match}
        output {{ row.id, s.town }}
    }}"""
    assert ports(each_engine, body, "m") == [expected]


def test_a_duplicate_key_is_named_with_its_remedy(each_engine):
    done = each_engine.job(SALES + SHOPS + """sales -> tMap {
        left join shops as s on s.shop == row.shop
        output { row.id }
    } -> tLogRow()""")
    assert (done.returncode, done.stdout) == (1, "")
    assert "the lookup s has the key 'b' more than once" in done.stderr
    assert "@first, @last or @all" in done.stderr


def test_outputs_are_independent(each_engine):
    body = """sales -> m = tMap {
        output big where row.amount > 1 { row.id }
        output odd where row.id % 2 == 1 { row.id }
        output rest otherwise { row.id }
    }"""
    assert ports(each_engine, body, "m.big", "m.odd", "m.rest") == [
        "1 5",
        "1 3 5",
        "2 4",
    ]
    assert ports(each_engine, body, "m.rest") == ["2 4"]


def test_unmatched_rows_of_several_joins_keep_their_order(each_engine):
    body = """towns = tFixedFlowInput(rows=[{town = "Oslo", land = "NO"}])
    sales -> m = tMap {
        inner join shops as s on s.shop == row.shop @first
        let place = f"in:{s.town}"
        inner join towns as t on t.town == s.town
        output found { row.id, t.land }
        output lost unmatched { row.id, place, t.land }
    }"""
    assert ports(each_engine, body, "m.found", "m.lost") == [
        "1,NO 4,NO",
        "2,in:Lima, 3,in:, 5,in:,",
    ]


def test_a_row_error_takes_the_row_out_of_every_output(each_engine):
    body = """sales -> m = tMap {
        output first { row.id }
        output second where row.id > 1 { share = 1 / (row.id - 3) }
    }"""
    assert ports(each_engine, body, "m.first", "m.second", "m.reject") == [
        "1 2 4 5",
        "-1.0 1.0 0.5",
        "3,,1.00,BAD_VALUE,share: division by zero",
    ]


def test_a_lookup_may_be_made_of_the_rows_that_it_joins(each_engine):
    body = """sales -> totals = tAggregateRow(by=[row.shop], values={total = sum(row.amount)})
    sales -> m = tMap {
        inner join totals as t on t.shop == row.shop
        output { row.id, t.total }
    }"""
    assert ports(each_engine, body, "m") == ["1,2.75 2, 4,2.75 5,2.50"]


def test_a_lookup_may_be_keyless(each_engine):
    body = """sales -> most = tAggregateRow(values={amount = max(row.amount)})
    sales -> m = tMap {
        inner join most as top
        output where row.amount == top.amount { row.id }
    }"""
    assert ports(each_engine, body, "m") == ["1 5"]


def test_a_named_column_replaces_a_starred_one(each_engine):
    body = "sales -> m = tMap { output where row.id == 1 { row.*, shop = row.shop.upper() } }"
    assert ports(each_engine, body, "m") == ["1,B,2.50"]


def test_filter_and_its_counters(each_engine):
    printed = each_engine.output(SALES + """
        sales -> keep = tFilterRow(where=row.amount > 1) -> tLogRow()
        tMsgBox(message=f"{keep.NB_LINE} {keep.NB_LINE_OK} {keep.NB_LINE_REJECT}")""")
    assert printed == "1|b|2.50\n5|B|2.50\n5 2 3\n"


def test_groups_come_as_first_seen_and_skip_none(each_engine):
    body = """sales -> g = tAggregateRow(by=[row.shop], values={
        n = count(), known = count(row.amount), total = sum(row.amount), mean = avg(row.amount),
        low = min(row.amount), last = last(row.amount), ids = join(str(row.id), "+"),
        mid = avg(row.id), kinds = count_distinct(row.amount),
    })"""
    assert ports(each_engine, body, "g")[0].split() == [
        "b,2,2,2.75,1.375000000000,0.25,0.25,1+4,2.5,2",
        "a,1,0,,,,,2,2.0,0",
        ",1,1,1.00,1.000000000000,1.00,1.00,3,3.0,1",
        "B,1,1,2.50,2.500000000000,2.50,2.50,5,5.0,1",
    ]


def test_no_rows_give_one_group_only_without_keys(each_engine):
    body = """sales -> none = tFilterRow(where=row.id > 9)
    none -> whole = tAggregateRow(values={n = count(), total = sum(row.id), mean = avg(row.id)})
    none -> each = tAggregateRow(by=[row.shop], values={n = count()})"""
    assert ports(each_engine, body, "whole", "each") == ["0,,", ""]


@pytest.mark.parametrize(
    ("kind", "value"), [("int", 2**63 - 1), ("decimal(38, 0)", 10**38 - 1)]
)
def test_a_sum_never_wraps(each_engine, kind, value):
    each_engine.write("in.csv", "k,v\n" + f"a,{value}\n" * 4)
    done = each_engine.job(
        f"""tFileInputDelimited(file="in.csv", schema={{k: str, v: {kind}}})
        -> tAggregateRow(by=[row.k], values={{total = sum(row.v)}}) -> tLogRow()"""
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "too large" in done.stderr


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("row.shop", "3 5 2 1 4"),
        ("desc(row.amount)", "1 5 3 4 2"),
        ("row.shop.lower(), desc(row.id)", "3 2 5 4 1"),
    ],
)
def test_sorting_is_stable_with_none_smallest(each_engine, keys, expected):
    body = f"sales -> tSortRow(by=[{keys}]) -> m = tMap {{ output {{ row.id }} }}"
    assert ports(each_engine, body, "m") == [expected]


def test_uniq_is_exact(each_engine):
    first, later = ports(
        each_engine, "sales -> u = tUniqRow(by=[row.shop])", "u", "u.duplicates"
    )
    assert (first, later) == ("1,b,2.50 2,a, 3,,1.00 5,B,2.50", "4,b,0.25")


def test_a_flow_that_polars_cannot_run_is_named_and_still_runs(project):
    project.engine = "polars"
    compiled = project.compile(
        f"job Test {{ {SALES} sales -> tell = tMsgBox(message=str(row.id)) }}"
    )
    (note,) = compiled.diagnostics
    assert note.severity == "note"
    assert "`sales` stays on the Python engine: `tell` acts on each row" in note.message
    assert "polars" not in compiled.modules["Test"].lower()
    assert project.run("Test").stdout.split() == list("12345")


def test_a_long_chain_stays_flat(each_engine):
    chain = " -> ".join(f"tFilterRow(where=row.id != {at + 2})" for at in range(150))
    assert each_engine.output(f"{SALES} sales -> {chain} -> tLogRow()") == "1|b|2.50\n"


@pytest.mark.parametrize("other", ["", ", top = max(row.rate)"])
def test_sums_of_products_are_exact(each_engine, other):
    each_engine.write(
        "in.csv",
        "k,n,price,rate\na,3,-0.05,1.5\na,,+07.1,0.001\nb,,0,-2\n"
        f"c,{2**63 - 1},99999999.99,0\nc,{2**63 - 1},99999999.99,0\n",
    )
    each_engine.output(
        f"""tFileInputDelimited(
        file="in.csv", schema={{k: str, n: int?, price: decimal(10, 2), rate: decimal(4, 3)}},
    ) -> tAggregateRow(
        by=[row.k], values={{a = sum(row.n * row.price), b = sum(row.price * row.rate){other}}},
    ) -> tMap {{ output {{ row.a, row.b }} }} -> tFileOutputDelimited(file="out.csv")"""
    )
    units = str(2 * (2**63 - 1) * 9999999999)
    assert each_engine.read("out.csv").split() == [
        "a,b",
        "-0.15,-0.06790",
        ",0.00000",
        f"{units[:-2]}.{units[-2:]},0.00000",
    ]


def test_the_parts_of_a_unique_key_stay_apart(each_engine):
    texts = ["", "None", "|", "'", "'|'", "a", "'a'|", "|'a'", "|None", "None|", "\\"]
    rows = [f"{a},{b},{c}" for a in texts for b in texts for c in texts]
    lines = [f"{n},{it}" for n in ("7", "+07") for it in rows]
    each_engine.write("in.csv", "\n".join(["n,a,b,c", *lines]))
    each_engine.output(
        """tFileInputDelimited(file="in.csv", schema={n: int, a: str, b: str, c: str?})
        -> tUniqRow(by=[row.a, row.b, row.c, row.n]) -> tFileOutputDelimited(file="out.csv")"""
    )
    assert each_engine.read("out.csv").split()[1:] == lines[: len(rows)]


@pytest.mark.parametrize(
    ("condition", "other", "as_ints"),
    [
        ("row.n > 0", "0", 2),
        ("row.n > 0 and row.rate != 9", "0", 1),
        ("row.n > 0", "max(row.price) * 0", 1),
    ],
)
def test_sums_are_the_same_whether_or_not_decimals_are_held_as_ints(
    project, condition, other, as_ints
):
    rows = ["2,-0.05,0.5", "0,7.00,1.000", "3,+1.5,0.125", "1,,1e-3", "1, 012.30 ,-1"]
    project.write("in.csv", "\n".join(["n,price,rate", *rows * 1000]))
    project.output(
        f"""tFileInputDelimited(
            file="in.csv", schema={{n: int, price: decimal(10, 2)?, rate: decimal(4, 3)}},
        ) -> tFilterRow(where={condition}) -> tMap {{ output {{ row.*, cost = row.price }} }}
        -> tAggregateRow(values={{
            total = sum(row.cost), mean = round(avg(row.price), 3), other = {other},
            by_n = sum(row.n * row.price), by_rate = sum(row.price * row.rate),
        }}) -> tFilterColumns(drop=[row.other]) -> tFileOutputDelimited(file="out.csv")"""
    )
    assert project.read("out.csv").split()[1] == "13750.00,4.583,16700.00,-12137.50000"
    (module,) = project.folder.glob("build/*.py")
    assert module.read_text("utf-8").count(": DecimalUnitsType(") == as_ints


def test_a_failure_after_an_aggregate_shows_the_finished_row(project):
    project.write("in.csv", "k,price\na,1.50\na,2.00\n")
    done = project.job(
        """tFileInputDelimited(file="in.csv", schema={k: str, price: decimal(10, 2)})
        -> tAggregateRow(by=[row.k], values={total = sum(row.price), n = count_distinct(row.k)})
        -> tMap { output { share = row.total / (row.n - 1) } } -> tLogRow()"""
    )
    assert "in the row a|3.50|1\n" in done.stderr
