"""Runs Java expressions on rows: in Java, as our expressions, and as Python."""

import json
import os
import subprocess
from datetime import datetime
from decimal import Decimal
from struct import pack, unpack
from types import SimpleNamespace

from tjc.importer.java import translate
from tjc.importer.java.parsing import parse_expression
from tjc.importer.java.spelling import python_text
from tjc.importer.java.support import python_imports, support_file
from tjc.importer.java.translator import Translator
from tjc.importer.values import Value
from tjc.syntax import nodes
from tjc.syntax.printer import format_expression

FAILS = "<fails>"
ZONE = {"TZ": "UTC"}
# By Java's type: the columns of `row`, our type, and how each language reads a text.
KINDS = {
    "String": ("s t", "str?", "{}", str),
    "char": ("c", "str", "{}.charAt(0)", str),
    "int": ("i j", "int", "Integer.parseInt({})", int),
    "Integer": ("n", "int?", "Integer.valueOf({})", int),
    "long": ("l", "int", "Long.parseLong({})", int),
    "double": ("d e", "float", "Double.parseDouble({})", float),
    "Float": (
        "f",
        'float? @format("Float")',
        "Float.valueOf({})",
        lambda it: unpack("f", pack("f", float(it)))[0],
    ),
    "boolean": ("b", "bool", "Boolean.parseBoolean({})", "true".__eq__),
    "BigDecimal": ("x y", "decimal?", "new BigDecimal({})", Decimal),
    "Date": (
        "p q",
        "datetime?",
        'Date.from(java.time.Instant.parse({} + "Z"))',
        datetime.fromisoformat,
    ),
}
TYPES = {name: kind for kind, about in KINDS.items() for name in about[0].split()}
_CHUNK = 12


class Around:
    """`row` has the columns above, and `context.password` is a secret."""

    def __init__(self):
        self.notes = set()
        self.differs = self.notes.add

    def name(self, name):
        return Value(nodes.name(name), "String") if name == "jobName" else None

    def member(self, owner, name):
        if owner == "context":
            return Value(nodes.member(owner, name), "String", secret=name == "password")
        if owner == "row":
            return Value(nodes.member(owner, name), TYPES[name], TYPES[name][0] < "a")
        return None

    def global_value(self, key, cast):
        node = nodes.index(nodes.name("globalMap"), key)
        return Value(node, cast or "Object", optional=True, is_object=True)

    def routines(self, owner, name):
        return []


def as_tdsl(java, wanted=None):
    return format_expression(translate(java, Around(), wanted).node)


def as_python(java):
    translator = Translator(Around(), python=True)
    translator.is_in_job = True
    return python_text(translator.value(parse_expression(java)).node)


def in_java(folder, expressions, rows, *options):
    """For each expression, its text on each row."""
    fields = "".join(f"{kind} {name};" for name, kind in TYPES.items())
    made = ""
    for row in rows:
        made += "row = new Row(); rows.add(row);"
        for name, text in row.items():
            read = KINDS[TYPES[name]][2].format(json.dumps(text))
            made += f"row.{name} = {'null' if text is None else read};\n"
    cases = "".join(
        f'case {at}: return "" + ({it});\n' for at, it in enumerate(expressions)
    )
    (folder / "Cases.java").write_text(
        f"""
        import java.math.*; import java.text.*; import java.util.*;
        import java.util.regex.*; import routines.*;
        public class Cases {{
            static class Row {{ {fields} }}
            static String value(int at, Row row) throws Exception {{
                switch (at) {{ {cases} }} return null;
            }}
            public static void main(String[] none) {{
                List<Row> rows = new ArrayList<>(); Row row; {made}
                StringBuilder out = new StringBuilder();
                for (int at = 0; at < {len(expressions)}; at++) for (Row it : rows) {{
                    String text;
                    try {{ text = value(at, it); }} catch (Exception e) {{ text = "{FAILS}"; }}
                    for (char c : text.toCharArray()) out.append((int) c).append(' ');
                    out.append('\\n');
                }}
                System.out.print(out);
            }}
        }}""".replace("import routines.*;", "import routines.*;" * bool(options)),
        "utf-8",
    )
    settings = "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"
    done = subprocess.run(
        ["java", "-XX:TieredStopAtLevel=1", *settings, *options, "Cases.java"],
        cwd=folder,
        env=os.environ | ZONE,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    texts = ("".join(map(chr, map(int, it.split()))) for it in done.stdout.splitlines())
    return [[next(texts) for _ in rows] for _ in expressions]


def in_python(expressions, rows):
    support = {}
    exec(support_file(), support)  # noqa: S102
    names = {"java": SimpleNamespace(**support)}

    def text(code, row):
        values = {k: v if v is None else KINDS[TYPES[k]][3](v) for k, v in row.items()}
        try:
            return eval(code, names | {"row": SimpleNamespace(**values)})
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            return FAILS

    found = []
    for java in expressions:
        python = as_python(f'"" + ({java})')
        exec("\n".join(python_imports(python)), names)  # noqa: S102
        code = compile(python, java, "eval")
        found.append([text(code, row) for row in rows])
    return found


def in_tdsl(project, expressions, rows):
    """One tMap computes a few expressions, and a row says which."""
    schema = ", ".join(f"{name}: {KINDS[kind][1]}" for name, kind in TYPES.items())
    body = ""
    for start in range(0, len(expressions), _CHUNK):
        chunk = dict(enumerate(expressions[start : start + _CHUNK], start))
        cases = [
            {"case": at, "number": number, **row}
            for at in chunk
            for number, row in enumerate(rows)
        ]
        project.write(f"in{start}.json", json.dumps(cases))
        texts = (as_tdsl(f'"" + ({it})') for it in chunk.values())
        choice = "".join(
            f"({it}) if row.case == {at} else " for at, it in zip(chunk, texts)
        )
        body += f"""
            map{start} = tMap {{ output {{ row.case, row.number, text = {choice} "" }} }}
            tFileInputJSON(file="in{start}.json", schema=Case) -> map{start}
            map{start} -> tFileOutputJSON(file="out{start}.json")
            map{start}.reject -> tFileOutputDelimited(file="bad{start}.csv")
        """
    project.compile(
        f"schema Case {{ case: int, number: int, {schema} }}\njob Test {{ {body} }}"
    )
    done = project.run("Test", env=ZONE)
    assert done.returncode == 0, done.stderr
    found = [[FAILS] * len(rows) for _ in expressions]
    for file in project.folder.glob("out*.json"):
        for it in json.loads(file.read_text("utf-8")):
            found[it["case"]][it["number"]] = it["text"]
    return found


def assert_same(expressions, rows, expected, found):
    """Where Java has no finite value, we may fail, and where it fails we may go on."""
    wrong = {
        java: ({k: v for k, v in row.items() if f"row.{k}" in java}, wanted, got)
        for java, *results in zip(expressions, expected, found)
        for row, wanted, got in zip(rows, *results)
        if wanted not in (got, FAILS)
        and not (got == FAILS and ("NaN" in wanted or "Infinity" in wanted))
    }
    assert not wrong, "\n".join(f"{it} for {java}" for java, it in wrong.items())
