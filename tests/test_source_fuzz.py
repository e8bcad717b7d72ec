"""No source text ends in a traceback: valid jobs are mutated, a token at a time.

For a longer hunt, set FUZZ_ROUNDS, and FUZZ_SEED for other mutations.
"""

import os
import random
import re
from pathlib import Path

import pytest

import tjc
from conftest import IS_QUICK
from tjc.components import COMPONENTS

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "15" if IS_QUICK else "50"))
SEED = os.environ.get("FUZZ_SEED", "0")
TOKEN = re.compile(r'f?"[^"{\n]*"|`[^`\n]*`|\d+\.\d+|\w+|->|[=!<>]=|\s+|.')
ROUTINES = "def phone(text: str | None, width: int = 3) -> str:\n    return 'x'\n"
STRANGERS = [
    *("None", "True", "0", "-1", "1e308", "9" * 40, "0.000", '""', '"\\0"', "[]", "{}"),
    *("()", "`a b`", "class", "self", "object", "bytes", "secret", "?", "*", "\\", "$"),
    *('"""', '"', "`", "#", "[None]", "[[1]]", "{a = 1}", "now()", 'globalMap["k"]'),
]
# Swaps within one of these often leave a valid job, and so reach the code generator.
FAMILIES = [
    ["int", "float", "decimal", "str", "date", "datetime", "bool", "object", "bytes"],
    ["+", "-", "*", "/", "%", "==", "!=", "<", ">=", "in"],
    ["count", "sum", "avg", "min", "max", "first", "last", "all", "count_distinct"],
    ["on_subjob_ok", "on_component_ok", "on_subjob_error", "on_component_error"],
    ["and", "or"],
    ["True", "False", "None"],
    ["inner", "left"],
]
OWN_NAMES = [
    *("id", "price", "total", "n", "k", "x", "at", "key", "top", "least", "orders"),
    *("enrich", "big", "rows", "kept", "files", "each", "call", "Child", "Dev"),
]
AWKWARD_NAMES = [
    *("class", "self", "main", "context_", "str", "int", "len", "_", "__x", "pl", "os"),
    *("línea", "ﬁ", "x²", "`a b`", "`a\\`", "`{a}`", "`1`", "`^a$`", "`*`", "Decimal"),
]
SOURCES = {
    "mapping": """
import "tidy.py"
schema Order { id: int @key, day: date @format("dd/MM/yyyy"), price: decimal(10, 2), `Gift note`: str? }
job Orders(version="1") {
    context { least: decimal = 1.5, folder: str = "data" }
    orders = tFileInputDelimited(file=f"{context.folder}/a.csv", schema=Order, skip=1)
    names = tFixedFlowInput(rows=[{id = 1, name = "a"}, {id = 2, name = None}])
    enrich = tMap {
        inner join names as n on n.id == row.id and n.name != "x" @first
        left join orders.reject as r on r.id == str(row.id) @all
        let total: decimal(12, 2) = round(row.price * 2 / 3, 2)
        output big where total >= context.least or row.id in [1, 2] {
            row.id, n.name, total, phone = tidy.phone(row.`Gift note`)[1:3]
            year = row.day.year if n.name is not None else -1
        }
        output small otherwise { row.*, text = f"{total:.1f} {r.errorLine}" }
        output lost unmatched { row.*, n.name }
    }
    orders -> enrich
    enrich.big -> tSortRow(by=[desc(row.total)]) -> tFileOutputDelimited(file="b.csv")
    enrich.small -> tLogRow(mode="table")
    enrich.lost -> tBufferOutput()
    enrich.reject -> tDie(message=row.errorMessage, code=3)
}
""",
    "relational": """
job Totals {
    rows = tFileInputDelimited(file="a.csv", schema={k: str, n: int?, x: float, at: datetime, ok: bool})
    rows -> kept = tFilterRow(where=not row.ok and 0 < row.n // 2 <= row.x ** 2)
        -> once = tUniqRow(by=[row.k.lower(), row.at])
        -> tAggregateRow(by=[row.k], values={n = count(), mean = avg(row.n), all = join(row.k, ","), top = max(row.at)})
        -> tFileOutputDelimited(file="b.csv", append=True, separator=";")
    kept.reject -> tMap { output { v = coalesce(row.n, 0) % 3, d = add_days(row.at.date(), 1) } } -> tBufferOutput()
    once.duplicates -> tAggregateRow(by={y = row.at.year}, values={s = sum(row.x)}) -> tLogRow()
    rows.on_subjob_ok -> tBufferInput() -> tPythonRow(code="out.v = row.v", schema={v: int}) -> tLogRow()
}
""",
    "supervision": """
job Child { tAssert(condition=1 < 2, description="d", die_on_error=False) }
job Watch(resumable=True, parallel=True) {
    k = tChronometerStart()
    k.on_subjob_ok -> files = tWaitForFile(directory=".", masks=["*.csv"], max_rounds=2)
    files.iterate -> tIterateToFlow(values={x = files.FILENAME}) -> tFlowMeter(label="a") -> tLogRow()
    files.on_subjob_ok -> tChronometerStop(since=k, print=False)
    each = tInfiniteLoop(seconds=0.1)
    each.iterate -> call = tSystem(command=["echo", "a"], retries=2, retry_wait=0.5, stats=True)
    call.run_if(call.EXIT_VALUE != 0 and each.CURRENT_ITERATION > 1) -> tDie()
    tLoop(stop=3).iterate(parallel=2) -> tRunJob(job=Child, independent=True, timeout=5)
    rows = tPythonInput(code="yield (1,)", schema={n: int})
    rows -> tPythonFlex(start="total = 0", main="total += row.n", end="print(total)")
    tLogCatcher() -> tLogRow()
    tStatCatcher() -> tLogRow()
    tFlowMeterCatcher() -> tLogRow()
    tAssertCatcher() -> tLogRow()
}
""",
    "reuse": """
joblet Keep(least: int = 1, note: str? = None) {
    globals { top: int? }
    rows = tJobletInput(schema={id: int, price: decimal(10, 2)?})
    rows -> kept = tFilterRow(where=row.id >= least and context.n > 0)
    kept -> tMap { left join tJobletInput() as x on x.id == row.id @first, output { row.*, note } } -> tJobletOutput()
    kept.reject -> big = tJobletOutput()
}
joblet Show(n: int) {
    tJobletInput() -> each = tFlowToIterate()
    each.iterate -> tPython(code="print(each.id, globalMap['each.id'])")
    each.on_subjob_ok -> tMsgBox(message=f"{each.NB_LINE + n}")
}
joblet Both { k = tJobletInput(), k -> total = Keep(least=2).rows -> Show(n=1), k -> total, total.big -> tJobletOutput() }
job Child { tWarn() }
job Child(version="0.2") { tRunJob(job=Child, version="0.1") }
job Parent {
    context { n: int = 1 }
    tFixedFlowInput(rows=[{id = 1, price = 1.5}]) -> enrich = Both() -> tLogRow()
    enrich.on_subjob_error(recover=True) -> tWarn(message=enrich.ERROR_MESSAGE)
    enrich.on_subjob_ok -> tRunJob(job=Child)
}
""",
    "orchestration": """
context Shop { day: date? = None, key: secret? = getenv("K"), n: int = 1, env Dev { n = 2 } }
job Child { context Shop, tContextDump() -> tBufferOutput() }
job Parent(default_env="Dev") {
    context Shop
    globals { top: int? }
    tPrejob().on_component_ok -> tSetGlobalVar(values={top = 1, k = "a"})
    files = tFileList(directory=".", masks=["*.csv"])
    files.iterate -> seen = tFileExist(file=files.CURRENT_FILEPATH)
    seen.run_if(seen.EXISTS and globalMap["top"] > 0) -> tSetContext(values={n = context.n + 1})
    call = tRunJob(job=Child, params={n = 3}, transmit_context=True, context="Dev")
    call -> tContextLoad() -> each = tFlowToIterate()
    each.iterate -> tRunJob(job=each.key, among=[Child], die_on_error=False)
    call.on_subjob_error(recover=True) -> tWarn(message=f"{call.ERROR_MESSAGE} {context.key}")
    fork = tParallelize(wait="first")
    fork.parallelize -> tLoop(start=1, stop=3).iterate -> tSleep(seconds=0.1)
    fork.synchronize -> items = tForeach(values=["a", "b"])
    items.iterate -> tMsgBox(message=items.CURRENT_VALUE)
    tPostjob().on_subjob_ok -> tPython(code="print(context.n, files.NB_FILE)")
}
""",
}
SOURCES |= {
    path.stem: path.read_text("utf-8")
    for path in sorted(Path(__file__).with_name("jobs").rglob("*.tdsl"))
}


def kind_of(token):
    if token[0].isdigit() or token.endswith('"'):
        return "value"
    return "word" if token[0].isalpha() else "mark"


def mutated(source, chance):
    tokens = TOKEN.findall(source)
    match chance.randrange(10):
        case 0:
            old = chance.choice([it for it in OWN_NAMES if it in tokens])
            new = chance.choice(AWKWARD_NAMES)
            return "".join(new if it == old else it for it in tokens)
        case 1 | 2:
            family = chance.choice([it for it in FAMILIES if set(it) & set(tokens)])
            at = chance.choice([at for at, it in enumerate(tokens) if it in family])
            tokens[at] = chance.choice(family)
            return "".join(tokens)
    places = [at for at, token in enumerate(tokens) if token.strip(" ")]
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        at, other = chance.choice(places), chance.choice(places)
        # A token of the same kind often gets past the parser, and so further in.
        kind = kind_of(tokens[at] or " ")
        alike = [it for it in tokens if it.strip() and kind_of(it) == kind]
        match chance.randrange(8):
            case 0:
                tokens[at] = ""
            case 1:
                tokens[at], tokens[other] = tokens[other], tokens[at]
            case 2:
                tokens[at] += " " + tokens[at]
            case 3 | 4:
                tokens[at] = chance.choice(STRANGERS)
            case _:
                tokens[at] = chance.choice(alike)
    text = "".join(tokens)
    return text[: chance.randrange(len(text))] if chance.random() < 0.03 else text


def test_the_sources_use_every_component():
    assert set(COMPONENTS) <= set(re.findall(r"\w+", "".join(SOURCES.values())))


@pytest.mark.parametrize("name", SOURCES)
def test_a_mutation_compiles_or_is_explained(project, name):
    project.write("tidy.py", ROUTINES)
    path = project.folder / "job.tdsl"
    assert tjc.compile(path, text=SOURCES[name]).modules
    for round_ in range(ROUNDS):
        text = mutated(SOURCES[name], random.Random(f"{SEED} {name} {round_}"))
        engine = ("python", "polars")[round_ % 2]
        try:
            compiled = tjc.compile(path, text=text, engine=engine)
        except tjc.CompileError as error:
            errors = [it for it in error.diagnostics if it.severity == "error"]
            assert errors and all(it.hint for it in errors), text
        except Exception as error:
            error.add_note(f"on the {engine} engine, for:\n{text}")
            raise
        else:
            for module in compiled.modules.values():
                compile(module, text, "exec")
