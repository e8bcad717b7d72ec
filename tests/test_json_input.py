"""tFileInputJSON, and the paths that it shares with tExtractJSONFields."""

import csv
import gzip
import io
import json

import pytest
from tjc.templates.runtime import json_path, json_stream, json_text
from tjc.templates.runtime.failure import BadValue

ORDERS = """{
  "orders": [
    {"id": 1, "to": {"city": "Oslo"}, "lines": [{"sku": "a", "qty": 2}, {"sku": "b", "qty": 1}]},
    {"id": 2, "to": null, "lines": []},
    {"id": 3, "to": {"city": "Rome"}, "lines": [{"sku": "c", "qty": 5}]}
  ],
  "meta": {"day": "2024-01-31"}
}"""


def reading(project, schema, options="", rejects=False):
    """Compile once, and give a function that runs the job on a file's content."""
    bad = 'rows.reject -> tFileOutputDelimited(file="bad.csv", header=False)'
    project.compile(f"""job Test {{
        context {{ file: str, loop: str = "$" }}
        rows = tFileInputJSON(file=context.file, schema={{{schema}}}, {options})
        rows -> tFileOutputDelimited(file="out.csv", header=False, separator="|")
        {bad * rejects}
    }}""")

    def read(content, name="in.json", loop="$"):
        project.write(name, content)
        flags = [f"--context_param=file={name}", f"--context_param=loop={loop}"]
        done = project.run("Test", *flags)
        assert "Traceback" not in done.stderr
        return done.stderr if done.returncode else project.read("out.csv")

    return read


def rejected(project):
    return list(csv.reader(io.StringIO(project.read("bad.csv"))))


def test_values_are_exact(each_engine):
    schema = """id: int, price: decimal(38, 2), ratio: float?, ok: bool, text: str?
        day: date @format("dd/MM/yyyy")"""
    read = reading(each_engine, schema, 'decimal_mark=","')
    assert (
        read("""[
        {"id": 9007199254740993, "price": 12345678901234567890.10, "ratio": 1e-2,
         "ok": true, "text": {"a": [1.10, 1e3, null, "é"]}, "day": "31/01/2024"},
        {"ID": "7", " Price": "1,5", "ok": "No", "text": 1.50, "Day": "01/02/2024"},
        {"id": 2.0, "Id": 3, "price": 3, "ratio": null, "ok": 1, "d_ay": "02/02/2024"}
    ]""").splitlines()
        == [
            "9007199254740993|12345678901234567890.10|0.01|true|"
            + '"{""a"":[1.10,1e3,null,""é""]}"|31/01/2024',
            "7|1.50||false|1.50|01/02/2024",
            "2|3.00||true||02/02/2024",
        ]
    )


def test_bad_lines_are_rejected_whole(each_engine):
    read = reading(each_engine, "id: int, price: decimal(5, 2)?", rejects=True)
    bad = {
        '{"id": 2, "price": 1.005}': "more places",
        '{"id": 3': 'at character 9, the end; the text: {"id": 3',
        '{"id": 4, "price": NaN}': "NaN is not a JSON value",
        '{"id": 5, "id": 6}': "the key 'id' twice",
        '{"id": 1} {"id": 2}': "extra data",
        '{"id": 99999999999999999999}': "too large for an int",
        '{"id": 1e999999999}': "exponent",
        '{"id": true}': "not an int",
        '{"id": [1.0]}': "[1.0] is not of type int",
        '{"ID": 1, "Id": 2}': "it could be ID or Id",
        '{"id": "\\ud800"}': "half of a character",
        '{"price": 1}': "there is no value",
        "null": "the row is null",
        '{"id": 1, "x": ' + "[" * 200 + "]" * 200 + "}": "more than 200 deep",
        "[" * 100_000: "more than 200 deep",
    }
    deepest = '{"id": 8, "x": ' + "[" * 199 + "]" * 199 + "}"
    lines = ['\ufeff{"id": 1, "price": 2.5}', "", *bad, f" {deepest} "]
    assert read("\r\n".join(lines), "in.jsonl") == "1|2.50\n8|\n"
    rows = rejected(each_engine)
    assert [row[4] for row in rows] == [str(3 + at) for at in range(len(bad))]
    assert [it for it, row in zip(bad.values(), rows) if it not in row[3]] == []
    assert rows[0][:3] == ["2", "1.005", "BAD_VALUE"]
    assert rows[1][:3] == ["", "", "BAD_JSON"]


def test_a_long_array_keeps_its_lines(project):
    items = [json.dumps({"id": at, "pad": "x},"}, indent=1) for at in range(5000)]
    items[3000], items[4000] = '{"id": Infinity}', '{"id": "\\udc00"}'
    items[4500] = '{"id": "x"}'
    text = "[" + ",\n".join(items) + "]"
    read = reading(project, "id: int", rejects=True)
    bad = (3000, 4000, 4500)
    assert read(text).split() == [str(at) for at in range(5000) if at not in bad]
    lines = [text[: text.index(items[at])].count("\n") + 1 for at in bad]
    assert [int(row[3]) for row in rejected(project)] == lines
    assert "(row 4501)" in rejected(project)[2][2]


@pytest.mark.parametrize("size", range(1, 12))
def test_a_block_may_end_anywhere(size, monkeypatch):
    monkeypatch.setattr(json_stream, "JSON_BLOCK", size)
    text = '[12345, -1.5e+10 ,"a\\u00e9\\ud83d\\ude00 longer text",\ntrue,{"a":[null]},1.25]'
    source = json_stream.JsonStream(io.StringIO(text))
    assert source.skip("[")
    values = [it for values, _ in source.item_batches() for it in values]
    assert values == json_text.decode_json(text)


def test_the_rows_of_a_file_with_no_loop(project):
    read = reading(project, "id: int, name: str?")
    row = '{"id": 1, "name": "a"}'
    for content, name in [
        (f"[{row}]", "in.json"),
        (row, "in.json"),
        (row, "in.NDJSON"),
        (gzip.compress(row.encode()), "in.jsonl.gz"),
        (f'{{"name": "export", "data": [{row}]}}', "in.json"),
        ('{"id": 1, "name": "a", "tags": ["x"], "lines": [{"id": 2}]}', "in.json"),
    ]:
        assert read(content, name) == "1|a\n", content
    assert read("[]") == read('{"data": []}') == read("", "in.jsonl") == ""
    for content, name, message in [
        (f'{{"a": [{row}], "b": []}}', "in.json", 'loop="$.a[*]" or loop="$.b[*]"'),
        (f'{{"id": 2, "name": "b", "kids": [{row}]}}', "in.json", 'or loop="$"'),
        (f"{row}\n{row}", "in.json", "line 2: more follows the end of the document"),
        (f"[\n{row}\n]", "in.jsonl", "lines=False"),
        (f"[{row}]", "in.jsonl", "lines=False"),
        (f"[{row},\n{row},\n]", "in.json", "line 3: not JSON: expecting value at ']'"),
        (f"[{row}", "in.json", "expecting ',' or ']' at the end"),
        ('{"a": 1, "a": 2}', "in.json", "the key 'a' twice"),
        ('[{"id": 1, "nmae": 2}]', "in.json", "column name; there is an object with"),
        ('[{"id": "x", "name": ""}]', "in.json", "line 1: column id: 'x' is not an"),
        (" ", "in.json", "the file is empty"),
        (b'["\xe9"]', "in.json", "not in the encoding utf-8"),
        (gzip.compress(row.encode())[:-9], "in.json.gz", "cannot read it"),
        ("x" * 17_000_000, "in.jsonl", "reaches 16,000,000 characters"),
    ]:
        assert message in read(content, name), content


def test_nested_loops(project):
    schema = """order: int @path("../id"), city: str @path("../to.city"), sku: str
        day: date @path("$.meta.day")"""
    read = reading(project, schema, "loop=context.loop")
    rows = ["1|Oslo|a|2024-01-31", "1|Oslo|b|2024-01-31", "3|Rome|c|2024-01-31"]
    for loop in ("$.orders[*].lines[*]", "$..lines", "/orders/*/lines"):
        assert read(ORDERS, loop=loop).split() == rows
    assert read(ORDERS.replace("\n", ""), "in.jsonl", "$..lines[*]").split() == rows
    two = "\n".join(ORDERS.replace("\n", "").replace("31", it) for it in ("31", "30"))
    assert read(two, "in.jsonl", "$..lines").split()[2:4] == [
        rows[2],
        "1|Oslo|a|2024-01-30",
    ]
    assert read(ORDERS, loop="orders[?(@.id > 1)].lines").split() == rows[2:]
    assert read(ORDERS, loop="$.orders[0].lines[1:]").split() == rows[1:2]
    assert read(ORDERS, loop="$.orders[?(@.id > 3)].lines") == ""
    assert read('{"orders": []}', loop="$.orders[*].lines[*]") == ""
    for loop in ("$.order[*]", "$.orders[*].line[*]", "$.orders[?(@.ids > 1)]"):
        assert f"nothing matches the loop {loop}" in read(ORDERS, loop=loop)
    assert "needs `]`" in read(ORDERS, loop="$.orders[*")


def test_a_path_that_no_row_has(project):
    schema = 'id: int, city: str? @path("to.city"), skus: str @path("lines[*].sku")'
    read = reading(project, schema, 'loop="$.orders"')
    assert read(ORDERS) == '1|Oslo|"[""a"",""b""]"\n2||[]\n3|Rome|"[""c""]"\n'
    assert read('{"orders": [{"id": 1, "to": null, "lines": []}]}') == "1||[]\n"
    other = ORDERS.replace("city", "town")
    assert "column city at to.city; there is an object with the keys town" in read(
        other
    )
    read = reading(project, 'id: int, city: str? @path("to.city")', "sparse=True")
    assert read(other) == "1|\n2|\n3|\n"


def test_object_and_dynamic_columns(project):
    project.write(
        "in.txt",
        '{"id":1,"v":[1.10],"a":{"b":0.30}}\n{"id":2,"ID":"é"}'.encode("cp1252"),
    )
    printed = project.output("""
        rows = tFileInputJSON(
            file="in.txt", lines=True, encoding="cp1252",
            schema={id: int, v: object, rest: dynamic},
        )
        rows -> tFileOutputJSON(file="out.jsonl") -> tFileOutputDelimited(file="out.csv")
        rows.on_subjob_ok -> tMsgBox(message=f"{rows.NB_LINE}")
    """)
    assert printed == "2\n"
    assert project.read("out.jsonl") == (
        '{"id":1,"v":[1.10],"a":{"b":0.30},"ID":null}\n'
        '{"id":2,"v":null,"a":null,"ID":"é"}\n'
    )
    assert project.read("out.csv") == 'id,v,a,ID\n1,[1.10],"{""b"":0.30}",\n2,,,é\n'


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("$['meta'][\"day\"]", "2024-01-31"),
        ("@.meta/day", "2024-01-31"),
        ("orders[-1].id", "3"),
        ("orders.[0].id", "1"),
        ("orders[7].id", None),
        ("orders[0, 2].id", "[1,3]"),
        ("orders[::-2].id", "[3,1]"),
        ("orders[:1].to.*", '["Oslo"]'),
        ("orders[0].lines[0]['qty','sku']", '[2,"a"]'),
        ("$..sku", '["a","b","c"]'),
        ("$..[?(@.qty == 5)].sku", '["c"]'),
        ("orders.length()", "3"),
        ("orders[?(@.to.city == 'Rome')].id", "3"),
        ("orders[?(@.to == null)].id", "2"),
        ("orders[?(@.id == '2')].id", "2"),
        ("orders[?(!@.to.city)].id", "2"),
        ("orders[?(@.id == true)].id", None),
        ("$..lines[?(@.qty >= 2 && @.qty < 4.5 || @.sku > 'b')].sku", '["a","c"]'),
    ],
)
def test_paths(path, expected):
    assert json_path.json_value(ORDERS, path) == expected


@pytest.mark.parametrize(
    "path", ["", "a.", "a[", "a[b]", "a[::0]", "a.sum()", "a[?(@.b =~ /x/)]", "a/../b"]
)
def test_paths_that_are_refused(path):
    with pytest.raises(BadValue, match="needs"):
        json_path.JsonPath(path)
