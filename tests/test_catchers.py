"""Catchers, tFlowMeter, tAssert and tIterateToFlow."""


def showing(catcher, columns):
    listed = ", ".join(f"row.{name}" for name in columns.split())
    return f"{catcher}() -> tMap {{ output {{ {listed} }} }} -> tLogRow()\n"


LOG = showing("tLogCatcher", "job type origin priority code message")


def test_the_log_catcher_gets_warnings_and_the_failure(each_engine):
    done = each_engine.job(
        LOG + """
        context { key: secret = getenv("KEY") }
        careful = tWarn(message=f"low on {context.key}", code=7)
        tMsgBox(message="going on")
        stop = tDie(message="no", code=9)
        stop.on_subjob_error -> tMsgBox(message="handler")""",
        "--log4jLevel=off",
        env={"KEY": "hunter"},
    )
    assert done.returncode == 9
    assert done.stdout.splitlines() == [
        "Test|tWarn|careful|4|7|low on ****",
        "going on",
        "Test|tDie|stop|5|9|no",
        "handler",
    ]


def test_a_caught_error_still_fails_the_job(project):
    done = project.job(LOG + 'read = tFileInputDelimited(file="none", schema={a: int})')
    assert done.returncode == 1
    assert done.stdout.startswith("Test|Exception|read|6|1|none: cannot read it")


def test_a_catcher_catches_neither_itself_nor_a_child(project):
    project.compile("""
        job Child { tWarn(message="child") }
        job Test {
            tLogCatcher() -> tLogRow() -> tWarn(message="again") -> tDie(code=5)
            tRunJob(job=Child)
            tMsgBox(message="quiet so far")
            tWarn(message="mine")
            tMsgBox(message="never")
        }""")
    done = project.run("Test")
    assert done.returncode == 5
    first, *caught = done.stdout.splitlines()
    assert (first, [line.split("|")[-2] for line in caught]) == (
        "quiet so far",
        ["mine"],
    )


def test_warnings_are_caught_in_branches_and_for_each_row(project):
    printed = project.output(showing("tLogCatcher", "message") + """
        loop = tLoop(stop=2)
        loop.iterate(parallel=2)
            -> tFixedFlowInput(rows=[{n = loop.CURRENT_VALUE}, {n = loop.CURRENT_VALUE + 2}])
            -> tWarn(message=str(row.n))""")
    assert sorted(printed.split()) == list("1234")


def test_statistics_of_the_job_and_of_chosen_components(project):
    done = project.job(
        showing("tStatCatcher", "origin message_type message job_version") + """
        tPrejob().on_component_ok -> tMsgBox(message="prejob")
        fine = tMsgBox(message="work", stats=True)
        tFixedFlowInput(rows=[{a = 1}]) -> bad = tDie(stats=True)
        tPostjob().on_component_ok -> tMsgBox(message="postjob")"""
    )
    assert done.returncode == 4
    assert done.stdout.split() == [
        *("prejob", "|begin||0.1", "fine|begin||0.1", "work", "fine|end|success|0.1"),
        *("bad|begin||0.1", "bad|end|failure|0.1", "postjob", "|end|failure|0.1"),
    ]


def test_meters_count_the_rows_that_pass(each_engine):
    printed = each_engine.output(
        showing("tFlowMeterCatcher", "origin label count") + """
        tFixedFlowInput(rows=[{a = 1}, {a = 2}]) -> every = tFlowMeter()
            -> tFilterRow(where=row.a > 1) -> some = tFlowMeter(label="kept")"""
    )
    assert printed == "every|every|2\nsome|kept|1\n"


def test_a_false_assertion_fails_unless_told_not_to(project):
    done = project.job(showing("tAssertCatcher", "status substatus description") + """
        tFixedFlowInput(rows=[{a = 1}, {a = None}])
            -> tAssert(condition=row.a > 0, description="positive", die_on_error=False)
        tAssert(condition=jobName == "Other", description="named")
        tMsgBox(message="never")""")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "Ok|--|positive",
        "Failed|Test logically failed|positive",
        "Failed|Test logically failed|named",
    ]
    assert "assertion failed: named" in done.stderr


def test_passes_become_rows_when_their_loop_ends(each_engine):
    printed = each_engine.output("""
        outer = tLoop(stop=2)
        outer.iterate -> inner = tLoop(stop=outer.CURRENT_VALUE)
        inner.iterate -> rows = tIterateToFlow(values={n = inner.CURRENT_VALUE * 1.5})
            -> tSortRow(by=[desc(row.n)]) -> tLogRow()
        inner.iterate -> tMsgBox(message="pass")
        outer.on_subjob_ok -> tMsgBox(message=f"{rows.NB_LINE} rows")""")
    assert printed.splitlines() == [
        "pass",
        "1.5",
        "pass",
        "pass",
        "3.0",
        "1.5",
        "2 rows",
    ]


def test_types_are_checked(project):
    faults = project.check("""job Test {
        tLogCatcher(types=["tAssert"]) -> tLogRow()
        tAssertCatcher(types=[]) -> tLogRow()
        tDie(exit_zero=True, code=3)
    }""")
    assert [it.message for it in faults] == [
        "this is no type of event",
        "this catches nothing",
        "with exit_zero the code is 0",
    ]


def test_an_event_of_another_type_starts_nothing(project):
    done = project.output("""
        caught = tLogCatcher(types=["Warning"])
        caught -> tMsgBox(message=row.message)
        caught.on_subjob_ok -> tMsgBox(message="ran")
        tWarn(message="mine")
        tFileDelete(file="absent", die_on_error=False)
        tFixedFlowInput(rows=[{key = "odd", value = "1"}]) -> tContextLoad(unknown="warn")
    """)
    assert done == "no context variable is called odd\nran\n"
