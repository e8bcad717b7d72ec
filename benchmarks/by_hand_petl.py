"""The workloads in petl, a library of row-by-row tables in pure Python."""

import sys
from decimal import Decimal
from typing import Any

import petl

from plain_csv import parse_day


def save(table: Any, path: str) -> None:
    petl.tocsv(table, path, lineterminator="\n")


def orders(data: str) -> Any:
    table = petl.fromcsv(f"{data}/orders.csv")
    return table.addfield("total", lambda it: int(it.qty) * Decimal(it.price))


def run_map(data: str, out: str) -> None:
    kept = orders(data).select("qty", lambda it: int(it) > 1)
    mapped = kept.convert({"id": int, "day": parse_day, "product": str.upper})
    save(mapped.cut("id", "day", "product", "total"), f"{out}/map.csv")


def run_join(data: str, out: str) -> None:
    customers = petl.fromcsv(f"{data}/customers.csv")
    joined = orders(data).hashleftjoin(customers, lkey="customer_id", rkey="id")
    sales, orphans = joined.selectnotnone("name"), joined.selectnone("name")
    save(sales.cut("id", "day", "name", "country", "total"), f"{out}/sales.csv")
    save(orphans.cut("id", "customer_id"), f"{out}/orphans.csv")


def run_aggregate(data: str, out: str) -> None:
    measures = {
        "first": ("id", min),
        "orders": len,
        "revenue": ("total", sum),
        "latest": ("day", lambda days: f"{max(map(parse_day, days)):%d/%m/%Y}"),
    }
    totals = orders(data).convert("id", int).aggregate("product", measures)
    save(totals.sort("first").cutout("first"), f"{out}/products.csv")


def run_sort(data: str, out: str) -> None:
    table = petl.fromcsv(f"{data}/orders.csv")
    keyed = table.addfield("key", lambda it: (parse_day(it.day), -Decimal(it.price)))
    save(keyed.sort("key").cutout("key"), f"{out}/sorted.csv")


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1].lower()}"](*sys.argv[2:])
