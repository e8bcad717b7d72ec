"""Java's expressions, translated for both targets and compared with Java itself."""

import ast
import json
import os
import random
import re
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest

import java_oracle
from java_oracle import Around, as_python, as_tdsl, assert_same
from tjc.importer.code.library import TABLE
from tjc.importer.java import concatenated, date_pattern, notes, translate
from tjc.importer.java.support import qualified, support_file
from tjc.importer.values import Untranslatable

HERE = Path(__file__).parent
EDGES = {
    "String": [
        *(None, "", " ", "abc", "ABC", "b", "a,b,,c,,", ",a , b", "12", "-7", "1.50"),
        *("1e3", " 5\t", "\x01é\xa0", "éa", "a\r\nb\n", "TRUE", "a.b$c", "x٣"),
    ],
    "char": [*"aZ7é "],
    "int": [0, 1, 2, 3, -1, -7, 12, 200, -30001],
    "Integer": [None, 0, 1, -7, 1000],
    "long": [0, 1, -7, 2**31, 16777217, -(2**40) - 3, 1234567890123456789],
    "double": [0.0, 0.1, 0.5, -0.5, -2.5, 2.675, 1.005, 1e7, 0.00012, -123456789.125],
    "Float": [None, 0.0, 1.1, -2.5, 0.0001, 3.1415927, 1e7, 123456789.0],
    "boolean": ["true", "false"],
    "BigDecimal": [
        None,
        *[
            "0",
            "0.00",
            "1.0",
            "1.00",
            "2.5",
            "-2.50",
            "3",
            "0.125",
            "1e-7",
            "12345.678",
        ],
    ],
    "Date": [
        None,
        *("2024-02-29T00:00:00", "2024-12-30T12:05:09.007", "2023-01-31T23:59:59.999"),
        *("2021-01-01T13:00:00", "1969-12-28T01:02:03"),
    ],
}
# Python has real objects for these, which come with the statements.
ONLY_OURS = ("new SimpleDateFormat", "new DecimalFormat", "Pattern.compile", "Arrays.")


def seeded_rows(count):
    """Every edge value occurs in every column of its type."""
    chance, columns = random.Random(5), {}
    for name, kind in java_oracle.TYPES.items():
        values = (EDGES[kind] * count)[:count]
        chance.shuffle(values)
        columns[name] = [it if it is None else str(it) for it in values]
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


@pytest.fixture
def in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def assert_both_targets(project, expressions, rows, expected):
    ours = java_oracle.in_tdsl(project, expressions, rows)
    assert_same(expressions, rows, expected, ours)
    shared = [at for at, it in enumerate(expressions) if not it.startswith(ONLY_OURS)]
    expressions, expected = (
        [it[at] for at in shared] for it in (expressions, expected)
    )
    python = java_oracle.in_python(expressions, rows)
    assert_same(expressions, rows, expected, python)


def test_expressions_give_what_java_gives(project, in_utc):
    if not shutil.which("javac"):
        (pytest.fail if os.environ.get("TJC_NO_SKIPS") else pytest.skip)("no JDK")
    expressions = (HERE / "java_expressions.txt").read_text("utf-8").splitlines()
    rows = seeded_rows(57)
    expected = java_oracle.in_java(project.folder, expressions, rows)
    assert all(set(it) != {java_oracle.FAILS} for it in expected)
    assert_both_targets(project, expressions, rows, expected)


def test_routines_give_what_talends_give(project, in_utc):
    """The texts are what Talend's routines gave on Java 17."""
    lines = (HERE / "talend_routines.jsonl").read_text("utf-8").splitlines()
    rows, *cases = map(json.loads, lines)
    expressions, expected = [it[0] for it in cases], [it[1:] for it in cases]
    assert_both_targets(project, expressions, rows, expected)


@pytest.mark.parametrize(
    "java, tdsl",
    [
        ('context.dir + "/a_" + row.i + ".csv"', 'f"{context.dir}/a_{row.i}.csv"'),
        ('row.s + "!"', "f\"{coalesce(row.s, 'null')}!\""),
        ('row.s == null ? "" : row.s + "!"', '"" if row.s is None else f"{row.s}!"'),
        ("Relational.ISNULL(row.n) ? 0 : row.n", "coalesce(row.n, 0)"),
        ('!"a".equals(row.s) // why', 'row.s != "a"'),
        ("StringHandling.LEFT(row.s.toUpperCase(), 3)", "left(row.s.upper(), 3)"),
        ('row.s.replaceAll("\\\\.", ",")', 'row.s.replace(".", ",")'),
        ('row.s.split(";")[1]', 'row.s.split(";")[1]'),
        ("row.x.compareTo(BigDecimal.ONE) > 0", "row.x > decimal(1)"),
        ("row.x.setScale(2, java.math.RoundingMode.HALF_UP)", "round(row.x, 2)"),
        ('String.format("%03d", row.i)', 'f"{row.i:03}"'),
        ('Numeric.sequence("s1", 1, 1)', 'sequence("s1")'),
        ('TalendDate.getDate("CCYY-MM-DD")', 'format_date(now(), "yyyy-MM-dd")'),
        ('((Integer) globalMap.get("k")) + 1', 'int(globalMap["k"]) + 1'),
        ("context.password.trim()", "trim(reveal(context.password))"),
        ('row.s != ""', "len(row.s) != 0"),
        ("this.jobName", "jobName"),
        ("row.s.length() / 2", "len(row.s) // 2"),
    ],
)
def test_plain_spellings(java, tdsl):
    assert as_tdsl(java) == tdsl


def test_what_has_no_fixed_value_compiles_and_runs(project):
    shapes = {
        "TalendDataGenerator.getUsStateId()": "[A-Z]{2}",
        "TalendString.getAsciiRandomString(6)": r"\w{6}",
        "Numeric.random(3, 4)": "[34]",
        "java.util.UUID.randomUUID()": "[-0-9a-f]{36}",
        'TalendDate.getDate("CCYY")': r"20\d\d",
        'TalendDate.getRandomDate("2020-01-01", "2020-12-31")': ".* 2020",
        "System.currentTimeMillis()": r"\d{13}",
        'System.getProperty("user.dir")': re.escape(str(project.folder)),
        'new java.io.File("job.tdsl").exists()': "true",
        '(Date) globalMap.get("k" + jobName)': "null",
        'Numeric.sequence("s", 5, 2) + Numeric.sequence("s", 5, 2)': "12",
    }
    texts = (as_tdsl(f'"" + ({it})') for it in shapes)
    row = ", ".join(f"c{at} = {it}" for at, it in enumerate(texts))
    printed = project.output(f"""
        rows = tFixedFlowInput(rows=[{{ {row} }}])
        rows -> tLogRow()
        rows.on_subjob_ok -> tPython(code='''print({as_python('Numeric.sequence("s", 5, 2)')})''')
    """)
    assert re.fullmatch(r"\|".join(shapes.values()) + "\n9\n", printed)


def test_string_utils(project):
    cases = {
        "StringUtils.isEmpty(row.s)": ["true", "true", "false", "false"],
        "StringUtils.isNotBlank(row.s)": ["false", "false", "false", "true"],
        "StringUtils.trimToNull(row.s)": ["null", "null", "null", "aba"],
        'StringUtils.defaultIfEmpty(row.s, "x")': ["x", "x", " ", "aba"],
        "StringUtils.capitalize(row.s)": ["null", "", " ", "Aba"],
        'StringUtils.countMatches(row.s, "a")': ["0", "0", "0", "2"],
        "StringUtils.leftPad(row.s, 2, '0')": ["null", "00", "0 ", "aba"],
        'StringUtils.leftPad(row.s, 3, "xy")': ["null", "xyx", "xy ", "aba"],
        'TalendStringUtil.DECODE(row.s, 0, null, 1, "", 2, "", 3)': [*"1300"],
    }
    rows = [seeded_rows(1)[0] | {"s": it} for it in (None, "", " ", "aba")]
    assert_both_targets(project, list(cases), rows, list(cases.values()))


def test_both_engines_cut_and_trim(each_engine):
    each_engine.write("in.csv", "s\n\x01é\xa0 \nab\n")
    cut, trimmed = as_tdsl("row.s.substring(1, 3)"), as_tdsl("row.s.trim()")
    each_engine.output(f"""
        map = tMap {{ output {{ cut = {cut}, trimmed = {trimmed} }} }}
        tFileInputDelimited(file="in.csv", schema={{s: str?}}) -> map
        map -> tFileOutputDelimited(file="out.csv", header=False)
        map.reject -> tFileOutputDelimited(file="bad.csv")
    """)
    assert each_engine.read("out.csv") == "é\xa0,é\xa0\n"
    assert "'ab' has no part from 1 to 3" in each_engine.read("bad.csv")


def test_python_fails_where_java_would():
    expressions = ["Integer.parseInt(row.s)", "row.s.substring(3)", "row.i / 0"]
    found = java_oracle.in_python(expressions, [{"s": " 1", "i": "1"}])
    assert found == [[java_oracle.FAILS]] * 3


@pytest.mark.parametrize(
    "java, cause",
    [
        ("row.s.hashCode()", "the method String.hashCode"),
        ("row.i++", "a Java update expression"),
        ('row.s.matches("a++")', "a regular expression that Python has not"),
        ('row.s.matches("[a-z&&[^b]]")', "a regular expression that Python has not"),
        ('TalendDate.parseDate("YYYY-MM-dd", row.s)', "read by its week"),
        ("row.s +", "does not parse"),
        ("1; 2", "statements"),
        ("-(" * 200 + "1" + ")" * 200, "nested too deeply"),
    ],
)
def test_causes(java, cause):
    with pytest.raises(Untranslatable, match=cause):
        as_tdsl(java)


@pytest.mark.parametrize(
    "java, noted",
    [
        ('row.s == "a"', {notes.IDENTITY}),
        ("row.s.trim()", {notes.NULL}),
        ("row.s != null && row.s.isEmpty()", set()),
        ("StringHandling.TRIM(row.s)", set()),
        ("row.i * row.j", {notes.OVERFLOW}),
    ],
)
def test_notes(java, noted):
    translate(java, around := Around())
    assert around.notes == noted


def test_a_long_query_keeps_its_values_apart():
    parts = concatenated('"a" + ' * 2000 + "context.password + 'b' + \"c\"", Around())
    assert (parts[0], parts[1].secret, parts[2]) == ("a" * 2000, True, "bc")


def test_date_patterns():
    assert date_pattern("dd/MM/yyyy", print) == "dd/MM/yyyy"
    assert date_pattern("hh:mm", print) == "java:hh:mm"
    assert date_pattern("dd/MM/yyyy", print, reading=True) == "java:dd/MM/yyyy"


def test_the_support_file_has_each_name_once_and_all_that_templates_call():
    defined = Counter(
        getattr(it, "name", None)
        or ast.unparse(getattr(it, "target", None) or it.targets[0])
        for it in ast.parse(support_file(), feature_version=(3, 9)).body
        if isinstance(it, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign)
    )
    assert [name for name, count in defined.items() if count > 1] == []
    exec(support_file(), support := {})  # noqa: S102
    spellings = {it.spelling(True) for row in TABLE.overloads.values() for it in row}
    templates = " ".join(qualified(it) for it in spellings if isinstance(it, str))
    assert set(re.findall(r"\bjava\.(\w+)", templates)) <= support.keys()
