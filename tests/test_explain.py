"""`tjc explain`, held against what the job then does."""

import pytest

from tjc.cli.main import main

pytestmark = pytest.mark.layout
SOURCE = """
job Child(context_file="child.cfg") {
    context {
        given: str = "default", shared: str = "default", maybe: str = "default"
        staged: str = "default", filed: str = "default", late: str = "default"
        needed: int
        env Prod { given = "prod", shared = "prod", staged = "prod" }
    }
    tSetContext(values={late = "set"}).on_subjob_ok -> tMsgBox(message=
        f"{context.given} {context.shared} {context.maybe} {context.staged} {context.filed} {context.late}")
}
job Loader(engine="polars") {
    context { a: str?, env Prod { a = "prod" } }
    plain = tFixedFlowInput(rows=[{a = 1}]) -> tLogRow()
    pairs = tFixedFlowInput(rows=[{key = "a", value = "b"}]) -> load = tContextLoad()
    code = tPython(code="context.a = 'c'")
}
job Parent {
    context { given: str = "parent", shared: str = "parent", maybe: str, a: str = "x" }
    pinned = tRunJob(job=Child, context="Prod", transmit_context=True, params={given = "param"})
    chosen = tRunJob(job="Loader", among=[Loader], transmit_context=context.a == "y")
}
"""
FILE = 'the context file "child.cfg", if it has this name'


def explained(project, capsys, job):
    assert main(["explain", str(project.write("a.tdsl", SOURCE)), "--job", job]) == 0
    return [
        " ".join(it.split()) for it in capsys.readouterr().out.splitlines()[1:] if it
    ]


def test_context_sources_are_in_the_order_of_a_run(project, capsys):
    assert explained(project, capsys, "Parent") == [
        "It has no flow of rows.",
        "pinned calls Child in the environment Prod (pinned)",
        'given params: "param"',
        "shared transmitted from Parent",
        "maybe transmitted from Parent, if it has a value there",
        f"else {FILE}",
        'else default: "default"',
        f"staged {FILE}",
        'else environment Prod: "prod"',
        f"filed {FILE}",
        'else default: "default"',
        f"late {FILE}",
        'else default: "default"',
        "later set by tSetContext_1",
        f"needed {FILE}",
        "else no value: reading it fails the job",
        "chosen calls Loader in the environment of Parent",
        'a transmitted from Parent, if context.a == "y"',
        'else environment, if it is Prod: "prod"',
        "else default: None",
        "later, Python in code may set it",
        "Any may be loaded later, by load.",
    ]
    project.write("child.cfg", "given=file\nshared=file\nfiled=file\nlate=file\n")
    project.compile(SOURCE.replace('(engine="polars")', ""))
    assert project.run("Parent").stdout.startswith(
        "param parent default prod file set\n"
    )


def test_engines(project, capsys):
    assert explained(project, capsys, "Loader") == [
        "Flows",
        'plain polars the job says engine="polars"',
        'pairs python the job says engine="polars", '
        + "but `load` acts on each row before the next is taken",
        "one core: `pairs` is not a delimited file with declared columns",
    ]
