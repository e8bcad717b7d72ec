"""`tjc test`: test blocks, and the stand-ins that keep a run from real outputs."""

import socket
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import tjc
from tjc.cli.main import main
from tjc.components import COMPONENTS
from tjc.components.declaration import InTests
from tjc.syntax import format_source

SHOP = """\
job Shop(resumable=True) {
    context {
        minimum: decimal(6, 2) = 100
        label: str = "plain"
        env Prod { label = "prod" }
    }
    db = tDBConnection(type="sqlite", database="out/shop.db")
    orders = tFileInputDelimited(
        file="orders.csv",
        schema={id: int, day: date @format("dd/MM/yyyy"), total: decimal(6, 2), note: str?},
    )
    names = tDBInput(connection=db, query="select 1", schema={id: int, name: str})
    orders -> split = tMap {
        left join names as n on n.id == row.id
        output big where row.total >= context.minimum { row.*, n.name, label = context.label }
        output small otherwise { row.id }
    }
    orders.reject -> bad = tFileOutputJSON(file="out/bad.json")
    split.big -> report = tFileOutputDelimited(file=f"out/{context.label}.csv")
    split.small -> stored = tDBOutput(connection=db, table="small", table_action="create")
    stored.reject -> tFileOutputDelimited(file="out/refused.csv")
    orders.on_subjob_ok -> tMsgBox(message=f"{orders.NB_LINE} read, {report.NB_LINE} big")
}
"""
SHOP_TESTS = """
# The two engines must agree on all of this.
test Shop "splits orders" {
    env Prod
    context { minimum = 50 }

    given orders = [
        {id = 1, day = "2025-03-01", total = 50},
        {id = 2, day = "2025-03-02", total = 49.99, note = "é"},
        {id = 3, day = "2025-03-03", total = 70.5},
    ]
    given orders.reject = [
        {id = "x", day = "", total = "", note = "", errorCode = "", errorMessage = "", errorLine = 9},
    ]
    given names = [{id = 3, name = "Cy"}]

    expect report = [
        {id = 1, day = "2025-03-01", total = 50.00, name = None, label = "prod"},
        {id = 3, day = "2025-03-03", total = 70.50, name = "Cy", label = "prod"},
    ]
    expect split.big = [
        {id = 3},
        {id = 1},
    ] @unordered
    expect stored = [{id = 2}]
    expect stored.reject = []
    expect bad = [{id = "x", errorLine = 9}]
    expect report.calls = [{file = "out/prod.csv"}]
    expect printed = "4 read, 2 big"
}
"""


@pytest.fixture
def port():
    """Of a server that nothing is to call."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.fixture
def tested(tmp_path, monkeypatch, capsys, port):
    """Gives the status and output, and sees that no file has come or changed."""
    monkeypatch.chdir(tmp_path)

    def files():
        return {it: it.is_file() and it.read_bytes() for it in tmp_path.rglob("*")}

    def run(source, *flags):
        source = source.replace("PORT", str(port))
        (tmp_path / "jobs.tdsl").write_text(source, encoding="utf-8")
        before = files()
        status = main(["test", "jobs.tdsl", *flags])
        assert files() == before or "--junit" in flags
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("engine", ["python", "polars"])
def test_inputs_are_given_and_outputs_captured(tested, engine):
    outcome = tested(SHOP + SHOP_TESTS, "--engine", engine)
    assert outcome == (0, "ok    Shop: splits orders\n1 passed\n")


def test_tests_are_no_part_of_a_module_and_are_formatted(tmp_path):
    plain, tested, wrong = (
        tjc.compile(tmp_path / "a.tdsl", text=SHOP + it).modules
        for it in ("", SHOP_TESTS, 'test Nothing "is wrong" {}')
    )
    assert plain == tested == wrong
    short = SHOP_TESTS.replace(', note = "", errorCode = ""', "").lstrip()
    short = short.replace('[\n        {id = "x"', '[{id = "x"').replace(
        "9},\n    ]", "9}]"
    )
    assert format_source(short) == short


def test_a_failure_shows_the_rows_and_is_written_as_junit(tested, tmp_path):
    (tmp_path / "orders.csv").write_text(
        "id,day,total,note\n1,01/03/2025,5,\n2,02/03/2025,6,\n"
    )
    tests = """
test Shop "differs <\\x01>" {
    given names = []
    expect stored = [{id = 1}, {id = 3}]
    expect split.small = [{id = 2}, {id = 1}]
    expect printed = "2 read, 1 big"
}
test Shop "would reach the database" {}
test Shop "is not selected" { expect exit_code = 9 }
"""
    status, text = tested(SHOP + tests, "-k", "SHOP: differs", "--junit", "r/j.xml")
    assert status == 1
    assert text.splitlines()[1:] == [
        "      jobs.tdsl:27:5: `stored` has other rows: 2 expected (-), 2 found (+)",
        "          {id = 1}",
        "        - {id = 3}",
        "        + {id = 2}",
        "      jobs.tdsl:28:5: `split.small` has the rows in another order; if that is no fault, add `@unordered`",
        "        + {id = 1}",
        "          {id = 2}",
        "        - {id = 1}",
        "      jobs.tdsl:29:5: the printed text differs: expected (-), found (+)",
        "        - 2 read, 1 big",
        "        + 2 read, 0 big",
        "0 passed, 1 failed",
    ]
    (case,) = ElementTree.parse(tmp_path / "r/j.xml").iterfind("testsuite/testcase")
    assert (case.get("classname"), case.get("name")) == ("Shop", "differs <?>")
    assert "+ {id = 2}" in case.find("failure").text

    status, text = tested(SHOP + tests, "-k", "database")
    assert status == 1
    assert "`names` (tDBInput, jobs.tdsl:12:13) would reach a server" in text
    assert "add `given names = [...]`" in text
    assert tested(SHOP + tests, "-k", "nothing")[0] == 2


def test_children_loops_and_actions(tested, tmp_path):
    (tmp_path / "keep.txt").write_text("kept")
    (tmp_path / "values.txt").write_text("who=file\n")
    status, text = tested("""
job Rate {
    context { n: int }
    tFixedFlowInput(rows=[{rate = context.n}]) -> tBufferOutput()
}
job Load {
    context { name: str }
    source = tFileInputDelimited(file=context.name, schema={id: int, rest: dynamic})
    source -> out = tFileOutputDelimited(file=f"out/{context.name}")
}
job Main(context_file="values.txt") {
    context { who: str, password: secret }
    ftp = tFTPConnection(protocol="ftp", host="127.0.0.1", port=PORT, user="u")
    files = tFTPFileList(connection=ftp, remote_dir="/")
    files.iterate(parallel=2) -> tRunJob(job=Load, params={name = files.CURRENT_FILE})
    files.on_subjob_ok -> ids = tFixedFlowInput(rows=[{n = 1}, {n = 2}])
    ids -> rates = tRunJob(job=Rate, params={n = row.n}, propagate=True) -> tLogRow()
    ids.on_subjob_ok -> wipe = tFileDelete(file="keep.txt")
    wipe.on_subjob_ok -> shell = tSystem(command=["rm", "keep.txt"])
    shell.run_if(shell.EXIT_VALUE == 0) -> last = tRunJob(job=Rate, params={n = 0})
    last.on_subjob_error -> mail = tSendMail(
        host="127.0.0.1", port=PORT, user="u", password=context.password, from="a@example.org",
        to="b@example.org", subject=f"{context.who}: {last.CHILD_RETURN_CODE}", text="x",
    )
}
test Main "all the way" {
    context { who = "test", password = "stand-in" }
    given files = [{CURRENT_FILE = "a.csv"}, {CURRENT_FILE = "b.csv"}]
    given Load.source = [{id = len(context.name), more = context.name}]
    given rates = [{rate = row.n * 10}]
    given shell.EXIT_VALUE = 0
    given last.exit_code = 7

    expect Load.out = [{id = 5, more = "b.csv"}, {id = 5, more = "a.csv"}] @unordered
    expect rates.calls = [{n = 1}, {n = 2}]
    expect wipe.calls = [{file = "keep.txt"}]
    expect mail.calls = [{subject = "test: 7", to = "b@example.org"}]
    expect printed = '''
        10
        20
    '''
    expect logged = "exited with 7"
    expect exit_code = 7
}
""")
    assert (status, text) == (0, "ok    Main: all the way\n1 passed\n"), text


def test_what_would_leave_the_test_stops_it(tested):
    status, text = tested(
        '''
job Code {
    code = tPython(code="""
        import os, socket, tempfile
        with tempfile.TemporaryDirectory() as folder:
            open(folder + "/scratch", "w").close()
        for act in (
            lambda: open("made.txt", "w"),
            lambda: os.remove("jobs.tdsl"),
            lambda: os.system("touch made.txt"),
            lambda: socket.create_connection(("127.0.0.1", PORT)),
        ):
            try:
                act()
            except Exception as error:
                print(error)
    """)
}
job Stale {
    first = tFixedFlowInput(rows=[{a = 1}]) -> tFileOutputDelimited(file="jobs.tdsl")
    first.on_subjob_ok -> tFileInputFullRow(file="./jobs.tdsl") -> tLogRow()
}
job Counts {
    db = tDBConnection(type="sqlite", database="a.db")
    rows = tFixedFlowInput(rows=[{a = 1}]) -> out = tDBOutput(connection=db, table="t")
    rows.run_if(out.NB_LINE_INSERTED > 0) -> tDie(message="inserted")
}
test Code "hides its errors" {}
test Stale "reads its output" {}
test Counts "needs a count" {}
test Counts "fails as given" {
    given out.error = "disk full"
    expect exit_code = 1
    expect logged = "disk full"
    expect out = []
}
''',
        "--junit",
        "j.xml",
    )
    assert status == 1
    assert "Python code would change made.txt" in text
    assert "the job would read ./jobs.tdsl, but the test captured" in text
    assert "add `given out.NB_LINE_INSERTED = ...`" in text
    assert text.endswith("ok    Counts: fails as given\n1 passed, 3 failed\n")
    printed = ElementTree.parse("j.xml").find("*/testcase/system-out").text
    assert [it.partition(";")[0] for it in printed.splitlines()] == [
        "Python code would change made.txt",
        "Python code would change jobs.tdsl",
        "Python code would start a program",
        "Python code would use the network",
    ]


def test_a_component_that_declares_nothing_is_refused(tested, monkeypatch):
    silent = replace(COMPONENTS["tFileTouch"], name="tNew", in_tests=InTests.GUARDED)
    monkeypatch.setitem(COMPONENTS, "tNew", silent)
    status, text = tested('job J { tNew(file="made.txt") }\ntest J "new" {}')
    assert status == 1 and "add `given tNew_1` to the test" in text


@pytest.mark.parametrize(
    "entry, message, hint",
    [
        ("given order = []", "unknown component `order`", "`orders`"),
        ("given names = [{id = 1, nam = 'x'}]", "unknown column `nam`", "`name`"),
        ("given names = [{id = 1}]", "this row lacks `name`", "str"),
        ("given names = [{id = 'x', name = ''}]", "expected int, found str", ""),
        ("given names.reject = []", "nothing takes the rows", "exit_code"),
        ("given split = []", "the job's own logic", ""),
        ("given report = []", "has no rows of its own", "`error`"),
        ("expect split.bg = []", "has no `bg`", "`big`"),
        ("expect report = [{total = 1.234}]", "1.234", ""),
        ("expect report = [] @unorderd", "unknown annotation", "`unordered`"),
        ("expect exitcode = 1", "unknown component", "`exit_code`"),
        ("expect exit_code = '1'", "expected a whole number", ""),
        ("expect report == []", "unexpected `==`", "write `=`"),
        ("expect report = []\nexpect report = []", "is given twice", ""),
        ("expet report = []", "unknown word", "`expect`"),
        ("context { minimun = 1 }", "unknown context variable", "`minimum`"),
        ("env Prd", "unknown environment", "`Prod`"),
    ],
)
def test_check_reports_a_wrong_test(tmp_path, entry, message, hint):
    source = f'{SHOP}test Shop "t" {{\n{entry}\n}}'
    (found,) = tjc.check(tmp_path / "a.tdsl", text=source)
    assert message in found.message and hint in found.hint


def test_its_words_are_still_ordinary_names(tmp_path):
    source = """
schema test { test: int, given: int }
joblet given { tMsgBox(message="x") }
job expect {
    context { test: int = 1 }
    test = tFixedFlowInput(rows=[{test = 1, given = 2}], schema=test)
    test -> tMap {
        let test = row.test
        output { a = f"{test}{test if test > 0 else 0}" }
    } -> tLogRow()
    test.on_subjob_ok -> given()
}
test expect "t" { expect test = [{test = 1}] }
"""
    assert tjc.check(tmp_path / "a.tdsl", text=source) == []


def test_requests_joblets_and_the_time_limit(tested):
    source = """
joblet Double {
    tJobletInput() -> tMap { output { n = row.n * 2 } } -> tJobletOutput()
}
job Ask {
    probe = tFileExist(file="absent")
    probe.run_if(probe.EXISTS) -> ids = tFixedFlowInput(rows=[{n = 1}, {n = 2}])
    ids -> twice = Double() -> ask = tRESTClient(url=f"http://127.0.0.1:PORT/{row.n}")
    ask -> tMap { output { row.n, row.string } } -> tLogRow()
    ask.reject -> tFileOutputDelimited(file="refused.csv")
}
job Endless { tInfiniteLoop(seconds=1).iterate -> tSleep(seconds=1) }
test Ask "answers" {
    given probe.EXISTS = True
    given ask = [{statusCode = 200, string = f"for {row.n}"}]
    expect twice = [{n = 2}, {n = 4}]
    expect ask.calls = [{url = "http://127.0.0.1:PORT/2"}, {url = "http://127.0.0.1:PORT/4"}]
    expect printed = "4|for 4" @contains
}
test Endless "is cut off" {}
"""
    status, text = tested(source, "-k", "Ask")
    assert status == 0, text
    status, text = tested(source, "-k", "Endless", "--timeout", "0.3")
    assert status == 1 and "still running after 0.3 s" in text
