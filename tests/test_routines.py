"""Imported Python files, and what is copied from them."""

import subprocess
import sys
import textwrap


def run(project, routines, body):
    project.write("lib.py", textwrap.dedent(routines))
    project.compile(f'import "lib.py"\njob Test {{\n{body}\n}}')
    return project.run("Test")


def shown(project, routines, message):
    done = run(project, routines, f'tMsgBox(message=f"{message}")')
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_routines_keep_state_classes_and_imports(project):
    routines = """
        from __future__ import annotations

        import os.path
        from dataclasses import dataclass
        from datetime import date

        calls = 0


        @dataclass
        class Box:
            size: int
            date: date

            def keep(self):
                global kept
                kept = self


        def count(step: int = 1) -> str:
            global calls
            calls += step
            Box(calls, date.min).keep()
            return os.path.join("n", str(kept.size))
    """
    assert shown(project, routines, "{lib.count()} {lib.count(5)}") == "n/1 n/6"


def test_only_what_is_used_is_copied_and_it_passes_the_linter(project):
    routines = '''
        """About the file."""
        import math, re
        from datetime import date
        from string import digits, punctuation

        __all__ = ["used"]
        SPARE_PATTERN = re.compile("x")
        SPARE_LIMIT: int = 3
        TABLE = {}
        TABLE["k"] = digits
        loaded = print("side effect")

        class SpareClass:
            pass

        def helper(n, day: date | None = None):
            return TABLE["k"][math.floor(n)]

        def used(n: float) -> str:
            return helper(n)

        def spare_function(text: str) -> str:
            global spare_state
            spare_state = punctuation
            return SPARE_PATTERN.sub("", text)

        if __name__ == "__main__":
            print("spare")
    '''
    assert shown(project, routines, "{lib.used(2.5)}") == "side effect\n2"
    assert "spare" not in project.read("build/Test.py").lower()
    lint = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F", "build"],
        cwd=project.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert lint.returncode == 0, lint.stdout


def test_a_file_is_never_the_main_module(project):
    routines = """
        if __name__ == "__main__":
            MODE = "script"
        else:
            MODE = __name__

        def mode() -> str:
            return MODE
    """
    assert shown(project, routines, "{lib.mode()}") == "lib"


def test_names_do_not_clash_with_the_support_code(project):
    routines = """
        def explain(text: str) -> str:
            return main(text)

        def main(run):
            return run * 2
    """
    assert shown(project, routines, "{lib.explain('a')}") == "aa"


def test_none_reaches_only_parameters_that_admit_it(project):
    routines = """
        def strict(text: str) -> str:
            return text.upper()

        def lenient(text: str | None) -> str:
            return repr(text)
    """
    body = """
        context { s: str? }
        tMsgBox(message=f"[{lib.strict(context.s)}] {lib.lenient(context.s)}")
    """
    assert run(project, routines, body).stdout == "[] None\n"


def test_errors_and_wrong_results_spoil_one_row(project):
    routines = """
        def pick(n: int) -> int:
            return [10, "text", None][n]
    """
    body = """
        m = tMap { output { picked = lib.pick(row.n) } }
        tFixedFlowInput(rows=[{n = 0}, {n = 1}, {n = 2}, {n = 3}]) -> m -> tLogRow()
        m.reject -> tLogRow()
    """
    good, *rejects = run(project, routines, body).stdout.splitlines()
    assert good == "10"
    for line, said in zip(rejects, ["'text'", "None", "IndexError"], strict=True):
        assert "pick()" in line and said in line


def test_decimal_settings_of_a_file_hold_for_its_routines_only(project):
    routines = """
        from decimal import Decimal, getcontext

        getcontext().prec = 3

        def third(value: Decimal) -> Decimal:
            return value / 3
    """
    assert shown(project, routines, "{lib.third(1.0) + 1000.5}") == "1000.833"


def test_packages_of_used_files_are_declared(project):
    routines = """\
        # /// script
        # dependencies = ["phonenumbers>=8"]
        # ///
        def one() -> int:
            return 1
    """
    assert shown(project, routines, "{lib.one()}") == "1"
    assert '#     "phonenumbers>=8",' in project.read("build/Test.py")
    run(project, routines, "tMsgBox()")
    assert "phonenumbers" not in project.read("build/Test.py")
