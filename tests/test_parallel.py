"""tParallelize: concurrency, merged state and failures."""

import pytest


def signalling(made, awaited, then="pass"):
    """A component that makes one file, and waits for another."""
    return f'''tPython(code="""
        import os, time
        open("{made}", "w").close()
        for _ in range(6000):
            if os.path.exists("{awaited}"):
                break
            time.sleep(0.01)
        else:
            raise TimeoutError
        {then}
    """)'''


def test_branches_run_at_once_and_synchronize_follows(project):
    printed = project.output(f"""
        fork = tParallelize()
        fork.on_subjob_ok -> tMsgBox(message="ok")
        fork.parallelize -> {signalling("a", "b", "print('met')")}
        fork.parallelize -> {signalling("b", "a")}
        fork.synchronize -> tMsgBox(message="joined")
    """)
    assert printed.split() == ["met", "joined", "ok"]


def test_branches_have_copies_that_merge_at_the_wait(project):
    printed = project.output(f"""
        context {{ a: int = 0, same: int = 0 }}
        tPython(code="import collections; globalMap['seen'] = collections.Counter()")
        fork = tParallelize()
        writer = tPython(code="context.a = context.same = 1; globalMap['seen']['x'] = 1")
        fork.parallelize -> writer
        writer.on_subjob_ok -> {signalling("written", "written")}
        reader = {signalling("b", "written", "print(context.a, len(globalMap['seen']))")}
        fork.parallelize -> reader
        reader.on_subjob_ok -> tSetContext(values={{same = 1}})
        fork.synchronize
            -> tPython(code="print(context.a, context.same, len(globalMap['seen']))")
    """)
    assert printed == "0 0\n1 1 1\n"


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    "setter, read", [("tSetContext", "context.x"), ("tSetGlobalVar", "globalMap['x']")]
)
def test_a_disputed_key_is_an_error_until_it_is_set(project, setter, read, nested):
    done = project.job(f"""
        context {{ x: int = 0 }}
        fork = tParallelize()
        {"tParallelize().parallelize -> fork" if nested else ""}
        fork.parallelize -> {setter}(values={{x = 0}})
        fork.parallelize -> {setter}(values={{x = 2}})
        reader = tSetGlobalVar(values={{copy = {read}}})
        repair = {setter}(values={{x = 3}})
        reader.on_component_error(recover=True) -> repair
        repair.on_subjob_ok -> tMsgBox(message=f"{{{read}}}")
    """)
    assert (done.returncode, done.stdout) == (0, "3\n")
    assert "parallel branches set it differently" in done.stderr


def test_branches_read_the_buffer_and_add_to_it_in_link_order(project):
    printed = project.output("""
        tFixedFlowInput(rows=[{n = 1}]) -> tBufferOutput()
        fork = tParallelize()
        a = tBufferInput()
        a -> tMap { output { n = row.n + 10 } } -> tBufferOutput()
        b = tFixedFlowInput(rows=[{n = 2}])
        b -> tBufferOutput()
        fork.parallelize -> a
        fork.parallelize -> b
        fork.synchronize -> tBufferInput() -> tLogRow()
    """)
    assert printed.split() == ["1", "11", "2"]


@pytest.mark.parametrize(
    "die, status, last", [(True, 9, "handled"), (False, 0, "joined")]
)
def test_a_failed_branch_lets_the_others_finish(project, die, status, last):
    done = project.job(f"""
        fork = tParallelize(die_on_error={die})
        fork.parallelize -> tPython(code="1 / 0")
        bad = tDie(code=9)
        fork.parallelize -> bad
        bad.on_subjob_error -> {signalling("failed", "failed")}
        fork.parallelize -> {signalling("b", "failed", "print('finished')")}
        fork.synchronize -> tMsgBox(message="joined")
        fork.on_subjob_error -> tMsgBox(message="handled")
    """)
    assert (done.returncode, done.stdout.split()) == (status, ["finished", last])
    assert "the end is near" in done.stderr


def test_a_branch_can_recover(project):
    printed = project.output("""
        fork = tParallelize()
        bad = tDie(message="why")
        fork.parallelize -> bad
        bad.on_subjob_error(recover=True) -> tMsgBox(message="handled")
        fork.synchronize -> tMsgBox(message=bad.ERROR_MESSAGE)
    """)
    assert printed.split() == ["handled", "why"]


def test_late_branches_finish_before_postjob_and_their_failures_count(project):
    done = project.job(f"""
        fork = tParallelize(wait="first")
        slow = {signalling("started", "joined", "globalMap['late'] = 'merged'")}
        fork.parallelize -> slow
        slow.on_subjob_ok -> tDie(code=6)
        fork.parallelize -> tMsgBox(message="quick")
        fork.synchronize -> {signalling("joined", "joined", "print('joined')")}
        tPostjob().on_component_ok -> tPython(code="print(globalMap['late'])")
    """)
    assert (done.returncode, done.stdout.split()) == (6, ["quick", "joined", "merged"])


def test_branches_keep_exact_decimals_and_share_sequences(project):
    printed = project.output("""
        context { big: decimal = 1234567890123456789012345678901.25 }
        fork = tParallelize()
        fork.parallelize -> tMsgBox(message=f"{context.big + 0.01}")
        fork.parallelize -> tSetGlobalVar(values={a = sequence("s")})
        fork.parallelize -> tSetGlobalVar(values={b = sequence("s")})
        fork.synchronize -> tMsgBox(message=f"{sequence('s')}")
    """)
    assert printed.split() == ["1234567890123456789012345678901.26", "3"]
