"""What expressions give, on both engines, against values worked out from the contract."""

import csv
import io

import pytest

SCHEMA = """{
    n: int, zero: int, big: int, none: int?, price: decimal(10, 2), rate: decimal(4, 3),
    x: float, name: str, blank: str?, yes: bool, maybe: bool?,
    day: date @format("dd/MM/yyyy"), at: datetime,
}"""
FILE = (
    "n,zero,big,none,price,rate,x,name,blank,yes,maybe,day,at\n"
    "7,0,9223372036854775807,,1.25,0.075,2.675, Straße 9 ,,yes,,31/01/2024,2024-03-05 14:07\n"
)
VALUES = {
    "None": {
        "row.none + 1": "",
        "row.blank.upper()": "",
        "len(row.blank)": "",
        "row.none == None": "true",
        "row.none != 1": "true",
        "row.none == row.none": "true",
        "row.none < 1": "false",
        "row.none >= 1": "false",
        "not row.none < 1": "true",
        "not row.maybe": "true",
        "row.maybe or row.yes": "true",
        "1 if row.maybe else 2": "2",
        'f"<{row.none}|{row.blank}|{row.maybe}>"': "<||>",
        "coalesce(row.none, row.n, 0)": "7",
        "row.none in [1, 2]": "false",
        "row.none not in [1, 2]": "true",
        "row.none in [1, None]": "true",
        "row.none / row.zero": "",
        'row.blank or row.name[:0] or "x"': "x",
        "row.zero or row.none or row.price": "1.25",
        "1 if row.blank else 2 if not row.zero else 3": "2",
        "row.name and row.yes": "true",
    },
    "numbers": {
        "0.1 + 0.2": "0.3",
        "row.price * row.rate": "0.09375",
        "row.price + row.rate": "1.325",
        "row.n * row.price": "8.75",
        "row.price / 3": "0.416666666667",
        "row.n / 0.3": "23.3333333333",
        "row.n / 2": "3.5",
        "(row.n - 4) / 10": "0.3",
        "-row.n // 2": "-4",
        "-row.n % 2": "1",
        "row.n ** 2": "49",
        "row.n ** 0": "1",
        "row.price * row.x": "3.34375",
        "row.price / 5 * row.price + row.x * 0": "0.3125",
        "row.n / 1e8": "7e-08",
        "round(row.price, 1)": "1.3",
        "round(-row.price, 1)": "-1.3",
        "round(row.price * 2)": "3",
        "round(row.x, 2)": "2.68",
        "round(row.n + 18, -1)": "30",
        "int(-row.price)": "-1",
        "abs(-row.price)": "1.25",
        "-row.price * row.zero": "0.00",
        "row.rate * row.rate * row.rate * row.zero": "0.000000000",
        "row.big * row.price": "11529215046068469758.75",
        "row.big * 2 // 4": "4611686018427387903",
        "row.price if row.yes else row.rate": "1.250",
        "coalesce(row.none, 1.50)": "1.50",
        "max(row.n, row.price)": "7.00",
        "row.n / row.zero if row.zero != 0 else 0": "0.0",
        "row.zero != 0 and row.n / row.zero > 1": "false",
        "0 < row.n <= 7": "true",
        'f"{row.price:.1f} {row.n:03d} {row.x:.1e}"': "1.3 007 2.7e+00",
    },
    "text": {
        "row.name.strip().upper()": "STRASSE 9",
        "row.name[1:4]": "Str",
        "row.name[-2]": "9",
        "row.name[99]": "",
        "row.name.split()[1]": "9",
        'row.name.partition("a")[0] + row.name.rsplit("e", 1)[1]': " Str 9 ",
        'row.name.startswith(("x", " S"))': "true",
        '"-".join(row.name.split())': "Straße-9",
        '"ß" in row.name': "true",
        "int(row.name[-3:]) + 1": "10",
        'row.name.replace(" ", "$0")': "$0Straße$09$0",
        "str(row.yes) + str(row.price)": "true1.25",
        'f"{{{row.n}}} {\'a#b\'} \\\\ \\""': '{7} a#b \\ "',
        '\'"""; import os #\'': '"""; import os #',
    },
    "dates": {
        "row.day": "31/01/2024",
        "str(row.day)": "2024-01-31",
        "row.at": "2024-03-05T14:07:00",
        "add_months(row.day, 1)": "2024-02-29",
        "add_days(row.day, -31).year": "2023",
        "days_between(row.day, row.at.date())": "34",
        "row.day < row.at": "true",
        'row.day == "2024-01-31"': "true",
        "format_date(row.at, \"EEE d MMM yy 'at' h:mm a\")": "Tue 5 Mar 24 at 2:07 PM",
        'parse_date(f"{row.n}.2.2024", "d.M.yyyy")': "2024-02-07",
        "row.day.weekday()": "2",
        "(row.at.date() - row.day).days": "34",
        'parse_date(f"{row.n}.2.2024 9:05", "d.M.yyyy H:mm")': "2024-02-07T09:05:00",
    },
}
ROW_ERRORS = {
    "v = row.n / row.zero": "division by zero",
    "v = row.n % row.zero": "division by zero",
    "v = row.zero / (row.price * 0)": "division by zero",
    "v = row.x / row.zero": "division by zero",
    "v = row.none + row.n // row.zero": "division by zero",
    "v = row.big + 1": "9223372036854775808 is too large for an int, which has 64 bits",
    "v: decimal(2, 1) = row.price * 8": "10.0 is too large for decimal(2, 1)",
    "v = row.x * 1e308": "the value is not a finite float",
    "v: int = row.none": "the value is None, and its type has no '?'",
    "v = int(row.name)": "' Straße 9 ' is not an int",
    "v = date(2023, 2, row.n + 22)": "(2023, 2, 29) is not a real date",
}
READ = f'read = tFileInputDelimited(file="in.csv", schema={SCHEMA})'


def rows(project, name):
    return list(csv.reader(io.StringIO(project.read(name), newline="")))[1:]


@pytest.mark.parametrize("family", VALUES)
def test_values(each_engine, family):
    expected = VALUES[family]
    columns = "\n".join(f"c{at} = {code}" for at, code in enumerate(expected))
    each_engine.write("in.csv", FILE)
    each_engine.output(
        f'{READ} -> tMap {{ output {{ {columns} }} }} -> tFileOutputDelimited(file="out.csv")'
    )
    assert dict(zip(expected, rows(each_engine, "out.csv")[0])) == expected
    assert ("polars" in each_engine.read("build/Test.py")) == (
        each_engine.engine == "polars"
    )


def test_row_errors_go_to_reject(each_engine):
    each_engine.write("in.csv", FILE)
    flows = "".join(
        f"""
        read -> m{at} = tMap {{ output {{ {column} }} }} -> tFileOutputDelimited(file="ok{at}.csv")
        m{at}.reject -> tFileOutputDelimited(file="bad{at}.csv")"""
        for at, column in enumerate(ROW_ERRORS)
    )
    each_engine.output(READ + flows)
    for at, message in enumerate(ROW_ERRORS.values()):
        assert rows(each_engine, f"ok{at}.csv") == []
        (rejected,) = rows(each_engine, f"bad{at}.csv")
        assert [rejected[0], *rejected[-2:]] == ["7", "BAD_VALUE", f"v: {message}"]


def test_a_row_error_names_its_place(each_engine):
    each_engine.write("in.csv", "a,b\n6,3\n\n5,0\n4,2\n")
    done = each_engine.job("""
        tFileInputDelimited(file="in.csv", schema={a: int, b: int})
            -> split = tMap { output { share = row.a / row.b } }
            -> tFileOutputDelimited(file="out.csv")""")
    assert done.returncode == 1
    for part in (
        "split (job.tdsl:4)",
        "share: division by zero",
        "5|0",
        "in.csv, line 4",
    ):
        assert part in done.stderr
    assert not (each_engine.folder / "out.csv").exists()


def test_storing_rounds_half_up(each_engine):
    printed = each_engine.output("""
        tFixedFlowInput(rows=[{d = 0.125, f = 2675e-3}, {d = -0.125, f = -1e-3}])
            -> tMap { output { d: decimal(3, 2) = row.d, f: decimal(3, 2) = row.f } }
            -> tLogRow()""")
    assert printed == "0.13|2.68\n-0.13|0.00\n"


def test_decimals_are_exact_to_38_digits_and_then_fail(project):
    project.write("in.csv", "a\n" + "9" * 19 + "\n" + "9" * 20 + "\n")
    printed = project.output("""
        tFileInputDelimited(file="in.csv", schema={a: decimal(20, 0)})
            -> square = tMap { output { b = row.a * row.a } } -> tLogRow()
        square.reject -> tLogRow()""")
    assert printed.splitlines() == [
        str(int("9" * 19) ** 2),
        "9" * 20 + "|BAD_VALUE|b: the result is too large",
    ]


def test_a_plain_decimal_keeps_its_scale(project):
    project.write("in.csv", "a\n1.50\n2\n1e2\n0.0000000\n")
    printed = project.output("""
        tFileInputDelimited(file="in.csv", schema={a: decimal})
            -> tMap { output { row.a, b = row.a / 4 } } -> tLogRow()""")
    assert printed.splitlines() == [
        "1.50|0.375000000000",
        "2|0.5000000000",
        "100|25.0000000000",
        "0.0000000|0.00000000000000000",
    ]


def test_sequences_and_the_environment(project):
    printed = project.output(
        """
        tFixedFlowInput(rows=[{a = 1}, {a = 2}]) -> tMap {
            output { n = sequence("s", 10, 5), set = getenv("SET"), other = getenv("NOT_SET", "-") }
        } -> tLogRow()""",
        env={"SET": "yes"},
    )
    assert printed == "10|yes|-\n15|yes|-\n"


def test_a_decimal_has_no_negative_zero(each_engine):
    each_engine.write("in.csv", "d\n-0.00\n")
    printed = each_engine.output("""
        tFileInputDelimited(file="in.csv", schema={d: decimal(4, 2)})
            -> tMap { output { f = float(row.d) } } -> tLogRow()""")
    assert printed == "0.0\n"
