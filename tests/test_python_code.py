"""tPython and tPythonRow."""

import pytest

from tjc.ir.operators import Script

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
        ("out.n = 2**61 * row.n**2", "too large for an int"),
        ("out.n = row.n == 2 or 1", "n: True is not of type int"),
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


@pytest.mark.parametrize(
    "code, assigned, is_stateless",
    [
        ("out.s = ''.join(c for c in row['s'] if c != context.mark)", "s", True),
        ("import re; out.s = re.sub('a', jobName, row.s); out.n += 1", "n s", True),
        ("from math import floor; out.n = floor(row.n)", "n", True),
        ("print(row.s)", "", False),
        ("globalMap['k'] = row.n", "", False),
        ("context.mark = row.s", "", False),
        ("context.seen.append(row.n)", "", False),
        ("row.held.append(1)", "", False),
        ("out.n = sequence('s')", "n", False),
        ("out.s = str(datetime.now())", "s", False),
        ("import random; out.n = random.randrange(9)", "n", False),
        ("import re; re.count = out.n = 1", "n", False),
        ("import re; other = re; other.enum.sys.exit()", "", False),
        ("import decimal; decimal.DefaultContext.clear_traps()", "", False),
        ("setattr(out, 'n', 1)", None, False),
        ("out[row.s] = 1", None, False),
        ("del out.n", None, False),
        ("out.n = eval('row.n')", None, False),
        ("out.n = (lambda row: row.n)(out)", None, False),
        ("globalMap['later'] = lambda: row.n", None, False),
    ],
)
def test_what_is_proved_about_code(project, code, assigned, is_stateless):
    compiled = project.compile(
        f"""job Test {{
            context {{ mark: str = "-", seen: object }}
            tFixedFlowInput(schema={{n: int, s: str, held: object}}, rows=[])
                -> tPythonRow(code="{code}") -> tLogRow()
        }}""",
    )
    job = compiled.jobs["Test"]
    (script,) = (it for it in job.steps[0].work.operators if isinstance(it, Script))
    found = script.touched and " ".join(sorted(script.touched.assigned))
    assert (found, script.is_stateless) == (assigned, is_stateless)


@pytest.mark.parametrize("extra", ["", "; vars(row)"])
def test_columns_that_code_does_not_name_are_checked_and_pass_by(project, extra):
    rows = "".join(f"0{n},1/2/2024,1.5,a\n" for n in range(3))
    project.write("in.csv", f"n,day,price,my s\n{rows}4,30/2/2024,1,b\n")
    printed = project.output(f"""
        rows = tFileInputDelimited(file="in.csv", schema={{
            n: int, day: date @format("d/M/yyyy"), price: decimal(5, 2), `my s`: str
        }})
        rows -> tPythonRow(
            schema={{n: int, day: date @format("d/M/yyyy"), price: decimal(5, 0),
                `my s`: str, odd: bool?, none: int?}},
            code="out['my s'] *= row.n{extra}",
        ) -> tPythonFlex(main="if row.n == 1: out.odd = True{extra}")
            -> tFileOutputDelimited(file="/dev/stdout", header=False)
        rows.reject -> tFileOutputDelimited(file="bad.csv")
    """)
    assert printed == "0,1/2/2024,2,,,\n1,1/2/2024,2,a,true,\n2,1/2/2024,2,aa,,\n"
    assert "30/2/2024" in project.read("bad.csv")


def test_code_may_keep_its_rows(project):
    printed = project.output(f"""{ROWS} -> tPythonFlex(
        start="kept = []", main="kept.append(row)", end="print([it.n for it in kept])"
    )""")
    assert printed == "[1, 2]\n"
