"""Imported tMaps."""

from xml.etree.ElementTree import SubElement

import pytest

from talend_rows import add_map, printed, source, table

ORDERS, TOWNS = "id int, town Integer", "town Integer, name String, size int"


def orders(job, name="in", **attributes):
    rows = source(job, ORDERS, "1;10", "2;20", "3;", "4;99")
    return rows, table(name, ORDERS, **attributes)


def towns(job, name="t", key="in.town", **attributes):
    rows = source(job, TOWNS, "10;Ayr;5", "10;Bude;1", "20;Cowes;7", ";Nowhere;9")
    return rows, table(name, TOWNS, key, **attributes)


def named(name="out", lookup="t", **attributes):
    columns = "id int, name String, size int"
    java = "in.id", f"{lookup}.name", f"{lookup}.size"
    return table(name, columns, *java, **attributes)


@pytest.mark.parametrize(
    ("lookup", "expected"),
    [
        ({}, "1|Bude|1 2|Cowes|7 3|Nowhere|9 4||0"),
        (
            {"matchingMode": "FIRST_MATCH", "innerJoin": True},
            "1|Ayr|5 2|Cowes|7 3|Nowhere|9",
        ),
        ({"filter": "t.size > 1"}, "1||0 2|Cowes|7 3|Nowhere|9 4||0"),
        ({"filter": "in.id > 1", "innerJoin": True}, "2|Cowes|7 3|Nowhere|9"),
        (
            {"matchingMode": "ALL_MATCHES", "filter": "t.size < 6"},
            "1|Ayr|5 1|Bude|1 2||0 3||0 4||0",
        ),
        ({"key": "", "filter": "t.size < in.id"}, "2|Bude|1 3|Bude|1 4|Bude|1"),
    ],
)
def test_a_lookup_matches_and_filters_as_in_talend(talend, lookup, expected):
    job = talend.job()
    add_map(job, orders(job), [named()], [towns(job, **lookup)])
    assert printed(talend.output()) == {"out": expected.split()}


def test_both_kinds_of_reject_with_their_own_filters(talend):
    job = talend.job()
    outputs = [
        named("reject", reject=True, filter="in.id != 1"),
        named("big", filter="t.size > 8"),
        named("lost", rejectInnerJoin=True),
        named("none", rejectInnerJoin=True, filter="in.id < 4"),
        named("both", rejectInnerJoin=True, reject=True),
    ]
    unlinked = [named("unused", filter="true")]
    add_map(job, orders(job), outputs, [towns(job, innerJoin=True)], unlinked=unlinked)
    assert printed(talend.output()) == {
        "big": ["3|Nowhere|9"],
        "reject": ["2|Cowes|7"],
        "lost": ["4||0"],
        "both": ["1|Bude|1", "2|Cowes|7", "4||0"],
    }


def test_an_unfiltered_output_leaves_nothing_for_the_reject(talend):
    job = talend.job()
    columns = "id int, town Integer, empty String, zero double, no boolean"
    outputs = [
        table("some", columns, "row.id", "row.town", filter="row.id > 3"),
        table("rest", columns, "row.id", reject=True),
    ]
    main = orders(job, "row", filter="row.id != 2")
    add_map(job, main, outputs, unlinked=[table("all", "id int", "row.id")])
    assert printed(talend.output()) == {"some": ["4|99||0.0|false"]}


def test_a_var_can_read_the_previous_rows_values(talend):
    job = talend.job()
    variables = table(
        "Var",
        "before Integer, row Integer, total int, label String",
        "Var.row",
        "in.town",
        "Var.total + in.id",
        't.name + "!"',
    )
    java = "Var.before", "Var.total", "Var.label"
    output = table("out", "before Integer, total long, label String", *java)
    lookup = towns(job, innerJoin=True, filter="in.id != 2")
    add_map(job, orders(job), [output], [lookup], variables)
    assert printed(talend.output()) == {"out": ["|1|Bude!", "20|6|Nowhere!"]}


def test_joined_tables_give_their_rows_in_turn(talend):
    job = talend.job()
    columns = "id int, position String"
    outputs = [
        table("out", columns, "in.id", '"a"', filter="in.id < 3"),
        table("more", columns, "in.id", '"b"', isJoinTableOf="out", filter="in.id < 4"),
    ]
    add_map(job, orders(job), outputs)
    assert printed(talend.output())["out"] == ["1|a", "1|b", "2|a", "2|b", "3|b"]


@pytest.mark.parametrize("is_linked", [True, False])
def test_an_error_rejects_the_row_if_the_map_does_not_die(talend, is_linked):
    job = talend.job()
    share = table("out", "id int, share int", "in.id", "6 / (in.id - 2)")
    columns = "id int, errorMessage String, errorStackTrace String"
    errors = table("ErrorReject", columns, "in.id", isErrorRejectTable=True)
    add_map(job, orders(job), [share, *[errors] * is_linked], DIE_ON_ERROR=False)
    rows = printed(talend.output())
    assert rows.pop("out") == ["1|-6", "3|6", "4|3"]
    assert [it[0][:2] for it in rows.values()] == ["2|"] * is_linked


def test_a_reloaded_lookup_and_automatic_conversion(talend):
    job = talend.job()
    value = '(Integer) globalMap.get("order.id") * 2'
    cells = [{"SCHEMA_COLUMN": "twice", "VALUE": value}]
    doubled = job.add("tFixedFlowInput", "twice Integer", VALUES=cells)
    lookup = table("d", "twice Integer", lookupMode="RELOAD")
    SubElement(lookup[0], "globalMapKeysValues", name='"order.id"', expression="in.id")
    output = table("out", "text String, twice Double", "in.id", "d.twice")
    add_map(
        job, orders(job), [output], [(doubled, lookup)], ENABLE_AUTO_CONVERT_TYPE=True
    )
    assert printed(talend.output())["out"] == ["1|2.0", "2|4.0", "3|6.0", "4|8.0"]


def test_what_a_writer_needs_is_said_in_the_map_itself(talend):
    job = talend.job()
    given = "id int, day Date pattern=yyyy-MM-dd, sum BigDecimal"
    main = source(job, given, "1;2024-03-09;1.255"), table("in", given)
    wanted = (
        "id int, day Date pattern=dd/MM/yy, sum BigDecimal precision=2, half double"
    )
    add_map(
        job, main, [table("out", wanted, "in.id", "in.day", "in.sum", "in.id / 2.0")]
    )
    assert printed(talend.output()) == {"out": ["1|09/03/24|1.26|0.5"]}
    text = talend.source()
    assert text.count("tMap") == 1 and "row.*" in text


def test_vars_that_set_the_context_and_global_map(talend):
    job = talend.job()
    job.context(total=("Integer", "0"))
    java = "context.total = context.total + in.id;", 'globalMap.put("last", in.town)'
    variables = table("Var", "sum Integer, unused Object", *java)
    java = "Var.sum", '(Integer) globalMap.get("last")'
    output = table("out", "sum Integer, last Integer", *java)
    add_map(job, orders(job), [output], variables=variables)
    assert printed(talend.output())["out"] == ["1|10", "3|20", "6|", "10|99"]


def test_a_reloaded_file_skips_its_bad_rows(talend):
    job = talend.job()
    talend.project.write("towns.csv", "x;;\n10;Ayr;5\n")
    reader = job.add("tFileInputDelimited", TOWNS, FILENAME='"towns.csv"')
    lookup = table("t", TOWNS, "in.town", lookupMode="RELOAD", innerJoin=True)
    add_map(job, orders(job), [named()], [(reader, lookup)])
    assert printed(talend.output()) == {"out": ["1|Ayr|5"]}


def test_an_xml_map_with_flat_tables_is_a_map(talend):
    job = talend.job()
    add_map(job, orders(job), [named()], [towns(job, innerJoin=True)])
    (node,) = job.root.findall("node[@componentName='tMap']")
    node.set("componentName", "tXMLMap")
    for side in node.find("nodeData"):
        side.tag = side.tag.replace("Tables", "Trees")
        for entry in side:
            entry.tag = "nodes"
    assert printed(talend.output()) == {"out": ["1|Bude|1", "2|Cowes|7", "3|Nowhere|9"]}
    SubElement(node.find("nodeData/outputTrees/nodes"), "children", name="root")
    assert [it.cause for it in talend.imported()["Test"].todos] == [
        "a document in tXMLMap"
    ]


def test_a_lookup_that_a_tmap_makes_in_a_loop_keeps_its_values(talend):
    job = talend.job()
    rows, given = towns(job, "raw", key="")
    job.link(job.add("tForeach", VALUES=[{"VALUE": "1"}]), rows, "ITERATE")
    made = table("t", TOWNS, "raw.town", "raw.name.toUpperCase()", "raw.size")
    add_map(job, (rows, given), [], unlinked=[made])
    add_map(job, orders(job), [named()], [("tMap_1", table("t", TOWNS, "in.town"))])
    assert printed(talend.output())["out"][:2] == ["1|BUDE|1", "2|COWES|7"]


@pytest.mark.parametrize("label", ["out", "t"])
def test_a_link_that_has_no_table_is_a_todo(talend, label):
    job = talend.job()
    output = table("out", "id int", "in.id")
    add_map(job, orders(job), [output], [towns(job)])
    job.root.find(f"connection[@label='{label}']").set("label", "other")
    assert "has no table" in talend.imported()["Test"].todos[0].cause
