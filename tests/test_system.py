"""tSystem."""

import os
import select
import signal
import subprocess

import pytest


def shell(script, options=""):
    return f'command = tSystem(command=["sh", "-c", {script!r}], {options})\n'


def test_arguments_reach_the_program_unchanged(project):
    body = 'tSystem(command=["printf", "%s|", "a b", "$HOME", "*", ""])'
    assert project.output(body) == "a b|$HOME|*||\n"


def test_directory_environment_and_input(project):
    project.write("sub/file", "")
    options = 'directory="sub", env={N = 1 + 1, GONE = None}, input="é\\nlast"'
    body = shell("ls; echo $N $KEPT $GONE; cat", options)
    assert (
        project.output(body, env={"KEPT": "k", "GONE": "g"}) == "file\n2 k\né\nlast\n"
    )


@pytest.mark.parametrize(("script", "length"), [("cat", "500000"), ("true", "")])
def test_a_large_input_may_be_echoed_or_ignored(project, script, length):
    body = shell(script, 'input="x".ljust(500000), output="capture"')
    assert (
        project.output(body + 'tMsgBox(message=f"{len(command.OUTPUT)}")')
        == f"{length}\n"
    )


@pytest.mark.parametrize(
    ("mode", "stdout", "stderr"),
    [
        ("console", "a\nb\n3||\n", "c\n"),
        ("capture", "3|a\nb|c\n", ""),
        ("both", "a\nb\n3|a\nb|c\n", "c\n"),
    ],
)
def test_where_output_goes(project, mode, stdout, stderr):
    options = f'output="{mode}", error_output="{mode}", die_on_error=False'
    done = project.job(
        shell("echo a; echo b; echo c >&2; exit 3", options)
        + 'tMsgBox(message=f"{command.EXIT_VALUE}|{command.OUTPUT}|{command.ERROROUTPUT}")'
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, stdout, stderr)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            shell("echo why >&2; exit 3", 'error_output="capture"'),
            "exited with 3\n  why",
        ),
        (shell("kill -9 $$"), "sh was ended by signal 9"),
        ('tSystem(command=["./absent"])', "./absent: No such file"),
        (
            'tSystem(command=["echo", getenv("TJC_UNSET")])',
            "item 2 of the command is None",
        ),
        (shell(r"printf '\377'", 'output="capture"'), "output is not utf-8"),
    ],
)
def test_failures(project, body, message):
    done = project.job(body)
    assert done.returncode == 1
    assert message in done.stderr


def test_rows_once_and_for_each_row(each_engine):
    printed = each_engine.output("""
        tSystem(command=["seq", "2"], output="rows")
            -> tMap { output { n = int(row.outputline) } }
            -> tSystem(command=["echo", f"at {row.n}"])
            -> tSystem(command=["seq", str(row.n)], output="rows")
            -> tLogRow()
    """)
    assert printed == "at 1\n1|1\nat 2\n2|1\n2|2\n"


def test_rows_of_a_failed_command_are_not_published(project):
    body = shell("echo a; exit 1", 'output="rows"')
    done = project.job(body + 'command -> tWarn() -> tFileOutputDelimited(file="out")')
    assert "error: job Test, command (" in done.stderr
    assert not (project.folder / "out").exists()


def test_secrets_are_masked_and_never_arguments(project):
    done = project.job(
        'context { key: secret = getenv("TJC_KEY") }\n'
        + shell('echo "$K"; cat >&2', "env={K = context.key}, input=context.key")
        + 'tSystem(command=["touch", reveal(context.key)])',
        env={"TJC_KEY": "first half\nsecond half"},
    )
    assert (done.returncode, done.stdout) == (1, "****\n****\n")
    assert "item 2 of the command holds a secret" in done.stderr
    assert "half" not in done.stderr


# The command and its child hold the pipe `alive`, which ends only when both have.
FAMILY = "exec 3>alive; (trap '' TERM; echo up >&3; echo up; exec sleep 90) & wait"


@pytest.mark.parametrize(
    ("body", "number", "status"),
    [
        (shell(FAMILY), signal.SIGTERM, 143),
        (shell(FAMILY), signal.SIGKILL, -9),
        (shell(FAMILY) + "tParallelize().parallelize -> command", signal.SIGTERM, 143),
        (shell(FAMILY, "timeout=1"), None, 1),
        (shell(FAMILY, 'output="rows"') + "command -> tDie()", None, 4),
    ],
    ids=["signal", "kill", "branch", "timeout", "downstream"],
)
def test_no_process_is_left(project, body, number, status):
    project.compile(f"job Test {{\n{body}\n}}")
    os.mkfifo(project.folder / "alive")
    alive = os.open(project.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen(
        project.command("Test"), cwd=project.folder, stdout=subprocess.PIPE
    ) as job:
        try:
            assert select.select([alive], [], [], 30)[0]
            assert os.read(alive, 9) == b"up\n"
            if number:
                assert job.stdout.readline() == b"up\n"
                job.send_signal(number)
            assert job.wait(30) == status
            assert select.select([alive], [], [], 30)[0]
            assert os.read(alive, 9) == b""
        finally:
            job.kill()
            os.close(alive)
