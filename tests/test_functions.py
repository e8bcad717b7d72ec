"""The function library, on both engines, against values worked out by other means."""

import csv
import io
import os
import re
import subprocess
import sys
import uuid

import pytest

SCHEMA = """{
    n: int, none: int?, price: decimal(10, 2), x: float, name: str, blank: str?,
    code: str, path: str, bad: str, day: date, at: datetime,
}"""
FILE = (
    "n,none,price,x,name,blank,code,path,bad,day,at\n"
    "7,,1234.25,2.675,Søren Müßig,,AB-012-x9,in/2024/sales.tar.gz,(,"
    "2024-01-31,2024-12-30 14:07:30\n"
)
READ = f'tFileInputDelimited(file="in.csv", schema={SCHEMA})'
VALUES = {
    r'regex_fullmatch(row.code, r"[A-Z]+-\d+")': "false",
    r'regex_fullmatch(row.code, r"A|AB-\d+-\w+")': "true",
    r'regex_search(row.code, r"(?i)X\d")': "true",
    'regex_search(row.blank, "a")': "",
    r'regex_extract(row.code, r"\d+")': "012",
    r'regex_extract(row.code, r"-(\d)(\d)")': "0",
    r'regex_extract(row.code, r"-(\d)(\d)", 2)': "1",
    r'regex_extract(row.code, r"(?P<last>\d)$", "last")': "9",
    'regex_extract(row.code, "z").upper()': "",
    r'"+".join(regex_extract_all(row.code, r"(\d)(\d*)"))': "0+9",
    r'regex_replace(row.code, r"(\d+)", r"<\1>")': "AB-<012>-x<9>",
    r'regex_replace(row.code, r"(B)", r"\0441")': "A$1-012-x9",
    'regex_replace_first(row.code, "-", "$5")': "AB$5012-x9",
    '"/".join(regex_split(row.code + "-", "(-)"))': "AB/012/x9/",
    'regex_search("a(", regex_escape(row.bad))': "true",
    "left(row.name, 2) + right(row.name, 3)": "Søßig",
    "left(row.name, 99) + right(row.name, 99)": "Søren MüßigSøren Müßig",
    "left(row.name, 0) + right(row.name, 0) + right(row.name, row.n - 7)": "",
    "left(row.name, row.n) + right(row.name, row.n)": "Søren Mn Müßig",
    'remove_accents(row.name + " Łódź ≠ が")': "Soren Mussig Lodz ≠ が",
    'join_present("-", row.n, row.blank, "", row.day)': "7-2024-01-31",
    'md5(left(row.code, 0) + "abc")': "900150983cd24fb0d6963f7d28e17f72",
    'sha1("ABC".lower().encode())[:8] + sha256("ABC".lower())[:8]': "a9993e36ba7816bf",
    "base64_encode(left(row.name, 2))": "U8O4",
    "base64_decode(base64_encode(row.name)).decode()": "Søren Müßig",
    'url_encode(row.name + "/&+")': "S%C3%B8ren%20M%C3%BC%C3%9Fig%2F%26%2B",
    'url_decode(url_encode(row.name) + "+%2B")': "Søren Müßig +",
    "file_name(row.path)": "sales.tar.gz",
    "file_folder(row.path) + file_folder(row.code)": "in/2024.",
    'f"{file_stem(row.path)} {file_extension(row.path)}"': "sales.tar gz",
    'absolute_path(row.code) == f"{working_folder()}/{row.code}"': "true",
    'null_if(row.bad, "(")': "",
    'null_if(row.bad, "x") is None': "false",
    "coalesce(null_if(row.n, 7), null_if(row.price, row.none))": "1234.25",
    'f"{compare(row.day, row.at)} {compare(row.n, row.none)} {compare(row.n, 7.0)}"': "-1 1 0",
    'f"{is_int(row.code[3:6])} {is_int(row.code)} {is_int(row.blank)}"': "true false false",
    'is_number(str(row.x)) and not is_number("NaN")': "true",
    'is_date(f"{row.n + 23}/02/2024", "dd/MM/yyyy")': "false",
    "is_date(str(row.at))": "true",
    "coalesce(try_int(row.code), try_int(row.code[3:6]))": "12",
    "try_float(row.code)": "",
    "try_bool(row.code[4:5])": "true",
    "str(try_decimal(str(row.x)))": "2.675",
    "coalesce(try_decimal(str(row.x), 5, 2), try_decimal(str(row.n), 5, 2))": "7.00",
    'try_parse_date(f"{row.n}.2.2024", "d.M.yyyy")': "2024-02-07",
    'try_parse_date(row.code, "d.M.yyyy H:mm")': "",
    "try_parse_date(str(row.at))": "",
    "try_parse_datetime(str(row.at))": "2024-12-30T14:07:30",
    'try_parse_datetime(str(row.n), "H").hour': "7",
    "implied_decimal(row.code[2:6], 2)": "-0.12",
    "implied_decimal(row.n, 3)": "0.007",
    'f"{floor(-row.price)} {ceil(row.price)} {floor(row.x)} {ceil(row.n)}"': "-1235 1235 2 7",
    "truncate(-row.price, 1)": "-1234.2",
    "truncate(row.price)": "1234",
    "truncate(row.x, 2)": "2.67",
    'round(row.price, 1, "half_even")': "1234.2",
    'round(row.price, -6, "up")': "1000000",
    'round(-row.n, -1, mode="floor")': "-10",
    'round(row.x, 2, "half_down")': "2.67",
    "divide(row.n, 8, 2)": "0.88",
    'divide(row.n - 6, 8, 2, "half_even")': "0.12",
    'divide(row.price, 3, scale=0, mode="ceiling")': "412",
    'divide(-row.n, 1000, 1, "down")': "0.0",
    'f"{sign(-row.n)} {sign(row.price * 0)} {sign(row.x)}"': "-1 0 1",
    "sqrt(row.n + 9) + log10(row.n + 93) + log(exp(row.n - 7))": "6.0",
    "format_number(row.price, 1)": "1234.3",
    'format_number(row.price, 3, ",", ".")': "1.234,250",
    'format_number(row.n * -1000, 0, thousands=" ")': "-7 000",
    'format_number(row.x, 2, decimal_mark=",")': "2,68",
    "format_number(row.x / -1000, 1)": "0.0",
    "add_years(add_months(row.day, 1), -1)": "2023-02-28",
    "add_hours(row.day, -row.n)": "2024-01-30T17:00:00",
    "add_seconds(add_minutes(row.at, 53), 30)": "2024-12-30T15:01:00",
    "add_seconds(row.at, 0.25)": "2024-12-30T14:07:30.250000",
    'months_between(row.day, "2024-02-01")': "0",
    'months_between(row.day, "2024-02-29")': "1",
    "months_between(row.at, row.day)": "-10",
    'years_between("2000-02-01", row.day)': "23",
    'years_between("2000-01-31", row.day)': "24",
    "days_between(row.at, row.day)": "-334",
    "hours_between(row.at, row.at.date())": "-14",
    "minutes_between(row.at.date(), row.at)": "847",
    "seconds_between(row.at.date(), row.at)": "50850",
    "first_day_of_month(row.at)": "2024-12-01",
    "last_day_of_month(add_days(row.day, 1))": "2024-02-29",
    'f"{iso_year(row.at)}-{iso_week(row.at)} {iso_week(row.day)}"': "2025-1 5",
    'f"{quarter(row.at)} {quarter(row.day)} {day_of_year(row.at)}"': "4 1 365",
    'epoch_millis(row.day, "UTC")': "1706659200000",
    "epoch_millis(row.day)": "1706655600000",
    "from_epoch_millis(row.n)": "1970-01-01T01:00:00.007000",
    'from_epoch_millis(-row.n, "Asia/Tokyo")': "1970-01-01T08:59:59.993000",
    'format_date(row.at, "EEEE d MMMM", "fr")': "lundi 30 décembre",
    'format_date(row.day, "EEE d MMM", "de_DE")': "Mi. 31 Jan.",
    'format_date(row.day, "MMMM", "en")': "January",
    'parse_date(f"{row.n} FÉVR. 2024", "d MMM yyyy", "fr")': "2024-02-07",
    'parse_date(f"{row.n} aout 2024", "d MMMM yyyy", "fr")': "2024-08-07",
    'parse_date("mar 5 mar 2024 9", "EEE d MMM yyyy H", "es")': "2024-03-05T09:00:00",
    'parse_datetime(f"{row.n}/03/2024", "d/MM/yyyy", "nl")': "2024-03-07T00:00:00",
}
ROW_ERRORS = {
    "regex_search(row.code, row.bad)": "'(' is not a regular expression: missing )",
    'regex_extract(row.code, "(a)", row.n)': "has no group 7",
    r'regex_replace(row.code, "A", f"\\{row.n}")': "is no replacement for 'A'",
    "right(row.code, -row.n)": "a text cannot have -7 characters",
    "base64_decode(row.code).decode()": "'AB-012-x9' is not Base64",
    "implied_decimal(str(row.x), 2)": "'2.675' is not digits",
    "sqrt(-row.n)": "sqrt(-7.0) has no real value",
    "exp(row.price)": "the result is too large",
    "divide(1, row.n - 7, 2)": "division by zero",
    "add_years(row.day, row.n * 2000)": "the result is too large",
    "try_parse_date(row.code, row.bad)": "has no field",
    'epoch_millis(add_hours(add_days(row.day, 60), 2), "Europe/Paris")': "the clocks skip",
    "from_epoch_millis(0, row.code)": "'AB-012-x9' is not a time zone",
    'parse_date(f"{row.n} jui 2024", "d MMM yyyy", "fr")': "is not a real date",
}
MISTAKES = {
    r'regex_search("a", r"\p{L}")': "bad escape",
    'regex_search("a", "[[:alpha:]]")': "is not a regular expression",
    'regex_extract("a", "(a)", 2)': "has no group 2",
    'regex_replace("a", "(a)", "$1")': "`$1` is how Java names a group",
    'left("a", -1)': "cannot have -1 characters",
    'round(1.5, 0, "even")': "is not a mode of rounding",
    'format_number(1, 2, thousands=".")': "the same as thousands",
    'format_date(today(), "MMM", "xx")': "the language 'xx' is not one of",
    'is_date("a", "YYYY")': "suspect date pattern",
    'epoch_millis(now(), "Mars")': "is not a time zone",
    'null_if(1, "")': "cannot compare int with str",
    "random_choice([1, 2])": "takes values, not a list",
    "md5(context.key)": "would change a secret",
    '"a".replaceAll("a", "b")': "regex_replace(x, pattern, new)",
}


def rows(project, name):
    return list(csv.reader(io.StringIO(project.read(name), newline="")))[1:]


@pytest.mark.layout
def test_values(each_engine):
    columns = "\n".join(f"c{at} = {code}" for at, code in enumerate(VALUES))
    each_engine.write("in.csv", FILE)
    each_engine.output(
        f'{READ} -> tMap {{ output {{ {columns} }} }} -> tFileOutputDelimited(file="out.csv")',
        env={"TZ": "Europe/Paris"},
    )
    assert dict(zip(VALUES, rows(each_engine, "out.csv")[0])) == VALUES
    on_polars = "import polars" in each_engine.read("build/Test.py")
    assert on_polars == (each_engine.engine == "polars")
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "build"]
    ruff += ["--target-version", "py39"]
    assert subprocess.run(ruff, cwd=each_engine.folder, check=False).returncode == 0


def test_row_errors_go_to_reject(each_engine):
    header, line = FILE.splitlines()
    lines = [f"{at},{line}" for at in range(len(ROW_ERRORS))]
    each_engine.write("in.csv", "\n".join([f"case,{header}", *lines]))
    columns = "\n".join(
        f"c{at} = {code} if row.case == {at} else None"
        for at, code in enumerate(ROW_ERRORS)
    )
    each_engine.output(f"""
        {READ.replace("n: int", "case: int, n: int", 1)}
            -> m = tMap {{ output {{ {columns} }} }} -> tFileOutputDelimited(file="ok.csv")
        m.reject -> tFileOutputDelimited(file="bad.csv")""")
    assert rows(each_engine, "ok.csv") == []
    for rejected, message in zip(rows(each_engine, "bad.csv"), ROW_ERRORS.values()):
        assert message in rejected[-1]


@pytest.mark.parametrize("code", MISTAKES)
def test_literal_mistakes_are_compile_errors(project, code):
    (found,) = project.check(
        f"job J {{ context {{ key: secret }}, tMsgBox(message=str({code})) }}"
    )
    assert MISTAKES[code] in f"{found.message} {found.hint}"


def test_random_values_differ_by_row_and_stay_in_bounds(each_engine):
    each_engine.write("in.csv", "a\n" + "1\n" * 300)
    names = ["first_name", "last_name", "street", "city", "state", "state_code"]
    printed = each_engine.output(f"""
        tFileInputDelimited(file="in.csv", schema={{a: int}}) -> tMap {{ output {{
            i = random_int(row.a, 3), d = random_date("2024-02-28", "2024-02-29"),
            c = random_choice("x", None), t = random_string(1, "ab"),
            f = random(), s = random_string(12), u = uuid(),
            {", ".join(f"{it} = random_{it}()" for it in names)}
        }} }} -> tLogRow()""")
    seen = [set(it) for it in zip(*(it.split("|") for it in printed.splitlines()))]
    assert seen[:2] == [{"1", "2", "3"}, {"2024-02-28", "2024-02-29"}]
    assert seen[2:4] == [{"x", ""}, {"a", "b"}]
    assert [len(it) for it in seen[4:7]] == [300] * 3
    assert all(0 <= float(it) < 1 for it in seen[4])
    assert all(re.fullmatch("[A-Za-z0-9]{12}", it) for it in seen[5])
    assert {uuid.UUID(it).version for it in seen[6]} == {4}
    assert all(len(it) > 5 for it in seen[7:])


def test_facts_about_the_machine_serve_as_context_defaults(project):
    printed = project.output(
        """
        context { home: str = home_folder() }
        tMsgBox(message=join_present(
            " ", context.home, temp_folder(), user_name(), os_name(), host_name()))""",
        env={"HOME": "/home/ada", "TMPDIR": str(project.folder), "LOGNAME": "ada"},
    )
    assert printed.split() == ["/home/ada", str(project.folder), "ada", *os.uname()[:2]]


def test_a_sequence_is_reset(project):
    source = """job Test(resumable=True) { tRunJob(job=Child) }
    job Child {
        tFixedFlowInput(rows=[{a = 1}]) -> tMap { output {
            a = reset_sequence("s"), b = sequence("s", 5), c = sequence("s", 5),
            d = reset_sequence("s"), e = sequence("s", 5),
            f = reset_sequence("s", 100, 10), g = sequence("s"), h = sequence("s"),
        } } -> tLogRow()
    }"""
    refusal, *_ = project.check(source.replace("Child {", "Child(resumable=True) {"))
    assert refusal.message == "a resumable job cannot reset a sequence"
    project.compile(source)
    assert project.run("Test").stdout == "false|5|6|true|5|true|100|110\n"
    done = project.run("Test", "--checkpoint", "state")
    assert done.returncode == 1 and "cannot be reset with --checkpoint" in done.stderr


def test_a_worker_cannot_reset_a_sequence_for_itself_alone(project):
    done = project.job(
        'tLoop(stop=2).iterate(parallel=2) -> tMsgBox(message=str(reset_sequence("s")))'
    )
    assert done.returncode == 1 and "from a worker process" in done.stderr
