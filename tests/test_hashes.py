"""tHashOutput and tHashInput."""

import pytest

from test_unite import refusal


def test_keeping_linking_and_clearing(each_engine):
    printed = each_engine.output("""
        rows = tFixedFlowInput(
            rows=[{id = 1, v = "a"}, {id = 2, v = "b"}, {id = 1, v = "c"}],
            schema={id: int @key, v: str?},
        )
        rows -> every = tHashOutput() -> first = tHashOutput(keep="first")
            -> last = tHashOutput(keep="last", by=[row.id])
        tFixedFlowInput(rows=[{id = 2, v = "d"}]) -> tHashOutput(link=last)
        tHashInput(store=first) -> tLogRow()
        taken = tHashInput(store=last, clear=True)
        taken -> tLogRow(separator=":")
        none = tHashInput(store=last)
        none -> tLogRow()
        lookup = tHashInput(store=every)
        tFixedFlowInput(rows=[{id = 1}])
            -> tJoin(lookup=lookup, on=lookup.id == row.id, match="all", columns={lookup.v})
            -> tLogRow(separator="=")
        tMsgBox(message=f"{every.NB_LINE},{taken.NB_LINE},{none.NB_LINE}")
    """)
    assert printed.split() == ["1|a", "2|b", "1:c", "2:d", "1=a", "1=c", "3,2,0"]


def test_passes_replace_unless_they_append_and_failures_leave_nothing(project):
    printed = project.output("""
        loop = tLoop(start=1, stop=3)
        rows = tFixedFlowInput(rows=[{n = loop.CURRENT_VALUE}], retries=1, retry_wait=0)
        loop.iterate -> rows -> own = tHashOutput() -> all = tHashOutput(append=True)
            -> tMap { output { x = 1 // (row.n - 2) } } -> tFilterRow(where=True)
        rows.on_component_ok -> tHashInput(store=own) -> tLogRow()
        rows.on_subjob_error(recover=True) -> tMsgBox(message="failed")
        tHashInput(store=all) -> tLogRow()
    """)
    assert printed.split() == ["1", "failed", "3", "1", "3"]


def test_parallel_branches_and_passes(project):
    printed = project.output("""
        fork = tParallelize()
        fork.parallelize -> tFixedFlowInput(rows=[{n = 1}]) -> store = tHashOutput()
        fork.parallelize -> tFixedFlowInput(rows=[{n = 2}]) -> tHashOutput(link=store)
        fork.synchronize -> loop = tLoop(start=1, stop=3)
        loop.iterate(parallel=2) -> tHashInput(store=store) -> all = tHashOutput(append=True)
        loop.on_subjob_ok -> tHashInput(store=all) -> tLogRow()
    """)
    assert printed.split() == ["1", "2"] * 3


def test_a_resumed_job_has_the_rows_once(project):
    project.write("1.csv", "day\n2024-01-01\n")
    project.compile("""job Test(resumable=True) {
        loop = tLoop(start=1, stop=2)
        loop.iterate
            -> tFileInputDelimited(file=f"{loop.CURRENT_VALUE}.csv", schema={day: date})
            -> all = tHashOutput(append=True) -> tFileOutputDelimited(file="last.csv")
        tHashInput(store=all) -> tLogRow()
    }""")
    assert project.run("Test", "--checkpoint", "state").returncode == 1
    (project.folder / "1.csv").unlink()
    project.write("2.csv", "day\n2024-01-02\n")
    done = project.run("Test", "--checkpoint", "state", "--resume")
    assert done.stdout.split() == ["2024-01-01", "2024-01-02"]


def test_reading_too_early_fails(project):
    done = project.job("""
        tHashInput(store=late) -> tLogRow()
        tFixedFlowInput(rows=[{n = 1}]) -> late = tHashOutput()
    """)
    assert done.returncode == 1
    assert "late has stored nothing yet" in done.stderr


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            "tLoop(start=1, stop=2).iterate -> rows\ntHashInput(store=h)",
            "say append=True",
        ),
        (
            'tFixedFlowInput(rows=[{n = "x"}]) -> tHashOutput(link=h)',
            "`n: str` in place",
        ),
        ('rows -> tHashOutput(keep="last")', "no key to keep rows by"),
        ("tHashInput(store=rows)", "unknown tHashOutput `rows`"),
        ("tHashInput(store=own) -> own = tHashOutput()", "depend on its own rows"),
    ],
)
def test_refusals(project, body, words):
    start = "rows = tFixedFlowInput(rows=[{n = 1}]) -> h = tHashOutput()\n"
    assert words in refusal(project, start + body)
