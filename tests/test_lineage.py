"""Where each column comes from."""

import pytest

from tjc.tools.review.lineage_table import LineageTables
from tjc.tools.review.project import load_project

SOURCE = """
import "tidy.py"
joblet Doubled { tJobletInput() -> tMap { output { twice = row.n * 2 } } -> tJobletOutput() }
job Inner {
    context { given: int = 0, shared: str = "", own: str = "" }
    deep = tFileInputDelimited(file="d.csv", schema={d: int})
    deep -> tMap { output { row.d, context.given, context.shared, context.own } } -> tBufferOutput()
}
job Outer {
    context { shared: str = "", set: int = 0 }
    globals { last: int?, coded: int? }
    a = tFileInputDelimited(file="a.csv", schema={id: int, n: int, text: str})
    b = tFileInputDelimited(file="b.csv", schema={id: int, n: int, text: str})
    m = tMap {
        left join b as r on r.id == row.id
        let both = row.n + r.n
        let running: int = running + row.id @initially(0)
        output { both, running, r.text, fixed = 1, clean = tidy.phone(row.text), ratio = 1 / row.n }
    }
    a -> m -> mapped = tLogRow()
    m.reject -> rejected = tLogRow()

    c = tFileInputDelimited(file="c.csv", schema={id: int, n: int, text: str})
    e = tFileInputDelimited(file="e.csv", schema={text: str, n: int, id: int})
    c -> u = tUnite()
    e -> u -> g = tAggregateRow(by=[row.text], values={rows = count(), mean = avg(row.n)}) -> grouped = tLogRow()
    c -> code = tPythonRow(code="out.n = row.id") -> scripted = tLogRow()
    c -> Doubled() -> reused = tLogRow()
    c -> tNormalize(column=row.text, separator=",") -> split = tLogRow()
    c -> call = tRunJob(job=Inner, propagate=True, transmit_context=True, params={given = row.n}) -> called = tLogRow()
    c -> store = tHashOutput() -> tBufferOutput() -> tSetGlobalVar(values={last = row.id}) -> tSetContext(values={set = row.n})
    c -> each = tFlowToIterate()
    each.iterate -> tIterateToFlow(values={each.text}) -> iterated = tLogRow()

    writer = tPython(code="globalMap['coded'] = globalMap['last']")
    tHashInput(store=store) -> recalled = tLogRow()
    tBufferInput() -> tMap {
        output { row.text, last = globalMap["last"], coded = globalMap["coded"], context.set, lines = a.NB_LINE }
    } -> tMap { output { row.* } } -> stated = tLogRow()
    tBufferInput() -> again = tBufferOutput()

    files = tFileList(directory=".")
    files.iterate -> part = tFileInputDelimited(file=files.CURRENT_FILEPATH, schema={p: int})
    part -> tUnite() -> gathered = tLogRow()
    maker = tPythonInput(code="yield (1,)", schema={z: int}) -> yielded = tLogRow()
}
"""


@pytest.fixture(scope="module")
def columns(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lineage")
    (folder / "tidy.py").write_text("def phone(text: str) -> str:\n    return text\n")
    (folder / "a.tdsl").write_text(SOURCE)
    project = load_project(str(folder))
    tables = LineageTables(project).of(project.named("Outer"))
    return {f"{it.component}.{row.name}": row for it in tables for row in it.columns}


def test_origins(columns):
    """A `!` marks Python code that hides the rest."""
    expected = {
        "mapped.both": "a.n b.n",
        "mapped.running": "m a.id",
        "mapped.text": "b.text",
        "mapped.fixed": "m",
        "mapped.clean": "!m a.text",
        "rejected.n": "a.n",
        "rejected.errorMessage": "m",
        "grouped.text": "c.text e.text",
        "grouped.rows": "g",
        "grouped.mean": "c.n e.n g",
        "scripted.n": "!code",
        "scripted.id": "c.id",
        "reused.twice": "c.n",
        "split.text": "c.text",
        "called.d": "deep.d",
        "called.given": "c.n",
        "called.shared": "context.shared",
        "called.own": "context.own",
        "iterated.text": "c.text",
        "recalled.n": "c.n",
        "stated.text": "c.text",
        "stated.last": "c.id",
        "stated.coded": "!writer",
        "stated.set": "context.set c.n",
        "stated.lines": "a.NB_LINE",
        "again.id": "c.id",
        "gathered.p": "part.p",
        "yielded.z": "!maker",
    }
    found = {
        name: " ".join("!" * it.is_hidden + it.code for it in columns[name].origins)
        for name in expected
    }
    assert found == expected
    owners = [columns[f"called.{it}"].origins[0].job.name for it in ("shared", "own")]
    assert owners == ["Outer", "Inner"]


def test_the_way_is_shown_as_written(columns):
    assert columns["mapped.both"].formulas == ["let both = row.n + r.n"]
    assert columns["grouped.mean"].formulas == ["mean = avg(row.n)"]
    assert columns["grouped.rows"].formulas == ["rows = count()"]
    assert columns["reused.twice"].formulas == ["twice = row.n * 2"]
    assert [it.code for it in columns["grouped.mean"].path] == ["u", "g"]
    assert columns["called.d"].origins[0].note == 'file="d.csv"'
    assert columns["scripted.n"].origins[0].note == "may set it, and reads row.id"
