"""tFileOutputJSON, the components for JSON in a column, and the JSON functions."""

import gzip
import json

import pytest

import tjc

PEOPLE = r"""tFixedFlowInput(
    schema={
        id: int, city: str? @path("address.city"), pay: decimal(30, 2)?, ok: bool
        day: date? @format("dd/MM/yyyy") @path("address['since']"), ratio: float @path("../r")
    },
    rows=[
        {id = 1, city = "É\"\n", pay = 12345678901234567890.1, ok = True, day = "2024-01-31", ratio = 0.5},
        {id = 2, ok = False, ratio = 2},
    ],
)"""
FIRST = (
    r'{"id":1,"address":{"city":"É\"\n","since":"31/01/2024"},'
    '"pay":12345678901234567890.10,"ok":true,"ratio":0.5}'
)
SECOND = (
    '{"id":2,"address":{"city":null,"since":null},"pay":null,"ok":false,"ratio":2.0}'
)


def test_forms_of_file(each_engine):
    each_engine.output(f"""
        people = {PEOPLE}
        people -> tFileOutputJSON(file="array.json")
            -> tFileOutputJSON(file="block.json.gz", block="data")
            -> tFileOutputJSON(file="lines.txt", lines=True, append=True)
            -> tFileOutputJSON(file="lines.jsonl.gz", append=True)
            -> tWriteJSONField() -> tMap {{ output {{ v = row.json }} }}
            -> tFileOutputJSON(file="field.json")
        people -> tFilterRow(where=row.id > 2) -> tFileOutputJSON(file="none.json")
    """)
    assert each_engine.run("Test").returncode == 0

    def unpacked(name):
        return gzip.decompress((each_engine.folder / name).read_bytes()).decode()

    assert each_engine.read("array.json") == f"[\n{FIRST},\n{SECOND}\n]\n"
    assert unpacked("block.json.gz") == f'{{"data":[\n{FIRST},\n{SECOND}\n]}}\n'
    twice = f"{FIRST}\n{SECOND}\n" * 2
    assert each_engine.read("lines.txt") == unpacked("lines.jsonl.gz") == twice
    assert json.loads(each_engine.read("none.json")) == []
    assert json.loads(each_engine.read("field.json")) == [{"v": FIRST}, {"v": SECOND}]


def test_a_file_is_whole_or_untouched(project):
    numbers = "id\n" + "\n".join(map(str, range(20_000)))
    project.write("in.csv", numbers)
    project.output("""
        tFileInputDelimited(file="in.csv", schema={id: int}) -> tFileOutputJSON(file="o.json")
    """)
    project.write("in.csv", f"{numbers}\nx")
    assert project.run("Test").returncode == 1
    assert json.loads(project.read("o.json")) == [{"id": at} for at in range(20_000)]


def test_templates_and_groups(each_engine):
    each_engine.output("""
        rows = tFixedFlowInput(rows=[
            {id = 1, sku = "a", extra = "[1.10]"}, {id = 2, sku = "b"}, {id = 1, sku = "c"},
        ])
        rows -> tWriteJSONField(column="body", value={
            row.id, item = {code = row.sku.upper(), v = 1.50}, w = row.id @path("x.w")
            pair = [row.id, None], parts = row.sku.split("-"), extra = parse_json(row.extra)
        }) -> tMap { output { row.body } } -> tFileOutputJSON(file="each.json")
        rows -> tWriteJSONField(by=[row.id], value={row.id, lines = [{row.sku}], skus = [row.sku]})
            -> tFileOutputJSON(file="nested.json")
        rows -> tWriteJSONField(by=[row.id], value={row.sku}) -> tFileOutputJSON(file="flat.json")
        rows -> tFilterRow(where=row.id > 2) -> tWriteJSONField(by=[])
            -> tFileOutputJSON(file="none.json")
    """)

    def written(name):
        return [list(it.values()) for it in json.loads(each_engine.read(name))]

    assert written("each.json")[0] == [
        '{"id":1,"item":{"code":"A","v":1.50},"x":{"w":1},"pair":[1,null],"parts":["a"],"extra":[1.10]}'
    ]
    assert written("nested.json") == [
        [1, '{"id":1,"lines":[{"sku":"a"},{"sku":"c"}],"skus":["a","c"]}'],
        [2, '{"id":2,"lines":[{"sku":"b"}],"skus":["b"]}'],
    ]
    assert written("flat.json") == [
        [1, '[{"sku":"a"},{"sku":"c"}]'],
        [2, '[{"sku":"b"}]'],
    ]
    assert written("none.json") == [["[]"]]


BODIES = """tFixedFlowInput(rows=[
    {n = 1, body = '{"id": 7, "lines": [{"Qty": "1,5"}, {"qty": 2.25}]}'},
    {n = 2}, {n = 3, body = '{"id": 8, "lines": []}'}, {n = 4, body = "<html>"},
    {n = 5, body = '{"id": 9, "lines": [{"qty": 1}, {"qty": "x"}]}'},
])"""


@pytest.mark.parametrize(
    ("option", "kept", "refused"),
    [
        ("", "2,,\n3,,\n", [4, 5]),
        ('unmatched="drop"', "", [4, 5]),
        ('unmatched="reject"', "", [2, 3, 4, 5]),
    ],
)
def test_extracting(project, option, kept, refused):
    printed = project.output(f"""
        {BODIES} -> parts = tExtractJSONFields(
            field=row.body, loop="$.lines[*]", decimal_mark=",",
            schema={{id: int? @path("../id"), qty: decimal(4, 2)?}}, {option}
        )
        parts -> tMap {{ output {{ row.n, row.id, row.qty }} }} -> tLogRow(separator=",")
        parts.reject -> tFileOutputJSON(file="bad.json")
    """)
    assert printed == f"1,7,1.50\n1,7,2.25\n{kept}"
    bad = json.loads(project.read("bad.json"))
    assert [it["n"] for it in bad] == refused
    assert bad[-2]["body"] == "<html>" and "not JSON" in bad[-2]["errorMessage"]
    assert "body: column qty: 'x'" in bad[-1]["errorMessage"]


def test_extracting_what_is_not_there(each_engine):
    each_engine.compile("""job Test {
        context { body: str }
        tFixedFlowInput(rows=[{body = context.body}])
            -> tExtractJSONFields(field=parse_json(row.body), schema={id: int, name: str?, rest: dynamic})
            -> tMap { output { row.id, row.rest } } -> tWriteJSONField()
            -> tMap { output { row.json } } -> tLogRow()
    }""")

    def run(body):
        return each_engine.run("Test", f"--context_param=body={body}")

    assert run('[{"id": 1, "name": null, "x": 1.0}]').stdout == '{"id":1,"x":1.0}\n'
    assert "nothing matches the column name" in run('{"id": 1}').stderr
    assert "see the option unmatched" in run("[]").stderr


def test_functions(each_engine):
    each_engine.output("""
        tFixedFlowInput(rows=[{t = '{"a": {"b": 1.10, "c": "x"}}'}, {t = None}, {t = "{"}])
        -> values = tMap { output {
            b = json_value(row.t, "$.a.b"), c = json_value(row.t, "a.c"), q = to_json(json_value(row.t, "a.c"))
        } }
        values -> tFileOutputDelimited(file="out.csv", header=False)
        values.reject -> tFileOutputDelimited(file="bad.csv")
    """)
    assert each_engine.read("out.csv") == '1.10,x,"""x"""\n,,null\n'
    assert "not JSON" in each_engine.read("bad.csv")


def test_mistakes_in_the_source(project):
    rows = 'tFixedFlowInput(rows=[{a = 1, t = "x"}]) -> '
    mistakes = {
        'tFileInputJSON(file="f", schema={a: int}, loop="$.a[(1)]")': "a quoted name",
        'tFileInputJSON(file="f", schema={a: int}, loop="../a")': "starts at the top",
        'tFileInputJSON(file="f", schema={a: int @path("a[1")})': "needs `]`",
        'tFileInputJSON(file="f", schema={a: dynamic @path("a")})': "other keys",
        rows + 'tFileOutputJSON(file="f.json", append=True)': "can be appended",
        rows + 'tFileOutputJSON(file="f.jsonl", block="data")': "have no block",
        rows + "tExtractJSONFields(field=row.a, schema={b: int})": "not int",
        rows + "tExtractJSONFields(field=row.t, schema={a: int})": "already have `a`",
        rows + 'tWriteJSONField(value={row.a, b = 1 @path("a.b")})': "both a value",
        rows + "tWriteJSONField(by=[row.a], value={row.t, l = [row.t]})": "many values",
        rows + "tWriteJSONField(by=[row.a + 1])": "a key here is a column",
        rows + "tWriteJSONField(value={p = context.password})": "a secret cannot",
        rows + 'tFilterRow(where=json_value(row.t, "a b(") == "x")': "the path 'a b('",
    }
    source = "\n".join(["job Test { context { password: secret }", *mistakes, "}"])
    with pytest.raises(tjc.CompileError) as raised:
        project.compile(source)
    assert [it for it in mistakes.values() if it not in str(raised.value)] == []


def test_a_path_stays_with_a_column_that_is_passed_on(project):
    project.output("""
        tFixedFlowInput(schema={city: str @path("home.city")}, rows=[{city = "Oslo"}])
            -> tMap { output { row.city } } -> tFileOutputJSON(file="out.jsonl")""")
    assert json.loads(project.read("out.jsonl")) == {"home": {"city": "Oslo"}}
