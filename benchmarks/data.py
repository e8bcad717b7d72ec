"""Seeded input files."""

import random
from datetime import date, timedelta
from pathlib import Path

CUSTOMERS = 50_000
COUNTRIES = ("France", "Norway", "Spain", "Kenya", "Japan", "Chile", "India", "Canada")
SPOILED = {2: "30/02/2024", 4: "n/a", 5: "1.234"}


def write_orders(folder: Path, rows: int, bad_share: float = 0.0) -> None:
    """Orders and their customers, of whom one in fifty is unknown."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(rows)
    known = min(CUSTOMERS, rows)
    with (folder / "customers.csv").open("w", encoding="utf-8") as file:
        file.write("id,name,country\n")
        file.writelines(
            f"{at},Shop {at:x},{chance.choice(COUNTRIES)}\n" for at in range(known)
        )
    days = [f"{date(2020, 1, 1) + timedelta(at):%d/%m/%Y}" for at in range(1500)]
    with (folder / "orders.csv").open("w", encoding="utf-8") as file:
        file.write("id,customer_id,day,product,qty,price\n")
        for number in range(1, rows + 1):
            fields = [
                str(number),
                str(int(chance.random() * known * 1.02)),
                chance.choice(days),
                f"part-{int(chance.random() * 2000)}",
                str(1 + int(chance.random() * 20)),
                f"{chance.random() * 1000:.2f}",
            ]
            if bad_share and chance.random() < bad_share:
                at = chance.choice([*SPOILED, 6])  # The last makes the row too long.
                fields[at : at + 1] = [SPOILED.get(at, "extra")]
            file.write(",".join(fields) + "\n")
