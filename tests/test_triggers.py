"""The order in which subjobs and iterations run."""

import textwrap


def test_roots_run_in_declared_order_between_prejob_and_postjob(project):
    printed = project.output("""
        tPostjob().on_component_ok -> tMsgBox(message="post")
        tMsgBox(message="first")
        tMsgBox(message="second")
        tPrejob().on_component_ok -> tMsgBox(message="pre")
    """)
    assert printed.split() == ["pre", "first", "second", "post"]


def test_triggers_nest_depth_first_and_subjob_ok_comes_last(project):
    printed = project.output("""
        a = tMsgBox(message="a")
        b = tMsgBox(message="b")
        a.on_subjob_ok -> tMsgBox(message="last")
        a.run_if(True) -> b
        a.run_if(False) -> tMsgBox(message="never")
        a.on_component_ok -> tMsgBox(message="c")
        b.on_subjob_ok -> tMsgBox(message="after-b")
    """)
    assert printed.split() == ["a", "b", "after-b", "c", "last"]


def test_a_condition_is_evaluated_when_reached(project):
    printed = project.output("""
        context { n: int = 0 }
        a = tMsgBox(message="a")
        a.run_if(context.n == 0) -> tSetContext(values={n = 1})
        a.run_if(context.n == 0) -> tMsgBox(message="stale")
        a.run_if(context.n == 1) -> tMsgBox(message="fresh")
    """)
    assert printed.split() == ["a", "fresh"]


def test_a_subjob_runs_once_for_each_trigger(project):
    printed = project.output("""
        both = tMsgBox(message="both")
        tMsgBox(message="a").on_subjob_ok -> both
        tMsgBox(message="b").on_subjob_ok -> both
    """)
    assert printed.split() == ["a", "both", "b", "both"]


def test_component_ok_sees_the_closed_output(project):
    printed = project.output("""
        rows = tFixedFlowInput(rows=[{a = 1}])
        rows -> tFileOutputDelimited(file="out.csv")
        rows.on_component_ok -> tPython(code="print(open('out.csv').read(), end='')")
    """)
    assert printed == "a\n1\n"


def test_nested_loops_with_several_targets(project):
    printed = project.output("""
        outer = tForeach(values=["x", "y"])
        inner = tLoop(start=1, stop=2)
        each = tMsgBox(message=f"{outer.CURRENT_VALUE}{inner.CURRENT_VALUE}")
        outer.iterate -> inner
        outer.iterate -> tMsgBox(message="sibling")
        inner.iterate -> each
        inner.on_component_ok -> tMsgBox(message="inner-ok")
        each.on_subjob_ok -> tMsgBox(message="subjob-ok")
        outer.on_component_ok -> tMsgBox(message="outer-ok")
    """)
    expected = "x1 x2 inner-ok sibling y1 y2 inner-ok sibling outer-ok subjob-ok"
    assert printed.split() == expected.split()


def test_loops_count_down_and_may_be_empty(project):
    printed = project.output("""
        down = tLoop(start=3, stop=1, step=-1)
        down.iterate -> tMsgBox(message=f"{down.CURRENT_VALUE}")
        none = tLoop(start=1, stop=0)
        none.iterate -> tMsgBox(message="never")
        none.on_subjob_ok -> tMsgBox(message="done")
    """)
    assert printed.split() == ["3", "2", "1", "done"]


def test_each_row_is_finished_before_the_next(project):
    printed = project.output("""
        each = tFlowToIterate()
        tFixedFlowInput(rows=[{n = 1}, {n = 2}]) -> tLogRow() -> each
        each.iterate -> tMsgBox(message=f"{each.n + 10}/{globalMap['each.n']}")
    """)
    assert printed.split() == ["1", "11/1", "2", "12/2"]


def test_file_list_is_sorted_filtered_and_optionally_recursive(project):
    for name in ("b.csv", "a.csv", "c.txt", "sub/d.csv", "dir.csv/e.txt"):
        project.write(f"in/{name}", "")
    printed = project.output("""
        flat = tFileList(directory="in", masks=["*.csv", "a*"])
        flat.iterate -> tMsgBox(message=flat.CURRENT_FILE)
        deep = tFileList(directory="in", masks=["*.csv"], recursive=True)
        deep.on_subjob_ok -> tMsgBox(message=f"{deep.NB_FILE} {deep.CURRENT_FILEPATH}")
    """)
    assert printed == f"a.csv\nb.csv\n3 {project.folder.resolve()}/in/sub/d.csv\n"


def test_a_missing_folder_is_not_an_empty_one(project):
    done = project.job('tFileList(directory="absent").iterate -> tMsgBox()')
    assert done.returncode == 1
    assert "absent: No such file or directory" in done.stderr


def test_file_exist(project):
    project.write("here", "")
    printed = project.output("""
        names = tForeach(values=["here", "absent", "here/below"])
        probe = tFileExist(file=names.CURRENT_VALUE)
        names.iterate -> probe
        probe.run_if(probe.EXISTS) -> tMsgBox(message=probe.FILENAME)
    """)
    assert printed == "here\n"


def test_a_long_chain_of_triggers(project):
    steps = [f's{n} = tMsgBox(message="{n}")' for n in range(60)]
    links = [f"s{n}.on_subjob_ok -> s{n + 1}" for n in range(59)]
    printed = project.output("\n".join(steps + links))
    assert printed.split() == [str(n) for n in range(60)]


def test_importing_runs_nothing_and_main_can_be_called_again(project):
    project.compile("""job Test {
        context { n: int = 1 }
        show = tMsgBox(message=f"n={context.n}")
        show.run_if(context.n == 2) -> tDie(code=9)
    }""")
    caller = """
        import signal, sys
        sys.path.insert(0, "build")
        import Test
        print("imported")
        for flags in (["--context_param", "n=2"], [], ["--wrong"]):
            print(repr(Test.main(flags)))
        print(signal.getsignal(signal.SIGTERM) == signal.SIG_DFL)
    """
    project.write("build/Caller.py", textwrap.dedent(caller))
    printed = project.run("Caller").stdout
    assert printed.split() == ["imported", "n=2", "9", "n=1", "0", "2", "True"]
