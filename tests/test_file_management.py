"""Listing, copying, deleting and describing files. Every path is in the scratch folder."""

import os

import pytest
from tjc.templates.runtime.file_removal import is_vital_folder

OLD = 1_500_000_000


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_text()
        for path in folder.rglob("*")
        if path.is_file()
    }


def fill(project, **folders):
    for folder, files in folders.items():
        for name, text in files.items():
            os.utime(project.write(f"{folder}/{name}", text), (OLD, OLD))


def errors(project, *components, **options):
    """The message of each component, all of which must fail."""
    body = "\n".join(
        f"""c{at} = {code}
        c{at}.on_subjob_error(recover=True) -> tMsgBox(message=c{at}.ERROR_MESSAGE)"""
        for at, code in enumerate(components)
    )
    printed = project.output(
        'context { none: str? , empty: str = "" }\n' + body, **options
    )
    assert len(printed.splitlines()) == len(components), printed
    return printed.splitlines()


def expect_errors(project, expected, **options):
    for found, wanted in zip(errors(project, *expected, **options), expected.values()):
        assert wanted in found


LISTS = {
    'masks=["*.csv"], ignore_case=True': "B.CSV a.csv",
    'exclude=["*.txt", "B*"], recursive=True': "a.csv 0.csv",
    'kind="directories"': "sub",
    'kind="both", descending=True': "sub c1.txt a.csv B.CSV",
    r'masks=[r"[a-z]\d?\.(csv|txt)"], regex=True': "a.csv c1.txt",
    r'exclude=[r"\w\.csv"], regex=True, ignore_case=True': "c1.txt",
    'order="name", recursive=True': "0.csv B.CSV a.csv c1.txt",
    'order="size", die_on_empty=True': "c1.txt B.CSV a.csv",
    'order="modified", descending=True': "B.CSV c1.txt a.csv",
}


def test_list_options(project):
    fill(project, d={"a.csv": "333", "B.CSV": "22", "c1.txt": "1", "sub/0.csv": ""})
    os.utime(project.folder / "d/B.CSV")
    body = "\n".join(
        f'l{at} = tFileList(directory="d", {options})\n'
        f'l{at}.iterate -> tMsgBox(message=f"{at} {{l{at}.CURRENT_FILE}}")'
        for at, options in enumerate(LISTS)
    )
    assert project.output(body).splitlines() == [
        f"{at} {name}"
        for at, names in enumerate(LISTS.values())
        for name in names.split()
    ]
    expect_errors(
        project,
        {
            'tFileList(directory="d", masks=["*.x"], die_on_empty=True)': "nothing in d matches *.x",
            'tFileList(directory="gone", order="size")': "gone: No such file",
        },
    )


def test_a_resumed_job_keeps_its_sorted_list_and_moves_each_file_once(project):
    fill(project, d={"a": "333", "b": "22", "c": "1"})
    project.write("done/b", "in the way")
    project.compile("""job Test(resumable=True) {
        files = tFileList(directory="d", order="size")
        files.iterate -> m = tFileCopy(file=files.CURRENT_FILEPATH, destination="done", move=True)
        m.on_component_ok -> tMsgBox(message=m.DESTINATION_FILENAME)
    }""")
    assert project.run("Test", "--checkpoint", "state").stdout == "c\n"
    (project.folder / "done/b").unlink()
    assert project.run("Test", "--checkpoint", "state", "--resume").stdout == "b\na\n"
    assert contents(project.folder / "done") == {"a": "333", "b": "22", "c": "1"}


def test_copying_and_moving_a_file(project):
    fill(project, d={"a": "A", "b": "B", "c": "C"}, old={"a": "old", "b": "old"})
    (project.folder / "d/a").chmod(0o600)
    (project.folder / "same").symlink_to("d")
    printed = project.output(
        """
        c = tFileCopy(file="d/a", destination="new/deep", rename="z")
        tMsgBox(message=join_present(" ", c.DESTINATION_FILEPATH, c.DESTINATION_FILENAME,
            c.DESTINATION_DIRECTORY, c.SOURCE_DIRECTORY))
        tFileCopy(file="d/a", destination="old", keep_times=False)
        tFileCopy(file="d/b", destination="old", move=True, if_exists="skip")
        tFileCopy(file="d/a", destination="same", move=True, if_exists="replace")
        tFileCopy(file="d/a", destination="d")
        tFileCopy(file="d/c", destination="new", move=True)
        tFixedFlowInput(rows=[{n = "1"}, {n = "2"}])
            -> tFileCopy(file="d/b", destination="new", rename=row.n)
        tFileCopy(file="new/2", destination="new", rename="c", move=True, if_exists="replace")"""
    )
    assert printed == "new/deep/z z new/deep d\n"
    assert contents(project.folder / "d") == {"a": "A", "b": "B"}
    assert contents(project.folder / "old") == {"a": "A", "b": "old"}
    assert contents(project.folder / "new") == {"deep/z": "A", "1": "B", "c": "B"}
    copy = (project.folder / "new/deep/z").stat()
    assert (copy.st_mtime, copy.st_mode & 0o777) == (OLD, 0o600)
    assert (project.folder / "old/a").stat().st_mtime > OLD


def test_copying_and_moving_a_folder(project):
    files = {"a": "A", "sub/b": "B"}
    fill(project, d=files, merged={"a": "old", "x": "X"}, kept={"a": "old"})
    (project.folder / "d/empty").mkdir(0o700)
    (project.folder / "d/link").symlink_to("nowhere")
    project.output(
        """
        tFileCopy(directory="d", destination="one")
        tFileCopy(directory="d", destination="one")
        tFileCopy(directory="d/", destination="two")
        tFileCopy(directory="d", destination="three")
        tFileCopy(directory="d", destination="./d", move=True)
        tFileCopy(directory="one", destination="far/renamed", move=True)
        tFileCopy(directory="two", destination="merged", move=True, if_exists="replace")
        tFileCopy(directory="three", destination="kept", move=True, if_exists="skip")"""
    )
    folder = project.folder
    assert contents(folder / "d") == contents(folder / "far/renamed") == files
    assert contents(folder / "merged") == {**files, "x": "X"}
    assert contents(folder / "kept") == {**files, "a": "old"}
    assert os.listdir(folder / "three") == ["a"]
    assert not (folder / "one").exists() and not (folder / "two").exists()
    assert os.readlink(folder / "merged/link") == "nowhere"
    assert (folder / "merged/empty").stat().st_mode & 0o777 == 0o700
    assert (folder / "merged/sub/b").stat().st_mtime == OLD


def test_a_refused_copy_changes_nothing(project):
    fill(project, w={"d/a": "A", "d/z": "Z", "d/d/a": "inner", "old/z": "old"})
    before = contents(project.folder / "w")
    expect_errors(
        project,
        {
            'tFileCopy(file="w/gone", destination="w/new")': "w/gone: No such file",
            'tFileCopy(file="w/d", destination="w/new")': "is a folder, not a file",
            'tFileCopy(directory="w/d/a", destination="w/new")': "is not a folder",
            'tFileCopy(file="w/d/z", destination="w/old", move=True)': "already exists",
            'tFileCopy(directory="w/d", destination="w/old", move=True)': "already exists",
            'tFileCopy(file="w/d/a", destination=context.empty)': "`destination` is empty",
            'tFileCopy(file="w/d/a", destination="w/old", rename="../a")': "takes a file's name",
            'tFileCopy(directory="w/d", destination="w/d/copy")': "is inside w/d",
            'tFileCopy(directory="w/d", destination="w", move=True, if_exists="replace")': "would be inside",
            'tFileCopy(directory=f"w/{context.empty}", destination="x", move=True)': "is empty",
        },
    )
    assert contents(project.folder / "w") == before


def test_deleting(project):
    fill(project, w={"a": "", "b": "", "d/sub/c": "", "e/f": ""}, kept={"k": "K"})
    for link in ("w/d/link", "w/link"):
        (project.folder / link).symlink_to(project.folder / "kept")
    printed = project.output(
        """
        context { name: str? = "d" }
        a = tFileDelete(file="w/a")
        d = tFileDelete(directory=f"w/{context.name}/")
        tFileDelete(directory="w/link/")
        gone = tFileDelete(file="w/a", missing_ok=True)
        tFixedFlowInput(rows=[{n = "b"}, {n = "e"}]) -> tFileDelete(path="w/" + row.n)
        tMsgBox(message=f"{d.DELETE_PATH} {a.CURRENT_STATUS} {d.CURRENT_STATUS} {gone.CURRENT_STATUS}")"""
    )
    assert (
        printed
        == "w/d/ File deleted. Directory deleted. File does not exist or is invalid.\n"
    )
    assert os.listdir(project.folder / "w") == []
    assert contents(project.folder / "kept") == {"k": "K"}


def test_a_doubtful_path_deletes_nothing(project):
    fill(project, w={"d/a": "A", "people/ada/b": "B"})
    expect_errors(
        project,
        {
            'tFileDelete(file="w/gone")': "w/gone does not exist",
            'tFileDelete(file="w/d")': "is a folder",
            'tFileDelete(directory="w/d/a")': "is not a folder",
            "tFileDelete(path=context.empty, missing_ok=True)": "is empty",
            'tFileDelete(directory=f"w/{context.none}")': "a value in the path is empty",
            'tFileDelete(directory="w/" + context.empty + "/d")': "a value in the path is empty",
            'tFileDelete(directory="w/d/..")': "is not removed",
            'tFileDelete(directory="w/people")': "is not removed",
            "tFileDelete(directory=working_folder())": "is not removed",
        },
        env={"HOME": str(project.folder / "w/people/ada")},
    )
    assert contents(project.folder / "w") == {"d/a": "A", "people/ada/b": "B"}


def test_top_level_folders_count_as_vital(tmp_path):
    assert is_vital_folder("/no-such-folder") and not is_vital_folder(str(tmp_path))


def test_touch_and_properties(each_engine):
    fill(each_engine, d={"a.txt": "abc", "b": "B"})
    printed = each_engine.output(
        """
        tFileTouch(file="d/b")
        tFileTouch(file="new/c")
        tFileProperties(file="d/a.txt", md5=True) -> tLogRow()
        tFileProperties(file="new/c") -> tMap { output { row.basename, row.size } } -> tLogRow()""",
        env={"TZ": "UTC"},
    )
    folder, md5 = each_engine.folder / "d", "900150983cd24fb0d6963f7d28e17f72"
    assert printed.splitlines() == [
        f"{folder}/a.txt|{folder}|a.txt|rw|3|{OLD}000|Fri Jul 14 02:40:00 UTC 2017|{md5}",
        "c|0",
    ]
    assert each_engine.read("d/b") == "B" and (folder / "b").stat().st_mtime > OLD


def test_a_temporary_file_lasts_until_after_the_postjob(project):
    done = project.job("""
        t = tCreateTemporaryFile(directory="tmp", suffix=".csv")
        tCreateTemporaryFile(directory="tmp", prefix="kept", keep=True)
        tFixedFlowInput(rows=[{a = 1}]) -> tFileOutputDelimited(file=t.FILEPATH)
        tDie()
        tPostjob().on_component_ok -> tFileCopy(file=t.FILEPATH, destination="out")""")
    assert done.returncode == 4
    (copy,), (left,) = ((project.folder / it).iterdir() for it in ("out", "tmp"))
    assert copy.match("tjc_*.csv") and copy.read_text() == "a\n1\n"
    assert copy.stat().st_mode & 0o777 == 0o600 and left.match("kept*.tmp")


def test_a_checkpoint_refuses_a_childs_temporary_file(project):
    project.compile(
        """job Test(resumable=True) { tRunJob(job=Child) }
        job Child { tPrejob().on_component_ok -> tCreateTemporaryFile(directory="tmp") }"""
    )
    assert "with --checkpoint" in project.run("Test", "--checkpoint", "state").stderr


@pytest.mark.parametrize(
    "component, message",
    [
        ('tFileCopy(destination="a")', "needs just one of `file`, `directory`"),
        ('tFileDelete(file="a", path="b")', "needs just one of"),
        ('tFileCopy(directory="a", destination="b", rename="c")', "is for a file"),
        (
            'tFileList(directory="a", masks=["*.csv"], regex=True)',
            "not a regular expression",
        ),
        ('tFileArchive(source="a", archive="b.zip", level=10)', "there is no level 10"),
        ("tCreateTemporaryFile()", "a resumed run would pass over"),
    ],
)
def test_compile_errors(project, component, message):
    (found,) = project.check(f"job J(resumable=True) {{ {component} }}")
    assert message in found.message
