"""Random flows, expressions and dirty files, all from one seed."""

import csv
import io
import random

TYPES = {
    "int": ["int"],
    "dec": ["decimal(10, 2)", "decimal(4, 3)", "decimal(6, 0)", "decimal(2, 2)"],
    "float": ["float"],
    "str": ["str"],
    "bool": ["bool"],
    "date": ["date", 'date@format("dd/MM/yyyy")'],
    "time": ["datetime", 'datetime@format("dd/MM/yyyy HH:mm:ss")'],
}
CLEAN = {
    "int": ["0", "1", "2", "3", "7", "-1", "-7", "10", "42", "1000", "-123456"],
    "decimal(10, 2)": ["0.00", "1.25", "-1.25", "19.99", "2.5", "3", "99999999.99"],
    "decimal(4, 3)": ["0.075", "-0.005", "1.5", "0.000", "9.999", "1.25"],
    "decimal(6, 0)": ["0", "2", "-3", "999999", "7"],
    "decimal(2, 2)": ["0.5", "0.99", "-0.05", "0"],
    "float": ["0.0", "0.1", "-2.5", "3", "1e-7", "2.675", "1e16", "-0.0", "10.0"],
    "str": ["a", "A", "b", "ab", "a b", "12", "-3", " x ", "a,b", "2024-01-31", "1.50"],
    "bool": ["true", "false", "YES", "0", "1"],
    "date": ["2024-01-31", "2024-02-29", "1999-12-31", "1 Feb 2024", "0001-01-01"],
    'date@format("dd/MM/yyyy")': ["31/01/2024", "29/02/2024", "01/01/0999"],
    "datetime": ["2024-01-31 23:59:59", "2024-01-31T00:00:00.25", "1960-02-29"],
    'datetime@format("dd/MM/yyyy HH:mm:ss")': [
        "31/01/2024 23:59:59",
        "01/01/0999 00:00:00",
    ],
}
# fmt: off
DIRTY = [
    "", " ", " 7 ", "+5", "007", "-0", "-0.00", "1_000", "1,5", "1.", ".5", "1e2", "NaN",
    "inf", "٣", "9223372036854775807", "-9223372036854775808", "9223372036854775808",
    "9007199254740993", "1.005", "1e400", "1e308", "30/02/2024", "1/2/2024", "24-01-31",
    "2024-01-31 24:00:00", "2024-01-31 23:59:60", "31/01/2024 23:59:60", "0000-01-01",
    "2024-01-31T10:00:00Z", "31/01/24 10:00:00", "Straße", "İı", "ǅΣ", "\x1c a\xa0",
    'say "hi"', "up\ndown", "a\r\nb", "a\rb", "\ufeffx", "😀", "#", "null", "a;b", "\t",
]
# fmt: on
LITERALS = {
    "int": ["0", "1", "2", "-3", "10", "4611686018427387904", "context.n"],
    "dec": ["0.0", "1.5", "-0.25", "0.075", "100.00", "context.d"],
    "float": ["1e0", "3e-1", "1e300", "0e0"],
    "str": ['""', '"a"', '" "', '"é"', '","', "'\"'", '"$1"', '"\\\\"', "context.s"],
    "bool": ["True", "False"],
    "date": ["date(2024, 1, 31)"],
    "time": ["datetime(2024, 1, 31, 12, 0, 0)"],
}
FORMS = {
    "int": [
        *(f"(<int> {it} <int>)" for it in ("+", "-", "*", "//", "%")),
        *("(-<int>)", "abs(<int>)", "len(<str>)", "int(<str>)", "int(<dec>)"),
        *("int(<float>)", "int(<bool>)", "round(<dec>)", "round(<float>)"),
        *("round(<int>, -1)", "<date>.year", "<time>.minute", "<date>.weekday()"),
        *("days_between(<date>, <date>)", "<str>.find(<str>)", "(<int> ** 2)"),
        "len(<str>.split())",
    ],
    "dec": [
        *(f"(<dec> {it} <dec>)" for it in ("+", "-", "*", "/", "//", "%")),
        *(f"(<int> {it} <dec>)" for it in "+*/"),
        *(f"(<dec> {it} <int>)" for it in "-*/"),
        *("(-<dec>)", "abs(<dec>)", "round(<dec>, 1)", "round(<dec>, 4)"),
        *("decimal(<int>)", "decimal(<float>, 12, 2)", "decimal(<str>, 6, 2)"),
        *("decimal(<dec>, 3, 1)", "coalesce(<dec>, <int>)", "(<dec> ** 2)"),
    ],
    "float": [
        *(f"(<float> {it} <float>)" for it in ("+", "-", "*", "/", "//", "%")),
        *("(<int> / <int>)", "(<int> / 10)", "(<float> * <dec>)", "(<int> + <float>)"),
        *("float(<str>)", "float(<dec>)", "round(<float>, 2)", "(-<float>)"),
    ],
    "str": [
        *(f"<str>.{it}()" for it in ("upper", "lower", "strip", "lstrip", "title")),
        *(f"str(<{it}>)" for it in ("int", "dec", "float", "bool", "date", "time")),
        *(f"<str>[{it}]" for it in ("1:", ":2", "-2:", "1:-1", "-3:1", "0", "::-1")),
        *("(<str> + <str>)", "<str>.replace(<str>, <str>)", "<str>.strip(<str>)"),
        *("<str>.removeprefix(<str>)", "<str>.removesuffix(<str>)", "<str>.zfill(4)"),
        *('<str>.split(",")[1]', 'format_date(<date>, "d MMM yy")', "<str>[<int>:]"),
        *('format_date(<date>, "yyyyMMdd HH")', 'format_date(<time>, "dd% ss.SSS")'),
        *('f"{<!int>}-{<!str>}"', 'f"{<!dec>:.1f}|{<!float>}|{<!bool>}"'),
    ],
    "bool": [
        *(f"(<{kind}> {it} <{kind}>)" for kind in TYPES for it in ("==", "<")),
        *("(<int> >= <dec>)", "(<dec> != <int>)", "(<float> > <dec>)"),
        *("(<date> <= <time>)", "(<int> < <int> <= <int>)", "(<str> in <str>)"),
        *(
            "(<bool> and <bool>)",
            "(<bool> or <bool>)",
            "(not <bool>)",
            "(not <str>)",
            "(<dec> and <bool>)",
        ),
        *(f"(<{kind}> is None)" for kind in ("int", "str", "dec")),
        *(
            "(<int> in [1, 2, None])",
            '(<str> not in ["a", "b"])',
            "(<dec> in [3, 2.5])",
        ),
        *("<str>.startswith(<str>)", "<str>.endswith(<str>)", "<str>.isdigit()"),
    ],
    "date": [
        'parse_date(<str>, "yyyy-MM-dd")',
        "add_days(<date>, <int>)",
        "add_months(<date>, 1)",
        "<time>.date()",
    ],
    "time": ["parse_datetime(<str>)", "coalesce(<time>, <date>)"],
}
ANY_FORMS = [
    "(<> if <bool> else <>)",
    "(<> if <bool> else None)",
    "coalesce(<>, <>)",
    "(<> or <>)",
]
# Their values depend on the order of the calls.
ORDERED_FORMS = {
    "int": ['sequence("a")', 'sequence("b", 5, -2)', "tally.count()"],
    "str": ["tally.chained(<str>)", "tally.running(<dec>)"],
    "bool": ["(tally.count() % 3 > 0)"],
}
ROUTINES = b"""
from decimal import Decimal

state = {"calls": 0, "text": "", "total": 0}

def count() -> int:
    state["calls"] += 1
    return state["calls"]

def chained(text: str | None) -> str | None:
    if count() % 11 == 0:
        raise LookupError(text)
    state["text"], last = text, state["text"]
    return last

def running(amount: Decimal) -> str:
    state["total"] += amount
    return f"{amount} {state['total'] % 1000}"
"""
WRITING = [
    *(', separator=";"', ', separator="."', ', quoting="all"', ', encoding="utf-16"'),
    *(', separator="||", skip_empty=True', ', quoting="none", escape="\\\\"'),
    *(', decimal_mark=",", thousands="."', ', quoting="data", split_every=7'),
]
NAMES = ["id", "class", "date", "línea", "`a b`", "`c.x`", "run", "x", "key", "rows"]


class RandomJob:
    """`source` is a job that reads `files` and writes into `context.out`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files, self.lines, self.count = {"tally.py": ROUTINES}, [], 0
        self.ordered = self.random.choice([0, 1, 1, 1, 2, 6])  # Places still to fill.
        self.is_large = self.chance(0.25)  # And plain enough for forks to share.
        self.ordered *= not self.is_large
        self.ports = []
        self.reader()
        for _ in range(self.random.randint(1, 4)):
            steps = [self.tmap] * 5 + [
                self.filter,
                self.sort,
                self.uniq,
                self.aggregate,
                self.aggregate,
                self.script,
                self.normalize,
                self.parquet,
            ]
            self.random.choice(steps[: 7 if self.is_large else None])(
                *self.random.choice(self.ports)
            )
        body = "\n    ".join(self.lines)
        context = "out: str, n: int? = 3, d: decimal(5, 1) = 2.5, s: str? = None"
        self.source = f'import "tally.py"\njob Random {{\n    context {{ {context} }}\n    {body}\n}}\n'

    def chance(self, probability):
        return self.random.random() < probability

    def is_ordered(self, probability):
        found = self.ordered > 0 and self.chance(probability)
        self.ordered -= found
        return found

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def port(self, port, columns, written=0.8):
        self.ports.append((port, columns))
        if self.chance(written):
            self.write(port)

    def write(self, port):
        if self.is_ordered(0.05):
            self.lines.append(f"{port} -> tLogRow()")
        options = (
            self.random.choice(WRITING)
            if self.chance(0.1 if self.is_large else 0.6)
            else ""
        )
        file = f'f"{{context.out}}/{self.name("out")}.csv"'
        self.lines.append(f"{port} -> tFileOutputDelimited(file={file}{options})")

    def reader(self):
        pick = self.random.choice
        names = self.random.sample(NAMES, self.random.randint(1, 7))
        kinds = {name: pick(["int", "dec", "str", *TYPES]) for name in names}
        types = {name: pick(TYPES[kind]) for name, kind in kinds.items()}
        optional = {name: self.chance(0.5) for name in names}
        separator, name = pick(",,;\t"), self.name("read")
        rejects = self.chance(0.9)
        dirt = pick([0, 0.02, 0.15]) if rejects else pick([0, 0, 0.002])
        text, self.variety = io.StringIO(), pick([9, 99])  # The first ints are dense.
        quoting = pick([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
        ending = pick(["\n", "\n", "\r\n"])
        writer = csv.writer(
            text, delimiter=separator, quoting=quoting, lineterminator=ending
        )
        writer.writerow(it.strip("`") for it in names)
        for _ in range(200 if self.is_large else pick([0, 1, 30, 30, 60, 200])):
            row = [self.field(types[it], optional[it], dirt) for it in names]
            if self.chance(dirt):
                text.write(
                    pick(["", separator, " ", 'a"b', '"a"b', "x" + separator * 9])
                )
                text.write(ending)
            writer.writerow(row)
        encoding = pick(["utf-8"] * 5 + ["cp1252", "utf-16"])
        self.files[f"{name}.csv"] = text.getvalue().encode(encoding, "replace")
        schema = ", ".join(
            f"{it}: {kind}{'?' * optional[it]} {at}{pattern}"
            for it in names
            for kind, at, pattern in [types[it].partition("@")]
        )
        options = pick(
            [
                "",
                "",
                "",
                ", trim=True",
                ", ragged=True",
                ', thousands="_"',
                ', decimal_mark=",", thousands="."',
            ]
        )
        options += f', encoding="{encoding}"'
        self.lines.append(
            f'{name} = tFileInputDelimited(file="{name}.csv", schema={{{schema}}}{options})'
        )
        if not self.ports and self.chance(0.15):  # Small files then go row by row.
            self.lines.append(f"tLoop(start=1, stop=2).iterate -> {name}")
        if rejects:
            self.write(f"{name}.reject")
        self.port(name, kinds, 0.3)
        return name, kinds

    def field(self, kind, optional, dirt):
        if self.chance(dirt):
            return self.random.choice(DIRTY)
        if optional and self.chance(0.2):
            return ""
        return self.random.choice(CLEAN[kind][: self.variety])

    def expression(self, kind, names, depth):
        """`names` gives the kind of each column and let in scope."""
        fitting = [name for name, its in names.items() if its == kind]
        if depth <= 0 or self.chance(0.15):
            usable = fitting if fitting and self.chance(0.85) else LITERALS[kind]
            return self.random.choice(usable)
        form = self.random.choice(FORMS[kind] if self.chance(0.75) else ANY_FORMS)
        if kind in ORDERED_FORMS and self.is_ordered(0.3):
            form = self.random.choice(ORDERED_FORMS[kind])
        for wanted in ("", *TYPES):
            while f"<{wanted}>" in form:
                part = self.expression(wanted or kind, names, depth - 1)
                form = form.replace(f"<{wanted}>", f"({part})", 1)
            inside = [name for name, its in names.items() if its == wanted]
            form = form.replace(f"<!{wanted}>", self.random.choice(inside or ["1.5"]))
        return form

    def keys(self, columns, most=2):
        names = {f"row.{name}": kind for name, kind in columns.items()}
        keys = self.random.sample(
            list(names), min(len(names), self.random.randint(1, most))
        )
        kind = names[keys[0]]
        if self.chance(0.2):
            keys[0] = f"coalesce({keys[0]}, {self.expression(kind, names, 0)})"
        return keys

    def filter(self, source, columns):
        names = {f"row.{name}": kind for name, kind in columns.items()}
        name, where = self.name("keep"), self.expression("bool", names, 2)
        self.lines.append(f"{source} -> {name} = tFilterRow(where={where})")
        self.port(name, columns)
        self.port(f"{name}.reject", columns, 0.5)

    def script(self, source, columns):
        name, column = self.name("code"), self.random.choice(list(columns)).strip("`")
        keeps = f"globalMap['{name}'] = row['{column}']"
        code = self.random.choice(
            [
                f"out['{column}'] = row['{column}']",
                f"out['{column}'] = globalMap.get('{name}', row['{column}']); {keeps}",
                "print(tally.count(), len(vars(row)))",
            ]
        )
        self.lines.append(f'{source} -> {name} = tPythonRow(code="{code}")')
        self.port(name, columns, 1)

    def parquet(self, *_):
        """Another subjob reads it back, with types that may not hold its values."""
        (source, kinds), name = self.ports[0], self.name("stored")
        file = f'file=f"{{context.out}}/{name}.parquet"'
        schema = ", ".join(
            f"{column}: {self.random.choice(TYPES[kind]).split('@')[0]}{'?' * self.chance(0.7)}"
            for column, its in kinds.items()
            for kind in [its if self.chance(0.8) else self.random.choice(list(TYPES))]
        )
        self.lines += [
            f"{source} -> tFileOutputParquet({file})",
            f"{name} = tFileInputParquet({file}, schema={{{schema}}})",
        ]
        self.write(name)
        self.write(f"{name}.reject")

    def normalize(self, source, columns):
        for column in [it for it, kind in columns.items() if kind == "str"][:1]:
            name = self.name("pieces")
            self.lines.append(f"{source} -> {name} = tNormalize(column=row.{column})")
            self.port(name, columns, 1)

    def sort(self, source, columns):
        keys = [
            f"desc({it})" if self.chance(0.5) else it for it in self.keys(columns, 3)
        ]
        name = self.name("sort")
        self.lines.append(f"{source} -> {name} = tSortRow(by=[{', '.join(keys)}])")
        self.port(name, columns, 1)

    def uniq(self, source, columns):
        name = self.name("uniq")
        self.lines.append(
            f"{source} -> {name} = tUniqRow(by=[{', '.join(self.keys(columns))}])"
        )
        self.port(name, columns)
        self.port(f"{name}.duplicates", columns, 0.5)

    def aggregate(self, source, columns):
        keys = self.random.sample(
            list(columns), min(len(columns), self.random.randint(0, 2))
        )
        made, values = {key: columns[key] for key in keys}, []
        in_parts = self.chance(0.6)  # Whether the figures of blocks can be merged.
        for column, kind in columns.items():
            results = dict.fromkeys(("min", "max", "first", "last"), kind)
            results |= {"count": "int"} | (
                {} if in_parts else {"count_distinct": "int"}
            )
            if kind in ("int", "dec"):  # Float sums may differ in their last digits.
                results |= {"sum": kind, "avg": "float" if kind == "int" else kind}
            if kind == "str" and not in_parts:
                results["join"] = kind
            for function in self.random.sample(list(results), 2):
                made[figure := self.name(function)] = results[function]
                values.append(f"{figure} = {function}(row.{column})")
        name, by = self.name("group"), ", ".join(f"row.{key}" for key in keys)
        options = f"by=[{by}], values={{n = count(), {', '.join(values)}}}"
        self.lines.append(f"{source} -> {name} = tAggregateRow({options})")
        self.port(name, made, 1)

    def join(self, names, entries):
        source, columns = (
            self.reader() if self.chance(0.6) else self.random.choice(self.ports)
        )
        alias = self.name("c")
        tests = [
            f"{alias}.{column} == {ours}"
            for column, kind in columns.items()
            for ours, its in names.items()
            if kind == its or {kind, its} == {"int", "dec"}
        ]
        if not tests:
            return False
        condition = self.random.sample(
            tests, min(len(tests), self.random.choice([1, 1, 2]))
        )
        found = {f"{alias}.{column}": kind for column, kind in columns.items()}
        if self.chance(0.2):
            condition.append(f"({self.expression('bool', found, 1)})")
        if self.chance(0.15):
            condition.append(self.random.choice(tests).replace("==", "<="))
        side = self.random.choice(["inner", "left"])
        match = self.random.choice(["@first", "@last", "@first", "@last", "@all", ""])
        entries.append(
            f"{side} join {source} as {alias} on {' and '.join(condition)} {match}"
        )
        names |= found
        return side == "inner"

    def tmap(self, source, columns):
        names = {f"row.{name}": kind for name, kind in columns.items()}
        name, entries, has_inner = self.name("map"), [], False
        for _ in range(self.random.randint(0, 3)):
            if self.chance(0.5) and sum("@all" in entry for entry in entries) < 1:
                has_inner |= self.join(names, entries)
            else:
                kind = self.random.choice(list(TYPES))
                value = self.expression(kind, names, 2)
                names[let := self.name("v")] = kind
                entries.append(f"let {let} = {value}")
        modes = [f"where {self.expression('bool', names, 2)}" for _ in range(2)]
        modes = self.random.sample(["", *modes], self.random.randint(1, 2))
        modes += ["otherwise"] * self.chance(0.4) + ["unmatched"] * has_inner
        for mode in modes:
            made, values = {}, []
            for column in self.random.sample(NAMES, self.random.randint(1, 5)):
                made[column] = kind = self.random.choice(list(TYPES))
                declared = f": {TYPES[kind][0]}{'?' * self.chance(0.7)}" * self.chance(
                    0.2
                )
                value = self.expression(kind, names, self.random.choice([0, 1, 2, 3]))
                values.append(f"{column}{declared} = {value}")
            entries.append(
                f"output {(port := self.name('port'))} {mode} {{ {', '.join(values)} }}"
            )
            self.port(f"{name}.{port}", made, 0.9)
        if self.chance(0.85):
            self.write(f"{name}.reject")
        block = "".join(f"\n        {entry}" for entry in entries)
        self.lines.append(f"{source} -> {name} = tMap {{{block}\n    }}")
