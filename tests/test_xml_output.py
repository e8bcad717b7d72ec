"""The XML writers, and XML in a column."""

import subprocess

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
LINES = """tFixedFlowInput(rows=[
    {shop = "N", number = 2, sku = "a"}, {shop = "S", number = 1, sku = "b"},
    {shop = "N", number = 1, sku = "c"}, {shop = "N", number = 2, sku = "d"}])"""


def test_flat_files(each_engine):
    each_engine.output("""
        rows = tFixedFlowInput(
            schema={id: int @path("@id"), `Gift note`: str?, `2nd`: date? @path("a/b")},
            rows=[{id = 1, `Gift note` = "<é€>", `2nd` = "2024-01-02"}, {id = 2}])
        rows -> tFileOutputXML(file="a.xml", root="orders", row="order")
        rows -> tFileOutputXML(file="b.xml", none="empty", indent=False, encoding="ascii",
            paths={id = None, `2nd` = "@day"})
        rows -> tFileOutputXML(file="c.xml", none="nil", indent=False)
        rows -> tFilterRow(where=False) -> tFileOutputXML(file="d.xml")""")
    assert each_engine.read("a.xml") == f"""{DECLARATION}
<orders>
  <order id="1">
    <Gift_note>&lt;é€&gt;</Gift_note>
    <a>
      <b>2024-01-02</b>
    </a>
  </order>
  <order id="2"/>
</orders>
"""
    assert each_engine.read("b.xml") == (
        '<?xml version="1.0" encoding="US-ASCII"?><root><row day="2024-01-02">'
        "<Gift_note>&lt;&#233;&#8364;&gt;</Gift_note></row>"
        '<row day=""><Gift_note/></row></root>\n'
    )
    assert '<Gift_note xsi:nil="true"/>' in each_engine.read("c.xml")
    assert each_engine.read("d.xml") == f"{DECLARATION}\n<root>\n</root>\n"


def test_text_survives_a_round_trip(project):
    schema = '{a: str? @path("@a"), `price (€)`: str?}'
    text = r'" a\r\n\tb\r \"&amp;]]> ж😀 "'
    steps = [
        f"""rows -> tFileOutputXML(file="{it}.xml", encoding="{it}")
        tFileInputXML(file="{it}.xml", loop="/root/row", schema={schema})
            -> tMap {{ output {{ a = row.a == {text}, b = row.`price (€)` == {text},
                c = row.a is None, d = row.`price (€)` is None }} }} -> tLogRow()"""
        for it in ("utf-8", "utf-16", "latin-1", "cp1252")
    ]
    printed = project.output(f"""rows = tFixedFlowInput(schema={schema}, rows=[
            {{a = {text}, `price (€)` = {text}}}, {{a = "", `price (€)` = ""}}, {{}}])
        """ + "\n".join(steps))
    once = "true|true|false|false\nfalse|false|false|false\nfalse|false|true|true\n"
    assert printed == once * 4


def test_a_failure_leaves_the_old_file(project):
    project.write("out.xml", "old")
    project.write("in.csv", "v\na\x0bb\n")
    done = project.job("""tFileInputDelimited(file="in.csv", schema={v: str})
        -> tFileOutputXML(file="out.xml")""")
    assert r"out.xml: column v: 'a\x0bb' has '\x0b', which XML cannot" in done.stderr
    done = project.job(f"""{LINES} -> tAdvancedFileOutputXML(file="out.xml",
        loop="/all/line", paths={{shop = "../@shop"}})""")
    assert "more than one root" in done.stderr
    assert project.read("out.xml") == "old"


def test_groups_of_unsorted_rows(each_engine):
    shape = """loop="/all[@v='1']/shop/orders/order/x:line", indent=False,
        namespaces={default = "urn:a", x = "urn:x"},
        paths={shop = "/all[@v='1']/shop/name", number = "../@n", sku = "."}"""
    printed = each_engine.output(f"""
        rows = {LINES} -> tAdvancedFileOutputXML(file="out.xml", {shape})
        {LINES} -> tWriteXMLField(by=[], {shape}) -> tLogRow()""")
    assert printed == (
        '<all v="1" xmlns="urn:a" xmlns:x="urn:x"><shop><name>N</name><orders>'
        '<order n="2"><x:line>a</x:line><x:line>d</x:line></order>'
        '<order n="1"><x:line>c</x:line></order></orders></shop>'
        '<shop><name>S</name><orders><order n="1"><x:line>b</x:line></order>'
        "</orders></shop></all>\n"
    )
    assert each_engine.read("out.xml") == DECLARATION + printed


def test_appending(project):
    project.compile("""job Add {
        context { n: int = 0 }
        tFixedFlowInput(rows=[{n = context.n, v = "é"}]) -> tAdvancedFileOutputXML(
            file="out.xml", loop="/a/b/g/v", paths={n = "../@n", v = "."}, append=True)
    }""")
    commands = [project.command("Add", f"--context_param=n={n}") for n in range(4)]
    runs = [subprocess.Popen(it, cwd=project.folder) for it in commands]
    assert [it.wait() for it in runs] == [0] * 4
    written = project.read("out.xml")
    assert all(f'<g n="{n}">' in written for n in range(4))
    assert written.count("<b>") == written.count("</b>") == 1
    assert not list(project.folder.glob(".*"))
    project.write("out.xml", "<a><head/><b k='1' /></a>")
    assert project.run("Add").returncode == 0
    assert "".join(project.read("out.xml").split()) == (
        "<a><head/><bk='1'><gn=\"0\"><v>é</v></g></b></a>"
    )
    for old, reason in {
        "<other/>": "does not end with </b></a>",
        "<a><b>": "bad XML",
        '<?xml version="1.0" encoding="ISO-8859-1"?><a><b/></a>': "is in ISO-8859-1",
    }.items():
        project.write("out.xml", old)
        assert reason in project.run("Add").stderr
        assert project.read("out.xml") == old


DOCUMENTS = """tFixedFlowInput(rows=[
    {id = 1, body = "<o n='5'><l><qty>1</qty></l><l><qty>2</qty><note>x</note></l></o>"},
    {id = 2, body = None}, {id = 3, body = "<o/>"},
    {id = 4, body = "<o><l><qty>3</qty></l><l><qty>many</qty></l></o>"},
    {id = 5, body = "<!DOCTYPE o SYSTEM 'none.dtd'><o><l qty='1&e;'/></o>"},
    {id = 6, body = "<o><l>"}, {id = 7, body = " <?xml version='1.0' encoding='UTF-16'?><o n='6'><l qty='4'/></o>"}])"""


def test_extracting(each_engine):
    def extracted(options):
        return f"""{DOCUMENTS} -> x{len(options)} = tExtractXMLField(field=row.body,
            loop="/o/l", schema={{qty: int?, note: str?, n: int? @path("../@n")}}, {options})
            -> tMap {{ output {{ row.id, row.qty, row.note, row.n }} }} -> tLogRow()
        x{len(options)}.reject -> tMap {{ output {{ row.id, row.errorMessage }} }}
            -> tFileOutputDelimited(file="bad{len(options)}.csv")
        """

    ways = ["", 'unmatched="drop"', 'unmatched="reject"']
    printed = each_engine.output("".join(map(extracted, ways)))
    first, last = "1|1||5\n1|2|x|5\n", "7|4||6\n"
    assert printed == f"{first}2|||\n3|||\n{last}" + (first + last) * 2
    _, value, entity, cut = each_engine.read("bad0.csv").splitlines()
    assert "line 1: column qty: 'many'" in value
    assert "Entity 'e' not defined" in entity and "bad XML" in cut
    rejected = each_engine.read("bad18.csv")
    assert "there is no document" in rejected and "matches nothing" in rejected


def test_a_misspelt_extraction_fails(project):
    done = project.job("""tFixedFlowInput(rows=[{body = "<o><line/></o>"}])
        -> tExtractXMLField(field=row.body, loop="/o/lnie", schema={a: str?})
        -> tFileOutputDelimited(file="out.csv")""")
    assert done.returncode == 1 and "/o holds line" in done.stderr
    assert not (project.folder / "out.csv").exists()


def test_building_and_mapping(each_engine):
    printed = each_engine.output(f"""
        {LINES} -> tFilterRow(where=row.shop == "S") -> tWriteXMLField(loop="/line")
            -> tWriteXMLField(loop="/m", column="outer", nodes=["document"],
                paths={{shop = None, number = None, sku = "@sku"}})
            -> tMap {{ output {{ row.shop, row.outer }} }} -> tLogRow()
        {LINES} -> tWriteXMLField(by=[row.shop], loop="/shop/sku",
            paths={{shop = "../@id", number = None, sku = "."}}) -> tLogRow()
        {DOCUMENTS} -> plain = tXMLMap(field=row.body, loop="/o/l", schema={{qty: int}},
            where=xml.qty > 1, values={{row.id, twice = xml.qty * 2}}) -> tLogRow()
        plain.reject -> tAggregateRow(values={{n = count()}}) -> tLogRow()
        {DOCUMENTS} -> both = tXMLMap(field=row.body, loop="//l", schema={{qty: int}},
            unmatched="drop", trim=True, first_match=True,
            values={{id = row.id @path("../@id"), q = xml.qty + 1 @path(".")}},
            document_loop="/order/q", by=[row.id]) -> tLogRow()
        both.reject -> tFileOutputDelimited(file="bad.csv")
        both.on_subjob_ok -> tMsgBox(message=f"{{both.NB_LINE}}")""")
    assert printed.splitlines() == [
        'S|<m sku="b"><line><shop>S</shop><number>1</number><sku>b</sku></line></m>',
        'N|<shop id="N"><sku>a</sku><sku>c</sku><sku>d</sku></shop>',
        'S|<shop id="S"><sku>b</sku></shop>',
        "1|4",
        "7|8",
        "5",
        '1|<order id="1"><q>2</q><q>3</q></order>',
        '7|<order id="7"><q>5</q></order>',
        "2",
    ]
    assert len(each_engine.read("bad.csv").splitlines()) == 4


def test_writers_need_no_package(project):
    (module,) = project.compile(f"""job J {{ {LINES} -> tWriteXMLField(loop="/a")
        -> tFileOutputXML(file="a", append=True) }}""").modules.values()
    assert "lxml" not in module


def test_mistakes_in_the_source(project):
    mistakes = {
        'tFileOutputXML(file="a", row="my row")': "cannot be a name",
        'tFileOutputXML(file="a", paths={sku = "shop"})': "already written",
        'tFileOutputXML(file="a", paths={sku = "shop/x"})': "both text and elements",
        'tFileOutputXML(file="a", paths={sku = "p:x"})': "prefix of p:x",
        'tFileOutputXML(file="a", paths={sku = "count(x)"})': "chain of names",
        'tFileOutputXML(file="a", paths={suk = "x"})': "`suk`",
        'tFileOutputXML(file="a", paths={sku = "../@x"}, append=True)': "appended",
        'tAdvancedFileOutputXML(file="a", loop="/a", paths={sku = "../x"})': "outside",
        'tExtractXMLField(field=row.sku, loop="/a", schema={shop: str})': "already has",
        'tExtractXMLField(field="sku", loop="/a", schema={a: str})': "row.sku",
        'tExtractXMLField(field=row.number, loop="/a", schema={a: str})': "found int",
        "tXMLMap(by=[row.shop])": "needs the option `document_loop`",
        'tWriteXMLField(loop="/a/b", by=[row.number + 1])': "not a column",
    }
    for component, message in mistakes.items():
        (found,) = project.check(f"job J {{ {LINES} -> {component} }}")
        assert message in f"{found.message} {found.hint}"
