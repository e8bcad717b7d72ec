"""Imported components that filter, group, join, split and store rows."""

import pytest

from talend_rows import log, source

PEOPLE = "name String, age Integer"
ROWS = "Al;30", "al;9", ";40", "Bo;"


def through(job, kind, given, rows, columns=None, side=None, **settings):
    """Prints its main rows, and with `!` between values those of a side connector."""
    first, columns = source(job, given, *rows), columns or given
    component = job.add(
        kind, {"FLOW": columns, **dict([side] if side else [])}, **settings
    )
    job.link(first, component)
    log(job, component, columns)
    if side:
        log(job, component, side[1], side[0], "!")
    return component


def lines(talend):
    return talend.output().splitlines()


def rows_of(names, *rows):
    return [dict(zip(names.split(), it)) for it in rows]


def conditions(*rows):
    return rows_of("INPUT_COLUMN OPERATOR RVALUE FUNCTION", *[(*it, "") for it in rows])


def test_a_filter_fails_nulls_and_says_what_failed(talend):
    job = talend.job()
    tests = conditions(("name", "!=", '"Bo"'), ("age", ">", '"10"'))
    rejects = "REJECT", f"{PEOPLE}, errorMessage String"
    through(job, "tFilterRow", PEOPLE, ROWS, side=rejects, CONDITIONS=tests)
    lower = (
        "$source == null? false : $source.toLowerCase().compareTo($target) $operator 0"
    )
    through(
        job,
        "tFilterRow",
        PEOPLE,
        ROWS,
        "name String",
        CONDITIONS=conditions(("name", "==", '"al"', lower)),
        LOGICAL_OP="||",
        USE_ADVANCED=True,
        ADVANCED_COND="// no age\ninput_row.age == null",
    )
    name, age = 'name.compareTo("Bo") != 0 failed', 'age.compareTo("10") > 0 failed'
    assert lines(talend) == [
        *("Al|30", f"al!9!{age}", f"!40!{name}", f"Bo!!{name}|{age}"),
        *("Al", "al", "Bo"),
    ]


def test_sorting_sampling_and_duplicates(talend):
    job = talend.job()
    criteria = rows_of("COLNAME SORT ORDER", ("age", "alpha", "desc"))
    through(job, "tSortRow", PEOPLE, ROWS, CRITERIA=criteria)
    keys = rows_of("SCHEMA_COLUMN KEY_ATTRIBUTE CASE_SENSITIVE", ("name", True, False))
    through(
        job, "tUniqRow", PEOPLE, ROWS[:2], side=("DUPLICATE", PEOPLE), UNIQUE_KEY=keys
    )
    through(job, "tSampleRow", PEOPLE, ROWS, RANGE='"1, 4..5"')
    through(job, "tFilterColumns", PEOPLE, ROWS[:1], "age Integer, new int")
    through(job, "tReplicate", PEOPLE, ROWS[:1], "age Integer, name String")
    assert lines(talend) == [
        *("Bo|", "al|9", "|40", "Al|30"),
        *("Al|30", "al!9"),
        *("Al|30", "Bo|"),
        *("30|0", "30|Al"),
    ]


@pytest.mark.parametrize(
    ("ignores", "expected"),
    [
        (False, ["3|3|3|1|1.00|1,2,null||2|0.3|a", "1|1|0|0|0.00|null|||0.5|b"]),
        (True, ["2|2|3|1|1.50|1,2|2|2|0.3|a", "0|0||0|0.00||||0.5|b"]),
    ],
)
def test_aggregates_count_nulls_unless_told_not_to(talend, ignores, expected):
    job, given = talend.job(), "k String, n Integer, x Double"
    made = {
        "rows Long": "count",
        "kinds int": "distinct",
        "total Integer": "sum",
        "whole Integer": "avg",
        "mean BigDecimal precision=2": "avg",
        "all String": "list",
        "final Integer": "last",
        "most String": "max",
        "exact Double": "sum",
    }
    operations = rows_of(
        "OUTPUT_COLUMN FUNCTION INPUT_COLUMN IGNORE_NULL",
        *(
            (it.split()[0], made[it], "x" if "exact" in it else "n", ignores)
            for it in made
        ),
    )
    settings = {"OPERATIONS": operations, "USE_FINANCIAL_PRECISION": True}
    keys = rows_of("OUTPUT_COLUMN INPUT_COLUMN", ("key", "k"))
    rows, columns = ["a;1;0.1", "b;;0.5", "a;2;0.2", "a;;0"], ", ".join(made)
    through(
        job,
        "tAggregateRow",
        given,
        rows,
        f"{columns}, key String",
        GROUPBYS=keys,
        **settings,
    )
    through(job, "tAggregateRow", given, [], columns, **settings)
    assert lines(talend) == expected


def test_a_union_copies_by_position_and_gathers_loops(talend):
    job = talend.job()
    short, long = source(job, "word String", "x"), source(job, PEOPLE, "Al;30")
    union = job.add("tUnite", "a String, b Integer")
    job.link(long, union, order=2)
    job.link(short, union, order=1)
    log(job, union, "a String, b Integer")
    loop = job.add("tLoop", FORLOOP=True, FROM=1, TO=2, STEP=1, INCREASE=True)
    repeated, once = source(job, "n int", "7"), source(job, "n int", "8")
    union, order = job.add("tUnite", "n int"), rows_of(
        "COLNAME SORT ORDER", ("n", "num", "desc")
    )
    job.link(loop, repeated, "ITERATE")
    job.link(repeated, union, order=1)
    job.link(once, union, order=2)
    job.link(union, ordered := job.add("tSortRow", "n int", CRITERIA=order))
    log(job, ordered, "n int")
    assert lines(talend) == ["x|", "Al|30", "8", "7", "7"]


def test_the_components_with_one_lookup(talend):
    job, ranks = talend.job(), "name String, age int, most int"

    def looking_up(kind, columns, rows, side=None, **settings):
        component = through(job, kind, PEOPLE, ROWS, columns, side, **settings)
        job.link(source(job, ranks, *rows), component, lookup=True)

    looking_up(
        "tJoin",
        "who String, age Integer",
        ["Al;1;0", "Al;2;0", ";3;0"],
        ("REJECT", "who String, age Integer"),
        JOIN_KEY=rows_of("INPUT_COLUMN LOOKUP_COLUMN", ("name", "name")),
        USE_LOOKUP_COLS=True,
        LOOKUP_COLS=rows_of("OUTPUT_COLUMN LOOKUP_COLUMN", ("age", "age")),
        USE_INNER_JOIN=True,
    )
    ends = {"LOOKUP_MIN": "age", "LOOKUP_MAX": "most", "LOOKUP_MIN_BOUNDS": True}
    rows, columns = ["young;0;30", "old;30;40"], "age Integer, LOOKUP String"
    looking_up(
        "tIntervalMatch", columns, rows, MAIN_COLUMN="age", LOOKUP_COLUMN="name", **ends
    )
    options = rows_of("SCHEMA_COLUMN REPLACE CASE_INSENSITIVE", ("name", True, True))
    names = {f"LOOKUP_{it}_COLUMN": "name" for it in ("SEARCH", "REPLACEMENT")}
    looking_up(
        "tReplaceList", "name String", ["AL;0;0"], COLUMN_OPTIONS=options, **names
    )
    assert lines(talend) == [
        *("Al|2", "al!", "|3", "Bo!"),
        *("30|old", "9|young", "40|", "|"),
        *("AL", "AL", "", "Bo"),
    ]


def test_converting_and_checking_types(talend):
    job, given = talend.job(), "n String, day String, x Double"
    columns = "n int, day Date pattern=dd/MM/yy, x Integer"
    rows = ["5;09/03/24;2.9", ";;", "five;;"]
    through(job, "tConvertType", given, rows, columns, AUTOCAST=True, EMPTYTONULL=True)
    manual = rows_of("INPUT_COLUMN OUTPUT_COLUMN", ("x", "text"), ("n", "number"))
    through(
        job,
        "tConvertType",
        given,
        rows[:1],
        "text String, n String, number Long",
        MANUALTABLE=manual,
    )
    given = "n String, code String length=2"
    rules = rows_of(
        "SELECTED_TYPE NULLABLE MAX_LENGTH",
        ("Integer", False, False),
        ("String", True, True),
    )
    rows, rejects = ["007;ab", "x;", ";", "1;abc"], (
        "REJECT",
        "n String, errorCode String",
    )
    through(
        job,
        "tSchemaComplianceCheck",
        given,
        rows,
        side=rejects,
        CHECK_ALL=False,
        CHECKCOLS=rules,
    )
    assert lines(talend) == [
        *("5|09/03/24|2", "0||"),
        "2.9||5",
        *("007|ab", "x!2", "!4", "1!8"),
    ]


def test_replacing_ignores_case_and_takes_a_word_as_the_field(talend):
    simple = rows_of(
        "INPUT_COLUMN SEARCH_PATTERN REPLACE_STRING WHOLE_WORD CASE_SENSITIVE",
        ("a", '"n/a"', "null", True, False),
        ("a", '"."', '"$"', False, True),
        ("a", "null", '"none"', True, False),
    )
    advanced = rows_of(
        "INPUT_COLUMN SEARCH_COLUMN REPLACE_COLUMN", ("a", r'"(\\d)+"', '"<$1>"')
    )
    rows = ["N/A", "is n/a.", "a12"]
    through(
        talend.job(),
        "tReplace",
        "a String",
        rows,
        SUBSTITUTIONS=simple,
        ADVANCED_MODE=True,
        ADVANCED_SUBST=advanced,
    )
    assert lines(talend) == ["none", "is n/a$", "a<2>"]


def test_making_many_rows_of_one_and_one_of_many(talend):
    job = talend.job()
    for separator in (r'"\\|"', '"[|+]"'):
        through(
            job,
            "tNormalize",
            PEOPLE,
            ["a|b|;1"],
            NORMALIZE_COLUMN="name",
            ITEMSEPARATOR=separator,
            DISCARD_TRAILING_EMPTY_STR=True,
        )
    joined = rows_of("INPUT_COLUMN DELIMITER MERGE", ("age", '"+"', True))
    rows = ["a;1", "a;", "a;1"]
    through(
        job,
        "tDenormalize",
        PEOPLE,
        rows,
        "name String, age String",
        DENORMALIZE_COLUMNS=joined,
    )
    cells = rows_of("what n", ("input_row.name", "1"), ('"age"', "input_row.age"))
    through(
        job, "tSplitRow", PEOPLE, ROWS[:1], "what String, n Integer", COL_MAPPING=cells
    )
    assert lines(talend) == [*["a|1", "b|1"] * 2, "a|1+null", "Al|1", "age|30"]


def test_extracting_fields(talend):
    job, given = talend.job(), "id int, line String"
    rows, columns = ["1;ab,12,more", "2;", "3;c", "4;d,x"], "a String, id int, n int"
    through(
        job,
        "tExtractDelimitedFields",
        given,
        rows,
        columns,
        FIELD="line",
        FIELDSEPARATOR='","',
    )
    columns = "line String, a String, b String, c String"
    part = through(
        job,
        "tExtractPositionalFields",
        given,
        ["1;ab"],
        columns,
        FIELD="line",
        PATTERN='"2,1,*"',
    )
    job.link(
        part,
        nulls := job.add(
            "tFilterRow",
            columns,
            CONDITIONS=conditions(("b", "==", '""'), ("c", "==", "null")),
        ),
    )
    log(job, nulls, "a String")
    rows, rejects = ["1;a1 b2", "2;none", "3;"], ("REJECT", "id int, n Integer")
    for side in (None, rejects):
        through(
            job,
            "tExtractRegexFields",
            given,
            rows,
            "id int, a String",
            side,
            FIELD="line",
            REGEX=r'"(\\p{Alpha})(\\d)"',
        )
    assert lines(talend) == [
        *("ab|1|12", "c|3|0"),
        *("|ab||", "ab"),
        *("1|a", "1|b", "1|a", "1|b", "2!"),
    ]


def test_fixed_and_generated_rows(talend):
    job, columns = talend.job(), 'n int, word String defaultValue="d", x Float'

    def giving(kind, given=columns, **settings):
        log(job, job.add(kind, given, **settings), given)

    giving(
        "tFixedFlowInput",
        NB_ROWS=2,
        VALUES=rows_of("SCHEMA_COLUMN VALUE", ("x", "0.1f")),
    )
    cells = rows_of("n word", ("1", '"a"'), ("2", "null"))
    giving(
        "tFixedFlowInput",
        NB_ROWS=2,
        USE_SINGLEMODE=False,
        USE_INTABLE=True,
        INTABLE=cells,
    )
    log(job, source(job, columns, "3", "", "4;w;1e2;more"), columns)
    giving("tFixedFlowInput", "")
    giving(
        "tRowGenerator", NB_ROWS=1, VALUES=rows_of("ARRAY", ["5, 5"], ['"a,b"'], [""])
    )
    assert lines(talend) == [
        *["0|d|0.1"] * 2,
        *["1|a|", "2||"] * 2,
        *("3|d|", "4|w|100.0", "", "5|a,b|"),
    ]


def test_hashes_and_the_buffer(talend):
    job, keyed = talend.job(), "name String key=true, age Integer"
    first = job.add("tHashOutput", keyed, KEYS_MANAGEMENT="KEEP_LAST")
    job.link(source(job, PEOPLE, "a;1", "b;2"), first)
    job.link(
        source(job, PEOPLE, "a;"),
        job.add("tHashOutput", keyed, LINK_WITH=True, LIST=first),
    )
    log(
        job,
        job.add("tHashInput", "age Integer, name String", LINK_WITH=True, LIST=first),
        PEOPLE,
    )
    job.link(source(job, PEOPLE, "c;3"), job.add("tBufferOutput", PEOPLE))
    job.link(source(job, "who String", "d"), job.add("tBufferOutput", "who String"))
    log(job, job.add("tBufferInput", "a String, b Double"), "a String, b Double")
    assert lines(talend) == ["a|", "b|2", "c|3.0", "d|"]
