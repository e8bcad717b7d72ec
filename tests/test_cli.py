"""The `tjc` command, and the same three verbs from Python."""

import os
import subprocess
import sys

import pytest

import tjc
from tjc.cli.main import main

GREETER = """
import "lib/parts.tdsl"
job Greet {
    context { who: str = "world", env Test { who = "tester" } }
    tMsgBox(message=f"hello {loud.up(context.who)}")
    tRunJob(job=Count)
}
job Fail { tDie(code=7) }
"""
PARTS = """
import "loud.py"
job Count {
    rows = tFileInputDelimited(file="a.csv", schema={a: int, b: str?, c: date})
    m = tMap { left join rows.reject as r on r.b == row.b @all, output { row.*, r.errorLine } }
    tFileExist(file="a.csv").run_if(False) -> rows -> m
        -> tAggregateRow(by=[row.b, row.c], values={n = count(), s = sum(row.a)})
        -> tFileOutputDelimited(file="b.csv")
}
"""


@pytest.fixture(autouse=True)
def _sources(project, monkeypatch):
    project.write("jobs/greet.tdsl", GREETER)
    project.write("jobs/lib/parts.tdsl", PARTS)
    project.write("jobs/lib/loud.py", "def up(x: str) -> str:\n    return x.upper()\n")
    project.write("wrong.tdsl", "job A {\n    tWran()\n    tDie(code=0)\n}\n")
    monkeypatch.chdir(project.folder)


def command(*arguments, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, "-m", "tjc", *arguments],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )


def test_compile_writes_a_files_own_jobs_or_all_of_a_folders():
    assert main(["compile", "jobs/greet.tdsl"]) == 0
    assert sorted(os.listdir("build")) == ["Fail.py", "Greet.py"]
    assert main(["compile", "jobs", "-o", "out/all"]) == 0
    assert sorted(os.listdir("out/all")) == ["Count.py", "Fail.py", "Greet.py"]


def test_check_is_silent_and_writes_nothing(capsys):
    assert main(["check", "jobs"]) == 0
    assert tuple(capsys.readouterr()) == ("", "")
    assert not os.path.exists("build")


@pytest.mark.parametrize("verb", ["compile", "check", "run"])
def test_errors_in_the_source_give_status_1(verb, capsys):
    assert main([verb, "wrong.tdsl"]) == 1
    printed, said = capsys.readouterr()
    assert "wrong.tdsl:2:5" in said and "wrong.tdsl:3:15" in said
    assert said.endswith("2 errors\n")
    assert not printed and not os.path.exists("build")


def test_a_warning_is_shown_and_fails_nothing(project, capsys):
    project.write("warns.tdsl", 'job A { tMsgBox(message=globalMap["x"]) }')
    assert main(["compile", "warns.tdsl"]) == 0
    assert capsys.readouterr().err.startswith("warning: ")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("check wrong", "did you mean `wrong.tdsl`?"),
        ("check jobs --engine polar", "did you mean `polars`?"),
        ("compile jobs -o wrong.tdsl", "wrong.tdsl is a file"),
        ("run jobs/greet.tdsl", "--job: Greet, Fail"),
        ("run jobs/greet.tdsl --job Gret", "did you mean `Greet`?"),
    ],
)
def test_a_wrong_command_line_gives_status_2(line, complaint, capsys):
    assert main(line.split()) == 2
    assert complaint in capsys.readouterr().err


def test_a_module_never_replaces_a_routine_file(project):
    project.write("tidy.py", "def f() -> int:\n    return 1\n")
    project.write("tidy.tdsl", 'import "tidy.py"\njob tidy { tWarn(code=tidy.f()) }')
    assert main(["compile", "tidy.tdsl", "-o", "."]) == 2
    assert project.read("tidy.py").startswith("def f()")


def test_the_engine_flag_yields_to_a_jobs_own(project):
    flow = 'tFileInputDelimited(file="a", schema={a: int}) -> tFileOutputDelimited(file="b")'
    project.write(
        "two.tdsl", f'job A {{ {flow} }}\njob B(engine="python") {{ {flow} }}'
    )
    assert main(["compile", "two.tdsl", "--engine", "polars"]) == 0
    assert "import polars" in project.read("build/A.py")
    assert "import polars" not in project.read("build/B.py")


@pytest.mark.parametrize(
    ("line", "printed", "status"),
    [
        ("--job Greet jobs/greet.tdsl --context=Test", "hello TESTER\n", 0),
        ("jobs/greet.tdsl --context_param who=a\\b --job=Greet", "hello A\\B\n", 0),
        ("--context_param who=x jobs/greet.tdsl --job Greet", "hello X\n", 0),
        ("jobs/greet.tdsl --job Greet -- --context Test", "hello TESTER\n", 0),
        ("jobs/greet.tdsl --job Greet --no_such_flag", "", 2),
        ("jobs/greet.tdsl --job Fail", "", 7),
    ],
)
def test_run_passes_flags_in_and_the_status_out(line, printed, status):
    done = command("run", *line.split())
    assert (done.stdout, done.returncode) == (printed, status), done.stderr


def test_help_after_a_file_is_the_jobs():
    assert "who" in command("run", "jobs/greet.tdsl", "--job=Greet", "--help").stdout
    assert "--job" in command("run", "--help").stdout


@pytest.mark.parametrize("engine", ["python", "polars"])
@pytest.mark.layout
def test_the_same_source_gives_the_same_bytes(project, engine):
    expected = tjc.compile("jobs", engine=engine).modules["Greet"]
    os.symlink("jobs/lib", "shortcut")
    for seed, path in enumerate(["../greet.tdsl", "../../shortcut/../greet.tdsl"]):
        flags = [path, "--engine", engine, "-o", project.folder / str(seed)]
        done = command("compile", *flags, cwd="jobs/lib", PYTHONHASHSEED=str(seed))
        assert done.returncode == 0, done.stderr
        assert project.read(f"{seed}/Greet.py") == expected


def test_the_python_api(capfd):
    assert tjc.check("jobs") == []
    assert tjc.run("jobs", ["--context=Test"], job="Greet") == 0
    assert capfd.readouterr().out == "hello TESTER\n"
    assert tjc.run("jobs/greet.tdsl", job="Fail") == 7
    with pytest.raises(tjc.CompileError) as refusal:
        tjc.compile("wrong.tdsl")
    assert refusal.value.diagnostics[0].span.line == 2
    with pytest.raises(tjc.UsageError, match="cannot read"):
        tjc.check("absent.tdsl")
