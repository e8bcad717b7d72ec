"""Files that appear whole, and appends that can be undone."""

import os
import signal
import stat
import subprocess
import textwrap

import pytest

ROWS = 'tFixedFlowInput(rows=[{a = 1, b = "é"}])'
WRITTEN = "a,b\n1,é\n"


def writing(file, options=""):
    return f'{ROWS} -> tFileOutputDelimited(file="{file}", {options})'


APPEND = writing("out/log.csv", "append=True")


def listing(project):
    return sorted(os.listdir(project.folder / "out"))


def test_a_failure_leaves_old_files_as_they_were(project):
    project.write("out/old.csv", "old")
    project.write("out/log.csv", "a,b\n")
    done = project.job(f"""{APPEND}
        -> tFileOutputDelimited(file="out/old.csv")
        -> tFileOutputDelimited(file="out/new.csv")
        -> tFileOutputDelimited(file="out/newlog.csv", append=True) -> tDie()
    """)
    assert done.returncode == 4 and listing(project) == ["log.csv", "old.csv"]
    assert project.read("out/old.csv") + project.read("out/log.csv") == "olda,b\n"


def test_a_kill_leaves_the_old_file_and_nothing_for_tfilelist(project):
    project.write("out/a.csv", "old")
    kill = 'tPythonRow(code="import os; os.kill(os.getpid(), 9)")'
    assert project.job(f"{writing('out/a.csv')} -> {kill}").returncode == -9
    assert project.read("out/a.csv") == "old"
    files = (
        'f = tFileList(directory="out")\nf.iterate -> tMsgBox(message=f.CURRENT_FILE)'
    )
    assert project.output(files) == "a.csv\n"


def test_symbolic_links_and_permissions_are_kept(project):
    project.write("real/a.csv", "old").chmod(0o640)
    (project.folder / "link.csv").symlink_to("real/a.csv")
    (project.folder / "dangling.csv").symlink_to("real/b.csv")
    project.output(f"{writing('link.csv')}\n{writing('dangling.csv')}", umask=0o022)
    for link, mode in (("link.csv", 0o640), ("dangling.csv", 0o644)):
        assert (project.folder / link).is_symlink() and project.read(link) == WRITTEN
        assert stat.S_IMODE((project.folder / link).stat().st_mode) == mode


def test_a_flow_may_replace_its_own_input(project):
    project.write("a.csv", "n\n1\n")
    project.output("""
        tFileInputDelimited(file="a.csv", schema={n: int})
            -> tMap { output { n = row.n + 1 } } -> tFileOutputDelimited(file="a.csv")
    """)
    assert project.read("a.csv") == "n\n2\n"


def test_pipes_are_streamed_to(project):
    os.mkfifo(project.folder / "pipe")
    reader = os.open(project.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with open(reader, "rb") as pipe:
        project.output(writing("pipe"))
        assert pipe.read().decode() == WRITTEN
    assert (project.folder / "pipe").is_fifo()


def test_redirected_standard_output_is_not_replaced(project):
    log = project.write("log", "earlier\n")
    body = f"tPython(code='print(0)')\n{writing('/dev/stdout')}\ntMsgBox(message='end')"
    project.compile(f"job Test {{ {body} }}")
    with log.open("ab") as out:
        subprocess.run(
            project.command("Test"), cwd=project.folder, stdout=out, check=True
        )
    assert project.read("log") == f"earlier\n0\n{WRITTEN}end\n"


@pytest.mark.parametrize(
    "file, said",
    [
        ("/dev/full", "No space left"),
        ("build", "is a folder"),
        ("job.tdsl/a.csv", "cannot write job.tdsl/a.csv"),
        ("out/../out/a.csv", "also written by"),
    ],
)
def test_an_unwritable_target_fails_the_whole_flow(project, file, said):
    done = project.job(f'{writing("out/a.csv")} -> tFileOutputDelimited(file="{file}")')
    assert done.returncode == 1 and said in done.stderr
    assert listing(project) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_appends_write_one_header_and_one_byte_order_mark(project, encoding):
    append = writing("a.csv", f'append=True, encoding="{encoding}"')
    project.output(f"{append}\n{append}")
    assert (project.folder / "a.csv").read_bytes() == f"{WRITTEN}1,é\n".encode(encoding)


def test_an_append_ends_an_unfinished_line(project):
    project.write("out/log.csv", "a,b\n0,x")
    project.output(APPEND)
    assert project.read("out/log.csv") == "a,b\n0,x\n1,é\n"


def test_a_new_appended_file_is_like_any_other_and_goes_if_its_flow_fails(project):
    project.uses_newest_python = True
    project.output(APPEND, umask=0o027)
    assert stat.S_IMODE((project.folder / "out/log.csv").stat().st_mode) == 0o640
    (project.folder / "out/log.csv").unlink()
    in_the_way = "tPythonRow(code='import os; os.makedirs(\"out/z.csv/x\")')"
    done = project.job(
        f'{APPEND} -> tFileOutputDelimited(file="out/z.csv") -> {in_the_way}'
    )
    assert "cannot write out/z.csv" in done.stderr and listing(project) == ["z.csv"]


@pytest.mark.parametrize("uses_newest_python", [False, True])
def test_parallel_appends_lose_nothing(project, uses_newest_python):
    project.uses_newest_python = uses_newest_python
    project.compile(f"""job Test {{
        fork = tParallelize()
        one = tLoop(stop=10)
        two = tLoop(stop=10)
        fork.parallelize -> one
        fork.parallelize -> two
        one.iterate -> {APPEND}
        two.iterate -> {APPEND}
    }}""")
    command = project.command("Test")
    jobs = [subprocess.Popen(command, cwd=project.folder) for _ in range(3)]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert project.read("out/log.csv") == "a,b\n" + "1,é\n" * 60
    assert listing(project) == ["log.csv"]


def interrupted_append(project, ending):
    """Run the job so that its append writes two bytes, and then does `ending`."""
    project.write("out/log.csv", "a,b\n")
    project.compile(f"job Test {{ {APPEND} }}")
    caller = f"""
        import os, sys
        sys.path.insert(0, "build")
        import Test
        whole_copy = Test.copy_rest

        def partial_copy(source, target):
            if not str(target.name).endswith("log.csv"):
                return whole_copy(source, target)
            os.write(target.fileno(), source.read(2))
            {ending}

        Test.copy_rest = partial_copy
        sys.exit(Test.main([]))
    """
    project.write("build/Caller.py", textwrap.dedent(caller))
    return project.run("Caller").returncode


def killed_append(project):
    assert interrupted_append(project, "os.kill(os.getpid(), 9)") == -signal.SIGKILL
    assert project.read("out/log.csv") == "a,b\n1,"


def test_a_failed_append_is_cut_off_at_once(project):
    assert interrupted_append(project, "raise OSError(28, 'full')") == 1
    assert project.read("out/log.csv") == "a,b\n" and listing(project) == ["log.csv"]


def test_a_killed_append_is_cut_off_by_the_next_run(project):
    killed_append(project)
    assert project.run("Test").returncode == 0
    assert project.read("out/log.csv") == WRITTEN and listing(project) == ["log.csv"]


def test_another_writers_bytes_are_never_cut(project):
    killed_append(project)
    with open(project.folder / "out/log.csv", "a") as file:
        file.write("theirs\n")
    done = project.run("Test")
    assert done.returncode == 1 and "cut short at byte 4" in done.stderr
    assert project.read("out/log.csv") == "a,b\n1,theirs\n"


def test_a_file_replaced_since_the_kill_is_left_whole(project):
    killed_append(project)
    project.write("restored", "a,b\n1,x\n").replace(project.folder / "out/log.csv")
    assert project.run("Test").returncode == 0
    assert project.read("out/log.csv") == "a,b\n1,x\n1,é\n"
