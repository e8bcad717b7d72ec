"""tPython and tPythonRow."""

import pytest

ROWS = "tFixedFlowInput(rows=[{n = 1, s = 'a'}, {n = 2, s = 'b'}])"


def test_code_is_dedented_and_its_strings_are_left_alone(project):
    printed = project.output('''tPython(code="""
        text = \'\'\'one
          two  \\\\n
        three\'\'\'
        def shout():
            return text.upper()
        print(shout())
    """)''')
    assert printed == "ONE\n  TWO  \\N\nTHREE\n"


@pytest.mark.parametrize("code", ["", "# only a note"])
def test_code_may_do_nothing(project, code):
    body = f'tPython(code="{code}")\n{ROWS} -> tPythonRow(code="{code}") -> tLogRow()'
    assert project.output(body) == "1|a\n2|b\n"


def test_code_sees_the_jobs_names(project):
    printed = project.output("""
        context { n: int = 1 }
        loop = tLoop(start=5, stop=5)
        loop.iterate -> tPython(code="globalMap['k'] = context.n + loop.CURRENT_VALUE")
        tPython(code="print(jobName, contextStr, globalMap['k'], globalMap.get('no'))")
    """)
    assert printed == "Test Default 6 None\n"


@pytest.mark.parametrize(
    "code, said",
    [
        ("context.n = '1'", "context.n"),
        ("context.n = True", "context.n"),
        ("context.n = None", "context.n"),
        ("context.n = 2**63", "context.n"),
        ("setattr(context, 'n', 1.5)", "context.n"),
        ("context.price = Decimal(1000)", "context.price"),
        ("context.day = datetime(2024, 1, 1)", "context.day"),
        ("globalMap['count'] = 'x'", "globalMap['count']"),
    ],
)
def test_assignments_are_type_checked(project, code, said):
    done = project.job(f"""
        context {{ n: int = 1, price: decimal(5, 2) = 1, day: date? }}
        globals {{ count: int? }}
        tPython(code="{code}")
    """)
    assert done.returncode == 1 and said in done.stderr


def test_decimals_are_pythons_inside_and_fit_their_column_afterwards(project):
    printed = project.output(f"""
        {ROWS} -> tPythonRow(
            schema={{n: int, third: decimal(5, 2), half: decimal(5, 0), gap: str?}},
            code="out.third = Decimal(row.n) / 3; out.half = Decimal(row.n) / 2",
        ) -> tMap {{ output {{ row.*, twice = row.third * 2 }} }} -> tLogRow()
    """)
    assert printed == "1|0.33|1||0.66\n2|0.67|1||1.34\n"


def test_out_is_a_copy_of_row(project):
    code = "out.n += 10; out['s'] = f'{row.n}{row.s}'"
    printed = project.output(f'{ROWS} -> tPythonRow(code="{code}") -> tLogRow()')
    assert printed == "11|1a\n12|2b\n"


@pytest.mark.parametrize(
    "code, said",
    [
        ("out.n = 1 // (row.n - 2)", "ZeroDivisionError"),
        ("out.s = row.s if row.n == 1 else 5", "s: 5 is not of type str"),
        ("if row.n == 2: out['typo'] = 1", "typo"),
    ],
)
def test_a_failing_row_is_named(project, code, said):
    done = project.job(f'{ROWS} -> tPythonRow(code="{code}") -> tLogRow()')
    assert done.returncode == 1 and "tPythonRow_1" in done.stderr
    assert said in done.stderr and "2|b" in done.stderr


def test_exit_in_code_still_runs_postjob(project):
    done = project.job("""
        tPython(code="import sys; sys.exit(3)")
        tPostjob().on_component_ok -> tMsgBox(message="post")
    """)
    assert (done.returncode, done.stdout) == (3, "post\n")


def test_a_value_that_code_leaves_alone_must_fit_its_new_type(project):
    done = project.job("""
        tFixedFlowInput(rows=[{n = 1, word = "a"}])
            -> tPythonRow(code="out.n += 1", schema={n: int, word: int})
            -> tLogRow()
    """)
    assert (done.returncode, done.stdout) == (1, "")
    assert "word: 'a' is not of type int" in done.stderr
