"""Valid source, in all its spellings, is accepted and does what it says."""

import cProfile
import pstats

import pytest

import tjc

WORDS = [
    *("env", "class", "from", "if", "else", "not", "and", "or", "in", "is", "None"),
    *("True", "línea", "名前", "ชื่อ", "output", "left", "inner", "join", "on", "as"),
    *("let", "where", "otherwise", "unmatched", "schema", "job", "import", "globals"),
    *("self", "tMap", "f", "_", "`Gift note`", "`a.b-c #1 (€)`", "`it's {x}`", "`1`"),
]


def listed(template, separator):
    return separator.join(template.replace("W", word) for word in WORDS)


@pytest.mark.parametrize("separator", ["\n", ", "])
def test_any_word_names_a_column(each_engine, separator):
    header = ",".join(word.strip("`") for word in WORDS)
    numbers = range(len(WORDS))
    each_engine.write("in.csv", f"{header}\n{','.join(map(str, numbers))}\n")
    each_engine.output(f"""
        tFileInputDelimited(file="in.csv", schema={{ {listed("W: int", separator)} }})
        -> tMap {{ output {{ {listed("row.W", separator)} }} }}
        -> tMap {{
            {listed("let W = row.W + 1", separator)}
            output {{ {listed("W", separator)} }}
        }}
        -> tMap {{ output {{ {listed("W: int = row.W * 2", separator)} }} }}
        -> tFilterRow(where={listed("row.W not in [-1]", " and ")})
        -> tAggregateRow(values={{ {listed("W = sum(row.W)", separator)} }})
        -> tSortRow(by=[{listed("row.W", ", ")}])
        -> tFileOutputDelimited(file="out.csv")
    """)
    doubled = ",".join(str(2 * number + 2) for number in numbers)
    assert each_engine.read("out.csv") == f"{header}\n{doubled}\n"


@pytest.mark.parametrize("separator", ["\n", ", "])
def test_any_word_names_a_context_variable(project, separator):
    project.compile(f"""
        context All {{
            {listed("W: int = 1", separator)}
            env Test {{ {listed("W = 2", separator)} }}
        }}
        job Child {{
            context All
            tMsgBox(message=f"{listed("{context.W}", "")}")
        }}
        job Parent {{
            context All
            tRunJob(job=Child)
            tSetContext(values={{ {listed("W = context.W + 1", separator)} }})
            tRunJob(job=Child, transmit_context=True)
            tRunJob(job=Child, params={{ {listed("W = context.W * 2", separator)} }})
        }}
    """)
    done = project.run("Parent", "--context=Test")
    assert done.stdout.split() == [digit * len(WORDS) for digit in "236"], done.stderr


def test_any_word_names_a_fixed_value_and_a_global(project):
    printed = project.output(f"""
        tFixedFlowInput(rows=[{{ {listed("W = 1", ", ")} }}]) -> each = tFlowToIterate()
        each.iterate -> tMsgBox(message=f"{{{listed("each.W", " + ")}}}")
        tSetGlobalVar(values={{ {listed("W = 7", ", ")} }})
        tMsgBox(message=globalMap["if"])
    """)
    assert printed == f"{len(WORDS)}\n7\n"


def test_lines_continue(project):
    printed = project.output("""
        names = tFixedFlowInput(rows=[
            {id = 1, name = "one"},  # A comment in a list.
            {
                id = 2
                name = None
            },
        ])
        tFixedFlowInput(rows=[{id = 1}, {id = 2}])
            # A comment in a chain.

            -> tMap
            {
                left join names as n
                    on n.id == row.id
                    and n.id > 0
                    @first
                inner join names as m on
                    m.id == row.id
                let size = row.id *
                    10
                    + 1
                let missing = n.name is
                    None
                output where
                    row.id
                    in [1, 2] or
                    not missing
                {
                    size, missing
                    label = n.name
                        .upper()
                        if n.name is not None
                        else "-"
                    nothing = 1 if missing else
                        None
                }
            } ->  # A comment after the arrow.
            tLogRow()
    """)
    assert printed == "11|false|ONE|\n21|true|-|1\n"


def test_an_f_string_may_hold_its_own_quotes(project):
    printed = project.output("""
        tMsgBox(message=f"{"a-b".replace("-", "+")} {{}}")
        tMsgBox(message=f'{'a-b'.replace('-', '+')} {{}}')
    """)
    assert printed == "a+b {}\n" * 2


def test_the_buffer_may_feed_itself_in_any_written_order(project):
    printed = project.output("""
        again = tBufferInput() -> tMap { output { a = row.a + 1 } } -> tBufferOutput()
        first = tFixedFlowInput(rows=[{a = 1}]) -> tBufferOutput()
        first.on_subjob_ok -> again
        again.on_subjob_ok -> tBufferInput() -> tLogRow()
    """)
    assert printed == "1\n2\n"


ONE_LINE = 'job A { context { n: int = 1 }, tMsgBox(message=f"{context.n}"), }'
SEVERAL_LINES = 'job A {\n\ttPython(code="""\n\t\tprint(1)\n\t""")\n}\n# The end'


@pytest.mark.parametrize("source", [ONE_LINE, SEVERAL_LINES])
def test_line_ends_and_a_byte_order_mark_change_nothing(project, source):
    plain = project.compile(source).modules
    windows = "\ufeff" + source.replace("\n", "\r\n")
    assert project.compile(windows).modules == plain
    assert tjc.compile(project.folder / "job.tdsl", text=windows).modules == plain
    assert project.run("A").stdout == "1\n"


@pytest.mark.parametrize("source", ["", "\n\n", "# Nothing yet."])
def test_a_file_may_be_empty(project, source):
    assert project.compile(source).modules == {}


def test_imports_may_be_relative_shared_and_cyclic(project):
    project.write("lib/a.tdsl", 'import "deep/base.tdsl"\nimport "../job.tdsl"')
    project.write("lib/b.tdsl", 'import "../lib/./deep/base.tdsl"\nimport "b.tdsl"')
    project.write("lib/deep/loud.py", "def up(x: str) -> str:\n    return x.upper()\n")
    project.write(
        "lib/deep/base.tdsl",
        'import "loud.py"\ncontext Base { who: str = "me" }\n'
        "job Child { context Base, tMsgBox(message=loud.up(context.who)) }",
    )
    source = """
        import "lib/a.tdsl"
        import "lib/b.tdsl"
        job Main { context Base, tRunJob(job=Child, params={who = context.who + "!"}) }
    """
    compiled = project.compile(source)
    assert list(compiled.modules) == ["Main"]
    assert project.run("Main").stdout == "ME!\n"
    project.write(".hidden/broken.tdsl", "job {")
    assert sorted(tjc.compile(project.folder).modules) == ["Child", "Main"]


def chain(length):
    filters = " -> tFilterRow(where=row.a > 0)\n" * (length - 2)
    return f"job A {{ tFixedFlowInput(rows=[{{a = 1}}]){filters} -> tLogRow() }}"


def family(depth):
    calls = [f"job J{n} {{ tRunJob(job=J{n + 1}) }}" for n in range(depth)]
    return [*calls, f"job J{depth} {{ tWarn() }}"]


def message(expression):
    return f"job A {{ tMsgBox(message={expression}) }}"


TOO_MUCH = {
    "2,001 components": chain(2001),
    "nested more than 50 deep": "\n".join(family(51)),
    "child jobs are nested": "\n".join(reversed(family(51))),
    "brackets are nested": message("(" * 5000 + "1" + ")" * 5000),
    "more than 500 levels": message("1" + " + 1" * 5000),
    "would run twice": message("1 < int(" * 18 + "True" + ") < 3" * 18),
    "than Python allows": "job A { " + "tLoop(stop=1).iterate -> " * 30 + "tWarn() }",
    "larger than 5,000,000 bytes": "#" * 5_000_001,
    "after 25 syntax errors": "job A {\n" + "    tWarn() $\n" * 1000 + "}",
    "stops after 200 errors": "job A {\n" + "    tWarn(x=1)\n" * 1000 + "}",
}


@pytest.mark.parametrize("complaint", TOO_MUCH)
def test_a_source_past_a_limit_is_refused(project, complaint):
    with pytest.raises(tjc.CompileError) as refusal:
        project.compile(TOO_MUCH[complaint])
    assert any(complaint in it.message for it in refusal.value.diagnostics)


@pytest.mark.parametrize(
    "source",
    [
        TOO_MUCH["than Python allows"],
        message("str(" + "pid.upper() if pid == '' else " * 250 + "pid)"),
    ],
    ids=["loops", "expression"],
)
def test_check_agrees_with_compile_on_deep_nesting(project, source):
    try:
        expected = project.compile(source).diagnostics
    except tjc.CompileError as refusal:
        expected = refusal.diagnostics
    assert list(map(str, project.check(source))) == list(map(str, expected))


def test_a_source_at_a_limit_is_accepted(project):
    assert project.check("\n".join(family(50))) == []
    assert project.check("\n".join(reversed(family(50)))) == []


def test_checking_grows_with_size_and_no_faster(project):
    def calls(length):
        with cProfile.Profile() as profile:
            assert project.check(chain(length)) == []
        return pstats.Stats(profile).total_calls

    calls(10)
    assert calls(600) < 12 * calls(60)
