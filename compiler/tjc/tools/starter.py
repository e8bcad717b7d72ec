"""The files of a new project."""

_JOB = """\
schema Sale {
    day: date @format("dd/MM/yyyy")
    sku: str
    qty: int
}

job Sales {
    context {
        since: date = "2025-01-01"
        data: str = "data"
        out: str = "out"
        env Prod { data = "/srv/shop/in", out = "/srv/shop/out" }
    }

    sales = tFileInputDelimited(file=f"{context.data}/sales.csv", schema=Sale)
    sales -> recent = tFilterRow(where=row.day >= context.since)
    recent
        -> totals = tAggregateRow(by=[row.sku], values={qty = sum(row.qty)})
        -> report = tFileOutputDelimited(file=f"{context.out}/totals.csv")
    sales.reject -> bad = tFileOutputDelimited(file=f"{context.out}/bad.csv")

    sales.on_subjob_ok -> tMsgBox(message=f"products: {report.NB_LINE}, bad rows: {bad.NB_LINE}")
}
"""
_TEST = """\
import "../jobs/sales.tdsl"

test Sales "totals each product from the first day on" {
    context { since = "2025-03-02" }
    given sales = [
        {day = "2025-03-01", sku = "K1", qty = 5},
        {day = "2025-03-02", sku = "K1", qty = 2},
        {day = "2025-03-03", sku = "K1", qty = 1},
    ]

    expect report = [{sku = "K1", qty = 3}]
    expect printed = "products: 1, bad rows: 0"
}
"""
_DATA = """\
Day;SKU;Qty
03/03/2025;K1;2
03/03/2025;T7;1
04/03/2025;K1;two
04/03/2025;M2;6
05/03/2025;K1;1
"""
FILES = {"jobs/sales.tdsl": _JOB, "tests/sales.tdsl": _TEST, "data/sales.csv": _DATA}
# Where one of these is there already, the project does without ours.
OPTIONAL_FILES = {".gitignore": "build/\ndist/\nout/\n"}
