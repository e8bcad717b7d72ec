"""Times `tjc check` and `tjc compile` on a project and on a large job, and prints Markdown rows."""

import argparse
import os
import random
import re
import statistics
import sys
import tempfile
from pathlib import Path

from harness import HERE, TJC, row, table
from timing import measure

SIZES = (20, 230)
COMPONENT = r"\bt[A-Z]\w+ ?[({]"
FACTS = ["Order", "Invoice", "Refund", "Shipment", "Payment", "Quote"]
EXTRAS = [
    *("note: str?", "channel: str", "weight: float?", "rush: bool", "due: date?"),
    *("clerk: str @length(40)", "tax: decimal(8, 2)?", "entered: datetime"),
]
COMMON = """import "tidy.py"

context Site {
    data: str = "data"
    out: str = f"{context.data}/out"
    database: str = "warehouse.db"
    env Prod { data = "/srv/data" }
}

schema Customer {
    id: int @key
    name: str
    country: str?
    since: date
}
"""
ROUTINES = '''def title(text: str) -> str:
    """With single spaces and capitals."""
    return " ".join(text.split()).title()
'''
READERS = [
    "tFileInputDelimited(file=files.CURRENT_FILEPATH, schema={fact})",
    'tFileInputDelimited(file=files.CURRENT_FILEPATH, schema={fact}, separator=";")',
    "tFileInputExcel(file=files.CURRENT_FILEPATH, schema={fact})",
    "tFileInputJSON(file=files.CURRENT_FILEPATH, schema={fact})",
]
WRITERS = [
    'tFileOutputDelimited(file=f"{{context.out}}/{name}.csv", append=True)',
    'tFileOutputJSON(file=f"{{context.out}}/{name}-{{files.CURRENT_FILE}}.json")',
    'tFileOutputDelimited(file=f"{{context.out}}/{name}-{{files.CURRENT_FILE}}")',
    'tDBOutput(connection=db, table="{name}")',
]
STEPS = [
    "tFilterRow(where=row.qty > {n} and row.price > 0)",
    'tFilterRow(where=not row.product.startswith("TEST-{n}"))',
    "tUniqRow(by=[row.id, row.day])",
    "tSortRow(by=[row.day, desc(row.price)])",
    "tMap {{ output {{ row.*, batch = row.id % {n} }} }}",
]
COLUMNS = [
    "name = tidy.title(c.name)",
    "code = row.product[:3].upper()",
    'size = "large" if row.qty > 10 else "small"',
    'label = f"{row.id}-{row.product}"',
    "year = row.day.year",
    "loyal = c.since < row.day",
    "row.day",
    "row.qty",
]
JOB = """import "../shared/common.tdsl"
import "../shared/facts.tdsl"
{child_import}
# Loads {fact} files, prices them, and sets aside what cannot be booked.
job {name} {{
    context Site
    context {{
        minimum: decimal(10, 2) = {minimum}
        env Prod {{ minimum = 250 }}
    }}

    tPrejob().on_component_ok -> db = tDBConnection(type="sqlite", database=context.database)
    db.on_component_ok -> present = tFileExist(file=f"{{context.data}}/customers.csv")
    present.run_if(not present.EXISTS) -> tDie(message=f"{{present.FILENAME}} is missing")

    files = tFileList(directory=context.data, masks=["{name}*"])
    facts = {reader}
    customers = tFileInputDelimited(file=f"{{context.data}}/customers.csv", schema=Customer)
    enrich = tMap {{
        inner join customers as c on c.id == row.customer_id
        let total = row.qty * row.price
        output big where total >= context.minimum {{
            row.id, c.country, total
            {columns}
        }}
        output small otherwise {{ row.* }}
        output orphans unmatched {{ row.id, row.customer_id }}
    }}

    files.iterate -> facts
        -> {steps}
        -> enrich
    facts.reject -> {rejects}
    enrich.big -> big = {big}
    enrich.big
        -> tAggregateRow(by=[row.country], values={{n = count(), total = sum(row.total)}})
        -> {totals}
    enrich.small -> {small}
    enrich.orphans -> tWarn(message=f"{fact} {{row.id}} has no customer")

    files.on_subjob_error -> tDie(message=f"load failed: {{files.ERROR_MESSAGE}}")
    files.on_subjob_ok -> {last}
    tPostjob().on_component_ok -> tMsgBox(message=f"{{big.NB_LINE}} booked")
}}
"""


def write_project(folder: Path, jobs: int) -> None:
    """Each tenth job calls the one before it."""
    chance = random.Random(1)
    base = ["id: int", "customer_id: int", 'day: date @format("dd/MM/yyyy")']
    base += ["product: str", "qty: int", "price: decimal(10, 2)"]
    schemas = [
        "\n    ".join([f"schema {fact} {{", *base, *chance.sample(EXTRAS, 4)]) + "\n}\n"
        for fact in FACTS
    ]
    files = {
        "shared/common.tdsl": COMMON,
        "shared/tidy.py": ROUTINES,
        "shared/facts.tdsl": "\n".join(schemas),
    }
    for number in range(jobs):
        fact, name = chance.choice(FACTS), f"Load{number}"
        child = f"Load{number - 1}" if number % 10 == 9 else None
        steps = chance.sample(STEPS, chance.randint(1, 4))
        files[f"area{number // 10}/{name}.tdsl"] = JOB.format(
            name=name,
            fact=fact,
            minimum=chance.randint(10, 200),
            child_import=f'import "{child}.tdsl"\n' if child else "",
            last=f"tRunJob(job={child})" if child else 'tMsgBox(message="done")',
            reader=chance.choice(READERS).format(fact=fact),
            steps="\n        -> ".join(it.format(n=number + 2) for it in steps),
            columns="\n            ".join(chance.sample(COLUMNS, chance.randint(2, 7))),
            **{
                port: chance.choice(WRITERS).format(name=f"{name}_{port}")
                for port in ("rejects", "big", "totals", "small")
            },
        )
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def large_job(components: int) -> str:
    """Copies of the job of twenty components, each after the last, and then warnings."""
    head, rest = (HERE / "jobs/twenty.tdsl").read_text().split("    tPrejob()")
    start, end = rest.index("    files ="), rest.index("    tPostjob()")
    body, text = rest[start:end], f"{head}    tPrejob(){rest[:start]}"
    each = len(re.findall(COMPONENT, body))
    copies, spare = divmod(components - 5, each)
    for number in range(copies):
        names = r"(?<![\w/\"])(files|orders|customers|once|enrich|big(?= = t))\b"
        text += re.sub(names, rf"\1_{number}", body)
        text += f"    files_{number - 1}.on_subjob_ok -> files_{number}\n" * bool(
            number
        )
    text += '    tWarn(message="done")\n' * spare
    text += f"    {rest[end:].lstrip().replace('big.', 'big_0.')}"
    assert len(re.findall(COMPONENT, text)) == components
    return text


def time_large_job(folder: Path, repeats: int) -> None:
    commands = {"Python's start": [sys.executable, "-I", "-S", "-c", "pass"]}
    for size in SIZES:
        (source := folder / f"job{size}.tdsl").write_text(large_job(size))
        # The API keeps no results, as the command would.
        compiling = f"import tjc; tjc.compile({str(source)!r})"
        commands[f"check {size}"] = [*TJC, "check", str(source)]
        commands[f"compile {size}"] = [sys.executable, "-c", compiling]
    seconds = {name: it.seconds for name, it in measure(commands, repeats).items()}
    small, large = SIZES
    table(
        f"{large} components", "Time", "Times Python's start", f"Times that of {small}"
    )
    for step in ("check", "compile"):
        own = seconds[f"{step} {large}"]
        others = seconds["Python's start"], seconds[f"{step} {small}"]
        row(step.title(), f"{own:.2f} s", *(f"{own / it:.1f}" for it in others))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    flags, _ = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs, build = Path(scratch, "jobs"), Path(scratch, "build")
        os.environ["XDG_CACHE_HOME"] = scratch
        write_project(jobs, flags.jobs)
        compile_all = [*TJC, "compile", jobs, "-o", build]

        def after_editing(name: str) -> float:
            source, module = jobs / "area0" / f"{name}.tdsl", build / f"{name}.py"
            source.write_text(source.read_text().replace(" booked", " booked!"))
            before = module.read_text()
            seconds = measure({"": compile_all}, 1)[""].seconds
            assert module.read_text() != before
            return seconds

        rows = {
            "`tjc compile`, the first time": measure({"": compile_all}, 1)[""].seconds
        }
        commands = {
            "`tjc --help`": [*TJC, "--help"],
            "`tjc check`, which keeps no results": [*TJC, "check", jobs],
            "`tjc compile`, with nothing changed": compile_all,
        }
        rows |= {k: it.seconds for k, it in measure(commands, flags.repeats).items()}
        for name, what in (("Load0", "a job"), ("Load8", "a job that another calls")):
            times = [after_editing(name) for _ in range(flags.repeats)]
            rows[f"`tjc compile`, after editing {what}"] = statistics.median(times)
        table(f"{flags.jobs} jobs", "Time")
        for label, seconds in rows.items():
            row(label, f"{seconds:.2f} s")
        time_large_job(Path(scratch), flags.repeats)


if __name__ == "__main__":
    main()
