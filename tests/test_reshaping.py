"""The components that change the columns of rows or their number, on both engines."""

import csv
import statistics
from decimal import Decimal

import pytest


def ports(project, body, *names):
    """The lines that each port gives. No flow may keep off Polars."""
    writers = "".join(
        f'\n{name} -> tFileOutputDelimited(file="{name}.csv", separator="|")'
        for name in names
    )
    compiled = project.compile(f"job Test {{\n{body}{writers}\n}}")
    notes = [str(it) for it in compiled.diagnostics if "stays on" in str(it)]
    assert not notes
    done = project.run("Test")
    assert done.returncode == 0, done.stderr
    found = {"printed": done.stdout.splitlines()}
    for name in names:
        rows = csv.reader(project.read(f"{name}.csv").splitlines(), delimiter="|")
        found[name] = ["|".join(row) for row in rows]
    return found


def texts(*values):
    rows = (f"{{id = {at}, t = {value!r}}}" for at, value in enumerate(values, 1))
    return f"tFixedFlowInput(rows=[{', '.join(rows)}])"


def test_columns_and_conversions(each_engine):
    each_engine.write(
        "in.csv",
        "id;qty;price;day;ok\n1; 7 ;1.234,5;31/01/2024;yes\n2;;2;01/02/2024;no\n"
        "3;1_0;2;01/02/2024;no\n4;1;2,345;01/02/2024;no\n5;1;2;30/02/2024;no\n",
    )
    got = ports(
        each_engine,
        """raw = tFileInputDelimited(
            file="in.csv", schema={id: int, qty: str, price: str, day: str, ok: str},
        )
        raw -> kept = tFilterColumns(keep=[row.ok, row.id])
        raw -> rest = tFilterColumns(drop=[row.qty, row.price, row.day])
        raw -> typed = tConvertType(
            columns={qty: int?, price: decimal(6, 2), day: date @format("dd/MM/yyyy"), ok: bool},
            empty_as_none=True, decimal_mark=",", thousands=".",
        )
        raw -> strict = tConvertType(schema={qty: int?, id: str})
        typed -> back = tConvertType(columns={
            day: str, ok: int, price: decimal(5, 0), at: datetime = row.day,
        })
        typed -> whole = tConvertType(schema={price: int, qty: float})
        raw.on_subjob_ok -> tMsgBox(message=f"{typed.NB_LINE} {typed.NB_LINE_REJECT} {kept.NB_LINE}")
        """,
        *("kept", "rest", "typed", "typed.reject", "strict", "strict.reject"),
        *("back", "back.reject", "whole.reject"),
    )
    assert got["kept"][:2] == ["ok|id", "yes|1"]
    assert got["rest"][:2] == ["id|ok", "1|yes"]
    assert got["typed"][1:] == [
        "1|7|1234.50|31/01/2024|true",
        "2||2.00|01/02/2024|false",
    ]
    assert got["typed.reject"][1:3] == [
        "3|1_0|2|01/02/2024|no|BAD_VALUE|qty: '1_0' is not a number spelt like 1.234,5",
        "4|1|2,345|01/02/2024|no|BAD_VALUE|price: 2.345 does not fit decimal(6, 2)",
    ]
    assert "day: '30/02/2024'" in got["typed.reject"][3]
    assert got["strict"] == ["qty|id", "7|1", "1|4", "1|5"]
    assert got["strict.reject"][1].endswith("qty: '' is not an int")
    assert got["back"][1:] == ["2||2|01/02/2024|0|2024-02-01T00:00:00"]
    assert got["back.reject"][1].endswith("price: 1234.50 does not fit decimal(5, 0)")
    assert [line.split("BAD_VALUE|")[1] for line in got["whole.reject"][1:]] == [
        "price: '1234.50' is not an int",
        "qty: there is no value, and the type has no '?'",
    ]
    assert got["printed"] == ["2 3 5"]


def test_compliance(each_engine):
    each_engine.write(
        "in.csv",
        "id,name,price,day,note\n1,Ann,1.5,31/01/2024,a\nx,Ann,,,b\n3,,,,c\n4,Annabel,,,d\n"
        "5,Ann,1.234,,e\n6,Ann,,2024-01-31,f\n,Annabel,x,,g\n1000,Ann,,,h\n",
    )
    got = ports(
        each_engine,
        """raw = tFileInputDelimited(
            file="in.csv",
            schema={id: str?, name: str @length(3), price: str, day: str?, note: str},
        )
        raw -> check = tSchemaComplianceCheck(schema={
            id: int @length(3), name: str @length(4), price: decimal(4, 2)?,
            day: date? @format("dd/MM/yyyy"),
        })
        raw -> own = tSchemaComplianceCheck()
        raw -> cut = tSchemaComplianceCheck(truncate=True, empty_as_none=False)
        raw.on_subjob_ok
            -> tMsgBox(message=f"{check.NB_LINE} {check.NB_LINE_OK} {check.NB_LINE_REJECT}")
        """,
        *("check", "check.reject", "own", "own.reject", "cut"),
    )
    assert got["check"] == ["id|name|price|day|note", "1|Ann|1.50|31/01/2024|a"]
    rejects = [line.split("|") for line in got["check.reject"][1:]]
    assert [row[-2] for row in rejects] == ["2", "4", "8", "8", "2", "16", "8"]
    assert "|".join(rejects[5]) == (
        "|Annabel|x||g|16|id: there is no value, and the type has no '?'; "
        "name: 'Annabel' has 7 characters, and 4 is the most; price: 'x' is not a decimal"
    )
    assert [line[-1] for line in got["own"][1:]] == ["a", "e"]
    assert [it.split("|")[5] for it in got["own.reject"][1:4]] == ["4", "16", "16"]
    assert got["cut"][3:5] == ["3||||c", "4|Ann|||d"]
    assert got["printed"] == ["8 1 7"]


REPLACEMENTS = [
    ('find = ".", replace = "!"', ["St! st Stan", "n/a", "", "ab12"]),
    ('find = "St", replace = "X", match = "word"', ["X. st Stan", "n/a", "", "ab12"]),
    (
        r'find = "ST", replace = r"\1", ignore_case = True',
        [r"\1. \1 \1an", "n/a", "", "ab12"],
    ),
    (
        'find = "N/A", replace = None, match = "field", ignore_case = True',
        ["St. st Stan", "", "", "ab12"],
    ),
    ('find = "n", replace = "X", match = "field"', ["St. st Stan", "n/a", "", "ab12"]),
    (
        'find = None, replace = "?", match = "field"',
        ["St. st Stan", "n/a", "?", "ab12"],
    ),
    (
        r'find = r"(\D+)(\d+)", replace = r"\2\1", regex = True',
        ["St. st Stan", "n/a", "", "12ab"],
    ),
    (
        r'find = r"(?i)s(t)|a", replace = r"<\1>", regex = True, match = "word"',
        ["<t>. <t> Stan", "n/<>", "", "ab12"],
    ),
    (
        r'find = r"a|ab(\d*)", replace = r"\1", regex = True, match = "field"',
        ["St. st Stan", "n/a", "", "12"],
    ),
    (
        'find = "a", replace = "b"}, {column = row.t, find = context.b, replace = str(row.id)',
        ["St. st St1n", "n/2", "", "4412"],
    ),
]


def test_replacing(each_engine):
    body = 'context { b: str = "b" }\n'
    body += f"rows = {texts('St. st Stan', 'n/a', None, 'ab12')}"
    for at, (rule, _) in enumerate(REPLACEMENTS):
        body += f"\nrows -> r{at} = tReplace(rules=[{{column = row.t, {rule}}}])"
    got = ports(each_engine, body, *(f"r{at}" for at in range(len(REPLACEMENTS))))
    for at, (rule, expected) in enumerate(REPLACEMENTS):
        assert [line[2:] for line in got[f"r{at}"][1:]] == expected, rule


def test_extracting(each_engine):
    got = ports(
        each_engine,
        rf"""context {{ mark: str = "." }}
        d = {texts("a.1.2024-01-31", " b . 2 . ", None, "c.3", "d.4..x", "e.x.", '"f.g".5.')}
        d -> plain = tExtractDelimitedFields(
            field=row.t, separator=".", schema={{s: str, n: int?, day: date?}}, keep=False,
        )
        d -> loose = tExtractDelimitedFields(
            field=row.t, separator=context.mark, schema={{t: str, n: str?, z: str?}},
            quote='"', ragged=True, trim=True, drop_none=True,
        )
        d -> split = tExtractDelimitedFields(
            field=row.t, separator=r" *(\.) *", regex=True, schema={{a: str, b: str, c: str}},
        )
        p = {texts("007Ann*1,50", "000Bo  2,00  ", None, "012Cy  2,0", "012Cy  2,001")}
        p -> fixed = tExtractPositionalFields(
            field=row.t, schema={{code: str, name: str?, price: decimal(4, 2)?}}, keep=False,
            widths=[3, 4, 4], padding={{code = left("0"), name = right("*")}}, decimal_mark=",",
        )
        p -> tail = tExtractPositionalFields(
            field=row.t, schema={{n: int @length(3), rest: str}}, keep=False, trim=False,
        )
        p -> short = tExtractPositionalFields(
            field=row.t, schema={{a: str, b: str?}}, widths=[10, 1], ragged=True, keep=False,
        )
        r = {texts("a=1, b=2", "none", None, "c=", "d=1, e=99999999999999999999")}
        r -> first = tExtractRegexFields(
            field=row.t, regex=r"(?P<k>\w)=(?P<v>\d+)?", schema={{v: int?, k: str}}, keep=False,
        )
        e = {texts("a=1, b=2", "none", None, "d=1, e=99999999999999999999")}
        e -> every = tExtractRegexFields(
            field=row.t, regex=r"(\w)=(\d+)", schema={{k: str?, v: int?}},
            all_matches=True, keep=False,
        )
        e.on_subjob_ok -> tMsgBox(message=f"{{plain.NB_LINE}} {{every.NB_LINE_REJECT}}")
        """,
        *("plain", "plain.reject", "loose", "split", "split.reject"),
        *("fixed", "fixed.reject", "tail", "tail.reject", "short"),
        *("first", "first.reject", "every", "every.reject"),
    )

    def reasons(name):
        return [line.split("BAD_VALUE|")[1] for line in got[f"{name}.reject"][1:]]

    assert got["plain"] == ["id|s|n|day", "1|a|1|2024-01-31", "2| b |2|", "3|||"]
    assert reasons("plain")[:3] == [
        "t fields: expected 3 fields, found 2: ['c', '3']",
        "t fields: expected 3 fields, found 4: ['d', '4', '', 'x']",
        "n: 'x' is not an int",
    ]
    assert got["loose"][2:] == ["2|b|2|", "4|c|3|", "5|d|4|", "6|e|x|", "7|f.g|5|"]
    assert got["split"][2] == "2| b . 2 . | b|2|"
    assert got["fixed"][1:] == ["1|7|Ann|1.50", "2|0|Bo|2.00", "3|||"]
    assert reasons("fixed") == [
        "t text: '012Cy  2,0' has 10 characters, and needs 11",
        "t text: '012Cy  2,001' goes on after the 11 characters of its fields",
    ]
    assert got["tail"][2] == "2|0|Bo  2,00  "
    assert reasons("tail") == ["n: '' is not an int"]
    assert got["short"][4:] == ["4|012Cy  2,0|", "5|012Cy  2,0|0"]
    assert got["first"] == ["id|v|k", "1|1|a", "3||", "4||c", "5|1|d"]
    assert "'none' does not match" in reasons("first")[0]
    assert got["every"][1:] == ["1|a|1", "1|b|2", "3||"]
    assert "v: 99999999999999999999 is too large" in reasons("every")[1]
    assert got["printed"] == ["3 2"]


def test_several_rows_from_one(project):
    got = ports(
        project,
        rf"""rows = {texts("a. b..a.", None, "", '"c.d".e', '"f')}
        rows -> plain = tNormalize(column=row.t, separator=".")
        rows -> tidy = tNormalize(
            column=row.t, separator=".", trim=True, drop_empty=True, deduplicate=True, quote='"',
        )
        rows -> spaced = tNormalize(column=row.t, separator=r"\. ?", regex=True, drop_trailing=True)
        rows -> split = tSplitRow(rows=[{{row.id, n = 1.5}}, {{row.id, n = 6 // (row.id - 2), row.t}}])
        rows -> typed = tSplitRow(rows=[{{n = row.id}}, {{}}], schema={{n: decimal(3, 1)?}})
        rows.on_subjob_ok -> tMsgBox(message=f"{{tidy.NB_LINE}} {{split.NB_LINE}}")
        """,
        *("plain", "tidy", "tidy.reject", "spaced", "split", "split.reject", "typed"),
    )
    assert got["plain"][1:8] == ["1|a", "1| b", "1|", "1|a", "1|", "2|", "3|"]
    assert got["tidy"][1:] == ["1|a", "1|b", "2|", "4|c.d", "4|e"]
    assert got["tidy.reject"][1].endswith("is wrongly quoted at character 1")
    assert got["spaced"][1:7] == ["1|a", "1|b", "1|", "1|a", "2|", '4|"c']
    assert got["split"][:4] == ["id|n|t", "1|1.5|", "1|-6.0|a. b..a.", "3|1.5|"]
    assert got["split.reject"][1:] == ["2||BAD_VALUE|n in row 2: division by zero"]
    assert got["typed"][1:4] == ["1.0", "", "2.0"]
    assert got["printed"] == ["5 8"]


def test_quoted_pieces(project):
    text = 'a"b:: "c::""d""" :: e\nf::""::'
    step = "tNormalize(column=row.t, separator='::', quote='\"')"
    printed = project.output(f"{texts(text)} -> {step} -> tLogRow()")
    assert printed == '1|a"b\n1|c::"d"\n1| e\nf\n1|\n1|\n'


def test_one_row_from_several(each_engine):
    got = ports(
        each_engine,
        """rows = tFixedFlowInput(rows=[
            {t = "x", k = "b", n = 1}, {t = None, k = None, n = 2}, {t = None, k = "b", n = 1},
            {t = "y", k = "b", n = 3}, {t = "x", k = "b", n = None},
        ])
        rows -> each = tDenormalize(columns={t = ";", n = " + "}, merge=[row.t])
        rows -> placed = tDenormalize(columns=[row.t, row.n], none_as="-")
        rows -> whole = tDenormalize(columns=[row.t, row.k, row.n], merge=True, separator="/")
        rows -> tFilterRow(where=row.n > 9) -> none = tDenormalize(columns=[row.t, row.k, row.n])
        rows -> ends = tAggregateRow(by=[row.k], values={
            kinds = join_distinct(row.t, "+"), last = last(row.n), very_last = last(row.n, skip_none=False),
        })
        rows -> starts = tAggregateRow(by=[row.n], values={t = first(row.t, skip_none=False)})
        rows -> once = tUniqRow(by=[row.k], only_once=True)
        rows -> tested = tFilterRow(where=row.t is not None and row.n < 2, explain=True)
        rows.on_subjob_ok -> tMsgBox(message=f"{each.NB_LINE} {once.NB_DUPLICATES}")
        """,
        *("each", "placed", "whole", "none", "ends", "starts"),
        *("once", "once.duplicates", "tested.reject"),
    )
    assert got["each"] == ["t|k|n", "x;y|b|1 + 1 + 3", "||2"]
    assert got["placed"][1:] == ["x,-,y,x|b|1,1,3,-", "-||2"]
    assert got["whole"][1:] == ["x/y|b|1/2/3"]
    assert got["none"] == ["t|k|n"]
    assert got["ends"][1:] == ["b|x+y|3|", "||2|2"]
    assert got["starts"][1:] == ["1|x", "2|", "3|y", "|x"]
    assert got["once"][1:] == ["x|b|1", "||2"]
    assert got["once.duplicates"][1:] == ["|b|1"]
    assert got["tested.reject"][2:4] == [
        "|b|1|row.t is not None failed",
        "y|b|3|row.n < 2 failed",
    ]
    assert got["printed"] == ["2 1"]


def test_std_dev_loses_no_digits(each_engine):
    wholes = [9 * 10**18 + it for it in (1, 2, 4)]
    floats, decimals = [1e15 + 0.125, 1e15 + 0.5, 1e15], ["0.10", "1.25", "-3.33"]
    lines = (f"a,{i},{f},{d}\n" for i, f, d in zip(wholes, floats, decimals))
    each_engine.write("in.csv", f"k,i,f,d\n{''.join(lines)}a,,,\nb,1,1,1\nc,,,\n")
    figures = "{i = std_dev(row.i), f = std_dev(row.f), d = std_dev(row.d)}"
    got = ports(
        each_engine,
        f"""rows = tFileInputDelimited(file="in.csv", schema={{k: str, i: int?, f: float?, d: decimal(4, 2)?}})
        rows -> by_key = tAggregateRow(by=[row.k], values={figures})
        rows -> tFilterRow(where=row.k == "a") -> whole = tAggregateRow(values={figures})
        rows -> tFilterRow(where=row.k == "z") -> none = tAggregateRow(values={figures})
        rows -> tFilterRow(where=row.k == "z") -> empty = tAggregateRow(by=[row.k], values={figures})
        """,
        *("by_key", "whole", "none", "empty"),
    )
    samples = wholes, floats, list(map(Decimal, decimals))
    expected = "|".join(str(float(statistics.stdev(it))) for it in samples)
    assert got["by_key"][1:] == [f"a|{expected}", "b|||", "c|||"]
    assert got["whole"][1:] == [expected]
    assert got["none"][1:] == ["||"]
    assert got["empty"][1:] == []


def test_generating_and_sampling(each_engine):
    got = ports(
        each_engine,
        """context { n: int = 2500 }
        made = tRowGenerator(rows=context.n, values={id = row.number, s = f"r{row.number}", k = 1})
        none = tRowGenerator(rows=0, values={id = row.number})
        twice = tLoop(start=1, stop=2)
        twice.iterate -> again = tRowGenerator(values={id = row.number, n = sequence("s")})
        again -> some = tSampleRow(ranges="99.., 5,1, 4..6") -> tLogRow()
        again -> same = tSampleRow(ranges="99.., 5,1, 4..6")
        twice.on_subjob_ok -> tMsgBox(message=f"{made.NB_LINE} {some.NB_LINE}")
        """,
        *("made", "none", "same"),
    )
    assert got["made"][1:] == [f"{n}|r{n}|1" for n in range(1, 2501)]
    assert got["none"] == ["id"]
    picked = [f"{n}|{n + done}" for done in (0, 100) for n in (1, 4, 5, 6, 99, 100)]
    assert got["printed"] == [*picked, "2500 6"]
    assert got["same"][1:] == picked[6:]


FAILURES = {
    "tConvertType(columns={t: int})": "t: 'a;b' is not an int",
    "tSchemaComplianceCheck(schema={t: str @length(2)})": "t: 'a;b' has 3 characters",
    "tExtractDelimitedFields(field=row.t, schema={a: str})": "expected 1 fields, found 2",
    "tExtractRegexFields(field=row.t, regex='(x)', schema={a: str})": "does not match",
}


def test_a_bad_row_with_no_reject_link_fails_the_job(each_engine):
    each_engine.write("in.csv", "t\na;b\n")
    source = 'tFileInputDelimited(file="in.csv", separator=",", schema={t: str})'
    each_engine.compile(
        "\n".join(
            f'job J{at} {{ {source} -> {step} -> tFileOutputDelimited(file="out.csv") }}'
            for at, step in enumerate(FAILURES)
        )
    )
    for at, message in enumerate(FAILURES.values()):
        done = each_engine.run(f"J{at}")
        assert done.returncode == 1
        assert message in done.stderr and "in.csv, line 2" in done.stderr
    assert not (each_engine.folder / "out.csv").exists()


def test_a_wrong_computed_option_is_no_reject(project):
    project.compile("""job Test {
        context { mark: str = ",", regex: str = "(.)", ranges: str = "1", rows: int = 1 }
        tRowGenerator(rows=context.rows, values={t = "a", n = 1 // (3 - row["number"])})
            -> tSampleRow(ranges=context.ranges)
            -> n = tNormalize(column=row.t, separator=context.mark)
            -> e = tExtractRegexFields(field=row.t, regex=context.regex, schema={a: str})
        n.reject -> tLogRow()
        e.reject -> tLogRow()
    }""")
    for setting, message in {
        "mark=": "the separator is empty",
        "regex=(": "is not a regular expression",
        "regex=(a)(b)": "has 2 groups",
        "ranges=1-5": "'1-5' is not a row's number",
        "rows=3": "n: division by zero\n  in the row 3",
        "rows=-1": "cannot make -1 rows",
    }.items():
        done = project.run("Test", "--context_param", setting)
        assert done.returncode == 1 and message in done.stderr, done.stderr


RULE = "tReplace(rules=[{column = row.t, %s}])"
MISTAKES = {
    "tFilterColumns()": "either `keep` or `drop`",
    "tFilterColumns(keep=[t])": "write `row.t`",
    "tFilterColumns(keep=[row.t, row.t])": "twice",
    "tFilterColumns(keep=[row.x])": "unknown column `x`",
    "tFilterColumns(drop=[row.t, row.id])": "leaves no column",
    "tConvertType()": "either `schema` or `columns`",
    "tConvertType(schema={x: int})": "unknown column `x`",
    "tConvertType(schema=Nothing)": "Nothing",
    "tConvertType(columns={t = 1})": "needs the type",
    "tConvertType(columns={t: int = today()})": "date cannot become int",
    "tConvertType(columns={t: float}, thousands='.')": "also the decimal mark",
    "tSchemaComplianceCheck(schema={x: int})": "unknown column `x`",
    "tReplace(rules=[1])": "expected a rule",
    "tReplace(rules=[{column = row.id, find = 'a', replace = 'b'}])": "takes text",
    RULE % "find = 'a'": "needs the option `replace`",
    RULE % "find = '', replace = 'b'": "the text to find is empty",
    RULE % "find = None, replace = 'b'": "None is no part",
    RULE % "find = '(', replace = '', regex = True": "not a regular expression",
    RULE % "find = '(a)', replace = '$1', regex = True": "how Java names a group",
    RULE % "find = 'a', replace = '', match = 'all'": "cannot be 'all'",
    "tNormalize(column=row.t, separator='')": "the separator is empty",
    "tNormalize(column=row.t, separator='|', regex=True)": "matches empty text",
    "tNormalize(column=row.t, quote='xy')": "another character as the quote",
    "tNormalize(column=row.t.lower())": "expected a column",
    "tDenormalize(columns=[])": "joins no column",
    "tDenormalize(columns={t = 1})": "plain separator",
    "tDenormalize(columns=[row.t], merge=[row.id])": "not among",
    "tSplitRow(rows=[{a = 1}, {a = 'x'}])": "differ in type",
    "tSampleRow(ranges='0')": "'0' is not a row's number",
    "tSampleRow(ranges='5..2')": "'5..2' is not",
    "tExtractDelimitedFields(field=row.t, schema={id: int})": "already have",
    "tExtractDelimitedFields(field=row.t, schema={r: dynamic})": "dynamic",
    "tExtractRegexFields(field=row.t, regex='a', schema={a: str})": "has 0 groups",
    "tExtractPositionalFields(field=row.t, schema={a: str, b: str})": "has no width",
    "tExtractPositionalFields(field=row.t, schema={a: str}, widths=[1, 2])": "2 widths",
    "tExtractPositionalFields(field=row.t, schema={a: str}, widths=[0])": "a width",
    "tExtractPositionalFields(field=row.t, schema={a: str}, padding={a = '0'})": "side",
    "tAggregateRow(values={s = std_dev(row.t)})": "takes numbers",
}


@pytest.mark.parametrize("step", MISTAKES)
def test_mistakes(project, step):
    found = project.check(f"job Test {{\n{texts('a')} -> {step} -> tLogRow()\n}}")
    assert len(found) == 1 and MISTAKES[step] in str(found[0]), list(map(str, found))
