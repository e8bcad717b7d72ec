"""The clauses and options that say what Talend does by default."""

import pytest

from test_unite import refusal

ROWS = """
    rows = tFixedFlowInput(rows=[{id = 1, key = "a"}, {id = 2, key = None}, {id = 3, key = "z"}])
    keys = tFixedFlowInput(rows=[{key = "a", n = 1}, {key = "a", n = 2}, {key = None, n = 3}])
"""


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        (
            "tMap { left join keys as k on k.key == row.key @last @match_none, output { k.n } }",
            "2,3,",
        ),
        (
            """tMap {
                left join keys as k on k.key == row.key @last @only_if(k.n != 2) @match_none
                output { k.n }
            }""",
            ",3,",
        ),
        (
            """tJoin(lookup=keys, on=lookup.key == row.key, match="first", match_none=True,
                     columns={lookup.n}) -> tFilterColumns(keep=[row.n])""",
            "1,3,",
        ),
        (
            """tMap {
                let before = last
                let last: str? = row.key @initially("-")
                inner join keys as k @all
                let total: int = total + k.n @initially(0)
                output where k.n == 3 { text = f"{before}{total}" }
            }""",
            "-6,a12,18",
        ),
    ],
)
def test_joins_and_remembered_values(each_engine, component, expected):
    printed = each_engine.output(f"{ROWS} rows -> {component} -> tLogRow()")
    assert printed.splitlines() == expected.split(",")


def test_rejects_with_conditions_and_no_row_for_no_input(each_engine):
    each_engine.output(ROWS + """
        rows -> route = tMap {
            inner join keys as k on k.key == row.key @all
            let tens = row.id * 10
            output none where k.n > 5 { k.n }
            output rest otherwise where k.n == 2 { k.n }
            output lost unmatched where tens > 20 and k.n is None { row.id }
        }
        route.none -> tAggregateRow(values={total = sum(row.n)}, skip_empty=True)
            -> tFileOutputDelimited(file="none.csv")
        route.rest -> tFileOutputDelimited(file="rest.csv")
        route.lost -> tFileOutputDelimited(file="lost.csv")
        """)
    found = [each_engine.read(f"{it}.csv").split() for it in ("none", "rest", "lost")]
    assert found == [["total"], ["n", "2"], ["id", "3"]]


def test_empty_fields_and_unconverted_values(each_engine):
    printed = each_engine.output("""
        tFixedFlowInput(rows=[{line = "07"}, {line = "x"}])
            -> tSchemaComplianceCheck(schema={line: int}, convert=False, skip_bad_rows=True)
            -> tExtractPositionalFields(field=row.line, schema={a: str?, b: str?, c: str?},
                                        widths=[2, 1, 1], ragged=True, keep_empty=True)
            -> tMap { output { row.a, b = row.b is None, c = row.c is None } }
            -> tLogRow()
        """)
    assert printed == "07|false|true\n"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("left join keys as k @all @only_if(k.n > 1)", "needs @first or @last"),
        ("left join keys as k @match_none(1)", "wrong arguments"),
        ("let n = 1 @initially(0)", "needs a type"),
        ('let n: int = 1 @initially("a")', "expected int"),
    ],
)
def test_misuse(project, entry, words):
    body = f"{ROWS} rows -> tMap {{ {entry}, output {{ row.id }} }} -> tLogRow()"
    assert words in refusal(project, body)


def test_a_reject_link_that_leads_nowhere_still_takes_bad_rows(each_engine):
    printed = each_engine.output(ROWS + """
        rows -> share = tMap { output { n = 6 // (row.id - 2) } } -> tLogRow()
        share.reject -> tReplicate()
        """)
    assert printed == "-6\n6\n"
