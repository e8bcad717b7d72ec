"""Imported readers and writers of XML, JSON, positional and other text files."""

import json

ORDERS = "id Integer, item String"


def mapping(*paths):
    return [{"QUERY": f'"{it}"' if it else ""} for it in paths]


def spots(*rows):
    names = ("PATH", "ATTRIBUTE", "COLUMN", "VALUE")
    return [dict(zip(names, (*it.split(), "", ""))) for it in rows]


def orders(talend, text="1;pen\n1;ink\n2;\n", columns=ORDERS):
    job = talend.job()
    talend.project.write("in.csv", text)
    return job, job.add("tFileInputDelimited", columns, FILENAME='"in.csv"')


def test_xml_is_read_by_first_matches_and_written_flat(talend):
    job, columns = talend.job(), "id Integer, unread String, item String, gone String"
    talend.project.write(
        "in.xml", "<a><o n='1'><i>x&amp;</i><i>y</i></o><o n='z'/><o><i/></o></a>"
    )
    job.chain(
        job.add(
            "tFileInputXML",
            columns,
            FILENAME='"in.xml"',
            LOOP_QUERY='"/a/o"',
            MAPPING=mapping("@n", "", "i", "never"),
            LIMIT=-1,
        ),
        job.add("tLogRow", columns),
        job.add(
            "tFileOutputXML",
            ORDERS,
            FILENAME='"out.xml"',
            ROW_TAG='"o"',
            MAPPING=[{"AS_ATTRIBUTE": False}, {"AS_ATTRIBUTE": True}],
        ),
    )
    assert talend.output() == "1||x&|\n|||\n"
    assert talend.project.read("out.xml").split("\n")[1:] == [
        "<root>",
        *('<o item="x&amp;">', "<id>1</id>", "</o>"),
        *('<o item="">', "<id></id>", "</o>"),
        *("</root>", ""),
    ]


def test_a_tree_groups_rows_in_a_file(talend):
    job, source = orders(talend)
    tree = {
        "ROOT": spots("/all main"),
        "GROUP": spots("/all/order main", "id attri id"),
        "LOOP": spots("/all/order/item main item"),
    }
    writer = job.add(
        "tAdvancedFileOutputXML",
        ORDERS,
        FILENAME='"out.xml"',
        PRETTY_COMPACT=True,
        **tree,
    )
    job.chain(source, writer)
    talend.output()
    assert talend.project.read("out.xml").endswith(
        '<all><order id="1"><item>pen</item><item>ink</item></order>'
        '<order id="2"><item></item></order></all>\n'
    )


def test_xml_goes_into_a_column_and_out_again(talend):
    job, source = orders(talend, "1;5\n1;6\n2;x\n")
    built = "id Integer, item String"
    job.chain(
        source,
        job.add(
            "tWriteXMLField",
            built,
            XMLFIELD="item",
            ROOT=spots("/o main"),
            LOOP=spots("/o/i main item"),
            GROUPBYS=[{"OUTPUT_COLUMN": "id", "INPUT_COLUMN": "id"}],
        ),
        extractor := job.add(
            "tExtractXMLField",
            {"FLOW": "id Integer, item Integer", "REJECT": "errorXMLField String"},
            XMLFIELD="item",
            LOOP_QUERY='"/o/i"',
            MAPPING=mapping("", "."),
        ),
        job.add("tLogRow", "id Integer, item Integer"),
    )
    job.link(extractor, job.add("tLogRow", "errorXMLField String"), "REJECT")
    assert talend.output() == "1|5\n1|6\n<o><i>x</i></o>\n"


def test_json_is_read_by_xpaths_through_arrays_and_objects(talend):
    job = talend.job()
    found = [{"id": 1, "line": [{"sku": "a"}, {}]}, {"id": 2, "line": {"sku": "c"}}]
    talend.project.write("in.json", json.dumps({"order": found}))
    job.chain(
        job.add(
            "tFileInputJSON",
            ORDERS,
            FILENAME='"in.json"',
            READ_BY="XPATH",
            LOOP_QUERY='"/order/line"',
            MAPPINGXPATH=mapping("../id", "sku"),
        ),
        job.add("tFileOutputJSON", ORDERS, FILENAME='"o.json"', DATABLOCKNAME='"d"'),
    )
    talend.output()
    rows = json.loads(talend.project.read("o.json"))["d"]
    assert [(it["id"], it["item"]) for it in rows] == [(1, "a"), (1, None), (2, "c")]


def test_json_goes_into_a_column_and_out_again(talend):
    job, source = orders(talend, "1;pen\n1;ink\n")
    job.chain(
        source,
        job.add(
            "tWriteJSONField",
            "id Integer, body String",
            JSONFIELD="body",
            REMOVE_ROOT=True,
            ROOT=spots("/r main", "/r/id branch id"),
            LOOP=spots("/r/line main", "/r/line/sku branch item"),
            GROUPBYS=[{"OUTPUT_COLUMN": "id", "INPUT_COLUMN": "id"}],
        ),
        job.add("tLogRow", "id Integer, body String"),
        job.add(
            "tExtractJSONFields",
            ORDERS,
            JSONFIELD="body",
            READ_BY="JSONPATH",
            JSON_LOOP_QUERY='"$.line[*]"',
            MAPPING_4_JSONPATH=mapping("", "$.sku"),
        ),
        job.add("tLogRow", ORDERS),
    )
    whole = '1|{"id":1,"line":[{"sku":"pen"},{"sku":"ink"}]}'
    assert talend.output().splitlines() == [whole, "1|pen", "1|ink"]


def test_positional_files_and_a_pivot(talend):
    job, columns = talend.job(), f"{ORDERS}, qty int"
    talend.project.write("in.txt", "title\n1 pen2\n1 ink3\n\n1 pen40\n2 ink5\n")
    source = job.add(
        "tFileInputPositional",
        columns,
        FILENAME='"in.txt"',
        PATTERN='"2,3,*"',
        HEADER=1,
        TRIMALL=True,
    )
    formats = [
        {"SIZE": size, "PADDING_CHAR": f"'{pad}'", "ALIGN": f"'{side}'", "KEEP": "'L'"}
        for size, pad, side in ("20R", "2 L", "3 R")
    ]
    job.chain(
        source,
        job.add("tFileOutputPositional", columns, FILENAME='"o.txt"', FORMATS=formats),
        job.add(
            "tPivotToColumnsDelimited",
            FILENAME='"pivot.csv"',
            PIVOT_COLUMN="item",
            AGGREGATION_COLUMN="qty",
            AGGREGATION_FUNCTION="sum",
            GROUPBYS=[{"INPUT_COLUMN": "id"}],
        ),
    )
    talend.output()
    assert talend.project.read("o.txt") == "01pe  2\n01in  3\n01pe 40\n02in  5\n"
    assert talend.project.read("pivot.csv") == "id;pen;ink\n1;42;3\n2;;5\n"


def test_lines_whole_files_and_properties(talend):
    job = talend.job()
    talend.project.write("in.txt", "a=1\n\n \n")
    for kind, columns in (
        ("tFileInputFullRow", "text String"),
        ("tFileInputRaw", "content Object"),
        ("tFileInputProperties", "key String, value String"),
    ):
        job.chain(
            job.add(kind, columns, FILENAME='"in.txt"'), job.add("tLogRow", columns)
        )
    job.add("tFileRowCount", FILENAME='"in.txt"', IGNORE_EMPTY_ROW=True)
    assert talend.output() == "a=1\n \n" + "a=1\n\n \n\n" + "a|1\n"


def test_parquet_keeps_its_rows(talend):
    job, source = orders(talend)
    file = {"FILENAME": '"rows.parquet"'}
    job.chain(source, job.add("tFileOutputParquet", ORDERS, **file))
    reader = job.add("tFileInputParquet", ORDERS, **file)
    job.chain(reader, job.add("tLogRow", ORDERS))
    job.link(source, reader, "SUBJOB_OK")
    assert talend.output() == "1|pen\n1|ink\n2|\n"


def test_json_paths_with_no_loop_share_one(talend):
    job = talend.job()
    talend.project.write("in.json", '{"o": [{"n": 1, "s": "a"}, {"n": 2, "s": "b"}]}')
    paths = mapping("$.o[*].n", "$.o[*].s")
    reader = job.add("tFileInputJSON", ORDERS, FILENAME='"in.json"', MAPPING=paths)
    job.chain(reader, job.add("tLogRow", ORDERS))
    assert talend.output() == "1|a\n2|b\n"
