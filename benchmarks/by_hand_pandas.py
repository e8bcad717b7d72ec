"""The workloads in pandas, which checks no row and holds money as floats."""

import sys

import pandas as pd

DAY = "%d/%m/%Y"


def save(frame: pd.DataFrame, path: str) -> None:
    frame.to_csv(path, index=False, float_format="%.2f")


def orders(data: str) -> pd.DataFrame:
    frame = pd.read_csv(f"{data}/orders.csv")
    return frame.assign(total=frame["qty"] * frame["price"])


def days(frame: pd.DataFrame) -> pd.Series:
    return pd.to_datetime(frame["day"], format=DAY)


def run_map(data: str, out: str) -> None:
    kept = orders(data).query("qty > 1")
    kept = kept.assign(day=days(kept), product=kept["product"].str.upper())
    save(kept[["id", "day", "product", "total"]], f"{out}/map.csv")


def run_join(data: str, out: str) -> None:
    customers = pd.read_csv(f"{data}/customers.csv", index_col="id")
    joined = orders(data).join(customers, on="customer_id")
    found = joined["name"].notna()
    save(joined[found][["id", "day", "name", "country", "total"]], f"{out}/sales.csv")
    save(joined[~found][["id", "customer_id"]], f"{out}/orphans.csv")


def run_aggregate(data: str, out: str) -> None:
    groups = orders(data).assign(day=days).groupby("product", sort=False)
    totals = groups.agg(
        orders=("id", "size"), revenue=("total", "sum"), latest=("day", "max")
    )
    totals["latest"] = totals["latest"].dt.strftime(DAY)
    save(totals.reset_index(), f"{out}/products.csv")


def run_sort(data: str, out: str) -> None:
    frame = pd.read_csv(f"{data}/orders.csv").assign(key=days)
    ordered = frame.sort_values(["key", "price"], ascending=[True, False])
    save(ordered.drop(columns="key"), f"{out}/sorted.csv")


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1].lower()}"](*sys.argv[2:])
