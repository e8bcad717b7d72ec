"""Handlers, exit statuses and signals."""

import signal
import subprocess

import pytest

BOOM = "tPython(code=\"raise ValueError('boom')\")"
POSTJOB = 'tPostjob().on_component_ok -> tMsgBox(message="post")'


def outcome(done):
    return done.returncode, done.stdout.split()


def test_the_first_failure_ends_the_job_after_its_handlers(project):
    done = project.job(f"""
        bad = {BOOM}
        bad.on_subjob_error -> tMsgBox(message="subjob")
        bad.on_component_error -> tMsgBox(message="component")
        bad.on_subjob_ok -> tMsgBox(message="never")
        tMsgBox(message="never")
        {POSTJOB}
    """)
    assert outcome(done) == (1, ["component", "subjob", "post"])
    assert done.stderr == "error: job Test, bad (job.tdsl:3)\n  ValueError: boom\n"


def test_the_traceback_is_shown_at_debug_level(project):
    done = project.job(BOOM, "--log4jLevel=DEBUG")
    assert "Traceback" in done.stderr and "raise ValueError" in done.stderr


def test_a_later_subjob_fires_no_earlier_handler(project):
    done = project.job(f"""
        loop = tLoop(stop=2)
        step = tMsgBox(message="step")
        loop.iterate -> step
        step.on_component_ok -> {BOOM}
        step.on_component_error(recover=True) -> tMsgBox(message="never")
        loop.on_subjob_error(recover=True) -> tMsgBox(message="never")
    """)
    assert outcome(done) == (1, ["step"])


def test_only_the_failing_component_of_a_flow_is_blamed(project):
    done = project.job("""
        rows = tFixedFlowInput(rows=[{n = 0}])
        divide = tMap { output { q = 1 // row.n } }
        rows -> divide -> tLogRow()
        rows.on_component_error(recover=True) -> tMsgBox(message="never")
        divide.on_component_error -> tMsgBox(message=divide.ERROR_MESSAGE)
        rows.on_subjob_error -> tMsgBox(message=rows.ERROR_MESSAGE)
    """)
    assert done.returncode == 1
    assert done.stdout.count("division by zero") == 2 and "never" not in done.stdout


@pytest.mark.parametrize(
    "failure, handler, status",
    [
        ("tDie()", "tMsgBox()", 4),
        (BOOM, "tDie(code=7)", 7),
        ("tDie(code=3)", "tDie(code=7)", 3),
        ("tDie(code=1)", "tDie(code=7)", 1),
        ("tDie(code=3)", BOOM, 3),
        ('tPython(code="raise SystemExit(5)")', "tMsgBox()", 5),
    ],
)
def test_the_first_explicit_status_sticks(project, failure, handler, status):
    done = project.job(f"{failure}.on_subjob_error -> {handler}\n{POSTJOB}")
    assert done.returncode == status and done.stdout.endswith("post\n")


def test_recovering_skips_success_links_and_clears_the_status(project):
    done = project.job("""
        bad = tDie(code=9)
        bad.on_component_ok -> tMsgBox(message="never")
        bad.on_subjob_ok -> tMsgBox(message="never")
        bad.on_subjob_error(recover=True) -> tMsgBox(message="handled")
        tMsgBox(message="next")
    """)
    assert outcome(done) == (0, ["handled", "next"])


def test_a_recovered_code_does_not_come_back(project):
    body = f"tDie(code=9).on_subjob_error(recover=True) -> tMsgBox()\n{BOOM}"
    assert project.job(body).returncode == 1


def test_recovering_in_postjob_keeps_the_earlier_failure(project):
    done = project.job(f"""
        tDie(code=9)
        late = {BOOM}
        tPostjob().on_component_ok -> late
        late.on_component_error(recover=True) -> tMsgBox(message="handled")
    """)
    assert outcome(done) == (9, ["handled"])


@pytest.mark.parametrize(
    "loop, value",
    [
        ("loop = tLoop(stop=3)", "loop.CURRENT_VALUE"),
        (
            "loop = tFlowToIterate()\ntFixedFlowInput(rows=[{n=1},{n=2},{n=3}]) -> loop",
            "loop.n",
        ),
    ],
)
def test_recovering_goes_on_with_the_next_iteration(project, loop, value):
    done = project.job(f"""
        {loop}
        work = tMsgBox(message=f"{{6 // ({value} - 2)}}")
        loop.iterate -> work
        loop.iterate -> tMsgBox(message="sibling")
        work.on_component_ok -> tMsgBox(message="ok")
        loop.on_subjob_error(recover=True) -> tMsgBox(message="handled")
        loop.on_subjob_ok -> tMsgBox(message="never")
    """)
    assert done.returncode == 0
    assert done.stdout.replace("\n", " ") == "-6 ok sibling handled 6 ok sibling "


def test_a_failing_condition_is_its_components_failure(project):
    done = project.job("""
        context { zero: int = 0 }
        a = tMsgBox(message="a")
        a.run_if(1 // context.zero > 0) -> tMsgBox(message="never")
        a.on_component_ok -> tMsgBox(message="never")
        a.on_subjob_error(recover=True) -> tMsgBox(message="handled")
    """)
    assert outcome(done) == (0, ["a", "handled"])


def test_a_failed_prejob_skips_all_but_postjob(project):
    done = project.job(f"tPrejob().on_component_ok -> tDie()\ntMsgBox()\n{POSTJOB}")
    assert outcome(done) == (4, ["post"])


def test_a_warning_does_not_fail_and_obeys_the_log_level(project):
    done = project.job('tWarn(message="careful")')
    assert outcome(done) == (0, []) and "careful" in done.stderr
    assert project.run("Test", "--log4jLevel=error").stderr == ""


def test_output_and_errors_keep_their_order_in_one_log(project):
    project.compile("""job Test { tPython(code="print('before'); 1 / 0") }""")
    log = subprocess.run(
        project.command("Test"),
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    assert log.stdout.startswith(b"before\nerror:")


@pytest.mark.parametrize(
    "body",
    [
        "tMsgBox()",
        'tPython(code="print(1)")',
        "tFixedFlowInput(rows=[{a=1}]) -> tLogRow()",
    ],
)
def test_a_full_standard_output_is_an_ordinary_error(project, body):
    project.compile(f"job Test {{ {body} }}")
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            project.command("Test"),
            cwd=project.folder,
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert done.returncode == 1 and done.stderr.count("No space left") == 1


WAITING_FLOW = """
    work = tFixedFlowInput(rows=[{a = 1}])
    work -> tFileOutputDelimited(file="out/new.csv")
        -> tFileOutputDelimited(file="out/log.csv", append=True)
        -> tMsgBox(message="ready") -> tSleep(seconds=100)
    work.on_subjob_error(recover=True) -> tMsgBox(message="never")
"""
CALL = "work = tRunJob(job=Child, die_on_error=False)\n"
FORK = "tParallelize(die_on_error=False).parallelize -> work"
OUTLIVED = """
    fork = tParallelize(wait="first")
    fork.parallelize -> work
    fork.parallelize -> tSleep(seconds=0)
    fork.synchronize -> tSleep(seconds=100)
"""
STUCK = """
    work = tPython(code="import time; print('ready', flush=True); time.sleep(100)")
    work.on_subjob_ok -> tMsgBox(message="never")
"""
NESTED = """
    inner = tParallelize()
    tParallelize().parallelize -> inner
    inner.parallelize -> work
"""
PLACES = {
    "flow": (WAITING_FLOW, ["post"]),
    "child": (CALL, ["child-post", "post"]),
    "branch": (WAITING_FLOW + FORK, ["post"]),
    "child in a branch": (CALL + FORK, ["child-post", "post"]),
    "nested branch": (WAITING_FLOW + NESTED, ["post"]),
    "python": (STUCK, ["post"]),
    "python in a branch": (STUCK + NESTED, ["post"]),
    "outlived wait": (WAITING_FLOW + OUTLIVED, ["post"]),
}


@pytest.fixture
def default_sigint():
    """Tests run in a shell's background would hand an ignored SIGINT down."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("default_sigint")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("place", PLACES)
def test_a_signal_runs_postjob_and_leaves_no_file(project, place, number):
    body, expected = PLACES[place]
    project.compile(f"""
        job Child {{
            {WAITING_FLOW}
            tPostjob().on_component_ok -> tMsgBox(message="child-post")
        }}
        job Test {{
            {body}
            {POSTJOB}
        }}
    """)
    with subprocess.Popen(
        project.command("Test"),
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        try:
            assert job.stdout.readline() == "ready\n"
            job.send_signal(number)
            printed, errors = job.communicate(timeout=60)
        finally:
            job.kill()
    assert (job.returncode, printed.split()) == (128 + number, expected)
    assert errors.count("stopped by") == errors.count(f"stopped by signal {number}\n")
    assert "Traceback" not in errors
    assert list(project.folder.glob("out/*")) == []
