"""Where context values come from, and the command line."""

import pytest

SHOW = """
    context {
        text: str = "default"
        n: int = 1
        path: str = f"{context.text}/x"
        env Prod { text = "prod" }
    }
    tMsgBox(message=f"[{context.text}]")
"""


def test_precedence(project):
    project.write("values", "text=file\n")
    project.compile(f"job Test {{ {SHOW} }}")
    flags = []
    for more, expected in [
        ([], "default"),
        (["--context=Prod"], "prod"),
        (["--context_file", "values"], "file"),
        (["--context_param", "text=flag"], "flag"),
    ]:
        flags = more + flags
        assert project.run("Test", *flags).stdout == f"[{expected}]\n"


def test_values_are_verbatim_in_each_of_talends_spellings(project):
    project.compile(f"job Test {{ {SHOW} }}")
    for value in (r"C:\temp\new", " a=b ", "", "--help", "línea\n2", "'%s'"):
        for flags in (
            ["--context_param", f"text={value}"],
            [f"--context_param text={value}"],
            [f"--context_param=text={value}"],
        ):
            assert project.run("Test", *flags).stdout == f"[{value}]\n"


def test_a_wrong_command_line_exits_2_before_anything_runs(project):
    project.compile(f"job Test {{ {SHOW} }}")
    project.write("utf16", "text=x".encode("utf-16"))
    project.write("wrong", "# note\nn=1.5\n")
    for flags, said in [
        (["--context=prod"], "Prod"),
        (["--context_param", "txt=1"], "did you mean 'text'"),
        (["--context_param", "n=1_000"], "context.n"),
        (["--context_param", "n="], "context.n"),
        (["--context_param", "text"], "NAME=VALUE"),
        (["--context_par", "n=1"], "unknown --context_par"),
        (["--watch", "stray"], "unknown argument"),
        (["--log4jLevel=loud"], "loud"),
        (["--context_file", "absent"], "absent: No such file"),
        (["--context_file", "utf16"], "must be UTF-8"),
        (["--context_file", "wrong"], "wrong, line 2"),
    ]:
        done = project.run("Test", *flags)
        assert (done.returncode, done.stdout) == (2, "")
        assert said in done.stderr and "Traceback" not in done.stderr


def test_context_files_as_people_save_them(project):
    project.compile(f"job Test {{ {SHOW} }}")
    for content, value in [
        ("\ufefftext=a\r\nn=2\r\n", "a"),
        ("# note\n\n! note\n  text=a#b", "a#b"),
        ("text = a b\n", "a b"),
        ("text= a = b\n", " a = b"),
        ("text=first\rtext=C:\\new\r", "C:\\new"),
    ]:
        project.write("values", content)
        assert project.run("Test", "--context_file=values").stdout == f"[{value}]\n"


def test_scheduler_flags(project):
    printed = project.output(
        'tMsgBox(message=f"{jobName} {contextStr} {pid} {fatherPid} {rootPid}")',
        *("--pid=a", "--father_pid=b", "--root_pid=c", "--context=Default"),
        *("--stat_port=null", "--context_type n=id_String", "--watch"),
    )
    assert printed == "Test Default a b c\n"


def test_help_lists_variables_and_environments(project):
    printed = project.output(SHOW, "--help")
    assert "{Default,Prod}" in printed and "n: int = 1" in printed
    assert "[default]" not in printed


def test_computed_defaults_follow_overrides(project):
    body = SHOW + "tMsgBox(message=context.path)"
    assert project.output(body, "--context_param", "text=a") == "[a]\na/x\n"


def test_a_missing_value_is_an_error_when_first_needed(project):
    done = project.job("""
        context { needed: str, optional: int? }
        tMsgBox(message=f"[{context.optional}]")
        late = tMsgBox(message=context.needed)
    """)
    assert (done.returncode, done.stdout) == (2, "[]\n")
    assert "late" in done.stderr and "--context_param needed=" in done.stderr


def test_every_type_and_any_name_is_read_and_dumped(project):
    values = ["class=yes", "línea=1.5", "a b=2024-02-29", "self=0.1", "env=-3"]
    printed = project.output(
        """
        context {
            class: bool, línea: decimal(5, 2), `a b`: date, self: float, env: int
            unset: str
        }
        tContextDump() -> tLogRow(separator="=")
        """,
        *(f"--context_param={value}" for value in values),
    )
    assert printed.splitlines() == ["class=true", "línea=1.50", *values[2:], "unset="]


LOAD = """
    context { n: int = 1, dir: str, path: str = f"{context.dir}/x" }
    load = tFileInputDelimited(file="values.csv", schema={key: str, value: str?})
    load -> tContextLoad()
    load.on_subjob_ok -> tMsgBox(message=f"{context.n} {context.path}")
"""


def test_context_load_overrides_flags_and_warns_of_unknown_keys(project):
    project.write("values.csv", "key,value\n n ,3\n#n,4\nother,5\ndir,d\n")
    done = project.job(LOAD, "--context_param", "n=2")
    assert (done.returncode, done.stdout) == (0, "3 d/x\n")
    assert done.stderr.count("warn") == 1 and "'other'" in done.stderr


@pytest.mark.parametrize("value", ["three", ""])
def test_context_load_refuses_a_wrong_value(project, value):
    project.write("values.csv", f"key,value\nn,{value}\n")
    done = project.job(LOAD)
    assert done.returncode == 2 and "context.n" in done.stderr


def test_default_env(project):
    project.compile(f'job Test(default_env="Prod") {{ {SHOW} }}')
    assert project.run("Test").stdout == "[prod]\n"
    assert project.run("Test", "--context=Default").stdout == "[default]\n"
