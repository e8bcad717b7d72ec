"""`tjc init` and `tjc schema`. The tutorial runs and tests a new project."""

import datetime
import re

import pytest
import xlsxwriter

from tjc.cli.main import main


@pytest.fixture
def tjc(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(words), *capfd.readouterr())


def test_init_overwrites_nothing(tjc, project):
    project.write("shop/.gitignore", "mine")
    assert tjc("init", "shop")[0] == 0
    assert project.read("shop/.gitignore") == "mine"
    assert tjc("fmt", "--check", "shop") == (0, "", "")

    project.write("other/data/sales.csv", "mine")
    status, _, error = tjc("init", "other")
    assert status == 2 and "sales.csv exists" in error
    assert project.read("other/data/sales.csv") == "mine"
    assert tjc("check", "other")[0] == 2


def parts(proposal):
    """The reader's options, and the columns."""
    reader = re.match(r"# tFileInput\w+\(file=\S+ schema=\w+,? ?(.*)\)\n", proposal)
    return reader[1], re.findall(r"(?m)^    (.*)", proposal)


@pytest.mark.parametrize(
    "cells, column",
    [
        ("1|-20|", "int?"),
        ("007|12", "str  # text, to keep its leading zeros"),
        ("+4930|+4940", "str"),
        ("1234567890123456789", "str  # too long for a number"),
        ("0.5|123456789.125", "decimal(14, 3)"),
        ("1.5e3|2", "float"),
        ("1.5e999", "str  # text, as the value is not a finite float"),
        ("12E4|13E5", "str"),
        ("Yes|no", "bool"),
        ("1|2|n/a", "str  # a number, but for 'n/a'"),
        ("20250314", 'int  # or date @format("yyyyMMdd")'),
        ("2025-03-01|4 March 2025", "date"),
        ("2025-03-01|2025-03-01T10:00", "datetime"),
        ("01/02/2025|13/02/2025", 'date @format("dd/MM/yyyy")'),
        ("1/13/2025 2:05 PM", 'datetime @format("M/d/yyyy h:mm a")'),
        (
            "01/02/2025",
            'str  # ambiguous: date @format("dd/MM/yyyy") or date @format("MM/dd/yyyy")',
        ),
        ("13/02/2025|02/13/2025", "str  # a date, but for '02/13/2025'"),
        ("|", "str?  # always empty"),
    ],
)
def test_a_column_gets_the_type_that_all_its_values_fit(tjc, project, cells, column):
    project.write("a.csv", "k,v\n" + "".join(f"x,{it}\n" for it in cells.split("|")))
    status, text, _ = tjc("schema", "a.csv")
    assert (status, parts(text)) == (0, ("", ["k: str", f"v: {column}"]))


@pytest.mark.parametrize(
    "content, options, names",
    [
        (
            "\ufeffTitle\t\t\n\nOrder ID\tunitPrice\tif\n1\t2\t3\n",
            "",
            "order_id unit_price `if`",
        ),
        (
            "Exported;2025-01-01;\na;b;c (€)\n1;2,5;3\n",
            'decimal_mark=","',
            "a b `c (€)`",
        ),
        ("a,b,\n1,2,\n", "", "a b"),
        ("a;a;\n1;2;3\n", 'header=False, skip=1, separator=";"', "a a_2 column_3"),
        ("1|x\n2|y\n", 'header=False, separator="|"', "column_1 column_2"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged=True", "a b c"),
        ("name\nAda\nBo\nSmith, Jo\n", 'separator=";"', "name"),
        ("note\n" * 25 + "a,b\n" + "1,2\n" * 9, "skip=25", "a b"),
    ],
)
def test_the_proposed_reader_reads_the_file(tjc, project, content, options, names):
    project.write("a.csv", content)
    status, text, _ = tjc("schema", "a.csv")
    found, columns = parts(text)
    assert (status, found) == (0, options)
    assert " ".join(it.partition(":")[0] for it in columns) == names
    project.compile(f"{text}job J {{ {text.splitlines()[0][2:]} -> tLogRow() }}")
    assert project.run("J").returncode == 0


def test_what_cannot_be_settled_is_said(tjc, project):
    project.write("a.csv", "a;b\n1,234;x\n")
    assert '"," may mark decimals or thousands' in tjc("schema", "a.csv")[1]
    project.write("a.csv", "a,b\n1,2\n3,4\n5,6,7\n")
    status, _, error = tjc("schema", "a.csv")
    assert status == 1 and "line 4: expected 2 fields, found 3" in error
    project.write("a.csv", "größe\n1\n".encode("cp1252"))
    status, _, error = tjc("schema", "a.csv")
    assert status == 1 and "--encoding cp1252" in error
    text = tjc("schema", "a.csv", "--encoding", "cp1252")[1]
    assert parts(text) == ('encoding="cp1252"', ["größe: int"])


def test_a_sheet(tjc):
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "Nothing")
        sheet, day = book.add_worksheet("Data"), book.add_format(
            {"num_format": "d/m/yy"}
        )
        sheet.write(0, 1, "A title")
        sheet.write_row(2, 1, ["Id", "Zip", "Price", "Share", "Typed", "Day"])
        for row in (3, 4):
            sheet.write_row(row, 1, [row, "0123", 0.1 + 0.2, 1 / 3, "1,5"])
            sheet.write_datetime(row, 6, datetime.date(2025, 1, row), day)
    assert "--sheet chooses 'Data'" in tjc("schema", "a.xlsx")[1]
    options, columns = parts(tjc("schema", "a.xlsx", "--sheet", "Data")[1])
    assert options == 'sheet="Data", decimal_mark=","'
    assert [it.partition("  #")[0] for it in columns] == [
        "id: int",
        "zip: str",
        "price: decimal(10, 1)",
        "share: float",
        "typed: decimal(10, 1)",
        "day: date",
    ]


def test_a_table(tjc, project, database):
    quoted = "`Unit Price`" if database.type in ("mysql", "mariadb") else '"Unit Price"'
    database.sql(
        f"create table lines_ (id bigint, sku varchar(12), {quoted} decimal(8, 2) not null,"
        " sent date, paid boolean, primary key (id, sku))"
    )
    project.write(
        "load.tdsl",
        f'job Load {{ db = tDBConnection({database.settings})\ntDie(message="ran") }}',
    )
    status, text, _ = tjc("schema", "--connection", "load.tdsl:db", "--table", "LINES_")
    assert status == 0
    assert text.splitlines()[1:] == [
        "schema Lines {",
        "    id: int @key",
        "    sku: str @key @length(12)",
        '    unit_price: decimal(8, 2) @column("Unit Price")',
        "    sent: date?",
        "    paid: bool?",
        "}",
    ]
    status, _, error = tjc(
        "schema", "--connection", "load.tdsl:Load.db", "--table", "x'"
    )
    assert status == 1 and "has no table x'" in error
    status, _, error = tjc("schema", "--connection", "load.tdsl:bd", "--table", "x")
    assert status == 2 and "`Load.db`" in error
