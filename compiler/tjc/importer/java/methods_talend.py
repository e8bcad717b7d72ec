"""Talend's system routines, dates aside, and Apache's StringUtils, which it ships."""

import math

from tjc.importer.java import notes, operators, texts
from tjc.importer.java.conversions import literal
from tjc.importer.java.methods_numbers import TRIGONOMETRY
from tjc.importer.java.methods_regex import replace_all
from tjc.importer.java.methods_text import equals
from tjc.importer.java.spelling import is_repeatable
from tjc.importer.java.table import Method, Spelling
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator


def _or_else(usual: str, default: object) -> Spelling:
    """The spelling of a method that gives `default` for a null argument."""

    def rule(t: Translator, *values: Value) -> tree.Node:
        nulls = [f"{place} is None" for place, it in zip("abc", values) if it.optional]
        if not nulls:
            return t.spell(usual, *values)
        if t.python:
            return t.spell(f"{default!r} if {' or '.join(nulls)} else {usual}", *values)
        return t.spell(f"coalesce({usual}, {default!r})", *values)

    return rule


def _change(t: Translator, text: Value, pattern: Value, new: Value) -> tree.Node:
    """With no pattern or no replacement, the text stays."""
    changed = replace_all(t, text, pattern, new)
    nulls = [nodes.compare(it, "is", None) for it in (pattern, new) if it.optional]
    if not nulls:
        return changed
    return t.spell("a if b else c", text, nodes.logic("or", nulls), changed)


def _sequence(t: Translator, name: Value, start: Value, step: Value) -> tree.Node:
    given = [name, start, step]
    while given[1:] and given[-1].constant == 1:
        given.pop()
    return _in_job(t, nodes.call("sequence", *given))


def _in_job(t: Translator, call: tree.Node) -> tree.Node:
    if t.python and not t.is_in_job:
        raise Untranslatable("a sequence in a routine")
    return call


def _implied(t: Translator, layout: Value, digits: Value) -> tree.Node:
    if not isinstance(layout.constant, str):
        raise Untranslatable("an implied decimal format that is computed")
    number = "java.parse_big_decimal(a)" if t.python else "decimal(a)"
    places = layout.constant.partition("V")[2].count("9")
    return t.spell(f"exact_quotient({number}, b)", digits, 10**places)


def _talend_trim(t: Translator, text: Value, mark: Value, side: Value) -> tree.Node:
    if not isinstance(side.constant, int):
        raise Untranslatable("talendTrim with a computed side")
    name = "lstrip" if side.constant > 0 else "rstrip" if side.constant else "strip"
    return nodes.method(text, name, mark)


def _decode(t: Translator, value: Value, default: Value, *pairs: Value) -> Value:
    """Of equal keys the last counts."""
    if not is_repeatable(value.node):
        raise Untranslatable("DECODE of a call that has an effect")
    for key, result in zip(pairs[::2], pairs[1::2]):
        same = (
            nodes.compare(value, "is", None)
            if key.type == "null"
            else equals(t, value, key)
        )
        default = operators.choice(t, Value(same, "boolean"), result, default)
    return default


def _union(t: Translator, separator: Value, *values: Value) -> Value:
    return texts.joined(
        [it for value in values for it in (separator, value)][1:], t.python
    )


_TEXT, _MATH = "static StringHandling", "static Mathematical"
_UTILS = "static StringUtils"
_XML = ".replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')"
_XML += """.replace("'", '&apos;').replace('"', '&quot;')"""
_FIXED = "format_float(nearest_int(a * 10.0**{0}) / 10.0**{0}, 'Double')"

METHODS = [
    Method(
        "static Relational.ISNULL(Object?) -> boolean",
        lambda t, it: operators.operate(t, "==", it, literal(None, "null")),
    ),
    Method("static Relational.isNull(Object?) -> int", "1 if a is None else 0"),
    Method("static Relational.NOT(boolean) -> boolean", "not a"),
    Method(
        f"{_TEXT}.UPCASE(String~) -> String; {_UTILS}.upperCase(String~) -> String",
        "a.upper()",
    ),
    Method(
        f"{_TEXT}.DOWNCASE(String~) -> String; {_UTILS}.lowerCase(String~) -> String",
        "a.lower()",
    ),
    Method(
        f"{_TEXT}.TRIM(String~) -> String; {_UTILS}.trim(String~) -> String", "trim(a)"
    ),
    Method(f"{_TEXT}.BTRIM(String~) -> String", "trim_end(a)"),
    Method(f"{_TEXT}.FTRIM(String~) -> String", "trim_start(a)"),
    Method(f"{_TEXT}.LEFT(String~, int) -> String", "left(a, b)"),
    Method(f"{_TEXT}.RIGHT(String~, int) -> String", "right(a, b)"),
    Method(f"{_TEXT}.LEN(String?) -> int", _or_else("len(a)", -1)),
    Method(f"{_TEXT}.INDEX(String?, String?) -> int", _or_else("a.find(b)", -1)),
    Method(
        f"{_TEXT}.COUNT(String?, String?) -> int",
        _or_else("count_overlapping(a, b)", 0),
    ),
    Method(f"{_TEXT}.CHANGE|EREPLACE(String~, String?, String?) -> String", _change),
    Method(
        f"{_TEXT}.DQUOTE(String~) -> String",
        """'"{}"'.replace('{}', a)""",
        """'"' + a + '"'""",
    ),
    Method(
        f"{_TEXT}.SQUOTE(String~) -> String",
        """"'{}'".replace('{}', a)""",
        '''"'" + a + "'"''',
    ),
    Method(f"{_TEXT}.SPACE(int) -> String", "' ' * a"),
    Method(f"{_TEXT}.STR(char, int) -> String", "a * b"),
    Method(f"{_TEXT}.ALPHA(String?) -> boolean", _or_else("is_sorted(a)", False)),
    Method(
        f"{_TEXT}.IS_ALPHA(String?) -> boolean",
        _or_else("len(a) == 0 or a.isalpha()", False),
    ),
    Method(f"{_TEXT}.SUBSTR(String?, int, Integer?) -> String?", "sql_substr(a, b, c)"),
    Method(
        f"{_TEXT}.INSTR(String?, String?, Integer?, Integer?) -> Integer?",
        "sql_instr(a, b, c, d)",
    ),
    Method(
        f"{_TEXT}.LTRIM(String?) -> String?",
        "trim_start(null_if(a, ''))",
        "trim_start(a) if a else None",
    ),
    Method(
        f"{_TEXT}.RTRIM(String?) -> String?",
        "trim_end(null_if(a, ''))",
        "trim_end(a) if a else None",
    ),
    Method(
        f"{_TEXT}.LTRIM(String?, String?) -> String?",
        "(a.lstrip(b) if b else trim_start(a)) if a else None",
    ),
    Method(
        f"{_TEXT}.RTRIM(String?, String?) -> String?",
        "(a.rstrip(b) if b else trim_end(a)) if a else None",
    ),
    *(
        Method(
            f"{_TEXT}.{side}PAD(String?, int{more}) -> String?",
            f"sql_{side.lower()}pad(a, b, {filler})",
        )
        for side in "LR"
        for more, filler in (("", "' '"), (", String?", "c"))
    ),
    Method("static Numeric.sequence(String, int, int) -> Integer", _sequence),
    Method(
        "static Numeric.removeSequence(String)",
        None,
        lambda t, name: _in_job(t, t.spell("restart_sequence(a)", name)),
    ),
    Method(
        "static Numeric.resetSequence(String, int)",
        None,
        lambda t, *given: _in_job(t, t.spell("restart_sequence(a, b + 1, 1)", *given)),
        notes.STEP,
    ),
    Method(
        "static Numeric.random(int, int) -> Integer",
        "random_int(a, b)",
        "random.randint(a, b)",
    ),
    Method(
        "static Numeric.convertString2BigDecimal(String, String) -> BigDecimal",
        _implied,
    ),
    Method(
        "static Numeric.convertImpliedDecimalFormat(String, String) -> Float",
        lambda t, *given: t.spell("float32(float(a))", _implied(t, *given)),
    ),
    Method(
        "static TalendString.getAsciiRandomString(int) -> String", "random_string(a)"
    ),
    Method("static TalendString.removeAccents(String) -> String", "plain_latin1(a)"),
    Method(
        "static TalendString.replaceSpecialCharForXML(String) -> String", f"a{_XML}"
    ),
    Method(
        "static TalendString.checkCDATAForXML(String) -> String",
        f"a if a.startswith('<![CDATA[') and a.endswith(']]>') else a{_XML}",
    ),
    Method(
        "static TalendString.talendTrim(String~, char, int) -> String", _talend_trim
    ),
    Method("new TalendStringUtil()", "None"),
    Method("static TalendString.unionString(String, Object?...) -> String", _union),
    Method(
        "static TalendStringUtil.DECODE(Object?, Object?, Object?...) -> Object",
        _decode,
    ),
    *(
        Method(
            f"static TalendDataGenerator.get{java}() -> String",
            f"random_{name}()",
            f"java.random_sample_name(java.SAMPLE_{listed})",
            notes.SAMPLES,
        )
        for java, name, listed in (
            ("FirstName", "first_name", "FIRST_NAMES"),
            ("LastName", "last_name", "LAST_NAMES"),
            ("UsStreet", "street", "STREETS"),
            ("UsCity", "city", "CITIES"),
            ("UsState", "state", "STATES"),
            ("UsStateId", "state_code", "STATE_CODES"),
        )
    ),
    Method(
        "static DataOperation.CHAR(int) -> char",
        r"str(a) if a >= 0 and a < 10 else '\0'",
    ),
    Method("static DataOperation.DTX(int) -> String", "printf('%x', a % 2**32)"),
    Method("static DataOperation.FIX(double) -> long", "nearest_int(a)"),
    Method("static DataOperation.XTD(String) -> int", "int_in_base(a, 16)"),
    *(
        Method(
            f"{_MATH}.{name.upper()}(double) -> double", f"{name}(a)", f"math.{name}(a)"
        )
        for name in ("sqrt", "exp", *TRIGONOMETRY)
    ),
    Method(f"{_MATH}.ABS(double) -> double", "abs(a)"),
    Method(f"{_MATH}.NEG(double) -> double", "-a"),
    Method(
        f"{_MATH}.LN(double) -> double", f"log(a) / {math.e}", "math.log(a) / math.e"
    ),
    Method(f"{_MATH}.MOD(double, double) -> double", "remainder(a, b)"),
    Method(f"{_MATH}.DIV(double, double) -> int", "int(a / b)"),
    Method(f"{_MATH}.SDIV(int, int) -> int", "quotient(a, b)"),
    Method(f"{_MATH}.RND(double) -> double", "random() * a", "random.random() * a"),
    Method(f"{_MATH}.BITAND(int, int) -> int", "bit_and(a, b)", "a & b"),
    Method(f"{_MATH}.BITOR(int, int) -> int", "bit_or(a, b)", "a | b"),
    Method(f"{_MATH}.BITXOR(int, int) -> int", "bit_xor(a, b)", "a ^ b"),
    Method(f"{_MATH}.BITNOT(int) -> int", "-a - 1"),
    Method(f"{_MATH}.FFIX(double, int) -> String", _FIXED.format("b")),
    Method(f"{_MATH}.FFLT(double) -> String", _FIXED.format(14)),
    Method(f"{_MATH}.INT(String) -> int", "int(a)", "java.parse_whole(a, 32)"),
    Method(f"{_MATH}.NUM(String) -> int", "1 if regex_fullmatch(a, '[0-9]+') else 0"),
    *(
        Method(
            f"{_MATH}.{signature}",
            tdsl,
            tdsl.replace("float(a", "java.parse_double(a").replace(
                "float(b", "java.parse_double(b"
            ),
        )
        for signature, tdsl in (
            ("REAL(String) -> double", "float(a)"),
            ("SADD(String, String) -> double", "float(a) + float(b)"),
            ("SMUL(String, String) -> double", "float(a) * float(b)"),
            (
                "SSUB(String, String) -> String",
                "format_float(float(a) - float(b), 'Double')",
            ),
            ("SCMP(String, String) -> int", "compare(float(a), float(b))"),
        )
    ),
    Method(f"{_UTILS}.isEmpty(String?) -> boolean", "not a"),
    Method(
        f"{_UTILS}.isNotEmpty(String?) -> boolean", "coalesce(a, '') != ''", "bool(a)"
    ),
    Method(f"{_UTILS}.isBlank(String?) -> boolean", "not strip_blanks(a or '')"),
    Method(f"{_UTILS}.isNotBlank(String?) -> boolean", "strip_blanks(a or '') != ''"),
    Method(f"{_UTILS}.defaultString(String?) -> String", "a or ''"),
    Method(f"{_UTILS}.defaultString(String?, String) -> String", "coalesce(a, b)"),
    Method(f"{_UTILS}.defaultIfEmpty(String?, String) -> String", "a or b"),
    Method(f"{_UTILS}.trimToEmpty(String?) -> String", "trim(a or '')"),
    Method(
        f"{_UTILS}.trimToNull(String?) -> String?",
        "null_if(trim(a), '')",
        "trim(a or '') or None",
    ),
    Method(f"{_UTILS}.equals(String?, String?) -> boolean", "a == b"),
    Method(
        f"{_UTILS}.capitalize(String~) -> String", "a.replace(a[:1], a[:1].upper(), 1)"
    ),
    Method(f"{_UTILS}.swapCase(String~) -> String", "a.swapcase()"),
    Method(f"{_UTILS}.reverse(String~) -> String", "a[::-1]"),
    Method(f"{_UTILS}.repeat(String~, int) -> String", "a * b"),
    Method(
        f"{_UTILS}.countMatches(String?, String?) -> int",
        "coalesce(a.count(b), 0) if b else 0",
        "a.count(b) if a and b else 0",
    ),
    *(
        Method(
            f"{_UTILS}.{name}(String~, int{more}) -> String", f"a.{method}(b{filler})"
        )
        for name, method in (("leftPad", "rjust"), ("rightPad", "ljust"))
        for more, filler in (("", ""), (", char", ", c"))
    ),
    Method(
        f"{_UTILS}.leftPad(String~, int, String) -> String",
        "((c or ' ') * (b - len(a)))[: b - len(a)] + a",
    ),
    Method(
        f"{_UTILS}.rightPad(String~, int, String) -> String",
        "a + ((c or ' ') * (b - len(a)))[: b - len(a)]",
    ),
]
