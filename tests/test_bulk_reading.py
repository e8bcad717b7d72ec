"""The quick ways to split and parse a block give what the exact ways give."""

import csv
import io
import random
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from tjc.templates.runtime.column_parser import ColumnParser
from tjc.templates.runtime.date_patterns import (
    JavaDatePattern,
    PatternedDatetimeType,
    PatternedDateType,
)
from tjc.templates.runtime.dates import DatetimeType, DateType
from tjc.templates.runtime.decimals import (
    DecimalType,
    DecimalUnitsType,
    ScaledDecimalType,
    float_to_decimal,
    round_float,
    round_half_up,
)
from tjc.templates.runtime.delimited_file import DelimitedFile
from tjc.templates.runtime.failure import BadValue
from tjc.templates.runtime.numbers import FloatType, IntType, NumberMarks

PATTERNS = [
    "M/d/yyyy H:mm",
    "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'",
    "dd.MM.yyyy HH:mm",
    "d/M/yy",
]
KINDS = [
    IntType(),
    IntType(optional=True),
    FloatType(optional=True),
    DecimalType(),
    ScaledDecimalType(5, 2, optional=True),
    DecimalUnitsType(5, 2, optional=True),
    DatetimeType(),
    DateType(optional=True),
    PatternedDateType("d-M-yyyy", optional=True),
    PatternedDatetimeType(JavaDatePattern("java:yyyyMMdd HH:mm:ss,SSS")),
    *map(PatternedDatetimeType, PATTERNS),
]


def plain_text(chance, kind):
    if kind.optional and chance.random() < 0.2:
        return ""
    if not kind.numeric:
        since = timedelta(milliseconds=chance.randrange(10**12))
        moment = datetime(1999, 1, 1) + since
        if type(kind) is DatetimeType and chance.random() < 0.9:
            moment = moment.replace(microsecond=0)
        return kind.text(moment.date() if type(kind) is DateType else moment)
    number = chance.choice([chance.randint(-2, 2), chance.randint(-99999, 99999)])
    if kind.name == "float" and chance.random() < 0.9:
        return repr(number / 10 ** chance.randint(0, 5))
    if kind.name == "float":
        return repr(number * 10.0 ** chance.randint(-9, 20))
    return str(number) if kind.name == "int" else f"{number / 100:.2f}"


def spoiled(chance, text):
    at = chance.choice([0, len(text), chance.randint(0, len(text))])
    odd = chance.choice([*"009 \n+-.eE_\u0663", "", "e999", "e0001", "9" * 18, "24"])
    return text[:at] + odd + text[at + chance.randint(0, 1) :]


def one_by_one(kind, as_text, text):
    try:
        value = kind.read(text)
    except BadValue as error:
        return str(error)
    return repr(("" if value is None else kind.text(value)) if as_text else value)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("at", range(len(KINDS)))
def test_a_column_parses_as_its_texts_do(at, as_text):
    chance, kind = random.Random(at), KINDS[at]
    as_text &= type(kind) is not DecimalUnitsType  # Such a column is never copied.
    parser = ColumnParser(kind, as_text, None, 30)
    common = [plain_text(chance, kind) for _ in range(4)]
    for _ in range(150):
        fresh, oddness = chance.choice([0, 0.1, 1]), chance.choice([0, 0.05, 0.3])
        texts = []
        for _ in range(chance.randint(0, 20)):
            is_fresh = chance.random() < fresh
            text = plain_text(chance, kind) if is_fresh else chance.choice(common)
            texts.append(spoiled(chance, text) if chance.random() < oddness else text)
        values, faults = parser.parse_column(texts)
        found = [faults.get(at) or repr(it) for at, it in enumerate(values)]
        assert found == [one_by_one(kind, as_text, it) for it in texts], texts


@pytest.mark.parametrize("marks", [(",", ""), (",", "."), (".", ","), (",", " ")])
@pytest.mark.parametrize("as_text", [False, True])
def test_numbers_with_marks_parse_in_bulk_as_alone(marks, as_text):
    chance, respell = random.Random(0), NumberMarks(*marks)
    spelling = {ord("."): marks[0], ord(","): marks[1].replace(" ", "\u202f")}

    def alone(kind, text):
        try:
            return one_by_one(kind, as_text, respell(text))
        except BadValue as error:
            return str(error)

    for kind in IntType(optional=True), FloatType(), ScaledDecimalType(9, 2):
        parser, places = ColumnParser(kind, as_text, respell, 0), 2 * (
            kind.name != "int"
        )
        for _ in range(600):
            numbers = (chance.uniform(-9, 9) * 10 ** chance.randrange(7) for _ in "abc")
            texts = [f"{it:,.{places}f}".translate(spelling) for it in numbers]
            texts[1] = chance.choice(
                [spoiled(chance, texts[1]), f"0{texts[1][1:]}", ""]
            )
            values, faults = parser.parse_column(texts)
            found = [faults.get(at) or repr(it) for at, it in enumerate(values)]
            assert found == [alone(kind, it) for it in texts], texts


def test_a_float_passes_as_text_only_if_it_would_be_written_so():
    chance, passed = random.Random(0), 0
    for _ in range(30_000):
        whole, part = (
            "".join(chance.choices("0001759", k=chance.choice([0, 1, 1, 2, 5, 8, 9])))
            for _ in range(2)
        )
        text = f"{chance.choice(['', '', '-', '+'])}{whole}.{part}"
        if FloatType().are_written(["1.5", text]):
            assert repr(float(text)) == text
            passed += 1
    assert passed > 3000


def test_floats_round_as_their_decimals_do():
    chance = random.Random(0)
    for _ in range(30_000):
        digits, size = chance.randint(-1, 11), 10 ** chance.randint(0, 12)
        half = (chance.randint(-size, size) * 10 + 5) / 10 ** (digits + 1)
        value = half + chance.choice([0, 1e-16, 1e-9, 1e-4, 0.3]) * chance.uniform(
            -1, 1
        )
        exact = float(round_half_up(float_to_decimal(value), digits))
        assert repr(round_float(value, digits)) == repr(exact), (value, digits)


def test_rows_of_several_lines_split_at_once_as_one_by_one():
    chance, file, splits = random.Random(0), object.__new__(DelimitedFile), 0
    vars(file).update(separator=",", width=2, positions=[1, 0], drop_empty="rows")
    file.trim = file.padded = file.ragged = False
    file.lines = lambda: iter(())
    fields = ["a"] * 9 + ['"b\nc"', '"\r\n\n"', '"d,""e"', "", '"', "f,g", "\n", " "]
    for _ in range(3000):
        rows = (",".join(chance.choices(fields, k=2)) for _ in range(3))
        text = "".join(it + chance.choice(["\n", "\r\n", "\r"]) for it in rows)
        file.lines_read = 7
        if block := file.split_multiline(text):
            lines_read, file.lines_read = file.lines_read, 7
            assert (file.split_exactly(text), file.lines_read) == (block, lines_read)
            splits += 1
    assert splits > 500


def test_quoted_fields_split_as_csv_splits_them():
    chance, file, splits = random.Random(0), SimpleNamespace(separator=","), 0
    file.by_column = lambda *it: DelimitedFile.by_column(file, *it)
    for _ in range(5000):
        file.width, signs = chance.randint(1, 3), []
        for _ in range(chance.randint(1, 3)):
            fields = ("".join(chance.choices('aa,,\n"', k=k % 3)) for k in range(9))
            taken = chance.sample(list(fields), file.width)
            signs += '"' + '","'.join(taken) + '"' + chance.choice(["\n", "\r\n"])
        if chance.random() < 0.5:
            signs.insert(chance.randrange(len(signs)), signs.pop(chance.randrange(3)))
        text = "".join(signs)
        if columns := DelimitedFile.split_all_quoted(file, text):
            records = csv.reader(io.StringIO(text, newline=""), strict=True)
            assert list(records) == list(map(list, zip(*columns))), text
            assert records.line_num == len(columns[0]), text
            splits += 1
    assert splits > 500
