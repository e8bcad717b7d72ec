"""The workloads as a careful person would write them with the `csv` module.

They convert only the fields that they use, and parse each distinct date once.
"""

import csv
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any

ORDER = "id,customer_id,day,product,qty,price"


@cache
def parse_day(text: str) -> date:
    return datetime.strptime(text, "%d/%m/%Y").date()


@contextmanager
def reader(path: str) -> Iterator[Any]:
    with open(path, newline="", encoding="utf-8") as file:
        rows = csv.reader(file)
        next(rows)
        yield rows


@contextmanager
def writer(path: str, header: str) -> Iterator[Any]:
    with open(path, "w", newline="", encoding="utf-8") as file:
        file.write(f"{header}\n")
        yield csv.writer(file, lineterminator="\n")


def run_map(data: str, out: str) -> None:
    with (
        reader(f"{data}/orders.csv") as orders,
        writer(f"{out}/map.csv", "id,day,product,total") as mapped,
    ):
        for number, _, day, product, qty, price in orders:
            if (count := int(qty)) > 1:
                total = count * Decimal(price)
                mapped.writerow((int(number), parse_day(day), product.upper(), total))


def run_join(data: str, out: str) -> None:
    with reader(f"{data}/customers.csv") as rows:
        customers = {int(key): (name, country) for key, name, country in rows}
    with (
        reader(f"{data}/orders.csv") as orders,
        writer(f"{out}/sales.csv", "id,day,name,country,total") as sales,
        writer(f"{out}/orphans.csv", "id,customer_id") as orphans,
    ):
        for number, customer, day, _, qty, price in orders:
            if found := customers.get(int(customer)):
                sales.writerow((number, day, *found, int(qty) * Decimal(price)))
            else:
                orphans.writerow((number, customer))


def run_aggregate(data: str, out: str) -> None:
    groups: dict[str, list[Any]] = {}
    with reader(f"{data}/orders.csv") as orders:
        for _, _, day, product, qty, price in orders:
            group = groups.get(product) or groups.setdefault(product, [0, 0, date.min])
            group[0] += 1
            group[1] += int(qty) * Decimal(price)
            group[2] = max(group[2], parse_day(day))
    with writer(f"{out}/products.csv", "product,orders,revenue,latest") as products:
        for product, (count, revenue, latest) in groups.items():
            products.writerow((product, count, revenue, f"{latest:%d/%m/%Y}"))


def run_sort(data: str, out: str) -> None:
    with reader(f"{data}/orders.csv") as orders:
        rows = sorted(orders, key=lambda row: (parse_day(row[2]), -Decimal(row[5])))
    with writer(f"{out}/sorted.csv", ORDER) as file:
        file.writerows(rows)


def run_rejects(data: str, out: str) -> None:
    with (
        reader(f"{data}/orders.csv") as orders,
        writer(f"{out}/good.csv", ORDER) as good,
        writer(f"{out}/bad.csv", "errorLine") as bad,
    ):
        for fields in orders:
            try:
                number, customer, day, _, qty, price = fields
                int(number), int(customer), parse_day(day), int(qty)
                is_good = Decimal(price) * 100 % 1 == 0
            except ValueError:
                is_good = False
            if is_good:
                good.writerow(fields)
            else:
                bad.writerow([orders.line_num])


def run_perrow(data: str, out: str) -> None:
    with (
        reader(f"{data}/orders.csv") as orders,
        writer(f"{out}/titled.csv", ORDER) as titled,
    ):
        for fields in orders:
            fields[3] = fields[3].title()
            titled.writerow(fields)


def run_deduplicate(data: str, out: str) -> None:
    seen = set()
    with (
        reader(f"{data}/orders.csv") as orders,
        writer(f"{out}/unique.csv", ORDER) as unique,
    ):
        for fields in orders:
            if (key := (int(fields[1]), fields[3])) not in seen:
                seen.add(key)
                unique.writerow(fields)


def run_lookup(data: str, out: str) -> None:
    with reader(f"{data}/orders.csv") as rows:
        orders = {int(it[0]): (it[2], it[3], it[5]) for it in rows}
    with (
        reader(f"{data}/returns.csv") as returns,
        writer(f"{out}/rows.csv", "order_id,day,product,price") as joined,
    ):
        for (number,) in returns:
            if found := orders.get(int(number)):
                joined.writerow((number, *found))


def run_wide(data: str, out: str) -> None:
    header = ",".join(f"c{at}" for at in range(400))
    with reader(f"{data}/wide.csv") as rows, writer(f"{out}/wide.csv", header) as kept:
        kept.writerows(it for it in rows if int(it[0]) > 100)


def run_manyfiles(data: str, out: str) -> None:
    with writer(f"{out}/all.csv", ORDER) as together:
        for name in sorted(os.listdir(data)):
            with reader(f"{data}/{name}") as orders:
                together.writerows(orders)


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1].lower()}"](*sys.argv[2:])
