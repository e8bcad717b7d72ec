"""tMap's joins in full, and the components that are made of one join."""

import random
import resource

import pytest

from test_unite import refusal

ORDERS = """
    orders = tFixedFlowInput(rows=[
        {id = 1, who = " ann", qty = 5}, {id = 2, who = "Bob ", qty = 50},
        {id = 3, who = "cy", qty = 500}, {id = 4, who = None, qty = 0},
    ])
    people = tFixedFlowInput(rows=[
        {name = "Ann", town = 10}, {name = "Bob", town = 20}, {name = None, town = 30},
    ])
    towns = tFixedFlowInput(rows=[{id = 10, label = "Ayr"}, {id = 21, label = "Bath"}])
    bands = tFixedFlowInput(rows=[
        {low = 1, high = 50, band = "S"}, {low = 50, high = None, band = "L"},
    ])
"""


def outputs(project, cases):
    """Runs each case as a flow of its own, all in one job."""
    body = "context { town: int = 20 }\nglobals { k: int }\ntSetGlobalVar(values={k = 21})\n"
    for at, case in enumerate(cases):
        text = (
            ORDERS
            + f'orders -> {case} -> tFileOutputDelimited(file="{at}.csv", header=False)\n'
        )
        for name in ("orders", "people", "towns", "bands"):
            text = text.replace(name, f"{name}{at}")
        body += text
    project.output(body)
    return {
        case: " ".join(project.read(f"{at}.csv").split())
        for at, case in enumerate(cases)
    }


def test_tmap_joins(each_engine):
    person = "left join people as p on p.name.upper() == row.who.strip().upper()"
    expected = {
        f"tMap {{ {person}, output {{ row.id, p.town }} }}": "1,10 2,20 3, 4,",
        f"""tMap {{ {person}, left join towns as t on t.id == p.town,
            let next = p.town + 1, left join towns as u on u.id == next,
            output {{ row.id, t.label, other = u.label }} }}""": "1,Ayr, 2,,Bath 3,, 4,,",
        """tMap { inner join bands as b on b.low <= row.qty < b.high,
            output { row.id, b.band } }""": "1,S",
        """tMap { left join bands as b on row.qty >= b.low @last,
            output { row.id, b.band } }""": "1,S 2,L 3,L 4,",
        """tFilterRow(where=row.id < 3) -> tMap { inner join towns as t @all,
            output { row.id, t.label } }""": "1,Ayr 1,Bath 2,Ayr 2,Bath",
        """tMap { left join towns as t on t.id > 99 @all, left join bands as b @first,
            output { row.id, t.label, b.band } }""": "1,,S 2,,S 3,,S 4,,S",
        """tMap { inner join people as p on p.town == context.town and row.id == 1,
            inner join towns as t on t.id == globalMap["k"],
            output { p.name, t.label } }""": "Bob,Bath",
        """tSetGlobalVar(values={k = row.qty * 2})
            -> tMap { inner join towns as t on t.id == globalMap["k"],
            output { row.id, t.label } }""": "1,Ayr",
    }
    assert outputs(each_engine, expected) == expected


def test_components_with_a_lookup(each_engine):
    join = "lookup=people, on=lookup.name.lower() == row.who.strip()"
    bands = "lookup=bands, value=row.qty, low=lookup.low, high=lookup.high"
    names = "lookup=people, columns=[row.who], search=lookup.name"
    only = " -> tMap { output { row.id, row.%s } }"
    expected = {
        f"tJoin({join}, columns={{lookup.town}})" + only % "town": "1,10 2, 3, 4,",
        f"tJoin({join}, inner=True).reject" + only % "qty": "2,50 3,500 4,0",
        'tJoin(lookup=towns, on=row.id == 1, inner=True, match="all", columns={t = lookup.id})'
        + only % "t": "1,10 1,21",
        f'tIntervalMatch({bands}, bounds="[)", columns={{lookup.band}})'
        + only % "band": "1,S 2,L 3,L 4,",
        f'tIntervalMatch({bands}, match="all", inner=True, columns={{lookup.band}})'
        + only % "band": "1,S 2,S 2,L 3,L",
        "tReplaceList(lookup=bands, columns=[row.id, row.qty], search=lookup.low, "
        "replacement=lookup.high)" + only % "qty": "50,5 2, 3,500 4,0",
        "tMap { output { row.id, who = row.who.strip() } } -> "
        f"tReplaceList({names}, replacement=str(lookup.town), ignore_case=True)": "1,10 2,20 3,cy 4,",
        f'tReplaceList({names}, replacement="Ann.", mode="text", ignore_case=True)'
        + only % "who": "1, Ann. 2,Ann. 3,cy 4,",
        'tReplaceList(lookup=towns, columns=[row.who], search="([nb])", '
        'replacement=r"\\1-", mode="regex")'
        + only % "who": "1, an--n-- 2,Bob-- 3,cy 4,",
    }
    assert outputs(each_engine, expected) == expected


def test_a_repeated_key_fails_a_tjoin(each_engine):
    done = each_engine.job("""
        twice = tFixedFlowInput(rows=[{id = 1}, {id = 1}])
        tFixedFlowInput(rows=[{id = 1}]) -> tJoin(lookup=twice, on=lookup.id == row.id)
    """)
    assert done.returncode == 1
    assert "has the key 1 more than once" in done.stderr


def test_ranges_that_overlap_agree_with_testing_each(project):
    chance = random.Random(1)
    starts = [chance.randrange(1000) for _ in range(300)]
    ranges = [(it, it + chance.choice([-1, 0, 3, 20, 400])) for it in starts]
    project.write(
        "r.csv",
        "n,a,b\n" + "".join(f"{n},{a},{b}\n" for n, (a, b) in enumerate(ranges)),
    )
    project.write("x.csv", "x\n" + "\n".join(map(str, range(0, 1500, 7))))
    printed = project.output("""
        ranges = tFileInputDelimited(file="r.csv", schema={n: int, a: int, b: int})
        tFileInputDelimited(file="x.csv", schema={x: int}) -> tMap {
            inner join ranges as r on r.b >= row.x and row.x > r.a @all
            output { row.x, r.n }
        } -> tLogRow()
    """)
    assert "RangeFinder()" in project.read("build/Test.py")
    assert printed.split() == [
        f"{x}|{n}"
        for x in range(0, 1500, 7)
        for n, (a, b) in enumerate(ranges)
        if a < x <= b
    ]


RELOADING = """
    prices = tFileInputDelimited(file=f"{globalMap["shop"] + 1}.csv", schema={item: str, price: int})
    seen = tLogRow()
    prices -> tFilterRow(where=row.price > 0) -> seen
    enrich = tMap {
        left join seen as p on p.item == row.item %s
        output { row.shop, p.price }
    }
    tFixedFlowInput(rows=[{shop = 0, item = "a"}, {shop = 1, item = "a"}, {shop = 0, item = "b"}])
        -> enrich -> tFileOutputDelimited(file="out.csv", header=False)
    enrich.reject -> tFileOutputDelimited(file="bad.csv")
"""


@pytest.mark.parametrize(
    ("annotations", "loads", "rows"),
    [
        ("@reload(shop = row.shop) @all", "121", "0,1 0,2 1,4 0,3"),
        ("@last @reload_cached(shop = row.shop)", "12", "0,2 1,4 0,3"),
    ],
)
def test_reloading(each_engine, annotations, loads, rows):
    files = {"1": "a|1\na|2\nb|3\n", "2": "a|4\n"}
    for name, text in files.items():
        each_engine.write(f"{name}.csv", "item|price\n" + text)
    assert each_engine.output(RELOADING % annotations) == "".join(map(files.get, loads))
    assert each_engine.read("out.csv").split() == rows.split()
    # The tMap's own reject link does not take a bad row of the lookup.
    each_engine.write("2.csv", "item,price\na,dear\n")
    done = each_engine.run("Test")
    assert done.returncode == 1
    assert "2.csv, line 2: column price" in done.stderr


def test_nested_reloads_close_their_files(project):
    project.write("rows.csv", "n\n" + "\n".join(map(str, range(200))))
    project.write("one.csv", "v\n1\n")
    printed = project.output(
        """
        inner = tMap {
            inner join tFileInputDelimited(file=globalMap["file"], schema={v: int})
                as o @reload(file = "one.csv")
            output { v = row.v + o.v }
        }
        tFixedFlowInput(rows=[{v = globalMap["n"] * 2}]) -> inner
        tFileInputDelimited(file="rows.csv", schema={n: int})
            -> tMap { let m = row.n + 1, inner join inner as i @reload(n = m), output { i.v } }
            -> tAggregateRow(values={total = sum(row.v)}) -> tLogRow()
        """.replace("})\n                as", "}) as"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)),
    )
    assert printed == f"{200 * 201 + 200}\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('towns -> tFileOutputDelimited(file="x")', "would write or iterate"),
        (
            "orders -> tJoin(lookup=towns, on=lookup.id == row.id)",
            "a source of its own",
        ),
        (
            "people -> tJoin(lookup=bands, on=True).reject -> tLogRow()",
            "say inner=True",
        ),
        ("people -> tJoin(lookup=bands, on=True, columns={town = 1})", "already have"),
        ("people -> tJoin(lookup=band, on=True)", "did you mean `bands`"),
        (
            "people -> tIntervalMatch(lookup=bands, value=row.name, low=lookup.low, high=9)",
            "cannot compare",
        ),
        (
            (
                "people -> tReplaceList(lookup=bands, columns=[row.town], search=lookup.low, "
                "replacement=lookup.band)"
            ),
            "expected int?, found str",
        ),
    ],
)
def test_refusals(project, body, words):
    reload = "orders -> tMap { left join towns as t @reload @first, output { t.id } } -> tLogRow()\n"
    assert words in refusal(project, ORDERS + reload + body)
