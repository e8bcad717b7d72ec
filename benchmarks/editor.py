"""Times `tjc lsp` on a job of 500 lines, from a keystroke to the answer's arrival."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from editor_client import Editor, position_after

MOST_MILLISECONDS = 150
LIBRARY = """\
context Shop {
    dir: str = "data"
    minimum: decimal(10, 2) = 100
}
schema Order { id: int, customer_id: int, day: date, qty: int, price: decimal(10, 2) }
schema Customer { id: int, name: str, town: str? }
"""
SUBJOB = """\
    orders_# = tFileInputDelimited(file=f"{context.dir}/orders_#.csv", schema=Order)
    customers_# = tFileInputDelimited(file="customers_#.csv", schema=Customer)
    orders_# -> enrich_# = tMap {
        inner join customers_# as c on c.id == row.customer_id
        let total = row.qty * row.price
        output big where total >= context.minimum {
            row.id
            name = c.name.strip().upper()
            town = coalesce(c.town, "unknown")
            total
        }
        output small otherwise { row.* }
    }
    enrich_#.big
        -> tAggregateRow(by=[row.town], values={n = count(), total = sum(row.total)})
        -> tSortRow(by=[desc(row.total)])
        -> tFileOutputDelimited(file="out/big_#.csv")
    enrich_#.small -> tFileOutputDelimited(file="out/small_#.csv")
    orders_#.on_subjob_error -> tDie(message=f"failed: {orders_#.ERROR_MESSAGE}")

"""


def around_the_cursor(lines: int) -> tuple[str, str]:
    """The job's text before and after a line near its end."""
    count = lines // SUBJOB.count("\n")
    *first, last = (SUBJOB.replace("#", str(number)) for number in range(count))
    head = 'import "shop.tdsl"\n\njob Large {\n    context Shop\n'
    return head + "".join(first) + "    ", "\n" + last + "}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=30)
    flags, _ = parser.parse_known_args()
    before, after = around_the_cursor(flags.lines)
    start = "orders_0 -> tMsgBox(message=str(#"
    cases = (
        ("Diagnostics, no error", f"{start}))", 0),
        ("Diagnostics, an unknown column", f"{start} + row.nope))", 1),
        ("Diagnostics, a half-typed line", f"{start} + row.", 1),
        ("Completion, on that line", f"{start} + row.", None),
    )
    print("| After a keystroke | Median, ms | Slowest, ms |\n| --- | --- | --- |")
    missed = []
    with tempfile.TemporaryDirectory() as folder, Editor() as editor:
        path = Path(folder, "large.tdsl")
        path.with_name("shop.tdsl").write_text(LIBRARY)
        editor.type(path, before + after)
        assert not editor.diagnostics(path)
        for name, line, errors in cases:
            times = []
            for number in range(flags.repeats):
                typed = before + line.replace("#", str(number))
                began = time.perf_counter()
                editor.type(path, typed + after)
                if errors is None:
                    assert len(editor.complete(path, position_after(typed))) == 5
                else:
                    assert len(editor.diagnostics(path)) == errors
                times.append((time.perf_counter() - began) * 1000)
                editor.diagnostics(path)
            median = statistics.median(times)
            print(f"| {name} | {median:.0f} | {max(times):.0f} |")
            missed += [name] * (errors is not None and median >= MOST_MILLISECONDS)
    if missed:
        sys.exit(f"over {MOST_MILLISECONDS} ms: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
