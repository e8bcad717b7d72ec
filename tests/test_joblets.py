"""Joblets, by running the jobs that use them."""

import pytest

CLEAN = """
schema Item { id: int, name: str? }
joblet Clean(least: int = 1) {
    tJobletInput(schema=Item) -> filter = tFilterRow(where=row.id >= least)
    filter -> tMap { output { row.id, name = row.name.upper() } } -> tJobletOutput()
    filter.reject -> low = tJobletOutput()
}
"""
ITEMS = 'tFixedFlowInput(rows=[{name = "a", id = 1}, {name = "b", id = 2}])'
STEPS = """
joblet Steps {
    tPython(code="print('one'); assert context.fail != 'one', 'first'").on_subjob_ok
        -> tPython(code="print('two'); assert context.fail != 'two', 'second'")
}
"""


def printed(project, joblets, body, *arguments):
    project.compile(f"job Test {{\n{body}\n}}\n{joblets}")
    done = project.run("Test", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def errors(project, source):
    return [it.message for it in project.check(source) if it.severity == "error"]


def test_rows_pass_through_an_imported_joblet(each_engine):
    each_engine.write("lib/clean.tdsl", CLEAN)
    body = f"""
        {ITEMS} -> clean = Clean(least=2) -> tFileOutputDelimited(file="good.csv")
        clean.low -> tLogRow()
    """
    assert printed(each_engine, 'import "lib/clean.tdsl"', body) == ["1|a"]
    assert each_engine.read("good.csv") == "id,name\n2,B\n"


def test_each_use_has_its_own_components_and_options(each_engine):
    body = f"""
        context {{ n: int = 3 }}
        clean_filter = {ITEMS}
        clean_filter -> clean = Clean() -> Clean(least=context.n - 1) -> tLogRow()
    """
    assert printed(each_engine, CLEAN, body) == ["2|B"]


def test_named_inputs_and_a_joblet_as_a_lookup(each_engine):
    joblets = """
        joblet Rates { tFixedFlowInput(rows=[{id = 2, rate = 1.5}]) -> tJobletOutput() }
        joblet Price {
            rates = tJobletInput(schema={id: int, rate: decimal(6, 2)?})
            items = tJobletInput()
            items -> tMap {
                inner join rates as rates on rates.id == row.id
                left join Rates() as again on again.id == row.id
                output { row.*, rates.rate, other = again.rate }
            } -> priced = tJobletOutput()
        }
    """
    body = f"""
        Rates() -> price.rates
        {ITEMS} -> price = Price().items -> tLogRow()
    """
    assert printed(each_engine, joblets, body) == ["b|2|1.50|1.5"]


def test_nested_joblets_as_a_sink(each_engine):
    joblets = CLEAN + """
        joblet Save(name: str, least: int) {
            tJobletInput() -> inner = Clean(least=least + 1)
                -> file = tFileOutputDelimited(file=f"{context.folder}/{name}.csv")
            file.on_component_ok -> tMsgBox(message=f"{name}={file.NB_LINE}")
        }
    """
    body = f"""
        context {{ folder: str = "out" }}
        items = {ITEMS}
        items -> all = Save(name="all", least=0)
        items -> Save(name="some", least=1)
        all.on_subjob_ok -> tMsgBox(message=f"{{all_file.NB_LINE}}")
    """
    assert printed(each_engine, joblets, body) == ["all=2", "some=1", "2"]
    assert each_engine.read("out/some.csv") == "id,name\n2,B\n"


def test_a_joblet_that_only_passes_rows_on(each_engine):
    joblet = "joblet Same { tJobletInput() -> tJobletOutput() }"
    body = f"{ITEMS} -> Same() -> Same() -> tLogRow()\n{ITEMS} -> Same()"
    assert printed(each_engine, joblet, body) == ["a|1", "b|2"]


def test_a_date_keeps_its_format_unless_the_input_gives_one(each_engine):
    each_engine.write("days.csv", "a,b\n02/01/2024,02/01/2024\n")
    joblet = """joblet Show {
        tJobletInput(schema={a: date, b: date @format("yyyyMMdd")}) -> tLogRow()
    }"""
    body = """tFileInputDelimited(file="days.csv", schema={
        a: date @format("dd/MM/yyyy"), b: date @format("dd/MM/yyyy")
    }) -> Show()"""
    assert printed(each_engine, joblet, body) == ["02/01/2024|20240102"]


def test_variables_of_inner_components_in_expressions_and_code(project):
    joblet = '''joblet Each {
        tJobletInput() -> out = tPythonRow(code="out.id = row.id * 10")
            -> each = tFlowToIterate()
        each.iterate -> tMsgBox(message=f"{each.id},{each['id']},{globalMap['each.id']}")
        each.on_subjob_ok -> tPython(code="""
            print("é", each.NB_LINE, globalMap["out_NB_LINE"], f"{each.name}", sep=",")
        """).on_subjob_ok -> tPython(code="each = 'own'; print(each.upper())")
    }'''
    assert printed(project, joblet, f"each = {ITEMS} -> Each()") == [
        *("10,10,10", "20,20,20", "é,2,2,b", "OWN")
    ]


def test_an_option_is_read_where_the_caller_wrote_it(project):
    joblet = """joblet Tag(tag: int, note: str? = None, rate: decimal(4, 2) = 2) {
        loop = tFixedFlowInput(rows=[{a = 1}]) -> tMap {
            let loop = 5
            output { tag, loop, note, size = len(note), rate }
        } -> tLogRow()
    }"""
    body = "loop = tLoop(stop=2)\nloop.iterate -> Tag(tag=loop.CURRENT_VALUE)"
    assert printed(project, joblet, body) == ["1|5|||2.00", "2|5|||2.00"]


def test_a_joblet_shares_state_and_brings_its_declarations(project):
    joblets = """
        context Shop { step: int = 2 }
        joblet Add {
            context Shop
            globals { last: int? }
            tSetGlobalVar(values={total = globalMap["total"] + context.step, last = 7})
        }
    """
    body = """
        globals { total: int }
        tSetGlobalVar(values={total = 0}).on_subjob_ok -> Add().on_subjob_ok
            -> Add().on_subjob_ok -> tMsgBox(message=f"{globalMap['total'] + globalMap['last']}")
    """
    assert printed(project, joblets, body, "--context_param", "step=5") == ["17"]


@pytest.mark.parametrize("port", ["on_subjob_error", "on_component_error"])
def test_triggers_treat_a_joblet_as_one_step(project, port):
    body = f"""
        context {{ fail: str = "" }}
        steps.on_subjob_ok -> tMsgBox(message="ok")
        tMsgBox(message="start").on_subjob_ok -> steps = Steps()
        steps.{port}(recover=True) -> tMsgBox(message=steps.ERROR_MESSAGE.split(" ")[-1])
        tMsgBox(message="end")
    """
    assert printed(project, STEPS, body) == ["start", "one", "two", "ok", "end"]
    for fail, expected in (("one", "one first"), ("two", "one two second")):
        done = project.run("Test", "--context_param", f"fail={fail}")
        assert done.stdout.split() == ["start", *expected.split(), "end"]
        assert done.returncode == 0


def test_a_joblets_own_triggers_fire_before_its_callers(project):
    joblet = """joblet Two {
        tMsgBox(message="a").on_component_ok -> tMsgBox(message="b")
    }"""
    body = """
        two.run_if(True) -> tMsgBox(message="c")
        tLoop(stop=2).iterate -> two = Two()
    """
    assert printed(project, joblet, body) == [*"abcabc"]


def test_a_failure_names_the_inner_component_and_its_line(project):
    project.write("lib.tdsl", '\n\njoblet Stop {\n    die = tDie(message="no")\n}')
    project.compile('import "lib.tdsl"\njob Test { stop = Stop() }')
    done = project.run("Test")
    assert done.returncode == 4
    assert "stop_die" in done.stderr and "lib.tdsl:4" in done.stderr


@pytest.mark.parametrize(
    ("body", "depth", "message"),
    [
        ("J{0}(x=x), J{0}(x=x), J{0}(x=x)", 18, "components; the most is 2,000"),
        (
            "J{0}(x=" + " + ".join("x" * 60) + ")",
            18,
            "too large with its joblets expanded",
        ),
        ("J{0}(x=x)", 25, "nested more than 20 deep"),
    ],
)
def test_expansion_is_bounded(project, body, depth, message):
    joblets = ["joblet J0(x: int) { tSleep(seconds=x) }"] + [
        f"joblet J{at + 1}(x: int) {{ {body.format(at)} }}" for at in range(depth)
    ]
    (error,) = errors(project, "\n".join([*joblets, f"job A {{ J{depth}(x=1) }}"]))
    assert message in error


def test_options_and_code_that_name_a_component(project):
    joblet = """joblet Timed {
        start = tChronometerStart()
        start.on_subjob_ok -> seen = tFixedFlowInput(rows=[{a = 1}, {a = 2}])
            -> tPythonFlex(start="seen = []", main="seen.append(row.a)", end="print(*seen)")
        seen.on_subjob_ok -> tChronometerStop(since=start)
    }"""
    assert printed(project, joblet, "Timed()")[:2] == ["1", "2"]


def test_joblet_is_still_a_name(project):
    body = "joblet = tFixedFlowInput(rows=[{joblet = 1}])\njoblet -> tLogRow()"
    assert project.output(body) == "1\n"
