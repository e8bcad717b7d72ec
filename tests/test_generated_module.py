"""The module as its reviewer sees it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import black
import pytest

import tjc
from conftest import IS_QUICK
from random_jobs import ROUTINES, RandomJob

pytestmark = pytest.mark.layout
ROOT = Path(__file__).parent.parent
TWENTY = ROOT / "benchmarks/jobs/twenty.tdsl"
SOURCES = [
    TWENTY,
    ROOT / "benchmarks/jobs/workloads.tdsl",
    *ROOT.glob("examples/*/*.tdsl"),
]
MARK = "# Support code"


def own_part(module):
    return module[: module.index(MARK)]


@pytest.mark.parametrize("engine", ["python", "polars"])
def test_modules_pass_ruff_and_black(tmp_path, engine):
    for at, source in enumerate(SOURCES):
        tjc.compile(source, engine=engine).write(tmp_path / str(at))
    for tool in (
        ["ruff", "check", "--isolated", "--no-cache", tmp_path],
        # Black is slow, and the modules' support code is much the same.
        ["black", "--diff", "--check", tmp_path / "0" if IS_QUICK else tmp_path],
    ):
        done = subprocess.run(
            [sys.executable, "-m", *tool],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("seed", range(3 if IS_QUICK else 6))
def test_random_modules_are_black_and_python_39(seed, project):
    project.write("tally.py", ROUTINES)
    source, path = RandomJob(f"style {seed}").source, project.folder / "job.tdsl"
    for engine in ("python", "polars"):
        (module,) = tjc.compile(path, engine=engine, text=source).modules.values()
        ast.parse(module, feature_version=(3, 9))
        assert black.format_str(module, mode=black.Mode()) == module


@pytest.mark.parametrize(
    "component",
    [
        'tMsgBox(message="hi")',
        'tPython(code="print(1)")',
        "tDie()",
        "tWarn()",
        "tSleep()",
        "tLoop(stop=3)",
        'tFileList(directory=".")',
        'tFileExist(file="a")',
        "tSetGlobalVar(values={a = 1})",
        "tFixedFlowInput(rows=[{a = 1}])",
    ],
)
def test_a_one_component_job_is_small(project, component):
    (module,) = project.compile(f"job One {{ {component} }}").modules.values()
    assert len(module.splitlines()) <= 400


@pytest.mark.parametrize("engine", ["python", "polars"])
def test_a_jobs_own_code_is_short_and_quotes_its_source(engine):
    own = own_part(tjc.compile(TWENTY, engine=engine).modules["Twenty"])
    components = re.findall(r'"(\w+)": "twenty.tdsl:\d+"', own)
    assert len(components) == 20
    assert len(own.splitlines()) <= 25 * len(components)
    for name in components:
        assert f"# {name} =" in own


def test_it_reads_from_the_top_in_order():
    module = tjc.compile(TWENTY).modules["Twenty"]
    landmarks = [
        "files.iterate -> orders",
        "class TwentyContext",
        "class Twenty:",
        "self.globalMap =",
        "def filesProcess",
        "def runJob",
        "def main(argv",
        MARK,
    ]
    positions = [module.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)
    assert not re.search(r"(import|from) tjc", module)


def test_an_inserted_line_changes_only_the_table_of_lines():
    text = TWENTY.read_text()
    before, after = (
        tjc.compile(TWENTY, text=it).modules["Twenty"] for it in (text, f"\n{text}")
    )
    changed = set(before.splitlines()) ^ set(after.splitlines())
    assert changed and all("twenty.tdsl:" in line for line in changed)


def test_only_a_polars_module_declares_a_package():
    assert "# /// script" not in tjc.compile(TWENTY).modules["Twenty"]
    module = tjc.compile(ROOT / "examples/orders/orders.tdsl", engine="polars").modules[
        "DailyOrders"
    ]
    assert module.startswith('# /// script\n# dependencies = [\n#     "polars>=')


@pytest.mark.parametrize(
    "job", ["Decimal", "main", "JobRun", "class", "print", "Línea", "pl"]
)
def test_names_never_collide_with_the_modules_own(each_engine, job):
    names = [
        "run",
        "flow",
        "str",
        "date",
        "Decimal",
        "self",
        "lambda",
        "ﬁ",
        "fi",
        "__x",
        "l",
    ]
    row = ", ".join(f"{name} = {at}" for at, name in enumerate(names))
    columns = ", ".join(f"{name} = row.{name} + 0.5" for name in names)
    each_engine.compile(f"""job {job} {{
        run = tFixedFlowInput(rows=[{{ {row} }}])
            -> flow = tMap {{ output {{ {columns} }} }}
            -> explain = tSortRow(by=[row.self]) -> error = tLogRow()
    }}""")
    done = each_engine.run(job)
    assert (done.stderr, done.stdout) == (
        "",
        "|".join(f"{at}.5" for at in range(11)) + "\n",
    )


def test_users_text_stays_text(each_engine):
    nasty = "\"\"\"''' {x} \\ %s \u202e # ///"
    quoted = nasty.replace("\\", "\\\\").replace('"', '\\"')
    each_engine.write("in.csv", '"' + nasty.replace('"', '""') + '"\n1\n')
    printed = each_engine.output(
        f"""
        context {{ `{nasty}`: str = "{quoted}\\n", env `{nasty}` {{}} }}
        tFileInputDelimited(file="in.csv", schema={{`{nasty}`: int}})
            -> m = tMap {{ output `{nasty}` {{ `{nasty}` = str(row.`{nasty}` // 1) + context.`{nasty}` }} }}
        m.`{nasty}` -> tAggregateRow(values={{`{nasty}` = max(row.`{nasty}`)}}) -> tLogRow()"""
    )
    assert printed == f"1{nasty}\n\n"
    assert "\u202e" not in each_engine.read("build/Test.py")


def test_a_query_keeps_its_lines():
    module = tjc.compile(ROOT / "examples/warehouse").modules["LoadWarehouse"]
    assert (
        '\n                "            group by c.city order by c.city\\n"\n' in module
    )
    assert "round(sum(f.amount), 2) from fact_sales" in module  # In the comment.
