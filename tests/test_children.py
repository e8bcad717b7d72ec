"""tRunJob: what a child is given, and what comes back."""

import pytest

CHILDREN = """
job Show {
    context {
        a: str = "own", b: str = "own", both: str = f"{context.a}+{context.b}"
        env Dev { a = "dev" }
        env Prod { a = "prod" }
    }
    tMsgBox(message=f"{contextStr}:{context.both}")
}
job Relay { tRunJob(job=Show) }
job Double {
    context { n: int }
    tFixedFlowInput(rows=[{n = context.n}, {n = 12 // context.n}]) -> tBufferOutput()
}
job Dies { tDie(message="gave up", code=9) }
job Crashes { tPython(code="1 / 0") }
"""


def run(project, body, *flags):
    project.compile(f"{CHILDREN}\njob Test {{\n{body}\n}}")
    done = project.run("Test", *flags)
    return done.returncode, done.stdout.split(), done.stderr


def test_a_child_follows_its_parents_environment_unless_pinned(project):
    body = """
        context { x: int = 1, env Prod {}, env Other {} }
        tRunJob(job=Show, context="Dev")
        tRunJob(job=Relay)
    """
    assert run(project, body, "--context=Prod")[1] == ["Dev:dev+own", "Prod:prod+own"]
    done = project.run("Test", "--context=Other")
    assert done.returncode == 1 and "Show has no environment Other" in done.stderr


def test_params_override_the_transmitted_context(project):
    body = """
        context { a: str = "parent", b: str = "parent", extra: int = 1 }
        tRunJob(job=Show, transmit_context=True, params={b = "param"})
        tRunJob(job=Show)
    """
    assert run(project, body)[1] == ["Default:parent+param", "Default:own+own"]


def test_a_child_has_its_own_state_and_knows_its_father(project):
    project.compile("""
        job Child {
            context { n: int }
            tPython(code="context.n = 5; print(fatherPid, pid != 'p', 'k' in globalMap)")
        }
        job Test {
            context { n: int = 1 }
            tSetGlobalVar(values={k = 1})
            tRunJob(job=Child, transmit_context=True)
            tMsgBox(message=f"{context.n}")
        }
    """)
    assert project.run("Test", "--pid=p").stdout == "p True False\n1\n"


@pytest.mark.parametrize("child, status", [("Dies", 9), ("Crashes", 7)])
def test_only_an_explicit_status_outlasts_the_parents_tdie(project, child, status):
    body = f"tRunJob(job={child}).on_subjob_error -> tDie(code=7)"
    assert run(project, body)[0] == status


def test_a_failed_child_can_be_tolerated_or_recovered(project):
    body = """
        soft = tRunJob(job=Dies, die_on_error=False)
        soft.on_subjob_ok -> tMsgBox(message=soft.CHILD_EXCEPTION_STACKTRACE)
        hard = tRunJob(job=Dies)
        hard.on_component_error(recover=True)
            -> tMsgBox(message=f"{hard.CHILD_RETURN_CODE}")
    """
    assert run(project, body)[:2] == (0, ["gave", "up", "9"])


def test_buffered_rows_come_back_typed(project):
    body = """
        tRunJob(job=Double, params={n = 3}) -> tMap { output { m = row.n + 1 } }
            -> tBufferOutput()
        tBufferInput() -> tLogRow()
    """
    assert run(project, body)[:2] == (0, ["4", "5"])


@pytest.mark.parametrize(
    "propagate, expected", [(False, ["2", "0", "3"]), (True, ["2", "6", "3", "4"])]
)
def test_one_call_per_row(project, propagate, expected):
    call = f"job=Double, params={{n = row.n}}, propagate={propagate}"
    body = f"""
        tFixedFlowInput(rows=[{{n = 2}}, {{n = 0}}, {{n = 3}}])
            -> tRunJob({call}, die_on_error=False) -> tLogRow()
    """
    assert run(project, body)[:2] == (0, expected)


def test_a_dynamic_job_must_be_among_those_listed(project):
    body = """
        names = tForeach(values=["Show", "Relay", "Shows"])
        names.iterate
            -> tRunJob(job=names.CURRENT_VALUE, among=[Show, Relay], die_on_error=False)
    """
    status, printed, errors = run(project, body)
    assert (status, printed) == (1, ["Default:own+own"] * 2)
    assert "did you mean 'Show'" in errors


def test_printed_params_are_spelt_as_values(project):
    project.compile("""
        job Child {
            context { flag: bool, n: int? }
            tSleep(seconds=0)
        }
        job Test { tRunJob(job=Child, params={flag=True, n=None}, print_params=True) }
    """)
    assert project.run("Test").stdout.endswith("  flag=true\n  n=\n")
