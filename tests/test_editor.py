"""`tjc lsp`, through a real client. `¦` marks the cursor."""

import sys
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from editor_client import Editor, identify, position_after

LIBRARY = """\
context Shop {
    dir: str = "data"
    minimum: decimal(10, 2) = 100
}
schema Order { id: int, day: date, name: str, `Gift note`: str? }
job Publish {
    context { target: str = "web" }
    tMsgBox(message=context.target)
}
joblet Clean(least: int = 1) {
    tJobletInput() -> enough = tFilterRow(where=row.id >= least) -> tJobletOutput()
    enough.reject -> short = tJobletOutput()
}
"""
ROUTINES = 'def phone(text: str) -> str:\n    """Only the digits."""\n    return text\n'
HEAD = """\
import "lib.tdsl"
import "tidy.py"

job Daily {
    context Shop
    globals { last_id: int? }
    db = tDBConnection(type="sqlite", database="shop.db")
    orders = tFileInputDelimited(file="orders.csv", schema=Order)
    towns = tFixedFlowInput(rows=[{id = 1, town = "Ely"}])
"""
TAIL = """
    files = tFileList(directory=".")
    files.iterate -> tMsgBox(message="next")
}
"""
MAP = "orders -> m = tMap {\n        inner join towns as t on t.id == row.id\n        "
COLUMNS = {"id", "day", "name", "`Gift note`"}


@pytest.fixture(scope="module")
def editor():
    with Editor() as started:
        yield started


@pytest.fixture
def job(tmp_path, editor):
    (tmp_path / "lib.tdsl").write_text(LIBRARY)
    (tmp_path / "tidy.py").write_text(ROUTINES)
    yield tmp_path / "daily.tdsl"
    for uri in list(editor.versions):
        editor.close(Path(to_fs_path(uri)))


def put(editor, path, marked):
    editor.type(path, marked.replace("¦", ""))
    return position_after(marked.partition("¦")[0])


def in_job(statement, tail=TAIL):
    return f"{HEAD}    {statement}{tail}"


def labels(editor, path, marked):
    return {it.label for it in editor.complete(path, put(editor, path, marked))}


def covered(text, where):
    line = text.splitlines()[where.start.line].encode("utf-16-le")
    return line[where.start.character * 2 : where.end.character * 2].decode("utf-16-le")


def test_diagnostics_follow_the_unsaved_text(editor, job):
    text = in_job('orders -> tMsgBox(message="😀 é" + row.nmae)')
    for line_end in ("\n", "\r\n"):
        editor.type(job, text.replace("\n", line_end))
        (found,) = editor.diagnostics(job)
        assert found.message == "unknown column `nmae`\nhint: did you mean `name`?"
        assert found.severity == lsp.DiagnosticSeverity.Error
        assert covered(text, found.range) == "nmae"
    editor.type(job, text.replace("nmae", "name"))
    assert editor.diagnostics(job) == []
    assert not job.exists()


def test_related_places(editor, job):
    editor.type(job, in_job("schema_less = tPrejob()") + "schema Order { a: int }\n")
    (found,) = editor.diagnostics(job.with_name("lib.tdsl"))
    (first,) = found.related_information
    assert (first.message, first.location.uri) == ("first given here", job.as_uri())
    editor.type(job, in_job("tFixedFlowInput(rows=[{a = 1}]) -> Clean() -> tLogRow()"))
    (found,) = [it for it in editor.diagnostics(job) if "`id`" in it.message]
    assert found.related_information[0].location.uri.endswith("/lib.tdsl")
    assert editor.diagnostics(job.with_name("lib.tdsl"), lambda it: not it) == []


def test_imported_files_are_read_as_the_editor_has_them(editor, job):
    library, routines = job.with_name("lib.tdsl"), job.with_name("tidy.py")
    editor.type(job, in_job("orders -> tMsgBox(message=tidy.phone(row.name))"))
    assert editor.diagnostics(job) == []
    for path, text, message in (
        (library, LIBRARY.replace("name: str", "title: str"), "unknown column `name`"),
        (routines, ROUTINES.replace("phone", "fax"), "unknown routine `phone`"),
    ):
        editor.type(path, text)
        assert editor.diagnostics(job, bool)[0].message.startswith(message)
        editor.close(path)
        assert editor.diagnostics(job, lambda it: not it) == []
    library.unlink()
    event = lsp.FileEvent(library.as_uri(), lsp.FileChangeType.Deleted)
    editor.notify(
        lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, lsp.DidChangeWatchedFilesParams([event])
    )
    assert editor.diagnostics(job, bool)[0].message.startswith("cannot import")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("orders -> tSortRow(by=[row.¦])", COLUMNS),
        ("orders -> tSortRow(by=[desc(row.na¦", COLUMNS),
        (
            "orders\n        -> tFilterRow(where=1 if row.¦\n        -> tLogRow()",
            COLUMNS,
        ),
        ("orders -> tFilterRow(where=row.`Gi¦", COLUMNS),
        ("orders -> tFilterRow(where=row.in¦", COLUMNS),
        ("orders -> tAggregateRow(values={n = sum(row.¦", COLUMNS),
        ("x = = 1\n    orders -> tFilterRow(where=row.id > 1 and (row.¦", COLUMNS),
        ("x = tLogRow(mode=\n    orders -> tFilterRow(where=1 if row.¦", COLUMNS),
        (MAP + "output { t.¦", {"id", "town"}),
        (MAP + "output big where t.¦\n    }", {"id", "town"}),
        (MAP + "let = \n        output { t.¦ }\n    }", {"id", "town"}),
        (MAP + "output { a = t.¦ }\n        output b { x = }\n    }", {"id", "town"}),
        (MAP + "ou¦\n    }", {"inner", "left", "let", "output"}),
        (MAP + "output { t.town }\n    }\n    m -> tSortRow(by=[row.¦", {"town"}),
        ("orders -> tJoin(on=lookup.¦, lookup=towns)", {"id", "town"}),
        ('tMsgBox(message=f"in {context.¦}")', {"dir", "minimum"}),
        ('tMsgBox(message=f"in {context.¦")', {"dir", "minimum"}),
        ('tMsgBox(message=f"😀 {len(context.d¦', {"dir", "minimum"}),
        ("tSetContext(values={¦", {"dir", "minimum"}),
        ("tRunJob(job=Publish, params={¦})", {"target"}),
        ("orders -> tLogRow(mode=¦", {'"basic"', '"table"', '"vertical"'}),
        ('orders -> tLogRow(mode="t¦', {'"basic"', '"table"', '"vertical"'}),
        ("tFileInputDelimited(schema=¦", {"Order"}),
        ("tRunJob(job=¦", {"Daily", "Publish"}),
        ("tDBRow(connection=¦", {"db"}),
        ("context ¦", {"Shop"}),
        ("orders -> Clean(¦", {"least="}),
        ("files.iterate(¦", {"parallel="}),
        ("tMsgBox(message=tidy.¦", {"phone"}),
        ('tMsgBox(message=globalMap["¦"])', {'"last_id"'}),
        ("# orders.¦", set()),
        ('tMsgBox(message="row.¦")', set()),
    ],
)
def test_completion_gives_just_these(editor, job, statement, expected):
    assert labels(editor, job, in_job(statement)) == expected
    assert (
        labels(editor, job, in_job(statement, tail="")) == expected
        or "files" in statement
    )


@pytest.mark.parametrize(
    ("statement", "some", "never"),
    [
        ("¦", {"tMap", "Clean", "orders", "context"}, "tJobletInput"),
        ("x = tFil¦", {"tFilterRow", "Clean"}, "orders"),
        ("orders -> ¦", {"tLogRow", "files"}, "context"),
        ('tFileInputDelimited(file="a", ¦', {"schema=", "retries="}, "file="),
        ("orders.¦", {"reject", "on_subjob_ok", "run_if"}, "iterate"),
        ("orders -> c = Clean()\n    c.¦", {"short", "on_subjob_ok"}, "reject"),
        (MAP + "output big { t.* }\n    }\n    m.¦", {"big", "reject"}, "iterate"),
        (MAP + "let twice = row.id\n        output { ¦", {"twice", "t", "row"}, "id"),
        (MAP + "left join ¦", {"towns", "orders"}, "row"),
        (MAP + "left join towns as u on u.id == 1 @¦", {"first", "all"}, "key"),
        ("orders.run_if(orders.¦", {"NB_LINE", "ERROR_MESSAGE"}, "reject"),
        ("tMsgBox(message=files.¦", {"CURRENT_FILEPATH"}, "iterate"),
        (
            "orders -> e = tFlowToIterate()\n    e.iterate -> tDie(message=e.¦",
            {"day"},
            "x",
        ),
        ("tMsgBox(message=co¦", {"coalesce", "context", "jobName"}, "row"),
        ("orders -> tFilterRow(where=row.name.¦", {"upper"}, "year"),
        ("orders -> tFilterRow(where=row.day.¦", {"year"}, "upper"),
        ("orders -> tAggregateRow(values={n = ¦", {"count", "row"}, "desc"),
        ("context { n: ¦", {"int", "decimal"}, "len"),
    ],
)
def test_completion_includes(editor, job, statement, some, never):
    found = labels(editor, job, in_job(statement))
    assert some <= found
    assert never not in found


@pytest.mark.parametrize(
    ("typed", "some"),
    [
        ("¦", {"Daily", "Publish"}),
        ('Daily "a" {\n    ¦', {"given", "expect"}),
        ('Daily "a" {\n    context { ¦', {"minimum"}),
        ('Daily "a" {\n    given ¦\n}', {"orders"}),
        ('Daily "a" {\n    expect orders.¦', {"reject", "NB_LINE"}),
        ('Daily "a" {\n    given Publish.¦', {"tMsgBox_1"}),
        ('Daily "a" {\n    given orders = [{id = 1, ¦', COLUMNS),
    ],
)
def test_completion_in_tests(editor, job, typed, some):
    assert some <= labels(editor, job, in_job("orders -> tLogRow()") + f"test {typed}")


def test_completion_outside_jobs(editor, job):
    assert {"job", "schema", "import"} <= labels(editor, job, "¦")
    assert {"job", "joblet"} <= labels(editor, job, LIBRARY + "jo¦")
    assert "format" in labels(editor, job, "schema A {\n    day: date @¦")
    assert "engine=" in labels(editor, job, "job A(\n    ¦")
    assert labels(editor, job, "context C {\n  a: int\n  env Test { ¦") == {"a"}
    assert "least" in labels(editor, job, "joblet J(least: int) {\n  tSleep(seconds=¦")


@pytest.mark.parametrize(
    ("typed", "label", "result"),
    [
        ('tLogRow(mode="t¦")', '"table"', 'tLogRow(mode="table")'),
        ('tLogRow(mode="t¦)', '"table"', 'tLogRow(mode="table")'),
        ('tLogRow(mo¦="basic")', "mode=", 'tLogRow(mode="basic")'),
        ("tSortRow(by=[row.`¦`])", "`Gift note`", "tSortRow(by=[row.`Gift note`])"),
    ],
)
def test_a_completion_replaces_what_was_typed(editor, job, typed, label, result):
    items = editor.complete(job, put(editor, job, in_job(f"orders -> {typed}")))
    (edit,) = [it.text_edit for it in items if it.label == label]
    line, where = f"    orders -> {typed}".replace("¦", ""), edit.range
    edited = line[: where.start.character] + edit.new_text + line[where.end.character :]
    assert edited == f"    orders -> {result}"


@pytest.mark.parametrize(
    ("statement", "shown"),
    [
        ("orders -> tLog¦Row()", "| `mode` |"),
        ('orders -> tLogRow(mo¦de="table")', 'by default `"basic"`'),
        ('orders -> tMsgBox(message="😀😀😀😀" + row.`Gift¦ note`)', "Gift note: str?"),
        ("orders -> tFilterRow(where=row.d¦ay > ", "day: date"),
        ("tSleep(seconds=context.mini¦mum)", "minimum: decimal(10, 2)"),
        ("orders.run_if(orders.NB_¦LINE > 0) -> tDie()", "NB_LINE: int?"),
        ("tSleep(seconds=ro¦und(1.5))", "round("),
        ('tMsgBox(message=tidy.ph¦one("1"))', "Only the digits."),
        (MAP + "output { ha¦lf = row.id / 2 }\n    }", "half: float"),
        ("tFileInputDelimited(schema=Or¦der)", "day: date"),
    ],
)
def test_hover(editor, job, statement, shown):
    assert shown in editor.hover(job, put(editor, job, in_job(statement)))


@pytest.mark.parametrize(
    ("statement", "file", "text"),
    [
        ("fil¦es.on_subjob_ok -> tDie()", "daily.tdsl", "files = tFileList"),
        ("tDBRow(connection=d¦b, query=", "daily.tdsl", "db = "),
        ("tFileInputDelimited(schema=Ord¦er)", "lib.tdsl", "Order {"),
        ("tRunJob(job=Pub¦lish)", "lib.tdsl", "Publish {"),
        ("tRunJob(job=Publish, params={tar¦get = 1})", "lib.tdsl", "target: str"),
        ("orders -> Cle¦an()", "lib.tdsl", "Clean(least"),
        ("orders -> Clean(le¦ast=2)", "lib.tdsl", "least: int"),
        ("context Sh¦op", "lib.tdsl", "Shop {"),
        ('tMsgBox(message=f"{context.d¦ir}")', "lib.tdsl", "dir: str"),
        ("orders -> tLogRow() -> tSortRow(by=[row.da¦y])", "lib.tdsl", "day: date"),
        (MAP + "output { t.to¦wn }\n    }", "daily.tdsl", 'town = "Ely"'),
        (MAP + "output { ¦t.town }\n    }", "daily.tdsl", "t on t.id"),
        (
            MAP + "output big { t.* }\n    }\n    m.b¦ig -> tLogRow()",
            "daily.tdsl",
            "big {",
        ),
        ('tMsgBox(message=tidy.pho¦ne("1"))', "tidy.py", "phone(text"),
        ('}\nimport "li¦b.tdsl"\njob Other {', "lib.tdsl", "context Shop"),
    ],
)
def test_definition(editor, job, statement, file, text):
    marked = in_job(statement)
    found = editor.definition(job, put(editor, job, marked))
    assert found.uri == job.with_name(file).as_uri()
    source = {"lib.tdsl": LIBRARY, "tidy.py": ROUTINES}.get(file, marked)
    start = found.range.start
    assert source.splitlines()[start.line][start.character :].startswith(text)


def test_formatting_and_outline(editor, job):
    params = lsp.DocumentFormattingParams(identify(job), lsp.FormattingOptions(4, True))
    editor.type(job, "job A {\nnap=tSleep( seconds=1 )\n}  # 😀")
    (edit,) = editor.request(lsp.TEXT_DOCUMENT_FORMATTING, params)
    assert edit.new_text.startswith("job A {\n    nap = tSleep(seconds=1)\n}")
    assert edit.range == lsp.Range(lsp.Position(0, 0), lsp.Position(2, 7))
    (outline,) = editor.request(
        lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, lsp.DocumentSymbolParams(identify(job))
    )
    assert outline.name == "A"
    assert [(it.name, it.detail) for it in outline.children] == [("nap", "tSleep")]
    for unchanged in (edit.new_text, "job A { nap = "):
        editor.type(job, unchanged)
        assert not editor.request(lsp.TEXT_DOCUMENT_FORMATTING, params)


SAMPLE = """\
schema S { a: int @key }
job J {
  context { n: str = "😀" }
  tFixedFlowInput(rows=[{a = 1}]) -> m = tMap {
    output o where row.a > 0 { b = f"{context.n}" }  # c
  }
  m.o -> tLogRow(mode="table")
}"""


def test_every_position_is_answered_whole_and_half_typed(editor, job):
    ends = [position_after(SAMPLE[:at]) for at in range(len(SAMPLE) + 1)]
    editor.type(job, SAMPLE)
    whole = [(editor.complete(job, it), editor.hover(job, it)) for it in ends]
    assert sum(bool(items) for items, _ in whole) > 80
    assert sum(bool(hover) for _, hover in whole) > 60
    assert editor.hover(job, lsp.Position(99, 99)) is None
    offered = 0
    for at, end in enumerate(ends):
        editor.type(job, SAMPLE[:at])
        offered += bool(editor.complete(job, end))
        editor.hover(job, end)
    assert offered > 80


def test_an_internal_error_is_reported_and_the_server_goes_on(tmp_path):
    faulty = (
        "import tjc.analysis.graph as graph, tjc.cli.main as cli\n"
        "graph.Graph._refuse_kind = lambda *_: 1 / 0\n"
        "cli.main(['lsp'])"
    )
    dynamic = lsp.ClientCapabilities(
        workspace=lsp.WorkspaceClientCapabilities(
            did_change_watched_files=lsp.DidChangeWatchedFilesClientCapabilities(True)
        ),
        text_document=lsp.TextDocumentClientCapabilities(
            synchronization=lsp.TextDocumentSyncClientCapabilities(True)
        ),
    )
    path = tmp_path / "a.tdsl"
    with Editor((sys.executable, "-c", faulty), dynamic) as editor:
        cursor = put(editor, path, "job A { no¦pe() }")
        assert "ZeroDivisionError" in editor.diagnostics(path)[0].message
        with pytest.raises(JsonRpcException):
            editor.hover(path, cursor)
        editor.type(path, "job A { tSleep(seconds=1) }")
        assert editor.diagnostics(path) == []
        assert "tSleep" in editor.hover(path, cursor)
        assert lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES in editor.registered
        assert lsp.TEXT_DOCUMENT_DID_CHANGE in editor.registered
