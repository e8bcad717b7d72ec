"""Talend's three layouts."""

ROWS = 'tFixedFlowInput(rows=[{id = 1, name = "Roberta"}, {id = 2, name = None}])'

TABLE = """\
.--+-------.
|tLogRow_1 |
|=-+------=|
|id|name   |
|=-+------=|
|1 |Roberta|
|2 |null   |
'--+-------'

"""

VERTICAL = """\
.----------------.
| #1. tLogRow_1  |
+------+---------+
| key  | value   |
+------+---------+
| id   | 1       |
| name | Roberta |
+------+---------+

.--------------.
|#2. tLogRow_1 |
+------+-------+
| key  | value |
+------+-------+
| id   | 2     |
| name | null  |
+------+-------+

"""


def test_basic_passes_rows_on_and_counts_them(project):
    printed = project.output(f"""
        log = tLogRow()
        {ROWS} -> log -> tLogRow(separator="; ")
        log.on_component_ok -> tMsgBox(message=f"{{log.NB_LINE}}")
    """)
    assert printed == "1|Roberta\n1; Roberta\n2|\n2; \n2\n"


def test_table(project):
    assert project.output(f'{ROWS} -> tLogRow(mode="table")') == TABLE


def test_vertical(project):
    assert project.output(f'{ROWS} -> tLogRow(mode="vertical")') == VERTICAL


def test_tables_print_source_first(project):
    body = f'{ROWS} -> tLogRow(mode="table") -> tLogRow(mode="table")'
    assert project.output(body) == TABLE + TABLE.replace("Row_1", "Row_2")


def test_an_empty_table_has_its_header(project):
    body = f'{ROWS} -> tFilterRow(where=row.id > 5) -> tLogRow(mode="table")'
    assert project.output(body).endswith("|id|name|\n|=-+---=|\n'--+----'\n\n")


def test_a_failure_does_not_discard_the_table(project):
    done = project.job(f'{ROWS} -> tLogRow(mode="table") -> tDie()')
    assert done.returncode == 4 and "|1 |Roberta|" in done.stdout


def test_values_are_written_as_in_files(project):
    project.write("in.csv", "day,price,ok\n29/02/2024,1.5,yes\n")
    schema = '{day: date @format("dd/MM/yyyy"), price: decimal(5, 2), ok: bool}'
    body = f'tFileInputDelimited(file="in.csv", schema={schema}) -> tLogRow()'
    assert project.output(body) == "29/02/2024|1.50|true\n"
