"""tFileInputXML."""

import gzip
import socket

import pytest
from tjc.templates.runtime.xml_paths import ColumnPath, LoopPath

ORDERS = """<?xml version="1.0"?>
<orders xmlns="urn:shop" xmlns:t="urn:tax" batch="7">
  <order number="1">
    <customer><name>Ann &amp; Co</name></customer>
    <line SKU="a"><Unit_Price>1.50</Unit_Price><t:rate>20</t:rate>
      <tag kind="x">one</tag><tag kind="y">t<!-- cut -->w<![CDATA[<o>]]></tag></line>
    <line SKU="b"><Unit_Price>
      2
    </Unit_Price></line>
  </order>
  <order number="2">
    <line SKU="c"><Unit_Price>3</Unit_Price><t:rate/></line>
    <customer><name>Bob</name></customer>
  </order>
  <signed>late</signed>
</orders>
"""


def reader(project, schema, options="", loop="/r/row"):
    """Compiles once; the result runs it on a document."""
    project.compile(f"""job Read {{
        context {{ file: str = "in.xml", loop: str = "{loop}" }}
        tFileInputXML(file=context.file, loop=context.loop, schema={schema}, {options})
            -> tLogRow()
    }}""")

    def run(document, loop=loop, file="in.xml"):
        project.write(file, document)
        flags = (f"--context_param=file={file}", f"--context_param=loop={loop}")
        return project.run("Read", *flags)

    return run


def failure(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr, done
    return done.stderr


def test_names_paths_and_namespaces(each_engine):
    each_engine.write("in.xml", ORDERS)
    each_engine.write("in.xml.gz", gzip.compress(ORDERS.encode()))
    printed = each_engine.output("""
        tFileInputXML(file="in.xml.gz", loop="/orders/order/line", schema={
            sku: str, `unit price`: decimal(5, 2), rate: int?
            number: int @path("../@number")
            customer: str @path("../customer/name")
            batch: int @path("/orders/@batch")
            signed: str @path("../../signed")
            tag: str? @path("tag[@kind='y']")
            tags: int @path("count(tag)")
            own_prefix: int? @path("t:rate")
        }) -> tLogRow()
        tFileInputXML(
            file="in.xml", loop="//s:line[position() = last()]", nodes=["node"],
            namespaces={s = "urn:shop", tax = "urn:tax"}, schema={
                node: str? @path("tax:rate")
                before: str? @path("preceding-sibling::line/@SKU")
                total: decimal @path("sum(../line/Unit_Price) * 2 div 1")
                all: int @path("count(//line)")
        }) -> tLogRow()
        few = tFileInputXML(file="in.xml", loop="orders/order/line[Unit_Price > 1.5]",
            limit=1, schema={SKU: str, signed: str @path("/orders/signed")}) -> tLogRow()
        few.on_subjob_ok -> tMsgBox(message=f"{few.NB_LINE}")""")
    assert printed.splitlines() == [
        "a|1.50|20|1|Ann & Co|7|late|tw<o>|2|20",
        "b|2.00||1|Ann & Co|7|late||0|",
        "c|3.00||2|Bob|7|late||0|",
        "|a|7|3",
        '<t:rate xmlns:t="urn:tax" xmlns="urn:shop"/>||6|3',
        "b|late",
        "1",
    ]


def test_ancestors_fields_after_many_rows(project):
    sizes = [3, 9000, 1, 0, 4000]
    groups = "".join(
        f"<g>{''.join(f'<row><n>{n}</n></row>' for n in range(size))}<id>{at}</id></g>"
        for at, size in enumerate(sizes)
    )
    schema = '{n: int, id: int @path("../id"), end: str @path("../../end/@v")}'
    run = reader(project, schema, loop="/r/g/row")
    done = run(f'<r>{groups}<end v="z"/></r>')
    rows = [f"{n}|{at}|z" for at, size in enumerate(sizes) for n in range(size)]
    assert done.stdout.splitlines() == rows
    twice = run(f'<r><end v="y"/>{groups}<end v="z"/></r>')
    assert "column end: 2 nodes match ('y', 'z')" in failure(twice)


def test_nested_rows_come_once_and_in_order(project):
    run = reader(project, "{n: int}", loop="//row")
    inner = "".join(f'<x><row n="{n}"/></x>' for n in range(1, 9000))
    done = run(f'<r><row n="0">{inner}</row><y><row n="9000"/></y></r>')
    assert done.stdout.split() == list(map(str, range(9001)))


@pytest.mark.parametrize(
    ("loop", "path", "streams"),
    [
        ("/a/b[@v='1']/c[d > 1]", "normalize-space(../e[@f]/g)", True),
        ("//c", "concat(ancestor::b/@id, '/..', name(..), d[1])", True),
        ("/a/b/c", "/a/header/date", True),
        ("/a/b/c", "/a/b/@id", False),
        ("/a/b/c", "count(../c)", False),
        ("/a/b/c", "concat(d, ../e)", False),
        ("/a/b/c", "d[@id = /a/@id]", False),
        ("/a/b/c", "following-sibling::d", False),
        ("/a/b/c", "//d", False),
        ("//c", "../d", False),
        ("/a/b[1]/c", "d", False),
        ("/a/b[e='x']/c", "d", False),
        ("/a/b/c[count(d)]", "d", False),
        ("/a/b/c[position() < 3]", "d", False),
        ("/a/b | /a/c", "d", False),
    ],
)
def test_which_paths_stream(loop, path, streams):
    rows = LoopPath(loop)
    assert (rows.streams and ColumnPath(path, rows).streams) == streams


def test_bad_rows(each_engine):
    each_engine.write(
        "in.xml",
        """<r xmlns:i="http://www.w3.org/2001/XMLSchema-instance">
        <row><n>1</n><s/></row><row><n>2</n><n>3</n></row><row><n>x</n></row>
        <row><n>4</n><s><a>b</a></s></row>
        <row><n>5</n><s i:nil="true"/></row><row><n>6</n><s>a <b>c</b></s></row></r>""",
    )
    printed = each_engine.output("""
        rows = tFileInputXML(file="in.xml", loop="/r/row", schema={n: int, s: str?})
            -> tMap { output { row.n, s = coalesce(row.s, "none") } } -> tLogRow()
        rows.reject -> tFileOutputDelimited(file="bad.csv", separator=";")
        tFileInputXML(file="in.xml", loop="/r/row[2]", first_match=True, schema={n: int})
            -> tLogRow()""")
    assert printed == "1|\n5|none\n6|a c\n2\n"
    several, letter, parts = each_engine.read("bad.csv").splitlines()[1:]
    assert several.startswith("2|3;;BAD_VALUE;\"n: 2 nodes match ('2', '3')")
    assert letter.startswith("x;;BAD_VALUE;n: 'x'") and letter.endswith(";2")
    assert "holds elements" in parts and parts.endswith(";3")


@pytest.mark.parametrize(
    "row", ['<row n="{}"/>\n', "<row>\r\n <n>{}</n>\r\n</row>\r\n"]
)
def test_lines_beyond_65535(project, row):
    text = "<r>" + "\n" * 70_000 + row.format(1) + row.format("x") + "</r>"
    message = failure(reader(project, "{n: int}")(text))
    assert f"in.xml, line {70_001 + row.count(chr(10))}: column n: 'x'" in message


def test_misspelt_paths(project):
    run = reader(project, "{id: int, nmae: str?}")
    row = "<r><row><id>1</id><name>a</name></row></r>"
    assert "column nmae: no row has" in (message := failure(run(row)))
    assert "unread: name" in message
    assert run("<r><row><id>1</id></row></r>").stdout == "1|\n"
    for loop, found in {
        "/r/rwo": "/r holds row",
        "/root/row": "the root is r",
        "//rwo": "there is no rwo",
        "/r/row[di = 1]": "there is no di",
        "/r/row/id/text()": "must lead to elements",
        "/r/row[[]]": "is not an XPath",
    }.items():
        assert found in failure(run(row, loop))
    for document, loop in [
        ("<r/>", "/r/row"),
        ("<r> </r>", "//row"),
        ("<r><head/><rows/></r>", "/r/rows/row"),
        (row, "/r/row[id = 2]"),
    ]:
        done = run(document, loop)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
    schema = """{a: str? @path("name[. = 'b']"), b: str? @path("x/y"),
        c: str @path("normalize-space(nmae)")}"""
    run = reader(project, schema, 'allow_missing=["b"], allow_empty=True')
    assert "column c: its path 'normalize-space(nmae)'" in failure(run(row))
    assert run(row, "/r/rwo").returncode == 0


def test_entities_and_limits(project):
    secret = project.write("secret.txt", "hidden").as_uri()
    declared = project.write("e.dtd", '<!ENTITY e "hidden">').as_uri()
    run = reader(project, "{v: str}")
    used = "<r><row><v>a&e;</v></row></r>"
    assert run(f'<!DOCTYPE r [<!ENTITY e "b">]>{used}').stdout == "ab\n"
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/e.dtd"
        plain = f'<!DOCTYPE r SYSTEM "{address}"><r><row v="a"/></r>'
        assert run(plain).stdout == "a\n"
        for document in [
            used,
            f'<!DOCTYPE r [<!ENTITY e SYSTEM "{secret}">]>{used}',
            f'<!DOCTYPE r [<!ENTITY e SYSTEM "{address}">]>{used}',
            f'<!DOCTYPE r [<!ENTITY % p SYSTEM "{declared}"> %p;]>{used}',
            f'<!DOCTYPE r SYSTEM "{declared}">{used}',
            f'<!DOCTYPE r SYSTEM "{declared}"><r><row v="a&e;"/></r>',
            f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}<!ENTITY e "&e9;">]>{used}',
            f"<r>{'<a>' * 300}{'</a>' * 300}</r>",
            f"<r><row><v>{'a' * 10_100_000}</v></row></r>",
            "<r><row v='a'/>",
            "",
        ]:
            done = run(document)
            assert "in.xml, line 1: bad XML" in failure(done), document[:100]
            assert "hidden" not in done.stdout + done.stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_encodings_and_broken_files(project):
    text = "<r><row><v> é </v></row></r>"
    run = reader(project, "{v: str}", "trim=True")
    declared = f'<?xml version="1.0" encoding="ISO-8859-1"?>{text}'.encode("latin-1")
    for data in (declared, text.encode("utf-16"), text.encode("utf-8-sig")):
        assert run(data).stdout == "é\n"
    assert 'encoding="cp1252"' in failure(run(text.encode("cp1252")))
    cut = gzip.compress(text.encode())[:-9]
    assert "in.gz: cannot read it" in failure(run(cut, file="in.gz"))
    run = reader(project, "{v: str}", 'encoding="cp1252"')
    assert run(text.encode("cp1252")).stdout == " é \n"


def test_computed_numbers(project):
    run = reader(project, '{total: decimal(5, 2) @path("sum(v)")}')
    assert run("<r><row><v>0.1</v><v>0.2</v></row></r>").stdout == "0.30\n"


def test_dynamic_columns(project):
    project.write("in.xml", '<r><row k="1"><id>1</id><a>x</a><b><c/></b></row></r>')
    project.output("""
        tFileInputXML(file="in.xml", loop="/r/row", schema={id: int, rest: dynamic})
            -> tFileOutputDelimited(file="out.csv")
            -> tFileOutputXML(file="out.xml", indent=False)""")
    assert project.read("out.csv") == "id,a,b,k\n1,x,<b><c/></b>,1\n"
    assert "<row><id>1</id><a>x</a><b>&lt;b" in project.read("out.xml")


def test_mistakes_in_the_source(project):
    report = project.check("""job J {
        tFileInputXML(file="a", loop="/r/row[1", nodes=["n", "z"], schema={
            n: int @path("upper-case(a)"), m: int @path("position()") }) -> tLogRow()
    }""")
    for message in ("pair up", "XML is text", "`z`", "upper-case()", "outside [...]"):
        assert any(message in it.message for it in report)
