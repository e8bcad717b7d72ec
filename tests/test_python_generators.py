"""tPythonFlex and tPythonInput."""

import pytest


def test_flex_parts_share_their_variables(each_engine):
    printed = each_engine.output('''
        context { total: int = 0 }
        tFixedFlowInput(rows=[{n = 2}, {n = 1}])
            -> tPythonFlex(
                schema={n: int, total: int},
                start="total = 0; print('start')",
                main="""
                    total += row.n
                    out.total = total
                """,
                end="context.total = total",
            )
            -> tSortRow(by=[row.n])
            -> tMsgBox(message=f"{row.n} {row.total} of {context.total}")
    ''')
    assert printed == "start\n1 3 of 3\n2 2 of 3\n"


def test_flex_without_rows(project):
    printed = project.output("""
        tPythonFlex(end="print(a)", start="a = 1", main="a += 1")
        tFixedFlowInput(rows=[{n = 1}])
            -> tFilterRow(where=row.n > 1)
            -> tPythonFlex(start="a = 0", main="a += 1", end="print(a)")
    """)
    assert printed == "2\n0\n"


@pytest.mark.parametrize("part", ["start", "main", "end"])
def test_a_failure_in_any_part_leaves_no_file(project, part):
    done = project.job(f"""
        flex = tPythonFlex({part}="1 / 0")
        tFixedFlowInput(rows=[{{n = 1}}]) -> flex -> tFileOutputDelimited(file="out")
    """)
    assert done.returncode == 1
    assert "flex (" in done.stderr and "ZeroDivisionError" in done.stderr
    assert not (project.folder / "out").exists()


def test_each_yielded_row_is_finished_before_the_next(each_engine):
    printed = each_engine.output('''
        rows = tPythonInput(schema={n: int, price: decimal(5, 2)?}, code="""
            yield 1, Decimal("1.5")
            print("between")
            yield {"n": 2}
            return
        """)
        rows -> tLogRow()
        tMsgBox(message=f"{rows.NB_LINE}")
    ''')
    assert printed == "1|1.50\nbetween\n2|\n2\n"


BAD_ROWS = '''
    rows = tPythonInput(schema={n: int}, code="""
        yield from [(1,), ("x",), (1, 2), {"m": 1}, None, [6]]
    """)
    rows -> tLogRow()
'''


def test_a_bad_row_fails_the_job(project):
    done = project.job(BAD_ROWS)
    assert (done.returncode, done.stdout) == (1, "1\n")
    assert "rows (" in done.stderr
    assert done.stderr.endswith("row 2: n: 'x' is not of type int\n")


def test_bad_rows_can_be_rejected(project):
    assert project.output(BAD_ROWS + "rows.reject -> tLogRow()").splitlines() == [
        "1",
        "x|BAD_VALUE|n: 'x' is not of type int|2",
        "1|BAD_VALUE|expected 1 values, found 2|3",
        "|BAD_VALUE|the schema has no column 'm'|4",
        "|BAD_VALUE|a row is a dict or a tuple, not NoneType|5",
        "6",
    ]


def test_the_code_cleans_up_before_the_postjob(project):
    done = project.job('''
        tPythonInput(schema={n: int}, code="""
            try:
                while True:
                    yield (1,)
            finally:
                print("closed")
        """) -> tDie()
        tPostjob().on_component_ok -> tMsgBox(message="post")
    ''')
    assert (done.returncode, done.stdout) == (4, "closed\npost\n")
